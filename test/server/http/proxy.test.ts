// The names are made up. The test's proxy takes each to the test's server, and nothing leaves loopback.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { afterEach, expect, it, onTestFinished, vi } from 'vitest';
import { createClient } from '../../../schemas/api/client.ts';
import { createApp } from '../../../server/http/app.ts';
import { listen } from '../../../server/http/listen.ts';
import { proxyFor } from '../../../server/http/proxy.ts';
import { httpTransport } from '../../../server/http/transport.ts';
import { certificateIn } from '../../support/certificates.ts';
import { openLedger, tokens } from '../../support/ledger.ts';
import { gradline, projectRoot, run, until } from '../../support/processes.ts';
import { Space, tempFolder } from '../../support/space.ts';

afterEach(() => vi.unstubAllEnvs());

/** A server, and a proxy that wants the password `p@ss`. It never answers about `silent.test`. */
async function setUp({ isSecure = false, workspaceId = 'test' } = {}) {
  const files = certificateIn(tempFolder(), 'server', 'DNS:ledger.test');
  const tls = { cert: readFileSync(files.cert), key: readFileSync(files.key) };
  const { ledger, task } = await openLedger();
  const allowedHosts = ['ledger.test'];
  const app = createApp({ workspaceId, instance: 'test', tokens, allowedHosts, ledger: async () => ledger });
  const server = await listen(app, 0, { tls: isSecure ? tls : undefined });
  const target = { host: '127.0.0.1', port: Number(new URL(server.url).port) };
  const seen = [];
  const admits = ({ method, url, headers }) => {
    seen.push(`${method} ${url}`);
    return headers['proxy-authorization'] === `Basic ${btoa('ann:p@ss')}`;
  };
  const proxy = createServer((asked, answer) => {
    if (!admits(asked)) return answer.writeHead(407).end();
    const { pathname, search } = new URL(asked.url);
    const onward = { ...target, method: asked.method, path: pathname + search, headers: asked.headers };
    asked.pipe(request(onward, (got) => got.pipe(answer.writeHead(got.statusCode, got.headers))));
  }).on('connect', (asked, socket) => {
    if (!admits(asked)) return socket.end('HTTP/1.1 407 Who\r\n\r\n');
    if (asked.url.startsWith('silent.test')) return socket.on('end', () => socket.end()).resume();
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(target), socket, () => undefined);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(async () => {
    proxy.close();
    await server.close();
  });
  const at = `localhost:${proxy.address().port}`;
  const clientOf = (url, ca = String(tls.cert)) => createClient(httpTransport(url, ca), { token: tokens.worker });
  return { server, seen, task, clientOf, bare: at, proxy: `http://ann:p%40ss@${at}` };
}

it.each([
  ['https://ledger.test', '', true],
  ['https://ledger.test', 'other.test, LEDGER.test', false],
  ['https://a.ledger.test', 'ledger.test', false],
  ['https://ledger.test', '.ledger.test', false],
  ['https://a.ledger.test.', '*.ledger.test', false],
  ['https://myledger.test', 'ledger.test,,', true],
  ['https://ledger.test', 'ledger.test:443', false],
  ['https://ledger.test:4728', 'ledger.test:443', true],
  ['https://ledger.test', '*', false],
  ['https://192.0.2.1', '192.0.2.0/24', false],
  ['https://192.0.2.1', '2.1,192.0.2.10,192.0.3.0/24,192.0.2.0/99,192.0.3.0/,::/0', true],
  ['https://[2001:db8::1]', '2001:db8:0::1', false],
  ['https://[2001:db8::1]:8', '[2001:db8::1]:8', false],
  ...['localhost', 'LOCALHOST.', 'a.localhost', '127.1', '127.8.9.1', '[::1]', '[::ffff:127.0.0.1]', '0.0.0.0'].map(
    (host) => [`https://${host}:4728`, '', false],
  ),
  ['http://ledger.test', '', false],
])('chooses for %s, with only HTTPS_PROXY and NO_PROXY=%s, to use the proxy: %s', (url, exempt, isProxied) => {
  vi.stubEnv('HTTPS_PROXY', 'proxy.test:3128').stubEnv('NO_PROXY', exempt);
  expect(proxyFor(url) !== undefined).toBe(isProxied);
});

it('calls and waits through a tunnel, and holds the certificate against the name of the server', async () => {
  const { server, seen, task, clientOf, proxy, bare } = await setUp({ isSecure: true });
  vi.stubEnv('HTTPS_PROXY', 'socks5://unused').stubEnv('https_proxy', proxy);
  const waiting = clientOf('https://ledger.test').listEvents({ after: 1, wait_ms: 60_000 });
  await until(() => seen.length > 0);
  const { id } = await task();
  expect((await waiting).items).toMatchObject([{ record: id }]);
  expect((await clientOf('https://ledger.test:4728').claimNext({})).id).toBe(id);
  await expect(clientOf('https://other.test').health({})).rejects.toThrow(/altnames/);
  await expect(clientOf('https://ledger.test', '').health({})).rejects.toMatchObject({
    hint: expect.stringContaining('--ca'),
  });

  const patience = new AbortController();
  const unanswered = clientOf('https://silent.test').health({}, { signal: patience.signal });
  await until(() => seen.includes('CONNECT silent.test:443'));
  patience.abort();
  await expect(unanswered).rejects.toThrow(/through the proxy localhost:\d+ \(it took too long/);

  vi.stubEnv('https_proxy', `ann:wrong@${bare}`);
  await expect(clientOf('https://ledger.test').health({})).rejects.toMatchObject({
    message: expect.stringMatching(/through the proxy localhost:\d+ \(the proxy answered 407/),
    hint: expect.stringContaining('https_proxy'),
  });
  vi.stubEnv('https_proxy', '');
  await expect(clientOf('https://ledger.test').health({})).rejects.toThrow('HTTPS_PROXY is not the URL of an HTTP');
  await expect(clientOf(server.url).health({})).rejects.toThrow(/answer \(.*altnames/);
});

it('takes the CLI and the library through HTTP_PROXY, and loopback past it', async () => {
  const space = await Space.create();
  const { server, seen, task, clientOf, proxy } = await setUp({ workspaceId: space.place.id });
  const { id } = await task();
  const env = { HTTP_PROXY: proxy, GRADLINE_TOKEN: tokens.worker, NODE_USE_ENV_PROXY: '1' };
  const idsAt = async (url) => {
    expect((await gradline(space.root, ['connect', url, '--allow-http', '--set-aside'], { env })).status).toBe(0);
    const program = `import { createClient } from 'gradline';
      console.log(JSON.stringify(await createClient({ url: '${url}', token: '${tokens.worker}' }).listRecords({})));`;
    const answers = await Promise.all([
      gradline(space.root, ['list', '--json'], { env: { ...env, GRADLINE_TOKEN: '' } }),
      run(process.execPath, ['--input-type=module', '-e', program], { cwd: projectRoot, env }),
    ]);
    return answers.map(({ stdout, stderr }) => (stdout ? JSON.parse(stdout).items[0].id : stderr));
  };
  expect([await idsAt(server.url), seen]).toEqual([[id, id], []]);
  expect(await idsAt('http://ledger.test')).toEqual([id, id]);
  expect(seen).toContain('GET http://ledger.test/v1/health');
  vi.stubEnv('http_proxy', proxy);
  const written = { type: 'task', path: 'tasks/账本.md', title: '账本', fields: { status: 'pending' } };
  expect(await clientOf('http://ledger.test').graduate(written)).toMatchObject({ title: '账本' });
});
