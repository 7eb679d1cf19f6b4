import type { LedgerRecord } from '../../../schemas/model/record.ts';
import type { Database } from '../../../watcher/system/database.ts';
import type { Answer } from '../group-commit.ts';
import { SqlTransaction } from '../store/sql/transaction.ts';
import { SqliteDriver } from '../store/sqlite/driver.ts';
import type { Reply, StoredRecord, Transaction } from '../store/store.ts';
import type { Batch } from './batch.ts';

const minute = 60_000;

/** Another clone's clock may be ahead of this one's, or behind it. */
const skewMs = 15 * minute;

/** What a write keeps that is not published. */
export interface Unpublished {
  replies: { key: string; reply: Reply; at: string }[];
  counters: [string, number][];
  sealed: [string, string | null][];
}

export async function keepUnpublished(tx: Transaction, { replies, counters, sealed }: Unpublished): Promise<void> {
  for (const { key, reply, at } of replies) await tx.putReply(key, reply, at);
  for (const [name, value] of counters) await tx.putCounter(name, value);
  for (const [name, text] of sealed) await tx.putSealed(name, text ?? undefined);
}

/**
 * A transaction that will be rolled back, and notes what it touched. The values are read at its end, so that what a
 * savepoint undid does not count.
 */
export class Rehearsal extends SqlTransaction {
  /** Each renewal is a push. */
  override readonly minLeaseMs = 30 * minute;
  private readonly claims = new Map<string, LedgerRecord['claim'] | undefined>();
  private readonly replies = new Map<string, string>();
  private readonly counters = new Set<string>();
  private readonly texts = new Map<string, string | null>();

  constructor(
    private readonly database: Database,
    override readonly requirePublic: (path: string) => Promise<void>,
  ) {
    super(new SqliteDriver(database));
  }

  override async lapsed(at: string): Promise<LedgerRecord[]> {
    const isOwn = (id: string): unknown => this.database.get('SELECT 1 FROM ledger_own_leases WHERE record = ?', id);
    return (await super.lapsed(at)).filter(
      ({ id, claim }) => isOwn(id) || Date.parse(claim?.expires_at ?? at) + skewMs <= Date.parse(at),
    );
  }

  override async putRecord(stored: StoredRecord): Promise<void> {
    const { id, claim } = stored.record;
    if (claim?.expires_at && !this.claims.has(id)) this.claims.set(id, (await this.record(id))?.claim);
    await super.putRecord(stored);
  }

  override putReply(key: string, reply: Reply, at: string): Promise<void> {
    this.replies.set(key, at);
    return super.putReply(key, reply, at);
  }

  override putCounter(name: string, value: number): Promise<void> {
    this.counters.add(name);
    return super.putCounter(name, value);
  }

  /** A sealed text is a file, which no rollback would take back. */
  override async putSealed(name: string, text: string | undefined): Promise<void> {
    this.texts.set(name, text ?? null);
  }

  override async sealed(name: string): Promise<string | undefined> {
    return this.texts.has(name) ? (this.texts.get(name) ?? undefined) : super.sealed(name);
  }

  /** All that it has written since the event `seq`. */
  async results(seq: number): Promise<Pick<Batch, 'events' | 'leases' | 'keys'> & { unpublished: Unpublished }> {
    const leases: Batch['leases'] = [];
    for (const [id, before] of this.claims) {
      const claim = (await this.record(id))?.claim;
      if (claim?.expires_at && (claim.expires_at !== before?.expires_at || claim.fence !== before.fence))
        leases.push({ id, expires_at: claim.expires_at });
    }
    const events = await this.events({ after: seq });
    const keys: Batch['keys'] = [];
    const unpublished: Unpublished = { replies: [], counters: [], sealed: [...this.texts] };
    for (const [key, at] of this.replies) {
      const reply = await this.reply(key);
      const answer: Answer | undefined = reply && JSON.parse(reply.answer);
      if (reply && answer && 'outcomes' in answer && events.length + leases.length > 0)
        keys.push({ key, fingerprint: reply.fingerprint, at, outcomes: answer.outcomes });
      else if (reply) unpublished.replies.push({ key, reply, at });
    }
    for (const name of this.counters) unpublished.counters.push([name, await this.counter(name)]);
    return { events, leases, keys, unpublished };
  }
}
