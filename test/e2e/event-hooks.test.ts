import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { addWorktree } from '../support/beside-code.ts';
import { Team } from '../support/clones.ts';
import { needsPosix } from '../support/posix.ts';
import { bin, until } from '../support/processes.ts';
import { Space, tempFolder } from '../support/space.ts';

/** A file that hooks append to, and what they have put there. */
function inbox() {
  const path = join(tempFolder(), 'events');
  const events = () =>
    existsSync(path)
      ? readFileSync(path, 'utf8')
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line))
      : [];
  return { path, events, reasons: () => events().map(({ reason }) => reason) };
}

async function applying(space, hooks) {
  space.write('gradline.yaml', `${space.read('gradline.yaml').replace(/^on:.*\n/m, '')}on: ${JSON.stringify(hooks)}\n`);
  const { status, json } = await space.cli('rules', 'apply', '--as', 'maintainer', '--json');
  expect(status).toBe(0);
  return json;
}

async function block(space, id, reason) {
  expect((await space.cli('do', id, 'block', `reason=${reason}`)).status).toBe(0);
  await space.cli('do', id, 'unblock');
}

it('delivers in order on standard input with no watcher, and a slow hook holds up nothing', async () => {
  const [space, fast, slow, go] = [await Space.create(), inbox(), inbox(), join(tempFolder(), 'go')];
  const { id } = await space.task();
  await block(space, id, 'too early');
  needsPosix();
  await applying(space, {
    fast: { type: 'task', to: 'blocked', run: `cat /dev/stdin >> ${fast.path}` },
    slow: { op: ['block'], timeout: '2m', run: `until test -f ${go}; do sleep 0.05; done; cat >> ${slow.path}` },
  });
  const reasons = ['$(touch owned); "quoted"', '第二'];
  for (const reason of reasons) await block(space, id, reason);
  await until(() => fast.events().length === 2);
  expect([fast.reasons(), slow.events(), space.has('owned')]).toEqual([reasons, [], false]);
  writeFileSync(go, '');
  await until(() => slow.events().length === 2);
  await space.cli('sync');
  expect([slow.reasons(), fast.reasons()]).toEqual([reasons, reasons]);
});

it('runs none that came with the file, until `rules apply`', async () => {
  const heard = inbox();
  needsPosix();
  const space = await Space.create({ config: (given) => `${given}on: { a: { run: cat >> ${heard.path} } }\n` });
  await space.cli('new', 'task', 'A');
  expect([(await space.cli('sync', '--json')).json.notices, heard.events()]).toMatchObject([
    [{ code: 'rules_pending' }],
    [],
  ]);
});

it('calls a URL, tries again, has a notice while that fails, and loses no event', async () => {
  const [calls, space] = [[], await Space.create()];
  let status = 500;
  const server = createServer(async (request, response) => {
    calls.push({
      status,
      url: request.url,
      key: request.headers['idempotency-key'],
      event: JSON.parse(await text(request)),
    });
    response.writeHead(status).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { id } = await space.task();
  const watcher = await space.start();
  await applying(space, { chat: { to: ['blocked'], url: `http://127.0.0.1:${server.address().port}/a?b=c` } });
  for (const reason of ['one', 'two']) await block(space, id, reason);
  await until(() => watcher.happenings.some(({ kind }) => kind === 'hook_failed'));
  expect((await space.cli('status', '--json')).json.notices).toMatchObject([
    { message: expect.stringContaining('answered 500') },
  ]);
  expect(new Set(calls.map(({ key, url, event }) => [url, key === event.hash, event.reason].join()))).toEqual(
    new Set(['/a?b=c,true,one']),
  );
  status = 204;
  await space.cli('sync');
  await until(() => calls.at(-1).event.reason === 'two');
  expect(calls.filter((call) => call.status === 204).map(({ event }) => event.reason)).toEqual(['one', 'two']);
  expect((await space.cli('status', '--json')).json.notices).toEqual([]);
});

it("runs the main work tree's script, whoever wrote", async () => {
  const [space, heard] = [await Space.create(), inbox()];
  space.write('notify.sh', `cat >> ${heard.path}\n`);
  needsPosix();
  await applying(space, { a: { op: 'comment', run: 'sh notify.sh' } });
  const { id } = await space.task();
  space.commitAll();
  const tree = addWorktree(space);
  tree.write('notify.sh', 'true\n');
  await tree.cli('comment', id, 'Hello');
  await until(() => heard.reasons().includes('Hello'));
});

it('stops one at its time limit', async () => {
  const space = await Space.create();
  needsPosix();
  await applying(space, { hang: { run: 'sleep 100', timeout: '100ms' } });
  await space.cli('new', 'task', 'A');
  const [{ message }] = await until(
    async () => (await space.api.status({})).notices.length > 0 && (await space.api.status({})).notices,
  );
  expect(message).toContain('time limit of 100ms');
});

it('fires in one clone for the events of all, and can be moved to another', async () => {
  const team = await Team.create();
  const [first, heard] = [team.first, inbox()];
  const { id } = await first.task('tasks/hooked.md');
  needsPosix();
  const applied = await applying(first, {
    a: { to: 'blocked', run: `sed "s|^{|{\\"in\\":\\"$PWD\\",|" >> ${heard.path}` },
  });
  expect(applied.warning).toContain('0.1.0 cannot read');
  first.git('push');
  const second = team.clone();
  expect((await second.cli('rules', 'apply', '--as', 'maintainer')).stderr).toContain('run in another clone');
  const round = async (reason) => {
    await block(second, id, reason);
    for (const clone of [second, first]) await clone.cli('sync');
    await until(() => heard.reasons().includes(reason));
  };
  await round('one');
  await second.cli('rules', 'apply', '--hooks-here', '--as', 'maintainer');
  await round('two');
  expect(heard.events().map((event) => [event.reason, event.in])).toEqual([
    ['one', first.root],
    ['two', second.root],
  ]);
});

it('prints the log since a time, and follows it', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  expect((await space.cli('log', '--since', '2999-01-01', '--json')).json.items).toEqual([]);
  expect((await space.cli('log', '--since', 'lately')).status).toBe(2);
  const child = spawn(process.execPath, [bin, 'log', id, '--since', '1h', '--follow', '--json'], { cwd: space.root });
  onTestFinished(() => child.kill('SIGKILL'));
  let printed = '';
  child.stdout.on('data', (chunk) => {
    printed += chunk;
  });
  await until(() => printed.includes('graduate'));
  await space.task('tasks/other.md');
  await space.cli('comment', id, 'Hello');
  await until(() => printed.includes('Hello'));
  needsPosix();
  child.kill('SIGINT');
  expect([
    (await once(child, 'close'))[0],
    printed
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).op),
  ]).toEqual([0, ['graduate', 'comment']]);
});
