// Runs the tests on what can be had of other platforms on Debian, as root: `exfat`, `wine` or `nodes`.
// Further arguments go to vitest, in place of the usual files.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fromDebian } from './debian.mjs';

const checkout = join(import.meta.dirname, '../..');
const cache = join(homedir(), '.cache/gradline-tests');
const [name, ...chosen] = process.argv.slice(2);
const folder = mkdtempSync(join(tmpdir(), 'gradline-platform-'));

const run = (program, args, { env, ...options } = {}) =>
  execFileSync(program, args, { cwd: checkout, stdio: 'inherit', env: { ...process.env, ...env }, ...options });
const answer = (program, ...args) => String(run(program, args, { stdio: ['ignore', 'pipe', 2] })).trim();
const vitest = (files) => [
  'node_modules/vitest/vitest.mjs',
  'run',
  '--project=all',
  ...(chosen.length ? chosen : files),
];

/** The folder of a Node as npm has it. */
function nodeFolder(system, version) {
  const home = join(cache, `node-${system}-${version}`);
  const bin = join(home, `node_modules/node-${system}-x64/bin`);
  if (!existsSync(bin)) run('npm', ['install', '--prefix', home, '--force', `node-${system}-x64@${version}`]);
  return bin;
}

/** The checkout as a fresh clone would have it. */
function copyOfCheckout(to) {
  for (const file of answer('git', 'ls-files', '-z', '-co', '--exclude-standard').split('\0'))
    if (file && existsSync(join(checkout, file))) cpSync(join(checkout, file), join(to, file));
  return to;
}

const onNode = (version) => ({ PATH: nodeFolder('linux', version) + delimiter + process.env.PATH });

/** A disk that ignores case and keeps it, as macOS and Windows do. It also has coarse times, and no modes or links. */
function exfat() {
  fromDebian('exfat-fuse', 'exfatprogs');
  const [image, disk] = [join(folder, 'image'), join(folder, 'disk')];
  writeFileSync(image, '');
  truncateSync(image, 2 ** 31);
  answer('mkfs.exfat', '--cluster-size=4K', image);
  mkdirSync(disk);
  const device = answer('losetup', '--find', '--show', image);
  try {
    run('mount.exfat-fuse', [device, disk]);
    try {
      const files = ['tree', 'guard', 'index', 'formats', 'features/notes'].map((part) => `test/watcher/${part}`);
      run(process.execPath, vitest(files), { env: { TEST_DISK: disk } });
    } finally {
      run('umount', ['--lazy', disk]);
    }
  } finally {
    run('losetup', ['--detach', device]);
  }
}

/** Windows' own Node, with no Git. */
function wine() {
  fromDebian('wine', 'wine64', 'binutils-mingw-w64-x86-64');
  const cwd = copyOfCheckout(join(folder, 'checkout'));
  cpSync(join(checkout, 'dist'), join(cwd, 'dist'), { recursive: true });
  run('npm', ['ci', '--os=win32', '--cpu=x64', '--ignore-scripts', '--no-audit'], { cwd, env: onNode(22) });
  const env = { WINEPREFIX: join(cache, 'wine'), WINEDEBUG: '-all', LANG: 'C.UTF-8', NO_COLOR: '1' };
  run('wine', ['winecfg', '-v', 'win10'], { env });
  // Wine 8 lacks the library from which Rust programs, such as the Markdown parser, get random numbers.
  writeFileSync(join(folder, 'random.def'), 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n');
  const library = join(env.WINEPREFIX, 'drive_c/windows/system32/bcryptprimitives.dll');
  run('x86_64-w64-mingw32-ld', ['--shared', '--entry=0', '-o', library, 'random.def'], { cwd: folder });
  const files = [
    'test/watcher/system',
    'test/e2e/without-git',
    'test/schemas',
    'test/watcher/markdown',
    'test/watcher/guard/plan',
  ];
  // Node under Wine cannot write to a pipe or a file that it did not open itself, unless cmd.exe has redirected it.
  const node = join(nodeFolder('win', 22), 'node.exe').replaceAll('/', '\\');
  try {
    run('wine', ['cmd', '/c', `Z:${node}`, ...vitest(files), '<NUL', '>wine.log', '2>&1'], { cwd, env });
  } finally {
    run('cat', ['wine.log'], { cwd });
  }
}

/** A PATH with what installing and using the package takes, and so with no compiler and no Python. */
function bareTools(version) {
  const tools = join(folder, 'tools');
  mkdirSync(tools);
  for (const program of ['npm', 'git', 'sh', 'bash', 'env', 'cp', 'rm', 'mktemp', 'dirname'])
    symlinkSync(answer('which', program), join(tools, program));
  return { PATH: nodeFolder('linux', version) + delimiter + tools };
}

/** Node 20 has another SQLite than 22 and 24. Each in turn writes to one workspace, and verifies what the others wrote. */
function takeTurns(cwd) {
  const [workspace, state] = ['turns', 'state'].map((part) => join(folder, part));
  const on = (version, ...args) =>
    run('node', [join(cwd, 'dist/gradline.js'), ...args], { env: { ...onNode(version), XDG_STATE_HOME: state } });
  run('node', ['install-sqlite.mjs'], { cwd, env: onNode(20) });
  on(20, 'init', workspace);
  for (const version of [20, 22, 20, 24, 20])
    for (const args of [['verify'], ['new', 'task', `On ${version}`], ['search', 'graduation'], ['doctor']])
      on(version, '-C', workspace, ...args);
}

function nodes() {
  const tarball = join(folder, answer('npm', 'pack', '--silent', '--pack-destination', folder));
  run(join(checkout, '.ci/try-package'), [tarball], { env: bareTools(22) });
  for (const version of [22, 24]) {
    const cwd = copyOfCheckout(join(folder, `node-${version}`));
    run('git', ['init', '--quiet'], { cwd });
    run('npm', ['test', '--', ...chosen], { cwd, env: onNode(version) });
  }
  takeTurns(join(folder, 'node-22'));
}

try {
  ({ exfat, wine, nodes })[name]();
} finally {
  rmSync(folder, { recursive: true, force: true });
}
