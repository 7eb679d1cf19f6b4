import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { errorCode } from '../../schemas/model/failures.ts';
import { foldCase } from '../../schemas/model/text.ts';

export function isMissing(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR', 'ENAMETOOLONG'].includes(errorCode(error));
}

export const inodeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.ino;

/** Windows has no such mode, and Git runs any hook there. */
export const isExecutable = (path: string): boolean =>
  existsSync(path) && (process.platform === 'win32' || (statSync(path).mode & 0o100) !== 0);

export function readTextIfExists(path: string): string | undefined {
  try {
    // Most files of rules are not there, and an exception costs more than a look.
    return statSync(path, { throwIfNoEntry: false }) && readFileSync(path, 'utf8');
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** The name under which a folder keeps a file. Only where it is also found in another case does that take a listing. */
function storedName(folder: string, name: string): string {
  const other = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase();
  const names = other !== name && existsSync(join(folder, other)) ? readdirSync(folder) : [];
  return names.includes(name) ? name : (names.find((one) => foldCase(one) === foldCase(name)) ?? name);
}

const inStoredCase = (path: string, top?: string): string =>
  dirname(path) === path || path === top
    ? path
    : join(inStoredCase(dirname(path), top), storedName(dirname(path), basename(path)));

/** The one path of a file that exists: through no link, and in the spelling that the disk keeps. `top` is known to be one. */
export function storedPath(path: string, top?: string): string {
  const real = realpathSync.native(path);
  // macOS and Windows correct the case themselves. Linux does not, though it may have their disks, as under WSL.
  return process.platform === 'linux' ? inStoredCase(real, top) : real;
}

/** The same for one that need not exist yet. */
export function realPath(path: string): string {
  return existsSync(path) || dirname(path) === path ? storedPath(path) : join(realPath(dirname(path)), basename(path));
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
