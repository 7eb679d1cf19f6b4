import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { RecordType } from '../../../../schemas/rules/record-type.ts';
import { viewColumns } from '../../../../schemas/rules/view.ts';
import type { Database } from '../../../../watcher/system/database.ts';
import { writeDurably } from '../../../../watcher/system/durable.ts';
import { readTextIfExists } from '../../../../watcher/system/read.ts';
import { type Driver, identifier, literal, type Params } from '../sql/driver.ts';
import { sealedFolderOf, sealedNamesBeside } from './sealed.ts';

function viewOf(type: RecordType): string {
  const columns = viewColumns(type).map(({ name, isField }) =>
    isField ? `fields ->> ${literal(`$."${name}"`)} AS ${identifier(name)}` : name,
  );
  return `CREATE VIEW ${identifier(type.name)} AS SELECT ${columns.join(', ')} FROM records WHERE type = ${literal(type.name)}`;
}

export class SqliteDriver implements Driver {
  readonly unindexed = '+';
  private readonly sealedInMemory = new Map<string, string | undefined>();

  constructor(private readonly db: Database) {}

  all<Row>(sql: string, params: Params = {}): Row[] {
    return this.db.all<Row>(sql, params);
  }

  run(sql: string, params: Params = {}): number {
    return this.db.run(sql, params).changes;
  }

  get isInTransaction(): boolean {
    return this.db.connection.inTransaction;
  }

  replaceViews(dropped: readonly string[], types: readonly RecordType[]): void {
    this.db.connection.exec(
      [...dropped.map((name) => `DROP VIEW IF EXISTS ${identifier(name)}`), ...types.map(viewOf)].join(';'),
    );
  }

  faults(): string[] {
    const damage = this.db.column<string>('PRAGMA integrity_check(10)').filter((line) => line !== 'ok');
    const dangling = this.db.column<string>('SELECT DISTINCT "table" FROM pragma_foreign_key_check');
    return [...damage, ...dangling.map((table) => `A row of ${table} refers to something that does not exist.`)];
  }

  private get isInMemory(): boolean {
    return this.db.path === ':memory:';
  }

  private sealedPath(name: string): string {
    return join(sealedFolderOf(this.db.path), encodeURIComponent(name));
  }

  sealedNames(): string[] {
    return this.isInMemory ? [...this.sealedInMemory.keys()] : sealedNamesBeside(this.db.path);
  }

  sealed(name: string): string | undefined {
    return this.isInMemory ? this.sealedInMemory.get(name) : readTextIfExists(this.sealedPath(name));
  }

  putSealed(name: string, text: string | undefined): void {
    if (this.isInMemory) this.sealedInMemory.set(name, text);
    else if (text === undefined) rmSync(this.sealedPath(name), { force: true });
    else writeDurably(this.sealedPath(name), text);
  }
}
