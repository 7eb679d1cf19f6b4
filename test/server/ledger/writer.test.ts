import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { openLedger, tokens } from '../../support/ledger.ts';
import { tempFolder } from '../../support/space.ts';

const context = (actor, more = {}) => ({ caller: { actor, role: 'worker', via: 'http' }, ...more });
const draft = { type: 'task', title: '', fields: { status: 'pending' } };
const times = (count, work) => Promise.all(Array.from({ length: count }, (_, n) => work(n)));

it('answers each of a crowd as if it were alone: claims, refusals and repeats', async () => {
  const { ledger } = await openLedger({ path: join(tempFolder(), 'ledger.db') });
  await times(40, () => ledger.graduate(draft, context('filler')));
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
  expect(await ledger.verify()).toMatchObject({ ok: true, events: head.seq + 42 });
});

it('commits what is waiting before it closes', async () => {
  const path = join(tempFolder(), 'ledger.db');
  const { ledger } = await openLedger({ path });
  const last = times(20, () => ledger.graduate(draft, context('late')));
  await ledger.close();
  await last;
  expect(await (await openLedger({ path })).ledger.verify()).toMatchObject({ ok: true, records: 20 });
});

it('acknowledges nothing that it writes into a deleted file', async () => {
  const { ledger, task } = await openLedger({ path: join(tempFolder(), 'ledger.db') });
  await task();
  rmSync(ledger.store.location);
  await expect(ledger.claimNext({}, context('bot'))).rejects.toMatchObject({ code: 'no_ledger' });
});

it('refuses a number that JSON would store as null', async () => {
  const { app, task } = await openLedger();
  const headers = { Authorization: `Bearer ${tokens.worker}`, 'Content-Type': 'application/json' };
  const body = '{"args": {"due": 1e999}}';
  const response = await app.request(`/v1/records/${(await task()).id}/ops/set`, { method: 'POST', headers, body });
  expect(await response.json()).toMatchObject({ status: 422, detail: 'A number in the body is too large.' });
});

it('gives ids that a short prefix tells apart, also in a large ledger', async () => {
  const { ledger } = await openLedger();
  const commands = Array(1000).fill({ kind: 'graduate', ...draft });
  for (let batch = 0; batch < 2; batch++) {
    const ids = (await ledger.runCommands({ commands }, context('bot'))).items.map(({ id }) => id);
    expect(new Set(ids).size).toBe(1000);
    expect(new Set(ids.map((id) => id.slice(0, 8))).size).toBeGreaterThan(900);
  }
});
