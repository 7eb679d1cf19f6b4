import { formatBytes, limits } from '../../../schemas/model/limits.ts';
import type { Problem } from '../../../schemas/model/problem.ts';
import { causeOf, Intake } from '../intake.ts';
import { migrate } from '../store/sqlite/migrations.ts';
import type { SqliteStore } from '../store/sqlite/sqlite-store.ts';
import { parseBatch } from './batch.ts';
import { type Contact, contactIn, dropContact, freshContact, putContact } from './contact.ts';
import { unverified } from './faults.ts';
import type { Log, LogEntry } from './log.ts';
import { keepUnpublished } from './rehearsal.ts';
import type { Unsent } from './unsent.ts';

const dayMs = 86_400_000;

export interface Taking {
  log: Pick<Log, 'remote' | 'ref' | 'read'>;
  entries: readonly LogEntry[];
  /** When the log was at the last of these. */
  at: string;
  unsent?: Unsent;
}

/** Thrown to roll back. The first `sound` entries can be taken by themselves. */
class Unsound extends Error {
  constructor(
    readonly sound: number,
    readonly problem: Problem,
  ) {
    super(problem.message);
  }
}

async function takeAll(store: SqliteStore, { log, entries, at, unsent }: Taking): Promise<void> {
  const { db } = store;
  const oldestKey = new Date(Date.parse(at) - limits.idempotencyDays * dayMs).toISOString();
  const unreadable = entries.findIndex(({ blob }) => !blob || blob.bytes > limits.logBatchBytes);
  let [taken, sound] = [0, 0];
  const work: Parameters<SqliteStore['transaction']>[0] = async (tx) => {
    migrate(db);
    const earlier: Partial<Contact> = contactIn(db) ?? {};
    dropContact(db);
    const intake = await Intake.begin(tx);
    for await (const text of log.read(unreadable < 0 ? entries : entries.slice(0, unreadable))) {
      const { ledger, workspace, events, leases, keys, more } = parseBatch(text);
      if (intake.replay.seq === 0) Object.assign(intake.head, { ledger, workspace });
      if (ledger !== intake.head.ledger) throw new Error('It belongs to another ledger.');
      for (const event of events) await intake.take(event);
      if (intake.head.rules === 0) throw new Error('It begins with no rules.');
      const own = unsent?.get(entries[taken]?.commit ?? '');
      for (const { id, expires_at } of leases) {
        await intake.takeLease(id, expires_at);
        db.run(
          own ? 'INSERT OR IGNORE INTO ledger_own_leases VALUES (?)' : 'DELETE FROM ledger_own_leases WHERE record = ?',
          id,
        );
      }
      for (const { key, fingerprint, outcomes, at: when } of keys)
        if (when >= oldestKey) await tx.putReply(key, { fingerprint, answer: JSON.stringify({ outcomes }) }, when);
      if (own) await keepUnpublished(tx, own);
      taken++;
      if (!more) sound = taken;
    }
    if (unreadable >= 0) throw new Error(`It holds no batch of up to ${formatBytes(limits.logBatchBytes)}.`);
    if (sound < taken) throw new Error('Its write is cut short.');
    await intake.finish();
    await tx.dropRepliesBefore(oldestKey);
    const { refusal = null, refused_at = null } = earlier;
    putContact(db, { ...freshContact(entries.at(-1)?.commit ?? '', at), refusal, refused_at });
  };
  await store.transaction(work).catch((error: unknown) => {
    const commit = (entries[taken] ?? entries.at(-1))?.commit ?? '';
    // What fails only as the transaction ends could lie in any of them.
    throw new Unsound(sound === entries.length ? 0 : sound, unverified(log, commit, causeOf(error)));
  });
}

/**
 * Verifies commits and takes them into a copy, under all its constraints, in one transaction. If one does not hold, those
 * before it are still taken, since their writes were acknowledged, and its fault is returned.
 */
export async function take(store: SqliteStore, taking: Taking): Promise<Problem | undefined> {
  try {
    if (taking.entries.length > 0) await takeAll(store, taking);
    return undefined;
  } catch (error) {
    if (!(error instanceof Unsound)) throw error;
    return (await take(store, { ...taking, entries: taking.entries.slice(0, error.sound) })) ?? error.problem;
  }
}
