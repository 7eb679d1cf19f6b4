import { distance } from 'fastest-levenshtein';
import { pushTo, remembering } from '../../../schemas/model/collections.ts';
import { foldWord } from '../../../schemas/model/text.ts';
import type { Database } from '../../system/database.ts';
import { isMarkdown, isPageName, stemOf } from '../../tree/paths.ts';

const maxSlips = 2;

/** A slip seldom spoils both ends of a name, so only names that begin or end alike, and are about as long, are compared. */
function shelvesOf(name: string, length: number): string[] {
  const end = Math.max(1, Math.floor(length / 3));
  return [`${length} ${name.slice(0, end)}\0`, `${length}\0${name.slice(-end)}`];
}

const lettersOf = (name: string): string => [...name].sort().join('');

/** Two dates that differ in a digit are two pages, and so are two short names that differ in two letters. */
function isSlip(name: string, other: string, apart: number): boolean {
  const isClose =
    apart <= (name.length < 8 ? 1 : maxSlips) || (apart <= maxSlips && lettersOf(name) === lettersOf(other));
  return isClose && apart < name.length && other.replace(/\D/g, '') === name.replace(/\D/g, '');
}

/** Makes the function that finds the file which a broken link most likely meant: by its name, its title or an alias. */
export function nearNames(db: Database): (target: string) => string | undefined {
  const rows = db.all<{ name: string; path: string }>(
    `SELECT name, path FROM (SELECT name, id FROM docs UNION ALL SELECT title, id FROM docs UNION ALL SELECT alias, doc FROM aliases)
     JOIN (SELECT id, path FROM docs WHERE layer NOT IN ('catalog', 'templates')) USING (id) ORDER BY path`,
  );
  const shelves = new Map<string, typeof rows>();
  for (const { name: spelled, path } of rows) {
    const name = foldWord(spelled);
    for (const shelf of shelvesOf(name, name.length)) pushTo(shelves, shelf, { name, path });
  }
  const nearest = (target: string): string | undefined => {
    const name = foldWord(stemOf(target));
    const lengths = Array.from({ length: 2 * maxSlips + 1 }, (_, at) => name.length - maxSlips + at);
    let best: { path: string; apart: number } | undefined;
    for (const other of lengths
      .flatMap((length) => shelvesOf(name, length))
      .flatMap((shelf) => shelves.get(shelf) ?? [])) {
      const apart = distance(name, other.name);
      const isBetter = !best || apart < best.apart;
      if (isBetter && isSlip(name, other.name, apart) && isMarkdown(other.path) === isPageName(target))
        best = { ...other, apart };
    }
    return best?.path;
  };
  return remembering(nearest);
}
