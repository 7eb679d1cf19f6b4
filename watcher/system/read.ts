import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readFileSync,
  readSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { errorCode } from '../../schemas/model/problem.ts';

export function isMissing(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR', 'ENAMETOOLONG'].includes(errorCode(error));
}

export const inodeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;

export function readTextIfExists(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** The real path of a file or folder that need not exist yet. */
export function realPath(path: string): string {
  return existsSync(path) || dirname(path) === path
    ? realpathSync.native(path)
    : join(realPath(dirname(path)), basename(path));
}

/** Opens a file for `work`, and closes it whatever comes of that. */
export function withOpenFile<T>(path: string, flags: string | number, work: (fd: number) => T): T {
  const fd = openSync(path, flags);
  try {
    return work(fd);
  } finally {
    closeSync(fd);
  }
}

/** Up to `length` bytes of an open file. */
export function bytesAt(fd: number, start: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(fd, buffer, 0, length, start));
}

/** Never through a link, and never waiting on a FIFO. */
export const readFlags: number = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);

/** An open file from its start to its end, also if it grows meanwhile. */
export function readWhole(fd: number, start = 0): Buffer {
  const bytes = bytesAt(fd, start, Math.max(1, fstatSync(fd).size - start));
  return bytes.length === 0 ? bytes : Buffer.concat([bytes, readWhole(fd, start + bytes.length)]);
}

/** Undefined if it is gone, or is no regular file. */
export function readRegularFile(path: string): Buffer | undefined {
  try {
    return withOpenFile(path, readFlags, (fd) => (fstatSync(fd).isFile() ? readFileSync(fd) : undefined));
  } catch (error) {
    if (isMissing(error) || errorCode(error) === 'ELOOP') return undefined;
    throw error;
  }
}
