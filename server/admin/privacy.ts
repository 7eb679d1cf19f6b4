// A shared ledger tells titles and values to everyone who can read the remote. Those of private files must not go there.

import { basename, dirname } from 'node:path';
import type { Publication } from '../../schemas/api/sharing-calls.ts';
import { builtinTypes } from '../../schemas/builtin/registry.ts';
import { ledgerOps } from '../../schemas/model/event.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { privacyOf } from '../../watcher/git/exposure.ts';
import { filtersOf, filtersSetUp, mayEncrypt } from '../../watcher/git/filters.ts';
import { readGitConfig } from '../../watcher/git/program.ts';
import { findRepository } from '../../watcher/git/repository.ts';
import { openTree } from '../../watcher/place/open-tree.ts';
import type { Place } from '../../watcher/place/place.ts';
import { realPath } from '../../watcher/system/read.ts';
import { isInside } from '../../watcher/tree/paths.ts';
import type { WorkTree } from '../../watcher/tree/tree.ts';
import { eachEvent } from '../ledger/store/lookup.ts';
import type { Snapshot } from '../ledger/store/store.ts';

const maxTitles = 10;
const maxEntries = 20;

/** Each private one with its cause. Git is asked for the filters of those that are `asked`. */
async function privateAmong(place: Place, tree: WorkTree, paths: readonly string[], asked = paths): Promise<string[]> {
  const found = paths.filter((path) => tree.excludes(path, false)).map((path) => `${path} is ignored by Git`);
  for (const [path, filter] of await filtersOf(place.root, asked))
    if (mayEncrypt(filter)) found.push(`${path} goes through Git's filter ${filter}, which may encrypt it`);
  return found;
}

/** For each path that a write would publish. Where no filter is set up or named, Git is not asked. */
export async function requirePublic(place: Place, path: string): Promise<void> {
  const tree = openTree(place);
  const asksGit = tree.mayBeFiltered(path) || filtersSetUp(readGitConfig(place.root), 'clean').some(mayEncrypt);
  const [cause] = await privateAmong(place, tree, [path], asksGit ? [path] : []);
  if (!cause) return;
  const detail = `${cause}, and the ledger would show its title and values to everyone who can read the remote.`;
  throw new Problem('forbidden', detail, 'Keep it as a draft, or move it to where Git stores files as they are.');
}

/** A copy of the ledger has every title and value, so it stays out of Git's reach while any record's file is private. */
export async function requireSafeCopy(place: Place, copy: string, filed: () => Promise<string[]>): Promise<void> {
  const folder = realPath(dirname(copy));
  const { workTree, commonDir } = place.repository;
  const isWithinReach = findRepository(folder)?.workTree === workTree && !isInside(commonDir, folder);
  if (!isWithinReach || (await privacyOf(folder, [basename(copy)])).size > 0) return;
  const [cause] = await privateAmong(place, openTree(place), await filed());
  if (!cause) return;
  const detail = `${cause}, and Git could commit its title and values in the clear from ${copy}.`;
  throw new Problem('forbidden', detail, 'Name a file outside the repository, or one that Git ignores or encrypts.');
}

/** What publishing a ledger's whole history tells. Throws if that includes a private file. */
export async function publicationOf(place: Place, ledger: Snapshot): Promise<Publication> {
  const counts = { events: 0, refusals: 0, tool_calls: 0 };
  const [actors, paths, fields] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const titles = new Map<string, string>();
  for await (const { actor, op, record, outcome, after } of eachEvent(ledger)) {
    counts.events++;
    actors.add(actor);
    if (op === ledgerOps.tool && record === null) counts.tool_calls++;
    else if (outcome === 'refused') counts.refusals++;
    // Also a draft that was refused, and a path that a record has left.
    const isFiled = outcome === 'applied' ? record !== null : op === ledgerOps.graduate;
    if (isFiled && typeof after?.path === 'string') paths.add(after.path);
    if (outcome === 'refused' || record === null || builtinTypes.has(String(after?.type))) continue;
    titles.set(record, String(after?.title || after?.path || record));
    for (const name of Object.keys(after?.fields ?? {})) fields.add(name);
  }
  const causes = await privateAmong(place, openTree(place), [...paths]);
  if (causes.length > 0)
    throw new Problem(
      'forbidden',
      'Nothing was sent: the ledger holds titles and values of files that Git keeps private, and all of it would be public.',
      say`Share it through a server instead (${command('serve')}), or stop ignoring and encrypting those paths.`,
      { entries: causes.slice(0, maxEntries) },
    );
  return {
    ...counts,
    records: titles.size,
    actors: [...actors],
    titles: [...titles.values()].slice(0, maxTitles),
    fields: [...fields],
  };
}
