import * as z from 'zod';
import { jobType } from '../builtin/job/state.ts';
import { proposalType } from '../builtin/proposal/shapes.ts';
import type { LedgerEvent } from '../model/event.ts';
import { evidenceSchema } from '../model/evidence.ts';
import { sameJson } from '../model/json.ts';
import { type LedgerRecord, recordSchema } from '../model/record.ts';
import { own } from '../model/text.ts';
import type { Value } from '../model/type.ts';
import { itemsOf } from './fields.ts';

export const spell = (value: Value | undefined): string => itemsOf(value).join(', ');

/** What an event did, in one line. */
export function whatChanged(event: LedgerEvent): string {
  if (event.outcome === 'refused') return `refused: ${event.reason}`;
  const [before, after] = [event.before, event.after].map((side) => recordSchema.safeParse(side).data);
  if (!after) return event.reason ?? `version ${event.rules}`;
  if (!before) return [after.status, after.path].filter(Boolean).join(', ');
  // A job's state is one large value; its arguments say more.
  if (after.type === jobType)
    return [
      before.status !== after.status && `${before.status} → ${after.status}`,
      event.args && JSON.stringify(event.args),
    ]
      .filter(Boolean)
      .join('; ');
  const values = (record: LedgerRecord): Record<string, Value> => ({
    // The names under which a proposal is sealed mean nothing to a reader.
    ...(record.type === proposalType
      ? { version: record.fields.version ?? null, checks: record.fields.checks ?? null }
      : record.fields),
    path: record.path,
    title: record.title,
  });
  const changes = Object.entries(values(after))
    .filter(([name, value]) => !sameJson(own(values(before), name), value))
    .map(([name, value]) => `${name}: ${spell(own(values(before), name)) || 'none'} → ${spell(value) || 'none'}`);
  const evidence =
    z
      .array(evidenceSchema)
      .safeParse(event.args?.evidence)
      .data?.map(({ ref, verified }) => `evidence ${ref}${verified ? '' : ' (unverified)'}`) ?? [];
  const approver = event.args?.approved_by;
  return [
    before.status !== after.status && `${before.status} → ${after.status}`,
    ...changes,
    ...evidence,
    approver && `approved by ${approver}`,
    event.reason,
  ]
    .filter(Boolean)
    .join('; ');
}
