import type { Hono } from 'hono';
import { headerNames } from '../../schemas/api/call.ts';
import type { Transport } from '../../schemas/api/client.ts';

/** Calls the app in this process, through the same routes and checks as over a socket. */
export function appTransport(app: Hono): Transport {
  return async ({ path, signal, ...init }) => {
    // A Request listens to its signal until it is collected, so the listeners would pile up on a watcher's.
    const call = new AbortController();
    const abort = (): void => call.abort();
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    try {
      const response = await app.request(path, { ...init, signal: call.signal });
      const staleSince = response.headers.get(headerNames.staleSince) ?? undefined;
      return { status: response.status, body: await response.text(), staleSince };
    } finally {
      signal?.removeEventListener('abort', abort);
    }
  };
}
