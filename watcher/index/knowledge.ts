import { join } from 'node:path';
import type { Round } from '../guard/round.ts';
import type { TreeState } from '../state/state.ts';
import { Cache } from '../system/cache.ts';
import { Database } from '../system/database.ts';
import type { Report } from '../system/report.ts';
import type { DiskTree } from '../tree/disk.ts';
import type { Scope } from '../tree/scope.ts';
import { Catalog, type Page } from './catalog/catalog.ts';
import { type Preserve, writeCatalog } from './catalog/write.ts';
import { compactWords, fullTextSchema, fullTextVersion, isFragmented } from './full-text.ts';
import { indexSchema, indexVersion, isFilled } from './graph.ts';
import { Indexer, nothingTouched, type Touched } from './indexer.ts';

export interface KnowledgeParts {
  tree: DiskTree;
  state: TreeState;
  report: Report;
}

/** A work tree's index, and the catalog that follows from it. Whatever changes either needs the work tree's lock. */
export class Knowledge {
  private reader: Database | undefined;
  private touched: Touched = nothingTouched();
  private isCompacting = false;
  private catalog: { model: Catalog; pages: Page[] | undefined; dataVersion: unknown } | undefined;

  private constructor(
    readonly db: Cache,
    private readonly fullText: Cache,
    private readonly parts: KnowledgeParts,
  ) {}

  static async open(folder: string, parts: KnowledgeParts): Promise<Knowledge> {
    const db = await Cache.open(join(folder, 'index.db'), indexVersion, indexSchema);
    return new Knowledge(db, await Cache.open(join(folder, 'words.db'), fullTextVersion, fullTextSchema), parts);
  }

  /** Follows the file table for these paths, or for all. */
  async index(scope: Scope, paths: readonly string[] | undefined): Promise<void> {
    const { layers, keys, ignore } = scope.settings;
    const fingerprint = JSON.stringify([
      layers,
      keys,
      ignore,
      Object.entries(scope.rules.types).map(([name, { files }]) => [name, files]),
    ]);
    const [stored] = this.db.column<string>('SELECT fingerprint FROM settings');
    // A first fill that was interrupted starts over, since it leaves some links to be resolved at its end.
    const isUsable = stored === fingerprint && isFilled(this.db);
    if (!isUsable) {
      await this.reset();
      this.db.run('INSERT INTO settings VALUES (?)', fingerprint);
    }
    const { tree, state, report } = this.parts;
    const { db, fullText, touched } = this;
    await new Indexer({ tree, state, report, db, fullText, scope, touched }).run(isUsable ? paths : undefined);
  }

  /** A short step of the upkeep that makes searches and saves quicker. Says whether there is more. */
  compact(): boolean {
    const { fullText, isCompacting } = this;
    this.isCompacting = (isCompacting || isFragmented(fullText)) && compactWords(fullText);
    for (const cache of [fullText, this.db, this.parts.state.db]) cache.checkpointEarly();
    return this.isCompacting;
  }

  /** A connection that reads the words and the index together. */
  get searchable(): Database {
    if (!this.reader) {
      this.reader = new Database(this.fullText.connection.name);
      this.reader.run('ATTACH ? AS graph', this.db.connection.name);
    }
    return this.reader;
  }

  /** Returns the paths that were written or removed. */
  async writeCatalog(round: Round, preserve: Preserve): Promise<string[]> {
    // This moves when another process has written to the index, of which the lines in memory know nothing.
    const dataVersion = this.db.connection.pragma('data_version', { simple: true });
    const current = this.catalog?.dataVersion === dataVersion ? this.catalog : undefined;
    const { touched } = this;
    const model = current?.model ?? new Catalog(this.db, round.view.scope);
    let pages = Object.values(touched).every((set) => set.size === 0) ? current?.pages : undefined;
    if (!pages) {
      this.catalog = undefined;
      this.touched = nothingTouched();
      await model.update(touched);
      pages = model.pages();
      this.catalog = { model, pages, dataVersion };
    }
    return writeCatalog(this.db, round, pages, preserve);
  }

  /** Forgets everything; the next update reads every note. */
  async reset(): Promise<void> {
    this.reader?.close();
    this.reader = undefined;
    await this.db.reset();
    await this.fullText.reset();
    this.catalog = undefined;
    this.touched = nothingTouched();
    const { notices } = this.parts.state;
    for (const { subject } of notices.from('index')) notices.forget('index', subject);
  }

  close(): void {
    for (const db of [this.reader, this.fullText, this.db]) db?.close();
  }
}
