import type { Database } from '../system/database.ts';

export const bindingsSchema = `
  CREATE TABLE bindings (id TEXT PRIMARY KEY, path TEXT, title TEXT, isCurrent INTEGER, content BLOB);
  CREATE INDEX bindings_by_path ON bindings (path);
  -- Records whose file has to be looked for.
  CREATE TABLE sought (id TEXT PRIMARY KEY) WITHOUT ROWID;
  -- Files sent to graduate and not stamped yet, by their content, in case one is renamed in between.
  CREATE TABLE graduating (path TEXT PRIMARY KEY, hash TEXT)`;

/** Where a record's file was last seen in this work tree. */
export interface Binding {
  id: string;
  path: string;
  title: string;
  /** 0 once another record's file has taken the path. */
  isCurrent: number;
}

/** Which file is which record's, in this work tree. */
export class Bindings {
  constructor(private readonly db: Database) {}

  of(id: string): Binding | undefined {
    return this.db.get<Binding>('SELECT id, path, title, isCurrent FROM bindings WHERE id = ?', id);
  }

  idAt(path: string): string | undefined {
    return this.db.column<string>('SELECT id FROM bindings WHERE path = ? AND isCurrent', path)[0];
  }

  all(): Binding[] {
    return this.db.all<Binding>('SELECT id, path, title, isCurrent FROM bindings');
  }

  /** Where records had files that are no longer in the file table. */
  forgottenPaths(): string[] {
    return this.db.column<string>('SELECT path FROM bindings WHERE isCurrent AND path NOT IN (SELECT path FROM files)');
  }

  /** The file as the guard last left it. */
  contentOf(id: string): Buffer | undefined {
    return this.db.column<Buffer | null>('SELECT content FROM bindings WHERE id = ?', id)[0] ?? undefined;
  }

  bind({ id, path, title }: Omit<Binding, 'isCurrent'>, content: Buffer | undefined): void {
    const earlier = this.of(id)?.path;
    this.vacate(path);
    const row = { id, path, title, content: content ?? this.contentOf(id) };
    this.db.run('INSERT OR REPLACE INTO bindings VALUES (@id, @path, @title, 1, @content)', row);
    this.db.run('DELETE FROM graduating WHERE path IN (?, ?)', path, earlier);
  }

  /** Says that the file at this path is no record's. */
  vacate(path: string): void {
    this.db.run('UPDATE bindings SET isCurrent = 0 WHERE path = ?', path);
  }

  seek(id: string): void {
    this.db.run('INSERT OR IGNORE INTO sought VALUES (?)', id);
  }

  sought(): string[] {
    return this.db.column<string>('SELECT id FROM sought');
  }

  stopSeeking(id: string): void {
    this.db.run('DELETE FROM sought WHERE id = ?', id);
  }

  noteGraduating(path: string, hash: string): void {
    this.db.run('INSERT OR REPLACE INTO graduating VALUES (?, ?)', path, hash);
  }

  /** The paths from which this very content was sent to graduate. */
  graduatingFrom(hash: string): string[] {
    return this.db.column<string>('SELECT path FROM graduating WHERE hash = ?', hash);
  }
}
