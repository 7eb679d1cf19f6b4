// What real Git is doing in this work tree, so that gradline can keep out of its way.

import { join } from 'node:path';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { command, type Phrase, say } from '../../schemas/model/remedy.ts';
import { runningIn } from '../system/processes.ts';
import { readTextIfExists } from '../system/read.ts';
import { hasMark, lastHeadEntry, modifiedMs } from './refs.ts';
import type { Repository } from './repository.ts';

/** Leads the reflog message of every ref that gradline moves. */
export const reflogMark = 'gradline:';

const markers: [string, string][] = [
  ['rebase-merge', 'a rebase is under way'],
  ['rebase-apply', 'a rebase or `git am` is under way'],
  ['MERGE_HEAD', 'a merge is under way'],
  ['CHERRY_PICK_HEAD', 'a cherry-pick is under way'],
  ['REVERT_HEAD', 'a revert is under way'],
  ['sequencer/todo', 'a cherry-pick or revert is under way'],
  ['BISECT_LOG', 'a bisect is under way'],
];

/**
 * Why Git is in the way. A `command` ends by itself. A `lock` may be over in a moment, or left behind. An `operation` is
 * the user's to finish, and so are a commit whose `message` is open and a `conflict` that no operation goes with.
 */
export interface Hold {
  kind: 'command' | 'lock' | 'operation' | 'conflict' | 'message' | 'straying';
  cause: string;
}

/** An operation that Git has begun and not finished. */
export function unfinishedOperation(folder: Pick<Repository, 'gitDir' | 'commonDir'>): Hold | undefined {
  const cause = markers.find(([name]) => hasMark(folder, name))?.[1];
  if (cause) return { kind: 'operation', cause };
  return hasMark(folder, 'index.lock') ? { kind: 'lock', cause: 'index.lock exists' } : undefined;
}

export function wayOutOf({ kind }: Hold): Phrase {
  if (kind === 'straying') return say`${command('sync')} repairs that.`;
  if (kind === 'command') return 'Let it finish.';
  if (kind === 'conflict') return '`git status` names them. Settle the conflict in each, and run `git add` on it.';
  if (kind === 'message') return 'Finish or abort it. If there is none, delete COMMIT_EDITMSG in the folder .git.';
  return kind === 'lock'
    ? say`If no Git command is running, ${command('doctor')} says what to remove.`
    : 'Finish or abort it. Before you abort, copy what you have typed since it began, which Git may discard.';
}

export function noticeOfHold(hold: Hold): Fault {
  const message = say`Commits and updates of files wait for Git: ${hold.cause}. ${wayOutOf(hold)}`;
  return faultOf('git_busy', message, { about: hold.cause });
}

const optionsWithValue = ['-C', '-c', '--git-dir', '--work-tree', '--namespace'];

const commandIn = (args: readonly string[]): string | undefined =>
  args.find((arg, at) => !arg.startsWith('-') && !optionsWithValue.includes(args[at - 1] ?? ''));

/** The longest that a command is taken to need from one of its steps to the next. */
export const stepMs = 500;

/** Files that a command writes before it moves HEAD, and for how long each says that it has yet to. */
const traces: [file: string, command: string, lastsMs: number][] = [
  ['COMMIT_EDITMSG', 'commit', 10 * 60_000],
  ['FETCH_HEAD', 'pull', stepMs],
  ['ORIG_HEAD', 'merge', stepMs],
];

function commandsByTraces(repository: Repository): string[] {
  const fresh = traces
    .map(([file, command, lastsMs]) => ({ command, lastsMs, at: modifiedMs(join(repository.gitDir, file)) }))
    .filter(({ at, lastsMs }) => Math.abs(Date.now() - at) < lastsMs);
  const isOpen = ({ at, command }: (typeof fresh)[number]): boolean => {
    // Git writes a message even where there is nothing to commit. One for an editor has comments.
    if (command === 'commit' && !/^[#;]/m.test(readTextIfExists(join(repository.gitDir, 'COMMIT_EDITMSG')) ?? ''))
      return false;
    const move = lastHeadMove(repository);
    // A commit of gradline's that got in after the trace has ended no pull.
    return at > move.at || (move.by === 'gradline' && command !== 'commit');
  };
  const isRebasing = ['rebase-merge', 'rebase-apply'].some((name) => hasMark(repository, name));
  return [...fresh.filter(isOpen).map(({ command }) => command), ...(isRebasing ? ['rebase'] : [])];
}

/**
 * The Git commands that are running in this work tree. One holds no lock between its steps, or while it waits in an editor
 * or a hook, so only its process shows it. Where processes cannot be seen, its traces have to do.
 */
export function runningCommands(repository: Repository): string[] {
  // Git moves to the top of the work tree before it does anything.
  const running = runningIn(repository.workTree, 'git');
  return running?.flatMap((args) => commandIn(args) ?? []) ?? commandsByTraces(repository);
}

/** When HEAD last moved, and whether by gradline, by the user's commit, or by a checkout, merge, reset or the like. */
export interface HeadMove {
  at: number;
  by: 'gradline' | 'commit' | 'other';
}

export function lastHeadMove(repository: Repository): HeadMove {
  const { at, message = 'commit' } = lastHeadEntry(repository);
  return { at, by: message.startsWith(reflogMark) ? 'gradline' : message.startsWith('commit') ? 'commit' : 'other' };
}

const rewritesFiles = [
  'checkout',
  'switch',
  'restore',
  'reset',
  'stash',
  'merge',
  'rebase',
  'pull',
  'am',
  'cherry-pick',
  'revert',
];

/** Of the running Git commands, one that changes the work tree's files, if there is one. */
export function rewritingCommand(running: readonly string[]): string | undefined {
  return running.find((name) => rewritesFiles.includes(name));
}
