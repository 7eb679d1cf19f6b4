import spawn from 'cross-spawn';
import { errorCode } from '../../schemas/model/failures.ts';

const patienceMs = 120_000;

export interface Ran {
  passed: boolean;
  output: string;
}

/** Runs one of the system's programs, or a `.cmd` on Windows, with its arguments as text. Undefined if there is none. */
export function runProgram(program: string, args: readonly string[]): Ran | undefined {
  const { status, stdout, stderr, error } = spawn.sync(program, args, {
    encoding: 'utf8',
    timeout: patienceMs,
    windowsHide: true,
  });
  if (errorCode(error) === 'ENOENT') return undefined;
  return { passed: status === 0, output: [stdout, stderr, error?.message].filter(Boolean).join('\n').trim() };
}
