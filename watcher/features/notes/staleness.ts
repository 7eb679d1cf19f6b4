import { tipOf, treeEntries } from '../../git/entries.ts';
import { changeOrder } from '../../git/log.ts';
import { snapshotRef } from '../../git/snapshot-ref.ts';
import type { Workspace } from '../../workspace.ts';

/** Files that are written together differ by moments, in no meaningful order. */
const simultaneousMs = 200;

/** How long ago each file changed, in commits; -1 for a change that is not committed. */
type Ages = (path: string) => number;

async function agesOn(
  { place, state, witness }: Workspace,
  ref: string,
  paths: readonly string[],
): Promise<Ages | undefined> {
  const tip = await tipOf(place.root, ref);
  if (!tip) return undefined;
  const [order, entries, delivered] = await Promise.all([
    changeOrder(place, tip),
    treeEntries(place.root, tip),
    ref === 'HEAD' ? witness.delivered(paths) : undefined,
  ]);
  return (path) => {
    const { hash, blob } = state.files.present(path) ?? {};
    const oid = entries.get(path)?.oid;
    // Where Git converts a file, only Git can say that it is unchanged.
    return oid && (oid === hash || oid === blob || delivered?.has(path))
      ? (order.get(path) ?? Number.MAX_SAFE_INTEGER)
      : -1;
  };
}

/**
 * Makes the test of whether one file changed after another. It goes by the order of commits, which survives a clone,
 * and by the files' times only where neither change is committed.
 */
export async function changedAfter(
  workspace: Workspace,
  paths: readonly string[],
): Promise<(one: string, other: string) => boolean> {
  const refs = workspace.config.current().gitMode === 'snapshot' ? [snapshotRef(workspace.place), 'HEAD'] : ['HEAD'];
  const histories = (await Promise.all(refs.map((ref) => agesOn(workspace, ref, paths)))).filter(
    (ages) => ages !== undefined,
  );
  const modifiedMs = (path: string): number => workspace.tree.stat(path)?.modifiedMs ?? 0;
  return (one, other) => {
    const deciding = histories.find((age) => age(one) !== age(other));
    if (deciding) return deciding(one) < deciding(other);

    return histories.every((age) => age(one) === -1) && modifiedMs(one) > modifiedMs(other) + simultaneousMs;
  };
}
