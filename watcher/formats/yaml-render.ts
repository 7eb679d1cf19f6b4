import type { Scalar } from '../../schemas/model/type.ts';
import type { Item } from './format.ts';

/** Words that some YAML reader, 1.1 or 1.2, would take for something other than text. */
const lookAlike = /^(null|true|false|yes|no|on|off|y|n|0[xob][\da-f_]+|[\d][\d_.:]*(e[+-]?\d+)?)$/i;
const isoDate = /^\d{4}-\d\d-\d\d(T[\d:.]+Z?)?$/;
const unprintable = /[\p{Cc}\u2028\u2029\ufeff\ufffe\uffff]/gu;

function isPlain(text: string): boolean {
  if (isoDate.test(text)) return true;
  return /^[\p{L}\p{N}]([\p{L}\p{N}\p{M} _./@+()-]*[\p{L}\p{N}\p{M}_.)])?$/u.test(text) && !lookAlike.test(text);
}

/** A scalar as YAML that every reader takes the same way. `quote` is the kind that the old value had. */
export function renderScalar(value: Scalar, quote = ''): string {
  if (typeof value !== 'string') return String(value);
  if (quote === "'" && value.search(unprintable) < 0) return `'${value.replaceAll("'", "''")}'`;
  if (quote !== '"' && isPlain(value)) return value;
  return escapeUnprintable(JSON.stringify(value));
}

/** JSON that YAML readers take as well. */
export function escapeUnprintable(json: string): string {
  return json.replace(unprintable, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The boolean or the number that a word spells, or else the word. */
export function unquoted(word: string): Scalar {
  if (word === 'true' || word === 'false') return word === 'true';
  return /^-?[\d.]+$/.test(word) && String(Number(word)) === word ? Number(word) : word;
}

const yesOrNo = /^(true|false|yes|no|on|off)$/i;

/** A scalar in place of the one that is written `old`: in its quotes, and a bare `yes` or `1` in place of a bare `no` or `2`. */
export function renderInPlaceOf(old: string, value: Scalar): string {
  const text = String(value);
  if (/^["']/.test(old)) return renderScalar(value, old.charAt(0));
  const isNumber = (word: string): boolean => typeof unquoted(word) === 'number';
  return [old, text].every((word) => yesOrNo.test(word)) || [old, text].every(isNumber) ? text : renderScalar(value);
}

export function renderItem(item: Item): string {
  if (typeof item !== 'object') return renderScalar(item);
  const members = Object.entries(item).map(
    ([key, value]) =>
      `${renderScalar(key)}: ${typeof value === 'string' ? renderScalar(value) : JSON.stringify(value)}`,
  );
  return `{${members.join(', ')}}`;
}
