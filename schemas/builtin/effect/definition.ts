import { command } from '../../model/remedy.ts';
import { builtinType } from '../../model/type.ts';
import type { Builtin } from '../../rules/builtin.ts';
import { decideAmong } from '../../rules/decide.ts';

export const effectType = 'effect';

/** A side effect under its key. While it runs it is held on a lease, and one that lapses is in doubt. */
export const effect: Builtin<unknown, never> = {
  name: effectType,
  definition: builtinType({
    states: ['reserved', 'done', 'failed', 'doubt'],
    lease: '10m',
    on_expire: 'lapse',
    fields: {
      job: { type: 'string', fixed: true },
      name: { type: 'string', fixed: true },
      ref: { type: 'string', fixed: true, unique: true },
      counters: { type: 'string' },
      ordinal: { type: 'integer' },
      bullet: { type: 'string' },
    },
    operations: {
      reserve: { from: ['failed'], to: 'reserved', claim: 'take' },
      settle: { from: ['reserved', 'doubt'], to: 'done', claim: 'end' },
      retry: { from: ['reserved', 'doubt'], to: 'failed', claim: 'end' },
      lapse: { from: ['reserved'], to: 'doubt', claim: 'end' },
    },
  }),
  // Its job's commands reserve and settle it, and no argument sets a field.
  reduce: (situation) => decideAmong(['lapse', 'heartbeat'], command('job', '--help'), { ...situation, args: {} }),
  // Nobody else could settle a key until its lease ran out, so one that is left reserved goes into doubt at once.
  onAbandon: 'lapse',
  asBullet: ({ fields: { job, ordinal, bullet } }) => ({ parent: job, ordinal, bullet }),
  waitsIn: 'doubt',
};
