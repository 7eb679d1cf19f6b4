import { closeSync, constants, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { errorCode } from '../../schemas/model/problem.ts';

export function isMissing(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR', 'ENAMETOOLONG'].includes(errorCode(error));
}

export function readTextIfExists(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** Never through a link, and never waiting on a FIFO. */
export const readFlags: number = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);

/** An open file from its start. One byte more than `size` is asked for, so that a file which has grown is noticed. */
export function readWhole(fd: number, size: number = fstatSync(fd).size): Buffer {
  const buffer = Buffer.allocUnsafe(size + 1);
  let length = 0;
  for (let count = 1; count > 0 && length !== size + 1; length += count) {
    count = length > 0 && length === size ? 0 : readSync(fd, buffer, length, buffer.length - length, length);
  }
  return length > size ? readWhole(fd, 2 * length) : buffer.subarray(0, length);
}

/** Undefined if it is gone, or is no regular file. */
export function readRegularFile(path: string): Buffer | undefined {
  let fd: number | undefined;
  try {
    fd = openSync(path, readFlags);
    const stats = fstatSync(fd);
    return stats.isFile() ? readWhole(fd, stats.size) : undefined;
  } catch (error) {
    if (isMissing(error) || errorCode(error) === 'ELOOP') return undefined;
    throw error;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
