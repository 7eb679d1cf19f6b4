import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { checkFiles } from '../../../../watcher/guard/without-ledger/check-files.ts';
import { initWorkspace } from '../../../../watcher/init/init.ts';
import { gradline } from '../../../support/processes.ts';
import { Space, taskText, tempFolder } from '../../../support/space.ts';

const [a, b] = ['tasks/a.md', 'tasks/b.md'];
const stamped = (id, status, extra = '', rev = 1) =>
  taskText(status, `${extra}ledger_id: task-0000000${id}\nledger_rev: ${rev}\n`);

/** A workspace in a subfolder, with two records on main, a branch checked out, and no ledger. */
async function checkout() {
  const top = new Space(tempFolder());
  top.git('init');
  const space = new Space((await initWorkspace(top.path('notes'))).root);
  space.write(a, stamped(1, 'pending', 'due: 2026-12-25\ndepends_on: ["[[b]]"]\n'));
  space.write(b, stamped(2, 'done'));
  space.commitAll();
  space.git('switch', '-c', 'work');
  return space;
}
const found = async (space, base = undefined) =>
  (await checkFiles(space.root, { base })).items.map(({ path, kind }) => `${path} ${kind}`);

describe('the files alone', () => {
  it.each([
    ['a valid draft that names a record by its id', taskText('pending', 'depends_on: [task-00000002]\n'), undefined],
    ['a draft with any values', taskText('draft', 'priority: soon\n'), undefined],
    ['a state that does not exist', stamped(3, 'dne'), 'invalid_value'],
    ['a new file that starts as done', taskText('done'), 'invalid_value'],
    ['an ambiguous date', stamped(3, 'done', 'due: 03/04/2026\n'), 'invalid_value'],
    ['a revision that is no number', stamped(3, 'done', '', 'soon'), 'invalid_value'],
    ['a repeated key', stamped(3, 'done', 'status: done\n'), 'repeated_key'],
    ['bytes that are no text', Buffer.from([0xb2, 0xe2, 0xca, 0xd4]), 'wrong_encoding'],
    ['a copy', stamped(2, 'done'), 'duplicate_id'],
    ['a dependency that is nowhere', stamped(3, 'done', 'depends_on: [nowhere]\n'), 'invalid_value'],
    ['a dependency on a draft', taskText('pending', 'depends_on: [first-task]\n'), 'invalid_value'],
    ['a cycle', taskText('pending', 'depends_on: [other]\n'), 'dependency_cycle'],
    ['a request that cannot be read', stamped(3, 'pending', 'do: claim;; complete\n'), 'unparsed_request'],
  ])('judges %s', async (_, text, kind) => {
    const space = await checkout();
    space.write('tasks/other.md', text);
    expect(await found(space)).toEqual(kind ? [`tasks/other.md ${kind}`] : []);
  });

  it('makes no state and reaches for no ledger, whatever the settings and the token say', async () => {
    const space = await checkout();
    space.append('gradline.yaml', 'ledger: { remote: origin }\n');
    const run = (...args) =>
      gradline(space.root, ['check', '--json', ...args], { env: { GRADLINE_TOKEN: 'grdl_none' } });
    expect(await run('--files')).toMatchObject({ status: 0, json: { items: [] } });
    expect(await run('--base', 'nowhere')).toMatchObject({
      status: 1,
      json: { hint: expect.stringContaining('git fetch') },
    });
    expect(existsSync(join(space.place.stateDir, 'trees'))).toBe(false);
    space.append('gradline.yaml', 'nonsense: 1\n');
    expect([(await space.api.check({ files: true })).items[0].code, existsSync(space.place.ledgerPath)]).toEqual([
      'invalid_config',
      false,
    ]);
  });
});

describe('against a base', () => {
  const forge = (space) => space.edit(a, 'pending', 'done');
  const edited = [`${a} direct_edit`];
  it.each([
    ['a forged status', forge, edited],
    ['an added field', (space) => space.edit(a, 'due:', 'priority: high\ndue:'), edited],
    ['a dropped dependency', (space) => space.edit(a, /depends_on.*\n/, ''), edited],
    ['a new revision', (space) => space.edit(a, /pending(.*)rev: 1/s, 'done$1rev: 3'), []],
    [
      'other spellings',
      (space) =>
        space.write(a, stamped(1, '"Pending"', 'priority: normal\ndue: 25 Dec 2026\ndepends_on: task-00000002\n')),
      [],
    ],
    ['a renamed dependency', (space) => [space.move(b, 'tasks/c.md'), space.edit(a, '[[b]]', '[[c]]')], []],
    ['a deleted file', (space) => space.remove(a), []],
    [
      'a forged file that is moved out of sight',
      (space) => [forge(space), space.move(a, 'elsewhere/z.md')],
      ['elsewhere/z.md direct_edit'],
    ],
    ['a stamp that is only lost', (space) => space.edit(a, /ledger_.*\n/g, ''), []],
    [
      'a stamp that is removed with the edit',
      (space) => space.edit(b, /done.*rev: 1/s, 'pending'),
      [`${b} direct_edit`],
    ],
    [
      'a stamp that is replaced',
      (space) => space.edit(a, /pending(.*)00000001/s, (_, between) => `done${between}00000009`),
      edited,
    ],
    [
      'settings that ignore the file',
      (space) => [forge(space), space.edit('gradline.yaml', 'ignore: []', 'ignore: [tasks]')],
      edited,
    ],
    ['rules that drop the type', (space) => [forge(space), space.edit('gradline.yaml', /^types:.*/ms, '')], edited],
    ['a .gitignore that hides it', (space) => [forge(space), space.write('.gitignore', 'tasks/\n')], edited],
  ])('judges %s', async (_, change, expected) => {
    const space = await checkout();
    change(space);
    expect(await found(space, 'main')).toEqual(expected);
  });

  it('says that a base without the workspace gave nothing to compare', async () => {
    const space = await checkout();
    const empty = space.git('commit-tree', '-m', 'Empty', space.git('hash-object', '-t', 'tree', '-w', '/dev/null'));
    expect(await checkFiles(space.root, { base: empty })).toMatchObject({
      items: [],
      warning: expect.stringContaining('no workspace'),
    });
  });

  it('passes a branch that is merely behind, and not one that forged the older revision', async () => {
    const space = await checkout();
    space.git('switch', 'main');
    space.edit(a, /pending(.*)rev: 1/s, 'running$1rev: 2');
    space.write('tasks/first-task.md', stamped(3, 'done', '', 3));
    space.commitAll();
    space.git('switch', 'work');
    expect(await found(space, 'main')).toEqual([]);
    forge(space);
    expect(await found(space, 'main')).toEqual(edited);
    space.commitAll();

    const shallow = space.clone(`file://${join(space.root, '..')}`, '--depth', '1', '--no-single-branch');
    expect((await checkFiles(shallow.path('notes'), { base: 'origin/main' })).warning).toContain(
      'git fetch --unshallow',
    );
  });
});
