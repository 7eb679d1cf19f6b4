// A change belongs to the branch whose files it was planned for. One that finds another branch checked out is parked,
// so that it neither lands there nor holds other changes up.
import { faultOf } from '../../schemas/model/notice.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { command, type Phrase, say } from '../../schemas/model/remedy.ts';
import { shellWord } from '../../schemas/model/text.ts';
import type { Entry } from '../state/journal.ts';
import type { Outcome } from '../state/replies.ts';
import type { LoopParts } from './parts.ts';

const nameOf = (branch: string): string => branch.slice('refs/heads/'.length);

const wayBackTo = (branch: string): Phrase =>
  say`To finish it, run \`git switch ${shellWord(nameOf(branch))}\` and then ${command('sync')}.`;

/** A branch that was renamed or deleted cannot be waited for. */
export async function isElsewhere({ witness }: LoopParts, branch: string | undefined): Promise<boolean> {
  return branch !== undefined && branch !== witness.branch() && (await witness.hasBranch(branch));
}

/** Those of the paths that are not on disk as Git has them. */
async function uncommitted({ witness, tree }: LoopParts, paths: readonly string[]): Promise<string[]> {
  const [delivered, tracked] = await Promise.all([witness.delivered(paths), witness.tracked(paths)]);
  return paths.filter((path) => (tree.stat(path) ? !delivered.has(path) : tracked.has(path)));
}

/** Parks the change under way, which the ledger has answered. Its key is answered too, so that it is not made twice. */
export async function parkEntry(parts: LoopParts, entry: Entry, outcome: Outcome): Promise<Problem> {
  const { journal, clock } = parts;
  const { branch = '', owed, writes, slot } = entry;
  const carried = await uncommitted(parts, owed?.paths ?? writes.map(({ path }) => path));
  journal.transaction(() => {
    journal.park({ branch, carried, entry: { ...entry, records: outcome.records } });
    journal.replies.keep(slot, outcome, clock.now());
    journal.end();
  });
  const detail = `This was begun on the branch ${nameOf(branch)}, which is no longer checked out.`;
  return new Problem('unavailable', detail, wayBackTo(branch));
}

async function parkOwed(parts: LoopParts): Promise<void> {
  const { journal } = parts;
  for (const [number, owed] of journal.owed()) {
    if (!(await isElsewhere(parts, owed.branch))) continue;
    const carried = await uncommitted(parts, owed.paths);
    journal.transaction(() => {
      journal.park({ branch: owed.branch ?? '', carried, owed });
      journal.notePaid(number);
    });
  }
}

/** Parks the commits that are owed to other branches, and takes up one change whose branch is back. Says whether it did. */
export async function followBranch(parts: LoopParts): Promise<boolean> {
  const { journal, state } = parts;
  await parkOwed(parts);
  let waitingFor: string | undefined;
  for (const [number, parked] of journal.parked()) {
    if (await isElsewhere(parts, parked.branch)) {
      // Whoever commits its files by hand leaves nothing to be done.
      if (parked.entry || (await uncommitted(parts, parked.carried)).length > 0) waitingFor ??= parked.branch;
      else journal.unpark(number);
    } else if (!journal.entry()) {
      journal.unpark(number, parked);
      return true;
    }
  }
  const message =
    waitingFor &&
    say`A change was interrupted on the branch ${nameOf(waitingFor)}, and waits for it. What it has written is not committed here. ${wayBackTo(waitingFor)}`;
  state.notices.setGeneral('parked', message ? faultOf('change_on_other_branch', message) : undefined);
  return false;
}
