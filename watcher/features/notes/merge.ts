// Folds one page into another. Every word of both is kept.
import { sameJson } from '../../../schemas/model/json.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { foldCase } from '../../../schemas/model/text.ts';
import type { Write } from '../../change.ts';
import type { Written } from '../../formats/format.ts';
import { frontmatter } from '../../formats/frontmatter.ts';
import { headOf } from '../../formats/head.ts';
import { lineEndOf, unfencedLines } from '../../formats/lines.ts';
import { readNote } from '../../markdown/note.ts';
import { sourceKeys } from '../../markdown/sources.ts';
import { type Decoded, decode } from '../../system/encoding.ts';
import { isMarkdown, stemOf } from '../../tree/paths.ts';
import type { Workspace } from '../../workspace.ts';
import { shownBytes } from '../records/naming.ts';
import type { MovePlan } from '../relink/plan.ts';
import { staleSources, toReviewEntry } from './staleness.ts';

const isBlankText = (text: string): boolean => text.trim() === '';

/** A value as a list of texts, if it is a text or a list of them. */
function textsOf(raw: unknown): string[] | undefined {
  const items = [raw ?? []].flat();
  return items.every((item) => typeof item === 'string') ? items.filter((item) => !isBlankText(item)) : undefined;
}

function pageText(workspace: Workspace, path: string, rewritten: Buffer | undefined): Decoded {
  const { scope, state } = workspace;
  const refuse = (why: string, hint: string): Problem =>
    new Problem('invalid_value', `${path} ${why}. Nothing was changed.`, hint);
  if (!isMarkdown(path) || scope.typeOf(path) || state.bindings.idAt(path))
    throw refuse("is no page, but a folder, an attachment or a record's file", 'Merge only notes.');
  const decoded = decode(rewritten ?? shownBytes(workspace, path));
  if (!('text' in decoded)) throw refuse('cannot be read', decoded.message);
  const { keys, foreign } = headOf(decoded.text);
  const fault = frontmatter.read(decoded.text).fault(keys.names());
  if (foreign || fault) throw refuse('has frontmatter that cannot be merged', fault?.message ?? 'Write it in YAML.');
  return decoded;
}

/** What the footnotes and reference links of a text are defined as, by their labels. */
const definitionsIn = (text: string): Map<string, string> =>
  new Map(
    [...text.matchAll(/^ {0,3}\[([^[\]]+)\]:(.*)/gm)].map(([, label = '', rest = '']) => [
      foldCase(label),
      rest.trim(),
    ]),
  );

/** Code, a wikilink, an inline link or a checkbox; or else a label in brackets, with another that may follow. */
const labelled =
  /(`+|~{3,}).*?\1|\[\[[^[\]]*\]\]|\[[^[\]]*\]\(|[-*+] \[.\] |\[([^[\]]+)\](?:\[(?!\^)([^[\]]*)\])?(:?)/gs;

/** A label that both pages define is given another in the one that comes second. */
function withOwnLabels(body: string, other: string, name: string): string {
  const suffix = name.replace(/[^\p{L}\p{N}]+/gu, '-');
  const [own, taken] = [definitionsIn(body), definitionsIn(other)];
  return body.replace(
    labelled,
    (whole, _code, text: string | undefined, second: string | undefined, colon: string, at: number) => {
      const label = second || (text ?? '');
      const [mine, theirs] = [own.get(foldCase(label)), taken.get(foldCase(label))];
      const isFootnote = label.startsWith('^');
      if (mine === undefined || theirs === undefined || (mine === theirs && !isFootnote)) return whole;
      const isDefinition = colon !== '' && /(^|[\r\n]) {0,3}$/.test(body.slice(Math.max(0, at - 4), at));
      return `${isFootnote || isDefinition ? '' : `[${text}]`}[${label}-${suffix}]${colon}`;
    },
  );
}

function merged(
  { scope }: Workspace,
  from: { path: string; text: string; behind: string[] },
  into: { path: string; text: string },
): string {
  const [theirs, ours] = [headOf(from.text), headOf(into.text)];
  const [note, own] = [readNote(from.text, scope.settings.keys, true), readNote(into.text, scope.settings.keys, true)];
  const title = note.title ?? stemOf(from.path);
  const listed = ['tags', ...scope.settings.keys.sources, ...scope.settings.keys.links];
  const patch = new Map<string, Written>();
  const [copied, differing]: [string[], string[]] = [[], []];
  for (const key of theirs.keys
    .names()
    .filter(
      (name) => !/^(title|alias(es)?)$/i.test(name) && name !== sourceKeys.reviewed && name !== sourceKeys.toReview,
    )) {
    const [their, our] = [theirs.keys.cell(key)?.raw, ours.keys.cell(key)?.raw];
    const [more, some] = [textsOf(their), textsOf(our)];
    if (some?.length === 0) copied.push(key);
    else if (more?.length === 0 || sameJson(their, our)) continue;
    else if (more && some && (listed.includes(key) || Array.isArray(their) || Array.isArray(our)))
      patch.set(key, [...new Set([...some, ...more])]);
    else differing.push(key);
  }
  // Its text is no truer to its sources for standing in a newer page.
  const toReview = [ours, theirs].flatMap(({ keys }) => textsOf(keys.cell(sourceKeys.toReview)?.raw) ?? []);
  const behind = new Set([...toReview, ...from.behind.map(toReviewEntry)]);
  if (behind.size > 0) patch.set(sourceKeys.toReview, [...behind]);
  const names = new Map(
    [...own.aliases, ...note.aliases, stemOf(from.path), title].map((name) => [foldCase(name), name]),
  );
  for (const name of [stemOf(into.path), own.title])
    if (!own.aliases.includes(name ?? '')) names.delete(foldCase(name ?? ''));
  if (names.size > own.aliases.length) patch.set('aliases', [...names.values()]);

  const head = frontmatter.transplant(frontmatter.splice(into.text, patch), from.text, copied);
  const body = from.text.slice(theirs.bodyStart).replace(/^\s*\n/, '');
  const [opening = '', heading = title] = /^# +(.*)\s*/.exec(body) ?? [];
  const others = frontmatter.transplant('', from.text, differing).replace(/^---\r?\n|---\r?\n$/g, '');
  const parts = [
    `## ${heading}`,
    others && `\`\`\`yaml\n${others}\`\`\``,
    withOwnLabels(body.slice(opening.length), into.text, stemOf(from.path)).trimEnd(),
  ];
  const addition = `${head.endsWith('\n') ? '' : '\n'}\n${parts.filter(Boolean).join('\n\n')}\n`;
  return head + addition.replace(/\r\n?|\n/g, lineEndOf(into.text));
}

/** The writes that fold `from` into `to`, given those that a move there would make. The page that goes, goes last. */
export async function planMerge(
  workspace: Workspace,
  from: string,
  to: string,
  relinked: MovePlan['writes'],
): Promise<Write[]> {
  await workspace.witness.requireKeptPrivate({ from, to });
  const [going, staying] = [from, to].map((path) =>
    pageText(workspace, path, relinked.find(({ now }) => now === path)?.after),
  ) as [Decoded, Decoded];
  if ([...unfencedLines(`${staying.text}\n\0`)].at(-1)?.text !== '\0')
    throw new Problem(
      'invalid_value',
      `${to} ends inside a block of code. Nothing was changed.`,
      'Close that block first.',
    );
  const stale = await staleSources((await workspace.index()).db, workspace);
  const behind = stale.filter(({ path }) => path === from).map(({ source }) => source);
  const text = merged(workspace, { path: from, text: going.text, behind }, { path: to, text: staying.text });
  return [
    { path: to, before: shownBytes(workspace, to), after: staying.encode(text) },
    ...relinked.filter(({ path }) => path !== to).map(({ now: _, ...write }) => write),
    { path: from, before: shownBytes(workspace, from), after: undefined },
  ];
}
