import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { configFileName, settingsSchema } from '../../../schemas/model/config.ts';
import type { HomeState } from '../../../schemas/model/home.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { command, inShell, type Phrase, say } from '../../../schemas/model/remedy.ts';
import { hasUnnamedBranch } from '../../../watcher/branch/create.ts';
import { findRepository } from '../../../watcher/git/repository.ts';
import { ensureRepository, type Initialised, initWorkspace } from '../../../watcher/init/init.ts';
import { requireNoneLost } from '../../../watcher/init/recover.ts';
import { survey } from '../../../watcher/init/survey.ts';
import { openAnyTree } from '../../../watcher/place/open-tree.ts';
import { homeOf, isGitOff, locate, placeAt } from '../../../watcher/place/place.ts';
import { findStamps } from '../../../watcher/place/stamps.ts';
import { realPath, storedPath } from '../../../watcher/system/read.ts';
import { Scope } from '../../../watcher/tree/scope.ts';
import { localClient, open } from '../../runtime/open.ts';
import type { Invocation } from '../kit/invocation.ts';
import { agrees } from '../kit/prompts.ts';
import { forTerminal, safe, table } from '../kit/terminal.ts';
import { branchHeadline, initOnBranch, sharingSteps } from './init-branch.ts';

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

/** The first call makes the ledger, or says why there must not be a new one. Returns where that is. */
async function openLedger(root: string, { commitsFiles = false } = {}): Promise<HomeState['home']> {
  const home = homeOf(placeAt(root));
  const { transport, close } = await open(home);
  try {
    const client = localClient(transport, home, { via: 'cli' });
    await client.getRules({});
    // Unlike `sync`, this pushes nothing.
    if (commitsFiles) await client.reindex({});
    return (await client.getHome({})).home;
  } finally {
    await close();
  }
}

/** A workspace with a new id could never have the ledger of files that have graduated, so none is begun. */
async function requireUnstamped(folder: string): Promise<void> {
  const tree = openAnyTree(folder);
  const [stamp] = findStamps(tree, new Scope(settingsSchema.parse({ layers: survey(tree).layers }), { types: {} }));
  if (!stamp) return;
  if (findRepository(folder)) await requireNoneLost(folder);
  throw new Problem(
    'no_ledger',
    `Files such as ${stamp.path} have graduated in a workspace whose ${configFileName} is not here. Nothing was changed.`,
    say`Bring that file back, from Git or from where these came. If their ledger is lost, ${command('adopt', '.')} previews making a new one.`,
  );
}

/** A phrase whose commands work where the user is. */
const wordsFor = (root: string, phrase: Phrase): string =>
  forTerminal(phrase, locate('.')?.root === root ? undefined : root);

const next = say`Next, run ${command('start')}, which watches for saves, or ${command('sync')} to take the files in once.`;

async function initBeside(run: Invocation, folder: string, name: string | undefined): Promise<void> {
  const result = await initOnBranch(folder, name);
  const { made, remarks, ...facts } = result;
  const commitsFiles = facts.outcome === 'made' || facts.outcome === 'moved';
  const steps = sharingSteps(result, (await openLedger(facts.root, { commitsFiles })) === 'local');
  const lines = [branchHeadline(result), ...remarks, next, ...steps].map((line) => wordsFor(facts.root, line));
  await run.print({ created: [], ...made, ...facts, remarks }, async () =>
    [...(made ? [await describeInit(made)] : []), ...lines].join('\n'),
  );
}

/** Whether the workspace is on a branch of its own already, or a person in a repository of code would rather have it so. */
async function choosesBranch(run: Invocation, folder: string): Promise<boolean> {
  const repository = findRepository(folder);
  if (!repository) return false;
  if (await hasUnnamedBranch(repository)) return true;
  const question =
    'This repository holds code. Keep the workspace on a branch of its own, where it is committed and shared without touching the code?';
  return process.stdin.isTTY && survey(openAnyTree(repository.workTree)).isCode && agrees(run, question);
}

export async function init(
  run: Invocation,
  dir: string | undefined,
  { branch, anew }: { branch?: string | true; anew?: boolean },
): Promise<void> {
  const folder = resolve(run.cwd, dir ?? '.');
  if (branch !== undefined) return initBeside(run, folder, branch === true ? undefined : branch);
  // Only a folder that is named gets a workspace of its own beside the repository's.
  const own = locate(folder)?.own;
  const isTop = findRepository(realPath(folder))?.workTree === realPath(folder);
  if (own && (dir === undefined || isTop || own.root === realPath(folder))) return initBeside(run, folder, undefined);
  const isNew = !existsSync(join(folder, configFileName));
  if (isNew && dir === undefined && (await choosesBranch(run, folder))) return initBeside(run, folder, undefined);

  if (isNew && !anew && existsSync(folder)) await requireUnstamped(realPath(folder));
  const made = isNew ? await initWorkspace(folder, { isAnew: anew }) : undefined;
  const root = storedPath(folder);
  if (!made && !isGitOff(root)) await ensureRepository(root, []);
  await openLedger(root);
  const name = basename(root) === 'gradline' && !isTop ? ['workspace'] : [];
  const offer =
    made?.git === 'snapshot' && !own
      ? say`To have it committed and shared without touching the code, move it to a branch of its own with ${command('init', '--branch', ...name)}.`
      : undefined;
  await run.print({ ...(made ?? { root, created: [] }), hint: offer && inShell(offer) }, async () =>
    [
      made ? await describeInit(made) : safe(`${root} is already a workspace.`),
      ...(offer ? [offer, next] : [next]).map((line) => wordsFor(root, line)),
    ].join('\n'),
  );
}
