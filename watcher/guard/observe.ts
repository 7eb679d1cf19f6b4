import { limits } from '../../schemas/model/limits.ts';
import { ownKeys } from '../../schemas/model/record.ts';
import { readContent } from '../formats/content.ts';
import { formatOf, openDocument } from '../formats/formats.ts';
import { type FileRow, flag } from '../state/files.ts';
import type { TreeState } from '../state/state.ts';
import type { Clock } from '../system/clock.ts';
import { isPlainUtf8 } from '../system/encoding.ts';
import { slicer } from '../system/slices.ts';
import { conflictCopyFault, conflictOriginalOf } from '../tree/conflict-copies.ts';
import type { Scope } from '../tree/scope.ts';
import { type FileStat, hashOf, type Tree } from '../tree/tree.ts';
import type { Seen } from './plan/verdict.ts';

/** The coarsest clock that a file system stamps its files with (FAT's). */
export const clockTickMs = 2000;

/** Brings the file table up to date with a tree, and notes which files the guard must look at. */
export class Observer {
  /** The paths whose content has changed, appeared or gone since this observer was made. */
  readonly changed = new Set<string>();

  constructor(
    private readonly tree: Tree,
    private readonly state: Pick<TreeState, 'db' | 'files' | 'bindings' | 'notices'>,
    private readonly scope: Scope,
    private readonly clock: Pick<Clock, 'now'>,
  ) {}

  /** Reads one file afresh, whatever is ignored. */
  look(path: string): Seen | undefined {
    const stat = this.tree.stat(path);
    return stat ? this.take(path, stat, this.tree.excludes?.(path, false)) : this.lose(path);
  }

  /** Takes in what gradline has just written. Such a file needs no settling. */
  wrote(path: string, bytes: Buffer): Seen | undefined {
    const seen = this.look(path);
    if (!seen?.bytes?.equals(bytes)) return undefined;
    this.state.files.update(path, { changedAt: 0 });
    return { ...seen, changedAt: 0 };
  }

  /** Takes in a file that gradline has just put at this path. */
  moved(path: string): void {
    if (this.concerns(path) && this.look(path)) this.state.files.update(path, { changedAt: 0 });
  }

  /** Takes in a removal that a change asked for. It is no part of a mass deletion. */
  removed(path: string): void {
    if (!this.look(path)) this.forget(path);
  }

  /**
   * Looks at files and folders; the empty path is everything. A named file is read even if it looks unchanged.
   * `deep` also goes into what the settings ignore, to find a record's file that was moved there.
   */
  async scan(paths: Iterable<string>, { deep = false } = {}): Promise<void> {
    const { files, bindings, db } = this.state;
    const pause = slicer();
    for (const start of paths) {
      // A record's file that has come back where Git ignores it is in no listing.
      const unseen = new Map<string, string | null>(
        start === '' ? bindings.forgottenPaths().map((path) => [path, null]) : [],
      );
      for (const page of files.signaturesUnder(start)) {
        for (const [path, signature] of page) unseen.set(path, signature);
        await pause();
      }
      const batch: [string, FileStat][] = [];
      const takeBatch = (): unknown =>
        batch.length > 0 && db.transaction(() => batch.splice(0).map(([path, stat]) => this.take(path, stat)));
      for (const [path, stat] of this.tree.list(start, deep ? () => false : this.scope.isIgnored)) {
        const isKnown = unseen.get(path) === stat.signature && path !== start;
        const isWanted = !isKnown && this.concerns(path);
        if (isKnown || isWanted) unseen.delete(path);
        if (isWanted) batch.push([path, stat]);
        const waiting = pause();
        if (waiting || batch.length >= 64) takeBatch();
        if (waiting) await waiting;
      }
      takeBatch();
      for (const path of unseen.keys()) {
        // Unlisted but there: it is ignored now, which never hides a record's file.
        if (bindings.idAt(path) || files.row(path)?.stamp || !this.tree.stat(path)) this.look(path);
        else this.forget(path);
        await pause();
      }
    }
  }

  private concerns(path: string): boolean {
    return formatOf(path) !== undefined || this.scope.layerOf(path) !== undefined;
  }

  private forget(path: string): void {
    const { files, notices, db } = this.state;
    db.transaction(() => {
      files.remove(path);
      notices.set('file', path, undefined);
    });
    this.changed.add(path);
  }

  /** A record that had this file must be looked for, and so must one whose stamp it bore. */
  private unsettle(path: string, stamp: string | null): void {
    for (const id of [this.state.bindings.idAt(path), stamp]) if (id) this.state.bindings.seek(id);
  }

  private lose(path: string): undefined {
    const { files, notices, db } = this.state;
    const row = files.present(path);
    if (!row) return undefined;
    db.transaction(() => {
      files.update(path, { goneAt: this.clock.now() });
      this.unsettle(path, row.stamp);
      notices.set('file', path, undefined);
    });
    this.changed.add(path);
    return undefined;
  }

  private take(path: string, stat: FileStat, isExcluded = false): Seen | undefined {
    const { files, bindings, notices, db } = this.state;
    const content = readContent(this.tree, path, stat);
    if (!content) return this.lose(path);
    const bytes = Buffer.isBuffer(content) ? content : undefined;
    const isGuarded = this.scope.typeOf(path) !== undefined || bindings.idAt(path) !== undefined;
    // Most notes are plain text with no stamp, which shows without parsing them.
    const isOrdinary = (text: Buffer): boolean =>
      !isGuarded && text.length <= limits.parsedFileBytes && isPlainUtf8(text) && !text.includes(ownKeys.id);
    const opened = bytes && formatOf(path) && !isOrdinary(bytes) ? openDocument(path, bytes) : undefined;
    const document = opened && 'reading' in opened ? opened : undefined;
    const trouble = Buffer.isBuffer(content) ? (opened && 'code' in opened ? opened : undefined) : content;
    const original = conflictOriginalOf(path);
    const asCopy = original !== undefined && this.scope.layerOf(original) ? conflictCopyFault(original) : undefined;
    const fault = (isGuarded || this.scope.layerOf(path) ? trouble : undefined) ?? asCopy;

    const old = files.present(path);
    const hash = bytes ? hashOf(bytes) : '';
    const now = this.clock.now();
    const isSame = old?.hash === hash;
    const isUntouched = isSame && old.signature === stat.signature;
    const needsGuard =
      isGuarded ||
      fault !== undefined ||
      document?.reading.stamp.id !== undefined ||
      notices.get('file', path) !== undefined;
    const isPending = needsGuard && (!isUntouched || old.isPending === 1);
    // A file's time can be older than its content: a save may begin between the stat and the read, and a file system
    // empties a file before it notes the time.
    const isMidSave =
      (bytes !== undefined && (bytes.length !== stat.size || (stat.size === 0 && old !== undefined && !isSame))) ||
      old?.signature === stat.signature ||
      (needsGuard && !isSame && this.tree.stat(path)?.signature !== stat.signature);
    const row: FileRow = {
      path,
      signature: stat.signature,
      isRacy: flag(now - stat.changedMs < clockTickMs),
      hash,
      blob: isSame ? old.blob : null,
      isExecutable: flag(stat.isExecutable),
      changedAt: isUntouched ? old.changedAt : isMidSave ? now : Math.min(now, stat.changedMs),
      // A file that cannot be read for the moment is still the file that it was.
      stamp: trouble ? (old?.stamp ?? null) : (document?.reading.stamp.id ?? null),
      isPending: flag(isPending),
      isHeld: flag(!bytes || (needsGuard && (isSame ? old.isHeld === 1 : true))),
      goneAt: null,
    };
    const seen = { path, stat, changedAt: row.changedAt, bytes, hash, document, fault };
    // With a row, what Git ignores would reach the index, and through the catalog a commit.
    const isPrivate = isExcluded && !isGuarded && !row.stamp;
    if (isPrivate && old) this.forget(path);
    if (isPrivate) return seen;
    if (!old || (Object.keys(row) as (keyof FileRow)[]).some((column) => row[column] !== old[column])) {
      db.transaction(() => {
        files.put(row);
        if (old && old.stamp !== row.stamp) this.unsettle(path, old.stamp);
      });
    }
    if (!isSame) this.changed.add(path);
    return seen;
  }
}
