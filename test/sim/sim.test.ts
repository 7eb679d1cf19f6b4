import { expect, it } from 'vitest';
import { simulate } from './run.mjs';
import { safeguards } from './safeguards.mjs';

it.each([
  [
    'workspace',
    150,
    ['kills', 'power cuts', 'writes undone', 'edits sent', 'proposals accepted', 'side effects', 'hints followed'],
  ],
  ['clones', 20, ['dropped', 'unanswered', 'late', 'beaten']],
])('keeps every invariant in the %s simulation', async (kind, seeds, happenings) => {
  const { failure, seed, tally } = await simulate({ kind, seeds });
  expect(failure, `npm run sim -- --kind ${kind} --first ${seed} --seeds 1`).toBeUndefined();
  expect(happenings.filter((name) => !tally[name])).toEqual([]);
});

it('takes the same course when a seed is run again', async () => {
  const [once, again] = await Promise.all([1, 2].map(() => simulate({ first: 15, seeds: 1 })));
  expect(once.log.length).toBeGreaterThan(50);
  expect(again.log).toEqual(once.log);
});

it.each(Object.entries(safeguards))('fails without the safeguard %s', async (without, { kind, symptom }) => {
  expect((await simulate({ kind, seeds: 2000, without })).failure).toMatch(symptom);
});
