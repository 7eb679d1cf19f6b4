import { appendFileSync, renameSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { limits } from '../../schemas/model/limits.ts';
import { makePrivateFolder } from './private.ts';

/** Adds a line to a log, which gives way to a new one at its limit. One earlier log is kept. A full disk loses the line. */
export function appendToLog(path: string, text: string): void {
  const line = Buffer.from(`${text.slice(0, 10_000)}\n`);
  unlessThrown(() => {
    const size = statSync(path, { throwIfNoEntry: false })?.size;
    if (size === undefined) makePrivateFolder(dirname(path));
    else if (size + line.length > limits.logBytes) renameSync(path, `${path}.1`);
    appendFileSync(path, line, { mode: 0o600 });
  });
}
