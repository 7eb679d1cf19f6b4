import { setTimeout as delay } from 'node:timers/promises';
import type { Connection } from './connection.ts';
import type { Pool } from './pool.ts';

export const channel = 'gradline';

/** With LISTEN, a look only covers a lost notification, and finds a connection that has died. */
const listeningMs = 2000;
/** Behind a pooler LISTEN would stay with a session that goes to someone else, so looking is all there is. */
const lookingMs = 200;

/** Calls `listener` when the chain may have changed, or the database has gone away, until `signal` is aborted. */
export async function follow(pool: Pool, listener: () => void, signal: AbortSignal): Promise<void> {
  async function watchOn(connection: Connection): Promise<never> {
    const { hasOwnSession } = connection;
    if (hasOwnSession) await connection.on('notification', listener).ask(`LISTEN ${channel}`);
    for (let seen: unknown; ; await delay(hasOwnSession ? listeningMs : lookingMs, undefined, { signal })) {
      const { rows } = await connection.ask('SELECT hash FROM gradline.events ORDER BY seq DESC LIMIT 1');
      const last = rows[0]?.hash ?? '';
      if (last !== seen) listener();
      seen = last;
    }
  }
  while (!signal.aborted) {
    await pool.use((connection) => watchOn(connection).finally(() => connection.end())).catch(listener);
    await delay(listeningMs, undefined, { signal }).catch(() => undefined);
  }
}
