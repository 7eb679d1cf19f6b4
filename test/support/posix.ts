import { TestRunner } from 'vitest';

/** Skips the rest of a test on Windows, which has no signals or FIFOs, runs no script by its first line, and gives commands to cmd.exe. */
export function needsPosix() {
  TestRunner.getCurrentTest().context.skip(process.platform === 'win32', 'needs POSIX');
}
