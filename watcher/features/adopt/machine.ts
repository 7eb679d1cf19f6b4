import { ledgerOps } from '../../../schemas/model/event.ts';
import { foldWord } from '../../../schemas/model/text.ts';
import type { Operation, TypeDefinition } from '../../../schemas/model/type.ts';
import { commonOps } from '../../../schemas/rules/record-type.ts';
import { statesAt } from './vocabulary.ts';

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

/**
 * A state machine over the users' own states. It has a queue where they name the stages of one. Its other operations
 * are the transitions that were `seen`; a state that none reaches or leaves is joined to the others, so no record is stuck.
 */
export function machineFor(found: readonly string[], seen: readonly Transition[] = []): Machine {
  const [[ready], [held], [done], [failed]] = (['ready', 'held', 'done', 'failed'] as const).map((stage) =>
    statesAt(stage, found),
  ) as [string[], string[], string[], string[]];
  const ended = [...statesAt('done', found), ...statesAt('failed', found), ...statesAt('dropped', found)];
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
    entry: [entry],
    satisfied: statesAt('done', states),
    ...(hasQueue && { lease: '30m', on_expire: 'release' }),
    operations,
  };
}
