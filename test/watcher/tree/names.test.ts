// Names mean the same on every system, whichever disk these run on.
import { expect, it } from 'vitest';
import { tellsCaseApart } from '../../support/disk.ts';
import { gradline, until } from '../../support/processes.ts';
import { Space, taskText } from '../../support/space.ts';

const [composed, decomposed] = ['NFC', 'NFD'].map((form) => 'Café'.normalize(form));

async function spaceWith(files) {
  const space = await Space.create();
  for (const [path, text] of Object.entries(files)) space.write(path, text);
  await space.sync();
  return space;
}

it.each([
  ['raw/Plan.md', 'raw/plan.md'],
  ['raw/Plan.md', 'RAW/PLAN.md'],
  [`raw/${decomposed}.md`, `raw/${composed}.md`],
])('moves nothing over %s as %s', async (there, to) => {
  const space = await spaceWith({ [there]: 'Kept\n', 'raw/b.md': 'Other\n' });
  await expect(space.api.move({ from: 'raw/b.md', to })).rejects.toMatchObject({ code: 'already_exists' });
  expect([space.read(there), space.read('raw/b.md'), space.namesIn('raw').length]).toEqual(['Kept\n', 'Other\n', 2]);
});

it.each([
  ['compiled/topic/plan.md', 'compiled/topic/Plan.md', 'topic/Plan.md'],
  ['compiled/topic', 'compiled/Topic', 'Topic/plan.md'],
])('changes the case of %s, with its links and in Git', async (from, to, link) => {
  const space = await spaceWith({ 'compiled/topic/plan.md': 'Text\n', 'compiled/a.md': '[x](topic/plan.md)\n' });
  await space.api.move({ from, to });
  expect(space.read('compiled/a.md')).toBe(`[x](${link})\n`);
  expect(space.git('ls-tree', '-r', '--name-only', 'HEAD:compiled').split('\n').sort()).toEqual(['a.md', link].sort());
  expect([space.git('status', '--short'), await space.notices()]).toEqual(['', []]);
});

it('follows a record whose name an editor puts into another case', async () => {
  const space = await Space.create();
  const { id } = await space.task('tasks/deploy.md');
  space.move('tasks/deploy.md', 'tasks/Deploy.md');
  await space.sync();
  expect(await space.records()).toMatchObject([{ id, path: 'tasks/Deploy.md' }]);
  expect([space.git('ls-files', 'tasks'), await space.notices()]).toEqual(['tasks/Deploy.md', []]);
});

it('gives what is new a name that is free in every spelling, and that Windows takes', async () => {
  const space = await spaceWith({ 'tasks/Deploy.md': taskText(), 'raw/Notes.md': 'Mine\n' });
  for (const title of ['Deploy', 'AUX', 'What now?']) await space.api.createFile({ type: 'task', title });
  for (const name of ['notes.md', 'con.md', 'nul.tar.gz', 'a:b.md', 'end.'])
    await space.api.ingest({ name, content: Buffer.from(`From ${name}\n`).toString('base64') });
  expect(space.namesIn('tasks')).toEqual(['Deploy.md', 'aux-1.md', 'deploy-2.md', 'what-now.md']);
  expect(space.namesIn('raw')).toEqual(['Notes.md', 'a b.md', 'con-1.md', 'end', 'notes 2.md', 'nul-1.tar.gz']);
});

it.each(['raw/aux.md', 'raw/a:b.md', 'raw/why?.md', 'raw/etc./a.md', 'raw/a /a.md', 'raw/COM1.x.md'])(
  'moves nothing to %s, which Windows refuses',
  async (to) => {
    const space = await spaceWith({ 'raw/a.md': 'Text\n' });
    await expect(space.api.move({ from: 'raw/a.md', to })).rejects.toThrow('nobody on Windows');
    expect(space.namesIn('raw')).toEqual(['a.md']);
  },
);

it('finds a path that is typed in the other form of Unicode', async () => {
  const space = await spaceWith({
    [`compiled/${decomposed}/${composed}.md`]: 'Espresso [[Nowhere]]\n',
    'compiled/z.md': 'Z\n',
  });
  const [folder, typed] = [`compiled/${composed}`, `compiled/${composed}/${composed}.md`];
  const { id } = await space.task();
  await space.operate(id, 'claim');
  expect((await space.api.search({ text: 'espresso', path: folder })).items).toHaveLength(1);
  expect((await space.api.lint({ path: folder, code: 'broken_link' })).items).toHaveLength(1);
  expect((await space.cli('complete', id, '--evidence', typed, '--actor', 'bot')).status).toBe(0);
  await space.api.move({ from: 'compiled/z.md', to: `${folder}/z.md` });
  expect(space.namesIn('compiled')).toEqual([decomposed]);
});

it.runIf(tellsCaseApart)('gives two files that differ only in case a notice, whose hint ends it', async () => {
  const space = await spaceWith({ 'raw/Plan.md': 'One\n', 'raw/plan.md': 'Two\n' });
  const { notices } = await space.api.status({});
  expect(notices).toMatchObject([{ path: 'raw/plan.md', kind: 'same_name' }]);
  expect((await space.cli(...notices[0].remedy.command)).status).toBe(0);
  expect([space.namesIn('raw'), await space.notices()]).toEqual([['Plan.md', 'plan-2.md'], []]);
});

it.skipIf(tellsCaseApart)('has one watcher for a folder that is reached in another case', async () => {
  const space = await Space.create();
  await space.start();
  const other = space.root.replace(/space$/, 'SPACE');
  expect((await gradline(other, ['status', '--json'])).json.root).toBe(space.root);
  space.write('tasks/a.md', taskText());
  await until(() => space.value('tasks/a.md', 'ledger_id'));
  expect((await gradline(other, ['claim', 'TASKS/A.md', '--json'])).json.path).toBe('tasks/a.md');
});

it('tells the author of a proposal that a name will not do', async () => {
  const space = await spaceWith({ 'raw/a.md': 'A\n' });
  const write = (path) => ({ op: 'write', path, text: 'Text\n' });
  for (const [code, ...changes] of [
    ['invalid_value', write('raw/aux.md')],
    ['invalid_value', { op: 'move', path: 'raw/a.md', to: 'raw/nul.md' }],
    ['already_exists', write('raw/k.md'), write('raw/K.md')],
    ['already_exists', { op: 'move', path: 'raw/a.md', to: 'raw/A.md' }],
  ])
    await expect(space.api.propose({ goal: 'Goal', rationale: 'Why', changes })).rejects.toMatchObject({ code });
});

it('keeps memory in the file that is there, however that is spelled', async () => {
  const space = await spaceWith({ 'Memory/memory.md': '# Memory\n' });
  expect(await space.api.applyMemory({ ops: [{ op: 'add', text: 'A fact.' }] })).toMatchObject({
    path: 'Memory/memory.md',
  });
  expect(space.read('Memory/memory.md')).toContain('A fact.');
});
