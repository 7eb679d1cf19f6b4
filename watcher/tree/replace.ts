import {
  accessSync,
  appendFileSync,
  chmodSync,
  chownSync,
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { errorCode } from '../../schemas/model/failures.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { isWorkspacePath } from '../../schemas/model/record.ts';
import { linkIfAbsent, syncFolder, withTempFile, writeDurably } from '../system/durable.ts';
import { canReplaceOpenFile, onceLetGo } from '../system/held.ts';
import { isMissing, readFlags, readWhole } from '../system/read.ts';
import type { DiskTree } from './disk.ts';
import { foldersAbove } from './paths.ts';
import { hashOf, type Writer } from './tree.ts';

/** How long a replaced file is watched after its last change, and the least that a process about to exit waits. */
const watchMs = 3000;
const lingerMs = 40;
const pollMs = 20;
const maxWatched = 128;

/** A file that has been renamed over, and that some other program may still have open. */
interface Displaced {
  path: string;
  fd: number;
  /** What it held when last looked at, and what was put in its place. */
  seen: Buffer;
  written: Buffer;
  modifiedMs: number;
  activeAt: number;
}

/**
 * Replaces users' files without losing what another program writes at the same moment.
 *
 * RACE: a program that renames its own version into place in the microseconds between our last look and our rename
 * loses that save, as does one that keeps the old file open and first writes to it after `watchMs`.
 */
export class Replacer implements Writer {
  private displaced: Displaced[] = [];
  private readonly unsynced = new Set<string>();
  private timer: NodeJS.Timeout | undefined;
  private readonly scratch: string;
  /** Two mounts of one disk, as a sandbox makes them, show only when a rename between them fails. */
  private isMountedApart = false;

  constructor(
    private readonly tree: DiskTree,
    private readonly stateDir: string,
    /** Told when a racing writer's version could not go back into the file, and where it was kept. */
    private readonly onRescue: (path: string, keptAt: string) => void,
  ) {
    this.scratch = join(stateDir, 'tmp');
  }

  /** Temporary files stay out of the work tree, where `git add` could pick them up, unless that is another disk. */
  private tempFolderFor(folder: string): string {
    mkdirSync(this.scratch, { recursive: true });
    return !this.isMountedApart && statSync(this.scratch).dev === statSync(folder).dev ? this.scratch : folder;
  }

  sweep(): void {
    rmSync(this.scratch, { recursive: true, force: true });
  }

  keepAside(path: string, bytes: Buffer): string {
    // Named by its content, so that work which is repeated keeps one copy.
    const keptAt = join(this.stateDir, 'rescued', `${hashOf(bytes).slice(0, 12)}-${basename(path).slice(-60)}`);
    writeDurably(keptAt, bytes);
    return keptAt;
  }

  stillKeeps(keptAt: string): boolean {
    return existsSync(keptAt);
  }

  /** No path leads through a symbolic link. */
  private absolute(path: string): string {
    if (isWorkspacePath(path) && this.tree.realFolderAbove(path) !== undefined) return join(this.tree.root, path);
    throw new Problem(
      'unwritable',
      `${path} is not in a real folder of the workspace.`,
      'Links to folders are not followed.',
    );
  }

  requireWritable(path: string): void {
    this.absolute(path);
    accessSync(join(this.tree.root, this.tree.realFolderAbove(path) ?? ''), constants.W_OK);
  }

  remove(path: string, expected: Buffer): boolean {
    const target = this.absolute(path);
    return onceLetGo(path, () => {
      if (!this.tree.stat(path) || !this.tree.read(path)?.equals(expected)) return false;
      rmSync(target);
      this.noteUnsynced(path);
      return true;
    });
  }

  move(from: string, to: string): void {
    const [source, target] = [this.absolute(from), this.absolute(to)];
    mkdirSync(dirname(target), { recursive: true });
    // In a new folder that a power cut then undoes, the file would have no name left.
    this.sync([to]);
    onceLetGo(from, () => renameSync(source, target));
    for (const end of [from, to]) this.noteUnsynced(end);
  }

  /** Any folder on the way may be new, also from a process that died before it could sync. */
  private noteUnsynced(path: string): void {
    for (const folder of foldersAbove(path)) this.unsynced.add(join(this.tree.root, folder));
  }

  sync(inherited: readonly string[] = []): void {
    for (const path of inherited) this.noteUnsynced(path);
    for (const folder of this.unsynced) {
      if (existsSync(folder)) syncFolder(folder);
      this.unsynced.delete(folder);
    }
  }

  replace(path: string, expected: Buffer | undefined, next: Buffer, mayProceed = (): boolean => true): boolean {
    const target = this.absolute(path);
    const folder = dirname(target);
    if (!expected) mkdirSync(folder, { recursive: true });
    try {
      const isDone = withTempFile(
        this.tempFolderFor(folder),
        next,
        expected ? 0o600 : 0o666,
        (temp) =>
          mayProceed() &&
          (expected ? onceLetGo(path, () => this.swap(path, temp, expected, next)) : linkIfAbsent(temp, target)),
      );
      if (isDone) this.noteUnsynced(path);
      return isDone;
    } catch (error) {
      if (isMissing(error)) return false;
      if (errorCode(error) !== 'EXDEV' || this.isMountedApart) throw error;
      this.isMountedApart = true;
      return this.replace(path, expected, next, mayProceed);
    }
  }

  private swap(path: string, temp: string, expected: Buffer, next: Buffer): boolean {
    const target = join(this.tree.root, path);
    const fd = openSync(target, readFlags);
    let isOursToClose = true;
    try {
      const stats = fstatSync(fd);
      if ((stats.mode & 0o222) === 0) throw new Problem('unwritable', 'The file is read-only.', 'Make it writable.');
      const made = statSync(temp);
      if (made.uid !== stats.uid || made.gid !== stats.gid) {
        try {
          chownSync(temp, stats.uid, stats.gid);
        } catch {
          // Only root may give a file away; an editor that saves by rename changes the owner too.
        }
      }
      chmodSync(temp, stats.mode & 0o7777);
      if (!readWhole(fd).equals(expected) || lstatSync(target).ino !== stats.ino) return false;
      if (!canReplaceOpenFile) {
        // Nobody can be writing to it there either, if the rename succeeds.
        isOursToClose = false;
        closeSync(fd);
        renameSync(temp, target);
        return true;
      }
      renameSync(temp, target);
      isOursToClose = false;
      this.displaced.push({ path, fd, seen: expected, written: next, modifiedMs: -1, activeAt: Date.now() });
      this.timer ??= setInterval(() => this.carryOver(watchMs), pollMs).unref();
      if (this.displaced.length > maxWatched) this.retire(this.displaced.splice(0, 1));
      return true;
    } finally {
      if (isOursToClose) closeSync(fd);
    }
  }

  private retire(files: Displaced[]): void {
    for (const file of files) {
      this.carry(file);
      closeSync(file.fd);
    }
  }

  /** Brings over what was written to the replaced files, and lets go of those that have been still for `stillMs`. */
  private carryOver(stillMs: number): void {
    for (const file of [...this.displaced]) this.carry(file);
    const isStill = ({ activeAt }: Displaced): boolean => Date.now() - activeAt >= stillMs;
    const still = this.displaced.filter(isStill);
    this.displaced = this.displaced.filter((file) => !still.includes(file));
    this.retire(still);
    if (this.displaced.length > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private carry(file: Displaced): void {
    const { mtimeMs, size } = fstatSync(file.fd);
    if (mtimeMs === file.modifiedMs && size === file.seen.length) return;
    const now = readWhole(file.fd);
    // An empty file is a writer between truncating and writing.
    if (now.length === 0) return;
    try {
      if (!now.equals(file.seen)) {
        this.putBack(file, now);
        Object.assign(file, { seen: now, activeAt: Date.now() });
      }
      file.modifiedMs = mtimeMs;
    } catch {
      file.activeAt = Date.now(); // The disk is full or worse. The old file stays open, and this is tried again.
    }
  }

  private putBack(file: Displaced, now: Buffer): void {
    const target = join(this.tree.root, file.path);
    // What fills an empty file is a whole save, and no addition to what was put in its place.
    const isAppended = file.seen.length > 0 && now.subarray(0, file.seen.length).equals(file.seen);
    if (isAppended && lstatSync(target, { throwIfNoEntry: false })?.isFile()) {
      const tail = now.subarray(file.seen.length);
      appendFileSync(target, tail, { flush: true });
      file.written = Buffer.concat([file.written, tail]);
    } else if (this.replace(file.path, file.written, now)) {
      // Theirs is the later save, so it stands, and the next pass guards it like any other.
      file.written = now;
      this.sync();
    } else {
      this.onRescue(file.path, this.keepAside(file.path, now));
    }
  }

  /** Waits briefly for writers that were under way, then lets go of everything. */
  async close(): Promise<void> {
    for (let round = 0; round < 50 && this.displaced.length > 0; round++) {
      this.carryOver(lingerMs);
      if (this.displaced.length > 0) await delay(5);
    }
    this.carryOver(0);
  }
}
