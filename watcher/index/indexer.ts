import { chunksOf } from '../../schemas/model/collections.ts';
import { unlessThrown } from '../../schemas/model/failures.ts';
import type { TreeState } from '../state/state.ts';
import type { Database } from '../system/database.ts';
import type { Report } from '../system/report.ts';
import { progress } from '../system/report.ts';
import { slicer } from '../system/slices.ts';
import type { DiskTree } from '../tree/disk.ts';
import { isMarkdown, linkNameOf, stemOf } from '../tree/paths.ts';
import type { Scope } from '../tree/scope.ts';
import type { Digest } from './digest.ts';
import { dropWords, replacingWords } from './full-text.ts';
import { type Doc, isFilled, linkIndexes, Resolver } from './graph.ts';

const notesPerTransaction = 1000;

/** What has changed that the catalog shows. */
export interface Touched {
  docs: Set<number>;
  tags: Set<string>;
  /** The link names of pages that may have become wanted, or stopped being. */
  wanted: Set<string>;
}

export const nothingTouched = (): Touched => ({ docs: new Set(), tags: new Set(), wanted: new Set() });

type Known = Pick<Doc, 'id' | 'path' | 'layer' | 'hash'>;

interface LinkRow {
  source: number;
  target: string;
  name: string;
  line: number;
  resolved: number | null;
}

export interface IndexParts {
  tree: DiskTree;
  state: TreeState;
  report: Report;
}

interface IndexerParts extends IndexParts {
  db: Database;
  fullText: Database;
  scope: Scope;
  touched: Touched;
}

/** One update of the index. A save costs what that file costs, and a new name what the links to that name cost. */
export class Indexer {
  private readonly db: Database;
  private readonly pause = slicer();
  private resolver: Resolver;
  /** The index is being filled from empty, and its links have no indexes yet. */
  private isFirstFill: boolean;

  constructor(private readonly parts: IndexerParts) {
    this.db = parts.db;
    this.resolver = new Resolver(parts.db);
    this.isFirstFill = !isFilled(parts.db);
  }

  /** Follows the file table: for these paths, or for all. */
  async run(paths: readonly string[] | undefined): Promise<void> {
    const { db } = this;
    const { state, scope, fullText } = this.parts;
    const columns = 'SELECT id, path, layer, hash FROM docs';
    type Row = [number, string, Known['layer'], Known['hash']];
    const rows = paths?.flatMap((path) => db.rows<Row>(`${columns} WHERE path = ?`, path)) ?? db.rows<Row>(columns);
    const known = new Map(rows.map(([id, path, layer, hash]): [string, Known] => [path, { id, path, layer, hash }]));
    await this.pause();
    const present = state.files.hashes(paths);
    // The catalog is never read, or it would depend on itself; but a link may always name its first page.
    const front = `${scope.settings.layers.catalog}/index.md`;
    // The two databases commit apart, so after a crash either may be behind.
    const worded = paths ? undefined : fullText.pairs<number, string>('SELECT id, hash FROM worded');
    const added: Omit<Known, 'id'>[] = [];
    const unread: Known[] = [];
    for (const [path, hash] of paths ? present : present.set(front, '')) {
      const doc = known.get(path);
      const layer = doc ? doc.layer : (scope.layerOf(path) ?? null);
      if (!doc && (layer !== 'catalog' || path === front) && !path.endsWith('.gitattributes'))
        added.push({ path, layer, hash: null });
      else if (doc && this.isRead(doc) && (doc.hash !== hash || (worded && worded.get(doc.id) !== hash)))
        unread.push(doc);
      await this.pause();
    }
    const gone = [...known.values()].filter(({ path }) => !present.has(path) && path !== front);

    // Every name first, so that the links read afterwards resolve once and for good.
    for (const chunk of chunksOf([...gone, ...added], 5000)) {
      await db.spanning(async () => {
        for (const doc of chunk) {
          if ('id' in doc) this.remove(doc as Known);
          else unread.push(...[this.add(doc)].filter(this.isRead));
          await this.pause();
        }
        await this.resolveAgain(new Set(chunk.map(({ path }) => linkNameOf(path))));
      });
    }
    for (const doc of known.values()) worded?.delete(doc.id);
    dropWords(fullText, [...gone.map(({ id }) => id), ...(worded?.keys() ?? [])]);
    if (unread.length > 0) await this.readAll(unread, present);
    if (this.isFirstFill) await this.finishFirstFill();
  }

  private async readAll(docs: readonly Known[], hashes: ReadonlyMap<string, string>): Promise<void> {
    const { db } = this;
    const { fullText, report, tree, scope } = this.parts;
    // The parser is slow to load, and a search of unchanged notes needs none.
    const { digestNote } = await import('./digest.ts');
    const advance = progress(report, 'indexing', docs.length);
    let count = 0;
    const inOrder = docs.toSorted((a, b) => a.id - b.id);
    for (const chunk of chunksOf(inOrder, notesPerTransaction)) {
      const aliases = new Set<string>();
      const ids = chunk.map(({ id }) => id);
      await db.spanning(async () => {
        await replacingWords(fullText, ids, async (addWords) => {
          for (const doc of chunk) {
            // No hash means that the observer found that it must not be read, or cannot be.
            const bytes = hashes.get(doc.path) === '' ? undefined : unlessThrown(() => tree.read(doc.path));
            const digest = digestNote(doc, bytes, scope.settings.keys);
            for (const name of this.store(doc, digest)) aliases.add(name);
            addWords(doc.id, digest.row.hash, digest.texts);
            advance(++count);
            await this.pause();
          }
        });
        await this.resolveAgain(aliases);
      });
    }
  }

  private async finishFirstFill(): Promise<void> {
    const { db } = this;
    await db.spanning(async () => {
      db.connection.exec(linkIndexes);
      this.isFirstFill = false;
      await this.resolveAgain(new Set(db.column<string>('SELECT name FROM aliases INTERSECT SELECT name FROM links')));
    });
  }

  private readonly isRead = ({ path, layer }: Known): boolean =>
    layer !== null && layer !== 'catalog' && isMarkdown(path);

  private add({ path, layer }: Omit<Known, 'id'>): Known {
    const { lastInsertRowid } = this.db.run(
      'INSERT INTO docs (path, name, layer, title) VALUES (?, ?, ?, ?)',
      path,
      linkNameOf(path),
      layer,
      stemOf(path),
    );
    const id = Number(lastInsertRowid);
    this.parts.touched.docs.add(id);
    return { id, path, layer, hash: null };
  }

  private remove(doc: Known): void {
    const aliases = this.putFacts(doc, undefined);
    for (const table of ['docs', 'details']) this.db.run(`DELETE FROM ${table} WHERE rowid = ?`, doc.id);
    this.parts.state.notices.set('index', doc.path, undefined);
    for (const name of aliases) this.resolveName(name, new Resolver(this.db));
  }

  private touchTarget({ resolved, name }: Pick<LinkRow, 'resolved' | 'name'>): void {
    if (resolved === null) this.parts.touched.wanted.add(name);
    else this.parts.touched.docs.add(resolved);
    // The note of a PDF's text counts as cited with it.
    if (name.endsWith('.pdf'))
      for (const id of this.db.column<number>('SELECT id FROM docs WHERE name = ?', name.slice(0, -4)))
        this.parts.touched.docs.add(id);
  }

  private resolveName(name: string, resolver: Resolver): void {
    const { db } = this;
    for (const link of db.all<LinkRow & { path: string }>(
      'SELECT links.*, path FROM links JOIN docs ON id = source WHERE links.name = ?',
      name,
    )) {
      const resolved = resolver.resolve(link.target, link.path, name).matches[0]?.id ?? null;
      if (resolved === link.resolved) continue;
      db.run('UPDATE links SET resolved = ? WHERE source = ? AND target = ?', resolved, link.source, link.target);
      this.touchTarget(link);
      this.touchTarget({ resolved, name });
    }
  }

  private async resolveAgain(names: ReadonlySet<string>): Promise<void> {
    if (names.size === 0 || this.isFirstFill) return;
    this.resolver = new Resolver(this.db);
    for (const name of names) {
      this.resolveName(name, this.resolver);
      await this.pause();
    }
  }

  /** Stores a note's links, tags and aliases, writing only what differs. Returns the names of the aliases that did. */
  private putFacts({ id, path, hash }: Known, note: Digest | undefined): string[] {
    const { db } = this;
    const { touched } = this.parts;
    touched.docs.add(id);

    const links = new Map(note?.firstLines);
    for (const link of hash === null ? [] : db.all<LinkRow>('SELECT * FROM links WHERE source = ?', id)) {
      const line = links.get(link.target);
      links.delete(link.target);
      if (line === undefined) {
        db.run('DELETE FROM links WHERE source = ? AND target = ?', id, link.target);
        this.touchTarget(link);
      } else if (line !== link.line)
        db.run('UPDATE links SET line = ? WHERE source = ? AND target = ?', line, id, link.target);
    }
    for (const [target, line] of links) {
      const name = linkNameOf(target);
      const resolved = this.resolver.resolve(target, path, name).matches[0]?.id ?? null;
      db.run('INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?, ?)', id, target, name, line, resolved);
      this.touchTarget({ resolved, name });
    }

    const changes = (sql: string, after: string[] = []): { dropped: string[]; gained: string[] } => {
      const before = hash === null ? [] : db.column<string>(sql, id);
      const [had, has] = [new Set(before), new Set(after)];
      return { dropped: before.filter((item) => !has.has(item)), gained: [...has].filter((item) => !had.has(item)) };
    };
    const addresses = changes('SELECT address FROM addresses WHERE doc = ?', [...(note?.addresses.keys() ?? [])]);
    if (hash !== null) db.run('DELETE FROM addresses WHERE doc = ?', id);
    for (const [address, line] of note?.addresses ?? [])
      db.run('INSERT INTO addresses VALUES (?, ?, ?)', id, address, line);
    for (const address of [...addresses.dropped, ...addresses.gained])
      for (const cited of db.column<number>('SELECT id FROM docs WHERE origin = ?', address)) touched.docs.add(cited);
    const tags = changes('SELECT tag FROM tags WHERE doc = ?', note?.tags);
    for (const tag of tags.dropped) db.run('DELETE FROM tags WHERE tag = ? AND doc = ?', tag, id);
    for (const tag of tags.gained) db.run('INSERT OR IGNORE INTO tags VALUES (?, ?)', tag, id);
    for (const tag of [...tags.dropped, ...tags.gained]) touched.tags.add(tag);
    const aliases = changes('SELECT alias FROM aliases WHERE doc = ?', note?.aliases);
    for (const alias of aliases.dropped) db.run('DELETE FROM aliases WHERE doc = ? AND alias = ?', id, alias);
    for (const alias of aliases.gained)
      db.run('INSERT OR IGNORE INTO aliases VALUES (?, ?, ?)', linkNameOf(alias), id, alias);
    return [...aliases.dropped, ...aliases.gained].map(linkNameOf);
  }

  /** Returns the names of the aliases that changed. */
  private store(doc: Known, digest: Digest): string[] {
    const { id, path } = doc;
    const { row, details, fault } = digest;
    this.db.run(
      `UPDATE docs SET hash = @hash, title = @title, summary = @summary, kind = @kind, status = @status, stamp = @stamp,
       origin = @origin, sourceHash = @sourceHash WHERE id = @id`,
      { ...row, id },
    );
    this.db.run('INSERT OR REPLACE INTO details VALUES (?, ?)', id, JSON.stringify(details));
    if (fault || doc.hash !== null) this.parts.state.notices.set('index', path, fault);
    return this.putFacts(doc, digest);
  }
}
