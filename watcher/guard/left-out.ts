// Files that Git has and the disk has not, as in a sparse checkout. They are unknown here, which is not to be gone.
import { faultOf } from '../../schemas/model/notice.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { countOf } from '../../schemas/model/text.ts';
import type { Move, Write } from '../state/journal.ts';
import { isMarkdown, isWithin } from '../tree/paths.ts';
import type { Scope } from '../tree/scope.ts';
import type { GuardParts, Round } from './round.ts';

type Looking = Pick<GuardParts, 'witness' | 'tree'>;

async function absentFiles({ witness, tree }: Looking, scope: Scope): Promise<string[]> {
  const { files } = await witness.leftOut();
  return files.filter((path) => scope.layerOf(path) && !tree.stat(path) && !tree.excludes(path, false));
}

/** Says whether there are any, and keeps a notice while there are. A catalog that is made then would drop them. */
export async function noteLeftOut({ parts, view, state }: Round): Promise<boolean> {
  const absent = await absentFiles(parts, view.scope);
  const message = (): string =>
    `Git has left ${countOf(absent.length, 'file')} out of this checkout, such as ${absent[0]}. So the catalog stays as it is, and search and links know only the rest. To have them here, run \`${parts.witness.checkingOut(absent)}\`.`;
  state.notices.setGeneral('left out', absent.length > 0 ? faultOf('files_left_out', message()) : undefined);
  return absent.length > 0;
}

/** A new file must not take the name of one, and a move cannot mend the links in them. */
export async function requireCheckedOut(
  parts: Looking,
  scope: Scope,
  { moves = [], writes = [] }: { moves?: Move[]; writes?: Write[] },
): Promise<void> {
  const made = new Set(writes.filter(({ before }) => !before).map(({ path }) => path));
  if (made.size + moves.length === 0) return;
  const mayLink = (path: string): boolean => isMarkdown(path) && scope.layerOf(path) !== 'catalog';
  const isMoved = (path: string): boolean => moves.some(({ from, to }) => isWithin(from, path) || isWithin(to, path));
  const needed = (await absentFiles(parts, scope)).filter(
    (path) => made.has(path) || isMoved(path) || (moves.length > 0 && mayLink(path)),
  );
  if (needed.length === 0) return;
  throw new Problem(
    'conflict',
    `This may have to change ${needed[0]}, which Git has left out of this checkout. Nothing was changed.`,
    `Run \`${parts.witness.checkingOut(needed)}\` first.`,
  );
}
