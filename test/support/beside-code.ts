import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { initBranch } from '../../watcher/branch/create.ts';
import { Space, tempFolder } from './space.ts';

/** A repository of code with one commit, and a bare `origin` that has it. */
export function codeRepository() {
  const top = tempFolder();
  const [code, origin] = ['code', 'origin.git'].map((name) => new Space(join(top, name)));
  mkdirSync(code.root);
  code.git('init');
  code.write('package.json', '{}\n');
  code.write('src/a.js', 'let a;\n');
  code.commitAll('Code');
  execFileSync('git', ['init', '--quiet', '--bare', origin.root]);
  code.git('remote', 'add', 'origin', origin.root);
  code.git('push', '--set-upstream', 'origin', 'main');
  return { code, origin };
}

export const initOn = (code, name = undefined) => initBranch(code.root, name, async () => undefined);

/** The same with a workspace on its own branch, with short waits, and with its pointer pushed. */
export async function besideCode(config = (text) => text) {
  const { code, origin } = codeRepository();
  const space = new Space((await initOn(code)).root);
  space.write('gradline.yaml', config(space.read('gradline.yaml').replace(/^git: /m, 'settle: 50ms\ngit: ')));
  await space.sync();
  code.commitAll('Add the pointer');
  code.git('push');
  return { code, origin, space };
}

export function addWorktree(code, name = 'feature', ...args) {
  const tree = new Space(join(tempFolder(), name));
  code.git('worktree', 'add', tree.root, ...args);
  return tree;
}

export function cloneOf(origin, ...options) {
  const clone = new Space(join(tempFolder(), 'clone'));
  execFileSync('git', ['clone', '--quiet', ...options, `file://${origin.root}`, clone.root]);
  return clone;
}
