import { dirname } from 'node:path';
import { asProblem, Problem } from '../../../schemas/model/problem.ts';
import type { Clock } from '../../../watcher/system/clock.ts';
import type { SqliteStore } from '../store/sqlite/sqlite-store.ts';
import { type Contact, contactIn, putContact } from './contact.ts';
import { notFollowed } from './faults.ts';
import { type CopyParts, withFreshCopy } from './fresh-copy.ts';
import type { LogEntry, Patience } from './log.ts';
import { take } from './take.ts';
import { Unsent } from './unsent.ts';

export interface FollowerParts extends Omit<CopyParts, 'ledgerPath'> {
  copy: SqliteStore;
  clock: Clock;
}

/** Keeps a clone's copy level with the log. All but `contact` needs the clone's lock. */
export class Follower {
  readonly unsent: Unsent;

  constructor(private readonly parts: FollowerParts) {
    this.unsent = new Unsent(dirname(parts.copy.location));
  }

  get now(): string {
    return new Date(this.parts.clock.now()).toISOString();
  }

  async contact(): Promise<Contact> {
    const { copy } = this.parts;
    const contact = await copy.read(async () => contactIn(copy.db));
    if (contact) return contact;
    throw new Problem('unavailable', 'The ledger has just been disconnected from its remote.', 'Try again.');
  }

  async note(news: Partial<Contact>): Promise<void> {
    const { copy } = this.parts;
    const contact = await this.contact();
    await copy.transaction(async () => putContact(copy.db, { ...contact, ...news }));
  }

  /** Fetches, verifies and applies. Returns the commits that are new. A failure is remembered until the next try. */
  async catchUp(patience: Patience): Promise<LogEntry[]> {
    const { log } = this.parts;
    const { tip: known, synced_at } = await this.contact();
    const at = this.now;
    try {
      const tip = await log.fetch(patience);
      if (tip === undefined) throw notFollowed(log, 'is gone');
      const entries = tip === known ? [] : await log.entries(known, tip);
      if (tip !== known) await this.follow(known, entries, at);
      else await this.note({ synced_at: at, tried_at: this.now, problem: null });
      return entries;
    } catch (error) {
      await this.note({ synced_at, tried_at: this.now, problem: asProblem(error).toJSON() });
      throw error;
    }
  }

  private async follow(known: string, entries: LogEntry[], at: string): Promise<void> {
    const { copy, log } = this.parts;
    if (entries.some(({ isStart }) => isStart)) await this.startOver(entries, at);
    else if (entries[0]?.parent !== known) throw notFollowed(log, entries.length > 0 ? 'has forked' : 'has gone back');
    else {
      const fault = await take(copy, { log, entries, at, unsent: this.unsent });
      if (fault) throw fault;
    }
    this.unsent.clear();
  }

  /** A log that begins again is followed if a repair has started a later epoch, or if nothing is lost by it. */
  private startOver(entries: LogEntry[], at: string): Promise<void> {
    const { parts } = this;
    return withFreshCopy({ ...parts, ledgerPath: parts.copy.location }, { entries, at }, async (fresh) => {
      if (fresh.fault) throw fresh.fault;
      if (fresh.onlyHere.length > 0 && fresh.head.epoch <= (fresh.ownHead?.epoch ?? 0))
        throw notFollowed(parts.log, 'has been replaced by another history');
      await fresh.install();
    });
  }
}
