import { spawnSync } from 'node:child_process';
import type { InputOf } from '../../../schemas/api/calls.ts';
import { type Job, runOps } from '../../../schemas/builtin/job/state.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { blank, command, say } from '../../../schemas/model/remedy.ts';
import { foldCase, quoted } from '../../../schemas/model/text.ts';
import { codeFolderOf } from '../../../watcher/place/caller.ts';
import { isTrusted, trust } from '../../../watcher/place/trust.ts';
import { realPath } from '../../../watcher/system/read.ts';
import { parsePairs, type WrapOptions } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';

export type JobOptions = Record<string, string | string[] | number | boolean | undefined> & WrapOptions;

/** The token of the `job run` that this command is inside, if that is a run of this job. */
export function enclosingToken(name: string): string | undefined {
  return foldCase(process.env.GRADLINE_JOB ?? '') === foldCase(name) ? process.env.GRADLINE_JOB_TOKEN : undefined;
}

export function countersIn(pairs: readonly string[]): Record<string, unknown> {
  const figure = (text: string): unknown => (/^[+-]?\d+(\.\d+)?$/.test(text) ? Number(text) : text);
  return Object.fromEntries(Object.entries(parsePairs(pairs)).map(([name, text]) => [name, figure(String(text))]));
}

export function startArgs(run: Invocation, options: JobOptions): Record<string, unknown> {
  const { takeover, lease, batch, until, checkpointEvery: checkpoint_every, goalCheck: goal_check } = options;
  if (typeof goal_check === 'string') trust(run.place.stateDir, [goal_check]);
  const most = { steps: options.maxSteps, time: options.maxTime, tokens: options.maxTokens, cost: options.maxCost };
  const budgets = Object.values(most).some(Boolean) ? most : undefined;
  return { takeover, lease, batch, checkpoint_every, until, goal_check, budgets };
}

/** Runs one of a job's operations, as part of the run that this command belongs to. */
export async function operateOnJob(
  run: Invocation,
  name: string,
  op: InputOf<'operateOnJob'>['op'],
  given: Record<string, unknown>,
  explicit?: string,
): Promise<Job> {
  const joined = explicit ?? enclosingToken(name);
  if (op === 'start' && joined) {
    if (Object.values(given).some((value) => value !== undefined))
      run.noteIgnored('An option of `job start`', 'inside `job run`, which has started the run: give it there');
    return run.client.operateOnJob({ name, op: 'heartbeat', token: joined });
  }
  const job = [...runOps, 'heartbeat'].includes(op) ? await run.client.getJob({ name }) : undefined;
  // The goal check runs here, in the caller's own shell. The server never runs a command for anyone.
  const check = op === 'finish' && given.status !== 'partial' ? job?.run?.goal_check : undefined;
  if (check && !isTrusted(run.place.stateDir, check))
    throw new Problem(
      'goal_not_met',
      `The goal check ${quoted(check)} was given in another clone, so it is not run here.`,
      say`Give it here with ${command('job', 'start', name, '--takeover', '--goal-check', blank)}, or finish with the status partial.`,
    );
  const goal = check && {
    goal_met:
      spawnSync(check, { shell: true, cwd: codeFolderOf(run.place, realPath(run.cwd)), stdio: ['ignore', 2, 2] })
        .status === 0,
  };
  const token = job && (joined ?? run.claimTokens.for(job));
  const changed = await run.client.operateOnJob({ name, op, args: { ...given, ...goal }, token, folder: run.folder });
  // A superseded run keeps its token through other commands, or its next checkpoint would pass for the new run's.
  if (run.wrapped.length === 0 && (job || op === 'start')) run.claimTokens.update(changed);
  return changed;
}
