import type { GitAddress } from '../../watcher/place/address.ts';
import type { Place } from '../../watcher/place/place.ts';
import { systemClock } from '../../watcher/system/clock.ts';
import { RemoteLog } from '../admin/remote-log.ts';
import { contactIn } from '../ledger/git/contact.ts';
import { GitStore } from '../ledger/git/git-store.ts';
import { SqliteStore } from '../ledger/store/sqlite/sqlite-store.ts';

/** A clone's copy of the ledger on its Git remote. Undefined if the file there is no such copy. */
export async function openGitStore(place: Place, address: GitAddress): Promise<GitStore | undefined> {
  const copy = await SqliteStore.open(place.ledgerPath);
  if (!(await copy.read(async () => contactIn(copy.db)))) return copy.close().then(() => undefined);
  return new GitStore({
    copy,
    log: new RemoteLog(place, address),
    workspace: place.id,
    clock: systemClock,
    random: Math.random,
    requirePublic: async (path) => (await import('../admin/privacy.ts')).requirePublic(place, path),
  });
}
