import * as z from 'zod';
import { evidenceSchema } from '../model/evidence.ts';
import { commentSchema, refSchema, setWhereSchema } from '../model/inputs.ts';
import type { LedgerRecord } from '../model/record.ts';
import { recordSchema } from '../model/record.ts';
import type { CallTable } from './call.ts';
import { get, pageInput, pageOf, post, queryCount } from './call.ts';

const outlineSchema = recordSchema.pick({
  id: true,
  type: true,
  title: true,
  path: true,
  status: true,
  owner: true,
  archived: true,
});
export type Outline = z.infer<typeof outlineSchema>;

export const outlineOf = ({ id, type, title, path, status, owner, archived }: LedgerRecord): Outline => ({
  id,
  type,
  title,
  path,
  status,
  owner,
  archived,
});

export const notReadySchema = z
  .string()
  .optional()
  .describe('Why it cannot be claimed now, although its state allows that');

const setbackSchema = z.object({ at: z.string(), actor: z.string(), op: z.string(), reason: z.string() });
const finishSchema = z
  .object({
    at: z.string(),
    by: z.string().describe('Who did the work'),
    accepted_by: z.string().optional(),
    evidence: z.array(evidenceSchema),
  })
  .describe('Of work that is done, or has been handed in');
export type Finish = z.infer<typeof finishSchema>;

export const briefingSchema = z
  .object({
    comments: z.array(commentSchema),
    reason: z.string().nullable().describe('That of the last transition which says why the record is where it is'),
    earlier_reasons: z.array(setbackSchema).describe('The last few before it, newest first'),
    waits_for: z.array(outlineSchema).describe('Its dependencies that are not satisfied'),
    children: z.array(outlineSchema),
    not_ready: notReadySchema,
    request: z
      .object({
        id: z.string(),
        op: z.string(),
        requester: z.string(),
        status: z.string().nullable(),
        fate: z.string(),
      })
      .optional()
      .describe('The last request for approval, while it waits or the record is as it was then'),
    finished: finishSchema.optional(),
    stuck: z.array(outlineSchema).describe('If it has been given up: the records that wait for it in vain'),
  })
  .meta({ id: 'Briefing' });
export type Briefing = z.infer<typeof briefingSchema>;

const nodeSchema = outlineSchema.extend({
  depth: z.int(),
  parent: z.string().nullable(),
  not_ready: notReadySchema,
  progress: z.object({ done: z.int(), total: z.int() }).optional().describe('Of all below it that are not given up'),
});
export type PlanNode = z.infer<typeof nodeSchema>;

const itemSchema = outlineSchema.extend({
  at: z.string(),
  why: z.string().optional(),
  finished: finishSchema.optional(),
});
export type ReportItem = z.infer<typeof itemSchema>;
const items = z.array(itemSchema);

export const instantSchema = z.iso.datetime().transform((text) => new Date(text).toISOString());

/** The calls that tell how work stands. */
export const planCalls = {
  getBriefing: get('/v1/records/:id/briefing', () => ({
    summary: 'What someone who takes a record up needs to know besides its values',
    input: z.strictObject({ id: refSchema }),
    output: briefingSchema,
  })),
  getTree: get('/v1/tree', () => ({
    summary: 'Records with their children below them, depth first; with `id`, that one and all below it',
    input: z.strictObject({ id: refSchema.optional(), ...pageInput }),
    output: pageOf(nodeSchema),
  })),
  getReport: get('/v1/report', () => ({
    summary: 'What has been done since a time, by default in the last day, and how the rest stands',
    input: z.strictObject({
      since: instantSchema.optional(),
      limit: queryCount.min(1).optional().describe('The most in a list; of `done`, the latest'),
    }),
    output: z.object({
      since: z.string(),
      done: items,
      needs_you: items,
      stuck: items,
      at_work: items,
      next: items,
      left_out: z
        .object({ done: z.int(), needs_you: z.int(), stuck: z.int(), at_work: z.int() })
        .optional()
        .describe('By `limit`'),
    }),
  })),
  prime: get('/v1/prime', () => ({
    summary: "The rules, the caller's claims and what is next, as a text for an agent",
    input: z.strictObject({
      tokens: queryCount.min(1).default(1500),
      root: refSchema.optional().describe('Where the workspace is, for a caller outside it'),
      record: refSchema.optional().describe('The one that the caller was started for'),
    }),
    output: z.object({ text: z.string() }),
  })),
  setWhere: post('/v1/changes', () => ({
    summary: 'Change fields of every record that matches, all or none',
    input: setWhereSchema,
    output: pageOf(recordSchema),
  })),
} as const satisfies CallTable;
