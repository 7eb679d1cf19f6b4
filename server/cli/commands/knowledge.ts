import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import type { InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import { searchLayers, snippetParts } from '../../../schemas/api/knowledge-calls.ts';
import { formatBytes, limits } from '../../../schemas/model/limits.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { countOf, listOf, oneLine } from '../../../schemas/model/text.ts';
import { mainPlace } from '../../../watcher/place/place.ts';
import { leadsOutside, typedPath } from '../../../watcher/tree/paths.ts';
import { type Act, define } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { fetchPage, type PageOptions, paged, printPage } from '../kit/pages.ts';
import { printFindings } from '../kit/present.ts';
import { paint, safe, table } from '../kit/terminal.ts';

function hitLines({ path, line, title, snippet, matches }: OutputOf<'search'>['items'][number]): string {
  const marked = snippetParts({ snippet, matches }).map((part, at) =>
    at % 2 ? paint('yellow', safe(part)) : safe(part),
  );
  return `${paint('bold', safe(oneLine(title)))}  ${paint('dim', safe(oneLine(`${path}:${line}`)))}\n  ${marked.join('')}`;
}

async function search(
  run: Invocation,
  words: string[],
  options: PageOptions & Pick<InputOf<'search'>, 'layer' | 'tag' | 'path' | 'status'>,
): Promise<void> {
  const { layer, tag, status } = options;
  const path =
    options.path && leadsOutside(run.folder) ? typedPath(run.place.root, run.folder, options.path) : options.path;
  if (words.length === 0 && !(layer ?? tag ?? path ?? status))
    throw new Problem('bad_request', 'Give some text or a filter.', command('search', '--help'));
  const page = await fetchPage({ limit: 20, ...options }, (input) =>
    run.reader.search({ ...input, text: words.join(' '), layer, tag, path, status }),
  );
  await printPage(run, page, 'Nothing matches.', (hits) => hits.map(hitLines).join('\n'));
}

async function links(run: Invocation, path: string): Promise<void> {
  const result = await run.reader.links({ path, folder: run.folder });
  const outgoing = result.outgoing.map((link) => [
    String(link.line),
    link.target + (link.anchor && `#${link.anchor}`),
    link.path ?? '(no such file)',
  ]);
  const backlinks = result.backlinks.map((link) => [`${link.path}:${link.line}`, link.title]);
  await run.print(result, async () =>
    [
      outgoing.length > 0 ? await table(['LINE', 'LINKS TO', 'FILE'], outgoing) : 'It links to nothing.',
      backlinks.length > 0 ? await table(['LINKED FROM', 'TITLE'], backlinks) : 'Nothing links to it.',
    ].join('\n\n'),
  );
}

async function lint(run: Invocation): Promise<void> {
  await printFindings(run, await run.reader.lint({}));
}

async function move(run: Invocation, from: string, to: string): Promise<void> {
  const result = await run.client.move({ from, to, folder: run.folder });
  await run.print(result, () =>
    safe(
      `Moved ${result.from} to ${result.to}, and rewrote ${countOf(result.links, 'link')} in ${countOf(result.rewritten.length, 'note')}.`,
    ),
  );
  if (result.skipped.length > 0 && !run.options.json)
    run.warn(
      say`Links in ${listOf(result.skipped, 'and')} were not rewritten. Correct them by hand; ${command('lint')} shows those in the layers.`,
    );
}

function contentOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile())
    throw new Problem('not_found', `${path} is not a file.`, 'Name files on this machine; nothing is fetched.');
  if (stats.size <= limits.committedFileBytes) return readFileSync(path).toString('base64');
  throw new Problem(
    'too_large',
    `${path} is over the limit of ${formatBytes(limits.committedFileBytes)}.`,
    'Copy it into the raw layer yourself.',
  );
}

/** A path in the workspace, made whole if it is in another work tree than the caller's. */
function asSeen({ place, folder }: Invocation, path: string): string {
  const own = join(place.root, path);
  return existsSync(own) ? (leadsOutside(folder) ? own : path) : join((mainPlace(place) ?? place).root, path);
}

async function ingest(run: Invocation, files: string[], options: { source?: string; charset?: string }): Promise<void> {
  const items: (OutputOf<'ingest'> & { file: string })[] = [];
  const problems: Problem[] = [];
  const take = async (file: string): Promise<void> => {
    const path = resolve(run.cwd, file);
    const content = contentOf(path);
    const { privacyInClone } = await import('../../../watcher/git/exposure.ts');
    const isPrivate = (await privacyInClone(run.place, path)) && true;
    items.push({
      file,
      ...(await run.client.ingest({ ...options, name: basename(file), content, private: isPrivate })),
    });
  };
  // One bad file does not keep the others out.
  for (const file of files) await take(file).catch((error: unknown) => problems.push(asRefusal(error)));
  if (problems[0] && files.length === 1) throw problems[0];
  if (problems.length > 0) run.exitStatus = 1;
  await run.print({ items, next: null, problems }, () =>
    items
      .map(({ file, path, created }) =>
        safe(`${file} ${created ? 'is now' : 'is already there, as'} ${asSeen(run, path)}`),
      )
      .join('\n'),
  );
  for (const { sentence } of run.options.json ? [] : problems) run.warn(sentence);
}

async function reindex(run: Invocation): Promise<void> {
  const result = await run.client.reindex({});
  await run.print(result, () => `Indexed ${countOf(result.notes, 'note')} with ${countOf(result.links, 'link')}.`);
}

export function addKnowledgeCommands(program: Command, act: Act): void {
  program.commandsGroup('Work with notes:');
  paged(
    define(program, 'search', 'search the notes, in any language').argument(
      '[text...]',
      'words and "phrases"; word* is a prefix',
    ),
  )
    .addOption(new Option('--layer <layer>', 'only in this layer').choices(searchLayers))
    .option('--tag <tag>', 'only with this tag, or one below it')
    .option('--path <path>', 'only in this folder, or matching this pattern')
    .option('--status <state>', 'only in this state')
    .action(act(search));
  define(program, 'links <path>', 'show what a file links to, and what links to it').action(act(links));
  define(program, 'lint', 'find broken links, orphans, and pages behind their sources').action(act(lint));
  define(program, 'mv <from> <to>', 'move a file or folder, and rewrite the links').action(act(move));
  define(program, 'ingest <file...>', 'put Markdown, text, saved pages or attachments into the raw layer')
    .option('--source <url>', 'where it came from')
    .option('--charset <name>', 'the encoding of a file that declares none, or a wrong one')
    .action(act(ingest));
  define(program, 'reindex', 'build the index and the catalog afresh').action(act(reindex));
}
