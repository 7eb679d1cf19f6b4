import { chunksOf } from '../../schemas/model/collections.ts';
import { hashOf, type Tree } from '../tree/tree.ts';
import type { ObjectWriter } from './objects.ts';
import { type GitConfig, isEnabled, runGit, splitNul } from './program.ts';

const convertingAttributes = ['filter', 'ident', 'working-tree-encoding'];
const lineEndAttributes = ['text', 'eol', 'crlf'];
const parallelWrites = 16;

/** For each path that has any: whether Git converts its whole content, or only its line ends. */
async function conversions(root: string, paths: readonly string[]): Promise<Map<string, 'content' | 'line ends'>> {
  const args = ['check-attr', '-z', '--stdin', ...lineEndAttributes, ...convertingAttributes];
  const cells = splitNul(await runGit(root, args, { input: paths.map((path) => `${path}\0`).join('') }));
  const found = new Map<string, 'content' | 'line ends'>();
  for (const [path = '', name = '', value] of chunksOf(cells, 3)) {
    if (value !== 'unspecified' && value !== 'unset')
      found.set(path, convertingAttributes.includes(name) ? 'content' : 'line ends');
  }
  return found;
}

/**
 * Stores files as blobs, as `git add` would, and returns their ids. Only the very bytes that the guard approved go in:
 * a file that no longer has its `hash` is left out.
 */
export async function storeBlobs(
  { root, tree, objects, config }: { root: string; tree: Tree; objects: ObjectWriter; config: GitConfig },
  files: readonly { path: string; hash: string }[],
): Promise<Map<string, string>> {
  const oids = new Map<string, string>();
  if (files.length === 0) return oids;
  const converted = await conversions(
    root,
    files.map(({ path }) => path),
  );
  const store = async ({ path, hash }: (typeof files)[number]): Promise<void> => {
    const bytes = tree.stat(path) && tree.read(path);
    if (!bytes || hashOf(bytes) !== hash) return;
    const conversion = converted.get(path) ?? (isEnabled(config, 'core.autocrlf') ? 'line ends' : undefined);
    if (conversion === 'content' || (conversion && bytes.includes('\r'))) {
      const oid = await runGit(root, ['-c', 'core.safecrlf=false', 'hash-object', '-w', '--stdin', `--path=${path}`], {
        input: bytes,
      });
      oids.set(path, oid.toString().trim());
    } else oids.set(path, await objects.blob(bytes));
  };
  for (const chunk of chunksOf(files, parallelWrites)) await Promise.all(chunk.map(store));
  return oids;
}
