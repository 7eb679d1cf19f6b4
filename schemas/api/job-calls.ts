import * as z from 'zod';
import { jobSchema, lineSchema, jobNameSchema as name } from '../builtin/job/state.ts';
import { argsSchema } from '../model/inputs.ts';
import { noticeSchema } from '../model/notice.ts';
import { claimSchema } from '../model/record.ts';
import { type CallTable, folderInput, get, pageInput, pageOf, post } from './call.ts';

export const jobOps = [
  'start',
  'step',
  'checkpoint',
  'lesson',
  'finish',
  'fail',
  'stop',
  'resume',
  'configure',
  'heartbeat',
] as const;

const effectSchema = z.object({
  id: z.string(),
  key: z.string(),
  status: z.enum(['reserved', 'done', 'failed', 'doubt']),
  /** With a token only for the caller who is to run the side effect. */
  claim: claimSchema.nullable(),
});
export type Effect = z.infer<typeof effectSchema>;

const token = z.string().optional();

export const jobCalls = {
  listJobs: get('/v1/workspace/jobs', () => ({
    summary: 'The jobs',
    input: z.strictObject(pageInput),
    output: pageOf(jobSchema),
  })),
  getJob: get('/v1/workspace/jobs/:name', () => ({
    summary: 'A job, with its checkpoint, receipt, lessons and keys in doubt',
    input: z.strictObject({ name }),
    output: jobSchema,
  })),
  validateJob: get('/v1/workspace/jobs/:name/validation', () => ({
    summary: "What is wrong with a job's STATE.md; writes nothing",
    input: z.strictObject({ name }),
    output: pageOf(noticeSchema),
  })),
  operateOnJob: post('/v1/workspace/jobs/:name/ops/:op', () => ({
    summary: "Run one of a job's operations. `start` makes the job, from its STATE.md if there is one.",
    input: z.strictObject({ name, op: z.enum(jobOps), args: argsSchema.default({}), token, folder: folderInput }),
    output: jobSchema,
  })),
  reserveKey: post('/v1/workspace/jobs/:name/reservations', () => ({
    summary: 'Ask to run a side effect. Run it only if the answer has a token.',
    input: z.strictObject({
      name,
      key: lineSchema,
      counters: argsSchema.optional().describe('Added when the key is settled as done'),
      lease: z.string().optional(),
      token: token.describe("The run's, so that a run which has lapsed can start nothing"),
    }),
    output: effectSchema,
  })),
  settleKey: post('/v1/workspace/jobs/:name/settlements', () => ({
    summary: 'Say whether a side effect happened',
    input: z.strictObject({
      name,
      key: lineSchema,
      done: z.boolean().default(true),
      token: token.describe("The reservation's; none for a key in doubt"),
    }),
    output: effectSchema,
  })),
  checkReceipts: get('/v1/workspace/receipts', () => ({
    summary: "The evidence in the jobs' last receipts that has since changed or gone",
    output: pageOf(z.object({ job: z.string(), ref: z.string(), change: z.enum(['changed', 'gone']) })),
  })),
} as const satisfies CallTable;
