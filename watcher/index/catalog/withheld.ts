// The catalog is committed as it is, so it may tell no more of a file than Git's own tree does.
import { asProblem, Problem } from '../../../schemas/model/problem.ts';
import { filtersOf } from '../../git/filters.ts';
import { originalsOf, privateCopiesAmong } from '../../git/private-copies.ts';
import type { Database } from '../../system/database.ts';
import { slicer } from '../../system/slices.ts';
import { isMarkdown } from '../../tree/paths.ts';
import type { Scope } from '../../tree/scope.ts';
import type { IndexParts, Touched } from '../indexer.ts';

/** `text`, where Git passes it through a filter. `all`, where Git ignores it, and for a template. */
export type Withheld = 'text' | 'all';

/** A condition in SQL: the catalog may use what the note with this id says. */
export const isOpen = (id: string): string => `${id} NOT IN (SELECT doc FROM withheld)`;

/** Keeps a temporary table of the notes that are private, beside the index. */
export class Withholding {
  constructor(
    private readonly db: Database,
    private readonly scope: Scope,
    private readonly parts: IndexParts,
  ) {
    db.connection.exec(
      `CREATE TEMP TABLE IF NOT EXISTS withheld (doc INTEGER PRIMARY KEY, what TEXT); DELETE FROM withheld`,
    );
  }

  /** Those that the catalog's own filter does not cover too, and copies of private files. */
  private async privateAmong(paths: readonly string[]): Promise<Map<string, Withheld>> {
    const pages = ['index.md', 'compiled-0.md'].map((name) => `${this.scope.settings.layers.catalog}/${name}`);
    const { tree } = this.parts;
    const answers = await Promise.all([
      filtersOf(tree.root, [...pages, ...paths]),
      privateCopiesAmong(tree.root, tree, paths),
    ]).catch(asProblem);
    // The catalog outlives a failing `git`, and then errs on the side of silence.
    if (answers instanceof Problem) {
      const isDoubtful = (path: string): boolean => tree.mayBeFiltered(path) || originalsOf(path, tree).length > 0;
      return new Map(paths.filter(isDoubtful).map((path) => [path, 'text']));
    }
    const [filters, copies] = answers;
    const filtered = paths.filter(
      (path) => filters.has(path) && pages.some((page) => filters.get(page) !== filters.get(path)),
    );
    return new Map([
      ...filtered.map((path): [string, Withheld] => [path, 'text']),
      ...[...copies.keys()].map((path): [string, Withheld] => [path, 'all']),
    ]);
  }

  /** Looks at the notes that were touched, or at all, and adds what a change in their privacy touches. */
  async review(touched: Touched, isFull: boolean): Promise<void> {
    const { db, scope } = this;
    const { tree, state } = this.parts;
    const columns = 'SELECT id, path, layer, stamp, what FROM docs LEFT JOIN withheld ON doc = id';
    type Row = { id: number; path: string; layer: string | null; stamp: string | null; what: Withheld | null };
    const rows = isFull
      ? db.all<Row>(columns)
      : [...touched.docs].flatMap((id) => db.get<Row>(`${columns} WHERE id = ?`, id) ?? []);
    if (rows.length === 0) return;
    const found = await this.privateAmong(rows.map(({ path }) => path).filter(isMarkdown));
    const bound = new Set(isFull ? state.bindings.all().map(({ path }) => path) : rows.map(({ path }) => path));
    const pause = slicer();
    for (const { id, path, layer, stamp, what } of rows) {
      // Of what Git ignores, only records' files are in the index.
      const isIgnored = (stamp !== null || bound.has(path) || scope.typeOf(path)) && tree.excludes(path, false);
      const now = isIgnored || layer === 'templates' ? 'all' : (found.get(path) ?? null);
      if (now !== what) this.change(id, now, touched);
      await pause();
    }
  }

  private change(id: number, what: Withheld | null, touched: Touched): void {
    const { db } = this;
    db.run(what ? 'INSERT OR REPLACE INTO withheld VALUES (@id, @what)' : 'DELETE FROM withheld WHERE doc = @id', {
      id,
      what,
    });
    touched.docs.add(id);
    for (const tag of db.column<string>('SELECT tag FROM tags WHERE doc = ?', id)) touched.tags.add(tag);
    for (const cited of db.column<number>('SELECT cited FROM citations WHERE page = ? AND cited IS NOT NULL', id))
      touched.docs.add(cited);
    const sql = 'SELECT name, resolved FROM links WHERE source = @id OR resolved = @id';
    for (const { name, resolved } of db.all<{ name: string; resolved: number | null }>(sql, { id })) {
      touched.wanted.add(name);
      if (resolved !== null) touched.docs.add(resolved);
    }
  }
}
