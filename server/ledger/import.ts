import * as z from 'zod';
import { eventSchema, ledgerOps, restorationSchema } from '../../schemas/model/event.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { recordSchema } from '../../schemas/model/record.ts';
import { type Rules, rulesSchema } from '../../schemas/model/type.ts';
import { toStored } from './commands/session.ts';
import { chained } from './store/chain.ts';
import { eachRecord } from './store/lookup.ts';
import type { Transaction } from './store/store.ts';
import { Replay } from './verify.ts';

/** An export is a `ledger` line, every event, every record as those events leave it, and an `end` line. */
const lineSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('ledger'),
    format: z.literal(1, 'its format is newer than this gradline'),
    workspace: z.string(),
    ledger: z.string(),
  }),
  eventSchema.extend({ kind: z.literal('event') }),
  recordSchema.extend({ kind: z.literal('record') }),
  z.object({ kind: z.literal('end'), events: z.int(), hash: z.string() }),
]);

function parseLine(text: string): z.infer<typeof lineSchema> {
  const parsed = lineSchema.safeParse(JSON.parse(text));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new Error(`${issue?.path.join('.')}: ${issue?.message}`);
}

/** Fills an empty store by replaying an export. Throws unless the export is whole and its chain holds. */
export async function importLines(tx: Transaction, lines: AsyncIterable<string>): Promise<void> {
  const replay = new Replay();
  const identity = { ledger: '', workspace: '', epoch: 1, revFloor: 0 };
  let rules: Rules = { types: {} };
  let isEnded = false;
  let number = 0;
  const take = async (line: z.infer<typeof lineSchema>): Promise<void> => {
    if (isEnded || (line.kind === 'ledger') === (identity.ledger !== '')) throw new Error('it is out of place');
    if (line.kind === 'ledger') Object.assign(identity, { ledger: line.ledger, workspace: line.workspace });
    else if (line.kind === 'record') replay.compare(recordSchema.parse(line));
    else if (line.kind === 'end') isEnded = line.events === replay.seq && line.hash === replay.hash;
    else {
      const event = eventSchema.parse(line);
      const row = chained(replay.hash, event);
      replay.take(event);
      if (replay.problems.length > 0) return;
      await tx.append(row);
      if (event.outcome === 'refused') return;
      if (event.record)
        await tx.putRecord(
          toStored(rules, recordSchema.parse(event.after), event.before && recordSchema.parse(event.before), event.seq),
        );
      else if (event.op === ledgerOps.rules) {
        rules = rulesSchema.parse(event.after);
        await tx.putRules(event.rules, rules);
      } else if (event.op === ledgerOps.restore) {
        const { epoch, rev_floor } = restorationSchema.parse(event.after);
        Object.assign(identity, { epoch, revFloor: rev_floor });
      }
    }
  };
  const unusable = (cause: string): Problem =>
    new Problem(
      'unreadable',
      `That export cannot be restored. ${cause}`,
      'Use another export or a backup. Nothing was changed.',
    );
  for await (const text of lines) {
    number++;
    try {
      if (text.trim() !== '') await take(parseLine(text.trim()));
    } catch (error) {
      throw error instanceof Error && !('code' in error) ? unusable(`Line ${number}: ${error.message}`) : error;
    }
    if (replay.problems[0]) throw unusable(`Line ${number}: ${replay.problems[0]}`);
  }
  if (!isEnded) throw unusable('It is cut short: its `end` line is missing, or does not match the events.');
  // What is derived from a record follows the last rules, also where they did not revise it.
  for await (const record of eachRecord(tx, {})) await tx.putRecord(toStored(rules, record, null));
  await tx.putIdentity(identity);
}
