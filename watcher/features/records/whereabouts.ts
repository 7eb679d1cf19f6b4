// Where a record's text can be read, for a caller that may not have it at the record's path.

import { join } from 'node:path';
import type { OutputOf } from '../../../schemas/api/calls.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { command, type Phrase, remedyOf, say, worded } from '../../../schemas/model/remedy.ts';
import { closedBlock } from '../../formats/block.ts';
import { readText } from '../../formats/content.ts';
import { linkedFolder, linkedGitDirs } from '../../git/worktrees.ts';
import type { Candidate } from '../../guard/gates.ts';
import { visitorAt } from '../../place/caller.ts';
import { openAnyTree } from '../../place/open-tree.ts';
import { mainPlace } from '../../place/place.ts';
import { realPath } from '../../system/read.ts';
import type { DiskTree } from '../../tree/disk.ts';
import { isMarkdown, samePath } from '../../tree/paths.ts';
import type { Workspace } from '../../workspace.ts';
import { stampOf } from './naming.ts';

type Filed = Pick<LedgerRecord, 'id' | 'path' | 'archived'>;

/** The work trees that may have the file, the one whose text counts first. */
function* treesOf({ place, tree }: Workspace, caller: string | undefined): Iterable<DiskTree> {
  const main = mainPlace(place);
  if (main) yield openAnyTree(main.root);
  yield tree;
  const { ownBranch, commonDir } = place.repository;
  const folders = ownBranch ? [] : [visitorAt(place, caller)?.workTree, ...linkedGitDirs(commonDir).map(linkedFolder)];
  for (const folder of folders) if (folder) yield openAnyTree(realPath(join(folder, place.prefix)));
}

interface Found {
  tree: DiskTree;
  path: string;
  /** Its whole path, for a caller that would find another file at the record's path, or none. */
  file: string | undefined;
}

function findFile(workspace: Workspace, record: Filed, caller: string | undefined): Found | undefined {
  const { id } = record;
  const paths = new Set([workspace.state.bindings.of(id)?.path, record.path].filter((one) => typeof one === 'string'));
  for (const tree of paths.size > 0 ? treesOf(workspace, caller) : [])
    for (const path of paths) {
      if (!tree.stat(path) || (stampOf(tree, path) ?? id) !== id) continue;
      const isThere = tree === workspace.tree && samePath(path, record.path) && !visitorAt(workspace.place, caller);
      return { tree, path, file: isThere ? undefined : join(tree.root, path) };
    }
  return undefined;
}

function howToFetch({ place }: Workspace): Phrase {
  return place.repository.ownBranch
    ? say`Fetch it with ${command('sync')}, once the clone that made it has run that too.`
    : `Fetch it with \`git pull\`, once whoever made it has pushed it; it may also be on another branch.`;
}

/** What to add to an answer about a record: where its file is, or that it has not arrived and how to fetch it. */
export function whereabouts(workspace: Workspace, record: Filed, caller: string | undefined): OutputOf<'project'> {
  const found = findFile(workspace, record, caller);
  if (found) return found.file ? { file: found.file } : {};
  if (!record.path || record.archived) return {};
  const why = say`${record.path} is not in this work tree: its file has not arrived. ${howToFetch(workspace)} If it was deleted, ${command('history', record.path)} has its versions, and ${command('revert', record.path, 'COMMIT')} brings one back.`;
  return { file_pending: worded(why), file_remedy: remedyOf(why) };
}

/** The whole text of the file that counts, under the path by which the caller finds it. */
export function fileOf(
  workspace: Workspace,
  record: Filed,
  caller: string | undefined,
): Candidate['file'] & { file?: string } {
  const found = findFile(workspace, record, caller);
  if (!found) return { path: record.path ?? record.id, text: undefined };
  const { tree, path, file } = found;
  return { path: file ?? path, file, text: readText(tree, path) };
}

/** The body of a record's file, and its whole path for a caller that would not find it at the record's. */
export function textFor(
  workspace: Workspace,
  record: Filed,
  caller: string | undefined,
): { file?: string; text?: string } {
  const { path, file, text } = fileOf(workspace, record, caller);
  return { file, text: isMarkdown(path) ? text?.slice(closedBlock(text)?.bodyStart ?? 0) : text };
}
