import * as z from 'zod';
import { durationSchema } from '../../model/duration.ts';
import { evidenceSchema } from '../../model/evidence.ts';
import { type LedgerRecord, wholePathSchema } from '../../model/record.ts';
import { remedySchema } from '../../model/remedy.ts';

export const jobType = 'job';
export const jobStates = ['idle', 'running', 'paused', 'failed'] as const;
/** The operations that only the holder of a run may send, with its token. */
export const runOps: readonly string[] = ['step', 'checkpoint', 'finish', 'fail'];

export const jobNameSchema = z
  .string()
  .regex(
    /^[\p{L}\p{N}](?:[\p{L}\p{N}_ .-]{0,78}[\p{L}\p{N}_-])?$/u,
    'a job is named with up to 80 letters, digits, spaces, _ . or -',
  )
  .transform((name) => name.normalize('NFC'));

export const jobPathOf = (name: string): string => `reports/${name}/STATE.md`;
export const isJobPath = (path: string): boolean => /^reports\/[^/]+\/STATE\.md$/.test(path);

/** Text for one line of STATE.md. */
export const lineSchema = z
  .string()
  .trim()
  .min(1)
  .max(500)
  .regex(/^\P{Cc}*$/u, 'expected one line');
const lines = z.array(lineSchema).max(200);

export const checkpointSchema = z.strictObject({
  goal: lineSchema,
  done: lines.default([]),
  remaining: lines.default([]),
  artefacts: lines.default([]),
});

export const budgetsSchema = z.strictObject({
  steps: z.int().positive().optional(),
  time: durationSchema.optional(),
  tokens: z.number().positive().optional(),
  cost: z.number().positive().optional(),
});

const usageSchema = z.object({ steps: z.int(), tokens: z.number(), cost: z.number() });

const runSchema = z.object({
  number: z.int(),
  started_at: z.string(),
  resumed: z.boolean(),
  used: usageSchema,
  budgets: budgetsSchema,
  /** Budgets count from the start, and again from each resumption. */
  budget_from: usageSchema.extend({ at: z.string() }),
  checkpoint_every: z.int(),
  steps_since_checkpoint: z.int(),
  keys_at_start: z.int(),
  until: z.string().nullable().describe('A condition on a counter that must hold before the run is done'),
  goal_check: z.string().nullable().describe('A command that must succeed before the run is done'),
});
export type Run = z.infer<typeof runSchema>;

const receiptSchema = z.object({
  status: z.enum(['done', 'failed', 'partial']),
  evidence: z.array(evidenceSchema),
  unresolved: z.array(z.string()).describe('Empty where none was stated'),
  decisions: z.array(z.string()),
  scope: z.string().describe('Cost and scope'),
});
export type Receipt = z.infer<typeof receiptSchema>;

/** A number, or the text that an older file had in its place. */
const counterSchema = z.union([z.number(), z.string()]);

/** What the ledger keeps of a job, as JSON in its `state` field. */
const jobStateSchema = z.object({
  last_run: z.string().nullable(),
  batch: z.string().nullable(),
  counters: z.array(z.tuple([z.string(), counterSchema])),
  checkpoint: checkpointSchema.nullable(),
  run: runSchema.nullable().describe('The run that is under way or can be resumed'),
  runs: z.int(),
  stop_requested: z.boolean(),
  /** Who was running it when it paused, and so may still write a checkpoint. */
  yielded_by: z.string().optional(),
  /** The claim that they held then. */
  yielded_fence: z.int().optional(),
  reason: z.string().nullable().describe('Why it is paused or failed'),
  is_dead: z.boolean().describe('The last run ended by its lease running out'),
  needs_maintainer: z.boolean(),
  receipt: receiptSchema.nullable(),
  receipt_lines: z.array(z.string()),
  language: z.enum(['en', 'zh']),
  keys_done: z.int(),
  keys_shown: z.int().nullable().describe('How many of the latest keys the file shows; null for all'),
});
export type JobState = z.infer<typeof jobStateSchema>;

export const defaultKeysShown = 50;

export const freshJob: JobState = {
  last_run: null,
  batch: null,
  counters: [],
  checkpoint: null,
  run: null,
  runs: 0,
  stop_requested: false,
  reason: null,
  is_dead: false,
  needs_maintainer: false,
  receipt: null,
  receipt_lines: [],
  language: 'en',
  keys_done: 0,
  keys_shown: defaultKeysShown,
};

export function jobStateOf({ fields }: Pick<LedgerRecord, 'fields'>): JobState {
  return jobStateSchema.parse(JSON.parse(String(fields.state)));
}

/** What an existing STATE.md brings with it. Each key is its bullet's text. */
export const jobImportSchema = jobStateSchema
  .pick({ last_run: true, batch: true, counters: true, receipt_lines: true, language: true, keys_shown: true })
  .extend({ status: z.enum(jobStates), keys: z.array(z.string()) });
export type JobImport = z.infer<typeof jobImportSchema>;

/** The key in a bullet such as `2026-06-29: article: uuid-a1b2`. */
export function keyInBullet(bullet: string): string {
  return bullet.replace(/^\d{4}[-/]\d\d?[-/]\d\d?(?:[ T]\d\d:\d\d(?::\d\d)?Z?)?\s*[:：]\s*(?=\S)/, '');
}

/** A job as its callers see it. This is the published JSON Schema. */
export const jobSchema = jobStateSchema
  .omit({ counters: true, receipt_lines: true, yielded_by: true, yielded_fence: true })
  .extend({
    name: z.string(),
    id: z.string(),
    rev: z.int(),
    path: z.string().nullable(),
    status: z.enum(jobStates),
    owner: z.string().nullable(),
    claim: z
      .object({
        fence: z.int(),
        lease_ms: z.int().nullable(),
        expires_at: z.string().nullable(),
        token: z.string().optional(),
      })
      .nullable(),
    counters: z.record(z.string(), counterSchema),
    should_yield: z.boolean().describe('The run has paused: stop working'),
    needs_checkpoint: z.boolean().describe('The next step is refused until there is a checkpoint'),
    in_doubt: z.array(z.string()).describe('Keys whose side effect may or may not have happened'),
    lessons: z.array(z.string()),
    file: wholePathSchema,
    file_pending: z.string().optional(),
    file_remedy: remedySchema.optional(),
  })
  .meta({ id: 'Job', title: "A gradline job's state" });
export type Job = z.infer<typeof jobSchema>;
