// Makes and repairs the worktree of a workspace's own branch. It is written by hand, since `git worktree add` takes
// no folder that has files in it, and before Git 2.42 no branch without a commit. Each step can be repeated.
import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { configFileName } from '../../schemas/model/config.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { shellWord } from '../../schemas/model/text.ts';
import { unfinishedOperation } from '../git/activity.ts';
import { commitNamed } from '../git/entries.ts';
import { withBlock } from '../git/marked-block.ts';
import { isEnabled, readGitConfig, splitNul } from '../git/program.ts';
import { currentBranch, hasHead, pointHead } from '../git/refs.ts';
import { gitDirAt, ownBranchMark } from '../git/repository.ts';
import { share } from '../git/sharing.ts';
import { cloneFolder, linkedFolder, linkedGitDirs, recordedFolder } from '../git/worktrees.ts';
import { excludePath, exclusionOf, noteBranch, type OwnBranch } from '../place/own-branch.ts';
import { declaredId } from '../place/place.ts';
import { writeDurably } from '../system/durable.ts';
import { readTextIfExists } from '../system/read.ts';
import { toWorkspacePath } from '../tree/paths.ts';
import { branchGit, branchRef } from './git.ts';

const lockReason = 'It holds the gradline workspace.';

function put(path: string, text: string): void {
  if (readTextIfExists(path) !== text) writeDurably(path, text, 0o666);
}

/** The Git folder that the worktree has, or that of one which somebody has made for the branch by hand. */
function gitDirOf({ name, commonDir }: OwnBranch): string | undefined {
  const all = linkedGitDirs(commonDir);
  return (
    all.find((gitDir) => existsSync(join(gitDir, ownBranchMark))) ??
    all.find((gitDir) => currentBranch({ gitDir, commonDir }) === branchRef(name))
  );
}

/** Where it is after `git worktree move`, which breaks a relative link, or if it was made by hand. Never another clone's. */
function folderInGit(gitDir: string): string | undefined {
  const folder = recordedFolder(gitDir);
  const named = folder && gitDirAt(folder);
  return named && (named === gitDir || !existsSync(named)) ? folder : undefined;
}

function freeGitDir({ commonDir }: OwnBranch): string {
  const taken = linkedGitDirs(commonDir).map((gitDir) => basename(gitDir));
  let name = 'gradline';
  for (let count = 1; taken.includes(name); count++) name = `gradline${count}`;
  return join(commonDir, 'worktrees', name);
}

/** Whether the clone's main work tree has the branch. In two work trees, each commit would undo the other's. */
export function isInMainTree(own: OwnBranch): boolean {
  const { name, commonDir } = own;
  return (
    currentBranch({ gitDir: commonDir, commonDir }) === branchRef(name) &&
    !isEnabled(readGitConfig(cloneFolder(own)), 'core.bare')
  );
}

/** Whether the folder is in the way: it is anything but empty, or with `isNoted` anything but the workspace's. */
export function isOccupied(own: OwnBranch, isNoted: boolean): boolean {
  const { root, commonDir } = own;
  const stats = lstatSync(root, { throwIfNoEntry: false });
  if (!stats) return false;
  if (!stats.isDirectory()) return true;
  const gitDir = gitDirAt(root);
  if (gitDir && linkedGitDirs(commonDir).includes(gitDir) && linkedFolder(gitDir) === root)
    return gitDir !== gitDirOf(own);
  return isNoted ? gitDir === join(root, '.git') : readdirSync(root).length > 0;
}

/** Brings back the index and the files, where they are gone. A file that somebody deleted among others stays deleted. */
async function fill({ name, root, commonDir }: OwnBranch, gitDir: string): Promise<void> {
  const git = (args: string[], input?: string): Promise<string> =>
    branchGit(root, [`--git-dir=${gitDir}`, `--work-tree=${root}`, ...args], { input });
  const isElsewhere = (): boolean => (currentBranch({ gitDir, commonDir }) ?? branchRef(name)) !== branchRef(name);
  if (isElsewhere() && readdirSync(root).length === 0) {
    rmSync(join(gitDir, 'index'), { force: true });
    await pointHead({ gitDir, commonDir }, branchRef(name));
  }
  if (!existsSync(join(gitDir, 'index'))) await git(['read-tree', 'HEAD']);
  const dotGit = join(root, '.git');
  const isIntact =
    existsSync(dotGit) && (existsSync(join(root, configFileName)) || unfinishedOperation({ gitDir, commonDir }));
  if (isIntact || isElsewhere()) return;
  // Until `.git` is back a watcher holds still, and a repair that is cut short starts again.
  rmSync(dotGit, { force: true });
  const missing = new Set(splitNul(Buffer.from(await git(['ls-files', '-z', '--deleted']))));
  await git(['checkout-index', '--index', '-z', '--stdin'], [...missing].join('\0'));
}

/** Git carries uncommitted text along, or refuses if it would be lost. */
async function switchBack({ name, root, commonDir }: OwnBranch, gitDir: string): Promise<void> {
  const other = currentBranch({ gitDir, commonDir });
  if (other === undefined || other === branchRef(name)) return;
  const args = ['switch', '--quiet', '--no-guess', '--no-overwrite-ignore', name];
  const failure = await branchGit(root, args).catch(asProblem);
  if (!(failure instanceof Problem)) return;
  const git = `git -C ${shellWord(root)}`;
  throw new Problem(
    'no_workspace',
    `${root} is on the branch ${other.slice('refs/heads/'.length)}, and belongs on ${name}. ${failure.message}`,
    `Commit what is yours there, or set it aside with \`${git} stash --include-untracked\`, which \`stash pop\` undoes. Then run \`${git} switch ${name}\`.`,
  );
}

/** Puts the branch in its folder, linked, locked and excluded. No file that is there is changed. Returns where that is. */
export async function attach(wanted: OwnBranch): Promise<OwnBranch> {
  const gitDir = gitDirOf(wanted) ?? freeGitDir(wanted);
  const own = { ...wanted, root: folderInGit(gitDir) ?? wanted.root };
  const { name, root, commonDir } = own;
  const dotGit = join(root, '.git');
  noteBranch(own);
  const exclusion = exclusionOf(own);
  const excluded = readTextIfExists(excludePath(commonDir)) ?? '';
  if (exclusion) put(excludePath(commonDir), withBlock(excluded, 'workspace', [exclusion], 'end'));

  put(join(gitDir, ownBranchMark), `${name}\n`);
  if (!existsSync(join(gitDir, 'locked'))) put(join(gitDir, 'locked'), lockReason);
  put(join(gitDir, 'commondir'), '../..\n');
  put(join(gitDir, 'gitdir'), `${dotGit.replaceAll('\\', '/')}\n`);
  if (!hasHead({ gitDir, commonDir })) await pointHead({ gitDir, commonDir }, branchRef(name));
  share(cloneFolder(own), [excludePath(commonDir), gitDir, ...readdirSync(gitDir).map((file) => join(gitDir, file))]);

  mkdirSync(root, { recursive: true });
  if (await commitNamed(cloneFolder(own), branchRef(name))) await fill(own, gitDir);
  // A relative link holds when the clone is moved or copied. With a broken one, `git clean` would take the folder.
  put(dotGit, `gitdir: ${toWorkspacePath(root, gitDir)}\n`);
  await switchBack(own, gitDir);
  return withId(own);
}

/** Notes the workspace's id, by which an old code branch's copy of it is known. */
export function withId(own: OwnBranch): OwnBranch {
  const id = existsSync(join(own.root, configFileName)) ? declaredId(own.root) : own.id;
  if (id !== own.id) noteBranch({ ...own, id });
  return { ...own, id };
}
