// Results as people read them. Whatever came from a file or the ledger is made safe here.

import type { OutputOf } from '../../../schemas/api/calls.ts';
import type { Finding } from '../../../schemas/api/knowledge-calls.ts';
import { builtinTypes } from '../../../schemas/builtin/registry.ts';
import type { LedgerEvent } from '../../../schemas/model/event.ts';
import type { Notice } from '../../../schemas/model/notice.ts';
import { type LedgerRecord, ownKeys } from '../../../schemas/model/record.ts';
import { foldCase, oneLine, own } from '../../../schemas/model/text.ts';
import { spell, whatChanged } from '../../../schemas/rules/changes.ts';
import type { Invocation } from './invocation.ts';
import { localTime, paint, safe, table } from './terminal.ts';

function holding({ owner, claim }: LedgerRecord): string {
  return owner
    ? `${owner}${claim?.expires_at ? ` until ${localTime(claim.expires_at)}` : ''}${claim?.overdue ? ' (overdue)' : ''}`
    : '';
}

export function recordLine(record: LedgerRecord & { file?: string }): string {
  const state = record.archived ? 'archived' : record.status;
  const facts = [
    record.owner && `${record.claim ? 'held by' : 'owner'} ${holding(record)}`,
    `revision ${record.rev}`,
    record.file ?? record.path,
  ].filter(Boolean);
  return `${paint('bold', safe(record.id))}${safe(oneLine(`:${state ? ` ${state},` : ''} ${facts.join(', ')}`))}`;
}

export function recordDetails(record: OutputOf<'resolve'>): Promise<string> {
  const rows = [
    ['id', record.id],
    ['title', record.title],
    ['path', record.path ?? ''],
    ['file', record.file ?? ''],
    ['status', [record.status, record.archived && 'archived'].filter(Boolean).join(', ')],
    ['owner', holding(record)],
    ...Object.entries(record.fields).map(([name, value]) => [name, spell(value)]),
    ['revision', String(record.rev)],
    ['updated', localTime(record.updated_at)],
  ];
  return table(
    ['', ''],
    rows.filter(([, value]) => value !== ''),
  );
}

/** Columns that no record has a value for are left out. */
export function recordTable(records: readonly LedgerRecord[]): Promise<string> {
  const fields = [...new Set(records.flatMap((record) => Object.keys(record.fields)))];
  const columns: [string, (record: LedgerRecord) => string][] = [
    [fields.some((name) => foldCase(name) === 'id') ? ownKeys.id : 'id', ({ id }) => id],
    ['status', ({ status }) => status ?? ''],
    ['owner', ({ owner, claim }) => `${owner ?? ''}${claim?.overdue ? ' (overdue)' : ''}`],
    ...fields.map((name): (typeof columns)[number] => [name, (record) => oneLine(spell(own(record.fields, name)), 30)]),
    ['title', ({ title, path }) => title || (path ?? '')],
  ];
  const shown = columns.filter(([, cell]) => records.some((record) => cell(record) !== ''));
  return table(
    shown.map(([name]) => name.toUpperCase()),
    records.map((record) => shown.map(([, cell]) => cell(record))),
  );
}

export function eventTable(events: readonly LedgerEvent[]): Promise<string> {
  const rows = events.map((event) => [
    String(event.seq),
    localTime(event.at),
    event.actor,
    event.via,
    event.op,
    event.record ?? '',
    whatChanged(event, builtinTypes),
  ]);
  return table(['SEQ', 'AT', 'ACTOR', 'VIA', 'OP', 'RECORD', 'WHAT'], rows);
}

export function noticeLine(
  run: Invocation,
  found: Pick<Notice, 'path' | 'line' | 'message' | 'remedy'> & { code: string },
): string {
  const { path, line, code, message } = found;
  const where = path === '.' ? '' : `${safe(oneLine(path))}:${line}: `;
  return `${where}${paint('yellow', code)}: ${run.words(found.remedy?.parts ?? message)}`;
}

/** Prints what a check found, and exits 1 if that is anything. */
export function printFindings(
  run: Invocation,
  result: { items: (Notice | Finding)[] },
  none = 'Nothing is wrong.',
): Promise<void> {
  if (result.items.length > 0) run.exitStatus = 1;
  return run.print(result, () => result.items.map((finding) => noticeLine(run, finding)).join('\n') || none);
}
