import { plannedSchema } from '../../../schemas/api/record-file-calls.ts';
import { subjectOf } from '../../../schemas/api/subject.ts';
import { configFileName } from '../../../schemas/model/config.ts';
import { commentOp } from '../../../schemas/model/event.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { argsParser } from '../../../schemas/rules/args.ts';
import { legibleText } from '../../../watcher/system/encoding.ts';
import { readInput, readJsonList } from '../kit/input.ts';
import type { Invocation } from '../kit/invocation.ts';
import { recordLine } from '../kit/present.ts';
import { safe } from '../kit/terminal.ts';
import type { OperationOptions } from './operation.ts';
import { printChanged, runOperation } from './operation.ts';

export async function plan(run: Invocation, paths: string[], { from }: { from?: string }): Promise<void> {
  const example = '[{"type": "task", "title": "Test it", "fields": {"depends_on": ["Build it"]}}]';
  const given = from === undefined ? [] : await readJsonList(run, from, example);
  const records = argsParser(`Give JSON such as ${example}`)(plannedSchema.array(), given);
  const page = await run.client.createPlan({ paths, records, folder: run.folder });
  await run.print(page, () => page.items.map(recordLine).join('\n'));
}

/** A type's own operation of that name is what the ledger would run, and it may do anything. */
async function requireCommon(run: Invocation, ref: string, op: string): Promise<string | undefined> {
  const { record, type } = (await subjectOf(run.client, { ref, folder: run.folder })) ?? {};
  if (!record || !type?.operations.has(op)) return record?.id;
  const hint = `Run that with \`gradline do\`, or give it another name in ${configFileName}.`;
  throw new Problem('unknown_operation', `A ${type.name} has an operation ${op} of its own.`, hint);
}

export async function comment(run: Invocation, ref: string, typed: string): Promise<void> {
  const text = typed === '-' ? legibleText(await readInput(run, typed)) : typed;
  const id = await requireCommon(run, ref, commentOp);
  const record = await run.client.operateOnFile({ id: id ?? ref, folder: run.folder, op: commentOp, args: { text } });
  await run.print(record, () => safe(`Commented on ${record.id}.`));
}

export async function undo(run: Invocation, ref: string, options: OperationOptions): Promise<void> {
  await requireCommon(run, ref, 'undo');
  await printChanged(run, await runOperation(run, ref, 'undo', {}, options));
}
