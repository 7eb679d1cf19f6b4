import { toMs } from '../model/duration.ts';
import { own } from '../model/text.ts';
import { type Lane, policySchema, type Rules } from '../model/type.ts';
import { builtinLanes } from './builtin-lanes.ts';

export type Lanes = ReadonlyMap<string, Lane>;

const defaultApprovalMs = toMs('24h');

export function lanesOf(rules: Rules): Lanes {
  const names = new Set([...Object.keys(builtinLanes), ...Object.keys(rules.lanes ?? {})]);
  return new Map(
    [...names].map((name) => {
      const [builtin = {}, declared = {}] = [own(builtinLanes, name), own(rules.lanes ?? {}, name)];
      const joined = (key: 'tools' | 'commands' | 'paths'): string[] => [
        ...(builtin[key] ?? []),
        ...(declared[key] ?? []),
      ];
      return [
        name,
        { ...builtin, ...declared, tools: joined('tools'), commands: joined('commands'), paths: joined('paths') },
      ];
    }),
  );
}

/** What several lanes come to together. */
export interface Regime {
  policy: NonNullable<Lane['policy']>;
  urgency: Lane['urgency'];
  leaseMs: number | undefined;
  maxAttempts: number | undefined;
  /** How long a request waits for its approval. */
  approvalMs: number;
}

/** The strictest setting wins, each on its own. */
export function regimeOf(lanes: Lanes, names: Iterable<string>): Regime {
  const chosen = [...names].flatMap((name) => lanes.get(name) ?? []);
  const least = (numbers: (number | '' | undefined)[]): number | undefined =>
    numbers.filter((number) => typeof number === 'number').sort((a, b) => a - b)[0];
  return {
    policy: policySchema.options.findLast((policy) => chosen.some((lane) => lane.policy === policy)) ?? 'run',
    urgency: (['interactive', 'background'] as const).find((urgency) =>
      chosen.some((lane) => lane.urgency === urgency),
    ),
    leaseMs: least(chosen.map(({ lease }) => lease && toMs(lease))),
    maxAttempts: least(chosen.map(({ max_attempts }) => max_attempts)),
    approvalMs: least(chosen.map(({ expires }) => expires && toMs(expires))) ?? defaultApprovalMs,
  };
}
