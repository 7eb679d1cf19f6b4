// The tokeniser. FTS5's own miss a two-character word such as 账本, so text is split here and given to its `ascii`
// tokeniser as words between spaces. In scripts that use no spaces each character is a word, and a query is a phrase.

const unspaced = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\u30fc`;
const single = new RegExp(`[${unspaced}\\p{Extended_Pictographic}]`, 'gu');
const punctuation = /[^\p{ASCII}\p{L}\p{N}\p{M}\p{Extended_Pictographic}\u2021\u2016]/gu;
const accents = /[\u0300-\u036f]|\p{Default_Ignorable_Code_Point}/gu;
const plainLetters: Record<string, string> = { ß: 'ss', ø: 'o', đ: 'd', ł: 'l', æ: 'ae', œ: 'oe', ı: 'i', ς: 'σ' };

/** Words that stand for no letters: the `++` of `c++`, the `#` of `C#`, and a stop between two Chinese characters. */
const marks = { plus: '\u2021', sharp: '\u2021\u2021', stop: '\u2016' };

/** Lower case, with no accents and no full-width or other compatibility forms. */
export function foldLetters(text: string): string {
  return text
    .normalize('NFKD')
    .replace(accents, '')
    .normalize('NFC')
    .toLowerCase()
    .replace(/[ßøđłæœıς]/g, (letter) => plainLetters[letter] ?? letter);
}

function markLanguages(text: string): string {
  if (!text.includes('++') && !text.includes('#')) return text;
  return text.replace(
    /(?:\+\+|#)(?<=[a-z](?:\+\+|#))(?![a-z^])/gi,
    (sign) => ` ${sign === '#' ? marks.sharp : marks.plus} `,
  );
}

/** What a character becomes in the index. `joins` if it may combine with the one before it. */
interface Form {
  bytes: Buffer;
  joins: boolean;
}

const forms = new Map<number, Form>();

function formOf(codePoint: number): Form {
  let form = forms.get(codePoint);
  if (!form) {
    const char = String.fromCodePoint(codePoint);
    const bytes = Buffer.from(foldLetters(char).replace(punctuation, ' ').replace(single, ' $& '));
    form = { bytes, joins: /[\p{M}\u1160-\u11ff\u3131-\u318e\uff03\uff0b\uff9e-\uffdc]/u.test(char) };
    forms.set(codePoint, form);
  }
  return form;
}

const stop: Form = { bytes: Buffer.from(` ${marks.stop} `), joins: false };
const stopsAt = /[、。，；：！？,.;:!?]+(?=\s*[\u3040-\ud7ff])/y;
/** A Chinese character in UTF-8, between two spaces. */
const roomPerCharacter = 5;

/** Text as the index takes it, in UTF-8. ASCII punctuation and case are left to FTS5. */
export function toIndexed(source: string, isComposed = false): Buffer {
  const text = markLanguages(source);
  if (!/[\u0080-\uffff]/.test(text)) return Buffer.from(text, 'latin1');
  // One pass that copies ASCII and Chinese is many times faster than folding a whole note.
  let out = Buffer.allocUnsafe(roomPerCharacter * text.length);
  let length = 0;
  for (let at = 0, previous = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    const mayStop = previous >= 0x3040 && previous <= 0xd7ff;
    previous = unit;
    if (unit >= 0x4e00 && unit <= 0x9fff) {
      out[length++] = 0x20;
      out[length++] = 0xe0 | (unit >> 12);
      out[length++] = 0x80 | ((unit >> 6) & 0x3f);
      out[length++] = 0x80 | (unit & 0x3f);
      out[length++] = 0x20;
    } else if (unit < 0x80 && (!mayStop || unit === 0x20 || unit >= 0x40)) out[length++] = unit;
    else {
      stopsAt.lastIndex = at;
      const codePoint = text.codePointAt(at) as number;
      const { bytes, joins } = mayStop && stopsAt.test(text) ? stop : formOf(codePoint);
      if (joins && !isComposed) return toIndexed(source.normalize('NFKC'), true);
      at = bytes === stop.bytes ? stopsAt.lastIndex - 1 : at + Number(codePoint > 0xffff);
      if (bytes.length > roomPerCharacter && length + bytes.length + roomPerCharacter * (text.length - at) > out.length)
        out = Buffer.concat([out], 2 * out.length + bytes.length);
      for (let index = 0; index < bytes.length; index++) out[length++] = bytes[index] as number;
    }
  }
  return out.subarray(0, length);
}

/** Words that must stand side by side. */
export interface Term {
  words: string[];
  /** The last word may go on, as in `ledg*`. */
  isPrefix: boolean;
}

/** A query is words and "quoted phrases", all of which must be found. Nothing in it is syntax, or can be an error. */
export function parseQuery(query: string): Term[] {
  return (query.match(/["“][^"“”]+["”]|[^\s"“”]+/g) ?? [])
    .map((text) => ({
      words:
        toIndexed(text)
          .toString()
          .toLowerCase()
          .match(/[a-z0-9\u0080-\uffff]+/g) ?? [],
      isPrefix: text.endsWith('*'),
    }))
    .filter(({ words }) => words.length > 0);
}

export function toMatchExpression(terms: readonly Term[]): string {
  return terms.map(({ words, isPrefix }) => `"${words.join(' ')}"${isPrefix ? '*' : ''}`).join(' ');
}

export function isMark(word: string): boolean {
  return Object.values(marks).includes(word);
}
