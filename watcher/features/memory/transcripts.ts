import { hash } from 'node:crypto';
import { closeSync, existsSync, openSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import type { Position } from '../../../schemas/api/memory-calls.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { command } from '../../../schemas/model/remedy.ts';
import { oneLine, quoted } from '../../../schemas/model/text.ts';
import { type Finder, finderOfTerms } from '../../index/search/occurrences.ts';
import { type Corpus, rank } from '../../index/search/rank.ts';
import { snippetOf } from '../../index/search/snippet.ts';
import { parseQuery, toIndexed, toMatchExpression } from '../../index/words.ts';
import { Database, whenFree } from '../../system/database.ts';
import { isReadOnly, readOnlyState } from '../../system/read-only.ts';

// Not a cache: agents delete their old conversations, and this may be all that is left of them.
const schema = `
  CREATE TABLE IF NOT EXISTS conversations (
    conversation TEXT PRIMARY KEY, source TEXT UNIQUE, title TEXT, messages INTEGER, at TEXT, offset INTEGER, mark TEXT
  );
  CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, conversation TEXT, n INTEGER, role TEXT, at TEXT, UNIQUE (conversation, n));
  -- Apart, so that ranking many messages reads none of their text.
  CREATE TABLE IF NOT EXISTS texts (id INTEGER PRIMARY KEY, text TEXT);
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, content = '', contentless_delete = 1, tokenize = ascii);
  PRAGMA user_version = 1`;
const summary = 'conversation, source, title, messages, conversations.at';
/** A page ends early once it has this much text. */
const pageCharacters = 1_000_000;

type Conversation = OutputOf<'addMessages'>;
/** A conversation, by the message of it that matches best. */
type Message = Conversation & { id: number; n: number; role: string; hits: number };
type Page = OutputOf<'readTranscript'>;

/** Past conversations and their words. They stay in the state folder, out of Git, the ledger and its backups. */
export class Transcripts {
  private constructor(private readonly db: Database) {}

  static async open(stateDir: string): Promise<Transcripts> {
    const path = join(stateDir, 'transcripts.db');
    if (!isReadOnly(stateDir)) closeSync(openSync(path, 'a', 0o600));
    const db = new Database(path, { orCopy: true });
    await whenFree(
      () => db.connection.exec('PRAGMA journal_mode = WAL; PRAGMA cache_size = -6000; PRAGMA secure_delete = ON'),
      10_000,
    );
    if (db.version === 0) db.transaction(() => db.connection.exec(schema));
    return new Transcripts(db);
  }

  position(source: string): Position {
    return (
      this.db.get<Position>('SELECT offset, mark FROM conversations WHERE source = ?', source) ?? {
        offset: 0,
        mark: '',
      }
    );
  }

  add({ source, from, to, title, messages }: InputOf<'addMessages'>): Conversation {
    const { db } = this;
    if (db.isCopy) throw readOnlyState(dirname(db.path));
    const conversation = hash('sha256', source).slice(0, 10);
    return db.transaction(() => {
      if (from !== 0 && from !== this.position(source).offset)
        throw new Problem(
          'stale_revision',
          `${source} is being indexed by another process.`,
          'Run the command again when that has ended.',
        );
      if (from === 0) this.forget(conversation);
      const known = db.get<Conversation>('SELECT * FROM conversations WHERE conversation = ?', conversation);
      let n = known?.messages ?? 0;
      const ids = messages.map(({ role, at, text }) => {
        const id = db.run(
          'INSERT INTO messages (conversation, n, role, at) VALUES (?, ?, ?, ?)',
          conversation,
          ++n,
          role,
          at,
        ).lastInsertRowid;
        db.run('INSERT INTO texts VALUES (?, ?)', id, text.toWellFormed());
        return id;
      });
      // Together and last, or FTS5 would write a segment for each.
      for (const [at, { text }] of messages.entries())
        db.run('INSERT INTO words (rowid, text) VALUES (?, ?)', ids[at], toIndexed(text));
      const opening = messages.find(({ role }) => role === 'user') ?? messages[0];
      const row = {
        conversation,
        source,
        title: oneLine(
          (title ?? (known?.messages ? known.title : opening?.text) ?? basename(source)).slice(0, 1000),
          100,
        ).toWellFormed(),
        messages: n,
        at: messages.findLast((message) => message.at)?.at ?? known?.at ?? null,
      };
      db.run(
        'INSERT OR REPLACE INTO conversations VALUES (@conversation, @source, @title, @messages, @at, @offset, @mark)',
        { ...row, ...to },
      );
      // The same file under another name has been moved.
      const twins = db.column<string>(
        'SELECT conversation FROM conversations WHERE offset = ? AND mark = ? AND messages = ? AND source != ?',
        to.offset,
        to.mark,
        n,
        source,
      );
      for (const twin of twins.filter((one) => !existsSync(this.named(one).source))) this.forget(twin);
      return row;
    });
  }

  private forget(conversation: string): void {
    for (const table of ['words', 'texts'])
      this.db.run(`DELETE FROM ${table} WHERE rowid IN (SELECT id FROM messages WHERE conversation = ?)`, conversation);
    for (const table of ['messages', 'conversations'])
      this.db.run(`DELETE FROM ${table} WHERE conversation = ?`, conversation);
  }

  private get corpus(): Corpus<Message> {
    const { db } = this;
    return {
      db,
      size: db.column<number>('SELECT total(messages) FROM conversations')[0] ?? 0,
      lastId: db.column<number>('SELECT max(id) FROM messages')[0] ?? 0,
      // With max(), SQLite takes the other columns from the row that has it: the best message.
      best: (match, count) =>
        db.all(
          `WITH found AS MATERIALIZED (SELECT rowid AS id, -bm25(words) AS score FROM words(?)),
            best AS (SELECT conversation, id, n, role, max(score) AS score, count(*) AS hits FROM found JOIN messages USING (id) GROUP BY conversation)
           SELECT ${summary}, id, n, role, hits, score FROM best JOIN conversations USING (conversation) ORDER BY score DESC, at DESC, conversation LIMIT ?`,
          match,
          count,
        ),
      textOf: ({ id }) => db.column<string>('SELECT text FROM texts WHERE id = ?', id)[0] ?? '',
    };
  }

  search({ text: query, limit, cursor }: InputOf<'searchTranscripts'>): OutputOf<'searchTranscripts'> {
    const { corpus } = this;
    const terms = parseQuery(query);
    if (terms.length === 0) return { items: [], nearest: [], next: null };
    const offset = Number(cursor ?? 0);
    const rows = corpus.best(toMatchExpression(terms), offset + limit + 1).slice(offset);
    const hitOf = (message: Message, find: Finder): Omit<Message, 'id'> & { snippet: string } => {
      const { conversation, source, title, messages, at, hits, n, role } = message;
      const text = corpus.textOf(message);
      return {
        conversation,
        source,
        title,
        messages,
        at,
        hits,
        n,
        role,
        snippet: snippetOf(text, find(text), find).snippet,
      };
    };
    const items = rows.slice(0, limit).map((row) => hitOf(row, finderOfTerms(terms)));
    const next = rows.length > limit ? String(offset + limit) : null;
    if (offset > 0 || rows.length >= limit) return { items, nearest: [], next };
    const { ranked, find } = rank(corpus, query, limit);
    const rest = ranked.filter((one) => !rows.some(({ conversation }) => conversation === one.conversation));
    return { items, nearest: rest.slice(0, limit - rows.length).map((one) => hitOf(one, find)), next };
  }

  /** By its id, a unique prefix of that, its file, or its file's name without the extension. */
  private named(ref: string): Conversation {
    const all = this.db.all<Conversation>(`SELECT ${summary} FROM conversations`);
    const found = all.filter(
      ({ conversation, source }) =>
        conversation.startsWith(ref) || source === ref || basename(source, '.jsonl') === ref,
    );
    if (found.length === 1 && found[0]) return found[0];
    if (found.length > 1)
      throw new Problem('ambiguous_ref', `${quoted(ref)} names ${found.length} conversations.`, 'Give the whole id.');
    throw new Problem('not_found', `There is no conversation ${quoted(ref)}.`, command('transcript', 'search', 'TEXT'));
  }

  /** Up to `count` messages after the one numbered `after`. */
  page(ref: string, after: number, count: number): Page {
    const conversation = this.named(ref);
    const sql =
      'SELECT n, role, at, text FROM messages JOIN texts USING (id) WHERE conversation = ? AND n > ? ORDER BY n LIMIT ?';
    const items: Page['items'] = [];
    let characters = 0;
    for (const message of this.db.statement(sql).iterate(conversation.conversation, after, count) as Iterable<
      Page['items'][number]
    >) {
      items.push(message);
      characters += message.text.length;
      if (characters > pageCharacters) break;
    }
    const last = items.at(-1)?.n ?? conversation.messages;
    return { ...conversation, items, next: last < conversation.messages ? String(last) : null };
  }

  close(): void {
    this.db.close();
  }
}
