// The rules about a record that need other records to judge: references, cycles and uniqueness.

import { typeNamed } from '../../../schemas/builtin/registry.ts';
import type { Caller } from '../../../schemas/model/caller.ts';
import { type Evidence, evidenceSchema, isUrl } from '../../../schemas/model/evidence.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { isReleased, type LedgerRecord } from '../../../schemas/model/record.ts';
import { own, quoted } from '../../../schemas/model/text.ts';
import type { Values } from '../../../schemas/model/type.ts';
import { invalidValue, isDangling, itemsOf } from '../../../schemas/rules/fields.ts';
import { uniqueValues } from '../../../schemas/rules/graduation.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import { findRecords, lookUp } from '../store/lookup.ts';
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

export async function requireNoCycle({ tx, rules }: Session, record: LedgerRecord): Promise<void> {
  const blockersOf = (source: LedgerRecord): ReturnType<RecordType['references']> =>
    (isReleased(source) ? [] : typeNamed(rules, source.type).references(source)).filter(({ blocks }) => blocks);
  // Each record reached, with the field and the direct dependency that lead to it.
  const reached = new Map(blockersOf(record).map((first) => [first.id, first]));
  for (const [id, first] of reached) {
    if (id === record.id) {
      const detail = `${first.field} would make a cycle: ${first.id} ${first.id === id ? 'is' : 'already waits for'} this record.`;
      throw invalidValue(first.field, detail, 'Drop one of the dependencies.');
    }
    const dependency = await tx.record(id);
    for (const next of dependency ? blockersOf(dependency) : []) if (!reached.has(next.id)) reached.set(next.id, first);
  }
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
