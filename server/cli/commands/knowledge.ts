import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Command, Option } from 'commander';
import type { InputOf } from '../../../schemas/api/calls.ts';
import { lintCodes, searchLayers, workCodes } from '../../../schemas/api/knowledge-calls.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { countOf, listOf } from '../../../schemas/model/text.ts';
import { mainPlace } from '../../../watcher/place/place.ts';
import { leadsOutside } from '../../../watcher/tree/paths.ts';
import { type Act, define } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { fetchPage, type PageOptions, paged, printPage } from '../kit/pages.ts';
import { noticeLine } from '../kit/present.ts';
import { paint, safe, table } from '../kit/terminal.ts';
import { addSearchCommands, pathFilter } from './search.ts';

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

const shownFindings = 100;

type Listing = { items: Parameters<typeof noticeLine>[1][]; next: string | null; counts: Record<string, number> };

/** Findings, below how many there are of each code. */
async function printCounted(
  run: Invocation,
  options: PageOptions,
  none: string,
  page: (input: { limit: number; cursor: string | undefined }) => Promise<Listing>,
): Promise<Listing> {
  let counts: Listing['counts'] = {};
  const found = await fetchPage(options, async (input) => {
    const one = await page(input);
    ({ counts } = one);
    return one;
  });
  const head = paint(
    'bold',
    Object.entries(counts)
      .map(([code, count]) => `${count} ${code}`)
      .join(', '),
  );
  const listing = { counts, ...found };
  await printPage(run, listing, none, (items) => [head, ...items.map((item) => noticeLine(run, item))].join('\n'));
  return listing;
}

async function lint(run: Invocation, { code, layer, ...options }: PageOptions & InputOf<'lint'>): Promise<void> {
  const filters = { code, layer, path: pathFilter(run, options.path) };
  // A program gets all, unless it asks for pages.
  const isWhole = options.all || (run.options.json && options.limit === undefined);
  const { counts } = await printCounted(
    run,
    { limit: shownFindings, ...options, all: isWhole },
    'Nothing is wrong.',
    (page) => run.reader.lint({ ...filters, ...page, limit: isWhole ? undefined : page.limit }),
  );
  if (Object.keys(counts).length > 0) run.exitStatus = 1;
}

async function worklist(
  run: Invocation,
  { code, ...options }: PageOptions & Pick<InputOf<'worklist'>, 'code' | 'path'>,
): Promise<void> {
  await printCounted(run, options, 'Nothing waits to be compiled.', (page) =>
    run.reader.worklist({ ...page, code, path: pathFilter(run, options.path) }),
  );
}

async function reviewed(run: Invocation, path: string, source: string): Promise<void> {
  const result = await run.client.review({ path, source, folder: run.folder });
  const rest = result.left.length > 0 ? ` It is still behind ${listOf(result.left, 'and')}.` : '';
  await run.print(result, () => safe(`${result.path} is up to date with ${result.source}.${rest}`));
}

async function move(run: Invocation, from: string, to: string, { merge }: { merge?: boolean }): Promise<void> {
  const result = await run.client.move({ from, to, merge, folder: run.folder });
  const done = result.merged ? `Merged ${result.from} into ${result.to}` : `Moved ${result.from} to ${result.to}`;
  await run.print(result, () =>
    safe(`${done}, and rewrote ${countOf(result.links, 'link')} in ${countOf(result.rewritten.length, 'note')}.`),
  );
  if (result.skipped.length > 0 && !run.options.json)
    run.warn(
      say`Links in ${listOf(result.skipped, 'and')} were not rewritten. Correct them by hand; ${command('lint')} shows those in the layers.`,
    );
}

/** A path in the workspace, made whole if it is in another work tree than the caller's. */
function asSeen({ place, folder }: Invocation, path: string): string {
  const own = join(place.root, path);
  return existsSync(own) ? (leadsOutside(folder) ? own : path) : join((mainPlace(place) ?? place).root, path);
}

async function ingest(
  run: Invocation,
  files: string[],
  options: Pick<InputOf<'ingest'>, 'source' | 'charset' | 'to'>,
): Promise<void> {
  const { ingestAll } = await import('../../../watcher/features/notes/ingest/gather.ts');
  const { items, problems } = await ingestAll(run.client, run.place, run.cwd, files, {
    ...options,
    to: pathFilter(run, options.to),
  });
  if (problems.length > 0) run.exitStatus = 1;
  const lines = items.map(({ file, path, created, updated, note, remark, kept_at }) => {
    const outcome = created ? 'is now' : updated ? 'has updated' : 'is already there, as';
    const more = [remark, kept_at && `What it held is kept as ${kept_at}`].filter(Boolean).join(' ');
    return safe(
      `${file} ${outcome} ${asSeen(run, path)}${note ? `, with the note ${asSeen(run, note)}` : ''}${more && `. ${more}`}`,
    );
  });
  await run.print(
    { items, next: null, problems },
    () => lines.join('\n') || (problems.length > 0 ? '' : 'There are no files in it.'),
  );
  for (const { sentence } of run.options.json ? [] : problems) run.warn(sentence);
}

async function reindex(run: Invocation): Promise<void> {
  const result = await run.client.reindex({});
  await run.print(result, () => `Indexed ${countOf(result.notes, 'note')} with ${countOf(result.links, 'link')}.`);
}

export function addKnowledgeCommands(program: Command, act: Act): void {
  program.commandsGroup('Work with notes:');
  addSearchCommands(program, act);
  define(program, 'links <path>', 'show what a file links to, and what links to it').action(act(links));
  const findings = (name: string, summary: string, codes: readonly string[]): Command =>
    paged(define(program, name, summary))
      .option('--path <path>', 'only in this folder, or matching this pattern')
      .addOption(new Option('--code <code>', 'only of this kind').choices(codes));
  findings('worklist', 'list what to compile next, most useful first', workCodes).action(act(worklist));
  findings('lint', 'find broken links, orphans, and pages behind their sources', lintCodes)
    .addOption(new Option('--layer <layer>', 'only in this layer').choices(searchLayers))
    .action(act(lint));
  define(program, 'reviewed <page> <source>', 'say that a page still holds after a change in one source').action(
    act(reviewed),
  );
  define(program, 'mv <from> <to>', 'move a file or folder, and rewrite the links')
    .option('--merge', 'if the page TO exists, fold FROM into it')
    .action(act(move));
  define(
    program,
    'ingest <file...>',
    'put Markdown, text, saved pages, PDFs, attachments or folders into the raw layer',
  )
    .option('--to <dir>', 'the folder of the raw layer that they go to')
    .option('--source <url>', 'where it came from')
    .option('--charset <name>', 'the encoding of a file that declares none, or a wrong one')
    .action(act(ingest));
  define(program, 'reindex', 'build the index and the catalog afresh').action(act(reindex));
}
