import { runGit, splitNul } from './program.ts';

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

/** The commit that a ref names; undefined if it has none yet. */
export async function tipOf(root: string, ref: string): Promise<string | undefined> {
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

/** The contents of blobs, in one call. */
export async function readBlobs(root: string, oids: readonly string[]): Promise<Map<string, Buffer>> {
  const blobs = new Map<string, Buffer>();
  if (oids.length === 0) return blobs;
  const output = await runGit(root, ['cat-file', '--batch'], { input: `${oids.join('\n')}\n` });
  for (let at = 0; at < output.length; ) {
    const start = output.indexOf('\n', at) + 1;
    const [oid = '', , size] = output.toString('latin1', at, start - 1).split(' ');
    if (size !== undefined) blobs.set(oid, output.subarray(start, start + Number(size)));
    at = size === undefined ? start : start + Number(size) + 1;
  }
  return blobs;
}
