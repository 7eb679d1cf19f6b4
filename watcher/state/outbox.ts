import type { LedgerClient } from '../../schemas/api/client.ts';
import type { Command } from '../../schemas/api/command.ts';
import { asRefusal } from '../../schemas/model/problem.ts';
import type { Database } from '../system/database.ts';

export const outboxSchema = 'CREATE TABLE outbox (key TEXT UNIQUE, command TEXT)';

/** A command whose answer does not matter, with the idempotency key that makes a repeat harmless. */
export interface Message {
  command: Command;
  key?: string;
}

/** What the ledger has yet to be told. It outlives a crash and waits out an absent ledger. */
export class Outbox {
  constructor(private readonly db: Database) {}

  add({ command, key }: Message): void {
    this.db.run('INSERT OR IGNORE INTO outbox VALUES (?, ?)', key, JSON.stringify(command));
  }

  /** Says whether there was anything to send. */
  async flush(ledger: LedgerClient): Promise<boolean> {
    const rows = this.db.all<{ rowid: number; key: string | null; command: string }>(
      'SELECT rowid, * FROM outbox ORDER BY rowid',
    );
    // One at a time, since a file's second rename must not overtake its first.
    for (const { rowid, key, command } of rows) {
      // A refusal here means that it was told already, or that its record is gone; either way there is no more to do.
      await ledger
        .runCommands({ commands: [JSON.parse(command)] }, { idempotencyKey: key ?? undefined })
        .catch(asRefusal);
      this.db.run('DELETE FROM outbox WHERE rowid = ?', rowid);
    }
    return rows.length > 0;
  }
}
