import { foldLetters, isMark, type Term } from './words.ts';

const before = 50;
const length = 180;

export interface Snippet {
  snippet: string;
  line: number;
  /** The offsets in `snippet` of what matched. */
  matches: [number, number][];
}

function foldCharacter(char: string): string {
  const letters = foldLetters(char);
  return letters.length === 1 ? letters : char;
}

/** The text folded as for the index, but character for character, so that offsets carry over. */
function shadowOf(text: string): string {
  return text.replace(/[\u00c0-\u052f\u1e00-\u1fff\uff01-\uff9f]/g, foldCharacter).toLowerCase();
}

function patternFor({ words, isPrefix }: Term): string {
  const letters = words.filter((word) => !isMark(word));
  const spell = (word: string): string => [...word].map((char) => `${char}[\\u0300-\\u036f]*`).join('');
  const isLatin = (word: string | undefined): boolean => /^[a-z0-9]/.test(word ?? '');
  const phrase = letters.map(spell).join('[^a-z0-9\\u00c0-\\u1fff\\u3040-\\ud7ff]{0,8}');
  const tail = isMark(words.at(-1) ?? '')
    ? '[+#]+'
    : isLatin(letters.at(-1))
      ? isPrefix
        ? '[a-z0-9]*'
        : '(?![a-z0-9])'
      : '';
  return phrase && `${isLatin(letters[0]) ? '(?<![a-z0-9])' : ''}${phrase}${tail}`;
}

/** Makes the function that cuts, from a text as it was written, the stretch around the first match after `from`. */
export function snipper(terms: readonly Term[]): (text: string, from: number) => Snippet {
  const pattern = new RegExp(terms.map(patternFor).filter(Boolean).join('|') || '$^', 'g');
  return (text, from) => {
    const shadow = shadowOf(text);
    pattern.lastIndex = from;
    const at = pattern.exec(shadow)?.index ?? (shadow.search(pattern) < 0 ? from : shadow.search(pattern));
    const lineStart = text.lastIndexOf('\n', at - 1) + 1;
    let start = Math.max(at === 0 ? 0 : lineStart, at - before);
    if (start > lineStart) start += /^[a-z0-9]*\s|^[\udc00-\udfff]/i.exec(text.slice(start, at))?.[0].length ?? 0;
    const cut = text.slice(start, start + length).replace(/[\ud800-\udbff]$/, '');
    const snippet = `${start > lineStart ? '…' : ''}${cut.replace(/\s+/g, ' ').trim()}${start + length < text.trimEnd().length ? '…' : ''}`;
    pattern.lastIndex = 0;
    const matches = [...shadowOf(snippet).matchAll(pattern)].map(({ 0: found, index }): [number, number] => [
      index,
      index + found.length,
    ]);
    return { snippet, line: text.slice(0, at).split('\n').length, matches };
  };
}
