import { asProblem, Problem } from '../../schemas/model/problem.ts';
import type { Reading } from '../formats/format.ts';
import { readableDocument } from '../formats/formats.ts';
import { filterFault } from '../git/locked.ts';
import type { GitWitness } from '../git/ports.ts';
import { slicer } from '../system/slices.ts';
import { planFile } from './plan/plan.ts';
import type { Case, Plan, Verdict } from './plan/verdict.ts';
import type { View } from './plan/view.ts';

/** Files planned together. Their ledger commands go out at once, and so share a commit. */
export const batchSize = 128;

export type Question<Step extends Plan['step']> = [Case, Extract<Plan, { step: Step }>];

/** What answers the planner and takes its verdicts: the real world, or a dry run. Each returns the files to plan again. */
export interface World {
  view: View;
  witness: Pick<GitWitness, 'locked'>;
  /** Asked before each round of planning. If not, all its files are postponed. */
  mayPlan(): Promise<boolean>;
  /** Brings the mirror up to date with the ledger as it is now, and says whether that could be done. */
  catchUp(files: Case[]): Promise<boolean>;
  askGit(questions: Question<'ask_git'>[]): Promise<Case[]>;
  askLedger(questions: Question<'ask_ledger'>[]): Promise<Case[]>;
  finish(file: Case, verdict: Verdict): Promise<Case[]>;
  postpone(file: Case): void;
}

/** In a locked clone a record's file is ciphertext, which must not be taken for an edit that dropped its frontmatter. */
async function setAsideLocked(files: readonly Case[], { witness }: World): Promise<void> {
  const unstamped = files.filter(({ bytes, document }) => bytes && document?.reading.stamp.id === undefined);
  // A failing `git` is reported where it commits; it is no reason to stop guarding.
  const locked = await witness.locked(unstamped.map(({ path }) => path)).catch(asProblem);
  if (locked instanceof Problem) return;
  for (const file of unstamped) {
    const trouble = locked.get(file.path);
    if (trouble) Object.assign(file, { document: undefined, fault: filterFault(trouble) });
  }
}

/** Plans files until each has its verdict or is postponed. It is the planner's only caller. */
export async function drive(files: Case[], world: World): Promise<void> {
  const pause = slicer();
  await setAsideLocked(files, world);
  for (let queue = files; queue.length > 0; ) {
    const mayPlan = await world.mayPlan();
    const next: Case[] = [];
    const ahead: Case[] = [];
    const forGit: Question<'ask_git'>[] = [];
    const forLedger: Question<'ask_ledger'>[] = [];
    for (const file of queue) {
      const plan: Plan = mayPlan ? planFile(file, world.view) : { step: 'wait' };
      if (plan.step === 'ask_git') forGit.push([file, plan]);
      else if (plan.step === 'ask_ledger') forLedger.push([file, plan]);
      else if (plan.step === 'catch_up') ahead.push(file);
      else if (plan.step === 'finish') next.push(...(await world.finish(file, plan)));
      else world.postpone(file);
      await pause();
    }
    if (ahead.length > 0 && (await world.catchUp(ahead)))
      next.push(...ahead.map((file) => Object.assign(file, { isCaughtUp: true })));
    else for (const file of ahead) world.postpone(file);
    queue = [...next, ...(await world.askGit(forGit)), ...(await world.askLedger(forLedger))];
  }
}

/** Gives a file the ledger's answer to the command that its plan asked for. */
export function noteAnswer([file, { command }]: Question<'ask_ledger'>, answer: unknown): void {
  file.answers = { ...file.answers, [command.kind]: answer instanceof Problem ? answer : 'accepted' };
}

/** What Git's index and HEAD hold of a file: at its path, and where its record's file was if it has just been renamed. */
export async function storedReadings(
  witness: Pick<GitWitness, 'stored'>,
  { path, document }: Case,
  { bindings }: View,
): Promise<Reading[]> {
  const paths = new Set([path, bindings.of(document?.reading.stamp.id ?? '')?.path ?? path]);
  const versions = await Promise.all([...paths].map((one) => witness.stored(one)));
  return versions.flat().flatMap((bytes) => readableDocument(path, bytes)?.reading ?? []);
}
