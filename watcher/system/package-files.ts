import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };

import { Problem } from '../../schemas/model/problem.ts';

export const version: string = manifest.version;

/** A file or folder that ships with gradline, found alike from the source and from the bundle. */
export function packageFile(path: string, folder: string = import.meta.dirname): string {
  if (existsSync(join(folder, path))) return join(folder, path);
  if (dirname(folder) === folder)
    throw new Problem('internal', `gradline's own ${path} is missing.`, 'Install gradline again.');
  return packageFile(path, dirname(folder));
}
