// The ledger over HTTP on loopback: durable and audited operations, and their way to followers.
import { once } from 'node:events';
import { closeSync, fsyncSync, openSync, rmSync, writeSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { gradline, ms, msOf, percentile, report, scratch, watching } from './tools.mjs';

const clients = 32;
const pairs = 10_000;
const rounds = 5;
const floorPerSecond = 2500;

/** One request at a time on one connection. Node's own client would take more of the two cores than the server does. */
async function lightClient({ url, token }, actor) {
  const { port, host } = new URL(url);
  const socket = connect(port, '127.0.0.1').setNoDelay().setEncoding('latin1');
  await once(socket, 'connect');
  let [received, settle] = ['', null];
  socket.on('data', (chunk) => {
    received += chunk;
    const start = received.indexOf('\r\n\r\n') + 4;
    if (start < 4 || received.length - start < Number(/content-length: (\d+)/i.exec(received)[1])) return;
    settle(
      received.startsWith('HTTP/1.1 200') ? JSON.parse(received.slice(start)) : Promise.reject(new Error(received)),
    );
    received = '';
  });
  const head = `HTTP/1.1\r\nHost: ${host}\r\nAuthorization: Bearer ${token}\r\nGradline-Actor: ${actor}\r\nContent-Type: application/json\r\nContent-Length:`;
  const post = (path, body) =>
    new Promise((resolve) => {
      settle = resolve;
      socket.write(`POST ${path} ${head} ${body.length}\r\n\r\n${body}`);
    });
  return { post, close: () => socket.destroy() };
}

async function fill(server, count) {
  for (let made = 0; made < count; made += 5000) {
    const commands = Array.from({ length: Math.min(5000, count - made) }, (_, n) => ({
      kind: 'graduate',
      type: 'task',
      title: `Task ${made + n}`,
      fields: { status: 'pending' },
    }));
    await server.post('/v1/commands', { commands });
  }
}

/** Operations a second; a claim and its completion are two. */
async function rateOf(server) {
  const all = await Promise.all(Array.from({ length: clients }, (_, n) => lightClient(server, `bot-${n}`)));
  let left = pairs;
  const work = async ({ post, close }) => {
    while (left-- > 0) {
      const { id, claim } = await post('/v1/claims', '{"type":"task"}');
      await post(`/v1/records/${id}/ops/complete`, `{"token":"${claim.token}"}`);
    }
    close();
  };
  return (2000 * pairs) / (await msOf(() => Promise.all(all.map(work))));
}

async function serving(count, work, command = 'serve') {
  const root = join(scratch, 'ledger');
  await gradline(scratch, 'init', root);
  const filled = async (server) => fill(server, count).then(() => work(server));
  return watching(root, filled, command).finally(() => rmSync(root, { recursive: true }));
}

/** The rate of each round on one server, which has `count` records and gets new ones for each round. */
function ratesOf(count, command) {
  const allRounds = async (server) => {
    const rates = [];
    for (let round = 0; round < rounds; round++) {
      if (round > 0) await fill(server, pairs);
      rates.push(await rateOf(server));
    }
    return rates;
  };
  return serving(count, allRounds, command);
}

/** What each group of operations pays. */
function syncMs() {
  const [fd, page, count] = [openSync(join(scratch, 'sync'), 'w'), Buffer.alloc(4096), 500];
  const start = performance.now();
  for (let n = 0; n < count; n++) {
    writeSync(fd, page, 0, page.length, 0);
    fsyncSync(fd);
  }
  closeSync(fd);
  return (performance.now() - start) / count;
}

const rate = (rates) => `${percentile(rates, 0.5).toFixed(0)} ops/s (${rates.map(Math.round).join(', ')})`;

export async function throughput() {
  const rates = await ratesOf(pairs, 'serve');
  report('one sync to this disk', `${syncMs().toFixed(3)} ms`);
  report(
    `claim + complete over HTTP, ${clients} clients`,
    rate(rates),
    `${floorPerSecond} ops/s`,
    percentile(rates, 0.5) >= floorPerSecond,
  );
  report('  through `start`, whose mirror follows them', rate(await ratesOf(pairs, 'start')));
}

export async function million() {
  const rates = [await ratesOf(pairs, 'serve'), await ratesOf(1_000_000, 'serve')];
  const [small, large] = rates.map((each) => percentile(each, 0.5));
  report('claim + complete at 10,000 records', rate(rates[0]));
  report(
    'at 1,000,000 records and events',
    rate(rates[1]),
    `within 1.5 times (${(small / large).toFixed(2)})`,
    small <= 1.5 * large,
  );
}

/** Every parent stands before all the children, so a claim that had to step over them would show it. */
async function fillWithPlans(server, count) {
  const graduate = async (length, fieldsOf) => {
    const ids = [];
    for (let made = 0; made < length; made += 5000) {
      const commands = Array.from({ length: Math.min(5000, length - made) }, (_, n) => ({
        kind: 'graduate',
        type: 'task',
        fields: { status: 'pending', ...fieldsOf(made + n) },
      }));
      ids.push(...(await server.post('/v1/commands', { commands })).items.map(({ id }) => id));
    }
    return ids;
  };
  const parents = await graduate(count / 10, () => ({}));
  await graduate(count - parents.length, (n) => ({ parent: parents[n % parents.length], labels: [`area-${n % 3}`] }));
}

export async function queue() {
  const bodies = { 'the next task': '{}', 'the next with a label': '{"where":{"labels":["area-2"]}}' };
  const measure = async (server, count) => {
    await fillWithPlans(server, count);
    const { post, close } = await lightClient(server, 'bot');
    const samples = Object.values(bodies).map(() => []);
    for (let n = 0; n < 3000; n++) {
      for (const [at, body] of Object.values(bodies).entries()) {
        const start = performance.now();
        const { id, claim } = await post('/v1/claims', body);
        samples[at].push(performance.now() - start);
        await post(`/v1/records/${id}/ops/release`, `{"token":"${claim.token}"}`);
      }
    }
    close();
    return samples.map((each) => percentile(each.slice(1000), 0.5));
  };
  const [small, large] = [
    await serving(0, (server) => measure(server, 1000)),
    await serving(0, (server) => measure(server, 100_000)),
  ];
  for (const [at, what] of Object.keys(bodies).entries())
    report(
      `${what}, of 1,000 and 100,000`,
      `${small[at].toFixed(2)} ms, ${large[at].toFixed(2)} ms`,
      `within 1.5 times (${(large[at] / small[at]).toFixed(2)})`,
      large[at] <= 1.5 * small[at],
    );
}

export function followers() {
  const [count, operations] = [200, 100];
  return serving(operations, async (server) => {
    const { head } = await server.get('/v1/events?limit=1');
    const headers = { Authorization: `Bearer ${server.token}`, Accept: 'text/event-stream' };
    const follow = async () =>
      (
        await once(request(`${server.url}/v1/events?after=${head.seq}`, { headers, agent: false }).end(), 'response')
      )[0];
    const streams = await Promise.all(Array.from({ length: count }, follow));
    const [sentAt, delays] = [[], []];
    for (const stream of streams)
      stream
        .on('error', () => undefined)
        .on('data', (chunk) => {
          for (const [, seq] of String(chunk).matchAll(/^id: (\d+)$/gm))
            delays.push(performance.now() - sentAt[seq - head.seq - 1]);
        });
    for (let n = 0; n < operations; n++) {
      sentAt.push(performance.now());
      await server.post('/v1/claims', {});
      await delay(100);
    }
    for (const stream of streams) stream.destroy();
    report(
      `operation to event, ${count} followers`,
      ms(delays, [0.5, 0.99]),
      `every event reaches all (${delays.length})`,
      delays.length === count * operations,
    );
  });
}
