import { existsSync } from 'node:fs';
import type { LedgerSetting } from '../../schemas/model/config.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { asMaintainer, command, say } from '../../schemas/model/remedy.ts';
import { countOf } from '../../schemas/model/text.ts';
import { setUpMergeDriver } from '../../watcher/git/setup.ts';
import { defaultLedgerRef, type GitAddress, readAddress, writeAddress } from '../../watcher/place/address.ts';
import { ledgerSettingOf } from '../../watcher/place/ledger-setting.ts';
import type { Place } from '../../watcher/place/place.ts';
import { distrustOthers } from '../../watcher/place/trust.ts';
import { packageFile } from '../../watcher/system/package-files.ts';
import { contactIn } from '../ledger/git/contact.ts';
import { type FreshCopy, readAt, withFreshCopy } from '../ledger/git/fresh-copy.ts';
import { cloneLock } from '../ledger/git/git-store.ts';
import type { Log } from '../ledger/git/log.ts';
import { withStore } from '../ledger/store/sqlite/sqlite-store.ts';
import type { Snapshot } from '../ledger/store/store.ts';
import { RemoteLog } from './remote-log.ts';

export const addressFor = ({ id }: Place, { remote, ref = defaultLedgerRef(id) }: LedgerSetting): GitAddress => ({
  remote,
  ref,
});

export async function holdingClone<T>({ stateDir }: Place, work: () => Promise<T>): Promise<T> {
  const lock = cloneLock(stateDir);
  return lock.hold(work).finally(() => lock.close());
}

/** Fetches a log whole, and hands `use` its tip and a copy of it; with no such ref, neither. Needs the clone's lock. */
export async function withRemoteCopy<T>(
  { ledgerPath, id }: Place,
  log: Log,
  ownPath: string,
  use: (remote: { tip: string; copy: FreshCopy } | undefined) => Promise<T>,
): Promise<T> {
  const at = new Date().toISOString();
  const tip = await log.fetch('long');
  if (tip === undefined) return use(undefined);
  const entries = await log.entries(undefined, tip);
  return withFreshCopy({ log, ledgerPath, workspace: id }, { entries, at, ownPath }, (copy) => use({ tip, copy }));
}

/**
 * Notes that this clone's ledger is a copy of a log. Every such clone commits what the ledger says, so a pull would end in
 * conflicts that no person made, unless the merge driver is there.
 */
export async function noteConnected(place: Place, { remote, ref }: GitAddress, ledger: Snapshot): Promise<void> {
  writeAddress(place.stateDir, { git: { remote, ref } });
  const rules = await ledger.rules((await ledger.head()).rules);
  // `doctor` says if it is missing.
  await setUpMergeDriver(place, rules, packageFile('dist/gradline.js')).catch(asProblem);
}

/** Makes the copy this clone's ledger, and returns where the events that it lacks are kept. */
export async function settleIn(place: Place, address: GitAddress, copy: FreshCopy): Promise<string | null> {
  distrustOthers(place.stateDir, []);
  const kept = await copy.install();
  await readAt(copy.path, (ledger) => noteConnected(place, address, ledger));
  return kept;
}

export function lacksRef({ remote, ref }: GitAddress): Problem {
  const upstream = asMaintainer(command('connect', '--git', 'upstream'));
  return new Problem(
    'no_ledger',
    `gradline.yaml says that the ledger is on ${remote}, but that has no ${ref}. No second ledger was made.`,
    say`In a fork or a clone of a clone, add the original with \`git remote add upstream URL\`, and run ${upstream}. If the ref was deleted, run ${asMaintainer(command('connect', '--git', '--repair'))} in a clone that has the ledger.`,
  );
}

export const hasOwnHistory = ({ remote }: GitAddress, { onlyHere }: FreshCopy): Problem =>
  new Problem(
    'no_ledger',
    `This clone's ledger has a history of its own: ${countOf(onlyHere.length, 'event')} that the one on ${remote} lacks. It was left as it is.`,
    say`To keep those events in a file and use the shared ledger, run ${asMaintainer(command('connect', '--git', remote, '--set-aside'))}. To go on alone, run ${asMaintainer(command('disconnect'))}.`,
  );

/** Gives a clone its copy of the log that it is connected to, or that gradline.yaml names. It sends and loses nothing. */
export function join(place: Place): Promise<void> {
  return holdingClone(place, async () => {
    const { git } = readAddress(place.stateDir);
    const hasCopy =
      git &&
      existsSync(place.ledgerPath) &&
      (await withStore(place.ledgerPath, (store) => store.read(async () => contactIn(store.db))));
    const setting = git ?? ledgerSettingOf(place.root);
    // Another process may have been first.
    if (hasCopy || !setting) return;
    const address = addressFor(place, setting);
    await withRemoteCopy(place, new RemoteLog(place, address), place.ledgerPath, async (remote) => {
      if (!remote && !existsSync(place.ledgerPath)) throw lacksRef(address);
      if (!remote)
        throw new Problem(
          'no_ledger',
          `gradline.yaml says that the ledger is on ${address.remote}, but that has no ${address.ref}, and this clone has one of its own.`,
          say`Publish it with ${asMaintainer(command('connect', '--git'))}, or go on alone with ${asMaintainer(command('disconnect'))}.`,
        );
      const { copy } = remote;
      if (copy.fault) throw copy.fault;
      if (copy.onlyHere.length > 0) throw hasOwnHistory(address, copy);
      await settleIn(place, address, copy);
    });
  });
}
