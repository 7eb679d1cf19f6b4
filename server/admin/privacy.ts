// A shared ledger tells titles and values to everyone who can read the remote. Those of private files must not go there.

import type { Publication } from '../../schemas/api/sharing-calls.ts';
import { builtinTypes } from '../../schemas/builtin/registry.ts';
import { chunksOf } from '../../schemas/model/collections.ts';
import { ledgerOps } from '../../schemas/model/event.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { readGitConfig, runGit, splitNul } from '../../watcher/git/program.ts';
import { openTree } from '../../watcher/place/open-tree.ts';
import type { Place } from '../../watcher/place/place.ts';
import { eachEvent } from '../ledger/store/lookup.ts';
import type { Snapshot } from '../ledger/store/store.ts';

const maxTitles = 10;
const maxEntries = 20;

/** Any clean filter may be one that encrypts. Git LFS only stores elsewhere. */
const mayEncrypt = (filter: string): boolean => !['unspecified', 'unset', 'set', 'lfs'].includes(filter);

/** Each private one with its cause. */
async function privateAmong(place: Place, paths: readonly string[], asksGit: boolean): Promise<string[]> {
  const tree = openTree(place);
  const found = paths.filter((path) => tree.excludes(path, false)).map((path) => `${path} is ignored by Git`);
  const input = paths.map((path) => `${path}\0`).join('');
  const cells = asksGit ? splitNul(await runGit(place.root, ['check-attr', '-z', '--stdin', 'filter'], { input })) : [];
  for (const [path, , filter = ''] of chunksOf(cells, 3))
    if (mayEncrypt(filter)) found.push(`${path} goes through Git's filter ${filter}, which may encrypt it`);
  return found;
}

/** For each path that a write would publish. Where no filter is set up, Git itself encrypts nothing, and is not asked. */
export async function requirePublic(place: Place, path: string): Promise<void> {
  const filters = [...readGitConfig(place.root).keys()].flatMap((name) => /^filter\.(.+)\.\w+$/.exec(name)?.[1] ?? []);
  const [cause] = await privateAmong(place, [path], filters.some(mayEncrypt));
  if (!cause) return;
  const detail = `${cause}, and the ledger would show its title and values to everyone who can read the remote.`;
  throw new Problem('forbidden', detail, 'Keep it as a draft, or move it to where Git stores files as they are.');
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
  const causes = await privateAmong(place, [...paths], true);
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
