// What is staged, judged against the ledger: its lanes, and the operations that it will run.

import picomatch from 'picomatch/posix.js';
import type * as z from 'zod';
import { commentOp } from '../../model/event.ts';
import { sameJson } from '../../model/json.ts';
import { Problem } from '../../model/problem.ts';
import type { LedgerRecord } from '../../model/record.ts';
import { command, say } from '../../model/remedy.ts';
import { listOf, own } from '../../model/text.ts';
import type { Rules } from '../../model/type.ts';
import { requireLiveToken } from '../../rules/claims.ts';
import type { Context, FollowUp, Situation } from '../../rules/decision.ts';
import { lanesOf, regimeOf } from '../../rules/lanes.ts';
import { typeIn } from '../../rules/record-type.ts';
import { type Facts, recordIn, requireSealed } from './facts.ts';
import {
  type PinnedOp,
  type proposalArgs,
  type Sealed,
  type StagedFile,
  type stagedOpSchema,
  touchedBy,
} from './shapes.ts';

/** The lanes of a proposal: those that its maker named, and those of its paths and operations. */
export function lanesFor(
  { rules, types }: Pick<Context, 'rules' | 'types'>,
  { files, ops, lanes }: Sealed,
  { named }: Facts,
): string[] {
  const found = new Set(lanes);
  const touched = touchedBy(files).map((path) => path.normalize('NFC'));
  for (const [name, { paths = [] }] of lanesOf(rules)) {
    const matches = picomatch(paths.filter(Boolean), { flags: 'is', dot: true });
    if (touched.some((path) => matches(path))) found.add(name);
  }
  for (const { id, op } of ops) {
    const record = recordIn(named, id);
    // A record that is yet to be made could be of any type.
    for (const type of record ? [typeIn(types, record.type)] : types.values())
      for (const lane of type.termsOf(op)?.lanes ?? []) found.add(lane);
  }
  return [...found].sort();
}

export function needsPerson(rules: Rules, lanes: readonly string[]): boolean {
  return regimeOf(lanesOf(rules), lanes).policy === 'approve';
}

/** Ties an operation to the revision that its maker sees, and to the claim that they hold. No token is kept. */
export function pin(
  { types, checkToken }: Context,
  { token, ...asked }: z.infer<typeof stagedOpSchema>,
  files: readonly StagedFile[],
  { named }: Facts,
): PinnedOp {
  const record = named.get(asked.id);
  if (!record || record instanceof Problem) {
    if (asked.op !== 'undo' && files.some(({ path }) => path === asked.id))
      return { ...asked, base_rev: null, fence: null };
    throw record;
  }
  if (typeIn(types, record.type).isBuiltin)
    throw new Problem('forbidden', `An operation on a ${record.type} cannot be staged.`, 'Run it on its own.');
  // Its lanes are not known until it runs.
  if (asked.op === 'undo' && !typeIn(types, record.type).operations.has('undo'))
    throw new Problem('forbidden', 'An undo cannot be staged.', 'Run it on its own.');
  const check = checkToken(record, token);
  requireLiveToken(record, check);
  return { ...asked, id: record.id, base_rev: record.rev, fence: (check === 'valid' && record.claim?.fence) || null };
}

/** Throws if someone has since changed what the operation would change. Other changes stand beside it. */
function requireNoOverlap(
  { types, record: proposal }: Situation,
  { id, op, args }: PinnedOp,
  record: LedgerRecord,
  base?: LedgerRecord,
): void {
  const type = typeIn(types, record.type);
  const [then, now] = [base ? type.valuesOf(base) : {}, type.valuesOf(record)];
  const keys = [
    ...(op === 'set' || op === commentOp ? [] : [type.stateKey, type.definition.owner]),
    ...Object.keys(args).map((name) => type.governedKey(name)),
  ];
  const changed = keys.filter((key): key is string => key !== undefined && !sameJson(own(then, key), own(now, key)));
  if (changed.length === 0) return;
  const detail = `${listOf(changed, 'and')} of ${id} changed after ${op} was staged.`;
  const hint = say`Its maker can look again, and run ${command('proposal', 'amend', proposal.id, '--rebase')}.`;
  throw new Problem('conflict', detail, hint);
}

/** The ledger's part of a proposal, to be done in its maker's name. */
export function followUps(
  situation: Situation,
  facts: Facts,
  following: z.infer<typeof proposalArgs.rehearse>['following'],
): FollowUp[] {
  const { record: proposal, caller: checker } = situation;
  const { maker: caller, ops } = requireSealed(proposal, facts);
  for (const [at, op] of ops.entries()) {
    const record = recordIn(facts.named, op.id);
    if (record && op.base_rev !== null && op.base_rev !== record.rev)
      requireNoOverlap(situation, op, record, facts.bases[at]);
  }
  const approvedBy = { approval: proposal.id, approved_by: checker.actor };
  return [
    ...following.map((command) => ({ command, caller, subject: command.path ?? '' })),
    ...ops.map(({ id, op, args, fence }) => ({ id, op, args, fence, approvedBy, caller, subject: `${op} ${id}` })),
  ];
}
