import type { ProjectedRecord } from '../../../schemas/api/record-file-calls.ts';
import { subjectOf } from '../../../schemas/api/subject.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { needsToken } from '../../../schemas/rules/claims.ts';
import type { Invocation } from '../kit/invocation.ts';
import { awaitMainTree } from '../kit/main-tree.ts';
import { recordLine } from '../kit/present.ts';

export interface OperationOptions {
  token?: string;
  ifRev?: number;
}

export async function printChanged(run: Invocation, record: ProjectedRecord): Promise<void> {
  await awaitMainTree(run.place, record.id);
  await run.print(record, () => recordLine(record));
  run.warnIfPending(record);
}

/** Runs an operation, bringing and keeping claim tokens as it needs. */
export async function runOperation(
  run: Invocation,
  ref: string,
  op: string,
  given: Record<string, unknown>,
  options: OperationOptions,
): Promise<ProjectedRecord> {
  const { folder } = run;
  let { token } = options;
  let takes = op === 'claim';
  if (!['claim', 'set', ledgerOps.takeover].includes(op)) {
    const { record, type } = (await subjectOf(run.client, { ref, folder })) ?? {};
    takes = type?.operations.get(op)?.claim === 'take';
    if (record && type && needsToken(type, record, op)) token ??= run.claimTokens.for(record);
  }
  const args = takes ? { ...given, lease: given.lease ?? run.defaultLease } : given;
  const record = await run.client.operateOnFile({ id: ref, folder, op, args, token, if_rev: options.ifRev });
  run.claimTokens.update(record);
  return record;
}
