import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { readGitConfig } from '../git/program.ts';
import { findRepository, prefixOf } from '../git/repository.ts';
import { DiskTree } from '../tree/disk.ts';
import type { Place } from './place.ts';

/** A workspace's files on disk. */
export function openTree({ root, prefix, repository }: Pick<Place, 'root' | 'prefix' | 'repository'>): DiskTree {
  const excludeFiles = (): string[] => {
    const named = readGitConfig(root)
      .get('core.excludesfile')
      ?.replace(/^~(?=\/)/, homedir());
    const personal = named ?? join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', 'ignore');
    return [resolve(repository.workTree, personal), join(repository.commonDir, 'info', 'exclude')];
  };
  return new DiskTree({ root, prefix, workTree: repository.workTree, excludeFiles });
}

/** The files of any folder, in a repository or not. */
export function openAnyTree(root: string): DiskTree {
  const repository = findRepository(root);
  if (!repository) return new DiskTree({ root, workTree: root, prefix: '', excludeFiles: () => [] });
  return openTree({ root, repository, prefix: prefixOf(repository, root) });
}
