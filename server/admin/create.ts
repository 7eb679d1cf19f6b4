import { existsSync } from 'node:fs';
import { attempt, Problem } from '../../schemas/model/problem.ts';
import { asMaintainer, command, say } from '../../schemas/model/remedy.ts';
import { listOf, shellWord } from '../../schemas/model/text.ts';
import type { Rules } from '../../schemas/model/type.ts';
import { readConfig } from '../../watcher/place/config.ts';
import { openTree } from '../../watcher/place/open-tree.ts';
import type { Home, Place } from '../../watcher/place/place.ts';
import { findStamps } from '../../watcher/place/stamps.ts';
import { linkIfAbsent, syncFolder } from '../../watcher/system/durable.ts';
import { Scope } from '../../watcher/tree/scope.ts';
import { foundLedger } from '../ledger/ledger.ts';
import { withDraftStore } from '../ledger/store/sqlite/draft.ts';
import type { SqliteStore } from '../ledger/store/sqlite/sqlite-store.ts';
import { findBackups } from './backups.ts';

function noLedger(place: Place, example: string): Problem {
  const { folder, own, others } = findBackups(place);
  const backups = [...own.map(shellWord), ...others.map(({ path, of }) => `${shellWord(path)} of ${of}`)].slice(0, 3);
  const found = backups.length > 0 ? `backups found: ${listOf(backups, 'and')}` : `no backup is in ${folder}`;
  return new Problem(
    'no_ledger',
    `Files such as ${example} have graduated, but their ledger is not here, and an empty one would disown them.`,
    say`In the clone that has the ledger, run ${asMaintainer(command('connect', '--git'))} and push; then pull here. Or use ${command('connect', 'URL')} for a server, or ${asMaintainer(command('restore', 'FILE'))} (${found}). ${command('adopt', 'DIR')} is for a ledger that is lost: otherwise it makes a second one.`,
  );
}

/** The rules for a new ledger, unless the files show that there is one somewhere else. */
export function foundingRules(place: Place, { isRebuilding = false } = {}): Rules {
  const config = attempt(() => readConfig(place.root));
  if (config instanceof Problem)
    throw new Problem('unavailable', `No ledger can be made yet. ${config.message}`, config.wayOut);
  const [stamp] = isRebuilding ? [] : findStamps(openTree(place), new Scope(config.settings, config.rules));
  // Another process may have made the ledger, and stamped that file, while this one was looking.
  if (stamp && !existsSync(place.ledgerPath)) throw noLedger(place, stamp.path);
  // A check or a hook is a shell command, and this file may have come with a clone. Only `rules apply` puts one in force.
  return { ...config.rules, checks: undefined, on: undefined };
}

/** Makes an SQLite ledger. With no workspace there are no rules to begin with, so it stays vacant until one connects. */
export async function createLedger(
  { place, stateDir, ledgerPath }: Home,
  options: { isRebuilding?: boolean } = {},
): Promise<void> {
  const rules = place && foundingRules(place, options);
  const found = async (store: SqliteStore): Promise<void> => place && rules && foundLedger(store, place.id, rules);
  await withDraftStore(stateDir, found, async (path) => linkIfAbsent(path, ledgerPath));
  syncFolder(stateDir);
}
