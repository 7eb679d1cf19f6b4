import type { InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import type { CommandOf } from '../../../schemas/api/command.ts';
import type { LedgerEvent } from '../../../schemas/model/event.ts';
import type { HomeState } from '../../../schemas/model/home.ts';
import type { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import type { Rules } from '../../../schemas/model/type.ts';
import type { Reference } from '../../../schemas/rules/record-type.ts';
import type { EventRow } from './chain.ts';

/** Which ledger this is, and the end of its chain. */
export interface Head {
  ledger: string;
  /** Empty while the store is vacant: it holds no ledger yet. */
  workspace: string;
  epoch: number;
  /** No new revision of an existing record is numbered below this. */
  revFloor: number;
  seq: number;
  hash: string;
  /** The version of the rules in force; 0 before there are any. */
  rules: number;
  /** Where it has moved to, if its last event closed it. */
  movedTo: string | null;
}

/** A record with all that the database keeps beside it. */
export interface StoredRecord {
  record: LedgerRecord;
  /** The event that left it like this. Absent when only its lease or its derived columns change. */
  seq?: number;
  queueRank: string | null;
  isSatisfied: boolean;
  /** Whether the rules let any record have children. */
  mayHaveChildren?: boolean;
  /** Absent when they are unchanged. */
  links?: {
    /** `isParent` only while the record is open. */
    edges: Reference[];
    uniques: { field: string; value: string }[];
  };
}

/** Conditions on records, all of which must hold. */
export interface RecordFilter {
  idPrefix?: string;
  type?: string;
  status?: string;
  owner?: string;
  archived?: boolean;
  key?: string;
  /** Its path now or at graduation. */
  path?: string;
  unique?: { field: string; value: string };
  /** The unsatisfied dependencies of this record. */
  blocking?: string;
  /** The children that hold this record back. */
  openChildrenOf?: string;
  /** Those that name this record in any field. */
  naming?: string;
  /** Leases that end at or before this time, the earliest first. */
  expiresBy?: string;
  /** Records that wait for no other, in queue order. `after` then counts records to skip. */
  ready?: boolean;
  /** With `ready`: only those whose queue rank begins with this character. */
  rankPrefix?: string;
  exceptTypes?: readonly string[];
  /** Records after this `position`. */
  after?: number;
  limit?: number;
}

export interface EventFilter {
  after?: number;
  before?: number;
  record?: string;
  actor?: string;
  rev?: number;
  op?: string;
  since?: string;
  refused?: boolean;
  newestFirst?: boolean;
  limit?: number;
}

export interface Reply {
  fingerprint: string;
  answer: string;
}

/** Whether a sealed text is one that a record names, by its signature. The others are the ledger's own secrets. */
export const isRecordText = (name: string): boolean => /^[0-9a-f]{32}$/.test(name);

export interface Found {
  record: LedgerRecord;
  position: number;
  /** It would be in the queue, but for an open child. */
  isHeldBack: boolean;
}

/** Reads that all see one state of the ledger. */
export interface Snapshot {
  head(): Promise<Head>;
  rules(version: number): Promise<Rules>;
  record(id: string): Promise<LedgerRecord | undefined>;
  /** Oldest first unless the filter says otherwise. */
  records(filter: RecordFilter): Promise<Found[]>;
  events(filter: EventFilter): Promise<LedgerEvent[]>;
  /** A text that is kept beside the ledger, where no user's SQL reaches. */
  sealed(name: string): Promise<string | undefined>;
  sealedNames(): Promise<string[]>;
  /** What the database itself finds wrong with its data. */
  faults(): Promise<string[]>;
}

export interface Transaction extends Snapshot {
  /** No claim is granted for less. */
  readonly minLeaseMs: number;
  /** The records whose claims a write at this time ends. */
  lapsed(at: string): Promise<LedgerRecord[]>;
  /** Throws if what is stored would tell others about a file that must stay private. */
  requirePublic(path: string): Promise<void>;
  /** Undoes what `work` wrote if it throws. */
  savepoint<T>(work: () => Promise<T>): Promise<T>;
  append(row: EventRow): Promise<void>;
  putRecord(stored: StoredRecord): Promise<void>;
  putRules(version: number, rules: Rules): Promise<void>;
  putIdentity(identity: Pick<Head, 'ledger' | 'workspace' | 'epoch' | 'revFloor'>): Promise<void>;
  /** A number that is kept between transactions and is no part of the history; 0 at first. */
  counter(name: string): Promise<number>;
  putCounter(name: string, value: number): Promise<void>;
  /** With no text, removes it. This may outlast a rollback. */
  putSealed(name: string, text: string | undefined): Promise<void>;
  reply(key: string): Promise<Reply | undefined>;
  putReply(key: string, reply: Reply, at: string): Promise<void>;
  dropRepliesBefore(at: string): Promise<void>;
}

/** What a store has besides if it is one of several copies, and so may lag. */
export interface Replica {
  /** The database that answers its reads. */
  readonly copy: Store;
  /** Since when its answers may be stale, if its last try to catch up failed. */
  readonly staleSince: string | undefined;
  state(isFresh: boolean): Promise<HomeState>;
  /** Catches up at once, unless that is known to fail. Says whether there was anything new. */
  hasNews(): Promise<boolean>;
  /** Keeps it in this copy alone. */
  logToolCall(at: string, actor: string, call: CommandOf<'log_tool'>): Promise<void>;
}

/** What the ledger needs of a database. It names no feature of the ledger's. */
export interface Store {
  /** Where the data is, for people. */
  readonly location: string;
  readonly replica?: Replica;
  /** Why it takes only trials, and hears of no later write, if it could only be read when it was opened. */
  readonly readOnly?: Problem;
  read<T>(work: (snapshot: Snapshot) => Promise<T>): Promise<T>;
  /**
   * Runs alone among all writers of all processes, and resolves once its writes would survive a power cut. `work` may
   * run more than once. Of a trial, nothing needs to be kept.
   */
  transaction<T>(work: (tx: Transaction) => Promise<T>, options?: { isTrial?: boolean }): Promise<T>;
  /** Writes a backup, if the store is not a file that can be copied. */
  backUp?(target: string): Promise<void>;
  /** Throws if a database that answers reads would take no write. */
  requireWritable?(): Promise<void>;
  /** Runs a user's SQL, which can only read, within the limits for queries. */
  query(input: InputOf<'query'>): Promise<OutputOf<'query'>>;
  /** Calls `listener` when another process may have written. Returns the function that stops it. */
  watch(listener: () => void): () => void;
  close(): Promise<void>;
}
