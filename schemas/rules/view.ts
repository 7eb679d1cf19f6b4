import { eventSchema } from '../model/event.ts';
import { own } from '../model/text.ts';
import type { RecordType } from './record-type.ts';

/** A column of a type's SQL view: one of `records`, or one of the type's fields. */
export interface ViewColumn {
  name: string;
  isField: boolean;
}

export function viewColumns(type: RecordType): ViewColumn[] {
  const { key, fields } = type.definition;
  const hasBareKey = key !== undefined && own(fields, key) === undefined;
  const shared = [
    ...['id', 'rev', 'path', 'title'],
    ...(hasBareKey ? ['key'] : []),
    ...(type.stateKey ? ['status'] : []),
    ...(type.claimOp ? ['owner'] : []),
    ...['archived', 'created_at', 'updated_at'],
  ];
  const declared = [...type.fields.keys()].filter((name) => !(hasBareKey && name === key));
  return [...shared.map((name) => ({ name, isField: false })), ...declared.map((name) => ({ name, isField: true }))];
}

/** What a user's SQL reads, each with the columns worth knowing. */
export function readableViews(types: ReadonlyMap<string, RecordType>): [name: string, columns: string[]][] {
  const ofRecords = 'id type status rev path title owner fields key archived created_at updated_at'.split(' ');
  return [
    ['records', ofRecords],
    ['events', Object.keys(eventSchema.shape)],
    ...[...types].map(([name, type]): [string, string[]] => [name, viewColumns(type).map((column) => column.name)]),
  ];
}

/** What a query can read in a workspace besides, unless a type has that name. */
export const noteViews: [name: string, columns: string[]][] = [
  ['notes', ['path', 'title', 'layer', 'kind', 'frontmatter']],
  ['note_links', ['source', 'target', 'line']],
  ['note_tags', ['path', 'tag']],
  ['checkboxes', ['path', 'line', 'text', 'checked', 'heading']],
];

export const mayReadNotes = (sql: string): boolean => noteViews.some(([name]) => sql.toLowerCase().includes(name));
