import { faultOf } from '../../../schemas/model/notice.ts';
import { toProblem } from '../../../schemas/model/problem.ts';
import { type Phrase, say } from '../../../schemas/model/remedy.ts';
import { noteLeftOut } from '../../guard/left-out.ts';
import type { Round } from '../../guard/round.ts';
import type { Database } from '../../system/database.ts';
import { slicer } from '../../system/slices.ts';
import { generatedMark } from '../../tree/generated.ts';
import { hashOf } from '../../tree/tree.ts';
import type { Page } from './layout.ts';

/** Keeps versions of files somewhere safe before they are overwritten. */
export type Preserve = (files: ReadonlyMap<string, Buffer>) => Promise<void>;

interface Step {
  path: string;
  old: Buffer | undefined;
  /** Undefined to remove the file. */
  page: Page | undefined;
}

const isGenerated = (bytes: Buffer): boolean => bytes.includes(generatedMark);

const unspaced = (bytes: Buffer): string => bytes.toString().replace(/\s+/g, '');

/** Makes the catalog's folder hold these pages, writing only those that differ. Returns the paths that it changed. */
export async function writeCatalog(
  db: Database,
  round: Round,
  pages: readonly Page[],
  preserve: Preserve,
): Promise<string[]> {
  const { files, notices } = round.state;
  const folder = round.view.scope.settings.layers.catalog;
  const wanted = new Map(pages.map((page) => [`${folder}/${page.name}`, page]));
  const onDisk = files.hashesIn(folder);
  const steps: Step[] = [];
  const edited = new Map<string, Buffer>();
  const blocked = new Map<string, Phrase>();
  for (const path of new Set([...wanted.keys(), ...onDisk.keys()])) {
    const page = wanted.get(path);
    if (page && onDisk.get(path) === page.hash) continue;
    const seen = round.observer.look(path);
    const old = seen?.bytes;
    if (seen?.hash === page?.hash || (seen && !round.hasSettled(seen.changedAt))) continue;
    if (seen && !(old && isGenerated(old))) {
      if (page?.name.endsWith('.md'))
        blocked.set(
          path,
          'This file is not generated, so the catalog is not written over it. Move it away, or name another folder under layers.catalog.',
        );
      continue;
    }
    if (old && db.column<string>('SELECT hash FROM pages WHERE path = ?', path)[0] !== hashOf(old)) {
      // Writing it again would be a fight with a formatter, or with Git's line ends.
      if (page && unspaced(old) === unspaced(page.render())) continue;
      edited.set(path, old);
    }
    steps.push({ path, old, page });
  }

  const changed: string[] = [];
  if (
    steps.length > 0 &&
    !blocked.has(`${folder}/index.md`) &&
    (await round.isGitIdle()) &&
    !(await noteLeftOut(round))
  ) {
    if (edited.size > 0) await preserve(edited);
    const pause = slicer();
    // New pages first and removals last, so that a reader finds every page that the contents name.
    for (const { path, old, page } of steps) {
      try {
        const next = page?.render();
        const isDone = next
          ? round.parts.writer.replace(path, old, next, round.parts.witness.isStillIdle)
          : old !== undefined && round.parts.writer.remove(path, old);
        if (!isDone) round.comeBackSoon(round.options.settleMs);
        else changed.push(path);
        if (isDone && next) round.observer.wrote(path, next);
        else round.observer.look(path);
        if (isDone)
          db.run(page ? 'INSERT OR REPLACE INTO pages VALUES (@path, @hash)' : 'DELETE FROM pages WHERE path = @path', {
            path,
            hash: page?.hash,
          });
      } catch (error) {
        const problem = toProblem(error);
        if (problem.code !== 'unwritable') throw error;
        blocked.set(path, say`The catalog is out of date. ${problem.sentence}`);
        round.comeBackSoon(3000);
        break;
      }
      await pause();
    }
  }
  for (const { path } of notices.from('catalog')) if (!blocked.has(path)) notices.set('catalog', path, undefined);
  for (const [path, message] of blocked) notices.set('catalog', path, faultOf('catalog_blocked', message));
  return changed;
}
