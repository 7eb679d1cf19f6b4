import type { OutputOf } from '../../../schemas/api/calls.ts';
import type { ReportItem } from '../../../schemas/api/plan-calls.ts';
import { outlineOf } from '../../../schemas/api/plan-calls.ts';
import { approvalFieldsSchema } from '../../../schemas/builtin/approval/shapes.ts';
import { isSentBack } from '../../../schemas/builtin/proposal/shapes.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { toMs } from '../../../schemas/model/duration.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { listOf } from '../../../schemas/model/text.ts';
import type { Rules } from '../../../schemas/model/type.ts';
import type { Builtin } from '../../../schemas/rules/builtin.ts';
import { assigneesOf, isGivenUp, isOpen, isSatisfied, queueRank, withStates } from '../../../schemas/rules/queue.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import { eachRecord } from '../store/lookup.ts';
import { typeOfLive, waitsOf } from '../store/relations.ts';
import type { Snapshot } from '../store/store.ts';
import { awaitsVerdict, briefingOf, finishOf } from './briefing.ts';
import { listRecords } from './listing.ts';

type Report = OutputOf<'getReport'>;
type Entry = [section: Exclude<keyof Report, 'since'>, more?: Partial<ReportItem>];

const maxNext = 10;

/** Sorts each record into one section of the report at most. */
class Sorter {
  constructor(
    private readonly snapshot: Snapshot,
    private readonly rules: Rules,
    private readonly since: string,
    private readonly now: Date,
  ) {}

  private atWork({ claim, owner }: LedgerRecord): Entry {
    const isOverdue = claim?.expires_at && claim.expires_at <= this.now.toISOString();
    return isOverdue ? ['stuck', { why: `The lease of ${owner} has run out.` }] : ['at_work'];
  }

  private async ofBuiltin(record: LedgerRecord, { waitsIn, page }: Builtin): Promise<Entry | undefined> {
    const request = record.status === waitsIn ? approvalFieldsSchema.safeParse(record.fields).data : undefined;
    if (request && (await this.snapshot.record(request.target))?.rev !== request.target_rev)
      return [
        'needs_you',
        { why: `Its record has changed since, so it cannot be approved. Run ${request.op} yourself, or deny it.` },
      ];
    if (record.status === waitsIn)
      return isSentBack(record)
        ? ['stuck', { why: `Sent back: ${record.fields.reason}` }]
        : ['needs_you', { why: `The ${record.type} awaits a verdict.` }];
    return page && record.claim ? this.atWork(record) : undefined;
  }

  private async ofQueued(type: RecordType, record: LedgerRecord): Promise<Entry | undefined> {
    const { blockers } = await waitsOf(this.snapshot, this.rules, record, false);
    const lost = blockers.filter((other) => isGivenUp(typeNamed(this.rules, other.type), other));
    if (lost.length > 0) return ['stuck', { why: `It waits for ${withStates(lost)}.` }];
    // A type with no state for failure sends what fails back to the queue.
    const mayHaveFailed = type.operations.get('fail')?.to === record.status && record.rev > 1;
    const [last] = mayHaveFailed ? await this.snapshot.events({ record: record.id, rev: record.rev }) : [];
    return last?.op === 'fail' ? ['stuck', { why: last.reason ?? 'Its last attempt failed.' }] : undefined;
  }

  async sort(record: LedgerRecord): Promise<Entry | undefined> {
    const type = typeOfLive(this.rules, record);
    if (!type || record.status === null) return undefined;
    if (type.builtin) return this.ofBuiltin(record, type.builtin);
    if (isSatisfied(type, record)) {
      const events = record.updated_at >= this.since ? await this.snapshot.events({ record: record.id }) : [];
      const finished = finishOf(type, record, events);
      return finished && finished.at >= this.since ? ['done', { at: finished.at, finished }] : undefined;
    }
    if (!isOpen(type, record) || !type.claimOp) return undefined;
    if (record.claim) return this.atWork(record);
    if (queueRank(type, record) !== null) return this.ofQueued(type, record);
    const { reason, finished } = await briefingOf(this.snapshot, this.rules, record, this.now);
    if (awaitsVerdict(type, record))
      return ['needs_you', { why: `It awaits ${listOf(type.operationsFrom(record.status))}.`, finished }];
    return ['stuck', { why: reason ?? `It is ${record.status}, and nobody holds it.` }];
  }
}

export async function reportOf(
  snapshot: Snapshot,
  rules: Rules,
  given: string | undefined,
  now: Date,
): Promise<Report> {
  const since = given ?? new Date(now.getTime() - toMs('1d')).toISOString();
  const itemOf = (record: LedgerRecord): ReportItem => ({ ...outlineOf(record), at: record.updated_at });
  const queue = await listRecords(snapshot, rules, { ready: true, limit: maxNext }, now);
  const next = queue.items.map((record) => {
    const names = assigneesOf(typeNamed(rules, record.type), record).map(String);
    return { ...itemOf(record), why: names.length > 0 ? `It is assigned to ${listOf(names, 'and')}.` : undefined };
  });
  const report: Report = { since, done: [], needs_you: [], stuck: [], at_work: [], next };
  const sorter = new Sorter(snapshot, rules, since, now);
  for await (const record of eachRecord(snapshot, {})) {
    const [section, more] = (await sorter.sort(record)) ?? [];
    if (section) report[section].push({ ...itemOf(record), ...more });
  }
  report.done.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return report;
}
