import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '../../schemas/api/client.ts';
import { outlasting } from '../../schemas/api/outlast.ts';
import { ledgerOps } from '../../schemas/model/event.ts';
import { Problem } from '../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';
import { command, say } from '../../schemas/model/remedy.ts';

/** Makes one call, to whichever process serves the workspace at that moment. */
export type Calling = <T>(work: (client: Client) => Promise<T>) => Promise<T>;

/** Anything that has been claimed: a record, a job's run or a key. */
export type Held = Pick<LedgerRecord, 'id' | 'claim'>;

const beatsPerLease = 3;
const maxBeatMs = 60_000;
const longPollMs = 30_000;
/** Between two looks at a record. A short command is over before the first. */
const restMs = 500;

const ended = (id: string, why: string): Problem =>
  new Problem(
    'not_holder',
    `The claim on ${id} ${why}.`,
    say`Stop working on it. ${command('log', id)} shows what happened.`,
  );

/**
 * Renews a claim's lease until the returned function is called. A beat that does not get through is simply followed by
 * the next; `onLost` hears of a claim that has ended. Where the ledger names a time to renew, the beats before it only
 * look, and a claim that could not be renewed is lost at its published end, since other clones will take it so.
 */
export function keepAlive(calling: Calling, held: Held, onLost: (problem: Problem) => void): () => Promise<void> {
  const { id, claim: granted } = held;
  if (!granted?.lease_ms) return async () => undefined;
  const { token, fence, lease_ms } = granted;
  let claim = granted;
  let beating: Promise<unknown> | undefined;
  let ending: NodeJS.Timeout | undefined;
  const stop = (): void => {
    clearInterval(timer);
    clearTimeout(ending);
  };
  const lose = (problem: Problem): void => {
    stop();
    onLost(problem);
  };
  const renew = async (client: Client): Promise<void> => {
    const isEarly = claim.renew_at !== undefined && Date.now() < Date.parse(claim.renew_at);
    const record = await (isEarly ? client.getRecord({ id }) : client.operate({ id, op: 'heartbeat', token }));
    if (record.claim?.fence !== fence) throw ended(id, 'has ended');
    claim = record.claim;
  };
  // By the wall clock, which goes on while a laptop sleeps.
  const leftMs = (): number =>
    claim.renew_at ? Date.parse(claim.expires_at ?? '') - Date.now() : Number.POSITIVE_INFINITY;
  const endIfDue = (): unknown => leftMs() <= 0 && lose(ended(id, 'could not be renewed in time'));
  const beat = (): void => {
    if (leftMs() <= beatMs)
      ending ??= setTimeout(
        () => {
          ending = undefined;
          endIfDue();
        },
        Math.max(0, leftMs() + 1),
      ).unref();
    beating ??= calling(renew)
      .catch((error: unknown) => error instanceof Problem && error.isRefusal && lose(error))
      .finally(() => {
        beating = undefined;
      });
  };
  const beatMs = Math.min(maxBeatMs, lease_ms / beatsPerLease);
  const timer = setInterval(beat, beatMs).unref();
  return async () => {
    stop();
    await beating;
  };
}

/** Resolves as soon as a claim has ended, with a lease or without. */
export async function untilEnded(calling: Calling, { id, claim }: Held, signal: AbortSignal): Promise<void> {
  await delay(restMs, undefined, { signal });
  await calling(async (direct) => {
    const client = outlasting(direct, { until: Number.POSITIVE_INFINITY, signal });
    for (let after: number | undefined; ; await delay(restMs, undefined, { signal })) {
      const wait_ms = after === undefined ? 0 : longPollMs;
      after = (await client.listEvents({ record: id, after, limit: 1, wait_ms }, { signal })).head.seq;
      if ((await client.getRecord({ id }, { signal })).claim?.fence !== claim?.fence) return;
    }
  });
}

/** What has become of a claim: it is still held, its holder has ended it with an operation, or it is lost. */
export async function fateOf(client: Client, { id, claim }: Held): Promise<'held' | 'ended' | 'lost'> {
  const fence = claim?.fence ?? 0;
  const { items } = await client.listEvents({ record: id, newest: true, limit: 200 });
  const ending = items.findLast(
    ({ rev, after }) => rev !== null && rev > fence && (after?.claim as Held['claim'])?.fence !== fence,
  );
  if (!ending) return 'held';
  // A person often has the very name under which their agent works.
  const isByPerson =
    ['file', 'dashboard'].includes(ending.via) || (ending.op === 'release' && ending.role === 'maintainer');
  const isTaken = ending.via === 'ledger' || ending.op === ledgerOps.takeover || Boolean(ending.after?.claim);
  return ending.actor !== ending.before?.owner || isTaken || (isByPerson && ending.op !== 'complete')
    ? 'lost'
    : 'ended';
}
