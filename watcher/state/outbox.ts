import type { LedgerClient } from '../../schemas/api/client.ts';
import type { Command } from '../../schemas/api/command.ts';
import { chunksOf, pushTo } from '../../schemas/model/collections.ts';
import { allSettled } from '../../schemas/model/failures.ts';
import { asRefusal } from '../../schemas/model/problem.ts';
import type { Database } from '../system/database.ts';

export const outboxSchema = 'CREATE TABLE IF NOT EXISTS outbox (key TEXT UNIQUE, command TEXT)';

/** A command whose answer does not matter, with the idempotency key that makes a repeat harmless. */
export interface Message {
  command: Command;
  key?: string;
}

type Row = { rowid: number; key: string | null; command: string; record: string };

const maxAtOnce = 128;

/** What the ledger has yet to be told. It outlives a crash and waits out an absent ledger. */
export class Outbox {
  constructor(private readonly db: Database) {}

  add({ command, key }: Message): void {
    this.db.run('INSERT OR IGNORE INTO outbox VALUES (?, ?)', key, JSON.stringify(command));
  }

  get isEmpty(): boolean {
    return this.db.get('SELECT 1 FROM outbox') === undefined;
  }

  /**
   * Sends all, and says whether there was any. Those about different records go at once, and so share a commit. Those
   * about one go in order, since a file's second rename must not overtake its first.
   */
  async flush(ledger: LedgerClient): Promise<boolean> {
    const queues = new Map<string, Row[]>();
    for (const row of this.db.all<Row>("SELECT rowid, *, command ->> 'id' AS record FROM outbox ORDER BY rowid"))
      pushTo(queues, row.record, row);
    const sendAll = async (rows: Row[]): Promise<void> => {
      for (const { rowid, key, command } of rows) {
        // A refusal means that it was told already, or that its record is gone; either way there is no more to do.
        await ledger
          .runCommands({ commands: [JSON.parse(command)] }, { idempotencyKey: key ?? undefined })
          .catch(asRefusal);
        this.db.run('DELETE FROM outbox WHERE rowid = ?', rowid);
      }
    };
    for (const chunk of chunksOf([...queues.values()], maxAtOnce)) await allSettled(chunk.map(sendAll));
    return queues.size > 0;
  }
}
