type Patience = { signal?: AbortSignal; ref?: boolean };

/** Counts changes, and lets a reader wait for the next. */
export class Pulse {
  /** It starts from the clock, so that a reader who knew an earlier process sees a change. */
  count: number = Date.now();
  private readonly waiters = new Set<() => void>();

  beat(): void {
    this.count++;
    for (const waiter of [...this.waiters]) waiter();
  }

  /** Resolves once `count` is past `known`, the time is up or `signal` is aborted. `ref` keeps the process alive. */
  async after(known: number | undefined, timeoutMs: number, { signal, ref }: Patience = {}): Promise<void> {
    if (known !== this.count || signal?.aborted) return;
    return new Promise((resolve) => {
      const waiter = (): void => {
        clearTimeout(timer);
        this.waiters.delete(waiter);
        signal?.removeEventListener('abort', waiter);
        resolve();
      };
      const timer = setTimeout(waiter, timeoutMs);
      if (!ref) timer.unref();
      signal?.addEventListener('abort', waiter);
      this.waiters.add(waiter);
    });
  }
}
