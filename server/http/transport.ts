import { headerNames } from '../../schemas/api/call.ts';
import type { Transport } from '../../schemas/api/client.ts';
import { errorCode, Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';

/** Calls a server with node:http, which starts far faster than `fetch`. `ca` is a certificate to trust. */
export function httpTransport(url: string, ca?: string): Transport {
  // A proxy may serve the API below a path.
  const base = url.replace(/^\w+:\/\/[^/]*|\/+$/g, '');
  return async ({ path, body, ...options }) => {
    const { request: send } = await (url.startsWith('https:') ? import('node:https') : import('node:http'));
    return new Promise((resolve, reject) => {
      const fail = (error: Error): void => {
        const isUntrusted = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(errorCode(error));
        const hint = isUntrusted
          ? say`Trust its certificate with ${command('connect', 'URL', '--ca', 'FILE')}.`
          : say`Check that it is running. ${command('log')} shows whether an operation got through.`;
        const cause = error.name === 'AbortError' ? 'it took too long' : error.message || errorCode(error);
        reject(new Problem('unavailable', `${url} did not answer (${cause}).`, hint));
      };
      send(url, { ...options, path: base + path, ...(ca && { ca }) }, (response) => {
        const status = response.statusCode ?? 0;
        const staleSince = response.headers[headerNames.staleSince.toLowerCase()]?.toString();
        response
          .toArray()
          .then((chunks) => resolve({ status, body: Buffer.concat(chunks).toString(), staleSince }), fail);
      })
        .on('error', fail)
        .end(body);
    });
  };
}
