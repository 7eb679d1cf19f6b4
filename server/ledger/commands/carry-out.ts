import { builtinTypes } from '../../../schemas/builtin/registry.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { expiryOf } from '../../../schemas/rules/claims.ts';
import type { Decision, FollowUp } from '../../../schemas/rules/decision.ts';
import { lookUp } from '../store/lookup.ts';
import { type Execution, execute, type Outcome } from './execute.ts';
import { operate } from './operate.ts';
import { type Session, toStored } from './session.ts';

export type Changed = Outcome & { record: LedgerRecord };

/** Runs on an execution of its own, so that a refusal is audited as that of what led to it. */
async function follow(outer: Execution, step: FollowUp, taken: Set<string>): Promise<void> {
  const execution = { ...outer, caller: step.caller };
  if ('command' in step) return void (await execute(execution, step.command));
  const { id, op, args, fence, approvedBy } = step;
  const before = await lookUp(execution.session.tx, id);
  const token = before.claim && (before.claim.fence === fence || taken.has(before.id)) ? 'valid' : 'absent';
  const { record } = await operate(execution, before, { op, args, token, approvedBy });
  if (record.claim && !before.claim) taken.add(record.id);
}

async function takeSteps(execution: Execution, steps: Decision['later'] = []): Promise<void> {
  const taken = new Set<string>();
  for (const step of steps) {
    if ('record' in step) await carryOut(execution, step);
    else
      await follow(execution, step, taken).catch((error: unknown) => {
        if (step.subject === undefined) throw error;
        const { code, message, wayOut } = asRefusal(error);
        throw new Problem(code, `${step.subject}: ${message}`, wayOut);
      });
  }
}

/** Keeps a text under a name that only the ledger's secret can work out from it. */
async function seal({ session, secret, isDryRun }: Execution, text: string): Promise<string> {
  if (!secret) throw new Error('Only a command can seal a text');
  const name = secret.sign(text);
  if (!isDryRun) await session.tx.putSealed(name, text);
  return name;
}

/** A new claim gets the shortest lease that the store allows, if it asked for less. A deadline stays as it is. */
function withLeastLease({ tx, now }: Session, { before, record }: Decision): LedgerRecord {
  const { claim } = record;
  const isShort = claim?.lease_ms && claim.lease_ms < tx.minLeaseMs && claim.fence !== before?.claim?.fence;
  if (!isShort || builtinTypes.get(record.type)?.isLeaseFixed) return record;
  return { ...record, claim: { ...claim, lease_ms: tx.minLeaseMs, expires_at: expiryOf(tx.minLeaseMs, now) } };
}

/** Does all that a decision says, for any type. `args` go into its event. */
export async function carryOut(
  execution: Execution,
  decision: Decision,
  args: Record<string, unknown> = {},
): Promise<Changed> {
  const { session, caller } = execution;
  const { op, before, reason = typeof args.reason === 'string' ? args.reason : null } = decision;
  let record = withLeastLease(session, decision);
  for (const [field, text] of Object.entries(decision.sealed ?? {}))
    record = { ...record, fields: { ...record.fields, [field]: await seal(execution, text) } };
  await takeSteps(execution, decision.earlier);
  if (record.rev !== before?.rev)
    await session.write(caller, { op, args: Object.keys(args).length > 0 ? args : null, reason }, before, record);
  else if (record !== before) await session.tx.putRecord(toStored(session.rules, record, before));
  await takeSteps(execution, decision.later);
  const isNewClaim = record.claim !== null && record.claim.fence !== before?.claim?.fence;
  // An undo gives a claim back to whoever had it.
  return { record, isGranted: isNewClaim && record.owner === caller.actor };
}
