import { describe, expect, it } from 'vitest';
import { Team } from '../../support/clones.ts';
import { until } from '../../support/processes.ts';
import { Space, taskText } from '../../support/space.ts';

const path = 'tasks/a.md';
const stranger = (id, status = 'done', extra = '') =>
  taskText(status, `${extra}ledger_id: task-0000000${id}\nledger_rev: 3\n`);
const resolve = (space, take, ...paths) => space.maintainer.resolveFiles({ paths, take });
const isClean = async (space) =>
  expect([(await space.sync()).notices, space.git('status', '--porcelain'), (await space.api.verify({})).ok]).toEqual([
    [],
    '',
    true,
  ]);

/** A task that is claimed here, and that Git brings as another ledger has it. */
async function forked(values = 'status: done') {
  const space = await Space.create();
  const { id } = await space.task();
  const { claim } = await space.api.operateOnFile({ id, op: 'claim' });
  space.edit(path, /status: running\n(.*)owner: bot\n(.*)ledger_rev: 2/s, `${values}\n$1$2ledger_rev: 3`);
  space.commitAll();
  return { space, id, token: claim.token };
}

it('says what a second ledger means before one is made, and undoes none of its work', async () => {
  const first = await Space.create();
  await first.task();
  const second = first.clone();
  const { hint } = await second.records().catch((error) => error);
  expect(hint).toMatch(
    /^In the clone that has the ledger, run `gradline connect --git --as maintainer`.*connect URL.*restore FILE.*lost: otherwise it makes a second/,
  );
  await second.close();
  for (const more of [[], ['--apply', '--as', 'maintainer']])
    expect((await second.cli('adopt', '.', ...more)).stdout).toContain('this makes a second ledger');
  for (const op of ['claim', 'complete']) await second.api.operateOnFile({ id: path, op, args: { lease: 'none' } });
  await second.sync();

  await first.start();
  first.git('pull', '--ff-only', second.root, 'main');
  const pulled = first.read(path);
  const { remedy } = await until(async () => (await first.cli('status', '--json')).json.notices[0]);
  expect(first.read(path)).toBe(pulled);
  expect((await first.cli(...remedy.command)).status).toBe(1);
  expect((await first.cli(...remedy.command, '--as', remedy.role)).stdout).toContain("taken the file's values");
  expect([await first.records(), (await first.cli('status', '--json')).json.notices]).toMatchObject([
    [{ status: 'done', rev: 4 }],
    [],
  ]);
});

describe('a revision that Git brought', () => {
  it('stays through new prose, lost caches and the ledger’s own use of its number', async () => {
    const { space, id } = await forked();
    space.append(path, 'More.\n');
    const text = space.read(path);
    await space.close();
    space.remove(space.place.treeDir.slice(space.root.length));
    await space.sync();
    expect((await space.api.operateOnFile({ id, op: 'set', args: { priority: 'low' } })).file_remedy.command[0]).toBe(
      'resolve',
    );
    expect([await space.sync(), await space.api.check({})]).toMatchObject([
      { notices: [{ code: 'unknown_revision' }] },
      { items: [{ code: 'unknown_revision' }] },
    ]);
    expect([space.read(path), space.git('status', '--porcelain'), await space.refusals()]).toEqual([text, '', []]);
    await resolve(space, 'file', path);
    await isClean(space);
  });

  it('stays when its file is renamed before any commit', async () => {
    const { space } = await forked();
    const text = space.read(path);
    space.move(path, 'tasks/z.md');
    space.edit('gradline.yaml', 'mode: commit', 'mode: off');
    await space.sync();
    expect([(await space.sync()).notices, space.read('tasks/z.md')]).toMatchObject([
      [{ code: 'unknown_revision' }],
      text,
    ]);
  });

  it('is taken under a new number, which ends the claim, and older copies are then merely stale', async () => {
    const { space, id, token } = await forked();
    const brought = space.read(path);
    expect((await resolve(space, 'file', path, 'AGENTS.md')).items.map(({ outcome }) => outcome)).toEqual([
      'revised',
      'unchanged',
    ]);
    expect((await space.events()).at(-1)).toMatchObject({
      actor: 'boss',
      before: { status: 'running' },
      after: { status: 'done', rev: 4, claim: null, owner: null },
      reason: expect.stringContaining('ended the claim of bot'),
    });
    await expect(space.api.operate({ id, op: 'heartbeat', token })).rejects.toMatchObject({ code: 'not_holder' });
    space.write(path, brought);
    await isClean(space);
    expect(space.value(path, 'ledger_rev')).toBe('4');
  });

  it.each([
    ['bot', 'applied'],
    ['kim', 'refused'],
  ])('with %s at work, leaves the old token %s', async (owner, outcome) => {
    const { space, id, token } = await forked(`status: running\nowner: ${owner}`);
    await resolve(space, 'file', path);
    await space.api.operate({ id, op: 'complete', token }).catch(() => undefined);
    expect((await space.events()).at(-1)).toMatchObject({ outcome, before: { owner } });
  });

  it('is given up for the ledger’s values, and its own are audited', async () => {
    const { space } = await forked('status: done\npriority: high\ndo: reopen');
    await resolve(space, 'ledger', path);
    expect(space.read(path)).toMatch(/^status: running\n(?!.*(high|do:|notice)).*ledger_rev: 2\n---\nProse/ms);
    expect(await space.refusals()).toMatchObject([
      { actor: 'boss', after: { status: 'done', priority: 'high', ledger_rev: '3', do: 'reopen' } },
    ]);
    await isClean(space);
  });

  it.each([
    ['status: dne', /no such state/],
    ['status: draft', /draft/],
    ['status: done\ndepends_on: [nowhere]', /no record/],
    ['status: done\ndepends_on: [b]', /cycle/],
  ])('is not taken with %s', async (values, cause) => {
    const { space } = await forked(values);
    await space.task('tasks/b.md', 'depends_on: [a]\n');
    await expect(resolve(space, 'file', path)).rejects.toThrow(cause);
    expect((await space.records())[0].rev).toBe(2);
    await resolve(space, 'ledger', path);
    await isClean(space);
  });
});

it('adopts unknown records under their ids, with what they say of each other', async () => {
  const space = await Space.create();
  space.write(path, stranger(1));
  space.write('tasks/b.md', stranger(2, 'running', 'owner: kim\ndepends_on: [a]\n'));
  await resolve(space, 'file', 'tasks/b.md', path);
  expect(await space.records()).toMatchObject([
    { id: 'task-00000001', status: 'done', rev: 3 },
    { id: 'task-00000002', owner: 'kim', claim: { lease_ms: null }, fields: { depends_on: ['task-00000001'] } },
  ]);
  await isClean(space);
});

it('starts unknown records afresh for the ledger', async () => {
  const space = await Space.create();
  space.write(path, stranger(1, 'running', 'owner: kim\n'));
  space.write('tasks/b.md', stranger(2, 'pending'));
  await resolve(space, 'ledger', path, 'tasks/b.md');
  expect([space.read(path), await space.records()]).toMatchObject([
    taskText('draft'),
    [{ path: 'tasks/b.md', rev: 1 }],
  ]);
  expect((await space.refusals())[0].after).toEqual({
    status: 'running',
    owner: 'kim',
    ledger_id: 'task-00000001',
    ledger_rev: '3',
  });
  await isClean(space);
});

it.each([
  ['file', 'done'],
  ['ledger', 'pending'],
])('settles another ledger’s stamp at a record’s own path for the %s', async (take, status) => {
  const space = await Space.create();
  const { id } = await space.task();
  space.write(path, stranger(1));
  await resolve(space, take, path);
  expect([await space.records(), space.value(path, 'ledger_id'), space.value(path, 'status')]).toMatchObject([
    [{ id, status }],
    id,
    status,
  ]);
  await isClean(space);
});

it('is no way round the guard, and settles a job for the ledger alone', async () => {
  const space = await Space.create();
  await space.task();
  space.edit(path, 'pending', 'done');
  await expect(resolve(space, 'file', path)).rejects.toThrow('not for resolve');
  await expect(resolve(space, 'file', 'tasks/none.md')).rejects.toMatchObject({ code: 'not_found' });
  space.edit(path, 'done', 'pending');
  const state = 'reports/nightly/STATE.md';
  await space.api.operateOnJob({ name: 'nightly', op: 'start' });
  await space.sync();
  space.edit(state, /ledger_rev: \d+/, 'ledger_rev: 9');
  space.commitAll();
  await expect(resolve(space, 'file', state)).rejects.toMatchObject({
    remedy: { command: ['resolve', state, '--take', 'ledger'] },
  });
  await resolve(space, 'ledger', state);
  await isClean(space);
});

it('settles a file for every clone of a shared ledger, and changes nothing while that is away', async () => {
  const team = await Team.create();
  team.first.edit(path, /pending(.*)ledger_rev: 1/s, 'done$1ledger_rev: 3');
  team.first.commitAll();
  team.first.git('push');
  const other = team.clone();
  expect((await other.sync()).notices).toMatchObject([{ code: 'unknown_revision' }]);
  await team.whileAway(() => expect(resolve(team.first, 'file', path)).rejects.toMatchObject({ code: 'unavailable' }));
  await resolve(team.first, 'file', path);
  await isClean(other);
  expect([other.read(path), await other.refusals()]).toEqual([team.first.read(path), []]);
});
