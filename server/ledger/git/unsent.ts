import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { unlessThrown } from '../../../schemas/model/failures.ts';
import { writeDurably } from '../../../watcher/system/durable.ts';
import { readTextIfExists } from '../../../watcher/system/read.ts';
import type { Unpublished } from './rehearsal.ts';

/**
 * The journal of the commits that this clone has tried to push. A push that was killed can land later, so each stays until
 * the ref has moved. All have the same parent, and so one at most ever lands. It lies beside the database, since it
 * holds sealed texts.
 */
export class Unsent {
  private readonly folder: string;

  constructor(stateDir: string) {
    this.folder = join(stateDir, 'unsent');
  }

  put(commit: string, unpublished: Unpublished): void {
    writeDurably(join(this.folder, commit), JSON.stringify(unpublished));
  }

  /** Undefined for another clone's commit. */
  get(commit: string): Unpublished | undefined {
    const text = readTextIfExists(join(this.folder, commit));
    return text === undefined ? undefined : JSON.parse(text);
  }

  clear(): void {
    for (const name of unlessThrown(() => readdirSync(this.folder)) ?? [])
      rmSync(join(this.folder, name), { force: true });
  }
}
