import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import type { Command } from 'commander';
import type { OutputOf } from '../../../schemas/api/calls.ts';
import { formatBytes, limits } from '../../../schemas/model/limits.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { countOf, listOf } from '../../../schemas/model/text.ts';
import { mainPlace } from '../../../watcher/place/place.ts';
import { leadsOutside } from '../../../watcher/tree/paths.ts';
import { type Act, define } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { printFindings } from '../kit/present.ts';
import { safe, table } from '../kit/terminal.ts';
import { addSearchCommands } from './search.ts';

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
  addSearchCommands(program, act);
  define(program, 'links <path>', 'show what a file links to, and what links to it').action(act(links));
  define(program, 'lint', 'find broken links, orphans, and pages behind their sources').action(act(lint));
  define(program, 'mv <from> <to>', 'move a file or folder, and rewrite the links').action(act(move));
  define(program, 'ingest <file...>', 'put Markdown, text, saved pages or attachments into the raw layer')
    .option('--source <url>', 'where it came from')
    .option('--charset <name>', 'the encoding of a file that declares none, or a wrong one')
    .action(act(ingest));
  define(program, 'reindex', 'build the index and the catalog afresh').action(act(reindex));
}
