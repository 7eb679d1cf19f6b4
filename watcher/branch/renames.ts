// Which file became which between two commits. Git goes by likeness, which misleads for records: their files are short
// and much alike. So where there is a stamp, that decides.
import { formatOf, readableDocument } from '../formats/formats.ts';
import type { TreeEntry } from '../git/entries.ts';
import { runGit, splitNul } from '../git/program.ts';
import type { Checkout } from '../git/repository.ts';
import { readVersions } from '../git/stored.ts';

export interface Commit {
  oid: string;
  entries: Map<string, TreeEntry>;
}

type Where = Pick<Checkout, 'repository' | 'root'>;

async function alike(root: string, from: Commit, to: Commit): Promise<[string, string][]> {
  const args = ['diff-tree', '-r', '-z', '-M', '--diff-filter=R', '--name-status', from.oid, to.oid];
  const cells = splitNul(await runGit(root, args));
  return cells.flatMap((_, at) => (at % 3 === 0 ? [[cells[at + 1] ?? '', cells[at + 2] ?? '']] : []));
}

/** The record's id for each stamped file whose path the other commit lacks. */
async function stampsOnlyIn(where: Where, { entries }: Commit, other: Commit): Promise<Map<string, string>> {
  const files = [...entries]
    .filter(([path, { mode }]) => !other.entries.has(path) && mode.startsWith('100') && formatOf(path))
    .map(([path, { oid }]) => ({ path, oid }));
  const texts = files.length > 0 ? await readVersions(where, files) : [];
  return new Map(
    files.flatMap(({ path }, at) => {
      const id = readableDocument(path, texts[at])?.reading.stamp.id;
      return id ? [[path, id]] : [];
    }),
  );
}

/** The new path of each file that was renamed. */
export async function renames(where: Where, from: Commit, to: Commit): Promise<Map<string, string>> {
  const gone = await stampsOnlyIn(where, from, to);
  const come = gone.size > 0 ? await stampsOnlyIn(where, to, from) : new Map<string, string>();
  const heirs = new Map([...come].map(([path, id]) => [id, path]));
  const found = new Map<string, string>();
  for (const [old, path] of await alike(where.root, from, to)) {
    const [was, is] = [gone.get(old), come.get(path)];
    if (was === is || !was || !(is || heirs.has(was))) found.set(old, path);
  }
  for (const [old, id] of gone) {
    const heir = heirs.get(id);
    if (heir && !found.has(old)) found.set(old, heir);
  }
  return found;
}
