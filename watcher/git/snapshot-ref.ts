import type { Checkout } from './repository.ts';

/** The ref that takes this work tree's commits when the branch must not. */
export function snapshotRef({ id, repository }: Checkout): string {
  return `refs/gradline/${id}/${repository.linkedAs === undefined ? 'main' : `worktrees/${repository.linkedAs}`}`;
}
