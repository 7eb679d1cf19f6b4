import { describe, expect, it } from 'vitest';
import { parseConfig } from '../../../watcher/place/config.ts';
import { templateText } from '../../support/ledger.ts';
import { afterExpiry, leaseGranted, ledgerUnderTest } from '../../support/stores.ts';

async function setUp(change = (text) => text) {
  const opened = await ledgerUnderTest({ rules: parseConfig(change(templateText)).rules });
  const boss = opened.as('boss', 'maintainer');
  const ask = (id, op, rest = {}) =>
    opened.api.operate({ id, op, ...rest }).catch((problem) => problem.subject.approval);
  return { ...opened, boss, ask };
}
const withLaneField = (text) =>
  text.replace('due: { type: date }', 'due: { type: date }\n      lanes: { type: string, list: true }');

describe('approvals', () => {
  it('hold a high-risk operation until a maintainer approves it, once, in one transaction', async () => {
    const { api, boss, ask, task } = await setUp();
    const { id } = await task();
    const approval = await ask(id, 'cancel', { args: { reason: 'obsolete' } });
    expect([
      await ask(id, 'cancel', { args: { reason: 'obsolete' } }),
      (await api.listRecords({})).items,
    ]).toMatchObject([approval, [{ id, status: 'pending', rev: 1 }]]);
    for (const op of ['approve', 'deny', 'expire', 'heartbeat', 'archive', 'takeover'])
      await expect(api.operate({ id: approval, op })).rejects.toMatchObject({ isRefusal: true });
    await expect(boss.operate({ id: approval, op: 'approve', args: { op: 'reopen' } })).rejects.toThrow(/fixed/);
    await expect(api.graduate({ type: 'approval', fields: { status: 'pending' } })).rejects.toMatchObject({
      code: 'forbidden',
    });

    await boss.operate({ id: approval, op: 'approve' });
    expect((await api.listEvents({})).items.slice(-2)).toMatchObject([
      { op: 'approve', actor: 'boss', record: approval },
      {
        op: 'cancel',
        actor: 'bot',
        role: 'worker',
        reason: 'obsolete',
        args: { approval, approved_by: 'boss' },
        after: { status: 'cancelled' },
      },
    ]);
    await expect(boss.operate({ id: approval, op: 'approve' })).rejects.toMatchObject({ code: 'illegal_transition' });
    expect((await api.verify({})).ok).toBe(true);
  });

  it.each([
    [
      'the record has changed',
      ({ api }, id) => api.operate({ id, op: 'set', args: { priority: 'low' } }),
      'stale_revision',
      'pending',
    ],
    [
      'it has expired',
      ({ clock }) => Object.assign(clock, { ms: clock.ms + 25 * 3_600_000 }),
      'illegal_transition',
      'expired',
    ],
    [
      'it was denied',
      ({ boss }, _, approval) => boss.operate({ id: approval, op: 'deny' }),
      'illegal_transition',
      'denied',
    ],
  ])('cannot be given once %s', async (_, spoil, code, status) => {
    const opened = await setUp();
    const { api, boss, ask, task } = opened;
    const { id } = await task();
    const approval = await ask(id, 'cancel');
    await spoil(opened, id, approval);
    await expect(boss.operate({ id: approval, op: 'approve' })).rejects.toMatchObject({ code });
    expect([(await api.getRecord({ id })).status, (await api.getRecord({ id: approval })).status]).toEqual([
      'pending',
      status,
    ]);
  });

  it('are not asked for what would be refused anyway, and carry the claim of whoever asked', async () => {
    const { api, boss, ask, task } = await setUp(
      (text) =>
        `${text.replace('to: done, claim: end', 'to: done, claim: end, lanes: [low-risk, release]')}lanes:\n  release: { policy: approve, expires: 5m }\n`,
    );
    const { id } = await task();
    const { token } = (await api.operate({ id, op: 'claim' })).claim;
    expect([await ask(id, 'reopen'), await ask(id, 'complete')]).toEqual([undefined, undefined]);
    const approval = await ask(id, 'complete', { token });
    expect((await api.listRecords({ type: 'approval' })).items).toMatchObject([
      { id: approval, claim: { lease_ms: 300_000 } },
    ]);
    await boss.operate({ id: approval, op: 'approve' });
    expect((await api.getRecord({ id })).status).toBe('done');
  });
});

describe('lanes', () => {
  it('serve interactive work first, and background work at least every tenth time', async () => {
    const { api, task } = await setUp(withLaneField);
    const background = [await task({ lanes: 'background', priority: 'urgent' }), await task({ lanes: 'background' })];
    for (let n = 0; n < 25; n++) await task({ lanes: ['background', 'interactive'], priority: 'low' });
    expect((await api.listRecords({ ready: true })).items.slice(-2)).toEqual(background);
    const order = [];
    for (let n = 0; n < 27; n++) order.push((await api.claimNext({})).id);
    expect(background.map(({ id }) => order.indexOf(id))).toEqual([9, 19]);
  });

  it("rank whole types by their claim's lanes, as soon as the rules say so", async () => {
    const chore =
      '  chore:\n    files: chores/*.md\n    line: { field: status }\n    states: [open, busy]\n    operations:\n      claim: { from: [open], to: busy, claim: take, lanes: [mine] }\nlanes:\n  mine: { urgency: background }\n';
    const { api, boss, task } = await setUp((text) => text + chore);
    const first = await api.graduate({ type: 'chore', fields: { status: 'open' } });
    const second = await task();
    const next = async () => (await api.runCommands({ commands: [{ kind: 'claim_next' }], dry_run: true })).items[0].id;
    expect(await next()).toBe(second.id);
    await boss.applyRules({ rules: parseConfig(templateText + chore.replace('background', 'interactive')).rules });
    expect(await next()).toBe(first.id);
  });

  it('set the lease and the attempts, the strictest of each', async () => {
    const { api, task, clock } = await setUp(
      (text) =>
        `${withLaneField(text)}lanes:\n  quick: { lease: 1m, max_attempts: 5 }\n  once: { lease: 2h, max_attempts: 1 }\n`,
    );
    const { id } = await task({ lanes: ['quick', 'once'] });
    expect((await api.claimNext({})).claim.lease_ms).toBe(leaseGranted(60_000));
    clock.ms += leaseGranted(60_000) + 1000;
    expect((await afterExpiry(api, id)).status).toBe('failed');
  });

  it('must exist, so that a typo cannot lower a risk', () => {
    expect(() => parseConfig(templateText.replace('[high-risk]', '[hihg-risk]'))).toThrow(/Did you mean high-risk/);
  });
});

describe('a commit trailer', () => {
  const asking = (id, ...ops) => {
    const trailer = {
      text: ops.join('; '),
      commit: 'c',
      author: 'Ann',
      written_at: '2025-01-01T00:00:00Z',
      is_new: true,
    };
    return { commands: [{ kind: 'request', id, steps: ops.map((op) => ({ op })), trailer }] };
  };

  it('has a worker’s rights whoever passes it on, and its author’s name if a maintainer does', async () => {
    const { api, boss, task } = await setUp();
    const [first, second] = [await task(), await task()];
    await expect(boss.runCommands(asking(first.id, 'cancel'))).rejects.toMatchObject({ code: 'needs_approval' });
    await api.runCommands(asking(second.id, 'claim'));
    expect((await api.listEvents({})).items.slice(-2)).toMatchObject([
      { op: 'cancel', actor: 'Ann', role: 'worker', outcome: 'refused' },
      { op: 'claim', actor: 'bot', args: { ledger_trailer: { author: 'Ann' } } },
    ]);
  });

  it('runs once among rivals, and is remembered longer than an idempotency key', async () => {
    const { api, boss, task, clock } = await setUp();
    const { id } = await task();
    const answers = await Promise.all([api, boss, api].map((one) => one.runCommands(asking(id, 'claim', 'complete'))));
    expect(answers.filter(({ items }) => items[0]).length).toBe(1);
    await boss.operate({ id, op: 'reopen' });
    clock.ms += 30 * 86_400_000;
    expect(await api.runCommands(asking(id, 'claim', 'complete'))).toEqual({ items: [null] });
    expect([(await api.getRecord({ id })).status, (await api.verify({})).ok]).toEqual(['pending', true]);
  });
});
