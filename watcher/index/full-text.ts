import type { Database } from '../system/database.ts';
import { toIndexed } from './words.ts';

export const fullTextVersion = 1;
export const fullTextSchema = `
  -- The text itself stays in the files. rowid is the id in the index.
  CREATE VIRTUAL TABLE words USING fts5(title, outline, body, content = '', contentless_delete = 1, tokenize = ascii);
  INSERT INTO words (words, rank) VALUES ('hashsize', 4000000), ('automerge', 16), ('crisismerge', 64);
  CREATE TABLE worded (id INTEGER PRIMARY KEY, hash TEXT)`;

export type Texts = [title: string, outline: string, body: string];

/** A note's words; with no `texts`, a note that is gone. */
interface Wording {
  id: number;
  hash: string;
  texts?: Texts;
}

export function storeWordings(db: Database, wordings: readonly Wording[]): void {
  db.transaction(() => {
    const known = wordings.filter(({ id }) => db.run('DELETE FROM worded WHERE id = ?', id).changes > 0);
    for (const { id } of known) db.run('DELETE FROM words WHERE rowid = ?', id);
    for (const { id, hash, texts } of wordings) if (texts) db.run('INSERT INTO worded VALUES (?, ?)', id, hash);
    // These come last, together and in order, since anything else would make FTS5 write a segment for each.
    for (const { id, texts } of wordings.toSorted((a, b) => a.id - b.id)) {
      if (texts)
        db.run('INSERT INTO words (rowid, title, outline, body) VALUES (?, ?, ?, ?)', id, ...texts.map(toIndexed));
    }
  });
}

/** Storing cannot give way to other work, so this is a few milliseconds' worth. Less would make more segments to merge. */
const bufferedCharacters = 50_000;

/** Gathers notes' words, and stores them a segment's worth at a time. */
export class WordBuffer {
  private held: Wording[] = [];
  private characters = 0;

  constructor(private readonly db: Database) {}

  add(wording: Required<Wording>): void {
    this.held.push(wording);
    this.characters += wording.texts[2].length;
    if (this.characters > bufferedCharacters) this.flush();
  }

  flush(): void {
    if (this.held.length > 0) storeWordings(this.db, this.held);
    this.held = [];
    this.characters = 0;
  }
}
