import type { Round } from '../guard/round.ts';
import type { Catalog } from '../index/catalog/catalog.ts';
import type { Page } from '../index/catalog/layout.ts';
import type { Preserve } from '../index/catalog/write.ts';
import type { IndexParts } from '../index/indexer.ts';
import type { NoteIndex } from '../index/note-index.ts';
import type { Scope } from '../tree/scope.ts';

/** The index and the catalog, as the loop keeps them. Loaded on first use: changing a record needs no Markdown parser. */
export class Indexing {
  private loaded: Promise<NoteIndex> | undefined;
  private readonly unindexed = new Set<string>();
  private catalog: { model: Catalog; pages: Page[] } | undefined;

  constructor(
    private readonly folder: string,
    private readonly parts: IndexParts,
  ) {}

  index(): Promise<NoteIndex> {
    this.loaded ??= import('../index/note-index.ts')
      .then(({ NoteIndex }) => NoteIndex.open(this.folder, this.parts))
      .catch((error: unknown) => {
        this.loaded = undefined;
        throw error;
      });
    return this.loaded;
  }

  mark(paths: Iterable<string>): void {
    for (const path of paths) this.unindexed.add(path);
  }

  isBehind(): boolean {
    return this.unindexed.size > 0;
  }

  /** Follows the file table: for what is marked, or for all. */
  async update(scope: Scope, isFull: boolean): Promise<void> {
    const changed = [...this.unindexed];
    await (await this.index()).index(scope, isFull ? undefined : changed);
    for (const path of changed) this.unindexed.delete(path);
  }

  /** Returns the paths that were written or removed. */
  async writeCatalog(round: Round, preserve: Preserve): Promise<string[]> {
    const [index, { Catalog }, { writeCatalog }] = await Promise.all([
      this.index(),
      import('../index/catalog/catalog.ts'),
      import('../index/catalog/write.ts'),
    ]);
    const touched = index.takeTouched();
    const known = touched && this.catalog?.model.scope === round.view.scope ? this.catalog : undefined;
    if (!known || round.isFull || Object.values(touched ?? {}).some((set) => set.size > 0)) {
      // An update that fails half way leaves no lines that could be trusted.
      this.catalog = undefined;
      const model = known?.model ?? new Catalog(index.db, round.view.scope, this.parts);
      await model.update(round.isFull, touched);
      this.catalog = { model, pages: model.pages() };
    }
    return writeCatalog(index.db, round, this.catalog?.pages ?? [], preserve);
  }

  async reset(): Promise<void> {
    await (await this.index()).reset();
  }

  async close(): Promise<void> {
    (await this.loaded)?.close();
  }
}
