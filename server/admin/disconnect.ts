import { existsSync } from 'node:fs';
import type { OutputOf } from '../../schemas/api/calls.ts';
import type { Client } from '../../schemas/api/client.ts';
import { closingOp } from '../../schemas/model/event.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { ledgerLocation, readAddress, writeAddress } from '../../watcher/place/address.ts';
import type { Place } from '../../watcher/place/place.ts';
import { grantGrace } from '../ledger/commands/operate.ts';
import { Session } from '../ledger/commands/session.ts';
import { readAt } from '../ledger/git/fresh-copy.ts';
import { importLines } from '../ledger/import.ts';
import { install, withDraftStore } from '../ledger/store/sqlite/draft.ts';
import { type Exportable, exportLines } from './export.ts';
import { holdingClone } from './join.ts';

/** Hands `use` a SQLite file with the whole history of any ledger. An export has no renewals, so holders get a lease. */
export function withCopyOf<T>({ stateDir }: Place, source: Exportable, use: (path: string) => Promise<T>): Promise<T> {
  async function* lines(): AsyncGenerator<string> {
    for await (const text of exportLines(source)) yield* text.split('\n');
  }
  return withDraftStore(
    stateDir,
    (store) =>
      store.transaction(async (tx) => {
        await importLines(tx, lines());
        await grantGrace(await Session.begin(tx, new Date()));
      }),
    use,
  );
}

/** Ends all writing in a shared ledger's present home, so that no clone forks it by going on there. */
export async function closeLedger(client: Client, to: string): Promise<void> {
  await client.getHome({ fresh: true });
  const [last] = (await client.listEvents({ newest: true, limit: 1 })).items;
  if (last?.op !== closingOp || last.record !== null) await client.runCommands({ commands: [{ kind: 'close', to }] });
}

/** Gives a clone a ledger of its own. The shared one is left as it is, for the others. */
export async function disconnect(place: Place, client: Client): Promise<OutputOf<'disconnect'>> {
  const { stateDir, ledgerPath } = place;
  // A clone that has yet to join does so first, unless its own history is in the way.
  const home = await client.getHome({ fresh: true }).catch(asProblem);
  const { git, remote, database } = readAddress(stateDir);
  const from = git || remote || database ? ledgerLocation(place) : null;
  if (home instanceof Problem && (from || !existsSync(ledgerPath))) throw home;
  await holdingClone(place, async () => {
    if (from) await withCopyOf(place, client, (path) => install(path, ledgerPath));
    if (from || home instanceof Problem) writeAddress(stateDir, { own: true });
  });
  const { seq } = await readAt(ledgerPath, (ledger) => ledger.head());
  const stale_since = home instanceof Problem || !home.problem ? null : home.synced_at;
  return { ledger: ledgerPath, from, events: seq, stale_since };
}
