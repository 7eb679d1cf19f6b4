import { randomUUID } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { InputOf } from '../../schemas/api/calls.ts';
import { unlessThrown } from '../../schemas/model/failures.ts';
import type { Problem } from '../../schemas/model/problem.ts';
import type { Home } from '../../watcher/place/place.ts';
import { removeDatabase } from '../../watcher/system/database.ts';
import { eventsOnlyIn, setAside } from '../ledger/git/set-aside.ts';
import { backUpFile } from '../ledger/store/sqlite/copy.ts';
import { timeStamp } from '../ledger/store/sqlite/draft.ts';
import { SqliteStore } from '../ledger/store/sqlite/sqlite-store.ts';
import type { Snapshot } from '../ledger/store/store.ts';
import { neededTexts } from '../ledger/sweep.ts';
import { type Exportable, exportLines } from './export.ts';

const partCharacters = 2_000_000;

/** A ledger that a local one can move to. */
export interface Destination extends Exportable {
  uploadLedger(input: InputOf<'uploadLedger'>): Promise<unknown>;
}

async function upload(source: Snapshot, destination: Destination): Promise<void> {
  const head = await source.head();
  const id = randomUUID();
  let part = 0;
  const send = (input: Partial<InputOf<'uploadLedger'>>): Promise<unknown> =>
    destination.uploadLedger({ upload: id, part: part++, lines: '', sealed: {}, ...input });
  for await (const name of neededTexts(source, new Date())) {
    const text = await source.sealed(name);
    if (text !== undefined) await send({ sealed: { [name]: text } });
  }
  let lines = '';
  for await (const text of exportLines({
    health: async () => head,
    listEvents: async (filter) => ({ items: await source.events(filter), head }),
  })) {
    for (const line of text.split(/(?<=\n)/)) {
      lines += line;
      if (lines.length < partCharacters) continue;
      await send({ lines });
      lines = '';
    }
  }
  await send({ lines, last: true });
}

/**
 * Hands the SQLite ledger of a state folder over: to a vacant destination with its history, or to one that has that
 * history already. No other process can write to it meanwhile, or afterwards. `switchOver` says where it is now, and
 * `fork` what is to become of events that the destination lacks. Returns where a copy is kept, and whether it moved.
 */
export async function handOver(
  { stateDir, ledgerPath }: Home,
  destination: Destination,
  switchOver: () => void,
  fork: 'set aside' | ((events: number) => Problem),
): Promise<{ moved: boolean; kept: string | null; set_aside: string | null }> {
  if (!existsSync(ledgerPath)) {
    switchOver();
    return { moved: false, kept: null, set_aside: null };
  }
  const store = await SqliteStore.open(ledgerPath);
  const result = await store
    .transaction(async (tx) => {
      const head = await tx.head();
      const moved = head.workspace !== '' && (await destination.health({})).workspace === '';
      if (moved) await upload(tx, destination);
      const lost = await eventsOnlyIn(tx, {
        events: async ({ after }) => (await destination.listEvents({ after, limit: 1 })).items,
      });
      if (lost.length > 0 && fork !== 'set aside') throw fork(lost.length);
      const aside = setAside(stateDir, lost);
      const kept = head.seq > 1 ? join(stateDir, `moved-${timeStamp()}.db`) : null;
      if (kept) await backUpFile(ledgerPath, kept);
      switchOver();
      await tx.putIdentity({ ...head, workspace: '' });
      return { moved, kept, set_aside: aside };
    })
    .finally(() => store.close());
  // Windows removes no file that a watcher has open. It is vacant now, and does no harm.
  unlessThrown(() => {
    removeDatabase(ledgerPath);
    rmSync(`${ledgerPath}.bell`, { force: true });
  });
  return result;
}
