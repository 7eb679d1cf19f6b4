import type { Job } from '../../../schemas/builtin/job/state.ts';
import { oneLine } from '../../../schemas/model/text.ts';
import type { Invocation } from '../kit/invocation.ts';
import { safe, table } from '../kit/terminal.ts';

export async function printJob(run: Invocation, job: Job, { isBrief = false } = {}): Promise<void> {
  const { name, status, owner, reason, checkpoint, receipt, counters, in_doubt, lessons } = job;
  const headline = `${name}: ${status}${owner ? `, run by ${owner}` : ''}${job.stop_requested ? ', asked to stop' : ''}${reason ? ` (${reason})` : ''}`;
  const some = (label: string, texts: readonly string[] = []): string[][] =>
    texts.map((text, at) => [at === 0 ? label : '', text]);
  const rows = [
    ...some(
      'counters',
      Object.keys(counters).length > 0
        ? [
            Object.entries(counters)
              .map((pair) => pair.join('='))
              .join(' '),
          ]
        : [],
    ),
    ...some('in doubt', in_doubt),
    ...(isBrief
      ? []
      : [
          ...some('goal', checkpoint ? [checkpoint.goal] : []),
          ...(['done', 'remaining', 'artefacts'] as const).flatMap((part) => some(part, checkpoint?.[part])),
          ...some('last run', receipt ? [`${receipt.status}; ${receipt.scope}`] : []),
          ...some(
            'evidence',
            receipt?.evidence.map(({ ref }) => ref),
          ),
          ...some('unresolved', receipt?.unresolved),
          ...some('lessons', lessons),
        ]),
  ];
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
