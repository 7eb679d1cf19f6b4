// Installs and builds whatever is missing or out of date. Plain JavaScript, since it runs before anything is installed.

import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(dirname(fileURLToPath(import.meta.url)));

const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19) || major === 21 || (major === 22 && minor < 12)) {
  console.error(`gradline needs Node 20.19, or 22.12 or later, and this is ${process.versions.node}.`);
  process.exit(1);
}

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

function isInstalled() {
  const { dependencies, devDependencies } = readJson('package.json');
  const locked = readJson('package-lock.json').packages;
  return Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
    const folder = `node_modules/${name}`;
    return (
      existsSync(`${folder}/package.json`) && readJson(`${folder}/package.json`).version === locked[folder]?.version
    );
  });
}

function install() {
  console.error('Installing dependencies. Where SQLite has to be compiled, this takes a few minutes.');
  const { status } = spawnSync('npm ci --include=dev', {
    shell: true,
    stdio: ['ignore', 2, 2],
    env: { JOBS: 'max', ...process.env },
  });
  if (status !== 0) process.exit(status ?? 1);
}

function sourceHash() {
  const sources = ['schemas', 'server', 'watcher']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => statSync(path).isFile());
  const hash = createHash('sha256');
  for (const path of [...sources.sort(), 'build.mjs', 'package.json', 'package-lock.json']) {
    hash.update(path).update(readFileSync(path));
  }
  return hash.digest('hex');
}

const deferredZod = {
  name: 'deferred-zod',
  setup(build) {
    const path = resolve('server/cli/deferred-zod.ts');
    const isOurs = (file) => file !== path && !relative('.', file).includes('node_modules');
    build.onResolve({ filter: /^zod$/ }, ({ importer }) => (isOurs(importer) ? { path } : undefined));
  },
};

/** gradline only writes objects with isomorphic-git, and Node can compress them: the rest would only slow each commit. */
const leanGit = {
  name: 'lean-git',
  setup(build) {
    build.onResolve({ filter: /^[a-z]/ }, async ({ path, importer, resolveDir, kind }) => {
      if (basename(dirname(importer)) !== 'isomorphic-git') return undefined;
      if (path === 'pako') return { path, namespace: 'zlib' };
      return { ...(await build.resolve(path, { resolveDir, kind })), sideEffects: false };
    });
    build.onLoad({ filter: /^/, namespace: 'zlib' }, () => ({
      contents: "import { deflateSync as deflate } from 'node:zlib'; export default { deflate };",
    }));
  },
};

/**
 * esbuild makes a file for each set of commands that share some code, which cuts what they all need into dozens.
 * If every part that is loaded on demand imports main.ts too, that stays one file.
 */
const wholeMain = {
  name: 'whole-main',
  setup(build) {
    build.onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir, kind }) =>
      kind === 'dynamic-import' ? { path: relative('.', join(resolveDir, path)), namespace: 'on-demand' } : undefined,
    );
    build.onLoad({ filter: /^/, namespace: 'on-demand' }, ({ path }) => ({
      contents: `import './server/cli/main.ts'; export * from ${JSON.stringify(`./${path}`)};`,
      resolveDir: '.',
    }));
  },
};

async function bundleCommands({ build, transform }) {
  const forNode = {
    outdir: 'dist',
    bundle: true,
    platform: 'node',
    target: 'node20.19',
    minifySyntax: true,
    minifyWhitespace: true,
    // Its CommonJS build loads its parts in a way that no bundler can follow.
    alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
    // Where isomorphic-git finds these, it loads Node's whole HTTP client and Web Crypto to write a commit.
    define: { CompressionStream: 'undefined', 'crypto.subtle': 'undefined' },
    external: ['better-sqlite3', 'satteri', 'pg-native'],
    logLevel: 'warning',
  };
  // Commands import what they need on demand, and each such import becomes a file of its own. Only ES modules can be
  // split like that, and only CommonJS can be cached by bin.ts, so the parts are converted.
  const { outputFiles } = await build({
    ...forNode,
    entryPoints: ['server/cli/main.ts'],
    entryNames: 'program-[hash]',
    plugins: [deferredZod, leanGit, wholeMain],
    splitting: true,
    format: 'esm',
    write: false,
  });
  const asScript = {
    format: 'cjs',
    platform: 'node',
    minifyWhitespace: true,
    legalComments: 'eof',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.dirname': '__dirname' },
  };
  mkdirSync('dist');
  await Promise.all(
    outputFiles.map(async ({ path, text }) => writeFileSync(path, (await transform(text, asScript)).code)),
  );
  const mainPart = outputFiles.map(({ path }) => `./${basename(path)}`).find((name) => name.startsWith('./program-'));
  await build({
    ...forNode,
    entryPoints: { gradline: 'server/cli/bin.ts' },
    format: 'cjs',
    define: { mainPart: JSON.stringify(mainPart) },
  });
  writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
  chmodSync('dist/gradline.js', 0o755);
  await build({
    ...forNode,
    entryPoints: {
      'reader-thread': 'watcher/knowledge/reader-thread.ts',
      'writer-main': 'server/ledger/writer-main.ts',
      'query-child': 'server/ledger/query/child.ts',
    },
    format: 'esm',
    outExtension: { '.js': '.mjs' },
    banner: {
      js: "import{createRequire as __require_from}from'node:module';const require=__require_from(import.meta.url);",
    },
  });
}

async function bundle() {
  const esbuild = await import('esbuild');
  const { build } = esbuild;
  rmSync('dist', { recursive: true, force: true });
  await bundleCommands(esbuild);
  // zod stays outside, so that a program's own schemas can build on these.
  await build({
    entryPoints: ['schemas/index.ts'],
    outdir: 'dist/library',
    bundle: true,
    format: 'esm',
    packages: 'external',
  });
  writeFileSync('dist/library/package.json', '{ "type": "module" }\n');
  await build({
    entryPoints: ['main.tsx', 'index.html', 'icon.svg'].map((name) => `server/web/client/${name}`),
    outdir: 'dist/web',
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    format: 'esm',
    minify: true,
    logLevel: 'warning',
  });
}

function declareTypes() {
  const { status } = spawnSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'schemas/tsconfig.json'], {
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) process.exit(status ?? 1);
}

if (!isInstalled()) install();
const hash = sourceHash();
const isBuilt = existsSync('dist/source.sha256') && readFileSync('dist/source.sha256', 'utf8') === hash;
if (!isBuilt || process.argv.includes('--force')) {
  await bundle();
  writeFileSync('dist/source.sha256', hash);
}
if (process.argv.includes('--types')) declareTypes();
