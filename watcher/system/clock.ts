import { setTimeout as delay } from 'node:timers/promises';
import { unlessThrown } from '../../schemas/model/failures.ts';
import type { Report } from './report.ts';

/** Time as the loop and `change` know it, so that a simulation can stand in for it. */
export interface Clock {
  now(): number;
  sleep(ms: number): Promise<void>;
}

export const systemClock: Clock = { now: Date.now, sleep: delay };

/** A wait that is over sooner is not worth a word. */
export const noticeableWaitMs = 1000;

/** Where a wait is routine, as for a lock or the ledger, it is worth a word only after this. */
export const longWaitMs = 8000;

/** The two ways in which a wait is made known: to this process's terminal, and to a caller elsewhere who asks. */
export interface Waiting {
  report: Report;
  waits: Set<{ cause: string }>;
}

/** Awaits `work`, and says what for if it takes long. */
export async function sayingIfLong<T>({ report, waits }: Waiting, cause: () => string, work: Promise<T>): Promise<T> {
  const wait = { cause: '' };
  const timer = setTimeout(() => {
    wait.cause = unlessThrown(cause) ?? '';
    waits.add(wait);
    report({ event: 'waiting', message: wait.cause });
  }, longWaitMs).unref();
  try {
    return await work;
  } finally {
    clearTimeout(timer);
    waits.delete(wait);
  }
}

/** The waiting of one call. It has a bound, and says what it is for once it lasts. */
export class Wait {
  private sleptMs = 0;
  cause = '';
  private said: string | undefined;

  constructor(
    private readonly parts: Waiting & { clock: Clock },
    private readonly boundMs: number,
  ) {}

  /** Sleeps until then, or returns false if that would pass the bound. */
  async until(time: number, cause: string): Promise<boolean> {
    const { clock, report, waits } = this.parts;
    const ms = Math.max(1, time - clock.now());
    this.sleptMs += ms;
    if (this.sleptMs > this.boundMs) return false;
    if (this.sleptMs >= noticeableWaitMs && this.said !== cause) {
      this.said = cause;
      report({ event: 'waiting', message: cause });
    }
    this.cause = cause;
    waits.add(this);
    await clock.sleep(ms);
    waits.delete(this);
    return true;
  }
}

/** Node 20 can collect an `AbortSignal.timeout` that only `AbortSignal.any` refers to, and it then never fires. */
export function withDeadline(signal: AbortSignal | undefined, ms: number): AbortSignal {
  const deadline = new AbortController();
  setTimeout(() => deadline.abort(), ms).unref();
  return signal ? AbortSignal.any([signal, deadline.signal]) : deadline.signal;
}
