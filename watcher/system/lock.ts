import { mkdirSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import { Problem } from '../../schemas/model/problem.ts';
import { noticeableWaitMs } from './clock.ts';
import { Database, isBusy, isCorruption, whenFree } from './database.ts';
import type { Report } from './report.ts';

/**
 * A lock between processes. It is a write transaction on an empty SQLite file, which is the one portable way to an
 * operating-system lock from Node: it ends with its process, however that dies.
 */
export class ProcessLock {
  private db: Database | undefined;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly path: string,
    /** What it guards, for messages. */
    private readonly subject = 'work tree',
    private readonly report?: Report,
  ) {}

  private begin(): void {
    if (!this.db) {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      this.db = new Database(this.path, { timeout: 0 });
    }
    try {
      this.db.connection.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
    } catch (error) {
      if (!isCorruption(error)) throw error;
      truncateSync(this.path);
      this.db.connection.exec('BEGIN IMMEDIATE');
    }
  }

  /** Takes the lock until `close`, or returns false if it stays taken for `timeoutMs`. */
  async acquire(timeoutMs: number): Promise<boolean> {
    try {
      await whenFree(() => this.begin(), timeoutMs);
      return true;
    } catch (error) {
      if (isBusy(error)) return false;
      throw error;
    }
  }

  /** Runs `work` alone: after earlier callers in this process, and while no other process has the lock. */
  hold<T>(work: () => Promise<T>, patienceMs = 120_000): Promise<T> {
    const result = this.turn.then(async () => {
      const isFree = await this.acquire(noticeableWaitMs);
      if (!isFree)
        this.report?.({ event: 'queuing', message: `another gradline process is writing to this ${this.subject}` });
      if (!isFree && !(await this.acquire(patienceMs))) {
        const detail = `Another gradline process has been writing to this ${this.subject} for ${patienceMs / 1000} s.`;
        throw new Problem('unavailable', detail, 'Let it finish, or stop it; then try again.');
      }
      try {
        return await work();
      } finally {
        this.db?.connection.exec('ROLLBACK');
      }
    });
    this.turn = result.catch(() => undefined);
    return result;
  }

  async close(): Promise<void> {
    await this.turn;
    this.db?.close();
    this.db = undefined;
  }
}
