// The ledger on a Git remote: a bare repository on this disk, so that Git's own work is not hidden by a network's.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { bin, git, gradline, msOf, percentile, report, scratch, watching } from './tools.mjs';

const runs = 15;

/** A workspace with one task file, and a bare repository for it. */
async function workspace(name, isConnected = true) {
  const root = join(scratch, name);
  await gradline(scratch, 'init', name);
  await gradline(root, 'new', 'task', 'One');
  await gradline(root, 'sync');
  git(scratch, 'init', '--bare', `${name}.git`);
  git(root, 'remote', 'add', 'origin', `${root}.git`);
  if (isConnected) await gradline(root, 'connect', '--git', '--yes', '--as', 'maintainer');
  git(root, 'push', 'origin', 'HEAD');
  return root;
}

/** Gives the log a commit for each hundred events, on a hundred records. */
function fill(root, events) {
  return watching(root, async (daemon) => {
    const drafts = Array(100).fill({ kind: 'graduate', type: 'task', fields: { status: 'pending' } });
    const { items } = await daemon.post('/v1/commands', { commands: drafts });
    for (let made = 100; made < events; made += 100) {
      const args = { priority: ['high', 'low'][(made / 100) % 2] };
      await daemon.post('/v1/commands', {
        commands: items.map(({ id }) => ({ kind: 'operate', id, op: 'set', args })),
      });
    }
  });
}

const run = (cwd, args, env = process.env) => execFileSync(process.execPath, [bin, ...args], { cwd, env });
const set = (n) => ['set', 'tasks/one.md', `priority=${['high', 'low'][n % 2]}`];

/** The Git commands that reach the remote while a command runs. */
function exchangesOf(root, args) {
  const [folder, notes] = [join(scratch, 'shim'), join(scratch, 'exchanges')];
  mkdirSync(folder, { recursive: true });
  writeFileSync(notes, '');
  writeFileSync(
    join(folder, 'git'),
    `#!/bin/sh\necho " $* " >> '${notes}'\nPATH='${process.env.PATH}' exec git "$@"\n`,
  );
  chmodSync(join(folder, 'git'), 0o755);
  run(root, args, { ...process.env, PATH: folder + delimiter + process.env.PATH });
  return readFileSync(notes, 'utf8').match(/(?<= )(push|fetch|ls-remote)(?= )/g) ?? [];
}

export async function remote() {
  const [local, small, large] = [await workspace('local', false), await workspace('small'), await workspace('large')];
  await fill(small, 1000);
  await fill(large, 100_000);
  const samples = { push: [], local: [], small: [], large: [] };
  // They take turns, so that a slow spell of the machine meets all alike.
  for (let n = 0; n < runs; n++) {
    for (const [name, root] of Object.entries({ local, small, large })) {
      run(root, ['sync']);
      samples[name].push(await msOf(() => run(root, set(n))));
    }
    samples.push.push(await msOf(() => git(local, 'push', 'origin', 'HEAD')));
  }
  const median = Object.fromEntries(Object.entries(samples).map(([name, all]) => [name, percentile(all, 0.5)]));
  const shown = (name) => `${median[name].toFixed(0)} ms`;
  report('git push of one commit; set, on a local ledger', `${shown('push')}; ${shown('local')}`);
  const bound = 2 * median.push + median.local;
  report(
    'set, on a Git remote, at 1,000 events',
    shown('small'),
    `two pushes and the local command (${bound.toFixed(0)} ms)`,
    median.small <= bound,
  );
  const growth = median.large / median.small;
  report('at 100,000 events', shown('large'), `within 1.5 times (${growth.toFixed(2)})`, growth <= 1.5);

  run(small, ['sync']);
  const [writing, reading] = [exchangesOf(small, set(runs)), exchangesOf(small, ['list'])];
  report('exchanges of a write', writing.join(', '), 'one push', writing.join() === 'push');
  report('exchanges of a read between catch-ups', reading.join(', ') || 'none', 'none', reading.length === 0);

  const joins = [];
  for (const root of [small, large]) {
    git(root, 'push', 'origin', 'HEAD');
    git(scratch, 'clone', `file://${root}.git`, `${root}-clone`);
    joins.push(await gradline(`${root}-clone`, 'list', '--limit', '1'));
  }
  const [first, second] = joins.map(({ seconds, megabytes }) => `${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB`);
  const ratio = joins[1].seconds / joins[0].seconds;
  report('join, at 1,000 events', first);
  report('at 100,000 events', second, `at most 100 times (${ratio.toFixed(0)})`, ratio <= 100);
}
