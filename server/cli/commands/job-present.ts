import type { Job } from '../../../schemas/builtin/job/state.ts';
import { oneLine } from '../../../schemas/model/text.ts';
import type { Invocation } from '../kit/invocation.ts';
import { safe, table } from '../kit/terminal.ts';

export async function printJob(run: Invocation, job: Job, { isBrief = false } = {}): Promise<void> {
  const { name, status, owner, reason, checkpoint, receipt, counters, in_doubt, lessons } = job;
  const headline = `${name}: ${status}${owner ? `, run by ${owner}` : ''}${job.stop_requested ? ', asked to stop' : ''}${reason ? ` (${reason})` : ''}`;
  const figures = Object.entries(counters).map((pair) => pair.join('='));
  const brief = { counters: figures.length > 0 ? [figures.join(' ')] : [], 'in doubt': in_doubt };
  const details = {
    file: job.file === undefined ? undefined : [job.file],
    goal: checkpoint && [checkpoint.goal],
    done: checkpoint?.done,
    remaining: checkpoint?.remaining,
    artefacts: checkpoint?.artefacts,
    'last run': receipt && [`${receipt.status}; ${receipt.scope}`],
    evidence: receipt?.evidence.map(({ ref }) => ref),
    unresolved: receipt?.unresolved,
    lessons,
  };
  const rows = Object.entries({ ...brief, ...(isBrief ? {} : details) }).flatMap(
    ([label, texts]) => texts?.map((text, at) => [at === 0 ? label : '', text]) ?? [],
  );
  const advice = job.should_yield
    ? 'should_yield: true. Stop working; a checkpoint is still taken.'
    : job.needs_checkpoint
      ? 'Make a checkpoint before the next step.'
      : '';
  await run.print(job, async () =>
    [safe(oneLine(headline)), await table(['', ''], rows), isBrief && advice].filter(Boolean).join('\n'),
  );
  run.warnIfPending(job);
}
