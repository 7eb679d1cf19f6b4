import { join } from 'node:path';
import { readTextIfExists } from '../system/read.ts';
import { runGit, splitNul } from './program.ts';
import type { Repository } from './repository.ts';

export const squashMessageOf = ({ gitDir }: Repository): string => join(gitDir, 'SQUASH_MSG');

/**
 * Whether what `git merge --squash` brought is still staged. Its message alone proves nothing: Git leaves that behind
 * when the squash is given up with `git restore`, or had nothing to bring.
 */
export async function isSquashStaged(repository: Repository): Promise<boolean> {
  const message = readTextIfExists(squashMessageOf(repository));
  if (message === undefined) return false;
  const changed = async (...sides: string[]): Promise<string[]> =>
    splitNul(await runGit(repository.workTree, ['diff', '--name-only', '--no-renames', '-z', ...sides, '--']));
  const staged = new Set(await changed('--cached').catch(() => []));
  const tip = /^commit ([0-9a-f]+)/m.exec(message)?.[1];
  if (staged.size === 0 || !tip) return staged.size > 0;
  return (await changed(`HEAD...${tip}`).catch(() => [])).some((path) => staged.has(path));
}
