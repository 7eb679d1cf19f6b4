import type { Client } from '../../schemas/api/client.ts';
import { Problem } from '../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';

/** Makes one call, to whichever process serves the workspace at that moment. */
export type Calling = <T>(work: (client: Client) => Promise<T>) => Promise<T>;

/** Anything that has been claimed: a record, a job's run or a key. */
export type Held = Pick<LedgerRecord, 'id' | 'claim'>;

const beatsPerLease = 3;
const maxBeatMs = 60_000;

/**
 * Renews a claim's lease until the returned function is called. A beat that does not get through is simply followed by
 * the next; `onLost` hears of a claim that has ended.
 */
export function keepAlive(
  calling: Calling,
  { id, claim }: Held,
  onLost: (problem: Problem) => void,
): () => Promise<void> {
  if (!claim?.lease_ms) return async () => undefined;
  let beating: Promise<unknown> | undefined;
  const beat = (): void => {
    beating ??= calling((client) => client.operate({ id, op: 'heartbeat', token: claim.token }))
      .catch((error: unknown) => {
        if (!(error instanceof Problem && error.isRefusal)) return;
        clearInterval(timer);
        onLost(error);
      })
      .finally(() => {
        beating = undefined;
      });
  };
  const timer = setInterval(beat, Math.min(maxBeatMs, claim.lease_ms / beatsPerLease)).unref();
  return async () => {
    clearInterval(timer);
    await beating;
  };
}
