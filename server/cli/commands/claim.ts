import { join } from 'node:path';
import type { ProjectedRecord } from '../../../schemas/api/record-file-calls.ts';
import { whenClaimable } from '../../../schemas/api/waiting.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { Invocation } from '../kit/invocation.ts';
import { supervise } from '../kit/supervise.ts';
import { printChanged, runOperation } from './operation.ts';

export interface ClaimOptions {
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

/** Runs a command under a claim, and ends the claim by how that went. */
async function workOn(run: Invocation, record: ProjectedRecord): Promise<void> {
  const { id, path, file, claim, file_pending, file_remedy } = record;
  if (file_pending) run.warn(file_remedy?.parts ?? file_pending);
  const { status, outcome, how, hasEndedClaim } = await supervise(run, record, {
    GRADLINE_RECORD: id,
    GRADLINE_FILE: file ?? (path ? join(run.place.root, path) : ''),
  });
  // Neither an interruption nor a command that never ran says anything about the work.
  const op = how === 'unstarted' || how === 'interrupted' ? 'release' : status === 0 ? 'complete' : 'fail';
  const reason = op === 'complete' ? undefined : outcome;
  const ended = await (hasEndedClaim
    ? run.client.getRecord({ id })
    : run.client.operateOnFile({ id, op, args: { reason }, token: claim?.token }));
  run.claimTokens.update(ended);
  if (reason) run.warn(reason);
  await printChanged(run, ended);
  run.exitStatus = status;
}

export async function claim(run: Invocation, operands: string[], options: ClaimOptions): Promise<void> {
  const command = run.wrapped;
  const [ref, ...extra] = operands.slice(0, operands.length - command.length);
  if (extra.length > 0)
    throw new Problem('bad_request', 'claim takes one record; a command goes after `--`.', {
      command: ['claim', '--help'],
    });
  if (options.takeover && ref === undefined)
    throw new Problem('bad_request', '--takeover needs the record to take over.', {
      command: ['claim', 'REF', '--takeover'],
    });

  const timeoutMs = options.wait && !options.takeover ? Number.POSITIVE_INFINITY : 0;
  const wanted = { ref, folder: run.folder, type: options.type, timeoutMs };
  const record = await whenClaimable(run.client, wanted, () => take(run, ref, options));
  if (command.length === 0) return printChanged(run, record);
  await workOn(run, record);
}
