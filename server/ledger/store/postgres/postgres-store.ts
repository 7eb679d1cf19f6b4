import pg from 'pg';
import type { InputOf, OutputOf } from '../../../../schemas/api/calls.ts';
import { withoutPassword } from '../../../../schemas/model/text.ts';
import { SqlTransaction } from '../sql/transaction.ts';
import type { Snapshot, Store, Transaction } from '../store.ts';
import { asAway, PostgresDriver } from './driver.ts';
import { migrate } from './migrations.ts';
import { prepareQueries, runQuery } from './query.ts';

const channel = 'gradline';
const pollMs = 2000;

/** A frozen server must not hold the chain for long, and an acknowledged commit must be on disk. */
const beginWriting = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '40s'; SET LOCAL idle_in_transaction_session_timeout = '30s';
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`;

const ignore = (): void => undefined;

/** The ledger in PostgreSQL, which any number of servers may share. */
export class PostgresStore implements Store {
  readonly location: string;
  private readonly config: pg.ClientConfig;
  private readonly pool: pg.Pool;
  /** Apart, so that slow queries cannot starve operations. */
  private readonly queries: pg.Pool;

  private constructor(url: string) {
    this.location = withoutPassword(url);
    const getTypeParser = (id: number): unknown =>
      id === pg.types.builtins.INT8 ? Number : pg.types.getTypeParser(id);
    this.config = {
      connectionString: url,
      application_name: 'gradline',
      connectionTimeoutMillis: 10_000,
      keepAlive: true,
      types: { getTypeParser } as pg.CustomTypesConfig,
    };
    // A connection that breaks also fails the query on it, which is where that is dealt with.
    const poolOf = (max: number): pg.Pool =>
      new pg.Pool({ ...this.config, max, allowExitOnIdle: true })
        .on('error', ignore)
        .on('connect', (client) => client.on('error', ignore));
    [this.pool, this.queries] = [poolOf(10), poolOf(4)];
  }

  static async open(url: string): Promise<PostgresStore> {
    const store = new PostgresStore(url);
    try {
      await store.within(beginWriting, 'COMMIT', (client) => migrate(client).then(() => prepareQueries(client)));
      return store;
    } catch (error) {
      await store.close();
      throw error instanceof pg.DatabaseError ? asAway(new Error(error.message)) : error;
    }
  }

  private async within<T>(begin: string, end: string, work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    const away = (error: unknown): Promise<never> => Promise.reject(asAway(error));
    const client = await this.pool.connect().catch(away);
    try {
      await client.query(`${begin}; SET LOCAL search_path = gradline`).catch(away);
      const value = await work(client);
      await client.query(end).catch(away);
      client.release();
      return value;
    } catch (error) {
      // After a fail-over the old primary may still answer, as a standby, so a connection that was away is not kept.
      const isSound = await client.query('ROLLBACK').then(
        () => (error as { code?: string }).code !== 'unavailable',
        () => false,
      );
      client.release(!isSound);
      throw error;
    }
  }

  read<T>(work: (snapshot: Snapshot) => Promise<T>): Promise<T> {
    return this.within('BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY', 'COMMIT', (client) =>
      work(new SqlTransaction(new PostgresDriver(client))),
    );
  }

  /** Writers queue for the chain's head row, so events commit in the order of their numbers and with no gap. */
  transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    const begin = `${beginWriting}; SELECT FROM gradline.ledger_identity FOR UPDATE`;
    return this.within(begin, `NOTIFY ${channel}; COMMIT`, (client) =>
      work(new SqlTransaction(new PostgresDriver(client))),
    );
  }

  query(input: InputOf<'query'>): Promise<OutputOf<'query'>> {
    return runQuery(this.queries, input);
  }

  /** Notifications are a hint. The poll covers one that is lost, and mends the connection. */
  watch(listener: () => void): () => void {
    let client: pg.Client | undefined;
    const drop = (): void => {
      client?.end().catch(ignore);
      client = undefined;
    };
    const listen = (): void => {
      const fresh = new pg.Client(this.config)
        .on('notification', listener)
        .on('error', () => client === fresh && drop());
      client = fresh;
      fresh
        .connect()
        .then(() => fresh.query(`LISTEN ${channel}`))
        .then(listener, () => client === fresh && drop());
    };
    listen();
    const poll = setInterval(() => {
      if (!client) listen();
      listener();
    }, pollMs).unref();
    return () => {
      clearInterval(poll);
      drop();
    };
  }

  async close(): Promise<void> {
    await Promise.all([this.pool.end(), this.queries.end()]);
  }
}
