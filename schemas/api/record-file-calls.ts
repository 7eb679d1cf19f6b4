import * as z from 'zod';
import { argsSchema, claimNextSchema, operateSchema, refSchema, titleSchema } from '../model/inputs.ts';
import { wholePathSchema as file, recordSchema } from '../model/record.ts';
import { remedySchema } from '../model/remedy.ts';
import { type CallTable, folderInput, get, post } from './call.ts';
import { ledgerCalls } from './ledger-calls.ts';

const projectedSchema = recordSchema.extend({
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

/** The calls that join a record to its file in this work tree. */
export const recordFileCalls = {
  resolve: get('/v1/workspace/record', {
    summary: 'The record that an id, a key or a file of this work tree names',
    input: z.strictObject({ ref: refSchema, folder: folderInput }),
    output: recordSchema.extend({ file, text: z.string().optional().describe('The body of that file') }),
  }),
  createFile: post('/v1/workspace/records', {
    summary: 'Make a record and its file',
    input: newFileSchema,
    output: projectedSchema,
    creates: true,
  }),
  createDraft: post('/v1/workspace/drafts', {
    summary: "Make a draft: a file whose line's field keeps it out of the ledger",
    input: newFileSchema,
    output: z.object({ path: z.string(), file }),
    creates: true,
  }),
  operateOnFile: post('/v1/workspace/operations', {
    summary: "Run an operation, and answer once the record's file shows it",
    input: operateSchema.extend({ folder: folderInput }),
    output: projectedSchema,
  }),
  listReady: get('/v1/workspace/ready', {
    summary: 'The queue as a claim here would find it: a record whose file another tool has put away is archived first',
    input: ledgerCalls.listRecords.input.omit({ ready: true }),
    output: ledgerCalls.listRecords.output,
  }),
  claimNextFile: post('/v1/workspace/claims', {
    summary: 'Claim the next ready record, and answer once its file shows that',
    input: claimNextSchema,
    output: projectedSchema,
  }),
  project: post('/v1/workspace/projections', {
    summary: "Answer once a record's file is up to date and, if asked, committed",
    input: z.strictObject({ id: refSchema, commit: z.boolean().optional() }),
    output: projectedSchema.pick({ file: true, file_pending: true, file_remedy: true }),
  }),
} as const satisfies CallTable;
