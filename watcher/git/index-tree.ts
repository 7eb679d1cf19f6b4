import { resolve } from 'node:path';
import { overlay } from '../tree/overlay.ts';
import type { Tree } from '../tree/tree.ts';
import { headEntries, indexEntries, readObjects, sameEntry } from './entries.ts';
import type { Checkout } from './repository.ts';
import { readAsCheckedOut } from './witness.ts';

const emptyTree: Tree = { list: () => [], stat: () => undefined, read: () => undefined };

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
  return { tree: overlay(emptyTree, files), staged: new Set([...files.keys()].filter(isStaged)) };
}
