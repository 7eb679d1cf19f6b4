import type { OutputOf } from '../../schemas/api/calls.ts';
import { closingOp } from '../../schemas/model/event.ts';
import { limits } from '../../schemas/model/limits.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { recordSchema } from '../../schemas/model/record.ts';

export interface Exportable {
  health(input: Record<string, never>): Promise<{ workspace: string }>;
  listEvents(input: { after?: number; limit: number }): Promise<Pick<OutputOf<'listEvents'>, 'items' | 'head'>>;
}

/** The whole ledger as JSON Lines, as it stood when this began. Writers need not pause. */
export async function* exportLines(client: Exportable): AsyncGenerator<string> {
  const line = (kind: string, body: object): string => `${JSON.stringify({ kind, ...body })}\n`;
  const [{ workspace }, { head }] = await Promise.all([client.health({}), client.listEvents({ limit: 1 })]);
  let end = head.seq;
  yield line('ledger', { format: 1, workspace, ledger: head.ledger });
  const records = new Map<string, string>();
  let last = { seq: 0, hash: '' };
  while (last.seq < end) {
    const page = await client.listEvents({ after: last.seq, limit: Math.min(limits.pageItems, end - last.seq) });
    if (page.head.epoch !== head.epoch || page.items.length === 0)
      throw new Problem('unavailable', 'The ledger was restored during the export.', 'Export it again.');
    // An export is of the history, which goes on in another home.
    const items = page.items.filter(({ seq, op, record }) => seq < head.seq || op !== closingOp || record !== null);
    end -= page.items.length - items.length;
    for (const event of items) {
      if (event.record && event.outcome === 'applied')
        records.set(event.record, line('record', recordSchema.parse(event.after)));
      last = event;
    }
    yield items.map((event) => line('event', event)).join('');
  }
  yield* records.values();
  yield line('end', { events: last.seq, hash: last.hash });
}
