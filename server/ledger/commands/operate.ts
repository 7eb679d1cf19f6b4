import { typeNamed } from '../../../schemas/builtin/registry.ts';
import type { Caller } from '../../../schemas/model/caller.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { sameJson } from '../../../schemas/model/json.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { lapse, type TokenCheck } from '../../../schemas/rules/claims.ts';
import { decide } from '../../../schemas/rules/decide.ts';
import { findRecords } from '../store/lookup.ts';
import { checkEvidence, requireNoCycle, requireUnique, resolveReferences } from './integrity.ts';
import { ledgerItself, type Session, toStored } from './session.ts';

export interface Asked {
  op: string;
  args: Record<string, unknown>;
  ifRev?: number;
  token?: TokenCheck;
  /** Set when it runs on an approval, and kept with its arguments. */
  approvedBy?: { approval: string; approved_by: string };
}

/** An operation that is in order, but in a lane that waits for a person. */
export class NeedsApproval extends Problem {
  constructor(
    readonly record: LedgerRecord,
    readonly op: string,
    readonly args: Record<string, unknown>,
    readonly approvalMs: number,
  ) {
    super(
      'needs_approval',
      `${op} of ${record.id} is high-risk, so it waits for a maintainer's approval.`,
      'Send it on its own, which files the request.',
    );
  }
}

/** Load, decide, check against other records, write. */
export async function operate(
  session: Session,
  caller: Caller,
  record: LedgerRecord,
  asked: Asked,
): Promise<LedgerRecord> {
  const { op, ifRev, token = 'absent', approvedBy } = asked;
  const args = await checkEvidence(session, caller, asked.args);
  const { tx, rules, now } = session;
  const type = typeNamed(rules, record.type);
  const mayBeBlocked = type.operations.get(op)?.claim === 'take' && type.references(record).length > 0;
  const blockers = mayBeBlocked ? await findRecords(tx, { blocking: record.id }) : [];
  const next = decide({
    type,
    record,
    op,
    args,
    ifRev,
    token,
    caller,
    now,
    nextRev: session.nextRev(record),
    blockers,
  });
  if (next.rev === record.rev) {
    await tx.putRecord(toStored(rules, next, record));
    return next;
  }
  if (!type.isBuiltin && !sameJson(next.fields, record.fields)) {
    next.fields = await resolveReferences(session, type, next.fields);
    await requireNoCycle(session, next);
    await requireUnique(session, type, next);
  }
  // Last, so that nobody is asked to approve what would be refused anyway.
  const { policy, approvalMs } = type.regime(op);
  if (policy === 'approve' && caller.role !== 'maintainer' && !approvedBy)
    throw new NeedsApproval(record, op, args, approvalMs);
  const reason = typeof args.reason === 'string' ? args.reason : null;
  const kept = { ...args, ...approvedBy };
  await session.write(caller, { op, args: Object.keys(kept).length > 0 ? kept : null, reason }, record, next);
  return next;
}

/** Ends every claim whose lease has run out. */
export async function expireLeases(session: Session): Promise<void> {
  for (const record of await findRecords(session.tx, { expiresBy: session.at })) {
    const { op, reason } = lapse(typeNamed(session.rules, record.type), record);
    await endClaim(session, record, op, reason);
  }
}

/** Ends a claim in the ledger's own name: by `op` where that applies, and otherwise with the state left as it is. */
export async function endClaim(
  session: Session,
  record: LedgerRecord,
  op: string | undefined,
  reason: string,
): Promise<void> {
  if (op !== undefined && typeNamed(session.rules, record.type).operationsFrom(record.status).includes(op)) {
    await operate(session, ledgerItself, record, { op, args: { reason } });
    return;
  }
  const freed = session.revised(record, { owner: null, claim: null });
  await session.write(ledgerItself, { op: ledgerOps.expire, reason }, record, freed);
}
