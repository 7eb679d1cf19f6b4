// What the package exports under Node, whose `fetch` passes proxies by.
import { type Client, createClient as clientOver, type Transport } from '../schemas/api/client.ts';
import { type ClientOptions, createClient as clientOverFetch } from '../schemas/index.ts';
import { proxySetting } from './http/proxy.ts';
import { httpTransport } from './http/transport.ts';

export * from '../schemas/index.ts';

export function createClient({ url, ...credentials }: ClientOptions): Client {
  if (!proxySetting(url)) return clientOverFetch({ url, ...credentials });
  const send = httpTransport(url);
  // A call that its caller ends throws the reason, as with `fetch`.
  const transport: Transport = (request) => send(request).finally(() => request.signal?.throwIfAborted());
  return clientOver(transport, credentials);
}
