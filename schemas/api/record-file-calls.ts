import * as z from 'zod';
import { argsSchema, claimNextSchema, operateSchema, refSchema, setWhereSchema, titleSchema } from '../model/inputs.ts';
import { limits } from '../model/limits.ts';
import { wholePathSchema as file, recordSchema } from '../model/record.ts';
import { remedySchema } from '../model/remedy.ts';
import { type CallTable, folderInput, get, pageOf, post } from './call.ts';
import { ledgerCalls } from './ledger-calls.ts';
import { briefingSchema } from './plan-calls.ts';

const text = z.string().optional().describe("The body of the record's file");

const projectedSchema = recordSchema.extend({
  // A new claim comes with all of these, and a record that is given up with `stuck`.
  ...briefingSchema.partial().shape,
  text,
  file,
  file_pending: z.string().optional().describe('Why the file does not show this revision yet'),
  file_remedy: remedySchema.optional(),
});
export type ProjectedRecord = z.infer<typeof projectedSchema>;

const newFileSchema = z.strictObject({
  type: z.string(),
  title: titleSchema.trim().min(1),
  fields: argsSchema.default({}),
  body: z.string().optional().describe('The text of a Markdown file'),
  folder: folderInput,
});

export const plannedSchema = newFileSchema.omit({ folder: true });

/** The calls that join a record to its file in this work tree. */
export const recordFileCalls = {
  resolve: get('/v1/workspace/record', () => ({
    summary: 'The record that an id, a key or a file of this work tree names',
    input: z.strictObject({ ref: refSchema, folder: folderInput }),
    output: recordSchema.extend({ file, text }),
  })),
  createFile: post('/v1/workspace/records', () => ({
    summary: 'Make a record and its file',
    input: newFileSchema,
    output: projectedSchema,
    creates: true,
  })),
  createPlan: post('/v1/workspace/plans', () => ({
    summary:
      'Make records that may name each other, all or none: of the drafts at `paths`, and with new files of `records`',
    input: z.strictObject({
      paths: z.array(refSchema).default([]).describe('Files, or folders'),
      records: z.array(plannedSchema).max(limits.planRecords).default([]),
      folder: folderInput,
    }),
    output: pageOf(recordSchema.extend({ file })),
    creates: true,
    maxBodyBytes: limits.batchRequestBytes,
  })),
  setWhereInFiles: post('/v1/workspace/changes', () => ({
    summary: 'Change fields of every record that matches, all or none, and answer once their files show that',
    input: setWhereSchema.extend({ folder: folderInput }),
    output: pageOf(recordSchema),
  })),
  takeInSaves: post('/v1/workspace/saves', () => ({
    summary: 'Let the drafts graduate that have been saved since the last look',
    output: z.object({}),
  })),
  createDraft: post('/v1/workspace/drafts', () => ({
    summary: "Make a draft: a file whose line's field keeps it out of the ledger",
    input: newFileSchema,
    output: z.object({ path: z.string(), file }),
    creates: true,
  })),
  operateOnFile: post('/v1/workspace/operations', () => ({
    summary: "Run an operation, and answer once the record's file shows it",
    input: operateSchema.omit({ gates: true }).extend({ folder: folderInput }),
    output: projectedSchema,
  })),
  listReady: get('/v1/workspace/ready', () => ({
    summary: 'The queue as a claim here would find it: a record whose file another tool has put away is archived first',
    input: ledgerCalls.listRecords.input.omit({ ready: true }),
    output: ledgerCalls.listRecords.output,
  })),
  claimNextFile: post('/v1/workspace/claims', () => ({
    summary: 'Claim the next ready record, and answer once its file shows that',
    input: claimNextSchema,
    output: projectedSchema,
  })),
  project: post('/v1/workspace/projections', () => ({
    summary: "Answer once a record's file is up to date and, if asked, committed",
    input: z.strictObject({ id: refSchema, commit: z.boolean().optional() }),
    output: projectedSchema.pick({ file: true, file_pending: true, file_remedy: true }),
  })),
} as const satisfies CallTable;
