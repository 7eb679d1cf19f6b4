// Whether a commit trailer has had its answer. A squash keeps nothing of a commit but its message, so trailers are the
// same if their words are, unless the record has been put back in between.
import type * as z from 'zod';
import { type LedgerEvent, ledgerOps } from '../model/event.ts';
import { type requestCommandSchema, trailerSchema } from '../model/inputs.ts';
import { sameJson } from '../model/json.ts';
import { recordSchema } from '../model/record.ts';
import { own } from '../model/text.ts';
import type { RecordType } from './record-type.ts';

type Request = z.infer<typeof requestCommandSchema>;
type Trailer = NonNullable<Request['trailer']>;

/** The argument under which an event names its trailer. */
export const trailerArg = 'ledger_trailer';

export const trailerOf = ({ args }: LedgerEvent): z.infer<typeof trailerSchema> | undefined =>
  args?.[trailerArg] ? trailerSchema.safeParse(args[trailerArg]).data : undefined;

/** Commits that arrive together are all answered now, so among them the time of writing counts. */
const timeOf = (event: LedgerEvent): number => Date.parse(trailerOf(event)?.written_at ?? event.at);

/** Whether an event gives a request something to do again: it leads to where the request starts, or changes what that sets. */
function reopens(event: LedgerEvent, { steps }: Request, type: RecordType | undefined): boolean {
  const [before, after] = [event.before, event.after].map((side) => recordSchema.safeParse(side).data);
  if (event.rev === null || !after) return false;
  const starts = steps.map(({ op }) => type?.operations.get(op)?.from).find(Boolean);
  const keys = steps.flatMap(({ args }) => Object.keys(args).flatMap((name) => type?.assignmentBy(name)?.key ?? []));
  const hasMoved = before?.status !== after.status;
  if (starts) return hasMoved && starts.includes(after.status ?? '');
  return keys.length > 0
    ? keys.some((key) => !sameJson(own(before?.fields ?? {}, key) ?? null, own(after.fields, key) ?? null))
    : hasMoved;
}

export interface TrailerHistory {
  /** Those of every record that the trailer's REF may have named, oldest first. */
  events: readonly LedgerEvent[];
  /** Those of the records that this one waits for. */
  ofBlockers: readonly LedgerEvent[];
}

/** The event that has answered a trailer, if there is one. */
export function findAnswer(
  request: Request,
  { text, written_at, is_new }: Trailer,
  type: RecordType | undefined,
  { events, ofBlockers }: TrailerHistory,
): LedgerEvent | undefined {
  const answers = events.filter((event) => trailerOf(event)?.text === text);
  const exact = answers.findLast((event) => trailerOf(event)?.written_at === written_at);
  const last = answers.at(-1);
  if (exact) return exact;
  // Git's dates are whole seconds. Where that leaves the order open, a commit that has just arrived came later.
  const [earliest, latest] = [Date.parse(written_at), Date.parse(written_at) + 999];
  if (!last) {
    // Old history may have been seen to by hand, or under a ledger that was since rebuilt from the files.
    const ops = [ledgerOps.adopt, request.steps.at(-1)?.op];
    const isDoneOtherwise = (event: LedgerEvent): boolean =>
      event.rev !== null && ops.includes(event.op) && timeOf(event) > latest;
    return is_new ? undefined : events.find(isDoneOtherwise);
  }
  const reopenings = [
    ...events.filter((event) => reopens(event, request, type)),
    ...(last.code === 'blocked'
      ? ofBlockers.filter(({ before, after, rev }) => rev && before?.status !== after?.status)
      : []),
  ];
  return reopenings.some((event) => event.seq > last.seq && timeOf(event) <= (is_new ? latest : earliest))
    ? undefined
    : last;
}
