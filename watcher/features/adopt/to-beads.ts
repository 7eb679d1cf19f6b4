// The way back: records and their files as the rows that `bd import` reads. Whatever has no place in a row is counted.
import * as z from 'zod';
import type { CallContext, OutputOf } from '../../../schemas/api/calls.ts';
import { allItems } from '../../../schemas/api/client.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { chunksOf, pushTo } from '../../../schemas/model/collections.ts';
import type { LedgerEvent } from '../../../schemas/model/event.ts';
import { commentOp } from '../../../schemas/model/event.ts';
import type { Comment } from '../../../schemas/model/inputs.ts';
import { limits } from '../../../schemas/model/limits.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { isReleased, ownKeys } from '../../../schemas/model/record.ts';
import { countOf, own } from '../../../schemas/model/text.ts';
import type { Field, Scalar } from '../../../schemas/model/type.ts';
import { commentsIn } from '../../../schemas/rules/comments.ts';
import { readDateTime } from '../../../schemas/rules/dates.ts';
import { isBlank, isDangling, itemsOf, matchWord } from '../../../schemas/rules/fields.ts';
import { isSatisfied, queueRank } from '../../../schemas/rules/queue.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import { ownerSeparator } from '../../../schemas/rules/record-type.ts';
import { closedBlock } from '../../formats/block.ts';
import type { Reading } from '../../formats/format.ts';
import { readableDocument } from '../../formats/formats.ts';
import { slicer } from '../../system/slices.ts';
import { isMarkdown } from '../../tree/paths.ts';
import type { Workspace } from '../../workspace.ts';
import { fileOf } from '../records/whereabouts.ts';
import { layouts } from './layouts.ts';
import { wordsUnder } from './specimens.ts';

const lowestPriority = 4;

const issueTypes = ['bug', 'feature', 'task', 'epic', 'chore'];

/** The keys that an import leaves free, and that go back under their own names. */
const freeKeys = ['created_by', 'close_reason', 'external_ref'];
const sections = {
  Design: 'design',
  'Acceptance criteria': 'acceptance_criteria',
  Notes: 'notes',
  Comments: 'comments',
};

/** A body as a description, and the sections that an import adds below one. */
function partsOf(body: string): Record<string, string> {
  const [description = '', ...rest] = body
    .replace(/\r\n?/g, '\n')
    .split(new RegExp(`^## (${Object.keys(sections).join('|')})\\n\\n`, 'm'));
  const parts: Record<string, string> = { description: description.trim() };
  for (const [heading = '', text = ''] of chunksOf(rest, 2)) {
    const name = own(sections, heading) ?? heading;
    parts[name] = [parts[name], text.trim()].filter(Boolean).join('\n\n');
  }
  return parts;
}

/** beads takes whole instants. A time with no offset is on this machine's clock. */
function instantOf(value: Scalar | undefined): string | undefined {
  const reading = value === undefined ? undefined : readDateTime(String(value));
  return reading && 'value' in reading ? new Date(reading.value).toISOString() : undefined;
}

class Exporter {
  /** How many records have each thing that is left out. */
  readonly dropped = new Map<string, number>();
  private readonly ids: Map<string, string>;

  constructor(
    private readonly workspace: Workspace,
    records: readonly LedgerRecord[],
  ) {
    this.ids = new Map(records.map(({ id, key }) => [id, key ?? id]));
  }

  drop(what: string): undefined {
    this.dropped.set(what, (this.dropped.get(what) ?? 0) + 1);
  }

  private statusOf(type: RecordType, record: LedgerRecord): string {
    const { status } = record;
    const same = matchWord(status ?? '', layouts.beads.states);
    if (same) return same;
    if (isSatisfied(type, record)) return 'closed';
    if (type.isHeldIn(status)) return 'in_progress';
    if (queueRank(type, record) !== null) return 'open';
    const nearest = type.isDropped(status) ? 'closed' : 'blocked';
    this.drop(`the state ${status}, written as ${nearest}`);
    return nearest;
  }

  private priorityOf(field: Field | undefined, value: Scalar | undefined): number {
    if (!field || value === undefined) return 2;
    const { values = [] } = field;
    // The usual priority lands on beads' own, where the others leave room for that.
    const usual = values.indexOf(String(field.default ?? values[Math.floor(values.length / 2)]));
    const rank = typeof value === 'number' ? value : values.indexOf(String(value)) - usual + 2;
    const kept = Math.min(lowestPriority, Math.max(0, Math.round(rank)));
    if (kept !== rank) this.drop(`the priority ${value}, written as ${kept}`);
    return kept;
  }

  private linksOf(type: RecordType, record: LedgerRecord, reading: Reading | undefined): object[] {
    const imported =
      z.array(z.object({ id: z.string(), type: z.string() })).safeParse(reading?.cell('link_types')?.raw).data ?? [];
    const related = wordsUnder(reading, 'see').map((id) => [id, 'related'] as const);
    const governed = type.references(record).flatMap(({ id, blocks, isParent }) => {
      const target = this.ids.get(id) ?? this.drop('a reference to a record that is left out');
      return target ? [[target, isParent ? 'parent-child' : blocks ? 'blocks' : 'related'] as const] : [];
    });
    const loose = [...type.fields].filter(
      ([key, field]) => field.type === 'ref' && itemsOf(own(record.fields, key)).some(isDangling),
    );
    if (loose.length > 0) this.drop('a reference that names no record');
    return [...governed, ...related].map(([target, kind]) => ({
      issue_id: this.ids.get(record.id),
      depends_on_id: target,
      type: (kind !== 'parent-child' && imported.find(({ id }) => id === target)?.type) || kind,
    }));
  }

  rowOf(type: RecordType, record: LedgerRecord, comments: readonly Comment[]): object {
    const { path, text } = fileOf(this.workspace, record, undefined);
    if (record.path && text === undefined) this.drop('its text, since its file is not here');
    const reading = text === undefined ? undefined : readableDocument(path, Buffer.from(text))?.reading;
    const { comments: inFile, ...parts } = partsOf(
      isMarkdown(path) ? (text?.slice(closedBlock(text)?.bodyStart ?? 0) ?? '') : '',
    );
    const used = new Set(['title', 'see', 'link_types', 'updated_at', ...freeKeys, ...Object.values(ownKeys)]);
    for (const key of [type.stateKey, type.definition.owner, type.definition.key]) used.add(key ?? '');
    const take = (...keys: (string | undefined)[]): Scalar[] => {
      const key = keys.find((one) => one && (type.fields.has(one) || reading?.cell(one))) ?? '';
      used.add(key);
      return type.fields.has(key) ? itemsOf(own(record.fields, key)) : wordsUnder(reading, key);
    };
    const priorityKey = [...layouts.plain.priority].find((key) => type.fields.has(key));
    const [assignee, ...others] = [
      ...new Set([...(record.owner?.split(ownerSeparator) ?? []), ...take(...type.fieldsThat('assigns'))]),
    ];
    if (others.length > 0) this.drop('its assignees after the first');
    const [id, status] = [this.ids.get(record.id), this.statusOf(type, record)];
    const free = Object.fromEntries(
      freeKeys.flatMap((key) =>
        wordsUnder(reading, key)
          .slice(0, 1)
          .map((value) => [key, value]),
      ),
    );
    const [kind = 'task'] = take('issue_type', 'type').map(String);
    // What was imported may have a kind that its beads was set up for.
    const issue_type = reading?.cell('issue_type')
      ? kind
      : (matchWord(kind, issueTypes) ?? this.drop(`the type ${kind}, written as task`) ?? 'task');
    const lastEdit = instantOf(take('updated_at', 'updated_date')[0]);
    const updated_at = (record.updated_at === record.created_at && lastEdit) || record.updated_at;
    const closed_at = instantOf(take('closed_at', 'completed_date')[0]) ?? updated_at;
    const row = {
      id,
      title: record.title,
      ...parts,
      status,
      priority: this.priorityOf(type.fields.get(priorityKey ?? ''), take(priorityKey)[0]),
      issue_type,
      assignee,
      ...free,
      created_at: instantOf(take('created_at', 'created_date')[0]) ?? record.created_at,
      updated_at,
      closed_at: status === 'closed' ? closed_at : undefined,
      due_at: instantOf(take('due_at', 'due')[0]),
      defer_until: instantOf(take(...type.fieldsThat('defers'), 'defer_until')[0]),
      labels: take('labels', 'tags').map(String),
      dependencies: this.linksOf(type, record, reading),
      comments: comments.map(({ at, actor, text: said }) => ({
        issue_id: id,
        author: actor,
        text: said,
        created_at: instantOf(at) ?? record.created_at,
      })),
    };
    const valued = [...type.fields]
      .filter(([key, field]) => field.type !== 'ref' && !isBlank(own(record.fields, key)))
      .map(([key]) => key);
    const written = (reading?.keys?.() ?? []).filter(
      (key) => !type.governedKey(key) && !isBlank(reading?.cell(key)?.raw),
    );
    for (const key of [...valued, ...written]) if (!used.has(key)) this.drop(`the key ${key}`);
    // Comments that were written in the file alone would be lost with their section.
    const notes = inFile && comments.length === 0 ? { notes: [parts.notes, inFile].filter(Boolean).join('\n\n') } : {};
    return Object.fromEntries(
      Object.entries({ ...row, ...notes }).filter(
        ([, value]) => !(value === '' || (Array.isArray(value) && value.length === 0)),
      ),
    );
  }
}

export async function exportBeads(workspace: Workspace, { caller }: CallContext): Promise<OutputOf<'exportBeads'>> {
  const { mirror, scope } = await workspace.currentView();
  const all = mirror.records().filter((record) => !isReleased(record) && own(scope.rules.types, record.type));
  const records = all.filter(({ archived, status }) => !archived && status !== null);
  const exporter = new Exporter(workspace, records);
  for (const { archived, status } of all)
    if (archived || status === null) exporter.drop(`all of it, since it ${archived ? 'is archived' : 'has no state'}`);
  const events = new Map<string | null, LedgerEvent[]>();
  for await (const event of allItems((cursor) =>
    workspace.ledgerAs(caller).listEvents({ op: commentOp, cursor, limit: limits.pageItems }),
  ))
    pushTo(events, event.record, event);
  const pause = slicer();
  let text = '';
  for (const record of records) {
    text += `${JSON.stringify(exporter.rowOf(typeNamed(scope.rules, record.type), record, commentsIn(events.get(record.id) ?? [])))}\n`;
    await pause();
  }
  const dropped = [...exporter.dropped].map(([what, count]) => `Of ${countOf(count, 'record')}: ${what}.`);
  return {
    text,
    issues: records.length,
    dropped: [...dropped, 'Of every record: its history, its evidence and the lease of a claim.'],
  };
}
