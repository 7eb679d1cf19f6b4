import { hostname } from 'node:os';
import type { CallContext, InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import type { Command } from '../../../schemas/api/command.ts';
import { typesOf } from '../../../schemas/builtin/registry.ts';
import { requireRole } from '../../../schemas/model/caller.ts';
import { hooksOp } from '../../../schemas/model/event.ts';
import { sameJson } from '../../../schemas/model/json.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { countOf } from '../../../schemas/model/text.ts';
import type { Rules } from '../../../schemas/model/type.ts';
import { graduatingKeys, type Migration } from '../../../schemas/rules/migration.ts';
import { outgrowsFirstRelease } from '../../../schemas/rules/rules-diff.ts';
import type { Change } from '../../change.ts';
import { readContent } from '../../formats/content.ts';
import { readableDocument } from '../../formats/formats.ts';
import { holderOf } from '../../guard/plan/identify.ts';
import { resolveValues } from '../../guard/plan/values.ts';
import { readConfig } from '../../place/config.ts';
import { takeHooks, takenHooks } from '../../place/event-hooks.ts';
import { trust } from '../../place/trust.ts';
import { outdatedRules } from '../../state/live-config.ts';
import { slicer } from '../../system/slices.ts';
import type { Workspace } from '../../workspace.ts';

const tooNew = 'These rules use keys that gradline 0.1.0 cannot read, so everyone who shares this ledger must upgrade.';

/** What each record's file has under the keys that the new rules take from it, and the files that cannot say. */
async function graduatingValues(
  workspace: Workspace,
  rules: Rules,
): Promise<{ values: Migration['values']; unread: string[] }> {
  const { tree, state } = workspace;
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

/** The rules of gradline.yaml as a migration, and what would come of it. */
async function rehearse(
  workspace: Workspace,
  input: InputOf<'changeRules'>,
  { caller }: CallContext,
): Promise<{ migration: Migration; report: OutputOf<'changeRules'> }> {
  const { rules } = readConfig(workspace.place.root);
  const { values, unread } = await graduatingValues(workspace, rules);
  const migration = { rules, map: input.map, values };
  const isOutdated = !input.force && workspace.config.isOutdated;
  const obstacle = isOutdated
    ? outdatedRules
    : unread.length > 0
      ? `${countOf(unread.length, 'file')} cannot give the values that would graduate.`
      : undefined;
  const breaks = unread.slice(0, 50);
  if (obstacle && input.apply)
    throw new Problem(
      'rules_conflict',
      obstacle,
      isOutdated ? 'To put it in force all the same, add --force.' : 'Bring them here in order first.',
      { entries: breaks },
    );
  const report = await workspace.ledgerAs(caller).diffRules(migration);
  const isShared = (await workspace.ledger.getHome({})).home !== 'local';
  const warning = isShared && outgrowsFirstRelease(rules) ? tooNew : undefined;
  return { migration, report: { ...report, warning, ...(obstacle && { obstacle, breaks }) } };
}

/** Event hooks run in the clone that last changed them. Returns the command that makes it this one, if it is to be. */
async function placeHooks(
  { ledger, place, state }: Workspace,
  { on }: Rules,
  isAsked = false,
): Promise<{ commands: Command[]; hooks_on?: string; hooks_here?: boolean }> {
  if (Object.keys(on ?? {}).length === 0) return { commands: [] };
  const [last] = (await ledger.listEvents({ op: hooksOp, newest: true, limit: 1 })).items;
  const since = last ? state.mirror.ruleVersions().slice(last.rules - 1) : [];
  const isPlaced = last && !isAsked && since.every((rules) => sameJson(rules.on, on));
  if (isPlaced)
    return {
      commands: [],
      hooks_on: String(last.args?.machine),
      hooks_here: last.args?.nonce === takenHooks(place.stateDir)?.nonce,
    };
  const machine = hostname();
  return {
    commands: [{ kind: 'take_hooks', machine, nonce: takeHooks(place.stateDir) }],
    hooks_on: machine,
    hooks_here: true,
  };
}

/** Compares the rules of gradline.yaml with those in force, or applies them. */
export async function changeRules(
  workspace: Workspace,
  input: InputOf<'changeRules'>,
  context: CallContext,
): Promise<OutputOf<'changeRules'>> {
  if (!input.apply) return (await workspace.healing(() => rehearse(workspace, input, context))).report;
  requireRole(context.caller.role, 'maintainer', 'Changing the rules');
  const plan = async (): Promise<Change<OutputOf<'changeRules'>>> => {
    const { migration, report } = await rehearse(workspace, input, context);
    const version = report.version + Math.min(1, report.changes.length);
    const filed = report.revised > 0 && !workspace.leavesFilesAlone ? workspace.state.bindings.all() : [];
    const { commands, ...hooks } = await placeHooks(workspace, migration.rules, input.hooks_here);
    return {
      result: { ...report, version, ...hooks, applied: report.changes.length + report.revised + commands.length > 0 },
      commands: [{ kind: 'apply_rules', ...migration }, ...commands],
      shows: filed.filter(({ isCurrent }) => isCurrent).map(({ path }) => path),
      headline: { subject: `Put version ${version} of the rules in force` },
      // A file that was handed back may be in no layer now.
      commitsAll: true,
    };
  };
  const { result } = await workspace.change({ context, input, reach: 'workspace', plan });
  workspace.config.noteKnown(result.version);
  const { stateDir } = workspace.place;
  const { checks = {}, on = {} } = workspace.config.current().rules;
  trust(stateDir, Object.values(checks));
  if (takenHooks(stateDir)) takeHooks(stateDir, on);
  return result;
}
