import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { typesOf } from '../../schemas/builtin/registry.ts';
import { sameJson } from '../../schemas/model/json.ts';
import { ownKeys, stampKeys, typeInId } from '../../schemas/model/record.ts';
import type { Rules } from '../../schemas/model/type.ts';
import { findBlock } from '../formats/block.ts';
import { readableDocument } from '../formats/formats.ts';
import { filtersOf, filtersSetUp } from './filters.ts';
import { readGitConfig, runGit } from './program.ts';
import { readAsCheckedOut, storeConverted } from './stored.ts';

/** The three temporary files that Git hands a merge driver. The result goes into `ours`. */
export interface MergeFiles {
  base: string;
  ours: string;
  theirs: string;
}

const conflictCounts = Array.from({ length: 127 }, (_, at) => at + 1);
const markerSize = 31;

type Versions = [base: Buffer, ours: Buffer, theirs: Buffer];

/** Gives all three versions the governed lines of the newest revision, so that only prose is left to merge. */
export function alignedVersions(versions: Versions, rules: Rules): Versions | undefined {
  // Git does not say what the file is called, so its stamp has to tell its format.
  const name = ['record.md', 'record.yaml'].find((one) =>
    versions.slice(1).some((bytes) => readableDocument(one, bytes)?.reading.stamp.id),
  );
  const documents = versions.map((bytes) => readableDocument(name ?? 'record.md', bytes));
  const [, ours, theirs] = documents;
  const ids = new Set([ours, theirs].flatMap((side) => side?.reading.stamp.id ?? []));
  const [id = ''] = ids;
  const type = typesOf(rules).get(typeInId(id) ?? '');
  if (!ours || !theirs || ids.size !== 1 || !type) return undefined;
  const keys = [...type.governed.keys(), ...stampKeys];
  const [ourRev = 0, theirRev = 0] = [ours, theirs].map(({ reading }) => Number(reading.stamp.rev) || 0);
  // Where each side has put it in another place, it would stand twice.
  const isAddedByBoth = (key: string): boolean => {
    const [before, mine, yours] = documents.map((document) => document?.reading.cell(key));
    return !before && mine !== undefined && yours !== undefined && sameJson(mine.raw, yours.raw);
  };
  // At one revision a difference is somebody's direct edit, which the guard must get to see and refuse.
  const aligned = ourRev === theirRev ? [...new Set([ownKeys.notice, ...keys.filter(isAddedByBoth)])] : keys;
  const newest = theirRev > ourRev ? theirs : ours;
  const align = (at: 0 | 1 | 2, version = documents[at]): Buffer =>
    version?.text && !version.reading.fault(keys) && !newest.reading.fault(keys)
      ? version.withKeysOf(newest, aligned)
      : versions[at];
  return [align(0), align(1), align(2)];
}

/** The same in Git's temporary files. Says whether they are a record's. */
export function alignGoverned({ base, ours, theirs }: MergeFiles, rules: Rules): boolean {
  const aligned = alignedVersions([readFileSync(base), readFileSync(ours), readFileSync(theirs)], rules);
  for (const [at, file] of [base, ours, theirs].entries()) if (aligned?.[at]) writeFileSync(file, aligned[at]);
  return aligned !== undefined;
}

/** Which conflicts in a note's prose are settled by keeping both sides' lines. */
export type Leniency = 'additions' | 'all';

/** Whether every conflict is below the frontmatter and, unless all will do, only both sides adding at the same place. */
function canKeepBoth(merged: string, leniency: Leniency): boolean {
  const bodyStart = findBlock(merged)?.bodyStart ?? 0;
  const bases = [...merged.matchAll(new RegExp(`^\\|{${markerSize}} .*\\r?\\n(={${markerSize}})?`, 'gm'))];
  const splitsFrontmatter = new RegExp(`^<{${markerSize}} .*\\r?\\n---`).test(merged);
  return !splitsFrontmatter && bases.every((base) => base.index > bodyStart && (base[1] || leniency === 'all'));
}

/** Merges two versions of a record's file: the newest revision, and both sides' prose. Says whether that was clean. */
export async function mergeRecordFile(
  cwd: string,
  files: MergeFiles,
  rules: Rules,
  asked?: Leniency,
): Promise<boolean> {
  const isRecord = alignGoverned(files, rules);
  const sides = ['ours', 'base', 'theirs'] as const;
  const labelled = [...sides.flatMap((side) => ['-L', side]), ...sides.map((side) => files[side])];
  const merge = (...options: string[]): Promise<Buffer> =>
    runGit(cwd, ['merge-file', '-p', ...options, ...labelled], { accept: conflictCounts });
  const marked = await merge('--diff3', `--marker-size=${markerSize}`);
  const hasConflicts = marked.includes('<'.repeat(markerSize));
  const leniency = asked ?? (isRecord && findBlock(marked.toString()) ? 'additions' : undefined);
  const isClean = !hasConflicts || (leniency !== undefined && canKeepBoth(marked.toString(), leniency));
  writeFileSync(files.ours, hasConflicts ? await (isClean ? merge('--union') : merge()) : marked);
  return isClean;
}

/**
 * Git hands over what it stores, and takes that back. Where the path has a filter, `merge` gets the texts, and what it
 * leaves in `ours` goes through the filter again. A clone that lacks the filter merges nothing, and gets false.
 */
export async function throughFilter(
  workTree: string,
  path: string,
  files: MergeFiles,
  merge: () => Promise<boolean>,
): Promise<boolean> {
  const filter = (await filtersOf(workTree, [path])).get(path);
  if (filter === undefined) return merge();
  if (!filtersSetUp(readGitConfig(workTree), 'clean').includes(filter)) return false;
  let stored: Buffer = readFileSync(files.ours);
  try {
    for (const file of Object.values(files).filter((one) => statSync(one).size > 0)) {
      const oid = String(await runGit(workTree, ['hash-object', '-w', '--no-filters', '--', file])).trim();
      writeFileSync(file, await readAsCheckedOut({ workTree }, workTree, path, oid));
    }
    const isClean = await merge();
    const oid = await storeConverted(workTree, path, readFileSync(files.ours), filter);
    stored = await runGit(workTree, ['cat-file', 'blob', oid]);
    return isClean;
  } finally {
    // Also after a failure, since Git stores whatever is left here.
    writeFileSync(files.ours, stored);
  }
}
