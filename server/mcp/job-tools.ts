import * as z from 'zod';
import { jobOps } from '../../schemas/api/job-calls.ts';
import { runOps } from '../../schemas/builtin/job/state.ts';
import { argsSchema } from '../../schemas/model/inputs.ts';
import { Problem } from '../../schemas/model/problem.ts';
import type { HeldClaims } from './claims.ts';
import { type AddTool, adds, cursor, reads } from './tool.ts';

export function addJobTools(tool: AddTool, claims: HeldClaims): void {
  tool(
    'run_job',
    'Work that spans runs. start returns the checkpoint, last receipt and lessons: read them first. When should_yield is true, checkpoint and stop; resume lets it start again. args: start {takeover: your own dead run, budgets: {steps, time, tokens, cost}, until: "counter>=n", checkpoint_every}; step {counters, tokens, cost, batch}; checkpoint {goal, done[], remaining[], artefacts[]}; lesson {text}; finish {unresolved[] or "none", evidence[], decisions[], status: done|partial}; fail {reason}.',
    adds,
    { name: z.string(), op: z.enum(jobOps).exclude(['heartbeat']), args: argsSchema.optional() },
    async (client, { name, op, args = {} }) => {
      const job = runOps.includes(op) ? await client.getJob({ name }) : undefined;
      // A goal check is a shell command, which only the CLI runs.
      if ('goal_check' in args || 'goal_met' in args)
        throw new Problem('forbidden', 'A goal check cannot be set or passed over MCP.', 'Use `until`, or the CLI.');
      const changed = await client.operateOnJob({ name, op, args, token: job && claims.tokenFor(job.id) });
      // A superseded run keeps its token through other calls, or its next checkpoint would pass for the new run's.
      return job || op === 'start' ? claims.follow(changed) : changed;
    },
  );
  const reserved = new Map<string, string>();
  tool(
    'job_key',
    'Make a side effect happen once. reserve before it, and act only if `proceed` is true; then say done, or retry if it did not happen. Those two also settle a key in doubt.',
    adds,
    {
      name: z.string(),
      key: z.string(),
      op: z.enum(['reserve', 'done', 'retry']),
      counters: argsSchema.optional().describe('With reserve: added once it is done'),
    },
    async (client, { name, key, op, counters }) => {
      const slot = JSON.stringify([name, key]);
      const job = await client.getJob({ name }).catch(() => undefined);
      const effect = await (op === 'reserve'
        ? client.reserveKey({ name, key, counters, token: job && claims.tokenFor(job.id) })
        : client.settleKey({ name, key, done: op === 'done', token: claims.tokenFor(reserved.get(slot) ?? '') }));
      if (effect.claim?.token) reserved.set(slot, effect.id);
      if (!effect.claim) reserved.delete(slot);
      await claims.follow(effect);
      return { key, status: effect.status, proceed: effect.claim?.token !== undefined };
    },
  );
  tool(
    'read_job',
    'A job and what is wrong with its STATE.md; or with no name, all jobs.',
    reads,
    { name: z.string().optional(), cursor },
    async (client, { name, ...page }) =>
      name === undefined
        ? client.listJobs({ ...page, limit: 25 })
        : {
            ...(await client.getJob({ name })),
            faults: (await client.validateJob({ name }).catch(() => undefined))?.items,
          },
  );
}
