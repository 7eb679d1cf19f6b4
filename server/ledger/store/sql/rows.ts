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
}

export const recordColumns =
  'id, type, rev, path, title, status, owner, fields, created_at, updated_at, key, origin, archived, fence, lease_ms, expires_at, attempts, moved_by, first_seq';

export function toRecord(row: RecordRow): LedgerRecord {
  return {
    id: row.id,
    type: row.type,
    rev: row.rev,
    path: row.path,
    title: row.title,
    status: row.status,
    owner: row.owner,
    fields: JSON.parse(row.fields),
    created_at: row.created_at,
    updated_at: row.updated_at,
    key: row.key,
    origin: row.origin,
    archived: row.archived === 1,
    claim: row.fence === null ? null : { fence: row.fence, lease_ms: row.lease_ms, expires_at: row.expires_at },
    attempts: row.attempts,
    moved_by: row.moved_by,
  };
}

export function toEvent(row: EventRow): LedgerEvent {
  const parse = (text: string | null): LedgerEvent['args'] => (text === null ? null : JSON.parse(text));
  return { ...row, before: parse(row.before), after: parse(row.after), args: parse(row.args) };
}
