import { commentOp } from '../../../schemas/model/event.ts';
import { limits } from '../../../schemas/model/limits.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { invalidValue, isBlank } from '../../../schemas/rules/fields.ts';
import type { Changed } from './carry-out.ts';
import type { Execution } from './execute.ts';

/** Adds a remark to a record's history. One that comes from another tool has its own `author` and time. */
export async function comment(
  { session, caller }: Execution,
  record: LedgerRecord,
  { text, ...noted }: Record<string, unknown>,
): Promise<Changed> {
  if (typeof text !== 'string' || isBlank(text))
    throw invalidValue('text', 'A comment needs a text.', { op: commentOp, id: record.id, needs: ['text'] });
  if (record.path) await session.tx.requirePublic(record.path);
  const args = Object.keys(noted).length > 0 ? noted : null;
  await session.write(caller, { op: commentOp, reason: text.trim(), args }, record, record);
  return { record };
}

/** The text that a caller gave. What is imported is kept whatever its length. */
export function boundedText({ text }: Record<string, unknown>): unknown {
  if (typeof text !== 'string' || text.length <= limits.commentCharacters) return text;
  const detail = `A comment has up to ${limits.commentCharacters} characters, and this has ${text.length}.`;
  throw new Problem('too_large', detail, 'Put the rest in a file, and name that.');
}
