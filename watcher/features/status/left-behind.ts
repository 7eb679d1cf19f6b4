// A linked worktree in which `start` or `sync` ran keeps its files on a snapshot ref of its own. When it is removed,
// what nobody else has is brought to the main work tree.
import { basename } from 'node:path';
import type { CallContext } from '../../../schemas/api/calls.ts';
import type { Change, Write } from '../../change.ts';
import { treeEntries } from '../../git/entries.ts';
import { runGit } from '../../git/program.ts';
import { linkedSnapshots, snapshotRef } from '../../git/snapshot-ref.ts';
import { readAsCheckedOut } from '../../git/stored.ts';
import { linkedFolder, linkedGitDirs } from '../../git/worktrees.ts';
import type { Workspace } from '../../workspace.ts';

/** Records' files, sources and memory. A path that a branch has ever had is Git's to bring, or was deleted on purpose. */
async function filesOnlyIn({ place, tree, scope, state }: Workspace, tip: string, name: string): Promise<Write[]> {
  const writes: Write[] = [];
  for (const [path, { mode, oid }] of await treeEntries(place.root, tip)) {
    const isRecord = state.mirror.recordsAt(path).some(({ id, archived }) => !archived && !state.bindings.of(id));
    const isWanted = isRecord || ['raw', 'support'].includes(scope.layerOf(path) ?? '');
    if (!isWanted || !mode.startsWith('100') || tree.exists(path)) continue;
    const others = ['--branches', '--remotes', '--ignore-missing', snapshotRef(place)];
    if ((await runGit(place.root, ['rev-list', '-1', ...others, '--', path])).length > 0) continue;
    const after = await readAsCheckedOut(place.repository, place.root, path, oid);
    writes.push({ path, before: undefined, after, deed: `Keep ${path} from the removed worktree ${name}` });
  }
  return writes;
}

export async function takeInLeftBehind(workspace: Workspace, { caller }: CallContext): Promise<void> {
  const { place, state } = workspace;
  const { linkedAs, ownBranch, commonDir } = place.repository;
  if (linkedAs || ownBranch) return;
  const living = linkedGitDirs(commonDir).flatMap((gitDir) => (linkedFolder(gitDir) ? basename(gitDir) : []));
  for (const [name, tip] of await linkedSnapshots(place)) {
    if (living.includes(name) || state.fact(`seen worktree ${name}`) === tip) continue;
    await state.mirror.pull(workspace.ledger);
    const plan = async (): Promise<Change<null>> => ({ result: null, writes: await filesOnlyIn(workspace, tip, name) });
    await workspace.change({ context: { caller }, input: tip, reach: 'files', plan });
    state.setFact(`seen worktree ${name}`, tip);
  }
}
