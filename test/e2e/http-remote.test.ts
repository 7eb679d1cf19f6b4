// The ledger on a remote that is reached over HTTP: `git http-backend` on loopback.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { hashesOf, script, Team } from '../support/clones.ts';
import { gradline } from '../support/processes.ts';
import { sqlIn } from '../support/stores.ts';

const logins = { writer: `Basic ${btoa('writer:secret')}`, reader: `Basic ${btoa('reader:secret')}` };

/** `mood` is `silent`, or `forgetful` for a host that takes a push and drops its answer. */
async function host(team) {
  const state = { mood: 'well' };
  const server = createServer(async (request, response) => {
    const { pathname, search } = new URL(request.url, 'http://localhost');
    const user = Object.keys(logins).find((name) => logins[name] === request.headers.authorization);
    if (state.mood === 'silent') return;
    if (!user) return response.writeHead(401, { 'WWW-Authenticate': 'Basic realm="test"' }).end();
    if (user === 'reader' && request.url.includes('receive-pack'))
      return response.writeHead(403, { 'Content-Type': 'text/plain' }).end('You may only read.');
    const env = {
      ...process.env,
      GIT_PROJECT_ROOT: team.folder,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: request.headers['git-protocol'] ?? '',
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'] ?? '',
      CONTENT_TYPE: request.headers['content-type'] ?? '',
      REQUEST_METHOD: request.method,
      REMOTE_USER: user,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
    };
    const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    request.pipe(backend.stdin.on('error', () => undefined));
    const output = Buffer.concat(await backend.stdout.toArray());
    if (state.mood === 'forgetful' && pathname.endsWith('receive-pack')) return response.destroy();
    const end = output.indexOf('\r\n\r\n');
    const headers = output
      .toString('latin1', 0, end)
      .split('\r\n')
      .map((line) => line.split(': '));
    return response.writeHead(200, Object.fromEntries(headers)).end(output.subarray(end + 4));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const reach = (space, user) => {
    space.git('remote', 'set-url', 'origin', `http://127.0.0.1:${server.address().port}/remote.git`);
    space.git('config', 'http.proxy', '');
    if (user) space.git('config', 'credential.helper', `!printf 'username=${user}\\npassword=secret\\n' #`);
    return space;
  };
  return Object.assign(state, { reach });
}

it('connects, joins and gives each task to one clone, also while answers are lost', async () => {
  const paths = ['a', 'b', 'c', 'd'].map((name) => `tasks/${name}.md`);
  const team = await Team.create({
    isConnected: false,
    before: (space) => Promise.all(paths.map((path) => space.task(path))),
  });
  const remote = await host(team);
  await remote.reach(team.first, 'writer').maintainer.connectGit({ yes: true });
  team.first.git('push', '-q', team.remote, 'main');
  const spaces = [team.first, remote.reach(team.clone(), 'writer')];
  const claimed = await Promise.all(spaces.map(({ api }) => api.claimNext({})));
  remote.mood = 'forgetful';
  claimed.push(...(await Promise.all(spaces.map(({ api }) => api.claimNext({})))));
  expect([new Set(claimed.map(({ id }) => id)).size, await hashesOf(...spaces)]).toEqual([
    4,
    [expect.stringMatching(/^1:/)],
  ]);
});

it('asks nobody for a password, and lets one who may only read do that', async () => {
  const team = await Team.create();
  const remote = await host(team);
  const stranger = remote.reach(team.clone());
  const asker = join(team.folder, 'ask');
  script(asker, `touch ${stranger.path('asked')}; echo writer`);
  stranger.git('config', 'core.askPass', asker);
  const { status, json } = await gradline(stranger.root, ['claim', '--json'], {
    env: { GIT_ASKPASS: asker, SSH_ASKPASS: asker },
  });
  expect([status, json.code, json.detail, stranger.has('asked')]).toEqual([
    4,
    'unavailable',
    expect.stringContaining('Username'),
    false,
  ]);

  const reader = remote.reach(team.clone(), 'reader');
  await expect(reader.api.claimNext({})).rejects.toMatchObject({
    code: 'git_failed',
    message: expect.stringContaining('You may only read'),
  });
  expect(await reader.records()).toMatchObject([{ status: 'pending' }]);
});

it('gives up on a remote that never answers, and reads from its copy', async () => {
  const team = await Team.create();
  const remote = await host(team);
  const space = remote.reach(team.first, 'writer');
  remote.mood = 'silent';
  sqlIn(space.place.ledgerPath, "UPDATE ledger_remote SET tried_at = '2026-01-01T00:00:00.000Z'");
  expect(await space.records()).toHaveLength(1);
  expect((await space.api.status({})).notices).toMatchObject([
    { code: 'ledger_away', message: expect.stringContaining('did not answer in 5 s') },
  ]);
});
