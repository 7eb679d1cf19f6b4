import { hash, randomBytes, randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { createDurably } from '../../watcher/system/durable.ts';
import { makePrivateFolder } from '../../watcher/system/private.ts';
import { readTextIfExists } from '../../watcher/system/read.ts';
import { isReadOnly } from '../../watcher/system/read-only.ts';

export interface LocalTokens {
  maintainer: string;
  worker: string;
}

const passingSeed = randomBytes(24).toString('hex');

/** Where none can be kept, one that lasts as long as this process lets it read through its own app. */
const passingSecret = (name: string): string => hash('sha256', passingSeed + name);

/** A random value in a file of the state folder that only its owner can read, made on first use. */
export function localSecret(stateDir: string, name: string): string {
  const path = join(stateDir, name);
  for (;;) {
    const text = readTextIfExists(path)?.trim();
    if (text) return text;
    if (isReadOnly(stateDir)) return passingSecret(name);
    if (text === '') rmSync(path, { force: true });
    makePrivateFolder(stateDir);
    createDurably(path, `${randomBytes(24).toString('hex')}\n`, 0o600);
  }
}

/** The two tokens that may name any actor. */
export function localTokens(stateDir: string): LocalTokens {
  return { maintainer: localSecret(stateDir, 'owner.token'), worker: localSecret(stateDir, 'worker.token') };
}

export const tokenFor = (tokens: LocalTokens, role: string | undefined): string =>
  tokens[role === 'maintainer' ? 'maintainer' : 'worker'];

/** Leads an issued token. It lets a secret scanner know one, and spares the store a look-up for any other text. */
export const tokenPrefix = 'grdl_';

/** Leads the `instance` of every server on one state folder, and tells nothing about it. */
export function instancePrefix(stateDir: string): string {
  return hash('sha256', `instance\n${localTokens(stateDir).maintainer}`).slice(0, 12);
}

export const newInstance = (stateDir: string): string => `${instancePrefix(stateDir)}-${randomUUID()}`;
