// A copy of a workspace has the same id and, at first, the same ledger. So each state folder backs up to a folder of
// its own, where no copy's backups push its own out or pass for them.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { unlessThrown } from '../../schemas/model/failures.ts';
import type { Place } from '../../watcher/place/place.ts';
import { createDurably, writeDurably } from '../../watcher/system/durable.ts';
import { makePrivateFolder } from '../../watcher/system/private.ts';
import { readTextIfExists } from '../../watcher/system/read.ts';

/** `backupDir` is the first of a workspace's folders. The others are numbered beside it. */
export type Keeping = Pick<Place, 'backupDir' | 'stateDir'>;

/** The state folder that a folder's backups are of. Its `identity` survives a move, and its path a fresh clone. */
const ownerSchema = z.object({ stateDir: z.string(), identity: z.string() });
type Owner = z.infer<typeof ownerSchema>;

export interface BackupFolder {
  path: string;
  /** Undefined until a backup is made in it, also if release 0.1.0 has left some. */
  owner: Owner | undefined;
}

const ownerFile = (folder: string): string => join(folder, 'owner.json');

function ownerAt(stateDir: string): Owner {
  const stats = statSync(stateDir, { bigint: true, throwIfNoEntry: false });
  // A deleted folder's inode number is soon given to another.
  return { stateDir, identity: stats ? `${stats.ino} ${stats.birthtimeMs}` : '' };
}

function folderAt(path: string): BackupFolder {
  const text = readTextIfExists(ownerFile(path));
  return { path, owner: unlessThrown(() => ownerSchema.parse(JSON.parse(text ?? ''))) };
}

/** The folder that is this state folder's, or would be, and those of the workspace's other copies. */
export function backupFolders({ backupDir, stateDir }: Keeping): { own: BackupFolder; others: BackupFolder[] } {
  const parent = dirname(backupDir);
  const names = existsSync(parent) ? readdirSync(parent).filter((name) => name.startsWith(basename(backupDir))) : [];
  const all = names.sort().map((name) => folderAt(join(parent, name)));
  const { identity } = ownerAt(stateDir);
  let free = backupDir;
  for (let number = 2; existsSync(ownerFile(free)); number++) free = `${backupDir}-${number}`;
  const own = all.find(({ owner }) => owner?.identity === identity) ??
    all.find(({ owner }) => owner?.stateDir === stateDir) ?? { path: free, owner: undefined };
  return { own, others: all.filter(({ path }) => path !== own.path) };
}

/** Makes a folder this state folder's from now on, and returns it. */
export function takeBackupFolder(keeping: Keeping): string {
  const { path, owner } = backupFolders(keeping).own;
  const text = JSON.stringify(ownerAt(keeping.stateDir));
  if (owner && JSON.stringify(owner) !== text) writeDurably(ownerFile(path), text);
  if (owner) return path;
  makePrivateFolder(path);
  return createDurably(ownerFile(path), text, 0o600) ? path : takeBackupFolder(keeping);
}
