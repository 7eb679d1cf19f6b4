// What Git's attributes make of a file on its way into a commit. Only Git can say, since it has macros and six sources.
import { chunksOf } from '../../schemas/model/collections.ts';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { type GitConfig, type GitOptions, readGitConfig, runGit, splitNul } from './program.ts';

const contentAttributes = ['filter', 'ident', 'working-tree-encoding'];
const lineEndAttributes = ['text', 'eol', 'crlf'];

export interface Conversion {
  of: 'content' | 'line ends';
  filter?: string;
}

/** For each of the paths that Git converts. They need not exist. */
export async function conversionsOf(
  root: string,
  paths: readonly string[],
  { isCached = false, env }: { isCached?: boolean } & Pick<GitOptions, 'env'> = {},
): Promise<Map<string, Conversion>> {
  const found = new Map<string, Conversion>();
  if (paths.length === 0) return found;
  const args = ['check-attr', '-z', '--stdin', '--all', ...(isCached ? ['--cached'] : [])];
  const cells = splitNul(await runGit(root, args, { input: `${paths.join('\0')}\0`, env }));
  for (const [path = '', name = '', value] of chunksOf(cells, 3)) {
    if (value === 'unset') continue;
    const filter = name === 'filter' && value !== 'set' ? value : found.get(path)?.filter;
    if (contentAttributes.includes(name)) found.set(path, { of: 'content', filter });
    else if (lineEndAttributes.includes(name) && !found.has(path)) found.set(path, { of: 'line ends' });
  }
  return found;
}

/** The name of the filter, for each of the paths that has one. */
export async function filtersOf(...asked: Parameters<typeof conversionsOf>): Promise<Map<string, string>> {
  const conversions = [...(await conversionsOf(...asked))];
  return new Map(conversions.flatMap(([path, { filter }]) => (filter === undefined ? [] : [[path, filter]])));
}

/** Any filter may be one that encrypts. Git LFS only stores elsewhere. */
export const mayEncrypt = (filter: string | undefined): boolean => filter !== undefined && filter !== 'lfs';

/** The filters for which this clone has a program that works in that direction. */
export function filtersSetUp(config: GitConfig, way: 'clean' | 'smudge'): string[] {
  const setting = new RegExp(`^filter\\.(.*)\\.(?:${way}|process)$`);
  return [...config].flatMap(([name, program]) => (program ? (setting.exec(name)?.[1] ?? []) : []));
}

/** Options for Git, which would otherwise pass a file through as it is when its filter fails. */
export const insistingOn = (filters: readonly string[]): string[] =>
  filters.flatMap((filter) => ['-c', `filter.${filter}.required=true`]);

/** Those whose filter this clone lacks, as a fresh or a locked one does. What they hold may be ciphertext. */
export async function lockedAmong(root: string, paths: readonly string[]): Promise<Map<string, string>> {
  const filters = [...(await filtersOf(root, paths))];
  const usable = filters.length > 0 ? filtersSetUp(readGitConfig(root), 'clean') : [];
  return new Map(filters.filter(([, filter]) => !usable.includes(filter)));
}

export const wayToUnlock = 'Unlock the clone or set the filter up, or take the path out of .gitattributes';

/** Without a `failure`, the filter is not set up. */
export function filterFault(filter: string, failure?: string): Fault {
  const rest = failure
    ? `failed, so it is not committed (${failure}). Mend the filter`
    : `this clone does not have, so it is left alone and not committed. ${wayToUnlock}`;
  const message = say`Git passes it through the filter ${filter}, which ${rest}, then run ${command('sync')}.`;
  return faultOf('filter_failed', message, { about: filter });
}
