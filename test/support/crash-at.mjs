// A preload that kills its process just before its nth step that lasts: a rename, link or removal, a commit of the ledger or the journal, or
// a change of Git's index or refs. It writes the count to the file CRASH_COUNT when the process gets through.
import childProcess from 'node:child_process';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { Sqlite } from './sqlite.mjs';

let steps = 0;
function before(owner, name, isStep) {
  const original = owner[name];
  owner[name] = function (...args) {
    if (isStep.apply(this, args) && ++steps === Number(process.env.CRASH_AT)) process.kill(process.pid, 'SIGKILL');
    return original.apply(this, args);
  };
}

for (const name of ['renameSync', 'linkSync']) before(fs, name, () => true);
before(fs, 'rmSync', (path) => fs.existsSync(path) && !/[./\\]tmp$/.test(path));
before(childProcess, 'spawn', (_, args) => args?.includes?.('update-ref') || args?.includes?.('update-index'));
let isWriting = false;
before(Object.getPrototypeOf(new Sqlite(':memory:').prepare('SELECT 1')), 'run', function () {
  if (!/(ledger|journal)\.db$/.test(this.database.name)) return false;
  if (this.source.startsWith('BEGIN')) isWriting = this.source === 'BEGIN IMMEDIATE';
  return isWriting && this.source === 'COMMIT';
});
syncBuiltinESMExports();
process.on('exit', () => process.env.CRASH_COUNT && fs.writeFileSync(process.env.CRASH_COUNT, String(steps)));
