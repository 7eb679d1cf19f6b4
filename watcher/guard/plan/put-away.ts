// Other tools end a task by putting its file away. Backlog.md moves it to `archive/` or `drafts/`, takes it out of the
// dependencies of other tasks, and may give its id to the next one. Each of the first two asks for an operation.
import type { CommandOf } from '../../../schemas/api/command.ts';
import { type Fault, faultOf } from '../../../schemas/model/notice.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { asMaintainer, say, toRun } from '../../../schemas/model/remedy.ts';
import { foldCase, own } from '../../../schemas/model/text.ts';
import type { TypeDefinition } from '../../../schemas/model/type.ts';
import { itemsOf } from '../../../schemas/rules/fields.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import type { Reading } from '../../formats/format.ts';
import { folderOf } from '../../tree/paths.ts';
import { holderOf } from './identify.ts';
import type { FileValues } from './values.ts';
import type { View } from './view.ts';

const archiveName = /^_?(archived?|archives|trash|归档)$/i;
const draftsName = /^_?(drafts?|草稿)$/i;

const folderLike = (name: RegExp, path: string): string | undefined =>
  folderOf(path)
    .split('/')
    .find((step) => name.test(step));

/** Whether a move can archive any record of a type. */
export const hasShelves = ({ key, files }: TypeDefinition): boolean =>
  key !== undefined || files.some((glob) => glob.startsWith('!'));

/** Archiving retires a record, so only the folders of a type that was adopted from another tool, or leaves them out, ask for it. */
function isShelf(name: RegExp, path: string, { definition: { key, files } }: RecordType, { scope }: View): boolean {
  const folder = folderLike(name, path);
  if (folder === undefined || scope.typeOf(path)) return false;
  return key !== undefined || files.some((glob) => glob.startsWith('!') && glob.includes(folder));
}

export const isArchivedAt = (path: string, type: RecordType, view: View): boolean =>
  isShelf(archiveName, path, type, view);

/** Where a task may turn up that was put away by a tool which drops its stamp. */
export const isPutAwayAt = (path: string, type: RecordType, view: View): boolean =>
  isArchivedAt(path, type, view) || isShelf(draftsName, path, type, view);

/** While somebody holds the record, it is not handed out, and theirs to end. */
export const archiving = ({ id, rev, archived, claim }: LedgerRecord): CommandOf<'operate'> | undefined =>
  archived || claim ? undefined : { kind: 'operate', id, if_rev: rev, op: 'archive', args: {} };

/** The `set` that an edit amounts to, if all that it did was to drop references to tasks that were put away. */
function dropping(
  type: RecordType,
  record: LedgerRecord,
  values: FileValues,
  edits: readonly string[],
  view: View,
): CommandOf<'operate'> | undefined {
  const isGone = (id: string): boolean => {
    const other = view.mirror.record(id);
    const holder = other && holderOf(other, view);
    return other !== undefined && (other.archived || holder === undefined || isPutAwayAt(holder, type, view));
  };
  if (
    edits.length === 0 ||
    type.definition.key === undefined ||
    edits.some((key) => type.fields.get(key)?.type !== 'ref')
  )
    return undefined;
  const args = Object.fromEntries(
    edits.map((key) => [
      key,
      itemsOf(own(record.fields, key)).filter((id) => !isGone(String(id)) || values.names(key, String(id))),
    ]),
  );
  const left = values.differences(type, { ...record, fields: { ...record.fields, ...args } });
  return edits.some((key) => left.includes(key))
    ? undefined
    : { kind: 'operate', id: record.id, if_rev: record.rev, op: 'set', args };
}

/** The operation that another tool has asked for by what it did to a record's file. */
export function impliedBy(
  type: RecordType,
  record: LedgerRecord,
  values: FileValues,
  edits: readonly string[],
  view: View,
): CommandOf<'operate'> | undefined {
  if (type.isBuiltin || record.archived) return undefined;
  return isArchivedAt(values.path, type, view) ? archiving(record) : dropping(type, record, values, edits, view);
}

/** Says that a task which looks archived is not. */
export function notArchived(
  type: RecordType,
  record: LedgerRecord,
  path: string,
  reading: Reading,
  view: View,
): Fault | undefined {
  if (record.archived || !type.claimOp) return undefined;
  const archive = { op: 'archive', id: record.id };
  if (record.claim && isArchivedAt(path, type, view))
    return faultOf(
      'not_archived',
      say`It was put away while ${record.owner ?? ''} holds it, and is archived once that claim ends. To end it now, ${toRun(asMaintainer(archive))}.`,
    );
  const tags = reading.cell('tags');
  const isTagged = [tags?.raw].flat().some((tag) => foldCase(String(tag)) === 'archived');
  const isMoved =
    folderLike(archiveName, path) !== undefined && folderLike(archiveName, record.origin ?? '') === undefined;
  if (record.claim || !(isTagged || isMoved) || !type.operationsFrom(record.status).includes(type.claimOp))
    return undefined;
  const message = say`It ${isTagged ? 'has the tag archived' : 'is in an archive folder'}, but its record is live and can be claimed. To end that, ${toRun(archive)}.`;
  return faultOf('not_archived', message, { line: isTagged ? tags?.line : 1 });
}
