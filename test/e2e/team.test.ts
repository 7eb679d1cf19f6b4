import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { createClient } from '../../schemas/api/client.ts';
import { listen } from '../../server/http/listen.ts';
import { httpTransport } from '../../server/http/transport.ts';
import { certificateIn } from '../support/certificates.ts';
import { hashesOf, Team } from '../support/clones.ts';
import { needsPosix } from '../support/posix.ts';
import { hasPostgres, newDatabase } from '../support/postgres.ts';
import { Daemon, gradline, run, until } from '../support/processes.ts';
import { freePort } from '../support/programs.ts';
import { Space, taskText, tempFolder } from '../support/space.ts';

/** `gradline serve` with no workspace, on a port that it keeps when it is restarted. */
async function newServer(args = []) {
  const [folder, port] = [tempFolder(), await freePort()];
  const env = { GRADLINE_STATE_DIR: join(folder, 'state') };
  const server = {
    state: env.GRADLINE_STATE_DIR,
    cli: (...words) => gradline(folder, [...words, '--json'], { env }),
    async start() {
      const daemon = new Daemon(folder, ['--port', String(port), ...args], env, 'serve');
      onTestFinished(() => daemon.stop('SIGKILL'));
      await daemon.ready();
      const owner = readFileSync(join(server.state, 'owner.token'), 'utf8').trim();
      return Object.assign(server, {
        daemon,
        url: daemon.url,
        owner,
        api: createClient(httpTransport(daemon.url), { token: owner }),
      });
    },
  };
  return server.start();
}

const connect = (space, token, ...args) =>
  gradline(space.root, ['connect', ...args, '--json'], { env: { GRADLINE_TOKEN: token } });

async function cloneOf(source) {
  const clone = new Space(join(tempFolder(), 'clone'));
  execFileSync('git', ['clone', '-q', source, clone.root]);
  return clone;
}

it('moves a ledger to a server with its history and its proposals, and refuses another workspace', async () => {
  const [server, space, stranger] = await Promise.all([newServer(), Space.create(), Space.create()]);
  const { id } = await space.task();
  const proposal = await space.api.propose({
    goal: 'Later',
    rationale: 'Why',
    changes: [{ op: 'write', path: 'raw/a.md', text: 'A' }],
  });
  const history = await space.events();
  await space.start();
  const { token } = (await server.cli('token', 'create', 'ann', '--role', 'worker', '--as', 'maintainer')).json;
  expect([
    (await connect(space, token, server.url)).json.code,
    (await connect(space, 'grdl_wrong', server.url)).json.code,
  ]).toEqual(['forbidden', 'unauthorized']);
  const { moved, kept } = (await connect(space, server.owner, server.url)).json;
  expect([
    moved,
    existsSync(kept),
    existsSync(space.place.ledgerPath),
    (await server.api.listEvents({})).items,
  ]).toEqual([true, true, false, history]);
  expect([(await space.cli('proposal', 'accept', proposal.id)).status, space.read('raw/a.md')]).toEqual([0, 'A']);
  expect((await connect(stranger, server.owner, server.url)).json).toMatchObject({
    code: 'conflict',
    detail: expect.stringContaining(space.place.id),
  });

  const clone = await cloneOf(space.root);
  expect((await connect(clone, token, server.url)).json).toMatchObject({ actor: 'ann', role: 'worker', moved: false });
  expect((await clone.cli('complete', id, '--json')).json.remedy).toMatchObject({ op: 'claim', id });
  expect((await clone.cli('claim', '--json')).json.claim.lease_ms).toBe(30 * 60_000);
  expect((await clone.cli('release', id)).status).toBe(0);
  expect((await clone.cli('claim', '--actor', 'bot', '--json')).json).toMatchObject({ id, owner: 'ann' });
  await until(() => space.value('tasks/a.md', 'owner') === 'ann');
  const rival = { env: { GRADLINE_TOKEN: (await server.api.createToken({ name: 'ben', role: 'worker' })).token } };
  expect((await gradline(clone.root, ['complete', id, '--actor', 'bot', '--json'], rival)).json.code).toBe(
    'not_holder',
  );
  expect((await clone.cli('complete', id, '--actor', 'bot')).status).toBe(0);
  expect((await clone.cli('do', id, 'reopen', '--as', 'maintainer', '--json')).json.code).toBe('forbidden');
  const boss = await server.api.createToken({ name: 'boss', role: 'maintainer' });
  expect(
    (await gradline(clone.root, ['do', id, 'reopen', '--json'], { env: { GRADLINE_TOKEN: boss.token } })).json,
  ).toMatchObject({ moved_by: 'boss' });

  await space.cli('new', 'task', 'Not pulled');
  await clone.sync();
  expect([
    clone.has('tasks/not-pulled.md'),
    await clone.notices(),
    clone.git('status', '--porcelain', '--ignored'),
  ]).toEqual([false, ['tasks/not-pulled.md missing_file'], '']);
  await server.api.revokeToken({ name: 'ann' });
  clone.write('tasks/b.md', taskText());
  expect([(await clone.sync()).notices, clone.read('tasks/b.md')]).toMatchObject([
    [{ code: 'ledger_away', message: expect.stringContaining('token') }, {}],
    taskText(),
  ]);
});

it('joins the notes with a ledger on a Git remote, and with one on a server', async () => {
  const [server, { first, id }] = await Promise.all([newServer(), Team.create()]);
  const states = async () => (await first.api.query({ sql: 'SELECT status FROM notes JOIN task USING (path)' })).rows;
  expect(await states()).toEqual([{ status: 'pending' }]);
  await connect(first, server.owner, server.url);
  expect(await states()).toEqual([{ status: 'pending' }]);
  await first.operate(id, 'claim');
  expect(await states()).toEqual([{ status: 'running' }]);
});

it('keeps waiting, and records finished work, across a restart of the server and the end of the watcher', async () => {
  const [server, space] = await Promise.all([newServer(), Space.create()]);
  const { id } = await space.task();
  const later = await space.task('tasks/b.md', 'depends_on: a\n');
  await connect(space, server.owner, server.url);
  const watcher = await space.start();
  const wrapped = (name) => ['--json', '--', 'sh', '-c', `touch ${name}; until [ -e go ]; do sleep .1; done`];
  const told = [];
  const begin = (...args) => gradline(space.root, args, { onStderr: (text) => told.push(text) });
  const waiting = begin('claim', later.id, '--wait', '--json');
  const running = [begin('claim', id, ...wrapped('claimed')), begin('job', 'run', 'digest', ...wrapped('started'))];
  await until(() => space.has('claimed') && space.has('started'));
  await Promise.all([watcher.stop('SIGKILL'), server.daemon.stop('SIGKILL')]);
  space.write('go', '');
  await until(() => told.filter((text) => text.includes('did not answer')).length >= 3);
  await server.start();
  const results = await Promise.all([...running, waiting]);
  expect(results.map(({ status, json }) => `${status} ${json.status}`)).toEqual(['0 done', '0 idle', '0 running']);
});

it('moves a ledger between its three homes with its history, and closes each shared home that it leaves', async () => {
  const [server, team] = await Promise.all([newServer(), Team.create()]);
  const { first, id } = team;
  const clone = team.clone();
  const set = (space, priority) => space.operate(id, 'set', { priority });
  const moved = { code: 'no_ledger', message: expect.stringContaining('has moved to') };
  await set(clone, 'low');
  const [onGit] = await hashesOf(clone);

  expect((await connect(first, server.owner, server.url)).json).toMatchObject({ moved: true });
  expect([(await server.api.verify({})).hash, first.value('gradline.yaml', 'ledger')]).toEqual([onGit, undefined]);
  await expect(set(clone, 'high')).rejects.toMatchObject(moved);
  expect((await connect(clone, server.owner, server.url)).json).toMatchObject({ moved: false, set_aside: null });
  await set(clone, 'high');
  const [onServer] = await hashesOf(clone);

  expect(await first.maintainer.connectGit({ yes: true })).toMatchObject({ action: 'publish', done: true });
  await expect(set(clone, 'urgent')).rejects.toMatchObject(moved);
  expect(await clone.maintainer.connectGit({})).toMatchObject({ action: 'join', done: true, lost: [] });
  expect(await hashesOf(first, clone, team.clone())).toEqual([onServer]);

  const { claim } = await first.api.operate({ id, op: 'claim' });
  const { tip } = team;
  expect((await first.cli('disconnect', '--as', 'maintainer', '--json')).json).toMatchObject({ events: 5 });
  await team.whileAway(() => first.api.operate({ id, op: 'complete', token: claim.token }));
  expect([(await first.api.status({})).home, team.tip]).toEqual(['local', tip]);
  await first.maintainer.connectGit({ yes: true });
  expect([(await hashesOf(first, clone)).length, (await clone.api.getRecord({ id })).status]).toEqual([1, 'done']);
});

it('keeps a forked history aside when a clone joins a server, and gives it a whole ledger when it leaves', async () => {
  const [server, space] = await Promise.all([newServer(), Space.create()]);
  const { id } = await space.task();
  const fork = await cloneOf(space.root);
  await fork.cli('adopt', 'tasks', '--apply', '--as', 'maintainer');
  await connect(space, server.owner, server.url);
  const { code, remedy } = (await connect(fork, server.owner, server.url)).json;
  const { set_aside } = (await connect(fork, server.owner, ...remedy.command.slice(1))).json;
  expect([code, JSON.parse(readFileSync(set_aside, 'utf8'))]).toMatchObject(['conflict', { op: 'adopt', record: id }]);
  await fork.maintainer.disconnect({});
  await fork.operate(id, 'claim');
  expect([await fork.api.verify({}), await server.api.verify({})]).toMatchObject([
    { ok: true, events: 3 },
    { events: 2 },
  ]);
});

it('goes on while the server is away, catches up, and notices an older backup', async () => {
  const [server, space] = await Promise.all([newServer(), Space.create()]);
  const { id } = await space.task();
  await space.task('tasks/b.md');
  await connect(space, server.owner, server.url);
  const watcher = await space.start();
  needsPosix();
  expect([await server.daemon.stop('SIGTERM'), server.daemon.happenings.at(-1).event]).toEqual([0, 'stopped']);
  cpSync(server.state, `${server.state}.old`, { recursive: true });

  space.write('compiled/offline.md', '离线写的\n');
  space.write('tasks/new.md', taskText());
  space.edit('tasks/a.md', 'status:', 'do: claim\nstatus:');
  space.edit('tasks/b.md', 'pending', 'done');
  await until(
    () =>
      space.value('tasks/b.md', 'status') === 'pending' && space.git('show', 'HEAD:catalog/index.md').includes('离线'),
  );
  expect([
    await space.notices(),
    (await space.cli('search', '离线', '--json')).json.items.length,
    space.value('tasks/a.md', 'do'),
  ]).toEqual([['. ledger_away', 'tasks/b.md direct_edit'], 1, 'claim']);
  expect([await space.cli('claim', 'tasks/b.md'), (await space.cli('check')).status]).toMatchObject([
    { status: 4, stderr: expect.stringContaining('did not answer') },
    0,
  ]);

  await server.start();
  await until(() => space.value('tasks/a.md', 'status') === 'running' && space.value('tasks/new.md', 'ledger_rev'));
  expect((await space.events({ after: 3 })).map(({ op }) => op).sort()).toEqual(['claim', 'edit', 'graduate']);

  await server.daemon.stop('SIGKILL');
  rmSync(server.state, { recursive: true });
  cpSync(`${server.state}.old`, server.state, { recursive: true });
  await server.start();
  // A pass notes each file as it goes, and the ledger as a whole at its end.
  for (const notice of ['tasks/a.md unknown_revision', '. ledger_rewound'])
    await until(async () => (await space.notices()).includes(notice), notice);
  expect([space.value('tasks/a.md', 'status'), (await server.api.getRecord({ id })).status]).toEqual([
    'running',
    'pending',
  ]);
  expect(await watcher.stop()).toBe(0);
});

it('leaves no write with a server that is suspended, and makes no ledger where its folder was', async () => {
  const [server, space] = await Promise.all([newServer(), Space.create()]);
  await space.task();
  await connect(space, server.owner, server.url, '--as', 'maintainer');
  needsPosix();
  server.daemon.child.kill('SIGSTOP');
  expect(await space.cli('claim')).toMatchObject({ status: 4, stderr: expect.stringMatching(/^waiting: the ledger/) });
  server.daemon.child.kill('SIGCONT');
  expect((await space.cli('claim', '--json')).json).toMatchObject({ rev: 2 });

  rmSync(server.state, { recursive: true });
  await expect(server.api.listRecords({})).rejects.toMatchObject({ code: 'no_workspace' });
  expect(existsSync(server.state)).toBe(false);
});

it('applies an operation once, although its answer is lost', async () => {
  const [server, space] = await Promise.all([newServer(), Space.create()]);
  await space.task('tasks/a.md');
  await space.task('tasks/b.md');
  let lost = 0;
  const fetch = async (asked) => {
    const { pathname, search } = new URL(asked.url);
    const { status, body } = await httpTransport(server.url)({
      method: asked.method,
      path: pathname + search,
      headers: Object.fromEntries(asked.headers),
      body: await asked.text(),
    });
    return pathname === '/v1/claims' && lost++ === 0
      ? new Response('Bad Gateway', { status: 502 })
      : new Response(body, { status });
  };
  const proxy = await listen({ fetch }, 0);
  onTestFinished(() => proxy.close());
  await connect(space, server.owner, proxy.url);
  expect([(await space.cli('claim')).status, lost, (await space.records()).map(({ status }) => status)]).toEqual([
    0,
    2,
    ['running', 'pending'],
  ]);
});

it('has TLS, allowed hosts, metrics and readiness, and no plain HTTP beyond loopback unasked', async () => {
  const { cert, key } = certificateIn(tempFolder(), 'server', 'IP:127.0.0.1');
  const [secure, plain, space] = await Promise.all([
    newServer(['--tls-cert', cert, '--tls-key', key]),
    newServer(['--allow-host', 'ledger.example']),
    Space.create(),
  ]);
  expect((await connect(space, secure.owner, secure.url)).json.hint).toContain('--ca');
  await connect(space, secure.owner, secure.url, '--ca', cert);
  expect([(await space.task()).rev, (await secure.cli('list')).json.items.length]).toEqual([1, 1]);

  const get = (path, headers = {}) =>
    new Promise((resolve) =>
      request(plain.url + path, { headers }, async (response) =>
        resolve([response.statusCode, String(Buffer.concat(await response.toArray()))]),
      ).end(),
    );
  const statuses = await Promise.all([
    get('/v1/health', { Host: 'ledger.example' }),
    get('/v1/health', { Host: 'other.example' }),
    get('/v1/ready', { Host: '10.0.0.1' }),
    get('/metrics'),
  ]);
  expect(statuses.map(([status]) => status)).toEqual([200, 403, 200, 401]);
  expect((await get('/metrics', { Authorization: `Bearer ${plain.owner}` }))[1]).toMatch(
    /gradline_requests_total\{method="GET",route="\/v1\/health",status="200"\} 1.*gradline_database_up 1/s,
  );
  await until(() => plain.daemon.happenings.some(({ level, status }) => level === 'warn' && status === 401));
  // Both are refused before any socket is opened.
  expect((await plain.cli('serve', '--host', '0.0.0.0')).json.hint).toContain('--allow-http');
  expect((await connect(space, plain.owner, 'http://ledger.invalid')).json.hint).toContain('--allow-http');
});

/** Three clones and a bare remote race through the tasks, pulling and pushing, while `disturb` kills a server. */
async function race(servers, disturb) {
  const origin = await Space.create();
  const count = 9;
  for (let n = 0; n < count; n++) origin.write(`tasks/${n}.md`, taskText());
  await origin.sync();
  const [{ owner, api }] = servers;
  await connect(origin, owner, servers[0].url);
  const bare = join(tempFolder(), 'bare.git');
  origin.git('clone', '-q', '--bare', '.', bare);
  const clones = [];
  for (const name of ['ann', 'bo', 'cy']) {
    const clone = await cloneOf(bare);
    const urls = servers.map(({ url }) => url);
    await connect(
      clone,
      (await api.createToken({ name, role: 'worker' })).token,
      ...(name === 'bo' ? urls.toReversed() : urls),
      '--setup-git',
    );
    clones.push(Object.assign(clone, { name, watcher: await clone.start() }));
  }
  // As a person would: Git may find the watcher in its way, or another push ahead of it, and is run again.
  const exchange = (clone) =>
    until(
      async () => {
        const git = async (...args) => {
          const { status, stderr, stdout } = await run('git', args, { cwd: clone.root });
          if (status !== 0) throw new Error(`git ${args[0]}: ${stdout}${stderr}`);
        };
        expect(clone.git('ls-files', '--unmerged')).toBe('');
        await git('pull', '-q');
        await git('push', '-q');
        return true;
      },
      `${clone.name} to push`,
      60_000,
    );
  let done = 0;
  const work = async (clone) => {
    const answered = (...args) =>
      until(async () => {
        const result = await clone.cli(...args, '--actor', 'bot', '--json');
        return result.status !== 4 && result;
      });
    for (
      let claim = await answered('claim', '--lease', '20s');
      done < count;
      claim = await answered('claim', '--lease', '20s')
    ) {
      if (claim.status === 5) {
        done = (await answered('list', '--status', 'done')).json.items.length;
        continue;
      }
      clone.append(claim.json.path, `Done by ${clone.name}.\n`);
      await answered('complete', claim.json.id);
      if (++done === 2) await disturb();
      await exchange(clone);
    }
  };
  await Promise.all(clones.map(work));
  for (const clone of [...clones, ...clones]) {
    await clone.cli('sync');
    await exchange(clone);
  }
  const files = (clone) => Array.from({ length: count }, (_, n) => clone.read(`tasks/${n}.md`));
  for (const clone of clones) {
    // The last pull may have merged the catalog, which the watcher then regenerates and commits.
    await until(() => clone.git('status', '--porcelain') === '', `${clone.name} to be clean`);
    expect([files(clone), await clone.notices()]).toEqual([files(clones[0]), []]);
  }
  for (const text of files(clones[0])) expect(text).toMatch(/status: done\n.*Done by /s);
  const events = (await clones[0].events()).filter(({ record }) => record);
  expect(events.filter(({ op }) => op === 'edit')).toEqual([]);
  const holders = new Map();
  for (const { op, record, actor } of events.filter(({ outcome }) => outcome === 'applied')) {
    expect(holders.get(record)).toBe(op === 'complete' ? actor : op === 'release' ? holders.get(record) : undefined);
    holders.set(record, op === 'claim' ? actor : undefined);
  }
  expect([
    events.filter(({ op, outcome }) => op === 'complete' && outcome === 'applied').length,
    (await clones[1].api.verify({})).ok,
  ]).toEqual([count, true]);
}

it('ends with the same values in three clones, though the server is killed and restarted', async () => {
  const server = await newServer();
  await race([server], () => server.daemon.stop('SIGKILL').then(server.start));
});

it.skipIf(!hasPostgres)('does so with two servers on one PostgreSQL, one of them killed', async () => {
  const args = ['--database', await newDatabase()];
  const servers = await Promise.all([newServer(args), newServer(args)]);
  await race(servers, () => servers[0].daemon.stop('SIGKILL'));
});

it.skipIf(!hasPostgres)("moves a workspace's ledger into PostgreSQL, where its commands then go too", async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const daemon = new Daemon(space.root, ['--database', await newDatabase()], {}, 'serve');
  onTestFinished(() => daemon.stop('SIGKILL'));
  const token = readFileSync(join(space.place.stateDir, 'owner.token'), 'utf8').trim();
  const api = createClient(httpTransport((await daemon.ready()).url), { token });
  const waiting = api.listEvents({ after: 2, wait_ms: 60_000 });
  await space.cli('claim');
  expect([
    (await waiting).items,
    space.value('tasks/a.md', 'status'),
    existsSync(space.place.ledgerPath),
  ]).toMatchObject([[{ op: 'claim', record: id }], 'running', false]);
  expect((await connect(space, token, daemon.url)).json.detail).toContain('this very clone');
});
