// Commands in a ledger on a Git remote may be anyone's, so they run only once someone on this machine has named them.
import { hash } from 'node:crypto';
import { join } from 'node:path';
import type { Check } from '../../schemas/model/type.ts';
import { writeDurably } from '../system/durable.ts';
import { readTextIfExists } from '../system/read.ts';

/** A goal check is a command alone. */
export type Runnable = string | Check;

const fileIn = (stateDir: string): string => join(stateDir, 'trusted-commands');
const lineFor = (one: Runnable): string =>
  `${hash('sha256', typeof one === 'string' ? one : JSON.stringify([one.run, one.link]))}\n`;

/** Until `distrustOthers`, all that the ledger holds was put there on this machine, or by a server's maintainer. */
export function isTrusted(stateDir: string, one: Runnable): boolean {
  return readTextIfExists(fileIn(stateDir))?.includes(lineFor(one)) ?? true;
}

export function trust(stateDir: string, commands: readonly Runnable[]): void {
  const added = commands.filter((one) => !isTrusted(stateDir, one)).map(lineFor);
  if (added.length > 0) writeDurably(fileIn(stateDir), [readTextIfExists(fileIn(stateDir)), ...added].join(''));
}

export function distrustOthers(stateDir: string, known: readonly Runnable[]): void {
  if (readTextIfExists(fileIn(stateDir)) === undefined) writeDurably(fileIn(stateDir), known.map(lineFor).join(''));
}
