import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { asProblem } from '../../schemas/model/problem.ts';
import { DefaultBranch } from '../git/default-branch.ts';
import { gitUser } from '../git/identity.ts';
import { isGitInstalled, readGitConfig } from '../git/program.ts';
import { repositoryScribe } from '../git/scribe.ts';
import { GitlessWitness, noHistory } from '../git/without-git.ts';
import { RepositoryWitness } from '../git/witness.ts';
import { withEvidence } from '../guard/evidence.ts';
import { Gatekeeper } from '../guard/gates.ts';
import { readAddress } from '../place/address.ts';
import { treeLock } from '../place/locks.ts';
import { openTree } from '../place/open-tree.ts';
import { isGitOff, type Place } from '../place/place.ts';
import { Journal } from '../state/journal.ts';
import { ConfigSource } from '../state/live-config.ts';
import { TreeState } from '../state/state.ts';
import { upgradeChangeset, upgradeState } from '../state/upgrade.ts';
import { systemClock } from '../system/clock.ts';
import { createDurably } from '../system/durable.ts';
import { privateLock } from '../system/lock.ts';
import { makePrivateFolder } from '../system/private.ts';
import { Pulse } from '../system/pulse.ts';
import { isReadOnly, readOnlyState } from '../system/read-only.ts';
import type { Report } from '../system/report.ts';
import type { DiskTree } from '../tree/disk.ts';
import { isInside } from '../tree/paths.ts';
import { Replacer } from '../tree/replace.ts';
import { Indexing } from './indexing.ts';
import type { LoopParts } from './parts.ts';

/** The parts of a work tree that is really on a disk. */
export interface DiskParts extends LoopParts {
  place: Place;
  tree: DiskTree;
  config: ConfigSource;
  indexing: Indexing;
  gates: Gatekeeper;
}

export async function openParts(
  place: Place,
  ledgerAs: LoopParts['ledgerAs'],
  report: Report,
  waits: LoopParts['waits'] = new Set(),
): Promise<DiskParts> {
  const { root, treeDir } = place;
  const isReading = isReadOnly(treeDir);
  if (!isReading) makePrivateFolder(treeDir);
  // GRADLINE_STATE_DIR may be in a work tree, and has the text of private files.
  const ignoreFile = join(place.stateDir, '.gitignore');
  const isExposed =
    isInside(place.repository.workTree, place.stateDir) && !isInside(place.repository.commonDir, place.stateDir);
  if (isExposed && !isReading && !isInside(place.stateDir, root) && !existsSync(ignoreFile))
    createDurably(ignoreFile, '*\n');
  const { name } = gitUser(readGitConfig(root));
  const ledger = ledgerAs({ actor: name, role: 'worker', via: 'file' });
  const pulse = new Pulse();
  const damaged: string[] = [];
  const journal = Journal.open(join(treeDir, 'journal.db'), (keptAt) => damaged.push(keptAt));
  const tell: Report = (notice) => {
    report(notice);
    pulse.beat();
  };
  const state = await TreeState.open(join(treeDir, 'mirror.db'), tell, (db) => upgradeState(db, journal));
  const cause = 'The journal was damaged, so a change that was under way may be incomplete. It';
  for (const keptAt of damaged) journal.rescues.add(state.notices, { path: '.', keptAt, cause });
  // Copies of the caches are this process's own.
  const lock = isReading ? privateLock() : treeLock(place, { report, waits });
  const changeset = join(treeDir, 'changeset.json');
  if (!isReading && existsSync(changeset))
    await lock.hold(() => upgradeChangeset(changeset, journal, ledger)).catch(asProblem);

  const tree = openTree(place);
  // Git has settings for every repository that it can read.
  const isGitless =
    place.repository.isAbsent || (readGitConfig(root).size === 0 && isGitOff(root) && !isGitInstalled(root));
  const witness = new (isGitless ? GitlessWitness : RepositoryWitness)(place.repository, root, state);
  return {
    place,
    clock: systemClock,
    tree,
    writer: new Replacer(tree, treeDir, (path, keptAt) => journal.rescues.add(state.notices, { path, keptAt })),
    state,
    journal,
    lock,
    readOnly: isReading ? readOnlyState(place.stateDir) : undefined,
    config: new ConfigSource(root, state),
    witness,
    history: isGitless ? noHistory : new DefaultBranch(place),
    scribe: repositoryScribe(place, { tree, facts: state, witness }),
    indexing: new Indexing(treeDir, { tree, state, report }),
    actor: () => readAddress(place.stateDir).remote?.name ?? name,
    ledger,
    ledgerAs,
    checkArgs: (args, commit) => withEvidence(place, args, { commit }),
    gates: new Gatekeeper(place),
    report,
    waits,
    pulse,
  };
}
