import * as z from 'zod';
import { goalSchema, proposalSchema, rationaleSchema, stagedOpSchema } from '../builtin/proposal/shapes.ts';
import { refSchema } from '../model/inputs.ts';
import { limits } from '../model/limits.ts';
import { problemSchema } from '../model/problem.ts';
import { type CallTable, folderInput, get, post } from './call.ts';

const path = refSchema;

/** One step of staging. Each works on what the steps before it left. */
const changeSchema = z.discriminatedUnion('op', [
  z.strictObject({ op: z.literal('write'), path, text: z.string(), encoding: z.literal('base64').optional() }),
  z
    .strictObject({ op: z.literal('edit'), path, old: z.string().min(1), text: z.string() })
    .describe('`old` must stand in the file once'),
  z.strictObject({ op: z.literal('move'), path, to: path }),
  z.strictObject({ op: z.literal('delete'), path }),
]);
export type Change = z.infer<typeof changeSchema>;

const staging = {
  changes: z.array(changeSchema).default([]),
  ops: z.array(stagedOpSchema).default([]),
  base: refSchema.optional().describe('The commit that the changes were made on; by default, the files as they are'),
  lanes: z.array(z.string()).default([]),
  check: z.boolean().default(true).describe('Run the checks at once'),
  folder: folderInput,
};
const id = refSchema;

export const proposalCalls = {
  propose: post('/v1/workspace/proposals', () => ({
    summary: 'Stage changes to files and records. Nothing shows until someone else accepts them.',
    input: z.strictObject({ goal: goalSchema, rationale: rationaleSchema, ...staging }),
    output: proposalSchema,
    creates: true,
    maxBodyBytes: limits.batchRequestBytes,
  })),
  amendProposal: post('/v1/workspace/proposals/:id/amendments', () => ({
    summary: 'Stage more on top of a proposal, or take some out. Its checks are void.',
    input: z.strictObject({
      id,
      goal: goalSchema.optional(),
      rationale: rationaleSchema.optional(),
      unstage: z.array(refSchema).default([]).describe('Paths and records whose changes are taken out'),
      rebase: z.boolean().optional().describe('Count from the files and records as they are now'),
      ...staging,
    }),
    output: proposalSchema,
    maxBodyBytes: limits.batchRequestBytes,
  })),
  showProposal: get('/v1/workspace/proposals/:id', () => ({
    summary: 'A proposal. Its reader can then accept this version and no later one.',
    input: z.strictObject({ id }),
    output: proposalSchema,
  })),
  findConflict: get('/v1/workspace/proposals/:id/conflict', () => ({
    summary: 'What has changed since a proposal was staged, so that it cannot be accepted. It runs no check.',
    input: z.strictObject({ id }),
    output: z.object({ conflict: problemSchema.nullable() }),
  })),
  checkProposal: post('/v1/workspace/proposals/:id/checks', () => ({
    summary: 'Run the checks on the staged result, and keep what they say',
    input: z.strictObject({ id }),
    output: proposalSchema,
  })),
  acceptProposal: post('/v1/workspace/proposals/:id/acceptance', () => ({
    summary: 'Check a proposal again, and apply all of it in one transaction and one commit',
    input: z.strictObject({ id, reason: z.string().max(10_000).optional(), if_version: z.int().optional() }),
    output: proposalSchema,
  })),
} as const satisfies CallTable;
