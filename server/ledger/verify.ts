import { hash } from 'node:crypto';
import type { OutputOf } from '../../schemas/api/calls.ts';
import { type LedgerEvent, ledgerOps } from '../../schemas/model/event.ts';
import { canonicalJson, sameJson } from '../../schemas/model/json.ts';
import { chained } from './store/chain.ts';
import { eachEvent, eachRecord } from './store/lookup.ts';
import type { Snapshot } from './store/store.ts';

const maxProblems = 50;

/** Stands for a record, leaving out the end of its lease, which heartbeats move without an event. */
function digestOf(record: Record<string, unknown> | null): string {
  const claim = record?.claim ? { ...record.claim, expires_at: null } : null;
  return hash('sha256', canonicalJson(record && { ...record, claim }), 'base64');
}

/** Follows a chain of events, and notes where it does not hold. */
export class Replay {
  readonly problems: string[] = [];
  /** What the events so far make of each record. */
  readonly digests = new Map<string, string>();
  seq = 0;
  hash = '';
  rules: unknown;

  note(problem: string): void {
    if (this.problems.length < maxProblems) this.problems.push(problem);
  }

  /** For a replay that begins in the middle: this is what the earlier events made of a record. */
  assume(record: Record<string, unknown> & { id: string }): void {
    if (!this.digests.has(record.id)) this.digests.set(record.id, digestOf(record));
  }

  take(event: LedgerEvent): void {
    if (event.seq !== this.seq + 1) this.note(`Events are missing between ${this.seq} and ${event.seq}.`);
    else if (event.hash !== chained(this.hash, event).hash)
      this.note(`Event ${event.seq} does not match its hash: it, or the one before it, was altered.`);
    this.seq = event.seq;
    this.hash = event.hash;
    if (event.outcome !== 'applied') return;
    if (event.record === null) {
      if (event.op === ledgerOps.rules) this.rules = event.after;
      return;
    }
    if ((this.digests.get(event.record) ?? digestOf(null)) !== digestOf(event.before)) {
      this.note(`Event ${event.seq} does not start from what the events before it made of ${event.record}.`);
    }
    this.digests.set(event.record, digestOf(event.after));
  }

  /** Holds a stored record against the events. Each may be held once. */
  compare(record: Record<string, unknown> & { id: string }): void {
    if (this.digests.get(record.id) !== digestOf(record)) this.note(`${record.id} is not what its events make of it.`);
    this.digests.delete(record.id);
  }
}

/** Whether the database is sound, the hash chain holds, and replaying the events gives the records and the rules. */
export async function verify(snapshot: Snapshot): Promise<OutputOf<'verify'>> {
  const replay = new Replay();
  let records = 0;
  try {
    for (const fault of await snapshot.faults()) replay.note(fault);
    for await (const event of eachEvent(snapshot)) replay.take(event);
    for await (const record of eachRecord(snapshot, {})) {
      replay.compare(record);
      records++;
    }
    for (const id of replay.digests.keys()) replay.note(`${id} has events, but no record.`);
    if (!sameJson(replay.rules, await snapshot.rules((await snapshot.head()).rules)))
      replay.note('The rules in force are not the ones last applied.');
  } catch (error) {
    replay.note(`After event ${replay.seq}, something cannot be read: ${(error as Error).message}`);
  }
  const { problems, seq } = replay;
  return { ok: problems.length === 0, events: seq, records, hash: replay.hash, problems };
}
