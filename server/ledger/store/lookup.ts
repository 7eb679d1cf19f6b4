import { builtinTypes } from '../../../schemas/builtin/registry.ts';
import type { LedgerEvent } from '../../../schemas/model/event.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { type LedgerRecord, recordSchema } from '../../../schemas/model/record.ts';
import { command } from '../../../schemas/model/remedy.ts';
import { listOf, quoted } from '../../../schemas/model/text.ts';
import type { Reader } from '../../../schemas/rules/builtin.ts';
import type { Found, RecordFilter, Snapshot } from './store.ts';

export async function findRecords(snapshot: Snapshot, filter: RecordFilter): Promise<LedgerRecord[]> {
  return (await snapshot.records(filter)).map(({ record }) => record);
}

/** Every record that fits. `limit` is the size of the first page, so that a caller who stops early has loaded few more. */
export async function* eachFound(snapshot: Snapshot, filter: RecordFilter): AsyncGenerator<Found> {
  for (let { after = 0, limit = 1000 } = filter; ; limit = Math.min(4 * limit, filter.ready ? 20_000 : 1000)) {
    const page = await snapshot.records({ ...filter, after, limit });
    yield* page;
    if (page.length < limit) return;
    after = page.at(-1)?.position ?? after;
  }
}

export async function* eachRecord(snapshot: Snapshot, filter: RecordFilter): AsyncGenerator<LedgerRecord> {
  for await (const { record } of eachFound(snapshot, filter)) yield record;
}

/** The record that a REF names: an id, a whole key, a path, or a prefix of an id. A live record beats an archived one. */
export async function lookUp(snapshot: Snapshot, ref: string): Promise<LedgerRecord> {
  const exact = await snapshot.record(ref);
  if (exact) return exact;
  const isAtPath = ({ path }: LedgerRecord): boolean => path?.normalize('NFC') === ref.normalize('NFC');
  const searches = [
    () => findRecords(snapshot, { key: ref, exceptTypes: [...builtinTypes.keys()] }),
    async () => (await findRecords(snapshot, { path: ref })).filter(isAtPath),
    () => findRecords(snapshot, { idPrefix: ref, limit: 4 }),
  ];
  for (const search of searches) {
    const found = await search();
    const live = found.filter(({ archived }) => !archived);
    const matches = live.length > 0 && search !== searches.at(-1) ? live : found;
    if (matches.length > 1) {
      const detail = `${quoted(ref)} could be ${listOf(matches.slice(0, 4).map(({ id }) => id))}.`;
      throw new Problem('ambiguous_ref', detail, 'Give the whole id.');
    }
    if (matches[0]) return matches[0];
  }
  throw new Problem('not_found', `No record has the id, key or path ${quoted(ref)}.`, command('list'));
}

/** A record's revisions, each with the version of the rules that it was made under. */
export async function revisionsOf(
  snapshot: Snapshot,
  id: string,
  rev?: number,
): Promise<{ record: LedgerRecord; version: number }[]> {
  const events = await snapshot.events({ record: id, rev });
  return events
    .filter((event) => event.rev !== null)
    .map((event) => ({ record: recordSchema.parse(event.after), version: event.rules }));
}

/** Every event, oldest first, a page at a time. */
export async function* eachEvent(snapshot: Snapshot): AsyncGenerator<LedgerEvent> {
  for (let after: number | undefined = 0; after !== undefined; ) {
    const page: LedgerEvent[] = await snapshot.events({ after, limit: 1000 });
    yield* page;
    after = page.at(-1)?.seq;
  }
}

export function readerOf(snapshot: Snapshot): Reader {
  return {
    lookUp: (ref) => lookUp(snapshot, ref),
    find: (filter) => findRecords(snapshot, filter),
    revision: async (id, rev) => (await revisionsOf(snapshot, id, rev))[0]?.record,
    sealed: (name) => snapshot.sealed(name),
  };
}
