import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { Call } from '../../schemas/api/call.ts';
import type { CallContext, LedgerService } from '../../schemas/api/calls.ts';
import { createClient } from '../../schemas/api/client.ts';
import { ledgerCalls } from '../../schemas/api/ledger-calls.ts';
import type { Caller, Grant } from '../../schemas/model/caller.ts';
import { directHome } from '../../schemas/model/home.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import type { Remote } from '../../watcher/place/address.ts';
import { httpTransport } from '../http/transport.ts';
import type { LedgerDoor } from '../ledger/ledger.ts';

const readTimeoutMs = 10_000;
const writeTimeoutMs = 60_000;
const retryPauseMs = 200;
/** How long an answer shows that a server is awake. */
const awakeMs = 2000;

type Forward = (input: Record<string, unknown>, options: object) => Promise<unknown>;

/** A team's ledger, as this clone reaches it. Each call goes on with the caller's own token, or else the clone's. */
export function remoteLedger({ urls, token, ca }: Remote): LedgerDoor {
  const transports = urls.map((url) => httpTransport(url, ca));
  let preferred = 0;
  /** Why the server is hanging, if it is. A pass or a hook does not wait for it again, since saves or an agent wait for those. */
  let hang: Problem | undefined;
  let heardAt = Number.NEGATIVE_INFINITY;

  async function forward(
    name: string,
    call: Call,
    input: Record<string, unknown>,
    { caller, signal, idempotencyKey }: CallContext,
  ): Promise<unknown> {
    const isWrite = call.method === 'POST';
    if (hang && ['file', 'hook'].includes(caller.via) && input.wait_ms === undefined) throw hang;
    // With a key, a write that got no answer can be sent again, also to another server.
    const key = isWrite ? (idempotencyKey ?? randomUUID()) : undefined;
    for (let tries = transports.length + Number(isWrite); ; ) {
      const at = preferred;
      const patience = new AbortController();
      const giveUp = (): void => patience.abort();
      let timer = setTimeout(giveUp, readTimeoutMs + Number(input.wait_ms ?? 0));
      signal?.addEventListener('abort', giveUp);
      try {
        const client = createClient(transports[at] ?? httpTransport(''), {
          ...caller,
          token: caller.token ?? token,
        }) as unknown as Record<string, Forward>;
        if (isWrite || name === 'verify') {
          // A server that is suspended would keep a write, and apply it long after its caller was told that it failed.
          if (performance.now() - heardAt > awakeMs) await client.health?.({}, { signal: patience.signal });
          clearTimeout(timer);
          timer = setTimeout(giveUp, writeTimeoutMs);
        }
        const answer = await client[name]?.(input, { idempotencyKey: key, signal: patience.signal });
        hang = undefined;
        heardAt = performance.now();
        return answer;
      } catch (error) {
        if (!(error instanceof Problem) || signal?.aborted) throw error;
        // It is the clone that has been locked out, so its files and requests are not what is refused.
        if (error.code === 'unauthorized' && caller.token === undefined)
          throw new Problem(
            'unavailable',
            `${urls[at]} no longer knows this clone's token.`,
            say`Get a new one, and run ${command('connect', 'URL')} with it in GRADLINE_TOKEN.`,
            { field: 'token' },
          );
        hang = patience.signal.aborted ? error : undefined;
        if (error.code !== 'unavailable') throw error;
        preferred = (at + 1) % transports.length;
        if (--tries <= 0) throw error;
        if (tries === 1 && isWrite) await delay(retryPauseMs);
      } finally {
        clearTimeout(timer);
        signal?.removeEventListener('abort', giveUp);
      }
    }
  }

  const service = Object.fromEntries(
    Object.entries(ledgerCalls).map(([name, call]) => [
      name,
      (input: Record<string, unknown>, context: CallContext) => forward(name, call, input, context),
    ]),
  ) as unknown as LedgerService;
  async function grantOf(issued: string): Promise<Grant | undefined> {
    const answer = await service.whoami({}, { caller: { token: issued } as Caller }).catch(asProblem);
    if (!(answer instanceof Problem)) return { role: answer.role, name: answer.actor };
    if (answer.code === 'unauthorized') return undefined;
    throw answer;
  }
  return { ...service, grantOf, getHome: async () => directHome('server') };
}
