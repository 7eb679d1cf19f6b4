// Bundles the simulation with the product's source, and runs it in processes of its own. `npm run sim -- --help` says how.
import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, relative } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import { safeguards } from './safeguards.mjs';

const checkout = join(import.meta.dirname, '../..');

const standIns = {
  name: 'stand-ins',
  setup: (plugin) =>
    plugin.onResolve({ filter: /^node:(fs|child_process)$/ }, ({ path, importer }) =>
      relative(checkout, importer).startsWith('test')
        ? undefined
        : { path: join(import.meta.dirname, `stand-ins/${path.slice('node:'.length)}.ts`) },
    ),
};

const takingOut = ({ file, code, instead = '' }) => ({
  name: 'take-out',
  setup: (plugin) =>
    plugin.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      if (path !== join(checkout, file)) return undefined;
      const parts = readFileSync(path, 'utf8').split(code);
      if (parts.length !== 2) throw new Error(`${file} should have this once: ${code}`);
      return { contents: parts.join(instead), loader: 'ts' };
    }),
});

/** Adds up what the seeds met with. It stops at the first that fails, unless `onFailure` takes them all. */
export async function simulate({ kind = 'workspace', first = 1, seeds, without, processes = 1, onFailure }) {
  const cache = join(checkout, 'node_modules/.cache');
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, 'gradline-sim-'));
  const outfile = join(folder, 'main.mjs');
  const result = { seeds: 0, tally: {} };
  const children = [];
  async function work(offset) {
    const args = ['--enable-source-maps', outfile, kind, first + offset, seeds - offset, processes];
    const child = spawn(process.execPath, args.slice(seeds === 1 ? 0 : 1).map(String), {
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    const ending = new Promise((resolve) => child.on('close', resolve));
    children.push(child);
    for await (const line of createInterface(child.stdout)) {
      const { tally, ...outcome } = JSON.parse(line);
      result.seeds++;
      for (const [name, count] of Object.entries(tally)) result.tally[name] = (result.tally[name] ?? 0) + count;
      // With a safeguard gone, other things may break too.
      if (without && seeds > 1 && !safeguards[without].symptom.test(outcome.failure)) continue;
      if (!result.failure && (outcome.failure || outcome.log)) Object.assign(result, outcome);
      if (outcome.failure) onFailure?.(outcome);
      // They tidy up after the seed that they are in.
      if (outcome.failure && !onFailure) for (const { stdin } of children) stdin.end();
    }
    if ((await ending) !== 0) throw new Error('The simulation itself has crashed');
  }
  try {
    await build({
      entryPoints: [join(import.meta.dirname, 'main.ts')],
      outdir: folder,
      outExtension: { '.js': '.mjs' },
      bundle: true,
      splitting: true,
      platform: 'node',
      format: 'esm',
      packages: 'external',
      sourcemap: seeds === 1,
      plugins: [standIns, ...(without ? [takingOut(safeguards[without])] : [])],
    });
    await Promise.all(Array.from({ length: Math.min(processes, seeds) }, (_, offset) => work(offset)));
    return result;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const usage = `npm run sim -- [--seeds N] [--first N] [--kind workspace|clones] [--without SAFEGUARD] [--processes N]
With --seeds 1, it prints all that happens. The safeguards are:
${Object.keys(safeguards)
  .map((name) => `  ${name}`)
  .join('\n')}`;

async function main() {
  const text = { type: 'string' };
  const { values } = parseArgs({
    options: { seeds: text, first: text, kind: text, without: text, processes: text, help: { type: 'boolean' } },
  });
  if (values.help) return console.log(usage);
  const { without, first = 1, seeds = 10_000, processes = availableParallelism() } = values;
  const kind = values.kind ?? safeguards[without]?.kind ?? 'workspace';
  const onFailure = ({ seed, failure }) => console.log(`Seed ${seed} fails: ${failure.split('\n')[0]}`);
  const numbers = { first: Number(first), seeds: Number(seeds), processes: Number(processes) };
  const result = await simulate({ kind, without, ...numbers, onFailure: without ? undefined : onFailure });
  if (result.log) console.log([...result.log, result.stack ?? ''].join('\n'));
  console.log(
    `${result.seeds} seeds, with ${Object.entries(result.tally)
      .map(([name, count]) => `${count} ${name}`)
      .join(', ')}.`,
  );
  if (!result.failure) return;
  console.log(`${result.failure.split('\n')[0]}\nTo see why, add: --first ${result.seed} --seeds 1`);
  process.exitCode = 1;
}

if (process.argv[1] === import.meta.filename) await main();
