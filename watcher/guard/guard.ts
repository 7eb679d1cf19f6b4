import { slicer } from '../system/slices.ts';
import type { Scope } from '../tree/scope.ts';
import { guardFiles, placesOf } from './guard-files.ts';
import { guardMissing } from './guard-missing.ts';
import { holdsForDeletions } from './mass-deletion.ts';
import { meaningOf } from './plan/references.ts';
import { followLedger, reachLedger } from './reach.ts';
import { type GuardParts, Round, type RoundOptions } from './round.ts';

/** What a pass is for. `paths` are files and folders that may have changed; the empty path is everything. */
export type Mode =
  /** Deals with whatever is due, and waits for files to settle. */
  | { is: 'routine'; paths: readonly string[] }
  /** Before and after a change: as routine, but stale files that Git delivered are refreshed too. */
  | { is: 'change'; paths: readonly string[] }
  /** Asked for by name: every file is looked at, nothing settles, and files with notices are judged again. */
  | { is: 'sync'; acceptsDeletions?: boolean }
  /**
   * For a command that is waiting: these paths, its record, and the records whose files it has found gone. One that
   * `servesQueue` sees to the records of the commands behind it as well, which then have nothing left to do.
   */
  | { is: 'narrow'; paths: readonly string[]; commanded?: string; gone?: readonly string[]; servesQueue?: boolean };

/** More than this are no queue of commands, but a ledger that has been caught up with. */
const maxQueued = 100;

/** Sends what waited, and follows the ledger as far as it can be reached. The rules in force are known only then. */
export async function beginRound(parts: GuardParts, scope: () => Scope, options: RoundOptions): Promise<Round> {
  const { state, journal, ledger } = parts;
  const reached = await reachLedger(state, async () => {
    const home = await followLedger(state, ledger);
    if (await journal.outbox.flush(ledger)) await state.mirror.pull(ledger);
    return home;
  });
  return new Round(parts, scope(), options, reached?.value);
}

/** With no ledger there is nothing to judge by. What could be a record stays out of Git; faults are still told. */
function releaseUnguarded(round: Round, paths: readonly string[]): void {
  const { files, notices } = round.state;
  for (const path of paths) {
    const seen = round.observer.look(path);
    if (!seen || seen.document?.reading.stamp.id !== undefined || round.view.scope.typeOf(path)) continue;
    notices.set('file', path, seen.fault);
    files.update(path, { isPending: 0, isHeld: seen.bytes ? 0 : 1 });
    round.released.add(path);
  }
}

/** After a look at every file, the records that have none. */
async function seekUnfiled({ state: { mirror, files, bindings, notices } }: Round): Promise<void> {
  const pause = slicer();
  for (const { id } of mirror.filed()) {
    if (!files.present(bindings.of(id)?.path ?? '')) bindings.seek(id);
    await pause();
  }
  for (const { subject } of notices.from('missing')) bindings.seek(subject);
}

/** The files whose notice rests on something that may have changed. None of them is read to find that out. */
async function hopefulFiles({ state, view }: Round): Promise<string[]> {
  const pause = slicer();
  const paths: string[] = [];
  for (const [path, basis] of state.notices.restingOnOthers()) {
    if (typeof basis === 'string' || basis.meaning !== meaningOf(basis.names, path, view)) paths.push(path);
    await pause();
  }
  return paths;
}

/** Guards all that is due, and returns the records whose files were to be looked for. */
async function guardDue(round: Round, mode: Mode): Promise<string[]> {
  const { state } = round;
  const { files, mirror, bindings, notices } = state;
  if (round.isFull) await seekUnfiled(round);
  const ids = [...mirror.behind(), ...bindings.sought()];
  const named = state.fact('named') ?? '';
  // What was refused may be in order now that a record has come, gone or given up a name.
  const hopeful = state.fact('judged') === named ? [] : await hopefulFiles(round);
  const retried = mode.is === 'sync' ? notices.from('file').map(({ path }) => path) : hopeful;
  await guardFiles(round, [...files.pending(), ...ids.flatMap((id) => placesOf(id, round)), ...retried]);
  if (round.hasRebound) await guardFiles(round, [...(await hopefulFiles(round)), ...files.pending()]);
  state.setFact('judged', named);
  return [...ids, ...bindings.sought()];
}

/** Keeps the files that have been observed and the ledger true to each other. Says whether a mass deletion holds all up. */
export async function guard(round: Round, mode: Mode): Promise<boolean> {
  const { files, mirror } = round.state;
  const isHolding = (): Promise<boolean> =>
    holdsForDeletions(round, mode.is === 'sync' && mode.acceptsDeletions === true);
  if (!mirror.rules) {
    releaseUnguarded(round, round.isFull ? files.pending() : [...round.observer.changed]);
    return isHolding();
  }
  const { hash } = mirror.position;
  const commanded = [round.options.commanded ?? []].flat();
  if (mode.is === 'narrow') {
    const ids = [...commanded, ...(mode.servesQueue ? mirror.behind().slice(0, maxQueued) : [])];
    await guardFiles(round, [...mode.paths, ...ids.flatMap((id) => placesOf(id, round))]);
  }
  const sought = mode.is === 'narrow' ? [...commanded, ...(mode.gone ?? [])] : await guardDue(round, mode);
  await guardMissing(round, sought, async () => !(await isHolding()));

  await round.withLedger((ledger) => mirror.pull(ledger));
  if (!round.view.isOnline) round.comeBackSoon();
  else if (mode.is !== 'narrow' && mirror.position.hash !== hash) round.comeBackSoon(0);
  return isHolding();
}
