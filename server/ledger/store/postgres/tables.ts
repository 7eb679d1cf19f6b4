// A PostgreSQL ledger has the tables of a SQLite one, so a backup of either is a SQLite file, copied row for row.
import { typesOf } from '../../../../schemas/builtin/registry.ts';
import { Database } from '../../../../watcher/system/database.ts';
import type { Driver } from '../sql/driver.ts';
import { SqlTransaction } from '../sql/transaction.ts';
import { SqliteDriver } from '../sqlite/driver.ts';
import { migrate, unsharedFormat } from '../sqlite/migrations.ts';
import { isRecordText } from '../store.ts';
import type { Connection } from './connection.ts';
import { PostgresDriver } from './driver.ts';

/** Each comes after those that it refers to. `ledger_sealed` is not among them, since it also holds the tokens. */
const tables = [
  'ledger_rules',
  'ledger_states',
  'ledger_choices',
  'events',
  'records',
  'ledger_edges',
  'ledger_uniques',
  'ledger_counters',
  'ledger_replies',
];

const pageRows = 500;
const pageCharacters = 2_000_000;

async function copyIdentityAndViews(from: Driver, to: Driver, dropped: string[]): Promise<void> {
  const source = new SqlTransaction(from);
  const head = await source.head();
  await new SqlTransaction(to).putIdentity(head);
  await to.replaceViews(dropped, [...typesOf(await source.rules(head.rules)).values()]);
}

/** Fills an empty SQLite ledger. Nothing is judged, so that a ledger which has been tampered with is kept as it is. */
async function fill(connection: Connection, db: Database): Promise<void> {
  const triggers = db.pairs<string, string>("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'");
  db.connection.pragma('foreign_keys = OFF');
  await db.spanning(async () => {
    for (const name of triggers.keys()) db.connection.exec(`DROP TRIGGER ${name}`);
    for (const table of tables) {
      const columns = db.column<string>('SELECT name FROM pragma_table_info(?)', table);
      const insert = db.statement(`INSERT INTO ${table} VALUES (${columns.map(() => '?')})`);
      await connection.ask(`DECLARE copied CURSOR FOR SELECT ${columns} FROM ${table}`);
      for (let count = pageRows; count === pageRows; ) {
        const { rows } = await connection.ask({ text: `FETCH ${pageRows} FROM copied`, rowMode: 'array' });
        for (const row of rows) insert.run(row);
        count = rows.length;
      }
      await connection.ask('CLOSE copied');
    }
    for (const sql of triggers.values()) db.connection.exec(sql);
    await copyIdentityAndViews(new PostgresDriver(connection), new SqliteDriver(db), []);
  });
}

/** Makes an empty file a copy of the ledger. Returns what its records have sealed. */
export async function copyOut(connection: Connection, path: string): Promise<Map<string, string>> {
  const db = new Database(path);
  try {
    migrate(db, undefined, unsharedFormat);
    await fill(connection, db);
  } finally {
    db.close();
  }
  const driver = new PostgresDriver(connection);
  const texts = new Map<string, string>();
  for (const name of (await driver.sealedNames()).filter(isRecordText))
    texts.set(name, (await driver.sealed(name)) ?? '');
  return texts;
}

/** The rows of a table as JSON lists, since a statement for each row would take hours across a network. */
function* pagesOf(db: Database, table: string): Iterable<string> {
  let page = '';
  for (const row of db.statement(`SELECT * FROM ${table} ORDER BY 1`).iterate()) {
    page += `,${JSON.stringify(row)}`;
    if (page.length < pageCharacters) continue;
    yield `[${page.slice(1)}]`;
    page = '';
  }
  yield `[${page.slice(1)}]`;
}

/** Replaces what the tables hold, under all their constraints. The tables stay, and with them what was granted on them. */
export async function copyIn(connection: Connection, db: Database): Promise<void> {
  const driver = new PostgresDriver(connection);
  const former = await driver.all<{ type: string }>('SELECT DISTINCT type FROM ledger_states');
  const setTriggers = (state: string): string =>
    tables.map((table) => `ALTER TABLE ${table} ${state} TRIGGER USER`).join(';');
  await connection.ask(`${setTriggers('DISABLE')}; TRUNCATE ${tables}; ${setTriggers('ENABLE')}`);
  for (const table of tables) {
    const text = `INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $1)`;
    for (const page of pagesOf(db, table)) await connection.ask({ text, values: [page] });
  }
  await copyIdentityAndViews(
    new SqliteDriver(db),
    driver,
    former.map(({ type }) => type),
  );
}
