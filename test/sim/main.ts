// One process of a simulation: `main.ts KIND FIRST COUNT STRIDE`. run.mjs bundles it, and reads the JSON that it prints.
import { Clones } from './clones.ts';
import { Simulation } from './simulation.ts';

// A seed must always take the same course, so no real time may pass.
performance.now = () => 0;
globalThis.setInterval = () => ({ unref() {} });

const [kind, ...numbers] = process.argv.slice(2);
const [first, count, stride] = numbers.map(Number);

process.stdin.resume();

for (let seed = first; seed < first + count && !process.stdin.readableEnded; seed += stride) {
  const simulation = new { workspace: Simulation, clones: Clones }[kind](seed);
  const failure = await simulation.run().catch((error) => error);
  const details = failure && { failure: failure.message, stack: failure.stack };
  const log = count === 1 ? simulation.log : undefined;
  await new Promise((resolve) =>
    process.stdout.write(`${JSON.stringify({ seed, tally: simulation.tally, log, ...details })}\n`, resolve),
  );
}
process.exit();
