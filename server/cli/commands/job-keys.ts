import type { Effect } from '../../../schemas/api/job-calls.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { quoted } from '../../../schemas/model/text.ts';
import type { WrapOptions } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { type Ending, supervise } from '../kit/supervise.ts';
import { safe } from '../kit/terminal.ts';
import { countersIn, enclosingToken } from './job-operation.ts';
import { requireCommand } from './job-run.ts';

/** Short, since the wrapper renews it: this is how long a crash goes unseen. */
const keyLease = '10s';

/** Asks until the key is no longer under way in some other process. */
async function whenSettled(run: Invocation, ask: () => Promise<Effect | undefined>): Promise<Effect> {
  for (;;) {
    const { head } = await run.client.listEvents({ newest: true, limit: 1 });
    const effect = await ask();
    if (effect) return effect;
    run.outlast(Number.POSITIVE_INFINITY);
    await run.client.listEvents({ after: head.seq, limit: 1, wait_ms: 30_000 });
  }
}

function inDoubt(name: string, key: string, cause: string): Problem {
  const hint = say`Find out whether it happened. If so run ${command('job', 'settle', name, key)}, and if not add --retry.`;
  return new Problem('in_doubt', `The key ${quoted(key)} is in doubt: ${cause}.`, hint);
}

export async function once(
  run: Invocation,
  name: string,
  key: string,
  operands: string[],
  { lease = keyLease, ...options }: { lease?: string } & WrapOptions,
): Promise<void> {
  requireCommand(run, 'once NAME KEY', options);
  const counters = countersIn(operands.slice(0, operands.length - run.wrapped.length));
  const effect = await whenSettled(run, async () => {
    const answer = await run.client.reserveKey({ name, key, counters, lease, token: enclosingToken(name) });
    return answer.status === 'reserved' && !answer.claim?.token ? undefined : answer;
  });
  if (effect.status === 'doubt') throw inDoubt(name, key, 'an earlier try began, and never said how it ended');
  if (effect.status === 'done')
    // Only to a person, since cron mails whatever is printed.
    return run.print({ ...effect, ran: false }, () =>
      process.stdout.isTTY ? safe(`${quoted(key)} is done already.`) : '',
    );
  const token = effect.claim?.token;
  // Cut off in the middle, it may have had its effect or not.
  const isCutOff = ({ how }: Ending): boolean => how === 'killed' || how === 'interrupted';
  await supervise(run, options, {
    held: effect,
    async conclude(ending) {
      if (isCutOff(ending)) {
        await run.client.operate({ id: effect.id, op: 'lapse', token }).catch(asRefusal);
        return run.options.json
          ? run.print({ ...effect, status: 'doubt', claim: null, ran: true }, () => '')
          : run.warn(inDoubt(name, key, ending.outcome).message);
      }
      const settled = await run.client.settleKey({ name, key, done: ending.status === 0, token });
      await run.print({ ...settled, ran: true }, () => '');
    },
    byHand: (ending) =>
      isCutOff(ending)
        ? command('job', 'show', name)
        : command('job', 'settle', name, key, ...(ending.status === 0 ? [] : ['--retry']), '--actor', run.actor),
  });
}

export async function settle(
  run: Invocation,
  name: string,
  key: string,
  { retry }: { retry?: boolean },
): Promise<void> {
  const effect = await whenSettled(run, async () => {
    const answer = await run.client.settleKey({ name, key, done: !retry }).catch(asRefusal);
    if (answer instanceof Problem && answer.code !== 'not_holder') throw answer;
    if (!(answer instanceof Problem)) return answer;
    // Right after a crash its lease has a moment left. The refusal was itself an event, so wait past that.
    run.outlast(Number.POSITIVE_INFINITY);
    const { head } = await run.client.listEvents({ newest: true, limit: 1 });
    await run.client.listEvents({ after: head.seq, limit: 1, wait_ms: 30_000 });
    return undefined;
  });
  await run.print(effect, () => safe(`${quoted(key)} ${retry ? 'may run again' : 'is done'}.`));
}
