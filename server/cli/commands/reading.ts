import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import type { OutputOf } from '../../../schemas/api/calls.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { type Act, define, lazily, repeated } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { fetchPage, type PageOptions, paged, printPage } from '../kit/pages.ts';
import { eventTable, recordDetails, recordTable } from '../kit/present.ts';
import { safe } from '../kit/terminal.ts';

interface ListOptions extends PageOptions {
  status?: string;
  owner?: string;
  ready?: boolean;
  archived?: boolean;
}

/** On a server there are no files to name it by. */
async function recordNamed(run: Invocation, ref: string): Promise<OutputOf<'resolve'>> {
  return run.home.place ? run.reader.resolve({ ref, folder: run.folder }) : run.reader.getRecord({ id: ref });
}

async function list(run: Invocation, type: string | undefined, options: ListOptions): Promise<void> {
  const { status, owner, ready, archived } = options;
  const filter = { type, status, owner, archived };
  const page = await fetchPage(options, async (input) => {
    const listed = await run.reader.listRecords({ ...input, ...filter, ready });
    // Opening the workspace costs more than the list, and changes nothing while every file is there.
    const root = ready ? run.home.place?.root : undefined;
    const lacksFile = root !== undefined && listed.items.some(({ path }) => path && !existsSync(join(root, path)));
    return lacksFile ? run.reader.listReady({ ...input, ...filter }) : listed;
  });
  const none =
    status || owner || archived
      ? 'None match.'
      : ready
        ? 'Nothing is ready.'
        : say`No records. A file becomes one when it crosses the line, or through ${command('new', 'TYPE', 'TITLE')}.`;
  await printPage(run, page, none, recordTable);
}

async function show(run: Invocation, ref: string): Promise<void> {
  const record = await recordNamed(run, ref);
  const text = record.text?.replaceAll('\r\n', '\n').replaceAll('\t', '    ').trim();
  await run.print(record, async () => `${await recordDetails(record)}${text ? `\n\n${safe(text)}` : ''}`);
}

async function log(
  run: Invocation,
  ref: string | undefined,
  options: PageOptions & { refused?: boolean },
): Promise<void> {
  const record = ref === undefined ? undefined : (await recordNamed(run, ref)).id;
  // A program reads forward from the start; a person wants to see how it ends.
  const newest = !run.options.json;
  const page = await fetchPage(options, (input) =>
    run.reader.listEvents({ ...input, record, actor: run.options.actor, refused: options.refused, newest }),
  );
  await printPage(run, page, 'No events.', (events) => eventTable(events.toReversed()), { isByActor: true });
}

export function addReadingCommands(program: Command, act: Act): void {
  program.commandsGroup('Read records:');
  paged(define(program, 'list [type]', 'list records, oldest first'))
    .option('--status <state>', 'only those in this state')
    .option('--owner <actor>', 'only those that this actor holds')
    .option('--ready', 'only those that can be claimed, in queue order')
    .option('--archived', 'the archived ones')
    .action(act(list));
  define(program, 'show <ref>', 'show one record').action(act(show));
  paged(define(program, 'log [ref]', 'show the audit trail: its end, or with --json from its start'))
    .option('--refused', 'only what was refused')
    .addHelpText('after', '\nHere --actor NAME shows only what was done under that name.')
    .action(act(log));
  define(program, 'query <sql>', "run read-only SQL over records, events and each type's view")
    .argument('[values...]', 'one for each ? in it')
    .option('--param <name=value>', 'for :name in it; may be repeated', repeated)
    .option('--csv', 'print CSV')
    .action(lazily(act, () => import('./query.ts'))('query'));
}
