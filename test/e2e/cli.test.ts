import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { calls } from '../../schemas/api/calls.ts';
import { describeApi } from '../../schemas/api/openapi.ts';
import { configJsonSchema } from '../../schemas/model/config-json-schema.ts';
import { productYaml } from '../support/ledger.ts';
import { needsPosix } from '../support/posix.ts';
import { gradline, run } from '../support/processes.ts';
import { Space, taskText, tempFolder } from '../support/space.ts';

describe.each([
  ['with a watcher', (space) => space.start()],
  ['without one', () => undefined],
])('%s', (_, prepare) => {
  it('runs a task through every command, and each returns with its file up to date', async () => {
    const space = await Space.create();
    await prepare(space);
    const json = async (...args) => (await space.cli(...args, '--json', '--actor', 'bot')).json;
    const first = await json('new', 'task', 'Ship: the "importer"', 'priority=high');
    const second = await json('new', 'task', '写文档', `depends_on=${first.path}`);
    const { id, path } = first;
    expect([path, second.path, second.fields.depends_on]).toEqual([
      'tasks/ship-the-importer.md',
      'tasks/写文档.md',
      [id],
    ]);
    expect(space.value(second.path, 'depends_on')).toBe('["[[ship-the-importer]]"]');
    expect((await json('list', '--ready')).items).toMatchObject([{ id, title: 'Ship: the "importer"' }]);

    const steps = [
      [['claim'], 'running'],
      [['heartbeat', id], 'running'],
      [['release', id.slice(0, 11)], 'pending'],
      [['claim', path], 'running'],
      [['fail', id, '--reason', 'no disk'], 'failed'],
      [['do', id, 'retry'], 'pending'],
      [['set', id, 'due=25 Dec 2026', '--if-rev', '6'], 'pending'],
      [['claim', id], 'running'],
      [['complete', id], 'done'],
      [['archive', id], 'done'],
    ];
    for (const [args, status] of steps) {
      const record = await json(...args);
      expect([record.status, space.value(path, 'status'), space.value(path, 'ledger_rev')], args.join(' ')).toEqual([
        status,
        status,
        String(record.rev),
      ]);
    }
    expect((await gradline(space.path('tasks'), ['show', '写文档.md', '--json'])).json.id).toBe(second.id);
    expect((await json('log', id)).items.map(({ op }) => op).join(' ')).toBe(
      'graduate claim release claim fail retry set claim complete archive',
    );
    expect((await json('list')).items).toMatchObject([{ id: second.id }]);
  });

  it('puts changed rules in force only through a maintainer', async () => {
    const space = await Space.create();
    await prepare(space);
    space.append('gradline.yaml', productYaml);
    space.write('compiled/entities/widget.md', '---\nsku: W-1\n---\nA widget.\n');
    expect((await space.cli('sync', '--json')).json).toMatchObject({
      graduated: 0,
      notices: [{ code: 'rules_pending' }],
    });
    expect((await space.cli('rules', 'diff')).stdout).toMatch(/^\+ types\.product/);
    expect(await space.cli('rules', 'apply')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('--as maintainer'),
    });
    expect((await space.cli('rules', 'apply', '--as', 'maintainer')).status).toBe(0);
    expect((await space.cli('sync', '--json')).json.notices).toEqual([]);
    expect((await space.cli('set', 'compiled/entities/widget.md', 'stock=4')).status).toBe(0);
    expect(space.read('compiled/entities/widget.md')).toMatch(
      /^---\nsku: W-1\nstock: 4\nledger_id: product-\w+\nledger_rev: 2\n---\nA widget.\n$/,
    );
  });
});

it('exits with the status that the contract gives, and one JSON document', async () => {
  const space = await Space.create();
  const outcome = async (...args) => {
    const { status, json, stderr } = await space.cli('--json', ...args);
    return [status, json.code, stderr];
  };
  expect(await outcome('claim')).toEqual([5, 'nothing_ready', '']);
  const { id } = await space.task();
  expect(await outcome('show', 'nothing')).toEqual([1, 'not_found', '']);
  expect(await outcome('set', id, 'priority=low', '--as', 'reader')).toEqual([1, 'forbidden', '']);
  expect(await outcome('lisst')).toEqual([2, 'bad_request', '']);
  expect(await outcome('set', id, 'priority')).toEqual([2, 'bad_request', '']);
  expect(await outcome('do', id, 'cancel')).toEqual([3, 'needs_approval', '']);
  expect(await outcome('-C', tempFolder(), 'list')).toEqual([4, 'no_workspace', '']);
  needsPosix();
  for (const name of ['owner.token', 'worker.token'])
    expect(statSync(join(space.place.stateDir, name)).mode & 0o777).toBe(0o600);
});

it('checks without writing, and graduates a file that was saved a moment before its claim', async () => {
  const space = await Space.create();
  await space.task();
  space.edit('tasks/a.md', 'pending', 'done');
  space.write('tasks/b.md', taskText('pending', 'due: 03/04/2026\n'));
  space.write('tasks/c.md', taskText());
  const before = [space.git('status', '--porcelain'), space.read('tasks/a.md'), await space.events()];
  const { status, json } = await space.cli('check', '--json');
  expect([status, json.items]).toMatchObject([
    1,
    [
      { path: 'tasks/a.md', line: 3, code: 'direct_edit' },
      { path: 'tasks/b.md', line: 4, code: 'invalid_value' },
    ],
  ]);
  expect([space.git('status', '--porcelain'), space.read('tasks/a.md'), await space.events()]).toEqual(before);
  expect((await space.cli('claim', 'tasks/c.md', '--json')).json).toMatchObject({
    owner: 'Tester',
    claim: { expires_at: null },
  });
});

it('lines up Chinese in tables, keeps escapes out of the terminal, and gives hints that work as pasted', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  await space.api.graduate({ type: 'task', title: 'Evil \u001b[2J title', fields: { status: 'pending' } });
  await space.as({ actor: '小明' }).operate({ id, op: 'claim' });
  const lines = (await space.cli('list')).stdout.split('\n');
  expect(lines.slice(0, 3).map((line) => line.slice(15))).toEqual([
    'STATUS   OWNER  PRIORITY  TITLE',
    'running  小明   normal    A task',
    'pending         normal    Evil [2J title',
  ]);

  const other = await space.task('tasks/b.md');
  const elsewhere = tempFolder();
  const hint = (await gradline(elsewhere, ['-C', space.root, 'complete', other.id])).stderr.split('hint: ')[1];
  expect((await run('sh', ['-c', hint], { cwd: elsewhere })).stdout).toContain('running');
});

it("leases a claim made with an issued token, and none made under the user's own name", async () => {
  const space = await Space.create();
  for (const path of ['tasks/a.md', 'tasks/b.md']) await space.task(path);
  const { token } = await space.maintainer.createToken({ name: 'bot', role: 'worker' });
  const claim = async (env) => (await gradline(space.root, ['claim', '--json'], { env })).json;
  expect(await claim({ GRADLINE_TOKEN: token })).toMatchObject({ owner: 'bot', claim: { lease_ms: 1_800_000 } });
  expect(await claim({})).toMatchObject({ owner: 'Tester', claim: { lease_ms: null } });
});

it('points to the help of the command that was called wrongly, and to the command that decides an approval', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const refusal = async (...args) => (await space.cli(...args, '--json')).json;
  expect((await refusal('job', 'fail', 'x')).hint).toBe('gradline job fail --help');
  expect((await refusal('frob')).hint).toBe('gradline --help');
  const { approval } = await refusal('do', id, 'cancel');
  expect((await refusal('approval', 'deny', approval)).hint).toContain(
    `gradline approval deny ${approval} --as maintainer`,
  );
});

it('has the same schemas in its bundle, where they are built late, as in its source', async () => {
  const space = await Space.create();
  const { url } = await space.start();
  const served = await (await fetch(`${url}/v1/openapi.json`)).json();
  expect(served).toEqual(JSON.parse(JSON.stringify(describeApi(calls, served.info.version))));
  expect((await space.cli('rules', 'schema', '--json')).json).toEqual(JSON.parse(JSON.stringify(configJsonSchema())));
});
