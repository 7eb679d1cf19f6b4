import type * as z from 'zod';
import type {
  PinnedOp,
  proposalArgs,
  Sealed,
  StagedFile,
  stagedOpSchema,
} from '../../../schemas/builtin/proposal/shapes.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { sameJson } from '../../../schemas/model/json.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { listOf, own } from '../../../schemas/model/text.ts';
import { requireLiveToken } from '../../../schemas/rules/claims.ts';
import { lookUp, revisionsOf } from '../store/lookup.ts';
import { type Execution, execute } from './execute.ts';
import { operate } from './operate.ts';
import type { Session } from './session.ts';

/** Ties an operation to the revision that its maker sees, and to the claim that they hold. No token is kept. */
export async function pin(
  { session, secret }: Execution,
  { token, ...asked }: z.infer<typeof stagedOpSchema>,
  files: readonly StagedFile[],
): Promise<PinnedOp> {
  const record = await lookUp(session.tx, asked.id).catch(asRefusal);
  if (record instanceof Problem) {
    if (files.some(({ path }) => path === asked.id)) return { ...asked, base_rev: null, fence: null };
    throw record;
  }
  if (typeNamed(session.rules, record.type).isBuiltin)
    throw new Problem('forbidden', `An operation on a ${record.type} cannot be staged.`, 'Run it on its own.');
  const check = secret.checkClaimToken(record, token);
  requireLiveToken(record, check);
  return { ...asked, id: record.id, base_rev: record.rev, fence: (check === 'valid' && record.claim?.fence) || null };
}

/** Throws if someone has since changed what the operation would change. Other changes stand beside it. */
async function requireNoOverlap({ tx, rules }: Session, { id, op, args, base_rev }: PinnedOp): Promise<void> {
  const record = await tx.record(id);
  if (!record || base_rev === null || record.rev === base_rev) return;
  const type = typeNamed(rules, record.type);
  const [base] = await revisionsOf(tx, id, base_rev);
  const [then, now] = [base ? type.valuesOf(base.record) : {}, type.valuesOf(record)];
  const keys = [
    ...(op === 'set' ? [] : [type.stateKey, type.definition.owner]),
    ...Object.keys(args).map((name) => type.governedKey(name)),
  ];
  const changed = keys.filter((key): key is string => key !== undefined && !sameJson(own(then, key), own(now, key)));
  if (changed.length === 0) return;
  const detail = `${listOf(changed, 'and')} of ${id} changed after ${op} was staged.`;
  throw new Problem('conflict', detail, 'Its maker can look again, and run `gradline proposal amend ID --rebase`.');
}

/** Does the ledger's part of a proposal, in its maker's name. */
export async function runStaged(
  execution: Execution,
  proposal: LedgerRecord,
  { maker, ops }: Sealed,
  following: z.infer<typeof proposalArgs.rehearse>['following'],
): Promise<void> {
  const { session, caller } = execution;
  const about =
    (subject: string) =>
    (error: unknown): never => {
      const { code, message, hint } = asRefusal(error);
      throw new Problem(code, `${subject}: ${message}`, hint);
    };
  for (const op of ops) await requireNoOverlap(session, op);
  for (const command of following)
    await execute({ ...execution, caller: maker }, command).catch(about(command.path ?? ''));
  const approvedBy = { approval: proposal.id, approved_by: caller.actor };
  const granted = new Set<string>();
  for (const { id, op, args, fence } of ops) {
    const record = await lookUp(session.tx, id).catch(about(`${op} ${id}`));
    const isHeld = record.claim && (record.claim.fence === fence || granted.has(record.id));
    const asked = { op, args, token: isHeld ? 'valid' : 'absent', approvedBy } as const;
    const next = await operate(session, maker, record, asked).catch(about(`${op} ${id}`));
    if (next.claim && !record.claim) granted.add(record.id);
  }
}
