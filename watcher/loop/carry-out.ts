import { asProblem, asRefusal, Problem, toProblem } from '../../schemas/model/problem.ts';
import { command, say, toRun, worded } from '../../schemas/model/remedy.ts';
import { systemFaultOf } from '../../schemas/model/system-faults.ts';
import { wayOutOf } from '../git/activity.ts';
import type { Observer } from '../guard/observe.ts';
import type { Entry, Move, Write } from '../state/journal.ts';
import type { Outcome } from '../state/replies.ts';
import { slicer } from '../system/slices.ts';
import { spelledIn } from '../tree/spelling.ts';
import { sameBytes } from '../tree/tree.ts';
import { isElsewhere, parkEntry } from './parking.ts';
import type { LoopParts } from './parts.ts';

/** How often a write is tried while its file keeps being saved. */
const maxTries = 10;

/** A change is `fresh` while its caller waits for it. One that is `found` may be half done. */
export type Origin = 'fresh' | 'found';

export function warnUncommitted({ report }: LoopParts, error: unknown): void {
  const message = say`The files are written, but not committed yet. ${toProblem(error).sentence} Then ${toRun(command('sync'))}.`;
  report({ event: 'warning', message: worded(message) });
}

function keepAside({ writer, journal, state }: LoopParts, path: string, bytes: Buffer, cause?: string): void {
  journal.rescues.add(state.notices, { path, keptAt: writer.keepAside(path, bytes), cause });
}

/** Sends the commands under the entry's own key, so that after a crash they are answered and not run again. */
async function askLedger(parts: LoopParts, entry: Entry, origin: Origin): Promise<Outcome['records']> {
  const { ledger: ownLedger, ledgerAs, journal } = parts;
  const { id, commands, optional, writes } = entry;
  if (commands.length === 0) return [];
  const ledger = ledgerAs(entry.caller);
  // Every pass comes by here, and must not wait again for a ledger that is known to be away.
  const problem = origin === 'found' && (await ownLedger.getHome({})).problem;
  if (problem) throw Problem.fromJson(problem);
  const answer = await ledger.runCommands({ commands }, { idempotencyKey: id }).catch(asProblem);
  if (answer instanceof Problem) {
    // What makes the ledger fail, or what its remote turns down, was not kept and may fail for ever. Nor was
    // what its disk had no room for. With no answer, nothing is known.
    const isDropped = ['internal', 'git_failed', ...(origin === 'fresh' ? ['unwritable'] : [])].includes(answer.code);
    if (!answer.isRefusal && !isDropped) throw answer;
    // It may once have said yes to this very change, and since have forgotten the key or revoked the caller's token.
    for (const { path, after } of origin === 'found' ? writes : [])
      if (after) keepAside(parts, path, after, 'What an interrupted change would have written');
    journal.drop(entry);
    throw answer;
  }
  await Promise.all(
    optional.map((command, at) =>
      ledger.runCommands({ commands: [command] }, { idempotencyKey: `${id} ${at}` }).catch(asRefusal),
    ),
  );
  return answer.items;
}

async function requireGitIdle({ witness }: LoopParts): Promise<void> {
  const hold = await witness.busy();
  if (hold) throw new Problem('unavailable', `No file is written while ${hold.cause}.`, wayOutOf(hold));
}

/** A save together with a write that was planned before it. Undefined where the two overlap. */
async function mergeSave({ before, after }: Write, saved: Buffer | undefined): Promise<Buffer | undefined> {
  if (!saved || !after) return undefined;
  const { mergeVersions, onlyAddsTo } = await import('../formats/three-way.ts');
  if (before) return mergeVersions(before, saved, after);
  return onlyAddsTo(after, saved) ? saved : undefined;
}

/**
 * The ledger has no part in a `free` change. One that it has accepted is `accepted` at the first try to write it, and
 * `resumed` at any later one, when a file may have been written already and edited since.
 */
type Standing = 'free' | 'accepted' | 'resumed';

/**
 * Says whether the file has the change. One that was saved since the change was planned is merged with it. Where the
 * two overlap, the save stands, unless the change is `accepted`. Whichever gives way is kept aside, unless it is `free`.
 */
async function write(parts: LoopParts, observer: Observer, planned: Write, standing: Standing): Promise<boolean> {
  const { tree, writer, witness } = parts;
  const { path, before, after } = planned;
  for (let tries = 0; tries < maxTries; tries++) {
    const present = tree.stat(path) && tree.read(path);
    const isOvertaken = !sameBytes(present, before) && !sameBytes(present, after);
    const merged = isOvertaken ? await mergeSave(planned, present) : undefined;
    if (isOvertaken && !merged) {
      if (standing === 'free' || (standing === 'resumed' && present && after)) break;
      if (present) keepAside(parts, path, present);
    }
    const next = merged ?? after;
    const isDone =
      sameBytes(present, next) ||
      (next ? writer.replace(path, present, next, witness.isStillIdle) : present && writer.remove(path, present));
    if (!isDone) {
      await requireGitIdle(parts);
      continue;
    }
    if (!next) observer.removed(path);
    else if (!merged) observer.wrote(path, next);
    return true;
  }
  // Insisting would undo a save, or hold up every later change while something keeps changing the file.
  if (after && standing !== 'free')
    keepAside(parts, path, after, 'A change could not be written here. What the file would have held');
  return false;
}

/** A file may have been made private since its move was planned. Then it stays under its rule. */
async function stillAllowed({ witness }: LoopParts, moves: readonly Move[]): Promise<Move[]> {
  const allowed: Move[] = [];
  for (const one of moves) await witness.requireKeptPrivate(one).then(() => allowed.push(one), asRefusal);
  return allowed;
}

/** Says whether it is out of its old place. It never replaces a file that has appeared in the new one. */
function move({ tree, writer }: LoopParts, observer: Observer, { from, to }: Move): boolean {
  const occupant = spelledIn(tree, to);
  if (!tree.exists(from) || (occupant !== from && tree.exists(occupant))) return !tree.exists(from);
  writer.move(from, to);
  // They were quiet before, and a rename is no save.
  for (const [path] of tree.list(to, () => false)) observer.moved(path);
  return true;
}

/**
 * Does what the journal holds: the ledger first, then the files, then the answer for its key. Each step can be repeated,
 * so after a crash this same function rolls the change forward. Undefined if it came to nothing, and may be planned again.
 */
export async function carryOut(
  parts: LoopParts,
  observer: Observer,
  entry: Entry,
  origin: Origin,
): Promise<Outcome | undefined> {
  const { journal, state, clock } = parts;
  const { moves, writes } = entry;
  const records = entry.records ?? (await askLedger(parts, entry, origin));
  const isNews = !entry.records && records.length > 0;
  // Its caller is to know this, also if the journal cannot keep it.
  entry.records = records;
  if (isNews && writes.length > 0) journal.noteAccepted(records);
  const standing = records.length === 0 ? 'free' : isNews ? 'accepted' : 'resumed';
  const skipped: string[] = [];
  let hasBegun = records.length > 0;
  const requireOwnBranch = async (): Promise<void> => {
    await requireGitIdle(parts);
    if (!(await isElsewhere(parts, entry.branch))) return;
    if (hasBegun || origin === 'found') throw await parkEntry(parts, entry, { result: entry.result, records, skipped });
    throw new Problem('unavailable', 'Nothing was changed, since another branch was checked out.', 'Try again.');
  };
  try {
    const allowed = await stillAllowed(parts, moves);
    if (moves.length + writes.length > 0) await requireOwnBranch();
    for (const one of allowed) hasBegun = move(parts, observer, one) || hasBegun;
    const pause = slicer();
    // Without its move, the rest would only break links.
    for (const one of hasBegun || moves.length === 0 ? writes : []) {
      // The text of a file that goes may have been meant for one that could not be written.
      const isSafe = one.after !== undefined || skipped.length === 0;
      const isWritten = isSafe && (await write(parts, observer, one, standing));
      if (!isWritten) skipped.push(one.path);
      else if (one.deed) state.addDeed(one.path, one.deed);
      hasBegun ||= isWritten;
      await pause();
    }
    parts.writer.sync([...moves.flatMap(({ from, to }) => [from, to]), ...writes.map(({ path }) => path)]);
  } catch (error) {
    // Its caller hears that it failed, so it must not happen later by surprise.
    if (!hasBegun && origin === 'fresh') journal.drop(entry);
    throw error;
  }
  if (!hasBegun) {
    journal.end();
    return undefined;
  }
  // The snapshot ref is the same on every branch.
  const branch =
    parts.config.current().gitMode === 'commit' && !entry.owed?.commit?.toSnapshot ? parts.witness.branch() : undefined;
  const outcome = { result: entry.result, records, skipped };
  try {
    journal.transaction(() => {
      journal.replies.keep(entry.slot, outcome, clock.now());
      journal.end(entry.owed && { ...entry.owed, branch, commanded: records[0]?.id });
    });
  } catch (error) {
    // All is done, and its caller must hear that. The entry stays, and is ended when there is room.
    if (origin === 'found' || !systemFaultOf(error)) throw error;
    warnUncommitted(parts, error);
  }
  return outcome;
}
