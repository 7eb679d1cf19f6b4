// Where a query's words stand in a text as it was written.
import { foldLetters, isMark, isUnspaced, type Term } from '../words.ts';
import { type Cue, cueOf, fits } from './cues.ts';

/** A cue, with how much it tells. */
export interface Weighed extends Cue {
  weight: number;
}

export interface Occurrence {
  cue: Weighed;
  start: number;
  end: number;
}

export type Finder = (text: string) => Occurrence[];

/** Beyond this many in one text, more of a word change nothing. */
const maxOccurrences = 2000;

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

/** Makes the function that lists all occurrences, in the order of the text. */
export function finderOf(cues: readonly Weighed[]): Finder {
  const patterns = cues.map((cue) => ({ cue, pattern: new RegExp(patternFor(cue) || '$^', 'g') }));
  return (text) => {
    const shadow = shadowOf(text);
    const found: Occurrence[] = [];
    for (const { cue, pattern } of patterns) {
      const last = found.length + maxOccurrences;
      for (const { 0: word, index: start } of shadow.matchAll(pattern))
        if (fits(cue, word) && found.push({ cue, start, end: start + word.length }) === last) break;
    }
    return found.sort((a, b) => a.start - b.start || b.end - a.end);
  };
}

export const finderOfTerms = (terms: readonly Term[]): Finder =>
  finderOf(terms.map((term) => ({ ...cueOf(term), weight: 1 })));

/** The occurrence that begins the stretch of `span` characters with the most weight of different cues, and that weight. */
export function densest(found: readonly Occurrence[], span: number): { first: Occurrence | undefined; weight: number } {
  const counts = new Map<Weighed, number>();
  const best = { first: found[0], weight: 0 };
  let [weight, next] = [0, 0];
  const count = (cue: Weighed, step: 1 | -1): void => {
    const before = counts.get(cue) ?? 0;
    counts.set(cue, before + step);
    if (before === 0 || before + step === 0) weight += step * cue.weight;
  };
  for (const first of found) {
    for (let one = found[next]; one && one.start < first.start + span; one = found[++next]) count(one.cue, 1);
    // Rounding must not prefer a later stretch with the same words.
    if (weight > best.weight + 1e-9) Object.assign(best, { first, weight });
    count(first.cue, -1);
  }
  return best;
}

const maxGap = 30;
const wordLength = 6;

/** How much of the cues' weight stands beside other cues. In Chinese the pairs say that already. */
export function nearnessOf(found: readonly Occurrence[]): number {
  const closeness = new Map<Weighed, number>();
  const spaced = found.filter(({ cue }) => !isUnspaced(cue.words[0] ?? ''));
  for (const [at, { cue, start }] of spaced.entries()) {
    const previous = spaced[at - 1];
    const gap = start - (previous?.end ?? 0);
    if (!previous || previous.cue === cue || gap < 0 || gap > maxGap) continue;
    const share = 1 / (1 + Math.max(0, gap - 1) / wordLength) ** 2;
    for (const one of [previous.cue, cue]) closeness.set(one, (closeness.get(one) ?? 0) + share);
  }
  return [...closeness].reduce((sum, [{ weight }, close]) => sum + (weight * close) / (close + 1), 0);
}
