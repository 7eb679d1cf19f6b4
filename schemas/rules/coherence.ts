import { ledgerOps } from '../model/event.ts';
import { attempt, Problem } from '../model/problem.ts';
import { ownKeys } from '../model/record.ts';
import { foldCase, foldWord, own, quoted } from '../model/text.ts';
import type { Field, Rules } from '../model/type.ts';
import { readDate, readDateTime } from './dates.ts';
import { defaultValue } from './fields.ts';
import { suggestion } from './nearest.ts';
import { commonOps, type RecordType } from './record-type.ts';
import { viewColumns } from './view.ts';

/** Something in the rules that cannot work, and where it stands. */
export interface Incoherence {
  path: string[];
  message: string;
}

const reservedTypeName = /^(records|events|(ledger|sqlite|pg)_.*)$/;
const reservedOps: readonly string[] = [...commonOps, ...Object.values(ledgerOps)];

function repeated(names: readonly string[], fold: (name: string) => string): string | undefined {
  return names.find((name, index) => names.findIndex((other) => fold(other) === fold(name)) < index);
}

function* checkField(name: string, field: Field): Generator<string> {
  if ((field.type === 'enum') !== Boolean(field.values?.length))
    yield 'an enum needs values, and only an enum has them';
  const twice = repeated(field.values ?? [], foldWord);
  if (twice) yield `${quoted(twice)} is listed twice`;
  if (field.blocks && field.type !== 'ref') yield 'only a ref can block';
  if (field.type === 'ref' && field.default !== undefined) yield 'a ref cannot have a default';
  for (const bound of [field.min, field.max]) {
    if (bound === undefined) continue;
    if (field.type === 'date' || field.type === 'datetime') {
      const reading = (field.type === 'date' ? readDate : readDateTime)(String(bound));
      if (!('value' in reading) || !reading.value.startsWith(String(bound))) yield 'min and max are written 2026-12-25';
    } else if (typeof bound !== 'number' || !['string', 'integer', 'number'].includes(field.type)) {
      yield 'min and max are numbers (for a string, its length) or dates';
    }
  }
  try {
    new RegExp(field.pattern ?? '', 'u');
  } catch {
    yield 'pattern is not a regular expression';
    return;
  }
  const value = attempt(() => defaultValue(name, field));
  if (value instanceof Problem) yield `the default does not fit: ${value.message}`;
}

function* checkKeys(type: RecordType): Generator<Incoherence> {
  const { owner, order, fields, files } = type.definition;
  for (const [name, field] of Object.entries(fields)) {
    for (const message of checkField(name, field)) yield { path: ['fields', name], message };
  }
  const keys = [...Object.values(ownKeys), ...[type.stateKey, owner].filter((key) => key !== undefined)];
  const sharedKey = repeated([...keys, ...type.fields.keys()], foldCase);
  if (sharedKey) yield { path: ['fields', sharedKey], message: `the key ${sharedKey} already has another use` };
  const columns = viewColumns(type).map((column) => column.name);
  const sharedColumn = repeated(columns, foldCase);
  if (sharedColumn && !sharedKey) {
    const message = `${sharedColumn} would collide with a column of the SQL view; choose another name`;
    yield { path: ['fields', sharedColumn], message };
  }
  for (const name of order) {
    const field = type.fields.get(name);
    if (!field || field.list) yield { path: ['order'], message: `${name} is not a field with a single value` };
  }
  if (files.length === 0 || files.some((glob) => /^$|^\/|(^|\/)\.\.(\/|$)/.test(glob))) {
    yield { path: ['files'], message: 'expected a glob inside the workspace, such as tasks/**/*.md' };
  }
}

function* checkMachine(type: RecordType): Generator<Incoherence> {
  const { states, satisfied, line, operations, lease, on_expire, on_exhausted, max_attempts } = type.definition;
  function* known(path: string[], names: readonly string[]): Generator<Incoherence> {
    for (const name of names.filter((state) => !states.includes(state))) {
      yield { path, message: `${quoted(name)} is not one of the states.${suggestion(name, states)}` };
    }
  }
  const twice = repeated([...states, ...line.unless], foldWord);
  if (twice) yield { path: ['states'], message: `${quoted(twice)} stands twice in states and line.unless` };
  if (states.length > 0 && type.entry.length === 0) yield { path: ['entry'], message: 'some state must be an entry' };
  yield* known(['entry'], type.entry);
  yield* known(['satisfied'], satisfied);
  for (const [op, operation] of type.operations) {
    if (reservedOps.includes(op)) yield { path: ['operations', op], message: `${op} is built in; choose another name` };
    const lanes = [...type.lanes.keys()];
    for (const lane of operation.lanes?.filter((name) => !lanes.includes(name)) ?? []) {
      yield { path: ['operations', op], message: `there is no lane ${lane}.${suggestion(lane, lanes)}` };
    }
    yield* known(['operations', op], [...operation.from, operation.to]);
  }
  const heldStates = [...type.operations.values()].filter(({ claim }) => claim === 'take').map(({ to }) => to);
  for (const [setting, op] of Object.entries({ on_expire, on_exhausted })) {
    const operation = op === undefined ? undefined : own(operations, op);
    if (op !== undefined && !(operation?.claim === 'end' && heldStates.every((to) => operation.from.includes(to)))) {
      yield { path: [setting], message: `${op} must be an operation with claim: end that leaves every claimed state` };
    }
  }
  if (lease && !on_expire) yield { path: ['lease'], message: 'a lease needs on_expire, the operation that ends it' };
  if (max_attempts && !on_exhausted) yield { path: ['max_attempts'], message: 'max_attempts needs on_exhausted' };
}

/** The first thing in well-shaped rules that contradicts another. */
export function findIncoherence(rules: Rules, types: ReadonlyMap<string, RecordType>): Incoherence | undefined {
  const twice = repeated(Object.keys(rules.types), foldCase);
  for (const [name, type] of types) {
    if (!Object.hasOwn(rules.types, name)) continue;
    if (name === twice || reservedTypeName.test(foldCase(name)) || types.get(foldCase(name))?.isBuiltin) {
      return { path: ['types', name], message: `the name ${name} would collide in SQL; choose another` };
    }
    const [first] = [...checkKeys(type), ...checkMachine(type)];
    if (first) return { path: ['types', name, ...first.path], message: first.message };
  }
  return undefined;
}
