// Brings a workspace's own branch to this clone, and keeps its worktree in order.
import { join } from 'node:path';
import { configFileName } from '../../schemas/model/config.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { commitNamed, treeEntries } from '../git/entries.ts';
import { GitRemote, remotesOf } from '../git/remote.ts';
import { cloneFolder } from '../git/worktrees.ts';
import { flawOf, notedBranch, type OwnBranch, pointerName } from '../place/own-branch.ts';
import { ProcessLock } from '../system/lock.ts';
import { branchGit, branchRef, mergeBase, trackingRef } from './git.ts';
import { attach, isInMainTree, isOccupied } from './worktree.ts';

/** Commands often start together in a fresh clone: an agent's hook, its MCP server, and a person's. */
export async function alone<T>({ commonDir }: OwnBranch, work: () => Promise<T>): Promise<T> {
  const lock = new ProcessLock(join(commonDir, 'gradline', 'own-branch.lock'));
  return lock.hold(work).finally(() => lock.close());
}

/** Throws unless the branch can be checked out in its folder with no harm to the code. */
export function requireRoom(own: OwnBranch): void {
  const { name, root, commonDir } = own;
  if (isInMainTree(own))
    throw new Problem(
      'already_exists',
      `The branch ${name} is checked out in the main work tree, so it cannot have a worktree of its own.`,
      'Switch that one to a code branch, or give the workspace another name.',
    );
  if (isOccupied(own, notedBranch(commonDir) !== undefined))
    throw new Problem(
      'already_exists',
      `${root} is in the way of the workspace's branch ${name}.`,
      'Move it away, or give the workspace another name. Nothing was changed.',
    );
}

/** Whatever a pointer or a user says, a branch of the code is never taken for the workspace's. */
async function requireWorkspace(own: OwnBranch, tip: string): Promise<void> {
  const [{ name }, clone] = [own, cloneFolder(own)];
  const [top, head] = await Promise.all([
    treeEntries(clone, tip, [configFileName, pointerName]),
    commitNamed(clone, 'HEAD'),
  ]);
  const isCode = top.has(pointerName) || (head !== undefined && (await mergeBase(clone, head, tip)) !== undefined);
  if (top.has(configFileName) && !isCode) return;
  throw new Problem(
    'already_exists',
    `The branch ${name} is not a workspace's own: it ${isCode ? 'is a branch of the code' : `has no ${configFileName}`}.`,
    `Name another branch, in ${pointerName} if that is where the name is from.`,
  );
}

/** Whether a fetch has brought a workspace on this branch. It asks no remote. */
export async function isFetched(own: OwnBranch): Promise<boolean> {
  const clone = cloneFolder(own);
  for (const remote of remotesOf(clone)) {
    const tip = await commitNamed(clone, trackingRef(remote, own.name));
    if (tip && (await treeEntries(clone, tip, [configFileName])).has(configFileName)) return true;
  }
  return false;
}

/** The first remote that has the branch: as this clone last saw it, or else as it says now. */
async function findOnRemotes(own: OwnBranch): Promise<string | Problem | undefined> {
  const [{ name }, clone] = [own, cloneFolder(own)];
  const remotes = remotesOf(clone).sort((a, b) => Number(b === 'origin') - Number(a === 'origin'));
  for (const remote of remotes) if (await commitNamed(clone, trackingRef(remote, name))) return remote;
  let away: Problem | undefined;
  for (const remote of remotes) {
    const has = await new GitRemote(clone, remote).fetch(branchRef(name), trackingRef(remote, name)).catch(asProblem);
    if (has === true) return remote;
    if (has) away ??= has;
  }
  return away;
}

/** Whether the clone has the branch, now that it has taken it from a remote if need be; or why that cannot be told. */
export async function obtain(own: OwnBranch): Promise<boolean | Problem> {
  const [{ name, commonDir }, clone] = [own, cloneFolder(own)];
  const local = await commitNamed(clone, branchRef(name));
  if (local && !notedBranch(commonDir)) await requireWorkspace(own, local);
  if (local) return true;
  const remote = await findOnRemotes(own);
  if (typeof remote !== 'string') return remote ?? false;
  await requireWorkspace(own, trackingRef(remote, name));
  await branchGit(clone, ['config', `branch.${name}.remote`, remote]);
  await branchGit(clone, ['config', `branch.${name}.merge`, branchRef(name)]);
  await branchGit(clone, ['update-ref', branchRef(name), trackingRef(remote, name), '']);
  return true;
}

export function notPublished({ name }: OwnBranch): Problem {
  return new Problem(
    'no_workspace',
    `${pointerName} says that the workspace is on the branch ${name}, which neither this clone nor its remotes have.`,
    say`Where it was made, connect its ledger and run ${command('sync')}. In a fork, add the original as a remote. To begin another workspace, delete ${pointerName}.`,
  );
}

/** Checks the branch out, or repairs its worktree. Returns what it did, for people; undefined if all was in order. */
export function mend(located: OwnBranch): Promise<string | undefined> {
  return alone(located, async () => {
    const noted = notedBranch(located.commonDir);
    const own = noted ?? located;
    const flaw = flawOf(own);
    if (noted && !flaw) return undefined;
    requireRoom(own);
    const found = await obtain(own);
    if (found instanceof Problem) throw found;
    if (!found && !noted) throw notPublished(own);
    if (!found)
      throw new Problem(
        'no_workspace',
        `The workspace's branch ${own.name} has no commit.`,
        command('init', '--branch'),
      );
    const attached = await attach(own);
    const left = flawOf(attached);
    if (left)
      throw new Problem('no_workspace', `The workspace cannot be used, since ${left}.`, 'Restore that from Git.');
    return noted ? `Repaired the workspace: ${flaw}.` : `Checked out the workspace in ${attached.root}`;
  });
}
