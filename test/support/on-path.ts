import { symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { needsPosix } from './posix.ts';
import { bin } from './processes.ts';
import { tempFolder } from './space.ts';

/** The environment of someone who has installed gradline. */
export function withGradlineOnPath() {
  needsPosix();
  const folder = tempFolder();
  symlinkSync(bin, join(folder, 'gradline'));
  return { PATH: [folder, dirname(process.execPath), process.env.PATH].join(delimiter) };
}
