/** Counts changes, and lets a reader wait for the next. */
export class Pulse {
  /** It starts from the clock, so that a reader who knew an earlier process sees a change. */
  count: number = Date.now();
  private readonly waiters = new Set<() => void>();

  beat(): void {
    this.count++;
    for (const waiter of [...this.waiters]) waiter();
  }

  next(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const waiter = (): void => {
        clearTimeout(timer);
        this.waiters.delete(waiter);
        resolve();
      };
      const timer = setTimeout(waiter, timeoutMs).unref();
      this.waiters.add(waiter);
    });
  }
}
