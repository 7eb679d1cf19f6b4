import { existsSync } from 'node:fs';
import { type Client, createClient } from '../../schemas/api/client.ts';
import { isLoopback } from '../../schemas/model/hosts.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { countOf, quoted } from '../../schemas/model/text.ts';
import { isDueToJoin, readAddress, writeAddress } from '../../watcher/place/address.ts';
import { homeOf, type Place } from '../../watcher/place/place.ts';
import { httpTransport } from '../http/transport.ts';
import { instancePrefix } from '../ledger/tokens.ts';
import { createLedger } from './create.ts';
import { closeLedger } from './disconnect.ts';
import { handOver } from './move.ts';

const timeoutMs = 10_000;

export interface Connected {
  url: string;
  role: string;
  /** The name that all calls from this clone are made under; null if they keep their own. */
  actor: string | null;
  moved: boolean;
  kept: string | null;
  set_aside: string | null;
}

function serverUrl(typed: string, allowsHttp: boolean | undefined): string {
  const url = URL.canParse(typed) ? new URL(typed) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.search)
    throw new Problem(
      'bad_request',
      `${quoted(typed)} is not the URL of a server.`,
      'Write it like https://ledger.example.com, and put the token in GRADLINE_TOKEN.',
    );
  if (url.protocol === 'http:' && !isLoopback(url.hostname) && !allowsHttp)
    throw new Problem(
      'bad_request',
      `Plain HTTP would carry the token to ${url.hostname} unencrypted.`,
      'Use https, or add --allow-http on a network that you trust.',
    );
  return (url.origin + url.pathname).replace(/\/+$/, '');
}

/** Points a clone at a team's ledger. If the server holds none yet, this clone's moves there. */
export async function connect(
  place: Place,
  typed: readonly string[],
  options: { token?: string; ca?: string; allowHttp?: boolean; setAside?: boolean },
  /** This clone's own API, as a maintainer. */
  own: Client,
): Promise<Connected> {
  const urls = typed.map((one) => serverUrl(one, options.allowHttp));
  const [url = ''] = urls;
  const earlier = readAddress(place.stateDir);
  // A token goes only to a server that it was given for.
  const token =
    options.token ?? (urls.every((one) => earlier.remote?.urls.includes(one)) ? earlier.remote?.token : undefined);
  if (!token)
    throw new Problem(
      'bad_request',
      'connect needs a token in GRADLINE_TOKEN.',
      say`A maintainer makes one with ${command('token', 'create', 'NAME', '--role', 'worker')}. The first is owner.token, in the server's state folder.`,
    );
  const ca = options.ca ?? earlier.remote?.ca;
  const clientAt = (one: string): ReturnType<typeof createClient> =>
    createClient(httpTransport(one, ca), { token, via: 'cli' });
  const soon = (): { signal: AbortSignal } => ({ signal: AbortSignal.timeout(timeoutMs) });
  let isVacant = false;
  const instances: string[] = [];
  for (const one of urls) {
    const { workspace, instance } = await clientAt(one).health({}, soon());
    instances.push(instance);
    isVacant ||= workspace === '';
    if (workspace !== '' && workspace !== place.id)
      throw new Problem(
        'conflict',
        `${one} holds the workspace ${workspace}, and this is ${place.id}.`,
        'Connect to the server of this workspace. Nothing was changed.',
      );
  }
  const client = clientAt(url);
  const { actor, role, issued } = await client.whoami({}, soon());
  if (isVacant && role !== 'maintainer')
    throw new Problem(
      'forbidden',
      `${url} holds no ledger yet, and moving one in needs a maintainer.`,
      "Use a maintainer's token, such as the server's owner.token.",
    );
  const leavesGit = isVacant && (earlier.git !== undefined || isDueToJoin(place, earlier));
  if (leavesGit) await closeLedger(own, url);
  if (isVacant && !existsSync(place.ledgerPath)) await createLedger(homeOf(place));
  // Handing over would take the ledger from under that server.
  if (instances.some((instance) => instance.startsWith(instancePrefix(place.stateDir))))
    throw new Problem('bad_request', `${url} serves this very clone's ledger.`, 'This clone needs no connecting.');
  const name = issued ? actor : null;
  const refuseFork = (events: number): Problem =>
    new Problem(
      'conflict',
      `The ledger here has a history of its own: ${countOf(events, 'event')} that the server's lacks. It was left as it is.`,
      say`To keep those events in a file and use the server's ledger, run ${command('connect', ...urls, '--set-aside')}.`,
    );
  const switchOver = (): void => writeAddress(place.stateDir, { remote: { urls, token, role, name, ca } });
  const handed = await handOver(homeOf(place), client, switchOver, options.setAside ? 'set aside' : refuseFork);
  // If this fails, a new clone still learns from the closed log where the ledger is.
  if (leavesGit) await own.setLedgerSetting({ ledger: null }).catch(asProblem);
  return { url, role, actor: name, ...handed };
}
