import { hash } from 'node:crypto';
import type { CallContext } from '../../schemas/api/calls.ts';
import { canonicalJson } from '../../schemas/model/json.ts';
import { limits } from '../../schemas/model/limits.ts';
import { idempotencyMismatch } from '../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';
import type { Database } from '../system/database.ts';

export const repliesSchema =
  'CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, request TEXT, outcome TEXT, at INTEGER)';

const keyLifeMs = limits.idempotencyDays * 86_400_000;

/** What came of a change. A feature makes its answer from this alone, so a repeated key gets the same answer. */
export interface Outcome<Result = unknown> {
  /** What the feature knew beforehand. */
  result: Result;
  /** What the ledger answered to each command. */
  records: (LedgerRecord | null)[];
  /** The files that were left as they are, since somebody saved them at that very moment. */
  skipped: string[];
}

/** One caller's idempotency key, with what was asked under it. */
export interface Slot {
  key: string;
  request: string;
}

/** The request is hashed, since it may hold a sealed rationale or a whole file. */
export function slotOf({ caller, idempotencyKey }: CallContext, input: unknown): Slot | undefined {
  if (idempotencyKey === undefined) return undefined;
  return { key: JSON.stringify([caller.actor, idempotencyKey]), request: hash('sha256', canonicalJson(input)) };
}

/** The outcomes of the calls that came with an idempotency key. */
export class Replies {
  constructor(private readonly db: Database) {}

  /** Throws if the key was used for another request. */
  earlier<Result>(slot: Slot | undefined, now: number): Outcome<Result> | undefined {
    const sql = 'SELECT request, outcome FROM replies WHERE key = ? AND at >= ?';
    const earlier = slot && this.db.get<{ request: string; outcome: string }>(sql, slot.key, now - keyLifeMs);
    if (earlier && earlier.request !== slot?.request) throw idempotencyMismatch();
    return earlier && JSON.parse(earlier.outcome);
  }

  keep(slot: Slot | undefined, outcome: Outcome, at: number): void {
    if (!slot) return;
    this.db.transaction(() => {
      this.db.run('DELETE FROM replies WHERE at < ?', at - keyLifeMs);
      const row = { ...slot, outcome: JSON.stringify(outcome), at };
      this.db.run('INSERT OR REPLACE INTO replies VALUES (@key, @request, @outcome, @at)', row);
    });
  }
}
