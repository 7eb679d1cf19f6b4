// What can be wrong with a log, each with its way out.
import { Problem } from '../../../schemas/model/problem.ts';
import { asMaintainer, command, say } from '../../../schemas/model/remedy.ts';
import { oneLine } from '../../../schemas/model/text.ts';
import type { Log, PushFailure } from './log.ts';

type Where = Pick<Log, 'remote' | 'ref'>;

/** `cause` follows the ref's name. */
export function notFollowed({ remote, ref }: Where, cause: string): Problem {
  return new Problem(
    'ledger_rewound',
    `The ledger's ref ${ref} on ${remote} ${cause}, so it is not followed.`,
    say`In the clone that has seen the most, run ${asMaintainer(command('connect', '--git', remote, '--repair'))}, which first shows what that would lose.`,
  );
}

export const unverified = (log: Where, commit: string, cause: string): Problem =>
  notFollowed(log, `fails verification at commit ${commit.slice(0, 10)} (${oneLine(cause, 200).replace(/\.$/, '')})`);

/** For a push that has left the ref where it was, although the remote can be read. */
export async function unpushed(
  log: Log,
  commit: string,
  parent: string | undefined,
  failure: PushFailure,
): Promise<Problem> {
  const { remote, ref } = log;
  if (failure.isLate) return unconfirmed(`The remote ${remote} did not answer a push in time.`);
  if (!failure.isAnswered && (await log.admits(commit, parent)))
    return unconfirmed(`The push to ${remote} failed: ${failure.words}.`);
  const branch = asMaintainer(command('connect', '--git', remote, '--ref', 'gradline-ledger'));
  const otherwise =
    parent !== undefined
      ? ' Until then, someone who has it can run the operation for you.'
      : ref.startsWith('refs/heads/')
        ? ''
        : say` If the host allows only branches, run ${branch}.`;
  return new Problem(
    'git_failed',
    `The remote ${remote} did not take the push to ${ref}, so nothing was changed: ${failure.words}.`,
    say`Get the right to push that ref, with credentials that need no prompt.${otherwise}`,
  );
}

/** `why` is a whole sentence. */
export function unconfirmed(why: string): Problem {
  return new Problem(
    'unavailable',
    `${why} The change is not confirmed, but may have arrived.`,
    say`When the remote is back, ${command('log')} shows whether it did.`,
  );
}

export const crowded = ({ remote }: Where, seconds: number): Problem =>
  new Problem(
    'unavailable',
    `Other clones kept writing to ${remote} first for ${seconds} s, so nothing was changed.`,
    say`Try again. For this many writers, use ${command('serve')}.`,
  );
