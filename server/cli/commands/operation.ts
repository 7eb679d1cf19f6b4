import type { Briefing } from '../../../schemas/api/plan-calls.ts';
import type { ProjectedRecord } from '../../../schemas/api/record-file-calls.ts';
import { subjectOf } from '../../../schemas/api/subject.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { listOf, quoted } from '../../../schemas/model/text.ts';
import { needsToken } from '../../../schemas/rules/claims.ts';
import type { Invocation } from '../kit/invocation.ts';
import { awaitMainTree } from '../kit/main-tree.ts';
import { briefingParagraphs, recordLine } from '../kit/present.ts';

export interface OperationOptions {
  token?: string;
  ifRev?: number;
}

export function warnOfStuck(run: Invocation, id: string, stuck: Briefing['stuck'] = []): void {
  const [first] = stuck;
  if (!first || run.options.json) return;
  const names = stuck.slice(0, 10).map((other) => `${other.id} ${quoted(other.title)}`);
  const more = stuck.length > names.length ? [`${stuck.length - names.length} more`] : [];
  run.warn(
    say`That leaves stuck what waits for it: ${listOf([...names, ...more], 'and')}. Take ${id} out of their dependencies, or bring it back with ${command('undo', id)}.`,
  );
}

export async function printChanged(run: Invocation, record: ProjectedRecord): Promise<void> {
  await awaitMainTree(run.place, record.id);
  await run.print(record, () =>
    [recordLine(record), ...(record.claim?.token ? briefingParagraphs(record) : [])].join('\n\n'),
  );
  run.warnIfPending(record);
  warnOfStuck(run, record.id, record.stuck);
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
