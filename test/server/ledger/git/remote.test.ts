// The ledger on a Git remote, with real Git against a bare repository.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { RemoteLog } from '../../../../server/admin/remote-log.ts';
import { chained } from '../../../../server/ledger/store/chain.ts';
import { keepAlive } from '../../../../server/runtime/leases.ts';
import { catchUp, hashesOf, script, Team } from '../../../support/clones.ts';
import { needsPosix } from '../../../support/posix.ts';
import { taskText } from '../../../support/space.ts';
import { Sqlite } from '../../../support/sqlite.mjs';
import { onRemote } from '../../../support/stores.ts';

const minutes = 60_000;
const oneHash = [expect.stringMatching(/^1:/)];
const lost = { words: 'the connection dropped', isAnswered: false, isLate: true };
const refusal = (code, message = /./) => ({ code, message: expect.stringMatching(message) });

async function twoLedgers() {
  const one = await onRemote();
  const { id } = await one.task();
  return { one, other: await onRemote(one.location), id };
}

afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

describe('writing', () => {
  it('gives a task to one of two clones that ask alike in the same millisecond, and tells the other who', async () => {
    const { one, other, id } = await twoLedgers();
    const results = await Promise.allSettled([one, other].map(({ api }) => api.operate({ id, op: 'claim' })));
    expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    expect(results.find(({ reason }) => reason).reason).toMatchObject(refusal('illegal_transition', /held by bot/));
  });

  it('costs one push and no fetch while the copy is current, and a read costs neither', async () => {
    const { one, id } = await twoLedgers();
    const [fetch, push] = [vi.spyOn(one.log, 'fetch'), vi.spyOn(one.log, 'push')];
    await one.api.operate({ id, op: 'claim' });
    await one.api.listRecords({});
    await one.api.runCommands({
      commands: [{ kind: 'operate', id, op: 'set', args: { priority: 'low' } }],
      dry_run: true,
    });
    expect([fetch.mock.calls.length, push.mock.calls.length]).toEqual([0, 1]);
    one.clock.ms += 31_000;
    await Promise.all([one.api.listRecords({}), one.api.getRecord({ id })]);
    expect([fetch.mock.calls.length, push.mock.calls.length]).toEqual([1, 1]);
  });

  it('does not answer from old news that nothing is ready, or that there is no such record', async () => {
    const { one, other } = await twoLedgers();
    await other.api.claimNext({});
    const late = await one.task();
    expect((await other.api.claimNext({})).id).toBe(late.id);
    const later = await one.task();
    expect(await other.api.getRecord({ id: later.id })).toEqual(later);
  });

  it('makes one record of the same draft in two clones', async () => {
    const { one, other } = await twoLedgers();
    const draft = { type: 'task', path: 'tasks/same.md', fields: { status: 'pending' } };
    const [a, b] = await Promise.all([one, other].map(({ api }) => api.graduate(draft)));
    expect([b.id, (await other.api.verify({})).records]).toEqual([a.id, 2]);
  });

  it('answers a push whose own answer was lost', async () => {
    const { one, id } = await twoLedgers();
    const push = one.log.push.bind(one.log);
    vi.spyOn(one.log, 'push').mockImplementation((...args) => push(...args).then(() => lost));
    expect(await one.api.operate({ id, op: 'claim' })).toMatchObject({ rev: 2, claim: { token: expect.any(String) } });
    expect((await one.api.listEvents({ record: id })).items).toHaveLength(2);
  });

  it('applies a push that lands late once, and gives its key the first answer in any clone', async () => {
    const { one, other, id } = await twoLedgers();
    const push = vi.spyOn(one.log, 'push').mockResolvedValueOnce(lost);
    const claim = ({ api }) => api.operate({ id, op: 'claim' }, { idempotencyKey: 'key-in-the-clear' });
    await expect(claim(one)).rejects.toMatchObject(refusal('unavailable', /not confirmed/));
    expect(await one.log.push(...push.mock.calls[0])).toBeUndefined();
    const first = await claim(one);
    expect([first.rev, (await claim(other)).rev, (await other.api.verify({})).events]).toEqual([2, 2, 3]);
    await one.api.operate({ id, op: 'complete', token: first.claim.token });
    const entries = await one.log.entries(undefined, await one.log.fetch('usual'));
    for await (const text of one.log.read(entries))
      expect(text).not.toMatch(new RegExp(`in-the-clear|${first.claim.token}`));
  });

  it('never runs by itself what it has reported as failed', async () => {
    const { one, id } = await twoLedgers();
    const push = vi.spyOn(one.log, 'push').mockResolvedValueOnce(lost);
    await expect(one.api.operate({ id, op: 'claim' })).rejects.toMatchObject({ code: 'unavailable' });
    await one.api.operate({ id, op: 'set', args: { priority: 'low' } });
    expect(await one.log.push(...push.mock.calls[0])).toMatchObject({ isAnswered: true });
    expect(await one.api.getRecord({ id })).toMatchObject({ status: 'pending', rev: 2 });
  });

  it('carries a write that is too large for one commit in several, all or none', async () => {
    const { one, other, id } = await twoLedgers();
    const refuse = { kind: 'refuse', id, op: 'edit', typed: { status: 'x'.repeat(1_500_000) }, reason: '' };
    const before = await one.log.fetch('usual');
    await one.api.runCommands({ commands: Array(4).fill(refuse) });
    const [part, last] = await one.log.entries(before, await one.log.fetch('usual'));
    await one.log.push(part.commit, last.commit, 'usual');
    expect((await other.api.getHome({ fresh: true })).problem.detail).toContain('cut short');
    await one.log.push(last.commit, part.commit, 'usual');
    expect([(await other.api.getHome({ fresh: true })).problem, (await other.api.verify({})).events]).toEqual([
      null,
      6,
    ]);
  });
});

describe('leases', () => {
  it("are ended by a write alone, and by another clone's only a quarter of an hour later", async () => {
    const { one, other, id } = await twoLedgers();
    const { claim } = await one.api.claimNext({ lease: '30s' });
    expect(claim).toMatchObject({ lease_ms: 30 * minutes, renew_at: '2026-01-01T00:15:00.000Z' });
    one.clock.ms += 15 * minutes;
    await one.api.operate({ id, op: 'heartbeat', token: claim.token });
    other.clock.ms += 59 * minutes;
    await expect(other.api.claimNext({})).rejects.toMatchObject({ code: 'nothing_ready' });
    other.clock.ms += 2 * minutes;
    expect((await other.api.getRecord({ id })).claim).toMatchObject({
      overdue: true,
      expires_at: '2026-01-01T00:45:00.000Z',
    });
    expect(await other.as('rival').claimNext({})).toMatchObject({ id, owner: 'rival', attempts: 2 });
    await expect(one.api.operate({ id, op: 'complete', token: claim.token })).rejects.toMatchObject({
      code: 'not_holder',
    });
  });

  it('are renewed at half by their holder, who gives up at the published end', async () => {
    vi.useFakeTimers({ now: 0 });
    const claimFrom = (ms) => ({
      fence: 2,
      lease_ms: 30 * minutes,
      renew_at: new Date(ms + 15 * minutes).toISOString(),
      expires_at: new Date(ms + 30 * minutes).toISOString(),
    });
    let claim = claimFrom(0);
    const [renewals, losses] = [[], []];
    const client = {
      getRecord: async () => ({ claim }),
      async operate() {
        if (renewals.push(Date.now() / minutes) > 1) throw new Error('away');
        claim = claimFrom(Date.now());
        return { claim };
      },
    };
    keepAlive(
      (work) => work(client),
      { id: 'task-1', claim },
      () => losses.push(Math.floor(Date.now() / minutes)),
    );
    await vi.advanceTimersByTimeAsync(90 * minutes);
    expect([renewals.slice(0, 3), losses]).toEqual([[15, 30, 31], [45]]);
  });
});

describe('joining', () => {
  it('needs no step, also in a shallow clone, and touches no hook and no FETCH_HEAD', async () => {
    const team = await Team.create();
    const clone = team.clone('--depth', '1', '--single-branch');
    script(clone.path('.git/hooks/pre-push'), 'touch hooked; exit 1');
    clone.write('.git/FETCH_HEAD', 'mine\n');
    clone.git('tag', '-a', 'private', '-m', 'Mine');
    clone.git('config', 'push.followTags', 'true');
    expect(await clone.api.operateOnFile({ id: 'tasks/a.md', op: 'claim' })).toMatchObject({
      id: team.id,
      owner: 'bot',
    });
    await team.first.sync();
    expect([
      team.first.value('tasks/a.md', 'owner'),
      clone.has('hooked'),
      clone.read('.git/FETCH_HEAD'),
      team.git('tag'),
    ]).toEqual(['bot', false, 'mine\n', '']);
    expect(await clone.api.status({})).toMatchObject({
      home: 'git',
      ledger: `origin ${team.ref}`,
      synced_at: expect.stringMatching(/^20/),
    });
    team.git('fsck', '--strict');
  });

  it('takes no new file for the record that another clone made under the same name', async () => {
    const team = await Team.create();
    const clone = team.clone();
    await clone.sync();
    const { id } = await team.first.task('tasks/release.md');
    for (const op of ['claim', 'complete']) await team.first.operate(id, op);
    clone.write('tasks/release.md', '---\ntitle: Release the site\nstatus: pending\n---\n');
    const { notices } = await clone.sync();
    expect(notices).toContainEqual(expect.objectContaining({ message: expect.stringMatching(/another name/) }));
    expect(['status', 'ledger_id'].map((key) => clone.value('tasks/release.md', key))).toEqual(['pending', undefined]);
    clone.move('tasks/release.md', 'tasks/site.md');
    await clone.sync();
    expect((await clone.records()).slice(1)).toMatchObject([
      { id, path: 'tasks/release.md', status: 'done' },
      { title: 'Release the site', status: 'pending' },
    ]);
  });

  it('refuses nothing and puts nothing back, whether the file or its event comes first', async () => {
    const team = await Team.create();
    const [early, late] = [team.clone(), team.clone()];
    for (const clone of [early, late]) await clone.sync();
    await team.first.api.operateOnFile({ id: team.id, op: 'claim' });
    await team.first.task('tasks/b.md');
    team.first.git('push', '-q');
    await late.sync();
    for (const clone of [early, late]) {
      clone.git('pull', '-q', '--rebase');
      await clone.automatic();
      expect([clone.read('tasks/a.md'), await clone.notices(), await clone.refusals()]).toEqual([
        team.first.read('tasks/a.md'),
        [],
        [],
      ]);
    }
  });

  it('makes two records when two clones make a task of one title', async () => {
    const team = await Team.create();
    const clone = team.clone();
    await clone.sync();
    const paths = [];
    for (const { api } of [team.first, clone])
      paths.push((await api.createFile({ type: 'task', title: 'Clash' })).path);
    expect(paths).toEqual(['tasks/clash.md', 'tasks/clash-2.md']);
  });

  it('lets two clones that committed different revisions of a file pull, with no setup', async () => {
    const team = await Team.create();
    const [first, clone] = [team.first, team.clone()];
    await first.api.operateOnFile({ id: team.id, op: 'claim', args: { lease: 'none' } });
    first.git('push', '-q');
    await clone.api.operateOnFile({ id: team.id, op: 'complete' });
    clone.append('tasks/a.md', 'Done here.\n');
    await clone.sync();
    clone.git('pull', '-q', '--rebase');
    expect(clone.read('tasks/a.md')).toMatch(/status: done.*ledger_rev: 3.*Done here/s);
  });

  it.each([
    ['has another name', (clone) => clone.git('remote', 'rename', 'origin', 'upstream'), /has only upstream/],
    [
      'lacks the ref',
      (clone, team) => {
        clone.git('remote', 'set-url', 'origin', team.first.root);
        clone.git('remote', 'add', 'upstream', team.remote);
      },
      /has no refs/,
    ],
  ])('starts no second ledger where the remote %s, and its hint joins', async (_, change, cause) => {
    const team = await Team.create();
    const clone = team.clone();
    change(clone, team);
    const problem = (await clone.cli('list', '--json')).json;
    expect([problem.code, problem.detail]).toEqual(['no_ledger', expect.stringMatching(cause)]);
    for (const words of [
      ['adopt', 'tasks', '--apply'],
      ['connect', '--git', '--yes'],
    ])
      expect((await clone.cli(...words, '--as', 'maintainer')).status).toBe(4);
    expect(existsSync(clone.place.ledgerPath)).toBe(false);
    expect((await clone.cli(...problem.remedy.command, '--as', 'maintainer')).status).toBe(0);
    expect([(await clone.api.claimNext({})).id, clone.read('gradline.yaml')]).toEqual([
      team.id,
      team.first.read('gradline.yaml'),
    ]);
  });

  it.each([
    '{ remote: "https://example.invalid/x.git" }',
    '{ remote: "--upload-pack=touch pwned" }',
    '{ remote: origin, ref: "a:b" }',
    'origin',
  ])('takes no URL or option from ledger: %s', async (setting) => {
    const clone = (await Team.create()).clone();
    clone.edit('gradline.yaml', '{ remote: origin }', setting);
    await expect(clone.records()).rejects.toMatchObject(refusal('no_ledger', /does not say clearly/));
  });

  it('never overwrites a history of its own, and keeps that aside on the way back to one', async () => {
    const team = await Team.create({ isConnected: false });
    const clone = team.clone();
    await clone.cli('adopt', 'tasks', '--apply', '--as', 'maintainer');
    await clone.api.operateOnFile({ id: team.id, op: 'set', args: { priority: 'low' } });
    const own = await clone.events();
    await team.first.maintainer.connectGit({ yes: true });
    clone.write('gradline.yaml', team.first.read('gradline.yaml'));
    await expect(clone.records()).rejects.toMatchObject(refusal('no_ledger', /history of its own: 2 events/));
    await expect(clone.maintainer.connectGit({ yes: true })).rejects.toMatchObject({
      remedy: { command: ['connect', '--git', 'origin', '--set-aside'] },
    });
    expect(await clone.maintainer.connectGit({ set_aside: true })).toMatchObject({ done: false, lost: { length: 2 } });
    const { kept } = await clone.maintainer.connectGit({ set_aside: true, yes: true });
    expect(
      readFileSync(kept, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toEqual(own.slice(1));
    await clone.sync();
    expect([await hashesOf(clone, team.first), clone.value('tasks/a.md', 'priority'), await clone.notices()]).toEqual([
      oneHash,
      'low',
      expect.arrayContaining(['tasks/a.md unknown_revision']),
    ]);
  });

  it('raises the format, and stops a program that had the ledger open', async () => {
    const team = await Team.create({ isConnected: false });
    const earlier = new Sqlite(team.first.place.ledgerPath);
    const append = () =>
      earlier.exec(
        'INSERT INTO events SELECT seq + 1, at, actor, role, via, op, record, outcome, before, after, reason, code, args, rev, rules, hash FROM events WHERE seq = 2',
      );
    expect(earlier.pragma('user_version', { simple: true })).toBe(1);
    await team.first.maintainer.connectGit({ yes: true });
    expect(earlier.pragma('user_version', { simple: true })).toBe(2);
    expect(append).toThrow(/shared through a Git remote/);
    earlier.close();
  });

  it('fetches a damaged or deleted copy again', async () => {
    const team = await Team.create();
    const { first } = team;
    await first.close();
    writeFileSync(first.place.ledgerPath, 'x'.repeat(5000));
    await expect(first.records()).rejects.toMatchObject({ code: 'corrupt_ledger' });
    await first.maintainer.connectGit({});
    expect(await first.records()).toHaveLength(1);
    await first.close();
    rmSync(first.place.ledgerPath);
    expect(await first.records()).toHaveLength(1);
  });
});

describe('what is published', () => {
  it('is shown first, and nothing is sent without a yes', async () => {
    const team = await Team.create({ isConnected: false });
    const { first } = team;
    first.edit('tasks/a.md', 'pending', 'runing');
    await first.sync();
    expect((await first.cli('connect', '--git', '--yes')).status).toBe(1);
    const { status, stdout } = await first.cli('connect', '--git', '--as', 'maintainer');
    expect([status, stdout, team.git('for-each-ref', 'refs/gradline')]).toEqual([
      2,
      expect.stringMatching(/3 events about 1 record.*“A task”.*Tester.*refused values: 1/s),
      '',
    ]);
    const before = first.read('gradline.yaml');
    expect((await first.cli('connect', '--git', '--yes', '--as', 'maintainer', '--json')).json).toMatchObject({
      done: true,
      published: { refusals: 1 },
    });
    expect([
      first.read('gradline.yaml').replace('ledger: { remote: origin }\n', ''),
      first.git('status', '--porcelain'),
    ]).toEqual([before, '']);
  });

  it.each([
    ['ignored', (space) => space.write('.gitignore', 'tasks/secret*\n')],
    [
      'encrypted',
      (space) => {
        space.write('.gitattributes', 'tasks/secret* filter=crypt\n');
        space.git('config', 'filter.crypt.clean', 'tr a-z n-za-m');
      },
    ],
  ])('never tells of a file that is %s', async (_, hide) => {
    const early = await Team.create({ isConnected: false, before: (space) => space.task('tasks/secret.md') });
    hide(early.first);
    await expect(early.first.maintainer.connectGit({ yes: true })).rejects.toMatchObject({
      code: 'forbidden',
      subject: { entries: [expect.stringContaining('tasks/secret.md')] },
    });
    expect(early.git('for-each-ref', 'refs/gradline')).toBe('');

    const team = await Team.create();
    hide(team.first);
    const { tip } = team;
    team.first.write('tasks/secret.md', taskText());
    await team.first.sync();
    for (const status of ['pending', 'runing'])
      await expect(
        team.first.api.graduate({ type: 'task', path: 'tasks/secret-2.md', fields: { status } }),
      ).rejects.toMatchObject({ code: 'forbidden' });
    expect(team.tip).toBe(tip);
  });

  it('tells no new value of a file that has become private, also where its filter is not set up', async () => {
    const team = await Team.create({ before: (space) => space.task() });
    const { first } = team;
    first.write('.gitattributes', 'tasks/** filter=crypt\n');
    for (const op of ['set', 'cancel'])
      await expect(first.operate('tasks/a.md', op, { due: '2031-05-06' })).rejects.toMatchObject({ code: 'forbidden' });
    first.edit('tasks/a.md', 'pending', 'SECRET');
    await first.sync();
    await first.operate('tasks/a.md', 'archive');
    expect(await first.refusals()).toHaveLength(3);
    expect(team.git('cat-file', '--batch', '--batch-all-objects')).not.toMatch(/2031-05-06|SECRET/);
  });

  it('has no tool call and nothing that a proposal stages, and refusals share a commit', async () => {
    const paths = ['a', 'b', 'c', 'd'].map((name) => `tasks/${name}.md`);
    const team = await Team.create({ before: (space) => Promise.all(paths.map((path) => space.task(path))) });
    const { first, tip } = team;
    await first.api.runCommands({
      commands: [{ kind: 'log_tool', tool: 'Bash', summary: 'ZEBRA', lanes: [], verdict: 'ask' }],
    });
    for (const path of paths) first.edit(path, 'pending', 'done');
    await first.sync();
    expect([team.git('rev-list', '--count', `${tip}..${team.ref}`), (await first.refusals()).length]).toEqual(['1', 4]);
    const { id } = await first.api.propose({
      goal: 'Later',
      rationale: 'ZEBRA',
      changes: [{ op: 'write', path: 'raw/a.md', text: 'A' }],
    });
    expect(team.git('log', '-p', team.ref)).not.toContain('ZEBRA');
    expect((await first.api.query({ sql: 'SELECT summary FROM ledger_tool_calls' })).rows).toEqual([
      { summary: 'ZEBRA' },
    ]);
    await first.maintainer.acceptProposal({ id });
    expect(first.read('raw/a.md')).toBe('A');
  });

  it('can go to a branch, but never to one that holds something else', async () => {
    const team = await Team.create({ isConnected: false });
    script(join(team.remote, 'hooks/update'), 'case $1 in refs/heads/*) ;; *) echo only branches; exit 1;; esac');
    const boss = team.first.maintainer;
    const problem = await boss.connectGit({ yes: true }).catch((error) => error);
    expect([problem.code, problem.message, (await team.first.api.getHome({})).home]).toEqual([
      'git_failed',
      expect.stringContaining('only branches'),
      'local',
    ]);
    await expect(boss.connectGit({ yes: true, repair: true, ref: 'main' })).rejects.toMatchObject({ code: 'conflict' });
    expect((await team.first.cli(...problem.remedy.command, '--yes', '--as', 'maintainer')).status).toBe(0);
    team.first.git('push', '-q');
    expect([team.first.value('gradline.yaml', 'ledger'), (await team.clone().api.claimNext({})).id]).toEqual([
      '{ remote: origin, ref: refs/heads/gradline-ledger }',
      team.id,
    ]);
  });
});

describe('across clones', () => {
  it('jobs, approvals and rules work, and no command runs that was not named here', async () => {
    const team = await Team.create();
    const [first, clone] = [team.first, team.clone()];
    const { subject } = await clone.api.operate({ id: team.id, op: 'cancel' }).catch((error) => error);
    await first.maintainer.operate({ id: subject.approval, op: 'approve' });
    await clone.sync();
    expect(clone.value('tasks/a.md', 'status')).toBe('cancelled');

    await first.cli('job', 'start', 'digest', '--goal-check', 'touch ran', '--lease', 'none');
    await expect(clone.api.operateOnJob({ name: 'digest', op: 'start' })).rejects.toMatchObject({
      code: 'job_running',
    });
    const finish = (space) => space.cli('job', 'finish', 'digest', '--unresolved', 'none', '--json');
    expect([(await finish(clone)).json.code, clone.has('ran')]).toEqual(['goal_not_met', false]);
    expect([(await finish(first)).status, first.has('ran')]).toEqual([0, true]);

    const mark = join(team.folder, 'checked');
    needsPosix();
    first.append('gradline.yaml', `checks:\n  mark: { run: touch ${mark} }\n`);
    await first.maintainer.changeRules({ apply: true });
    const { id } = await clone.api.propose({
      goal: 'Note',
      rationale: 'Why',
      changes: [{ op: 'write', path: 'raw/a.md', text: 'A' }],
    });
    await expect(clone.maintainer.acceptProposal({ id })).rejects.toMatchObject({ code: 'checks_failed' });
    expect([existsSync(mark), (await clone.api.getProposal({ id })).results.at(-1).output]).toEqual([
      false,
      expect.stringContaining('rules apply'),
    ]);
    clone.write('gradline.yaml', first.read('gradline.yaml'));
    await clone.maintainer.changeRules({ apply: true });
    await clone.maintainer.acceptProposal({ id });
    expect([existsSync(mark), await hashesOf(first, clone)]).toEqual([true, oneHash]);
  });
});

describe('on a bad day', () => {
  it('reads and guards while the remote is away, says since when, and sends what waited', async () => {
    const team = await Team.create();
    const { first, id } = team;
    const { synced_at } = await first.api.status({});
    await team.whileAway(async () => {
      await expect(first.api.operate({ id, op: 'claim' })).rejects.toMatchObject({
        code: 'unavailable',
        exitStatus: 4,
      });
      await expect(first.api.createFile({ type: 'task', title: 'Later' })).rejects.toMatchObject({
        code: 'unavailable',
      });
      first.edit('tasks/a.md', 'status: pending', 'status: done');
      first.write('tasks/b.md', taskText());
      expect(await first.sync()).toMatchObject({ rejected: 1, graduated: 0 });
      expect(await first.notices()).toContain('. ledger_away');
      expect((await first.cli('list', '--json')).json).toMatchObject({ items: [{ id }], stale_since: synced_at });
      expect((await first.cli('doctor')).stdout).toMatch(/problem +home +The remote origin cannot be reached/);
    });
    expect(await first.sync()).toMatchObject({ graduated: 1 });
    const other = team.clone();
    expect([await other.records(), await other.refusals()]).toMatchObject([
      [{ status: 'pending' }, { path: 'tasks/b.md' }],
      [{ after: { status: 'done' } }],
    ]);
  });

  it("gives Git's words for a refused push, does not keep trying, and leaves no change behind", async () => {
    const team = await Team.create();
    const { first, id } = team;
    const hook = join(team.remote, 'hooks/pre-receive');
    script(hook, 'echo "Ask the admin" >&2; exit 1');
    await expect(first.api.createFile({ type: 'task', title: 'Later' })).rejects.toMatchObject(
      refusal('git_failed', /Ask the admin/),
    );
    first.write('tasks/b.md', taskText());
    await first.sync();
    const push = vi.spyOn(RemoteLog.prototype, 'push');
    const { loop } = await first.assembly.open();
    for (let n = 0; n < 3; n++) await loop.exclusively(() => loop.pass({ is: 'routine', paths: [''] }));
    expect([push.mock.calls, await first.notices(), await first.records()]).toMatchObject([
      [],
      ['. ledger_away'],
      [{ id }],
    ]);
    rmSync(hook);
    expect(await first.sync()).toMatchObject({ graduated: 1, notices: [] });
  });

  it('closes no home for a move to a remote that refuses it', async () => {
    const team = await Team.create();
    const { first, id } = team;
    const backup = join(team.folder, 'backup.git');
    first.git('init', '--bare', backup);
    first.git('remote', 'add', 'backup', backup);
    script(join(backup, 'hooks/pre-receive'), 'exit 1');
    const move = (yes) => first.maintainer.connectGit({ remote: 'backup', yes });
    expect((await move(false)).closes).toContain('origin');
    await expect(move(true)).rejects.toMatchObject(refusal('git_failed', /nothing was changed/));
    await team.clone().operate(id, 'claim');
    rmSync(join(backup, 'hooks/pre-receive'));
    expect([await move(true), await first.records()]).toMatchObject([{ done: true }, [{ status: 'running' }]]);
  });

  it('acknowledges no push that went to another repository than the others read', async () => {
    const team = await Team.create();
    const { first, id } = team;
    const mirror = join(team.folder, 'mirror.git');
    team.git('clone', '-q', '--mirror', '.', mirror);
    first.git('config', 'remote.origin.pushurl', mirror);
    await expect(first.operate(id, 'claim')).rejects.toMatchObject({
      exitStatus: 4,
      message: expect.stringMatching(/another repository/),
    });
    first.git('config', 'remote.origin.pushurl', `file://${team.remote}`);
    expect(await first.operate(id, 'claim')).toMatchObject({ rev: 2 });
  });

  it('does not wait for a helper of Git that stays', async () => {
    const team = await Team.create();
    const [helper, pidFile] = [join(team.folder, 'receive'), join(team.folder, 'pid')];
    needsPosix();
    script(helper, `sleep 600 </dev/null >/dev/null &\necho $! > '${pidFile}'\nexec git receive-pack "$@"`);
    team.first.git('config', 'remote.origin.receivepack', helper);
    const push = vi.spyOn(RemoteLog.prototype, 'push');
    await team.first.operate(team.id, 'claim');
    process.kill(Number(readFileSync(pidFile, 'utf8')));
    expect(await push.mock.results[0].value).toBeUndefined();
  });

  const forged = (change) => async (team) => {
    const batch = JSON.parse(team.git('show', `${team.ref}:batch.json`));
    const [last] = batch.events;
    const event = {
      ...last,
      seq: last.seq + 1,
      rev: last.rev + 1,
      before: last.after,
      after: { ...last.after, rev: last.rev + 1 },
    };
    change(event, batch);
    team.plant(JSON.stringify({ ...batch, keys: [], events: [{ ...event, hash: chained(last.hash, event).hash }] }));
  };

  it.each([
    ['is not JSON', (team) => team.plant('<<<'), /JSON/],
    ['holds no batch', (team) => team.plant('x', 'README'), /no batch/],
    ['repeats an event', (team) => team.plant(team.git('show', `${team.ref}:batch.json`)), /missing between/],
    ['has a state that is none', forged((event) => Object.assign(event.after, { status: 'runing' })), /not a state/],
    ['has a path outside', forged((event) => Object.assign(event.after, { path: '../.bashrc' })), /path/],
    [
      'starts from another record',
      forged((event) => Object.assign(event, { before: { ...event.before, title: 'x' } })),
      /does not start/,
    ],
    [
      'uses a revision twice',
      forged((event) => Object.assign(event, { rev: 1, after: { ...event.after, rev: 1 } })),
      /numbers its revision/,
    ],
    [
      'names a record that is none',
      forged((event) =>
        Object.assign(event.after, { fields: { ...event.after.fields, depends_on: ['task-00000000'] } }),
      ),
      /FOREIGN KEY/,
    ],
    [
      'leaves no revision to use',
      forged((event) => Object.assign(event, { rev: 2 ** 53 - 1, after: { ...event.after, rev: 2 ** 53 - 1 } })),
      /out of all proportion/,
    ],
    ["is another ledger's", forged((_, batch) => Object.assign(batch, { ledger: 'other' })), /another ledger/],
    ['has a newer format', (team) => team.plant('{"format": 2}'), /format 2.*Upgrade/],
  ])('does not follow a batch that %s', async (_, spoil, cause) => {
    const team = await Team.create();
    const { first, id } = team;
    const record = await first.operate(id, 'set', { priority: 'low' });
    await spoil(team);
    const { tip } = team;
    await expect(first.operate(id, 'claim')).rejects.toMatchObject({ exitStatus: 4 });
    expect([(await first.sync()).notices, await first.records(), team.tip]).toMatchObject([
      [{ message: expect.stringMatching(cause) }],
      [record],
      tip,
    ]);
  });

  it.each([
    ['rewound', (team) => team.git('update-ref', team.ref, `${team.ref}~1`)],
    ['deleted', (team) => team.first.git('push', '-q', '--mirror')],
    ['spoilt', (team) => team.plant('nonsense')],
  ])('does not follow a ref that is %s; after a repair all agree, and what one loses is named', async (how, spoil) => {
    const team = await Team.create();
    const [first, ahead] = [team.first, team.clone()];
    await first.operate(team.id, 'claim');
    await ahead.operate(team.id, 'set', { priority: 'low' });
    await ahead.sync();
    if (how === 'rewound') await catchUp(first);
    spoil(team);
    const fresh = team.clone();
    const onTop = await fresh.operate(team.id, 'set', { priority: 'urgent' }).catch(() => undefined);
    expect(onTop !== undefined).toBe(how === 'rewound');
    for (const space of [first, ahead]) {
      await expect(space.operate(team.id, 'release')).rejects.toMatchObject({ code: 'ledger_rewound' });
      expect((await space.sync()).notices).toMatchObject([
        { code: 'ledger_rewound', remedy: { command: ['connect', '--git', 'origin', '--repair'] } },
      ]);
    }
    await expect(first.maintainer.connectGit({ yes: true })).rejects.toMatchObject({ code: 'ledger_rewound' });
    const spoiltTip = how !== 'deleted' && team.tip;
    expect(await first.maintainer.connectGit({ repair: true, yes: true })).toMatchObject({
      lost: { length: Number(how === 'rewound') },
    });
    if (spoiltTip) expect(team.git('rev-parse', `${team.ref}~1`)).toBe(spoiltTip);

    await fresh.close();
    expect(await hashesOf(first, ahead, fresh)).toEqual(oneHash);
    expect(await fresh.api.getRecord({ id: team.id })).toMatchObject({
      status: 'pending',
      rev: expect.toSatisfy((rev) => rev >= 10_000),
      fields: { priority: how === 'deleted' ? 'normal' : 'low' },
    });
    const loser = { rewound: fresh, deleted: ahead }[how];
    for (const space of [ahead, fresh]) {
      const named = (await space.api.status({})).notices.filter(({ kind }) => kind === 'events_set_aside');
      expect(named).toMatchObject(
        space === loser ? [{ message: expect.stringContaining('set of tasks/a.md by bot') }] : [],
      );
      for (const { about } of named) rmSync(about);
      expect((await space.api.status({})).notices.filter(({ kind }) => kind === 'events_set_aside')).toEqual([]);
    }
  });
});
