// Which proxy the environment names for a server. The rules are curl's, since the same variables serve curl and Git.
import { BlockList, isIP } from 'node:net';
import { isLoopback } from '../../schemas/model/hosts.ts';

/** A variable that is set, under the name that it has. */
export interface Setting {
  name: string;
  value: string;
}

function setting(lower: string): Setting | undefined {
  return [lower, lower.toUpperCase()]
    .map((name) => ({ name, value: process.env[name]?.trim() ?? '' }))
    .find(({ value }) => value !== '');
}

/** The variable that names a proxy for URLs of this one's scheme. */
export const proxySetting = (url: string): Setting | undefined =>
  setting(url.startsWith('https:') ? 'https_proxy' : 'http_proxy');

export const bareHost = (hostname: string): string => hostname.replace(/^\[|[\].]$/g, '');

/** A proxy would take these for its own machine. */
const isThisMachine = (host: string): boolean =>
  isLoopback(host) || /\.localhost$|^(0\.0\.0\.0|::|::ffff:7f\w\w:\w+)$/.test(host);

function isInNetwork(host: string, network: string): boolean {
  const [address = '', bits] = network.split('/');
  const [family, width] = isIP(host) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const prefix = Number(bits ?? width);
  if (isIP(address) !== isIP(host) || !/^\d+$/.test(bits ?? '0') || prefix > width) return false;
  const list = new BlockList();
  list.addSubnet(address, prefix, family);
  return list.check(host, family);
}

function isExempt(host: string, port: string, entry: string): boolean {
  const [, named = entry, onlyPort = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  const name = bareHost(named).replace(/^\*?\./, '');
  if (onlyPort !== port || name === '') return false;
  return name === '*' || (isIP(host) ? isInNetwork(host, name) : `.${host}`.endsWith(`.${name}`));
}

/** The proxy through which a server is called, if there is one. */
export function proxyFor(url: string): Setting | undefined {
  const proxy = proxySetting(url);
  if (!proxy) return undefined;
  const { hostname, port, protocol } = new URL(url);
  const host = bareHost(hostname);
  const entries =
    setting('no_proxy')
      ?.value.toLowerCase()
      .split(/[\s,]+/) ?? [];
  const exempts = (entry: string): boolean => isExempt(host, port || (protocol === 'https:' ? '443' : '80'), entry);
  return isThisMachine(host) || entries.some(exempts) ? undefined : proxy;
}
