// Earlier releases, built from their commits. That needs the whole history, and a compiler for 0.1.0.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const commits = { '0.1.0': '8e5f32df733aeb570b9ba90a1059e8bc1c5064a3' };

/** The folder of a release that is installed and built. */
export function builtRelease(version) {
  const folder = join(homedir(), `.cache/gradline-tests/release-${version}-node-${process.versions.modules}`);
  if (existsSync(join(folder, 'dist/gradline.js'))) return folder;
  mkdirSync(folder, { recursive: true });
  const input = execFileSync('git', ['archive', commits[version]], {
    cwd: join(import.meta.dirname, '../../..'),
    maxBuffer: 1 << 28,
  });
  execFileSync('tar', ['x'], { cwd: folder, input });
  execFileSync('npm', ['ci', '--include=dev'], { cwd: folder, stdio: 'inherit' });
  return folder;
}
