import type { Where } from '../model/inputs.ts';
import { asRefusal, Problem } from '../model/problem.ts';
import type { Client } from './client.ts';

const longPollMs = 30_000;

/** One record, or with no `ref` the next that is ready, and how long to wait for it. */
interface Wanted {
  ref?: string;
  folder?: string;
  type?: string;
  where?: Where;
  except?: string[];
  timeoutMs: number;
  signal?: AbortSignal;
}

/** Whether a claim is worth trying: of the next ready record, or of one that is neither held nor blocked. */
export async function isClaimable(
  client: Client,
  { ref, folder, type, where, except }: Omit<Wanted, 'timeoutMs'>,
): Promise<boolean> {
  // A trial also sees the leases that a write would end.
  if (ref === undefined) {
    const trial = await client
      .runCommands({ commands: [{ kind: 'claim_next', type, where, except }], dry_run: true })
      .catch(asRefusal);
    return !(trial instanceof Problem) || trial.code !== 'nothing_ready';
  }
  const { id } = await client.resolve({ ref, folder });
  const trial = await client
    .runCommands({ commands: [{ kind: 'operate', id, op: 'claim' }], dry_run: true })
    .catch(asRefusal);
  return !(trial instanceof Problem) || (trial.code !== 'blocked' && !(await client.getRecord({ id })).claim);
}

/**
 * Runs `take` as soon as a claim may succeed, sleeping on the ledger's events in between. Waiting is done here and not in
 * the server, so that a caller who has gone away can never be given a claim. Out of time, `take` runs once more, to fail.
 */
export async function whenClaimable<T>(client: Client, wanted: Wanted, take: () => Promise<T>): Promise<T> {
  const { timeoutMs, signal } = wanted;
  const deadline = Date.now() + timeoutMs;
  while (Date.now() < deadline) {
    const { head } = await client.listEvents({ newest: true, limit: 1 });
    signal?.throwIfAborted();
    if (await isClaimable(client, wanted)) {
      const result = await take().catch(asRefusal);
      if (!(result instanceof Problem)) return result;
      // Anything else than losing the race for it is the caller's to hear.
      if (
        !['nothing_ready', 'illegal_transition', 'blocked'].includes(result.code) ||
        (result.code !== 'nothing_ready' && (await isClaimable(client, wanted)))
      )
        throw result;
    }
    await client.listEvents(
      { after: head.seq, limit: 1, wait_ms: Math.max(0, Math.min(longPollMs, deadline - Date.now())) },
      { signal },
    );
  }
  signal?.throwIfAborted();
  return take();
}
