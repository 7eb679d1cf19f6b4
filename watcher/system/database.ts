import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type Sqlite from 'better-sqlite3';
import { errorCode } from '../../schemas/model/failures.ts';
import { removeFile } from './held.ts';
import { imageOf } from './image.ts';
import { isReadOnly } from './read-only.ts';
import { sqlite } from './sqlite.ts';

export function isCorruption(error: unknown): boolean {
  return /^SQLITE_(CORRUPT|NOTADB)/.test(errorCode(error));
}

export function isBusy(error: unknown): boolean {
  return errorCode(error).startsWith('SQLITE_BUSY');
}

/** Retries while another process holds the database, without blocking this one. */
export async function whenFree<T>(work: () => T | Promise<T>, timeoutMs: number): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = 1; ; pauseMs = Math.min(pauseMs * 2, 16)) {
    try {
      return await work();
    } catch (error) {
      if (!isBusy(error) || Date.now() >= deadline) throw error;
    }
    await delay(pauseMs * (0.5 + Math.random()));
  }
}

export function removeDatabase(path: string): void {
  for (const suffix of ['', '-wal', '-shm', '-journal']) removeFile(path + suffix);
}

/**
 * SQLite plans a query anew at every run if a bare parameter might change the plan, which takes ten times as long as a
 * look-up. A plus sign changes no value, and hides it from the planner.
 */
const plannedOnce = (sql: string): string =>
  sql.replace(/'[^']*'|"[^"]*"|(?<= (?:=|[<>]=?|LIMIT|OFFSET) )(?=\?|@\w)/g, (quoted) => quoted || '+');

interface Options extends Sqlite.Options {
  /** In a read-only folder, open a copy in memory. Whoever asks for this must refuse the writes that have to last. */
  orCopy?: boolean;
}

/** A SQLite connection that prepares each statement once. */
export class Database {
  connection: Sqlite.Database;
  /** What is written to it is gone when it is closed. */
  readonly isCopy: boolean;
  private readonly statements = new Map<string, Sqlite.Statement>();

  constructor(
    readonly path: string,
    private readonly options: Options = {},
  ) {
    this.isCopy = options.orCopy === true && path !== ':memory:' && isReadOnly(dirname(path));
    this.connection = this.connect(this.isCopy && existsSync(path) ? imageOf(path) : undefined);
  }

  protected connect(image?: Buffer): Sqlite.Database {
    this.statements.clear();
    return new (sqlite())(this.isCopy ? (image ?? ':memory:') : this.path, { timeout: 10_000, ...this.options });
  }

  get version(): number {
    return Number(this.connection.pragma('user_version', { simple: true }));
  }

  statement(sql: string): Sqlite.Statement {
    let statement = this.statements.get(sql);
    if (!statement) {
      statement = this.connection.prepare(plannedOnce(sql));
      this.statements.set(sql, statement);
    }
    return statement;
  }

  run(sql: string, ...params: unknown[]): Sqlite.RunResult {
    return this.statement(sql).run(...params);
  }

  get<Row>(sql: string, ...params: unknown[]): Row | undefined {
    return this.statement(sql).get(...params) as Row | undefined;
  }

  all<Row>(sql: string, ...params: unknown[]): Row[] {
    return this.statement(sql).all(...params) as Row[];
  }

  /** The first column of every row. */
  column<Cell>(sql: string, ...params: unknown[]): Cell[] {
    return this.statement(sql)
      .pluck()
      .all(...params) as Cell[];
  }

  /** Rows as lists, which are made several times more quickly than objects. */
  rows<Row extends unknown[]>(sql: string, ...params: unknown[]): Row[] {
    return this.statement(sql)
      .raw()
      .all(...params) as Row[];
  }

  /** The second column of every row, by the first. */
  pairs<Key, Cell>(sql: string, ...params: unknown[]): Map<Key, Cell> {
    return new Map(this.rows<[Key, Cell]>(sql, ...params));
  }

  /** Takes over another database's tables as they are now, with their indexes. For copies, which cannot be attached. */
  borrow(from: Database, tables: readonly string[]): void {
    this.transaction(() => {
      for (const table of tables) {
        const schema = from.column<string>('SELECT sql FROM sqlite_schema WHERE tbl_name = ? AND sql NOTNULL', table);
        this.connection.exec([`DROP TABLE IF EXISTS ${table}`, ...schema].join(';'));
        for (const row of from.rows(`SELECT * FROM ${table}`))
          this.run(`INSERT INTO ${table} VALUES (${row.map(() => '?')})`, ...row);
      }
    });
  }

  /** Inside another, it is part of that one. */
  transaction<T>(work: () => T): T {
    return this.connection.inTransaction ? work() : this.connection.transaction(work).immediate();
  }

  /** A transaction that gives way to other work while it is open. Only one may be open at a time. */
  async spanning<T>(work: () => Promise<T>): Promise<T> {
    this.run('BEGIN IMMEDIATE');
    try {
      const result = await work();
      this.run('COMMIT');
      return result;
    } finally {
      if (this.connection.inTransaction) this.run('ROLLBACK');
    }
  }

  close(): void {
    this.connection.close();
  }
}
