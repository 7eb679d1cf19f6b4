import type { ProjectedRecord } from '../../../../schemas/api/record-file-calls.ts';
import { typeNamed } from '../../../../schemas/builtin/registry.ts';
import { Problem } from '../../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import { type Action, say } from '../../../../schemas/model/remedy.ts';
import { listOf, own } from '../../../../schemas/model/text.ts';
import type { Values } from '../../../../schemas/model/type.ts';
import { itemsOf } from '../../../../schemas/rules/fields.ts';
import type { RecordType } from '../../../../schemas/rules/record-type.ts';
import { argumentsFor } from '../../../../schemas/rules/ways.ts';
import { api } from '../data/session.ts';
import { ledger, takeRecords, workspace } from '../data/store.ts';
import { ask, type Input, tell, tellFailure } from './prompts.tsx';
import { nameOf } from './text.tsx';

const typeOf = (record: LedgerRecord): RecordType => typeNamed(ledger.value.rules, record.type);

function announce(record: ProjectedRecord, news: string): void {
  takeRecords([record]);
  tell(`${news} ${record.file_pending ?? ''}`);
}

/** Only on the revision that is shown, so that nobody acts on what they have not seen. */
async function run(record: LedgerRecord, op: string, args: Action['args'] = {}): Promise<void> {
  const input = { id: record.id, op, args, if_rev: record.rev };
  const changed = await (workspace.value ? api().operateOnFile(input) : api().operate(input));
  announce(
    changed,
    `${nameOf(changed)} is ${changed.archived ? 'archived' : op === 'set' ? 'saved' : changed.status}.`,
  );
}

/** Runs an operation, after asking for what it requires. One that a worker could not run unasked is confirmed. */
export async function operate(record: LedgerRecord, op: string, { args, needs }: Action = {}): Promise<void> {
  const type = typeOf(record);
  const inputs = (needs ?? argumentsFor(type.termsOf(op) ?? {}) ?? []).map((name) => ({ name, required: true }));
  const text =
    op === 'archive'
      ? 'An archived record changes no more, until it is unarchived.'
      : type.regime(op).policy === 'approve'
        ? 'This operation is high-risk.'
        : undefined;
  if (inputs.length === 0 && !text) return run(record, op, args);
  ask({
    title: `${op}: ${nameOf(record)}`,
    text,
    inputs,
    actions: [{ label: op, run: (typed) => run(record, op, { ...args, ...typed }) }],
  });
}

export const isPossible = (record: LedgerRecord, op: string): boolean =>
  !record.archived &&
  (typeOf(record)
    .operations.get(op)
    ?.from.includes(record.status ?? '') ??
    true);

/** The operation that takes a record to a state, the one that asks for least first. */
export function operationTo(record: LedgerRecord, state: string): string | undefined {
  const type = typeOf(record);
  const needs = (op: string): number => type.operations.get(op)?.requires?.length ?? 0;
  return type
    .operationsFrom(record.status)
    .filter((op) => type.operations.get(op)?.to === state)
    .sort((a, b) => needs(a) - needs(b))[0];
}

export function moveTo(record: LedgerRecord, state: string): void {
  if (state === record.status) return;
  const op = operationTo(record, state);
  if (op) return void operate(record, op).catch(tellFailure);
  const steps = typeOf(record)
    .route(record.status, [state])
    ?.flatMap((step) => [', then ', { op: step, id: record.id }]);
  const hint = steps ? say`It takes ${steps.slice(1)}.` : `From ${record.status}, nothing leads there.`;
  tell(
    new Problem(
      'illegal_transition',
      `${nameOf(record)} is ${record.status}, and no operation makes it ${state}.`,
      hint,
    ),
  );
}

/** For a finger or a keyboard, in place of dragging. */
export function chooseMove(record: LedgerRecord): void {
  const type = typeOf(record);
  const actions = type
    .operationsFrom(record.status)
    .map((op) => ({ label: `${op} → ${type.operations.get(op)?.to}`, run: () => operate(record, op) }));
  ask({
    title: `Move ${nameOf(record)}`,
    text: `It is ${record.status}${actions.length > 0 ? '' : ', and nothing leaves that state'}.`,
    actions,
  });
}

function inputsFor(type: RecordType, values?: Values): Input[] {
  return [...type.fields]
    .filter(([, { fixed }]) => !values || !fixed)
    .map(([name, field]) => {
      const value = itemsOf(values ? own(values, name) : field.default).join(', ');
      const choices = field.list ? undefined : field.type === 'boolean' ? ['true', 'false'] : field.values;
      const hint =
        field.type === 'ref'
          ? `${field.list ? 'Records' : 'A record'}, by ${listOf(['title', 'file', 'id'])}`
          : field.list
            ? 'Separated by commas'
            : undefined;
      return {
        name,
        value,
        hint,
        required: field.required,
        type: field.type === 'date' && !field.list ? 'date' : 'text',
        choices: choices && (field.default === undefined ? ['', ...choices] : choices),
      };
    });
}

const changedOf = (inputs: readonly Input[], typed: Record<string, string>): Record<string, string> =>
  Object.fromEntries(
    inputs.filter(({ name, value }) => typed[name] !== value).map(({ name }) => [name, typed[name] ?? '']),
  );

export function edit(record: LedgerRecord): void {
  const inputs = inputsFor(typeOf(record), record.fields);
  const save = async (typed: Record<string, string>): Promise<void> => {
    if (Object.keys(changedOf(inputs, typed)).length > 0) await run(record, 'set', changedOf(inputs, typed));
  };
  ask({ title: `Edit ${nameOf(record)}`, inputs, actions: [{ label: 'Save', run: save }] });
}

export function create(type: RecordType): void {
  const inputs = inputsFor(type);
  const make = async (typed: Record<string, string>): Promise<void> => {
    const input = {
      type: type.name,
      title: typed.title ?? '',
      fields: { ...(type.stateKey && { [type.stateKey]: type.entry[0] }), ...changedOf(inputs, typed) },
    };
    announce(await (workspace.value ? api().createFile(input) : api().graduate(input)), `${input.title} is made.`);
  };
  const text = workspace.value ? undefined : 'This server has no files, so the record gets none.';
  ask({
    title: `New ${type.name}`,
    text,
    inputs: [{ name: 'title', required: true }, ...inputs],
    actions: [{ label: 'Create', run: make }],
  });
}
