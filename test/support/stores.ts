// The conformance suite runs on the store that TEST_STORE names.
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { beforeEach, onTestFinished } from 'vitest';
import { PostgresStore } from '../../server/ledger/store/postgres/postgres-store.ts';
import { SqliteStore } from '../../server/ledger/store/sqlite/sqlite-store.ts';
import { openLedger } from './ledger.ts';
import { hasPostgres, newDatabase, sqlOn } from './postgres.ts';
import { tempFolder } from './space.ts';

export const isPostgres = process.env.TEST_STORE === 'postgres';

beforeEach(({ skip }) => skip(isPostgres && !hasPostgres));

const newLocation = async () => (isPostgres ? newDatabase() : join(tempFolder(), 'ledger.db'));

/** A ledger behind the real app. `sql` goes straight to its database, as somebody's shell would. */
export async function ledgerUnderTest({ location = undefined, ...options } = {}) {
  const at = location ?? (await newLocation());
  const opened = await openLedger({
    ...options,
    store: await (isPostgres ? PostgresStore.open(at) : SqliteStore.open(at, { create: true })),
  });
  onTestFinished(() => opened.ledger.close());
  const sql = async (text) => {
    if (isPostgres) return sqlOn(`${at}?options=-c%20search_path%3Dgradline,gradline_views`, text);
    const db = new Sqlite(at);
    db.pragma('foreign_keys = OFF');
    try {
      const statement = db.prepare(text);
      return statement.reader ? statement.all() : statement.run();
    } finally {
      db.close();
    }
  };
  return { ...opened, location: at, sql };
}
