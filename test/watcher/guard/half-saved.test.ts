// A save in place empties its file first, and fills it a moment later.
import { closeSync, openSync, writeSync } from 'node:fs';
import { expect, it } from 'vitest';
import { until } from '../../support/processes.ts';
import { Space } from '../../support/space.ts';

const path = 'tasks/a.md';

async function setUp() {
  const space = await Space.create();
  await space.task();
  const { loop } = await space.assembly.open();
  const pass = () => loop.exclusively(() => loop.pass({ is: 'routine', paths: [path] }));
  return { space, parts: loop.parts, pass, saved: `${space.read(path)}More.\n` };
}

it.each([
  ['nothing', () => ''],
  ['its first lines', (text) => text.replace(/status.*/s, '---\n')],
])('does not judge a file that holds %s, under a time from before the save', async (_, part) => {
  const { space, parts, pass, saved } = await setUp();
  const before = { ...parts.tree.stat(path), signature: 'of an earlier save', changedMs: 1 };
  space.write(path, part(saved));
  parts.tree.list = () => [[path, before]];
  parts.tree.stat = (asked) => (asked === path ? before : undefined);
  parts.clock = { ...parts.clock, now: () => 1_000_000 };
  expect((await pass()).dueAt).toBeGreaterThan(1_000_000);
  expect([await space.refusals(), space.read(path)]).toEqual([[], part(saved)]);
});

it('lets `sync` wait for the rest of a save', async () => {
  const { space, parts, saved } = await setUp();
  space.write(path, '');
  parts.clock = { ...parts.clock, sleep: async () => space.write(path, saved) };
  expect(await space.sync()).toMatchObject({ rejected: 0, notices: [] });
  expect(space.git('show', `HEAD:${path}`)).toBe(saved.trimEnd());
});

it('takes a save that stalled for too long as the whole file, not as an addition to it', async () => {
  const { space, saved } = await setUp();
  const fd = openSync(space.path(path), 'w');
  expect(await space.sync()).toMatchObject({ rejected: 1 });
  writeSync(fd, saved);
  closeSync(fd);
  await until(() => space.read(path).includes('More.'));
  expect(space.read(path)).toBe(saved);
});
