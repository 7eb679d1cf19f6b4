import { mainPlace, type Place } from '../../../watcher/place/place.ts';
import { httpTransport } from '../../http/transport.ts';
import { localClient } from '../../runtime/open.ts';
import { findRunning } from '../../runtime/running.ts';

const patienceMs = 15_000;

/**
 * From a linked worktree, waits until the main one's watcher has written and committed a record's file. A merge that
 * follows the command then meets no dirty file.
 */
export async function awaitMainTree(place: Place, id: string): Promise<void> {
  const main = mainPlace(place);
  try {
    const running = main && (await findRunning(main));
    if (!running || running.silence) return;
    const client = localClient(httpTransport(running.url), main, { via: 'cli' });
    await client.project({ id, commit: true }, { signal: AbortSignal.timeout(patienceMs) });
  } catch {
    // A courtesy only: that watcher catches up by itself.
  }
}
