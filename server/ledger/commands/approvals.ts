import { approvalFieldsSchema, approvalType } from '../../../schemas/builtin/approval/definition.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import type { Caller } from '../../../schemas/model/caller.ts';
import { canonicalJson, sameJson } from '../../../schemas/model/json.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { shellWord } from '../../../schemas/model/text.ts';
import { expiryOf } from '../../../schemas/rules/claims.ts';
import { eachRecord, lookUp } from '../store/lookup.ts';
import { newRecord } from './graduate.ts';
import { type NeedsApproval, operate } from './operate.ts';
import type { Session } from './session.ts';

/** Files a request for an operation that its lanes hold back, unless that very request is pending. Returns the answer. */
export async function requestApproval(session: Session, caller: Caller, held: NeedsApproval): Promise<Problem> {
  const { record: target, op, args, approvalMs } = held;
  const fields = {
    target: target.id,
    target_rev: target.rev,
    op,
    args: canonicalJson(args),
    requester: caller.actor,
    via: caller.via,
  };
  let approval: LedgerRecord | undefined;
  for await (const pending of eachRecord(session.tx, { type: approvalType, status: 'pending' })) {
    if (sameJson({ ...pending.fields, via: caller.via }, fields)) approval = pending;
  }
  if (!approval) {
    const title = `${op} ${target.id}${target.title && ` (${target.title})`}`;
    approval = {
      ...(await newRecord(session, caller, typeNamed(session.rules, approvalType), {
        status: 'pending',
        fields,
        title,
        path: null,
      })),
      owner: caller.actor,
      claim: { fence: 1, lease_ms: approvalMs, expires_at: expiryOf(approvalMs, session.now) },
    };
    await session.write(caller, { op: 'request' }, null, approval);
  }
  const hint = `Go on with other work; it runs when a person gives \`gradline approval approve ${approval.id} --as maintainer\`.`;
  return new Problem('needs_approval', `${held.message} The request is ${approval.id}.`, hint, {
    record: target.id,
    approval: approval.id,
  });
}

/** Runs what an approval was for, in its requester's name, if the record is still as they saw it. */
export async function runApproved(session: Session, approver: Caller, approval: LedgerRecord): Promise<void> {
  const { target, target_rev, op, args, requester, via } = approvalFieldsSchema.parse(approval.fields);
  const record = await lookUp(session.tx, target);
  if (record.rev !== target_rev) {
    const detail = `${target} has changed since ${op} was asked for: it is at revision ${record.rev}, not ${target_rev}.`;
    throw new Problem('stale_revision', detail, `gradline approval deny ${shellWord(approval.id)} --as maintainer`);
  }
  // At the same revision it is the same claim, whose token was checked with the request.
  const token = record.claim && record.owner === requester ? 'valid' : 'absent';
  const approvedBy = { approval: approval.id, approved_by: approver.actor };
  await operate(session, { actor: requester, role: 'worker', via }, record, {
    op,
    args: JSON.parse(args),
    token,
    approvedBy,
  });
}
