import type { LedgerClient } from '../../../schemas/api/client.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { readContent } from '../../formats/content.ts';
import { readableDocument } from '../../formats/formats.ts';
import { meaningsOf, samePath } from '../../tree/paths.ts';
import type { Tree } from '../../tree/tree.ts';

/** The file that a REF names, from the caller's folder or from the root. */
export function fileNamed(tree: Tree, root: string, ref: string, folder = ''): string | undefined {
  return meaningsOf(root, folder, ref).find((path) => tree.stat(path));
}

export function stampOf(tree: Tree, path: string): string | undefined {
  return readableDocument(path, readContent(tree, path))?.reading.stamp.id;
}

/** The record of a file: by its stamp, else by its path. Reads that file and at most one other. */
export async function recordOfFile(tree: Tree, ledger: LedgerClient, path: string): Promise<LedgerRecord> {
  const id = stampOf(tree, path);
  const stamped = id === undefined ? undefined : await ledger.getRecord({ id }).catch(asRefusal);
  if (stamped && !(stamped instanceof Problem) && stamped.id === id) {
    if (!stamped.path || samePath(stamped.path, path) || stampOf(tree, stamped.path) !== id) return stamped;
    throw new Problem(
      'ambiguous_ref',
      `${path} is a copy of ${stamped.path}, which keeps the record ${id}.`,
      'Name the original, or the id.',
    );
  }
  const record = await ledger.getRecord({ id: path }).catch(asRefusal);
  if (!(record instanceof Problem) && !record.archived) return record;
  const away = id === undefined ? null : (await ledger.getHome({})).problem;
  if (away) throw Problem.fromJson(away);
  throw new Problem(
    'not_found',
    `${path} has not graduated, so it has no record.`,
    say`If it should have, ${command('sync')} graduates it or says why not.`,
  );
}
