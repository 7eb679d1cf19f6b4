import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { roleSchema } from '../../schemas/model/caller.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { withoutPassword } from '../../schemas/model/text.ts';
import { writeDurably } from '../system/durable.ts';
import { readTextIfExists } from '../system/read.ts';
import type { Place } from './place.ts';

const remoteSchema = z.object({
  urls: z.array(z.string()).min(1),
  token: z.string(),
  role: roleSchema,
  /** That of an issued token, under which all its calls are made. */
  name: z.string().nullable(),
  /** A certificate to trust, in PEM. */
  ca: z.string().optional(),
});
export type Remote = z.infer<typeof remoteSchema>;

const addressSchema = z.object({ remote: remoteSchema.optional(), database: z.string().optional() });

/** Where the ledger is, unless it is the SQLite file in the state folder. It holds secrets, and Git never sees it. */
export type Address = z.infer<typeof addressSchema>;

const addressPath = (stateDir: string): string => join(stateDir, 'address.json');

export function readAddress(stateDir: string): Address {
  const path = addressPath(stateDir);
  if (!existsSync(path)) return {};
  try {
    return addressSchema.parse(JSON.parse(readTextIfExists(path) ?? '{}'));
  } catch {
    throw new Problem(
      'no_ledger',
      `${path}, which says where the ledger is, cannot be read.`,
      say`Delete it, and run ${command('connect', 'URL')} or ${command('serve', '--database', 'URL')} again.`,
    );
  }
}

export function writeAddress(stateDir: string, address: Address): void {
  writeDurably(addressPath(stateDir), JSON.stringify(address));
}

/** Where the ledger is, for people; null if there is none. */
export function ledgerLocation({ stateDir, ledgerPath }: Pick<Place, 'stateDir' | 'ledgerPath'>): string | null {
  const { remote, database } = readAddress(stateDir);
  return (
    remote?.urls.join(' ') ??
    (database === undefined ? (existsSync(ledgerPath) ? ledgerPath : null) : withoutPassword(database))
  );
}
