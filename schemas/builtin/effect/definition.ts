import { builtinType } from '../../model/type.ts';

export const effectType = 'effect';

/** A side effect under its key. While it runs it is held on a lease, and one that lapses is in doubt. */
export const effectDefinition = builtinType({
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
});
