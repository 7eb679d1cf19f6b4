import { usesReftable } from './refs.ts';
import type { Repository } from './repository.ts';

/** It brought `fetch --no-write-fetch-head`, the newest option that gradline cannot do without, and SHA-256. */
const oldestGit = '2.29';
export const oldestGitForReftable = '2.45';

export const oldestGitFor = (repository: Repository): string =>
  usesReftable(repository) ? oldestGitForReftable : oldestGit;

/** Whether what `git --version` printed is before a release such as `2.29`. */
export function isOlder(printed: string, release: string): boolean {
  const version = /\d+\.\d+/.exec(printed)?.[0] ?? release;
  return version.localeCompare(release, 'en', { numeric: true }) < 0;
}
