import { McpServer } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { allItems, type Client } from '../../schemas/api/client.ts';
import { outlasting } from '../../schemas/api/outlast.ts';
import { createFileOrDraft, subjectOf } from '../../schemas/api/subject.ts';
import { whenClaimable } from '../../schemas/api/waiting.ts';
import { typesOf } from '../../schemas/builtin/registry.ts';
import { ledgerOps } from '../../schemas/model/event.ts';
import { argsSchema } from '../../schemas/model/inputs.ts';
import { limits } from '../../schemas/model/limits.ts';
import { scalarSchema } from '../../schemas/model/type.ts';
import { needsToken } from '../../schemas/rules/claims.ts';
import { noteViews, readableViews } from '../../schemas/rules/view.ts';
import { version } from '../../watcher/system/package-files.ts';
import type { Calling } from '../runtime/leases.ts';
import type { HeldClaims } from './claims.ts';
import { addJobTools } from './job-tools.ts';
import { addMemoryTool } from './memory-tool.ts';
import { addNoteTools } from './note-tools.ts';
import { addProposalTool } from './proposal-tool.ts';
import { withToolCall } from './remedies.ts';
import { inPages, toolResult } from './results.ts';
import { type AddTool, adds, cursor, reads } from './tool.ts';

const instructions = `This workspace is Markdown files under Git, and you may edit their prose freely. In a file with a ledger_id, \
the ledger owns the status, the owner and the type's fields: a direct edit is put back, so change those with these tools. \
Claim a task, do what its file says, then complete it or report failure. Claims are kept alive for you. \
To answer from the notes, search with tokens; check_notes with worklist says what to compile next. \
A refusal has a hint that says what to do next. Where a result has a \`next\`, call again with that as cursor for the rest.`;

const id = z.string().describe("A record's id, or its file's path");

/** The MCP tools. `calling` acts with no more than a worker's rights, so nothing here can approve or change rules. */
export function createMcpServer(calling: Calling, claims: HeldClaims, elsewhere?: string, hasFiles = true): McpServer {
  const where = elsewhere ? ` The workspace is in ${elsewhere}, and the paths in results count from there.` : '';
  const server = new McpServer({ name: 'gradline', version }, { instructions: instructions + where });
  const tool: AddTool = (name, description, annotations, shape, handle) => {
    const inputSchema: z.ZodType<{ cursor?: string }> = z.strictObject(shape);
    server.registerTool(name, { description, annotations, inputSchema }, (input, { mcpReq: { signal } }) => {
      const answer = (client: Client, given: object): Promise<object> =>
        handle(client, given as Parameters<typeof handle>[1], signal);
      return toolResult(
        calling((client) =>
          annotations.readOnlyHint
            ? inPages(input.cursor, (cursor) => answer(client, { ...input, cursor }))
            : answer(client, input),
        ),
      );
    });
  };

  const operate = async (
    client: Client,
    ref: string,
    op: string,
    args: Record<string, unknown>,
    ifRev?: number,
  ): Promise<object> => {
    const { record, type } = (await subjectOf(client, { ref })) ?? {};
    const token = record && type && needsToken(type, record, op) ? claims.tokenFor(record.id) : undefined;
    return claims.follow(await client.operateOnFile({ id: ref, op, args, token, if_rev: ifRev }));
  };

  tool(
    'claim_task',
    'Take a task, or with no id the next ready one. Its file is at `file`, or else `path`.',
    adds,
    {
      id: id.optional(),
      type: z.string().optional(),
      wait_seconds: z.number().min(0).max(50).optional(),
      takeover: z.boolean().optional().describe('Resume your own claim from an earlier session'),
    },
    async (direct, { id: ref, type, wait_seconds = 0, takeover }, signal) => {
      const timeoutMs = takeover ? 0 : wait_seconds * 1000;
      const client = timeoutMs > 0 ? outlasting(direct, { until: Date.now() + timeoutMs, signal }) : direct;
      const take = async (): Promise<object> => {
        if (ref !== undefined) return operate(client, ref, takeover ? ledgerOps.takeover : 'claim', {});
        return claims.follow(await client.claimNextFile({ type }));
      };
      return whenClaimable(client, { ref, type, timeoutMs, signal }, take);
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
    'Run any operation of any type, such as set (args are fields), release, retry, cancel or archive. A high-risk one waits for a person.',
    { ...adds, destructiveHint: true },
    { id, op: z.string(), args: argsSchema.optional(), if_rev: z.number().optional() },
    (client, input) => operate(client, input.id, input.op, input.args ?? {}, input.if_rev),
  );
  tool(
    'create_record',
    'Make a record, such as a task, and its file.',
    adds,
    { type: z.string(), title: z.string(), fields: argsSchema.optional(), body: z.string().optional() },
    createFileOrDraft,
  );
  tool(
    'read_record',
    'One record with its latest events; or with no id, a list.',
    reads,
    {
      id: id.optional(),
      type: z.string().optional(),
      status: z.string().optional(),
      ready: z.boolean().optional(),
      cursor,
    },
    async (client, { id: ref, ready, ...filter }) => {
      const page = { ...filter, limit: 25 };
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
        ...(filter.cursor === undefined && record),
        next,
        events: items.map(({ at, actor, op, outcome, reason, args }) => ({ at, actor, op, outcome, reason, args })),
      };
    },
  );
  tool(
    'query_ledger',
    "Run one read-only SELECT over records, events, a type's view, or the notes. describe_workspace has the columns.",
    reads,
    { sql: z.string(), params: z.array(scalarSchema.nullable()).optional(), cursor },
    (client, { sql, params }) => client.query({ sql, params }),
  );
  addNoteTools(tool);
  tool(
    'describe_workspace',
    'Your name and claims, the types with their states and operations, the SQL views, and the notices.',
    reads,
    { cursor },
    async (client) => {
      const [{ root, running, notices }, { rules }, { actor }] = await Promise.all([
        client.status({}),
        client.getRules({}),
        client.whoami({}),
      ]);
      const holding: string[] = [];
      for await (const record of allItems((cursor) =>
        client.listRecords({ owner: actor, cursor, limit: limits.pageItems }),
      ))
        if (record.claim) holding.push(record.id);
      const watcher = running
        ? 'running'
        : 'not running: an edit is guarded, graduated and catalogued at the next `gradline sync`';
      return {
        root,
        you: actor,
        holding,
        watcher,
        types: rules.types,
        views: Object.fromEntries([...noteViews, ...readableViews(typesOf(rules))]),
        notices: notices.map(withToolCall),
      };
    },
  );
  addJobTools(tool, claims);
  addProposalTool(tool, claims);
  addMemoryTool(tool);
  return server;
}
