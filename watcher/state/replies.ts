import { hash } from 'node:crypto';
import type { CallContext } from '../../schemas/api/calls.ts';
import { canonicalJson } from '../../schemas/model/json.ts';
import { limits } from '../../schemas/model/limits.ts';
import { idempotencyMismatch } from '../../schemas/model/problem.ts';
import type { TreeState } from './state.ts';

export const repliesSchema = 'CREATE TABLE replies (key TEXT PRIMARY KEY, request TEXT, answer TEXT, at INTEGER)';

type Db = Pick<TreeState, 'db'>;

const keyOf = ({ caller, idempotencyKey }: CallContext): string => JSON.stringify([caller.actor, idempotencyKey]);

/** Hashed, since a request may hold a sealed rationale or a whole file. */
const fingerprintOf = (input: unknown): string => hash('sha256', canonicalJson(input));

/** What this very call was answered before. */
export function earlierAnswer<T>({ db }: Db, context: CallContext, input: unknown): T | undefined {
  if (context.idempotencyKey === undefined) return undefined;
  db.run('DELETE FROM replies WHERE at < ?', Date.now() - limits.idempotencyDays * 86_400_000);
  const earlier = db.get<{ request: string; answer: string }>(
    'SELECT request, answer FROM replies WHERE key = ?',
    keyOf(context),
  );
  if (earlier && earlier.request !== fingerprintOf(input)) throw idempotencyMismatch();
  return earlier && JSON.parse(earlier.answer);
}

/** Runs a Workspace call once for each idempotency key. Call it under the work tree's lock. */
export async function replayed<T>(state: Db, context: CallContext, input: unknown, work: () => Promise<T>): Promise<T> {
  if (context.idempotencyKey === undefined) return work();
  const earlier = earlierAnswer<T>(state, context, input);
  if (earlier !== undefined) return earlier;
  const answer = await work();
  state.db.run(
    'INSERT INTO replies VALUES (?, ?, ?, ?)',
    keyOf(context),
    fingerprintOf(input),
    JSON.stringify(answer),
    Date.now(),
  );
  return answer;
}
