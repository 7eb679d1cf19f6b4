import { jobStateOf, jobType } from '../../schemas/builtin/job/state.ts';
import type { Caller } from '../../schemas/model/caller.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { homeOf, type Place } from '../../watcher/place/place.ts';
import { distrustOthers, type Runnable } from '../../watcher/place/trust.ts';
import { partsOf } from '../ledger/git/batch.ts';
import { dropContact, freshContact, putContact } from '../ledger/git/contact.ts';
import { unconfirmed, unpushed } from '../ledger/git/faults.ts';
import { withFreshCopy } from '../ledger/git/fresh-copy.ts';
import type { Log } from '../ledger/git/log.ts';
import { eachEvent, findRecords } from '../ledger/store/lookup.ts';
import { withStore } from '../ledger/store/sqlite/sqlite-store.ts';
import type { Snapshot } from '../ledger/store/store.ts';
import { noteConnected } from './join.ts';
import { beginEpoch, type HighWater } from './restore.ts';

async function commandsIn(ledger: Snapshot): Promise<Runnable[]> {
  const { checks = {} } = await ledger.rules((await ledger.head()).rules);
  const jobs = await findRecords(ledger, { type: jobType });
  return [...Object.values(checks), ...jobs.flatMap((job) => jobStateOf(job).run?.goal_check ?? [])];
}

/** Writes a whole history as commits on top of `tip`, and tries that another clone could join them. */
async function writeHistory(place: Place, log: Log, ledger: Snapshot, tip: string | undefined): Promise<string> {
  const held = await findRecords(ledger, { expiresBy: '9999' });
  const leases = held.map(({ id, claim }) => ({ id, expires_at: claim?.expires_at ?? '' }));
  let commit = tip;
  for await (const part of partsOf(await ledger.head(), { events: eachEvent(ledger), leases, keys: [] }))
    commit = await log.write(commit, part);
  const written = { entries: await log.entries(tip, commit ?? ''), at: new Date().toISOString() };
  const fault = await withFreshCopy(
    { log, ledgerPath: place.ledgerPath, workspace: place.id },
    written,
    async (copy) => copy.fault,
  );
  if (!fault && commit) return commit;
  const detail = `Nothing was sent, since other clones could not follow this ledger. ${fault?.message}`;
  throw new Problem('corrupt_ledger', detail, say`${command('verify')} says more.`);
}

/** Throws unless the ref holds the commit afterwards. */
async function send(log: Log, commit: string, tip: string | undefined): Promise<void> {
  const failure = await log.push(commit, tip, 'long');
  const found = failure ? await log.fetch('usual').catch(asProblem) : commit;
  if (found instanceof Problem) throw unconfirmed(found.message);
  if (failure && found === tip) throw await unpushed(log, commit, tip, failure);
  if (found !== commit)
    throw new Problem('unavailable', `Another clone has just written to ${log.remote}.`, 'Run this again.');
}

/** Begins a log with a ledger's first event. Only a real push shows that a host will take the ref. */
export async function beginLog(log: Log, ledger: Snapshot): Promise<void> {
  const first = { events: await ledger.events({ after: 0, limit: 1 }), leases: [], keys: [] };
  for await (const part of partsOf(await ledger.head(), first))
    await send(log, await log.write(undefined, part), undefined);
}

/**
 * Sends this clone's whole ledger, on top of whatever the remote has, and makes it a copy of that log. No other process
 * can write to it meanwhile, and if the push fails it is as it was. A repair begins an epoch. Needs the clone's lock.
 */
export function publish(
  place: Place,
  log: Log,
  tip: string | undefined,
  repair?: { caller: Caller; replaced: HighWater | undefined },
): Promise<void> {
  return withStore(place.ledgerPath, (store) =>
    store.transaction(async (tx) => {
      dropContact(store.db);
      if (repair) await beginEpoch(tx, homeOf(place), repair.caller, repair.replaced);
      const commit = await writeHistory(place, log, tx, tip);
      const at = new Date().toISOString();
      await send(log, commit, tip);
      distrustOthers(place.stateDir, await commandsIn(tx));
      // After a crash from here on, the next command finds this very history on the remote, and joins it.
      await noteConnected(place, log, tx);
      putContact(store.db, freshContact(commit, at));
    }),
  );
}
