import type { OutputOf } from '../../../schemas/api/calls.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { command } from '../../../schemas/model/remedy.ts';
import type { Change } from '../../change.ts';
import type { Written } from '../../formats/format.ts';
import { openDocument } from '../../formats/formats.ts';
import { sourceKeys } from '../../markdown/sources.ts';
import type { Workspace } from '../../workspace.ts';
import { shownBytes } from '../records/naming.ts';
import { staleSources } from './staleness.ts';

/** Any change to a page counts as bringing it up to date. So the sources that it is still behind are written into it. */
export async function planReview(
  workspace: Workspace,
  path: string,
  source: string,
): Promise<Change<OutputOf<'review'>>> {
  const { db } = await workspace.index();
  const behind = (await staleSources(db, workspace))
    .filter((stale) => stale.path === path)
    .map((stale) => stale.source);
  if (!behind.includes(source))
    throw new Problem('not_found', `${path} is not behind ${source}.`, command('worklist', '--code', 'stale_source'));
  const left = behind.filter((other) => other !== source);
  const before = shownBytes(workspace, path);
  const document = openDocument(path, before);
  if ('kind' in document) throw new Problem('unreadable', `${path}: ${document.message}`, 'Correct the page first.');
  const patch = new Map<string, Written>([
    [sourceKeys.reviewed, new Date().toISOString()],
    [sourceKeys.toReview, left.length > 0 ? left.map((other) => `[[${other.replace(/\.md$/, '')}]]`) : null],
  ]);
  const deed = `Mark ${source} as reviewed in ${path}`;
  return { result: { path, source, left }, writes: [{ path, before, after: document.patched(patch), deed }] };
}
