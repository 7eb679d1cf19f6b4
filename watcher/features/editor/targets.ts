// What a place in a text stands for, and the places that stand for a file or a heading.

import { slug } from 'github-slugger';
import type { InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import type { Target, TextEdit, TextPlace } from '../../../schemas/api/editor-calls.ts';
import { pushTo } from '../../../schemas/model/collections.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { oneLine, own, quoted } from '../../../schemas/model/text.ts';
import { headingNamed } from '../../../schemas/rules/anchors.ts';
import { itemsOf } from '../../../schemas/rules/fields.ts';
import { readableDocument } from '../../formats/formats.ts';
import { resolveReference } from '../../guard/plan/references.ts';
import { spellingsIn } from '../../guard/plan/values.ts';
import type { View } from '../../guard/plan/view.ts';
import { viewOf } from '../../guard/plan/view.ts';
import { backlinksOf, docAt } from '../../index/graph.ts';
import type { Link } from '../../markdown/extracts.ts';
import { encodeDestination } from '../../markdown/resolve.ts';
import { type Section, sectionsOf } from '../../markdown/sections.ts';
import type { Database } from '../../system/database.ts';
import { slicer } from '../../system/slices.ts';
import { isMarkdown, stemOf } from '../../tree/paths.ts';
import type { Workspace } from '../../workspace.ts';
import { findersOf } from './names.ts';
import { ownTypeOf } from './prospects.ts';
import { EditedText, isAt, type Span } from './text.ts';

const sectionsIn = ({ text, note, path }: EditedText): Section[] =>
  isMarkdown(path) ? sectionsOf(text, note.bodyStart) : [];

/** A heading as a link of this style names it. */
export const anchorFor = ({ style }: Pick<Link, 'style'>, heading: string): string =>
  style === 'wiki'
    ? heading
        .replace(/[[\]#|^\\]+/g, ' ')
        .replace(/\s+/g, ' ')
        .trim()
    : encodeDestination(slug(heading));

/** A heading's words, without its marks. */
function wordsOf(edited: EditedText, { start }: Section): Span {
  const [, lead = '', words = ''] =
    /^( {0,3}(?:#{1,6}[ \t]+)?)(.*?)(?:[ \t]+#+)?[ \t]*$/m.exec(edited.text.slice(start, start + 2000)) ?? [];
  return [start + lead.length, start + lead.length + words.length];
}

/** The lookups of one call. */
const unlayeredNotes = ({ tree, scope }: Workspace): string[] =>
  [...tree.list('', scope.isIgnored)].map(([path]) => path).filter((path) => isMarkdown(path) && !scope.layerOf(path));

export class Targets {
  private readonly view: View;

  constructor(
    private readonly workspace: Workspace,
    private readonly db: Database,
    private readonly buffers: Record<string, string>,
  ) {
    this.view = viewOf(workspace.scope, workspace.state.mirror, workspace.state);
  }

  private open(path: string): EditedText {
    return EditedText.of(this.workspace, path, this.buffers);
  }

  fileOf({ target, style }: Pick<Link, 'target' | 'style'>, from: string): string | undefined {
    return target === ''
      ? from
      : findersOf(this.workspace, this.db).destinations.resolve(target, from, style).matches[0]?.path;
  }

  recordAt(path: string): LedgerRecord | undefined {
    const { bindings, mirror, files } = this.view;
    return mirror.record(bindings.idAt(path) ?? files.present(path)?.stamp ?? '');
  }

  private pathOf({ id, path }: LedgerRecord): string | null {
    return this.view.bindings.of(id)?.path ?? path;
  }

  private describe(path: string, find?: (edited: EditedText) => Section | Span | undefined): Target {
    const edited = isMarkdown(path) ? this.open(path) : new EditedText(this.workspace, path, '');
    const record = this.recordAt(path);
    const found = find?.(edited) ?? [0, 0];
    const { title = record?.title ?? stemOf(path), summary } = edited.note;
    const within = Array.isArray(found)
      ? { range: edited.rangeOf(found) }
      : { range: edited.rangeOf(wordsOf(edited, found)), heading: found.text };
    return { path, title, summary, record, ...within };
  }

  private linked(link: Link, from: string): Target | undefined {
    const path = this.fileOf(link, from);
    const find = (edited: EditedText): Section | Span | undefined => {
      if (!link.anchor.startsWith('^')) return link.anchor ? headingNamed(sectionsIn(edited), link) : undefined;
      const at = edited.text.indexOf(link.anchor);
      return at < 0 ? undefined : [at, at + link.anchor.length];
    };
    return path === undefined ? undefined : this.describe(path, find);
  }

  /** The references in a file's governed fields, each where it is spelt. */
  private referencesIn(edited: EditedText): { span: Span; id?: string; draft?: string }[] {
    const { path, text } = edited;
    const record = this.recordAt(path);
    const type = ownTypeOf(this.view.scope, record) ?? this.view.scope.typeOf(path);
    const reading = type && readableDocument(path, Buffer.from(text))?.reading;
    return [...(type?.fields ?? [])].flatMap(([key, field]) => {
      const cell = reading?.cell(key);
      if (!cell) return [];
      let [from] = edited.valueSpan(cell);
      const held = itemsOf(own(record?.fields ?? {}, key)).map(String);
      return (spellingsIn(key, field, cell.raw) ?? []).flatMap((spelling) => {
        const start = text.indexOf(spelling, from);
        if (start < 0) return [];
        from = start + spelling.length;
        return { span: [start, from] as Span, ...resolveReference(spelling, path, held, this.view) };
      });
    });
  }

  lookUp({ path, position }: InputOf<'lookUpText'>): OutputOf<'lookUpText'> {
    const edited = this.open(path);
    const offset = edited.offsetAt(position);
    const reference = this.referencesIn(edited).find(({ span }) => isAt(offset, span));
    const record = this.view.mirror.record(reference?.id ?? '');
    const named = record ? this.pathOf(record) : reference?.draft;
    if (reference && named)
      return { range: edited.rangeOf(reference.span), is_link: true, target: { ...this.describe(named), record } };
    const link = edited.note.links.findLast((one) => isAt(offset, edited.linkSpan(one)));
    if (link) return { range: edited.rangeOf(edited.linkSpan(link)), is_link: true, target: this.linked(link, path) };
    const section = sectionsIn(edited).find(({ start }) => start === edited.lineSpan(position.line + 1)[0]);
    const target = this.describe(path, () => section);
    return { range: section ? target.range : edited.rangeOf([offset, offset]), is_link: false, target };
  }

  /** Each text that may link to a file, with the links that do. */
  private async *linksTo(path: string): AsyncGenerator<[EditedText, Link[]]> {
    const sources = backlinksOf(this.db, docAt(this.db, path)?.id ?? -1).map((source) => source.path);
    const pause = slicer();
    for (const source of new Set([path, ...Object.keys(this.buffers), ...sources])) {
      const edited = this.open(source);
      yield [edited, edited.note.links.filter((link) => this.fileOf(link, source) === path)];
      await pause();
    }
  }

  private headingOn(path: string, line: number): { edited: EditedText; sections: Section[]; section: Section } {
    const edited = this.open(path);
    const sections = sectionsIn(edited);
    const section = sections.find(({ start }) => start === edited.lineSpan(line + 1)[0]);
    if (section) return { edited, sections, section };
    throw new Problem('not_found', `${path} has no heading on line ${line + 1}.`, 'Save the file, and try again.');
  }

  /** Where links spell a heading, also as one step of `#Part#Section`. */
  private async *anchorsOf(path: string, line: number): AsyncGenerator<[EditedText, Link, Span]> {
    const { sections, section } = this.headingOn(path, line);
    for await (const [edited, links] of this.linksTo(path)) {
      for (const link of links.filter(({ anchor }) => anchor !== '' && !anchor.startsWith('^'))) {
        const [start, end] = edited.anchorSpan(link);
        const [steps, spelled] = [link.anchor.split('#'), edited.text.slice(start, end).split('#')];
        const at = steps.findIndex(
          (_, last) => headingNamed(sections, { ...link, anchor: steps.slice(0, last + 1).join('#') }) === section,
        );
        const from = start + spelled.slice(0, at).reduce((sum, step) => sum + step.length + 1, 0);
        if (at >= 0 && spelled[at]) yield [edited, link, [from, from + spelled[at].length]];
      }
    }
  }

  async mentionsOf({ path, heading_line }: InputOf<'findMentions'>): Promise<TextPlace[]> {
    const places = new Map<string, TextPlace>();
    const add = (edited: EditedText, span: Span): unknown =>
      places.set(`${span[0]} ${edited.path}`, { path: edited.path, range: edited.rangeOf(span) });
    if (heading_line !== undefined) {
      for await (const [edited, , span] of this.anchorsOf(path, heading_line)) add(edited, span);
      return [...places.values()];
    }
    for await (const [edited, links] of this.linksTo(path))
      for (const link of links.filter(({ target }) => target !== '')) add(edited, edited.linkSpan(link));
    const id = this.recordAt(path)?.id;
    for (const other of id ? this.view.mirror.recordsMentioning(id) : []) {
      const edited = this.open(this.pathOf(other) ?? '');
      for (const { span } of this.referencesIn(edited).filter((one) => one.id === id)) add(edited, span);
    }
    return [...places.values()];
  }

  async renameHeading({ path, heading_line, name }: InputOf<'planHeading'>): Promise<OutputOf<'planHeading'>> {
    const { edited: home, sections, section } = this.headingOn(path, heading_line);
    const text = oneLine(name);
    const twin = headingNamed(sections, { anchor: anchorFor({ style: 'wiki' }, text), style: 'wiki' });
    if (twin && twin !== section)
      throw new Problem(
        'already_exists',
        `${path} has a heading ${quoted(twin.text)} already, and links could not tell the two apart.`,
        'Choose another name.',
      );
    const edits = new Map<string, TextEdit[]>([
      [path, [{ range: home.rangeOf(wordsOf(home, section)), newText: text }]],
    ]);
    for await (const [edited, link, span] of this.anchorsOf(path, heading_line)) {
      const spelled = edited.text.slice(...span);
      // Obsidian's Markdown links have the heading's own words, and GitHub's a slug.
      const anchor =
        link.style !== 'wiki' && /%20|\p{Lu}/u.test(spelled) ? encodeDestination(text) : anchorFor(link, text);
      const isInProperty = link.start < edited.note.bodyStart;
      pushTo(edits, edited.path, {
        range: edited.rangeOf(span),
        newText: isInProperty ? anchor.replace(/["']/g, '') : anchor,
      });
    }
    const namesIt = (link: Link, from: string): boolean =>
      link.anchor !== '' && this.fileOf(link, from) === path && headingNamed(sections, link) === section;
    // The index does not know the links of notes outside the layers.
    const skipped = unlayeredNotes(this.workspace).filter(
      (other) => !edits.has(other) && this.open(other).note.links.some((link) => namesIt(link, other)),
    );
    return { items: [...edits].map(([file, some]) => ({ path: file, edits: some })), next: null, skipped };
  }
}
