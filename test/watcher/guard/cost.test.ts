// What a pass reads follows the work, and not the size of the workspace or the number of its notices.
import { expect, it } from 'vitest';
import { Space, taskText } from '../../support/space.ts';

it('judges a refused file again only when what it rests on may have changed', async () => {
  const config = (text) => text.replace(/^( +)priority:.*/m, '$&\n$1slot: { type: string, unique: true }');
  const space = await Space.create({ config });
  await space.maintainer.changeRules({ apply: true });
  const { id } = await space.task('tasks/a.md', 'slot: one\n');
  space.write('tasks/misspelt.md', taskText('runing'));
  space.write('tasks/stranger.md', taskText('pending', 'ledger_id: task-zzzzzzzz\nledger_rev: 1\n'));
  space.write('tasks/clash.md', taskText('pending', 'slot: one\n'));
  space.write('tasks/waits.md', taskText('pending', 'depends_on: [Later]\n'));
  await space.sync();
  await space.automatic();
  const { loop } = await space.assembly.open();
  const { tree } = loop.parts;
  const readAfter = async (operation) => {
    await operation;
    const read = new Set();
    tree.read = (path) => read.add(path) && Object.getPrototypeOf(tree).read.call(tree, path);
    await loop.exclusively(() => loop.pass({ is: 'routine', paths: [] }));
    return [...read].filter((path) => path.startsWith('tasks/')).sort();
  };

  expect(await readAfter(space.operate(id, 'claim'))).toEqual(['tasks/a.md']);
  expect(await readAfter(space.operate(id, 'set', { priority: 'high' }))).toEqual(['tasks/a.md']);
  expect(await readAfter(space.operate(id, 'set', { slot: 'two' }))).toEqual(['tasks/a.md', 'tasks/clash.md']);
  await readAfter(space.api.graduate({ type: 'task', title: 'Later', fields: { status: 'pending' } }));
  expect(await space.notices()).toEqual(['tasks/misspelt.md invalid_value', 'tasks/stranger.md unknown_record']);
});
