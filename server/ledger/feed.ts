import { Pulse } from '../../watcher/system/pulse.ts';
import type { Store } from './store/store.ts';

/** Lets readers wait for the next commit, by this process or another. */
export class Feed {
  private readonly commits = new Pulse();
  private stopWatching: (() => void) | undefined;
  /** The looks under way since the last commit. Followers who are level ask the same, and share one. */
  private readonly looks = new Map<string, Promise<unknown>>();
  private isClosed = false;

  constructor(
    private readonly store: Store,
    /** A lease that runs out changes the ledger at the next look, so a waiter has to look then. */
    private readonly msToNextExpiry: () => Promise<number | undefined>,
  ) {}

  readonly wake = (): void => {
    this.looks.clear();
    this.commits.beat();
  };

  private shared<T>(key: string, look: () => Promise<T>): Promise<T> {
    const known = this.looks.get(key) as Promise<T> | undefined;
    if (known) return known;
    const looking = look().finally(() => this.looks.get(key) === looking && this.looks.delete(key));
    this.looks.set(key, looking);
    return looking;
  }

  /**
   * Calls `look` until it finds something: now, and again after each commit. Gives up after `timeoutMs`, and returns
   * the last thing seen.
   */
  async until<T>(
    key: string,
    look: () => Promise<T>,
    isFound: (seen: T) => boolean,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<T> {
    if (timeoutMs <= 0) return look();
    this.stopWatching ??= this.store.watch(this.wake);
    const deadline = performance.now() + timeoutMs;
    const isOver = (): boolean => performance.now() >= deadline || signal?.aborted || this.isClosed;
    for (;;) {
      // Counted before looking, so that a commit in between is not missed.
      const { count } = this.commits;
      const seen = await this.shared(key, look);
      if (isFound(seen) || isOver()) return seen;
      const expiryMs = (await this.shared('expiry', this.msToNextExpiry)) ?? timeoutMs;
      await this.commits.after(count, Math.max(1, Math.min(expiryMs, deadline - performance.now())), {
        signal,
        ref: true,
      });
      if (isOver()) return seen;
    }
  }

  close(): void {
    this.isClosed = true;
    this.stopWatching?.();
    this.wake();
  }
}
