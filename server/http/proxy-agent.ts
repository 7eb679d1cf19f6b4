import type { Agent } from 'node:http';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { bareHost, type Setting } from './proxy.ts';

/** The value is never shown, since it may hold a password. */
function proxyUrl({ name, value }: Setting, host: string): URL {
  const url = unlessThrown(() => new URL(value.includes('://') ? value : `http://${value}`));
  const isReadable = unlessThrown(() => decodeURIComponent(`${url?.username}:${url?.password}`));
  if (url && isReadable && /^https?:$/.test(url.protocol)) return url;
  throw new Problem(
    'unavailable',
    `${name} is not the URL of an HTTP proxy.`,
    `Write it like http://proxy.example.com:3128, with any password percent-encoded, or list ${host} in NO_PROXY.`,
  );
}

/** What takes one request through a proxy, and words for when that fails. */
export function through(
  proxy: Setting,
  url: string,
  signal: AbortSignal | undefined,
): { agent: Agent; via: string; hint: string } {
  const host = bareHost(new URL(url).hostname);
  const at = proxyUrl(proxy, host);
  // The request has no socket to close until the proxy has answered, so the agent needs the signal too.
  const agent: Agent = url.startsWith('https:')
    ? new HttpsProxyAgent(at, { signal })
    : new HttpProxyAgent(at, { signal });
  return {
    agent,
    via: ` through the proxy ${at.host}`,
    hint: `Check the server and ${proxy.name}, or list ${host} in NO_PROXY.`,
  };
}
