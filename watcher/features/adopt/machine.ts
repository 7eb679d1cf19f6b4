import { ledgerOps } from '../../../schemas/model/event.ts';
import { foldWord } from '../../../schemas/model/text.ts';
import type { Operation, TypeDefinition } from '../../../schemas/model/type.ts';
import { commonOps } from '../../../schemas/rules/record-type.ts';
import { stageOf, statesAt } from './vocabulary.ts';
import type { Workflow } from './workflow.ts';

export type Transition = readonly [from: string, to: string];

type Machine = Pick<TypeDefinition, 'states' | 'entry' | 'satisfied' | 'operations' | 'lease' | 'on_expire'>;

function opName(state: string, taken: Record<string, unknown>): string {
  const slug = foldWord(state)
    .replace(/['’]/g, '')
    .replace(/[^\p{L}\p{N}]+/gu, '-')
    .replace(/^-|-$/g, '')
    .slice(0, 30);
  const reserved: string[] = [...commonOps, ...Object.values(ledgerOps), 'claim', 'complete', 'fail', 'release'];
  let name = /^\p{L}/u.test(slug) && !reserved.includes(slug) ? slug : `to-${slug}`;
  while (Object.hasOwn(taken, name)) name += '_';
  return name;
}

type Order = Pick<Workflow, 'states' | 'initial' | 'done'>;

/**
 * Which states stand for the stages of a queue. Their names say; where another tool lists them, so does their order.
 * That tool knows no other state, so with none between ready and done, a claim leaves the state as it is.
 */
function stagesOf(
  found: readonly string[],
  order: Order | undefined,
): { ready?: string; held?: string; done: string[] } {
  if (!order)
    return { ready: statesAt('ready', found)[0], held: statesAt('held', found)[0], done: statesAt('done', found) };
  const live = order.states.filter((state) => !['failed', 'dropped'].includes(stageOf(state) ?? ''));
  const marked = live.filter((state) => order.done?.includes(state));
  const ends = marked.length > 0 ? marked : live.slice(1).slice(-1);
  const done = [...new Set([...statesAt('done', live), ...ends])];
  const open = live.filter((state) => !done.includes(state));
  const ready = statesAt('ready', open)[0] ?? open.find((state) => state === order.initial) ?? open[0];
  return { ready, held: statesAt('held', open)[0] ?? open[open.indexOf(ready ?? '') + 1] ?? ready, done };
}

/**
 * A state machine over the users' own states. It has a queue where they name the stages of one. Its other operations
 * are the transitions that were `seen`; a state that none reaches or leaves is joined to the others, so no record is stuck.
 */
export function machineFor(found: readonly string[], seen: readonly Transition[] = [], order?: Order): Machine {
  const { ready, held, done: satisfied } = stagesOf(found, order);
  const [[done], [failed]] = [satisfied, statesAt('failed', found)];
  const ended = [...satisfied, ...statesAt('failed', found), ...statesAt('dropped', found), ...(order?.done ?? [])];
  const states = [...new Set([ready ?? [], held ?? [], found.filter((state) => !ended.includes(state)), ended].flat())];
  const entry = ready ?? states[0] ?? '';
  const operations: Record<string, Operation> = {};
  const hasQueue = ready !== undefined && held !== undefined && done !== undefined;
  if (hasQueue) {
    operations.claim = { from: [ready], to: held, claim: 'take' };
    operations.complete = { from: [held], to: done, claim: 'end' };
    operations.fail = { from: [held], to: failed ?? ready, claim: 'end', requires: ['reason'] };
    operations.release = { from: [held], to: ready, claim: 'end' };
  }
  const known = (): Transition[] =>
    Object.values(operations).flatMap(({ from, to }) => from.map((source): Transition => [source, to]));
  const wanted = [...seen.filter((pair) => pair.every((state) => states.includes(state)))];
  const shown = [...known(), ...wanted];
  for (const state of states.filter((one) => one !== entry)) {
    const others = states.filter((source) => source !== state && !ended.includes(source));
    if (!shown.some(([, to]) => to === state)) wanted.push(...others.map((source): Transition => [source, state]));
    if (shown.some(([from]) => from === state) || (seen.length > 0 && ended.includes(state))) continue;
    wanted.push([state, entry]);
    if (done !== undefined && !ended.includes(state)) wanted.push([state, done]);
  }
  const covered = known();
  for (const to of states) {
    const from = states.filter(
      (source) =>
        wanted.some((pair) => pair[0] === source && pair[1] === to) &&
        !covered.some((pair) => pair[0] === source && pair[1] === to),
    );
    const isReopening = to === entry && from.some((source) => ended.includes(source));
    if (from.length > 0) operations[isReopening ? 'reopen' : opName(to, operations)] = { from, to };
  }
  return {
    states,
    entry: [...new Set([order?.initial ?? entry, entry])],
    satisfied,
    ...(hasQueue && { lease: '30m', on_expire: 'release' }),
    operations,
  };
}
