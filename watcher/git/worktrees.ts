// The work trees of a clone, read from disk as gitrepository-layout(5) describes them.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { readTextIfExists } from '../system/read.ts';
import { currentBranch } from './refs.ts';
import { findRepository, gitDirAt, type Repository } from './repository.ts';

/** The Git folders of a clone's linked worktrees, also of those whose files are gone. */
export function linkedGitDirs(commonDir: string): string[] {
  const folder = join(commonDir, 'worktrees');
  return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
}

/** Where a linked worktree's Git folder says that its files are. */
export function recordedFolder(gitDir: string): string | undefined {
  const dotGit = readTextIfExists(join(gitDir, 'gitdir'))?.trim();
  return dotGit ? dirname(resolve(gitDir, dotGit)) : undefined;
}

/** A linked worktree's folder, provided that it and its Git folder name each other. */
export function linkedFolder(gitDir: string): string | undefined {
  const folder = recordedFolder(gitDir);
  return folder && gitDirAt(folder) === gitDir ? folder : undefined;
}

/** The folder whose `.git` is the clone's own. Most bare clones have none. */
export function mainFolder({ workTree, gitDir, commonDir }: Repository): string | undefined {
  if (gitDir === commonDir) return workTree;
  return gitDirAt(dirname(commonDir)) === commonDir ? dirname(commonDir) : undefined;
}

/** The work tree that a folder is in, if that is one of the same clone. */
export function siblingAt({ commonDir }: Pick<Repository, 'commonDir'>, folder: string): Repository | undefined {
  const found = findRepository(folder);
  return found?.commonDir === commonDir ? found : undefined;
}

/** Where to run Git for the clone that has, or will have, a workspace in `root`. A remote's relative path counts from there. */
export function cloneFolder({ root, commonDir }: { root: string; commonDir: string }): string {
  return siblingAt({ commonDir }, dirname(root))?.workTree ?? commonDir;
}

/** How the workspace's own worktree has left its place or its branch. Git would then act on the code. */
export function strayingOf(repository: Repository): string | undefined {
  const { workTree, gitDir, ownBranch } = repository;
  if (!ownBranch) return undefined;
  if (linkedFolder(gitDir) !== workTree) return `${workTree} is no longer a worktree of its clone`;
  const branch = currentBranch(repository)?.slice('refs/heads/'.length) ?? ownBranch;
  return branch === ownBranch ? undefined : `${workTree} is on the branch ${branch}, and belongs on ${ownBranch}`;
}
