import * as z from 'zod';
import { refSchema } from '../model/inputs.ts';
import { limits } from '../model/limits.ts';
import { remedySchema } from '../model/remedy.ts';
import { type CallTable, folderInput, get, pageInput, pageOf, post, queryCount } from './call.ts';

export const lintCodes = [
  'broken_link',
  'ambiguous_link',
  'alias_link',
  'missing_heading',
  'missing_block',
  'orphan',
  'wanted_page',
  'stale_source',
  'invalid_yaml',
  'unread_frontmatter',
  'wrong_encoding',
] as const;

/** In the order of the worklist. */
export const workCodes = ['uncompiled', 'stale_source', 'broken_link', 'wanted_page', 'same_title'] as const;

const findingSchema = z.object({
  path: z.string(),
  line: z.int(),
  code: z.enum(lintCodes),
  message: z.string(),
  remedy: remedySchema.optional().catch(undefined),
  source: z.string().optional().describe('The source that a stale page is behind'),
  nearest: z.string().optional().describe('The file that a broken link most likely meant'),
  wanted_by: z.int().optional(),
});
export type Finding = z.infer<typeof findingSchema>;

const workSchema = findingSchema.extend({
  code: z.enum(workCodes),
  since: z.string().optional().describe('The commit that has the source as the page last knew it'),
  patch: z.string().optional().describe("What has changed in the source's body since, or the start of that"),
});

const counts = z.record(z.string(), z.int()).default({}).describe('How many there are of each code, on all pages');

const base64 = z.string().refine((text) => !/[^A-Za-z0-9+/=]/.test(text), 'expected base64');

export const searchLayers = ['raw', 'compiled', 'records', 'support', 'templates'] as const;

/** A hit's snippet, cut where its matches begin and end: every second part is one. */
export function snippetParts({ snippet, matches }: { snippet: string; matches: [number, number][] }): string[] {
  const cuts = [0, ...matches.flat()];
  return cuts.map((start, at) => snippet.slice(start, cuts[at + 1]));
}

const question = z.string().max(1000);

const filters = {
  layer: z.enum(searchLayers).optional(),
  tag: z.string().optional().describe('Also the tags nested below it'),
  path: z.string().optional().describe('A folder or a file from the root, or a pattern with * and ?'),
  status: z.string().optional(),
};

const hitSchema = z.object({
  path: z.string(),
  title: z.string(),
  layer: z.string(),
  heading: z.string().default('').describe('The heading that the snippet is under'),
  snippet: z.string().describe('The text as it was written'),
  line: z.int(),
  matches: z.array(z.tuple([z.int(), z.int()])).describe('Offsets in the snippet'),
});

export const knowledgeCalls = {
  search: get('/v1/workspace/search', () => ({
    summary: 'Ranked full-text search of the notes',
    input: z.strictObject({
      text: question.default('').describe('A question, or words and "phrases"; word* is a prefix'),
      ...filters,
      ...pageInput,
      limit: pageInput.limit.unwrap().default(20),
    }),
    output: pageOf(hitSchema).extend({
      nearest: z.array(hitSchema).default([]).describe('Fills the first page with the best notes that lack some words'),
    }),
  })),
  context: get('/v1/workspace/context', () => ({
    summary: 'The passages that answer a question best, within a number of tokens',
    input: z.strictObject({ text: question.min(1), tokens: queryCount.min(1).max(200_000).default(2000), ...filters }),
    output: z.object({
      items: z.array(
        hitSchema.pick({ path: true, title: true, heading: true, line: true }).extend({
          end_line: z.int(),
          text: z.string(),
          stale: z.boolean().optional().describe('A source of this page has changed since'),
        }),
      ),
      tokens: z.int().describe('An estimate, which errs on the high side'),
    }),
  })),
  readNote: get('/v1/workspace/text', () => ({
    summary: 'The text of a file, a section of it or some lines, now or at a commit',
    input: z.strictObject({
      path: refSchema.describe("A path, or a wikilink's target"),
      lines: z
        .string()
        .regex(/^[1-9]\d*(-([1-9]\d*)?)?$/, 'expected lines such as 10-25, 10- or 10')
        .optional(),
      heading: z.string().optional(),
      at: refSchema.optional().describe('A commit'),
      folder: folderInput,
    }),
    output: z.object({ path: z.string(), text: z.string(), line: z.int(), end_line: z.int() }),
  })),
  links: get('/v1/workspace/links', () => ({
    summary: 'What a file links to, and what links to it',
    input: z.strictObject({ path: refSchema, folder: folderInput }),
    output: z.object({
      path: z.string(),
      outgoing: z.array(
        z.object({ target: z.string(), anchor: z.string(), line: z.int(), path: z.string().nullable() }),
      ),
      backlinks: z.array(z.object({ path: z.string(), title: z.string(), line: z.int() })),
    }),
  })),
  lint: get('/v1/workspace/lint', () => ({
    summary: 'Broken and ambiguous links, orphans, wanted pages, and pages behind their sources',
    input: z.strictObject({
      path: filters.path,
      layer: filters.layer,
      code: z.enum(lintCodes).optional(),
      cursor: pageInput.cursor,
      limit: pageInput.limit.unwrap().optional().describe('By default, all'),
    }),
    output: pageOf(findingSchema).extend({ counts }),
  })),
  worklist: get('/v1/workspace/worklist', () => ({
    summary: 'What to compile next, most useful first',
    input: z.strictObject({ path: filters.path, code: z.enum(workCodes).optional(), ...pageInput }),
    output: pageOf(workSchema).extend({ counts }),
  })),
  review: post('/v1/workspace/reviews', () => ({
    summary: 'Say that a page still holds after a change in one source. It stays behind the others',
    input: z.strictObject({ path: refSchema, source: refSchema, folder: folderInput }),
    output: z.object({
      path: z.string(),
      source: z.string(),
      left: z.array(z.string()).describe('The sources that it is still behind'),
    }),
  })),
  move: post('/v1/workspace/moves', () => ({
    summary: 'Move a file or folder and rewrite the links, in one commit',
    input: z.strictObject({
      from: refSchema,
      to: refSchema,
      merge: z.boolean().optional().describe('If `to` exists, fold the page into it'),
      folder: folderInput,
    }),
    output: z.object({
      from: z.string(),
      to: z.string(),
      merged: z.boolean().default(false),
      links: z.int(),
      rewritten: z.array(z.string()),
      skipped: z.array(z.string()).describe('Files with a link that was not rewritten'),
    }),
  })),
  ingest: post('/v1/workspace/sources', () => ({
    summary: 'Put a file into the raw layer. The same content twice is one file.',
    input: z.strictObject({
      name: refSchema.describe('Its file name, whose extension says what it is'),
      content: base64.describe('Its bytes in base64'),
      to: z.string().max(1000).optional().describe('A folder of the raw layer'),
      pictures: z
        .record(z.string(), base64)
        .optional()
        .describe("A saved page's pictures, by the paths that it names them with"),
      is_part: z
        .boolean()
        .optional()
        .describe('It is one of several files, so its source alone makes it no new version of a note'),
      siblings: z.array(z.string()).optional().describe('The notes of others among them, which it must not replace'),
      source: z.string().max(2000).optional(),
      charset: z.string().max(40).optional(),
      private: z.boolean().optional().describe('Refuse it unless Git would encrypt it in the raw layer'),
    }),
    output: z.object({
      path: z.string(),
      hash: z.string(),
      created: z.boolean(),
      updated: z.boolean().default(false).describe('An earlier version was replaced or corrected'),
      note: z.string().optional().describe("The note of a PDF's text"),
      remark: z.string().optional().describe('Why no text was found'),
      kept_at: z.string().optional().describe('Where the replaced text is, if Git does not have it'),
    }),
    maxBodyBytes: limits.committedFileBytes * 1.4,
  })),
  reindex: post('/v1/workspace/reindex', () => ({
    summary: 'Build the index and the catalog afresh',
    output: z.object({ notes: z.int(), links: z.int() }),
  })),
} as const satisfies CallTable;
