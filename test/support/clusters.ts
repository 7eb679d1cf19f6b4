// Throw-away servers on loopback: PostgreSQL, and PgBouncer in front of it.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { certificateIn } from './certificates.ts';
import { until } from './processes.ts';

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export async function sqlOn(url, sql) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

/** Neither program will run as root. */
const owner = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};

/** Runs a server in a folder of its own, which `prepare` fills. `prepare` returns the server's arguments. */
async function startServer(program, stopSignal, prepare) {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'gradline-postgres-')), await freePort()];
  const args = prepare(folder, port);
  if (owner.uid) for (const name of ['.', ...readdirSync(folder)]) chownSync(join(folder, name), owner.uid, owner.gid);
  const server = spawn(program, args, { ...owner, cwd: folder, stdio: 'ignore' });
  const url = `postgres://admin@127.0.0.1:${port}/postgres`;
  await until(() => sqlOn(url, 'SELECT'));
  const stop = async () => {
    server.kill(stopSignal);
    await once(server, 'exit');
    rmSync(folder, { recursive: true, force: true });
  };
  return { url, folder, stop };
}

/** Each of these users gets in only in the way that its name says. The password is `secret`. */
const access = `
  hostnossl all only_tls all reject
  hostssl all only_plain all reject
  hostssl all by_certificate all cert
  host all by_scram all scram-sha-256
  host all by_password all password
  host all all all trust
  local all all trust
`;

/** It has TLS, with the certificate `server.crt` in its folder, and trusts `by_certificate.crt`. */
export async function startPostgres(initdb) {
  const cluster = await startServer(join(dirname(initdb), 'postgres'), 'SIGQUIT', (folder, port) => {
    if (owner.uid) chownSync(folder, owner.uid, owner.gid);
    const flags = '-D data -U admin -A trust -E UTF8 --no-locale --no-sync'.split(' ');
    execFileSync(initdb, flags, { ...owner, cwd: folder, stdio: 'ignore' });
    writeFileSync(join(folder, 'data', 'pg_hba.conf'), access);
    const { cert, key } = certificateIn(folder, 'server', 'IP:127.0.0.1');
    const client = certificateIn(folder, 'by_certificate', 'DNS:client.test');
    const tls = ['--ssl=on', `--ssl_cert_file=${cert}`, `--ssl_key_file=${key}`, `--ssl_ca_file=${client.cert}`];
    return ['-D', 'data', '-p', String(port), '-h', '127.0.0.1', '-k', folder, '-N', '200', ...tls];
  });
  // The ledger's user is no superuser, as on a hosted database.
  const users = ['ledger', 'only_tls', 'only_plain', 'by_certificate', 'by_scram', 'by_password'];
  const roles = users.map((name) => `CREATE ROLE ${name} LOGIN PASSWORD 'secret' IN ROLE gradline_reader`);
  await sqlOn(cluster.url, ['CREATE ROLE gradline_reader', ...roles].join(';'));
  return cluster;
}

/** In transaction mode, with no TLS. Each transaction gets the session that has been idle the longest, of two. */
export function startPooler(pgbouncer, clusterUrl) {
  return startServer(pgbouncer, 'SIGKILL', (folder, port) => {
    writeFileSync(join(folder, 'users'), '"admin" ""\n"ledger" ""\n');
    writeFileSync(
      join(folder, 'pgbouncer.ini'),
      `[databases]
* = host=127.0.0.1 port=${new URL(clusterUrl).port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
server_idle_timeout = 5
`,
    );
    return ['pgbouncer.ini'];
  });
}
