import { foldCase } from '../../../schemas/model/text.ts';
import { runGit, splitNul } from '../../git/program.ts';
import { findRepository } from '../../git/repository.ts';
import { openAnyTree } from '../../place/open-tree.ts';
import type { DiskTree } from '../../tree/disk.ts';

const maxScriptBytes = 300_000;
const scriptName =
  /\.(py|[cm]?[jt]s|sh|bash|zsh|ps1|rb|go|rs|pl|php|lua|r|sql|jq|awk)$|(^|\/)(Makefile|justfile)$|(^|\/)\.github\/workflows\//i;

/** The repository's scripts in lower case, by their path. */
export async function readScripts(root: string, tree: DiskTree): Promise<Map<string, string>> {
  const repository = findRepository(root);
  // What reads the notes may be anywhere in the repository, and in a dot-folder.
  const top = repository ? openAnyTree(repository.workTree) : tree;
  const paths = repository
    ? splitNul(await runGit(repository.workTree, ['ls-files', '-z', '--cached', '--others', '--exclude-standard']))
    : [...tree.list('', () => false)].map(([path]) => path);
  const scripts = paths.filter(
    (path) =>
      scriptName.test(path) &&
      !/(^|\/)(\.obsidian|node_modules|vendor|dist)\//.test(path) &&
      (top.stat(path)?.size ?? maxScriptBytes) < maxScriptBytes,
  );
  return new Map(scripts.map((path) => [path, String(top.read(path) ?? '').toLowerCase()]));
}

/** Scripts that name the key, and also one of its values or its folder. */
export function readersOf(
  scripts: ReadonlyMap<string, string>,
  key: string,
  values: readonly string[],
  folder: string,
): string[] {
  const escaped = (word: string): string => word.toLowerCase().replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
  const namesKey = new RegExp(`["'.^]${escaped(key)}(?![\\w(])|(?<![\\w-])${escaped(key)}:`);
  const namesValue = new RegExp(`["' *](${values.map(escaped).join('|')})["'$/]`);
  const namesFiles = (text: string): boolean =>
    /\.md\b|\.ya?ml\b|front.?matter/.test(text) || (folder !== '' && text.includes(foldCase(folder)));
  return [...scripts]
    .filter(
      ([, text]) =>
        namesKey.test(text) &&
        namesFiles(text) &&
        (namesValue.test(text) || (folder !== '' && text.includes(`${foldCase(folder)}/`))),
    )
    .map(([path]) => path);
}
