import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, it, onTestFinished } from 'vitest';
import { httpTransport } from '../../server/http/transport.ts';
import { localClient } from '../../server/runtime/open.ts';
import { treeLock } from '../../watcher/place/locks.ts';
import { needsPosix } from '../support/posix.ts';
import { bin, projectRoot, until } from '../support/processes.ts';
import { seeded } from '../support/random.ts';
import { Space, taskText } from '../support/space.ts';

const path = 'tasks/a.md';
const node = (script) => ['--', process.execPath, '-e', script];

describe('claim --wait', () => {
  it('takes work as soon as its dependency is done', async () => {
    const space = await Space.create();
    const first = await space.task('tasks/first.md');
    const { id } = await space.task(path, 'depends_on: first\n');
    await space.operate(first.id, 'claim');
    const waiting = space.cli('claim', path, '--wait', '--json');
    expect((await space.cli('claim', '--json')).status).toBe(5);
    await space.operate(first.id, 'complete');
    expect((await waiting).json).toMatchObject({ id, status: 'running' });
  });

  it('takes a claim that lapses with no daemon running, and its earlier holder is fenced off', async () => {
    const space = await Space.create();
    const { id } = await space.task();
    await space.close();
    const { claim } = (await space.cli('claim', '--actor', 'bot', '--lease', '1s', '--json')).json;
    expect((await space.cli('claim', '--actor', 'bot', '--wait', '--json')).json).toMatchObject({ id, attempts: 2 });
    expect((await space.cli('complete', id, '--actor', 'bot', '--token', claim.token, '--json')).json.code).toBe(
      'not_holder',
    );
    const text = space.read(path);
    expect([(await space.cli('heartbeat', id, '--actor', 'bot')).status, space.read(path)]).toEqual([0, text]);
    expect((await space.cli('claim', id, '--takeover', '--actor', 'other', '--json')).json.code).toBe('not_holder');
    expect((await space.cli('claim', id, '--takeover', '--actor', 'bot')).status).toBe(0);
    expect((await space.cli('release', id, '--as', 'maintainer', '--json')).json.status).toBe('pending');
  });
});

describe('claim -- CMD', () => {
  it.each([
    [
      'succeeds',
      node("process.exit(fs.readFileSync(process.env.GRADLINE_FILE, 'utf8').includes('running') ? 0 : 9)"),
      0,
      'done',
    ],
    ['fails', node('console.log("noise"); process.exit(7)'), 7, 'failed'],
    ['does not exist', ['--', 'no-such-program'], 127, 'pending'],
    ['completes the claim itself', ['--', process.execPath, bin, 'complete', path], 0, 'done'],
    ['outlasts the lease', ['--lease', '3s', ...node('setTimeout(() => undefined, 4000)')], 0, 'done'],
  ])('ends the claim by the status of a command that %s', async (_, command, exitStatus, status) => {
    const space = await Space.create();
    await space.task();
    const result = await space.cli('claim', '--json', ...command);
    expect([result.status, result.json.status, result.json.rev, space.value(path, 'status')]).toEqual([
      exitStatus,
      status,
      3,
      status,
    ]);
  });

  it("tells a command's status and output from its own", async () => {
    const space = await Space.create();
    await space.task();
    const claim = (...flags) =>
      space.cli('claim', '--json', ...flags, ...node('console.error("noise"); process.exit(5)'));
    expect((await claim('--output', 'no/such/folder')).json.code).toBe('bad_request');
    const failed = await claim('--own-status', '--output', 'work.log');
    expect([failed.status, failed.json.command, failed.stderr.includes('noise\n'), space.read('work.log')]).toEqual([
      1,
      { status: 5, how: 'exited' },
      false,
      'noise\n',
    ]);
    const empty = await claim('--own-status');
    expect([empty.status, empty.json.command]).toEqual([5, undefined]);
  });

  it.each(['3s', 'none'])(
    'stops all that the command started when a claim with the lease %s is lost',
    async (lease) => {
      const space = await Space.create();
      const { id } = await space.task();
      // Each keeps gradline's pipes open, so its run ends only when all have: an orphan, a stubborn one, and a child.
      const stubborn = lease === 'none' ? `env -i sh -c 'trap "" TERM; touch deaf; sleep 600' &` : 'touch deaf;';
      const script = `(sleep 600 &); ${stubborn} sleep 600; touch late`;
      needsPosix();
      const working = space.cli('claim', id, '--lease', lease, '--json', '--', 'sh', '-c', script);
      await until(() => space.has('deaf'));
      await space.as({ actor: 'Tester', role: 'maintainer' }).operate({ id, op: 'release' });
      expect([(await working).json, space.has('late')]).toMatchObject([
        { code: 'not_holder', command: { how: 'interrupted' } },
        false,
      ]);
    },
  );
});

it('filters the log by --actor, and says where a flag does nothing', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  await space.operate(id, 'claim');
  expect((await space.cli('log', '--actor', 'bot', '--json')).json.items).toMatchObject([{ op: 'claim' }]);
  const { json, stderr } = await space.cli('list', '--actor', 'nobody', '--all', '--limit', '5', '--json');
  expect([json.items.length, stderr]).toEqual([
    1,
    expect.stringMatching(/--limit has no effect.*list --owner nobody/s),
  ]);
});

it('checks evidence, and keeps what it found', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  space.write('out/report.txt', 'Figures.');
  await space.cli('claim', id);
  const complete = (...evidence) =>
    space.cli('complete', id, '--json', ...evidence.flatMap((proof) => ['--evidence', proof]));
  for (const proof of ['out/none.txt', 'f'.repeat(40), 'task-00000000', 'out', '.git/config', bin])
    expect((await complete(proof)).json.code, proof).toBe('invalid_value');
  const head = space.git('rev-parse', 'HEAD');
  expect((await complete('out/report.txt', head.slice(0, 8), id, 'https://example.invalid/run/1')).status).toBe(0);
  expect((await space.events()).at(-1).args.evidence).toEqual([
    {
      kind: 'path',
      ref: 'out/report.txt',
      sha256: createHash('sha256').update('Figures.').digest('hex'),
      verified: true,
    },
    { kind: 'commit', ref: head, verified: true },
    { kind: 'record', ref: id, verified: true },
    { kind: 'url', ref: 'https://example.invalid/run/1', verified: false },
  ]);
  await space.task('tasks/b.md', 'do: claim\n');
  space.edit('tasks/b.md', 'status:', 'do: complete evidence=out/report.txt\nstatus:');
  await space.sync();
  expect((await space.events()).at(-1)).toMatchObject({ via: 'file', args: { evidence: [{ kind: 'path' }] } });
});

it("makes a worker's high-risk operation exit 3 and wait for approval", async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const { status, json } = await space.cli('do', id, 'cancel', '--json');
  expect([status, (await space.cli('approval', 'list')).stdout]).toEqual([
    3,
    expect.stringMatching(new RegExp(`${json.approval} +Tester.*cancel ${id}`)),
  ]);
  expect((await space.cli('approval', 'approve', json.approval)).status).toBe(1);
  expect((await space.cli('approval', 'approve', json.approval, '--as', 'maintainer')).status).toBe(0);
  expect([space.value(path, 'status'), await space.notices()]).toEqual(['cancelled', []]);

  space.edit(path, 'status:', 'do: reopen\nstatus:');
  await space.sync();
  const [approval] = /approval-\w+/.exec(space.value(path, 'ledger_notice'));
  expect((await space.cli('approval', 'deny', approval, '--as', 'maintainer', '--json')).json.status).toBe('denied');
});

it('lets 16 workers drain 2,000 tasks while some are killed: each once, in order, and no late write', async () => {
  const random = seeded(5);
  const space = await Space.create({
    mode: 'off',
    config: (text) => text.replace('max_attempts: 3', 'max_attempts: 100'),
  });
  await space.maintainer.applyRules({ rules: (await space.parts()).config.current().rules });
  const ids = [];
  for (let layer = 0; layer < 20; layer++) {
    const some = () =>
      Array.from({ length: layer === 0 ? 0 : Math.floor(random() * 3) }, () => ids[Math.floor(random() * ids.length)]);
    const commands = Array.from({ length: 100 }, () => ({
      kind: 'graduate',
      type: 'task',
      fields: { status: 'pending', depends_on: some(), priority: random() < 0.5 ? 'high' : 'low' },
    }));
    ids.push(...(await space.api.runCommands({ commands })).items.map(({ id }) => id));
  }
  const { url } = await space.start();

  const tally = { killed: 0, late: [] };
  const workers = new Set();
  onTestFinished(() => Promise.all([...workers].map((worker) => worker.kill('SIGKILL') && once(worker, 'close'))));
  const hire = () => {
    const worker = spawn(
      process.execPath,
      [join(projectRoot, 'test/support/worker.mjs'), url, join(space.place.stateDir, 'worker.token')],
      { stdio: ['ignore', 'pipe', 'inherit'] },
    );
    workers.add(worker);
    createInterface({ input: worker.stdout }).on('line', (line) => {
      if (line.startsWith('late')) tally.late.push(line);
      if (line !== 'stalling' || tally.killed >= 10 || random() < 0.5) return;
      workers.delete(worker);
      worker.kill('SIGKILL');
      tally.killed++;
      hire();
    });
  };
  for (let n = 0; n < 16; n++) hire();
  const isLeft = async (status) => (await space.api.listRecords({ status, limit: 1 })).items.length > 0;
  await until(
    async () =>
      !(await isLeft('pending')) && !(await isLeft('running')) && !(await isLeft('pending')) && tally.late.length > 0,
    'an empty queue',
    170_000,
  );

  const applied = (await space.cli('log', '--all', '--json')).json.items.filter(({ outcome }) => outcome === 'applied');
  const completions = applied.filter(({ op }) => op === 'complete');
  expect(completions.map(({ record }) => record).sort()).toEqual(ids.toSorted());
  const doneAt = new Map(completions.map(({ record, seq }) => [record, seq]));
  expect(
    applied.filter(
      ({ op, seq, after }) => op === 'claim' && after.fields.depends_on.some((id) => doneAt.get(id) > seq),
    ),
  ).toEqual([]);
  expect([tally.killed > 0, new Set(tally.late), (await space.cli('verify')).status]).toEqual([
    true,
    new Set(['late not_holder']),
    0,
  ]);
});

it.each(['SIGKILL', 'SIGINT'])(
  'keeps all that it acknowledged to a crowd when it gets %s under that load',
  async (signal) => {
    const space = await Space.create();
    const daemon = await space.start();
    const api = localClient(httpTransport(daemon.url), space.place, {});
    const acknowledged = [];
    const work = async () => {
      while (acknowledged.length < 20_000)
        acknowledged.push((await api.graduate({ type: 'task', fields: { status: 'pending' } })).id);
    };
    const crowd = Promise.allSettled(Array.from({ length: 32 }, work));
    await until(() => acknowledged.length > 3000);
    needsPosix();
    expect(await daemon.stop(signal)).toBe(signal === 'SIGINT' ? 0 : null);
    await crowd;
    const kept = new Set((await space.cli('list', '--all', '--json')).json.items.map(({ id }) => id));
    expect(acknowledged.filter((id) => !kept.has(id))).toEqual([]);
    expect((await space.cli('verify')).status).toBe(0);
  },
);

it('lets one of the commands that queue for the work tree write and commit for all', async () => {
  const space = await Space.create();
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  for (const name of names) space.write(`tasks/${name}.md`, taskText());
  await space.sync();
  const before = space.git('rev-parse', 'HEAD');
  const lock = treeLock(space.place);
  await lock.acquire(0);
  const claims = names.map(async (actor) => {
    const { path, file_pending } = (await space.cli('claim', '--actor', actor, '--json')).json;
    return [file_pending, space.value(path, 'owner'), space.git('show', `HEAD:${path}`).includes('running')];
  });
  await until(async () => (await space.records()).every(({ status }) => status === 'running'));
  await lock.close();
  expect(await Promise.all(claims)).toEqual(names.map((name) => [undefined, name, true]));
  expect(Number(space.git('rev-list', '--count', `${before}..`))).toBeLessThan(names.length);
});
