import { builtinTypes, typesOf } from '../../../schemas/builtin/registry.ts';
import { type Caller, requireRole } from '../../../schemas/model/caller.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { sameJson } from '../../../schemas/model/json.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { isReleased, type LedgerRecord } from '../../../schemas/model/record.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { countOf, quoted } from '../../../schemas/model/text.ts';
import type { Rules } from '../../../schemas/model/type.ts';
import { findIncoherence } from '../../../schemas/rules/coherence.ts';
import { isReshaped, type Migration, mapsOf, migrated } from '../../../schemas/rules/migration.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import { eachRecord } from '../store/lookup.ts';
import { requireNoCycle, requireUnique, resolveReferences } from './integrity.ts';
import { operate } from './operate.ts';
import { ledgerItself, type Session, toStored } from './session.ts';

const maxObstacles = 50;

/** Takes one record to its changed type, or hands it back. Says whether that made a revision. */
async function carryOver(
  session: Session,
  caller: Caller,
  record: LedgerRecord,
  before: RecordType,
  migration: Migration,
): Promise<boolean> {
  const after = typesOf(migration.rules).get(before.name);

  if (!after) {
    if (record.claim) throw new Problem('rules_conflict', `${record.owner} holds it.`, 'End the claim first.');
    const released = session.revised(record, { archived: true, path: null, origin: record.origin ?? '' });
    await session.write(caller, { op: ledgerOps.migrate, reason: 'Handed back to its file.' }, record, released);
    return true;
  }
  const next = { ...record, ...migrated(before, after, record, migration) };
  next.fields = await resolveReferences(session, after, next.fields);
  await requireUnique(session, after, next);
  if (!sameJson(before.references(record), after.references(next))) await requireNoCycle(session, next);
  // A file is read under the rules of its own revision, so a new way of reading it needs a new one.
  const isRevised = isReshaped(before, after) || !sameJson(next, record);
  const kept = isRevised ? session.revised(record, next) : record;
  if (isRevised) await session.write(caller, { op: ledgerOps.migrate }, record, kept);
  await session.tx.putRecord(toStored(migration.rules, kept, null));
  return isRevised;
}

/** Tells the built-in records that wait for a verdict. Returns how many changed. */
async function announce(session: Session, previous: Rules): Promise<number> {
  const sections = ['types', 'lanes', 'checks'] as const;
  const changed = sections.filter((name) => !sameJson(previous[name] ?? {}, session.rules[name] ?? {}));
  let revised = 0;
  for (const { name: type, waitsIn: status, onRules: op } of builtinTypes.values()) {
    if (!op || changed.length === 0) continue;
    for await (const record of eachRecord(session.tx, { type, status })) {
      const after = await operate({ session, caller: ledgerItself }, record, { op, args: { changed } });
      if (after.record.rev !== record.rev) revised++;
    }
  }
  return revised;
}

/** Puts other rules in force and takes the records along, provided that each stays valid. Returns how many changed. */
export async function applyRules(session: Session, caller: Caller, migration: Migration): Promise<number> {
  const { rules, map = [] } = migration;
  requireRole(caller.role, 'maintainer', 'Changing the rules');
  const incoherence = findIncoherence(rules, typesOf(rules));
  if (incoherence)
    throw new Problem('invalid_config', `${incoherence.path.join('.')}: ${incoherence.message}`, 'Correct the rules.');
  const idle = map.find(
    (one) => ![...typesOf(rules).values()].some((type) => !type.isBuiltin && mapsOf(type, [one]).length > 0),
  );
  if (idle)
    throw new Problem(
      'invalid_value',
      `No ${idle.type ?? 'type'} has a governed key ${quoted(idle.key)} to map.`,
      'Write it like --map task.status:running=doing.',
    );
  const previous = session.rules;
  if (session.head.rules === 0 || !sameJson(previous, rules)) await session.putRules(caller, rules);
  const obstacles: string[] = [];
  let revised = 0;
  for (const [name, before] of typesOf(previous)) {
    const after = typesOf(rules).get(name);
    const isSame =
      after &&
      sameJson(before.definition, after.definition) &&
      sameJson(previous.lanes, rules.lanes) &&
      mapsOf(after, map).length === 0;
    if (before.isBuiltin || isSame) continue;
    for await (const record of eachRecord(session.tx, { type: name })) {
      const outcome =
        !isReleased(record) && (await carryOver(session, caller, record, before, migration).catch(asRefusal));
      if (outcome instanceof Problem) obstacles.push(`${record.path ?? record.id}: ${outcome.message} ${outcome.hint}`);
      else if (outcome) revised++;
    }
  }
  if (obstacles.length === 0) return revised + (await announce(session, previous));
  const detail = `These rules would leave ${countOf(obstacles.length, 'record')} invalid, so nothing is changed.`;
  const hint = say`Correct the files or the rules, or map a value: ${command('rules', 'diff', '--map', 'KEY:OLD=NEW')}.`;
  throw new Problem('rules_conflict', detail, hint, { entries: obstacles.slice(0, maxObstacles) });
}
