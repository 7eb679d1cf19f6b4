import type { OutputOf } from '../../../../schemas/api/calls.ts';
import { allItems } from '../../../../schemas/api/client.ts';
import { builtinTypes, typesOf } from '../../../../schemas/builtin/registry.ts';
import { type Cursor, ledgerOps } from '../../../../schemas/model/event.ts';
import { limits } from '../../../../schemas/model/limits.ts';
import { Problem, toProblem } from '../../../../schemas/model/problem.ts';
import { type LedgerRecord, recordSchema } from '../../../../schemas/model/record.ts';
import type { Rules } from '../../../../schemas/model/type.ts';
import { isSatisfied } from '../../../../schemas/rules/queue.ts';
import { api, hasCredentials } from './session.ts';
import { Signal } from './signal.ts';

const waitMs = 25_000;
const retryMs = 1500;
const leaseRefreshMs = 15_000;

/** The ledger as this page knows it. It is replaced whole, so that what is worked out from it can be remembered. */
export interface Ledger {
  rules: Rules;
  records: ReadonlyMap<string, LedgerRecord>;
  seq: number;
  isPartial: boolean;
}

export const me = new Signal<OutputOf<'whoami'> | 'signed out' | undefined>(undefined);
export const ledger = new Signal<Ledger>({ rules: { types: {} }, records: new Map(), seq: 0, isPartial: false });
/** Undefined on a server, which has no files. `count` changes with each save. */
export const workspace = new Signal<(OutputOf<'status'> & { count: number }) | undefined>(undefined);
/** Why what is shown may be out of date, and since when. */
export const trouble = new Signal<{ problem: Problem; since: Date } | undefined>(undefined);
export const clock = new Signal(Date.now());

const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export function takeRecords(records: readonly LedgerRecord[], seq = ledger.value.seq): void {
  const known = new Map(ledger.value.records);
  for (const record of records) if (record.rev >= (known.get(record.id)?.rev ?? 0)) known.set(record.id, record);
  ledger.set({ ...ledger.value, records: known, seq });
}

export function blockersOf({ rules, records }: Ledger, record: LedgerRecord): string[] {
  const types = typesOf(rules);
  const isOpen = (other: LedgerRecord | undefined): boolean => {
    const type = other && types.get(other.type);
    return other !== undefined && type !== undefined && !isSatisfied(type, other);
  };
  return (
    types
      .get(record.type)
      ?.references(record)
      .flatMap(({ id, blocks }) => (blocks && isOpen(records.get(id)) ? [id] : [])) ?? []
  );
}

/** The cursor is read first, so that nothing which happens during the load is missed. */
async function load(): Promise<Cursor> {
  const client = api();
  const [{ head }, { rules }] = await Promise.all([client.listEvents({ newest: true, limit: 1 }), client.getRules({})]);
  const records = new Map<string, LedgerRecord>();
  const builtin = [...builtinTypes.values()].map(({ name, waitsIn }) => ({ type: name, status: waitsIn }));
  for (const filter of [...builtin, {}, { archived: true }]) {
    for await (const record of allItems((cursor) =>
      client.listRecords({ ...filter, cursor, limit: limits.pageItems }),
    )) {
      if (records.size >= limits.dashboardRecords) break;
      records.set(record.id, record);
    }
  }
  ledger.set({ rules, records, seq: head.seq, isPartial: records.size >= limits.dashboardRecords });
  return head;
}

/** Runs `step` again and again while the page can be seen. A hidden tab must not hold one of the browser's few connections. */
async function keepUp(
  step: (signal: AbortSignal) => Promise<'stop' | undefined>,
  onFailure: (problem: Problem) => void,
): Promise<void> {
  while (me.value !== 'signed out') {
    const hiding = new AbortController();
    const hide = (): void => hiding.abort();
    document.addEventListener('visibilitychange', hide);
    try {
      if (document.hidden && me.value) await new Promise((resolve) => hiding.signal.addEventListener('abort', resolve));
      else if ((await step(hiding.signal)) === 'stop') return;
    } catch (error) {
      const problem = toProblem(error);
      if (problem.code === 'unauthorized') me.set('signed out');
      else if (!hiding.signal.aborted) onFailure(problem);
      await pause(retryMs);
    } finally {
      document.removeEventListener('visibilitychange', hide);
    }
  }
}

function followLedger(): Promise<void> {
  let cursor: Cursor | undefined;
  const step = async (signal: AbortSignal): Promise<undefined> => {
    const who = cursor ? me.value : await api().whoami({});
    cursor ??= await load().finally(() => me.set(who));
    const { items, head } = await api().listEvents(
      { after: cursor.seq, limit: limits.pageItems, wait_ms: trouble.value ? 0 : waitMs },
      { signal },
    );
    const isReplaced = head.ledger !== cursor.ledger || head.epoch !== cursor.epoch || head.seq < cursor.seq;
    const applied = items.filter(({ outcome }) => outcome === 'applied');
    // After an absence the ledger may be another, with the same numbers.
    if (isReplaced || trouble.value || applied.some(({ op, record }) => op === ledgerOps.rules && !record))
      cursor = await load();
    else if (items.length > 0) {
      cursor = { ...head, seq: items.at(-1)?.seq ?? cursor.seq };
      takeRecords(
        applied.flatMap(({ record, after }) => (record ? [recordSchema.parse(after)] : [])),
        cursor.seq,
      );
    }
    if (trouble.value) trouble.set(undefined);
  };
  return keepUp(step, (problem) => trouble.set({ problem, since: trouble.value?.since ?? new Date() }));
}

function followWorkspace(): Promise<void> {
  const step = async (signal: AbortSignal): Promise<'stop' | undefined> => {
    const after = workspace.value?.count;
    const changed = await api()
      .changes({ after, wait_ms: waitMs }, { signal })
      .catch((error: unknown) =>
        error instanceof Problem && error.code === 'not_found' ? undefined : Promise.reject(error),
      );
    if (changed && changed.count !== after) workspace.set({ ...(await api().status({})), ...changed });
    return changed ? undefined : 'stop';
  };
  return keepUp(step, () => undefined);
}

/** A heartbeat makes no event, so leases are asked for. */
async function refreshLeases(): Promise<void> {
  const leased = [...ledger.value.records.values()].filter(({ claim }) => claim?.expires_at);
  const filters = new Map(
    leased.map(({ type, status }) => [`${type} ${status}`, { type, status: status ?? undefined }]),
  );
  for (const filter of document.hidden ? [] : filters.values())
    takeRecords((await api().listRecords({ ...filter, limit: limits.pageItems })).items);
}

export function follow(): void {
  me.set(hasCredentials() ? undefined : 'signed out');
  void followLedger();
  void followWorkspace();
}

setInterval(() => clock.set(Date.now()), 1000);
setInterval(() => refreshLeases().catch(() => undefined), leaseRefreshMs);
