import { Problem } from '../../../schemas/model/problem.ts';
import { asMaintainer, command, type Phrase, say } from '../../../schemas/model/remedy.ts';
import { type BranchInitialised, initBranch } from '../../../watcher/branch/create.ts';
import { pointerName } from '../../../watcher/place/own-branch.ts';
import type { Place } from '../../../watcher/place/place.ts';
import { findRunning } from '../../runtime/running.ts';

async function requireUnwatched(place: Place): Promise<void> {
  const running = await findRunning(place);
  if (!running) return;
  const detail = `gradline is watching ${place.root} (process ${running.pid}), so its workspace cannot move.`;
  throw new Problem('unavailable', detail, 'Stop it, and run this again.');
}

export const initOnBranch = (folder: string, name: string | undefined): Promise<BranchInitialised> =>
  initBranch(folder, name, requireUnwatched);

export function branchHeadline({ outcome, root, branch }: BranchInitialised): string {
  return {
    made: `It is on the branch ${branch}, which has none of the code, and the code's work trees exclude its folder.`,
    moved: `Moved the workspace to ${root}, on the branch ${branch}. Its ledger is the same.`,
    joined: `Joined the workspace on the branch ${branch}, in ${root}`,
    found: `${root} is already a workspace, on the branch ${branch}.`,
  }[outcome];
}

/** What is still to be done before a fresh clone has the workspace. */
export function sharingSteps({ pointer, outcome, branch }: BranchInitialised, isLocal: boolean): Phrase[] {
  const steps = [
    pointer && `Commit ${pointerName} with the code, and push. It lets a fresh clone find the branch.`,
    isLocal && say`Put the ledger on the remote: ${asMaintainer(command('connect', '--git'))}`,
    (isLocal || outcome === 'moved') &&
      say`Push the branch ${branch}, now and whenever you want to share: ${command('sync')}`,
  ].flatMap((step) => (step ? [step] : []));
  return steps.length > 0 ? ['To share it:', ...steps.map((step, at) => say`  ${at + 1}. ${step}`)] : [];
}
