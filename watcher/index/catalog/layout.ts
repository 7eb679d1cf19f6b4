// Lays one section out as pages, each named for what it holds, and gives the ways in which the front page can show it.
import { countOf, foldCase, oneLine } from '../../../schemas/model/text.ts';
import { generatedMark } from '../../tree/generated.ts';
import type { Scope } from '../../tree/scope.ts';
import { hashOf } from '../../tree/tree.ts';
import { mention, plain, type SectionName, sectionTitles } from './lines.ts';
import { bytesOf, groupKeyOf, paginate, renderLines, type Sized, sized } from './section.ts';

export const banner = `<!-- ${generatedMark}. An edit here is overwritten, and kept in Git. --><!-- markdownlint-disable-file -->\n\n`;

/** What an agent can read in one go. */
const maxPageBytes = 32_000;
/** A kind with less than this shares a page with the other small ones. */
const leastGroupBytes = 1500;

/** One file of the catalog. */
export interface Page {
  name: string;
  hash: string;
  render(): Buffer;
}

export function pageOf(name: string, text: () => string): Page {
  const render = (): Buffer => Buffer.from(text());
  return { name, render, hash: hashOf(render()) };
}

/** A line of a table of contents, with the first and the last line below it, and how many there are. */
interface Entry extends Sized {
  span: { first: Sized; last: Sized; count: number };
}

type Sheet = Page & { entry: Entry };

/** A section's part of the front page, and the pages behind that. */
export interface View {
  front: string;
  sheets: readonly Page[];
}

/** Lines that get pages of their own. */
interface Run {
  topic: string;
  lines: readonly (Sized | Entry)[];
}

const spanOf = (line: Sized | Entry): Entry['span'] =>
  'span' in line ? line.span : { first: line, last: line, count: 1 };

const slugOf = (text: string): string =>
  [...(foldCase(text).match(/[\p{L}\p{N}\p{M}]+/gu) ?? []).join('-')].slice(0, 16).join('').replace(/-$/, '');

function runsOf(lines: readonly Sized[]): Run[] {
  const groups = new Map<string, Sized[]>();
  for (const line of lines)
    (groups.get(groupKeyOf(line)) ?? groups.set(groupKeyOf(line), []).get(groupKeyOf(line)))?.push(line);
  const all = [...groups.values()];
  const small = all.filter((group) => bytesOf(group) < leastGroupBytes);
  const alone = small.length > 1 ? all.filter((group) => bytesOf(group) >= leastGroupBytes) : all;
  const rest = small.length > 1 ? [{ topic: alone.length > 0 ? 'Small kinds' : '', lines: small.flat() }] : [];
  return [...alone.map((group) => ({ topic: group[0]?.group ?? '', lines: group })), ...rest];
}

export class Layout {
  /** By all that a sheet follows from, so that one is rendered only if one of its lines has changed. */
  private known = new Map<string, Sheet>();
  private earlier = new Map<string, Sheet>();

  constructor(
    private readonly name: SectionName,
    private readonly scope: Scope,
  ) {}

  /** Ever shorter views: the lines themselves, their pages, a line for each kind, and fewer and fewer tables of contents. */
  *views(lines: readonly Sized[], maxFrontBytes: number): Generator<View> {
    [this.earlier, this.known] = [this.known, new Map()];
    if (bytesOf(lines) <= maxFrontBytes) yield { front: renderLines(lines, '###'), sheets: [] };
    const names = new Set<string>();
    const runs = runsOf(lines).map((run) => ({ ...run, sheets: this.sheets(run, maxPageBytes, names) }));
    const leaves = runs.flatMap(({ sheets }) => sheets);
    const entriesOf = (sheets: readonly Sheet[]): Entry[] => sheets.map(({ entry }) => entry);
    const listing = (listed: readonly Sheet[]): View => ({
      front: renderLines(entriesOf(listed), '###'),
      sheets: [...new Set([...leaves, ...listed])],
    });
    yield listing(leaves);
    const taken = new Set(names);
    yield listing(
      runs.flatMap(({ topic, sheets }) =>
        sheets.length > 1 ? this.sheets({ topic, lines: entriesOf(sheets) }, maxPageBytes, taken) : sheets,
      ),
    );
    // These grow rather than get tables of their own, so that a note is never more than three pages away.
    for (let maxBytes = maxPageBytes, count = leaves.length; count > 1; maxBytes *= 2) {
      const tables = this.sheets({ topic: '', lines: entriesOf(leaves) }, maxBytes, new Set(names));
      count = tables.length;
      yield listing(tables);
    }
  }

  private sheets({ topic, lines: all }: Run, maxBytes: number, names: Set<string>): Sheet[] {
    const pages = paginate(all, maxBytes);
    return pages.map((lines) => {
      const spans = lines.map(spanOf);
      const [{ first }, { last }] = [spans[0], spans.at(-1)] as [Entry['span'], Entry['span']];
      const span = { first, last, count: spans.reduce((sum, { count }) => sum + count, 0) };
      const isMixed = groupKeyOf(first) !== groupKeyOf(last) || (topic !== first.group && pages.length > 1);
      const ends = [first, last].map(({ group, label }) =>
        oneLine(isMixed && group ? `${group}: ${label}` : label, 30),
      );
      const range = pages.length > 1 ? ends.join(' to ') : '';
      const isTable = 'span' in (lines[0] ?? {});
      const words = [this.name, slugOf(topic), isTable && 'contents', range && ends.map(slugOf).join('-to-')];
      const stem = words.filter(Boolean).join('-');
      let file = `${stem}.md`;
      for (let count = 2; names.has(file); count++) file = `${stem}-${count}.md`;
      names.add(file);

      const serials = lines.reduce((sum, { serial }) => sum + serial, 0);
      const signature = [file, topic, range, lines[0]?.serial, lines.length, serials].join();
      const sheet =
        this.known.get(signature) ?? this.earlier.get(signature) ?? this.sheet(file, { topic, lines }, range, span);
      this.known.set(signature, sheet);
      return sheet;
    });
  }

  private sheet(file: string, { topic, lines }: Run, range: string, span: Entry['span']): Sheet {
    const { scope } = this;
    const folder = scope.settings.layers.catalog;
    const kinds = [...new Set(lines.map(({ group }) => group).filter(Boolean))];
    const named = kinds.length > 1 && !range ? oneLine(kinds.join(', '), 160) : oneLine(topic, 60);
    const about = [named, range].filter(Boolean).join(': ') || 'All';
    const head = `${banner}# ${sectionTitles[this.name]}\n\n${plain(about)}. Part of the ${mention(scope, 'catalog', `${folder}/index.md`)}.`;
    const count = 'span' in (lines[0] ?? {}) ? `${span.count}, on ${countOf(lines.length, 'page')}` : span.count;
    const text = `- ${mention(scope, about, `${folder}/${file}`)} (${count})`;
    return {
      ...pageOf(file, () => `${head}\n\n${renderLines(lines, '##')}`),
      entry: { ...sized({ group: '', key: span.first.key, label: about, text }), span },
    };
  }
}
