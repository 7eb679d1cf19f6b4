import { resolve } from 'node:path';
import { overlay } from '../tree/overlay.ts';
import type { Tree } from '../tree/tree.ts';
import { headEntries, indexEntries, readObjects, sameEntry, type TreeEntry, treeEntries } from './entries.ts';
import type { Checkout } from './repository.ts';
import { readAsCheckedOut } from './witness.ts';

const emptyTree: Tree = { list: () => [], stat: () => undefined, read: () => undefined };

type Where = Pick<Checkout, 'repository' | 'root'>;
type Choice = (path: string) => boolean;

async function readFiles(
  { repository, root }: Where,
  listed: ReadonlyMap<string, TreeEntry>,
  wants: Choice,
  mayBeFiltered: Choice,
): Promise<Map<string, Buffer>> {
  const entries = [...listed].filter(([path, { mode }]) => mode.startsWith('100') && wants(path));
  const blobs = await readObjects(
    root,
    entries.map(([, { oid }]) => oid),
  );
  const files = new Map<string, Buffer>();
  for (const [path, { oid }] of entries) {
    const bytes = blobs.get(oid) ?? Buffer.alloc(0);
    // Without frontmatter it may be what a clean filter made of the file, such as ciphertext.
    const isRaw = !mayBeFiltered(path) || bytes.subarray(0, 10).includes('---');
    files.set(path, isRaw ? bytes : await readAsCheckedOut(repository, root, path, oid));
  }
  return files;
}

/**
 * The files in Git's index that `wants` picks, as a commit made now would hold them, and those of them that differ from
 * HEAD. In a hook, Git names the index that it is about to commit.
 */
export async function readIndexTree(
  { repository, root }: Checkout,
  wants: (path: string, isStaged: boolean) => boolean,
): Promise<{ tree: Tree; staged: ReadonlySet<string> }> {
  const named = process.env.GIT_INDEX_FILE;
  const [index, head] = await Promise.all([
    indexEntries(root, undefined, named && resolve(repository.workTree, named)),
    headEntries(root),
  ]);
  const isStaged = (path: string): boolean => !sameEntry(index.get(path), head.get(path));
  const files = await readFiles({ repository, root }, index, (path) => wants(path, isStaged(path)), isStaged);
  return { tree: overlay(emptyTree, files), staged: new Set([...files.keys()].filter(isStaged)) };
}

/** The files of a commit that `wants` picks. Those that `mayBeFiltered` are read as a checkout would have them. */
export async function readCommitTree(
  checkout: Where,
  commit: string,
  wants: Choice,
  mayBeFiltered: Choice,
): Promise<Tree> {
  return overlay(emptyTree, await readFiles(checkout, await treeEntries(checkout.root, commit), wants, mayBeFiltered));
}
