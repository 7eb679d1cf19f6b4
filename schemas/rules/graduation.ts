import type { Problem } from '../model/problem.ts';
import type { LedgerRecord } from '../model/record.ts';
import { foldCase, listOf, own, quoted } from '../model/text.ts';
import type { Value, Values } from '../model/type.ts';
import type { Context } from './decision.ts';
import { invalidValue, isBlank, itemsOf, matchWord, parseValue } from './fields.ts';
import { suggestion } from './nearest.ts';
import { ownerSeparator, type RecordType } from './record-type.ts';

export function noSuchField(type: RecordType, typed: string): Problem {
  const keys = [...type.governed.keys()];
  return invalidValue(
    typed,
    `${quoted(typed)} is not a field of ${type.name}.${suggestion(typed, keys)}`,
    `Its fields are ${listOf(keys, 'and')}. Any other key is free: edit it in the file.`,
  );
}

/** Values keyed as the type spells its keys. Throws for a key that the ledger does not own. */
export function byGovernedKey(type: RecordType, given: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(given).map(([typed, raw]) => {
      const key = type.governedKey(typed);
      if (key === undefined) throw noSuchField(type, typed);
      return [key, raw];
    }),
  );
}

/** Parses one of `type.fields`. The line's own field cannot go back to a draft's value. */
export function parseField(type: RecordType, name: string, raw: unknown): Value {
  const value = parseValue(name, type.fields.get(name) ?? { type: 'string' }, raw);
  if (name === type.definition.line.field && !type.crosses(value)) {
    throw invalidValue(name, `${name} cannot be ${quoted(raw)}: that marks a draft.`, 'Give it another value.');
  }
  return value;
}

function entryState(type: RecordType, key: string, raw: unknown, isAdopted: boolean): string {
  const { states, line } = type.definition;
  const typed: unknown = Array.isArray(raw) && raw.length === 1 ? raw[0] : raw;
  const state = matchWord(String(typed), states);
  if (state !== undefined && (isAdopted || type.entry.includes(state))) return state;
  const drafts = line.unless.length > 0 ? `; ${listOf(line.unless)} keeps it a draft` : '';
  const hint = isAdopted ? `Use ${listOf(states)}.` : `Only ${listOf(type.entry)} enters the ledger${drafts}.`;
  if (isBlank(typed)) throw invalidValue(key, `${key} is required.`, hint);
  if (state !== undefined) throw invalidValue(key, `A new ${type.name} cannot start as ${quoted(typed)}.`, hint);
  if (!type.crosses(typed))
    throw invalidValue(key, `${quoted(typed)} marks a draft, which has no record.`, `Use ${listOf(type.entry)}.`);
  const guess = suggestion(String(typed), [...states, ...line.unless]);
  throw invalidValue(key, `${key} cannot be ${quoted(typed)}: there is no such state.${guess}`, hint);
}

/** The values with which a record may begin. One that is adopted comes as it is. Throws `invalid_value`. */
export function admit(
  type: RecordType,
  given: Record<string, unknown>,
  { isAdopted = false } = {},
): Pick<LedgerRecord, 'status' | 'owner' | 'fields'> {
  const values = byGovernedKey(type, given);
  const status = type.stateKey ? entryState(type, type.stateKey, own(values, type.stateKey), isAdopted) : null;
  const { owner, keep_owner } = type.definition;
  const names = owner
    ? itemsOf(parseValue(owner, type.governed.get(owner) ?? { type: 'string' }, own(values, owner)))
    : [];
  if (owner && names.length > 0 && !isAdopted && !keep_owner) {
    throw invalidValue(
      owner,
      `${owner} shows who holds the claim, so it cannot be given.`,
      'Claim the record instead.',
    );
  }
  const fields: Values = {};
  for (const name of type.fields.keys()) fields[name] = parseField(type, name, own(values, name));
  return { status, owner: names.join(ownerSeparator) || null, fields };
}

export function keyOf(type: RecordType, fields: Values): string | null {
  const value = type.definition.key === undefined ? null : (own(fields, type.definition.key) ?? null);
  return value === null ? null : String(value);
}

/** The values that no other live record of the type may have. */
export function uniqueValues(type: RecordType, record: LedgerRecord): { field: string; value: string }[] {
  if (record.archived) return [];
  return [...type.fields]
    .filter(([, { unique }]) => unique)
    .flatMap(([field]) => {
      const fold = (text: string): string => (field === type.definition.key ? foldCase(text) : text.normalize('NFC'));
      const values = new Set(itemsOf(own(record.fields, field)).map((item) => fold(String(item))));
      return [...values].map((value) => ({ field, value }));
    });
}

/** A record at its first revision. */
export function newRecord(
  { caller, now }: Pick<Context, 'caller' | 'now'>,
  type: RecordType,
  given: Pick<LedgerRecord, 'id' | 'status' | 'fields' | 'title'> &
    Partial<Pick<LedgerRecord, 'path' | 'owner' | 'claim'>>,
): LedgerRecord {
  const { id, status, fields, title, path = null, owner = null, claim = null } = given;
  const at = now.toISOString();
  return {
    id,
    type: type.name,
    rev: 1,
    path,
    title,
    status,
    owner,
    fields,
    created_at: at,
    updated_at: at,
    key: keyOf(type, fields),
    origin: path,
    archived: false,
    claim,
    attempts: 0,
    moved_by: caller.actor,
  };
}
