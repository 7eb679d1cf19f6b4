import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { roleSchema } from '../../schemas/model/caller.ts';
import { configFileName, refNameSchema, remoteNameSchema } from '../../schemas/model/config.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { withoutPassword } from '../../schemas/model/text.ts';
import { signatureOf } from '../git/repository.ts';
import { writeDurably } from '../system/durable.ts';
import { readTextIfExists } from '../system/read.ts';
import { configText, type Place } from './place.ts';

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

const gitAddressSchema = z.object({ remote: remoteNameSchema, ref: refNameSchema });
export type GitAddress = z.infer<typeof gitAddressSchema>;

const addressSchema = z.object({
  remote: remoteSchema.optional(),
  database: z.string().optional(),
  /** The SQLite file is a copy of this log. */
  git: gitAddressSchema.optional(),
  /** This clone has disconnected, and does not join what gradline.yaml names. */
  own: z.boolean().optional(),
});

/** Where the ledger is; empty for the SQLite file in the state folder. It holds secrets, and Git never sees it. */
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

export const defaultLedgerRef = (id: string): string => `refs/gradline/${id}/ledger`;

let lastLook: { signature: string; namesRemote: boolean } | undefined;

/** Whether a clone has yet to join a ledger that gradline.yaml seems to name. Asked at every call, so no parser is. */
export function isDueToJoin(place: Pick<Place, 'root'> | undefined, address: Address): boolean {
  if (!place || Object.keys(address).length > 0) return false;
  const signature = `${place.root} ${signatureOf(join(place.root, configFileName))}`;
  if (lastLook?.signature !== signature)
    lastLook = {
      signature,
      namesRemote: /^["']?ledger["']?\s*:(\s*#.*)*([ \t]*|\s*\n[ \t]+)[^\s#]/m.test(configText(place.root)),
    };
  return lastLook.namesRemote;
}

/** Where the ledger is, for people; null if there is none. */
export function ledgerLocation({ stateDir, ledgerPath }: Pick<Place, 'stateDir' | 'ledgerPath'>): string | null {
  const { remote, database, git } = readAddress(stateDir);
  if (git) return `${git.remote} ${git.ref}`;
  return (
    remote?.urls.join(' ') ??
    (database === undefined ? (existsSync(ledgerPath) ? ledgerPath : null) : withoutPassword(database))
  );
}
