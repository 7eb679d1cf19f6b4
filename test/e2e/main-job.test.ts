import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { needsPosix } from '../support/posix.ts';
import { Daemon, gradline, until } from '../support/processes.ts';
import { Space, taskText, tempFolder } from '../support/space.ts';

const path = 'tasks/a.md';

async function watched() {
  const space = await Space.create();
  const daemon = await space.start();
  const shows = (key, value, file = path) => until(() => space.value(file, key) === value, `${key}: ${value}`);
  const committed = () => until(() => space.git('--no-optional-locks', 'status', '--porcelain') === '', 'a clean tree');
  const graduate = async () => {
    space.write(path, taskText());
    return until(() => space.value(path, 'ledger_id'));
  };
  return { space, daemon, shows, committed, graduate };
}

it('takes a newcomer from an empty folder through the template, and stops cleanly', async () => {
  const folder = tempFolder();
  const daemon = new Daemon(folder, ['workspace']);
  onTestFinished(() => daemon.stop('SIGKILL'));
  await daemon.ready();
  const space = new Space(join(folder, 'workspace'));
  const task = 'tasks/first-task.md';

  space.write('compiled/concepts/账本.md', '# 账本\n\n事实放在这里。\n');
  await until(() => space.read('catalog/index.md').includes('事实放在这里'));
  space.edit(task, 'status: draft', 'status: pending');
  const id = await until(() => space.value(task, 'ledger_id'));
  space.write(task, `${space.read(task).replace('status: pending', 'status: done')}\nMy sentence.\n`);
  await until(() => space.value(task, 'ledger_notice'));
  expect(space.read(task)).toMatch(/^status: pending$.*My sentence/ms);
  space.edit(task, 'status: pending', 'status: pending\ndo: claim');
  await until(() => space.value(task, 'status') === 'running');
  expect((await space.cli('complete', task, '--json')).json).toMatchObject({ id, status: 'done', rev: 3 });
  expect(space.value(task, 'status')).toBe('done');

  space.write('raw/last.md', 'Saved just before Ctrl-C.\n');
  await until(() => space.read('catalog/index.md').includes('last.md'));
  expect((await space.cli('status', '--json')).json).toMatchObject({
    running: true,
    ledger: space.place.ledgerPath,
    notices: [],
  });
  needsPosix();
  expect([await daemon.stop(), daemon.stderr, space.git('status', '--porcelain')]).toEqual([0, '', '']);
  // Which saves share a commit depends on timing, and one commit lists its changes by path.
  const history = space.git('log', '--format=%B');
  for (const change of [`Claim ${task}`, `Complete ${task}`, 'Add compiled/concepts/账本.md', 'Add raw/last.md'])
    expect(history).toContain(change);
  expect((await space.cli('status', '--json')).json.running).toBe(false);
});

it.each([
  ['runing', /Did you mean running\? Only pending enters/],
  ['done', /cannot start as “done”\. Only pending enters/],
])('makes no record of a draft that says %s, and says so in file, terminal and status', async (status, words) => {
  const { space, daemon, shows } = await watched();
  space.write(path, taskText(status));
  expect(await until(() => space.value(path, 'ledger_notice'))).toMatch(words);
  const notice = { path, code: 'invalid_value', message: expect.stringMatching(words) };
  expect(await until(() => daemon.happenings.find(({ event }) => event === 'notice'))).toMatchObject(notice);
  expect((await space.cli('status', '--json')).json.notices).toMatchObject([notice]);
  expect(await space.records()).toEqual([]);
  space.edit(path, `status: ${status}`, 'status: pending');
  await shows('ledger_rev', '1');
  expect(space.value(path, 'ledger_notice')).toBeUndefined();
});

it.each([
  ['a legal status', (text) => text.replace('pending', 'running'), { status: 'running' }, '`do: claim`'],
  ['an illegal status', (text) => text.replace('pending', 'runing'), { status: 'runing' }, '`do: claim`'],
  ['a deleted key', (text) => text.replace('status: pending\n', ''), { status: null }, '`do: claim`'],
  [
    'an added key',
    (text) => text.replace('status:', 'priority: high\nstatus:'),
    { priority: 'high' },
    '`do: set priority=high`',
  ],
  ['no frontmatter', (text) => text.replace(/^---.*---\n/s, ''), { status: null }, '`do: claim`'],
])('puts back %s, keeps the new paragraph, audits it and never commits it', async (_, edit, typed, request) => {
  const { space, committed, graduate } = await watched();
  const id = await graduate();
  space.write(path, `${edit(space.read(path))}\nA new paragraph.\n`);
  expect(await until(() => space.value(path, 'ledger_notice'))).toContain(request);
  expect(['status', 'priority', 'ledger_id'].map((key) => space.value(path, key))).toEqual(['pending', undefined, id]);
  expect(await space.refusals()).toMatchObject([{ record: id, actor: 'Tester', via: 'file', after: typed }]);
  await committed();
  expect(space.git('show', `HEAD:${path}`)).toContain('A new paragraph.');
  expect(space.git('log', '-p', '--', path)).not.toMatch(/^\+(status: run|priority)|^-status/m);
});

it.each([
  ['an old buffer', (text) => text],
  ['a buffer from before graduation', () => taskText()],
])('refreshes %s, keeps its prose and refuses nothing', async (_, buffer) => {
  const { space, shows, graduate } = await watched();
  const id = await graduate();
  const old = buffer(space.read(path));
  await space.cli('claim', id, '--actor', 'bot-1');
  space.write(path, `${old}More prose.\n`);
  await shows('status', 'running');
  expect(space.read(path)).toBe(
    taskText('running', `owner: bot-1\nledger_id: ${id}\nledger_rev: 2\n`, 'Prose.\nMore prose.\n'),
  );
  expect([await space.refusals(), (await space.records()).length]).toEqual([[], 1]);
});

it('runs the request in an old buffer once, however often it is saved', async () => {
  const { space, shows, graduate } = await watched();
  const id = await graduate();
  const buffer = space.read(path).replace('status: pending', 'status: pending\ndo: claim');
  space.write(path, buffer);
  await shows('owner', 'Tester');
  await space.cli('release', id);
  space.write(path, buffer);
  expect(await until(() => space.value(path, 'ledger_notice'))).toMatch(/“claim” was refused as a repeat.*revision 2/);
  expect([space.value(path, 'do'), space.value(path, 'status')]).toEqual([undefined, 'pending']);
  expect((await space.events()).filter(({ op }) => op === 'claim').map(({ outcome }) => outcome)).toEqual([
    'applied',
    'refused',
  ]);
});

it('takes a claim from a linked worktree, whose own files it leaves alone', async () => {
  const { space, committed, graduate } = await watched();
  const id = await graduate();
  await committed();
  const linked = new Space(join(tempFolder(), 'feature'));
  space.git('worktree', 'add', linked.root);
  const claimed = (await linked.cli('claim', path, '--json')).json;
  expect(claimed).toMatchObject({
    id,
    owner: 'Tester@feature',
    claim: { token: expect.any(String), expires_at: expect.any(String) },
  });
  expect([linked.git('status', '--porcelain'), space.value(path, 'owner')]).toEqual(['', 'Tester@feature']);
  expect((await space.cli('complete', id, '--json')).json.code).toBe('not_holder');
  expect((await linked.cli('complete', id)).status).toBe(0);
});

it('says so when its port is in use, or the workspace is already watched', async () => {
  const space = await Space.create();
  const other = createServer();
  await new Promise((resolve) => other.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => other.close());
  const { port } = other.address();
  expect(await gradline(space.root, ['start', '--port', String(port)])).toMatchObject({
    status: 4,
    stderr: expect.stringContaining(`Port ${port} is already in use`),
  });
  const { url } = await space.start();
  expect(await space.cli('start', '--port', '0')).toMatchObject({ status: 4, stderr: expect.stringContaining(url) });
});
