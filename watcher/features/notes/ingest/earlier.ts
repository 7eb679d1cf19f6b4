// Whether a file is a new version of a source that the raw layer has, and how its note is brought up to date.
import { foldCase } from '../../../../schemas/model/text.ts';
import { readLegible } from '../../../formats/content.ts';
import { frontmatter } from '../../../formats/frontmatter.ts';
import { bodyStartOf, headOf } from '../../../formats/head.ts';
import { toIndexed } from '../../../index/words.ts';
import { isWebAddress, sourceKeyOf, sourceKeys } from '../../../markdown/sources.ts';
import type { Database } from '../../../system/database.ts';
import { stemOf } from '../../../tree/paths.ts';
import type { Tree } from '../../../tree/tree.ts';
import type { Original } from './convert.ts';

export const keyIn = (text: string, key: string): string => String(headOf(text).keys.cell(key)?.raw ?? '');

function pairsIn(text: string): Set<string> {
  const words =
    toIndexed(text.slice(bodyStartOf(text)).replace(/^\s*\[The original\].*/, '')).match(/[a-z0-9\u0080-\uffff]+/g) ??
    [];
  return new Set(words.map((word, at) => `${words[at - 1] ?? ''} ${word}`));
}

/** Whether most of the shorter text is in the other too. */
function areAlike(one: string, other: string): boolean {
  const [fewer, more] = [pairsIn(one), pairsIn(other)].sort((a, b) => a.size - b.size) as [Set<string>, Set<string>];
  return [...fewer].filter((pair) => more.has(pair)).length > fewer.size / 2;
}

/**
 * The note that has an earlier version of this one. A web address names one source. But two chapters may have the source
 * "a book", and two files the name notes.txt, so there the name or the text has to agree as well.
 */
export function earlierVersion(
  db: Database,
  tree: Tree,
  original: Original,
  stem: string,
  note: { text: string; remark?: string },
): string | undefined {
  const source = keyIn(note.text, sourceKeys.source);
  const isNamed = source !== original.name;
  const hasName = (path: string): boolean => foldCase(stemOf(path)) === foldCase(stem);
  const isAlike = (path: string): boolean => !note.remark && areAlike(readLegible(tree, path) ?? '', note.text);
  const paths = db.column<string>('SELECT path FROM docs WHERE origin = ? ORDER BY path', sourceKeyOf(source));
  const isOnlyOne = isWebAddress(source) && paths.length === 1;
  if (original.is_part && isNamed) return paths.find(hasName);
  return paths.find((path) => isNamed && hasName(path)) ?? paths.find((path) => isOnlyOne || isAlike(path));
}

/** The new note, with the keys that someone has added to the old one. */
export function withOwnKeys(next: string, old: string): string {
  const fresh = headOf(next).keys;
  const own = headOf(old)
    .keys.names()
    .filter((key) => !fresh.cell(key) && key !== sourceKeys.charset);
  return frontmatter.transplant(next, old, own);
}
