import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { needsPosix } from '../support/posix.ts';
import { bin, projectRoot, until } from '../support/processes.ts';
import { seeded } from '../support/random.ts';
import { Space } from '../support/space.ts';

const sh = (script) => ['--', 'sh', '-c', script.replaceAll('gradline', `"${process.execPath}" "${bin}"`)];

it('runs a side effect once when processes race, and again after a failure', async () => {
  const space = await Space.create();
  expect((await space.cli('job', 'once', 'mail', 'a: 1', ...sh('exit 3'))).status).toBe(3);
  const results = await Promise.all(
    Array.from({ length: 6 }, () => space.cli('job', 'once', 'mail', 'a: 1', 'sent=1', ...sh('echo x >> out'))),
  );
  expect([results.map(({ status }) => status), space.read('out')]).toEqual([Array(6).fill(0), 'x\n']);
  expect(space.read('reports/mail/STATE.md')).toMatch(/\| sent \| 1 \|.*: a: 1\n$/s);
});

it.each([
  ['gradline', 'kill -9 $PPID'],
  ['the command', 'kill -9 $$'],
])('leaves a key in doubt when %s is killed, until someone settles it', async (_, kill) => {
  needsPosix();
  const space = await Space.create();
  const attempt = (script) => space.cli('job', 'once', 'mail', 'k', 'sent=1', '--lease', '2s', '--json', ...sh(script));
  await attempt(`echo x >> out; ${kill}`);
  const { status, json } = await attempt('echo x >> out');
  expect([status, json.code, (await space.cli('job', 'show', 'mail', '--json')).json.in_doubt]).toEqual([
    1,
    'in_doubt',
    ['k'],
  ]);
  await space.cli('job', 'settle', 'mail', 'k');
  expect([
    (await attempt('echo x >> out')).status,
    space.read('out'),
    (await space.api.getJob({ name: 'mail' })).counters,
  ]).toEqual([0, 'x\n', { sent: 1 }]);
});

it('wraps a command as one run, which the commands inside it join', async () => {
  const space = await Space.create();
  const run = (...args) => space.cli('job', 'run', 'cron', '--json', ...args);
  const script =
    'gradline job start cron && gradline job step cron n=2 && { gradline job run cron -- true; [ $? = 5 ]; }';
  expect((await run(...sh(script))).json).toMatchObject({
    status: 'idle',
    runs: 1,
    counters: { n: 2 },
    receipt: { status: 'done' },
  });
  expect(await run(...sh('exit 4'))).toMatchObject({
    status: 4,
    json: { status: 'failed', reason: 'sh exited with status 4' },
  });
  expect([
    (await run('--goal-check', 'test -e out', ...sh('true'))).json.code,
    (await space.api.getJob({ name: 'cron' })).status,
  ]).toEqual(['goal_not_met', 'failed']);
  expect(
    (
      await run(
        '--goal-check',
        'test -e out',
        ...sh('touch out; gradline job finish cron --unresolved none --evidence out'),
      )
    ).json.receipt,
  ).toMatchObject({ unresolved: [], evidence: [{ ref: 'out' }] });
});

it('stops the command of a run whose lease is lost', async () => {
  const space = await Space.create();
  needsPosix();
  const script =
    'kill -STOP $PPID; until gradline job show cron | grep -q failed; do :; done; kill -CONT $PPID; exec sleep 100';
  expect((await space.cli('job', 'run', 'cron', '--lease', '2s', '--json', ...sh(script))).json.code).toBe(
    'not_holder',
  );
});

it("takes the manual's example through 1,000 items while it is killed at random and stopped once", async () => {
  needsPosix();
  const random = seeded(6);
  const space = await Space.create();
  const { url } = await space.start();
  const name = 'newsletter';
  const command = [
    process.execPath,
    join(projectRoot, 'docs/examples/newsletter.mjs'),
    url,
    join(space.place.stateDir, 'worker.token'),
  ];
  const sent = () => (space.has('outbox.txt') ? space.read('outbox.txt').trimEnd().split('\n') : []);
  const job = () => space.api.getJob({ name });
  const begin = () => {
    const child = spawn(process.execPath, [bin, 'job', 'run', name, '--lease', '4s', '--', ...command], {
      cwd: space.root,
      detached: true,
      stdio: 'ignore',
    });
    const kill = () => child.exitCode === null && child.signalCode === null && process.kill(-child.pid, 'SIGKILL');
    onTestFinished(kill);
    return { kill, ended: once(child, 'exit') };
  };

  for (let round = 0; round < 6; round++) {
    const { kill, ended } = begin();
    const mark = sent().length + 1 + Math.floor(random() * 100);
    await until(() => sent().length >= mark, 'some letters', 100_000);
    if (round === 3) await space.api.operateOnJob({ name, op: 'stop' });
    else kill();
    await ended;
    await until(async () => (await job()).status === (round === 3 ? 'paused' : 'failed'));
    if (round === 3) await space.api.operateOnJob({ name, op: 'resume' });
  }
  expect((await begin().ended)[0]).toBe(0);

  await until(async () => (await space.api.listRecords({ type: 'effect', status: 'reserved' })).items.length === 0);
  const { status, runs, counters, keys_done, in_doubt } = await job();
  const letters = sent();
  expect([status, runs, new Set(letters).size, counters.sent, keys_done + in_doubt.length]).toEqual([
    'idle',
    1,
    letters.length,
    keys_done,
    1000,
  ]);
  const unsent = Array.from({ length: 1000 }, (_, n) => String(n + 1)).filter((letter) => !letters.includes(letter));
  expect(in_doubt).toEqual(expect.arrayContaining(unsent.map((letter) => `letter: ${letter}`)));
  for (const key of in_doubt)
    await space.api.settleKey({ name, key, done: letters.includes(key.slice('letter: '.length)) });
  expect([(await job()).counters.sent, (await space.cli('verify')).status]).toEqual([letters.length, 0]);
});
