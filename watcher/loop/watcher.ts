import { type FSWatcher as NodeWatcher, statSync, watch as watchFolder } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { FSWatcher } from 'chokidar';
import { errorCode, unlessThrown } from '../../schemas/model/failures.ts';
import { faultOf } from '../../schemas/model/notice.ts';
import { toProblem } from '../../schemas/model/problem.ts';
import { say } from '../../schemas/model/remedy.ts';
import { reftableIn, usesReftable } from '../git/refs.ts';
import { signatureOf } from '../git/repository.ts';
import { hasBranchMoved, lookEveryMs } from '../guard/trailers.ts';
import { watchFolders } from './file-events.ts';
import { followEvents } from './ledger-events.ts';
import type { Loop } from './loop.ts';
import type { DiskParts } from './open.ts';
import { blindRescanMs, Schedule } from './schedule.ts';

const afterGitMs = 50;

/** Feeds the schedule with what happens to files, Git and the ledger, and wakes it when it is due. */
export class Watcher {
  readonly schedule: Schedule;
  private readonly parts: DiskParts;
  private readonly stopping = new AbortController();
  private files: FSWatcher | undefined;
  private readonly git: NodeWatcher[] = [];
  private timer: NodeJS.Timeout | undefined;
  private branchTimer: NodeJS.Timeout | undefined;
  private timerAt = Number.POSITIVE_INFINITY;
  private running: Promise<void> | undefined;
  private following: Promise<void> | undefined;
  /** The ignore settings under which the folders to watch were chosen. */
  private watchedFor = '';

  constructor(private readonly loop: Loop<DiskParts>) {
    this.parts = loop.parts;
    this.schedule = new Schedule(loop);
  }

  /** Resolves after the first pass. */
  async start(): Promise<void> {
    const { state, place } = this.parts;
    state.notices.setGeneral('watch', undefined);
    this.parts.gates.isWatching = true;
    this.running = this.watchFiles().then(() => this.schedule.work());
    try {
      const { gitDir } = place.repository;
      for (const folder of usesReftable(place.repository) ? [gitDir, reftableIn(gitDir)] : [gitDir])
        this.git.push(watchFolder(folder, () => this.want(afterGitMs)).on('error', (error) => this.goBlind(error)));
    } catch (error) {
      this.goBlind(error);
    }
    await this.running;
    this.running = undefined;
    this.loop.onProgress = () => this.setTimer();
    this.following = this.follow();
    // A fetch, a push or another worktree moves the default branch without touching this one's Git folder.
    this.branchTimer = setInterval(() => unlessThrown(() => hasBranchMoved(this.parts)) && this.want(0), lookEveryMs);
    this.setTimer();
  }

  private async watchFiles(): Promise<void> {
    const { config, place } = this.parts;
    // After a repair, or a visit to a branch that lacks it, the root is a new folder under the old name.
    const root = statSync(place.root, { throwIfNoEntry: false });
    const link = place.repository.ownBranch && signatureOf(join(place.root, '.git'));
    const wanted = JSON.stringify([config.current().settings.ignore, link, root?.ino]);
    if (this.watchedFor === wanted) return;
    const previous = this.files;
    this.watchedFor = wanted;
    this.files = await watchFolders(
      this.parts,
      (path) => this.mark(path),
      (error) => this.goBlind(error),
    );
    await previous?.close();
    this.schedule.rescan();
  }

  private goBlind(error: unknown): void {
    if (errorCode(error) === 'ENOENT') return;
    this.schedule.rescan({ isBlind: true });
    const message = say`Saves are found by scanning every ${blindRescanMs / 1000} s, since some folders cannot be watched. ${toProblem(error).sentence} Then start the watcher again.`;
    // On a full disk not even this can be kept, and the next pass says so.
    unlessThrown(() => this.parts.state.notices.setGeneral('watch', faultOf('watch_failed', message)));
    this.setTimer();
  }

  private mark(path: string): void {
    if (basename(path) === '.gitignore') this.watchedFor = '';
    this.schedule.mark(path);
    this.setTimer();
  }

  private want(afterMs: number): void {
    this.schedule.want(afterMs);
    this.setTimer();
  }

  private setTimer(): void {
    if (this.running || this.stopping.signal.aborted) return;
    const { dueAt } = this.schedule;
    if (dueAt >= this.timerAt) return;
    clearTimeout(this.timer);
    this.timerAt = dueAt;
    this.timer = setTimeout(() => this.wake(), Math.max(0, dueAt - this.parts.clock.now()));
  }

  private wake(): void {
    this.timerAt = Number.POSITIVE_INFINITY;
    this.running = this.schedule
      .work()
      .then(() => (this.schedule.failure ? undefined : this.watchFiles()))
      .catch(() => this.schedule.rescan({ isBlind: true }))
      .finally(() => {
        this.running = undefined;
        this.setTimer();
      });
  }

  /** The pass reads the ledger's events, and says why if it is away. This only wakes it. */
  private follow(): Promise<void> {
    return followEvents(this.parts, this.stopping.signal, {
      onNews: async () => {
        const { restMs } = this.schedule;
        this.want(restMs);
        if (restMs > 0) await delay(restMs);
      },
      onAbsence: () => this.parts.state.notices.get('ledger') ?? this.want(0),
    });
  }

  /** Finishes the work under way and, unless told not to, what is waiting. */
  async stop({ finishes = true } = {}): Promise<void> {
    this.stopping.abort();
    clearTimeout(this.timer);
    clearInterval(this.branchTimer);
    await this.running;
    for (const watcher of this.git) watcher.close();
    await Promise.all([this.files?.close(), this.following]);
    try {
      if (!finishes) return;
      this.parts.state.notices.setGeneral('watch', undefined);
      await this.schedule.finish();
    } finally {
      this.parts.gates.stop();
    }
  }
}
