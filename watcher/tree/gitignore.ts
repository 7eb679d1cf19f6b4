import { join } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { readTextIfExists } from '../system/read.ts';
import { folderOf, patternFor } from './paths.ts';

/** What one file's rules say of a path. Another file has let its folders in, whatever this one says of them. */
function verdictOf(rules: Ignore | undefined, path: string): ReturnType<Ignore['test']> | undefined {
  const verdict = rules?.test(path);
  const parent = folderOf(path.replace(/\/$/, ''));
  if (!rules || !verdict?.ignored || parent === '' || !rules.ignores(`${parent}/`)) return verdict;
  for (let folder = parent; folder !== ''; folder = folderOf(folder)) rules.add(`!${patternFor(folder)}/`);
  return rules.test(path);
}

/** Git's ignore rules, read without Git, so that the guard and the catalog outlive a failing `git`. */
export class GitIgnore {
  private readonly byFolder = new Map<string, Ignore | undefined>();
  private readonly general: Ignore | undefined;

  /** Paths count from `workTree`. `excludeFiles` are in rising order of precedence. */
  constructor(
    private readonly workTree: string,
    excludeFiles: readonly string[],
    private readonly ignorecase = false,
  ) {
    this.general = this.load(excludeFiles);
  }

  private load(files: readonly string[]): Ignore | undefined {
    // Git, too, goes on without an ignore file that it cannot read.
    const texts = files.flatMap((file) => unlessThrown(() => readTextIfExists(file)) ?? []);
    return texts.length > 0
      ? ignore({ ignorecase: this.ignorecase, allowRelativePaths: true }).add(texts.join('\n'))
      : undefined;
  }

  private rulesIn(folder: string): Ignore | undefined {
    if (!this.byFolder.has(folder)) this.byFolder.set(folder, this.load([join(this.workTree, folder, '.gitignore')]));
    return this.byFolder.get(folder);
  }

  /** The folders that it has been asked about. */
  get folders(): string[] {
    return [...this.byFolder.keys()];
  }

  /** Judges this path alone; the caller has already passed the folders above it. The nearest rule decides. */
  ignores(path: string, isFolder: boolean): boolean {
    const spelled = isFolder ? `${path}/` : path;
    for (let folder = folderOf(path); ; folder = folderOf(folder)) {
      const verdict = verdictOf(this.rulesIn(folder), folder === '' ? spelled : spelled.slice(folder.length + 1));
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
      if (folder === '') return verdictOf(this.general, spelled)?.ignored ?? false;
    }
  }
}
