import { shellWord } from '../../schemas/model/text.ts';
import { isEnabled, readGitConfig, runGit } from './program.ts';
import { prefixOf, type Repository } from './repository.ts';

/** What the index has below a workspace's root, and Git does not expect to find there. */
export interface LeftOut {
  /** Outside a sparse checkout, or marked skip-worktree or assume-unchanged. They may be on disk all the same. */
  files: string[];
  submodules: string[];
}

const maxNamed = 10;

export async function readLeftOut(root: string): Promise<LeftOut> {
  const listing = `\0${await runGit(root, ['ls-files', '-z', '--stage', '-v', '--', '.'])}`;
  const pathsOf = (rows: RegExp): string[] => [...listing.matchAll(rows)].map(([, path = '']) => path);
  return { files: pathsOf(/\0[Ssh] 1[02][^\t]*\t([^\0]*)/g), submodules: pathsOf(/\0. 160000 [^\t]*\t([^\0]*)/g) };
}

/** A command that checks such files out, and overwrites none. */
export function checkingOut(repository: Repository, root: string, paths: readonly string[]): string {
  const git = `git -C ${shellWord(repository.workTree)}`;
  const fromTop = (names: string[]): string =>
    [...new Set(names)]
      .slice(0, maxNamed)
      .map((name) => shellWord(prefixOf(repository, root) + name))
      .join(' ');
  if (isEnabled(readGitConfig(root), 'core.sparsecheckout'))
    return `${git} sparse-checkout add -- ${fromTop(paths.map((path) => path.replace(/\/.*/s, '')))}`;
  const named = fromTop([...paths]);
  return `${git} update-index --no-skip-worktree -- ${named}; ${git} checkout-index -- ${named}`;
}
