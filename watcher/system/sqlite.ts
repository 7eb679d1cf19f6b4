import { createRequire } from 'node:module';
import type Sqlite from 'better-sqlite3';
import { errorCode } from '../../schemas/model/failures.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { shellWord } from '../../schemas/model/text.ts';
import { packageFile } from './package-files.ts';

let loaded: typeof Sqlite | undefined;

/** better-sqlite3 13, or on Node 20, where that crashes, the 12 that install-sqlite.mjs has compiled. */
export function sqlite(): typeof Sqlite {
  if (loaded) return loaded;
  const installer = packageFile('install-sqlite.mjs');
  const isNode20 = process.versions.node.startsWith('20.');
  try {
    const name = isNode20 ? './node_modules/.node20/node_modules/better-sqlite3' : 'better-sqlite3';
    loaded = createRequire(installer)(name) as typeof Sqlite;
    return loaded;
  } catch (error) {
    if (errorCode(error) !== 'MODULE_NOT_FOUND') throw error;
    const hint = isNode20
      ? `Run \`node ${shellWord(installer)}\`, which compiles it.`
      : 'Install gradline again with this Node, and with its optional dependencies.';
    throw new Problem(
      'internal',
      `gradline was installed without the SQLite that Node ${process.versions.node} needs.`,
      hint,
    );
  }
}
