import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { hasHooks } from '../../../watcher/place/event-hooks.ts';
import type { Place } from '../../../watcher/place/place.ts';
import { neutralEnvironment } from '../../../watcher/system/shell.ts';
import { findRunning } from '../../runtime/running.ts';

/** How long `sync` waits, so that it can tell of a hook that fails at once. */
const patienceMs = 5000;

/** With no watcher, event hooks run in a process of their own. No command waits for it, and it ends by itself. */
export async function startHookRunner(place: Place, { isRetry = false } = {}): Promise<void> {
  if (!hasHooks(place.stateDir) || (!isRetry && (await findRunning(place)))) return;
  const words = [process.argv[1] ?? '', '-C', place.root, 'hook', 'events', ...(isRetry ? ['--retry'] : [])];
  const env = { ...neutralEnvironment(), GRADLINE_STATE_DIR: process.env.GRADLINE_STATE_DIR };
  const runner = spawn(process.execPath, words, { env, detached: true, stdio: 'ignore', windowsHide: true });
  const ending = once(runner, 'exit').catch(() => undefined);
  if (isRetry) await Promise.race([ending, delay(patienceMs, undefined, { ref: false })]);
  runner.unref();
}
