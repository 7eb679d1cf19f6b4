import { randomBytes } from 'node:crypto';
import { inject } from 'vitest';
import { sqlOn } from './clusters.ts';

export { sqlOn };

export const hasPostgres = inject('postgres') !== '';
export const hasPooler = inject('pooler') !== '';

/** An empty database in the throw-away cluster. */
export async function newDatabase(user = 'ledger') {
  const name = `test_${randomBytes(6).toString('hex')}`;
  await sqlOn(inject('postgres'), `CREATE DATABASE ${name} OWNER ${user}`);
  return inject('postgres')
    .replace('admin@', `${user}@`)
    .replace(/postgres$/, name);
}

/** The same database, through PgBouncer. */
export const pooled = (url) => Object.assign(new URL(url), { port: new URL(inject('pooler')).port }).href;
