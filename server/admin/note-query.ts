// SQL over the notes and the ledger together. Notes are only here, so it runs here, in SQLite, wherever the ledger lives.
import { existsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { InputOf, OutputOf } from '../../schemas/api/calls.ts';
import type { LedgerClient } from '../../schemas/api/client.ts';
import { limits } from '../../schemas/model/limits.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import type { NoteIndex } from '../../watcher/index/note-index.ts';
import { noteTables } from '../../watcher/index/note-tables.ts';
import { readAddress } from '../../watcher/place/address.ts';
import { removeDatabase } from '../../watcher/system/database.ts';
import { tempPathIn } from '../../watcher/system/durable.ts';
import type { Workspace } from '../../watcher/workspace.ts';
import { Intake } from '../ledger/intake.ts';
import { runQuery } from '../ledger/query/run.ts';
import { ifDamaged, SqliteStore } from '../ledger/store/sqlite/sqlite-store.ts';

/** Takes a server's new events into a copy. False if the copy holds another history. */
async function follow(path: string, ledger: LedgerClient, workspace: string): Promise<boolean> {
  const store = await SqliteStore.open(path, { create: true });
  const work: Parameters<SqliteStore['transaction']>[0] = async (tx) => {
    const intake = await Intake.begin(tx);
    for (let isMore = true; isMore; ) {
      const { seq, hash } = intake.replay;
      const { items, head, next } = await ledger.listEvents({ after: Math.max(0, seq - 1), limit: limits.pageItems });
      if (seq > 0 && items[0]?.hash !== hash) return false;
      Object.assign(intake.head, { ledger: head.ledger, workspace });
      for (const event of items.slice(Math.min(seq, 1))) await intake.take(event);
      isMore = next !== null && intake.replay.seq < head.seq;
    }
    await intake.finish();
    return true;
  };
  return Boolean(await store.transaction(work).finally(() => store.close()));
}

/** A SQLite file that has the ledger as it is now. */
async function ledgerFile({ place }: Workspace, ledger: LedgerClient): Promise<string> {
  const { remote, database } = readAddress(place.stateDir);
  await ledger.getRules({});
  if (!remote && !database) return place.ledgerPath;
  const path = join(place.treeDir, 'ledger-copy.db');
  if (existsSync(path) && (await follow(path, ledger, place.id).catch(ifDamaged))) return path;
  removeDatabase(path);
  await follow(path, ledger, place.id);
  return path;
}

/** A query of the notes alone works without a ledger. */
export async function queryWithNotes(
  workspace: Workspace,
  ledger: LedgerClient,
  input: InputOf<'query'>,
): Promise<OutputOf<'query'>> {
  const { tree, place } = workspace;
  const prepare = async ({
    db,
  }: NoteIndex): Promise<{ notes: string; isTemporary: boolean; path: string | Problem }> => {
    const tables = await noteTables(join(place.treeDir, 'note-tables.db'), db, tree);
    // Where the state folder is read-only, the tables are only in memory.
    const notes = tables.isCopy ? tempPathIn(tmpdir()) : tables.path;
    if (tables.isCopy) writeFileSync(notes, tables.connection.serialize(), { mode: 0o600 });
    tables.close();
    return { notes, isTemporary: tables.isCopy, path: await ledgerFile(workspace, ledger).catch(asProblem) };
  };
  const { notes, isTemporary, path } = await workspace.readIndex(prepare, { isExact: true });
  try {
    return await runQuery(path instanceof Problem ? { ...input, path: notes } : { ...input, path, beside: notes });
  } catch (error) {
    throw path instanceof Problem && error instanceof Problem && error.code === 'invalid_value' ? path : error;
  } finally {
    if (isTemporary) removeDatabase(notes);
  }
}
