import { rmSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { Problem } from '../../../schemas/model/problem.ts';
import { hashesOf, Team } from '../../support/clones.ts';
import { until } from '../../support/processes.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';

const path = 'tasks/a.md';
const turnOn = (text) => text.replace('max_wait: 2s', '$&, trailers: true');
const secondsAgo = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();

async function withTask(options = {}) {
  const space = await Space.create({ config: turnOn, ...options });
  const { id } = await space.task();
  const commit = (trailer, date = secondsAgo(0), author = 'Ann') =>
    space.git(
      'commit',
      '--allow-empty',
      `--date=${date}`,
      `--author=${author} <a@example.com>`,
      '-m',
      'Work',
      '-m',
      `Gradline: ${trailer}`,
    );
  const asked = async () =>
    (await space.events()).filter(({ args }) => args?.ledger_trailer).map(({ op, outcome }) => `${op} ${outcome}`);
  /** As a fresh clone would, which has the ledger and has not looked at any commit. */
  const syncAfresh = async () => {
    await space.close();
    rmSync(space.place.treeDir, { recursive: true });
    return space.sync();
  };
  return { space, id, commit, asked, syncAfresh };
}
const once = ['claim applied', 'complete applied'];

it.each(['commit', 'snapshot'])(
  'runs on the default branch alone, as its author and with no lease (%s)',
  async (mode) => {
    const { space, id, commit, asked } = await withTask({ mode });
    if (mode === 'snapshot') space.commitAll();
    space.git('switch', '-c', 'work');
    commit(`${id} claim`);
    await space.sync();
    expect(await asked()).toEqual([]);
    space.git('branch', '-f', 'main');
    await space.sync();
    expect((await space.events()).at(-1)).toMatchObject({
      actor: 'Ann',
      role: 'worker',
      via: 'file',
      after: { claim: { lease_ms: null } },
    });
    expect(space.value(path, 'owner')).toBe('Ann');
  },
);

it('runs once, however the commit is copied and whoever looks', async () => {
  const { space, id, commit, asked, syncAfresh } = await withTask();
  space.git('switch', '-c', 'work');
  space.write('code.txt', 'Code');
  space.git('add', '-A');
  commit(`${id} claim; complete`, secondsAgo(60));
  space.git('switch', 'main');
  const copies = [
    () => space.git('cherry-pick', '-x', 'work'),
    () => space.git('commit', '--allow-empty', '-C', 'work'),
    () => space.git('commit', '--amend', '--allow-empty', '-m', 'Reworded', '-m', `Gradline: ${path} claim;complete;`),
    () => [space.git('merge', '--squash', 'work'), space.git('commit', '--allow-empty', '--no-edit')],
    () => commit(`${id} claim; complete`, secondsAgo(30), 'Host'),
  ];
  for (const copy of copies) {
    copy();
    expect([(await space.sync()).notices, await asked()]).toEqual([[], once]);
  }
  await space.maintainer.operateOnFile({ id, op: 'reopen' });
  copies[1]();
  await space.sync();
  expect([(await syncAfresh()).notices, await asked()]).toEqual([[], once]);

  commit(`${id} claim; complete`);
  await space.sync();
  await syncAfresh();
  expect(await asked()).toEqual([...once, ...once]);
});

it('runs the trailers of a squash merge in the order in which they were written', async () => {
  const { space, id, commit, asked, syncAfresh } = await withTask();
  space.git('switch', '-c', 'work');
  for (const [at, op] of ['claim', 'release', 'claim', 'complete'].entries())
    commit(`${id} ${op}`, secondsAgo(60 - at));
  space.git('switch', 'main');
  space.git('merge', '--squash', 'work');
  space.git('commit', '--allow-empty', '--no-edit', '--author=Host <h@example.com>');
  await space.sync();
  await syncAfresh();
  expect([await asked(), (await space.events()).at(-1).actor]).toEqual([
    ['claim applied', 'release applied', ...once],
    'Ann',
  ]);
});

it('finds its evidence in a commit that is not checked out', async () => {
  const { space, id, commit } = await withTask();
  space.git('switch', '-c', 'work');
  space.write('report.txt', 'Done');
  space.git('add', '-A');
  commit(`${id} claim; complete evidence=report.txt evidence=HEAD`);
  space.git('switch', '-c', 'other', 'main');
  space.git('branch', '-f', 'main', 'work');
  await space.sync();
  expect((await space.events()).at(-1).args.evidence).toMatchObject([
    { kind: 'path', ref: 'report.txt' },
    { kind: 'commit', ref: space.git('rev-parse', 'work') },
  ]);
});

describe('a refusal', () => {
  it.each([
    ['ID complete', /is pending/],
    ['ID claim; cancel', /approval/],
    ['ID fail reason="open', /never closed/],
    ['ID claim; complete evidence=/', /not a file in this work tree/],
    ['ID', /names no operation/],
    [`ID set due=${'9'.repeat(2000)}`, /longer than/],
    ['task-00000000 claim \u001b[2J', /No record/],
  ])('of %.30s is audited once, and its notice goes with the next sync', async (text, cause) => {
    const { space, id, commit, asked, syncAfresh } = await withTask();
    commit(text.replace('ID', id));
    expect((await space.sync()).notices).toMatchObject([
      { kind: 'refused_trailer', message: expect.stringMatching(cause) },
    ]);
    expect([(await space.sync()).notices, (await syncAfresh()).notices, (await asked()).length]).toEqual([[], [], 1]);
    expect([(await space.records())[0].rev, (await space.refusals())[0].actor]).toEqual([1, 'Ann']);
  });

  it('does not run when it has become possible, until it is written anew', async () => {
    const { space, id, commit, asked, syncAfresh } = await withTask();
    const blocked = await space.task('tasks/b.md', 'depends_on: [a]\n');
    for (const ref of [blocked.id, 'tasks/later.md']) commit(`${ref} claim`, secondsAgo(60));
    await space.sync();
    for (const op of ['claim', 'complete']) await space.operate(id, op);
    await space.task('tasks/later.md');
    await syncAfresh();
    expect(await asked()).toEqual(['claim refused', 'claim refused']);
    for (const ref of [blocked.id, 'tasks/later.md']) commit(`${ref} claim`);
    await space.sync();
    expect((await asked()).slice(2)).toEqual(['claim applied', 'claim applied']);
  });

  it('of a high-risk operation files one approval', async () => {
    const { space, id, commit, syncAfresh } = await withTask();
    commit(`${id} cancel`);
    expect((await space.sync()).notices[0].message).toContain('has not run yet');
    await syncAfresh();
    const { items } = await space.api.listRecords({ type: 'approval' });
    await space.maintainer.operate({ id: items[0].id, op: 'approve' });
    expect([items.length, (await space.events({ record: id })).at(-1)]).toMatchObject([
      1,
      { op: 'cancel', actor: 'Ann', outcome: 'applied' },
    ]);
  });
});

it('runs nothing while it is off, and then only what nobody has seen to', async () => {
  const { space, id, commit, asked } = await withTask({ config: undefined });
  const other = await space.task('tasks/b.md');
  for (const ref of [id, other.id]) commit(`${ref} claim; complete`, secondsAgo(60));
  for (const op of ['claim', 'complete']) await space.operate(id, op);
  await space.maintainer.operate({ id, op: 'reopen' });
  await space.sync();
  expect(await asked()).toEqual([]);
  space.write('gradline.yaml', turnOn(space.read('gradline.yaml')));
  expect([(await space.sync()).notices, await space.records()]).toMatchObject([
    [],
    [{ status: 'pending' }, { status: 'done' }],
  ]);
});

it('does not take a new file at the same path for the one that it named', async () => {
  const { space, id, commit, asked, syncAfresh } = await withTask();
  commit(`${path} claim; complete`, secondsAgo(60));
  await space.sync();
  await space.api.operateOnFile({ id, op: 'archive' });
  space.write(path, taskText());
  await space.sync();
  await syncAfresh();
  expect([await asked(), space.value(path, 'status')]).toEqual([once, 'pending']);
});

it('waits for the ledger, and asks Git nothing while the branch stands still', async () => {
  const { space, id, commit, asked } = await withTask();
  const parts = await space.parts();
  const { ledgerAs } = parts;
  commit(`${id} claim; complete`);
  parts.ledgerAs = () => ({ runCommands: () => Promise.reject(new Problem('unavailable', 'Away.', 'Wait.')) });
  expect((await space.sync()).notices).toMatchObject([{ code: 'ledger_away' }]);
  parts.ledgerAs = ledgerAs;
  expect([(await space.sync()).notices, await asked()]).toEqual([[], once]);
  await space.sync();
  const looks = vi.spyOn(parts.history, 'trailersSince');
  await space.sync();
  expect(looks).not.toHaveBeenCalled();
});

it('follows the branch that the remote’s HEAD names, also from a watcher when it is only fetched', async () => {
  const { space, id, commit, asked } = await withTask();
  const remote = tempFolder();
  space.git('init', '--bare', '--initial-branch=trunk', remote);
  space.git('remote', 'add', 'upstream', remote);
  space.git('push', 'upstream', 'main:trunk');
  space.git('remote', 'set-head', 'upstream', '--auto');
  commit(`${id} claim; complete`);
  await space.start();
  expect(await asked()).toEqual([]);
  space.git('push', 'upstream', 'main:trunk');
  await until(() => space.value(path, 'status') === 'done');
});

it('is one request when three clones of a shared ledger see it at once, and each hears of a refusal', async () => {
  const team = await Team.create({ config: turnOn });
  const clones = [team.first, team.clone(), team.clone()];
  const syncAll = () => Promise.all(clones.map(async (clone) => (await clone.sync()).notices.map(({ kind }) => kind)));
  await syncAll();
  const author = team.clone();
  author.git(
    'commit',
    '--allow-empty',
    '-m',
    'Work',
    '-m',
    `Gradline: ${team.id} claim; complete\nGradline: ${team.id} release`,
  );
  author.git('push');
  for (const clone of clones) clone.git('fetch');
  await team.whileAway(async () => expect(await syncAll()).toEqual(Array(3).fill(['ledger_away'])));
  expect(await syncAll()).toEqual(Array(3).fill(['refused_trailer']));
  const { tip } = team;
  expect([(await team.clone().sync()).notices, team.tip, (await hashesOf(...clones)).length]).toEqual([[], tip, 1]);
  expect((await team.first.events({ record: team.id })).map(({ op }) => op)).toEqual([
    'graduate',
    'claim',
    'complete',
    'release',
  ]);
  expect(clones.map((clone) => clone.value(path, 'status'))).toEqual(Array(3).fill('done'));
});
