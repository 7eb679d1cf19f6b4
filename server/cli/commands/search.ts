import { isAbsolute } from 'node:path';
import { type Command, Option } from 'commander';
import type { InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import { searchLayers, snippetParts } from '../../../schemas/api/knowledge-calls.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { command } from '../../../schemas/model/remedy.ts';
import { oneLine } from '../../../schemas/model/text.ts';
import { leadsOutside, typedPath } from '../../../watcher/tree/paths.ts';
import { type Act, define, wholeNumber } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { fetchHits, type PageOptions, paged, printPage } from '../kit/pages.ts';
import { paint, safe, safeLines } from '../kit/terminal.ts';

type Filters = Pick<InputOf<'search'>, 'layer' | 'tag' | 'path' | 'status'>;

/** A path that counts from the workspace's root, unless it was typed outside the workspace. */
export const pathFilter = (run: Invocation, path: string | undefined): string | undefined =>
  path && (leadsOutside(run.folder) || isAbsolute(path)) ? typedPath(run.place.root, run.folder, path) : path;

function filtersOf(run: Invocation, { layer, tag, path, status }: Filters): Filters {
  return { layer, tag, status, path: pathFilter(run, path) };
}

function citation({ title, heading }: { title: string; heading: string }, place: string): string {
  const name = heading && heading !== title ? `${title} › ${heading}` : title;
  return `${paint('bold', safe(oneLine(name)))}  ${paint('dim', safe(oneLine(place)))}`;
}

function hitLines(hit: OutputOf<'search'>['items'][number]): string {
  const marked = snippetParts(hit).map((part, at) => (at % 2 ? paint('yellow', safe(part)) : safe(part)));
  return `${citation(hit, `${hit.path}:${hit.line}`)}\n  ${marked.join('')}`;
}

async function search(run: Invocation, words: string[], options: PageOptions & Filters): Promise<void> {
  const filters = filtersOf(run, options);
  if (words.length === 0 && !Object.values(filters).some(Boolean))
    throw new Problem('bad_request', 'Give some text or a filter.', command('search', '--help'));
  const page = await fetchHits({ limit: 20, ...options }, (input) =>
    run.reader.search({ ...input, ...filters, text: words.join(' ') }),
  );
  const caveat = page.items.length === 0 ? ['No note has every word. These come nearest:'] : [];
  await printPage(run, page, 'Nothing matches.', (hits) => [...caveat, ...hits.map(hitLines)].join('\n'));
}

async function context(run: Invocation, words: string[], options: Filters & { tokens?: number }): Promise<void> {
  const result = await run.reader.context({
    ...filtersOf(run, options),
    text: words.join(' '),
    tokens: options.tokens,
  });
  const passages = result.items.map(
    (one) =>
      `${citation(one, `${one.path}:${one.line}-${one.end_line}${one.stale ? ' (behind its source)' : ''}`)}\n${safeLines(one.text)}`,
  );
  await run.print(result, () => passages.join('\n\n') || 'Nothing matches within that many tokens.');
}

async function read(
  run: Invocation,
  path: string,
  options: Pick<InputOf<'readNote'>, 'lines' | 'heading' | 'at'>,
): Promise<void> {
  const result = await run.reader.readNote({ ...options, path, folder: run.folder });
  await run.print(result, () => safeLines(result.text).replace(/\n$/, ''));
}

const filtered = (searching: Command): Command =>
  searching
    .addOption(new Option('--layer <layer>', 'only in this layer').choices(searchLayers))
    .option('--tag <tag>', 'only with this tag, or one below it')
    .option('--path <path>', 'only in this folder, or matching this pattern')
    .option('--status <state>', 'only in this state');

export function addSearchCommands(program: Command, act: Act): void {
  filtered(paged(define(program, 'search', 'search the notes, in any language')))
    .argument('[text...]', 'a question, or words and "phrases"; word* is a prefix')
    .action(act(search));
  filtered(define(program, 'context <text...>', 'print the passages that answer a question best'))
    .option('--tokens <n>', 'at most about this many; 2000 by default', wholeNumber(1))
    .action(act(context));
  define(program, 'read', 'print a note, a section of it, or some lines')
    .argument('<path>', "a path, or a wikilink's target")
    .option('--lines <a-b>', 'only these lines')
    .option('--heading <heading>', 'only this section')
    .option('--at <commit>', 'as it was at this commit')
    .action(act(read));
}
