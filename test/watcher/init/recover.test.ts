import { join } from 'node:path';
import { expect, it } from 'vitest';
import { initWorkspace } from '../../../watcher/init/init.ts';
import { recover } from '../../../watcher/init/recover.ts';
import { findPlace } from '../../../watcher/place/place.ts';
import { Space, tempFolder } from '../../support/space.ts';

const notes = Array.from({ length: 8 }, (_, n) => `raw/${n}.md`);

async function besideCode(mode, folder = '') {
  const code = new Space(tempFolder());
  code.git('init');
  for (const name of ['edited.js', 'deleted.js']) code.write(name, 'Code.\n');
  code.commitAll();
  const space = await Space.create({ mode, root: join(code.root, folder) });
  for (const path of notes) space.write(path, `${path}\n`);
  await space.task();
  code.append('edited.js', 'Not committed.\n');
  code.remove('deleted.js');
  return { code, space };
}

it.each([
  ['commit', () => undefined],
  ['snapshot', () => undefined],
  ['off', (space) => space.git('add', 'gradline.yaml', 'raw')],
  ['commit', (space) => space.git('switch', '--detach')],
])('brings vanished notes back in %s mode, and touches nothing else (%#)', async (mode, arrange) => {
  const { code, space } = await besideCode(mode);
  arrange(space);
  await space.sync();
  for (const path of notes.slice(1)) space.remove(path);
  space.append(notes[0], 'Not committed.\n');
  const staged = code.git('ls-files', '--stage');
  expect((await space.sync()).notices).toMatchObject([{ kind: 'mass_deletion', remedy: { command: ['recover'] } }]);
  expect((await recover(space.root)).paths).toEqual(notes.slice(1));
  expect([
    code.git('ls-files', '--stage'),
    code.read('edited.js'),
    code.has('deleted.js'),
    space.read(notes[0]),
  ]).toEqual([staged, 'Code.\nNot committed.\n', false, 'raw/0.md\nNot committed.\n']);
  expect((await space.sync()).notices).toEqual([]);
});

it.each(['', 'notes'])(
  'brings back a workspace in "%s" that `git clean` took whole, with its ledger',
  async (folder) => {
    const { code, space } = await besideCode('snapshot', folder);
    const records = await space.records();
    await space.close();
    code.git('clean', '-xdf');
    expect(() => findPlace(space.root)).toThrow(/There was one/);
    await expect(initWorkspace(space.root)).rejects.toMatchObject({ code: 'already_exists' });
    expect((await code.cli('recover', '--json')).json.paths).toEqual(expect.arrayContaining([...notes, 'tasks/a.md']));
    expect([(await space.sync()).notices, await space.records()]).toEqual([[], records]);
  },
);

it('never commits the loss of gradline.yaml, however many notes are left', async () => {
  const { space } = await besideCode('snapshot');
  for (const path of ['gradline.yaml', notes[0]]) space.remove(path);
  expect(await space.sync()).toMatchObject({ committed: 0, notices: [{ kind: 'mass_deletion' }] });
  expect((await recover(space.root)).paths).toEqual([notes[0], 'gradline.yaml']);
  expect((await space.sync()).notices).toEqual([]);
});

it('offers `init` in a repository that never had a workspace', async () => {
  const code = new Space(tempFolder());
  code.git('init');
  expect((await code.cli('status')).stderr).toMatch(/There is no gradline\.yaml.* init` to make a workspace/s);
});
