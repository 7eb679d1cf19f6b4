import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { createClient } from '../../schemas/api/client.ts';
import { httpTransport } from '../../server/http/transport.ts';
import { run } from '../support/processes.ts';
import { seeded } from '../support/random.ts';
import { Space, taskText } from '../support/space.ts';

const rounds = Number(process.env.ROUNDS ?? (import.meta.env.MODE === 'long' ? 200 : 4));

it(`loses nothing in ${rounds} rounds of kill -9`, { timeout: 60_000 + rounds * 20_000 }, async () => {
  const random = seeded(process.env.SEED ?? 1);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const space = await Space.create({
    config: (text) =>
      text
        .replace('quiet: 100ms, max_wait: 2s', 'quiet: 20ms, max_wait: 100ms')
        .replace('settle: 50ms', 'settle: 10ms'),
  });
  const tasks = ['a', 'b', 'c', 'd'].map((name) => `tasks/${name}.md`);
  const notes = ['raw/a.md', 'compiled/b.md'];
  for (const path of [...tasks, ...notes]) space.write(path, tasks.includes(path) ? taskText() : 'A note.\n');
  await space.sync();
  const ids = (await space.records()).map(({ id }) => id);
  await space.close();
  const token = readFileSync(join(space.place.stateDir, 'worker.token'), 'utf8').trim();
  const [acknowledged, lines, userCommits] = [[], [], []];
  const tally = { killedHoldingTheLock: 0, drafts: 0 };

  for (let round = 0; round < rounds; round++) {
    const daemon = await space.start();
    expect(
      daemon.happenings.filter(({ event }) => event === 'notice'),
      `round ${round}`,
    ).toEqual([]);
    const client = createClient(httpTransport(daemon.url), { token, actor: 'bot' });
    let isAlive = true;
    // The pauses only shape the load. Nothing is asserted on them.
    const repeat = async (maxPauseMs, work) => {
      while (isAlive) {
        await work();
        await delay(random() * maxPauseMs);
      }
    };
    const load = Promise.all([
      repeat(40, () => {
        lines.push([pick([...tasks, ...notes]), `Line ${lines.length}.`]);
        space.append(lines.at(-1)[0], `${lines.at(-1)[1]}\n`);
      }),
      repeat(30, async () => {
        const [op, args] = pick([
          ['claim', { lease: 'none' }],
          ['release', {}],
          ['set', { priority: pick(['high', 'low']) }],
        ]);
        const record = await client.operate({ id: pick(ids), op, args }).catch(() => undefined);
        if (record) acknowledged.push(`${record.id} ${record.rev} ${op}`);
      }),
      repeat(600, async () => {
        const name = `code/${round}-${userCommits.length}.txt`;
        space.write(name, name);
        if ((await run('sh', ['-c', `git add ${name} && git commit -qm ${name}`], { cwd: space.root })).status === 0)
          userCommits.push(name);
        space.ageHead();
      }),
      delay(random() * 300).then(() => space.write(`tasks/new-${tally.drafts++}.md`, taskText())),
    ]);
    await delay(50 + random() * 700);
    await daemon.stop('SIGKILL');
    isAlive = false;
    await load;
    if (space.has('.git/index.lock')) tally.killedHoldingTheLock++;
  }

  expect((await space.cli('sync', '--json')).json.notices).toEqual([]);
  const events = (await space.cli('log', '--all', '--json')).json.items;
  const applied = new Set(events.map(({ record, rev, op }) => `${record} ${rev} ${op}`));
  expect(acknowledged.filter((operation) => !applied.has(operation))).toEqual([]);
  expect(events.filter(({ op }) => op === 'edit')).toEqual([]);
  expect(lines.filter(([path, line]) => space.read(path).split(`\n${line}\n`).length !== 2)).toEqual([]);
  const records = await space.records();
  expect(records).toHaveLength(tasks.length + tally.drafts);
  expect(
    records.filter(
      ({ path, rev, status }) =>
        space.value(path, 'ledger_rev') !== String(rev) || space.value(path, 'status') !== status,
    ),
  ).toEqual([]);
  expect(space.git('log', '--format=%s').split('\n')).toEqual(expect.arrayContaining(userCommits));
  expect(space.git('log', '--diff-filter=D', '--format=%s')).toBe('');
  expect([
    space.git('status', '--porcelain', '--', '.', ':!code'),
    space.git('fsck', '--strict', '--no-dangling'),
    (await space.cli('verify')).status,
  ]).toEqual(['', '', 0]);
  console.log({
    rounds,
    operations: acknowledged.length,
    lines: lines.length,
    userCommits: userCommits.length,
    commits: Number(space.git('rev-list', '--count', 'HEAD')),
    ...tally,
  });
});
