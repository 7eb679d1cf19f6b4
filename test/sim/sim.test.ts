import { afterEach, expect, it, vi } from 'vitest';
import { FileValues } from '../../watcher/guard/plan/values.ts';
import { Outbox } from '../../watcher/state/outbox.ts';
import { Simulation } from './simulation.ts';

const first = Number(process.env.SEED ?? 1);
const count = Number(process.env.SEEDS ?? (process.env.SEED ? 1 : import.meta.env.MODE === 'long' ? 10_000 : 40));

async function simulate(seeds) {
  for (let seed = first; seed < first + seeds; seed++) {
    const simulation = new Simulation(seed);
    await simulation.run().catch((error) => {
      error.message = `Seed ${seed} (replay with SEED=${seed} npm run sim): ${error.message}`;
      if (count === 1) console.log(simulation.log.join('\n'));
      throw error;
    });
  }
  return seeds;
}

afterEach(() => vi.restoreAllMocks());

it(`keeps every invariant, and settles, over ${count} seeds`, { timeout: 60_000 + count * 2000 }, async () => {
  await expect(simulate(count)).resolves.toBe(count);
});

it.each([
  ['sees no edits', () => vi.spyOn(FileValues.prototype, 'differences').mockReturnValue([]), /never had|does not show/],
  ['audits no refusals', () => vi.spyOn(Outbox.prototype, 'add').mockReturnValue(), /not kept/],
])('catches a guard that %s', async (_, sabotage, symptom) => {
  sabotage();
  await expect(simulate(40)).rejects.toThrow(symptom);
});
