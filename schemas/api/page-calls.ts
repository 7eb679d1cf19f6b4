import * as z from 'zod';
import { refSchema } from '../model/inputs.ts';
import { limits } from '../model/limits.ts';
import { pathSchema } from '../model/record.ts';
import { type CallTable, get, post, queryCount } from './call.ts';

/** A text, or an element. A link to a file has `dataTarget`, and `dataPath` if the file exists. docs/dashboard.md has the rest. */
export type Rendered = string | { tag: string; props: Record<string, string>; children: Rendered[] };

const renderedSchema: z.ZodType<Rendered> = z
  .union([
    z.string(),
    z.object({
      tag: z.string(),
      props: z.record(z.string(), z.string()),
      children: z.lazy(() => z.array(renderedSchema)),
    }),
  ])
  .meta({ id: 'Rendered' });

const namedSchema = z.object({ path: z.string(), title: z.string() });
const typedSchema = z
  .string()
  .refine((text) => text.isWellFormed() && !text.includes('\0'), 'it has characters that are no text');
const proseSchema = z.object({
  path: pathSchema,
  text: typedSchema,
  is_whole: z.boolean().describe("A draft comes with its frontmatter, and a record's prose without"),
});

export const pageCalls = {
  page: get('/v1/workspace/page', () => ({
    summary: 'A note as sanitised elements, with its backlinks and the links around it; with no path, the catalog',
    input: z.strictObject({
      path: refSchema.optional(),
      line: queryCount.optional().describe('What stands on it gets `dataHit`'),
      find: z.string().max(1000).optional().describe('Words to mark'),
    }),
    output: z.object({
      path: z.string(),
      title: z.string(),
      record: z.string().nullable(),
      is_editable: z.boolean().default(false),
      properties: z.array(z.tuple([z.string(), z.array(renderedSchema)])),
      body: z.array(renderedSchema),
      links: z.array(namedSchema).default([]),
      backlinks: z.array(namedSchema),
      graph: z.object({
        nodes: z.array(namedSchema),
        edges: z.array(z.tuple([z.int(), z.int()])),
        left_out: z.int().default(0).describe('The neighbours that are not among its nodes'),
      }),
    }),
  })),
  attachment: get('/v1/workspace/attachment', () => ({
    summary: 'A file of the layers, inside JSON so that no browser runs it',
    input: z.strictObject({ path: refSchema }),
    output: z.object({ path: z.string(), content: z.string().describe('In base64') }),
  })),
  changes: get('/v1/workspace/changes', () => ({
    summary: 'Waits until a file or a notice changes. `count` differs from `after` if one has.',
    input: z.strictObject({ after: queryCount.optional(), wait_ms: queryCount.max(60_000).default(0) }),
    output: z.object({ count: z.int() }),
  })),
  getProse: get('/v1/workspace/prose', () => ({
    summary: "A draft, or a record's prose, to be edited",
    input: z.strictObject({ path: pathSchema }),
    output: proseSchema,
  })),
  saveProse: post('/v1/workspace/prose', () => ({
    summary: 'Save that, merged with what has been saved since. Where the two overlap, it is a conflict',
    input: z.strictObject({
      ...proseSchema.shape,
      base: typedSchema.describe('The text that was edited'),
      overrules: z.boolean().optional().describe('It follows a conflict, so the file as it is must be kept'),
    }),
    output: z.object({
      path: z.string(),
      merged: z.boolean(),
      kept_at: z.string().nullable().describe('Where the overruled text is, if Git does not have it'),
    }),
    maxBodyBytes: limits.batchRequestBytes,
  })),
  dismissNotice: post('/v1/workspace/dismissals', () => ({
    summary: "Take a notice's line out of its file, if it still has this message. One whose cause remains stands on",
    input: z.strictObject({ path: z.string(), message: z.string() }),
    output: z.object({ path: z.string(), removed: z.boolean() }),
  })),
} as const satisfies CallTable;
