import { join } from 'node:path';
import type { Waiting } from '../system/clock.ts';
import { ProcessLock } from '../system/lock.ts';
import type { Place } from './place.ts';

/** Held by whatever writes a work tree's files, caches or commits. */
export const treeLock = ({ treeDir }: Place, waiting?: Waiting): ProcessLock =>
  new ProcessLock(join(treeDir, 'write.lock'), 'work tree', waiting);

/** Held by `start` for as long as it runs. */
export const watchLock = ({ treeDir }: Place): ProcessLock => new ProcessLock(join(treeDir, 'watch.lock'));
