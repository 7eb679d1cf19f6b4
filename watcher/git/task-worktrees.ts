// A worktree and a branch for each record that is worked on. They lie beside the code's work tree, where no tool of its own looks.

import { existsSync, readdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { typeInId } from '../../schemas/model/record.ts';
import { commitNamed, tipOf } from './entries.ts';
import { runGit, tryGit } from './program.ts';
import type { Repository } from './repository.ts';

const folderOfAll = (workTree: string): string => `${workTree}.worktrees`;
const branchFor = (id: string): string => `work/${id}`;

const isMerged = async (workTree: string, commit: string): Promise<boolean> =>
  (await tryGit(workTree, ['merge-base', '--is-ancestor', commit, 'HEAD'])).status === 0;

export async function requireCommit({ workTree, ownBranch }: Repository): Promise<string> {
  const head = ownBranch ? undefined : await commitNamed(workTree, 'HEAD');
  if (head) return head;
  const detail = `A worktree starts from the commit that is checked out, and ${workTree} has no commit of code.`;
  throw new Problem('bad_request', detail, 'Run this in a work tree of the code, once that has a commit.');
}

/** Returns the record's worktree. One from an earlier attempt is kept as it is, and brought up to date if it has no commits. */
export async function openTaskWorktree(code: Repository, id: string): Promise<string> {
  const { workTree } = code;
  const [folder, branch, head] = [join(folderOfAll(workTree), id), branchFor(id), await requireCommit(code)];
  if (!existsSync(join(folder, '.git'))) {
    const source = (await tipOf(workTree, `refs/heads/${branch}`)) ? [folder, branch] : ['-b', branch, folder, head];
    // Git may still know a folder that was deleted by hand.
    await tryGit(workTree, ['worktree', 'remove', folder]);
    await runGit(workTree, ['worktree', 'add', '--quiet', ...source]);
  }
  await tryGit(folder, ['merge', '--quiet', '--ff-only', head]);
  return folder;
}

/** The commit that a worktree has and the code's work tree lacks. */
export async function unmergedCommit(workTree: string, folder: string): Promise<string | undefined> {
  const commit = await commitNamed(folder, 'HEAD');
  return commit && !(await isMerged(workTree, commit)) ? commit : undefined;
}

/** By the id of its record. */
export function taskWorktrees({ workTree }: Repository): Map<string, string> {
  const all = folderOfAll(workTree);
  const names = existsSync(all)
    ? readdirSync(all).filter((name) => typeInId(name) && existsSync(join(all, name, '.git')))
    : [];
  return new Map(names.map((id) => [id, join(all, id)]));
}

/** Removes a worktree and its branch, unless either holds anything that the code's work tree lacks. Says whether it did. */
export async function removeIfMerged({ workTree }: Repository, id: string, folder: string): Promise<boolean> {
  const changes = await tryGit(folder, ['status', '--porcelain', '--untracked-files=all', '--ignore-submodules=none']);
  const tip = await tipOf(workTree, `refs/heads/${branchFor(id)}`);
  const isSpent =
    changes.status === 0 &&
    changes.output.length === 0 &&
    !(await unmergedCommit(workTree, folder)) &&
    (!tip || (await isMerged(workTree, tip)));
  if (!isSpent || (await tryGit(workTree, ['worktree', 'remove', folder])).status !== 0) return false;
  await tryGit(workTree, ['branch', '--delete', branchFor(id)]);
  unlessThrown(() => rmdirSync(folderOfAll(workTree)));
  return true;
}
