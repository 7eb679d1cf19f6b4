import { faultOf, type Notice, sameFault } from '../../schemas/model/notice.ts';
import { toProblem } from '../../schemas/model/problem.ts';
import { say } from '../../schemas/model/remedy.ts';
import type { Loop } from './loop.ts';

const never = Number.POSITIVE_INFINITY;
const rescanMs = 60_000;
const maxRescanMs = 600_000;
const restPerScan = 400;
/** Without file events, the rescan is all there is. */
export const blindRescanMs = 2000;
/** Lets the steps of one save (truncate, write, rename) arrive together. */
const gatherMs = 5;
/** This many events at once may have overflowed the kernel's queue, which drops the rest without a word. */
const burstEvents = 1000;
const afterBurstMs = 500;
const maxRestMs = 50;
export const failureRetryMs = 2000;

/** When the loop works. Events only mark work here; whoever owns a timer calls `work` at `dueAt`. */
export class Schedule {
  /** Why passes are failing, if they are. It is not stored, since the disk may be what fails. */
  failure: Notice | undefined;
  private readonly dirty = new Set<string>();
  private events = 0;
  private wantedAt = never;
  private rescanAt = 0;
  private retryAt = 0;
  /** Under a stream of operations, the passes that follow the ledger rest in between. A save does not wait for that. */
  private restEndsAt = 0;
  private isBlind = false;

  constructor(private readonly loop: Loop) {}

  private get now(): number {
    return this.loop.parts.clock.now();
  }

  /** A file or folder may have changed. */
  mark(path: string): void {
    if (++this.events > burstEvents) this.rescanAt = this.now + afterBurstMs;
    this.dirty.add(path);
    this.want(gatherMs);
  }

  want(afterMs: number): void {
    this.wantedAt = Math.min(this.wantedAt, this.now + afterMs);
  }

  /** Events may have been missed: just now, or from now on. */
  rescan({ isBlind = false } = {}): void {
    this.isBlind ||= isBlind;
    this.rescanAt = 0;
  }

  get restMs(): number {
    return Math.min(maxRestMs, Math.max(0, this.restEndsAt - this.now));
  }

  private get passAt(): number {
    const { passDueAt = never } = this.loop;
    return Math.min(
      this.wantedAt,
      this.rescanAt,
      this.restMs > 0 ? Math.max(passDueAt, this.now + this.restMs) : passDueAt,
    );
  }

  get dueAt(): number {
    return this.failure ? this.retryAt : Math.min(this.passAt, this.loop.commits.dueAt ?? never);
  }

  /** Does what is due. A failure becomes a notice, and all is tried again later. */
  async work(): Promise<void> {
    const { loop } = this;
    const { report } = loop.parts;
    try {
      if (this.failure || this.passAt <= this.now) await loop.exclusively(() => this.pass());
      if ((loop.commits.dueAt ?? never) <= this.now) await loop.exclusively(() => loop.commit({ is: 'due' }));
      if (this.failure) report({ event: 'cleared', path: '.', code: this.failure.code, message: 'working again' });
      this.failure = undefined;
    } catch (error) {
      if (process.env.GRADLINE_DEBUG) console.error(error);
      const { sentence, code } = toProblem(error);
      const message = say`The watcher cannot work, and keeps trying. ${sentence}`;
      const notice = { path: '.', ...faultOf('watcher_failed', message, { about: code }) };
      if (!sameFault(notice, this.failure)) report({ event: 'notice', ...notice });
      this.failure = notice;
      this.rescanAt = 0;
      this.retryAt = this.now + failureRetryMs;
    }
  }

  private async pass(): Promise<void> {
    const paths = [...this.dirty];
    if (this.rescanAt <= this.now) {
      paths.push('');
      this.rescanAt = this.now + (this.isBlind ? blindRescanMs : rescanMs);
    }
    this.dirty.clear();
    this.events = 0;
    this.wantedAt = never;
    const [startedAt, plannedAt] = [this.now, this.rescanAt];
    await this.loop.pass({ is: 'routine', paths });
    const tookMs = this.now - startedAt;
    this.restEndsAt = this.now + Math.min(maxRestMs, 4 * tookMs);
    // In a large workspace scans are spaced out, so that an idle watcher stays idle. A burst may have asked for one sooner.
    if (paths.includes('') && !this.isBlind && this.rescanAt === plannedAt)
      this.rescanAt = Math.max(plannedAt, startedAt + Math.min(maxRescanMs, tookMs * restPerScan));
  }

  /** Commits what is waiting, so that stopping leaves nothing behind. */
  async finish(): Promise<void> {
    const { loop } = this;
    if (this.failure) return;
    await loop.exclusively(async () => {
      await loop.pass({ is: 'routine', paths: [...this.dirty] });
      if (loop.commits.dueAt !== undefined) await loop.commit({ is: 'due' });
    });
  }
}
