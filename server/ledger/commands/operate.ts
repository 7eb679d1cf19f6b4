import { builtinTypes, typeNamed, typesOf } from '../../../schemas/builtin/registry.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { sameJson } from '../../../schemas/model/json.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import type { Procedure } from '../../../schemas/rules/builtin.ts';
import { expiryOf, lapse, type TokenCheck } from '../../../schemas/rules/claims.ts';
import { decide } from '../../../schemas/rules/decide.ts';
import type { ApprovedBy, Context } from '../../../schemas/rules/decision.ts';
import { findRecords, readerOf } from '../store/lookup.ts';
import { type Changed, carryOut } from './carry-out.ts';
import type { Execution } from './execute.ts';
import { checkEvidence, requireNoCycle, requireUnique, resolveReferences } from './integrity.ts';
import { ledgerItself, type Session, toStored } from './session.ts';

export interface Asked {
  op: string;
  args: Record<string, unknown>;
  ifRev?: number;
  token?: TokenCheck;
  givenToken?: string;
  approvedBy?: ApprovedBy;
  /** Kept with its arguments. */
  noted?: Record<string, unknown>;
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

function contextOf({ session, caller, secret, isDryRun = false }: Execution): Context {
  const { now, rules } = session;
  const revised: Context['revised'] = (record, changes) => session.revised(record, changes);
  const checkToken: Context['checkToken'] = (record, token) => secret?.checkClaimToken(record, token) ?? 'absent';
  return { caller, now, rules, types: typesOf(rules), isDryRun, revised, checkToken };
}

/** The one road of every operation: load, decide, check against other records, lane gate, write. */
export async function operate(execution: Execution, record: LedgerRecord, asked: Asked): Promise<Changed> {
  const { session, caller } = execution;
  const { op, ifRev, token = 'absent', givenToken, approvedBy } = asked;
  const type = typeNamed(session.rules, record.type);
  const { load, reduce = decide, hasPrivateArgs } = type.builtin ?? {};
  execution.attempt = { op, record: record.id, before: record, args: hasPrivateArgs ? null : asked.args };
  const args = hasPrivateArgs ? asked.args : await checkEvidence(session, caller, asked.args);
  const mayBeBlocked = type.operations.get(op)?.claim === 'take' && type.references(record).length > 0;
  const blockers = mayBeBlocked ? await findRecords(session.tx, { blocking: record.id }) : [];
  const facts = load && (await load({ record, op, args }, readerOf(session.tx)));
  const nextRev = session.nextRev(record);
  const decision = reduce(
    { type, record, op, args, ifRev, token, givenToken, nextRev, blockers, ...contextOf(execution) },
    facts,
  );
  const next = decision.record;
  if (!type.isBuiltin && !sameJson(next.fields, record.fields)) {
    next.fields = await resolveReferences(session, type, next.fields);
    await requireNoCycle(session, next);
    await requireUnique(session, type, next);
    // A request for approval would publish the values too.
    if (record.path) await session.tx.requirePublic(record.path);
  }
  // Last, so that nobody is asked to approve what would be refused anyway.
  const { policy, approvalMs } = type.regime(op);
  if (policy === 'approve' && caller.role !== 'maintainer' && !approvedBy)
    throw new NeedsApproval(record, op, args, approvalMs);
  return carryOut(execution, decision, { ...(hasPrivateArgs ? {} : args), ...approvedBy, ...asked.noted });
}

/** The same road for what is no operation on one record, and so is in no lane. */
export async function runProcedure<Input>(
  execution: Execution,
  procedure: Procedure<Input>,
  input: Input,
): Promise<Changed> {
  const { session } = execution;
  const facts = await procedure.load(input, { ...readerOf(session.tx), newId: (type) => session.newId(type) });
  execution.attempt = procedure.attempt?.(input, facts);
  return carryOut(execution, procedure.reduce(input, facts, contextOf(execution)));
}

/** Ends every claim whose lease has run out. */
export async function expireLeases(session: Session): Promise<void> {
  for (const record of await session.tx.lapsed(session.at)) {
    const { op, reason } = lapse(typeNamed(session.rules, record.type), record);
    await endClaim(session, record, op, reason);
  }
}

/** Gives each holder one lease from now, after a time in which no heartbeat could be kept. Says how many there are. */
export async function grantGrace({ tx, rules, now }: Session): Promise<number> {
  const exceptTypes = [...builtinTypes.values()].filter((type) => type.isLeaseFixed).map(({ name }) => name);
  const held = await findRecords(tx, { expiresBy: '9999', exceptTypes });
  for (const record of held) {
    const claim = record.claim && { ...record.claim, expires_at: expiryOf(record.claim.lease_ms, now) };
    await tx.putRecord(toStored(rules, { ...record, claim }, record));
  }
  return held.length;
}

/** Ends a claim in the ledger's own name: by `op` where that applies, and otherwise with the state left as it is. */
export async function endClaim(
  session: Session,
  record: LedgerRecord,
  op: string | undefined,
  reason: string,
): Promise<void> {
  if (op !== undefined && typeNamed(session.rules, record.type).operationsFrom(record.status).includes(op)) {
    await operate({ session, caller: ledgerItself }, record, { op, args: { reason } });
    return;
  }
  const freed = session.revised(record, { owner: null, claim: null });
  await session.write(ledgerItself, { op: ledgerOps.expire, reason }, record, freed);
}
