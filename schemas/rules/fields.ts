import { Problem } from '../model/problem.ts';
import type { Phrase } from '../model/remedy.ts';
import { foldWord, listOf, own, quoted } from '../model/text.ts';
import type { Field, Scalar, Value } from '../model/type.ts';
import { readDate, readDateTime } from './dates.ts';
import { suggestion } from './nearest.ts';

const booleans: Record<string, boolean> = {
  true: true,
  yes: true,
  on: true,
  是: true,
  false: false,
  no: false,
  off: false,
  否: false,
};

export function invalidValue(field: string, detail: string, hint: Phrase): Problem {
  return new Problem('invalid_value', detail, hint, { field });
}

/** The spelling in `choices` of what someone typed. */
export function matchWord(typed: string, choices: readonly string[]): string | undefined {
  if (choices.includes(typed)) return typed;
  const word = foldWord(typed);
  return choices.find((choice) => foldWord(choice) === word);
}

/** Splits `a, b` or `[a, b]` at the commas that are outside wikilinks. */
export function splitList(text: string): string[] {
  const trimmed = text.trim();
  const isBracketed = /^\[(?!\[[^[]).*\]$/s.test(trimmed);
  const items = (isBracketed ? trimmed.slice(1, -1) : trimmed).match(/(?:\[\[[^[\]]*\]\]|[^,，、])+/g) ?? [];
  return items.map((item) => item.trim()).filter(Boolean);
}

function parseScalar(name: string, field: Field, raw: unknown): Scalar {
  const refuse = (what: string, hint: string, aside = ''): Problem =>
    invalidValue(name, `${name} cannot be ${quoted(raw)}: ${what}.${aside}`, hint);
  if (typeof raw === 'object') throw refuse(`it takes a plain ${field.type}`, 'Give one value, with no nesting.');
  const text = String(raw).trim();
  if (!text.isWellFormed() || text.includes('\0')) throw refuse('that is not text', 'Remove the stray characters.');
  switch (field.type) {
    case 'string':
    case 'ref':
      return text.replace(/\r\n?/g, '\n');
    case 'enum': {
      const choices = field.values ?? [];
      const choice = matchWord(text, choices);
      if (choice !== undefined) return choice;
      throw refuse('there is no such value', `Use ${listOf(choices)}.`, suggestion(text, choices));
    }
    case 'boolean': {
      const value = own(booleans, foldWord(text));
      if (value === undefined) throw refuse('it is true or false', 'Use true or false.');
      return value;
    }
    case 'integer':
    case 'number': {
      const digits = text.normalize('NFKC').replace(/^−/, '-');
      const value = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(digits) ? Number(digits) + 0 : Number.NaN;
      if (field.type === 'integer' ? Number.isSafeInteger(value) : Number.isFinite(value)) return value;
      throw field.type === 'integer'
        ? refuse('it is a whole number', 'Use digits alone, as in 1200.')
        : refuse('it is a number', 'Use digits and a decimal point, as in 1200.5.');
    }
    case 'date':
    case 'datetime': {
      const reading = field.type === 'date' ? readDate(text) : readDateTime(text);
      if ('value' in reading) return reading.value;
      const hint = `Write the year first, as in ${field.type === 'date' ? '2026-12-25' : '2026-12-25 14:30'}.`;
      throw refuse(reading.fault === 'ambiguous' ? 'day and month are ambiguous' : `that is not a ${field.type}`, hint);
    }
  }
}

function checkBounds(name: string, field: Field, value: Scalar): void {
  const isText = field.type === 'string';
  const measure = isText ? [...String(value)].length : value;
  const refuse = (what: string): Problem =>
    invalidValue(name, `${name} cannot be ${quoted(value)}: it must ${what}.`, `Give a value that fits.`);
  const unit = isText ? ' characters long' : '';
  if (field.min !== undefined && measure < field.min) throw refuse(`be at least ${field.min}${unit}`);
  if (field.max !== undefined && measure > field.max) throw refuse(`be at most ${field.max}${unit}`);
  if (field.pattern !== undefined && !new RegExp(field.pattern, 'u').test(String(value))) {
    throw refuse(`match ${field.pattern}`);
  }
}

export function isBlank(raw: unknown): boolean {
  if (Array.isArray(raw)) return raw.every(isBlank);
  return raw === undefined || raw === null || (typeof raw === 'string' && raw.trim() === '');
}

/** The value in an item such as `{uid: "[[Note]]"}`, for a field whose `item` names that key. */
export function unwrapped({ item: key }: Field, item: unknown): unknown {
  const isMap = key !== undefined && typeof item === 'object' && item !== null;
  return isMap ? (own(item as Record<string, unknown>, key) ?? item) : item;
}

/** Leads a reference that was adopted although it names no record. The rest is its spelling, and it blocks nothing. */
export const danglingMark = '?';

export const isDangling = (reference: Scalar): boolean => String(reference).startsWith(danglingMark);

/** What a field holds when nothing is given. */
export function defaultValue(name: string, field: Field): Value {
  if (!isBlank(field.default)) return parseValue(name, field, field.default);
  return field.list ? [] : null;
}

/** The canonical value of what someone typed or sent. Throws `invalid_value`. */
export function parseValue(name: string, field: Field, raw: unknown): Value {
  if (isBlank(raw)) {
    const value = defaultValue(name, field);
    if (field.required && isBlank(value)) throw invalidValue(name, `${name} is required.`, `Give ${name} a value.`);
    return value;
  }
  // A comma is ordinary in a string or a date, so only the other kinds split at one.
  const splits = field.list && typeof raw === 'string' && (field.type === 'ref' || field.type === 'enum');
  const items: unknown[] = splits ? splitList(raw) : Array.isArray(raw) ? raw : [raw];
  const values = items
    .map((item) => unwrapped(field, item))
    .filter((item) => !isBlank(item))
    .map((item) => parseScalar(name, field, item));
  for (const value of values) checkBounds(name, field, value);
  if (field.list) return values;
  if (values.length > 1) throw invalidValue(name, `${name} takes one value, not a list.`, 'Keep one of them.');
  return values[0] ?? null;
}

export function itemsOf(value: Value | undefined): Scalar[] {
  if (value === null || value === undefined) return [];
  return Array.isArray(value) ? value : [value];
}

/** Equality of canonical values. References are a set; other lists have an order. */
export function sameValue(field: Field, a: Value | undefined, b: Value | undefined): boolean {
  const comparable = (value: Value | undefined): string => {
    const items = itemsOf(value).map((item) => String(item).normalize('NFC'));
    return JSON.stringify(field.type === 'ref' ? [...new Set(items)].sort() : items);
  };
  return a === b || comparable(a) === comparable(b);
}
