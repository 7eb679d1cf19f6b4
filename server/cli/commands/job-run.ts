import type { Job } from '../../../schemas/builtin/job/state.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { command } from '../../../schemas/model/remedy.ts';
import { oneLine } from '../../../schemas/model/text.ts';
import type { WrapOptions } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { type Ending, requireOutput, supervise } from '../kit/supervise.ts';
import { type JobOptions, operateOnJob, startArgs } from './job-operation.ts';
import { printJob } from './job-present.ts';

/** Short, since the wrapper renews it: this is how long a crash goes unseen. */
const runLease = '30s';

export function requireCommand(run: Invocation, usage: string, options: WrapOptions): void {
  if (run.wrapped.length === 0)
    throw new Problem('bad_request', 'The command to run goes after `--`.', {
      command: ['job', ...usage.split(' '), '--', 'COMMAND'],
    });
  requireOutput(run, options);
}

export async function runJob(run: Invocation, name: string, _command: string[], options: JobOptions): Promise<void> {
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
