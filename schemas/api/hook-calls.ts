import * as z from 'zod';
import { limits } from '../model/limits.ts';
import { type CallTable, post } from './call.ts';

/** The agent hook, for a client that does nothing but pass its input on. */
export const hookCalls = {
  judgeToolCall: post('/v1/workspace/tool-calls', () => ({
    summary: "Judge one of Claude Code's tool calls, as `hook claude` does, and log it if its lane says so",
    input: z.strictObject({
      input: z.string().describe("The hook's standard input"),
      folder: z.string().describe('Where the hook runs, as a whole path'),
      allow_low: z.boolean().optional(),
    }),
    output: z.object({
      output: z
        .string()
        .nullable()
        .describe('What the hook is to print. Null if the call is for another workspace, or cannot be judged in full'),
    }),
    maxBodyBytes: limits.batchRequestBytes,
  })),
} as const satisfies CallTable;
