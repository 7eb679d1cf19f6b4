// The ways out that name an operation. Each offers only what its reader is able to do, and would want.

import type { LedgerRecord } from '../model/record.ts';
import { type Action, asMaintainer, type Phrase, say, toRunAll } from '../model/remedy.ts';
import type { Terms } from '../model/type.ts';
import type { RecordType } from './record-type.ts';

/** The arguments that an operation must be given. */
export const argumentsFor = ({ requires, needs }: Terms): string[] | undefined =>
  needs?.includes('evidence') ? [...new Set([...(requires ?? []), 'evidence'])] : requires;

/** An operation as a way out, with what it requires. */
export function actionFor(type: RecordType, id: string, op: string): Action {
  const { role, ...terms } = type.termsOf(op) ?? {};
  const needs = argumentsFor(terms);
  return { op, id, needs, command: type.builtin?.commandFor?.(id, op), role: role === 'maintainer' ? role : undefined };
}

/** A record, and who is being told what to do about it. A hook or a check does not know who that is. */
export interface Advisee {
  type: RecordType;
  record: LedgerRecord;
  actor: string | undefined;
}

export function leaveToHolder(type: RecordType | undefined, { id, status }: LedgerRecord): Phrase {
  if (!type || type.isBuiltin || !type.operationsFrom(status).includes(type.forcedRelease)) return 'Leave it to them.';
  return say`Leave it to them, or end their claim with ${asMaintainer(actionFor(type, id, type.forcedRelease))}.`;
}

/** `way` begins with `op`. On a claimed record, that may be for its holder alone. */
export function unlessHeld({ type, record, actor }: Advisee, op: string | undefined, way: Phrase): Phrase {
  if (!record.claim || actor === record.owner || !type.operations.get(op ?? '')?.claim) return way;
  return actor === undefined
    ? say`${way} That is for ${record.owner ?? ''} alone, who holds it.`
    : say`${record.owner ?? ''} holds it, so only they can ${op ?? ''} it. ${leaveToHolder(type, record)}`;
}

/** What can be done with a record as it stands. */
export function operationsOpen(advisee: Advisee): Phrase {
  const { type, record } = advisee;
  const ops = type.operationsFrom(record.status);
  if (ops.length === 0) return `Nothing leaves ${record.status}.`;
  const way = say`From ${record.status ?? ''}, ${toRunAll(ops.map((op) => actionFor(type, record.id, op)))}.`;
  const holders = ops.find((op) => type.operations.get(op)?.claim);
  return unlessHeld(advisee, holders, way);
}

/** The first step toward what `op` was meant to bring about. The way to where `op` starts may well undo work. */
export function stepToward({ type, record }: Advisee, op: string): string | undefined {
  const { from = [], to = '' } = type.operations.get(op) ?? {};
  const [direct, through] = [type.route(record.status, [to]), type.route(record.status, from)];
  return (through && direct && through.length < direct.length ? through : direct)?.[0];
}
