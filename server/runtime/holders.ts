// A name does not tell two agents apart. So a process that keeps a claim alive holds a lock for it, which ends when it does.

import { hash } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { ProcessLock } from '../../watcher/system/lock.ts';
import type { Held } from './leases.ts';

const pathFor = (stateDir: string, { id, claim }: Held): string =>
  join(stateDir, 'holders', `${hash('sha256', id).slice(0, 16)}-${claim?.fence}`);

/** Says that this process has a claim. The claim stands even where that cannot be said. */
export async function attend(stateDir: string, held: Held): Promise<(isOver: boolean) => Promise<void>> {
  const path = pathFor(stateDir, held);
  const lock = new ProcessLock(path);
  await lock.acquire(1000).catch(() => undefined);
  return async (isOver) => {
    await lock.close();
    for (const file of isOver ? [path, `${path}.pid`] : []) unlessThrown(() => rmSync(file, { force: true }));
  };
}

/** Whether a process on this machine has a claim, had it and has ended, or none is known to. */
export async function attendanceOf(stateDir: string, held: Held): Promise<'present' | 'gone' | 'unknown'> {
  const path = pathFor(stateDir, held);
  if (!existsSync(path)) return 'unknown';
  const lock = new ProcessLock(path);
  // Another may be asking the same, for a moment.
  return (await lock.acquire(50).finally(() => lock.close())) ? 'gone' : 'present';
}

/** The variables by which a wrapped command, and any MCP server that it starts, shares its wrapper's claim. */
export const sharedClaimEnv = ({ id, claim }: Held): Record<string, string> => ({
  GRADLINE_RECORD: id,
  GRADLINE_CLAIM_TOKEN: claim?.token ?? '',
});

export const sharedToken = (id: string): string | undefined =>
  (process.env.GRADLINE_RECORD === id && process.env.GRADLINE_CLAIM_TOKEN) || undefined;

/** What marks the processes of the command that runs under a claim, so that they can be found if their wrapper dies. */
export const markOf = (stateDir: string, held: Held): string => hash('sha256', pathFor(stateDir, held)).slice(0, 32);
