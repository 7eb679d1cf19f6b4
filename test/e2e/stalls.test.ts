// Nothing waits in silence for a process that is stopped, and nothing outlives its folder.
import { chmodSync, existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Invocation } from '../../server/cli/kit/invocation.ts';
import { localClient, open } from '../../server/runtime/open.ts';
import { treeLock } from '../../watcher/place/locks.ts';
import { homeOf } from '../../watcher/place/place.ts';
import { isSuspended } from '../../watcher/system/processes.ts';
import { needsPosix } from '../support/posix.ts';
import { Daemon, until } from '../support/processes.ts';
import { Space, tempFolder } from '../support/space.ts';
import { Sqlite } from '../support/sqlite.mjs';

const path = 'tasks/a.md';

/** A watcher that is held up in a commit, with the work tree's lock and Git's, until `release`. */
async function committing() {
  needsPosix();
  const space = await Space.create();
  await space.task();
  const gate = new Space(tempFolder());
  const watcher = await space.start();
  const script = `#!/bin/sh\n: > ${gate.path('in')}\nwhile [ -e ${gate.path('in')} ]; do sleep 0.05; done\n`;
  space.write('.git/hooks/reference-transaction', script);
  chmodSync(space.path('.git/hooks/reference-transaction'), 0o755);
  space.write('raw/note.md', 'Text.\n');
  await until(() => gate.has('in'));
  const release = () => {
    space.remove('.git/hooks/reference-transaction');
    gate.remove('in');
  };
  return { space, watcher, pid: watcher.child.pid, release };
}

describe('a watcher that is stopped', () => {
  it('in a commit is named by every command, and an operation stands', async () => {
    const { space, watcher, pid, release } = await committing();
    watcher.child.kill('SIGSTOP');
    release();
    const remedy = `kill -CONT ${pid}`;
    const commands = [['status'], ['claim', path], ['doctor'], ['start', '--port', '0'], ['sync'], ['search', 'text']];
    const results = await Promise.all(commands.map((words) => space.cli(...words)));
    expect(results.map(({ status, stdout, stderr }) => [status, stdout + stderr])).toEqual(
      [0, 0, 1, 4, 4, 4].map((status) => [status, expect.stringContaining(remedy)]),
    );
    expect(results[2].stdout).not.toContain('killed');
    watcher.child.kill('SIGCONT');
    await until(() => space.value(path, 'status') === 'running');
    expect((await space.cli('status', '--json')).json.notices).toEqual([]);
  });

  it('by Ctrl-Z lets go of its locks first', async () => {
    const { space, watcher, pid, release } = await committing();
    watcher.child.kill('SIGTSTP');
    release();
    await until(() => isSuspended(pid));
    expect([space.has('.git/index.lock'), await treeLock(space.place).currentHolder()]).toEqual([false, undefined]);
  });

  it.each(['SIGSTOP', 'SIGKILL'])('by %s with a call in hand: the call is answered, and runs once', async (signal) => {
    const { space, watcher, release } = await committing();
    const connection = await open(homeOf(space.place));
    onTestFinished(connection.close);
    const claiming = localClient(connection.transport, space.place, { actor: 'bot' }).claimNextFile({});
    await until(async () => (await space.records())[0].status === 'running');
    watcher.child.kill(signal);
    release();
    expect(await claiming).toMatchObject({ rev: 2, claim: { token: expect.any(String) } });
  });
});

it('answers reads while a write waits for a program that has locked the ledger', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const other = new Sqlite(space.place.ledgerPath).exec('BEGIN IMMEDIATE');
  const claiming = space.operate(id, 'claim');
  for (let reads = 0; reads < 5; reads++) {
    await new Promise(setImmediate);
    expect(await space.records()).toMatchObject([{ rev: 1 }]);
  }
  other.close();
  expect(await claiming).toMatchObject({ rev: 2 });
});

describe('a workspace that leaves its place', () => {
  it.each([
    ['moved', () => undefined],
    ['replaced by a copy', (moved, root) => moved.copyTo(root)],
  ])('is let go by its watcher when it is %s', async (_, fill) => {
    const space = await Space.create();
    await space.task();
    await space.close();
    const watcher = await space.start();
    const moved = new Space(`${space.root}-moved`);
    renameSync(space.root, moved.root);
    fill(moved, space.root);
    const isFilled = existsSync(space.root);
    await moved.start();
    expect([(await watcher.exited)[0], watcher.happenings.at(-1).code]).toEqual([4, 'no_workspace']);
    expect(existsSync(space.root)).toBe(isFilled);
    moved.edit(path, 'pending', 'done');
    await until(() => moved.value(path, 'status') === 'pending');
  });

  it('is let go by a service that is only just starting', async () => {
    const space = await Space.create();
    await space.close();
    const announcement = join(space.place.treeDir, 'running.json');
    const watcher = new Daemon(tempFolder(), [space.root, '--service', `${space.root}.log`]);
    onTestFinished(() => watcher.stop('SIGKILL'));
    await until(() => existsSync(announcement));
    renameSync(space.root, `${space.root}-moved`);
    expect((await watcher.exited)[0]).toBe(4);
  });

  it('is not made again by a door that was opened on it', async () => {
    const space = await Space.create();
    await space.close();
    const door = new Invocation({ C: space.root });
    await door.call((client) => client.status({}));
    space.remove('.');
    await expect(door.call((client) => client.status({}))).rejects.toMatchObject({ code: 'no_workspace' });
    expect(existsSync(space.root)).toBe(false);
  });
});
