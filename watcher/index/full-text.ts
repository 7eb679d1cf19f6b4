import type { Database } from '../system/database.ts';
import { toIndexed } from './words.ts';

export const fullTextVersion = 2;
export const fullTextSchema = `
  -- The text itself stays in the files. rowid is the id in the index.
  CREATE VIRTUAL TABLE words USING fts5(title, outline, body, content = '', contentless_delete = 1, tokenize = ascii);
  -- Writing out what is gathered in memory cannot give way to other work. Less than this makes many segments to merge.
  INSERT INTO words (words, rank) VALUES ('hashsize', 4000000), ('automerge', 16), ('crisismerge', 64);
  CREATE TABLE worded (id INTEGER PRIMARY KEY, hash TEXT)`;

export type Texts = [title: string, outline: string, body: string];

export function dropWords(db: Database, ids: readonly number[]): void {
  if (ids.length === 0) return;
  db.transaction(() => {
    const known = ids.filter((id) => db.run('DELETE FROM worded WHERE id = ?', id).changes > 0);
    for (const id of known) db.run('DELETE FROM words WHERE rowid = ?', id);
  });
}

/**
 * Replaces the words of some notes with those that `work` adds, in the order of their ids. Any other order, or any other
 * statement in between, would make FTS5 write a segment for each.
 */
export function replacingWords(
  db: Database,
  ids: readonly number[],
  work: (add: (id: number, hash: string, texts: Texts) => void) => Promise<void>,
): Promise<void> {
  return db.spanning(async () => {
    dropWords(db, ids);
    const hashes = new Map<number, string>();
    await work((id, hash, texts) => {
      db.run('INSERT INTO words (rowid, title, outline, body) VALUES (?, ?, ?, ?)', id, ...texts.map(toIndexed));
      hashes.set(id, hash);
    });
    for (const [id, hash] of hashes) db.run('INSERT INTO worded VALUES (?, ?)', id, hash);
  });
}
