import { dirname } from 'node:path';
import type { InputOf, OutputOf } from '../../../../schemas/api/calls.ts';
import { Problem } from '../../../../schemas/model/problem.ts';
import { asMaintainer, command, say } from '../../../../schemas/model/remedy.ts';
import { Database, isCorruption, whenFree } from '../../../../watcher/system/database.ts';
import { inodeOf } from '../../../../watcher/system/read.ts';
import { readOnlyState } from '../../../../watcher/system/read-only.ts';
import { SqlTransaction } from '../sql/transaction.ts';
import type { Snapshot, Store, Transaction } from '../store.ts';
import { Bell } from './bell.ts';
import { SqliteDriver } from './driver.ts';
import { applicationId, migrate, unsharedFormat } from './migrations.ts';

const busyTimeoutMs = 30_000;

export function corruptLedger(path: string, cause: string): Problem {
  return new Problem(
    'corrupt_ledger',
    `The ledger ${path} is damaged (${cause}). It was left as it is.`,
    say`${command('doctor')} lists the backups, and ${asMaintainer(command('restore', 'FILE'))} puts one in its place.`,
  );
}

/** For `catch`: goes on without a ledger that is damaged. */
export function ifDamaged(error: unknown): undefined {
  if (error instanceof Problem && error.code === 'corrupt_ledger') return undefined;
  throw error;
}

export async function withStore<T>(path: string, work: (store: SqliteStore) => Promise<T>): Promise<T> {
  const store = await SqliteStore.open(path);
  return work(store).finally(() => store.close());
}

/** The ledger in one SQLite file, which any number of processes may have open. */
export class SqliteStore implements Store {
  readonly readOnly: Problem | undefined;
  private readonly tx: Transaction;
  private readonly bell: Bell | undefined;
  private readonly inode: number | undefined;
  private turn: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly location: string,
    /** Only for use inside `read` or `transaction`. */
    readonly db: Database,
  ) {
    this.tx = new SqlTransaction(new SqliteDriver(db));
    this.readOnly = db.isCopy ? readOnlyState(dirname(location)) : undefined;
    this.inode = inodeOf(location);
    this.bell = db.connection.memory ? undefined : new Bell(`${location}.bell`);
  }

  /** With `create`, a missing file becomes an empty store; without it, an empty file counts as damaged. */
  static async open(path: string, { create = false } = {}): Promise<SqliteStore> {
    const db = new Database(path, { fileMustExist: !create, timeout: 0, orCopy: !create });
    try {
      await whenFree(() => {
        const isLedger = db.connection.pragma('application_id', { simple: true }) === applicationId;
        if (!isLedger && !create) throw corruptLedger(path, 'it is empty, or not a ledger');
        // WAL would default to NORMAL, which can lose acknowledged commits in a power cut. macOS needs fullfsync too.
        db.connection.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON');
        // temp_store stays on disk: in memory, a savepoint's journal is a list that each statement of a long batch walks.
        db.connection.exec('PRAGMA foreign_keys = ON; PRAGMA wal_autocheckpoint = 4000');
        migrate(db, undefined, unsharedFormat);
      }, busyTimeoutMs);
      return new SqliteStore(path, db);
    } catch (error) {
      db.close();
      throw isCorruption(error) ? corruptLedger(path, (error as Error).message) : error;
    }
  }

  /** One connection serves all, so work takes turns. None of it waits for I/O while it has its turn. */
  private inTurn<T>(begin: () => void, work: () => Promise<T>): Promise<T> {
    // One that finds the file locked gives up its turn, so that reads go on beside a write that has to wait.
    return whenFree(() => this.tryInTurn(begin, work), busyTimeoutMs);
  }

  private tryInTurn<T>(begin: () => void, work: () => Promise<T>): Promise<T> {
    const result = this.turn.then(async () => {
      if (!this.db.connection.open) throw new Problem('unavailable', 'The ledger has just been closed.', 'Try again.');
      try {
        begin();
        const value = await work();
        this.db.run('COMMIT');
        return value;
      } catch (error) {
        if (this.db.connection.inTransaction) this.db.run('ROLLBACK');
        throw isCorruption(error) ? corruptLedger(this.location, (error as Error).message) : error;
      }
    });
    this.turn = result.catch(() => undefined);
    return result;
  }

  read<T>(work: (snapshot: Snapshot) => Promise<T>): Promise<T> {
    const begin = (): void => {
      if (!this.db.connection.inTransaction) this.db.run('BEGIN');
      // The first read fixes the snapshot, and is the only one that can find the file busy.
      this.db.get('SELECT 1 FROM ledger_identity');
    };
    return this.inTurn(begin, () => work(this.tx));
  }

  async transaction<T>(work: (tx: Transaction) => Promise<T>, { isTrial = false } = {}): Promise<T> {
    if (this.readOnly && !isTrial) throw this.readOnly;
    const value = await this.inTurn(
      () => this.db.run('BEGIN IMMEDIATE'),
      () => work(this.tx),
    );
    // A file that has been deleted still takes writes, and they must not be acknowledged.
    if (inodeOf(this.location) !== this.inode)
      throw new Problem(
        'no_ledger',
        `${this.location} has just been deleted or replaced, so this was not kept.`,
        say`${command('doctor')} lists the backups.`,
      );
    this.bell?.ring();
    return value;
  }

  async query(input: InputOf<'query'>): Promise<OutputOf<'query'>> {
    return (await import('../../query/run.ts')).runQuery({ ...input, path: this.location });
  }

  watch(listener: () => void): () => void {
    return this.bell?.listen(listener) ?? (() => undefined);
  }

  async close(): Promise<void> {
    await this.turn;
    this.bell?.close();
    this.db.close();
  }
}
