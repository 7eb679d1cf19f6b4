import type { QueryResult } from 'pg';
import type { RecordType } from '../../../../schemas/rules/record-type.ts';
import { viewColumns } from '../../../../schemas/rules/view.ts';
import { type Driver, identifier, literal, type Params } from '../sql/driver.ts';
import type { Connection } from './connection.ts';

const statements = new Map<string, { name: string; text: string; names: string[] }>();

/** A statement with `$n` for `@name`, under a name so that each connection plans it once. */
function prepared(sql: string): { name: string; text: string; names: string[] } {
  let statement = statements.get(sql);
  if (!statement) {
    const names = [...new Set(sql.match(/(?<=@)\w+/g))];
    statement = {
      name: `gradline${statements.size}`,
      text: sql.replace(/@(\w+)/g, (_, name: string) => `$${names.indexOf(name) + 1}`),
      names,
    };
    statements.set(sql, statement);
  }
  return statement;
}

/** The columns have the types that they have in SQLite, where a boolean is 1 or 0 and a list is JSON text. */
function viewOf(type: RecordType): string {
  const casts: Record<string, string> = { integer: '::bigint', number: '::float8', boolean: '::boolean::int' };
  const columns = viewColumns(type).map(({ name, isField }) => {
    const field = type.fields.get(name);
    return isField
      ? `(fields::json ->> ${literal(name)})${(!field?.list && casts[field?.type ?? '']) || ''} AS ${identifier(name)}`
      : name;
  });
  // Records that were handed back may hold values of other types.
  const rows = `type = ${literal(type.name)} AND NOT (archived = 1 AND path IS NULL AND origin IS NOT NULL)`;
  return `CREATE VIEW gradline_views.${identifier(type.name)} AS SELECT ${columns.join(', ')} FROM gradline.records WHERE ${rows}`;
}

export class PostgresDriver implements Driver {
  readonly unindexed = '';
  readonly isInTransaction = true;

  constructor(private readonly connection: Connection) {}

  private query(sql: string, params: Params | undefined): Promise<QueryResult> {
    const statement = params && prepared(sql);
    // No text of PostgreSQL's can hold a NUL, so one in a look-up finds nothing.
    const values = statement?.names
      .map((name) => (params as Record<string, unknown>)[name])
      .map((value) => (typeof value === 'string' ? value.replaceAll('\0', '\ufffd') : value));
    // Behind a pooler the next transaction may get another session, which knows the name as something else or not at all.
    const name = this.connection.hasOwnSession ? statement?.name : undefined;
    return this.connection.ask({ text: statement?.text ?? sql, name, values });
  }

  async all<Row>(sql: string, params?: Params): Promise<Row[]> {
    return (await this.query(sql, params)).rows;
  }

  async run(sql: string, params?: Params): Promise<number> {
    return (await this.query(sql, params)).rowCount ?? 0;
  }

  async replaceViews(dropped: readonly string[], types: readonly RecordType[]): Promise<void> {
    await this.run(
      [...dropped.map((name) => `DROP VIEW IF EXISTS gradline_views.${identifier(name)}`), ...types.map(viewOf)].join(
        ';',
      ),
    );
  }

  async faults(): Promise<string[]> {
    const disabled = await this.all<{ tgname: string }>(
      "SELECT tgname FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid WHERE relnamespace = 'gradline'::regnamespace AND tgenabled = 'D'",
    );
    return disabled.map(({ tgname }) => `The trigger ${tgname} has been disabled.`);
  }

  async sealed(name: string): Promise<string | undefined> {
    return (await this.all<{ text: string }>('SELECT text FROM ledger_sealed WHERE name = @name', { name }))[0]?.text;
  }

  async sealedNames(): Promise<string[]> {
    return (await this.all<{ name: string }>('SELECT name FROM ledger_sealed')).map(({ name }) => name);
  }

  async putSealed(name: string, text: string | undefined): Promise<void> {
    const upsert =
      'INSERT INTO ledger_sealed VALUES (@name, @text) ON CONFLICT (name) DO UPDATE SET text = excluded.text';
    await this.run(text === undefined ? 'DELETE FROM ledger_sealed WHERE name = @name' : upsert, { name, text });
  }
}
