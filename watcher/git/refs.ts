// HEAD and the refs beside it. Where they are files, reading them saves running Git. A reftable only Git can read.
import { existsSync, fstatSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { writeDurably } from '../system/durable.ts';
import { bytesAt, readTextIfExists, withOpenFile } from '../system/read.ts';
import { askGit, runGit } from './program.ts';
import { type Repository, signatureOf } from './repository.ts';

type GitFolder = Pick<Repository, 'gitDir' | 'commonDir'>;

/** Settings by which Git waits for a ref's lock. `git gc` takes each in turn, and a reftable has one for all refs. */
export const refPatience: string[] = ['core.filesRefLockTimeout=1000', 'reftable.lockTimeout=1000'];

export const reftableIn = (gitDir: string): string => join(gitDir, 'reftable');
const tableList = (gitDir: string): string => join(reftableIn(gitDir), 'tables.list');

export const usesReftable = ({ commonDir }: Pick<Repository, 'commonDir'>): boolean => existsSync(tableList(commonDir));

/** Changes whenever a ref in that folder's reftable does, since every table has a new name. */
const tablesIn = (gitDir: string): string => readTextIfExists(tableList(gitDir)) ?? '';

const answers = new Map<string, { tables: string; answer: string }>();

/** What Git says about a reftable. It is asked again only when that has changed, or if it failed. */
function askReftable({ gitDir, commonDir }: GitFolder, ...args: string[]): string {
  const [key, tables] = [`${gitDir} ${args}`, tablesIn(gitDir) + tablesIn(commonDir)];
  const known = answers.get(key);
  if (known?.tables === tables) return known.answer;
  const answer = askGit(gitDir, [`--git-dir=${gitDir}`, ...args], [1])?.toString();
  if (answer !== undefined) answers.set(key, { tables, answer });
  return answer ?? '';
}

/** Those that show an operation under way. Git keeps them with the refs, unlike MERGE_HEAD. */
const operationRefs = ['CHERRY_PICK_HEAD', 'REVERT_HEAD'];

/** A ref outside `refs/` in a reftable, as its name, its commit and the branch that it points to. */
function rootRef(folder: GitFolder, name: string): string[] | undefined {
  const format = '--format=%(refname) %(objectname) %(symref)';
  const rows = askReftable(folder, 'for-each-ref', '--include-root-refs', format, 'HEAD', ...operationRefs).split('\n');
  return rows.map((row) => row.split(' ')).find(([found]) => found === name);
}

/** Whether a work tree's Git folder has this file, or this ref of its own. */
export function hasMark(folder: GitFolder, name: string): boolean {
  const isInTable = operationRefs.includes(name) && usesReftable(folder);
  return isInTable ? rootRef(folder, name) !== undefined : existsSync(join(folder.gitDir, name));
}

/** The full name of the branch that is checked out; undefined on a detached HEAD. */
export function currentBranch(folder: GitFolder): string | undefined {
  // A branch without a commit is in no listing.
  const target = usesReftable(folder)
    ? (rootRef(folder, 'HEAD')?.[2] ?? askReftable(folder, 'symbolic-ref', '--quiet', 'HEAD').trim())
    : /^ref: (.+?)\r?$/m.exec(readTextIfExists(join(folder.gitDir, 'HEAD')) ?? '')?.[1];
  return target?.startsWith('refs/heads/') ? target : undefined;
}

/** The commit that HEAD or a branch is at, where that is known without running Git once more. */
export function knownTip(folder: GitFolder, ref: string): string | undefined {
  if (usesReftable(folder)) {
    const [, tip, branch] = rootRef(folder, 'HEAD') ?? [];
    return ref === 'HEAD' || ref === branch ? tip : undefined;
  }
  const branch = ref === 'HEAD' ? currentBranch(folder) : ref;
  if (!branch || !/^refs\/heads(\/[^./][^/]*)+$/.test(branch)) return undefined;
  return unlessThrown(() => readTextIfExists(join(folder.commonDir, branch)))?.match(/^[0-9a-f]{40,64}(?=\n$)/)?.[0];
}

/** Changes whenever HEAD does, and not with any other ref. */
export function headSignature(folder: GitFolder): string {
  const { gitDir, commonDir } = folder;
  const branch = currentBranch(folder);
  if (usesReftable(folder)) return `${branch} ${knownTip(folder, 'HEAD')}`;
  const files = [join(gitDir, 'HEAD'), join(gitDir, 'logs', 'HEAD'), join(commonDir, branch ?? 'HEAD')];
  return files.map(signatureOf).join();
}

/** Changes whenever one of these shared refs does, and may with others. Runs no program. */
export function refsSignature(folder: GitFolder, refs: readonly string[]): string {
  if (usesReftable(folder)) return tablesIn(folder.commonDir);
  return ['packed-refs', ...refs].map((name) => signatureOf(join(folder.commonDir, name))).join();
}

export const modifiedMs = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function lastLine(path: string): string {
  if (!existsSync(path)) return '';
  const tail = withOpenFile(path, 'r', (fd) => bytesAt(fd, Math.max(0, fstatSync(fd).size - 4096), 4096));
  return tail.toString().trimEnd().split('\n').at(-1) ?? '';
}

/** When HEAD last moved, and what its reflog says of that, if it has one. */
export function lastHeadEntry(folder: GitFolder): { at: number; message: string | undefined } {
  if (usesReftable(folder)) {
    const log = ['log', '--walk-reflogs', '-1', '--no-show-signature', '--date=unix', '--format=%gd %gs', 'HEAD', '--'];
    const entry = knownTip(folder, 'HEAD') && askReftable(folder, ...log);
    const [, seconds, message] = /^HEAD@\{(\d+)\} (.*)/.exec(entry ?? '') ?? [];
    return { at: seconds ? Number(seconds) * 1000 : entry === '' ? modifiedMs(tableList(folder.gitDir)) : 0, message };
  }
  const reflog = join(folder.gitDir, 'logs', 'HEAD');
  const message = lastLine(reflog).split('\t')[1];
  const file = message === undefined ? join(folder.commonDir, currentBranch(folder) ?? 'HEAD') : reflog;
  return { at: modifiedMs(file), message };
}

export function hasHead(folder: GitFolder): boolean {
  return existsSync(join(folder.gitDir, 'HEAD')) && (!usesReftable(folder) || tablesIn(folder.gitDir) !== '');
}

/** Points a linked worktree's HEAD at a branch. Git takes a folder without that file for none of its own. */
export async function pointHead(folder: GitFolder, branch: string): Promise<void> {
  const { gitDir } = folder;
  const isInTable = usesReftable(folder);
  writeDurably(join(gitDir, 'HEAD'), `ref: ${isInTable ? 'refs/heads/.invalid' : branch}\n`, 0o666);
  if (!isInTable) return;
  mkdirSync(reftableIn(gitDir), { recursive: true });
  await runGit(gitDir, [`--git-dir=${gitDir}`, 'symbolic-ref', 'HEAD', branch]);
}
