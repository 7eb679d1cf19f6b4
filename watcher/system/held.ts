// On Windows a file that any program has open, be it an editor, a virus scanner or gradline itself, cannot be renamed
// over, and often cannot be moved or removed.
import { renameSync, rmSync } from 'node:fs';
import { errorCode } from '../../schemas/model/failures.ts';
import { Problem } from '../../schemas/model/problem.ts';

/** Elsewhere the old file lives on for whoever has it open. */
export const canReplaceOpenFile = process.platform !== 'win32';

/** A scanner lets go within these. For an editor there is the next pass. */
const pausesMs = [5, 10, 20, 40, 80, 160, 320];

const isHeld = (error: unknown): boolean =>
  !canReplaceOpenFile && ['EPERM', 'EBUSY', 'EACCES'].includes(errorCode(error));

/** Tries `work` again for a moment while something holds the file. */
export function onceLetGo<T>(path: string, work: () => T): T {
  for (const pauseMs of [...pausesMs, 0]) {
    try {
      return work();
    } catch (error) {
      if (!isHeld(error)) throw error;
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pauseMs);
  }
  throw new Problem(
    'unwritable',
    `Another program holds ${path} open, or you may not change it.`,
    'Close it in that program, or check its permissions. Nothing was lost.',
  );
}

export const renameOver = (from: string, to: string): void => onceLetGo(to, () => renameSync(from, to));
export const removeFile = (path: string): void => onceLetGo(path, () => rmSync(path, { force: true }));
