// A sandbox may let gradline read its state folder and not write there, as Codex's does with all of .git.
import { accessSync, constants } from 'node:fs';
import { dirname } from 'node:path';
import { errorCode } from '../../schemas/model/failures.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { shellWord } from '../../schemas/model/text.ts';

/** Of a folder that need not exist yet. */
export function isReadOnly(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return false;
  } catch (error) {
    if (errorCode(error) === 'ENOENT' && dirname(folder) !== folder) return isReadOnly(dirname(folder));
    return ['EROFS', 'EACCES', 'EPERM'].includes(errorCode(error));
  }
}

export function readOnlyState(stateDir: string): Problem {
  return new Problem(
    'unwritable',
    `${stateDir} is read-only here, so nothing was changed. Commands that only read still work.`,
    say`In Codex's sandbox, have ${command('setup', 'codex')} run outside it and start Codex again, or start it with \`--sandbox workspace-write --add-dir ${shellWord(stateDir)}\`. Elsewhere, let this user write to that folder.`,
  );
}

export function requireWritable(stateDir: string): void {
  if (isReadOnly(stateDir)) throw readOnlyState(stateDir);
}
