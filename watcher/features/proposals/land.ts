import { randomUUID } from 'node:crypto';
import { type PinnedOp, touchedBy } from '../../../schemas/builtin/proposal/shapes.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import type { Change } from '../../change.ts';
import type { Workspace } from '../../workspace.ts';
import type { GuardFindings } from './check-guard.ts';
import type { Merged } from './merge.ts';

/** A staged version would keep a file out of the commit, and so must be found before the ledger says yes. */
async function requireUnstaged({ config, witness }: Workspace, paths: string[]): Promise<void> {
  if (config.current().gitMode !== 'commit' || !witness.branch()) return;
  const [staged] = await witness.staged(paths);
  if (staged !== undefined)
    throw new Problem(
      'conflict',
      `A version of ${staged} is staged in Git. Nothing was changed.`,
      'Commit or unstage it, then accept again.',
    );
}

export interface Landing {
  proposal: LedgerRecord;
  ops: readonly PinnedOp[];
  merged: readonly Merged[];
  /** Those of the files that change only to keep their links. */
  relinked: string[];
  following: GuardFindings['following'];
  reason: string | undefined;
}

/** One ledger transaction, the files, and one commit. */
export async function planLanding(
  workspace: Workspace,
  { proposal, ops, merged, relinked, following, reason }: Landing,
): Promise<Change<null>> {
  const { id, rev, title } = proposal;
  const touched = touchedBy(merged);
  const shows = ops.flatMap((op) => workspace.state.bindings.of(op.id)?.path ?? []);
  const locked = touched.find((path) => workspace.tree.stat(path)?.isReadOnly);
  if (locked) throw new Problem('conflict', `${locked} is read-only. Nothing was changed.`, 'Make it writable.');
  await requireUnstaged(workspace, [...touched, ...shows]);
  return {
    result: null,
    commands: [{ kind: 'operate', id, op: 'accept', args: { applied: randomUUID(), following, reason }, if_rev: rev }],
    moves: merged.flatMap(({ from, path }) =>
      from !== null && path !== null && from !== path ? [{ from, to: path }] : [],
    ),
    writes: merged.map(({ from, path, before, after }) => ({ path: path ?? from ?? '', before, after })),
    shows,
    headline: { subject: `Accept ${id}: ${title}`, relinked },
    commitsAll: true,
  };
}
