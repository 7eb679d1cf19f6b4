import type { Approved, Offer } from '../git/committer.ts';
import { isMassDeletion, massDeletionMessage } from '../guard/mass-deletion.ts';
import type { TreeState } from '../state/state.ts';
import type { Scope } from '../tree/scope.ts';
import { hashOf, type Tree } from '../tree/tree.ts';
import type { CommitRequest } from './commits.ts';

/** What the guard has released for a commit. `early` are the paths left out since they may be in the middle of a save. */
export function offerOf(
  { tree, state }: { tree: Tree; state: TreeState },
  paths: string[] | undefined,
  scope: Scope,
  settleMs: number,
  request: CommitRequest,
): Offer & { early: string[] } {
  const early: string[] = [];
  const { files, bindings, mirror } = state;
  const now = Date.now();
  const rows = paths ? paths.flatMap((path) => files.row(path) ?? []) : files.all();
  const isEarly = (path: string, since: number, waitMs: number): boolean =>
    Math.abs(now - since) < waitMs && early.push(path) > 0;
  const isOurs = (path: string): boolean =>
    scope.layerOf(path) !== undefined || (bindings.idAt(path) !== undefined && !scope.isIgnored(path));
  const approved = rows
    .filter(
      (row) =>
        row.goneAt === null &&
        !row.isHeld &&
        isOurs(row.path) &&
        !isEarly(row.path, row.changedAt, Math.min(settleMs, 100)),
    )
    .map(({ path, hash, blob, isExecutable }): Approved => ({ path, hash, blob, isExecutable: isExecutable === 1 }));

  const foreign = new Set(request.also?.filter((path) => !isOurs(path)));
  for (const path of foreign) {
    const stat = tree.stat(path);
    const bytes = stat && tree.read(path);
    if (bytes) approved.push({ path, hash: hashOf(bytes), blob: null, isExecutable: stat.isExecutable === true });
  }
  const isDeleted = (path: string): boolean => {
    if (foreign.has(path)) return !tree.stat(path);
    const row = files.row(path);
    // A record that has moved on leaves its old path behind; one that has not is restored, never deleted.
    const isLiveRecord =
      mirror.record(bindings.idAt(path) ?? '')?.archived === false ||
      (!row && mirror.recordsAt(path).some(({ id }) => !files.stamped(id)[0]));
    if (isLiveRecord || !(isOurs(path) || row?.stamp) || /(^|\/)\./.test(path) || tree.stat(path)) return false;
    return !isEarly(path, row?.goneAt ?? (row ? now : 0), settleMs);
  };
  return {
    early,
    paths,
    files: approved,
    subject: request.subject,
    deletions(candidates: string[]): string[] {
      const deleted = candidates.filter(isDeleted);
      // What vanished while nothing was watching has left no trace in the file table, so it is counted here.
      const unwitnessed = deleted.filter((path) => !files.row(path) && !foreign.has(path)).length;
      if (paths || request.acceptsDeletions || !isMassDeletion(unwitnessed, approved.length)) return deleted;
      state.notices.setGeneral('deletion', {
        code: 'mass_deletion',
        message: massDeletionMessage(unwitnessed, approved.length),
      });
      return [];
    },
    describe: (path) => ({ notes: state.deeds(path), isGenerated: scope.layerOf(path) === 'catalog' }),
  };
}
