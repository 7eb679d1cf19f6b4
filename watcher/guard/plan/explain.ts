// The words of the guard's notices and commit messages. A notice is one line: what, why, and the way out.
import { builtinTypes } from '../../../schemas/builtin/registry.ts';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { type LedgerRecord, ownKeys } from '../../../schemas/model/record.ts';
import { listOf, oneLine, own, quoted, shellWord } from '../../../schemas/model/text.ts';
import { isBlank, itemsOf, matchWord } from '../../../schemas/rules/fields.ts';
import { parseField } from '../../../schemas/rules/graduation.ts';
import { nearest } from '../../../schemas/rules/nearest.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import { spellArg } from '../../../schemas/rules/request.ts';
import type { Revision } from '../../state/mirror.ts';

export function sentence({ message, hint }: Problem): string {
  return `${message} ${hint.startsWith('gradline ') ? `Try \`${hint}\`.` : hint}`;
}

function requestLine(type: RecordType, op: string): string {
  const required = type.operations.get(op)?.requires ?? [];
  return `\`${[`${ownKeys.request}: ${op}`, ...required.map((name) => `${name}=…`)].join(' ')}\``;
}

function askForState(type: RecordType, record: LedgerRecord, typed: string): string {
  const { states } = type.definition;
  const exact = matchWord(typed, states);
  const state = exact ?? nearest(typed, states);
  const lines = (state === undefined ? [] : (type.route(record.status, [state]) ?? [])).map((op) =>
    requestLine(type, op),
  );
  if (lines.length > 0)
    return `To ${exact ? 'ask for it' : `make it ${state}`}, add the line ${lines.join(', and after that ')}.`;
  const possible = type.operationsFrom(record.status).map((op) => requestLine(type, op));
  return possible.length > 0
    ? `From ${record.status} you can add the line ${listOf(possible)}.`
    : `Nothing leaves ${record.status}.`;
}

function askFor(type: RecordType, record: LedgerRecord, key: string, typed: unknown): string {
  if (key === ownKeys.id || key === ownKeys.rev) return 'Only gradline writes it.';
  if (record.archived) return 'The record is archived, and changes no more.';
  if (key === type.stateKey) return askForState(type, record, String(typed ?? ''));
  const field = type.fields.get(key);
  if (!field)
    return type.claimOp
      ? `It shows who holds the claim: to take it, add the line ${requestLine(type, type.claimOp)}.`
      : 'It shows who holds the claim.';
  if (field.fixed) return 'It is fixed at graduation.';
  const value = attempt(() => parseField(type, key, typed));
  if (value instanceof Problem)
    return `${sentence(value)} To change it, add a line like \`${ownKeys.request}: set ${spellArg(key, '…')}\`.`;
  return `To ask for it, add the line \`${ownKeys.request}: set ${spellArg(key, isBlank(typed) ? null : value)}\`.`;
}

/** For each key that was typed over: what the ledger has, what was typed, and how to ask for it. */
export function directEdit(type: RecordType, record: LedgerRecord, typed: Record<string, unknown>): string {
  if (type.builtin?.file) return type.builtin.file.edited(listOf(Object.keys(typed), 'and'));
  const held = { ...type.valuesOf(record), [ownKeys.id]: record.id, [ownKeys.rev]: record.rev };
  const parts = Object.entries(typed).map(([key, raw]) => {
    const value = oneLine(itemsOf(own(held, key)).join(', '), 80) || 'empty';
    const undone = isBlank(raw) ? 'it cannot be deleted here' : `${quoted(raw)} was not kept`;
    return `The ledger owns ${key}, which is ${value}, so ${undone}. ${askFor(type, record, key, raw)}`;
  });
  return parts.join(' ');
}

export function refusedRequest(text: string, problem: Problem): string {
  // In a file, the next step is another line, not a command.
  const step = /^gradline (?:do \S+ (\S+)|(claim|complete|fail|release) \S+)(.*)$/.exec(problem.hint);
  const isForMaintainer = problem.hint.includes('--as maintainer');
  const asLine =
    step &&
    !isForMaintainer &&
    `Add the line \`${ownKeys.request}: ${step[1] ?? step[2]}${step[3]?.replace('--reason ', 'reason=')}\`.`;
  return `The request ${quoted(text)} ${problem.code === 'needs_approval' ? 'has not run yet' : 'was refused'}. ${asLine ? `${problem.message} ${asLine}` : sentence(problem)}`;
}

export const deliveredRequest = (text: string): string =>
  `The request ${quoted(text)} came with a commit, so it was not run. If you mean it, add the line again once this file is committed.`;

export const unparsedRequest = (problem: Problem): string =>
  `The ${ownKeys.request}: line was not run, and the file is not committed while it stands. ${sentence(problem)}`;

export const requestInDraft = (type: RecordType): string =>
  `A ${ownKeys.request}: line needs a record, and this is a draft; it is not committed while the line stands. Remove it, or set ${type.definition.line.field}${type.stateKey ? ` to ${listOf(type.entry)}` : ''}.`;

export function duplicate(
  record: LedgerRecord,
  original: string,
  isStamped: boolean,
  type: RecordType | undefined,
): string {
  const steps = [
    isStamped ? `delete its ${ownKeys.id} and ${ownKeys.rev} lines` : !type?.definition.key && 'give it another title',
    type?.definition.key && `give it its own ${type.definition.key}`,
    isStamped && type?.stateKey && `set ${type.stateKey} to ${listOf(type.entry)}`,
  ].filter((step) => typeof step === 'string');
  return `This is a copy of ${original}, which keeps the record ${record.id}. To make it a new record, ${listOf(steps, 'and')}.`;
}

export const unknownRecord = (id: string): string =>
  `The ledger has no record ${quoted(id)}, so this file is not guarded. To make it a new record, delete its ${ownKeys.id} and ${ownKeys.rev} lines.`;

export const lostRevision = (record: LedgerRecord, rev: number): string =>
  `It shows revision ${rev} of ${record.id}, which the ledger no longer has: it was restored, or has gone backwards. The file is left as it is. ` +
  `Repeat the lost operations (\`gradline show ${shellWord(record.id)}\`), or delete the ${ownKeys.rev} line to take the ledger's values.`;

export const staleFile = (record: LedgerRecord): string =>
  `Git brought an older version: ${record.id} is at revision ${record.rev}${record.status ? `, ${record.status}` : ''}. Save the file or run \`gradline sync\` to refresh it.`;

export const restoredFile = (record: LedgerRecord): string =>
  builtinTypes.get(record.type)?.file?.restored ??
  `This file was deleted and has been restored, because its record is live. To be rid of it, add the line \`${ownKeys.request}: archive\` or run \`gradline archive ${shellWord(record.id)}\`; then delete it.`;

export const missingFile = (record: LedgerRecord): string =>
  `${record.id} has no file in this work tree; it may be on another branch, or not pulled yet. The record stays${builtinTypes.get(record.type)?.file ? '' : ` until \`gradline archive ${shellWord(record.id)}\``}.`;

/** One revision in words, for a commit message or the terminal. */
export function deed({ op, actor, record }: Revision, path: string): string {
  const state = record.status === null || op === 'set' || op === 'archive' ? '' : `${record.status}, `;
  return `${op.charAt(0).toUpperCase()}${op.slice(1)} ${path} (${state}by ${actor})`;
}

export const repeatedRequest = (text: string, { op, actor, record }: Revision): string =>
  `The request ${quoted(text)} was refused as a repeat: ${actor} ran ${op} already, as revision ${record.rev}. Your editor saved an older version; reload the file.`;
