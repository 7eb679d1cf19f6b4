import * as z from 'zod';
import { problemSchema } from './problem.ts';

/** Where a ledger lives, and how far this clone's view of it can be relied on. */
export const homeSchema = z.object({
  home: z.enum(['local', 'git', 'server']),
  synced_at: z.string().nullable().describe('When this clone last caught up; null where it reads the ledger itself'),
  problem: problemSchema.nullable().describe('Why it cannot catch up or write just now'),
  set_aside: z
    .array(z.object({ path: z.string(), events: z.array(z.string()) }))
    .describe('Files with events that this clone had and the ledger has not'),
});
export type HomeState = z.infer<typeof homeSchema>;

/** A home that is asked directly, so that no answer is stale. */
export const directHome = (home: HomeState['home']): HomeState => ({
  home,
  synced_at: null,
  problem: null,
  set_aside: [],
});
