import { distance } from 'fastest-levenshtein';
import { pushTo } from '../../../schemas/model/collections.ts';
import { foldWord } from '../../../schemas/model/text.ts';
import { nearest } from '../../../schemas/rules/nearest.ts';
import type { Database } from '../../system/database.ts';
import { isMarkdown, isPageName, stemOf } from '../../tree/paths.ts';

/** A slip seldom spoils both ends of a name, so only names that share one are compared. */
const endsOf = (name: string): string[] => [
  `${foldWord(name).slice(0, 2)}\0`,
  `\0${foldWord(name).slice(-2)}`,
  ...(name.length < 4 ? ['short'] : []),
];

const lettersOf = (name: string): string => [...name].sort().join('');

/** Two dates that differ in a digit are two pages, and so are two short names that differ in more than one letter. */
const mayBeSlipFor = (name: string, other: string): boolean =>
  Math.abs(name.length - other.length) <= 3 &&
  other.replace(/\D/g, '') === name.replace(/\D/g, '') &&
  (distance(name, other) <= Math.max(1, name.length / 5) || lettersOf(name) === lettersOf(other));

/** Makes the function that finds the page which a broken link most likely meant: by its name, its title or an alias. */
export function nearNames(db: Database): (target: string) => string | undefined {
  const rows = db.all<{ name: string; path: string }>(
    `SELECT name, path FROM (SELECT name, id FROM docs UNION ALL SELECT title, id FROM docs UNION ALL SELECT alias, doc FROM aliases)
     JOIN (SELECT id, path FROM docs WHERE layer NOT IN ('catalog', 'templates')) USING (id) ORDER BY path DESC`,
  );
  const paths = new Map(rows.map(({ name, path }) => [foldWord(name), path]));
  const byEnd = new Map<string, string[]>();
  for (const name of paths.keys()) for (const end of endsOf(name)) pushTo(byEnd, end, name);
  const known = new Map<string, string | undefined>();
  return (target) => {
    const name = stemOf(target);
    if (!known.has(name)) {
      const choices = endsOf(name).flatMap((end) => byEnd.get(end) ?? []);
      const near = nearest(
        name,
        choices.filter((other) => mayBeSlipFor(foldWord(name), other)),
      );
      const path = paths.get(near ?? '\0');
      known.set(name, path && isMarkdown(path) === isPageName(target) ? path : undefined);
    }
    return known.get(name);
  };
}
