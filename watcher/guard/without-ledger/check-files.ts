import type { InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import { configFileName } from '../../../schemas/model/config.ts';
import { faultOf } from '../../../schemas/model/notice.ts';
import { asProblem, attempt, Problem } from '../../../schemas/model/problem.ts';
import { ownKeys } from '../../../schemas/model/record.ts';
import { countOf, quoted } from '../../../schemas/model/text.ts';
import { readText } from '../../formats/content.ts';
import { formatOf } from '../../formats/formats.ts';
import { commitNamed, treeEntries } from '../../git/entries.ts';
import { lockedAmong } from '../../git/locked.ts';
import { runGit } from '../../git/program.ts';
import { type Checkout, findRepository } from '../../git/repository.ts';
import { readConfig } from '../../place/config.ts';
import { openAnyTree } from '../../place/open-tree.ts';
import { overlay } from '../../tree/overlay.ts';
import { byText } from '../../tree/paths.ts';
import { Scope } from '../../tree/scope.ts';
import type { Tree } from '../../tree/tree.ts';
import { withCensus } from './census.ts';
import { findChanged } from './changes.ts';
import { findInvalid } from './validity.ts';

/** The files that a locked clone has as Git stores them. One with a stamp that shows is text all the same. */
async function unreadableHere(
  checkout: Pick<Checkout, 'root' | 'repository'>,
  tree: Tree,
  scope: Scope,
): Promise<string[]> {
  const paths = [...tree.list('', scope.isIgnored)]
    .map(([path]) => path)
    .filter((path) => scope.layerOf(path) && formatOf(path));
  // The rest of the check needs no Git.
  const locked = await lockedAmong(checkout, paths).catch(asProblem);
  return locked instanceof Problem
    ? []
    : [...locked.keys()].filter((path) => !readText(tree, path)?.includes(ownKeys.id));
}

/** Checks a workspace's files with no ledger, and writes nothing. */
export async function checkFiles(root: string, { base, staged }: InputOf<'check'>): Promise<OutputOf<'check'>> {
  if (staged) throw new Problem('bad_request', '--files and --base look at the files on disk.', 'Leave --staged out.');
  const repository = findRepository(root);
  const commit = repository && base ? await commitNamed(root, base) : undefined;
  if (base !== undefined && !commit)
    throw new Problem(
      'not_found',
      `This clone has no commit ${quoted(base)}.`,
      'A shallow or single-branch clone must fetch it first: run `git fetch origin BRANCH`, and give `--base FETCH_HEAD`.',
    );
  const config = attempt(() => readConfig(root));
  if (config instanceof Problem)
    return {
      items: [{ path: configFileName, ...faultOf('invalid_config', config.sentence, config.subject) }],
      next: null,
    };

  const [disk, scope] = [openAnyTree(root), new Scope(config.settings, config.rules)];
  const locked = repository ? await unreadableHere({ root, repository }, disk, scope) : [];
  const tree = overlay(disk, new Map(locked.map((path) => [path, undefined])));
  const items = await withCensus(tree, scope, [], async (census) => findInvalid(census));
  let warning =
    locked[0] &&
    `This clone lacks the Git filter of ${countOf(locked.length, 'file')}, such as ${locked[0]}. Unlock it to check those too.`;
  if (repository && commit) {
    // A branch that is behind its base has stamps that only the commit where they parted has too.
    const fork = String(await runGit(root, ['merge-base', commit, 'HEAD'], { accept: [1, 128] })).trim();
    if ((await treeEntries(root, commit, [configFileName])).size === 0)
      warning = `${quoted(base)} has no workspace in this folder. Unless it is new, name a commit of the branch that holds it.`;
    else if (!fork)
      warning = `This clone lacks the commit where it parted from ${quoted(base)}, so a file that has a newer revision there was not compared. \`git fetch --unshallow\` brings it.`;
    for (const one of new Set([fork || commit, commit])) {
      const changed = await findChanged({ root, repository }, tree, scope, {
        commit: one,
        isAncestor: one === (fork || commit),
      });
      items.push(
        ...changed.filter(({ path }) => !items.some((item) => item.path === path && item.code === 'direct_edit')),
      );
    }
  }
  return { items: items.sort((a, b) => byText(a.path, b.path)), next: null, warning };
}
