import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { briefingFor } from '../../../schemas/api/subject.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { type Act, define, lazily, parseWhere, repeated, whereOption } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { recordNamed } from '../kit/naming.ts';
import { fetchPage, type PageOptions, paged, printPage } from '../kit/pages.ts';
import { briefingParagraphs, recordDetails, recordTable } from '../kit/present.ts';

interface ListOptions extends PageOptions {
  status?: string;
  owner?: string;
  ready?: boolean;
  archived?: boolean;
  where?: string[];
}

async function list(run: Invocation, type: string | undefined, options: ListOptions): Promise<void> {
  const { status, owner, ready, archived } = options;
  const filter = { type, status, owner, archived, where: parseWhere(options.where) };
  const page = await fetchPage(options, async (input) => {
    const listed = await run.reader.listRecords({ ...input, ...filter, ready });
    // Opening the workspace costs more than the list, and changes nothing while every file is there.
    const root = ready ? run.home.place?.root : undefined;
    const lacksFile = root !== undefined && listed.items.some(({ path }) => path && !existsSync(join(root, path)));
    return lacksFile ? run.reader.listReady({ ...input, ...filter }) : listed;
  });
  const none =
    status || owner || archived || filter.where
      ? 'None match.'
      : ready
        ? 'Nothing is ready.'
        : say`No records. A file becomes one when it crosses the line, or through ${command('new', 'TYPE', 'TITLE')}.`;
  await printPage(run, page, none, recordTable);
}

async function show(run: Invocation, ref: string): Promise<void> {
  const record = await recordNamed(run, ref);
  const whole = { ...record, ...(await briefingFor(run.reader, record.id)) };
  await run.print(whole, async () => [await recordDetails(record), ...briefingParagraphs(whole)].join('\n\n'));
}

export function addReadingCommands(program: Command, act: Act): void {
  program.commandsGroup('Read records:');
  paged(define(program, 'list [type]', 'list records, oldest first'))
    .option('--status <state>', 'only those in this state')
    .option('--owner <actor>', 'only those that this actor holds')
    .option('--ready', 'only those that can be claimed, in queue order')
    .option('--archived', 'the archived ones')
    .option(...whereOption)
    .action(act(list));
  define(program, 'show <ref>', 'show one record, with its text, its comments and what it waits for').action(act(show));
  const toOversight = lazily(act, () => import('./oversight.ts'));
  const since = ['--since <time>', 'a duration such as 2h, or a date with or without a time'] as const;
  paged(define(program, 'tree [ref]', 'show plans with their progress, and why each thing is not ready')).action(
    toOversight('tree'),
  );
  define(program, 'report', 'what is done, needs you, is stuck, is at work and is next; by default for the last day')
    .option(...since)
    .action(toOversight('report'));
  paged(define(program, 'log [ref]', 'show the audit trail: its end, or with --json from its start'))
    .option('--refused', 'only what was refused')
    .option(...since)
    .option('--follow', 'go on printing events as they come; with --json, one on each line')
    .addHelpText('after', '\nHere --actor NAME shows only what was done under that name.')
    .action(toOversight('log'));
  define(program, 'query <sql>', "run read-only SQL over records, events and each type's view")
    .argument('[values...]', 'one for each ? in it')
    .option('--param <name=value>', 'for :name in it; may be repeated', repeated)
    .option('--csv', 'print CSV')
    .action(lazily(act, () => import('./query.ts'))('query'));
}
