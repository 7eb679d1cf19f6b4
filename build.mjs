// Installs and builds whatever is missing or out of date. Plain JavaScript, since it runs before anything is installed.

import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(dirname(fileURLToPath(import.meta.url)));

const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19) || major === 21 || (major === 22 && minor < 12)) {
  console.error(`gradline needs Node 20.19, or 22.12 or later, and this is ${process.versions.node}.`);
  process.exit(1);
}

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

function isInstalled() {
  const { dependencies, devDependencies, optionalDependencies } = readJson('package.json');
  const locked = readJson('package-lock.json').packages;
  // What Node 20 installed lacks the SQLite of later ones.
  return Object.keys({ ...dependencies, ...devDependencies, ...(major > 20 && optionalDependencies) }).every((name) => {
    const folder = `node_modules/${name}`;
    return (
      existsSync(`${folder}/package.json`) && readJson(`${folder}/package.json`).version === locked[folder]?.version
    );
  });
}

function install() {
  console.error('Installing dependencies.');
  // None needs its script. From a lock file npm would run node-gyp for SQLite, which needs Python, only to build nothing.
  const { status } = spawnSync('npm ci --include=dev --ignore-scripts', { shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

function sourceHash() {
  const sources = ['schemas', 'server', 'watcher']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => statSync(path).isFile());
  const hash = createHash('sha256');
  for (const path of [...sources.sort(), 'bundle.mjs', 'bundle-editors.mjs', 'package.json', 'package-lock.json']) {
    hash.update(path).update(readFileSync(path));
  }
  return hash.digest('hex');
}

function declareTypes() {
  const { status } = spawnSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'schemas/tsconfig.json'], {
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) process.exit(status ?? 1);
}

if (!isInstalled()) install();
(await import('./install-sqlite.mjs')).installSqlite();
const hash = sourceHash();
const isBuilt = existsSync('dist/source.sha256') && readFileSync('dist/source.sha256', 'utf8') === hash;
if (!isBuilt || process.argv.includes('--force')) {
  const { bundle } = await import('./bundle.mjs');
  await bundle();
  writeFileSync('dist/source.sha256', hash);
}
if (process.argv.includes('--types')) declareTypes();
