import type { PinnedOp } from '../../../schemas/builtin/proposal/shapes.ts';
import { typesOf } from '../../../schemas/builtin/registry.ts';
import { own } from '../../../schemas/model/text.ts';
import type { Terms } from '../../../schemas/model/type.ts';
import { readText } from '../../formats/content.ts';
import { boxesIn } from '../../guard/gates.ts';
import { overlay } from '../../tree/overlay.ts';
import type { Workspace } from '../../workspace.ts';
import { contentsOf, type Merged } from './merge.ts';

/** A staged operation with its gates, and where its record's file would be. */
export interface StagedGate extends Pick<PinnedOp, 'id' | 'op'>, Pick<Terms, 'needs' | 'checks'> {
  path: string | null;
}

export function stagedGates(
  { state, scope }: Workspace,
  ops: readonly PinnedOp[],
  merged: readonly Merged[],
): StagedGate[] {
  return ops.map(({ id, op }) => {
    const record = state.mirror.record(id);
    const from = record ? (state.bindings.of(id)?.path ?? record.path) : id;
    const type = record ? typesOf(scope.rules).get(record.type) : scope.typeOf(id);
    const { needs, checks } = type?.termsOf(op) ?? {};
    return { id, op, needs, checks, path: merged.find((file) => file.from === from)?.path ?? from };
  });
}

/** Why some would stay shut, as far as can be told without running a check. */
export function shutGates(
  { tree, scope }: Workspace,
  gates: readonly StagedGate[],
  merged: readonly Merged[],
): string[] {
  return gates.flatMap(({ id, op, path, needs, checks = [] }) => {
    const lacking = checks
      .filter((name) => !own(scope.rules.checks ?? {}, name))
      .map((name) => `${op} ${id} needs the check ${name}, which is not in force yet.`);
    if (path === null || !needs?.includes('ticked')) return lacking;
    const { passed, output } = boxesIn({ path, text: readText(overlay(tree, contentsOf(merged)), path) });
    return passed ? lacking : [...lacking, `${op} ${id} needs every box ticked. ${output}`];
  });
}
