import { type ProblemJson, problemSchema } from '../../../schemas/model/problem.ts';
import type { Database } from '../../../watcher/system/database.ts';
import { migrate, unsharedFormat } from '../store/sqlite/migrations.ts';

/** How a clone's copy stands to the log. It is kept in the copy, so that the tip moves in the same transaction as the events. */
export interface Contact {
  tip: string;
  /** The copy has all that the log had at this time. */
  synced_at: string;
  tried_at: string;
  problem: ProblemJson | null;
  refusal: ProblemJson | null;
  refused_at: string | null;
}

type Row = Omit<Contact, 'problem' | 'refusal'> & Record<'problem' | 'refusal', string | null>;

const parse = (text: string | null): ProblemJson | null =>
  text === null ? null : problemSchema.parse(JSON.parse(text));

/** Undefined unless the database is a copy of a log. */
export function contactIn(db: Database): Contact | undefined {
  const row = db.version > unsharedFormat ? db.get<Row>('SELECT * FROM ledger_remote') : undefined;
  return row && { ...row, problem: parse(row.problem), refusal: parse(row.refusal) };
}

/** Makes a database a copy of a log if it is none yet, which raises its format. */
export function putContact(db: Database, { problem, refusal, ...rest }: Contact): void {
  migrate(db);
  db.run(
    'INSERT OR REPLACE INTO ledger_remote VALUES (1, @tip, @synced_at, @tried_at, @problem, @refusal, @refused_at)',
    {
      ...rest,
      problem: problem && JSON.stringify(problem),
      refusal: refusal && JSON.stringify(refusal),
    },
  );
}

export const freshContact = (tip: string, at: string): Contact => ({
  tip,
  synced_at: at,
  tried_at: at,
  problem: null,
  refusal: null,
  refused_at: null,
});

/** Lets events be added. A copy stays one only if `putContact` follows in the same transaction. */
export function dropContact(db: Database): void {
  if (db.version > unsharedFormat) db.run('DELETE FROM ledger_remote');
}
