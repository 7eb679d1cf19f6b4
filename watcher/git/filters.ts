// What Git's attributes make of a file on its way into a commit. Only Git can say, since it has macros and six sources.
import { chunksOf } from '../../schemas/model/collections.ts';
import { type GitConfig, type GitOptions, runGit, splitNul } from './program.ts';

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
