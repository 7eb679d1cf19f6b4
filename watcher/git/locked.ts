// Files that this clone cannot take through their filter. What they hold on disk may be ciphertext.
import { join } from 'node:path';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { ownKeys } from '../../schemas/model/record.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { readRegularFile } from '../system/read.ts';
import { indexEntries, readObjects } from './entries.ts';
import { filtersOf, filtersSetUp } from './filters.ts';
import { readGitConfig } from './program.ts';
import type { Checkout } from './repository.ts';
import { readAsCheckedOut } from './stored.ts';

export interface FilterTrouble {
  filter: string;
  /** Goes on from "the filter, which". */
  cause: string;
  wayOut: string;
}

export const lacking = (filter: string): FilterTrouble => ({
  filter,
  cause: 'this clone does not have',
  wayOut: 'Unlock the clone or set the filter up, or take the path out of .gitattributes',
});

export const failing = (filter: string, words: string): FilterTrouble => ({
  filter,
  cause: `failed (${words})`,
  wayOut: 'Mend the filter',
});

const unapplied = (filter: string): FilterTrouble => ({
  filter,
  cause: 'was set up only after this was checked out',
  wayOut: 'It is just what Git stores, so delete it and check it out again',
});

export function filterFault({ filter, cause, wayOut }: FilterTrouble): Fault {
  const message = say`Git passes it through the filter ${filter}, which ${cause}. It is left alone, and not committed. ${wayOut}, then run ${command('sync')}.`;
  return faultOf('filter_failed', message, { about: filter });
}

/** Those whose filter is lacking, as in a fresh or a locked clone, and records' files that it has yet to decrypt. */
export async function lockedAmong(
  { repository, root }: Pick<Checkout, 'repository' | 'root'>,
  paths: readonly string[],
): Promise<Map<string, FilterTrouble>> {
  const locked = new Map<string, FilterTrouble>();
  const filters = await filtersOf(root, paths);
  if (filters.size === 0) return locked;
  const usable = filtersSetUp(readGitConfig(root), 'clean');
  const unstamped = new Map<string, Buffer>();
  for (const [path, filter] of filters) {
    const bytes = usable.includes(filter) ? unlessThrown(() => readRegularFile(join(root, path))) : undefined;
    if (!usable.includes(filter)) locked.set(path, lacking(filter));
    else if (bytes && !bytes.includes(ownKeys.id)) unstamped.set(path, bytes);
  }
  if (unstamped.size === 0) return locked;
  const entries = [...(await indexEntries(root, [...unstamped.keys()]))].filter(([path]) => unstamped.has(path));
  const blobs = await readObjects(
    root,
    entries.map(([, { oid }]) => oid),
  );
  for (const [path, { oid }] of entries) {
    const isAsStored = unstamped.get(path)?.equals(blobs.get(oid) ?? Buffer.alloc(0));
    if (isAsStored && (await readAsCheckedOut(repository, root, path, oid)).includes(ownKeys.id))
      locked.set(path, unapplied(filters.get(path) ?? ''));
  }
  return locked;
}
