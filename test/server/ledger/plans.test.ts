import { countTokens } from 'gpt-tokenizer';
import { describe, expect, it } from 'vitest';
import { parseConfig } from '../../../watcher/place/config.ts';
import { templateText } from '../../support/ledger.ts';
import { seeded } from '../../support/random.ts';
import { isGit, ledgerUnderTest } from '../../support/stores.ts';

const day = 86_400_000;

async function setUp(change = (text) => text) {
  const opened = await ledgerUnderTest({ rules: parseConfig(change(templateText)).rules });
  const { api } = opened;
  const boss = opened.as('boss', 'maintainer');
  /** Runs operations in turn, with claims that need no token. */
  const run = async (client, id, ...ops) => {
    let record = null;
    for (const step of ops) {
      const [op, args = op === 'claim' ? { lease: 'none' } : {}] = [step].flat();
      record = await client.operate({ id, op, args });
    }
    return record;
  };
  const ready = async (filter = {}) => (await api.listRecords({ ready: true, ...filter })).items.map(({ id }) => id);
  const make = async (fields) => (await opened.task(fields)).id;
  return { ...opened, boss, run, ready, make };
}
const withOperation = (line) => (text) => text.replace('    operations:\n', `$&      ${line}\n`);
const gating = (terms) => (text) => text.replace('to: done, claim: end', `$&, ${terms}`);
const refusal = (code, message = /./) => ({ code, message: expect.stringMatching(message) });

describe('a parent', () => {
  it('is ready once no child is open, and not before', async () => {
    const { api, boss, run, ready, make } = await setUp();
    const parent = await make();
    const [a, b, c] = [await make({ parent }), await make({ parent }), await make({ parent })];
    expect(await ready()).toEqual([a, b, c]);
    await expect(run(api, parent, 'claim')).rejects.toMatchObject(refusal('blocked', /waits for its children/));
    expect((await api.listRecords({})).items.map((one) => one.not_ready)).toEqual([
      expect.stringContaining(a),
      undefined,
      undefined,
      undefined,
    ]);
    await run(api, a, 'claim', 'complete');
    await run(boss, b, 'cancel');
    await run(api, c, 'claim', ['fail', { reason: 'no' }]);
    expect(await ready()).toEqual([]);
    await run(api, c, 'archive');
    expect(await ready()).toEqual([parent]);
    await run(api, c, 'unarchive');
    expect(await ready()).toEqual([]);
    await run(api, c, ['set', { parent: '' }]);
    expect([(await api.claimNext({})).id, (await api.verify({})).ok]).toEqual([parent, true]);
  });

  it('is never satisfied while a child is open, from either side', async () => {
    const { api, boss, run, make, task } = await setUp();
    const parent = await make();
    await run(api, parent, 'claim');
    const child = await make({ parent });
    await expect(run(api, parent, 'complete')).rejects.toMatchObject(refusal('blocked', new RegExp(child)));
    await run(api, child, 'claim', 'complete');
    await run(api, parent, 'complete');
    for (const attempt of [() => task({ parent }), () => run(boss, child, 'reopen'), () => run(boss, child, 'undo')])
      await expect(attempt()).rejects.toMatchObject({ code: 'invalid_value', remedy: { op: 'reopen', id: parent } });
  });

  it('goes back to the queue if its lease lapses into a state that its open child forbids', async () => {
    const { api, clock, make } = await setUp((text) =>
      text.replace('satisfied: [done]', 'satisfied: [done, failed]').replace('max_attempts: 3', 'max_attempts: 1'),
    );
    const parent = await make();
    await api.claimNext({});
    await make({ parent });
    clock.ms += day;
    await make();
    expect(await api.getRecord({ id: parent })).toMatchObject({ status: 'pending', claim: null });
  });

  it('makes a cycle with a dependency that leads back to it', async () => {
    const { api, run, make, task } = await setUp();
    const top = await make();
    const middle = await make({ parent: top });
    const [leaf, after] = [await make({ parent: middle }), await make({ depends_on: top })];
    const cycle = refusal('invalid_value', /cycle|own parent/);
    for (const [id, args] of [
      [leaf, { depends_on: top }],
      [leaf, { depends_on: after }],
      [top, { parent: leaf }],
      [top, { parent: top }],
      [after, { parent: middle }],
      [top, { depends_on: after }],
    ])
      await expect(run(api, id, ['set', args])).rejects.toMatchObject(cycle);
    await expect(task({ parent: middle, depends_on: after })).rejects.toMatchObject(cycle);
    // A parent may name what it waits for anyway, and a child may leave it and then follow it.
    await run(api, top, ['set', { depends_on: middle }]);
    await run(api, leaf, ['set', { parent: '', depends_on: top }]);
  });

  it('follows the rules as they gain and lose the setting', async () => {
    const { boss, ready, make } = await setUp((text) => text.replace(', parent: true', ''));
    const parent = await make();
    const children = [await make({ parent }), await make({ parent })];
    const { rules } = await boss.getRules({});
    await boss.applyRules({ rules: parseConfig(templateText).rules });
    expect(await ready()).toEqual(children);
    await boss.applyRules({ rules });
    expect(await ready()).toEqual([parent, ...children]);
  });

  it('is in the queue exactly when a plain reading says so, whatever happens', async () => {
    const { api, boss, run, ready, make } = await setUp();
    const random = seeded(19);
    const pick = (items) => items[Math.floor(random() * items.length)];
    const ids = [];
    for (let n = 0; n < 6; n++) ids.push(await make());
    for (let step = 0; step < (isGit ? 30 : 250); step++) {
      const links = [
        ['set', { parent: pick(ids) }],
        ['set', { parent: '' }],
        ['set', { depends_on: pick(ids) }],
        ['set', { depends_on: '' }],
      ];
      const op = pick([
        ...links,
        links[0],
        'claim',
        'complete',
        'release',
        'cancel',
        'reopen',
        'archive',
        'unarchive',
        'unarchive',
        'undo',
      ]);
      await run(boss, pick(ids), op).catch((problem) => expect(problem.isRefusal).toBe(true));
      const all = await Promise.all(ids.map((id) => api.getRecord({ id })));
      const isOpen = ({ archived, status }) => !archived && !['done', 'cancelled'].includes(status);
      const hasOpenChild = ({ id }) => all.some((other) => other.fields.parent === id && isOpen(other));
      const isFree = ({ fields }) => fields.depends_on.every((id) => all[ids.indexOf(id)].status === 'done');
      const expected = all.filter(
        (one) => !one.archived && one.status === 'pending' && isFree(one) && !hasOpenChild(one),
      );
      expect(await ready()).toEqual(expected.map(({ id }) => id));
      expect(all.filter((one) => one.status === 'done' && hasOpenChild(one))).toEqual([]);
    }
  });
});

describe('the queue', () => {
  it("skips what is someone else's, starts later, or is about to be cancelled", async () => {
    const { api, as, boss, clock, run, ready, make } = await setUp();
    const [kims, later, doomed, free] = [
      await make({ assignee: '@Kim' }),
      await make({ start: '2026-01-03' }),
      await make(),
      await make(),
    ];
    const { approval } = (await run(api, doomed, 'cancel').catch((problem) => problem)).subject;
    expect(await ready()).toEqual([kims, free]);
    expect((await api.listRecords({})).items.map((one) => one.not_ready)).toEqual([
      undefined,
      'does not start before 2026-01-03',
      `awaits the approval of cancel (${approval})`,
      undefined,
    ]);
    await expect(run(api, later, 'claim')).rejects.toMatchObject({
      code: 'blocked',
      remedy: { op: 'set', args: { start: '' } },
    });
    const next = async (client) => (await client.claimNext({ lease: 'none' })).id;
    expect(await next(api)).toBe(free);
    await expect(next(api)).rejects.toMatchObject({ code: 'nothing_ready' });
    expect(await next(as('kim'))).toBe(kims);
    await run(boss, approval, 'deny');
    expect(await next(api)).toBe(doomed);
    clock.ms += 3 * day;
    expect(await next(api)).toBe(later);
  });

  it('keeps back what its holder has asked to cancel, and says whose the rest is', async () => {
    const { api, run, ready, make } = await setUp();
    const [id, kims] = [await make(), await make({ assignee: 'Kim' })];
    await run(api, id, 'claim', 'cancel').catch((problem) => expect(problem.code).toBe('needs_approval'));
    await run(api, id, 'release');
    expect([await ready(), await ready({ where: { assignee: ['@kim'] } })]).toEqual([[kims], [kims]]);
    await expect(api.claimNext({})).rejects.toThrow('What is ready is assigned to “Kim”');
    expect((await api.getReport({})).needs_you).toMatchObject([{ why: expect.stringContaining('cannot be approved') }]);
  });

  it('is filtered by values, in pages, and a misspelt filter is refused', async () => {
    const { api, ready, make } = await setUp();
    const epic = await make();
    const ids = [];
    for (const labels of [['a'], ['a', 'b'], [], ['b', '中文'], ['a', 'b']])
      ids.push(await make({ labels, parent: epic }));
    expect(await ready({ where: { labels: ['a', 'b'] } })).toEqual([ids[1], ids[4]]);
    expect(await ready({ where: { Labels: [''], parent: ['Task 1'], priority: ['Normal'] } })).toEqual([ids[2]]);
    const first = await api.listRecords({ where: { labels: ['b'] }, limit: 2 });
    const rest = await api.listRecords({ where: { labels: ['b'] }, cursor: first.next });
    expect([...first.items, ...rest.items].map(({ id }) => id)).toEqual([ids[1], ids[3], ids[4]]);
    expect((await api.claimNext({ where: { labels: ['中文'] } })).id).toBe(ids[3]);
    for (const where of [{ lables: ['a'] }, { status: ['runing'] }, { parent: ['Nothing'] }])
      await expect(api.listRecords({ where })).rejects.toMatchObject({ isRefusal: true });
  });
});

describe('set', () => {
  const withPoints = (text) => text.replace('due: { type: date }', '$&\n      points: { type: number, min: 0 }');

  it('adds to lists and numbers and takes from them, and loses no concurrent change', async () => {
    const { api, run, make } = await setUp(withPoints);
    const [id, other] = [await make({ labels: ['old'] }), await make()];
    const labels = ['a', 'b', 'c', 'd'];
    await Promise.all(labels.map((label) => run(api, id, ['set', { 'labels+': label, 'points+': '0.1' }])));
    const { fields } = await run(api, id, [
      'set',
      { 'labels-': 'old,none', 'labels+': 'a', 'depends_on+': 'tasks/2.md' },
    ]);
    expect([fields.labels.toSorted(), fields.points, fields.depends_on]).toEqual([labels, 0.4, [other]]);
    expect((await run(api, id, ['set', { 'depends_on-': 'tasks/2.md' }])).fields.depends_on).toEqual([]);
    for (const args of [{ 'points-': 1 }, { 'priority+': 'high' }, { 'labels+': '' }, { 'status+': 'done' }])
      await expect(run(api, id, ['set', args])).rejects.toMatchObject({ code: 'invalid_value' });
  });

  it('changes all that match, or none, and once for a key', async () => {
    const { api, make } = await setUp(withPoints);
    for (const points of [5, 1]) await make({ labels: 'x', points });
    await make({ points: 9 });
    const points = async () => (await api.listRecords({})).items.map(({ fields }) => fields.points);
    const take = (amount, idempotencyKey = undefined) =>
      api.setWhere({ where: { labels: ['x'] }, args: { 'points-': amount } }, { idempotencyKey });
    await expect(take(2)).rejects.toMatchObject(refusal('invalid_value', /Nothing was changed/));
    expect(await points()).toEqual([5, 1, 9]);
    expect([(await take(1, 'k')).items.length, (await take(1, 'k')).items.length, await points()]).toEqual([
      2,
      2,
      [4, 0, 9],
    ]);
  });
});

describe('a briefing', () => {
  it('has the comments, which make no revision, and the reason that still stands', async () => {
    const { api, as, run, make } = await setUp();
    const id = await make();
    const brief = () => api.getBriefing({ id });
    expect((await run(as('kim'), id, ['comment', { text: ' Mind the 逗号\n' }])).rev).toBe(1);
    await expect(run(api, id, ['comment', { text: ' ' }])).rejects.toMatchObject({ code: 'invalid_value' });
    await run(api, id, 'claim', ['fail', { reason: 'no disk' }], 'retry');
    await run(as('boss', 'maintainer'), id, 'undo');
    expect(await brief()).toMatchObject({ reason: 'no disk', earlier_reasons: [] });
    await run(api, id, 'undo', 'claim');
    expect(await brief()).toMatchObject({ reason: 'no disk', comments: [{ actor: 'kim', text: 'Mind the 逗号' }] });
    await run(api, id, ['submit', { evidence: 'https://example.com/1' }]);
    expect(await brief()).toMatchObject({ reason: null, finished: { by: 'bot' } });
    await expect(run(api, id, 'accept')).rejects.toMatchObject({ code: 'forbidden' });
    await run(as('kim'), id, ['return', { reason: 'no tests' }]);
    await run(as('bot-2'), id, 'claim');
    expect(await brief()).toMatchObject({ reason: 'no tests', earlier_reasons: [{ op: 'fail', reason: 'no disk' }] });
    await run(as('bot-2'), id, ['submit', { evidence: 'https://example.com/2' }]);
    await run(as('kim'), id, 'accept');
    expect((await brief()).finished).toMatchObject({
      by: 'bot-2',
      accepted_by: 'kim',
      evidence: [{ ref: 'https://example.com/2' }],
    });
    expect((await api.verify({})).ok).toBe(true);
  });

  it("leaves a type's own comment, undo and unarchive as they were", async () => {
    const own = ['comment', 'undo', 'unarchive'].map((op) => `${op}: { from: [pending, blocked], to: blocked }`);
    const { api, run, make } = await setUp(withOperation(own.join('\n      ')));
    const id = await make();
    expect(await run(api, id, 'comment', 'undo', 'unarchive')).toMatchObject({ status: 'blocked', rev: 4 });
    expect((await api.getBriefing({ id })).comments).toEqual([]);
  });
});

it('keeps a gate shut for every caller who has no findings, or bad ones', async () => {
  const { api, boss, run, make } = await setUp(
    (text) => `checks: { test: 'true' }\n${gating('needs: [evidence, ticked], checks: [test]')(text)}`,
  );
  const id = await make();
  await run(boss, id, 'claim');
  const [good, bad] = [true, false].map((passed) => ({ passed, output: 'The words.' }));
  const complete = (gates, args = { evidence: 'https://example.com' }) =>
    boss.operate({ id, op: 'complete', args, gates });
  const all = { ticked: good, checks: { test: good } };
  await expect(complete(all, {})).rejects.toMatchObject({
    code: 'invalid_value',
    hint: expect.stringContaining('--evidence'),
  });
  await expect(complete(undefined)).rejects.toMatchObject(refusal('checks_failed', /only a workspace can tell/));
  await expect(complete({ ...all, ticked: bad })).rejects.toMatchObject(refusal('checks_failed', /ticked. The words/));
  await expect(complete({ ...all, checks: { other: good } })).rejects.toMatchObject(
    refusal('checks_failed', /check test/),
  );
  expect((await api.listEvents({ refused: true })).items).toHaveLength(4);
  expect((await complete(all)).status).toBe('done');
});

describe('undo', () => {
  it('reverses the last change by a new event, and twice is a redo', async () => {
    const { api, run, make } = await setUp();
    const id = await make({ labels: 'a' });
    await expect(run(api, id, 'undo')).rejects.toMatchObject({ code: 'illegal_transition', remedy: { op: 'archive' } });
    expect(await run(api, id, ['set', { labels: 'b' }], ['comment', { text: 'x' }], 'undo')).toMatchObject({
      rev: 3,
      fields: { labels: ['a'] },
    });
    expect((await run(api, id, 'undo')).fields.labels).toEqual(['b']);
    expect(await run(api, id, 'archive', 'undo')).toMatchObject({ archived: false });
    expect(await run(api, id, 'claim', 'undo')).toMatchObject({ status: 'pending', owner: null, claim: null });
    expect((await api.verify({})).ok).toBe(true);
  });

  it('needs the rights that the way back needs', async () => {
    const { api, as, boss, run, make } = await setUp();
    const id = await make();
    const { claim } = await api.operate({ id, op: 'claim' });
    await expect(run(as('other'), id, 'undo')).rejects.toMatchObject({ code: 'not_holder' });
    await api.operate({ id, op: 'complete', token: claim.token });
    const { code, subject } = await run(api, id, 'undo').catch((problem) => problem);
    expect(code).toBe('needs_approval');
    await run(boss, subject.approval, 'approve');
    expect(await api.getRecord({ id })).toMatchObject({ status: 'running', owner: 'bot', claim: { fence: 4 } });
    await expect(api.operate({ id, op: 'complete', token: claim.token })).rejects.toMatchObject({ code: 'not_holder' });
    await run(boss, id, 'release');
    expect((await run(boss, id, 'undo')).claim.token).toBeUndefined();
  });

  it('is no way round the queue or the rules', async () => {
    const { api, boss, run, make } = await setUp();
    const id = await make({ priority: 'low' });
    await run(api, id, 'claim', 'release');
    await make({ parent: id });
    await expect(run(api, id, 'undo')).rejects.toMatchObject({ code: 'blocked' });
    await run(api, id, ['set', { priority: 'high' }]);
    await boss.applyRules({ rules: parseConfig(templateText.replace(', low]', ']')).rules });
    await expect(run(api, id, 'undo')).rejects.toMatchObject({ code: 'invalid_value' });
  });

  it('is no way round a gate', async () => {
    const { api, boss, run, make } = await setUp((text) =>
      gating('needs: [evidence]')(text).replace('to: pending, lanes: [high-risk]', 'to: pending'),
    );
    const id = await make();
    await run(api, id, 'claim', ['complete', { evidence: 'https://example.com' }], 'reopen');
    await expect(run(api, id, 'undo')).rejects.toMatchObject({ code: 'forbidden' });
    expect((await run(boss, id, 'undo')).status).toBe('done');
  });
});

describe('archiving', () => {
  it('names what it leaves stuck, ends requests for approval, and can be taken back', async () => {
    const { api, run, ready, make } = await setUp();
    const id = await make();
    const waiter = await make({ depends_on: id });
    await run(api, id, 'claim');
    const { approval } = (await run(api, id, 'cancel').catch((problem) => problem)).subject;
    await run(api, id, 'archive');
    expect([(await api.getRecord({ id: approval })).status, (await api.getBriefing({ id })).stuck]).toMatchObject([
      'expired',
      [{ id: waiter }],
    ]);
    await expect(run(api, id, 'claim')).rejects.toMatchObject({ remedy: { op: 'unarchive' } });
    await expect(run(api, waiter, 'claim')).rejects.toMatchObject({ remedy: { args: { 'depends_on-': id } } });
    expect(await run(api, id, 'unarchive')).toMatchObject({ status: 'pending', archived: false });
    expect(await ready()).toEqual([id]);
    await run(api, id, 'archive');
    await api.graduate({ type: 'task', path: 'tasks/1.md', fields: { status: 'pending' } });
    await expect(run(api, id, 'unarchive')).rejects.toMatchObject({ code: 'already_exists' });
  });

  it.each([
    ['lanes: [high-risk]', 'needs_approval'],
    ['role: maintainer', 'forbidden'],
  ])('takes %s, and so does the way back', async (terms, code) => {
    const { api, boss, run, make } = await setUp(withOperation(`archive: { ${terms} }`));
    const id = await make();
    await expect(run(api, id, 'archive')).rejects.toMatchObject({ code });
    await run(boss, id, 'archive');
    for (const op of ['unarchive', 'undo']) await expect(run(api, id, op)).rejects.toMatchObject({ code });
  });
});

it('shows a plan with its progress, and reports how all of it stands', async () => {
  const { api, boss, clock, run, make } = await setUp();
  const old = await make();
  await run(api, old, 'claim', 'complete');
  clock.ms += 2 * day;
  const top = await make();
  const phase = await make({ parent: top });
  const ids = {};
  for (const name of ['done', 'review', 'blocked', 'dropped', 'running', 'next'])
    ids[name] = await make({ parent: phase });
  ids.orphan = await make({ parent: top, depends_on: ids.dropped });
  await run(api, ids.done, 'claim', 'complete');
  await run(api, ids.review, 'claim', 'submit');
  await run(api, ids.blocked, ['block', { reason: 'needs a key' }]);
  await run(boss, ids.dropped, 'cancel');
  await run(api, ids.running, 'claim');
  const { approval } = (await run(api, old, 'reopen').catch((problem) => problem)).subject;

  const { items } = await api.getTree({ id: top });
  expect(items.map(({ depth }) => depth)).toEqual([0, 1, 2, 2, 2, 2, 2, 2, 1]);
  expect([items[0].progress, items[1].progress, items[8].not_ready]).toEqual([
    { done: 1, total: 7 },
    { done: 1, total: 5 },
    `waits for ${ids.dropped} (cancelled)`,
  ]);
  expect(await api.getReport({})).toMatchObject({
    done: [{ id: ids.done, finished: { by: 'bot' } }],
    needs_you: [{ id: ids.review }, { id: approval }],
    stuck: [{ id: ids.blocked, why: 'needs a key' }, { id: ids.orphan }],
    at_work: [{ id: ids.running, owner: 'bot' }],
    next: [{ id: ids.next }],
  });
  const since = new Date(0).toISOString();
  expect((await api.getReport({ since })).done.map(({ id }) => id)).toEqual([old, ids.done]);
  const recent = await api.listEvents({ since: new Date(clock.ms).toISOString(), op: 'complete' });
  expect(recent.items.map(({ record }) => record)).toEqual([ids.done]);
});

it("primes an agent within its budget, with its own claims first and no one else's work", async () => {
  const { api, as, run, make } = await setUp();
  const [mine, theirs, kims, next] = [await make(), await make(), await make({ assignee: 'kim' }), await make()];
  await run(api, mine, 'claim', ['fail', { reason: '磁盘满了'.repeat(200) }], 'retry', 'claim');
  await run(as('other'), theirs, 'claim');
  const { text } = await api.prime({});
  expect([mine, next, '磁盘满了', 'submit', theirs, kims].map((part) => text.includes(part))).toEqual([
    true,
    true,
    true,
    true,
    false,
    false,
  ]);
  for (const tokens of [50, 200, 1500]) {
    const cut = (await api.prime({ tokens })).text;
    expect([countTokens(cut) <= tokens, cut.includes(mine)]).toEqual([true, true]);
  }
});

it.each([
  ['parent: { type: ref, parent: true }', 'parent: { type: string, parent: true }', /a parent is one ref/],
  ['start: { type: date,', 'start: { type: string,', /only a date/],
  ['to: done, claim: end', 'to: done, claim: end, checks: [tset]', /no check tset/],
  ['claim: take', 'claim: take, needs: [ticked]', /queue cannot pass a gate/],
  ['retry: { from: [failed], to: pending }', 'retry: { role: worker }', /needs from and to/],
  ['retry:', 'archive:', /has no from/],
  ['\ntypes:', '\non: { a: { to: faild, run: x } }\ntypes:', /no state “faild”.*failed/],
  ['\ntypes:', '\non: { a: { to: failed } }\ntypes:', /either run or url/],
])('refuses rules that have %s turned into %s', (from, to, message) => {
  expect(() => parseConfig(templateText.replace(from, to))).toThrow(message);
});
