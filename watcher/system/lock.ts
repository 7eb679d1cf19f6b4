import { closeSync, constants, existsSync, openSync, truncateSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { noticeableWaitMs, sayingIfLong, type Waiting } from './clock.ts';
import { Database, isBusy, isCorruption, whenFree } from './database.ts';
import { makePrivateFolder } from './private.ts';
import { howToResume, isSuspended } from './processes.ts';
import { inodeOf, readTextIfExists } from './read.ts';
import { requireWritable } from './read-only.ts';

const unheard: Waiting = { report: () => undefined, waits: new Set() };

let holds = 0;

/** Whether another process could be waiting for this one right now. */
export const isHoldingAnyLock = (): boolean => holds > 0;

export function movedOrDeleted(folder: string): Problem {
  const detail = `${folder} was moved, replaced or deleted while gradline was using it.`;
  return new Problem('no_workspace', detail, 'Run gradline again where that folder is now.');
}

/** A lock for what no other process shares. */
export function privateLock(): Pick<ProcessLock, 'hold' | 'close' | 'isTaken'> {
  let turn: Promise<unknown> = Promise.resolve();
  return {
    hold(work) {
      const result = turn.then(work);
      turn = result.catch(() => undefined);
      return result;
    },
    isTaken: async () => false,
    close: async () => void (await turn),
  };
}

/**
 * A lock between processes. It is a write transaction on an empty SQLite file, which is the one portable way to an
 * operating-system lock from Node: it ends with its process, however that dies.
 */
export class ProcessLock {
  private db: Database | undefined;
  private inode: number | undefined;
  private holderFd: number | undefined;
  private turn: Promise<unknown> = Promise.resolve();
  /** A folder that has gone since is not made again. */
  private readonly hadFolder: boolean;

  constructor(
    private readonly path: string,
    /** What it guards, for messages. */
    private readonly subject = 'work tree',
    private readonly waiting: Waiting = unheard,
  ) {
    this.hadFolder = existsSync(dirname(path));
  }

  private begin(): void {
    if (!this.db) {
      requireWritable(dirname(this.path));
      makePrivateFolder(dirname(this.path));
      this.db = new Database(this.path, { timeout: 0 });
      this.inode = inodeOf(this.path);
    }
    try {
      this.db.connection.exec('PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE');
    } catch (error) {
      if (!isCorruption(error)) throw error;
      truncateSync(this.path);
      this.db.connection.exec('BEGIN IMMEDIATE');
    }
    // Only for messages, so a full disk does not matter. It has a file of its own, since closing the lock's would end the lock.
    unlessThrown(() => {
      this.holderFd ??= openSync(`${this.path}.pid`, constants.O_WRONLY | constants.O_CREAT);
      writeSync(this.holderFd, String(process.pid).padEnd(12), 0);
    });
  }

  /** The process that took it last. */
  get holder(): number | undefined {
    return Number(readTextIfExists(`${this.path}.pid`)) || undefined;
  }

  /** The process that has it right now, if one does. For a lock that is made only to ask this. */
  async currentHolder(): Promise<number | undefined> {
    return (await this.acquire(0).finally(() => this.close())) ? undefined : this.holder;
  }

  /** Whether another process has it right now. */
  isTaken(): Promise<boolean> {
    const result = this.turn.then(async () => {
      if (!this.isInPlace) return false;
      if (!(await this.acquire(0))) return true;
      this.db?.connection.exec('ROLLBACK');
      return false;
    });
    this.turn = result.catch(() => undefined);
    return result;
  }

  /** False once its folder has been moved or deleted. It then keeps nobody out of what is at its path. */
  get isInPlace(): boolean {
    return this.db ? inodeOf(this.path) === this.inode : !this.hadFolder || existsSync(dirname(this.path));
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

  private get holderName(): string {
    const { holder } = this;
    return `gradline process${holder ? ` (${holder})` : ''}`;
  }

  /** Waits while others take their turns, but not for one that is suspended. */
  private async queue(patienceMs: number): Promise<void> {
    const { subject } = this;
    for (let waitedMs = 0; waitedMs < patienceMs; waitedMs += noticeableWaitMs) {
      if (await this.acquire(noticeableWaitMs)) return;
      const { holder } = this;
      if (holder && isSuspended(holder)) {
        const detail = `Another ${this.holderName} was suspended while it was writing to this ${subject}.`;
        throw new Problem('unavailable', detail, howToResume(holder));
      }
    }
    const detail = `Another ${this.holderName} has been writing to this ${subject} for ${patienceMs / 1000} s.`;
    throw new Problem('unavailable', detail, 'Let it finish, or stop it; then try again.');
  }

  /** Runs `work` alone: after earlier callers in this process, and while no other process has the lock. */
  hold<T>(work: () => Promise<T>, patienceMs = 120_000): Promise<T> {
    const cause = (): string => `another ${this.holderName} is writing to this ${this.subject}`;
    const earlier = (): string => `earlier work in this ${this.subject} is still under way`;
    const result = sayingIfLong(this.waiting, earlier, this.turn).then(async () => {
      if (!this.isInPlace) throw movedOrDeleted(dirname(this.path));
      if (!(await this.acquire(noticeableWaitMs))) {
        this.waiting.report({ event: 'queuing', message: cause() });
        await sayingIfLong(this.waiting, cause, this.queue(patienceMs));
      }
      holds++;
      try {
        return await work();
      } catch (error) {
        throw this.isInPlace ? error : movedOrDeleted(dirname(this.path));
      } finally {
        holds--;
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
    if (this.holderFd !== undefined) closeSync(this.holderFd);
    this.holderFd = undefined;
  }
}
