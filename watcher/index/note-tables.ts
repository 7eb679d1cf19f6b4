// The notes as tables, for `query`. Few ever ask, so they are brought up to date only when someone does.
import { parseDocument } from 'yaml';
import { chunksOf } from '../../schemas/model/collections.ts';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { limits } from '../../schemas/model/limits.ts';
import { closedBlock } from '../formats/block.ts';
import { readLegible } from '../formats/content.ts';
import { headOf } from '../formats/head.ts';
import { checkboxesOf } from '../markdown/checkboxes.ts';
import { Cache } from '../system/cache.ts';
import type { Database } from '../system/database.ts';
import { slicer } from '../system/slices.ts';
import type { Tree } from '../tree/tree.ts';
import { type Doc, detailsOf } from './graph.ts';

const version = 1;
const schema = `
  CREATE TABLE notes (path TEXT PRIMARY KEY, title TEXT, layer TEXT, kind TEXT, frontmatter TEXT);
  CREATE TABLE note_links (source TEXT, target TEXT, line INTEGER);
  CREATE INDEX links_by_source ON note_links (source);
  CREATE INDEX links_by_target ON note_links (target);
  CREATE TABLE note_tags (path TEXT, tag TEXT, PRIMARY KEY (path, tag)) WITHOUT ROWID;
  CREATE TABLE checkboxes (path TEXT, line INTEGER, text TEXT, checked INTEGER, heading TEXT, PRIMARY KEY (path, line)) WITHOUT ROWID;
  -- All that a note's rows follow from: its content, its layer and kind, and the files that its links find.
  CREATE TABLE note_marks (path TEXT PRIMARY KEY, mark TEXT)`;

/** With numbers and flags as YAML reads them. Where it cannot, every value is text. */
function frontmatterOf(text: string): object {
  const { keys } = headOf(text);
  const names = keys.names();
  const block = names.length > 0 ? closedBlock(text) : undefined;
  const typed = unlessThrown((): Record<string, unknown> | undefined => {
    const document = block && parseDocument(text.slice(block.start, block.end), { logLevel: 'silent' });
    const values = document?.errors.length === 0 ? document.toJS({ maxAliasCount: limits.yamlAliases }) : undefined;
    return values && JSON.parse(JSON.stringify(values));
  });
  const valueAt = (name: string): unknown => {
    const raw = keys.cell(name)?.raw;
    // YAML takes a wikilink without quotes for a list in a list.
    return (JSON.stringify(raw ?? '').includes('"[[') ? raw : (typed?.[name] ?? (typed ? null : raw))) ?? null;
  };
  return Object.fromEntries(names.map((name) => [name, valueAt(name)]));
}

function forget(tables: Database, path: string): void {
  for (const table of ['notes', 'note_tags', 'checkboxes', 'note_marks'])
    tables.run(`DELETE FROM ${table} WHERE path = ?`, path);
  tables.run('DELETE FROM note_links WHERE source = ?', path);
}

function store(tables: Database, db: Database, { id, path, title, layer, kind }: Doc, text: string): void {
  tables.run('INSERT INTO notes VALUES (?, ?, ?, ?, ?)', path, title, layer, kind, JSON.stringify(frontmatterOf(text)));
  const found = db.pairs<string, string>(
    'SELECT target, path FROM links JOIN docs ON id = resolved WHERE source = ?',
    id,
  );
  for (const [target, , , line] of detailsOf(db, id)?.links ?? [])
    tables.run(
      'INSERT INTO note_links VALUES (?, ?, ?)',
      path,
      target === '' ? path : (found.get(target) ?? target),
      line,
    );
  for (const tag of db.column<string>('SELECT tag FROM tags WHERE doc = ?', id))
    tables.run('INSERT INTO note_tags VALUES (?, ?)', path, tag);
  for (const { line, text: words, checked, heading } of checkboxesOf(text, headOf(text).bodyStart))
    tables.run('INSERT INTO checkboxes VALUES (?, ?, ?, ?, ?)', path, line, words, Number(checked), heading);
}

/** Brings the database at `location` level with the index, and returns it open. Needs the work tree's lock. */
export async function noteTables(location: string, db: Database, tree: Tree): Promise<Database> {
  const tables = await Cache.open(location, version, schema);
  const marks = tables.pairs<string, string>('SELECT path, mark FROM note_marks');
  const docs = db.all<Doc & { mark: string }>(
    `SELECT *, concat_ws(' ', hash, layer, kind, (SELECT group_concat(resolved) FROM links WHERE source = id)) AS mark
     FROM docs WHERE hash IS NOT NULL`,
  );
  const changed = docs.filter(({ path, mark }) => marks.get(path) !== mark);
  for (const { path } of docs) marks.delete(path);
  tables.transaction(() => [...marks.keys()].map((path) => forget(tables, path)));
  const pause = slicer();
  for (const chunk of chunksOf(changed, 1000))
    await tables.spanning(async () => {
      for (const doc of chunk) {
        forget(tables, doc.path);
        store(tables, db, doc, readLegible(tree, doc.path) ?? '');
        tables.run('INSERT INTO note_marks VALUES (?, ?)', doc.path, doc.mark);
        await pause();
      }
    });
  return tables;
}
