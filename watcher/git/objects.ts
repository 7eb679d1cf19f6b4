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

type About = Pick<CommitObject, 'message' | 'author' | 'committer'>;

const treeMode = '40000';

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

  /**
   * A commit's trees on the way to some files, by their id and the root first. Read by Git and in one call, since
   * isomorphic-git loads a whole pack file to get one object.
   */
  private treesTo(commit: string, paths: Iterable<string>): Promise<Map<string, Buffer>> {
    const folders = new Set(['']);
    for (const path of paths)
      for (let folder = folderOf(path); folder !== ''; folder = folderOf(folder)) folders.add(folder);
    const names = [...folders].filter((folder) => !/[\r\n]/.test(folder)).map((folder) => `${commit}:${folder}`);
    return readObjects(this.repository.workTree, names);
  }

  private async readTree(oid: string | undefined, known: ReadonlyMap<string, Buffer>): Promise<RawTree> {
    if (!oid) return new Map();
    const bytes = known.get(oid) ?? (await runGit(this.repository.workTree, ['cat-file', 'tree', oid]));
    return parseTree(bytes.toString('latin1'));
  }

  /** Returns undefined for a folder that ends up empty, which Git does not keep. */
  private async changeTree(
    base: string | undefined,
    changes: [string[], TreeEntry | undefined][],
    known: ReadonlyMap<string, Buffer>,
    isRoot = false,
  ): Promise<string | undefined> {
    const tree = await this.readTree(base, known);
    const byFolder = new Map<string, typeof changes>();
    for (const [[name = '', ...rest], entry] of changes) {
      if (rest.length > 0) pushTo(byFolder, name, [rest, entry]);
      else if (entry) tree.set(name, rawEntry(name, entry)).delete(`${name}/`);
      else tree.delete(name);
    }
    for (const [name, below] of byFolder) {
      const old = tree.get(`${name}/`);
      const oid = await this.changeTree(old && Buffer.from(old.slice(-20), 'latin1').toString('hex'), below, known);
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
    return writeObject({ ...this.target, format: 'wrapped', object });
  }

  /** A commit on top of `parent` with some files changed, by their path in the work tree. No ref moves. */
  async commit(
    parent: string | undefined,
    changes: ReadonlyMap<string, TreeEntry | undefined>,
    about: About,
  ): Promise<string> {
    const split = [...changes].map(([path, entry]): [string[], TreeEntry | undefined] => [
      asBytes(path).split('/'),
      entry,
    ]);
    const known = parent ? await this.treesTo(parent, changes.keys()) : new Map<string, Buffer>();
    const [root = parent] = known.keys();
    const tree = (await this.changeTree(root, split, known, true)) ?? '';
    return this.commitTree(parent, tree, about);
  }

  /** A commit on top of `parent` that holds one file and nothing else. */
  async commitFile(parent: string | undefined, name: string, bytes: Buffer, about: About): Promise<string> {
    const entry = { mode: '100644', oid: await this.blob(bytes) };
    return this.commitTree(parent, (await this.changeTree(undefined, [[[name], entry]], new Map(), true)) ?? '', about);
  }

  private async commitTree(parent: string | undefined, tree: string, about: About): Promise<string> {
    const oid = await writeCommit({ ...this.target, commit: { ...about, tree, parent: parent ? [parent] : [] } });
    for (const folder of this.unsyncedFolders) if (existsSync(folder)) syncFolder(folder);
    this.unsyncedFolders.clear();
    return oid;
  }
}
