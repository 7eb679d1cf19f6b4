import { chunksOf } from '../../../schemas/model/collections.ts';
import { foldCase, foldWord } from '../../../schemas/model/text.ts';
import { readableDocument } from '../../formats/formats.ts';
import { readObjects, tipOf } from '../../git/entries.ts';
import { filesIn, readLog } from '../../git/log.ts';
import { wordsUnder } from './specimens.ts';

const maxCommits = 5000;
const maxEdits = 20_000;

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
  if (!(await tipOf(folder, 'HEAD'))) return history;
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
  for (const chunk of chunksOf(edits.reverse(), 500)) {
    const blobs = await readObjects(folder, [...new Set(chunk.flatMap(({ oids }) => oids))]);
    for (const { path, oids, authors } of chunk) {
      const [before, after] = oids.map((oid) => readableDocument(path, blobs.get(oid))?.reading);
      for (const key of after?.keys?.() ?? []) {
        const [from = '', to = ''] = [before, after].map((side) => wordsUnder(side, key).join(', '));
        if (from !== '' && to !== '' && foldWord(from) !== foldWord(to))
          history.changes.push({ path, key: foldCase(key), from, to, authors });
      }
    }
  }
  return history;
}
