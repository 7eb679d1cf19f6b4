import { getEventListeners } from 'node:events';
import { request } from 'node:http';
import { expect, it, onTestFinished } from 'vitest';
import { createClient } from '../../../schemas/api/client.ts';
import { ledgerCalls } from '../../../schemas/api/ledger-calls.ts';
import { listen } from '../../../server/http/listen.ts';
import { httpTransport } from '../../../server/http/transport.ts';
import { Watcher } from '../../../watcher/loop/watcher.ts';
import { template, tokens } from '../../support/ledger.ts';
import { until } from '../../support/processes.ts';
import { Space, taskText } from '../../support/space.ts';
import { leaseGranted, ledgerUnderTest } from '../../support/stores.ts';

async function serve(options = {}) {
  const opened = await ledgerUnderTest(options);
  const listener = await listen(opened.app, 0);
  onTestFinished(() => listener.close());
  const headers = { Authorization: `Bearer ${tokens.worker}`, 'Content-Type': 'application/json' };
  const send = (method, path, body = undefined, extra = {}) =>
    new Promise((resolve, reject) => {
      request(listener.url + path, { method, headers: { ...headers, ...extra }, agent: false }, async (response) => {
        const text = Buffer.concat(await response.toArray()).toString();
        resolve({ status: response.statusCode, type: response.headers['content-type'], body: JSON.parse(text) });
      })
        .on('error', reject)
        .end(typeof body === 'object' ? JSON.stringify(body) : body);
    });
  return { ...opened, url: listener.url, headers, send };
}

const pending = { type: 'task', path: 'tasks/a.md', title: 'A', fields: { status: 'pending' } };

it('graduates, operates and answers refusals as problems', async () => {
  const { send } = await serve();
  const made = await send('POST', '/v1/records', pending, { 'Gradline-Actor': encodeURIComponent('小明') });
  expect(made).toMatchObject({ status: 201, body: { status: 'pending', moved_by: '小明' } });
  const ops = `/v1/records/${made.body.id}/ops`;
  expect(await send('POST', `${ops}/complete`)).toMatchObject({
    status: 409,
    type: 'application/problem+json',
    body: { status: 409, code: 'illegal_transition', hint: expect.stringContaining('claim') },
  });
  expect(await send('POST', `${ops}/set`, { args: { priority: 'hihg' } })).toMatchObject({
    status: 422,
    body: { code: 'invalid_value' },
  });
  expect(await send('POST', '/v1/claims', { type: 'task', lease: '30s' })).toMatchObject({
    status: 200,
    body: { claim: { expires_at: new Date(Date.UTC(2026, 0, 1) + leaseGranted(30_000)).toISOString() } },
  });
  expect((await send('GET', `/v1/records/${encodeURIComponent('tasks/a.md')}`)).body).toMatchObject({
    status: 'running',
    claim: expect.not.objectContaining({ token: expect.anything() }),
  });
  expect(await send('GET', '/v1/records/nothing')).toMatchObject({ status: 404, body: { code: 'not_found' } });
});

it.each([
  ['no token', { Authorization: '' }, 401],
  ['a wrong token', { Authorization: 'Bearer nope' }, 401],
  ['a raised role', { 'Gradline-Role': 'maintainer' }, 403],
  ['a role lowered too far', { 'Gradline-Role': 'reader' }, 403],
  ["the ledger's own door", { 'Gradline-Via': 'ledger' }, 400],
  ['a rebound host', { Host: 'example.com' }, 403],
  ['a host that only starts like ours', { Host: 'localhost.example.com' }, 403],
  ['a foreign origin', { Origin: 'https://example.com' }, 403],
  ['another local origin', { Origin: 'http://127.0.0.1:1' }, 403],
  ['a form post', { 'Content-Type': 'text/plain' }, 415],
  ['an actor with a line break', { 'Gradline-Actor': 'a%0Ab' }, 400],
])('refuses %s', async (_, headers, status) => {
  const { send, api } = await serve();
  expect(await send('POST', '/v1/records', pending, headers)).toMatchObject({
    status,
    type: 'application/problem+json',
  });
  expect((await api.listRecords({})).items).toEqual([]);
});

it.each([
  ['broken JSON', '{"type":', {}, 400],
  ['an unknown member', { ...pending, feilds: {} }, {}, 422],
  ['a path that leaves the workspace', { ...pending, path: '../a.md' }, {}, 422],
  ['a path into .git', { ...pending, path: '.git/config' }, {}, 422],
  ['deep nesting', `{"fields":${'['.repeat(5000)}${']'.repeat(5000)}}`, {}, 413],
  ['a body over 1 MB', { ...pending, title: 'x'.repeat(1 << 20) }, { Connection: 'keep-alive' }, 413],
  [
    'a chunked body over 1 MB',
    { ...pending, title: 'x'.repeat(1 << 20) },
    { 'Transfer-Encoding': 'chunked', Connection: 'keep-alive' },
    413,
  ],
])('refuses %s in a body', async (_, body, headers, status) => {
  expect((await (await serve()).send('POST', '/v1/records', body, headers)).status).toBe(status);
});

it('refuses a large body in process as over a socket, and asks for the token first', async () => {
  const { send, api } = await serve();
  const large = { ...pending, title: 'x'.repeat(1 << 20) };
  const { body } = await send('POST', '/v1/records', large, { Connection: 'keep-alive' });
  expect(body).toMatchObject({
    code: 'too_large',
    detail: expect.stringContaining('1 MB'),
    hint: 'Send less at a time.',
  });
  expect((await api.graduate(large).catch((problem) => problem)).toJSON()).toEqual(body);
  expect((await send('POST', '/v1/records', large, { Authorization: '', Connection: 'keep-alive' })).status).toBe(401);
});

it('ends a wait in process when its signal is aborted, and leaves no listener on it', async () => {
  const { api } = await ledgerUnderTest({});
  const stop = new AbortController();
  const { head } = await api.listEvents({}, { signal: stop.signal });
  expect(getEventListeners(stop.signal, 'abort')).toEqual([]);
  const waiting = api.listEvents({ after: head.seq, wait_ms: 30_000 }, { signal: stop.signal });
  stop.abort();
  expect((await waiting).items).toEqual([]);
});

it('describes every call, with no token and no dangling reference', async () => {
  const { send } = await serve();
  expect((await send('GET', '/v1/health', undefined, { Authorization: '' })).body.status).toBe('ok');
  const { body } = await send('GET', '/v1/openapi.json', undefined, { Authorization: '' });
  const ids = Object.values(body.paths).flatMap((path) => Object.values(path).map(({ operationId }) => operationId));
  expect(ids.sort()).toEqual([...Object.keys(ledgerCalls), 'health', 'openapi', 'ready'].sort());
  const referenced = [...JSON.stringify(body).matchAll(/"\$ref":"(.*?)"/g)].map(([, ref]) =>
    ref.replace('#/components/schemas/', ''),
  );
  expect(new Set(referenced)).toEqual(new Set(Object.keys(body.components.schemas)));
  expect(
    body.paths['/v1/records/{id}/ops/{op}'].post.requestBody.content['application/json'].schema.properties,
  ).toHaveProperty('if_rev');
});

it('pages records and events, and resumes the stream', async () => {
  const { url, headers, send, task } = await serve();
  const made = [await task(), await task(), await task()];
  const first = (await send('GET', '/v1/records?limit=2')).body;
  const second = (await send('GET', `/v1/records?limit=2&cursor=${first.next}`)).body;
  expect([[...first.items, ...second.items], second.next]).toEqual([made, null]);
  expect((await send('GET', '/v1/events?after=2&limit=1')).body).toMatchObject({ items: [{ seq: 3 }], next: '3' });

  const stop = new AbortController();
  const response = await fetch(`${url}/v1/events`, {
    headers: { ...headers, Accept: 'text/event-stream', 'Last-Event-ID': '3' },
    signal: stop.signal,
  });
  await task();
  let text = '';
  for await (const chunk of response.body) {
    text += Buffer.from(chunk);
    if (text.includes('id: 5')) break;
  }
  stop.abort();
  expect(text.match(/^id: \d+/gm)).toEqual(['id: 4', 'id: 5']);
});

it('serves a watcher that reaches it only over HTTP', async () => {
  const { url, api } = await serve({ rules: template.rules });
  const space = await Space.create();
  await space.close();
  const remote = createClient(httpTransport(url), { token: tokens.worker, actor: 'Tester', via: 'file' });
  const loop = await space.loopOn(remote);
  const watcher = new Watcher(loop);
  await watcher.start();
  onTestFinished(() => watcher.stop().then(() => loop.close()));

  space.write('tasks/a.md', taskText());
  const id = await until(() => space.value('tasks/a.md', 'ledger_id'));
  await api.operate({ id, op: 'claim' });
  await until(() => space.value('tasks/a.md', 'owner') === 'bot');
  space.edit('tasks/a.md', 'status: running', 'status: done');
  await until(() => space.value('tasks/a.md', 'status') === 'running');
  expect((await api.listEvents({ refused: true })).items).toMatchObject([
    { record: id, via: 'file', after: { status: 'done' } },
  ]);
});
