import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runGit } from './program.ts';

export async function inScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'gradline-'));
  return work(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
}

/** Gives `work` the environment in which Git's index is a commit's files. The real index is not touched. */
export function withScratchIndex<T>(
  cwd: string,
  commit: string,
  work: (env: Record<string, string>) => Promise<T>,
): Promise<T> {
  return inScratch(async (folder) => {
    const env = { GIT_INDEX_FILE: join(folder, 'index') };
    await runGit(cwd, ['-c', 'core.splitIndex=false', 'read-tree', commit], { env });
    return work(env);
  });
}
