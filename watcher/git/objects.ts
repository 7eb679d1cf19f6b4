import { existsSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname } from 'node:path';
import { type CommitObject, type PromiseFsClient, writeBlob, writeCommit, writeObject } from 'isomorphic-git';
import { pushTo } from '../../schemas/model/collections.ts';
import { syncFolder, tempPathIn } from '../system/durable.ts';
import { folderOf } from '../tree/paths.ts';
import { readObjects, type TreeEntry } from './entries.ts';
import { runGit } from './program.ts';
import type { Repository } from './repository.ts';

const treeMode = '40000';
const maxCachedTrees = 64;

/** A tree's entries as raw bytes, keyed by name, with a slash after a folder's: sorted, that is Git's order. */
type RawTree = Map<string, string>;

// Names are kept as latin1, one character a byte. They then sort as Git sorts them, which UTF-16 does not for emoji,
// and a name that is not UTF-8 passes through unharmed.
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

function parseTree(bytes: string): RawTree {
  const tree: RawTree = new Map();
  for (let at = 0; at < bytes.length; ) {
    const nul = bytes.indexOf('\0', at);
    const name = bytes.slice(bytes.indexOf(' ', at) + 1, nul);
    tree.set(bytes.startsWith(`${treeMode} `, at) ? `${name}/` : name, bytes.slice(at, nul + 21));
    at = nul + 21;
  }
  return tree;
}

const rawEntry = (name: string, { mode, oid }: TreeEntry): string =>
  `${mode} ${name}\0${Buffer.from(oid, 'hex').toString('latin1')}`;

/** Writes blobs, trees and commits with isomorphic-git, which by itself neither syncs nor writes atomically. */
export class ObjectWriter {
  private readonly unsyncedFolders = new Set<string>();
  /** Trees by their id, and root trees also by their commit's. The next commit mostly starts from these. */
  private readonly trees = new Map<string, string>();
  private readonly target: { fs: PromiseFsClient; gitdir: string };

  constructor(private readonly repository: Repository) {
    // If this fails, as when packing removes the empty folder meanwhile, isomorphic-git tries it once more.
    const writeFile = async (path: string, data: Uint8Array): Promise<void> => {
      const folder = dirname(path);
      if (await fs.mkdir(folder, { recursive: true })) this.unsyncedFolders.add(dirname(folder));
      // Git's own name for an unfinished object, so that `git prune` clears any that a crash leaves.
      const temp = tempPathIn(folder).replace(/\.gradline-(\w+)\.tmp$/, 'tmp_obj_$1');
      try {
        await fs.writeFile(temp, data, { mode: 0o444, flush: true });
        await fs.rename(temp, path);
      } catch (error) {
        await fs.rm(temp, { force: true });
        throw error;
      }
      this.unsyncedFolders.add(folder);
    };
    // An object that exists is not written again, so it is touched, as Git does, or `git prune` could take it meanwhile.
    const stat = async (path: string): ReturnType<typeof fs.stat> => {
      const stats = await fs.stat(path);
      if (/[0-9a-f]{38}$/.test(path)) await fs.utimes(path, new Date(), new Date()).catch(() => undefined);
      return stats;
    };
    this.target = { fs: { promises: { ...fs, writeFile, stat } }, gitdir: repository.commonDir };
  }

  blob(bytes: Buffer): Promise<string> {
    return writeBlob({ ...this.target, blob: bytes });
  }

  private remember(oid: string, bytes: string): void {
    this.trees.delete(oid);
    this.trees.set(oid, bytes);
    if (this.trees.size > maxCachedTrees) this.trees.delete(this.trees.keys().next().value ?? '');
  }

  /** Reads the trees on the way to some files in one call, where each would otherwise take its own. */
  private async readAhead(commit: string, paths: readonly string[]): Promise<void> {
    const folders = new Set(['']);
    for (const path of paths)
      for (let folder = folderOf(path); folder !== ''; folder = folderOf(folder)) folders.add(folder);
    const names = [...folders]
      .filter((folder) => !/[\r\n]/.test(folder))
      .slice(0, maxCachedTrees / 2)
      .map((folder) => `${commit}:${folder}`);
    const found = [...(await readObjects(this.repository.workTree, names))];
    for (const [oid, bytes] of found) this.remember(oid, bytes.toString('latin1'));
    if (found[0]) this.remember(commit, found[0][1].toString('latin1'));
  }

  private async readTree(oid: string | undefined): Promise<RawTree> {
    if (!oid) return new Map();
    // Read by Git, since isomorphic-git loads a whole pack file to get one object.
    return parseTree(
      this.trees.get(oid) ?? (await runGit(this.repository.workTree, ['cat-file', 'tree', oid])).toString('latin1'),
    );
  }

  /** Returns undefined for a folder that ends up empty, which Git does not keep. */
  private async changeTree(
    base: string | undefined,
    changes: [string[], TreeEntry | undefined][],
    isRoot = false,
  ): Promise<string | undefined> {
    const tree = await this.readTree(base);
    const byFolder = new Map<string, typeof changes>();
    for (const [[name = '', ...rest], entry] of changes) {
      if (rest.length > 0) pushTo(byFolder, name, [rest, entry]);
      else if (entry) tree.set(name, rawEntry(name, entry)).delete(`${name}/`);
      else tree.delete(name);
    }
    for (const [name, below] of byFolder) {
      const old = tree.get(`${name}/`);
      const oid = await this.changeTree(old && Buffer.from(old.slice(-20), 'latin1').toString('hex'), below);
      if (oid) tree.set(`${name}/`, rawEntry(name, { mode: treeMode, oid })).delete(name);
      else tree.delete(`${name}/`);
    }
    if (tree.size === 0 && !isRoot) return undefined;
    const bytes = [...tree.keys()]
      .sort()
      .map((name) => tree.get(name))
      .join('');
    // As bytes, since `writeTree` would sort the names again, in its own order.
    const object = Buffer.from(`tree ${bytes.length}\0${bytes}`, 'latin1');
    const oid = await writeObject({ ...this.target, format: 'wrapped', object });
    this.remember(oid, bytes);
    return oid;
  }

  /** A commit on top of `parent` with some files changed, by their path in the work tree. No ref moves. */
  async commit(
    parent: string | undefined,
    changes: ReadonlyMap<string, TreeEntry | undefined>,
    about: Pick<CommitObject, 'message' | 'author' | 'committer'>,
  ): Promise<string> {
    const split = [...changes].map(([path, entry]): [string[], TreeEntry | undefined] => [
      asBytes(path).split('/'),
      entry,
    ]);
    if (parent && !this.trees.has(parent)) await this.readAhead(parent, [...changes.keys()]);
    const tree = (await this.changeTree(parent, split, true)) ?? '';
    const oid = await writeCommit({ ...this.target, commit: { ...about, tree, parent: parent ? [parent] : [] } });
    this.remember(oid, this.trees.get(tree) ?? '');
    for (const folder of this.unsyncedFolders) if (existsSync(folder)) syncFolder(folder);
    this.unsyncedFolders.clear();
    return oid;
  }
}
