import { countOf, oneLine } from '../../schemas/model/text.ts';

export interface Change {
  path: string;
  /** Its content before and after; undefined where it does not exist. */
  before: string | undefined;
  after: string | undefined;
  /** What gradline did to it, in words. */
  notes: readonly string[];
  isGenerated: boolean;
  /** Git encrypts it, so the message may tell no more than the tree does. */
  isPrivate: boolean;
}

/** What a commit is, where its changes alone would not say. */
export interface Headline {
  subject: string;
  /** Written as a trailer, for programs. A `move` changes files only to keep their links right. */
  kind?: 'move';
  /** In any other commit, the files that are changed only for that. Each is a trailer too. */
  relinked?: string[];
}

export const kindTrailer = 'Gradline-Change';
export const relinkedTrailer = 'Gradline-Relinked';

const maxSubject = 72;
const maxBodyLines = 50;

function describe(changes: readonly Change[]): string[] {
  const removed = new Map(changes.filter(({ after }) => after === undefined).map((change) => [change.before, change]));
  const renamedFrom = new Map<Change, Change>();
  for (const change of changes.filter(({ before }) => before === undefined)) {
    const source = removed.get(change.after);
    if (source) renamedFrom.set(change, source);
    removed.delete(change.after);
  }
  const sources = new Set(renamedFrom.values());
  return changes
    .filter((change) => !sources.has(change))
    .flatMap((change) => {
      const { path, before, after, notes } = change;
      const source = renamedFrom.get(change);
      if (source) return [`Rename ${source.path} to ${path}`];
      if (notes.length > 0 && !change.isPrivate) return notes;
      return [`${before === undefined ? 'Add' : after === undefined ? 'Delete' : 'Update'} ${path}`];
    })
    .map((line) => oneLine(line, 300));
}

/** A commit message that says what changed. The catalog follows from the rest, so it is named only when alone. */
export function commitMessage(changes: readonly Change[], asked?: Headline): { subject: string; message: string } {
  // A move is named by its paths. Other headlines may have a title in them.
  const headline = asked?.kind === 'move' || !changes.some(({ isPrivate }) => isPrivate) ? asked : undefined;
  const written = changes.filter(({ isGenerated }) => !isGenerated);
  const lines = describe(written);
  const [first = 'Regenerate the catalog'] = lines;
  const more = lines.length > 1 ? `, and ${countOf(lines.length - 1, 'more change')}` : '';
  const subject = headline ? oneLine(headline.subject, maxSubject) : oneLine(first, maxSubject - more.length) + more;
  const listed = lines.slice(0, maxBodyLines).map((line) => `- ${line}\n`);
  if (lines.length > maxBodyLines) listed.push(`- and ${lines.length - maxBodyLines} more\n`);
  const relinked = new Set(asked?.relinked);
  const trailers = [
    ...(headline?.kind ? [`${kindTrailer}: ${headline.kind}\n`] : []),
    ...written
      .filter(({ path }) => relinked.has(path))
      .map(({ path }) => `${relinkedTrailer}: ${path.replace(/\p{Cc}/gu, ' ')}\n`),
  ];
  const parts = [`${subject}\n`, subject !== first && listed.join(''), trailers.join('')];
  return { subject, message: parts.filter(Boolean).join('\n') };
}
