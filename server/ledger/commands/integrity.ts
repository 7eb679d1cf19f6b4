// The rules about a record that need other records to judge: references, cycles and uniqueness.

import type { Caller } from '../../../schemas/model/caller.ts';
import { type Evidence, evidenceSchema, isUrl } from '../../../schemas/model/evidence.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { command, say, toRun } from '../../../schemas/model/remedy.ts';
import { own, quoted } from '../../../schemas/model/text.ts';
import type { Values } from '../../../schemas/model/type.ts';
import { invalidValue, isDangling, itemsOf, parseValue } from '../../../schemas/rules/fields.ts';
import { uniqueValues } from '../../../schemas/rules/graduation.ts';
import { dependenciesOf, isOpen, isSatisfied, parentsOf, withStates } from '../../../schemas/rules/queue.ts';
import type { RecordType, Reference } from '../../../schemas/rules/record-type.ts';
import { hasPlans } from '../../../schemas/rules/record-type.ts';
import { actionFor } from '../../../schemas/rules/ways.ts';
import { findRecords, lookUp } from '../store/lookup.ts';
import { childrenOf, typeOfLive } from '../store/relations.ts';
import type { Session } from './session.ts';

/** The fields with every reference turned into the id of an existing record. */
export async function resolveReferences({ tx }: Session, type: RecordType, given: Values): Promise<Values> {
  const fields = { ...given };
  for (const [name, field] of type.fields) {
    if (field.type !== 'ref') continue;
    const ids = new Set<string>();
    for (const ref of itemsOf(own(given, name))) {
      const target = isDangling(ref) ? { id: String(ref) } : await lookUp(tx, String(ref)).catch(asRefusal);
      if (target instanceof Problem)
        throw invalidValue(name, `${name} cannot name ${quoted(ref)}. ${target.message}`, target.wayOut);
      ids.add(target.id);
    }
    fields[name] = field.list ? [...ids] : ([...ids][0] ?? null);
  }
  return fields;
}

/** The same for the references that `k-=v` takes out, which would otherwise not be found among the ids. */
export async function resolveRemovals(
  session: Session,
  type: RecordType,
  args: Record<string, unknown>,
): Promise<Record<string, unknown>> {
  const resolved = { ...args };
  for (const [name, raw] of Object.entries(args)) {
    const { key = '', sign } = type.assignmentBy(name) ?? {};
    const field = type.fields.get(key);
    if (sign !== '-' || field?.type !== 'ref' || !field.list) continue;
    const given = { [key]: parseValue(key, { type: 'ref', list: true, item: field.item }, raw) };
    resolved[name] = own(await resolveReferences(session, type, given), key);
  }
  return resolved;
}

/** A record waits for its dependencies and its children. It must not come to wait for itself, or for its own parent. */
export async function requireNoCycle({ tx, rules }: Session, record: LedgerRecord): Promise<void> {
  const references = typeOfLive(rules, record)?.references(record) ?? [];
  const parent = references.find(({ isParent }) => isParent);
  const childrenBelow = async (id: string): Promise<string[]> =>
    // What is stored of this record may be about to change.
    (await childrenOf(tx, rules, id)).map((child) => child.id).filter((child) => child !== record.id);
  // Each record reached, with the direct dependency that leads to it. One below a child has none.
  const reached = new Map<string, Reference | undefined>([
    ...(await childrenBelow(record.id)).map((id) => [id, undefined] as const),
    ...references.filter(({ blocks }) => blocks).map((first) => [first.id, first] as const),
  ]);
  if (parent?.id === record.id) throw invalidValue(parent.field, 'A record cannot be its own parent.', 'Name another.');
  for (const [id, first] of reached) {
    if (id === record.id && first) {
      const detail = `${first.field} would make a cycle: ${first.id} ${first.id === id ? 'is' : 'already waits for'} this record.`;
      throw invalidValue(first.field, detail, 'Drop one of the dependencies.');
    }
    if (id === parent?.id) {
      const through = first ? `${first.field}${first.id === id ? '' : ` and ${first.id}`}` : 'its children';
      const detail = `That would make a cycle: a parent waits for its children, and this record would wait for its parent ${id}, through ${through}.`;
      throw invalidValue(first?.field ?? parent.field, detail, 'Drop the dependency, or choose another parent.');
    }
    const other = await tx.record(id);
    const type = other && typeOfLive(rules, other);
    for (const next of [...(type ? dependenciesOf(type, other) : []), ...(await childrenBelow(id))])
      if (!reached.has(next)) reached.set(next, first);
  }
}

/** No change leaves a satisfied parent with an open child, from whichever side it comes. */
export async function requireSoundFamily(
  { tx, rules }: Session,
  type: RecordType,
  before: LedgerRecord | null,
  record: LedgerRecord,
): Promise<void> {
  if (!hasPlans(rules)) return;
  if (before && isSatisfied(type, record) && !isSatisfied(type, before)) {
    const open = await findRecords(tx, { openChildrenOf: record.id });
    const hint = say`Finish or cancel those first; ${command('tree', record.id)} shows them.`;
    if (open.length > 0)
      throw new Problem(
        'blocked',
        `${record.id} cannot be ${record.status} while it waits for ${withStates(open)}.`,
        hint,
      );
  }
  const [id] = isOpen(type, record) ? parentsOf(type, record) : [];
  if (id === undefined || (before && isOpen(type, before) && parentsOf(type, before).includes(id))) return;
  const parent = await tx.record(id);
  const parentType = parent && typeOfLive(rules, parent);
  if (!parentType || parent.status === null || !isSatisfied(parentType, parent)) return;
  const [reopening] = parentType.operationsFrom(parent.status);
  const [field = ''] = type.fieldsThat('parent');
  const first = parent.archived ? 'unarchive' : reopening;
  // An archived record cannot be changed before it is back.
  const other = before?.archived ? '' : ` Or give this record another ${field}.`;
  const hint = first
    ? say`First ${toRun(actionFor(parentType, id, first))}.${other}`
    : `Make a new record under another ${field}.`;
  throw invalidValue(field, `Its parent ${id} is ${parent.status}, and so cannot have an open child.`, hint);
}

/** While a record was archived, another may have taken its file's path. */
export async function requirePathFree({ tx }: Session, { id, type, path }: LedgerRecord): Promise<void> {
  const rivals = path === null ? [] : await findRecords(tx, { type, path, archived: false });
  const rival = rivals.find((other) => other.id !== id && other.path?.normalize('NFC') === path?.normalize('NFC'));
  if (rival)
    throw new Problem(
      'already_exists',
      `${path} is the file of ${rival.id} now.`,
      say`First give that one another name, with ${command('mv', path ?? '', 'NEW')}.`,
    );
}

export async function requireUnique({ tx }: Session, type: RecordType, record: LedgerRecord): Promise<void> {
  for (const unique of uniqueValues(type, record)) {
    const [holder] = await findRecords(tx, { type: type.name, unique });
    if (holder && holder.id !== record.id) {
      const where = holder.path ? ` (${holder.path})` : '';
      const detail = `${unique.field} must be unique, and ${holder.id}${where} already has ${quoted(unique.value)}.`;
      throw invalidValue(unique.field, detail, 'Choose another value.');
    }
  }
}

/** Arguments whose `evidence` is all checked. Files and commits come checked by the Workspace; URLs are never fetched. */
export async function checkEvidence(
  { tx }: Session,
  caller: Caller,
  args: Record<string, unknown>,
): Promise<Record<string, unknown>> {
  if (args.evidence === undefined) return args;
  const evidence: Evidence[] = [];
  for (const item of [args.evidence].flat()) {
    const checked = evidenceSchema.safeParse(item).data;
    const ref = typeof item === 'string' ? item : (checked?.ref ?? '');
    const record = checked && checked.kind !== 'record' ? undefined : await lookUp(tx, ref).catch(asRefusal);
    // A record's path names its file here, and a prefix of an id could be any word.
    if (record && !(record instanceof Problem) && [record.id, record.key].includes(ref))
      evidence.push({ kind: 'record', ref: record.id, verified: true });
    else if (checked && checked.kind !== 'record') evidence.push(checked);
    else if (isUrl(ref)) evidence.push({ kind: 'url', ref, verified: false });
    else {
      const hint =
        caller.via === 'http'
          ? "Give a record's whole id or a URL. Files and commits are checked by /v1/workspace/operations."
          : "Give a file's path, a commit, a record's whole id or a URL.";
      throw invalidValue('evidence', `The evidence ${quoted(item)} does not exist.`, hint);
    }
  }
  return { ...args, evidence };
}
