// Ranks texts that need not have all the words. BM25 picks candidates from the index, which are then read: words that
// stand together, in one passage, say more than words that are scattered.
import type { Database } from '../../system/database.ts';
import { cuesOf } from './cues.ts';
import { densest, type Finder, finderOf, nearnessOf, type Occurrence, type Weighed } from './occurrences.ts';

const leastCandidates = 30;
/** BM25 takes time for each text that has a cue, so the commonest cues are left to the reading. */
const maxPostings = 12_000;
const maxCounted = 1000;
const passageCharacters = 600;
const shares = { nearness: 0.5, passage: 0.3 };

/** Texts whose words are in the FTS5 table `words` of `db`. */
export interface Corpus<Item> {
  db: Database;
  size: number;
  lastId: number;
  /** The best for an expression, each with its BM25 score, which is positive. */
  best(match: string, count: number): (Item & { score: number })[];
  textOf(item: Item): string;
}

export interface Read {
  score: number;
  text: string;
  found: Occurrence[];
}

/** What a passage or a whole text gains from where its words stand. */
export const closenessOf = (found: readonly Occurrence[]): number =>
  shares.nearness * nearnessOf(found) + shares.passage * densest(found, passageCharacters).weight;

/** How many texts have a cue. Of a common one, the first so many tell enough. */
function textsWith(db: Database, match: string, lastId: number): number {
  const sql = 'SELECT count(*), max(rowid) FROM (SELECT rowid FROM words(?) LIMIT ?)';
  const [[count, reached] = [0, 0]] = db.rows<[number, number]>(sql, match, maxCounted);
  return count < maxCounted ? count : (count * lastId) / reached;
}

/** The cues that some text has, rarest first. */
function weigh({ db, size, lastId }: Corpus<unknown>, question: string): (Weighed & { texts: number })[] {
  return cuesOf(question)
    .flatMap((cue) => {
      const texts = Math.min(size, textsWith(db, cue.match, lastId));
      return texts > 0 ? [{ ...cue, texts, weight: Math.log(1 + (size - texts + 0.5) / (texts + 0.5)) }] : [];
    })
    .sort((a, b) => a.texts - b.texts);
}

/** At least `count` texts if there are as many, best first. */
export function rank<Item>(
  corpus: Corpus<Item>,
  question: string,
  count: number,
): { ranked: (Item & Read)[]; find: Finder } {
  const cues = weigh(corpus, question);
  const find = finderOf(cues);
  let postings = 0;
  const picking = cues.filter(({ texts }, at) => {
    postings += texts;
    return at === 0 || postings <= maxPostings;
  });
  const match = picking.map((cue) => cue.match).join(' OR ');
  const ranked = (match ? corpus.best(match, Math.max(count, leastCandidates)) : []).flatMap((item) => {
    const text = corpus.textOf(item);
    const found = find(text);
    // It may only have had another word that begins alike.
    return found.length > 0 ? [{ ...item, text, found, score: item.score + closenessOf(found) }] : [];
  });
  return { ranked: ranked.sort((a, b) => b.score - a.score), find };
}
