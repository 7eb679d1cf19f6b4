// A question as the things to look for. The index has words as they were written, so a stem is looked for by how its
// forms begin, and a pair of Chinese characters as a phrase.
import { stem as stemOf } from 'porter2';
import { isMark, isUnspaced, parseQuery, type Term, toMatchExpression } from '../words.ts';

export interface Cue extends Term {
  /** Its expression for FTS5. */
  match: string;
  /** Of the words that begin so, only those with this stem count. */
  stem?: string;
}

const maxCues = 64;
/** A shorter beginning is shared by too many other words. */
const leastPrefix = 4;

const stopWords = new Set(
  `a about above after again all also am an and any anyone are as at be because been before being between both but by can
  could did do does doing during each for from had has have having he her here him his how i if in into is it its just me
  more most much many my no nor not of on once only or other our out over own s same she should so some such t than that
  the their them then there these they this those through to too under until up very was we were what when where which
  while who whom whose why will with would you your`.split(/\s+/),
);

/** Answers seldom have the words that make a sentence a question, so those would count as rare and telling. */
const chineseStopWords =
  /[为為]?什[么麼]|怎[么麼]?[样樣]|怎[么麼]|如何|哪[个個些里裡儿一]?|多少|是否|[请請][问問]|[谁誰吗嗎呢的]/g;

export const cueOf = (term: Term): Cue => ({ ...term, match: toMatchExpression([term]) });
const exactly = (...words: string[]): Cue => cueOf({ words, isPrefix: false });

function inflected(word: string): Cue {
  if (!/^[a-z]{3,}$/.test(word)) return exactly(word);
  const stem = stemOf(word);
  // `studi` also stands for `study`, and `hope` for `hoping`.
  const shared = stem.slice(0, [...stem].findIndex((letter, at) => letter !== word[at]) >>> 0);
  const start = shared.replace(/(?<=..)[eiy]$/, '');
  const cue = { ...cueOf({ words: [start], isPrefix: true }), stem };
  if (start.length >= leastPrefix) return cue;
  const bases = ['', 'e', 'i', 'y', start.slice(-1)].map((letter) => start + letter);
  const forms = bases.flatMap((base) => ['', 's', 'es', 'ed', 'ing'].map((ending) => base + ending));
  const kin = new Set([word, ...forms.filter((form) => stemOf(form) === stem)]);
  return { ...cue, match: [...kin].map((form) => exactly(form).match).join(' OR ') };
}

function cuesIn({ words, isPrefix }: Term): Cue[] {
  return words.flatMap((word, at) => {
    const next = words[at + 1];
    if (isMark(word)) return [];
    if (isUnspaced(word)) return [exactly(word), ...(next && isUnspaced(next) ? [exactly(word, next)] : [])];
    if (next && isMark(next)) return [exactly(word, next)];
    if (isPrefix && !next) return [cueOf({ words: [word], isPrefix })];
    return stopWords.has(word) ? [] : [inflected(word)];
  });
}

export function cuesOf(question: string): Cue[] {
  const cues = parseQuery(question.replace(chineseStopWords, ' ')).flatMap(cuesIn);
  return [...new Map(cues.map((cue) => [cue.stem ?? cue.match, cue])).values()].slice(0, maxCues);
}

/** Whether a word that begins as the cue does is one of its forms. */
export const fits = ({ stem }: Cue, word: string): boolean => stem === undefined || stemOf(word) === stem;
