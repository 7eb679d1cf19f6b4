import * as z from 'zod';
import { homeSchema } from '../model/home.ts';
import { refSchema } from '../model/inputs.ts';
import { limits } from '../model/limits.ts';
import { noticeSchema } from '../model/notice.ts';
import { pathSchema } from '../model/record.ts';
import { type CallTable, folderInput as folder, get, pageInput, pageOf, post, queryFlag } from './call.ts';

const versionSchema = z.object({
  commit: z.string(),
  at: z.string(),
  author: z.string(),
  subject: z.string(),
  path: z.string(),
  patch: z.string().optional().describe('What the commit changed in it, as a unified diff'),
  found: z.int().optional().describe('How many more times the text stands in it than before; negative for fewer'),
});
export type Version = z.infer<typeof versionSchema>;

const branchExchangeSchema = z.object({
  name: z.string(),
  remote: z.string(),
  received: z.boolean().describe("Whether the remote's commits were merged"),
  sent: z.boolean().describe('Whether commits were pushed'),
});
export type BranchExchange = z.infer<typeof branchExchangeSchema>;

export const workspaceCalls = {
  status: get('/v1/workspace/status', () => ({
    summary: 'Where the ledger is, whether a watcher runs, and the standing notices',
    output: z.object({
      root: z.string(),
      state_dir: z.string(),
      ledger: z.string().nullable(),
      home: homeSchema.shape.home.nullable().default(null),
      synced_at: homeSchema.shape.synced_at.default(null),
      running: z.boolean(),
      url: z.string().nullable(),
      service: z
        .object({ file: z.string(), log: z.string(), running: z.boolean() })
        .nullable()
        .default(null)
        .describe('The login service that `setup service` has made for this work tree'),
      git: z.string(),
      branch: z.string().nullable().default(null).describe("The workspace's own branch, if it has one"),
      waiting: z.array(z.string()).default([]).describe('What calls that write are waiting for right now'),
      notices: z.array(noticeSchema),
    }),
  })),
  dashboardLink: get('/v1/workspace/dashboard', () => ({
    role: 'maintainer',
    summary: "The link that signs in to the running watcher's dashboard",
    output: z.object({ dashboard: z.string() }),
  })),
  waits: get('/v1/workspace/waits', () => ({
    summary: 'What calls are waiting for right now; it answers even while the ledger does not',
    output: pageOf(z.string()),
  })),
  sync: post('/v1/workspace/sync', () => ({
    summary: 'One pass over every file with no settling, commit included',
    input: z.strictObject({
      commit: z.boolean().optional(),
      accept_deletions: z.boolean().optional(),
      keep_both: z.boolean().optional().describe('Settles a conflict with the remote by keeping both versions'),
    }),
    output: z.object({
      graduated: z.int(),
      rejected: z.int(),
      refreshed: z.int(),
      committed: z.int().describe('Files in the commit'),
      branch: branchExchangeSchema.optional().describe('For a workspace on its own branch, once its ledger is shared'),
      notices: z.array(noticeSchema),
    }),
  })),
  check: get('/v1/workspace/check', () => ({
    summary: 'What the guard would refuse, on disk or in the Git index; writes nothing',
    input: z.strictObject({
      staged: queryFlag.optional(),
      files: queryFlag.optional().describe('From the files alone, with no ledger'),
      base: refSchema
        .optional()
        .describe('As `files`, and no governed value changed since this commit under an unchanged stamp'),
    }),
    output: pageOf(noticeSchema).extend({ warning: z.string().optional().describe('What could not be checked') }),
  })),
  preview: post('/v1/workspace/previews', () => ({
    role: 'reader',
    summary: 'Why the guard would refuse a file with this content, if it would; writes nothing',
    input: z.strictObject({ path: pathSchema, content: z.string() }),
    output: z.object({ objection: z.string().nullable() }),
    maxBodyBytes: limits.batchRequestBytes,
  })),
  history: get('/v1/workspace/history', () => ({
    summary: 'The commits that changed a file, newest first, across renames',
    input: z.strictObject({
      path: refSchema,
      patch: queryFlag.optional(),
      find: z
        .string()
        .min(1)
        .max(1000)
        .optional()
        .describe('Only commits that added or removed this text, in any case'),
      folder,
      ...pageInput,
    }),
    output: pageOf(versionSchema),
  })),
  revert: post('/v1/workspace/reverts', () => ({
    summary: "Take a file's text back to a commit; its governed values stay",
    input: z.strictObject({ path: refSchema, commit: refSchema, folder }),
    output: z.object({
      path: z.string(),
      commit: z.string(),
      changed: z.boolean(),
      kept_at: z.string().nullable().describe('Where the replaced text is, if Git does not have it'),
    }),
  })),
} as const satisfies CallTable;
