// What Git stores need not be a file's text: it may be ciphertext, a pointer, or in another encoding.
import { join } from 'node:path';
import { chunksOf } from '../../schemas/model/collections.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { ownKeys } from '../../schemas/model/record.ts';
import { readRegularFile } from '../system/read.ts';
import { toWorkspacePath } from '../tree/paths.ts';
import { readObjects, unmodifiedEntries } from './entries.ts';
import { conversionsOf, filtersSetUp, insistingOn } from './filters.ts';
import { durably, readGitConfig, runGit } from './program.ts';
import type { Checkout, Repository } from './repository.ts';

const parallelReads = 8;

/** A blob as Git would write it to this path, with its filters and line ends applied. */
export async function readAsCheckedOut(
  { workTree }: Pick<Repository, 'workTree'>,
  root: string,
  path: string,
  oid: string,
): Promise<Buffer> {
  const filters = filtersSetUp(readGitConfig(root), 'smudge');
  const args = ['cat-file', '--filters', `--path=${toWorkspacePath(workTree, join(root, path))}`, oid];
  const text = await runGit(workTree, [...insistingOn(filters), ...args]).catch(asProblem);
  if (filters.length > 0 && (text instanceof Problem || !text.includes(ownKeys.id))) {
    // A stamp that can be read as it is stored shows a version from before the path had its filter.
    const stored = await runGit(workTree, ['cat-file', 'blob', oid]);
    if (stored.includes(ownKeys.id)) return stored;
  }
  if (text instanceof Problem) throw text;
  return text;
}

/** The texts of many versions of files, in their order. Line ends may be as they are stored. */
export async function readVersions(
  { repository, root }: Pick<Checkout, 'repository' | 'root'>,
  versions: readonly { path: string; oid: string }[],
): Promise<Buffer[]> {
  const [conversions, blobs] = await Promise.all([
    conversionsOf(root, [...new Set(versions.map(({ path }) => path))]),
    readObjects(root, [...new Set(versions.map(({ oid }) => oid))]),
  ]);
  const texts = versions.map(({ oid }) => blobs.get(oid) ?? Buffer.alloc(0));
  const converted = [...versions.entries()].filter(([, { path }]) => conversions.get(path)?.of === 'content');
  if (converted.length === 0) return texts;
  // A filter is one program for each file, and most versions are on disk already.
  const onDisk = await unmodifiedEntries(root, [...conversions.keys()]);
  const convert = async ([at, { path, oid }]: (typeof converted)[number]): Promise<void> => {
    const entry = onDisk.get(path);
    const present = entry?.oid === oid && !entry.isSkipped ? readRegularFile(join(root, path)) : undefined;
    texts[at] = present ?? (await readAsCheckedOut(repository, root, path, oid));
  };
  for (const chunk of chunksOf(converted, parallelReads)) await Promise.all(chunk.map(convert));
  return texts;
}

/** Stores a text as `git add` would at this path, and returns the blob's id. It fails if its `filter` does. */
export async function storeConverted(root: string, path: string, text: Buffer, filter?: string): Promise<string> {
  const settings = [...durably, '-c', 'core.safecrlf=false', ...insistingOn(filter === undefined ? [] : [filter])];
  const oid = await runGit(root, [...settings, 'hash-object', '-w', '--stdin', `--path=${path}`], { input: text });
  return oid.toString().trim();
}
