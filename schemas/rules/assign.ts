// What the `k=v`, `k+=v` and `k-=v` of an operation make of a record's fields.

import type { LedgerRecord } from '../model/record.ts';
import { own, quoted } from '../model/text.ts';
import type { Field, Scalar, Value, Values } from '../model/type.ts';
import type { Situation } from './decision.ts';
import { invalidValue, itemsOf, parseValue, sameValue, splitList } from './fields.ts';
import { keyOf, noSuchField, parseField } from './graduation.ts';
import type { Assignment, RecordType } from './record-type.ts';
import { ownerSeparator } from './record-type.ts';
import { operationsOpen } from './ways.ts';

/** `k=v` arguments as values: a list is typed `a,b`. */
export function splitListArgs(type: RecordType, args: Record<string, unknown>): Record<string, unknown> {
  const split = ([name, raw]: [string, unknown]): [string, unknown] => [
    name,
    type.fieldBehind(name)?.list && typeof raw === 'string' ? splitList(raw) : raw,
  ];
  return Object.fromEntries(Object.entries(args).map(split));
}

function adjusted({ key, sign }: Assignment, field: Field, held: Value | undefined, raw: unknown): unknown {
  const { type, values, item, list } = field;
  if (!list && type !== 'integer' && type !== 'number')
    throw invalidValue(key, `${sign}= works on a list or a number, and ${key} is neither.`, `Use ${key}=VALUE.`);
  const given = itemsOf(parseValue(key, { type, values, item, list: true }, raw));
  if (given.length === 0) throw invalidValue(key, `${key}${sign}= needs a value.`, `To clear it, use ${key}= alone.`);
  if (!list) {
    const sum = given.reduce<number>((total, one) => total + Number(one) * (sign === '+' ? 1 : -1), Number(held ?? 0));
    // So that 0.1 and 0.2 make 0.3.
    return Number.isInteger(sum) ? sum : Number(sum.toPrecision(15));
  }
  const isAmong = (items: Scalar[], one: Scalar): boolean => items.some((other) => sameValue(field, one, other));
  const items = itemsOf(held);
  if (sign === '-') return items.filter((one) => !isAmong(given, one));
  return [...items, ...new Set(given.filter((one) => !isAmong(items, one)))];
}

export function assign(
  { type, record, caller }: Situation,
  given: Record<string, unknown>,
): Pick<LedgerRecord, 'fields' | 'key' | 'owner'> {
  if (Object.keys(given).length === 0) return { fields: record.fields, key: record.key, owner: record.owner };
  const { owner: ownerKey, owner_assigns } = type.definition;
  const values = type.valuesOf(record);
  const fields: Values = { ...record.fields };
  let { owner } = record;
  for (const [name, raw] of Object.entries(splitListArgs(type, given))) {
    const assignment = type.assignmentBy(name);
    if (!assignment) throw noSuchField(type, name);
    const { key, sign } = assignment;
    const isAssignee = key === ownerKey && owner_assigns && !record.claim;
    const field = isAssignee ? type.governed.get(key) : type.fields.get(key);
    if (!field) {
      const hint = operationsOpen({ type, record, actor: caller.actor });
      throw invalidValue(key, `${key} cannot be set to ${quoted(raw)}: only an operation changes it.`, hint);
    }
    if (field.fixed)
      throw invalidValue(key, `${key} is fixed at graduation.`, 'Archive the record and make a new one.');
    const wanted = sign ? adjusted(assignment, field, own(values, key), raw) : raw;
    const value = isAssignee ? parseValue(key, field, wanted) : parseField(type, key, wanted);
    values[key] = value;
    if (isAssignee) owner = itemsOf(value).join(ownerSeparator) || null;
    else fields[key] = value;
  }
  return { fields, key: keyOf(type, fields), owner };
}
