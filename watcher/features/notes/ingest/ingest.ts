import { posix } from 'node:path';
import type { OutputOf } from '../../../../schemas/api/calls.ts';
import { Problem } from '../../../../schemas/model/problem.ts';
import { oneLine } from '../../../../schemas/model/text.ts';
import type { Change } from '../../../change.ts';
import { filtersOf, mayEncrypt } from '../../../git/filters.ts';
import { hashOf } from '../../../tree/tree.ts';
import type { Workspace } from '../../../workspace.ts';
import { convert, type Original, sourceHashOf } from './convert.ts';

/** A name that every system can hold and a wikilink can spell. */
function safeStem(stem: string): string {
  const tidy = oneLine(stem.normalize('NFC').replace(/[\\/:*?"<>|#^[\]]/g, ' ')).replace(/^[.~ ]+/, '');
  return (
    [...tidy]
      .slice(0, 60)
      .join('')
      .replace(/[. ]+$/, '') || 'untitled'
  );
}

/** Puts a file into the raw layer, unless its content is there already. */
export async function planIngest(
  workspace: Workspace,
  given: Original,
  isPrivate = false,
): Promise<Change<OutputOf<'ingest'>>> {
  const { db } = await workspace.index();
  const { tree, scope, state } = workspace;
  const original = { ...given, name: posix.basename(given.name.replaceAll('\\', '/')) };
  const hash = sourceHashOf(original.bytes);
  const copies = [
    ...db.column<string>('SELECT path FROM docs WHERE sourceHash = ? ORDER BY path', hash),
    ...state.files.withContent(hashOf(original.bytes)),
  ];
  const earlier = copies.find((path) => scope.layerOf(path) === 'raw');
  if (earlier) return { result: { path: earlier, hash, created: false } };

  const { stem, extension, bytes } = await convert(original);
  const [folder = 'raw'] = scope.settings.layers.raw;
  for (let count = 1; ; count++) {
    const path = posix.join(
      folder,
      `${safeStem(stem)}${count > 1 ? ` ${count}` : ''}${extension.replace(/[^.\p{L}\p{N}]/gu, '').slice(0, 20)}`,
    );
    if (scope.layerOf(path) !== 'raw' || tree.excludes(path, false)) {
      throw new Problem(
        'forbidden',
        `${path} would be ignored, or outside the raw layer.`,
        'Rename the file, or change layers.raw or the ignore rules.',
      );
    }
    if (tree.exists(path)) continue;
    if (isPrivate && !mayEncrypt((await filtersOf(tree.root, [path])).get(path)))
      throw new Problem(
        'forbidden',
        `Git ignores or encrypts ${original.name} where it is, and would commit ${path} in the clear.`,
        'To make it public, copy it out of the repository and ingest the copy.',
      );
    const deed = `Ingest ${path} from ${original.source ?? original.name}`;
    return { result: { path, hash, created: true }, writes: [{ path, before: undefined, after: bytes, deed }] };
  }
}
