// A whole ledger is built under another name and then put in place, so that its own name never holds half of one.
import { chmodSync, existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Problem } from '../../../../schemas/model/problem.ts';
import { removeDatabase } from '../../../../watcher/system/database.ts';
import { linkIfAbsent, syncFolder, tempPathIn } from '../../../../watcher/system/durable.ts';
import { renameOver } from '../../../../watcher/system/held.ts';
import { makePrivateFolder } from '../../../../watcher/system/private.ts';
import { requireWritable } from '../../../../watcher/system/read-only.ts';
import { backUpFile, copyPages } from './copy.ts';
import { ifDamaged, SqliteStore, withStore } from './sqlite-store.ts';

export const timeStamp = (now = new Date()): string => now.toISOString().replace(/[-:.]/g, '');

export const replacedPathIn = (folder: string): string => join(folder, `replaced-${timeStamp()}.db`);

/** Builds a store in a temporary file, and hands `use` its path and what `fill` gave. */
export async function withDraftStore<Filled, T>(
  folder: string,
  fill: (store: SqliteStore) => Promise<Filled>,
  use: (path: string, filled: Filled) => Promise<T>,
): Promise<T> {
  requireWritable(folder);
  makePrivateFolder(folder);
  const path = tempPathIn(folder);
  try {
    const store = await SqliteStore.open(path, { create: true });
    const filled = await fill(store).finally(() => store.close());
    chmodSync(path, 0o600);
    return await use(path, filled);
  } finally {
    removeDatabase(path);
    rmSync(`${path}.bell`, { force: true });
  }
}

/** Puts a finished draft in the ledger's place. Returns where the one that was there is kept. */
export async function install(draft: string, ledgerPath: string): Promise<string | null> {
  const aside = replacedPathIn(dirname(ledgerPath));
  const keptAt = existsSync(ledgerPath) ? aside : null;
  const keep = async (): Promise<boolean> => backUpFile(ledgerPath, aside).then(() => true);
  if (keptAt && (await withStore(ledgerPath, keep).catch(ifDamaged))) {
    // Through SQLite and its locks, so that a watcher which has the ledger open simply sees the new content.
    await copyPages(draft, ledgerPath);
    await withStore(ledgerPath, (store) => store.transaction(async (tx) => tx.putIdentity(await tx.head())));
    return keptAt;
  }
  // A log left beside the new file would be played into it.
  for (const suffix of ['-wal', '-shm', ''])
    if (existsSync(ledgerPath + suffix)) renameOver(ledgerPath + suffix, aside + suffix);
  if (!linkIfAbsent(draft, ledgerPath))
    throw new Problem('unavailable', 'Another ledger was made here in the meantime.', 'Try again.');
  syncFolder(dirname(ledgerPath));
  return keptAt;
}
