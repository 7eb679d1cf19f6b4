import { chunksOf } from '../../../schemas/model/collections.ts';
import { foldCase, foldWord } from '../../../schemas/model/text.ts';
import { readableDocument } from '../../formats/formats.ts';
import { tipOf } from '../../git/entries.ts';
import { filtersOf } from '../../git/filters.ts';
import { filesIn, readLog } from '../../git/log.ts';
import { findRepository } from '../../git/repository.ts';
import { readVersions } from '../../git/stored.ts';
import { wordsUnder } from './specimens.ts';

const maxCommits = 5000;
const maxEdits = 20_000;
/** Each of these runs a program. */
const maxFilteredEdits = 200;

/** A key of a file got another value. */
export interface FieldChange {
  /** The file's latest name. */
  path: string;
  key: string;
  from: string;
  to: string;
  authors: string[];
}

export interface History {
  commits: number;
  /** Who added each file. */
  creators: Map<string, string[]>;
  /** Oldest first. */
  changes: FieldChange[];
}

/** What the latest commits did to the keys of the files below a folder. Agents often sign as co-authors. */
export async function readHistory(folder: string): Promise<History> {
  const history: History = { commits: 0, creators: new Map(), changes: [] };
  const repository = findRepository(folder);
  if (!repository || !(await tipOf(folder, 'HEAD'))) return history;
  const args = [`-${maxCommits}`, '--no-merges', '--raw', '-M', '--no-abbrev', '--relative', '--', '.'];
  const commits = await readLog(folder, ['%aN%x02%(trailers:key=Co-authored-by,valueonly,separator=%x02)'], args);
  const edits: { path: string; oids: string[]; authors: string[] }[] = [];
  const renamed = new Map<string, string>();
  for (const { parts, cells } of commits) {
    const authors = String(parts[0])
      .split('\u0002')
      .map((name) => name.replace(/<.*>/, '').trim())
      .filter(Boolean);
    history.commits++;
    for (const [path, raw] of filesIn(cells, renamed)) {
      const [, , before = '', after = '', status = ''] = raw.split(' ');
      if (status === 'A') history.creators.set(path, authors);
      else if (
        /^[MR]/.test(status) &&
        before !== after &&
        /\.(md|markdown|ya?ml)$/i.test(path) &&
        edits.length < maxEdits
      )
        edits.push({ path, oids: [before, after], authors });
    }
  }
  const filters = await filtersOf(folder, [...new Set(edits.map(({ path }) => path))]);
  const skipped = new Set(edits.filter(({ path }) => filters.has(path)).slice(maxFilteredEdits));
  for (const chunk of chunksOf(edits.filter((edit) => !skipped.has(edit)).reverse(), 500)) {
    const versions = chunk.flatMap(({ path, oids }) => oids.map((oid) => ({ path, oid })));
    const texts = await readVersions({ root: folder, repository }, versions);
    for (const [at, { path, authors }] of chunk.entries()) {
      const [before, after] = texts.slice(2 * at, 2 * at + 2).map((text) => readableDocument(path, text)?.reading);
      for (const key of after?.keys?.() ?? []) {
        const [from = '', to = ''] = [before, after].map((side) => wordsUnder(side, key).join(', '));
        if (from !== '' && to !== '' && foldWord(from) !== foldWord(to))
          history.changes.push({ path, key: foldCase(key), from, to, authors });
      }
    }
  }
  return history;
}
