import { homedir } from 'node:os';
import { join, posix, resolve } from 'node:path';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { isEnabled, readGitConfig } from '../git/program.ts';
import { findRepository, prefixOf, signatureOf } from '../git/repository.ts';
import { readTextIfExists } from '../system/read.ts';
import { DiskTree } from '../tree/disk.ts';
import { foldersAbove } from '../tree/paths.ts';
import type { Place } from './place.ts';

type Where = Pick<Place, 'root' | 'prefix' | 'repository'>;

/** The user's own file of ignore rules or attributes, and then the clone's. */
function generalFiles({ root, repository }: Where, kind: 'ignore' | 'attributes'): string[] {
  const [setting, inClone] = kind === 'ignore' ? ['core.excludesfile', 'exclude'] : ['core.attributesfile', kind];
  const named = readGitConfig(root)
    .get(setting)
    ?.replace(/^~(?=\/)/, homedir());
  const personal = named ?? join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', kind);
  return [resolve(repository.workTree, personal), join(repository.commonDir, 'info', inClone)];
}

/** Where the rules of one kind for the files in a folder can stand. */
function ruleFiles(where: Where, kind: 'ignore' | 'attributes', folder = ''): string[] {
  const folders = foldersAbove(posix.join(where.prefix, folder, '_'));
  return [...generalFiles(where, kind), ...folders.map((one) => join(where.repository.workTree, one, `.git${kind}`))];
}

/** A workspace's files on disk. */
export function openTree(where: Where): DiskTree {
  const { root, prefix, repository } = where;
  let sources: string[] | undefined;
  const rulesSignature = (): string => {
    sources ??= [
      join(repository.commonDir, 'config'),
      ...ruleFiles(where, 'ignore'),
      ...ruleFiles(where, 'attributes'),
    ];
    return sources.map((file) => unlessThrown(() => signatureOf(file))).join();
  };
  const ignoresCase = (): boolean => isEnabled(readGitConfig(root), 'core.ignorecase');
  const mentionsFilter = (folder: string): boolean =>
    ruleFiles(where, 'attributes', folder).some((file) =>
      unlessThrown(() => readTextIfExists(file))?.includes('filter='),
    );
  const excludeFiles = (): string[] => generalFiles(where, 'ignore');
  return new DiskTree({
    root,
    prefix,
    workTree: repository.workTree,
    excludeFiles,
    ignoresCase,
    rulesSignature,
    mentionsFilter,
  });
}

/** The files of any folder, in a repository or not. */
export function openAnyTree(root: string): DiskTree {
  const repository = findRepository(root);
  const noRules = { excludeFiles: () => [], rulesSignature: () => '', mentionsFilter: () => false };
  if (!repository) return new DiskTree({ root, workTree: root, prefix: '', ...noRules });
  return openTree({ root, repository, prefix: prefixOf(repository, root) });
}
