import { hash as digest } from 'node:crypto';
import type { LedgerEvent } from '../../../schemas/model/event.ts';
import { canonicalJson } from '../../../schemas/model/json.ts';

/** Leads every hash, so that a later way of hashing can stand in the same chain. */
const format = '1';

type JsonColumn = 'before' | 'after' | 'args';

/** An event as it is stored, with its objects as canonical JSON. */
export type EventRow = Omit<LedgerEvent, JsonColumn> & Record<JsonColumn, string | null>;

/**
 * An event with its hash: SHA-256 over the hash before it and the event's canonical JSON. That JSON is put together
 * from the stored columns, since writing the records out twice would be most of what an operation costs.
 */
export function chained(previous: string, event: Omit<LedgerEvent, 'hash'>, sideJson = canonicalJson): EventRow {
  const { seq, at, actor, role, via, op, record, outcome, reason, code, rev, rules } = event;
  const before = event.before && sideJson(event.before);
  const after = event.after && sideJson(event.after);
  const args = event.args && canonicalJson(event.args);
  const rest = JSON.stringify({ code, op, outcome, reason, record, rev, role, rules, seq, via }).slice(1);
  const json = `{"actor":${JSON.stringify(actor)},"after":${after},"args":${args},"at":${JSON.stringify(at)},"before":${before},${rest}`;
  const hash = `${format}:${digest('sha256', `${format}\n${previous}\n${json}`)}`;
  return { seq, at, actor, role, via, op, record, outcome, before, after, reason, code, args, rev, rules, hash };
}
