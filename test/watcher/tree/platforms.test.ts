// What the disks and the Git of macOS and Windows do differently, imitated.
import { copyFileSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { hasLinks } from '../../support/disk.ts';
import { Daemon, gradline } from '../../support/processes.ts';
import { Space, tempFolder } from '../../support/space.ts';

const path = 'tasks/a.md';

it.runIf(hasLinks)('has one watcher for a folder that is reached through a link', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const { url } = await space.start();
  const link = join(tempFolder(), 'link');
  symlinkSync(space.root, link);
  expect((await gradline(tempFolder(), ['-C', link, 'status', '--json'])).json).toMatchObject({
    root: space.root,
    url,
  });
  expect((await gradline(link, ['claim', join(link, path), '--json'])).json).toMatchObject({ id, path });
  expect((await gradline(link, ['complete', id, '--evidence', join(link, 'AGENTS.md')])).status).toBe(0);
  await expect(new Daemon(tempFolder(), [link]).ready()).rejects.toThrow(/already/);
});

it('takes a file whose number has changed for what it holds', async () => {
  const space = await Space.create();
  await space.task();
  const renumber = () => {
    const { atime, mtime } = statSync(space.path(path));
    copyFileSync(space.path(path), space.path('copy'));
    utimesSync(space.path('copy'), atime, mtime);
    space.move('copy', path);
  };
  renumber();
  expect(await space.sync()).toMatchObject({ rejected: 0, refreshed: 0, committed: 0 });
  space.edit(path, 'pending', 'running');
  renumber();
  expect((await space.sync()).rejected).toBe(1);
});

it('sees an edit within one tick of a coarse clock, which changes nothing that a listing shows', async () => {
  const space = await Space.create();
  await space.task();
  const { tree } = await space.parts();
  const [list, frozen] = [tree.list.bind(tree), { ...tree.stat(path), changedMs: Date.now() + 60_000 }];
  vi.spyOn(tree, 'list').mockImplementation((...args) =>
    [...list(...args)].map(([name, stat]) => [name, name === path ? { ...frozen, signature: 'same' } : stat]),
  );
  await space.sync();
  space.edit(path, 'pending', 'running');
  expect((await space.sync()).rejected).toBe(1);
});

it('makes no commit, other catalog or second source out of line ends', async () => {
  const [space, outside] = [await Space.create(), new Space(tempFolder())];
  outside.write('talk.txt', 'One line.\nAnother.\n');
  outside.write('table.csv', 'a,b\n1,2\n');
  const ingest = (where) => where.cli('ingest', outside.path('talk.txt'), outside.path('table.csv'));
  await ingest(space);
  space.write('compiled/a.md', '---\ntags: [x]\nsources: ["[[talk]]"]\n---\n# A\n\nTwo\nlines, and [[Nowhere]].\n');
  await space.sync();
  const clone = space.clone(space.root, '-c', 'core.autocrlf=true');
  expect(clone.read('compiled/a.md')).toContain('\r\n');
  outside.write('talk.txt', 'One line.\r\nAnother.\r\n');
  expect([(await clone.cli('sync')).status, (await ingest(clone)).status]).toEqual([0, 0]);
  clone.remove('catalog');
  await clone.cli('reindex');
  expect([clone.git('rev-parse', 'HEAD'), clone.git('diff', '--stat'), clone.git('ls-files', '--others')]).toEqual([
    space.git('rev-parse', 'HEAD'),
    '',
    '',
  ]);
});
