import type { Context } from 'hono';
import { streamSSE } from 'hono/streaming';
import type { CallContext, InputOf, OutputOf } from '../../schemas/api/calls.ts';
import type { Cursor } from '../../schemas/model/event.ts';
import { authenticate, type Gate } from './guards.ts';
import { json } from './json.ts';

const keepAliveMs = 15_000;

/**
 * The events: a page, or server-sent events that resume from `Last-Event-ID` or `after`. A stream reads a page only when
 * the one before has been written, so a slow reader holds one page and no more.
 */
export async function serveEvents(
  c: Context,
  parts: Gate & { closing?: AbortSignal },
  input: InputOf<'listEvents'>,
  { caller }: CallContext,
): Promise<Response> {
  const isStream = c.req.header('Accept')?.includes('text/event-stream');
  if (!isStream && !input.wait_ms) return json(await (await parts.ledger()).listEvents(input, { caller }));
  const gone = new AbortController();
  const signals = [parts.closing, c.req.raw.signal];
  const end = (): void => {
    gone.abort();
    for (const signal of signals) signal?.removeEventListener('abort', end);
  };
  for (const signal of signals) {
    if (signal?.aborted) end();
    else signal?.addEventListener('abort', end);
  }
  const read = async (asked: InputOf<'listEvents'>): Promise<OutputOf<'listEvents'>> => {
    const page = await (await parts.ledger()).listEvents(asked, { caller, signal: gone.signal });
    // The token may have been revoked, or have expired, during the wait.
    if (caller.token !== undefined) await authenticate(c, parts);
    return page;
  };
  if (!isStream) return json(await read(input).finally(end));

  const resumed = c.req.header('Last-Event-ID') ?? '';
  let after = /^\d{1,15}$/.test(resumed) ? Number(resumed) : (input.after ?? 0);
  const readOn = (wait_ms: number): Promise<OutputOf<'listEvents'>> =>
    read({ ...input, after, cursor: undefined, newest: false, wait_ms });
  // Read before the stream opens, so that a bad request still gets a problem and its status.
  let page: OutputOf<'listEvents'> | undefined = await readOn(0).catch((error: unknown) => {
    end();
    throw error;
  });
  const first = page.head;
  const isReplaced = (head: Cursor): boolean =>
    head.ledger !== first.ledger || head.epoch !== first.epoch || head.seq < after;
  // nginx would hold the events back in its buffer.
  c.header('X-Accel-Buffering', 'no');
  return streamSSE(c, async (stream) => {
    stream.onAbort(end);
    while (page && !gone.signal.aborted && !isReplaced(page.head)) {
      await stream.write(
        page.items.map((event) => `data: ${JSON.stringify(event)}\nid: ${event.seq}\n\n`).join('') || ': waiting\n\n',
      );
      after = page.items.at(-1)?.seq ?? after;
      // If the ledger or the token goes away the stream just ends, and its reader resumes later or is refused.
      page = await readOn(keepAliveMs).catch(() => undefined);
    }
    if (page && !gone.signal.aborted) await stream.writeSSE({ event: 'reset', data: JSON.stringify(page.head) });
    end();
  });
}
