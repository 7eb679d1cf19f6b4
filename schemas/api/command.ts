import * as z from 'zod';
import { builtinCommands } from '../builtin/registry.ts';
import { ledgerOps } from '../model/event.ts';
import {
  argsSchema,
  claimNextSchema,
  commentSchema,
  graduateCommandSchema,
  locateCommandSchema,
  operateSchema,
  refSchema,
  requestCommandSchema,
  setWhereSchema,
  titleSchema,
} from '../model/inputs.ts';
import { pathSchema } from '../model/record.ts';
import { migrationSchema } from '../rules/migration.ts';

/** Everything that can change the ledger. */
export const commandSchema = z.discriminatedUnion('kind', [
  graduateCommandSchema,
  operateSchema.extend({ kind: z.literal('operate') }),
  requestCommandSchema,
  claimNextSchema.extend({ kind: z.literal('claim_next') }),
  setWhereSchema.extend({ kind: z.literal('set_where') }),
  locateCommandSchema,
  z
    .strictObject({ kind: z.literal('take_hooks'), machine: titleSchema, nonce: z.string().max(100) })
    .describe('Says that event hooks run in one clone from now on, and no longer in any other'),
  z
    .strictObject({
      kind: z.literal('refuse'),
      id: refSchema.optional().describe('Absent for a file whose record the ledger lacks'),
      path: pathSchema.optional().describe('That file'),
      op: z.enum([ledgerOps.edit, ledgerOps.delete, 'do']),
      typed: argsSchema,
      reason: z.string(),
    })
    .describe('Audits something that the guard refused in a file'),
  z
    .strictObject({
      kind: z.literal('log_tool'),
      tool: z.string().max(200),
      summary: z.string().max(1000),
      lanes: z.array(z.string()),
      verdict: z.enum(['pass', 'ask', 'deny', 'allow']),
    })
    .describe("Audits an agent's tool call"),
  z
    .strictObject({ kind: z.literal('close'), to: titleSchema.min(1) })
    .describe('Ends all writing here, since the ledger is moving to another home'),
  ...builtinCommands.map(({ schema }) => schema),
  migrationSchema.extend({ kind: z.literal('apply_rules') }),
  z
    .strictObject({
      kind: z.literal('adopt'),
      records: z.array(
        z.strictObject({
          id: refSchema,
          rev: z.int().positive().max(1e12),
          path: pathSchema,
          title: titleSchema,
          fields: argsSchema,
          archived: z.boolean(),
          comments: z.array(commentSchema).optional().describe('Those that it had in another tool'),
          over: z.int().optional().describe('The revision of the record that takes these values, if it exists'),
        }),
      ),
    })
    .describe('Makes records of files in whatever state they are. They may name each other by id.'),
]);
export type Command = z.infer<typeof commandSchema>;
export type CommandOf<Kind extends Command['kind']> = Extract<Command, { kind: Kind }>;
