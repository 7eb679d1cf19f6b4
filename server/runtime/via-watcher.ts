// Calls to a running watcher, which may be slow, be suspended or end at any moment.

import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { headerNames } from '../../schemas/api/call.ts';
import type { Client, Transport } from '../../schemas/api/client.ts';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { asProblem, Problem, problemSchema } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { longWaitMs, noticeableWaitMs, withDeadline } from '../../watcher/system/clock.ts';
import { isSuspended } from '../../watcher/system/processes.ts';
import type { Report } from '../../watcher/system/report.ts';
import { httpTransport } from '../http/transport.ts';
import { healthTimeoutMs, type Running, silenceOf } from './running.ts';

/** A watcher in the middle of a very large change may answer nothing else for a while. */
const maxSilenceMs = 60_000;

type Request = Parameters<Transport>[0];

export interface WatcherWay {
  running: Running;
  clientOn(transport: Transport): Client;
  report: Report;
  /** The way in that needs no watcher. */
  alone(silence: Problem | undefined): Promise<Transport>;
}

/** Says what the watcher waits for until the call is `over`. Returns early if the watcher has stopped answering. */
async function heed({ running, clientOn, report }: WatcherWay, { method }: Request, over: AbortSignal): Promise<void> {
  const isWrite = method === 'POST';
  const said = new Set<string>();
  for (let heardAt = performance.now(); performance.now() - heardAt < maxSilenceMs; ) {
    await delay(isWrite ? noticeableWaitMs : longWaitMs / 2, undefined, { signal: over });
    if (isSuspended(running.pid)) return;
    const signal = withDeadline(over, healthTimeoutMs);
    const answer = await clientOn(httpTransport(running.url)).waits({}, { signal }).catch(asProblem);
    over.throwIfAborted();
    if (!signal.aborted) heardAt = performance.now();
    const heard = isWrite && !(answer instanceof Problem) ? answer.items : [];
    for (const message of signal.aborted ? [`the watcher (process ${running.pid}) does not answer`] : heard) {
      if (!said.has(message)) report({ event: 'waiting', message });
      said.add(message);
    }
  }
}

/** With a key, a write whose answer never came can be made again elsewhere, and still happens once. */
function keyed(request: Request): Request {
  return { ...request, headers: { [headerNames.idempotencyKey]: randomUUID(), ...request.headers } };
}

/** The watcher has the call, and may yet carry it out. */
function inDoubt(body: string): Problem | undefined {
  const json = unlessThrown(() => problemSchema.parse(JSON.parse(body)));
  const hint = say`${json ? Problem.fromJson(json).wayOut : ''} Before you repeat this, see in ${command('log')} whether it happened.`;
  return json && new Problem(json.code, `The watcher took this call and never answered. ${json.detail}`, hint);
}

/** Sends calls to the watcher. Once that fails to answer one, this and all later ones are made without it. */
export function viaWatcher(way: WatcherWay): Transport {
  const direct = httpTransport(way.running.url);
  let alone: Promise<Transport> | undefined;
  return async (given, name) => {
    if (alone) return (await alone)(given, name);
    // A pass does no harm twice, and its answer is too long to keep.
    const request = given.method === 'POST' && name !== 'sync' ? keyed(given) : given;
    const [over, silent] = [new AbortController(), new AbortController()];
    const giveUp = (): void => silent.abort();
    given.signal?.throwIfAborted();
    given.signal?.addEventListener('abort', giveUp);
    heed(way, request, over.signal).then(giveUp, () => undefined);
    try {
      return await direct({ ...request, signal: silent.signal });
    } catch (error) {
      if (given.signal?.aborted) throw error;
    } finally {
      over.abort();
      given.signal?.removeEventListener('abort', giveUp);
    }
    alone ??= way.alone(silent.signal.aborted ? silenceOf(way.running) : undefined);
    const answer = await (await alone)(request, name);
    const doubt = answer.status >= 500 && request !== given && inDoubt(answer.body);
    if (doubt) throw doubt;
    return answer;
  };
}
