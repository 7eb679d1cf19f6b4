import type { LedgerClient } from '../../schemas/api/client.ts';
import type { Command } from '../../schemas/api/command.ts';
import { asRefusal } from '../../schemas/model/problem.ts';
import type { Database } from '../system/database.ts';

export const outboxSchema = 'CREATE TABLE IF NOT EXISTS outbox (key TEXT UNIQUE, command TEXT)';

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

  /** One at a time and in order, since a file's second rename must not overtake its first. */
  async flush(ledger: LedgerClient): Promise<void> {
    for (const [rowid, key, command] of this.db.rows<[number, string | null, string]>(
      'SELECT rowid, * FROM outbox ORDER BY rowid',
    )) {
      await send(ledger, { command: JSON.parse(command), key: key ?? undefined });
      this.db.run('DELETE FROM outbox WHERE rowid = ?', rowid);
    }
  }
}

/** A refusal means that it was told already, or that its record is gone; either way there is no more to do. */
export async function send(ledger: LedgerClient, { command, key }: Message): Promise<void> {
  await ledger.runCommands({ commands: [command] }, { idempotencyKey: key }).catch(asRefusal);
}
