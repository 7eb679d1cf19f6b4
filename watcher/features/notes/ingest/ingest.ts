import { posix } from 'node:path';
import type { OutputOf } from '../../../../schemas/api/calls.ts';
import { Problem } from '../../../../schemas/model/problem.ts';
import { oneLine } from '../../../../schemas/model/text.ts';
import type { Engine } from '../../../loop/engine.ts';
import type { Database } from '../../../system/database.ts';
import { hashOf } from '../../../tree/tree.ts';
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

/** Puts a file into the raw layer, unless its content is there already. Needs the lock, and a current index. */
export async function ingest(db: Database, engine: Engine, given: Original): Promise<OutputOf<'ingest'>> {
  const { tree, scope, state } = engine;
  const original = { ...given, name: posix.basename(given.name.replaceAll('\\', '/')) };
  const hash = sourceHashOf(original.bytes);
  const copies = [
    ...db.column<string>('SELECT path FROM docs WHERE sourceHash = ? ORDER BY path', hash),
    ...state.files.withContent(hashOf(original.bytes)),
  ];
  const earlier = copies.find((path) => scope.layerOf(path) === 'raw');
  if (earlier) return { path: earlier, hash, created: false };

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
    if (tree.exists(path) || !tree.replace(path, undefined, bytes)) continue;
    state.addDeed(path, `Ingest ${path} from ${original.source ?? original.name}`);
    return { path, hash, created: true };
  }
}
