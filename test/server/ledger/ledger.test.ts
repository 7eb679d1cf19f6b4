import { createHash } from 'node:crypto';
import { describe, expect, it, vi } from 'vitest';
import { createClient } from '../../../schemas/api/client.ts';
import { canonicalJson } from '../../../schemas/model/json.ts';
import { appTransport } from '../../../server/http/in-process.ts';
import { migrate } from '../../../server/ledger/store/sqlite/migrations.ts';
import { Database } from '../../../watcher/system/database.ts';
import { rulesWithProduct } from '../../support/ledger.ts';
import { afterExpiry, isGit, isPostgres, ledgerUnderTest as setUp } from '../../support/stores.ts';

/** As the manual describes it. */
const hashEvent = (previous, event) =>
  `1:${createHash('sha256')
    .update(`1\n${previous}\n${canonicalJson({ ...event, hash: undefined })}`)
    .digest('hex')}`;
const refusal = (code, message = /./) => ({ code, message: expect.stringMatching(message) });
const minutes = 60_000;

describe('graduating', () => {
  it('makes a record with defaults, and audits it', async () => {
    const { api, task } = await setUp();
    const record = await task({ Due: '2026/12/25' });
    expect(record).toMatchObject({
      rev: 1,
      status: 'pending',
      owner: null,
      fields: { priority: 'normal', depends_on: [], due: '2026-12-25' },
    });
    expect(record.id).toMatch(/^task-[0-9a-z]{8}$/);
    expect((await api.listEvents({ record: record.id })).items).toMatchObject([
      { op: 'graduate', actor: 'bot', role: 'worker', via: 'http', before: null, after: record },
    ]);
  });

  it('is one record for one file, under its present path or its first', async () => {
    const { api, task } = await setUp();
    const { id, path } = await task();
    await api.operate({ id, op: 'claim' });
    await api.runCommands({ commands: [{ kind: 'locate', id, path: 'tasks/moved.md', title: 'Moved' }] });
    const again = (at, fields = {}) =>
      api.graduate({ type: 'task', path: at, fields: { status: 'pending', ...fields } });
    expect([await again(path), await again('tasks/moved.md')]).toMatchObject([{ id, rev: 2 }, { id }]);
    await expect(again(path, { priority: 'low' })).rejects.toMatchObject(refusal('already_exists'));
  });

  it('serves a type without states, with unique and fixed fields, and records without a path', async () => {
    const { api } = await setUp();
    const product = (fields) => api.graduate({ type: 'product', fields });
    const first = await product({ sku: 'A-1', made: '2020-01-01' });
    expect(first).toMatchObject({ status: null, path: null, fields: { sku: 'A-1', stock: 0 } });
    await expect(product({ sku: 'A-1' })).rejects.toMatchObject(refusal('invalid_value', /unique/));
    await expect(product({})).rejects.toMatchObject(refusal('invalid_value', /required/));
    const second = await product({ sku: 'A-2' });
    const set = (args) => api.operate({ id: second.id, op: 'set', args });
    await expect(set({ sku: 'A-1' })).rejects.toMatchObject(refusal('invalid_value', /unique/));
    await expect(set({ made: '2021-01-01' })).rejects.toMatchObject(refusal('invalid_value', /fixed/));
    await api.operate({ id: first.id, op: 'archive' });
    expect((await set({ sku: 'A-1', labels: 'x,y' })).fields).toMatchObject({ sku: 'A-1', labels: ['x', 'y'] });
  });
});

describe('operations', () => {
  it('refuses an illegal transition with the next step, and audits the refusal', async () => {
    const { api, task } = await setUp();
    const { id } = await task();
    await expect(api.operate({ id, op: 'complete' })).rejects.toMatchObject({
      code: 'illegal_transition',
      message: `${id} is pending, and complete needs running.`,
      hint: `gradline claim ${id}`,
    });
    expect((await api.listEvents({ refused: true })).items).toMatchObject([
      { op: 'complete', record: id, code: 'illegal_transition' },
    ]);
    expect((await api.getRecord({ id })).rev).toBe(1);
  });

  it('checks revision, reason, role, lane and `by: other`', async () => {
    const rules = structuredClone(rulesWithProduct);
    Object.assign(rules.types.task.operations.retry, { by: 'other' });
    Object.assign(rules.types.task.operations.reopen, { role: 'maintainer' });
    const { api, as, task } = await setUp({ rules });
    const { id } = await task();
    await expect(api.operate({ id, op: 'set', args: { priority: 'low' }, if_rev: 7 })).rejects.toMatchObject(
      refusal('stale_revision'),
    );
    await expect(api.operate({ id, op: 'clam' })).rejects.toMatchObject(
      refusal('unknown_operation', /Did you mean claim/),
    );
    const { token } = (await api.operate({ id, op: 'claim' })).claim;
    await expect(api.operate({ id, op: 'fail', token })).rejects.toMatchObject(
      refusal('invalid_value', /needs a reason/),
    );
    await api.operate({ id, op: 'fail', token, args: { reason: 'no disk' } });
    await expect(api.operate({ id, op: 'retry' })).rejects.toMatchObject(refusal('forbidden', /other than bot/));
    await as('other').operate({ id, op: 'retry' });
    await expect(api.operate({ id, op: 'cancel' })).rejects.toMatchObject(refusal('needs_approval'));
    await as('boss', 'maintainer').operate({ id, op: 'cancel' });
    await expect(api.operate({ id, op: 'reopen' })).rejects.toMatchObject(refusal('forbidden'));
  });

  it('fences a claim against others, and against an earlier holder of the same name', async () => {
    const { api, as, task, clock } = await setUp();
    const { id } = await task();
    const first = await api.operate({ id, op: 'claim' });
    await expect(as('other').operate({ id, op: 'complete' })).rejects.toMatchObject(refusal('not_holder'));
    await expect(api.operate({ id, op: 'complete' })).rejects.toMatchObject(refusal('not_holder', /needs its token/));
    clock.ms += 31 * minutes;
    const second = await api.operate({ id, op: 'claim' });
    await expect(api.operate({ id, op: 'complete', token: first.claim.token })).rejects.toMatchObject(
      refusal('not_holder'),
    );
    const third = await api.operate({ id, op: 'takeover' });
    await expect(api.operate({ id, op: 'complete', token: second.claim.token })).rejects.toMatchObject(
      refusal('not_holder'),
    );
    expect(await api.operate({ id, op: 'complete', token: third.claim.token })).toMatchObject({
      status: 'done',
      owner: null,
      claim: null,
    });
  });

  it('renews a lease with no revision, returns a lapsed claim to the queue, and fails the last attempt', async () => {
    const { api, task, clock } = await setUp();
    const { id } = await task();
    const { claim, rev } = await api.claimNext({});
    clock.ms += 20 * minutes;
    expect((await api.operate({ id, op: 'heartbeat', token: claim.token })).rev).toBe(rev);
    clock.ms += 20 * minutes;
    expect((await api.getRecord({ id })).status).toBe('running');
    const states = [];
    for (let attempt = 1; attempt <= 3; attempt++) {
      if (attempt > 1) await api.claimNext({});
      clock.ms += 31 * minutes;
      states.push((await afterExpiry(api, id)).status);
    }
    expect(states).toEqual(['pending', 'pending', 'failed']);
  });

  it('lets a person finish under their name alone, and a maintainer release but not complete for others', async () => {
    const { as, task } = await setUp();
    const { id } = await task();
    expect((await as('kim', 'worker', 'file').operate({ id, op: 'claim' })).claim.expires_at).toBeNull();
    const boss = as('boss', 'maintainer');
    await expect(boss.operate({ id, op: 'complete' })).rejects.toMatchObject(refusal('not_holder'));
    await boss.operate({ id, op: 'release' });
    await as('kim').operate({ id, op: 'claim', args: { lease: 'none' } });
    expect((await as('kim').operate({ id, op: 'complete' })).status).toBe('done');
  });

  it('serves the queue in order, holds back what is blocked, and refuses a cycle', async () => {
    const { api, task } = await setUp();
    const plain = await task();
    const dated = await task({ due: '2026-01-05' });
    const high = await task({ priority: 'high' });
    const urgent = await task({ priority: 'urgent', depends_on: plain.path });
    const ready = async () => (await api.listRecords({ ready: true })).items.map(({ id }) => id);
    expect(await ready()).toEqual([high.id, dated.id, plain.id]);
    await expect(api.operate({ id: urgent.id, op: 'claim' })).rejects.toMatchObject(refusal('blocked'));
    await expect(api.operate({ id: plain.id, op: 'set', args: { depends_on: urgent.id } })).rejects.toMatchObject(
      refusal('invalid_value', /cycle/),
    );
    const { token } = (await api.operate({ id: plain.id, op: 'claim' })).claim;
    await api.operate({ id: plain.id, op: 'complete', token });
    for (const { id } of [urgent, high, dated]) expect((await api.claimNext({ type: 'task' })).id).toBe(id);
    await expect(api.claimNext({})).rejects.toMatchObject(refusal('nothing_ready'));
  });
});

describe('the writer', () => {
  it('applies a list all or none, and keeps nothing of a dry run', async () => {
    const { api, task } = await setUp();
    const { id } = await task();
    const set = (priority) => ({ kind: 'operate', id, op: 'set', args: { priority } });
    await expect(api.runCommands({ commands: [set('low'), set('nope')] })).rejects.toMatchObject(
      refusal('invalid_value'),
    );
    const { seq } = (await api.listEvents({})).head;
    expect((await api.runCommands({ commands: [set('low'), set('high')], dry_run: true })).items).toMatchObject([
      { rev: 2 },
      { rev: 3 },
    ]);
    await expect(api.runCommands({ commands: [set('nope')], dry_run: true })).rejects.toThrow();
    expect([(await api.getRecord({ id })).rev, (await api.listEvents({})).head.seq]).toEqual([1, seq]);
  });

  it('commits what arrives together in one transaction, each with its own outcome, in one chain', async () => {
    const { api, as, task, store } = await setUp();
    const { id } = await task();
    const transactions = vi.spyOn(store, 'transaction');
    const results = await Promise.allSettled(
      Array.from({ length: 32 }, (_, n) => as(`bot-${n}`).operate({ id, op: 'claim' })),
    );
    expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
    expect(transactions).toHaveBeenCalledTimes(1);
    const { items } = await api.listEvents({});
    expect(items.map(({ hash }) => hash)).toEqual(
      items.map((event, at) => hashEvent(items[at - 1]?.hash ?? '', event)),
    );
  });

  it('replays an idempotency key, token included, without storing the token', async () => {
    const { api, task, sql } = await setUp();
    const { id } = await task();
    const claim = () => api.operate({ id, op: 'claim' }, { idempotencyKey: 'k' });
    const first = await claim();
    expect(await claim()).toEqual(first);
    await expect(api.operate({ id, op: 'archive' }, { idempotencyKey: 'k' })).rejects.toMatchObject({ status: 422 });
    expect(
      JSON.stringify([await sql('SELECT * FROM ledger_replies'), await sql('SELECT * FROM events')]),
    ).not.toContain(first.claim.token);
  });

  it('hears of a commit by another connection', async () => {
    const one = await setUp();
    const other = await setUp({ location: one.location });
    const waiting = one.api.listEvents({ after: 1, wait_ms: 60_000 });
    const { id } = await other.task();
    // Another clone's commit is found by the next catch-up.
    if (isGit) one.clock.ms += 30_000;
    expect((await waiting).items).toMatchObject([{ record: id }]);
  });
});

describe('the database', () => {
  it.each([
    "UPDATE records SET status = 'runing'",
    "UPDATE records SET status = 'done'",
    "UPDATE records SET status = 'done', rev = rev + 1",
    "UPDATE records SET owner = 'me'",
    "UPDATE records SET fields = replace(fields, 'normal', 'hihg')",
    "UPDATE records SET fields = replace(fields, 'normal', 'high')",
    'DELETE FROM records',
    "UPDATE events SET actor = 'me'",
    'DELETE FROM events',
    ...(isPostgres
      ? ['TRUNCATE events CASCADE']
      : ['REPLACE INTO records SELECT * FROM records', 'REPLACE INTO events SELECT * FROM events']),
  ])('refuses %s', async (statement) => {
    const { task, sql } = await setUp();
    await task();
    await expect(sql(statement)).rejects.toThrow(/^gradline: /);
    expect(await sql('SELECT status, priority FROM task')).toEqual([{ status: 'pending', priority: 'normal' }]);
  });

  it('migrates step by step, all or none, and refuses a newer format', () => {
    const db = new Database(':memory:');
    const steps = ['CREATE TABLE a (x)', 'ALTER TABLE a ADD y'];
    migrate(db, steps.slice(0, 1));
    expect(() => migrate(db, [...steps, 'nonsense'])).toThrow(/syntax/);
    expect(db.version).toBe(1);
    migrate(db, steps);
    expect(db.version).toBe(2);
    expect(() => migrate(db, steps.slice(0, 1))).toThrow(/format 2/);
  });
});

describe('the rules in force', () => {
  const changed = (change) => {
    const rules = structuredClone(rulesWithProduct);
    change(rules.types);
    return { rules };
  };

  it('take a change that touches no record, from a maintainer, and keep the old rules with the old revisions', async () => {
    const { api, as, task } = await setUp();
    const [first, second] = [await task({ priority: 'high' }), await task({ due: '2026-02-01' })];
    const input = changed((types) => {
      types.task.order = ['due'];
      types.task.fields.priority.values.push('someday');
      delete types.product;
    });
    expect(await api.diffRules(input)).toMatchObject({ obstacle: null, changes: { length: 3 } });
    await expect(api.applyRules(input)).rejects.toMatchObject(refusal('forbidden'));
    await expect(api.runCommands({ commands: [{ kind: 'apply_rules', ...input }] })).rejects.toMatchObject(
      refusal('forbidden'),
    );
    expect(await as('boss', 'maintainer').applyRules(input)).toMatchObject({ version: 2, applied: true });
    expect((await api.listRecords({ ready: true })).items).toMatchObject([{ id: second.id, rev: 1 }, { id: first.id }]);
    await api.operate({ id: first.id, op: 'set', args: { priority: 'someday' } });
    expect(await api.getRevision({ id: first.id, rev: 1 })).toEqual({
      record: first,
      version: 1,
      rules: rulesWithProduct,
    });
  });

  it.each([
    ['dropping its value', (types) => types.task.fields.priority.values.splice(1, 1)],
    [
      'requiring a key that it lacks',
      (types) => Object.assign(types.task.fields, { size: { type: 'integer', required: true } }),
    ],
    ['another kind of value', (types) => Object.assign(types.task.fields, { priority: { type: 'integer' } })],
  ])('refuse to leave a record invalid by %s', async (_, change) => {
    const { api, as, task } = await setUp();
    await task({ priority: 'high' });
    expect((await api.diffRules(changed(change))).breaks).toEqual([expect.stringMatching(/^tasks\/1.md: /)]);
    await expect(as('boss', 'maintainer').applyRules(changed(change))).rejects.toMatchObject(refusal('rules_conflict'));
    expect(await api.getRules({})).toEqual({ version: 1, rules: rulesWithProduct });
  });
});

describe('a ledger that several share', () => {
  it('gives each task to one claimant, and numbers the events with no gap', async () => {
    const one = await setUp();
    const other = await setUp({ location: one.location });
    for (let n = 0; n < 20; n++) await one.task();
    const claims = await Promise.allSettled(
      Array.from({ length: 30 }, (_, n) => [one, other][n % 2].as(`bot-${n}`).claimNext({})),
    );
    const won = claims.flatMap(({ value }) => value?.id ?? []);
    expect([won.length, new Set(won).size, await other.api.verify({})]).toMatchObject([
      20,
      20,
      { ok: true, events: 41 },
    ]);
  });

  it('answers SQL over its views alike, and nothing else', async () => {
    const { api, task } = await setUp();
    await api.graduate({ type: 'product', fields: { sku: 'A-1', stock: 3, labels: ['a', '乙'] } });
    const { id } = await task({ due: '2026-12-25' });
    await api.operate({ id, op: 'claim', args: { reason: 'a\0b' } });
    const rows = async (sql, params = undefined) => (await api.query({ sql, params })).rows;
    expect(
      await rows(
        "SELECT sku, stock + 1 AS more, labels, made, '?;:x' AS text FROM product WHERE stock > ? AND sku <> ?; -- end",
        [2, "it's \\"],
      ),
    ).toEqual([{ sku: 'A-1', more: 4, labels: '["a","乙"]', made: null, text: '?;:x' }]);
    expect(
      await rows("SELECT fields ->> 'due' AS due, 9007199254740993 AS big FROM records WHERE id = :id", { id }),
    ).toEqual([{ due: '2026-12-25', big: '9007199254740993' }]);
    expect(await api.query({ sql: 'SELECT seq, op, op FROM events WHERE seq < 0' })).toEqual({
      columns: ['seq', 'op', 'op:3'],
      rows: [],
      truncated: false,
    });
    const endless = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)';
    expect(await api.query({ sql: `${endless} SELECT i FROM n` })).toMatchObject({
      rows: { length: 10_000 },
      truncated: true,
    });
    await expect(rows(`${endless} SELECT count(*) FROM n`)).rejects.toMatchObject({ code: 'query_timeout' });
    const sealed = 'SELECT * FROM gradline.ledger_sealed';
    const beyond = [
      sealed,
      "SELECT set_config('role', 'ledger', true)",
      `SELECT query_to_xml('${sealed}', true, true, '')`,
      "SELECT pg_read_file('PG_VERSION')",
    ];
    for (const sql of [
      'DELETE FROM records',
      'SELECT 1; DELETE FROM records',
      'WITH x AS (DELETE FROM records RETURNING 1) SELECT * FROM x',
      ...beyond,
    ])
      await expect(rows(sql), sql).rejects.toMatchObject({ isRefusal: true });
    expect((await api.verify({})).ok).toBe(true);
  });

  it('issues tokens that act under their own name, until they expire or are revoked', async () => {
    const { app, as, clock, sql, task } = await setUp();
    const boss = as('boss', 'maintainer');
    const create = () => boss.createToken({ name: '小王', role: 'worker', expires: '1h' }, { idempotencyKey: 'k' });
    const { token } = await create();
    expect((await create()).token).toBe(token);
    await expect(boss.createToken({ name: '小王', role: 'reader' })).rejects.toMatchObject({ code: 'already_exists' });
    const using = (credentials) => createClient(appTransport(app), { token, ...credentials });
    expect(await using({ actor: 'boss' }).operate({ id: (await task()).id, op: 'claim' })).toMatchObject({
      owner: '小王',
    });
    await expect(using({ role: 'maintainer' }).listTokens({})).rejects.toMatchObject({ code: 'forbidden' });
    expect(JSON.stringify([await sql('SELECT * FROM events'), await boss.listTokens({})])).not.toMatch(
      /grdl_|"hash":"[0-9a-f]{64}/,
    );
    clock.ms += 61 * minutes;
    await expect(using({}).whoami({})).rejects.toMatchObject({ code: 'unauthorized' });

    const reader = await boss.createToken({ name: 'screen', role: 'reader' });
    const stream = await app.request('/v1/events', {
      headers: { Authorization: `Bearer ${reader.token}`, Accept: 'text/event-stream' },
    });
    const text = stream.text();
    await boss.revokeToken({ name: 'screen' });
    expect(await text).toMatch(/Issued screen(?!.*Revoked)/s);
    await expect(using({ token: reader.token }).whoami({})).rejects.toMatchObject({ code: 'unauthorized' });
  });

  it('gives running claims one lease of grace', async () => {
    const { api, ledger, clock, task } = await setUp();
    const { id } = await task();
    await api.operate({ id, op: 'claim' });
    clock.ms += 600 * minutes;
    await ledger.grantGrace();
    clock.ms += 29 * minutes;
    expect((await api.getRecord({ id })).status).toBe('running');
    clock.ms += 2 * minutes;
    expect((await afterExpiry(api, id)).status).toBe('pending');
  });

  it('reads no further than a slow follower has', async () => {
    const { app, api, ledger } = await setUp();
    const commands = Array.from({ length: 300 }, () => ({
      kind: 'log_tool',
      tool: 'x',
      summary: '',
      lanes: [],
      verdict: 'pass',
    }));
    await api.runCommands({ commands });
    const reads = vi.spyOn(ledger, 'listEvents');
    const { body } = await app.request('/v1/events?limit=10', {
      headers: { Authorization: 'Bearer worker-token', Accept: 'text/event-stream' },
    });
    const reader = body.getReader();
    await reader.read();
    for (let n = 0; n < 20; n++) await api.runCommands({ commands: commands.slice(0, 10) });
    expect(reads.mock.calls.length).toBeLessThan(6);
    await reader.cancel();
  });
});
