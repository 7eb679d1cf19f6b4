import { setMaxListeners } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { isLoopback } from '../../schemas/model/hosts.ts';
import { Problem, toProblem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { isDueToJoin, readAddress, writeAddress } from '../../watcher/place/address.ts';
import type { Home } from '../../watcher/place/place.ts';
import type { Report } from '../../watcher/system/report.ts';
import { keepBackingUp } from '../admin/backups.ts';
import { foundingRules } from '../admin/create.ts';
import { handOver } from '../admin/move.ts';
import { appTransport } from '../http/in-process.ts';
import { type Binding, listen } from '../http/listen.ts';
import { type Log, observe } from '../http/observe.ts';
import { foundLedger } from '../ledger/ledger.ts';
import { mountDashboard } from '../web/dashboard.ts';
import { followHooks } from './event-hooks.ts';
import { LedgerApp } from './ledger-app.ts';
import { openPostgres, requireOwn } from './local.ts';
import { localClient } from './open.ts';
import type { Started } from './start.ts';

const defaultPort = 4728;

const closeGraceMs = 10_000;

/** A backup that fails at its end, as on a full disk, has fetched a whole database for nothing. */
const backupRetryMs = 600_000;

export interface ServeOptions {
  port?: number;
  host?: string;
  database?: string;
  tlsCert?: string;
  tlsKey?: string;
  allowHost?: string[];
  allowHttp?: boolean;
  logRequests?: boolean;
}

function bindingOf({ host = '127.0.0.1', tlsCert, tlsKey, allowHost = [], allowHttp }: ServeOptions): Binding {
  if (Boolean(tlsCert) !== Boolean(tlsKey))
    throw new Problem(
      'bad_request',
      'TLS needs both a certificate and its key.',
      'Give --tls-cert FILE and --tls-key FILE.',
    );
  if (!tlsCert && !allowHttp && !isLoopback(host))
    throw new Problem(
      'bad_request',
      `On ${host}, plain HTTP would carry tokens across the network unencrypted.`,
      'Give --tls-cert and --tls-key, or --allow-http behind a proxy that has TLS.',
    );
  if (/^(0\.0\.0\.0|::)$/.test(host) && allowHost.length === 0)
    throw new Problem(
      'bad_request',
      `On ${host} the server cannot know the name by which it is called.`,
      'Give it with --allow-host NAME.',
    );
  try {
    const tls = tlsCert && tlsKey ? { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) } : undefined;
    if (tls) createSecureContext(tls);
    return { host, tls, closeGraceMs };
  } catch (error) {
    throw new Problem(
      'bad_request',
      `The certificate cannot be used (${(error as Error).message}).`,
      'Give a certificate and its key, both in PEM.',
    );
  }
}

/** Makes a database the state folder's ledger from now on, so that commands there use it too. One in SQLite moves in. */
async function useDatabase(home: Home, database: string, log: Log): Promise<void> {
  if (!/^postgres(ql)?:\/\//.test(database))
    throw new Problem(
      'bad_request',
      'That is not the URL of a PostgreSQL database.',
      'Write it like postgres://user@host/name.',
    );
  const ledger = await openPostgres(database);
  const { store } = ledger;
  const { place } = home;
  try {
    const { workspace } = await ledger.head();
    requireOwn(store.location, workspace, place, 'Give each workspace a database of its own.');
    if (place && workspace === '' && !existsSync(home.ledgerPath))
      await foundLedger(store, place.id, foundingRules(place));
    const destination = {
      health: () => ledger.head(),
      listEvents: (input: { after?: number; limit: number }) => ledger.listEvents(input, {}),
      uploadLedger: ledger.uploadLedger.bind(ledger),
    };
    const refuseFork = (): Problem =>
      new Problem(
        'conflict',
        'The ledger here has a history of its own, which the one in the database does not hold.',
        say`Keep it with ${command('export', 'FILE')}, delete ${home.ledgerPath}, and try again.`,
      );
    const { moved, kept } = await handOver(
      home,
      destination,
      () => writeAddress(home.stateDir, { database }),
      refuseFork,
    );
    if (moved) log('info', 'moved', { to: store.location, kept });
  } finally {
    await ledger.close();
  }
}

/** A probe is told no cause, so the log has it, once for each outage. */
function loggingChanges(probe: () => Promise<unknown>, log: Log): () => Promise<void> {
  let isDown = false;
  return async () => {
    const failure = await probe().then(() => undefined, toProblem);
    if (failure && !isDown) log('error', 'database_down', { detail: failure.message });
    if (!failure && isDown) log('info', 'database_up');
    isDown = failure !== undefined;
    if (failure) throw failure;
  };
}

/** Runs the ledger alone, for any number of clones. */
export async function serve(
  home: Home,
  options: ServeOptions,
  log: Log,
): Promise<Started & { ledger: string; workspace: string }> {
  const binding = bindingOf(options);
  const address = readAddress(home.stateDir);
  if (address.remote || address.git || isDueToJoin(home.place, address))
    throw new Problem(
      'bad_request',
      `This clone's ledger is ${address.remote ? `at ${address.remote.urls[0]}` : 'on a Git remote'}.`,
      say`Run ${command('serve')} outside it, with a GRADLINE_STATE_DIR.`,
    );
  if (options.database) await useDatabase(home, options.database, log);
  const service = new LedgerApp(home);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  try {
    const ledger = await service.open();
    const claims = await ledger.grantGrace();
    if (claims > 0) log('info', 'grace', { claims });
    const observed = {
      gate: service.gate,
      log,
      logsAll: options.logRequests === true,
      lastSeq: async () => (await service.probe()).seq,
    };
    const app = service.build({
      allowedHosts: [binding.host ?? [], options.allowHost ?? []].flat(),
      closing: closing.signal,
      probe: loggingChanges(() => service.probe(), log),
      extend(one) {
        observe(one, observed);
        mountDashboard(one);
      },
    });
    const { workspace } = await service.head();
    const listener = await listen(app, options.port ?? defaultPort, binding);
    let retryAt = 0;
    const backUp = async (maxAgeMs?: number): Promise<void> => {
      if (maxAgeMs === undefined && performance.now() < retryAt) return;
      await service.ledger.backUp(maxAgeMs).catch((error: unknown) => {
        retryAt = performance.now() + backupRetryMs;
        log('error', 'backup_failed', { detail: toProblem(error).message });
      });
    };
    const stopBackingUp = keepBackingUp(backUp);
    // Only hooks that `rules apply` put in force in this very clone, and so none that a client sent.
    const { place } = home;
    const report: Report = (happening) =>
      happening.event === 'notice' && log('error', 'hook_failed', { detail: happening.message });
    const stopHooks =
      place && followHooks({ place, report, client: localClient(appTransport(service.build()), home, {}) });
    const stop = async (): Promise<void> => {
      await stopHooks?.();
      closing.abort();
      await listener.close();
      await stopBackingUp().then(() => backUp(0));
      await service.ledger.close();
    };
    return { url: listener.url, dashboard: `${listener.url}/`, ledger: ledger.store.location, workspace, stop };
  } catch (error) {
    await service.ledger.close();
    throw error;
  }
}
