// Takes over what release 0.1.0 left in a work tree's state folder.

import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import * as z from 'zod';
import type { LedgerClient } from '../../schemas/api/client.ts';
import { commandSchema } from '../../schemas/api/command.ts';
import { asRefusal, Problem } from '../../schemas/model/problem.ts';
import type { Database } from '../system/database.ts';
import { readTextIfExists } from '../system/read.ts';
import type { Journal } from './journal.ts';
import { noticesSchema } from './notices.ts';

/** Its outbox and replies lay among the caches, and its notices had no kind. A crash in between only copies them again. */
export function upgradeState(db: Database, journal: Journal): void {
  if (db.version !== 1) return;
  journal.transaction(() => {
    for (const [key, command] of db.rows<[string | null, string]>('SELECT * FROM outbox ORDER BY rowid'))
      journal.outbox.add({ command: JSON.parse(command), key: key ?? undefined });
    for (const [key, request, answer, at] of db.rows<[string, string, string, number]>('SELECT * FROM replies'))
      journal.replies.keep({ key, request }, { result: JSON.parse(answer), records: [], skipped: [] }, at);
  });
  db.connection.exec(`ALTER TABLE notices RENAME TO old; ${noticesSchema};
    INSERT INTO notices SELECT source, subject,
      json_object('path', path, 'line', line, 'code', code, 'kind', code, 'message', message), shown FROM old;
    DROP TABLE old; DROP TABLE outbox; DROP TABLE replies; PRAGMA user_version = 2`);
}

const bytes = z
  .string()
  .nullable()
  .transform((base64) => (base64 === null ? undefined : Buffer.from(base64, 'base64')));

const changesetSchema = z.object({
  moves: z.array(z.object({ from: z.string(), to: z.string() })),
  writes: z.array(z.object({ path: z.string(), before: bytes, after: bytes })),
  /** The ledger said yes if the record that `question` gives has `token` as its `applied`. */
  verdict: z.object({ question: commandSchema, token: z.string() }).optional(),
  commit: z.object({ subject: z.string(), paths: z.array(z.string()) }).optional(),
});

/** Its interrupted `mv` or `accept` was a file of its own. Needs the lock, and throws while the ledger is away. */
export async function upgradeChangeset(path: string, journal: Journal, ledger: LedgerClient): Promise<void> {
  const text = readTextIfExists(path);
  if (text === undefined || journal.entry()) return;
  const { moves, writes, verdict, commit } = changesetSchema.parse(JSON.parse(text));
  const answer = verdict && (await ledger.runCommands({ commands: [verdict.question] }).catch(asRefusal));
  if (!(answer instanceof Problem) && answer?.items[0]?.fields.applied === verdict?.token) {
    const paths = [
      ...moves.flatMap(({ from, to }) => [from, to]),
      ...writes.map(({ path }) => path),
      ...(commit?.paths ?? []),
    ];
    journal.begin({
      caller: { actor: 'gradline', role: 'worker', via: 'file' },
      id: randomUUID(),
      commands: [],
      optional: [],
      records: commit ? [null] : [],
      moves,
      writes,
      owed: { reach: 'workspace', paths, commit: { headline: commit, also: commit?.paths ?? [] } },
    });
  }
  rmSync(path);
}
