// A rule that names a file does not cover the copy that a sync service or an editor leaves beside it.
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { conflictOriginalOf, likelyOriginalsOf } from '../tree/conflict-copies.ts';
import type { WorkTree } from '../tree/tree.ts';
import { filtersOf, mayEncrypt } from './filters.ts';

const backupEnding = /\.(bak|backup|old)$/i;

/** The files that it may be a copy of, to judge by its name. */
export function originalsOf(path: string, tree: WorkTree): string[] {
  const likely = [...likelyOriginalsOf(path), path.replace(backupEnding, '')];
  return [conflictOriginalOf(path) ?? [], likely.filter((one) => one !== path && tree.stat(one))].flat();
}

/** The files that Git would commit in the clear and that are named like a copy of a private one, each with that one. */
export async function privateCopiesAmong(
  root: string,
  tree: WorkTree,
  paths: readonly string[],
): Promise<Map<string, string>> {
  const pairs = paths.flatMap((path) => originalsOf(path, tree).map((original): [string, string] => [path, original]));
  const suspects = pairs.filter(([, original]) => tree.excludes(original, false) || tree.mayBeFiltered(original));
  const filters = await filtersOf(root, suspects.flat());
  const isPrivate = (path: string): boolean => tree.excludes(path, false) || mayEncrypt(filters.get(path));
  return new Map(suspects.filter(([path, original]) => isPrivate(original) && !isPrivate(path)));
}

export function privateCopyFault(original: string): Fault {
  const message = `It is named like a copy of ${original}, which Git keeps private, so it is not committed. Carry over what that file lacks and delete this one, or give it the same rule. To make it public, give it another name.`;
  return faultOf('not_committed', message, { about: original });
}
