import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Space, tempFolder } from './space.ts';

/** A bare repository, and the workspace that is pushed to it. */
export class Team {
  readonly folder = tempFolder();
  readonly remote = join(this.folder, 'remote.git');
  first: Space;
  private clones = 0;

  /** `before` fills the workspace. Unless told otherwise it is then connected, and its files are pushed. */
  static async create({ before = (space) => space.task(), isConnected = true, ...options } = {}) {
    const team = new Team();
    execFileSync('git', ['init', '-q', '--bare', team.remote]);
    team.first = await Space.create(options);
    team.first.git('remote', 'add', 'origin', team.remote);
    const made = await before(team.first);
    if (isConnected) await team.first.maintainer.connectGit({ yes: true });
    team.first.git('push', '-qu', 'origin', 'main');
    return Object.assign(team, { id: made?.id });
  }

  clone(...args) {
    const root = join(this.folder, `clone-${++this.clones}`);
    execFileSync('git', ['clone', '-q', ...args, `file://${this.remote}`, root]);
    return new Space(root);
  }

  git(...args) {
    return execFileSync('git', args, { cwd: this.remote, encoding: 'utf8' }).trimEnd();
  }

  get ref() {
    return `refs/gradline/${this.first.place.id}/ledger`;
  }

  get tip() {
    return this.git('rev-parse', this.ref);
  }

  /** Adds a commit with one file to the log, as anyone who may push could. */
  plant(text, name = 'batch.json') {
    const made = (args, input) => execFileSync('git', args, { cwd: this.remote, input, encoding: 'utf8' }).trim();
    const tree = made(['mktree'], `100644 blob ${made(['hash-object', '-w', '--stdin'], text)}\t${name}\n`);
    this.git('update-ref', this.ref, this.git('commit-tree', tree, '-p', this.ref, '-m', 'Planted'));
  }

  async whileAway(work) {
    renameSync(this.remote, `${this.remote}.away`);
    try {
      return await work();
    } finally {
      renameSync(`${this.remote}.away`, this.remote);
    }
  }
}

export const catchUp = (space) => space.api.getHome({ fresh: true });

export async function hashesOf(...spaces) {
  const hashes = new Set();
  for (const space of spaces) {
    await catchUp(space);
    const { ok, hash } = await space.api.verify({});
    hashes.add(ok && hash);
  }
  return [...hashes];
}

export function script(path, text) {
  mkdirSync(join(path, '..'), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${text}\n`);
  chmodSync(path, 0o755);
}
