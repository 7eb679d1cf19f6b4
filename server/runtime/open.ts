import { type CallName, callTables } from '../../schemas/api/calls.ts';
import { type Client, type Credentials, createClient, type Transport } from '../../schemas/api/client.ts';
import { asProblem } from '../../schemas/model/problem.ts';
import { type Home, homeOf, mainPlace, type Place } from '../../watcher/place/place.ts';
import { noticeableWaitMs } from '../../watcher/system/clock.ts';
import type { Report } from '../../watcher/system/report.ts';
import { httpTransport } from '../http/transport.ts';
import { localTokens } from '../ledger/tokens.ts';
import { findRunning } from './running.ts';

/** A way into a workspace's API. */
export interface Connection {
  transport: Transport;
  close(): Promise<void>;
}

/** Without a token of its own, a caller gets the state folder's for its role. */
export function localClient(
  transport: Transport,
  { stateDir }: Pick<Place, 'stateDir'>,
  credentials: Credentials,
): Client {
  const token = credentials.token ?? localTokens(stateDir)[credentials.role === 'maintainer' ? 'maintainer' : 'worker'];
  return createClient(transport, { ...credentials, token });
}

/** A call that waits in the watcher's process cannot say why, so the watcher is asked once a write takes long. */
function tellingWaits(transport: Transport, asker: () => Client, report: Report): Transport {
  const tell = async (): Promise<void> => {
    for (const message of (await asker().status({})).waiting) report({ event: 'waiting', message });
  };
  return (request) => {
    const timer = request.method === 'POST' ? setTimeout(() => tell().catch(asProblem), noticeableWaitMs) : undefined;
    return transport(request).finally(() => clearTimeout(timer));
  };
}

/** The calls about the text that counts, and the ledger's. The others are about the files of the caller's own branch. */
const mainTreeCalls = new Set([
  ...[callTables.ledger, callTables.recordFiles, callTables.jobs, callTables.memory].flatMap(Object.keys),
  ...(['search', 'links', 'ingest'] satisfies CallName[]),
]);

/** From a linked worktree, which may have a file that the main one has not. Each is opened when a call first needs it. */
function throughMain(openMain: () => Promise<Connection>, openOwn: () => Promise<Connection>): Connection {
  const opened: Partial<Record<'main' | 'own', Promise<Connection>>> = {};
  return {
    async transport(request, name = 'status') {
      if (mainTreeCalls.has(name)) {
        opened.main ??= openMain();
        const answer = await (await opened.main).transport(request);
        if (name in callTables.ledger || answer.status !== 404) return answer;
      }
      opened.own ??= openOwn();
      return (await opened.own).transport(request);
    },
    async close() {
      for (const connection of Object.values(opened)) await (await connection.catch(() => undefined))?.close();
    },
  };
}

async function inMemory(place: Place, report: Report): Promise<Connection> {
  const { Assembly } = await import('./assembly.ts');
  const assembly = new Assembly(place, report);
  return { transport: assembly.transport, close: () => assembly.close() };
}

/** The one place that chooses: the `start` that runs in this work tree, or else the same app built in memory. In a server's state folder, that is the ledger's alone. */
export async function open(
  home: Home,
  { inProcess, report = () => undefined }: { inProcess?: boolean; report?: Report } = {},
): Promise<Connection> {
  const { place } = home;
  if (!place) {
    const [{ LedgerApp }, { appTransport }] = await Promise.all([
      import('./ledger-app.ts'),
      import('../http/in-process.ts'),
    ]);
    const service = new LedgerApp(home);
    return { transport: appTransport(service.build()), close: () => service.ledger.close() };
  }
  const running = inProcess ? undefined : await findRunning(place);
  if (running) {
    const transport = httpTransport(running.url);
    const telling = tellingWaits(transport, () => localClient(transport, place, {}), report);
    return { transport: telling, close: async () => undefined };
  }
  const main = inProcess ? undefined : mainPlace(place);
  if (!main) return inMemory(place, report);
  return throughMain(
    () => open(homeOf(main), { report }),
    () => inMemory(place, report),
  );
}
