import { canonicalJson, sameJson } from '../../model/json.ts';
import type { LedgerRecord } from '../../model/record.ts';
import type { Procedure } from '../../rules/builtin.ts';
import { expiryOf } from '../../rules/claims.ts';
import { type Situation, unchanged } from '../../rules/decision.ts';
import { newRecord } from '../../rules/graduation.ts';
import { typeIn } from '../../rules/record-type.ts';
import { approvalType } from './shapes.ts';

type Held = Pick<Situation, 'record' | 'op' | 'args'> & { approvalMs: number };

/** Files a request for an operation that its lanes hold back, unless that very request is pending. */
export const approvalRequest: Procedure<Held, { id: string; pending: LedgerRecord[] }> = {
  load: async (_held, reader) => ({
    id: await reader.newId(approvalType),
    pending: await reader.find({ type: approvalType, status: 'pending' }),
  }),
  reduce({ record: target, op, args, approvalMs }, { id, pending }, context) {
    const { actor, via } = context.caller;
    const fields = { target: target.id, target_rev: target.rev, op, args: canonicalJson(args), requester: actor, via };
    const same = pending.findLast((other) => sameJson({ ...other.fields, via }, fields));
    if (same) return unchanged(same);
    const title = `${op} ${target.id}${target.title && ` (${target.title})`}`;
    const claim = { fence: 1, lease_ms: approvalMs, expires_at: expiryOf(approvalMs, context.now) };
    const given = { id, status: 'pending', fields, title, owner: actor, claim };
    return { op: 'request', before: null, record: newRecord(context, typeIn(context.types, approvalType), given) };
  },
};
