import { resolve } from 'node:path';
import type { FileStat, Tree } from '../tree/tree.ts';
import { headEntries, indexEntries, readObjects, sameEntry } from './entries.ts';
import type { Repository } from './repository.ts';
import { readAsCheckedOut } from './witness.ts';

/** Some of the files in Git's index: what a commit made now would hold. */
export class IndexTree implements Tree {
  private constructor(
    private readonly files: ReadonlyMap<string, Buffer>,
    /** The loaded files that differ from HEAD. */
    readonly staged: ReadonlySet<string>,
  ) {}

  /** Loads the files that `wants` picks. In a hook, Git names the index that it is about to commit. */
  static async load(
    repository: Repository,
    root: string,
    wants: (path: string, isStaged: boolean) => boolean,
  ): Promise<IndexTree> {
    const named = process.env.GIT_INDEX_FILE;
    const [index, head] = await Promise.all([
      indexEntries(root, undefined, named && resolve(repository.workTree, named)),
      headEntries(root),
    ]);
    const isStaged = (path: string): boolean => !sameEntry(index.get(path), head.get(path));
    const entries = [...index].filter(([path, { mode }]) => mode.startsWith('100') && wants(path, isStaged(path)));
    const blobs = await readObjects(
      root,
      entries.map(([, { oid }]) => oid),
    );
    const files = new Map<string, Buffer>();
    for (const [path, { oid }] of entries) {
      const bytes = blobs.get(oid) ?? Buffer.alloc(0);
      // Without frontmatter it may be what a clean filter made of the file, such as ciphertext.
      const isRaw = !isStaged(path) || bytes.subarray(0, 10).includes('---');
      files.set(path, isRaw ? bytes : await readAsCheckedOut(repository, root, path, oid));
    }
    return new IndexTree(files, new Set([...files.keys()].filter(isStaged)));
  }

  *list(_path: string, skips: (path: string) => boolean): Iterable<[string, FileStat]> {
    for (const path of this.files.keys()) {
      const stat = this.stat(path);
      if (stat && !skips(path)) yield [path, stat];
    }
  }

  stat(path: string): FileStat | undefined {
    const bytes = this.files.get(path);
    return bytes && { signature: 'index', size: bytes.length, modifiedMs: 0, changedMs: 0 };
  }

  read(path: string): Buffer | undefined {
    return this.files.get(path);
  }
}
