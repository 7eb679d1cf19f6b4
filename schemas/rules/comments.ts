import type { LedgerEvent } from '../model/event.ts';
import { commentOp } from '../model/event.ts';
import type { Comment } from '../model/inputs.ts';
/** The comments among a record's events. One that came from another tool has its author and time from there. */
export function commentsIn(events: readonly LedgerEvent[]): Comment[] {
  return events
    .filter(({ op, rev, outcome }) => op === commentOp && rev === null && outcome === 'applied')
    .map(({ at, actor, reason, args }) => ({
      at: String(args?.written_at || at),
      actor: String(args?.author || actor),
      text: reason ?? '',
    }));
}
