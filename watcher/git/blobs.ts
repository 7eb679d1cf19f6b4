import { chunksOf } from '../../schemas/model/collections.ts';
import type { Fault } from '../../schemas/model/notice.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { slicer } from '../system/slices.ts';
import { hashOf, type Tree } from '../tree/tree.ts';
import { conversionsOf, filtersSetUp, mayEncrypt } from './filters.ts';
import { failing, filterFault, lacking } from './locked.ts';
import type { ObjectStore } from './object-store.ts';
import { type GitConfig, isEnabled, objectFormatOf } from './program.ts';
import { storeConverted } from './stored.ts';

const parallelReads = 16;
const bytesAtOnce = 4_000_000;

export interface StoredBlobs {
  oids: Map<string, string>;
  /** The files that went through a filter which may encrypt. */
  encrypted: Set<string>;
  /** Those whose filter is missing or fails. Git itself would store them in the clear. */
  withheld: Map<string, Fault>;
}

/**
 * Stores files as blobs, as `git add` would. Only the very bytes that the guard approved go in: a file that no longer
 * has its `hash` is left out. One that needs no converting and is not `wanted` only gets its id.
 */
export async function storeBlobs(
  { root, tree, store, config }: { root: string; tree: Tree; store: ObjectStore; config: GitConfig },
  files: readonly { path: string; hash: string }[],
  { isWanted, isCommitted }: Record<'isWanted' | 'isCommitted', (path: string, oid: string) => boolean>,
): Promise<StoredBlobs> {
  const { oids, encrypted, withheld }: StoredBlobs = { oids: new Map(), encrypted: new Set(), withheld: new Map() };
  const converted = await conversionsOf(
    root,
    files.map(({ path }) => path),
  );
  const storeFiltered = async (path: string, bytes: Buffer, filter: string): Promise<void> => {
    const isSetUp = filtersSetUp(config, 'clean').includes(filter);
    const oid = isSetUp ? await storeConverted(root, path, bytes, filter).catch(asProblem) : undefined;
    if (oid === undefined || oid instanceof Problem)
      withheld.set(path, filterFault(oid ? failing(filter, oid.message) : lacking(filter)));
    else oids.set(path, oid);
    if (mayEncrypt(filter)) encrypted.add(path);
  };
  let batch = { blobs: [] as Buffer[], bytes: 0 };
  const storePlain = (path: string, bytes: Buffer): void => {
    const oid = hashOf(bytes, objectFormatOf(config));
    oids.set(path, oid);
    if (!isWanted(path, oid)) return;
    batch.blobs.push(bytes);
    batch.bytes += bytes.length;
  };
  const take = async ({ path, hash }: (typeof files)[number]): Promise<void> => {
    const bytes = tree.stat(path) && tree.read(path);
    if (!bytes || hashOf(bytes) !== hash) return;
    const { of = isEnabled(config, 'core.autocrlf') ? 'line ends' : undefined, filter } = converted.get(path) ?? {};
    // One that is just what Git has may be ciphertext, and is not filtered again.
    if (filter !== undefined && isCommitted(path, hashOf(bytes, objectFormatOf(config)))) storePlain(path, bytes);
    else if (filter !== undefined) await storeFiltered(path, bytes, filter);
    else if (of === 'content' || (of && bytes.includes('\r'))) oids.set(path, await storeConverted(root, path, bytes));
    else storePlain(path, bytes);
  };
  const pause = slicer();
  for (const chunk of chunksOf(files, parallelReads)) {
    await Promise.all(chunk.map(take));
    await pause();
    if (batch.bytes < bytesAtOnce) continue;
    await store.writeBlobs(batch.blobs);
    batch = { blobs: [], bytes: 0 };
  }
  await store.writeBlobs(batch.blobs);
  return { oids, encrypted, withheld };
}
