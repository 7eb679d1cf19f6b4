import type { LedgerEvent } from '../../../../schemas/model/event.ts';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import type { EventRow } from '../chain.ts';

export interface RecordRow extends Omit<LedgerRecord, 'fields' | 'archived' | 'claim'> {
  fields: string;
  archived: number;
  fence: number | null;
  lease_ms: number | null;
  expires_at: string | null;
  first_seq: number;
  queue_rank: string | null;
}

/** What `ledger_edges.blocks` says of an edge. */
export const edgeKinds = { plain: 0, dependency: 1, openChild: 2 } as const;

/** Leads the rank of a record with an open child. It sorts after the queue, so that no claim has to step over parents. */
export const heldBack = '~';

export const recordColumns =
  'id, type, rev, path, title, status, owner, fields, created_at, updated_at, key, origin, archived, fence, lease_ms, expires_at, attempts, moved_by, first_seq, queue_rank';

export function toRecord(row: RecordRow): LedgerRecord {
  const { fence, lease_ms, expires_at, attempts, moved_by, first_seq: _position, queue_rank: _rank, ...rest } = row;
  const claim = fence === null ? null : { fence, lease_ms, expires_at };
  return { ...rest, fields: JSON.parse(row.fields), archived: row.archived === 1, claim, attempts, moved_by };
}

export function toEvent(row: EventRow): LedgerEvent {
  const parse = (text: string | null): LedgerEvent['args'] => (text === null ? null : JSON.parse(text));
  return { ...row, before: parse(row.before), after: parse(row.after), args: parse(row.args) };
}
