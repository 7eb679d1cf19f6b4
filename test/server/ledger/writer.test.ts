import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { canonicalJson } from '../../../schemas/model/json.ts';
import { recordJson } from '../../../schemas/model/record.ts';
import { Secret } from '../../../server/ledger/commands/secret.ts';
import { Ledger } from '../../../server/ledger/ledger.ts';
import { WriterThread } from '../../../server/ledger/writer-thread.ts';
import { openLedger, tokens } from '../../support/ledger.ts';
import { until } from '../../support/processes.ts';
import { tempFolder } from '../../support/space.ts';

const context = (actor, more = {}) => ({ caller: { actor, role: 'worker', via: 'http' }, ...more });
const draft = { type: 'task', title: '', fields: { status: 'pending' } };
const times = (count, work) => Promise.all(Array.from({ length: count }, (_, n) => work(n)));

const ledgerOn = (store, startThread) =>
  new Ledger({ store, secret: new Secret('secret'), now: () => new Date(), random: Math.random, startThread });

/** A ledger whose writer has been kept busy until it has started a thread on `threadPath`. */
async function crowded(threadPath = undefined) {
  const path = join(tempFolder(), 'ledger.db');
  const { store } = await openLedger({ path });
  const threads = [];
  const startThread = () => threads[threads.push(new WriterThread({ path: threadPath ?? path, key: 'secret' })) - 1];
  const ledger = ledgerOn(store, startThread);
  onTestFinished(() => ledger.close());
  while (threads.length === 0) await times(16, () => ledger.graduate(draft, context('filler')));
  await until(() => threads[0].state !== 'starting');
  return { ledger, thread: threads[0] };
}

it('answers from its second thread as from its own: claims, refusals, repeats and failures', async () => {
  const { ledger, thread } = await crowded();
  expect(thread.state).toBe('ready');
  const { head } = await ledger.listEvents({ limit: 1 }, {});
  const woken = ledger.listEvents({ after: head.seq, limit: 1, wait_ms: 60_000 }, {});
  const claims = await times(40, (n) => ledger.claimNext({}, context(`bot-${n}`)));
  expect([new Set(claims.map(({ id }) => id)).size, (await woken).items.length]).toEqual([40, 1]);
  const [{ id, claim }] = claims;
  const complete = (token, more) => ledger.operate({ id, op: 'complete', args: {}, token }, context('bot-0', more));
  await expect(complete('wrong')).rejects.toMatchObject({ code: 'not_holder' });
  const done = await complete(claim.token, { idempotencyKey: 'k' });
  expect(await complete(claim.token, { idempotencyKey: 'k' })).toEqual(done);
  expect(await ledger.getRecord({ id })).toEqual(done);

  const last = times(20, () => ledger.graduate(draft, context('late')));
  await thread.close();
  await last;
  expect(await ledger.verify()).toMatchObject({ ok: true, events: head.seq + 62 });
});

it('acknowledges nothing that its thread writes into a deleted file', async () => {
  const { ledger } = await crowded();
  rmSync(ledger.store.location);
  await expect(ledger.claimNext({}, context('bot'))).rejects.toMatchObject({ code: 'no_ledger' });
});

it('goes on by itself if the thread cannot start', async () => {
  const { ledger, thread } = await crowded(join(tempFolder(), 'missing.db'));
  expect([thread.state, (await ledger.claimNext({}, context('bot'))).status]).toEqual(['ended', 'running']);
});

it('goes on by itself if no thread can be made', async () => {
  const { store } = await openLedger();
  let tries = 0;
  const startThread = () => {
    tries++;
    throw new Error('Out of threads');
  };
  const ledger = ledgerOn(store, startThread);
  let made = 0;
  while (tries < 2) made += (await times(16, () => ledger.graduate(draft, context('filler')))).length;
  expect(await ledger.verify()).toMatchObject({ ok: true, records: made });
});

it('refuses a number that JSON could not carry to the thread', async () => {
  const { app, task } = await openLedger();
  const headers = { Authorization: `Bearer ${tokens.worker}`, 'Content-Type': 'application/json' };
  const body = '{"args": {"due": 1e999}}';
  const response = await app.request(`/v1/records/${(await task()).id}/ops/set`, { method: 'POST', headers, body });
  expect(await response.json()).toMatchObject({ status: 422, detail: 'A number in the body is too large.' });
});

it('gives ids that are made together one stem, but only in a large ledger', async () => {
  const { ledger } = await openLedger();
  const stemsOf = async (count) => {
    const { items } = await ledger.runCommands(
      { commands: Array(count).fill({ kind: 'graduate', ...draft }) },
      context('bot'),
    );
    expect(new Set(items.map(({ id }) => id)).size).toBe(count);
    return new Set(items.map(({ id }) => id.slice(0, 8))).size;
  };
  expect(await stemsOf(1000)).toBeGreaterThan(900);
  expect(await stemsOf(640)).toBeLessThanOrEqual(10);
});

it('writes a record by its known keys just as any other JSON', async () => {
  const { api, task } = await openLedger();
  const { id } = await task({ due: '2026-12-25' });
  await api.operate({ id, op: 'claim' });
  const record = { ...(await api.getRecord({ id })), title: '"账\\本"\n\u2028\ud800' };
  expect(recordJson(record)).toBe(canonicalJson(record));
});
