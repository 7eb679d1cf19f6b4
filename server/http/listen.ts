import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Hono } from 'hono';
import { errorCode } from '../../schemas/model/failures.ts';
import { Problem } from '../../schemas/model/problem.ts';

export interface Binding {
  host?: string;
  tls?: { cert: Buffer; key: Buffer };
  /** How long answers under way get to finish. */
  closeGraceMs?: number;
}

export interface Listener {
  url: string;
  close(): Promise<void>;
}

/** Serves the app, by default on loopback. Port 0 picks a free one. */
export async function listen(
  app: Hono,
  port: number,
  { host = '127.0.0.1', tls, closeGraceMs = 1000 }: Binding = {},
): Promise<Listener> {
  const listener = getRequestListener(app.fetch);
  const server = tls ? (await import('node:https')).createServer(tls, listener) : createServer(listener);
  server.keepAliveTimeout = 65_000;
  try {
    await new Promise<void>((resolve, reject) => server.once('error', reject).listen(port, host, resolve));
  } catch (error) {
    const cause = errorCode(error) === 'EADDRINUSE' ? 'is already in use' : `cannot be opened (${errorCode(error)})`;
    throw new Problem(
      'unavailable',
      `Port ${port} ${cause}.`,
      'Choose another with `--port N`; `--port 0` picks a free one.',
    );
  }
  return {
    url: `${tls ? 'https' : 'http'}://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      // Streams and idle connections would never end by themselves.
      const cutOff = setTimeout(() => server.closeAllConnections(), closeGraceMs);
      const sweep = setInterval(() => server.closeIdleConnections(), 20);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(cutOff);
      clearInterval(sweep);
    },
  };
}
