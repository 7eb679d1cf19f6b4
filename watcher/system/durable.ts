import { randomBytes } from 'node:crypto';
import { fsyncSync, linkSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCode } from '../../schemas/model/failures.ts';
import { removeFile, renameOver } from './held.ts';
import { withOpenFile } from './read.ts';

export const tempNamePattern = /^\.gradline-[0-9a-f]{12}\.tmp$/;

export function tempPathIn(folder: string): string {
  return join(folder, `.gradline-${randomBytes(6).toString('hex')}.tmp`);
}

/** Makes a rename or a new name in this folder survive a power cut. Windows has no such call, and needs none. */
export function syncFolder(folder: string): void {
  if (process.platform === 'win32') return;
  try {
    withOpenFile(folder, 'r', fsyncSync);
  } catch (error) {
    // Some file systems cannot do it, and a folder above one's own need not be readable.
    if (!['EINVAL', 'ENOTSUP', 'EACCES'].includes(errorCode(error))) throw error;
  }
}

/** Writes and syncs a temporary file in `folder`, hands it to `use`, and removes whatever is left of it. */
export function withTempFile<T>(folder: string, data: string | Uint8Array, mode: number, use: (path: string) => T): T {
  mkdirSync(folder, { recursive: true });
  const path = tempPathIn(folder);
  try {
    writeFileSync(path, data, { flag: 'wx', mode, flush: true });
    return use(path);
  } finally {
    removeFile(path);
  }
}

/** Replaces a file of gradline's own, so that a crash leaves the old content or the new. */
export function writeDurably(path: string, data: string | Uint8Array, mode = 0o600): void {
  withTempFile(dirname(path), data, mode, (temp) => renameOver(temp, path));
  // Its folder may be new too, also from a process that died before this line.
  for (const folder of [dirname(path), dirname(dirname(path))]) syncFolder(folder);
}

/** Gives a finished file a second name, unless that name is taken. */
export function linkIfAbsent(source: string, target: string): boolean {
  try {
    try {
      linkSync(source, target);
    } catch (error) {
      // FAT and some network file systems have no hard links. On Windows, Node calls that EISDIR.
      if (!['EPERM', 'ENOTSUP', 'ENOSYS', 'EXDEV', 'EISDIR'].includes(errorCode(error))) throw error;
      writeFileSync(target, readFileSync(source), { flag: 'wx', flush: true });
    }
    return true;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  }
}

/** Creates a file whole, or returns false if the name is taken. */
export function createDurably(path: string, data: string | Uint8Array, mode = 0o666): boolean {
  const isCreated = withTempFile(dirname(path), data, mode, (temp) => linkIfAbsent(temp, path));
  if (isCreated) syncFolder(dirname(path));
  return isCreated;
}
