// Whether a file is a new version of a source that the raw layer has, and how its note is brought up to date.
import { posix } from 'node:path';
import { foldCase } from '../../../../schemas/model/text.ts';
import { readLegible } from '../../../formats/content.ts';
import { frontmatter } from '../../../formats/frontmatter.ts';
import { bodyStartOf, headOf } from '../../../formats/head.ts';
import { toIndexed } from '../../../index/words.ts';
import { isWebAddress, sourceKeyOf, sourceKeys } from '../../../markdown/sources.ts';
import type { Database } from '../../../system/database.ts';
import { folderOf, stemOf } from '../../../tree/paths.ts';
import type { Tree } from '../../../tree/tree.ts';
import type { Converted, Original } from './convert.ts';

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
 * The note that has an earlier version of this one, which is bound for the path `base` and an ending. A web address names one
 * source. But two chapters may have the source "a book", and two files the name notes.txt, so there more has to agree.
 */
export function earlierVersion(
  db: Database,
  tree: Tree,
  original: Original,
  base: string,
  note: Converted,
): string | undefined {
  const source = keyIn(note.text, sourceKeys.source);
  const [isNamed, isAddress] = [source !== original.name, isWebAddress(source)];
  const isHere = (path: string): boolean => folderOf(path) === folderOf(base);
  const hasName = (path: string): boolean => foldCase(stemOf(path)) === foldCase(posix.basename(base));
  const isAlike = (path: string): boolean => !note.isTextless && areAlike(readLegible(tree, path) ?? '', note.text);
  const isShared = original.is_part && original.source !== undefined;
  // Many folders have a README.md, and with much the same text.
  const isAnywhere = isAddress ? !isShared : !original.is_part && original.to === undefined;
  // The address that was given for it once need not be given again.
  const sql =
    "SELECT path FROM docs WHERE origin = ? OR (path = ? AND origin LIKE '//%' AND sourceHash IS NOT NULL) ORDER BY path";
  const paths = db
    .column<string>(sql, sourceKeyOf(source), isNamed ? '' : `${base}.md`)
    .filter((path) => (isAnywhere || isHere(path)) && !original.siblings?.includes(path))
    .sort((a, b) => Number(isHere(b)) - Number(isHere(a)));
  const named = paths.find((path) => isNamed && hasName(path));
  // Of several files with one name, the later ones have numbered notes.
  if (named || (isShared && !original.siblings)) return named;
  return isAddress && paths.length === 1 && !original.is_part ? paths[0] : paths.find(isAlike);
}

/** The new note, with the keys that someone has added to the old one. */
export function withOwnKeys(next: string, old: string): string {
  const fresh = headOf(next).keys;
  const own = headOf(old)
    .keys.names()
    .filter((key) => !fresh.cell(key) && key !== sourceKeys.charset);
  return frontmatter.transplant(next, old, own);
}
