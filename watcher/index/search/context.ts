// The passages that answer a question best, within a budget.
import type { InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import { tokensIn } from '../../../schemas/model/tokens.ts';
import { bodyStartOf } from '../../formats/head.ts';
import { lineCounter } from '../../formats/lines.ts';
import { passagesOf } from '../../markdown/passages.ts';
import type { Doc } from '../graph.ts';
import { toIndexed } from '../words.ts';
import { corpusOf, inFile, type Notes } from './notes.ts';
import type { Occurrence, Weighed } from './occurrences.ts';
import { closenessOf, type Read, rank } from './rank.ts';

type Item = OutputOf<'context'>['items'][number];
type Candidate = { item: Item; doc: Doc; score: number };

const passageTokens = 300;
const tokensPerNote = 150;
const maxNotes = 200;
/** A passage that scores under this share of the best would only fill space. */
const leastShare = 0.25;
/** What a compiled page gains, and what a source loses when a page that was compiled from it answers too. */
const preference = 1.3;
const repeatShare = 0.7;

/** BM25 for texts of about one length. */
function matchOf(found: readonly Occurrence[]): number {
  const counts = new Map<Weighed, number>();
  for (const { cue } of found) counts.set(cue, (counts.get(cue) ?? 0) + 1);
  return [...counts].reduce((sum, [{ weight }, count]) => sum + (weight * 2.2 * count) / (count + 1.2), 0);
}

function candidatesIn(doc: Doc & Read, maxTokens: number): Candidate[] {
  const { text, found } = inFile(doc);
  const lineOf = lineCounter(text);
  // The link from a PDF's note to its file answers nothing.
  const passages = passagesOf(text, bodyStartOf(text), maxTokens).filter(
    ({ start, end }) => !/^\[The original\]\(\S*\)$/.test(text.slice(start, end)),
  );
  const within = passages.map(({ start, end }) => found.filter((one) => one.start >= start && one.start < end));
  // A note that matches by its title or its properties alone is shown by its opening.
  const hasAny = within.some((some) => some.length > 0);
  return passages.flatMap(({ heading, start, end }, at) => {
    const some = within[at] ?? [];
    if (hasAny ? some.length === 0 : at > 0) return [];
    const lines = { line: lineOf(start), end_line: lineOf(end) };
    const item = { path: doc.path, title: doc.title, heading, ...lines, text: text.slice(start, end) };
    return [{ item, doc, score: matchOf(some) + closenessOf(some) + doc.score / 2 }];
  });
}

/** Each run of three words. */
function runsIn(text: string): string[] {
  const words = toIndexed(text).match(/[a-z0-9\u0080-\uffff]+/g) ?? [];
  return words.length < 3 ? [words.join(' ')] : words.slice(2).map((_, at) => words.slice(at, at + 3).join(' '));
}

/** `staleAmong` says which of some compiled pages are behind a source. */
export async function context(
  notes: Notes,
  input: InputOf<'context'>,
  staleAmong: (pages: number[]) => Promise<string[]>,
): Promise<OutputOf<'context'>> {
  const budget = input.tokens;
  const { ranked } = rank(corpusOf(notes, input), input.text, Math.min(maxNotes, Math.ceil(budget / tokensPerNote)));
  const worthy = ranked.filter(
    ({ score, layer }) => (layer !== 'templates' || input.layer) && score >= leastShare * (ranked[0]?.score ?? 0),
  );
  const pages = worthy.filter(({ layer }) => layer === 'compiled');
  const stale = await staleAmong(pages.map(({ id }) => id));
  const current = pages.filter(({ path }) => !stale.includes(path)).map(({ id }) => id);
  const sql = 'SELECT cited FROM citations WHERE page IN (SELECT value FROM json_each(?))';
  const cited = notes.db.column<number>(sql, JSON.stringify(current));
  const favour = ({ id, layer, path }: Doc): number =>
    current.includes(id)
      ? preference
      : stale.includes(path) || (layer === 'raw' && cited.includes(id))
        ? 1 / preference
        : 1;
  const candidates = worthy
    .flatMap((doc) => candidatesIn(doc, Math.min(passageTokens, budget / 2)))
    .map((one) => ({ ...one, score: one.score * favour(one.doc) }))
    .sort((a, b) => b.score - a.score);

  const items: Item[] = [];
  const said = new Set<string>();
  let tokens = 0;
  for (const { item, score } of candidates) {
    if (score < leastShare * (candidates[0]?.score ?? 0)) break;
    const cost = tokensIn(`${item.path}:${item.line}-${item.end_line} ${item.title} ${item.heading}\n${item.text}`);
    const runs = tokens + cost <= budget ? runsIn(item.text) : [];
    if (runs.filter((run) => said.has(run)).length >= repeatShare * runs.length) continue;
    for (const run of runs) said.add(run);
    items.push(stale.includes(item.path) ? { ...item, stale: true } : item);
    tokens += cost;
  }
  return { items, tokens };
}
