import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { errorCode, unlessThrown } from '../../schemas/model/failures.ts';
import { packageFile } from './package-files.ts';

export const stopSignals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** For `detached`. On Windows that would give the child a console of its own, and no group. */
export const hasGroups = process.platform !== 'win32';

/** Loaded only where it is needed, and at once, since the process may be exiting. */
const windowsTasks = (): { taskkillSync(pid: number, options: { tree: boolean; force: boolean }): void } =>
  createRequire(packageFile('install-sqlite.mjs'))('taskkill');

/** Ends a child that was started in a group of its own where there are groups, with all that it has started. */
export function endTree(pid: number, signal: NodeJS.Signals = 'SIGTERM'): void {
  if (hasGroups) unlessThrown(() => process.kill(-pid, signal));
  else unlessThrown(() => windowsTasks().taskkillSync(pid, { tree: true, force: true }));
}

/** The arguments of each process of a program that runs in a folder. Undefined where only a slow program could tell. */
export function runningIn(folder: string, program: string): string[][] | undefined {
  if (process.platform !== 'linux' || !existsSync('/proc/self')) return undefined;
  const argumentsOf = (pid: string): string[][] =>
    readlinkSync(`/proc/${pid}/cwd`) === folder && readFileSync(`/proc/${pid}/comm`, 'utf8') === `${program}\n`
      ? [readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0').slice(1)]
      : [];
  // One may have ended, or belong to another user.
  return readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && unlessThrown(() => argumentsOf(name))) || []);
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'EPERM';
  }
}

/** Whether a process has been stopped, as by Ctrl-Z. It keeps its locks and its port, and answers nobody. */
export function isSuspended(pid: number): boolean {
  if (process.platform === 'win32') return false;
  const state =
    process.platform === 'linux'
      ? unlessThrown(() => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1))
      : spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8', timeout: 1000 }).stdout;
  return state?.trimStart().startsWith('T') === true;
}

export const howToResume = (pid: number): string =>
  `Let it go on with \`fg\` in its terminal, or with \`kill -CONT ${pid}\`.`;
