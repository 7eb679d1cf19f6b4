import { pushTo } from '../../schemas/model/collections.ts';
import { folderOf } from '../tree/paths.ts';
import { readObjects, type TreeEntry } from './entries.ts';
import { signatureLines } from './identity.ts';
import { type ObjectStore, objectStoreOf } from './object-store.ts';
import { type GitConfig, runGit } from './program.ts';
import type { Repository } from './repository.ts';

const treeMode = '40000';

/** A tree's entries as raw bytes, keyed by name, with a slash after a folder's: sorted, that is Git's order. */
type RawTree = Map<string, string>;

// Names are kept as latin1, one character a byte. They then sort as Git sorts them, which UTF-16 does not for emoji,
// and a name that is not UTF-8 passes through unharmed.
const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

function parseTree(bytes: string, idBytes: number): RawTree {
  const tree: RawTree = new Map();
  for (let at = 0; at < bytes.length; ) {
    const nul = bytes.indexOf('\0', at);
    const name = bytes.slice(bytes.indexOf(' ', at) + 1, nul);
    tree.set(bytes.startsWith(`${treeMode} `, at) ? `${name}/` : name, bytes.slice(at, nul + 1 + idBytes));
    at = nul + 1 + idBytes;
  }
  return tree;
}

const rawEntry = (name: string, { mode, oid }: TreeEntry): string =>
  `${mode} ${name}\0${Buffer.from(oid, 'hex').toString('latin1')}`;

const idIn = (entry: string): string => Buffer.from(entry.slice(entry.indexOf('\0') + 1), 'latin1').toString('hex');

/** Builds trees and commits. */
export class ObjectWriter {
  readonly store: ObjectStore;

  constructor(
    private readonly repository: Repository,
    private readonly config: GitConfig,
  ) {
    this.store = objectStoreOf(repository, config);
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
    return parseTree(bytes.toString('latin1'), oid.length / 2);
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
      const oid = await this.changeTree(old && idIn(old), below, known);
      if (oid) tree.set(`${name}/`, rawEntry(name, { mode: treeMode, oid })).delete(name);
      else tree.delete(`${name}/`);
    }
    if (tree.size === 0 && !isRoot) return undefined;
    const bytes = [...tree.keys()]
      .sort()
      .map((name) => tree.get(name))
      .join('');
    return this.store.write('tree', Buffer.from(bytes, 'latin1'));
  }

  /** A commit on top of `parent` with some files changed, by their path in the work tree. No ref moves. */
  async commit(
    parent: string | undefined,
    changes: ReadonlyMap<string, TreeEntry | undefined>,
    message: string,
  ): Promise<string> {
    const split = [...changes].map(([path, entry]): [string[], TreeEntry | undefined] => [
      asBytes(path).split('/'),
      entry,
    ]);
    const known = parent ? await this.treesTo(parent, changes.keys()) : new Map<string, Buffer>();
    const [root = parent] = known.keys();
    const tree = (await this.changeTree(root, split, known, true)) ?? '';
    return this.commitTree(parent, tree, message);
  }

  /** A commit on top of `parent` that holds one file and nothing else. */
  async commitFile(parent: string | undefined, name: string, bytes: Buffer, message: string): Promise<string> {
    const entry = { mode: '100644', oid: await this.store.write('blob', bytes) };
    return this.commitTree(
      parent,
      (await this.changeTree(undefined, [[[name], entry]], new Map(), true)) ?? '',
      message,
    );
  }

  private async commitTree(parent: string | undefined, tree: string, message: string): Promise<string> {
    const header = `tree ${tree}\n${parent ? `parent ${parent}\n` : ''}${await signatureLines(this.repository.workTree, this.config)}`;
    const oid = await this.store.write('commit', Buffer.from(`${header}\n${message}`));
    this.store.sync();
    return oid;
  }
}
