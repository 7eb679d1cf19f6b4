import { type FSWatcher as NodeWatcher, watch as watchFolder } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { FSWatcher } from 'chokidar';
import type { Notice } from '../../schemas/model/notice.ts';
import { errorCode, toProblem } from '../../schemas/model/problem.ts';
import { sentence } from '../guard/plan/explain.ts';
import { isHiddenName, isLitterName, toWorkspacePath } from '../tree/paths.ts';
import type { Engine } from './engine.ts';
import { watchFolders } from './file-events.ts';

const rescanMs = 60_000;
const maxRescanMs = 600_000;
const restPerScan = 400;
/** Without file events, the rescan is all there is. */
const blindRescanMs = 2000;
/** Lets the steps of one save (truncate, write, rename) arrive together. */
const gatherMs = 5;
/** This many events at once may have overflowed the kernel's queue, which drops the rest without a word. */
const burstEvents = 1000;
const afterBurstMs = 500;
const compactRestMs = 10;
const maxRestMs = 50;
const failureRetryMs = 2000;
const longPollMs = 30_000;

/** Runs passes when files, Git or the ledger change. Events only mark work; one loop does it. */
export class Watcher {
  /** Why passes are failing, if they are. Kept in memory, since the disk may be what fails. */
  failure: Notice | undefined;
  private readonly dirty = new Set<string>();
  private readonly stopping = new AbortController();
  private files: FSWatcher | undefined;
  private git: NodeWatcher | undefined;
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Number.POSITIVE_INFINITY;
  private running: Promise<void> | undefined;
  private following: Promise<void> | undefined;
  private wantedAt: number | undefined;
  private rescanAt = 0;
  private retryAt = 0;
  /** Under a stream of operations, the passes that follow the ledger rest in between. A save does not wait for that. */
  private restEndsAt = 0;
  private compactAt = Number.POSITIVE_INFINITY;
  private events = 0;
  private isBlind = false;
  private watchedFor = '';

  constructor(private readonly engine: Engine) {}

  /** Resolves after the first pass. */
  async start(): Promise<void> {
    const { engine } = this;
    engine.state.notices.setGeneral('watch', undefined);
    this.running = this.watchFiles().then(() => this.work());
    try {
      this.git = watchFolder(engine.place.repository.gitDir, () => this.want(50)).on('error', (error) =>
        this.goBlind(error),
      );
    } catch (error) {
      this.goBlind(error);
    }
    await this.running;
    this.running = undefined;
    engine.onProgress = () => this.schedule();
    this.following = this.follow();
    this.schedule();
  }

  private async watchFiles(): Promise<void> {
    const previous = this.files;
    this.watchedFor = JSON.stringify(this.engine.scope.settings.ignore);
    this.files = await watchFolders(
      this.engine,
      (path) => this.mark(path),
      (error) => this.goBlind(error),
    );
    await previous?.close();
  }

  private goBlind(error: unknown): void {
    if (errorCode(error) === 'ENOENT') return;
    this.isBlind = true;
    this.rescanAt = 0;
    const message = `Some folders cannot be watched (${toProblem(error).message}), so saves are found by scanning every ${blindRescanMs / 1000} s. \`gradline doctor\` has the remedy.`;
    this.engine.state.notices.setGeneral('watch', { code: 'watch_failed', message });
    this.schedule();
  }

  private mark(absolute: string): void {
    const name = basename(absolute);
    const path = toWorkspacePath(this.engine.place.root, absolute);
    if (name === '.gitignore') this.watchedFor = '';
    else if (path !== '' && (isHiddenName(name) || isLitterName(name))) return;
    if (++this.events > burstEvents) this.rescanAt = Date.now() + afterBurstMs;
    this.dirty.add(path.startsWith('../') ? '' : path);
    this.want(gatherMs);
  }

  private want(afterMs: number): void {
    this.wantedAt = Math.min(this.wantedAt ?? Number.POSITIVE_INFINITY, Date.now() + afterMs);
    this.schedule();
  }

  private get restMs(): number {
    return Math.max(0, this.restEndsAt - performance.now());
  }

  private get passAt(): number {
    return Math.min(
      this.wantedAt ?? this.rescanAt,
      Math.max(this.engine.passDueAt ?? this.rescanAt, this.restMs > 0 ? Date.now() + this.restMs : 0),
      this.rescanAt,
    );
  }

  private schedule(): void {
    if (this.running || this.stopping.signal.aborted) return;
    const at = this.failure
      ? this.retryAt
      : Math.min(this.passAt, this.compactAt, this.engine.commitDueAt ?? this.rescanAt);
    if (at >= this.timerAt) return;
    clearTimeout(this.timer);
    this.timerAt = at;
    this.timer = setTimeout(
      () => {
        this.timerAt = Number.POSITIVE_INFINITY;
        this.running = this.work().finally(() => {
          this.running = undefined;
          this.schedule();
        });
      },
      Math.max(0, at - Date.now()),
    );
  }

  private async work(): Promise<void> {
    const { engine } = this;
    try {
      if (this.failure || this.passAt <= Date.now()) await engine.exclusively(() => this.pass());
      if (this.watchedFor !== JSON.stringify(engine.scope.settings.ignore)) {
        await this.watchFiles();
        this.rescanAt = 0;
      }
      if ((engine.commitDueAt ?? Number.POSITIVE_INFINITY) <= Date.now())
        await engine.exclusively(() => engine.commit({}));
      if (this.compactAt <= Date.now()) await this.compact();
      if (this.failure)
        engine.report({ event: 'cleared', path: '.', code: this.failure.code, message: 'working again' });
      this.failure = undefined;
    } catch (error) {
      const problem = toProblem(error);
      if (process.env.GRADLINE_DEBUG) console.error(error);
      const notice: Notice = {
        path: '.',
        line: 1,
        code: 'unwritable',
        message: `The watcher cannot work, and keeps trying. ${sentence(problem)}`,
      };
      if (notice.message !== this.failure?.message) engine.report({ event: 'notice', ...notice });
      this.failure = notice;
      this.rescanAt = 0;
      this.retryAt = Date.now() + failureRetryMs;
    }
  }

  private async pass(): Promise<void> {
    const paths = [...this.dirty];
    if (this.rescanAt <= Date.now()) {
      paths.push('');
      this.rescanAt = Date.now() + (this.isBlind ? blindRescanMs : rescanMs);
    }
    this.dirty.clear();
    this.events = 0;
    this.wantedAt = undefined;
    const [startedAt, plannedAt] = [Date.now(), this.rescanAt];
    await this.engine.pass({ paths });
    this.restEndsAt = performance.now() + Math.min(maxRestMs, 4 * (Date.now() - startedAt));
    if (paths.length > 0) this.compactAt = Date.now() + compactRestMs;
    // In a large workspace scans are spaced out, so that an idle watcher stays idle. A burst may have asked for one sooner.
    const restMs = Math.min(maxRescanMs, (Date.now() - startedAt) * restPerScan);
    if (paths.includes('') && !this.isBlind && this.rescanAt === plannedAt)
      this.rescanAt = Math.max(plannedAt, startedAt + restMs);
  }

  private async compact(): Promise<void> {
    const { engine } = this;
    const hasMore = await engine.exclusively(async () => (await engine.knowledge()).compact());
    this.compactAt = hasMore ? Date.now() + compactRestMs : Number.POSITIVE_INFINITY;
  }

  /** Waits on the ledger's events. The pass reads them; this only wakes it. */
  private async follow(): Promise<void> {
    const { signal } = this.stopping;
    let after = this.engine.state.mirror.position.seq;
    let isAway = false;
    while (!signal.aborted) {
      try {
        const { head } = await this.engine.ledger.listEvents(
          { after, limit: 1, wait_ms: isAway ? 0 : longPollMs },
          { signal },
        );
        if (head.seq !== after || isAway) this.want(this.restMs);
        isAway = false;
        after = head.seq;
        if (this.restMs > 0) await delay(this.restMs);
      } catch {
        isAway = true;
        // The pass says why the ledger is away.
        if (!this.engine.state.notices.get('ledger')) this.want(0);
        await delay(failureRetryMs, undefined, { signal }).catch(() => undefined);
      }
    }
  }

  /** Finishes the pass under way, then commits what is waiting, so that stopping leaves nothing behind. */
  async stop(): Promise<void> {
    const { engine } = this;
    this.stopping.abort();
    clearTimeout(this.timer);
    await this.running;
    this.git?.close();
    await Promise.all([this.files?.close(), this.following]);
    if (this.failure) return;
    await engine.exclusively(async () => {
      await engine.pass({ paths: this.dirty });
      if (engine.commitDueAt !== undefined) await engine.commit({});
    });
  }
}
