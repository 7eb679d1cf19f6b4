import * as z from 'zod';
import { ledgerSettingSchema, refNameSchema, remoteNameSchema } from '../model/config.ts';
import { type CallTable, post } from './call.ts';

const publicationSchema = z.object({
  events: z.int(),
  records: z.int(),
  refusals: z.int().describe('Events that hold refused values'),
  tool_calls: z.int(),
  actors: z.array(z.string()),
  titles: z.array(z.string()).describe('Those of the first records'),
  fields: z.array(z.string()).describe('The keys whose values it holds'),
});
export type Publication = z.infer<typeof publicationSchema>;

/** The calls that change where a clone's ledger lives. */
export const sharingCalls = {
  connectGit: post('/v1/workspace/connections', () => ({
    role: 'maintainer',
    summary: 'Share the ledger through a Git remote. Without `yes`, nothing is sent or set aside',
    input: z.strictObject({
      remote: remoteNameSchema.optional(),
      ref: refNameSchema.optional(),
      yes: z.boolean().optional(),
      repair: z.boolean().optional().describe("Put this clone's history in force, as a new epoch"),
      set_aside: z.boolean().optional().describe("Join although this clone has events that the remote's ledger lacks"),
    }),
    output: z.object({
      action: z.enum(['publish', 'join', 'repair']),
      done: z.boolean(),
      remote: z.string(),
      ref: z.string(),
      published: publicationSchema.nullable(),
      closes: z.string().nullable().describe('The home that the ledger leaves'),
      lost: z.array(z.string()).describe('The events that the ledger goes on without'),
      kept: z.string().nullable().describe('Where those are kept'),
      file_pending: z.string().optional().describe('Why gradline.yaml does not name the remote yet'),
    }),
  })),
  disconnect: post('/v1/workspace/disconnections', () => ({
    role: 'maintainer',
    summary: 'Give this clone a ledger of its own, with all the history of the shared one',
    output: z.object({
      ledger: z.string(),
      from: z.string().nullable().describe('Null if it was not connected'),
      events: z.int(),
      stale_since: z.string().nullable().describe('The last catch-up, if another was not possible'),
    }),
  })),
  setLedgerSetting: post('/v1/workspace/ledger-setting', () => ({
    role: 'maintainer',
    summary: "Write gradline.yaml's `ledger`, or take it out",
    input: z.strictObject({ ledger: ledgerSettingSchema.nullable() }),
    output: z.object({}),
  })),
} as const satisfies CallTable;
