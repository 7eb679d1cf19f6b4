import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { configFileName } from '../../schemas/model/config.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { quoted } from '../../schemas/model/text.ts';
import { isGitInstalled, runGit } from '../git/program.ts';
import { currentBranch } from '../git/refs.ts';
import { findRepository, type Repository } from '../git/repository.ts';
import { ensureRepository, type Initialised, initWorkspace, requireFolder } from '../init/init.ts';
import {
  isBranchName,
  nameRule,
  notedBranch,
  type OwnBranch,
  ownBranchAround,
  ownBranchNamed,
  ownBranchOf,
  pointerName,
  pointerText,
} from '../place/own-branch.ts';
import { locate, type Place, placeAt } from '../place/place.ts';
import { createDurably } from '../system/durable.ts';
import { branchGit, branchRef } from './git.ts';
import { alone, isFetched, mend, notPublished, obtain, requireRoom } from './mend.ts';
import { copyWorkspace, requireUnfiltered, retire } from './move-in.ts';
import { attach, withId } from './worktree.ts';

const defaultName = 'gradline';

export interface BranchInitialised {
  root: string;
  branch: string;
  outcome: 'made' | 'moved' | 'joined' | 'found';
  /** The file to commit with the code, if it is new. */
  pointer: string | null;
  made?: Initialised;
  remarks: string[];
}

/** A clone may have the workspace's branch and no pointer to it, since nobody has committed that yet. */
export const hasUnnamedBranch = async (repository: Repository): Promise<boolean> =>
  isGitInstalled(repository.workTree) && isFetched(ownBranchNamed(repository, defaultName));

/** The code's files and the code's branch must not become the workspace's by a name that they share. */
async function requireFreeName(repository: Repository, { name }: OwnBranch): Promise<void> {
  const isTracked = (await runGit(repository.workTree, ['ls-files', '--', name])).length > 0;
  if (!isTracked && currentBranch(repository) !== branchRef(name)) return;
  throw new Problem(
    'already_exists',
    `${name} is the name of a ${isTracked ? 'folder' : 'branch'} of the code.`,
    say`Choose another, as in ${command('init', '--branch', `${name}-workspace`)}.`,
  );
}

/** Writes a new workspace's files, or those of the one that was on the code's branch, and makes the first commit. */
async function found(own: OwnBranch, former: Place | undefined): Promise<Initialised | undefined> {
  const { name, root } = own;
  const made = former || existsSync(join(root, configFileName)) ? undefined : await initWorkspace(root);
  if (former) copyWorkspace(former, root);
  // The clone's exclusion of the folder holds in this worktree too.
  createDurably(
    join(root, '.gitignore'),
    `# The clone excludes this name, which is meant for the code's side.\n!/${name}/\n`,
  );
  // The other files are the guard's to release.
  await branchGit(root, ['add', '--force', '--', '.gitignore', configFileName]);
  await branchGit(root, ['commit', '--quiet', '--no-gpg-sign', '--message', 'Begin the workspace']);
  withId(own);
  return made;
}

/** The workspace on the code's branch that serves this folder, if there is one. */
function formerPlace(folder: string, repository: Repository): Place | undefined {
  const located = locate(folder);
  const place = located && !located.own ? placeAt(located.root) : undefined;
  if (place?.repository.commonDir !== repository.commonDir) return undefined;
  if (place.repository.linkedAs === undefined) return place;
  throw new Problem(
    'already_exists',
    `${place.root} is a linked worktree's copy of a workspace.`,
    'Run this in the main work tree, which has the text that counts.',
  );
}

/** Gives the repository around a folder a workspace on a branch of its own, or joins the one that it has. */
export async function initBranch(
  folder: string,
  asked: string | undefined,
  requireIdle: (former: Place) => Promise<void>,
): Promise<BranchInitialised> {
  if (asked !== undefined && !isBranchName(asked))
    throw new Problem(
      'bad_request',
      `${quoted(asked)} cannot name a branch and its folder. Use ${nameRule}.`,
      say`To name the repository's folder, put it first: ${command('init', 'DIR', '--branch')}.`,
    );
  const remarks: string[] = [];
  const start = requireFolder(folder);
  const inside = ownBranchAround(start);
  if (inside && !findRepository(start)?.ownBranch) await mend(inside);
  const repository = await ensureRepository(start, remarks);
  const known = ownBranchOf(repository);
  if (known && asked !== undefined && asked !== known.name)
    throw new Problem(
      'already_exists',
      `This repository has its workspace on the branch ${known.name}.`,
      command('init', '--branch'),
    );
  const wanted = known ?? ownBranchNamed(repository, asked ?? defaultName);
  const former = formerPlace(start, repository);
  if (former) await Promise.all([requireIdle(former), requireUnfiltered(former)]);

  const result = await alone(wanted, async (): Promise<Pick<BranchInitialised, 'root' | 'outcome' | 'made'>> => {
    const noted = notedBranch(wanted.commonDir);
    if (!noted) await requireFreeName(repository, wanted);
    requireRoom(wanted);
    const has = await obtain(wanted);
    if (has === true && former)
      throw new Problem(
        'already_exists',
        `The branch ${wanted.name} has a workspace, and so has ${former.root}.`,
        `To use the branch's, move ${join(former.root, configFileName)} away.`,
      );
    if (has === true) return { root: (await attach(wanted)).root, outcome: noted ? 'found' : 'joined' };
    // A pointer promises a workspace. A second one could never be merged with it.
    if (known && !noted) throw has || notPublished(wanted);
    if (has) remarks.push(`${has.message} If it has a branch ${wanted.name} already, this one cannot be pushed there.`);
    const own = await attach(wanted);
    const made = await found(own, former);
    if (former) remarks.push(...(await retire(former, own.root)));
    return { root: own.root, outcome: former ? 'moved' : 'made', made };
  });
  const pointer = join(repository.workTree, pointerName);
  const isNew = !repository.ownBranch && createDurably(pointer, pointerText(wanted.name));
  return { ...result, branch: wanted.name, pointer: isNew ? pointer : null, remarks };
}
