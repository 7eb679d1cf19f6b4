// Where a clone keeps the workspace that has a branch of its own. All of it is read from disk, with no program run.

import { existsSync, lstatSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { configFileName } from '../../schemas/model/config.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { unfinishedOperation } from '../git/activity.ts';
import { findRepository, gitDirAt, type Repository } from '../git/repository.ts';
import { mainFolder, siblingAt, strayingOf } from '../git/worktrees.ts';
import { writeDurably } from '../system/durable.ts';
import { textIn } from '../system/encoding.ts';
import { readRegularFile, readTextIfExists } from '../system/read.ts';
import { isWithin, patternFor, toWorkspacePath } from '../tree/paths.ts';

/** Committed with the code, it names the branch for a fresh clone. */
export const pointerName = '.gradline';
const maxPointerBytes = 4096;

export interface OwnBranch {
  name: string;
  /** Where it is checked out, or is to be. */
  root: string;
  commonDir: string;
  /** The workspace's id, once it has been checked out. */
  id?: string;
}

export const nameRule = 'letters, digits, `-`, `_` and `.`, beginning with a letter or a digit';

/** A name that is good for a branch and for a folder, and can be nothing else: no path, option or URL. */
export function isBranchName(name: string): boolean {
  return name.length <= 64 && /^[\p{L}\p{N}]+([._-]+[\p{L}\p{N}]+)*$/u.test(name) && !/\.\.|\.lock$|^HEAD$/i.test(name);
}

export const pointerText = (name: string): string =>
  `# The gradline workspace of this repository is on this branch. Any gradline command checks it out.\nbranch: ${name}\n`;

/** The name in a work tree's pointer, if it has one. The file comes with a clone, so nothing in it is trusted. */
function readPointer({ workTree }: Repository): string | undefined {
  const path = join(workTree, pointerName);
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory()) return undefined;
  const text = stats.size <= maxPointerBytes ? textIn(readRegularFile(path)) : undefined;
  const name = /^branch[^\S\n]*:[^\S\n]*(["']?)(\S+)\1[^\S\n]*(\s#.*)?$/m.exec(text ?? '')?.[2];
  if (name && isBranchName(name)) return name;
  const hint = `It needs a line such as \`branch: gradline\`, with a name of ${nameRule}.`;
  throw new Problem('no_workspace', `${path} does not name a branch.`, hint);
}

/** In the main work tree. Inside a linked one it would be deleted with that, so a bare clone has it in its own folder. */
export function ownBranchNamed(repository: Repository, name: string): OwnBranch {
  const { commonDir } = repository;
  return { name, commonDir, root: join(mainFolder(repository) ?? join(commonDir, 'workspace'), name) };
}

const notePath = (commonDir: string): string => join(commonDir, 'gradline', 'own-branch');

/** The clone's note of it, which outlives the worktree, and holds when the clone is moved. */
export function notedBranch(commonDir: string): OwnBranch | undefined {
  const [name, folder, id] = readTextIfExists(notePath(commonDir))?.split('\n') ?? [];
  return name && folder ? { name, commonDir, root: resolve(commonDir, folder), id: id || undefined } : undefined;
}

export function noteBranch({ name, root, commonDir, id = '' }: OwnBranch): void {
  writeDurably(notePath(commonDir), `${name}\n${toWorkspacePath(commonDir, root)}\n${id}\n`);
}

/** That of the clone which a work tree is of: as noted there, or else as its pointer says. */
export function ownBranchOf(repository: Repository): OwnBranch | undefined {
  const noted = notedBranch(repository.commonDir);
  const name = noted ? undefined : readPointer(repository);
  return name ? ownBranchNamed(repository, name) : noted;
}

/** The one whose folder this is in. Its `.git` is only a lead: it may be gone, or name the clone that was copied. */
export function ownBranchAround(folder: string, from = folder): OwnBranch | undefined {
  const gitDir = gitDirAt(from) ?? from;
  const noted = notedBranch(basename(dirname(gitDir)) === 'worktrees' ? dirname(dirname(gitDir)) : gitDir);
  if (noted && isWithin(toWorkspacePath(from, noted.root), toWorkspacePath(from, folder))) return noted;
  return dirname(from) === from ? undefined : ownBranchAround(folder, dirname(from));
}

export const excludePath = (commonDir: string): string => join(commonDir, 'info', 'exclude');

/** The rule by which Git overlooks a folder that is inside another work tree of its clone. */
export function exclusionOf({ root, commonDir }: OwnBranch): string | undefined {
  const around = siblingAt({ commonDir }, dirname(root));
  return around && `${patternFor(toWorkspacePath(around.workTree, root))}/`;
}

/** What is wrong with its worktree, in words that follow "since". */
export function flawOf(own: OwnBranch): string | undefined {
  const { root, commonDir } = own;
  if (!existsSync(root)) return `${root} is missing`;
  const repository = findRepository(root);
  if (repository?.workTree !== root || repository.commonDir !== commonDir || !repository.ownBranch)
    return `${root} is no longer a worktree of its clone`;
  const straying = strayingOf(repository);
  if (straying) return straying;
  const { gitDir } = repository;
  if (!existsSync(join(root, configFileName)) && !unfinishedOperation(repository))
    return `${root} has no ${configFileName}`;
  if (!existsSync(join(gitDir, 'index'))) return `${root} has no Git index`;
  if (!existsSync(join(gitDir, 'locked'))) return `${root} is not locked against pruning`;
  const exclusion = exclusionOf(own);
  const isExcluded = !exclusion || readTextIfExists(excludePath(commonDir))?.split(/\r?\n/).includes(exclusion);
  return isExcluded ? undefined : `the code's work tree does not exclude ${root}`;
}
