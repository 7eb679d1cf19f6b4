import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { configFileName } from '../../../schemas/model/config.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { ensureRepository, type Initialised, initWorkspace } from '../../../watcher/init/init.ts';
import { homeOf, placeAt } from '../../../watcher/place/place.ts';
import { localClient, open } from '../../runtime/open.ts';
import type { Invocation } from '../kit/invocation.ts';
import { forTerminal, safe, table } from '../kit/terminal.ts';

export async function describeInit({ root, layers, keys, git, types, created, remarks }: Initialised): Promise<string> {
  const folders = (names: string[]): string =>
    names.map((name) => (name === '.' ? 'every other note' : `${name}/`)).join(', ');
  const rows = [
    ['  layers', `raw: ${folders(layers.raw)}; compiled: ${folders(layers.compiled)}; catalog: ${layers.catalog}/`],
    ['  keys', `sources: ${keys.sources.join(', ')}; links: ${keys.links.join(', ') || 'none'}; kind: ${keys.kind}`],
    ['  git mode', git],
    ['  types', types.join(', ') || 'none'],
    ['  new files', created.join(', ')],
  ];
  return [safe(`Made a workspace in ${root}`), await table(['', ''], rows), ...remarks.map(safe)].join('\n');
}

export async function init(run: Invocation, dir: string | undefined): Promise<void> {
  const folder = resolve(run.cwd, dir ?? '.');
  const made = existsSync(join(folder, configFileName)) ? undefined : await initWorkspace(folder);
  const root = realpathSync.native(folder);
  if (!made) await ensureRepository(root, []);
  // The first call makes the ledger, or says why there must not be a new one.
  const home = homeOf(placeAt(root));
  const { transport, close } = await open(home);
  await localClient(transport, home, { via: 'cli' }).getRules({}).finally(close);
  const next = forTerminal(say`Next, run ${command('start')}.`, root === realpathSync.native('.') ? undefined : root);
  await run.print(
    made ?? { root, created: [] },
    async () => `${made ? await describeInit(made) : safe(`${root} is already a workspace.`)}\n${next}`,
  );
}
