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
  return text.replace(
    /(?:\+\+|#)(?<=[a-z](?:\+\+|#))(?![a-z^])/gi,
    (sign) => ` ${sign === '#' ? marks.sharp : marks.plus} `,
  );
}

/** Punctuation between Chinese, Japanese or Korean characters, which a phrase must not run across. */
const stops = /(?<=[\u3040-\ud7ff])[、。，；：！？,.;:!?]+(?=\s*[\u3040-\ud7ff])/g;

/** Text as the index takes it. ASCII punctuation is left to FTS5. */
export function toIndexed(text: string): string {
  if (!/\P{ASCII}/u.test(text)) return markLanguages(text.toLowerCase());
  const folded = foldLetters(text.normalize('NFC').replace(stops, ` ${marks.stop} `));
  return markLanguages(folded).replace(punctuation, ' ').replace(single, ' $& ');
}

/** A note's text with its stamp and notice blanked out, so that they are never found and all else stays in its place. */
export const withoutStamp = (text: string, bodyStart: number): string =>
  text.slice(0, bodyStart).replace(/^ledger_\w+:.*/gm, (line) => ' '.repeat(line.length)) + text.slice(bodyStart);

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
      words: toIndexed(text).match(/[a-z0-9\u0080-\uffff]+/g) ?? [],
      isPrefix: text.endsWith('*'),
    }))
    .filter(({ words }) => words.length > 0);
}

export function toMatchExpression(terms: readonly Term[]): string {
  return terms.map(({ words, isPrefix }) => `"${words.join(' ')}"${isPrefix ? '*' : ''}`).join(' ');
}

const unspacedWord = new RegExp(`^[${unspaced}]`, 'u');
export const isUnspaced = (word: string): boolean => unspacedWord.test(word);

export function isMark(word: string): boolean {
  return Object.values(marks).includes(word);
}
