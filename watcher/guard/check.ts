import type { LedgerClient } from '../../schemas/api/client.ts';
import type { Command } from '../../schemas/api/command.ts';
import type { Notice } from '../../schemas/model/notice.ts';
import { asRefusal, Problem } from '../../schemas/model/problem.ts';
import { ownKeys } from '../../schemas/model/record.ts';
import { TreeState } from '../state/state.ts';
import { slicer } from '../system/slices.ts';
import { byText } from '../tree/paths.ts';
import type { Scope } from '../tree/scope.ts';
import type { Tree } from '../tree/tree.ts';
import { Observer } from './observe.ts';
import { planFile } from './plan/plan.ts';
import type { Case, Verdict } from './plan/verdict.ts';
import { type View, viewOf } from './plan/view.ts';

export interface Inspection {
  tree: Tree;
  scope: Scope;
  /** Only read. Its mirror must be up to date. */
  state: TreeState;
  ledger: LedgerClient;
  /** The files about to be committed, if that is what is being checked. */
  staged?: ReadonlySet<string>;
}

/** Says whether the ledger would take a command, by throwing if not. */
export type Trial = (command: Command) => Promise<unknown>;

/** While the ledger is away, what only it could refuse passes. */
export function dryRun(ledger: LedgerClient): Trial {
  return (command) => ledger.runCommands({ commands: [command], dry_run: true }).catch(unlessAway);
}

export function unlessAway(error: unknown): undefined {
  if (error instanceof Problem && error.code === 'unavailable') return undefined;
  throw error;
}

/** Plans a file to its end, only trying its commands. Undefined if the ledger would take it. */
export async function judge(file: Case, view: View, trial: Trial): Promise<Verdict | undefined> {
  for (;;) {
    const plan = planFile(file, view);
    if (plan.step === 'finish') return plan;
    if (plan.step === 'wait') return undefined;
    if (plan.step === 'ask_git') file[plan.about] = false;
    else {
      // Evidence is checked against the disk when the request really runs.
      const command =
        plan.command.kind === 'operate'
          ? { ...plan.command, args: { ...plan.command.args, evidence: undefined } }
          : plan.command;
      const answer = await trial(command).catch(asRefusal);
      file.answers = { ...file.answers, [plan.command.kind]: answer instanceof Problem ? answer : 'accepted' };
    }
  }
}

/** What the guard would refuse in a tree. It plans as a real pass does, on scratch tables, and applies nothing. */
export async function inspect({ tree, scope, state, ledger, staged }: Inspection): Promise<Notice[]> {
  const scratch = await TreeState.scratch();
  try {
    const { files, bindings } = scratch;
    for (const binding of state.bindings.all()) if (binding.isCurrent) bindings.bind(binding, undefined);
    const observer = new Observer(tree, scratch, scope, Date.now);
    await observer.scan(['']);
    for (const { id, path } of state.mirror.filed())
      if (files.stamped(id).length === 0) observer.look(bindings.of(id)?.path ?? path);

    const view = viewOf(scope, state.mirror, scratch);
    const found: Notice[] = [];
    const waiting = new Map<string, Verdict>();
    const admissible = new Set<string>();
    const pause = slicer();
    for (const path of files.pending()) {
      const file = observer.look(path);
      const verdict = file && (await judge(file, view, dryRun(ledger)));
      const request = file?.document?.reading.request;
      if (!verdict) admissible.add(path);
      else if (verdict.waitsFor?.length) waiting.set(path, verdict);
      else if (verdict.finding) found.push({ ...verdict.finding, path });
      if (staged && request && !verdict?.finding && (verdict?.binding || scope.typeOf(path))) {
        const message = `A ${ownKeys.request}: line is never run from a commit. Run \`gradline sync\`, then stage the file again.`;
        found.push({ path, line: request.line, code: 'refused_request', message });
      }
      await pause();
    }
    // A draft that waits only for drafts which are in order is in order too.
    for (let size = -1; size !== admissible.size; ) {
      size = admissible.size;
      for (const [path, { waitsFor }] of waiting)
        if (waitsFor?.every((draft) => admissible.has(draft))) admissible.add(path);
    }
    for (const [path, { finding }] of waiting) if (finding && !admissible.has(path)) found.push({ ...finding, path });
    const isWrong = ({ path, code }: Notice): boolean =>
      (staged?.has(path) ?? true) && (code !== 'too_large' || scope.typeOf(path) !== undefined);
    return found.filter(isWrong).sort((a, b) => byText(a.path, b.path));
  } finally {
    scratch.db.close();
  }
}
