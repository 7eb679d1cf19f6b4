import { randomUUID } from 'node:crypto';
import { copyFileSync, existsSync, readdirSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { asProblem } from '../../schemas/model/problem.ts';
import { linkIfAbsent, syncFolder, tempNamePattern, withTempFile, writeDurably } from '../system/durable.ts';
import { removeFile, renameOver } from '../system/held.ts';
import { readTextIfExists } from '../system/read.ts';
import { reflogMark, rewritingCommand, runningCommands } from './activity.ts';
import { headEntries, indexEntries, pathspecs, sameEntry, type TreeEntry, tipOf, treeEntries } from './entries.ts';
import { type GitOptions, offline, runGit, tryGit, withSettings } from './program.ts';
import { currentBranch, refPatience } from './refs.ts';
import { type Repository, signatureOf } from './repository.ts';

const intentSchema = z.object({
  ref: z.string(),
  parent: z.string().optional(),
  commit: z.string(),
  subject: z.string(),
  /** The paths that differ between the two, from the top of the work tree. */
  paths: z.array(z.string()),
  /** What the commit has there. No ref keeps it yet, so `git gc` may take it. Release 0.1.0 wrote none. */
  entries: z.array(z.tuple([z.string(), z.object({ mode: z.string(), oid: z.string() }).nullish()])).optional(),
  /** What index.lock holds while it is ours. */
  nonce: z.string(),
});
type Intent = z.infer<typeof intentSchema>;

type Changes = ReadonlyMap<string, TreeEntry | undefined>;

export interface Publication extends Pick<Intent, 'ref' | 'parent' | 'commit' | 'subject'> {
  changes: Changes;
  /** The index as it was when the changes were chosen. */
  indexSignature: string;
}

const copyPrefix = 'index.gradline-';

/**
 * Moves a branch to a commit that has been built, beside a user's own Git: journal, take index.lock, recheck, put the
 * index in place, move the ref, unlock. The index goes first. A user's commit that then overtakes ours carries our
 * change along; in the other order it would read the old index and silently undo it.
 */
export class Publisher {
  private readonly journal: string;
  private readonly index: string;
  private readonly lock: string;

  constructor(
    private readonly repository: Repository,
    stateDir: string,
  ) {
    this.journal = join(stateDir, 'commit.json');
    this.index = join(repository.gitDir, 'index');
    this.lock = `${this.index}.lock`;
  }

  /** Runs a command that writes, and has Git sync what it wrote. */
  private write(args: readonly string[], options?: GitOptions): Promise<Buffer> {
    return runGit(
      this.repository.workTree,
      [...withSettings('core.fsync=index,reference', ...refPatience), ...args],
      options,
    );
  }

  /** Compare and swap. False if the ref is no longer at `parent`. */
  async moveRef({ ref, parent, commit, subject }: Omit<Publication, 'changes' | 'indexSignature'>): Promise<boolean> {
    try {
      await this.write(['update-ref', '--create-reflog', '-m', `${reflogMark} ${subject}`, ref, commit, parent ?? '']);
      return true;
    } catch (error) {
      const tip = await tipOf(this.repository.workTree, ref);
      if (tip === parent) throw error;
      return tip === commit;
    }
  }

  /** False if Git got there first, in which case nothing has changed. */
  async publish({ changes, indexSignature, ...target }: Publication): Promise<boolean> {
    const nonce = `gradline ${randomUUID()}\n`;
    const intent: Intent = { ...target, paths: [...changes.keys()], entries: [...changes], nonce };
    writeDurably(this.journal, JSON.stringify(intent));
    let isIndexAhead = false;
    try {
      if (!this.takeLock(intent)) return false;
      const isAsChosen = currentBranch(this.repository) === intent.ref && signatureOf(this.index) === indexSignature;
      if (!isAsChosen || (await tipOf(this.repository.workTree, intent.ref)) !== intent.parent) return false;
      await this.putIndex(intent, changes);
      isIndexAhead = true;
      isIndexAhead = !(await this.moveRef(intent));
      return !isIndexAhead;
    } finally {
      try {
        if (isIndexAhead) await this.alignIndex(intent, changes);
      } finally {
        this.unlock(intent);
      }
      // Last, since it is the only proof that the lock is ours.
      removeFile(this.journal);
    }
  }

  /** Never under a running `git pull` or the like: meeting a lock between two of its steps, it would stop half way. */
  private takeLock({ nonce }: Intent): boolean {
    const { repository, lock } = this;
    const isTaken = withTempFile(
      repository.gitDir,
      nonce,
      0o666,
      (temp) => !rewritingCommand(runningCommands(repository)) && linkIfAbsent(temp, lock),
    );
    if (isTaken) syncFolder(repository.gitDir);
    return isTaken;
  }

  private unlock({ nonce }: Intent): void {
    if (this.isLockOurs(nonce)) removeFile(this.lock);
  }

  private isLockOurs(nonce: string): boolean {
    return (
      statSync(this.lock, { throwIfNoEntry: false })?.size === nonce.length && readTextIfExists(this.lock) === nonce
    );
  }

  private async putIndex({ commit }: Intent, entries: Changes): Promise<void> {
    const noObject = '0'.repeat(commit.length);
    const copy = join(this.repository.gitDir, copyPrefix + randomUUID());
    try {
      if (existsSync(this.index)) {
        copyFileSync(this.index, copy);
        // Git distrusts entries as new as the index itself, and a fresh time would hide those from it.
        const seconds = Math.floor(statSync(this.index).mtimeMs / 1000);
        utimesSync(copy, seconds, seconds);
      }
      // By object id, never by path: the file may already hold something that the guard has not seen.
      const input = [...entries]
        .map(([path, entry]) => `${entry?.mode ?? 0} ${entry?.oid ?? noObject}\t${path}\0`)
        .join('');
      const env = { GIT_INDEX_FILE: copy };
      await this.write(['update-index', '-z', '--index-info'], { input, env });
      // Entries made that way have no file times, and some Git commands take such a file for a changed one.
      const written = [...entries].filter(([, entry]) => entry).map(([path]) => path);
      if (written.length > 0) await this.write(['add', '--refresh', ...pathspecs(written)], { env, accept: [1, 128] });
      renameOver(copy, this.index);
      syncFolder(this.repository.gitDir);
    } finally {
      removeFile(copy);
    }
  }

  /** Takes what a commit that never landed put into the index back out, so that it does not look staged. */
  private async alignIndex(intent: Intent, ours: Changes): Promise<void> {
    const [{ workTree }, { paths }] = [this.repository, intent];
    const [index, head] = await Promise.all([indexEntries(workTree, paths), headEntries(workTree, paths)]);
    const left = paths.filter(
      (path) => sameEntry(index.get(path), ours.get(path)) && !sameEntry(index.get(path), head.get(path)),
    );
    if (left.length > 0) await this.putIndex(intent, new Map(left.map((path) => [path, head.get(path)])));
  }

  /** A ref's lock that holds our commit's id is ours, and HEAD's lock was then taken with it. */
  private removeRefLocks({ ref, commit }: Intent): void {
    const refLock = join(this.repository.commonDir, `${ref}.lock`);
    if (readTextIfExists(refLock)?.trim() !== commit) return;
    removeFile(refLock);
    const headLock = join(this.repository.gitDir, 'HEAD.lock');
    if (readTextIfExists(headLock) === '') removeFile(headLock);
  }

  /** Whether the repository still has the commit, and all that it adds. */
  private async isWhole({ commit, parent }: Intent): Promise<boolean> {
    const args = ['rev-list', '--objects', '--quiet', commit, ...(parent ? [`^${parent}`] : []), '--'];
    return (await tryGit(this.repository.workTree, args, offline)).status === 0;
  }

  /** Finishes what a killed process began. Call it under the work tree's lock. */
  async recover(): Promise<void> {
    const text = readTextIfExists(this.journal);
    if (text === undefined) return;
    const intent = unlessThrown(() => intentSchema.parse(JSON.parse(text)));
    // A damaged one proves nothing, and must not stop every later commit.
    if (!intent) return removeFile(this.journal);
    const { workTree, gitDir } = this.repository;
    const wasLocked = this.isLockOurs(intent.nonce);
    if (!wasLocked && !this.takeLock(intent)) return;
    try {
      for (const name of readdirSync(gitDir))
        if (name.startsWith(copyPrefix) || tempNamePattern.test(name)) removeFile(join(gitDir, name));
      this.removeRefLocks(intent);
      const { ref, commit, paths, entries } = intent;
      const isWhole = await this.isWhole(intent);
      const ours: Changes = entries
        ? new Map(entries.map(([path, entry]) => [path, entry ?? undefined]))
        : await treeEntries(workTree, isWhole ? commit : undefined, paths);
      const index = await indexEntries(workTree, paths);
      const isIndexInPlace = paths.every((path) => sameEntry(index.get(path), ours.get(path)));
      const mayLand = isWhole && isIndexInPlace && currentBranch(this.repository) === ref;
      // The files are still on disk, so what cannot land is committed anew.
      const isLanded = mayLand && (await this.moveRef(intent).catch(asProblem)) === true;
      if (!isLanded) await this.alignIndex(intent, ours);
    } finally {
      this.unlock(intent);
    }
    removeFile(this.journal);
  }
}
