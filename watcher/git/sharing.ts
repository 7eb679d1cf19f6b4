// core.sharedRepository, for the few files of Git's that gradline writes itself.
import { chmodSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { type GitConfig, readGitConfig } from './program.ts';

/** The permissions that the setting adds to what the umask leaves, or with `isExact` puts in its place. */
export function sharingOf(config: GitConfig): { bits: number; isExact: boolean } | undefined {
  const value = config.get('core.sharedrepository') ?? '';
  if (/^(group|true|yes|on|0*1)$/i.test(value)) return { bits: 0o660, isExact: false };
  if (/^(all|world|everybody|0*2)$/.test(value)) return { bits: 0o664, isExact: false };
  const bits = /^[0-7]+$/.test(value) ? Number.parseInt(value, 8) & 0o666 : 0;
  return bits > 0 ? { bits, isExact: true } : undefined;
}

/** Gives files and the folders that hold them the permissions that Git would. Another account's are left as they are. */
export function share(cwd: string, paths: readonly string[]): void {
  const sharing = sharingOf(readGitConfig(cwd));
  if (!sharing) return;
  for (const path of new Set([...paths, ...paths.map(dirname)])) {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) continue;
    const granted = stats.mode & 0o100 ? sharing.bits | ((sharing.bits & 0o444) >> 2) : sharing.bits;
    const kept = stats.mode & (sharing.isExact ? 0o7000 : 0o7777);
    const inheritsGroup = stats.isDirectory() && granted & 0o060 ? 0o2000 : 0;
    unlessThrown(() => chmodSync(path, kept | granted | inheritsGroup));
  }
}
