import { posix } from 'node:path';
import { pushTo } from '../../schemas/model/collections.ts';
import type { Link } from '../markdown/extracts.ts';
import { bestMatches } from '../markdown/resolve.ts';
import type { Database } from '../system/database.ts';
import type { DiskTree } from '../tree/disk.ts';
import { folderOf, linkNameOf } from '../tree/paths.ts';
import { type Resolved, Resolver } from './graph.ts';

/** Resolves as the index does, and then also to what it leaves out: code, folders, attachments outside the layers. */
export class Destinations {
  private readonly resolver: Resolver;
  private unindexed: Map<string, { path: string }[]> | undefined;

  constructor(
    db: Database,
    private readonly tree: DiskTree,
  ) {
    this.resolver = new Resolver(db);
  }

  /** Every file on disk with this link name. The first call lists the workspace. */
  filesNamed(name: string): { path: string }[] {
    if (!this.unindexed) {
      this.unindexed = new Map();
      for (const [path] of this.tree.list('', () => false)) pushTo(this.unindexed, linkNameOf(path), { path });
    }
    return this.unindexed.get(name) ?? [];
  }

  /** A folder from the root, or the one that stands for the page `index.md` in it, as in Hugo. */
  private foldersAt(target: string, from: string): { path: string }[] {
    const path = target.replace(/\/$/, '');
    if (this.tree.isFolder(path)) return [{ path }];
    const bundles = ['index', '_index'].flatMap((name) => this.filesNamed(name));
    return bestMatches(
      path,
      from,
      bundles.map((page) => ({ path: folderOf(page.path) })),
    );
  }

  /** A match that is not in the index has the id 0. */
  resolve(target: string, from: string, style?: Link['style']): Resolved {
    const indexed = this.resolver.resolve(target, from);
    if (indexed.matches.length > 0) return indexed;
    const beside = posix.join(folderOf(from), target).replace(/\/$/, '');
    const files = this.tree.exists(beside)
      ? [{ path: beside }]
      : bestMatches(target, from, this.filesNamed(linkNameOf(target)));
    const matches = files.length === 0 && style === 'rooted' ? this.foldersAt(target, from) : files;
    return { matches: matches.map(({ path }) => ({ id: 0, path })), isByAlias: false };
  }
}
