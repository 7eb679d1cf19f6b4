// What the product gets for `node:child_process` in the simulation: a machine on which no program can be started.
import { EventEmitter } from 'node:events';

export * from 'node:child_process';

const error = Object.assign(new Error('The simulation runs no program'), { code: 'ENOENT' });

export function spawn() {
  const child = new EventEmitter();
  queueMicrotask(() => child.emit('error', error));
  return child;
}

export const spawnSync = () => ({ status: null, error });
