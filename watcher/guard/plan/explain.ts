// The words of the guard's notices and commit messages. A notice is one line: what, why, and the way out.

import { fateOf } from '../../../schemas/builtin/approval/shapes.ts';
import { builtinTypes } from '../../../schemas/builtin/registry.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { type Fault, type FaultKind, type FaultPlace, faultOf } from '../../../schemas/model/notice.ts';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { type LedgerRecord, ownKeys } from '../../../schemas/model/record.ts';
import {
  type Action,
  asCommand,
  asMaintainer,
  command,
  type Phrase,
  say,
  toRun,
  toRunAll,
  type Wording,
  worded,
} from '../../../schemas/model/remedy.ts';
import { countOf, listOf, oneLine, own, quoted } from '../../../schemas/model/text.ts';
import { isBlank, itemsOf, matchWord } from '../../../schemas/rules/fields.ts';
import { parseField } from '../../../schemas/rules/graduation.ts';
import { nearest } from '../../../schemas/rules/nearest.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import { requestLine } from '../../../schemas/rules/request.ts';
import { type Advisee, actionFor, operationsOpen, unlessHeld } from '../../../schemas/rules/ways.ts';
import { type Asked, type Reading, textOfItem } from '../../formats/format.ts';
import type { Revision } from '../../state/mirror.ts';

/** A line runs in the record's own file, with a worker's rights. It brings no token, which a leased claim asks for. */
const lineCanAsk = ({ id, claim }: LedgerRecord, { op, role, ...action }: Action): boolean =>
  action.id === id && !role && op !== ledgerOps.takeover && (op === 'set' || !claim?.lease_ms);

/** A file's wording: a `do:` line, or a command for what a line cannot ask for. */
const asLine =
  (record: LedgerRecord): Wording =>
  (step) => {
    const { op, needs = [], verb } = step;
    if (!op || !lineCanAsk(record, step)) return asCommand(step);
    const lead = `${verb === 'Try' ? 'Add' : 'add'} ${op === 'set' && needs.length > 0 ? 'a line like' : 'the line'} `;
    return `${verb ? lead : ''}\`${requestLine([step])}\``;
  };

/** A fault as the file of a record shows it. `shown` is for a way out that a file has in a shorter form. */
function inFile(record: LedgerRecord, kind: FaultKind, phrase: Phrase, place: FaultPlace, shown = phrase): Fault {
  return { ...faultOf(kind, phrase, place), message: worded(shown, asLine(record)) };
}

/** Two faults as the one notice that a file has. */
export function together(first: Fault, second: Fault): Fault {
  const phrase = say`${first.remedy?.parts ?? first.message} ${second.remedy?.parts ?? second.message}`;
  const place = { ...first, about: `${first.about} ${second.about}` };
  return { ...faultOf(first.kind, phrase, place), message: `${first.message} ${second.message}` };
}

function askForState(advisee: Advisee, typed: string, isInFile: boolean): Phrase {
  const { type, record } = advisee;
  const { states } = type.definition;
  const exact = matchWord(typed, states);
  const state = exact ?? nearest(typed, states);
  const action = (op: string): Action => actionFor(type, record.id, op);
  const route = (state === undefined ? [] : (type.route(record.status, [state]) ?? [])).map(action);
  const then = ', and after that ';
  const isListed =
    isInFile &&
    route.length > 1 &&
    route.every((step) => lineCanAsk(record, step) && type.regime(step.op).policy !== 'approve');
  const way = isListed ? `add the line \`${requestLine(route)}\`` : toRunAll(route, then, then);
  if (route.length === 0) return operationsOpen(advisee);
  return unlessHeld(advisee, route[0]?.op, say`To ${exact ? 'ask for it' : `make it ${state}`}, ${way}.`);
}

function askFor(advisee: Advisee, key: string, typed: unknown, isInFile: boolean): Phrase {
  const { type, record } = advisee;
  if (key === ownKeys.id || key === ownKeys.rev) return 'Only gradline writes it.';
  if (record.archived) return 'The record is archived, and changes no more.';
  if (key === type.stateKey) return askForState(advisee, String(typed ?? ''), isInFile);
  const field = type.fields.get(key);
  if (!field)
    return type.claimOp && type.operationsFrom(record.status).includes(type.claimOp)
      ? say`It shows who holds the claim: to take it, ${toRun(actionFor(type, record.id, type.claimOp))}.`
      : 'It shows who holds the claim.';
  if (field.fixed) return 'It is fixed at graduation.';
  const value = attempt(() => parseField(type, key, typed));
  const set = toRun({ op: 'set', id: record.id });
  if (value instanceof Problem) return say`${value.sentence} To change it, ${{ ...set, needs: [key] }}.`;
  const items = isBlank(typed) ? [] : itemsOf(value).map(String);
  return say`To ask for it, ${{ ...set, args: { [key]: items.length > 1 ? items : (items[0] ?? '') } }}.`;
}

/** For each key that was typed over: what the ledger has, what was typed, and how to ask for it. `why` it was no request comes first. */
export function directEdit(
  advisee: Advisee,
  typed: Record<string, unknown>,
  { isComing, ...place }: FaultPlace & { isComing?: boolean },
  { why, refusal }: { why?: Phrase; refusal?: Problem } = {},
): Fault {
  const { type, record } = advisee;
  const held = { ...type.valuesOf(record), [ownKeys.id]: record.id, [ownKeys.rev]: record.rev };
  const dropped =
    refusal?.code === 'needs_approval' ? 'is not shown yet' : `${isComing ? 'would not be' : 'was not'} kept`;
  const parts = (isInFile: boolean): Phrase =>
    Object.entries(typed).flatMap(([key, raw], at) => {
      const value = oneLine(itemsOf(own(held, key)).join(', '), 80) || 'empty';
      const undone = isBlank(raw)
        ? why
          ? `its deletion ${dropped}`
          : 'it cannot be deleted here'
        : `${quoted(Array.isArray(raw) ? raw.map(textOfItem).join(', ') : raw)} ${dropped}`;
      const lead = at > 0 ? ' ' : why ? say`${why} ` : '';
      const way = refusal ? '' : say` ${askFor(advisee, key, raw, isInFile)}`;
      return say`${lead}The ledger owns ${key}, which is ${value}, so ${undone}.${way}`;
    });
  const special = type.builtin?.file?.edited(listOf(Object.keys(typed), 'and'));
  const at = { ...place, about: JSON.stringify(typed) };
  return inFile(
    record,
    refusal?.code === 'needs_approval' ? 'awaits_approval' : 'direct_edit',
    special ?? parts(false),
    at,
    special ?? parts(true),
  );
}

const placeOf = ({ text, line }: Asked): FaultPlace => ({ line, about: text });

const maxNamedRevisions = 5;

/** Who did what, oldest first. */
function whoDidWhat(revisions: readonly Revision[]): string {
  const rest = revisions.length - maxNamedRevisions;
  const named = revisions.slice(-maxNamedRevisions).map(({ actor, op }) => `${actor} ran ${op}`);
  return `${listOf(named, 'and')}${rest > 0 ? `, after ${countOf(rest, 'other change')}` : ''}`;
}

export const outdatedEdit = (rev: number, since: readonly Revision[]): string =>
  `it was made on revision ${rev}, and meanwhile ${whoDidWhat(since)}`;

/** `since` are the revisions that its author had not seen. */
export function refusedRequest(
  asked: Asked,
  record: LedgerRecord,
  { code, sentence }: Problem,
  since: readonly Revision[] = [],
): Fault {
  const isWaiting = code === 'needs_approval';
  const now = [record.archived ? 'archived' : record.status, record.claim && `held by ${record.owner}`].filter(Boolean);
  const news =
    since.length > 0
      ? `Meanwhile ${whoDidWhat(since)}${now.length > 0 ? `, and it is now ${now.join(', ')}` : ''}. `
      : '';
  const phrase = say`The request ${quoted(asked.text)} ${isWaiting ? 'has not run yet' : 'was refused'}. ${news}${sentence}`;
  return inFile(record, isWaiting ? 'awaits_approval' : 'refused_request', phrase, placeOf(asked));
}

export function notApproved(request: LedgerRecord, line: number | undefined): Fault {
  const message = `The request ${quoted(request.fields.op)} ${oneLine(fateOf(request), 500)}. Nothing was changed, and you can delete this line.`;
  return faultOf('not_approved', message, { line, about: request.id });
}

export function deliveredRequest(asked: Asked): Fault {
  const message = `The request ${quoted(asked.text)} came with a commit, so it was not run. If you mean it, add the line again once this file is committed.`;
  return faultOf('request_in_commit', message, placeOf(asked));
}

export function unparsedRequest(asked: Asked, { sentence }: Problem): Fault {
  const message = say`The ${ownKeys.request}: line was not run, and the file is not committed while it stands. ${sentence}`;
  return faultOf('unparsed_request', message, placeOf(asked));
}

export function repeatedRequest(asked: Asked, made: readonly Revision[]): Fault {
  const message = `The request ${quoted(asked.text)} was refused as a repeat: ${whoDidWhat(made)} already, as revision ${made.at(-1)?.record.rev}. Your editor saved an older version: reload the file, and delete this line.`;
  return faultOf('repeated_request', message, placeOf(asked));
}

export function requestInDraft({ line }: Asked, type: RecordType): Fault {
  const message = `A ${ownKeys.request}: line needs a record, and this is a draft; it is not committed while the line stands. Remove it, or set ${type.definition.line.field}${type.stateKey ? ` to ${listOf(type.entry)}` : ''}.`;
  return faultOf('request_in_draft', message, { line });
}

export function duplicate(
  record: Pick<LedgerRecord, 'id'>,
  original: string,
  { id, line }: Reading['stamp'],
  type: RecordType,
  isKnownByTitle = false,
): Fault {
  const isStamped = id !== undefined;
  const steps = [
    isStamped && `delete its ${ownKeys.id} and ${ownKeys.rev} lines`,
    isKnownByTitle && !type.definition.key && 'give it another title',
    type.definition.key && `give it its own ${type.definition.key}`,
    isStamped && type.stateKey && `set ${type.stateKey} to ${listOf(type.entry)}`,
  ].filter((step) => typeof step === 'string');
  const message = `This is a copy of ${original}, which keeps the record ${record.id}. To make it a new record, ${listOf(steps, 'and')}. If it is the same one, carry over what that file lacks, and then remove this file.`;
  return faultOf('duplicate_id', message, { line, about: record.id });
}

export const cycleIn = (key: string): string =>
  `${key} makes a cycle that leads back to this file. Drop one of the dependencies.`;

export const resolution = (path: string, take: 'file' | 'ledger'): Action =>
  asMaintainer(command('resolve', path.replace(/^-/, './-'), '--take', take));

export function unknownRecord(id: string, path: string, line: number): Fault {
  const message = say`The ledger has no record ${quoted(id)}, so this file is not guarded. To adopt it as it is, ${toRun(resolution(path, 'file'))}; to start it afresh, ${toRun(resolution(path, 'ledger'))}.`;
  return faultOf('unknown_record', message, { line, about: id });
}

export function unknownRevision({ id, type }: LedgerRecord, path: string, rev: number, isLost: boolean): Phrase {
  const cause = isLost
    ? 'which the ledger no longer has: it was restored, or has gone backwards'
    : 'which this ledger never made: Git brought it, perhaps from a clone with a ledger of its own';
  const keep = builtinTypes.has(type) ? '' : say`To keep its values, ${toRun(resolution(path, 'file'))}. `;
  return say`It shows revision ${rev} of ${id}, ${cause}. The file is left as it is. ${keep}To go on with the ledger's (${command('show', id)}), ${toRun(resolution(path, 'ledger'))}.`;
}

export const staleFile = (record: LedgerRecord): Phrase =>
  say`Git brought an older version: ${record.id} is at revision ${record.rev}${record.status ? `, ${record.status}` : ''}. Save the file or run ${command('sync')} to refresh it.`;

export const unsavedInEditor = ({ id, rev }: LedgerRecord): string =>
  `An editor has unsaved changes to it, so it does not show revision ${rev} of ${id} yet. Save the file or close it, and it follows.`;

/** Only its holder or a maintainer can archive a claimed record. */
const archiving = ({ id, claim }: LedgerRecord): Action => ({
  op: 'archive',
  id,
  role: claim ? 'maintainer' : undefined,
});

export function restoredFile(record: LedgerRecord): Fault {
  const { type, claim, owner } = record;
  const cause = claim ? `${owner} holds its record` : 'its record is live';
  const line = claim ? '' : `add the line \`${ownKeys.request}: archive\` or `;
  const message = say`This file was deleted and has been restored, because ${cause}. To keep it, delete its ${ownKeys.notice} line. To be rid of it, ${line}run ${archiving(record)}; then delete it.`;
  return faultOf('deleted_file', builtinTypes.get(type)?.file?.restored ?? message);
}

export function missingFile(record: LedgerRecord): Fault {
  const { id, type } = record;
  const ending = builtinTypes.get(type)?.file
    ? ''
    : say` Only if the file is gone for good and nobody wants the work, ${toRun(archiving(record))}.`;
  const message = say`${id} has no file in this work tree. It may be on another branch, or in a clone that has yet to share it, and then it comes by a pull or a sync.${ending}`;
  return faultOf('missing_file', message);
}

/** One revision in words, for a commit message or the terminal. */
export function deed({ op, actor, record }: Revision, path: string): string {
  const state = record.status === null || op === 'set' || op === 'archive' ? '' : `${record.status}, `;
  return `${op.charAt(0).toUpperCase()}${op.slice(1)} ${path} (${state}by ${actor})`;
}
