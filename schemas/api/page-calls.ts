import * as z from 'zod';
import { refSchema } from '../model/inputs.ts';
import { type CallTable, get, queryCount } from './call.ts';

/** A text, or an element. A link to a file has `dataTarget`, and `dataPath` if the file exists. */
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

export const pageCalls = {
  page: get('/v1/workspace/page', {
    summary: 'A note as sanitised elements, with its backlinks and the links around it; with no path, the catalog',
    input: z.strictObject({ path: refSchema.optional() }),
    output: z.object({
      path: z.string(),
      title: z.string(),
      record: z.string().nullable(),
      properties: z.array(z.tuple([z.string(), z.array(renderedSchema)])),
      body: z.array(renderedSchema),
      backlinks: z.array(z.object({ path: z.string(), title: z.string() })),
      graph: z.object({
        nodes: z.array(z.object({ path: z.string(), title: z.string() })),
        edges: z.array(z.tuple([z.int(), z.int()])),
      }),
    }),
  }),
  attachment: get('/v1/workspace/attachment', {
    summary: 'A file of the layers, inside JSON so that no browser runs it',
    input: z.strictObject({ path: refSchema }),
    output: z.object({ path: z.string(), content: z.string().describe('In base64') }),
  }),
  changes: get('/v1/workspace/changes', {
    summary: 'Waits until a file or a notice changes. `count` differs from `after` if one has.',
    input: z.strictObject({ after: queryCount.optional(), wait_ms: queryCount.max(60_000).default(0) }),
    output: z.object({ count: z.int() }),
  }),
} as const satisfies CallTable;
