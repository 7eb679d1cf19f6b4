import type { Approved, Offer } from '../git/committer.ts';
import type { Headline } from '../git/message.ts';
import { isMassDeletion, massDeletion } from '../guard/mass-deletion.ts';
import type { GuardParts } from '../guard/round.ts';
import { isEvicted } from '../tree/conflict-copies.ts';
import type { Scope } from '../tree/scope.ts';
import { hashOf } from '../tree/tree.ts';

/** One commit to be made. */
export interface Wish {
  /** The paths to consider; undefined for all. */
  paths: readonly string[] | undefined;
  /** How long a file must have been left alone. */
  settleMs: number;
  headline?: Headline;
  /** Paths to take along as they are on disk, also from outside the layers. */
  also?: readonly string[];
  acceptsDeletions?: boolean;
  /** Paths that belong on another branch. */
  carried?: ReadonlySet<string>;
}

export interface FullOffer extends Offer {
  /** Left out since they may be in the middle of a save. */
  early: string[];
  /** Not deleted, for as long as their records have no other file. */
  spared: string[];
}

/** A record that has moved on leaves its old path behind; one that has not is restored, never deleted. */
export function isLiveRecordAt({ files, bindings, mirror }: GuardParts['state'], path: string): boolean {
  if (mirror.record(bindings.idAt(path) ?? '')?.archived === false) return true;
  return !files.row(path) && mirror.recordsAt(path).some(({ id }) => !files.stamped(id)[0]);
}

/** What the guard has released for a commit. */
export function offerOf(
  { tree, state, clock }: Pick<GuardParts, 'tree' | 'state' | 'clock'>,
  scope: Scope,
  { paths, settleMs, headline, also, acceptsDeletions, carried }: Wish,
): FullOffer {
  const early: string[] = [];
  const spared: string[] = [];
  const { files, bindings } = state;
  const now = clock.now();
  const rows = paths ? paths.flatMap((path) => files.row(path) ?? []) : files.all();
  const isEarly = (path: string, since: number, waitMs: number): boolean =>
    Math.abs(now - since) < waitMs && early.push(path) > 0;
  const isOurs = (path: string): boolean =>
    scope.layerOf(path) !== undefined || (bindings.idAt(path) !== undefined && !scope.isIgnored(path));
  const released = rows
    .filter(
      (row) =>
        row.goneAt === null &&
        !row.isHeld &&
        isOurs(row.path) &&
        !isEarly(row.path, row.changedAt, Math.min(settleMs, 100)),
    )
    .map(({ path, hash, blob, isExecutable }): Approved => ({ path, hash, blob, isExecutable: isExecutable === 1 }));
  // The catalog lists the others, so it waits for those that are early.
  const isBehind = (path: string): boolean =>
    early.length > 0 && scope.layerOf(path) === 'catalog' && early.push(path) > 0;
  const approved = released.filter(({ path }) => !isBehind(path));

  const foreign = new Set(also?.filter((path) => !isOurs(path) && !scope.isIgnored(path)));
  for (const path of foreign) {
    const stat = tree.stat(path);
    const bytes = stat && tree.read(path);
    if (bytes) approved.push({ path, hash: hashOf(bytes), blob: null, isExecutable: stat.isExecutable === true });
  }
  const isDeleted = (path: string): boolean => {
    if (foreign.has(path)) return !tree.stat(path);
    if (isEvicted(tree, path) || tree.stat(path)) return false;
    const row = files.row(path);
    const isLiveRecord = isLiveRecordAt(state, path);
    if (isLiveRecord) spared.push(path);
    if (isLiveRecord || !(isOurs(path) || row?.stamp) || /(^|\/)\./.test(path)) return false;
    return !isEarly(path, row?.goneAt ?? (row ? now : 0), settleMs);
  };
  const isPrivate = (path: string): boolean => scope.layerOf(path) !== 'catalog' && tree.excludes(path, false);
  return {
    early,
    spared,
    paths,
    // A record's file is guarded even where Git ignores it.
    files: approved.filter(({ path }) => !tree.excludes(path, false) && !carried?.has(path)),
    // It may name a file that Git ignores, or have its title.
    headline: headline && paths?.some(isPrivate) ? undefined : headline,
    deletions(candidates: string[]): string[] {
      const deleted = candidates.filter((path) => !carried?.has(path) && isDeleted(path));
      // What vanished while nothing was watching has left no trace in the file table, so it is counted here.
      const unwitnessed = deleted.filter((path) => !files.row(path)).length;
      if (paths || acceptsDeletions || !isMassDeletion(unwitnessed, approved.length)) return deleted;
      state.notices.setGeneral('deletion', massDeletion(unwitnessed, approved.length));
      return [];
    },
    describe: (path) => ({ notes: state.deeds(path), isGenerated: scope.layerOf(path) === 'catalog' }),
  };
}
