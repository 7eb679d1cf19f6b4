import { Problem } from '../../../../schemas/model/problem.ts';
import type { RecordType } from '../../../../schemas/rules/record-type.ts';

type Soon<T> = T | Promise<T>;
export type Params = object;

/** One connection, and the little in which databases differ. Parameters are written `@name`. */
export interface Driver {
  all<Row>(sql: string, params?: Params): Soon<Row[]>;
  /** Says how many rows changed. */
  run(sql: string, params?: Params): Soon<number>;
  /** False once a failure has ended the transaction by itself. */
  readonly isInTransaction: boolean;
  /** Written before a column, keeps the planner from using its index. */
  readonly unindexed: string;
  replaceViews(dropped: readonly string[], types: readonly RecordType[]): Soon<void>;
  faults(): Soon<string[]>;
  sealed(name: string): Soon<string | undefined>;
  sealedNames(): Soon<string[]>;
  putSealed(name: string, text: string | undefined): Soon<void>;
}

export const identifier = (name: string): string => `"${name.replaceAll('"', '""')}"`;
export const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;

export function requireKnownFormat(version: number, known: number): void {
  if (version <= known) return;
  throw new Problem(
    'no_ledger',
    `The ledger has format ${version}, and this gradline knows up to ${known}.`,
    'Upgrade gradline. The ledger was not touched.',
  );
}
