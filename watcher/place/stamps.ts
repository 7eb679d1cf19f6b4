import { readContent } from '../formats/content.ts';
import { formatOf, readableDocument } from '../formats/formats.ts';
import type { Scope } from '../tree/scope.ts';
import type { Tree } from '../tree/tree.ts';

/** The stamps in a workspace's files, read with no mirror and no ledger. */
export function* findStamps(tree: Tree, scope: Scope): Generator<{ path: string; id: string; rev: number }> {
  for (const [path, stat] of tree.list('', scope.isIgnored)) {
    const bytes = formatOf(path) && scope.layerOf(path) ? readContent(tree, path, stat) : undefined;
    const stamp = readableDocument(path, bytes)?.reading.stamp;
    if (stamp?.id) yield { path, id: stamp.id, rev: Number(stamp.rev) || 0 };
  }
}
