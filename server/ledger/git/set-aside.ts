// Events that a ledger once had and goes on without are kept in a file, one a line, until someone deletes it.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { eventSchema, type LedgerEvent } from '../../../schemas/model/event.ts';
import { unlessThrown } from '../../../schemas/model/failures.ts';
import type { HomeState } from '../../../schemas/model/home.ts';
import { oneLine } from '../../../schemas/model/text.ts';
import { writeDurably } from '../../../watcher/system/durable.ts';
import { readTextIfExists } from '../../../watcher/system/read.ts';
import { timeStamp } from '../store/sqlite/draft.ts';
import type { Head, Snapshot } from '../store/store.ts';

/** The number of the last event of a ledger's history, which the one that closed it is no part of. */
const endOf = ({ seq, movedTo }: Head): number => seq - Number(movedTo !== null);

/** The events of one ledger that the other lacks. Each hash covers all before it, so they are its last ones. */
export async function eventsOnlyIn(one: Snapshot, other: Pick<Snapshot, 'events'>): Promise<LedgerEvent[]> {
  const end = endOf(await one.head());
  const hashIn = async (ledger: typeof other, seq: number): Promise<string | undefined> =>
    (await ledger.events({ after: seq - 1, limit: 1 }))[0]?.hash;
  let [shared, beyond] = [0, end + 1];
  while (beyond - shared > 1) {
    const middle = (shared + beyond) >> 1;
    if ((await hashIn(one, middle)) === (await hashIn(other, middle))) shared = middle;
    else beyond = middle;
  }
  // The first event only puts the rules in force, and gradline.yaml has those.
  return one.events({ after: Math.max(1, shared), before: end + 1 });
}

export function describeEvent({ seq, op, record, after, actor, outcome }: LedgerEvent): string {
  const subject = typeof after?.path === 'string' ? after.path : record;
  return oneLine(
    `${seq} (${outcome === 'refused' ? 'refused ' : ''}${op}${subject ? ` of ${subject}` : ''} by ${actor})`,
    200,
  );
}

/** Returns the file, if there is anything to keep. */
export function setAside(stateDir: string, events: readonly LedgerEvent[]): string | null {
  if (events.length === 0) return null;
  const path = join(stateDir, `set-aside-${timeStamp()}.jsonl`);
  writeDurably(path, events.map((event) => `${JSON.stringify(event)}\n`).join(''));
  return path;
}

export function listSetAside(stateDir: string): HomeState['set_aside'] {
  const names = readdirSync(stateDir).filter((name) => /^set-aside-\w+\.jsonl$/.test(name));
  return names.map((name) => {
    const path = join(stateDir, name);
    const lines = readTextIfExists(path)?.split('\n') ?? [];
    return {
      path,
      events: lines.flatMap((line) => unlessThrown(() => describeEvent(eventSchema.parse(JSON.parse(line)))) ?? []),
    };
  });
}
