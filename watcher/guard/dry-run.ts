import type { LedgerClient } from '../../schemas/api/client.ts';
import type { Command } from '../../schemas/api/command.ts';
import { asRefusal } from '../../schemas/model/problem.ts';
import { TreeState } from '../state/state.ts';
import { systemClock } from '../system/clock.ts';
import type { Scope } from '../tree/scope.ts';
import type { Tree } from '../tree/tree.ts';
import { drive, noteAnswer } from './driver.ts';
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
}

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
  { state, ledger }: Grounds,
  files: Case[],
  view: View,
  trial: Trial,
): Promise<Map<string, Verdict>> {
  const verdicts = new Map<string, Verdict>();
  await drive(files, {
    view,
    mayPlan: async () => true,
    catchUp: async () => (await reachLedger(state, () => followLedger(state, ledger, true))) !== undefined,
    askGit: async (questions) => questions.map(([file, { about }]) => Object.assign(file, { [about]: false })),
    async askLedger(questions) {
      for (const question of questions) {
        const [, { command }] = question;
        // Evidence is checked against the disk when the request really runs.
        const tried =
          command.kind === 'operate' ? { ...command, args: { ...command.args, evidence: undefined } } : command;
        noteAnswer(question, await trial(tried).catch(asRefusal));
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
