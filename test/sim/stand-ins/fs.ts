// What the product gets for `node:fs` in the simulation. Below a Disk's folder, that Disk sees each call that matters.
import real from 'node:fs';
import { diskOf } from '../disk.ts';

export * from 'node:fs';

const through =
  (name) =>
  (target, ...rest) =>
    (diskOf(target)?.calls ?? real)[name](target, ...rest);

export const appendFileSync = through('appendFileSync');
export const closeSync = through('closeSync');
export const fstatSync = through('fstatSync');
export const fsyncSync = through('fsyncSync');
export const linkSync = through('linkSync');
export const lstatSync = through('lstatSync');
export const mkdirSync = through('mkdirSync');
export const openSync = through('openSync');
export const renameSync = through('renameSync');
export const rmSync = through('rmSync');
export const statSync = through('statSync');
export const writeFileSync = through('writeFileSync');
