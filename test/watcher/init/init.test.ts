import { join } from 'node:path';
import { expect, it } from 'vitest';
import { initWorkspace } from '../../../watcher/init/init.ts';
import { readConfig } from '../../../watcher/place/config.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';

function folderWith(files) {
  const space = new Space(tempFolder());
  for (const [path, text] of Object.entries(files)) space.write(path, text);
  return space;
}

it.each([
  [
    'raw/ and wiki/',
    { 'raw/a.md': '', 'wiki/b.md': '---\nkind: concept\nsource: raw/a.md\n---\n' },
    {
      layers: { raw: ['raw'], compiled: ['wiki'] },
      keys: { sources: ['source'], kind: 'kind' },
      git: { mode: 'commit' },
    },
  ],
  [
    'a vault',
    { 'Clippings/a.md': '', 'Notes/b.md': '', 'c.md': '', 'AGENTS.md': 'Mine', 'tool.py': '' },
    { layers: { raw: ['Clippings'], compiled: ['.'] }, git: { mode: 'commit' } },
  ],
  [
    'source code',
    { 'package.json': '{}', 'src/a.js': '', 'src/README.md': '', 'docs/b.md': '' },
    { layers: { compiled: ['docs'] }, git: { mode: 'snapshot' } },
  ],
  ['a catalog of its own', { 'catalog/index.md': 'Mine' }, { layers: { catalog: '_catalog' } }],
])('infers the settings for %s, changes no file and adds no sample', async (_, files, settings) => {
  const space = folderWith(files);
  const { created } = await initWorkspace(space.root);
  expect(readConfig(space.root).settings).toMatchObject(settings);
  expect(created.filter((name) => !['gradline.yaml', 'AGENTS.md'].includes(name))).toEqual([]);
  await space.sync({ commit: true });
  expect(Object.keys(files).map((path) => space.read(path))).toEqual(Object.values(files));
  expect(space.git('ls-files')).not.toMatch(/\.(js|py|json)$|src\//m);
});

it('enables no type that matches existing files', async () => {
  const space = folderWith({ 'tasks/a.md': taskText() });
  expect((await space.cli('init')).stdout).toMatch(/No type is enabled/);
  expect([(await space.sync()).graduated, space.read('tasks/a.md')]).toEqual([0, taskText()]);
});

it('picks snapshot below the root of a repository, and says so', async () => {
  const outer = folderWith({ 'app.js': '' });
  outer.git('init');
  outer.commitAll();
  expect((await outer.cli('init', 'notes')).stdout).toMatch(/larger repository, so the Git mode is snapshot/);
  const space = new Space(join(outer.root, 'notes'));
  await space.task();
  expect([space.has('.git'), outer.git('rev-list', '--count', 'HEAD')]).toEqual([false, '1']);
  expect(outer.git('ls-tree', '-r', '--name-only', `refs/gradline/${space.place.id}/main`)).toContain(
    'notes/tasks/a.md',
  );
  await space.sync({ commit: true });
  expect([outer.git('status', '--porcelain'), (await space.api.history({ path: 'tasks/a.md' })).items[0].path]).toEqual(
    ['', 'tasks/a.md'],
  );
});

it('makes a repository of its own where the one around it ignores the folder, and is harmless twice', async () => {
  const outer = folderWith({ '.gitignore': '/notes/\n' });
  outer.git('init');
  expect((await outer.cli('init', 'notes', '--json')).json.git).toBe('commit');
  const config = outer.read('notes/gradline.yaml');
  expect(await outer.cli('init', 'notes')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('already a workspace'),
  });
  expect([outer.has('notes/.git'), outer.read('notes/gradline.yaml')]).toEqual([true, config]);
});
