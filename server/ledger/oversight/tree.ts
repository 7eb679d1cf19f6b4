import type { InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import type { PlanNode } from '../../../schemas/api/plan-calls.ts';
import { outlineOf } from '../../../schemas/api/plan-calls.ts';
import { builtinTypes, typeNamed } from '../../../schemas/builtin/registry.ts';
import { pushTo } from '../../../schemas/model/collections.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import type { Rules } from '../../../schemas/model/type.ts';
import { isGivenUp, isSatisfied, parentsOf } from '../../../schemas/rules/queue.ts';
import { lookUp } from '../store/lookup.ts';
import type { Found, Snapshot } from '../store/store.ts';
import { explaining } from './listing.ts';

interface Branch {
  found: Found;
  depth: number;
  above: Branch | undefined;
  progress?: NonNullable<PlanNode['progress']>;
}

/** Live records, depth first. One whose parent is archived stands at the top. Plans can be deeper than the call stack. */
async function walk(snapshot: Snapshot, rules: Rules, top: LedgerRecord | undefined): Promise<Branch[]> {
  const all = await snapshot.records({ archived: false, exceptTypes: [...builtinTypes.keys()] });
  const live = new Map(all.map((found) => [found.record.id, found]));
  const children = new Map<string | undefined, Found[]>();
  for (const found of all) {
    const parent = parentsOf(typeNamed(rules, found.record.type), found.record).find(
      (id) => live.has(id) || id === top?.id,
    );
    pushTo(children, parent, found);
  }
  const isWork = ({ record }: Found): boolean => record.status !== null || children.has(record.id);
  const roots = top
    ? [live.get(top.id) ?? { record: top, position: 0, isHeldBack: false }]
    : (children.get(undefined) ?? []).filter(isWork);
  const stack: Branch[] = roots.toReversed().map((found) => ({ found, depth: 0, above: undefined }));
  const branches: Branch[] = [];
  for (let above = stack.pop(); above; above = stack.pop()) {
    branches.push(above);
    for (const found of children.get(above.found.record.id)?.toReversed() ?? [])
      stack.push({ found, depth: above.depth + 1, above });
  }
  return branches;
}

export async function treeOf(
  snapshot: Snapshot,
  rules: Rules,
  { id, cursor, limit }: InputOf<'getTree'>,
  now: Date,
): Promise<OutputOf<'getTree'>> {
  const branches = await walk(snapshot, rules, id === undefined ? undefined : await lookUp(snapshot, id));
  for (const {
    found: { record },
    above,
    progress,
  } of branches.toReversed()) {
    if (!above) continue;
    const type = typeNamed(rules, record.type);
    above.progress ??= { done: 0, total: 0 };
    above.progress.done += (progress?.done ?? 0) + Number(isSatisfied(type, record));
    above.progress.total += (progress?.total ?? 0) + Number(!isGivenUp(type, record));
  }
  const [start, end] = [Number(cursor ?? 0), Number(cursor ?? 0) + limit];
  const explain = await explaining(snapshot, rules, now);
  const items: PlanNode[] = [];
  for (const { found, depth, above, progress } of branches.slice(start, end))
    items.push({
      ...outlineOf(found.record),
      depth,
      parent: above?.found.record.id ?? null,
      progress,
      not_ready: await explain(found),
    });
  return { items, next: end < branches.length ? String(end) : null };
}
