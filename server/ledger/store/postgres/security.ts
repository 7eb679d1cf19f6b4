// What a URL and the environment say about TLS, read as libpq reads it. node-postgres gives the same words other meanings.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ConnectionOptions, createSecureContext, type SecureVersion } from 'node:tls';
import pg from 'pg';
import { errorCode, unlessThrown } from '../../../../schemas/model/failures.ts';
import { Problem } from '../../../../schemas/model/problem.ts';
import { listOf, quoted } from '../../../../schemas/model/text.ts';
import { libpqHome } from '../../../../watcher/system/user.ts';

const versions = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];

/** Each setting's variable, and the values that are honoured, if not all are. Any other is refused, never passed over. */
const settings = {
  sslmode: ['PGSSLMODE', ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full', 'no-verify']],
  sslrootcert: ['PGSSLROOTCERT'],
  sslcert: ['PGSSLCERT'],
  sslkey: ['PGSSLKEY'],
  sslpassword: [''],
  sslcertmode: ['PGSSLCERTMODE', ['disable', 'allow']],
  sslcrl: ['PGSSLCRL'],
  sslcrldir: ['PGSSLCRLDIR', []],
  sslsni: ['PGSSLSNI', ['1']],
  sslnegotiation: ['PGSSLNEGOTIATION', ['postgres', 'direct']],
  ssl_min_protocol_version: ['PGSSLMINPROTOCOLVERSION', versions],
  ssl_max_protocol_version: ['PGSSLMAXPROTOCOLVERSION', versions],
  channel_binding: ['PGCHANNELBINDING', ['disable', 'prefer', 'require']],
  gssencmode: ['PGGSSENCMODE', ['disable', 'prefer']],
  require_auth: ['PGREQUIREAUTH', []],
  requirepeer: ['PGREQUIREPEER', []],
  requiressl: ['PGREQUIRESSL', ['0', '1']],
  ssl: ['', ['true', '1', 'false', '0', 'no-verify']],
} satisfies Record<string, [string, string[]?]>;
type Name = keyof typeof settings;
type Given = Partial<Record<Name, string>>;

export interface Security {
  /** The URL without these settings. */
  connectionString: string;
  /** The ways to connect, in the order in which they are tried: with TLS, or `false` for plain text. */
  ways: (ConnectionOptions | false)[];
  sslnegotiation: 'postgres' | 'direct';
  channelBinding: string;
}

/** It is the ledger that cannot be reached, and not the call that is wrong. */
const refusal = (message: string, hint: string): Problem => new Problem('unavailable', message, hint);

function givenIn(query: URLSearchParams): Given {
  const given: Given = {};
  for (const [name, [variable, honoured]] of Object.entries<[string, string[]?]>(settings)) {
    const inUrl = query.getAll(name).at(-1);
    const value = inUrl ?? process.env[variable];
    if (!value) continue;
    if (honoured && !honoured.includes(value))
      throw refusal(
        `gradline cannot honour ${inUrl ? `${name} in the database's URL` : variable}, which is ${quoted(value)}.`,
        honoured.length > 0 ? `Use ${listOf(honoured)}.` : 'Leave it out.',
      );
    given[name as Name] = value;
  }
  return given;
}

/** A URL that asks for TLS and names no mode has always been verified, and is not weakened to libpq's default. */
function modeOf(given: Given, query: URLSearchParams): string {
  const { sslmode, ssl, sslrootcert, requiressl } = given;
  if (ssl && !query.get('sslmode'))
    return { true: 'verify-full', 1: 'verify-full', 'no-verify': ssl }[ssl] ?? 'disable';
  const asksForTls = ['sslrootcert', 'sslcert', 'sslkey'].some((name) => query.get(name));
  if (!sslmode && (asksForTls || sslrootcert === 'system' || query.get('sslnegotiation') === 'direct'))
    return 'verify-full';
  return sslmode ?? (requiressl === '1' ? 'require' : 'prefer');
}

/** The file that a setting names, or else the one in libpq's own folder, if that is there. */
function fileOf(given: Given, name: Name, usual: string): Buffer | undefined {
  const path = given[name] ?? join(libpqHome(), usual);
  try {
    return given[name] || existsSync(path) ? readFileSync(path) : undefined;
  } catch (error) {
    throw refusal(`The ${name} ${path} cannot be read (${errorCode(error)}).`, 'Give the whole path of a file in PEM.');
  }
}

function tlsOf(given: Given, mode: string): ConnectionOptions {
  const usesRoot = mode !== 'no-verify' && given.sslrootcert !== 'system';
  const ca = usesRoot ? fileOf(given, 'sslrootcert', 'root.crt') : undefined;
  const cert = given.sslcertmode === 'disable' ? undefined : fileOf(given, 'sslcert', 'postgresql.crt');
  const parts = {
    ca,
    crl: ca && fileOf(given, 'sslcrl', 'root.crl'),
    cert,
    key: cert && fileOf(given, 'sslkey', 'postgresql.key'),
    passphrase: given.sslpassword,
    minVersion: given.ssl_min_protocol_version as SecureVersion | undefined,
    maxVersion: given.ssl_max_protocol_version as SecureVersion | undefined,
  };
  // In any mode a root certificate is held against the server. Anyone can get a public one, so there the name counts too.
  const checks = {
    rejectUnauthorized: ca !== undefined || mode.startsWith('verify'),
    ...(ca && mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
  try {
    return { secureContext: createSecureContext(parts), ...checks };
  } catch (error) {
    throw refusal(
      `The certificates for the database cannot be used (${(error as Error).message}).`,
      'Check sslcert, sslkey, sslpassword and sslcrl. The files must be in PEM.',
    );
  }
}

/** On a Unix socket there is no TLS, in any mode. */
function isSocket(connectionString: string): boolean {
  const host = unlessThrown(() => new pg.Client({ connectionString, ssl: false, sslnegotiation: 'postgres' }).host);
  if (host !== undefined && !host.includes(',')) return host.startsWith('/');
  throw refusal(
    "The database's URL cannot be read.",
    'Write it like postgres://user:password@host:5432/name, with one host, and percent-encode signs in the password.',
  );
}

export function securityOf(url: string): Security {
  const [, base = '', search = ''] = /^([^?]*)\??(.*)$/s.exec(url) ?? [];
  const others = search.split('&').filter((pair) => !Object.hasOwn(settings, pair.replace(/=.*/s, '')));
  const connectionString = `${base}?${others.join('&')}`;
  const query = new URLSearchParams(search);
  const given = givenIn(query);
  const asked = modeOf(given, query);
  if (given.sslrootcert === 'system' && asked !== 'verify-full')
    throw refusal(`sslrootcert=system proves nothing with sslmode=${asked}.`, 'Use sslmode=verify-full.');
  if (given.sslnegotiation === 'direct' && ['disable', 'allow', 'prefer'].includes(asked))
    throw refusal(`sslnegotiation=direct does not go with sslmode=${asked}.`, 'Use sslmode=require, or verify-full.');
  const mode = isSocket(connectionString) ? 'disable' : asked;
  const tls = mode !== 'disable' && tlsOf(given, mode);
  return {
    connectionString,
    ways: mode === 'allow' ? [false, tls] : mode === 'prefer' ? [tls, false] : [tls],
    sslnegotiation: tls && given.sslnegotiation === 'direct' ? 'direct' : 'postgres',
    channelBinding: given.channel_binding ?? 'disable',
  };
}
