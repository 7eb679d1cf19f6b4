import { runGit, splitNul } from './program.ts';
import { knownTip } from './refs.ts';
import { findRepository } from './repository.ts';

export interface TreeEntry {
  mode: string;
  oid: string;
}

export interface IndexEntry extends TreeEntry {
  /** Outside a sparse checkout, or marked assume-unchanged: the user has told Git not to look at it. */
  isSkipped: boolean;
}

/** Past this many, listing everything is quicker than matching each, and the command line stays short. */
const maxPathspecs = 50;

/** `undefined` is every path. More may be listed than were asked for. */
export function pathspecs(paths: readonly string[] | undefined): string[] {
  return ['--', ...(paths && paths.length <= maxPathspecs ? paths : ['.'])];
}

export function sameEntry(a: TreeEntry | undefined, b: TreeEntry | undefined): boolean {
  return a?.oid === b?.oid && a?.mode === b?.mode;
}

function parseRows(output: Buffer): [string, string[]][] {
  return splitNul(output).map((row) => {
    const tab = row.indexOf('\t');
    return [row.slice(tab + 1), row.slice(0, tab).split(' ')];
  });
}

/** A commit's files below `root`, by their path from there. */
export async function treeEntries(
  root: string,
  commit: string | undefined,
  paths?: readonly string[],
): Promise<Map<string, TreeEntry>> {
  if (!commit) return new Map();
  const rows = parseRows(await runGit(root, ['ls-tree', '-r', '-z', commit, ...pathspecs(paths)]));
  return new Map(rows.map(([path, [mode = '', , oid = '']]) => [path, { mode, oid }]));
}

export async function indexEntries(
  root: string,
  paths?: readonly string[],
  indexFile?: string,
): Promise<Map<string, IndexEntry>> {
  const output = await runGit(root, ['ls-files', '-z', '--stage', '-v', ...pathspecs(paths)], {
    env: { GIT_INDEX_FILE: indexFile },
  });
  return new Map(
    parseRows(output).map(([path, [tag = '', mode = '', oid = '']]) => [path, { mode, oid, isSkipped: tag !== 'H' }]),
  );
}

/** The index's entries for those that are on disk just as it has them. */
export async function unmodifiedEntries(root: string, paths: readonly string[]): Promise<Map<string, IndexEntry>> {
  const [index, modified] = await Promise.all([
    indexEntries(root, paths),
    runGit(root, ['ls-files', '-z', '--modified', ...pathspecs(paths)]),
  ]);
  for (const path of splitNul(modified)) index.delete(path);
  return index;
}

/** The commit that a ref names; undefined if it has none yet. */
export async function tipOf(root: string, ref: string): Promise<string | undefined> {
  const repository = findRepository(root);
  const known = repository && knownTip(repository, ref);
  if (known) return known;
  const output = await runGit(root, ['rev-parse', '--quiet', '--verify', ref], { accept: [1] });
  return output.toString().trim() || undefined;
}

/** The commit that a user's word names, which is never taken for an option. */
export async function commitNamed(root: string, word: string): Promise<string | undefined> {
  return word.startsWith('-') ? undefined : tipOf(root, `${word}^{commit}`);
}

export async function headEntries(root: string, paths?: readonly string[]): Promise<Map<string, TreeEntry>> {
  return treeEntries(root, await tipOf(root, 'HEAD'), paths);
}

/** The contents of objects by their id, in one call. They may be asked for by any name that is one line. */
export async function readObjects(root: string, names: readonly string[]): Promise<Map<string, Buffer>> {
  const objects = new Map<string, Buffer>();
  if (names.length === 0) return objects;
  const output = await runGit(root, ['cat-file', '--batch'], { input: `${names.join('\n')}\n` });
  for (let at = 0; at < output.length; ) {
    const start = output.indexOf('\n', at) + 1;
    const [, oid = '', size] = /^([0-9a-f]+) [a-z]+ (\d+)$/.exec(output.toString('latin1', at, start - 1)) ?? [];
    if (size !== undefined) objects.set(oid, output.subarray(start, start + Number(size)));
    at = size === undefined ? start : start + Number(size) + 1;
  }
  return objects;
}
