import * as z from 'zod';
import { evidenceSchema } from '../../model/evidence.ts';
import { command } from '../../model/remedy.ts';
import { argsParser } from '../../rules/args.ts';
import { budgetsSchema, checkpointSchema, lineSchema } from './state.ts';

/** A goal such as `processed>=1000`. */
export const condition = /^(.+?)\s*(>=|<=|==?|>|<)\s*(-?\d+(?:\.\d+)?)$/;

export const countersSchema = z
  .record(lineSchema.max(100).regex(/^[^|]+$/, 'a counter has no | in its name'), z.number())
  .default({});
const someLines = z.union([lineSchema.transform((line) => [line]), z.array(lineSchema)]);
const ending = {
  counters: countersSchema,
  evidence: z.array(evidenceSchema).default([]),
  decisions: someLines.default([]),
  scope: lineSchema.optional(),
};

/** What each of a job's operations takes. */
export const jobArgs = {
  start: z.strictObject({
    takeover: z.boolean().optional(),
    lease: z.string().optional(),
    batch: lineSchema.optional(),
    budgets: budgetsSchema.optional(),
    checkpoint_every: z.int().positive().optional(),
    until: lineSchema.regex(condition, 'expected a condition such as processed>=1000').optional(),
    goal_check: lineSchema.optional(),
  }),
  step: z.strictObject({
    counters: countersSchema,
    batch: lineSchema.optional(),
    tokens: z.number().nonnegative().optional(),
    cost: z.number().nonnegative().optional(),
  }),
  checkpoint: checkpointSchema.partial({ goal: true }),
  finish: z.strictObject({
    ...ending,
    status: z.enum(['done', 'partial']).default('done'),
    unresolved: someLines.optional(),
    goal_met: z.boolean().optional(),
  }),
  fail: z.strictObject({ ...ending, reason: lineSchema, unresolved: someLines.optional() }),
  configure: z.strictObject({
    keys_shown: z.int().nonnegative().nullable().optional(),
    language: z.enum(['en', 'zh']).optional(),
  }),
};

export const parseArgs = argsParser(command('job', '--help'));
