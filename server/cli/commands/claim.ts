import { join } from 'node:path';
import type { ProjectedRecord } from '../../../schemas/api/record-file-calls.ts';
import { whenClaimable } from '../../../schemas/api/waiting.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { command } from '../../../schemas/model/remedy.ts';
import type { WrapOptions } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { type Ending, requireOutput, supervise } from '../kit/supervise.ts';
import { printChanged, runOperation } from './operation.ts';

export interface ClaimOptions extends WrapOptions {
  type?: string;
  lease?: string;
  takeover?: boolean;
  wait?: boolean;
}

async function take(
  run: Invocation,
  ref: string | undefined,
  { type, lease, takeover }: ClaimOptions,
): Promise<ProjectedRecord> {
  if (ref !== undefined) return runOperation(run, ref, takeover ? ledgerOps.takeover : 'claim', { lease }, {});
  const record = await run.client.claimNextFile({ type, lease: lease ?? run.defaultLease });
  run.claimTokens.update(record);
  return record;
}

/** Neither an interruption nor a command that never ran says anything about the work. */
const verdictOn = ({ how, status }: Ending): string =>
  how === 'unstarted' || how === 'interrupted' ? 'release' : status === 0 ? 'complete' : 'fail';

/** Runs a command under a claim, and ends the claim by how that went. */
function workOn(run: Invocation, record: ProjectedRecord, options: WrapOptions): Promise<void> {
  const { id, path, file, claim, file_pending, file_remedy } = record;
  if (file_pending) run.warn(file_remedy?.parts ?? file_pending);
  return supervise(run, options, {
    held: record,
    env: { GRADLINE_RECORD: id, GRADLINE_FILE: file ?? (path ? join(run.place.root, path) : '') },
    async conclude(ending, hasEndedClaim) {
      const op = verdictOn(ending);
      const reason = op === 'complete' ? undefined : ending.outcome;
      const ended = await (hasEndedClaim
        ? run.client.getRecord({ id })
        : run.client.operateOnFile({ id, op, args: { reason }, token: claim?.token }));
      run.claimTokens.update(ended);
      if (reason) run.warn(reason);
      await printChanged(run, ended);
    },
    byHand(ending) {
      const op = verdictOn(ending);
      return command(op, id, ...(op === 'fail' ? ['--reason', ending.outcome] : []), '--actor', run.actor);
    },
  });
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
  if (ref !== undefined && options.type) run.noteIgnored('--type', 'when the record is named');
  if (wrapped.length > 0) requireOutput(run, options);
  else if (options.output ?? options.ownStatus)
    run.noteIgnored(options.output ? '--output' : '--own-status', 'without a command after `--`');

  const timeoutMs = options.wait && !options.takeover ? Number.POSITIVE_INFINITY : 0;
  if (timeoutMs > 0) run.outlast(timeoutMs);
  const wanted = { ref, folder: run.folder, type: options.type, timeoutMs };
  const record = await whenClaimable(run.client, wanted, () => take(run, ref, options));
  if (wrapped.length === 0) return printChanged(run, record);
  await workOn(run, record, options);
}
