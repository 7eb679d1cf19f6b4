import { typesOf } from '../../../../schemas/builtin/registry.ts';
import { canonicalJson } from '../../../../schemas/model/json.ts';
import type { LedgerRecord } from '../../../../schemas/model/record.ts';
import { foldCase } from '../../../../schemas/model/text.ts';
import type { Rules } from '../../../../schemas/model/type.ts';
import type { EventRow } from '../chain.ts';
import type { Head, Reply, StoredRecord, Transaction } from '../store.ts';
import { edgeKinds, heldBack } from './rows.ts';
import { SqlSnapshot } from './snapshot.ts';

const changing =
  `status live_status rev title owner fields key archived updated_at attempts moved_by fence lease_ms expires_at
  queue_rank satisfied`.split(/\s+/);
const naming = ['path', 'path_nfc', 'key_folded'];
const lasting = ['id', 'type', 'created_at', 'origin', 'origin_nfc'];
const assignments = (columns: string[]): string => columns.map((column) => `${column} = @${column}`).join(', ');
const updateRecord = `UPDATE records SET ${assignments(changing)}, seq = coalesce(@seq, seq)`;
// Naming a column rewrites its index entry, so the usual update leaves the names out.
const updateKeepingNames = `${updateRecord} WHERE id = @id AND path IS NOT DISTINCT FROM @path AND key IS NOT DISTINCT FROM @key`;
const updateWithNames = `${updateRecord}, ${assignments(naming)} WHERE id = @id`;
const allColumns = [...changing, ...naming, ...lasting];
const insertRecord = `INSERT INTO records (${allColumns.join(', ')}, seq, first_seq)
  VALUES (${allColumns.map((column) => `@${column}`).join(', ')}, @seq, @seq)`;

/** Marks a rank if its record has an open child, and takes the mark off if it has none. */
const correctRank = `UPDATE records
  SET queue_rank = CASE WHEN queue_rank >= '${heldBack}' THEN substr(queue_rank, 2) ELSE '${heldBack}' || queue_rank END
  WHERE id = @id
    AND (queue_rank >= '${heldBack}') <> EXISTS (SELECT 1 FROM ledger_edges WHERE target = @id AND blocks = ${edgeKinds.openChild})`;

export class SqlTransaction extends SqlSnapshot implements Transaction {
  readonly minLeaseMs: number = 0;

  async lapsed(at: string): Promise<LedgerRecord[]> {
    return (await this.records({ expiresBy: at })).map(({ record }) => record);
  }

  async requirePublic(_path: string): Promise<void> {}

  async savepoint<T>(work: () => Promise<T>): Promise<T> {
    const { db } = this;
    await db.run('SAVEPOINT command');
    try {
      return await work();
    } catch (error) {
      if (db.isInTransaction) await db.run('ROLLBACK TO command');
      throw error;
    } finally {
      if (db.isInTransaction) await db.run('RELEASE command');
    }
  }

  async append(row: EventRow): Promise<void> {
    await this.db.run(
      `INSERT INTO events (seq, at, actor, role, via, op, record, outcome, before, after, reason, code, args, rev, rules, hash)
       VALUES (@seq, @at, @actor, @role, @via, @op, @record, @outcome, @before, @after, @reason, @code, @args, @rev, @rules, @hash)`,
      row,
    );
  }

  async putRecord({ record, seq, queueRank, isSatisfied, mayHaveChildren, links }: StoredRecord): Promise<void> {
    const { db } = this;
    const { id } = record;
    const row = {
      ...record,
      fields: canonicalJson(record.fields),
      archived: Number(record.archived),
      live_status: record.archived ? null : record.status,
      fence: record.claim?.fence ?? null,
      lease_ms: record.claim?.lease_ms ?? null,
      expires_at: record.claim?.expires_at ?? null,
      seq: seq ?? null,
      path_nfc: record.path?.normalize('NFC') ?? null,
      origin_nfc: record.origin?.normalize('NFC') ?? null,
      key_folded: record.key === null ? null : foldCase(record.key),
      queue_rank: queueRank,
      satisfied: Number(isSatisfied),
    };
    for (const sql of [updateKeepingNames, updateWithNames, insertRecord]) if ((await db.run(sql, row)) > 0) break;
    if (mayHaveChildren && queueRank !== null) await db.run(correctRank, { id });
    if (links) await this.putLinks(record, links);
  }

  private async putLinks(
    { id, type }: LedgerRecord,
    { edges, uniques }: NonNullable<StoredRecord['links']>,
  ): Promise<void> {
    const { db } = this;
    type Edge = { target: string; blocks: number };
    const former = await db.all<Edge>('DELETE FROM ledger_edges WHERE source = @id RETURNING target, blocks', { id });
    const present = edges.map(({ field, id: target, blocks, isParent }) => ({
      field,
      target,
      blocks: edgeKinds[isParent ? 'openChild' : blocks ? 'dependency' : 'plain'],
    }));
    for (const edge of present)
      await db.run('INSERT INTO ledger_edges VALUES (@id, @field, @target, @blocks)', { ...edge, id });
    for (const { target, blocks } of [...former, ...present])
      if (blocks === edgeKinds.openChild) await db.run(correctRank, { id: target });
    await db.run('DELETE FROM ledger_uniques WHERE record = @id', { id });
    for (const unique of uniques)
      await db.run('INSERT INTO ledger_uniques VALUES (@type, @field, @value, @id)', { ...unique, type, id });
  }

  async putRules(version: number, rules: Rules): Promise<void> {
    const { db } = this;
    await db.run('INSERT INTO ledger_rules VALUES (@version, @rules)', { version, rules: JSON.stringify(rules) });
    const former = await db.all<{ type: string }>('SELECT DISTINCT type FROM ledger_states');
    await db.replaceViews(
      former.map(({ type }) => type),
      [...typesOf(rules).values()],
    );
    await db.run('DELETE FROM ledger_states');
    await db.run('DELETE FROM ledger_choices');
    for (const [type, { stateKey, definition, fields }] of typesOf(rules)) {
      for (const state of stateKey ? definition.states : [null])
        await db.run('INSERT INTO ledger_states VALUES (@type, @state)', { type, state });
      for (const [field, { values = [] }] of fields)
        for (const value of values)
          await db.run('INSERT INTO ledger_choices VALUES (@type, @field, @value)', { type, field, value });
    }
  }

  async putIdentity(identity: Pick<Head, 'ledger' | 'workspace' | 'epoch' | 'revFloor'>): Promise<void> {
    await this.db.run(
      'UPDATE ledger_identity SET ledger = @ledger, workspace = @workspace, epoch = @epoch, rev_floor = @revFloor',
      identity,
    );
  }

  async counter(name: string): Promise<number> {
    return (
      (await this.db.all<{ value: number }>('SELECT value FROM ledger_counters WHERE name = @name', { name }))[0]
        ?.value ?? 0
    );
  }

  async putCounter(name: string, value: number): Promise<void> {
    await this.db.run(
      'INSERT INTO ledger_counters VALUES (@name, @value) ON CONFLICT (name) DO UPDATE SET value = excluded.value',
      { name, value },
    );
  }

  async putSealed(name: string, text: string | undefined): Promise<void> {
    await this.db.putSealed(name, text);
  }

  async reply(key: string): Promise<Reply | undefined> {
    return (await this.db.all<Reply>('SELECT fingerprint, answer FROM ledger_replies WHERE key = @key', { key }))[0];
  }

  async putReply(key: string, reply: Reply, at: string): Promise<void> {
    await this.db.run(
      'INSERT INTO ledger_replies VALUES (@key, @fingerprint, @answer, @at) ON CONFLICT (key) DO UPDATE SET fingerprint = @fingerprint, answer = @answer, at = @at',
      { ...reply, key, at },
    );
  }

  async dropRepliesBefore(at: string): Promise<void> {
    await this.db.run('DELETE FROM ledger_replies WHERE at < @at', { at });
  }
}
