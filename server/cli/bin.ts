#!/usr/bin/env node
// Loads the program through V8's code cache. Compiling is most of what a short command costs, and Node 20 keeps no such cache.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';

/** The file of main.ts. Like the other parts it has a hash of its content in its name, so no cache is ever stale. */
declare const mainPart: string;

const cacheFolder = join(__dirname, 'cache', `${process.version}-${process.arch}`);
const loaded = new Map<string, { exports: unknown }>();
const uncached = new Map<string, Script>();

function cacheOf(name: string): Buffer | undefined {
  try {
    return readFileSync(join(cacheFolder, name));
  } catch {
    return undefined;
  }
}

function load(name: string): unknown {
  if (!name.startsWith('./')) return require(name);
  let module = loaded.get(name);
  if (!module) {
    module = { exports: {} };
    loaded.set(name, module);
    const [filename, cachedData] = [join(__dirname, name), cacheOf(name)];
    const script = new Script(`(function(module,exports,require,__dirname){${readFileSync(filename, 'utf8')}\n})`, {
      filename,
      cachedData,
    });
    if (!cachedData || script.cachedDataRejected) uncached.set(name, script);
    script.runInThisContext()(module, module.exports, load, __dirname);
  }
  return module.exports;
}

/** At the end, when the functions that were used have been compiled too. */
function saveCaches(): void {
  try {
    for (const [name, script] of uncached) {
      mkdirSync(cacheFolder, { recursive: true });
      const temp = join(cacheFolder, `${name}.${process.pid}`);
      writeFileSync(temp, script.createCachedData(), { flush: true });
      renameSync(temp, join(cacheFolder, name));
    }
  } catch {
    // Where the package cannot be written to, each start is merely slower.
  }
}

let lostOutput: Error | undefined;

async function run(args: string[]): Promise<number> {
  const { output, input } = args.includes('claude') ? await (await import('../hooks/relay.ts')).relay(args) : {};
  if (output === '') return 0;
  // A reader that has seen enough, such as `head`, is no reason to stop in the middle of the work.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') lostOutput ??= error;
  });
  process.stderr.on('error', () => undefined);
  if (output === undefined)
    return (load(mainPart) as typeof import('./main.ts')).main(args, { lostOutput: () => lostOutput, input });
  process.stdout.write(output);
  return 0;
}

void run(process.argv.slice(2)).then((status) => {
  process.exitCode ||= status;
  if (status === 0) saveCaches();
});
