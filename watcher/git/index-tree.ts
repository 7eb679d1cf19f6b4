import { resolve } from 'node:path';
import { overlay } from '../tree/overlay.ts';
import type { Tree } from '../tree/tree.ts';
import { headEntries, indexEntries, sameEntry, type TreeEntry, treeEntries } from './entries.ts';
import type { Checkout } from './repository.ts';
import { readVersions } from './stored.ts';

const emptyTree: Tree = { list: () => [], stat: () => undefined, read: () => undefined };

type Where = Pick<Checkout, 'repository' | 'root'>;
type Choice = (path: string) => boolean;

async function readFiles(
  where: Where,
  listed: ReadonlyMap<string, TreeEntry>,
  wants: Choice,
): Promise<Map<string, Buffer | undefined>> {
  const versions = [...listed].flatMap(([path, { mode, oid }]) =>
    mode.startsWith('100') && wants(path) ? { path, oid } : [],
  );
  const texts = await readVersions(where, versions);
  return new Map(versions.map(({ path }, at) => [path, texts[at]]));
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
  const files = await readFiles({ repository, root }, index, (path) => wants(path, isStaged(path)));
  return { tree: overlay(emptyTree, files), staged: new Set([...files.keys()].filter(isStaged)) };
}

/** The files of a commit that `wants` picks. */
export async function readCommitTree(checkout: Where, commit: string, wants: Choice): Promise<Tree> {
  return overlay(emptyTree, await readFiles(checkout, await treeEntries(checkout.root, commit), wants));
}
