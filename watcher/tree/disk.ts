import { existsSync, lstatSync, readdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { errorCode, unlessThrown } from '../../schemas/model/failures.ts';
import { isWorkspacePath } from '../../schemas/model/record.ts';
import { throwIfShortage } from '../../schemas/model/system-faults.ts';
import { isMissing, readRegularFile, storedPath } from '../system/read.ts';
import { GitIgnore } from './gitignore.ts';
import { folderOf, foldersAbove, isHiddenName, isLitterName } from './paths.ts';
import type { FileStat, WorkTree } from './tree.ts';

export interface DiskLocation {
  root: string;
  workTree: string;
  /** The root as a path in the work tree: empty, or ending in a slash. */
  prefix: string;
  excludeFiles: () => readonly string[];
  rulesSignature: () => string;
  mentionsFilter: (folder: string) => boolean;
  /** Whether Git's ignore rules match in any case. */
  ignoresCase?: () => boolean;
}

function toFileStat(stats: Stats): FileStat {
  const { size, mtimeMs, ctimeMs, ino } = stats;
  return {
    signature: `${size} ${mtimeMs} ${ctimeMs} ${ino}`,
    size,
    modifiedMs: mtimeMs,
    changedMs: ctimeMs,
    isExecutable: (stats.mode & 0o100) !== 0,
    isReadOnly: (stats.mode & 0o222) === 0,
    oddity: stats.isFile() ? undefined : stats.isSymbolicLink() ? 'a symbolic link' : 'not a regular file',
  };
}

const odd = (oddity: string): FileStat => ({ signature: oddity, size: 0, modifiedMs: 0, changedMs: 0, oddity });

/** The workspace's files on disk. No path leads through a symbolic link or into another repository. */
export class DiskTree implements WorkTree {
  private loadedIgnore: GitIgnore | undefined;
  private readonly repositories = new Set<string>();

  constructor(private readonly location: DiskLocation) {}

  get root(): string {
    return this.location.root;
  }

  forgetIgnoreRules(): void {
    this.loadedIgnore = undefined;
    this.repositories.clear();
  }

  otherRepositories(): string[] {
    return [...this.repositories];
  }

  foldersEntered(): string[] {
    return this.loadedIgnore?.folders ?? [];
  }

  rulesSignature(): string {
    return this.location.rulesSignature();
  }

  mayBeFiltered(path: string): boolean {
    return this.location.mentionsFilter(folderOf(path));
  }

  private absolute(path: string): string {
    return join(this.location.root, path);
  }

  /** False for a path through a link and, where the disk ignores case, for one in another spelling. */
  private isReal(path: string): boolean {
    return storedPath(this.absolute(path), this.root) === this.absolute(path);
  }

  private lstat(path: string): Stats | undefined {
    try {
      const stats =
        path === '' || isWorkspacePath(path) ? lstatSync(this.absolute(path), { throwIfNoEntry: false }) : undefined;
      return stats && this.isReal(stats.isSymbolicLink() ? folderOf(path) : path) ? stats : undefined;
    } catch (error) {
      if (isMissing(error) || errorCode(error) === 'ELOOP') return undefined;
      throw error;
    }
  }

  /** Whether this one step of a path is none of the workspace's business. */
  private excludesStep(path: string, isFolder: boolean): boolean {
    const { workTree, prefix, excludeFiles, ignoresCase } = this.location;
    this.loadedIgnore ??= new GitIgnore(workTree, excludeFiles(), ignoresCase?.());
    const name = path.slice(path.lastIndexOf('/') + 1);
    if (isHiddenName(name) || this.loadedIgnore.ignores(prefix + path, isFolder)) return true;
    if (!isFolder) return isLitterName(name);
    const isRepository = existsSync(join(this.absolute(path), '.git'));
    if (isRepository) this.repositories.add(path);
    return isRepository;
  }

  /** Whether the repository around the workspace ignores all of it. `excludes` counts from the root, and does not ask. */
  isRootIgnored(): boolean {
    const { workTree, prefix, excludeFiles, ignoresCase } = this.location;
    if (prefix === '') return false;
    const rules = new GitIgnore(workTree, excludeFiles(), ignoresCase?.());
    return foldersAbove(`${prefix}_`).some((folder) => folder !== '' && rules.ignores(folder, true));
  }

  excludes(path: string, isFolder: boolean): boolean {
    return path !== '' && (this.excludes(folderOf(path), true) || this.excludesStep(path, isFolder));
  }

  *list(path: string, skips: (path: string) => boolean): Iterable<[string, FileStat]> {
    // If its folder cannot be entered, a listing of that folder reports it.
    const stats = unlessThrown(() => this.lstat(path));
    if (!stats || this.excludes(path, stats.isDirectory()) || (path !== '' && skips(path))) return;
    if (stats.isDirectory()) yield* this.walk(path, skips);
    else yield [path, toFileStat(stats)];
  }

  private *walk(folder: string, skips: (path: string) => boolean): Iterable<[string, FileStat]> {
    const absolute = this.absolute(folder);
    try {
      for (const name of readdirSync(absolute)) {
        const path = folder === '' ? name : `${folder}/${name}`;
        if (isHiddenName(name) || skips(path)) continue;
        const stats = lstatSync(`${absolute}/${name}`, { throwIfNoEntry: false });
        if (!stats && name.includes('\ufffd')) yield [path, odd('named in an encoding other than UTF-8')];
        if (!stats || this.excludesStep(path, stats.isDirectory())) continue;
        if (stats.isDirectory()) yield* this.walk(path, skips);
        else yield [path, toFileStat(stats)];
      }
    } catch (error) {
      throwIfShortage(error);
      if (!isMissing(error)) yield [folder || '.', odd(`a folder that cannot be read (${errorCode(error)})`)];
    }
  }

  stat(path: string): FileStat | undefined {
    try {
      const stats = this.lstat(path);
      return stats && !stats.isDirectory() ? toFileStat(stats) : undefined;
    } catch (error) {
      throwIfShortage(error);
      return odd(`in a folder that cannot be read (${errorCode(error)})`);
    }
  }

  read(path: string): Buffer | undefined {
    return readRegularFile(this.absolute(path));
  }

  exists(path: string): boolean {
    return this.lstat(path) !== undefined;
  }

  isFolder(path: string): boolean {
    return this.lstat(path)?.isDirectory() ?? false;
  }

  namesIn(folder: string): string[] {
    return unlessThrown(() => (this.isFolder(folder) ? readdirSync(this.absolute(folder)) : [])) ?? [];
  }

  /** The deepest of a path's folders that exists; undefined if that is a link or a file. */
  realFolderAbove(path: string): string | undefined {
    for (let folder = folderOf(path); ; folder = folderOf(folder)) {
      if (this.isFolder(folder)) return folder;
      if (folder === '' || this.exists(folder)) return undefined;
    }
  }
}
