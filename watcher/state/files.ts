import type { Database } from '../system/database.ts';
import { linkNameOf, shortestFirst } from '../tree/paths.ts';

export const filesSchema = `
  CREATE TABLE files (
    path TEXT PRIMARY KEY, name TEXT, signature TEXT, isRacy INTEGER, hash TEXT, blob TEXT, isExecutable INTEGER,
    changedAt REAL, stamp TEXT, isPending INTEGER, isHeld INTEGER, goneAt REAL
  );
  CREATE INDEX files_by_name ON files (name);
  CREATE INDEX files_by_stamp ON files (stamp) WHERE stamp IS NOT NULL;
  CREATE INDEX files_pending ON files (path) WHERE isPending;
  CREATE INDEX files_gone ON files (goneAt) WHERE goneAt IS NOT NULL`;

type Flag = 0 | 1;
type Signed = [path: string, signature: string | null];

/** A file as it was last seen. */
export interface FileRow {
  path: string;
  signature: string;
  /** It was read so soon after a write that another write could have left the signature as it is. */
  isRacy: Flag;
  /** Empty if it was not read. */
  hash: string;
  /** What Git made of this content, where that is not `hash`. */
  blob: string | null;
  isExecutable: Flag;
  /** When someone other than gradline last saved it. */
  changedAt: number;
  stamp: string | null;
  /** The guard has yet to finish with this content. */
  isPending: Flag;
  /** This content must not be committed. */
  isHeld: Flag;
  /** When it was found missing. The row stays for a while, so that a deletion in several steps can be seen as one. */
  goneAt: number | null;
}

export const flag = (isSet: boolean | undefined): Flag => (isSet ? 1 : 0);

/** What is known of the work tree's files. */
export class FileTable {
  constructor(private readonly db: Database) {}

  /** Also one that is gone. */
  row(path: string): FileRow | undefined {
    return this.db.get<FileRow>('SELECT * FROM files WHERE path = ?', path);
  }

  present(path: string): FileRow | undefined {
    const row = this.row(path);
    return row?.goneAt === null ? row : undefined;
  }

  /** The paths at or below one, a page at a time. Each has its signature, if that proves the file unchanged. */
  *signaturesUnder(path: string): Generator<Signed[]> {
    const select = 'SELECT path, iif(isRacy OR goneAt IS NOT NULL, NULL, signature) FROM files';
    yield this.db.rows<Signed>(`${select} WHERE path = ?`, path);
    const [start, end] = path === '' ? ['', '\u{10ffff}'] : [`${path}/`, `${path}0`];
    for (let after: string | undefined = start; after !== undefined; ) {
      const page: Signed[] = this.db.rows(`${select} WHERE path > ? AND path < ? ORDER BY path LIMIT 1000`, after, end);
      yield page;
      after = page.at(999)?.[0];
    }
  }

  all(): FileRow[] {
    return this.db.all<FileRow>('SELECT * FROM files');
  }

  /** The files that bear a stamp, the shortest path first: a copy's name tends to be longer. */
  stamped(id: string): string[] {
    return this.db.column<string>('SELECT path FROM files WHERE stamp = ? AND goneAt IS NULL', id).sort(shortestFirst);
  }

  named(name: string): FileRow[] {
    return this.db.all<FileRow>('SELECT * FROM files WHERE name = ? AND goneAt IS NULL', name);
  }

  /** One path for each name that several files have. */
  namesakes(): string[] {
    return this.db.column<string>('SELECT path FROM files GROUP BY name HAVING count(*) > 1');
  }

  /** The content of these files, or of all, where they are present. */
  hashes(paths: readonly string[] | undefined): Map<string, string> {
    return paths
      ? this.db.pairs(
          'SELECT files.path, hash FROM json_each(?) CROSS JOIN files ON files.path = value WHERE goneAt IS NULL',
          JSON.stringify(paths),
        )
      : this.db.pairs('SELECT path, hash FROM files WHERE goneAt IS NULL');
  }

  /** The content of the files that are present directly in a folder. */
  hashesIn(folder: string): Map<string, string> {
    const sql = `SELECT path, hash FROM files WHERE path > @folder || '/' AND path < @folder || '0' AND goneAt IS NULL
      AND instr(substr(path, length(@folder) + 2), '/') = 0`;
    return this.db.pairs(sql, { folder });
  }

  withContent(hash: string): string[] {
    return this.db.column<string>('SELECT path FROM files WHERE hash = ? AND goneAt IS NULL ORDER BY path', hash);
  }

  pending(): string[] {
    return this.db.column<string>('SELECT path FROM files WHERE isPending AND goneAt IS NULL');
  }

  gone(): FileRow[] {
    return this.db.all<FileRow>('SELECT * FROM files WHERE goneAt IS NOT NULL');
  }

  put(row: FileRow): void {
    const sql = `INSERT OR REPLACE INTO files VALUES
      (@path, @name, @signature, @isRacy, @hash, @blob, @isExecutable, @changedAt, @stamp, @isPending, @isHeld, @goneAt)`;
    this.db.run(sql, { ...row, name: linkNameOf(row.path) });
  }

  update(path: string, changes: Partial<FileRow>): void {
    const columns = Object.keys(changes).map((column) => `${column} = ?`);
    this.db.run(`UPDATE files SET ${columns} WHERE path = ?`, ...Object.values(changes), path);
  }

  remove(path: string): void {
    this.db.run('DELETE FROM files WHERE path = ?', path);
  }

  /** Makes the next scan read and judge every file again. */
  distrustAll(): void {
    this.db.run('UPDATE files SET isRacy = 1, isPending = 1');
  }
}
