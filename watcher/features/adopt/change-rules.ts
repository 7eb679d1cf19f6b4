import type { CallContext, InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import { typesOf } from '../../../schemas/builtin/registry.ts';
import { requireRole } from '../../../schemas/model/caller.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { countOf } from '../../../schemas/model/text.ts';
import type { Rules } from '../../../schemas/model/type.ts';
import { graduatingKeys, type Migration } from '../../../schemas/rules/migration.ts';
import { readContent } from '../../formats/content.ts';
import { readableDocument } from '../../formats/formats.ts';
import { holderOf } from '../../guard/plan/identify.ts';
import { resolveValues } from '../../guard/plan/values.ts';
import { readConfig } from '../../place/config.ts';
import { outdatedRules } from '../../state/live-config.ts';
import { replayed } from '../../state/replies.ts';
import { slicer } from '../../system/slices.ts';
import type { Workspace } from '../../workspace.ts';

/** What each record's file has under the keys that the new rules take from it, and the files that cannot say. */
async function graduatingValues(
  workspace: Workspace,
  rules: Rules,
): Promise<{ values: Migration['values']; unread: string[] }> {
  const { tree, state } = workspace.engine;
  const view = await workspace.currentView();
  const values: NonNullable<Migration['values']> = {};
  const unread: string[] = [];
  const pause = slicer();
  for (const record of state.mirror.records()) {
    const [before, after] = [view.scope.rules, rules].map((side) => typesOf(side).get(record.type));
    const keys = before && after ? graduatingKeys(before, after) : [];
    const path = keys.length > 0 && record.path && (holderOf(record, view) ?? record.path);
    const stat = path && tree.stat(path);
    if (!path || !after || (!stat && record.archived)) continue;
    const reading = stat ? readableDocument(path, readContent(tree, path, stat))?.reading : undefined;
    const fault = reading
      ? reading.fault(keys)?.message
      : stat
        ? 'It cannot be read.'
        : `It is not in this work tree. Pull it, or archive ${record.id}.`;
    if (fault) unread.push(`${path}: ${fault}`);
    values[record.id] = resolveValues(
      after,
      Object.fromEntries(keys.map((key) => [key, reading?.cell(key)?.raw])),
      path,
      view,
    ).values;
    await pause();
  }
  return { values, unread };
}

/** Compares the rules of gradline.yaml with those in force, or applies them. */
export function changeRules(
  workspace: Workspace,
  input: InputOf<'changeRules'>,
  context: CallContext,
): Promise<OutputOf<'changeRules'>> {
  const { engine, leavesFilesAlone } = workspace;
  const ledger = workspace.ledgerAs(context.caller);
  if (input.apply) requireRole(context.caller.role, 'maintainer', 'Changing the rules');
  const run = async (): Promise<OutputOf<'changeRules'>> => {
    const { rules } = readConfig(engine.place.root);
    const writes = input.apply && !leavesFilesAlone;
    // What is handed back must first show the ledger's last word.
    if (writes) await engine.pass({ paths: [''], isExplicit: true });
    const { values, unread } = await graduatingValues(workspace, rules);
    const migration = { rules, map: input.map, values };
    const isOutdated = !input.force && engine.config.isOutdated;
    const obstacle = isOutdated
      ? outdatedRules
      : unread.length > 0
        ? `${countOf(unread.length, 'file')} cannot give the values that would graduate.`
        : undefined;
    const breaks = unread.slice(0, 50);
    if (obstacle && !input.apply) return { ...(await ledger.diffRules(migration)), obstacle, breaks };
    if (obstacle)
      throw new Problem(
        'rules_conflict',
        obstacle,
        isOutdated ? 'To put it in force all the same, add --force.' : 'Bring them here in order first.',
        { entries: breaks },
      );
    const report = await (input.apply ? ledger.applyRules(migration) : ledger.diffRules(migration));
    if (input.apply) engine.config.noteKnown(report.version);
    if (!writes || report.revised === 0) return report;
    // A file that was handed back may be in no layer now, and its last change is committed all the same.
    const { written } = await engine.pass({ paths: [''], isExplicit: true });
    await engine.commit({
      isExplicit: true,
      subject: `Put version ${report.version} of the rules in force`,
      also: [...written],
    });
    return report;
  };
  return engine.exclusively(() => replayed(engine.state, context, input, run));
}
