import * as z from 'zod';
import { refSchema } from '../model/inputs.ts';
import { limits } from '../model/limits.ts';
import { nameSchema } from '../model/type.ts';
import { valueMapSchema } from '../rules/migration.ts';
import { type CallTable, folderInput, get, pageOf, post } from './call.ts';
import { rulesReportSchema } from './ledger-calls.ts';

export const layoutNames = ['backlog', 'tasknotes', 'beads', 'plain'] as const;

const remarkSchema = z.object({ path: z.string(), line: z.int(), message: z.string() });
export type Remark = z.infer<typeof remarkSchema>;
const lineRemarkSchema = remarkSchema.omit({ path: true });

const adoptionSchema = z.object({
  applied: z.boolean(),
  types: z.array(z.string()),
  layout: z.string().nullable(),
  definition: z.string().nullable().describe('The YAML of a type that is new or changed'),
  replaces: z.array(z.string()).optional().describe('The files of the unused type from `init` whose name it takes'),
  adopted: z.int(),
  already: z.int().describe('Files that were records before'),
  drafts: z.int().describe("Files of the type that have not crossed the line, and those outside the type's files"),
  states: z.record(z.string(), z.int()),
  misfits: z.array(remarkSchema).describe('Files that are left out, and why'),
  remarks: z.array(remarkSchema).describe('References that are kept, and block nothing'),
  warning: z.string().optional().describe('That it founds a ledger over files which another one has stamped'),
});
export type Adoption = z.infer<typeof adoptionSchema>;

export const adoptionCalls = {
  adopt: post('/v1/workspace/adoptions', () => ({
    role: 'reader',
    summary: 'Preview making records of the files in a folder, in whatever state they are; `apply` needs a maintainer',
    input: z.strictObject({
      dir: refSchema,
      type: nameSchema.optional(),
      layout: z.enum(layoutNames).optional(),
      apply: z.boolean().optional(),
      folder: folderInput,
    }),
    output: adoptionSchema,
  })),
  importBeads: post('/v1/workspace/imports', () => ({
    role: 'maintainer',
    summary: 'Make files and records of a beads issues.jsonl. Twice is once.',
    input: z.strictObject({ text: z.string(), dir: refSchema.default('issues'), type: nameSchema.default('issue') }),
    output: adoptionSchema.extend({
      written: z.int(),
      skipped: z.int().describe('Rows that are not live issues'),
      bad_lines: z.array(lineRemarkSchema),
      unused_lines: z.array(lineRemarkSchema).describe('Rows that gave way to another row, or to an earlier import'),
      not_kept: z.array(z.string()).describe('What the rows have and the files do not, as in `comments.id`'),
    }),
    maxBodyBytes: limits.batchRequestBytes,
  })),
  exportBeads: get('/v1/workspace/exports/beads', () => ({
    summary: 'The live records that have states, as a beads issues.jsonl',
    output: z.object({
      text: z.string(),
      issues: z.int(),
      dropped: z.array(z.string()).describe('What it has no place for'),
    }),
  })),
  resolveFiles: post('/v1/workspace/resolutions', () => ({
    role: 'maintainer',
    summary: 'Settle files that show a record or a revision which this ledger never saw, all or none',
    input: z.strictObject({ paths: z.array(refSchema).min(1), take: z.enum(['file', 'ledger']), folder: folderInput }),
    output: pageOf(
      z.object({
        path: z.string(),
        record: z.string().nullable(),
        outcome: z.enum(['revised', 'adopted', 'rewritten', 'unstamped', 'unchanged']),
      }),
    ),
  })),
  changeRules: post('/v1/workspace/rules', () => ({
    role: 'reader',
    summary:
      'What the rules of gradline.yaml would do, with new fields read from the files; `apply` needs a maintainer',
    input: z.strictObject({
      map: z.array(valueMapSchema).optional(),
      force: z.boolean().optional().describe('Although the file is older than the rules in force'),
      hooks_here: z
        .boolean()
        .optional()
        .describe('Event hooks run in this clone from now on, although they are unchanged'),
      apply: z.boolean().optional(),
    }),
    output: rulesReportSchema.extend({
      hooks_on: z.string().optional().describe('The machine that runs the event hooks'),
      hooks_here: z.boolean().optional().describe('Whether this clone does'),
      warning: z.string().optional().describe('That older clients of a shared ledger cannot read these rules'),
    }),
  })),
} as const satisfies CallTable;
