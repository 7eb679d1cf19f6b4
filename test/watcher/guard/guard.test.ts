// The line and the guard. test/e2e/main-job.test.ts has the everyday cases, against a running watcher.
import { copyFileSync, cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Problem } from '../../../schemas/model/problem.ts';
import { until } from '../../support/processes.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';

const path = 'tasks/a.md';
const request = (space, text) => space.edit(path, /^status:.*$/m, `$&\ndo: ${text}`);

async function withTask(options = {}) {
  const space = await Space.create(options);
  return { space, ...(await space.task()) };
}

describe('the stamp', () => {
  it('is remembered as written when a save follows at once, so that a key added then is taken out', async () => {
    const space = await Space.create();
    space.write(path, taskText());
    const { writer } = await space.parts();
    const replace = writer.replace.bind(writer);
    writer.replace = (...args) => {
      const isDone = replace(...args);
      if (args[0] !== path) return isDone;
      writer.replace = replace;
      space.edit(path, 'status:', 'priority: high\nstatus:');
      return isDone;
    };
    await space.sync();
    await space.sync();
    expect(await space.refusals()).toMatchObject([{ after: { priority: 'high' } }]);
    expect(space.value(path, 'priority')).toBeUndefined();
  });

  it('is put back by path, with a refusal only if the values match no revision', async () => {
    const { space, id } = await withTask();
    await space.operate(id, 'claim');
    space.write(path, taskText('pending'));
    expect(await space.sync()).toMatchObject({ graduated: 0, rejected: 0, refreshed: 1 });
    space.write(path, taskText('done'));
    expect(await space.sync()).toMatchObject({ graduated: 0, rejected: 1 });
    expect([space.value(path, 'ledger_id'), space.value(path, 'status')]).toEqual([id, 'running']);
  });

  it('is put back by key, wherever the file now is, and the key is governed too', async () => {
    const space = await Space.create();
    space.edit('gradline.yaml', 'owner: owner', 'owner: owner\n    key: id');
    await space.maintainer.applyRules({ rules: (await space.parts()).config.current().rules });
    const { id } = await space.task(path, 'id: BACK-7\n');
    space.remove(path);
    space.write('tasks/renamed.md', taskText('pending', 'id: BACK-7\n'));
    await space.sync();
    expect(await space.api.resolve({ ref: 'back-7' })).toMatchObject({ id, path: 'tasks/renamed.md' });
    space.edit('tasks/renamed.md', 'BACK-7', 'BACK-8');
    space.write('tasks/twin.md', taskText('pending', 'id: back-7\n'));
    await space.sync();
    expect([space.value('tasks/renamed.md', 'id'), await space.notices()]).toEqual([
      'BACK-7',
      ['tasks/renamed.md direct_edit', 'tasks/twin.md duplicate_id'],
    ]);
  });

  it.each([
    ['ledger_rev', '2'],
    ['ledger_rev', 'soon'],
    ['ledger_id', 'task-00000000'],
  ])('cannot be edited: %s to %s', async (key, value) => {
    const { space, id } = await withTask();
    space.edit(path, new RegExp(`${key}: .*`), `${key}: ${value}`);
    await space.sync();
    expect([space.value(path, 'ledger_id'), space.value(path, 'ledger_rev')]).toEqual([id, '1']);
    expect(await space.refusals()).toMatchObject([{ after: { [key]: value } }]);
  });

  it('leaves a file with an unknown id alone, away from any record', async () => {
    const space = await Space.create();
    const text = taskText('done', 'ledger_id: task-00000000\nledger_rev: 3\n');
    space.write(path, text);
    await space.sync();
    expect([space.read(path), await space.notices(), await space.records()]).toEqual([
      text,
      [`${path} unknown_record`],
      [],
    ]);
  });

  it('asks the ledger about a revision that it does not know, and leaves the file while it cannot', async () => {
    const { space, id } = await withTask();
    await space.operate(id, 'claim');
    const newer = space.read(path).replace('pending', 'running\nowner: bot').replace('ledger_rev: 1', 'ledger_rev: 2');
    space.write(path, newer);
    const away = new Proxy({}, { get: () => () => Promise.reject(new Problem('unavailable', 'Away.', 'Wait.')) });
    const loop = await space.loopOn(away);
    await loop.exclusively(() => loop.pass({ is: 'sync' }));
    expect([space.read(path), loop.parts.state.notices.all()]).toMatchObject([newer, [{ code: 'ledger_away' }]]);
    await loop.close();
    expect(await space.sync()).toMatchObject({ rejected: 0, refreshed: 0, committed: 1, notices: [] });
  });

  it('leaves a file alone when the ledger has gone backwards, even once its revision number is used again', async () => {
    const { space, id } = await withTask();
    await space.close();
    const old = join(tempFolder(), 'old.db');
    copyFileSync(space.place.ledgerPath, old);
    await space.api.operateOnFile({ id, op: 'claim' });
    const text = space.read(path);
    await space.close();
    copyFileSync(old, space.place.ledgerPath);
    await space.sync();
    await space.operate(id, 'set', { priority: 'low' });
    await space.sync();
    expect([space.read(path), await space.notices()]).toEqual([text, [`${path} unknown_revision`]]);
  });
});

describe('requests', () => {
  it.each([
    ['fail reason=“no disk”', 'no disk'],
    ['fail reason="a: b #c"', 'a: b #c'],
    ['\'fail reason="as Obsidian quotes it"\'', 'as Obsidian quotes it'],
  ])('runs %s', async (text, reason) => {
    const { space } = await withTask();
    request(space, 'claim');
    await space.sync();
    request(space, text);
    await space.sync();
    expect((await space.events()).at(-1)).toMatchObject({
      op: 'fail',
      reason,
      actor: 'Tester',
      role: 'worker',
      via: 'file',
    });
    expect(space.git('log', '-p')).not.toMatch(/^\+do:/m);
  });

  it.each(['fail reason="no disk', 'fail because I said so'])(
    'leaves %s in place, uncommitted, with a notice',
    async (text) => {
      const { space } = await withTask();
      request(space, text);
      expect(await space.sync()).toMatchObject({ committed: 0, notices: [{ path, line: 4, code: 'refused_request' }] });
      expect(space.value(path, 'do')).toBe(text);
      expect(await space.sync()).toMatchObject({ rejected: 0, committed: 0 });
    },
  );

  it("has only a worker's rights, and says what to type instead", async () => {
    const { space } = await withTask();
    request(space, 'cancel');
    await space.sync();
    expect(space.value(path, 'ledger_notice')).toMatch(/high-risk.*--as maintainer/);
    request(space, 'complete');
    await space.sync();
    expect(space.value(path, 'ledger_notice')).toMatch(/needs running\. Add the line `do: claim`/);
  });

  it('does not run one that Git delivered', async () => {
    const { space, id } = await withTask();
    space.git('switch', '-c', 'other');
    request(space, 'claim');
    space.commitAll();
    space.git('switch', 'main');
    space.git('merge', 'other');
    expect((await space.sync()).notices).toMatchObject([
      { code: 'refused_request', message: expect.stringContaining('came with a commit') },
    ]);
    expect((await space.api.getRecord({ id })).rev).toBe(1);
  });

  it('graduates a draft, and then runs its request', async () => {
    const space = await Space.create();
    expect(await space.task(path, 'do: claim\n')).toMatchObject({ status: 'running', owner: 'Tester' });
  });
});

describe('notices', () => {
  it('go with the next revision, and stay away when deleted', async () => {
    const { space, id } = await withTask();
    space.write('tasks/b.md', taskText('runing'));
    space.edit(path, 'pending', 'done');
    await space.sync();
    space.write('tasks/b.md', taskText('runing'));
    await space.operate(id, 'claim');
    await space.sync();
    expect([
      space.value(path, 'ledger_notice'),
      space.value('tasks/b.md', 'ledger_notice'),
      await space.notices(),
    ]).toEqual([undefined, undefined, ['tasks/b.md invalid_value']]);
  });

  it('keep an owner that a draft named, and which no claim gave', async () => {
    const space = await Space.create();
    expect((await space.task(path, 'owner: kim\n')).owner).toBeNull();
    expect([space.value(path, 'owner'), await space.refusals()]).toMatchObject([
      undefined,
      [{ after: { owner: 'kim' } }],
    ]);
  });

  it('cost no further writes or events while nothing changes', async () => {
    const { space } = await withTask();
    space.write('tasks/b.md', taskText('pending', 'depends_on: nothing\n'));
    await space.sync();
    const before = [await space.events(), space.git('rev-parse', 'HEAD')];
    expect(await space.sync()).toMatchObject({
      graduated: 0,
      rejected: 0,
      refreshed: 0,
      committed: 0,
      notices: [{ code: 'invalid_value' }],
    });
    expect([await space.events(), space.git('rev-parse', 'HEAD')]).toEqual(before);
  });
});

describe('one file, one record', () => {
  it('holds when a crash comes before the stamp, and the file is then renamed', async () => {
    const space = await Space.create();
    space.write(path, taskText());
    const { writer } = await space.parts();
    writer.replace = () => {
      throw new Error('crash');
    };
    await expect(space.sync()).rejects.toThrow('crash');
    await space.close();
    space.move(path, 'tasks/b.md');
    await space.sync();
    expect(await space.records()).toMatchObject([{ id: space.value('tasks/b.md', 'ledger_id'), path: 'tasks/b.md' }]);
  });

  it('holds for three work trees with the same unstamped file, one of which renames it', async () => {
    const space = await Space.create();
    space.write(path, taskText());
    space.commitAll();
    const others = ['one', 'two'].map((name) => new Space(join(tempFolder(), name)));
    for (const other of others) space.git('worktree', 'add', other.root);
    await Promise.all([space.sync(), others[0].sync()]);
    space.move(path, 'tasks/b.md');
    for (const tree of [space, ...others, space, ...others]) await tree.sync();
    const [record, ...rest] = await space.records();
    expect([rest, record.path, others.map((other) => other.value(path, 'ledger_id'))]).toEqual([
      [],
      'tasks/b.md',
      [record.id, record.id],
    ]);
  });

  it('makes a new record at the path of an archived one, or of one that has moved on', async () => {
    const { space, id } = await withTask();
    await space.api.operateOnFile({ id, op: 'archive' });
    const second = await space.task();
    space.move(path, 'tasks/b.md');
    await space.sync();
    space.write(path, taskText().replace('A task', 'Another'));
    await space.sync();
    expect(new Set([id, second.id, space.value(path, 'ledger_id')]).size).toBe(3);
    expect(await space.notices()).toEqual([]);
  });
});

describe('moving, copying and deleting', () => {
  it.each([
    [path, 'tasks/新 名字.md', 'tasks/新 名字.md'],
    ['tasks', 'raw/old tasks', 'raw/old tasks/a.md'],
    [path, 'elsewhere/a.md', 'elsewhere/a.md'],
    [path, 'hidden/a.md', 'hidden/a.md'],
  ])('follows %s to %s and goes on guarding it', async (from, to, moved) => {
    const { space, id } = await withTask({ config: (text) => text.replace('ignore: []', 'ignore: [hidden]') });
    space.move(from, to);
    await space.sync();
    expect(await space.api.getRecord({ id })).toMatchObject({ path: moved, rev: 1 });
    space.edit(moved, 'pending', 'done');
    expect((await space.sync()).rejected).toBe(1);
    expect([space.has(path), space.git('ls-files', path)]).toEqual([false, '']);
  });

  it('finds a file that was renamed with no watcher, when a command changes its record', async () => {
    const { space, id } = await withTask();
    space.move(path, 'tasks/b.md');
    expect((await space.api.operateOnFile({ id, op: 'claim' })).file_pending).toBeUndefined();
    expect([space.value('tasks/b.md', 'status'), space.has(path)]).toEqual(['running', false]);
  });

  it('leaves the record with the original, and tells the copy how to become a new one', async () => {
    const { space, id } = await withTask();
    cpSync(space.path(path), space.path('tasks/0 copy.md'));
    expect((await space.sync()).notices).toMatchObject([
      { path: 'tasks/0 copy.md', code: 'duplicate_id', message: expect.stringContaining('delete its ledger_id') },
    ]);
    await expect(space.api.operateOnFile({ id: 'tasks/0 copy.md', op: 'claim' })).rejects.toThrow(/is a copy of/);
    space.edit('tasks/0 copy.md', /^ledger_(id|rev).*\n/gm, '');
    expect(await space.sync()).toMatchObject({ graduated: 1, notices: [] });
    expect((await space.api.getRecord({ id })).path).toBe(path);
  });

  it('restores a deleted file after it settles, until its record is archived', async () => {
    const { space, id } = await withTask();
    await space.start();
    space.remove(path);
    expect(await until(() => space.value(path, 'ledger_notice'))).toContain(`gradline archive ${id}`);
    expect(space.read(path)).toContain('Prose.');
    request(space, 'archive');
    await until(() => space.value(path, 'ledger_rev') === '2');
    space.remove(path);
    await until(() => space.git('ls-tree', 'HEAD', path) === '');
    expect([space.has(path), await space.notices()]).toEqual([false, []]);
  });

  it.each([
    ['another branch', (space) => space.git('switch', '-c', 'old', 'HEAD~1')],
    ['git rm', (space) => space.git('rm', path)],
    ['a sparse checkout', (space) => space.git('sparse-checkout', 'set', 'catalog'), ['. catalog_blocked']],
  ])('resurrects nothing after %s', async (_, remove, general = []) => {
    const { space, id } = await withTask();
    remove(space);
    await space.sync();
    expect([space.has(path), await space.notices(), (await space.api.getRecord({ id })).archived]).toEqual([
      false,
      [...general, `${path} missing_file`],
      false,
    ]);
    expect(space.git('ls-tree', '--name-only', 'main', path)).toBe(path);
  });

  it('holds when most of the workspace vanishes, until it is back or the loss is accepted', async () => {
    const { space } = await withTask();
    for (let n = 0; n < 12; n++) space.write(`raw/${n}.md`, `Note ${n}\n`);
    await space.sync();
    for (const [from, to] of [
      ['raw', 'outside'],
      ['outside', 'compiled/moved'],
    ]) {
      space.move(from, to);
      expect((await space.sync()).notices).toEqual([]);
    }
    const head = space.git('rev-parse', 'HEAD');
    // A FUSE disk keeps a folder while a file that was replaced in it is still open.
    await space.close();
    for (const folder of ['compiled', 'tasks']) space.remove(folder);
    await space.sync();
    await space.close();
    expect(await space.sync()).toMatchObject({ committed: 0, notices: [{ code: 'mass_deletion' }] });
    expect([space.git('rev-parse', 'HEAD'), space.has(path), space.git('status', '--porcelain', 'catalog')]).toEqual([
      head,
      false,
      '',
    ]);
    space.git('restore', '.');
    expect(await space.sync()).toMatchObject({ committed: 0, notices: [] });
    space.remove('compiled');
    expect(await space.sync({ accept_deletions: true })).toMatchObject({ committed: 13, notices: [] });
  });
});

describe('references', () => {
  it('resolve by link when both graduate in one pass, and keep their meaning through a rename', async () => {
    const space = await Space.create();
    space.write(path, taskText('pending', 'depends_on: ["[[Other task]]"]\n'));
    space.write('tasks/Other task.md', taskText('pending', 'depends_on: [[z]]\n'));
    space.write('tasks/z.md', taskText());
    expect(await space.sync()).toMatchObject({ graduated: 3, notices: [] });
    const other = space.value('tasks/Other task.md', 'ledger_id');
    space.move('tasks/Other task.md', 'tasks/Renamed.md');
    await space.sync();
    space.write('tasks/Other task.md', taskText().replace('A task', 'A namesake'));
    space.append(path, 'More.\n');
    expect(await space.sync()).toMatchObject({ graduated: 1, rejected: 0 });
    const changed = await space.api.operateOnFile({ id: path, op: 'set', args: { depends_on: `${other},[[z]]` } });
    expect([changed.fields.depends_on[0], space.value(path, 'depends_on')]).toEqual([
      other,
      '["[[Other task]]", "[[z]]"]',
    ]);
  });

  it('wait for a draft, and refuse a cycle', async () => {
    const space = await Space.create();
    space.write(path, taskText('pending', 'depends_on: "[[b]]"\n'));
    space.write('tasks/b.md', taskText('pending', 'depends_on: "[[a]]"\n'));
    expect((await space.sync()).notices.map(({ message }) => /cycle/.test(message))).toEqual([true, true]);
    space.write('tasks/b.md', taskText('draft'));
    expect((await space.sync()).notices).toMatchObject([
      { path, message: expect.stringContaining('not a record yet') },
    ]);
    space.write('tasks/b.md', taskText());
    expect(await space.sync()).toMatchObject({ graduated: 2, notices: [] });
  });
});

describe('the ledger and its rules', () => {
  it('makes no empty ledger in a fresh clone, and still keeps the catalog', async () => {
    const { space } = await withTask();
    await space.close();
    const clone = new Space(join(tempFolder(), 'clone'));
    space.git('clone', '.', clone.root);
    clone.write('raw/new.md', 'New.\n');
    const { status, json } = await clone.cli('list', '--json');
    expect([status, json.code, json.hint]).toEqual([
      4,
      'no_ledger',
      expect.stringMatching(/connect.*restore.*backups found: \S+\.db.*adopt/),
    ]);
    expect((await clone.sync()).notices).toMatchObject([{ code: 'no_ledger' }]);
    expect([
      clone.read('catalog/index.md').includes('new.md'),
      (await clone.api.status({})).ledger,
      clone.read(path),
    ]).toEqual([true, null, space.read(path)]);
  });

  it('stops acknowledging operations when the ledger is deleted under it', async () => {
    const { space, id } = await withTask();
    for (const suffix of ['', '-wal', '-shm']) rmSync(space.place.ledgerPath + suffix);
    await expect(space.operate(id, 'claim')).rejects.toMatchObject({ code: 'no_ledger' });
  });

  it.each([
    [
      'is broken',
      (text) => text.replace('entry: [pending]', 'entry: [pending'),
      { code: 'invalid_config', line: expect.toSatisfy((line) => line > 10) },
    ],
    ['has lost its id', (text) => text.replace(/^id:.*\n/m, ''), { code: 'invalid_config' }],
    [
      'drops the type',
      (text) => text.replace(/^types:.*/ms, 'types: {}\n'),
      { code: 'rules_pending', message: expect.stringContaining('types.task is removed') },
    ],
    ['ignores the folder', (text) => text.replace('ignore: []', 'ignore: [tasks/]'), undefined],
  ])('goes on guarding when gradline.yaml %s', async (_, change, notice) => {
    const { space } = await withTask();
    await space.close();
    space.write('gradline.yaml', change(space.read('gradline.yaml')));
    space.edit(path, 'pending', 'done');
    const { rejected, notices } = await space.sync();
    expect([rejected, notices]).toMatchObject([1, [...(notice ? [notice] : []), { code: 'direct_edit' }]]);
  });

  it('keeps both changes when two agents set different fields at once', async () => {
    const { space, id } = await withTask();
    const set = (actor, args) => space.as({ actor }).operateOnFile({ id, op: 'set', args });
    await Promise.all([set('one', { priority: 'high' }), set('two', { due: '2026-12-25' })]);
    expect([space.value(path, 'priority'), space.value(path, 'due')]).toEqual(['high', '2026-12-25']);
  });

  it('writes into a file only once it has been quiet, but lists it at once', async () => {
    const space = await Space.create({ config: (text) => text.replace('settle: 50ms', 'settle: 1h') });
    const daemon = await space.start();
    onTestFinished(() => daemon.stop());
    space.write(path, taskText());
    await until(() => space.read('catalog/index.md').includes('A task'));
    expect([space.read(path), await space.records()]).toEqual([taskText(), []]);
    space.edit('gradline.yaml', 'settle: 1h', 'settle: 50ms');
    await until(() => space.value(path, 'ledger_id'));
  });
});

it("guards an archived record's file that comes back where Git ignores it", async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const before = space.read('tasks/a.md');
  await space.operate(id, 'archive');
  space.remove('tasks/a.md');
  await space.sync();
  space.write('tasks/.gitignore', 'a.md\n');
  // This forgets the deletion at once, as any pass does after a while.
  await space.sync({ accept_deletions: true });
  space.write('tasks/a.md', before);
  expect([(await space.sync()).refreshed, space.value('tasks/a.md', 'ledger_rev')]).toEqual([1, '2']);
  expect(space.git('ls-files', 'tasks/a.md')).toBe('');
});

it("says so when Git ignores a type's folder, until it no longer does", async () => {
  const space = await Space.create();
  space.write('.gitignore', 'tasks/\n');
  space.write('tasks/a.md', taskText());
  expect(await space.sync()).toMatchObject({ graduated: 0, notices: [{ path: 'tasks', code: 'not_committed' }] });
  space.write('.gitignore', '');
  expect(await space.sync()).toMatchObject({ graduated: 1, notices: [] });
});
