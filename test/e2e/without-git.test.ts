// A machine with no Git. These also run under Wine.
import { existsSync, mkdirSync } from 'node:fs';
import { join, sep } from 'node:path';
import { expect, it } from 'vitest';
import { gradline, until } from '../support/processes.ts';
import { Space, tempFolder } from '../support/space.ts';

async function open() {
  const space = new Space(join(tempFolder(), '我的 notes'));
  mkdirSync(space.root);
  const env = { PATH: tempFolder() };
  const cli = (...args) => gradline(space.root, [...args, '--json'], { env });
  const made = await cli('init');
  expect(made.json).toMatchObject({ git: 'off', remarks: [expect.stringContaining('git-scm.com')] });
  space.edit('gradline.yaml', /^git:/m, 'settle: 50ms\ngit:');
  return { space, cli, env };
}

it('indexes and finds a note that is saved, and guards a record', async () => {
  const { space, cli, env } = await open();
  await space.start(env);
  space.write('compiled/桥.md', '# Bridge\r\n\r\nThe crossing is long.\r\n');
  await until(() => space.read('catalog/index.md').includes('桥'));
  expect((await cli('search', 'crossing')).json.items).toMatchObject([{ path: 'compiled/桥.md' }]);
  const { path } = (await cli('new', 'task', 'Deploy')).json;
  expect((await cli('claim', path.replace('/', sep))).json).toMatchObject({ path, status: 'running' });
  space.edit(path, 'status: running', 'status: done');
  await until(() => space.value(path, 'ledger_notice'));
  expect([space.value(path, 'status'), existsSync(space.path('.git'))]).toEqual(['running', false]);
});

it('keeps notes with no watcher, however long their paths are', async () => {
  const { space, cli } = await open();
  // Unlike Windows, Wine cannot give the real name of a path of more than 260 characters.
  const step = 'a long name '.repeat(process.env.WINEPREFIX ? 1 : 12).trim();
  const long = `compiled/${step}/${step}/b.md`;
  space.write(long, '---\nsources: ["[[source]]"]\n---\nCited.\n');
  space.write('source.txt', 'A source.\n');
  for (const args of [['ingest', 'source.txt'], ['lint'], ['worklist'], ['sync'], ['doctor'], ['context', 'cited']])
    expect([args, (await cli(...args)).json.code]).toEqual([args, undefined]);
  expect((await cli('mv', space.path(long), join('compiled', 'B.md'))).json).toMatchObject({
    from: long,
    to: 'compiled/B.md',
  });
  expect((await cli('mv', 'compiled/B.md', 'compiled/b.md')).json.to).toBe('compiled/b.md');
  expect((await cli('doctor')).stdout).not.toContain('fault in gradline');
  space.remove('compiled/b.md');
  await cli('sync');
  expect((await cli('status')).json.notices).toEqual([]);
});

it('says of what needs Git that it does, and how to get it', async () => {
  const { cli } = await open();
  for (const args of [
    ['history', 'AGENTS.md'],
    ['setup', 'git'],
    ['recover'],
    ['init', '--branch'],
    ['connect', '--git', '--as', 'maintainer', '--yes'],
  ])
    expect([args, (await cli(...args)).stdout]).toEqual([args, expect.stringMatching(/needs Git.*git-scm\.com/s)]);
});

it.skipIf(process.env.WINEPREFIX)('keeps its ledger when Git comes later', async () => {
  const { space, cli } = await open();
  const { id } = (await cli('new', 'task', 'Deploy')).json;
  expect((await space.cli('history', 'AGENTS.md')).stderr).toContain('git init');
  space.git('init');
  space.edit('gradline.yaml', 'mode: off', 'mode: commit');
  expect((await space.cli('sync')).status).toBe(0);
  expect(space.git('show', 'HEAD:tasks/deploy.md')).toContain(id);
  expect((await space.cli('claim', id)).status).toBe(0);
});

it.skipIf(process.env.WINEPREFIX)('reads notes in a repository that it has no Git for', async () => {
  const space = await Space.create({ mode: 'off' });
  space.write('raw/talk.md', 'Crossing.\n');
  space.write('compiled/a.md', '---\nsources: ["[[talk]]"]\n---\nThe crossing.\n');
  const env = { PATH: tempFolder() };
  for (const args of [['sync'], ['worklist'], ['context', 'crossing'], ['search', 'crossing']])
    expect([args, await gradline(space.root, args, { env })]).toMatchObject([args, { status: 0 }]);
});
