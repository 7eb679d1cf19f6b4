import * as z from 'zod';
import type { Client } from '../../schemas/api/client.ts';
import { outlasting } from '../../schemas/api/outlast.ts';
import { briefingFor, createFileOrDraft, subjectOf, whereOf } from '../../schemas/api/subject.ts';
import { whenClaimable } from '../../schemas/api/waiting.ts';
import { ledgerOps } from '../../schemas/model/event.ts';
import { argsSchema } from '../../schemas/model/inputs.ts';
import { Problem } from '../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { needsToken } from '../../schemas/rules/claims.ts';
import type { HeldClaims } from './claims.ts';
import { type AddTool, adds, cursor, reads } from './tool.ts';

const id = z.string().describe("A record's id, or its file's path");
const where = z.record(z.string(), z.string()).optional();

/** To the ledger, a namesake's claim is the caller's own, and it would offer to take that over. */
async function requireNoNamesake(client: Client, claims: HeldClaims, record: LedgerRecord): Promise<void> {
  if (
    !record.claim ||
    (await claims.standingOf(record)) !== 'others' ||
    record.owner !== (await client.whoami({})).actor
  )
    return;
  const detail = `${record.id} is held by another agent that is also called ${record.owner}, and is still at work.`;
  throw new Problem('not_holder', detail, say`Leave it to them, and take other work with ${command('claim')}.`, {
    record: record.id,
  });
}

export function addRecordTools(tool: AddTool, claims: HeldClaims, hasFiles: boolean): void {
  const operate = async (
    client: Client,
    ref: string,
    op: string,
    args: Record<string, unknown>,
    ifRev?: number,
  ): Promise<object> => {
    const { record, type } = (await subjectOf(client, { ref })) ?? {};
    const isHolders = record && type && needsToken(type, record, op);
    const isTaking = op === ledgerOps.takeover || type?.operations.get(op)?.claim === 'take';
    if (record && (isHolders || isTaking)) await requireNoNamesake(client, claims, record);
    const token = isHolders ? claims.tokenFor(record.id) : undefined;
    return claims.follow(await client.operateOnFile({ id: ref, op, args, token, if_rev: ifRev }));
  };

  tool(
    'claim_task',
    'Take a task, or with no id the next ready one. Gives its text, its comments and why it came back. Its file is at `file`, or else `path`.',
    adds,
    {
      id: id.optional(),
      type: z.string().optional(),
      where,
      wait_seconds: z.number().min(0).max(50).optional(),
      takeover: z.boolean().optional().describe('Resume your own claim from an earlier session'),
    },
    async (direct, { id: ref, type, wait_seconds = 0, takeover, ...input }, signal) => {
      const where = whereOf(input.where);
      const timeoutMs = takeover ? 0 : wait_seconds * 1000;
      const client = timeoutMs > 0 ? outlasting(direct, { until: Date.now() + timeoutMs, signal }) : direct;
      const take = async (): Promise<object> => {
        if (ref !== undefined) return operate(client, ref, takeover ? ledgerOps.takeover : 'claim', {});
        return claims.follow(await client.claimNextFile({ type, where }));
      };
      return whenClaimable(client, { ref, type, where, timeoutMs, signal }, take);
    },
  );
  tool(
    'complete_task',
    'Finish a task that you hold.',
    adds,
    { id, evidence: z.array(z.string()).optional().describe('Files, commits or records, which must exist, or URLs') },
    (client, input) => operate(client, input.id, 'complete', { evidence: input.evidence }),
  );
  tool('report_failure', 'Give up on a task that you hold.', adds, { id, reason: z.string() }, (client, input) =>
    operate(client, input.id, 'fail', { reason: input.reason }),
  );
  tool(
    'run_operation',
    'Run any operation of any type, such as set (args are fields; "labels+" adds), comment (text), block (reason), submit, release, cancel or undo. A high-risk one waits for a person.',
    { ...adds, destructiveHint: true },
    { id, op: z.string(), args: argsSchema.optional(), if_rev: z.number().optional() },
    (client, input) => operate(client, input.id, input.op, input.args ?? {}, input.if_rev),
  );
  tool(
    'create_record',
    'Make a record, such as a task, and its file. `more` makes others with it, all or none: each is {title, fields, body}, and they name each other by title.',
    adds,
    {
      type: z.string(),
      title: z.string(),
      fields: argsSchema.optional(),
      body: z.string().optional(),
      more: z.array(argsSchema).optional(),
    },
    async (client, { more, ...first }) => {
      if (!more?.length) return createFileOrDraft(client, first);
      const records = [first, ...more.map((one) => ({ title: '', type: first.type, ...one }))];
      return {
        items: (await client.createPlan({ records })).items.map(({ id, title, path, file }) => ({
          id,
          title,
          path,
          file,
        })),
      };
    },
  );
  tool(
    'read_record',
    'One record with its text, comments, children and latest events; or with no id, a list.',
    reads,
    {
      id: id.optional(),
      type: z.string().optional(),
      status: z.string().optional(),
      ready: z.boolean().optional(),
      where,
      cursor,
    },
    async (client, { id: ref, ready, ...filter }) => {
      const page = { ...filter, where: whereOf(filter.where), limit: 25 };
      // On a server there are no files to look for.
      if (ref === undefined) return ready && hasFiles ? client.listReady(page) : client.listRecords({ ...page, ready });
      const record = await client.resolve({ ref });
      const { items, next } = await client.listEvents({
        record: record.id,
        newest: true,
        limit: 10,
        cursor: filter.cursor,
      });
      return {
        ...(filter.cursor === undefined && { ...record, ...(await briefingFor(client, record.id)) }),
        next,
        events: items.map(({ at, actor, op, outcome, reason, args }) => ({ at, actor, op, outcome, reason, args })),
      };
    },
  );
}
