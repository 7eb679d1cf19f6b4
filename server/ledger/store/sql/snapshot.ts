import { closingOp, type LedgerEvent } from '../../../../schemas/model/event.ts';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import { foldCase } from '../../../../schemas/model/text.ts';
import { type Rules, rulesSchema } from '../../../../schemas/model/type.ts';
import type { EventRow } from '../chain.ts';
import type { EventFilter, Found, Head, RecordFilter, Snapshot } from '../store.ts';
import { type Driver, literal } from './driver.ts';
import { edgeKinds, heldBack, type RecordRow, recordColumns, toEvent, toRecord } from './rows.ts';

const unsatisfiedTargets = (source: string): string => `
  SELECT edge.target FROM ledger_edges edge JOIN records dependency ON dependency.id = edge.target
  WHERE edge.source = ${source} AND edge.blocks = ${edgeKinds.dependency} AND dependency.satisfied = 0`;

/** Joins the conditions whose value is given. */
function where(conditions: [unknown, string][]): string {
  const given = conditions.filter(([value]) => value !== undefined).map(([, sql]) => sql);
  return given.length > 0 ? `WHERE ${given.join(' AND ')}` : '';
}

/** With a bare parameter there, SQLite plans the statement again on every run. */
const page = 'LIMIT CAST(@limit AS BIGINT)';
const selectRecord = `SELECT ${recordColumns} FROM records WHERE id = @id`;
const noLimit = Number.MAX_SAFE_INTEGER;

/** The rules last read, shared by all connections so that what is worked out from them is worked out once. */
let lastRules: { text: string; rules: Rules } | undefined;

/** The store's reads, in SQL that both databases understand. */
export class SqlSnapshot implements Snapshot {
  constructor(protected readonly db: Driver) {}

  async sealed(name: string): Promise<string | undefined> {
    return this.db.sealed(name);
  }

  async sealedNames(): Promise<string[]> {
    return this.db.sealedNames();
  }

  async faults(): Promise<string[]> {
    return this.db.faults();
  }

  async head(): Promise<Head> {
    const [head] = await this.db.all<Head>(
      `SELECT ledger, workspace, epoch, rev_floor AS "revFloor", coalesce(seq, 0) AS seq, coalesce(hash, '') AS hash, coalesce(rules, 0) AS rules,
         CASE WHEN op = '${closingOp}' AND record IS NULL AND outcome = 'applied' THEN reason END AS "movedTo"
       FROM ledger_identity LEFT JOIN events ON seq = (SELECT max(seq) FROM events)`,
    );
    if (!head) throw new Error('The ledger has lost its identity.');
    return head;
  }

  async rules(version: number): Promise<Rules> {
    // Known by their text, since a dry run can use a version number and give it back.
    const [{ rules: text } = { rules: '{}' }] = await this.db.all<{ rules: string }>(
      'SELECT rules FROM ledger_rules WHERE version = @version',
      { version },
    );
    if (lastRules?.text !== text) lastRules = { text, rules: rulesSchema.parse(JSON.parse(text)) };
    return lastRules.rules;
  }

  async record(id: string): Promise<LedgerRecord | undefined> {
    const [row] = await this.db.all<RecordRow>(selectRecord, { id });
    return row && toRecord(row);
  }

  async records(filter: RecordFilter): Promise<Found[]> {
    const { ready, after, expiresBy, idPrefix, rankPrefix } = filter;
    const { unindexed } = this.db;
    // A look-up by something near unique must not be led astray by the index on type.
    const isLookUp = [filter.path, filter.key, filter.unique, filter.idPrefix].some((value) => value !== undefined);
    const conditions = where([
      [idPrefix, 'id >= @idPrefix AND id < @idEnd'],
      [filter.type, `${isLookUp ? unindexed : ''}type = @type`],
      [filter.exceptTypes, `${unindexed}type NOT IN (${filter.exceptTypes?.map(literal)})`],
      [filter.status, 'status = @status'],
      [filter.owner, 'owner = @owner'],
      [filter.archived, 'archived = @archived'],
      [filter.key, 'key_folded = @key'],
      [filter.path, '(path_nfc = @path OR origin_nfc = @path)'],
      [
        filter.unique,
        'id IN (SELECT record FROM ledger_uniques WHERE type = @type AND field = @field AND value = @value)',
      ],
      [filter.blocking, `id IN (${unsatisfiedTargets('@blocking')})`],
      [
        filter.openChildrenOf,
        `id IN (SELECT source FROM ledger_edges WHERE target = @openChildrenOf AND blocks = ${edgeKinds.openChild})`,
      ],
      [filter.naming, 'id IN (SELECT source FROM ledger_edges WHERE target = @naming)'],
      [expiresBy, 'expires_at <= @expiresBy'],
      [
        ready || undefined,
        `queue_rank >= @rankStart AND queue_rank < @rankEnd AND NOT EXISTS (${unsatisfiedTargets('records.id')})`,
      ],
      [ready ? undefined : after, 'first_seq > @after'],
    ]);
    const order = ready
      ? `${filter.type === undefined ? 'substr(queue_rank, 1, 1), type, ' : ''}queue_rank, first_seq`
      : expiresBy
        ? 'expires_at'
        : 'first_seq';
    const offset = ready ? (after ?? 0) : 0;
    const rows = await this.db.all<RecordRow>(
      `SELECT ${recordColumns} FROM records ${conditions} ORDER BY ${order} ${page} OFFSET CAST(@offset AS BIGINT)`,
      {
        ...filter,
        ...filter.unique,
        archived: Number(filter.archived),
        idEnd: `${idPrefix}\u{10ffff}`,
        rankStart: rankPrefix ?? '',
        rankEnd: rankPrefix ? String.fromCharCode(rankPrefix.charCodeAt(0) + 1) : heldBack,
        key: filter.key && foldCase(filter.key),
        path: filter.path?.normalize('NFC'),
        limit: filter.limit ?? noLimit,
        offset,
      },
    );
    return rows.map((row, index) => ({
      record: toRecord(row),
      position: ready ? offset + index + 1 : row.first_seq,
      isHeldBack: row.queue_rank?.startsWith(heldBack) === true,
    }));
  }

  async events(filter: EventFilter): Promise<LedgerEvent[]> {
    const conditions = where([
      [filter.after, 'seq > @after'],
      [filter.before, 'seq < @before'],
      [filter.record, 'record = @record'],
      [filter.actor, 'actor = @actor'],
      [filter.rev, 'rev = @rev'],
      [filter.op, 'op = @op'],
      [filter.since, 'at >= @since'],
      [filter.refused || undefined, "outcome = 'refused'"],
    ]);
    const sql = `SELECT * FROM events ${conditions} ORDER BY seq ${filter.newestFirst ? 'DESC' : ''} ${page}`;
    return (await this.db.all<EventRow>(sql, { ...filter, limit: filter.limit ?? noLimit })).map(toEvent);
  }
}
