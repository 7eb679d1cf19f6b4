import * as z from 'zod';
import { actorSchema, roleSchema } from '../model/caller.ts';
import { durationSchema } from '../model/duration.ts';
import { cursorSchema } from '../model/event.ts';
import { limits } from '../model/limits.ts';
import { type CallTable, get, pageOf, post } from './call.ts';

export const tokenSchema = z.object({
  name: z.string(),
  role: roleSchema,
  created_at: z.string(),
  created_by: z.string(),
  expires_at: z.string().nullable(),
});

/** The ledger's calls that work while a server holds no ledger yet. */
export const teamCalls = {
  whoami: get('/v1/whoami', () => ({
    summary: 'Who the caller is to the ledger',
    output: z.object({
      actor: z.string(),
      role: roleSchema,
      issued: z.boolean().describe('The token acts under its own name alone'),
    }),
  })),
  createToken: post('/v1/tokens', () => ({
    role: 'maintainer',
    summary: 'Issue a token, which acts under its name. Only its hash is kept.',
    input: z.strictObject({ name: actorSchema, role: roleSchema, expires: durationSchema.optional() }),
    output: tokenSchema.extend({ token: z.string() }),
    creates: true,
  })),
  listTokens: get('/v1/tokens', () => ({
    role: 'maintainer',
    summary: 'The issued tokens',
    output: pageOf(tokenSchema),
  })),
  revokeToken: post('/v1/revocations', () => ({
    role: 'maintainer',
    summary: 'End a token at once, and its open streams',
    input: z.strictObject({ name: actorSchema }),
    output: tokenSchema,
  })),
  uploadLedger: post('/v1/uploads', () => ({
    role: 'maintainer',
    summary:
      'Give a server that holds no ledger an export, in numbered parts. The last part has it verified and taken.',
    input: z.strictObject({
      upload: z.uuid(),
      part: z.int().nonnegative(),
      lines: z.string().default(''),
      sealed: z
        .record(z.hex().length(32), z.string())
        .default({})
        .describe("What the ledger's proposals keep beside it"),
      last: z.boolean().optional(),
    }),
    output: cursorSchema,
    // One proposal, with room for quoting it again.
    maxBodyBytes: 2 * limits.batchRequestBytes,
  })),
} as const satisfies CallTable;
