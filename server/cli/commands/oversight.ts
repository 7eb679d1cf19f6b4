import type { InputOf } from '../../../schemas/api/calls.ts';
import { outlasting } from '../../../schemas/api/outlast.ts';
import type { PlanNode, ReportItem } from '../../../schemas/api/plan-calls.ts';
import { durationSchema, toMs } from '../../../schemas/model/duration.ts';
import { limits } from '../../../schemas/model/limits.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { oneLine, quoted } from '../../../schemas/model/text.ts';
import { readDateTime } from '../../../schemas/rules/dates.ts';
import { mainPlace } from '../../../watcher/place/place.ts';
import type { Invocation } from '../kit/invocation.ts';
import { recordNamed } from '../kit/naming.ts';
import type { PageOptions } from '../kit/pages.ts';
import { fetchPage, printPage } from '../kit/pages.ts';
import { eventCells, eventTable, finishLine, outlineLine } from '../kit/present.ts';
import { untilStopped } from '../kit/signals.ts';
import { localTime, paint, safe } from '../kit/terminal.ts';

const longPollMs = 30_000;
const maxIndent = 30;
/** Of each section of a report, for people. */
const maxShown = 50;

/** A time with no offset is on this machine's clock. */
function instantOf(typed: string | undefined): string | undefined {
  if (typed === undefined) return undefined;
  if (durationSchema.safeParse(typed).success) return new Date(Math.max(0, Date.now() - toMs(typed))).toISOString();
  const reading = readDateTime(typed);
  if ('value' in reading) return new Date(reading.value).toISOString();
  throw new Problem(
    'bad_request',
    `--since cannot be ${quoted(typed)}.`,
    'Write it like 2h, 1d, 2026-12-25 or "2026-12-25 14:30".',
  );
}

const idOf = async (run: Invocation, ref: string | undefined): Promise<string | undefined> =>
  ref === undefined ? undefined : (await recordNamed(run, ref)).id;

interface LogOptions extends PageOptions {
  refused?: boolean;
  since?: string;
  follow?: boolean;
}

type EventQuery = Pick<InputOf<'listEvents'>, 'record' | 'actor' | 'refused' | 'since'>;

/** Prints all since a time, or else the last few, and then each event as it comes. */
async function follow(run: Invocation, query: EventQuery, { limit = 10 }: LogOptions): Promise<void> {
  const stopper = new AbortController();
  const { signal } = stopper;
  void untilStopped().then(() => stopper.abort());
  // A reader that has seen enough, such as `head`, ends it.
  process.stdout.on('error', () => stopper.abort());
  const last = await run.reader.listEvents({ ...query, newest: true, limit: Math.min(limit, limits.pageItems) });
  const client = outlasting(run.reader, { until: Number.POSITIVE_INFINITY, signal });
  let after = query.since ? 0 : (last.items.at(-1)?.seq ?? last.head.seq + 1) - 1;
  try {
    while (!signal.aborted) {
      const { items, next, head } = await client.listEvents(
        { ...query, after, limit: limits.pageItems, wait_ms: longPollMs },
        { signal },
      );
      for (const event of items) await run.print(event, () => safe(oneLine(eventCells(event).join(' '))));
      after = next === null ? head.seq : Number(next);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

export async function log(run: Invocation, ref: string | undefined, options: LogOptions): Promise<void> {
  const query = {
    record: await idOf(run, ref),
    actor: run.options.actor,
    refused: options.refused,
    since: instantOf(options.since),
  };
  if (options.follow) return follow(run, query, options);
  // A program reads forward from the start; a person wants to see how it ends.
  const newest = !run.options.json;
  const page = await fetchPage(options, (input) => run.reader.listEvents({ ...input, ...query, newest }));
  await printPage(run, page, 'No events.', (events) => eventTable(events.toReversed()), { isByActor: true });
}

function nodeLine({ depth, progress, not_ready, ...outline }: PlanNode): string {
  const count = progress ? paint('bold', ` ${progress.done}/${progress.total}`) : '';
  const why = not_ready ? paint('dim', ` (${safe(oneLine(not_ready))})`) : '';
  return `${'  '.repeat(Math.min(depth, maxIndent))}${outlineLine(outline)}${count}${why}`;
}

export async function tree(run: Invocation, ref: string | undefined, options: PageOptions): Promise<void> {
  const id = await idOf(run, ref);
  const page = await fetchPage({ limit: limits.pageItems, ...options }, (input) =>
    run.reader.getTree({ ...input, id }),
  );
  await printPage(run, page, say`No records. ${command('plan', '--help')} says how to make a plan.`, (nodes) =>
    nodes.map(nodeLine).join('\n'),
  );
}

function itemLines({ why, finished, ...outline }: ReportItem): string {
  const notes = [finished && finishLine(finished), why && safe(oneLine(why, 300))].filter(Boolean);
  return [`  ${outlineLine(outline)}`, ...notes.map((note) => paint('dim', `    ${note}`))].join('\n');
}

export async function report(run: Invocation, { since }: { since?: string }): Promise<void> {
  const result = await run.reader.getReport({ since: instantOf(since) });
  const sections = {
    [`Done since ${localTime(result.since)}`]: result.done,
    'Needs you': result.needs_you,
    Stuck: result.stuck,
    'At work': result.at_work,
    Next: result.next,
  };
  const paragraph = ([heading, items]: [string, ReportItem[]]): string =>
    [
      `${paint('bold', heading)}${items.length > 0 ? '' : ': nothing'}`,
      ...items.slice(0, maxShown).map(itemLines),
      ...(items.length > maxShown ? [`  and ${items.length - maxShown} more, which --json lists`] : []),
    ].join('\n');
  await run.print(result, () => Object.entries(sections).map(paragraph).join('\n\n'));
}

export async function prime(run: Invocation, { tokens }: { tokens?: number }): Promise<void> {
  const { place } = run.home;
  const root = place && run.folder !== '' ? (mainPlace(place) ?? place).root : undefined;
  const result = await run.client.prime({ tokens, root, record: process.env.GRADLINE_RECORD || undefined });
  await run.print(result, () => safe(result.text));
}
