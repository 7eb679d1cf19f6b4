// A caller may be in another work tree than the workspace's. Its evidence, checks and commands are then that one's.
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, resolve } from 'node:path';
import { configFileName } from '../../schemas/model/config.ts';
import { isEnabled, readGitConfig } from '../git/program.ts';
import type { Checkout, Repository } from '../git/repository.ts';
import { siblingAt } from '../git/worktrees.ts';

/** The caller's work tree, if that is another one of the same clone. No other folder is ever taken for it. */
export function visitorAt({ repository }: Checkout, folder: string | undefined): Repository | undefined {
  const found = folder && isAbsolute(folder) ? siblingAt(repository, resolve(folder)) : undefined;
  return found?.workTree === repository.workTree ? undefined : found;
}

/** The work tree with the caller's code. In a workspace on its own branch, that is the one around its folder. */
export function codeTreeOf(place: Checkout, folder: string | undefined): Repository {
  const { root, repository } = place;
  const found = visitorAt(place, folder) ?? (repository.ownBranch ? visitorAt(place, dirname(root)) : undefined);
  const isBare = found && found.linkedAs === undefined && isEnabled(readGitConfig(found.workTree), 'core.bare');
  return found && !isBare ? found : repository;
}

/** What stands for the workspace's root in that work tree: where the rules' commands run. */
export function codeFolderOf(place: Checkout, folder: string | undefined): string {
  const { workTree } = codeTreeOf(place, folder);
  const same = resolve(workTree, place.prefix);
  return existsSync(same) ? same : workTree;
}

/** Whether the caller's work tree has a copy of the workspace, with this file in it. */
export function hasCopyOf(place: Checkout, folder: string | undefined, path: string): boolean {
  const visitor = place.repository.ownBranch ? undefined : visitorAt(place, folder);
  return [configFileName, path].every((one) => visitor && existsSync(resolve(visitor.workTree, place.prefix, one)));
}

/** What an answer adds for a caller in another work tree, who would look for this path in the wrong place. */
export function fileFor(place: Checkout, folder: string | undefined, path: string | null): { file?: string } {
  return path !== null && visitorAt(place, folder) ? { file: resolve(place.root, path) } : {};
}
