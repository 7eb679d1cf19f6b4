import { spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { userInfo } from 'node:os';

/** The system and its administrators, by the numbers that they have in every language. */
const alwaysAdmitted = ['*S-1-5-18', '*S-1-5-32-544'];

/** Makes a folder that only this user can enter. Windows has no modes: there all that is made in it inherits its list of users. */
export function makePrivateFolder(folder: string): void {
  const isNew = mkdirSync(folder, { recursive: true, mode: 0o700 }) !== undefined;
  if (!isNew || process.platform !== 'win32') return;
  const user = [process.env.USERDOMAIN, userInfo().username].filter(Boolean).join('\\');
  const grants = [user, ...alwaysAdmitted].map((name) => `${name}:(OI)(CI)F`);
  // It fails on a disk that has no such lists, where a mode would mean nothing either.
  spawnSync('icacls', [folder, '/inheritance:r', '/grant:r', ...grants], { windowsHide: true });
}
