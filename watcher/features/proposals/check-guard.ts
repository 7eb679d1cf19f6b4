import type { LedgerClient } from '../../../schemas/api/client.ts';
import type { Command, CommandOf } from '../../../schemas/api/command.ts';
import { type PinnedOp, touchedBy } from '../../../schemas/builtin/proposal/shapes.ts';
import { configFileName } from '../../../schemas/model/config.ts';
import { asRefusal, attempt, Problem } from '../../../schemas/model/problem.ts';
import { ownKeys } from '../../../schemas/model/record.ts';
import { asCommand, type Wording, worded } from '../../../schemas/model/remedy.ts';
import { spellRequest } from '../../../schemas/rules/request.ts';
import { inGraduationOrder } from '../../guard/plan/graduation-order.ts';
import { objectionBetween, planAhead } from '../../guard/preview.ts';
import { parseConfigBytes } from '../../place/config.ts';
import { overlay } from '../../tree/overlay.ts';
import type { Workspace } from '../../workspace.ts';
import { contentsOf, type Merged } from './merge.ts';
import { shutGates, stagedGates } from './staged-gates.ts';

export interface GuardFindings {
  /** Values and files that are not valid. */
  schemas: string[];
  /** What the guard or the ledger would refuse. */
  guard: string[];
  /** What the staged files ask of the ledger. */
  following: (CommandOf<'graduate'> | CommandOf<'locate'>)[];
}

/** A proposal's wording: an operation goes into it, and is not run beside it. */
const asStaged: Wording = (step) => {
  if (!step.op || !step.verb) return asCommand(step);
  return `${step.verb === 'Try' ? 'Stage' : 'stage'} the operation \`${step.id} ${spellRequest([step])}\``;
};

function configFault(merged: readonly Merged[]): string[] {
  const contents = contentsOf(merged);
  if (!contents.has(configFileName)) return [];
  const bytes = contents.get(configFileName);
  const config = bytes && attempt(() => parseConfigBytes(bytes));
  return config instanceof Problem ? [config.message] : config ? [] : [`${configFileName} would be gone.`];
}

/** Holds the staged result against the types, the guard and the ledger. The mirror must be up to date. */
export async function checkGuard(
  workspace: Workspace,
  ledger: LedgerClient,
  { id, ops }: { id: string; ops: readonly PinnedOp[] },
  merged: readonly Merged[],
): Promise<GuardFindings> {
  const { tree, state } = workspace;
  const paths = touchedBy(merged);
  const asked: Command[] = [];
  const before = await planAhead(workspace, tree, paths, async () => undefined);
  const after = await planAhead(workspace, overlay(tree, contentsOf(merged)), paths, async (command) =>
    asked.push(command),
  );
  const told = [...after.values()].flatMap(({ verdict }) => verdict?.tell?.map(({ command }) => command) ?? []);
  const following = [
    ...told.filter((command) => command.kind === 'locate'),
    ...inGraduationOrder(asked.filter((command) => command.kind === 'graduate')),
  ];
  const found: GuardFindings = { schemas: configFault(merged), guard: [], following };
  const kept = new Set([...after.values()].map(({ verdict }) => verdict?.binding?.record.id));
  for (const { from, path } of merged) {
    const record = state.mirror.record(state.bindings.idAt(from ?? '') ?? '');
    if (
      record &&
      !record.archived &&
      !kept.has(record.id) &&
      !ops.some((op) => op.id === record.id && op.op === 'archive')
    )
      found.guard.push(`${from}: ${record.id} would be left without its file. Stage its archive operation too.`);
    const outlook = after.get(path ?? '');
    if (path === null || !outlook) continue;
    const objection = outlook.hasRequest
      ? `A ${ownKeys.request}: line is never run from a proposal. Stage the operation itself.`
      : objectionBetween(path, before.get(from ?? ''), outlook, asStaged);
    const isInvalid = ['invalid_value', 'unreadable', 'too_large'].includes(outlook.verdict?.finding?.code ?? '');
    if (objection) found[isInvalid ? 'schemas' : 'guard'].push(`${path}: ${objection}`);
  }
  found.guard.push(...shutGates(workspace, stagedGates(workspace, ops, merged), merged));
  const rehearsal: Command = { kind: 'operate', id, op: 'rehearse', args: { following } };
  const answer = await ledger.runCommands({ commands: [rehearsal], dry_run: true }).catch(asRefusal);
  if (answer instanceof Problem && answer.code === 'conflict') throw answer;
  if (answer instanceof Problem)
    found[answer.code === 'invalid_value' ? 'schemas' : 'guard'].push(worded(answer.sentence, asStaged));
  return found;
}
