import { typeNamed } from '../../../schemas/builtin/registry.ts';
import type { Caller } from '../../../schemas/model/caller.ts';
import { closingOp, type LedgerEvent, ledgerOps } from '../../../schemas/model/event.ts';
import { sameJson } from '../../../schemas/model/json.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { isReleased, type LedgerRecord, randomId } from '../../../schemas/model/record.ts';
import { asMaintainer, command, say } from '../../../schemas/model/remedy.ts';
import { oneLine } from '../../../schemas/model/text.ts';
import type { Rules } from '../../../schemas/model/type.ts';
import { uniqueValues } from '../../../schemas/rules/graduation.ts';
import { isOpen, isSatisfied, parentsOf, queueRank } from '../../../schemas/rules/queue.ts';
import type { Reference } from '../../../schemas/rules/record-type.ts';
import { hasPlans } from '../../../schemas/rules/record-type.ts';
import { trailerArg } from '../../../schemas/rules/trailers.ts';
import { chained } from '../store/chain.ts';
import type { Head, StoredRecord, Transaction } from '../store/store.ts';

/** What an event says, apart from who did it and where it stands in the chain. */
export type Entry = Pick<LedgerEvent, 'op'> &
  Partial<Pick<LedgerEvent, 'record' | 'outcome' | 'before' | 'after' | 'reason' | 'code' | 'args' | 'rev'>>;

export const ledgerItself: Caller = { actor: 'gradline', role: 'maintainer', via: 'ledger' };

const storable = (text: string): string => text.toWellFormed().replaceAll('\0', '\ufffd');

/** A record with the columns that the rules derive from it. */
export function toStored(rules: Rules, record: LedgerRecord, before: LedgerRecord | null, seq?: number): StoredRecord {
  if (isReleased(record)) return { record, seq, queueRank: null, isSatisfied: true, links: { edges: [], uniques: [] } };
  const type = typeNamed(rules, record.type);
  const isHolding = isOpen(type, record);
  const hasSameLinks =
    before?.archived === record.archived &&
    sameJson(before.fields, record.fields) &&
    (isOpen(type, before) === isHolding || parentsOf(type, record).length === 0);
  const edges = (): Reference[] =>
    type.references(record).map((edge) => ({ ...edge, isParent: edge.isParent && isHolding }));
  return {
    record,
    seq,
    queueRank: queueRank(type, record),
    isSatisfied: isSatisfied(type, record),
    mayHaveChildren: hasPlans(rules),
    links: hasSameLinks ? undefined : { edges: edges(), uniques: uniqueValues(type, record) },
  };
}

export function requireFounded(head: Head): Head {
  if (head.workspace !== '') return head;
  throw new Problem(
    'no_ledger',
    'No ledger is here: none has been moved in yet, or it has just moved away.',
    say`To give a server one, run ${command('connect', 'URL')} in the workspace, with a maintainer's token.`,
  );
}

export function movedAway(to: string): Problem {
  return new Problem(
    'no_ledger',
    `The ledger has moved to ${oneLine(to, 200)}, and takes no more writes here.`,
    say`Follow it with ${command('connect', 'URL')} if that is a server, and otherwise with ${asMaintainer(command('connect', '--git', 'REMOTE'))}.`,
  );
}

/** One open write transaction: the chain's head, the rules in force, and the only ways to add to either. */
export class Session {
  /** `now` as it is stored. */
  readonly at: string;

  private constructor(
    readonly tx: Transaction,
    readonly now: Date,
    public head: Head,
    public rules: Rules,
    private readonly random: () => number,
  ) {
    this.at = now.toISOString();
  }

  static async begin(tx: Transaction, now: Date, random = Math.random): Promise<Session> {
    const head = await tx.head();
    return new Session(tx, now, head, await tx.rules(head.rules), random);
  }

  /** Undoes all of `work` if it throws. */
  async atomically<T>(work: () => Promise<T>): Promise<T> {
    const { head, rules } = this;
    try {
      return await this.tx.savepoint(work);
    } catch (error) {
      this.head = head;
      this.rules = rules;
      throw error;
    }
  }

  async newId(type: string): Promise<string> {
    for (;;) {
      const id = randomId(type, this.random);
      if (!(await this.tx.record(id))) return id;
    }
  }

  nextRev(record: LedgerRecord): number {
    return Math.max(record.rev + 1, this.head.revFloor);
  }

  /** A record's next revision, not stored yet. */
  revised(record: LedgerRecord, changes: Partial<LedgerRecord>): LedgerRecord {
    return { ...record, ...changes, rev: this.nextRev(record), updated_at: this.at };
  }

  /** Where others read the ledger, a refusal about a private file does not say what was asked. A trailer is public. */
  private async discreet(entry: Entry): Promise<Entry> {
    const path = entry.outcome === 'refused' && !entry.args?.[trailerArg] && entry.before?.path;
    const isPrivate = typeof path === 'string' && (await this.tx.requirePublic(path).catch(asRefusal));
    return isPrivate ? { ...entry, after: null, args: null, reason: null } : entry;
  }

  async append({ actor, role, via }: Caller, asked: Entry): Promise<void> {
    const entry = await this.discreet(asked);
    if (this.head.movedTo !== null && entry.op !== ledgerOps.restore) throw movedAway(this.head.movedTo);
    const event: Omit<LedgerEvent, 'hash'> = {
      seq: this.head.seq + 1,
      at: this.at,
      actor,
      role,
      via,
      // What the database would store differently must be hashed as it will be read back.
      op: storable(entry.op),
      record: entry.record ?? null,
      outcome: entry.outcome ?? 'applied',
      before: entry.before ?? null,
      after: entry.after ?? null,
      reason: typeof entry.reason === 'string' ? storable(entry.reason) : null,
      code: entry.code ?? null,
      args: entry.args ?? null,
      rev: entry.rev ?? null,
      rules: this.head.rules,
    };
    const row = chained(this.head.hash, event);
    await this.tx.append(row);
    const movedTo = row.op === closingOp && row.record === null ? row.reason : null;
    this.head = { ...this.head, seq: row.seq, hash: row.hash, movedTo };
  }

  /** Stores a changed record together with the event that says so. */
  async write(
    caller: Caller,
    entry: Pick<Entry, 'op' | 'args' | 'reason'>,
    before: LedgerRecord | null,
    after: LedgerRecord,
  ): Promise<void> {
    const { op, args, reason } = entry;
    // A file may have become private since it graduated. Its record can still change its state, and be archived.
    const told = (record: LedgerRecord | null): unknown => [record?.path, record?.title, record?.fields];
    if (after.path && !sameJson(told(after), told(before))) await this.tx.requirePublic(after.path);
    const rev = after.rev === before?.rev ? null : after.rev;
    await this.append(caller, { op, args, reason, record: after.id, before, after, rev });
    await this.tx.putRecord(toStored(this.rules, after, before, this.head.seq));
  }

  async putRules(caller: Caller, rules: Rules): Promise<void> {
    const before = this.head.rules === 0 ? null : this.rules;
    this.head = { ...this.head, rules: this.head.rules + 1 };
    this.rules = rules;
    await this.tx.putRules(this.head.rules, rules);
    await this.append(caller, { op: ledgerOps.rules, before, after: rules });
  }
}
