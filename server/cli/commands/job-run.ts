import { spawnSync } from 'node:child_process';
import type { InputOf } from '../../../schemas/api/calls.ts';
import { type Job, runOps } from '../../../schemas/builtin/job/state.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { blank, command, say } from '../../../schemas/model/remedy.ts';
import { foldCase, oneLine, quoted } from '../../../schemas/model/text.ts';
import { codeFolderOf } from '../../../watcher/place/caller.ts';
import { isTrusted, trust } from '../../../watcher/place/trust.ts';
import { realPath } from '../../../watcher/system/read.ts';
import { parsePairs, type WrapOptions } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { type Ending, requireOutput, supervise } from '../kit/supervise.ts';
import { printJob } from './job-present.ts';

export type JobOptions = Record<string, string | string[] | number | boolean | undefined> & WrapOptions;

/** Short, since the wrapper renews it: this is how long a crash goes unseen. */
const runLease = '30s';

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

export function requireCommand(run: Invocation, usage: string, options: WrapOptions): void {
  if (run.wrapped.length === 0)
    throw new Problem('bad_request', 'The command to run goes after `--`.', {
      command: ['job', ...usage.split(' '), '--', 'COMMAND'],
    });
  requireOutput(run, options);
}

export async function runJob(run: Invocation, name: string, options: JobOptions): Promise<void> {
  requireCommand(run, 'run NAME', options);
  const job = await run.client.operateOnJob({
    name,
    op: 'start',
    args: startArgs(run, { lease: runLease, ...options }),
  });
  const token = job.claim?.token ?? '';
  const unresolved = options.unresolved ?? 'only the exit status was checked';
  const isDone = ({ status, how }: Ending): boolean => status === 0 && how === 'exited';
  const fail = (reason: string): Promise<Job> =>
    operateOnJob(run, name, 'fail', { reason: oneLine(reason, 400) }, token);
  await supervise(run, options, {
    held: job,
    env: { GRADLINE_JOB: name, GRADLINE_JOB_TOKEN: token },
    async conclude(ending, hasEndedClaim) {
      if (hasEndedClaim) return printJob(run, await run.reader.getJob({ name }), { isBrief: true });
      const ended = await (isDone(ending)
        ? operateOnJob(run, name, 'finish', { unresolved, evidence: options.evidence }, token)
        : fail(ending.outcome)
      ).catch(asRefusal);
      if (!(ended instanceof Problem)) return printJob(run, ended, { isBrief: true });
      // A goal that does not hold, or evidence that does not exist, fails the run although its command did not.
      if (ended.code !== 'not_holder') await fail(ended.message);
      throw ended;
    },
    byHand(ending) {
      const words = isDone(ending)
        ? ['finish', name, ...[unresolved].flat().flatMap((risk) => ['--unresolved', String(risk)])]
        : ['fail', name, '--reason', ending.outcome];
      // So that the command finds the run's token, and no log has to show it.
      run.claimTokens.update(job);
      return command('job', ...words, '--actor', run.actor);
    },
  });
}
