import { foldCase } from '../../schemas/model/text.ts';
import type { Link } from '../markdown/extracts.ts';
import type { Note } from '../markdown/note.ts';
import { bestMatches } from '../markdown/resolve.ts';
import type { Database } from '../system/database.ts';
import { linkNameOf, shortestFirst } from '../tree/paths.ts';
import type { Layer } from '../tree/scope.ts';

export const indexVersion = 3;
export const indexSchema = `
  CREATE TABLE settings (fingerprint TEXT);
  -- Every file that a link can name. One outside the layers has no layer, and is not read.
  CREATE TABLE docs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, name TEXT, layer TEXT, hash TEXT,
    title TEXT, summary TEXT, kind TEXT, status TEXT, stamp TEXT, origin TEXT, sourceHash TEXT
  );
  CREATE INDEX docs_by_origin ON docs (origin) WHERE origin IS NOT NULL;
  CREATE INDEX docs_by_name ON docs (name);
  CREATE TABLE details (id INTEGER PRIMARY KEY, details TEXT);
  CREATE TABLE aliases (name TEXT, doc INTEGER, alias TEXT, PRIMARY KEY (name, doc, alias)) WITHOUT ROWID;
  CREATE INDEX aliases_by_doc ON aliases (doc);
  CREATE TABLE tags (tag TEXT, doc INTEGER, PRIMARY KEY (tag, doc)) WITHOUT ROWID;
  CREATE INDEX tags_by_doc ON tags (doc);
  -- One row for each spelling of a target in a note. name finds the links that a new file could answer.
  CREATE TABLE links (source INTEGER, target TEXT, name TEXT, line INTEGER, resolved INTEGER, PRIMARY KEY (source, target)) WITHOUT ROWID;
  -- The web addresses in compiled pages. One that is a raw note's origin cites that note.
  CREATE TABLE addresses (doc INTEGER, address TEXT, line INTEGER, PRIMARY KEY (doc, address)) WITHOUT ROWID;
  CREATE INDEX addresses_by_address ON addresses (address);
  -- Where compiled pages cite raw files. To cite a PDF is to cite the note of its text as well.
  CREATE VIEW citations (page, cited, line) AS
    SELECT source, resolved, line FROM links JOIN docs page ON page.id = source WHERE page.layer = 'compiled'
    UNION ALL SELECT doc, id, line FROM docs JOIN addresses ON address = origin
    UNION ALL SELECT source, note.id, line FROM docs note
      CROSS JOIN docs pdf ON pdf.path = substr(note.path, 1, length(note.path) - 2) || 'pdf'
      CROSS JOIN links ON resolved = pdf.id JOIN docs page ON page.id = source
      WHERE note.sourceHash IS NOT NULL AND page.layer = 'compiled';
  -- The catalog's pages as last generated, to tell an edit from them.
  CREATE TABLE pages (path TEXT PRIMARY KEY, hash TEXT)`;

/** Apart, because it is far quicker to fill an empty table first and index it afterwards. */
export const linkIndexes = `
  CREATE INDEX IF NOT EXISTS links_by_name ON links (name);
  CREATE INDEX IF NOT EXISTS links_by_resolved ON links (resolved)`;

export interface Doc {
  id: number;
  path: string;
  layer: Layer | null;
  /** Of the content that was indexed; null until it has been. */
  hash: string | null;
  title: string;
  summary: string | null;
  kind: string | null;
}

export type Details = Pick<Note, 'headings' | 'blocks' | 'flaws' | 'toReview'> & {
  links: [target: string, anchor: string, style: Link['style'], line: number][];
};

export type Target = Pick<Doc, 'id' | 'path'>;

/** What a link means: the files that it could mean equally well, the one that it does mean first. */
export interface Resolved {
  matches: Target[];
  isByAlias: boolean;
}

/** Resolves links against the index as it is now. It remembers look-ups, so make a new one when files come or go. */
export class Resolver {
  private readonly named = new Map<string, Target[]>();

  constructor(private readonly db: Database) {}

  resolve(target: string, from: string, name: string = linkNameOf(target)): Resolved {
    let candidates = this.named.get(name);
    if (!candidates) {
      candidates = this.db.all<Target>('SELECT id, path FROM docs WHERE name = ?', name);
      this.named.set(name, candidates);
    }
    const matches =
      candidates.length === 1 && !target.includes('/') ? candidates : bestMatches(target, from, candidates);
    if (matches.length > 0) return { matches, isByAlias: false };
    const sql = 'SELECT id, path FROM aliases JOIN docs ON id = doc WHERE aliases.name = ? AND alias = ?';
    const aliased = this.db.all<Target>(sql, name, foldCase(target)).sort((a, b) => shortestFirst(a.path, b.path));
    return { matches: aliased, isByAlias: aliased.length > 0 };
  }
}

export function docAt(db: Database, path: string): Doc | undefined {
  return db.get<Doc>('SELECT * FROM docs WHERE path = ?', path);
}

export function detailsOf(db: Database, id: number): Details | undefined {
  const [text] = db.column<string>('SELECT details FROM details WHERE id = ?', id);
  return text === undefined ? undefined : JSON.parse(text);
}

/** The other notes that link to one, each with its first such line. */
export function backlinksOf(db: Database, id: number): { path: string; title: string; line: number }[] {
  return db.all(
    'SELECT path, title, min(line) AS line FROM links JOIN docs ON id = source WHERE resolved = @id AND source != @id GROUP BY id ORDER BY path',
    { id },
  );
}

/** Whether a first fill of the index has come to its end. */
export function isFilled(db: Database): boolean {
  return db.get("SELECT 1 FROM sqlite_schema WHERE name = 'links_by_resolved'") !== undefined;
}
