// Merges two commits of a workspace's own branch outside its work tree, so that no merge is ever half done. It needs
// no merge driver, and none of the user's settings for merging has a say.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sameEntry, type TreeEntry, treeEntries } from '../git/entries.ts';
import { alignGoverned, type Leniency, type MergeFiles, mergeRecordFile, throughFilter } from '../git/merge.ts';
import { runGit } from '../git/program.ts';
import type { Checkout } from '../git/repository.ts';
import { folderOf, isMarkdown, isWithin } from '../tree/paths.ts';
import type { Scope } from '../tree/scope.ts';
import { branchGit } from './git.ts';
import { type Commit, renames } from './renames.ts';

type Side = keyof MergeFiles;
type Entries = Map<string, TreeEntry>;
type Versions = Record<Side, TreeEntry | undefined>;

export interface Merging extends Pick<Checkout, 'repository' | 'root'> {
  /** A folder of gradline's own, for temporary files. */
  treeDir: string;
  scope: Scope;
  commits: Record<Side, string>;
  /** Where both sides changed the same prose, both versions of the lines are kept. */
  keepsBoth: boolean;
}

export interface Merged {
  tree: string;
  /** The files that cannot be merged, each with our version. In `tree` they are as the other side has them. */
  conflicts: Map<string, TreeEntry | undefined>;
}

/** The three sides, with each file under the path that it will have. Where both renamed it, the other side's name holds. */
async function alignedSides(merging: Merging): Promise<Record<Side, Entries>> {
  const read = async (side: Side): Promise<Commit> => {
    const oid = merging.commits[side];
    return { oid, entries: await treeEntries(merging.root, oid) };
  };
  const commits = await Promise.all([read('base'), read('ours'), read('theirs')]);
  const [{ entries: base }, { entries: ours }, { entries: theirs }] = commits;
  const [ourRenames, theirRenames] = await Promise.all([
    renames(merging, commits[0], commits[1]),
    renames(merging, commits[0], commits[2]),
  ]);
  for (const [from, to] of new Map([...ourRenames, ...theirRenames])) {
    const places: [Entries, string][] = [
      [base, from],
      [ours, ourRenames.get(from) ?? from],
      [theirs, theirRenames.get(from) ?? from],
    ];
    // A name that another file has taken is left to that one.
    if (places.some(([entries, path]) => path !== to && entries.has(to))) continue;
    for (const [entries, path] of places) {
      const entry = entries.get(path);
      entries.delete(path);
      if (entry) entries.set(to, entry);
    }
  }
  return { base, ours, theirs };
}

function leniencyFor(path: string, { keepsBoth }: Merging): Leniency | undefined {
  if (!isMarkdown(path)) return undefined;
  return keepsBoth ? 'all' : isWithin('memory', path) ? 'additions' : undefined;
}

/** What becomes of a file that both sides have changed. */
async function mergeFile(
  merging: Merging,
  scratch: string,
  path: string,
  versions: Versions,
): Promise<TreeEntry | undefined | 'conflict'> {
  const { root, scope } = merging;
  const { base, ours, theirs } = versions;
  if (Object.values(versions).some((entry) => entry && !entry.mode.startsWith('100'))) return 'conflict';
  const files = { base: join(scratch, 'base'), ours: join(scratch, 'ours'), theirs: join(scratch, 'theirs') };
  for (const side of ['base', 'ours', 'theirs'] as const) {
    const entry = versions[side] ?? base;
    const bytes = entry ? await runGit(root, ['cat-file', 'blob', entry.oid]) : Buffer.alloc(0);
    writeFileSync(files[side], bytes);
  }
  if (!ours || !theirs) {
    // A deletion gives way to anything that somebody wrote, but not to a mere projection.
    const isProjection = await throughFilter(root, path, files, async () => {
      alignGoverned(files, scope.rules);
      return readFileSync(files.ours).equals(readFileSync(files.theirs));
    });
    return isProjection ? undefined : (ours ?? theirs);
  }
  const merge = async (): Promise<boolean> =>
    Object.values(files).every((file) => !readFileSync(file).includes(0)) &&
    mergeRecordFile(root, files, scope.rules, leniencyFor(path, merging));
  if (!(await throughFilter(root, path, files, merge))) return 'conflict';
  const oid = await branchGit(root, ['hash-object', '-w', '--no-filters', files.ours]);
  return { oid, mode: ours.mode === base?.mode ? theirs.mode : ours.mode };
}

/** The files that one side has where the other has a folder, and those in that folder. */
function clashesIn(entries: Entries): string[] {
  return [...entries.keys()].flatMap((path) => {
    for (let folder = folderOf(path); folder !== ''; folder = folderOf(folder))
      if (entries.has(folder)) return [path, folder];
    return [];
  });
}

export async function mergeCommits(merging: Merging): Promise<Merged> {
  const { root, treeDir, scope } = merging;
  const sides = await alignedSides(merging);
  const merged: Entries = new Map();
  const conflicts: Merged['conflicts'] = new Map();
  const scratch = mkdtempSync(join(treeDir, 'merge-'));
  try {
    for (const path of new Set([...sides.ours.keys(), ...sides.theirs.keys()])) {
      const [base, ours, theirs] = [sides.base.get(path), sides.ours.get(path), sides.theirs.get(path)];
      // The pass that follows makes the catalog anew.
      const isTheirs = sameEntry(base, ours) || sameEntry(ours, theirs) || scope.layerOf(path) === 'catalog';
      const entry = sameEntry(base, theirs)
        ? ours
        : isTheirs
          ? theirs
          : await mergeFile(merging, scratch, path, { base, ours, theirs });
      if (entry === 'conflict') conflicts.set(path, ours);
      const kept = entry === 'conflict' ? theirs : entry;
      if (kept) merged.set(path, kept);
    }
    for (const path of new Set(clashesIn(merged))) {
      if (sides.theirs.has(path)) continue;
      conflicts.set(path, merged.get(path));
      merged.delete(path);
    }
    const env = { GIT_INDEX_FILE: join(scratch, 'index') };
    const input = [...merged].map(([path, { mode, oid }]) => `${mode} ${oid}\t${path}\0`).join('');
    await branchGit(root, ['update-index', '-z', '--index-info'], { input, env });
    return { tree: await branchGit(root, ['write-tree'], { env }), conflicts };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
