import type { Agent } from 'node:http';
import { headerNames } from '../../schemas/api/call.ts';
import type { Transport } from '../../schemas/api/client.ts';
import { errorCode } from '../../schemas/model/failures.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { proxyFor } from './proxy.ts';

/** By scheme. Node's own global agents may have been told to take everything through a proxy, loopback too. */
const directAgents = new Map<unknown, Agent>();

/** Calls a server with node:http, which starts far faster than `fetch`. `ca` is a certificate to trust. */
export function httpTransport(url: string, ca?: string): Transport {
  // A proxy may serve the API below a path.
  const base = url.replace(/^\w+:\/\/[^/]*|\/+$/g, '');
  return async ({ path, body, ...options }) => {
    const { request: send, Agent } = await (url.startsWith('https:') ? import('node:https') : import('node:http'));
    if (!directAgents.has(Agent)) directAgents.set(Agent, new Agent({ keepAlive: true, timeout: 5000 }));
    const proxy = proxyFor(url);
    const detour = proxy && (await import('./proxy-agent.ts')).through(proxy, url, options.signal);
    const agent = detour?.agent ?? directAgents.get(Agent);
    return new Promise((resolve, reject) => {
      const fail = (error: Error): void => {
        const isUntrusted = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(errorCode(error));
        const hint = isUntrusted
          ? say`Trust its certificate with ${command('connect', 'URL', '--ca', 'FILE')}.`
          : say`${detour?.hint ?? 'Check that it is running.'} ${command('log')} shows whether an operation got through.`;
        const cause = error.name === 'AbortError' ? 'it took too long' : error.message || errorCode(error);
        reject(new Problem('unavailable', `${url} did not answer${detour?.via ?? ''} (${cause}).`, hint));
      };
      const refused = (status: number): void => fail(new Error(`the proxy answered ${status}`));
      send(url, { ...options, agent, path: base + path, ...(ca && { ca }) }, (response) => {
        const status = response.statusCode ?? 0;
        if (detour && status === 407) refused(status);
        const staleSince = response.headers[headerNames.staleSince.toLowerCase()]?.toString();
        response
          .toArray()
          .then((chunks) => resolve({ status, body: Buffer.concat(chunks).toString(), staleSince }), fail);
      })
        .on(
          'proxyConnect',
          ({ statusCode = 200 }: { statusCode?: number }) => statusCode !== 200 && refused(statusCode),
        )
        .on('error', fail)
        .end(body);
    });
  };
}
