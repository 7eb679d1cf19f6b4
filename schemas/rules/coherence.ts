import { ledgerOps } from '../model/event.ts';
import { attempt, Problem } from '../model/problem.ts';
import { ownKeys } from '../model/record.ts';
import { foldCase, foldWord, own, quoted } from '../model/text.ts';
import type { Field, Rules, Terms } from '../model/type.ts';
import { readDate, readDateTime } from './dates.ts';
import { defaultValue } from './fields.ts';
import { suggestion } from './nearest.ts';
import { commonOps, isTransition, type RecordType, yieldingOps } from './record-type.ts';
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
  if (field.parent && (field.type !== 'ref' || field.list || field.blocks))
    yield 'a parent is one ref, and does not block: it waits for its children';
  if (field.assigns && field.type !== 'string' && field.type !== 'enum') yield 'only a string or an enum can assign';
  if (field.defers && field.type !== 'date' && field.type !== 'datetime') yield 'only a date or a datetime can defer';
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
  const { owner, order, fields, files, keep_owner, owner_assigns } = type.definition;
  const [, secondParent] = type.fieldsThat('parent');
  if (secondParent) yield { path: ['fields', secondParent], message: 'a type has one parent field at most' };
  if (owner_assigns && !(owner && keep_owner))
    yield { path: ['owner_assigns'], message: 'it needs owner and keep_owner' };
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

function faultInTerms(op: string, terms: Terms): string | undefined {
  const hasStates = terms.from !== undefined || terms.to !== undefined || terms.claim !== undefined;
  if (op === 'archive') return hasStates ? 'archive is built in, and has no from, to or claim' : undefined;
  if (op === 'unarchive' && !hasStates) return undefined;
  if (reservedOps.includes(op)) return `${op} is built in; choose another name`;
  if (!isTransition(terms)) return 'an operation needs from and to';
  const isGated = terms.needs?.length || terms.checks?.length;
  return terms.claim === 'take' && isGated
    ? 'the queue cannot pass a gate, so a claim has no needs or checks'
    : undefined;
}

function* checkHooks({ on = {} }: Rules, types: ReadonlyMap<string, RecordType>): Generator<Incoherence> {
  for (const [name, { type: typeName, to = [], op = [], run, url }] of Object.entries(on)) {
    const fault = (key: string, noun: string, typed: string, known: string[]): Incoherence[] =>
      known.includes(typed)
        ? []
        : [{ path: ['on', name, key], message: `there is no ${noun} ${quoted(typed)}.${suggestion(typed, known)}` }];
    if ((run === undefined) === (url === undefined)) yield { path: ['on', name], message: 'give either run or url' };
    if (typeName !== undefined) yield* fault('type', 'type', typeName, [...types.keys()]);
    const meant = [...types.values()].filter((type) =>
      typeName === undefined ? !type.isBuiltin : type.name === typeName,
    );
    const states = meant.flatMap(({ definition }) => definition.states);
    const ops = [...reservedOps, ...yieldingOps, ...meant.flatMap(({ operations }) => [...operations.keys()])];
    for (const state of to) yield* fault('to', 'state', state, states);
    // A built-in type has operations beyond its table.
    if (!meant.some(({ isBuiltin }) => isBuiltin)) for (const one of op) yield* fault('op', 'operation', one, ops);
  }
}

/** A ledger may well lack a check, until `rules apply` puts it in force. gradline.yaml must have each that it names. */
export function findMissingCheck({ types, checks = {} }: Rules): Incoherence | undefined {
  for (const [type, { operations }] of Object.entries(types)) {
    for (const [op, terms] of Object.entries(operations)) {
      const name = terms.checks?.find((one) => !own(checks, one));
      const message = `there is no check ${name} under checks.${suggestion(name ?? '', Object.keys(checks))}`;
      if (name !== undefined) return { path: ['types', type, 'operations', op, 'checks'], message };
    }
  }
  return undefined;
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
  yield* known(['dropped'], type.definition.dropped ?? []);
  for (const [op, operation] of Object.entries(operations)) {
    const fault = faultInTerms(op, operation);
    if (fault) yield { path: ['operations', op], message: fault };
    const lanes = [...type.lanes.keys()];
    for (const lane of operation.lanes?.filter((name) => !lanes.includes(name)) ?? []) {
      yield { path: ['operations', op], message: `there is no lane ${lane}.${suggestion(lane, lanes)}` };
    }
    yield* known(['operations', op], [operation.from ?? [], operation.to ?? []].flat());
  }
  const heldStates = [...type.operations.values()].filter(({ claim }) => claim === 'take').map(({ to }) => to);
  for (const [setting, op] of Object.entries({ on_expire, on_exhausted })) {
    const operation = op === undefined ? undefined : type.operations.get(op);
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
  const [first] = checkHooks(rules, types);
  return first;
}
