// Brings back a workspace's files that have vanished, as after `git clean`. gradline.yaml may be among them, so this
// needs no workspace. It only ever creates files.
import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { configFileName } from '../../schemas/model/config.ts';
import { attempt, Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { commitNamed, indexEntries, type TreeEntry, treeEntries } from '../git/entries.ts';
import { filtersSetUp, insistingOn } from '../git/filters.ts';
import { isGitInstalled, readGitConfig, requireGit, runGit } from '../git/program.ts';
import { currentBranch } from '../git/refs.ts';
import { findRepository, type Repository } from '../git/repository.ts';
import { withScratchIndex } from '../git/scratch.ts';
import { snapshotRef } from '../git/snapshot-ref.ts';
import { readAsCheckedOut } from '../git/stored.ts';
import { type Config, parseConfigBytes, readConfig } from '../place/config.ts';
import { declaredId, locate } from '../place/place.ts';
import { realPath } from '../system/read.ts';
import { folderOf, isInside, isWithin, toWorkspacePath } from '../tree/paths.ts';
import { Scope } from '../tree/scope.ts';

/** Where Git has a workspace's files. */
interface Source {
  repository: Repository;
  /** The workspace, as a path in the work tree. */
  folder: string;
  config: Config;
  /** A snapshot ref, or HEAD; undefined for the index. */
  ref: string | undefined;
  entries: ReadonlyMap<string, TreeEntry>;
}

/** The snapshot refs of this work tree, newest first, then the index, and then HEAD, for what `git rm` took. */
async function* holders(repository: Repository): AsyncIterable<Pick<Source, 'ref' | 'entries'>> {
  const { workTree } = repository;
  const pattern = snapshotRef({ id: '*', repository });
  const refs = await runGit(workTree, ['for-each-ref', '--sort=-committerdate', '--format=%(refname)', pattern]);
  for (const ref of String(refs).split('\n').filter(Boolean)) yield { ref, entries: await treeEntries(workTree, ref) };
  yield {
    ref: undefined,
    entries: new Map([...(await indexEntries(workTree))].filter(([, entry]) => !entry.isSkipped)),
  };
  if (await commitNamed(workTree, 'HEAD')) yield { ref: 'HEAD', entries: await treeEntries(workTree, 'HEAD') };
}

/** Each workspace that Git has in a work tree, with the place that its Git mode keeps current first. */
async function* sourcesIn(repository: Repository): AsyncIterable<Source> {
  const { workTree } = repository;
  for await (const { ref, entries } of holders(repository)) {
    for (const [path, { oid }] of entries) {
      if (posix.basename(path) !== configFileName) continue;
      const folder = folderOf(path);
      const stored = await readAsCheckedOut(repository, workTree, path, oid);
      const config = [() => readConfig(join(workTree, folder)), () => parseConfigBytes(stored)]
        .map((read) => attempt(read))
        .find((read): read is Config => !(read instanceof Problem));
      if (!config) continue;
      const { git } = config.settings;
      const id = declaredId(join(workTree, folder)) ?? declaredId(folder, String(stored)) ?? '';
      const isSnapshot = git.mode === 'snapshot' || (git.mode === 'commit' && !currentBranch(repository));
      if (!ref || ref === 'HEAD' || (isSnapshot && ref === snapshotRef({ id, repository })))
        yield { repository, folder, config, ref, entries };
    }
  }
}

async function findSource(folder: string, fits: (root: string) => boolean): Promise<Source | undefined> {
  const repository = findRepository(folder);
  for await (const source of repository ? sourcesIn(repository) : [])
    if (fits(join(source.repository.workTree, source.folder))) return source;
  return undefined;
}

/** A new workspace would get a new id, and with that an empty ledger. */
export async function requireNoneLost(root: string): Promise<void> {
  const source = await findSource(root, (found) => found === root);
  if (!source || source.repository.ownBranch) return;
  throw new Problem(
    'already_exists',
    `${root} had a workspace, which ${source.ref ?? "Git's index"} still holds. A new one would not have its ledger.`,
    say`Bring it back with ${command('recover')}, or begin again with ${command('init', '--anew')}.`,
  );
}

export interface Recovered {
  root: string;
  /** The ref that they came from, or `index`. */
  from: string;
  paths: string[];
}

async function checkOut({ repository: { workTree }, ref }: Source, paths: readonly string[]): Promise<void> {
  // Without --force, Git leaves alone a file that has appeared meanwhile.
  const args = [
    ...insistingOn(filtersSetUp(readGitConfig(workTree), 'smudge')),
    'checkout-index',
    '--quiet',
    '-z',
    '--stdin',
  ];
  const run = (env?: Record<string, string>): Promise<Buffer> =>
    runGit(workTree, args, { input: paths.map((path) => `${path}\0`).join(''), env });
  await (ref ? withScratchIndex(workTree, ref, run) : run());
}

/** For the workspace that serves a folder, or else one that was around it or in it. */
export async function recover(typed: string): Promise<Recovered> {
  const start = realPath(typed);
  if (existsSync(start) && !isGitInstalled(start)) requireGit(start);
  const present = locate(start)?.root;
  const source =
    (await findSource(present ?? start, (root) => (present ? root === present : isInside(root, start)))) ??
    (present
      ? undefined
      : await findSource(start, (root) => isInside(start, root) && !existsSync(join(root, configFileName))));
  if (!source)
    throw new Problem(
      'not_found',
      `Neither Git's index, HEAD nor a snapshot has a workspace at ${present ?? start}.`,
      'If it is on another branch or in a stash, go back to that. Otherwise take the files from the trash or a backup.',
    );
  const { repository, folder, config, ref, entries } = source;
  const root = join(repository.workTree, folder);
  const scope = new Scope(config.settings, config.rules);
  const within = (path: string): string => toWorkspacePath(root, join(repository.workTree, path));
  // The index has the code too, and a file of that may have been deleted on purpose.
  const isOwn = (path: string): boolean =>
    ref?.startsWith('refs/') || repository.ownBranch !== undefined || scope.layerOf(within(path)) !== undefined;
  const missing = [...entries]
    .filter(([path, { mode }]) => mode.startsWith('100') && isWithin(folder, path) && isOwn(path))
    .map(([path]) => path)
    .filter((path) => !existsSync(join(repository.workTree, path)))
    // A watcher holds still until gradline.yaml is back.
    .sort((a, b) => Number(within(a) === configFileName) - Number(within(b) === configFileName));
  await checkOut(source, missing);
  return { root, from: ref ?? 'index', paths: missing.map(within) };
}
