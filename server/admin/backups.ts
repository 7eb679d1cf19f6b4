import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { timeStamp } from '../ledger/store/sqlite/draft.ts';
import type { Head } from '../ledger/store/store.ts';
import { backupFolders, type Keeping, takeBackupFolder } from './backup-folders.ts';

const hourMs = 3_600_000;
/** A ledger this small is copied in a few milliseconds, so it need not wait for the hour. */
const smallBytes = 4 * 1024 * 1024;
const smallAgeMs = 60_000;
const dueCheckMs = 10_000;

/** How many of the newest backups are kept, of those that differ in the first so many characters of their name. */
const retention = [
  { count: 5, prefix: Number.POSITIVE_INFINITY },
  { count: 12, prefix: '20261225T09'.length },
  { count: 14, prefix: '20261225'.length },
];

/** The automatic backups in a folder, newest first. */
export function listBackups(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => /^\d{8}T\d{9}Z-[\w-]+\.db$/.test(name)) : [];
  return names
    .sort()
    .reverse()
    .map((name) => join(folder, name));
}

/** A state folder's own backups, newest first; and the newest of each other copy of its workspace, with where that was. */
export function findBackups(keeping: Keeping): {
  folder: string;
  own: string[];
  others: { path: string; of: string }[];
} {
  const { own, others } = backupFolders(keeping);
  const newestIn = others.flatMap(({ path: folder, owner }) =>
    listBackups(folder)
      .slice(0, 1)
      .map((path) => ({ path, of: owner?.stateDir ?? 'an unknown folder' })),
  );
  return { folder: own.path, own: listBackups(own.path), others: newestIn };
}

/** Those of some backups, newest first, that rotation lets go. */
export function outdated(backups: readonly string[]): string[] {
  const kept = retention.flatMap(({ count, prefix }) => {
    const periodOf = (path: string | undefined): string => basename(path ?? '').slice(0, prefix);
    return backups.filter((path, at) => periodOf(path) !== periodOf(backups[at - 1])).slice(0, count);
  });
  return backups.filter((path) => !kept.includes(path));
}

/** Backs the ledger up if it has changed and the last backup is old enough. Another ledger's backups are left alone. */
export async function backUpIfDue(
  keeping: Keeping,
  head: Head,
  backUpTo: (path: string) => Promise<void>,
  maxAgeMs?: number,
): Promise<void> {
  // The first event only puts the rules in force, and gradline.yaml has those.
  if (head.seq <= 1) return;
  const backupDir = takeBackupFolder(keeping);
  const ledger = `-${head.ledger.slice(0, 8)}-`;
  const ending = `${ledger}${head.epoch}-${head.seq}.db`;
  const own = (): string[] => listBackups(backupDir).filter((path) => basename(path).includes(ledger));
  const [newest] = own();
  if (newest?.endsWith(ending)) return;
  const last = newest === undefined ? undefined : statSync(newest);
  if (last && Math.abs(Date.now() - last.mtimeMs) < (maxAgeMs ?? (last.size <= smallBytes ? smallAgeMs : hourMs)))
    return;
  await backUpTo(join(backupDir, timeStamp() + ending));
  for (const path of outdated(own())) rmSync(path, { force: true });
}

/** Runs `backUp` now and then every few seconds, one at a time, until the returned function is called. */
export function keepBackingUp(backUp: () => Promise<void>): () => Promise<void> {
  let running = backUp();
  const timer = setInterval(() => {
    running = running.then(backUp);
  }, dueCheckMs);
  return () => {
    clearInterval(timer);
    return running;
  };
}
