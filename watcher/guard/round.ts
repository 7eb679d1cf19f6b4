import type { LedgerClient } from '../../schemas/api/client.ts';
import { faultOf } from '../../schemas/model/notice.ts';
import { Problem, toProblem } from '../../schemas/model/problem.ts';
import { say } from '../../schemas/model/remedy.ts';
import type { Hold } from '../git/activity.ts';
import type { GitWitness } from '../git/ports.ts';
import type { Journal } from '../state/journal.ts';
import { type Message, send } from '../state/outbox.ts';
import type { TreeState } from '../state/state.ts';
import type { Clock } from '../system/clock.ts';
import type { Report } from '../system/report.ts';
import type { Scope } from '../tree/scope.ts';
import type { WorkTree, Writer } from '../tree/tree.ts';
import { Observer } from './observe.ts';
import type { View } from './plan/view.ts';

const retryMs = 1000;

/** The world that the guard works in. A simulation can stand in for every part of it. */
export interface GuardParts {
  clock: Clock;
  tree: WorkTree;
  writer: Writer;
  state: TreeState;
  journal: Journal;
  witness: GitWitness;
  /** Asks with a worker's rights, under the Git user's name. */
  ledger: LedgerClient;
  /** Checks what a request's arguments say about this work tree, before the ledger sees them. */
  checkArgs: (args: Record<string, unknown>) => Promise<Record<string, unknown>>;
  report: Report;
}

export interface RoundOptions extends Pick<View, 'sparesDelivered' | 'commanded'> {
  settleMs: number;
}

/** The state of one round of the guard: what it knows, what it has done, and when it must come back. */
export class Round {
  readonly counts = { graduated: 0, rejected: 0, refreshed: 0 };
  /** The files that gradline wrote. */
  readonly written = new Set<string>();
  /** The files that the guard finished with, which may now be committed. */
  readonly released = new Set<string>();
  readonly state: TreeState;
  readonly observer: Observer;
  readonly view: View;
  /** Every file has been looked at. */
  isFull = false;
  /** Some record has got a file here, or another one. */
  hasRebound = false;
  /** When the work that had to wait is due. */
  dueAt: number | undefined;
  /** Why files could not be written, if Git was in the way. */
  gitBusy: Hold | undefined;

  constructor(
    readonly parts: GuardParts,
    scope: Scope,
    readonly options: RoundOptions,
    isOnline: boolean,
  ) {
    const { tree, state, clock } = parts;
    this.state = state;
    this.observer = new Observer(tree, state, scope, clock);
    const { mirror, files, bindings, notices } = state;
    this.view = { scope, mirror, files, bindings, notices, isOnline, ...options };
  }

  comeBackAt(time: number): void {
    this.dueAt = Math.min(this.dueAt ?? time, time);
  }

  comeBackSoon(afterMs = retryMs): void {
    this.comeBackAt(this.parts.clock.now() + afterMs);
  }

  /** Whether something that happened then has settled. If not, the round comes back when it has. */
  hasSettled(since: number): boolean {
    const { settleMs } = this.options;
    const now = this.parts.clock.now();
    // A time in the future means that the clock was set back.
    if (settleMs === 0 || now >= since + settleMs || since > now + settleMs) return true;
    this.comeBackAt(since + settleMs);
    return false;
  }

  async isGitIdle(): Promise<boolean> {
    this.gitBusy = await this.parts.witness.busy();
    if (this.gitBusy) this.comeBackSoon(100);
    return this.gitBusy === undefined;
  }

  /** Runs ledger calls. If the ledger cannot be reached, the round goes on from the mirror. */
  async withLedger<T>(work: (ledger: LedgerClient) => Promise<T>): Promise<T | undefined> {
    if (!this.view.isOnline) return undefined;
    const result = await reachLedger(this.state, () => work(this.parts.ledger));
    if (!result) this.view.isOnline = false;
    return result?.value;
  }

  /** Tells the ledger now, or else through the outbox, which a round empties before anything else. */
  async tell(messages: readonly Message[]): Promise<void> {
    for (const message of messages) {
      await this.withLedger((ledger) => send(ledger, message));
      if (!this.view.isOnline) this.parts.journal.outbox.add(message);
    }
  }
}

/** Runs ledger calls, and keeps the notice about an absent ledger true. */
export async function reachLedger<T>(state: TreeState, work: () => Promise<T>): Promise<{ value: T } | undefined> {
  try {
    const value = await work();
    state.notices.setGeneral('ledger', undefined);
    return { value };
  } catch (error) {
    const problem = toProblem(error);
    if (problem !== error) throw error;
    const code = problem.code === 'no_ledger' ? 'no_ledger' : 'ledger_away';
    const waiting = code === 'ledger_away' ? ' Graduations and requests wait in their files.' : '';
    state.notices.setGeneral('ledger', faultOf(code, say`${problem.sentence}${waiting}`, { about: problem.code }));
    return undefined;
  }
}

/** For `catch`: goes on without a ledger that is away. */
export function unlessAway(error: unknown): undefined {
  if (error instanceof Problem && error.code === 'unavailable') return undefined;
  throw error;
}
