import { hash as digest } from 'node:crypto';
import type { LedgerEvent } from '../../../schemas/model/event.ts';
import { canonicalJson } from '../../../schemas/model/json.ts';

/** Leads every hash, so that a later way of hashing can stand in the same chain. */
const format = '1';

type JsonColumn = 'before' | 'after' | 'args';

/** An event as it is stored, with its objects as canonical JSON. */
export type EventRow = Omit<LedgerEvent, JsonColumn> & Record<JsonColumn, string | null>;

/** An event with its hash: SHA-256 over the hash before it and the event's canonical JSON. */
export function chained(previous: string, event: Omit<LedgerEvent, 'hash'>): EventRow {
  // One that is read back to be verified brings its hash along.
  const json = canonicalJson({ ...event, hash: undefined });
  return {
    ...event,
    before: event.before && canonicalJson(event.before),
    after: event.after && canonicalJson(event.after),
    args: event.args && canonicalJson(event.args),
    hash: `${format}:${digest('sha256', `${format}\n${previous}\n${json}`)}`,
  };
}
