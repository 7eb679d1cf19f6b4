import { ZodError } from 'zod';
import { typesOf } from '../../schemas/builtin/registry.ts';
import { type LedgerEvent, ledgerOps, restorationSchema } from '../../schemas/model/event.ts';
import { errorCode } from '../../schemas/model/failures.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { pathSchema, recordSchema } from '../../schemas/model/record.ts';
import { type Rules, rulesSchema } from '../../schemas/model/type.ts';
import { findIncoherence } from '../../schemas/rules/coherence.ts';
import { toStored } from './commands/session.ts';
import { chained } from './store/chain.ts';
import { eachRecord } from './store/lookup.ts';
import type { Head, Transaction } from './store/store.ts';
import { Replay } from './verify.ts';

/** Its paths will be read and written in every work tree. */
const foreignRecordSchema = recordSchema.extend({ path: pathSchema.nullable() });

/** Why something was not taken in, if the fault is in what came. Any other failure is thrown again. */
export function causeOf(error: unknown): string {
  const isOurs = error instanceof Problem ? !error.isRefusal : !/^(SQLITE_CONSTRAINT.*)?$/.test(errorCode(error));
  if (isOurs || !(error instanceof Error)) throw error;
  const [issue] = error instanceof ZodError ? error.issues : [];
  return issue ? `${issue.path.join('.')}: ${issue.message}` : error.message;
}

/** Numbers jump at a restore, but never so far that they could run out. The bound rises faster than any ledger counts. */
function requireRoomAbove(number: number, seq: number): void {
  if (number > 2 ** 48 + seq * 100_000) throw new Error(`Event ${seq} has a number that is out of all proportion.`);
}

/** Takes events that were decided elsewhere into a store, and throws at the first that does not hold. */
export class Intake {
  readonly replay = new Replay();
  private hasNewRules = false;

  private constructor(
    private readonly tx: Transaction,
    readonly head: Head,
    private rules: Rules,
  ) {
    Object.assign(this.replay, { seq: head.seq, hash: head.hash });
  }

  static async begin(tx: Transaction): Promise<Intake> {
    const head = await tx.head();
    return new Intake(tx, { ...head, epoch: head.epoch || 1 }, await tx.rules(head.rules));
  }

  async take(event: LedgerEvent): Promise<void> {
    const { tx, replay, head } = this;
    const { record: id, seq } = event;
    const row = chained(replay.hash, event);
    const isApplied = event.outcome === 'applied';
    const before = isApplied && id !== null ? ((await tx.record(id)) ?? null) : null;
    if (before) replay.assume(before);
    replay.take(event);
    if (replay.problems[0]) throw new Error(replay.problems[0]);
    await tx.append(row);

    const after = isApplied && id !== null ? foreignRecordSchema.parse(event.after) : undefined;
    const bringsRules = isApplied && id === null && event.op === ledgerOps.rules;
    const rev = !after || after.rev === before?.rev ? null : after.rev;
    if (
      event.rev !== rev ||
      (rev !== null && rev < (before?.rev ?? 0)) ||
      event.rules !== head.rules + Number(bringsRules)
    )
      throw new Error(`Event ${seq} numbers its revision or its rules wrongly.`);
    requireRoomAbove(rev ?? 0, seq);
    if (after) await tx.putRecord(toStored(this.rules, after, before, seq));
    else if (bringsRules) await this.takeRules(rulesSchema.parse(event.after));
    else if (isApplied && event.op === ledgerOps.restore) {
      const { epoch, rev_floor } = restorationSchema.parse(event.after);
      requireRoomAbove(Math.max(epoch, rev_floor), seq);
      Object.assign(head, { epoch, revFloor: rev_floor });
    }
  }

  private async takeRules(rules: Rules): Promise<void> {
    const incoherence = findIncoherence(rules, typesOf(rules));
    if (incoherence) throw new Error(`${incoherence.path.join('.')}: ${incoherence.message}`);
    this.rules = rules;
    this.hasNewRules = true;
    await this.tx.putRules(++this.head.rules, rules);
  }

  /** Moves the end of a lease, which no event does. */
  async takeLease(id: string, expires_at: string): Promise<void> {
    const record = await this.tx.record(id);
    if (!record?.claim?.lease_ms) throw new Error(`${id} has no lease to renew.`);
    await this.tx.putRecord(toStored(this.rules, { ...record, claim: { ...record.claim, expires_at } }, record));
  }

  async finish(): Promise<void> {
    const { tx } = this;
    // What is derived from a record follows the last rules, also where they did not revise it.
    if (this.hasNewRules)
      for await (const record of eachRecord(tx, {})) await tx.putRecord(toStored(this.rules, record, null));
    await tx.putIdentity(this.head);
  }
}
