// PostgreSQL as it is hosted: behind a pooler, with TLS, and not always answering.
import { once } from 'node:events';
import { cpSync, readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { afterEach, describe, expect, inject, it, onTestFinished, vi } from 'vitest';
import { createClient } from '../../../../schemas/api/client.ts';
import { httpTransport } from '../../../../server/http/transport.ts';
import { Pool } from '../../../../server/ledger/store/postgres/pool.ts';
import { PostgresStore } from '../../../../server/ledger/store/postgres/postgres-store.ts';
import { openLedger } from '../../../support/ledger.ts';
import { needsPosix } from '../../../support/posix.ts';
import { hasPooler, hasPostgres, newDatabase, pooled, sqlOn } from '../../../support/postgres.ts';
import { Daemon, until } from '../../../support/processes.ts';
import { tempFolder } from '../../../support/space.ts';

afterEach(() => vi.unstubAllEnvs());

async function ledgerAt(url) {
  const opened = await openLedger({ store: await PostgresStore.open(url) });
  onTestFinished(() => opened.ledger.close());
  return opened;
}

describe.skipIf(!hasPooler)('behind PgBouncer', () => {
  it('wakes the followers of another server, and leaves nothing in the sessions that it borrows', async () => {
    const direct = await newDatabase();
    const url = pooled(direct);
    const [one, other] = [await ledgerAt(url), await ledgerAt(url)];
    const waiting = other.api.listEvents({ after: 1, wait_ms: 60_000 });
    await one.api.query({
      sql: "SELECT pg_advisory_lock(hashtext('gradline')), set_config('search_path', 'x', false)",
    });
    await expect(one.api.query({ sql: 'SELECT pg_advisory_lock(1), 1 / (random() * 0)::int' })).rejects.toThrow(/zero/);
    const { id } = await one.task();
    expect((await waiting).items).toMatchObject([{ record: id }]);
    const left = `SELECT name FROM pg_prepared_statements UNION ALL SELECT pg_listening_channels()
      UNION ALL SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name' UNION ALL SELECT name FROM pg_cursors
      UNION ALL SELECT locktype FROM pg_locks JOIN pg_database ON oid = database WHERE locktype = 'advisory' AND datname = current_database()`;
    for (let turn = 0; turn < 4; turn++) expect(await sqlOn(url, left)).toEqual([]);
  });

  it('blames the reader role when its function cannot be called, and never for what a query says', async () => {
    const url = pooled(await newDatabase());
    const { api } = await ledgerAt(url);
    const codeOf = (sql) => api.query({ sql }).catch(({ code }) => code);
    expect([await codeOf('SELECT read_as_reader'), await codeOf('SELECT no_such_function()')]).toEqual([
      'invalid_value',
      'invalid_value',
    ]);
    for (const change of [
      'REVOKE ALL ON FUNCTION gradline.read_as_reader FROM gradline_reader',
      'DROP FUNCTION gradline.read_as_reader',
    ]) {
      await sqlOn(url, change);
      expect(await codeOf('SELECT 1'), change).toBe('unavailable');
    }
  });
});

describe.skipIf(!hasPooler)('the settings for TLS', () => {
  const folder = inject('postgresFolder');
  const [withTls, withoutTls] = [inject('postgres'), inject('pooler')].map((url) => url && new URL(url).port);
  const places = {
    '@tls': `@127.0.0.1:${withTls}/postgres`,
    '@misnamed': `@localhost:${withTls}/postgres`,
    '@plain': `@127.0.0.1:${withoutTls}/postgres`,
    '@socket': `@${encodeURIComponent(folder)}:${withTls}/postgres`,
    RIGHT: join(folder, 'server.crt'),
    WRONG: join(folder, 'by_certificate.crt'),
    CLIENT: `sslcert=${join(folder, 'by_certificate.crt')}&sslkey=${join(folder, 'by_certificate.key')}`,
  };
  const filled = (text) => text.replace(/@\w+|RIGHT|WRONG|CLIENT/g, (name) => places[name]);

  async function outcomeOf(url, home = tempFolder()) {
    vi.stubEnv('HOME', home).stubEnv('APPDATA', home);
    let isNoted = false;
    const pool = new Pool(`postgres://${filled(url)}`, 1, () => {
      isNoted = true;
    });
    const asked = pool.use((connection) => connection.ask('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()'));
    const { rows } = await asked.finally(() => pool.close());
    return `${rows[0].ssl ? 'TLS' : 'plain'}${isNoted ? ', noted' : ''}`;
  }

  it.each([
    ['ledger@tls', 'TLS'],
    ['ledger@plain', 'plain, noted'],
    ['only_plain@tls?sslmode=prefer', 'plain, noted'],
    ['ledger@tls?sslmode=disable&sslrootcert=missing', 'plain'],
    ['only_tls@tls?sslmode=disable', /no encryption/],
    ['ledger@tls?sslmode=allow', 'plain, noted'],
    ['only_tls@tls?sslmode=allow', 'TLS'],
    ['ledger@misnamed?sslmode=require', 'TLS'],
    ['ledger@plain?sslmode=require', /does not support SSL/],
    ['ledger@tls?sslmode=require&sslrootcert=WRONG', /self-signed.*sslrootcert=FILE/],
    ['ledger@misnamed?sslmode=verify-ca&sslrootcert=RIGHT', 'TLS'],
    ['ledger@tls?sslmode=verify-ca', /self-signed/],
    ['ledger@tls?sslmode=verify-full&sslrootcert=RIGHT', 'TLS'],
    ['ledger@misnamed?sslmode=verify-full&sslrootcert=RIGHT', /does not match.*verify-ca/],
    ['ledger@tls?sslrootcert=system', /self-signed/],
    ['ledger@tls?sslrootcert=system&sslmode=require', /proves nothing/],
    ['ledger@tls?sslmode=require&sslrootcert=missing', /sslrootcert missing cannot be read/],
    ['by_certificate@tls?sslmode=require&CLIENT', 'TLS'],
    ['by_certificate@tls?sslmode=require', /client certificate/],
    ['ledger@socket?sslmode=verify-full', 'plain'],
    ['ledger@tls?sslmode=requier', /cannot honour sslmode.*verify-full/],
    ['ledger@tls?gssencmode=require', /cannot honour gssencmode/],
    ['by_scram:secret@tls?sslmode=require&channel_binding=require', 'TLS'],
    ['by_scram:secret@tls?sslmode=disable&channel_binding=require', /channel binding/],
    ['by_password:secret@tls?channel_binding=require', /channel binding/],
    ['ledger@tls?channel_binding=require', /channel binding/],
    ['ledger:a/b@tls', /URL cannot be read/],
    // Release 0.1.0 took these, and verified the server where it still does.
    ['ledger@tls?sslmode=no-verify&sslrootcert=WRONG', 'TLS'],
    ['ledger@tls?uselibpqcompat=true&sslmode=require', 'TLS'],
    ['ledger@tls?ssl=true&sslrootcert=RIGHT', 'TLS'],
    ['ledger@tls?ssl=true', /self-signed/],
    ['ledger@tls?ssl=0', 'plain'],
    ['ledger@tls?sslrootcert=WRONG', /self-signed/],
  ])('%s gives %s', async (url, expected) => {
    expect(await outcomeOf(url).catch(({ message, hint }) => `${message} ${hint}`)).toEqual(
      typeof expected === 'string' ? expected : expect.stringMatching(expected),
    );
  });

  it("come from the URL, then the environment, then libpq's folder", async () => {
    const home = tempFolder();
    cpSync(places.WRONG, join(home, process.platform === 'win32' ? 'postgresql' : '.postgresql', 'root.crt'));
    vi.stubEnv('PGSSLMODE', 'require');
    await expect(outcomeOf('ledger@tls', home)).rejects.toThrow(/self-signed/);
    vi.stubEnv('PGSSLROOTCERT', places.RIGHT);
    expect([await outcomeOf('ledger@misnamed', home), await outcomeOf('ledger@tls?sslmode=disable')]).toEqual([
      'TLS',
      'plain',
    ]);
  });
});

/** A way to a database that can stop passing bytes on, with every connection left open. */
async function freezable(url) {
  const sockets = new Set();
  const relay = { isFrozen: false };
  const server = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect(Number(new URL(url).port), '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(
        from
          .on('data', (bytes) => to.write(bytes))
          .on('end', () => relay.isFrozen || to.end())
          .on('error', () => to.destroy()),
      );
      if (relay.isFrozen) from.pause();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const freeze = (isFrozen) => {
    relay.isFrozen = isFrozen;
    for (const socket of sockets) socket[isFrozen ? 'pause' : 'resume']();
  };
  return { url: Object.assign(new URL(url), { port: server.address().port }).href, freeze };
}

it.skipIf(!hasPostgres)(
  'answers every call while the database is frozen or read-only, recovers, and can be stopped',
  async () => {
    const direct = await newDatabase('only_plain');
    const { task } = await ledgerAt(direct);
    const { id } = await task();
    const [folder, { url, freeze }] = [tempFolder(), await freezable(direct)];
    const daemon = new Daemon(folder, ['--database', url], { GRADLINE_STATE_DIR: folder }, 'serve');
    onTestFinished(() => daemon.stop('SIGKILL'));
    const send = httpTransport((await daemon.ready()).url);
    const token = readFileSync(join(folder, 'owner.token'), 'utf8').trim();
    const api = createClient(send, { token });
    const get = (path) => send({ method: 'GET', path, headers: { Authorization: `Bearer ${token}` } });
    const readiness = async () => (await get('/v1/ready')).status;
    const claim = () => api.claimNext({}, { idempotencyKey: 'once' });
    await until(async () => (await readiness()) === 200);
    expect(daemon.stderr.match(/not encrypted/g)).toHaveLength(1);

    freeze(true);
    const calls = [
      claim(),
      api.listRecords({}),
      api.query({ sql: 'SELECT 1' }),
      api.listEvents({ after: 2, wait_ms: 60_000 }),
    ];
    const codes = Promise.all(calls.map((call) => call.catch(({ code }) => code)));
    expect([await readiness(), (await get('/v1/health')).status]).toEqual([503, 200]);
    expect((await get('/metrics')).body).toContain('gradline_database_up 0');
    expect(await codes).toEqual(calls.map(() => 'unavailable'));
    freeze(false);
    await until(async () => (await readiness()) === 200);
    expect((await claim()).id).toBe(id);
    const outages = () => daemon.happenings.filter(({ event }) => event.startsWith('database_'));
    await until(() => outages().at(-1)?.event === 'database_up');
    expect(outages().at(-2)).toMatchObject({ event: 'database_down', detail: expect.stringContaining('not answered') });

    await sqlOn(
      direct,
      `ALTER DATABASE ${new URL(direct).pathname.slice(1)} SET default_transaction_read_only = on;
     SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`,
    );
    await until(() => api.listRecords({}));
    expect(await readiness()).toBe(503);
    await api.listRecords({});
    freeze(true);
    needsPosix();
    expect(await daemon.stop('SIGTERM')).toBe(0);
  },
);
