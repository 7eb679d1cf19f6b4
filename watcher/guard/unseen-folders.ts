// Folders whose files are never read, though the settings ask for them. Nothing else would say so.
import picomatch from 'picomatch';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { shellWord } from '../../schemas/model/text.ts';
import { expandBraces } from '../tree/globs.ts';
import { isHiddenName, isWithin } from '../tree/paths.ts';
import type { Scope } from '../tree/scope.ts';
import type { WorkTree } from '../tree/tree.ts';
import type { Round } from './round.ts';

interface Home {
  type: string;
  /** The part of a glob that has no wildcard. */
  base: string;
  /** A path that the glob takes in. Ignore rules are tried on it, since they may name the folder or all that is in it. */
  sample: string;
}

function homesOf({ rules }: Scope): Home[] {
  return Object.entries(rules.types).flatMap(([type, { files }]) =>
    files
      .filter((glob) => !glob.startsWith('!'))
      .flatMap((glob) => expandBraces(glob.replace(/^\.\//, '')))
      .map((glob) => ({
        type,
        base: picomatch.scan(glob, { unescape: true }).base,
        sample: glob.replace(/\*\*$/, '*').replaceAll('**/', '').replace(/\*$/, '*.md').replaceAll('*', 'any'),
      })),
  );
}

function ignoredFault(tree: WorkTree, { type, base, sample }: Home): Fault | undefined {
  const oddity = tree.stat(base)?.oddity;
  if (oddity && base !== sample)
    return faultOf('ignored_folder', `This is ${oddity}, so no ${type} in it graduates. Put a folder in its place.`);
  if (!tree.exists(base) || !tree.excludes(sample, false)) return undefined;
  const message = `Git ignores the files of the type ${type} here, or they are hidden, so none graduates. Take out the rule that \`git check-ignore -v --no-index ${shellWord(sample)}\` shows, or give the type other files.`;
  return faultOf('ignored_folder', message);
}

const nestedFault = faultOf(
  'nested_repository',
  'This folder is a submodule or another Git repository, so its files are not guarded, indexed or committed. Copy them to another folder, or list this one under `ignore` in gradline.yaml.',
);

export async function noteUnseenFolders({ parts: { tree, witness }, view: { scope }, state }: Round): Promise<void> {
  const homes = homesOf(scope);
  const { raw, compiled, catalog } = scope.settings.layers;
  const wanted = [...raw, ...compiled, catalog, ...homes.map(({ base }) => base)];
  const isWanted = (folder: string): boolean =>
    scope.layerOf(`${folder}/any.md`) !== undefined ||
    (!scope.isIgnored(folder) && wanted.some((path) => isWithin(folder, path)));
  const nested = [...tree.otherRepositories(), ...(await witness.leftOut()).submodules].filter(
    (folder) => isWanted(folder) && !folder.split('/').some(isHiddenName),
  );

  const faults = new Map(nested.map((folder) => [folder, nestedFault]));
  for (const home of homes) {
    const fault = !nested.some((folder) => isWithin(folder, home.base)) && ignoredFault(tree, home);
    if (fault) faults.set(home.base || '.', fault);
  }
  for (const { subject } of state.notices.from('ignored'))
    if (!faults.has(subject)) state.notices.set('ignored', subject, undefined);
  for (const [path, fault] of faults) state.notices.set('ignored', path, fault);
}
