import type { ProjectedRecord } from '../../../schemas/api/record-file-calls.ts';
import { whenClaimable } from '../../../schemas/api/waiting.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { AttemptOptions, WrapOptions } from '../kit/define.ts';
import { parseWhere } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { printChanged, runOperation } from './operation.ts';

export interface ClaimOptions extends WrapOptions, AttemptOptions {
  takeover?: boolean;
  wait?: boolean;
  /** It is one attempt of `work`, which has started this process. */
  forWork?: boolean;
  except?: string[];
}

async function take(
  run: Invocation,
  ref: string | undefined,
  { type, where, except, lease, takeover }: ClaimOptions,
): Promise<ProjectedRecord> {
  if (ref !== undefined) return runOperation(run, ref, takeover ? ledgerOps.takeover : 'claim', { lease }, {});
  const record = await run.client.claimNextFile({
    type,
    except,
    where: parseWhere(where),
    lease: lease ?? run.defaultLease,
  });
  run.claimTokens.update(record);
  return record;
}

export async function claim(run: Invocation, operands: string[], options: ClaimOptions): Promise<void> {
  const { wrapped } = run;
  const [ref, ...extra] = operands.slice(0, operands.length - wrapped.length);
  if (extra.length > 0)
    throw new Problem('bad_request', 'claim takes one record; a command goes after `--`.', {
      command: ['claim', '--help'],
    });
  if (options.takeover && ref === undefined)
    throw new Problem('bad_request', '--takeover needs the record to take over.', {
      command: ['claim', 'REF', '--takeover'],
    });
  const noteIgnored = (flags: Record<string, unknown>, why: string): void => {
    for (const [flag, value] of Object.entries(flags)) if (value) run.noteIgnored(`--${flag}`, why);
  };
  const { type, where, output, ownStatus, worktree, timeout, finish } = options;
  if (ref !== undefined) noteIgnored({ type, where }, 'when the record is named');
  if (wrapped.length === 0)
    noteIgnored({ output, 'own-status': ownStatus, worktree, timeout, finish }, 'without a command after `--`');
  const attempts = wrapped.length > 0 ? await import('./attempt.ts') : undefined;
  await attempts?.requireFit(run, options);

  const timeoutMs = options.wait && !options.takeover ? Number.POSITIVE_INFINITY : 0;
  if (timeoutMs > 0) run.outlast(timeoutMs);
  const wanted = { ref, folder: run.folder, type, where: parseWhere(where), timeoutMs };
  const record = await whenClaimable(run.client, wanted, () => take(run, ref, options));
  await (attempts ? attempts.workOn(run, record, options) : printChanged(run, record));
}
