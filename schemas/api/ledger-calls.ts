import * as z from 'zod';
import { proposalSchema, stagingSchema } from '../builtin/proposal/shapes.ts';
import { cursorSchema, eventSchema } from '../model/event.ts';
import { homeSchema } from '../model/home.ts';
import { claimNextSchema, graduateSchema, operateSchema, refSchema, whereSchema } from '../model/inputs.ts';
import { limits } from '../model/limits.ts';
import { recordSchema } from '../model/record.ts';
import { rulesSchema, scalarSchema } from '../model/type.ts';
import { migrationSchema } from '../rules/migration.ts';
import { ruleChangeSchema } from '../rules/rules-diff.ts';
import { type CallTable, get, pageInput, pageOf, post, queryCount, queryFlag, queryObject } from './call.ts';
import { commandSchema } from './command.ts';
import { instantSchema, notReadySchema, planCalls } from './plan-calls.ts';
import { teamCalls } from './team-calls.ts';

const parameterSchema = scalarSchema.nullable();
const rulesInForceSchema = z.object({ version: z.int(), rules: rulesSchema });
export const rulesReportSchema = z.object({
  version: z.int(),
  applied: z.boolean(),
  changes: z.array(ruleChangeSchema),
  revised: z.int().describe('The records that get a new revision'),
  obstacle: z.string().nullable(),
  breaks: z.array(z.string()).describe('The first records that would be invalid, and why'),
});

export const ledgerCalls = {
  ...teamCalls,
  ...planCalls,
  getHome: get('/v1/home', () => ({
    summary: 'Where the ledger lives, and how fresh its answers are',
    input: z.strictObject({ fresh: queryFlag.optional().describe('Catch up with a Git remote first') }),
    output: homeSchema,
  })),
  graduate: post('/v1/records', () => ({
    summary: 'Graduate a file into a record. The same file twice is one record.',
    input: graduateSchema,
    output: recordSchema,
    creates: true,
  })),
  listRecords: get('/v1/records', () => ({
    summary: 'List records, oldest first; with `ready`, the queue in its order',
    input: z.strictObject({
      type: z.string().optional(),
      status: z.string().optional(),
      owner: z.string().optional(),
      key: z.string().optional(),
      ready: queryFlag.optional(),
      archived: queryFlag.optional(),
      where: queryObject(whereSchema).optional(),
      ...pageInput,
    }),
    output: pageOf(recordSchema.extend({ not_ready: notReadySchema })),
  })),
  getRecord: get('/v1/records/:id', () => ({
    summary: "A record, by its id, a unique prefix of that, its path or its type's key",
    input: z.strictObject({ id: refSchema }),
    output: recordSchema,
  })),
  getRevision: get('/v1/records/:id/revisions/:rev', () => ({
    summary: 'One revision of a record, with the rules that it was made under',
    input: z.strictObject({ id: refSchema, rev: queryCount }),
    output: rulesInForceSchema.extend({ record: recordSchema }),
  })),
  operate: post('/v1/records/:id/ops/:op', () => ({
    summary: 'Run an operation on a record',
    input: operateSchema,
    output: recordSchema,
  })),
  claimNext: post('/v1/claims', () => ({
    summary: 'Claim the next ready record',
    input: claimNextSchema,
    output: recordSchema,
  })),
  runCommands: post('/v1/commands', () => ({
    summary: 'Run a list of commands, all or none; a dry run keeps nothing',
    input: z.strictObject({ commands: z.array(commandSchema).min(1), dry_run: z.boolean().optional() }),
    output: z.object({ items: z.array(recordSchema.nullable()) }),
    maxBodyBytes: limits.batchRequestBytes,
  })),
  getProposal: get('/v1/proposals/:id', () => ({
    summary: "A proposal's goal, diff and check results; its rationale only after the verdict",
    input: z.strictObject({ id: refSchema }),
    output: proposalSchema,
  })),
  getStaging: get('/v1/proposals/:id/staging', () => ({
    summary: 'The very bytes and operations that a proposal holds',
    input: z.strictObject({ id: refSchema }),
    output: stagingSchema.extend({ record: recordSchema }),
  })),
  listEvents: get('/v1/events', () => ({
    summary: 'The audit trail in pages, or as a resumable stream with `Accept: text/event-stream`',
    input: z.strictObject({
      after: queryCount.optional(),
      record: refSchema.optional(),
      actor: z.string().optional().describe('Only what was done under this name'),
      op: z.string().optional(),
      since: instantSchema.optional(),
      refused: queryFlag.optional(),
      newest: queryFlag.optional().describe('Newest first'),
      wait_ms: queryCount.max(60_000).optional().describe('How long to wait for an event when there is none'),
      ...pageInput,
    }),
    output: pageOf(eventSchema).extend({ head: cursorSchema }),
  })),
  query: post('/v1/query', () => ({
    role: 'reader',
    summary: 'Run one read-only SQL statement',
    input: z.strictObject({
      sql: z.string().min(1).max(100_000),
      params: z.union([z.array(parameterSchema), z.record(z.string(), parameterSchema)]).optional(),
    }),
    output: z.object({
      columns: z.array(z.string()),
      rows: z.array(z.record(z.string(), z.union([z.string(), z.number(), z.null()]))),
      truncated: z.boolean(),
    }),
  })),
  getRules: get('/v1/rules', () => ({
    summary: 'The rules in force',
    output: rulesInForceSchema,
  })),
  diffRules: post('/v1/rules/diff', () => ({
    role: 'reader',
    summary: 'What other rules would change, and what stands in their way',
    input: migrationSchema,
    maxBodyBytes: limits.batchRequestBytes,
    output: rulesReportSchema,
  })),
  applyRules: post('/v1/rules', () => ({
    role: 'maintainer',
    summary: 'Put other rules in force',
    input: migrationSchema,
    maxBodyBytes: limits.batchRequestBytes,
    output: rulesReportSchema,
  })),
  verify: get('/v1/verification', () => ({
    summary: 'Check that the hash chain holds, and that replaying the events gives the records',
    output: z.object({
      ok: z.boolean(),
      events: z.int(),
      records: z.int(),
      hash: z.string(),
      problems: z.array(z.string()),
    }),
  })),
} as const satisfies CallTable;
