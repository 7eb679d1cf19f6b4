import { Database, isCorruption, removeDatabase, whenFree } from './database.ts';

interface Layout {
  version: number;
  schema: string;
  /** Brings a database of an earlier version up to this one, where that is better than starting again. */
  upgrade?: (db: Database) => void;
}

/** A database of what can be worked out again. One that is damaged, or of another version, gives way to an empty one. */
export class Cache extends Database {
  private constructor(
    path: string,
    private readonly layout: Layout,
  ) {
    super(path, { orCopy: true });
  }

  static async open(path: string, version: number, schema: string, upgrade?: Layout['upgrade']): Promise<Cache> {
    const cache = new Cache(path, { version, schema, upgrade });
    try {
      const isSound = await cache
        .prepare()
        .catch((error: unknown) => (isCorruption(error) ? false : Promise.reject(error)));
      if (!isSound) await cache.reset();
      return cache;
    } catch (error) {
      cache.close();
      throw error;
    }
  }

  private async prepare(): Promise<boolean> {
    const { version, schema, upgrade } = this.layout;
    this.connection.pragma('page_size = 4096');
    await whenFree(() => this.connection.pragma('journal_mode = WAL'), 10_000);
    this.connection.exec('PRAGMA synchronous = NORMAL; PRAGMA cache_size = -6000; PRAGMA wal_autocheckpoint = 300');
    if (this.version === 0) {
      this.transaction(() => this.version === 0 && this.connection.exec(`${schema}; PRAGMA user_version = ${version}`));
    }
    if (upgrade && this.version < version) this.transaction(() => upgrade(this));
    return this.version === version;
  }

  async reset(): Promise<void> {
    this.close();
    if (!this.isCopy) removeDatabase(this.path);
    this.connection = this.connect();
    await this.prepare();
  }
}
