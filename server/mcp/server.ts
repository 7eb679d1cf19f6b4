import { McpServer } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { allItems, type Client } from '../../schemas/api/client.ts';
import { isSentBack, proposalType } from '../../schemas/builtin/proposal/shapes.ts';
import { typesOf } from '../../schemas/builtin/registry.ts';
import { limits } from '../../schemas/model/limits.ts';
import { asProblem } from '../../schemas/model/problem.ts';
import { scalarSchema } from '../../schemas/model/type.ts';
import { noteViews, readableViews } from '../../schemas/rules/view.ts';
import { version } from '../../watcher/system/package-files.ts';
import type { Calling } from '../runtime/leases.ts';
import type { HeldClaims } from './claims.ts';
import { addJobTools } from './job-tools.ts';
import { addMemoryTool } from './memory-tool.ts';
import { addNoteTools } from './note-tools.ts';
import { addProposalTool } from './proposal-tool.ts';
import { addRecordTools } from './record-tools.ts';
import { withToolCall } from './remedies.ts';
import { inPages, toolResult } from './results.ts';
import { type AddTool, cursor, reads } from './tool.ts';

const instructions = `This workspace is Markdown files under Git, and you may edit their prose freely. In a file with a ledger_id, \
the ledger owns the status, the owner and the type's fields: a direct edit is put back, so change those with these tools. \
Claim a task, do what its file says, then complete it or report failure. Claims are kept alive for you. \
To answer from the notes, search with tokens; check_notes with worklist says what to compile next. \
A refusal has a hint that says what to do next. Where a result has a \`next\`, call again with that as cursor for the rest.`;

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
        calling(async (client) => {
          // What stands in the way of this, such as a reader's role or a ledger that is away, is the tool's own to tell.
          if (hasFiles) await client.takeInSaves({}).catch(asProblem);
          return annotations.readOnlyHint
            ? inPages(input.cursor, (cursor) => answer(client, { ...input, cursor }))
            : answer(client, input);
        }),
      );
    });
  };

  addRecordTools(tool, claims, hasFiles);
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
      const [{ root, running, home, notices }, { rules }, { actor }] = await Promise.all([
        client.status({}),
        client.getRules({}),
        client.whoami({}),
      ]);
      const holding: string[] = [];
      const namesakes: string[] = [];
      for await (const record of allItems((cursor) =>
        client.listRecords({ owner: actor, cursor, limit: limits.pageItems }),
      )) {
        if (!record.claim) continue;
        const standing = await claims.standingOf(record);
        // Where the ledger is shared, a namesake may be at work on another machine.
        const isOthers = standing === 'others' || (standing === 'unknown' && home !== 'local');
        (isOthers ? namesakes : holding).push(record.id);
      }
      const proposals = (await client.listRecords({ type: proposalType, status: 'open', limit: limits.pageItems }))
        .items;
      const sentBack = proposals.filter((one) => isSentBack(one) && one.fields.maker === actor);
      const watcher = running
        ? 'running'
        : 'not running: a new file graduates at your next call, and an edit is guarded and catalogued at the next `gradline sync`';
      return {
        root,
        you: actor,
        holding,
        held_by_namesakes: namesakes.length > 0 ? namesakes : undefined,
        sent_back: sentBack.length > 0 ? sentBack.map(({ id, fields }) => ({ id, reason: fields.reason })) : undefined,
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
