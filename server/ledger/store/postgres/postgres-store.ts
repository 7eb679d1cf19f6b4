import pg from 'pg';
import type { InputOf, OutputOf } from '../../../../schemas/api/calls.ts';
import { withoutPassword } from '../../../../schemas/model/text.ts';
import type { Database } from '../../../../watcher/system/database.ts';
import { SqlTransaction } from '../sql/transaction.ts';
import { writeBackup } from '../sqlite/copy.ts';
import type { Snapshot, Store, Transaction } from '../store.ts';
import { asAway, isLockedOut } from './away.ts';
import type { Connection } from './connection.ts';
import { PostgresDriver } from './driver.ts';
import { channel, follow } from './follow.ts';
import { migrate } from './migrations.ts';
import { Pool } from './pool.ts';
import { prepareQueries, runQuery } from './query.ts';
import { copyIn, copyOut } from './tables.ts';

/** Longer than a frozen server may hold the chain. */
const lockWaitMs = 40_000;

// Every setting is the transaction's own, since behind a pooler the session is not ours. A lock is waited for in
// short turns, so that a database which is busy never looks like one that is silent.
const settings = "SET LOCAL search_path = gradline; SET LOCAL lock_timeout = '4s'";

/** The lock comes before the snapshot: to one that is older than a restore, the tables would look empty. */
const beginReading = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ${settings}; LOCK ledger_identity IN ACCESS SHARE MODE`;

/** A frozen server must not hold the chain for long, and an acknowledged commit must be on disk. */
const beginWriting = `BEGIN ISOLATION LEVEL READ COMMITTED; ${settings}; SET LOCAL idle_in_transaction_session_timeout = '30s';
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`;

/** The backup of what is replaced is checked meanwhile, which takes a while if it is large. */
const beginReplacing = `${beginWriting}; SET LOCAL idle_in_transaction_session_timeout = '10min'; LOCK ledger_identity`;

const endWriting = `NOTIFY ${channel}; COMMIT`;

/** For `catch`, around SQL that needs more rights than an operation does. */
function asUnusable(error: unknown): never {
  throw error instanceof pg.DatabaseError ? asAway(new Error(error.message)) : error;
}

/** The ledger in PostgreSQL, which any number of servers may share. */
export class PostgresStore implements Store {
  readonly location: string;
  private readonly pool: Pool;
  /** Apart, so that slow queries cannot starve operations. */
  private readonly queries: Pool;

  private constructor(url: string, onPlainText: () => void) {
    this.location = withoutPassword(url);
    [this.pool, this.queries] = [new Pool(url, 11, onPlainText), new Pool(url, 4, onPlainText)];
  }

  static async open(url: string, onPlainText = (): void => undefined): Promise<PostgresStore> {
    const store = new PostgresStore(url, onPlainText);
    try {
      await store.within(beginWriting, 'COMMIT', (connection) =>
        migrate(connection).then(() => prepareQueries(connection)),
      );
      return store;
    } catch (error) {
      await store.close();
      return asUnusable(error);
    }
  }

  private async within<T>(begin: string, end: string, work: (connection: Connection) => Promise<T>): Promise<T> {
    for (const deadline = performance.now() + lockWaitMs; ; ) {
      try {
        return await this.pool.use((connection) => connection.within(begin, end, () => work(connection)));
      } catch (error) {
        if (!isLockedOut(error) || performance.now() >= deadline) throw error;
      }
    }
  }

  read<T>(work: (snapshot: Snapshot) => Promise<T>): Promise<T> {
    return this.within(beginReading, 'COMMIT', (connection) =>
      work(new SqlTransaction(new PostgresDriver(connection))),
    );
  }

  /** Writers queue for the chain's head row, so events commit in the order of their numbers and with no gap. */
  transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    return this.within(`${beginWriting}; SELECT FROM ledger_identity FOR UPDATE`, endWriting, (connection) =>
      work(new SqlTransaction(new PostgresDriver(connection))),
    );
  }

  backUp(target: string): Promise<void> {
    return writeBackup(this.location, target, (path) =>
      this.within(beginReading, 'COMMIT', (connection) => copyOut(connection, path)),
    );
  }

  /** Takes on a SQLite ledger's content in one transaction, for which every server waits. Says whether any was kept. */
  replaceWith(source: Database, texts: ReadonlyMap<string, string>, keepAt: string): Promise<boolean> {
    return this.within(beginReplacing, endWriting, async (connection) => {
      const tx = new SqlTransaction(new PostgresDriver(connection));
      const isKept = (await tx.head()).workspace !== '';
      if (isKept) await writeBackup(this.location, keepAt, (path) => copyOut(connection, path));
      await copyIn(connection, source);
      for (const [name, text] of texts) await tx.putSealed(name, text);
      return isKept;
    }).catch(asUnusable);
  }

  /** A standby, or a database that its host has made read-only, refuses this. It locks no row. */
  async requireWritable(): Promise<void> {
    await this.pool.use((connection) => connection.ask('SELECT FROM gradline.ledger_identity WHERE false FOR UPDATE'));
  }

  query(input: InputOf<'query'>): Promise<OutputOf<'query'>> {
    return runQuery(this.queries, input);
  }

  watch(listener: () => void): () => void {
    const stopped = new AbortController();
    void follow(this.pool, listener, stopped.signal);
    return () => stopped.abort();
  }

  async close(): Promise<void> {
    await Promise.all([this.pool.close(), this.queries.close()]);
  }
}
