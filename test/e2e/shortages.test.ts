// Whatever runs out is named, with its own remedy, and no file is blamed for it.
import { expect, it, onTestFinished, vi } from 'vitest';
import { toProblem } from '../../schemas/model/problem.ts';
import { Watcher } from '../../watcher/loop/watcher.ts';
import { until } from '../support/processes.ts';
import { Space } from '../support/space.ts';

const failure = (code, syscall) => Object.assign(new Error(code), { code, syscall });
const path = 'tasks/a.md';

const machine = vi.hoisted(() => ({ watchError: undefined }));
vi.mock('node:fs', async (original) => {
  const fs = await original();
  const watch = (...args) => {
    if (machine.watchError) throw machine.watchError;
    return fs.watch(...args);
  };
  return { ...fs, watch };
});

it.each([
  ['ENOSPC', 'watch', /inotify watches.*max_user_watches/],
  ['EMFILE', 'watch', /inotify instances.*max_user_instances/],
  ['EMFILE', 'open', /open files.*ulimit -n/],
  ['ENFILE', 'open', /system has too many open files/],
  ['EAGAIN', 'spawn git', /processes.*ulimit -u/],
  ['ENOMEM', 'spawn', /Memory/],
  ['ENOSPC', 'write', /disk is full.*inodes/],
  ['EDQUOT', 'write', /quota/],
  ['Unknown system error -122', 'write', /quota/],
])('names what %s in %s stands for', (code, syscall, words) => {
  const { message, hint, exitStatus } = toProblem(failure(code, syscall));
  expect([`${message} ${hint}`, exitStatus]).toEqual([expect.stringMatching(words), 4]);
});

it('guards on with no watches left, and says how to get more', async () => {
  const space = await Space.create();
  await space.task();
  machine.watchError = failure('ENOSPC', 'watch');
  const watcher = new Watcher((await space.assembly.open()).loop);
  await watcher.start();
  onTestFinished(() => watcher.stop());
  machine.watchError = undefined;
  expect((await space.api.status({})).notices).toMatchObject([
    { kind: 'watch_failed', message: expect.stringContaining('max_user_watches') },
  ]);
  space.edit(path, 'pending', 'done');
  await until(() => space.value(path, 'status') === 'pending');
});

it('does not call a file unreadable because no more can be opened', async () => {
  const space = await Space.create();
  await space.task();
  space.edit(path, 'pending', 'done');
  const read = vi.spyOn((await space.parts()).tree, 'read').mockImplementation(() => {
    throw failure('EMFILE', 'open');
  });
  await expect(space.sync()).rejects.toMatchObject({ hint: expect.stringContaining('ulimit -n') });
  read.mockRestore();
  expect([await space.notices(), (await space.sync()).rejected]).toEqual([[], 1]);
});
