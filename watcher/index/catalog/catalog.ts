import { hash } from 'node:crypto';
import { oneLine } from '../../../schemas/model/text.ts';
import type { Database } from '../../system/database.ts';
import { slicer } from '../../system/slices.ts';
import { generatedMark } from '../../tree/generated.ts';
import type { Scope } from '../../tree/scope.ts';
import { hashOf } from '../../tree/tree.ts';
import { type IndexParts, nothingTouched, type Touched } from '../indexer.ts';
import { LineMaker, plain, type SectionName, sectionTitles } from './lines.ts';
import { paginate, renderLines, Section, type Sized, sized } from './section.ts';
import { Withholding } from './withheld.ts';

const banner = `<!-- ${generatedMark}. An edit here is overwritten, and kept in Git. --><!-- markdownlint-disable-file -->\n\n`;
const attributes = `# ${generatedMark}. Merging the catalog never conflicts; the next pass regenerates it.\n*.md merge=union\n`;

/** What an agent can read in one go. */
const maxFrontBytes = 39_000;
const maxPageBytes = 32_000;
/** The share of the front page that each section's table of contents may take. */
const frontShares = { compiled: 0.45, raw: 0.2, records: 0.1, support: 0.03, tags: 0.07, wanted: 0.15 } as const;
const sectionNames = Object.keys(sectionTitles) as SectionName[];

/** One file of the catalog. */
export interface Page {
  name: string;
  hash: string;
  render(): Buffer;
}

interface Sheet extends Page {
  signature: string;
  /** Its line in a table of contents. */
  entry: Sized;
  span: [first: Sized, last: Sized, count: number];
}

function pageOf(name: string, text: () => string): Page {
  const render = (): Buffer => Buffer.from(text());
  return { name, render, hash: hashOf(render()) };
}

/** The catalog as it should be, kept up to date line by line. A page is rendered only if one of its lines changed. */
export class Catalog {
  private readonly sections = new Map(sectionNames.map((name) => [name, new Section()]));
  private readonly laidOut = new Map<SectionName, { version: number; sheets: Sheet[]; contents: readonly Sized[] }>();
  private readonly withholding: Withholding;
  private isFilled = false;

  constructor(
    private readonly db: Database,
    private readonly scope: Scope,
    parts: IndexParts,
  ) {
    this.withholding = new Withholding(db, scope, parts);
  }

  /** `isFull` asks of every note whether it is private. */
  async update(isFull: boolean, touched: Touched = nothingTouched()): Promise<void> {
    const { db, isFilled } = this;
    await this.withholding.review(touched, isFull || !isFilled);
    const maker = new LineMaker(db, this.scope);
    const pause = slicer();
    for (const id of isFilled ? touched.docs : db.column<number>('SELECT id FROM docs')) {
      const line = maker.forDoc(id);
      for (const [name, section] of this.sections) section.set(id, line?.section === name ? line : undefined);
      await pause();
    }
    for (const tag of isFilled ? touched.tags : db.column<string>('SELECT DISTINCT tag FROM tags')) {
      this.sections.get('tags')?.set(tag, maker.forTag(tag));
      await pause();
    }
    const wanted = isFilled
      ? touched.wanted
      : db.column<string>('SELECT DISTINCT name FROM links WHERE resolved IS NULL');
    for (const name of wanted) {
      this.sections.get('wanted')?.set(name, maker.forWanted(name));
      await pause();
    }
    this.isFilled = true;
  }

  /** Pages for one section. If their table of contents is too long in turn, that gets pages too. */
  private layOut(name: SectionName, section: Section): { sheets: Sheet[]; contents: readonly Sized[] } {
    const earlier = this.laidOut.get(name);
    if (earlier?.version === section.version) return earlier;
    const known = new Map(earlier?.sheets.map((sheet) => [sheet.signature, sheet]));
    const sheets: Sheet[] = [];
    const spans = new Map<Sized, Sheet['span']>();
    let contents = section.lines;
    for (
      let level = 0;
      contents.length > 0 &&
      (level === 0 || contents.reduce((sum, { bytes }) => sum + bytes, 0) > frontShares[name] * maxFrontBytes);
      level++
    ) {
      contents = paginate(contents, maxPageBytes).map((lines, at) => {
        const signature = [
          level,
          at === 0,
          lines[0]?.serial,
          lines.length,
          lines.reduce((sum, { serial }) => sum + serial, 0),
        ].join();
        const sheet = known.get(signature) ?? this.sheet(name, level, at === 0, lines, signature, spans);
        sheets.push(sheet);
        spans.set(sheet.entry, sheet.span);
        return sheet.entry;
      });
    }
    this.laidOut.set(name, { version: section.version, sheets, contents });
    return { sheets, contents };
  }

  private sheet(
    name: SectionName,
    level: number,
    isFirst: boolean,
    lines: readonly Sized[],
    signature: string,
    spans: Map<Sized, Sheet['span']>,
  ): Sheet {
    const covered = lines.map((line): Sheet['span'] => spans.get(line) ?? [line, line, 1]);
    const [[first], [, last]] = [covered[0], covered.at(-1)] as [Sheet['span'], Sheet['span']];
    const count = covered.reduce((sum, span) => sum + span[2], 0);
    // Named after its first line, so that it keeps its name while other pages come and go.
    const suffix = isFirst ? '' : `-${hash('sha256', first.key).slice(0, 10)}`;
    const file = `${name}${level > 0 ? `-contents${level}` : ''}${suffix}.md`;
    const label = ({ group, label: text }: Sized): string => oneLine(group ? `${group}: ${text}` : text, 40);
    const range = plain(first === last ? label(first) : `${label(first)} to ${label(last)}`);
    const page = pageOf(
      file,
      () =>
        `${banner}# ${sectionTitles[name]}\n\n${range}. Part of the [catalog](index.md).\n\n${renderLines(lines, '##')}`,
    );
    return {
      ...page,
      signature,
      span: [first, last, count],
      entry: sized({ group: '', key: first.key, label: range, text: `- [${range}](${file}) (${count})` }),
    };
  }

  /** Every file of the catalog, the front page last. */
  pages(): Page[] {
    const filled = [...this.sections].filter(([, section]) => section.bytes > 0);
    const isOnePage = filled.reduce((sum, [, section]) => sum + section.bytes, 0) <= maxFrontBytes;
    const parts = filled.map(([name, section]) => ({
      name,
      ...(isOnePage ? { sheets: [], contents: section.lines } : this.layOut(name, section)),
    }));
    const intro =
      filled.length === 0
        ? '\nNothing is here yet. Save a note, and it will be listed.\n'
        : isOnePage
          ? ''
          : '\nEach line is a page of this catalog, with its number of entries.\n';
    const front = `${banner}# Catalog\n${intro}${parts.map(({ name, contents }) => `\n## ${sectionTitles[name]}\n\n${renderLines(contents, '###')}`).join('')}`;
    return [
      pageOf('.gitattributes', () => attributes),
      ...parts.flatMap(({ sheets }) => sheets),
      pageOf('index.md', () => front),
    ];
  }
}
