import type { LedgerEvent } from '../model/event.ts';
import { hooksOp, ledgerOps } from '../model/event.ts';
import { sameJson } from '../model/json.ts';
import type { EventHook } from '../model/type.ts';
/** Whether an event is one for a hook. Built-in types count only where they are named. */
export function fitsHook(
  { type, to, op }: EventHook,
  event: LedgerEvent,
  isBuiltin: (type: string) => boolean,
): boolean {
  const { before, after } = event;
  if (event.outcome !== 'applied' || event.record === null) return false;
  const isOfType = type === undefined ? !isBuiltin(String(after?.type)) : after?.type === type;
  const hasArrived = to === undefined || (to.includes(String(after?.status)) && before?.status !== after?.status);
  return isOfType && hasArrived && (op === undefined || op.includes(event.op));
}

/** Whether the events after this one are delivered by the clone with this nonce; undefined if it does not say. */
export function handsHooksTo(
  nonce: string,
  { op, record, outcome, before, after, args }: LedgerEvent,
): boolean | undefined {
  if (outcome !== 'applied' || record !== null) return undefined;
  if (op === hooksOp) return args?.nonce === nonce;
  return op === ledgerOps.rules && !sameJson(before?.on, after?.on) ? false : undefined;
}
