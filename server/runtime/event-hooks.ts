// Delivers events to the rules' hooks: each hook by itself, in order, at least once. The ledger never waits for this.

import { setTimeout as delay } from 'node:timers/promises';
import { headerNames } from '../../schemas/api/call.ts';
import type { LedgerClient } from '../../schemas/api/client.ts';
import { builtinTypes } from '../../schemas/builtin/registry.ts';
import { toMs } from '../../schemas/model/duration.ts';
import type { LedgerEvent } from '../../schemas/model/event.ts';
import { hooksOp, ledgerOps } from '../../schemas/model/event.ts';
import { allSettled, unlessThrown } from '../../schemas/model/failures.ts';
import { limits } from '../../schemas/model/limits.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { command } from '../../schemas/model/remedy.ts';
import { own, quoted } from '../../schemas/model/text.ts';
import type { EventHook } from '../../schemas/model/type.ts';
import { fitsHook, handsHooksTo } from '../../schemas/rules/event-hooks.ts';
import { codeFolderOf } from '../../watcher/place/caller.ts';
import type { HookProgress } from '../../watcher/place/event-hooks.ts';
import {
  hookNotice,
  hookPath,
  hookTries,
  keepProgress,
  progressOf,
  takenHooks,
} from '../../watcher/place/event-hooks.ts';
import type { Place } from '../../watcher/place/place.ts';
import { mainPlace } from '../../watcher/place/place.ts';
import { withDeadline } from '../../watcher/system/clock.ts';
import { ProcessLock } from '../../watcher/system/lock.ts';
import type { Report } from '../../watcher/system/report.ts';
import { lastLines, neutralEnvironment, runShell } from '../../watcher/system/shell.ts';
import { httpTransport } from '../http/transport.ts';

const defaultTimeout = '30s';
const firstPauseMs = 1000;
const lookEveryMs = 2000;

export interface HookSite {
  place: Place;
  client: LedgerClient;
  signal?: AbortSignal;
  report?: Report;
}

async function post(url: string, name: string, event: LedgerEvent, signal: AbortSignal): Promise<string | undefined> {
  const { origin, pathname, search, username, password } = new URL(url);
  const credentials = username && Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
  const headers = {
    'Content-Type': 'application/json',
    [headerNames.idempotencyKey]: event.hash,
    'Gradline-Hook': encodeURIComponent(name),
    ...(credentials && { Authorization: `Basic ${credentials}` }),
  };
  const answer = await httpTransport(origin)({
    method: 'POST',
    path: pathname + search,
    headers,
    body: JSON.stringify(event),
    signal,
  }).catch(asProblem);
  if (answer instanceof Problem) return answer.message;
  return answer.status < 300 ? undefined : `${origin} answered ${answer.status}.`;
}

/** Returns why it failed, if it did. */
async function fire(
  { place, signal }: HookSite,
  name: string,
  hook: EventHook,
  event: LedgerEvent,
): Promise<string | undefined> {
  const { run = '', url, timeout = defaultTimeout } = hook;
  if (url) return post(url, name, event, withDeadline(signal, toMs(timeout)));
  const env = { ...neutralEnvironment(), GRADLINE_STATE_DIR: process.env.GRADLINE_STATE_DIR, GRADLINE_HOOK: name };
  const input = `${JSON.stringify(event)}\n`;
  // Never a linked worktree's, whose scripts are whatever its agent has made of them.
  const cwd = codeFolderOf(mainPlace(place) ?? place, undefined);
  const { passed, output } = await runShell(run, { cwd, env, timeout, input, signal });
  return passed ? undefined : lastLines(output).slice(-400);
}

/** One hook, while this process has its lock. */
class Delivery {
  constructor(
    private readonly site: HookSite,
    private readonly name: string,
    private readonly nonce: string,
    private progress: HookProgress,
  ) {}

  /** A new hook begins where the hooks were last handed over, and one that a restore has overtaken begins there. */
  static async begin(site: HookSite, name: string, nonce: string): Promise<Delivery> {
    const { client, place } = site;
    const last = (op: string): ReturnType<LedgerClient['listEvents']> =>
      client.listEvents({ op, newest: true, limit: 1 });
    const kept = progressOf(place.stateDir, name);
    const { head } = await client.listEvents({ newest: true, limit: 1 });
    if (kept?.epoch === head.epoch && kept.seq <= head.seq) return new Delivery(site, name, nonce, kept);
    const [handing] = (await last(hooksOp)).items;
    const restoredAt = kept && ((await last(ledgerOps.restore)).items[0]?.seq ?? head.seq);
    const seq = Math.max(handing?.seq ?? head.seq, kept ? Math.min(kept.seq, restoredAt ?? 0) : 0);
    const progress = { epoch: head.epoch, seq, isMine: handing?.args?.nonce === nonce };
    keepProgress(place.stateDir, name, progress);
    return new Delivery(site, name, nonce, progress);
  }

  private keep(changes: Partial<HookProgress>): void {
    const { site, name } = this;
    const [was, now] = [hookNotice(name, this.progress), hookNotice(name, { ...this.progress, ...changes })];
    this.progress = { ...this.progress, ...changes };
    keepProgress(site.place.stateDir, name, this.progress);
    if (now && !was) site.report?.({ event: 'notice', ...now });
    if (was && !now)
      site.report?.({ event: 'cleared', path: was.path, code: was.code, message: `${name} works again` });
  }

  /** The first tries follow each other at once. Later ones are left to whoever comes by when they are due. */
  private async deliver(hook: EventHook, event: LedgerEvent, isForced: boolean): Promise<boolean> {
    const { signal } = this.site;
    for (let isFirst = true; ; isFirst = false) {
      const { tries = 0, retryAt = 0 } = this.progress.failure ?? {};
      const isDue = tries < hookTries.most && retryAt <= Date.now();
      if (tries > hookTries.quiet && !(isFirst && (isForced || isDue))) return false;
      if (!isFirst) await delay(Math.max(0, retryAt - Date.now()), undefined, { signal });
      const cause = await fire(this.site, this.name, hook, event);
      if (cause === undefined) return true;
      signal?.throwIfAborted();
      this.keep({
        seq: event.seq - 1,
        failure: { seq: event.seq, tries: tries + 1, retryAt: Date.now() + firstPauseMs * 2 ** tries, cause },
      });
    }
  }

  /** Returns the last event, if it got there. */
  async catchUp(hook: EventHook, isForced: boolean): Promise<number | undefined> {
    const { client, signal } = this.site;
    for (;;) {
      const { items } = await client.listEvents({ after: this.progress.seq, limit: limits.pageItems }, { signal });
      if (items.length === 0) return this.progress.seq;
      for (const event of items) {
        this.progress.isMine = handsHooksTo(this.nonce, event) ?? this.progress.isMine;
        if (!this.progress.isMine || !fitsHook(hook, event, (type) => builtinTypes.has(type))) continue;
        if (!(await this.deliver(hook, event, isForced))) return undefined;
        this.keep({ seq: event.seq, failure: undefined });
      }
      // A hook that has been changed may no longer want the event on which it failed.
      this.keep({ seq: items.at(-1)?.seq, failure: undefined });
    }
  }
}

const lockOf = ({ stateDir }: Place, name: string): ProcessLock =>
  new ProcessLock(hookPath(stateDir, name, 'lock'), 'event hook');

/** Whoever finds the lock taken leaves, so its holder looks once more after giving it up. */
async function drain(site: HookSite, name: string, isForced: boolean): Promise<void> {
  for (;;) {
    const taken = takenHooks(site.place.stateDir);
    const hook = taken && own(taken.hooks, name);
    if (!hook) return;
    const lock = lockOf(site.place, name);
    const work = async (): Promise<number | undefined> =>
      (await lock.acquire(isForced ? toMs(defaultTimeout) : 0))
        ? (await Delivery.begin(site, name, taken.nonce)).catchUp(hook, isForced)
        : undefined;
    const after = await work().finally(() => lock.close());
    if (after === undefined || (await site.client.listEvents({ after, limit: 1 })).items.length === 0) return;
  }
}

const namesAt = ({ stateDir }: Place): string[] => Object.keys(takenHooks(stateDir)?.hooks ?? {});

/** Delivers what is due, and ends. `isForced` gives a hook that keeps failing one more try. */
export async function deliverEvents(site: HookSite, isForced: boolean): Promise<void> {
  await allSettled(namesAt(site.place).map((name) => drain(site, name, isForced)));
}

/** Delivers events as they come, until the returned function is called. */
export function followHooks(given: HookSite): () => Promise<void> {
  const stopper = new AbortController();
  const { signal } = stopper;
  const site = { ...given, signal };
  const draining = new Map<string, Promise<unknown>>();
  const follow = async (): Promise<void> => {
    for (let after: number | undefined; !signal.aborted; ) {
      const names = unlessThrown(() => namesAt(site.place)) ?? [];
      const wait_ms = after === undefined ? 0 : lookEveryMs;
      // While the ledger is away its own notice says so, and the events wait in it.
      const news =
        names.length > 0 &&
        (await site.client.listEvents({ after, limit: 1, wait_ms }, { signal }).catch(() => undefined));
      after = news ? news.head.seq : undefined;
      for (const name of news ? names.filter((one) => !draining.has(one)) : [])
        draining.set(
          name,
          Promise.allSettled([drain(site, name, false)]).then(() => draining.delete(name)),
        );
      await delay(news ? 50 : lookEveryMs / 2, undefined, { signal }).catch(() => undefined);
    }
  };
  const following = follow();
  return async () => {
    stopper.abort();
    await following;
    await Promise.all(draining.values());
  };
}

/** Gives up the event on which a hook keeps failing, and returns its number. */
export function skipEvent(place: Place, name: string): Promise<number> {
  const lock = lockOf(place, name);
  const skip = async (): Promise<number> => {
    const progress = progressOf(place.stateDir, name);
    if (!progress?.failure)
      throw new Problem('not_found', `No event hook ${quoted(name)} is failing here.`, command('status'));
    const { seq } = progress.failure;
    keepProgress(place.stateDir, name, { ...progress, seq, failure: undefined });
    return seq;
  };
  return lock.hold(skip).finally(() => lock.close());
}
