import { randomUUID } from 'node:crypto';
import { accessSync, constants } from 'node:fs';
import { join } from 'node:path';
import type { LedgerClient } from '../../../schemas/api/client.ts';
import type { Command } from '../../../schemas/api/command.ts';
import { type PinnedOp, touchedBy } from '../../../schemas/builtin/proposal/shapes.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { headEntries, indexEntries, sameEntry } from '../../git/entries.ts';
import type { Changeset } from '../../loop/changeset.ts';
import type { Engine } from '../../loop/engine.ts';
import type { GuardFindings } from './check-guard.ts';
import type { Merged } from './merge.ts';

/** Whatever would stop a write or the commit must be found before the ledger says yes. */
async function requireLandable(engine: Engine, paths: string[]): Promise<void> {
  const { tree, place } = engine;
  for (const path of paths) {
    if (tree.stat(path)?.isReadOnly)
      throw new Problem('conflict', `${path} is read-only. Nothing was changed.`, 'Make it writable.');
    accessSync(join(place.root, tree.realFolderAbove(path) ?? ''), constants.W_OK);
  }
  if (!engine.commits.commitsToBranch(engine.config.current())) return;
  const [head, index] = await Promise.all([headEntries(place.root, paths), indexEntries(place.root, paths)]);
  const staged = paths.find((path) => !sameEntry(head.get(path), index.get(path)));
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
  following: GuardFindings['following'];
  reason: string | undefined;
}

/** One ledger transaction, the files, and one commit. Needs the lock, and a work tree that has just been settled. */
export async function land(
  engine: Engine,
  ledger: LedgerClient,
  { proposal, ops, merged, following, reason }: Landing,
): Promise<void> {
  const { id, rev, title } = proposal;
  const projected = ops.flatMap((op) => engine.state.bindings.of(op.id)?.path ?? []);
  const paths = [...new Set([...touchedBy(merged), ...projected])];
  await requireLandable(engine, paths);
  const token = randomUUID();
  const base64 = (bytes: Buffer | undefined): string | null => bytes?.toString('base64') ?? null;
  const changeset: Changeset = {
    moves: merged.flatMap(({ from, path }) =>
      from !== null && path !== null && from !== path ? [{ from, to: path }] : [],
    ),
    writes: merged.map(({ from, path, before, after }) => ({
      path: path ?? from ?? '',
      before: base64(before),
      after: base64(after),
    })),
    verdict: { question: { kind: 'operate', id, op: 'fence', args: {} }, token },
    commit: { subject: `Accept ${id}: ${title}`, paths },
  };
  const accept: Command = {
    kind: 'operate',
    id,
    op: 'accept',
    args: { applied: token, following, reason },
    if_rev: rev,
  };
  await engine.changesets.apply(changeset, () => ledger.runCommands({ commands: [accept] }));
  await engine.settle(paths);
}
