import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { eventSchema, type LedgerEvent } from '../../../schemas/model/event.ts';
import { nestsDeeperThan } from '../../../schemas/model/json.ts';
import { formatBytes, limits } from '../../../schemas/model/limits.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { recordSchema } from '../../../schemas/model/record.ts';
import type { Head } from '../store/store.ts';
import type { LogPart } from './log.ts';

const format = 1;

/** A write that is larger goes in several commits, which one push publishes together. */
const partCharacters = 4_000_000;

const outcomeSchema = z.strictObject({
  record: recordSchema.nullable(),
  isGranted: z.boolean().optional(),
  count: z.int().optional(),
  ids: z.array(z.string()).optional(),
});

const batchSchema = z.strictObject({
  format: z.literal(format),
  ledger: z.string().min(1),
  workspace: z.string().min(1),
  /** Two clones that ask the same in the same millisecond must not make the same commit, or both would win. */
  nonce: z.string(),
  events: z.array(eventSchema),
  /** The write goes on in the next commit. */
  more: z.boolean(),
  leases: z.array(z.strictObject({ id: z.string(), expires_at: z.iso.datetime() })),
  /** The hashes of the idempotency keys that were acted on, and of what each asked, with its results. */
  keys: z.array(
    z.strictObject({ key: z.hex(), fingerprint: z.hex(), at: z.iso.datetime(), outcomes: z.array(outcomeSchema) }),
  ),
});
export type Batch = z.infer<typeof batchSchema>;

/** What one write publishes. */
export interface Writing extends Pick<Batch, 'leases' | 'keys'> {
  events: Iterable<LedgerEvent> | AsyncIterable<LedgerEvent>;
}

/** Throws for anything but a batch of a format that is known here. */
export function parseBatch(text: string): Batch {
  const json: unknown = JSON.parse(text);
  const given = z.object({ format: z.int() }).parse(json).format;
  if (given > format)
    throw new Problem(
      'no_ledger',
      `The ledger on the remote has format ${given}, and this gradline knows up to ${format}.`,
      'Upgrade gradline. Nothing was changed.',
    );
  // A request may nest to the limit, and its event wraps it.
  if (nestsDeeperThan(json, 2 * limits.nestingDepth)) throw new Error('It nests too deep.');
  return batchSchema.parse(json);
}

/** A writing as the commits that carry it. One that begins with the first event starts the log afresh. */
export async function* partsOf({ ledger, workspace }: Head, writing: Writing): AsyncGenerator<LogPart> {
  let events: LedgerEvent[] = [];
  let characters = 0;
  const part = (more: boolean): LogPart => {
    const { leases, keys } = more ? { leases: [], keys: [] } : writing;
    const batch: Batch = { format, ledger, workspace, nonce: randomUUID(), more, leases, keys, events };
    const text = `${JSON.stringify(batch)}\n`;
    if (Buffer.byteLength(text) > limits.logBatchBytes)
      throw new Problem(
        'too_large',
        `That is over the ${formatBytes(limits.logBatchBytes)} that a batch may hold.`,
        'Send less at a time.',
      );
    const [first, last] = [events[0]?.seq, events.at(-1)?.seq];
    const subject =
      first === undefined ? 'Renew leases' : first === last ? `Event ${first}` : `Events ${first} to ${last}`;
    return { text, isStart: first === 1, subject };
  };
  for await (const event of writing.events) {
    if (characters > partCharacters) {
      yield part(true);
      [events, characters] = [[], 0];
    }
    events.push(event);
    characters += JSON.stringify(event).length;
  }
  yield part(false);
}
