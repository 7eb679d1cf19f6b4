import { dirname, resolve } from 'node:path';
import { type Place, placeAt } from '../../../watcher/place/place.ts';
import { httpTransport } from '../../http/transport.ts';
import { localClient } from '../../runtime/open.ts';
import { findRunning } from '../../runtime/running.ts';

/**
 * From a linked worktree, waits until the main one's watcher has written and committed a record's file. A merge that
 * follows the command then meets no dirty file.
 */
export async function awaitMainTree(place: Place, id: string): Promise<void> {
  const { linkedAs, commonDir } = place.repository;
  if (linkedAs === undefined) return;
  try {
    const main = placeAt(resolve(dirname(commonDir), place.prefix));
    const running = main.stateDir === place.stateDir ? await findRunning(main) : undefined;
    if (running) await localClient(httpTransport(running.url), main, { via: 'cli' }).project({ id, commit: true });
  } catch {
    // A courtesy only: there may be no main work tree, and its watcher catches up by itself.
  }
}
