import { closeSync, fsyncSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { Database, isCorruption, removeDatabase } from '../../../../watcher/system/database.ts';
import { syncFolder, tempPathIn } from '../../../../watcher/system/durable.ts';
import { renameOver } from '../../../../watcher/system/held.ts';
import { makePrivateFolder } from '../../../../watcher/system/private.ts';
import { withOpenFile } from '../../../../watcher/system/read.ts';
import { packTexts, recordTextsBeside } from './sealed.ts';
import { corruptLedger } from './sqlite-store.ts';

/** Copies a database page by page while others go on writing. The target may be open in other processes. */
export async function copyPages(source: string, target: string): Promise<void> {
  const db = new Database(source, { fileMustExist: true, orCopy: true });
  try {
    // An open read holds one state, so that writes in the meantime do not start the copy over.
    db.connection.exec('BEGIN; SELECT count(*) FROM sqlite_schema');
    // A step that finds the target locked copies nothing, and the first such step is taken for the end.
    while ((await db.connection.backup(target)).totalPages === 0);
  } catch (error) {
    throw isCorruption(error) ? corruptLedger(source, (error as Error).message) : error;
  } finally {
    db.close();
  }
}

/**
 * Writes a checked, self-contained backup. `fill` puts the ledger into an empty file, and returns its records' sealed
 * texts. The target appears whole or not at all.
 */
export async function writeBackup(
  source: string,
  target: string,
  fill: (path: string) => Promise<ReadonlyMap<string, string>>,
): Promise<void> {
  makePrivateFolder(dirname(target));
  const temp = tempPathIn(dirname(target));
  try {
    closeSync(openSync(temp, 'wx', 0o600));
    const texts = await fill(temp);
    const copy = new Database(temp);
    try {
      copy.connection.pragma('journal_mode = DELETE');
      packTexts(copy, texts);
      const [verdict = ''] = copy.column<string>('PRAGMA quick_check(1)');
      if (verdict !== 'ok') throw corruptLedger(source, verdict.replace(/\s+/g, ' '));
    } catch (error) {
      throw isCorruption(error) ? corruptLedger(source, (error as Error).message) : error;
    } finally {
      copy.close();
    }
    withOpenFile(temp, 'r+', fsyncSync);
    renameOver(temp, target);
    syncFolder(dirname(target));
  } finally {
    removeDatabase(temp);
  }
}

export function backUpFile(source: string, target: string): Promise<void> {
  return writeBackup(source, target, async (path) => {
    // Read before and after, since a proposal may be amended while the pages are copied.
    const earlier = recordTextsBeside(source);
    await copyPages(source, path);
    return new Map([...earlier, ...recordTextsBeside(source)]);
  });
}
