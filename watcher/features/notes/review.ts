import type { OutputOf } from '../../../schemas/api/calls.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { command } from '../../../schemas/model/remedy.ts';
import type { Change } from '../../change.ts';
import type { Written } from '../../formats/format.ts';
import { openDocument } from '../../formats/formats.ts';
import { headOf } from '../../formats/head.ts';
import { sourceKeyOf, sourceKeys } from '../../markdown/sources.ts';
import { legibleText } from '../../system/encoding.ts';
import type { Workspace } from '../../workspace.ts';
import { shownBytes } from '../records/naming.ts';
import { staleSources, toReviewEntry } from './staleness.ts';

/** Any change to a page counts as bringing it up to date. So the sources that it is still behind are written into it. */
export async function planReview(
  workspace: Workspace,
  path: string,
  named: string,
): Promise<Change<OutputOf<'review'>>> {
  const { db } = await workspace.index();
  const behind = (await staleSources(db, workspace))
    .filter((stale) => stale.path === path)
    .map((stale) => stale.source);
  const byAddress = db.column<string>('SELECT path FROM docs WHERE origin = ?', sourceKeyOf(named));
  const source = behind.find((one) => byAddress.includes(one)) ?? named;
  if (!behind.includes(source))
    throw new Problem('not_found', `${path} is not behind ${source}.`, command('worklist', '--code', 'stale_source'));
  const left = behind.filter((other) => other !== source);
  const before = shownBytes(workspace, path);
  const document = openDocument(path, before);
  if ('kind' in document) throw new Problem('unreadable', `${path}: ${document.message}`, 'Correct the page first.');
  // YAML above another kind of frontmatter would turn that into text.
  if (headOf(legibleText(before)).foreign)
    throw new Problem(
      'invalid_value',
      `${path} has frontmatter that is not YAML, so a review cannot be written into it.`,
      'Edit the page instead. Any edit counts as bringing it up to date with all its sources.',
    );
  const patch = new Map<string, Written>([
    [sourceKeys.reviewed, new Date().toISOString()],
    [sourceKeys.toReview, left.length > 0 ? left.map(toReviewEntry) : null],
  ]);
  const deed = `Mark ${source} as reviewed in ${path}`;
  return { result: { path, source, left }, writes: [{ path, before, after: document.patched(patch), deed }] };
}
