import { Problem } from '../model/problem.ts';
import { type CallName, type CallOptions, calls } from './calls.ts';
import type { Client } from './client.ts';

const firstPauseMs = 50;
const maxPauseMs = 2000;

export interface Patience {
  /** When to give up, by `Date.now()`. */
  until: number;
  signal?: AbortSignal;
  /** Hears why, once for each call that has to be sent again. */
  onAbsence?: (problem: Problem) => void;
}

/** Waiting does not bring back a token that was revoked. */
export const isAbsence = (error: unknown): error is Problem =>
  error instanceof Problem && error.code === 'unavailable' && error.subject.field !== 'token';

/**
 * A client whose calls outlive a restart of whatever answers them. A write is sent again under the same idempotency
 * key, so one whose answer was lost is not applied twice.
 */
export function outlasting(client: Client, { until, signal, onAbsence }: Patience): Client {
  const methods = Object.entries(calls).map(([name, { method }]) => {
    const send = client[name as CallName] as (input: object, options: CallOptions) => Promise<unknown>;
    const persist = async (input: { dry_run?: boolean }, options: CallOptions = {}): Promise<unknown> => {
      const idempotencyKey = method === 'POST' && !input.dry_run ? crypto.randomUUID() : undefined;
      for (let pauseMs = firstPauseMs; ; pauseMs = Math.min(2 * pauseMs, maxPauseMs)) {
        try {
          return await send(input, { idempotencyKey, ...options });
        } catch (error) {
          if (!isAbsence(error) || Date.now() + pauseMs > until || signal?.aborted) throw error;
          if (pauseMs === firstPauseMs) onAbsence?.(error);
        }
        await new Promise((resolve) => setTimeout(resolve, pauseMs));
        signal?.throwIfAborted();
      }
    };
    return [name, persist];
  });
  return Object.fromEntries(methods) as Client;
}
