import * as z from 'zod';
import { refSchema } from '../model/inputs.ts';
import { limits } from '../model/limits.ts';
import { pathSchema, recordSchema } from '../model/record.ts';
import { remedySchema } from '../model/remedy.ts';
import { type CallTable, get, pageOf, post } from './call.ts';

const positionSchema = z
  .object({ line: z.int().nonnegative(), character: z.int().nonnegative() })
  .meta({ id: 'Position', description: 'As in LSP: both count from 0, and `character` in UTF-16 code units' });
const range = z.object({ start: positionSchema, end: positionSchema }).meta({ id: 'Range' });
const editSchema = z.object({ range, newText: z.string() }).meta({ id: 'TextEdit' });
const edits = z.array(editSchema);
export type Position = z.infer<typeof positionSchema>;
export type Range = z.infer<typeof range>;
export type TextEdit = z.infer<typeof editSchema>;

const buffer = z.strictObject({ path: pathSchema, text: z.string() });
const cursor = buffer.extend({ position: positionSchema });
const buffers = z.record(z.string(), z.string()).default({}).describe('The unsaved texts of files, by path');

const correctionSchema = z.object({
  does: z.enum(['put_back', 'respell', 'enter', 'dismiss']),
  value: z.string(),
  edits,
});
export type Correction = z.infer<typeof correctionSchema>;

const markSchema = z.object({
  range,
  code: z.string(),
  is_refusal: z.boolean().describe('The guard would refuse it; anything else is a warning'),
  message: z.string(),
  remedy: remedySchema.optional().catch(undefined),
  corrections: z.array(correctionSchema),
});
export type Mark = z.infer<typeof markSchema>;

const prospectSchema = z.object({
  op: z.string(),
  needs: z.array(z.string()).describe('The arguments that it must be given'),
  takes_claim: z.boolean(),
  refusal: z.string().optional().describe('Why the caller could not run it now'),
});
export type Prospect = z.infer<typeof prospectSchema>;

const suggestionSchema = editSchema.extend({
  kind: z.enum(['key', 'value', 'operation', 'record', 'note', 'heading', 'tag']),
  label: z.string(),
  detail: z.string().optional(),
});
export type Suggestion = z.infer<typeof suggestionSchema>;

const placeSchema = z.object({ path: z.string(), range });
export type TextPlace = z.infer<typeof placeSchema>;

const targetSchema = placeSchema.extend({
  title: z.string(),
  summary: z.string(),
  heading: z.string().optional(),
  record: recordSchema.optional(),
});
export type Target = z.infer<typeof targetSchema>;

const plannedEdits = pageOf(z.object({ path: z.string(), edits })).extend({
  skipped: z.array(z.string()).describe('Files with a link that is not rewritten'),
});
const reads = { role: 'reader', maxBodyBytes: limits.batchRequestBytes } as const;

/** The calls about a text that is being typed. None changes the ledger or a file. */
export const editorCalls = {
  inspectText: post('/v1/workspace/editor/inspections', () => ({
    ...reads,
    summary: 'What the guard and lint would make of a file with this text',
    input: buffer,
    output: z.object({
      marks: z.array(markSchema),
      record: recordSchema.optional(),
      line: z.int().describe('That of the key which crosses the line, counted from 0'),
      asks: z.array(z.string()).describe('The operations that saving it would run'),
      is_watched: z.boolean(),
      is_typed_over: z
        .boolean()
        .describe('It has a direct edit or a `do:` line, which rests on the revision that it shows'),
      refresh: edits.describe("Shows the ledger's values under all keys that were not typed over"),
    }),
  })),
  listProspects: get('/v1/workspace/editor/operations', () => ({
    summary: "The operations that leave a record's state, and whether the caller could run each",
    input: z.strictObject({ id: refSchema }),
    output: pageOf(prospectSchema),
  })),
  suggestText: post('/v1/workspace/editor/suggestions', () => ({
    ...reads,
    summary: 'What could be typed at a position',
    input: cursor,
    output: pageOf(suggestionSchema).extend({
      is_filtered: z.boolean().describe('Only the best for what is typed so far'),
    }),
  })),
  lookUpText: post('/v1/workspace/editor/lookups', () => ({
    ...reads,
    summary: 'What the link, reference or heading at a position stands for. Anywhere else, that is the file itself',
    input: cursor,
    output: z.object({ range, is_link: z.boolean(), target: targetSchema.optional() }),
  })),
  findMentions: post('/v1/workspace/editor/mentions', () => ({
    ...reads,
    summary: 'The links and references to a file, or to the heading on one of its lines',
    input: z.strictObject({ path: pathSchema, heading_line: z.int().optional(), buffers }),
    output: pageOf(placeSchema),
  })),
  findNotes: get('/v1/workspace/editor/notes', () => ({
    summary: 'The notes whose name, title or alias has a text',
    input: z.strictObject({ text: z.string().max(1000).default('') }),
    output: pageOf(z.object({ path: z.string(), title: z.string() })),
  })),
  planMove: post('/v1/workspace/editor/moves', () => ({
    ...reads,
    summary: 'The edits that keep links true if a file or folder moves, each under the path that its file has now',
    input: z.strictObject({ from: refSchema, to: refSchema, buffers }),
    output: plannedEdits,
  })),
  planHeading: post('/v1/workspace/editor/headings', () => ({
    ...reads,
    summary: 'The edits that rename the heading on a line, with the links to it',
    input: z.strictObject({
      path: pathSchema,
      heading_line: z.int(),
      name: z.string().trim().min(1).max(1000),
      buffers,
    }),
    output: plannedEdits,
  })),
  noteUnsaved: post('/v1/workspace/editor/unsaved', () => ({
    summary: "Say whether an editor has unsaved changes to a record's file. While it has, that file is not refreshed",
    input: z.strictObject({
      path: pathSchema,
      pid: z.int().positive().describe('It ends with this process'),
      has_changes: z.boolean(),
    }),
    output: z.object({
      behind: z.string().optional().describe('The record whose file has waited, and can now be projected'),
    }),
  })),
} as const satisfies CallTable;
