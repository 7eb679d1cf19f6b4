import { createHash } from 'node:crypto';

export interface FileStat {
  /** Differs whenever the content may. */
  signature: string;
  size: number;
  modifiedMs: number;
  /** When it was last written, renamed or linked. */
  changedMs: number;
  isExecutable?: boolean;
  isReadOnly?: boolean;
  /** What it is if it is not a regular file, such as "a symbolic link". */
  oddity?: string;
}

/** Files to read: the disk, the Git index, or something in memory. */
export interface Tree {
  /** The files in and below a folder, or the one file at that path, leaving out what Git ignores and `skips` says. */
  list(path: string, skips: (path: string) => boolean): Iterable<[string, FileStat]>;
  stat(path: string): FileStat | undefined;
  /** Undefined if it is gone. Throws if it cannot be read. */
  read(path: string): Buffer | undefined;
  /** Whether Git ignores it, or it is hidden or in another repository. */
  excludes?(path: string, isFolder: boolean): boolean;
}

/** A tree that has folders and ignore rules, as a disk has. It cannot write. */
export interface WorkTree extends Tree {
  /** Whether anything is at this path, whatever is ignored. */
  exists(path: string): boolean;
  isFolder(path: string): boolean;
  /** All that a folder holds, whatever is ignored. */
  namesIn(folder: string): string[];
  excludes(path: string, isFolder: boolean): boolean;
  /** The folders that were passed over for being repositories, since the ignore rules were last forgotten. */
  otherRepositories(): string[];
  /** The folders whose files have been judged since then, as paths from the top of the work tree. */
  foldersEntered(): string[];
  forgetIgnoreRules(): void;
  /** Changes with Git's ignore rules, attributes and filters, as far as those stand at the root or outside it. */
  rulesSignature(): string;
  /** Whether any attributes on the way to it speak of a filter. It runs no program; only Git can say more. */
  mayBeFiltered(path: string): boolean;
}

/** Changes a work tree's files. Only the loop holds one, and uses it under the work tree's lock. */
export interface Writer {
  /** Writes `next` if the file still holds `expected` (undefined: if there is none), and says whether it did. */
  replace(path: string, expected: Buffer | undefined, next: Buffer, mayProceed?: () => boolean): boolean;
  /** Removes a file if it still holds `expected`, and says whether it did. */
  remove(path: string, expected: Buffer): boolean;
  /** Renames a file or folder. The caller has made sure that nothing is at `to`. */
  move(from: string, to: string): void;
  /**
   * Makes those three survive a power cut. Until then one may be undone, though no file is ever torn. `inherited` are
   * paths at which a process that was killed may have done them.
   */
  sync(inherited?: readonly string[]): void;
  /** Throws what a write to this path would, as far as that can be known beforehand. */
  requireWritable(path: string): void;
  /** Keeps a version of a file that has nowhere else to be, and says where. */
  keepAside(path: string, bytes: Buffer): string;
  /** Whether what was kept there still is. */
  stillKeeps(keptAt: string): boolean;
  /** Removes what a killed process left. */
  sweep(): void;
  close(): Promise<void>;
}

/** The name that Git gives these bytes as a blob. gradline knows content by the SHA-1 one, in any repository. */
export function hashOf(bytes: Buffer, objectFormat = 'sha1'): string {
  return createHash(objectFormat).update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
}

/** Undefined is no file. */
export function sameBytes(a: Buffer | undefined, b: Buffer | undefined): boolean {
  return a && b ? a.equals(b) : a === b;
}
