import type { LedgerClient } from '../../schemas/api/client.ts';
import type { Command } from '../../schemas/api/command.ts';
import { asRefusal } from '../../schemas/model/problem.ts';
import type { GitWitness } from '../git/ports.ts';
import { TreeState } from '../state/state.ts';
import { systemClock } from '../system/clock.ts';
import type { Scope } from '../tree/scope.ts';
import type { Tree } from '../tree/tree.ts';
import { drive, noteAnswer, storedReadings } from './driver.ts';
import { withCheckedArgs } from './evidence.ts';
import { gatedIn, withoutRunning } from './gates.ts';
import { Observer } from './observe.ts';
import type { Case, Verdict } from './plan/verdict.ts';
import type { View } from './plan/view.ts';
import { followLedger, reachLedger, unlessAway } from './reach.ts';

/** What a dry run reads of the real work tree. The mirror must be up to date. */
export interface Grounds {
  tree: Tree;
  scope: Scope;
  state: TreeState;
  ledger: LedgerClient;
  witness: Pick<GitWitness, 'stored' | 'locked'>;
}

/** The ledger takes any URL, and fetches none. */
const anyEvidence = 'evidence://unchecked';

/** Says whether the ledger would take a command, by throwing if not. */
export type Trial = (command: Command) => Promise<unknown>;

/** While the ledger is away, what only it could refuse passes. */
export function trialBy(ledger: LedgerClient): Trial {
  return (command) => ledger.runCommands({ commands: [command], dry_run: true }).catch(unlessAway);
}

/** Lets `work` observe a tree into tables that are thrown away. */
export async function onScratch<T>(
  tree: Tree,
  scope: Scope,
  work: (scratch: TreeState, observer: Observer) => Promise<T>,
): Promise<T> {
  const scratch = await TreeState.scratch();
  try {
    return await work(scratch, new Observer(tree, scratch, scope, systemClock));
  } finally {
    scratch.db.close();
  }
}

/** The verdicts that a pass would reach, by path. A draft that the ledger would take has none. Nothing is applied. */
export async function dryRun(
  { state, ledger, witness }: Grounds,
  files: Case[],
  view: View,
  trial: Trial,
): Promise<Map<string, Verdict>> {
  const verdicts = new Map<string, Verdict>();
  // Only its notice says that a file showed a revision before the ledger came to use that number.
  const get: View['notices']['get'] = (...named) =>
    [state.notices.get(...named)].find((notice) => notice?.code === 'unknown_revision') ?? view.notices.get(...named);
  await drive(files, {
    view: { ...view, notices: { get } },
    witness,
    mayPlan: async () => true,
    catchUp: async () => (await reachLedger(state, () => followLedger(state, ledger, true))) !== undefined,
    async askGit(questions) {
      // A request or an old draft is judged as if it had just been typed.
      for (const [file, { about }] of questions)
        Object.assign(file, { [about]: about === 'stored' && (await storedReadings(witness, file, view)) });
      return questions.map(([file]) => file);
    },
    async askLedger(questions) {
      for (const question of questions) {
        const [file, { command }] = question;
        // Evidence is held against the disk, and checks are run, when the request really runs.
        const tried = await withCheckedArgs(command, async (args) => ({
          ...args,
          evidence: args.evidence ? anyEvidence : undefined,
        }));
        const gated = gatedIn(tried, file, view);
        noteAnswer(
          question,
          await trial(gated ? { ...gated[0], gates: withoutRunning(...gated) } : tried).catch(asRefusal),
        );
      }
      return questions.map(([file]) => file);
    },
    async finish({ path }, verdict) {
      verdicts.set(path, verdict);
      return [];
    },
    postpone: () => undefined,
  });
  return verdicts;
}
