import { spawnSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { Team } from '../support/clones.ts';
import { bin, run } from '../support/processes.ts';
import { Space } from '../support/space.ts';

const namespaces = ['--map-root-user', '--mount', '--net'];
const canMount = spawnSync('unshare', [...namespaces, 'mount', '--bind', '/tmp', '/tmp']).status === 0;

/** The CLI as Codex runs it on Linux: no network, and .git mounted read-only but for the folder that is let out. */
function sandboxed({ root }, letOut = '') {
  const mounts = '[ -z "$0" ] || mount --bind "$0" "$0"; mount --rbind .git .git; mount -o remount,bind,ro .git';
  const words = [...namespaces, 'sh', '-ec', `${mounts}; exec "$@"`, letOut, process.execPath, bin, '--json'];
  const options = { cwd: root, env: { CODEX_SANDBOX_NETWORK_DISABLED: '1' } };
  return async (...args) => (await run('unshare', [...words, ...args], options)).json;
}

it.runIf(canMount)('reads with a read-only .git, says how to allow writes, and writes once they are', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const cli = sandboxed(space);
  // While the ledger is open here, its newest events are in its log alone.
  expect((await cli('query', 'SELECT id FROM task')).rows).toEqual([{ id }]);
  await space.close();
  space.write('raw/new.md', 'A zebra. #animal\n');
  expect(await Promise.all([cli('list'), cli('search', 'zebra', '--tag', 'animal')])).toMatchObject([
    { items: [{ id }] },
    { items: [{ path: 'raw/new.md' }] },
  ]);
  const { stateDir } = space.place;
  for (const refused of await Promise.all([cli('claim'), cli('mv', 'raw/new.md', 'raw/b.md')]))
    expect(refused).toMatchObject({ code: 'unwritable', hint: expect.stringContaining(`--add-dir ${stateDir}`) });
  expect(await sandboxed(space, stateDir)('claim')).not.toHaveProperty('file_pending');
  expect(space.value('tasks/a.md', 'status')).toBe('running');
  expect([(await space.sync()).notices, space.git('status', '--porcelain')]).toEqual([[], '']);
});

it.runIf(canMount)('reads a clone that has no state yet, and names what a shared ledger needs', async () => {
  const { first, id } = await Team.create();
  expect((await sandboxed(first.clone())('search', 'prose', '--path', 'tasks')).items).toHaveLength(1);
  expect((await sandboxed(first)('show', id)).status).toBe('pending');
  expect((await sandboxed(first, first.place.stateDir)('claim', '--wait')).hint).toMatch(/network_access.*\.git among/);
});
