import { existsSync } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname } from 'node:path';
import { writeObject } from 'isomorphic-git';
import { chunksOf } from '../../schemas/model/collections.ts';
import { syncFolder, tempPathIn } from '../system/durable.ts';
import { maxLooseFiles } from './pack.ts';
import { durably, type GitConfig, runGit } from './program.ts';
import type { Repository } from './repository.ts';
import { sharingOf } from './sharing.ts';

/** Puts objects into a repository. */
export interface ObjectStore {
  /** Returns its id. */
  write(type: 'blob' | 'tree' | 'commit', bytes: Buffer): Promise<string>;
  writeBlobs(blobs: readonly Buffer[]): Promise<void>;
  /** Makes all that was written survive a power cut. */
  sync(): void;
}

const parallelWrites = 16;

/** isomorphic-git starts no process, but by itself it neither syncs nor writes atomically. */
function libraryStore(repository: Repository): ObjectStore {
  const unsyncedFolders = new Set<string>();
  // If this fails, as when packing removes the empty folder meanwhile, isomorphic-git tries it once more.
  const writeFile = async (path: string, data: Uint8Array): Promise<void> => {
    const folder = dirname(path);
    if (await fs.mkdir(folder, { recursive: true })) unsyncedFolders.add(dirname(folder));
    // Git's own name for an unfinished object, so that `git prune` clears any that a crash leaves.
    const temp = tempPathIn(folder).replace(/\.gradline-(\w+)\.tmp$/, 'tmp_obj_$1');
    try {
      await fs.writeFile(temp, data, { mode: 0o444, flush: true });
      await fs.rename(temp, path);
    } catch (error) {
      await fs.rm(temp, { force: true });
      throw error;
    }
    unsyncedFolders.add(folder);
  };
  // An object that exists is not written again, so it is touched, as Git does, or `git prune` could take it meanwhile.
  const stat = async (path: string): ReturnType<typeof fs.stat> => {
    const stats = await fs.stat(path);
    if (/[0-9a-f]{38}$/.test(path)) await fs.utimes(path, new Date(), new Date()).catch(() => undefined);
    return stats;
  };
  const target = { fs: { promises: { ...fs, writeFile, stat } }, gitdir: repository.commonDir };
  // As bytes, since `writeTree` would sort the names again, in its own order.
  const write: ObjectStore['write'] = (type, bytes) => {
    const object = Buffer.concat([Buffer.from(`${type} ${bytes.length}\0`), bytes]);
    return writeObject({ ...target, format: 'wrapped', object });
  };
  return {
    write,
    async writeBlobs(blobs: readonly Buffer[]): Promise<void> {
      // A pack takes one sync to disk, in place of one for each object.
      if (blobs.length > maxLooseFiles) return programStore(repository).writeBlobs(blobs);
      for (const chunk of chunksOf(blobs, parallelWrites)) await Promise.all(chunk.map((blob) => write('blob', blob)));
    },
    sync(): void {
      for (const folder of unsyncedFolders) if (existsSync(folder)) syncFolder(folder);
      unsyncedFolders.clear();
    },
  };
}

function programStore({ workTree }: Repository): ObjectStore {
  return {
    async write(type: string, input: Buffer): Promise<string> {
      // Literally, since a tree may have come with entries that Git would no longer make.
      const args = [...durably, 'hash-object', '-w', '--literally', '-t', type, '--stdin'];
      return String(await runGit(workTree, args, { input })).trim();
    },
    async writeBlobs(blobs: readonly Buffer[]): Promise<void> {
      const input = Buffer.concat(blobs.flatMap((blob) => [Buffer.from(`blob\ndata ${blob.length}\n`), blob]));
      if (blobs.length > 0) await runGit(workTree, [...durably, 'fast-import', '--quiet', '--depth=0'], { input });
    },
    sync: () => undefined,
  };
}

/** The extensions that leave objects as isomorphic-git knows them. */
const plainExtensions =
  /^extensions\.(noop.*|preciousobjects|partialclone|worktreeconfig|relativeworktrees|refstorage|objectformat=sha1)(=|$)/;

/** Git itself writes where isomorphic-git cannot: SHA-256, a format yet to come, or the permissions of a shared repository. */
export function objectStoreOf(repository: Repository, config: GitConfig): ObjectStore {
  const isPlain = [...config].every(
    ([name, value]) => !name.startsWith('extensions.') || plainExtensions.test(`${name}=${value}`),
  );
  return isPlain && !sharingOf(config) ? libraryStore(repository) : programStore(repository);
}
