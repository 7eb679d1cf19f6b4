import * as z from 'zod';
import { eventSchema } from '../../schemas/model/event.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { recordSchema } from '../../schemas/model/record.ts';
import { causeOf, Intake } from './intake.ts';
import type { Transaction } from './store/store.ts';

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

/** Fills an empty store by replaying an export. Throws unless the export is whole and its chain holds. */
export async function importLines(tx: Transaction, lines: AsyncIterable<string>): Promise<void> {
  const intake = await Intake.begin(tx);
  const { replay, head } = intake;
  let isEnded = false;
  let number = 0;
  const take = async (line: z.infer<typeof lineSchema>): Promise<void> => {
    if (isEnded || (line.kind === 'ledger') === (head.ledger !== '')) throw new Error('it is out of place');
    if (line.kind === 'ledger') Object.assign(head, { ledger: line.ledger, workspace: line.workspace });
    else if (line.kind === 'record') replay.compare(recordSchema.parse(line));
    else if (line.kind === 'end') isEnded = line.events === replay.seq && line.hash === replay.hash;
    else await intake.take(eventSchema.parse(line));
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
      if (text.trim() !== '') await take(lineSchema.parse(JSON.parse(text.trim())));
    } catch (error) {
      throw unusable(`Line ${number}: ${causeOf(error)}`);
    }
    if (replay.problems[0]) throw unusable(`Line ${number}: ${replay.problems[0]}`);
  }
  if (!isEnded) throw unusable('It is cut short: its `end` line is missing, or does not match the events.');
  await intake.finish();
}
