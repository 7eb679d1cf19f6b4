import { tipOf, treeEntries } from '../../git/entries.ts';
import { changeOrder } from '../../git/log.ts';
import { snapshotRef } from '../../git/snapshot-ref.ts';
import { detailsOf, Resolver } from '../../index/graph.ts';
import type { Database } from '../../system/database.ts';
import type { Workspace } from '../../workspace.ts';

/** Files that are written together differ by moments, in no meaningful order. */
const simultaneousMs = 200;

/** When each file last changed. One whose change is not committed has the age -1. */
type Ages = (path: string) => { age: number; commit?: string };

async function agesOn(
  { place, state, witness }: Workspace,
  ref: string,
  paths: readonly string[],
): Promise<Ages | undefined> {
  const tip = (await witness.hasBranch(ref)) && (await tipOf(place.root, ref));
  if (!tip) return undefined;
  const [order, entries, delivered] = await Promise.all([
    changeOrder(place, tip),
    treeEntries(place.root, tip),
    ref === 'HEAD' ? witness.delivered(paths) : undefined,
  ]);
  return (path) => {
    const { hash, blob } = state.files.present(path) ?? {};
    const oid = entries.get(path)?.oid;
    // Where Git converts a file, only Git can say that it is unchanged.
    return oid && (oid === hash || oid === blob || delivered?.has(path))
      ? (order.get(path) ?? { age: Number.MAX_SAFE_INTEGER })
      : { age: -1 };
  };
}

/** A page that is behind a source which it cites. `since` is the commit in which the page last changed. */
export interface Stale {
  path: string;
  line: number;
  source: string;
  since: string | undefined;
  /** The page itself lists the source as still to be reviewed. */
  isListed: boolean;
}

/** A source as a page lists it among those that it is still behind. */
export const toReviewEntry = (source: string): string => `[[${source.replace(/\.md$/, '')}]]`;

/** It goes by the order of commits, which survives a clone, and by the files' times only where neither change is committed. */
export async function staleSources(db: Database, workspace: Workspace, among?: readonly number[]): Promise<Stale[]> {
  const citations = db.all<{ id: number; path: string; line: number; source: string }>(
    `SELECT page.id, page.path, min(line) AS line, raw.path AS source FROM citations JOIN docs raw ON raw.id = cited JOIN docs page ON page.id = page
     WHERE raw.layer = 'raw' ${among ? `AND page IN (${among.join()})` : ''} GROUP BY page.id, raw.id ORDER BY page.path, raw.path`,
  );
  if (citations.length === 0) return [];
  const paths = [...new Set(citations.flatMap(({ path, source }) => [path, source]))];
  const refs = workspace.config.current().gitMode === 'snapshot' ? [snapshotRef(workspace.place), 'HEAD'] : ['HEAD'];
  const histories = (await Promise.all(refs.map((ref) => agesOn(workspace, ref, paths)))).filter(
    (ages) => ages !== undefined,
  );
  const modifiedMs = (path: string): number => workspace.tree.stat(path)?.modifiedMs ?? 0;
  const resolver = new Resolver(db);
  return citations.flatMap(({ id, path, line, source }) => {
    const deciding = histories.find((of) => of(source).age !== of(path).age);
    const isLater = deciding
      ? deciding(source).age < deciding(path).age
      : histories.every((of) => of(source).age === -1) && modifiedMs(source) > modifiedMs(path) + simultaneousMs;
    const isListed = Boolean(
      detailsOf(db, id)?.toReview.some((target) => resolver.resolve(target, path).matches[0]?.path === source),
    );
    return isLater || isListed
      ? [{ path, line, source, since: isLater ? deciding?.(path).commit : undefined, isListed }]
      : [];
  });
}
