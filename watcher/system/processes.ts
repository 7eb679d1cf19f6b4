import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { errorCode } from '../../schemas/model/problem.ts';

export const stopSignals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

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
