// A command that exits with a failure has changed nothing, and one that has changed something exits with 0.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { toProblem } from '../../schemas/model/problem.ts';
import { bin, run } from '../support/processes.ts';
import { Space } from '../support/space.ts';

const path = 'tasks/a.md';
const full = () => Object.assign(new Error('full'), { code: 'SQLITE_FULL' });
const failing = (owner, name) =>
  vi.spyOn(owner, name).mockImplementation(() => {
    throw full();
  });

it('grants a claim whose token cannot be kept, and says how to get another', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const inTheWay = join(space.place.treeDir, 'claims').slice(space.root.length);
  space.write(inTheWay, '');
  const asBot = (...words) => space.cli(...words, '--actor', 'bot');
  expect(await asBot('claim', path)).toMatchObject({ status: 0, stderr: expect.stringContaining(`${id} --takeover`) });
  space.remove(inTheWay);
  await asBot('claim', id, '--takeover');
  expect((await asBot('complete', id)).status).toBe(0);
});

it.runIf(existsSync('/dev/full'))('fails a read whose output is lost, and not an operation', async () => {
  const space = await Space.create();
  await space.task();
  const unheard = (...words) =>
    run('sh', ['-c', 'exec "$@" > /dev/full', 'sh', process.execPath, bin, ...words], { cwd: space.root });
  expect([await unheard('claim', path), await unheard('list'), await unheard('export')]).toMatchObject([
    { status: 0, stderr: expect.stringMatching(/was done.*disk is full/) },
    { status: 4, stderr: expect.stringContaining('disk is full') },
    { status: 4, stderr: expect.stringContaining('disk is full') },
  ]);
});

it('never makes later a record that a full disk has refused, although the journal is full too', async () => {
  const space = await Space.create();
  const parts = await space.parts();
  const ledger = vi.spyOn(parts, 'ledgerAs').mockReturnValue({ runCommands: () => Promise.reject(toProblem(full())) });
  const journal = failing(parts.journal, 'end');
  await expect(space.api.createFile({ type: 'task', title: 'Never' })).rejects.toThrow(/^The disk is full/);
  for (const spy of [ledger, journal]) spy.mockRestore();
  expect(await space.sync()).toMatchObject({ notices: [] });
  await space.api.createFile({ type: 'task', title: 'Next' });
  expect((await space.records()).map(({ title }) => title)).toEqual(['Next']);
});

it.each([
  ['its journal', (loop) => failing(loop.parts.journal, 'end')],
  [
    'its commit',
    (loop) => vi.spyOn(loop, 'commit').mockImplementation(async ({ is }) => is === 'change' && Promise.reject(full())),
  ],
])('answers a move that is done although %s finds the disk full', async (_, fill) => {
  const space = await Space.create();
  space.write('raw/a.md', 'Text.\n');
  await space.sync();
  const spy = fill((await space.assembly.open()).loop);
  await space.api.move({ from: 'raw/a.md', to: 'raw/b.md' });
  expect(space.happenings).toContainEqual({ event: 'warning', message: expect.stringContaining('not committed yet') });
  spy.mockRestore();
  expect([(await space.sync()).notices, space.git('ls-files', 'raw')]).toEqual([[], 'raw/b.md']);
});
