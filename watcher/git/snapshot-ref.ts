import { runGit } from './program.ts';
import type { Checkout } from './repository.ts';

/** The ref that takes this work tree's commits when the branch must not. */
export function snapshotRef({ id, repository }: Pick<Checkout, 'id' | 'repository'>): string {
  return `refs/gradline/${id}/${repository.linkedAs === undefined ? 'main' : `worktrees/${repository.linkedAs}`}`;
}

/** The tips of the linked worktrees' snapshot refs, by the worktree's name. */
export async function linkedSnapshots({ id, root }: Checkout): Promise<[string, string][]> {
  const args = ['for-each-ref', '--format=%(objectname) %(refname:lstrip=4)', `refs/gradline/${id}/worktrees`];
  return [...String(await runGit(root, args)).matchAll(/^(\w+) (.+)$/gm)].map(([, tip = '', name = '']) => [name, tip]);
}
