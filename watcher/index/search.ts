import type { InputOf, OutputOf } from '../../schemas/api/calls.ts';
import { foldCase, foldWord } from '../../schemas/model/text.ts';
import { readLegible } from '../formats/content.ts';
import { headOf } from '../formats/head.ts';
import type { Mirror } from '../state/mirror.ts';
import type { Database } from '../system/database.ts';
import type { Tree } from '../tree/tree.ts';
import type { Doc } from './graph.ts';
import { snipper } from './snippet.ts';
import { parseQuery, toMatchExpression } from './words.ts';

/** A match in a title, name or alias counts most, then one in a heading or tag. */
const rank = 'bm25(words, 12, 4, 1)';

/** Below this many notes, ranking every match is quick. */
const sampleNotes = 1000;

/**
 * Whether most notes match. BM25 gives such words no weight, yet would take long to rank them all. A look at the first
 * notes rules most queries out at little cost.
 */
function isCommon(db: Database, match: string): boolean {
  const isMostOf = (count: number, lastId: number): boolean =>
    db.get('SELECT 1 FROM words(?) WHERE rowid <= CAST(? AS INTEGER) LIMIT 1 OFFSET ?', match, lastId, count >> 1) !==
    undefined;
  const [sampleEnd] = db.column<number>('SELECT id FROM worded ORDER BY id LIMIT 1 OFFSET ?', sampleNotes);
  if (sampleEnd === undefined || !isMostOf(sampleNotes, sampleEnd)) return false;
  return isMostOf(db.column<number>('SELECT count(*) FROM worded')[0] ?? 0, Number.MAX_SAFE_INTEGER);
}

/** The best `count` matches. For common words: those with them in a title, heading or tag, then the rest unranked. */
function bestIds(db: Database, match: string, count: number): number[] {
  const ranked = (expression: string): number[] =>
    db.column<number>(`SELECT rowid FROM words(?) ORDER BY ${rank}, rowid LIMIT ?`, expression, count);
  if (!isCommon(db, match)) return ranked(match);
  const prominent = ranked(`{title outline}: (${match})`);
  const rest = db.column<number>('SELECT rowid FROM words(?) LIMIT ?', match, count);
  return [...new Set([...prominent, ...rest])].slice(0, count);
}

export function search(db: Database, tree: Tree, mirror: Mirror, input: InputOf<'search'>): OutputOf<'search'> {
  const { text, layer, tag, path, status, limit } = input;
  const terms = parseQuery(text);
  const folder = path?.replace(/^\.(\/|$)|\/+$/g, '') || undefined;
  const filters = [
    layer && 'layer = @layer',
    tag && "id IN (SELECT doc FROM tags WHERE tag = @tag OR (tag > @tag || '/' AND tag < @tag || '0'))",
    folder &&
      (/[*?]/.test(folder)
        ? 'path GLOB @folder'
        : "(path = @folder OR (path > @folder || '/' AND path < @folder || '0'))"),
    // The ledger knows a record's state better than its file does.
    status && 'iif(stamp IS NULL OR @ids IS NULL, status = @status, stamp IN (SELECT value FROM json_each(@ids)))',
  ].filter(Boolean);
  if (terms.length === 0 && (filters.length === 0 || text.trim() !== '')) return { items: [], next: null };

  const offset = Number(input.cursor ?? 0);
  const page = 'LIMIT @limit OFFSET @offset';
  const sql =
    terms.length === 0
      ? `SELECT * FROM docs WHERE hash IS NOT NULL AND ${filters.join(' AND ')} ORDER BY path ${page}`
      : filters.length === 0
        ? 'SELECT docs.* FROM json_each(@best) best CROSS JOIN docs ON docs.id = best.value ORDER BY best.key'
        : `SELECT docs.* FROM words(@match) CROSS JOIN docs ON id = words.rowid WHERE ${filters.join(' AND ')} ORDER BY ${rank}, id ${page}`;
  const match = toMatchExpression(terms);
  const docs = db.all<Doc>(sql, {
    match,
    best: filters.length === 0 ? JSON.stringify(bestIds(db, match, offset + limit + 1).slice(offset)) : null,
    layer,
    folder,
    tag: tag && foldCase(tag.replace(/^#/, '')),
    status: status && foldWord(status),
    ids: status && mirror.rules ? JSON.stringify(mirror.idsInState(status)) : null,
    limit: limit + 1,
    offset,
  });
  const snip = snipper(terms);
  const items = docs.slice(0, limit).map((doc) => {
    const content = readLegible(tree, doc.path) ?? '';
    const { bodyStart } = headOf(content);
    // A heading that opens the note is its title, which is shown anyway.
    const from = bodyStart + (/^\s*(# .*\s*)?/.exec(content.slice(bodyStart, bodyStart + 500))?.[0].length ?? 0);
    return { path: doc.path, title: doc.title, layer: doc.layer ?? '', ...snip(content, from) };
  });
  return { items, next: docs.length > limit ? String(offset + limit) : null };
}
