import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import type { CommandOf } from '../../../schemas/api/command.ts';
import type { HomeState } from '../../../schemas/model/home.ts';
import { asProblem, Problem } from '../../../schemas/model/problem.ts';
import { ProcessLock } from '../../../watcher/system/lock.ts';
import { movedAway } from '../commands/session.ts';
import type { SqliteStore } from '../store/sqlite/sqlite-store.ts';
import type { Replica, Snapshot, Store, Transaction } from '../store/store.ts';
import { Follower } from './follower.ts';
import type { Patience } from './log.ts';
import { Publisher, type PublisherParts } from './publisher.ts';
import { listSetAside } from './set-aside.ts';

/** Reads catch up no more often than this. */
const currentMs = 30_000;
/** How long what is automatic keeps away from a remote that has turned a push down. */
const refusalLastsMs = 600_000;
/** A read does not queue for long behind another process's write. */
const readerPatienceMs = 5000;

/** Held while a clone's copy is written, replaced or fetched for. */
export const cloneLock = (stateDir: string): ProcessLock => new ProcessLock(join(stateDir, 'remote.lock'), 'ledger');

/** The ledger as a log on a Git remote, with a copy in SQLite that answers reads and decides writes. */
export class GitStore implements Store, Replica {
  readonly location: string;
  readonly replica: Replica = this;
  readonly copy: SqliteStore;
  readonly readOnly: Problem | undefined;
  staleSince: string | undefined;
  private readonly lock: ProcessLock;
  private readonly follower: Follower;
  private readonly publisher: Publisher;
  private refreshing: Promise<unknown> | undefined;
  private writers = 0;
  private watchers = 0;

  constructor(private readonly parts: PublisherParts) {
    this.location = `${parts.log.remote} ${parts.log.ref}`;
    this.copy = parts.copy;
    this.readOnly = parts.copy.readOnly;
    this.lock = cloneLock(dirname(parts.copy.location));
    this.follower = new Follower(parts);
    this.publisher = new Publisher(parts, this.follower);
  }

  /** A watched copy that gave up as soon as a read does would never hear from a remote that is merely slow. */
  private get patience(): Patience {
    return this.watchers > 0 ? 'usual' : 'short';
  }

  /** A time in the future means that the clock was set back. */
  private isWithin(ms: number, since: string | null): boolean {
    return Math.abs(this.parts.clock.now() - Date.parse(since ?? '')) < ms;
  }

  /** Catches up if that is due. A failure is remembered, and the copy answers all the same. */
  private async refresh(): Promise<void> {
    const { follower } = this;
    const isDue = async (): Promise<boolean> => !this.isWithin(currentMs, (await follower.contact()).tried_at);
    let contact = await follower.contact();
    if (!this.isWithin(currentMs, contact.tried_at) && this.writers === 0) {
      this.refreshing ??= this.lock
        .hold(async () => (await isDue()) && follower.catchUp(this.patience), readerPatienceMs)
        .catch(() => undefined)
        .finally(() => {
          this.refreshing = undefined;
        });
      // While it is watched it keeps up in the background, and no save has to wait for the network.
      if (this.watchers === 0 || !(contact.problem || this.isWithin(2 * currentMs, contact.synced_at))) {
        await (this.watchers === 0
          ? this.refreshing
          : Promise.race([this.refreshing, delay(readerPatienceMs, 0, { ref: false })]));
        contact = await follower.contact();
      }
    }
    const isStale = contact.problem !== null || !this.isWithin(2 * currentMs, contact.synced_at);
    this.staleSince = isStale ? contact.synced_at : undefined;
  }

  async read<T>(work: (snapshot: Snapshot) => Promise<T>): Promise<T> {
    await this.refresh();
    return this.copy.read(work);
  }

  query(input: InputOf<'query'>): Promise<OutputOf<'query'>> {
    return this.copy.query(input);
  }

  async transaction<T>(work: (tx: Transaction) => Promise<T>, { isTrial = false } = {}): Promise<T> {
    const { follower, publisher } = this;
    if (isTrial) return this.refresh().then(async () => (await publisher.rehearse(work)).value);
    this.writers++;
    try {
      return await this.lock.hold(async () => {
        const { problem, synced_at, refusal } = await follower.contact();
        if (refusal) await follower.note({ refusal: null, refused_at: null });
        return publisher.write(work, problem === null && this.isWithin(currentMs, synced_at));
      });
    } finally {
      this.writers--;
    }
  }

  async hasNews(): Promise<boolean> {
    if ((await this.follower.contact()).problem) return false;
    const news = await this.lock.hold(() => this.follower.catchUp(this.patience), readerPatienceMs).catch(asProblem);
    return !(news instanceof Problem) && news.length > 0;
  }

  async state(isFresh: boolean): Promise<HomeState> {
    const { follower } = this;
    const catchUp = async (): Promise<unknown> => {
      if ((await follower.contact()).refusal) await follower.note({ refusal: null, refused_at: null });
      return follower.catchUp('usual').catch(asProblem);
    };
    if (isFresh) await this.lock.hold(catchUp);
    const { movedTo } = await this.read((snapshot) => snapshot.head());
    const { synced_at, problem, refusal, refused_at } = await follower.contact();
    const standing = this.isWithin(refusalLastsMs, refused_at) ? refusal : null;
    return {
      home: 'git',
      synced_at,
      problem: movedTo === null ? (problem ?? standing) : movedAway(movedTo).toJSON(),
      set_aside: listSetAside(dirname(this.copy.location)),
    };
  }

  logToolCall(at: string, actor: string, { tool, summary, lanes, verdict }: CommandOf<'log_tool'>): Promise<void> {
    const { copy } = this;
    return copy.transaction(async () => {
      copy.db.run(
        'INSERT INTO ledger_tool_calls VALUES (?, ?, ?, ?, ?, ?)',
        at,
        actor,
        tool,
        summary,
        lanes.join(', '),
        verdict,
      );
    });
  }

  /** The copy's bell also polls, which is when a catch-up is found to be due. */
  watch(listener: () => void): () => void {
    this.watchers++;
    const stop = this.copy.watch(listener);
    return () => {
      this.watchers--;
      stop();
    };
  }

  async close(): Promise<void> {
    await this.refreshing;
    await this.lock.close();
    await this.copy.close();
  }
}
