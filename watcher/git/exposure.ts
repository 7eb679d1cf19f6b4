// Git's rules go by path. So text that gradline carries from one path to another could lose what kept it private.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { Problem } from '../../schemas/model/problem.ts';
import { readTextIfExists, realPath } from '../system/read.ts';
import { foldersAbove, isGitRuleFile } from '../tree/paths.ts';
import { indexEntries, unmodifiedEntries } from './entries.ts';
import { filtersOf, mayEncrypt } from './filters.ts';
import { type GitOptions, runGit, splitNul } from './program.ts';
import { type Checkout, findRepository, prefixOf, type Repository } from './repository.ts';
import { type RuleTexts, ruleTextsIn } from './rule-texts.ts';
import { inScratch, withScratchIndex } from './scratch.ts';

export type Privacy = 'ignores' | 'encrypts';

/** What Git does to each of the paths that it keeps private. They need not exist. */
export async function privacyOf(
  root: string,
  paths: readonly string[],
  { env }: Pick<GitOptions, 'env'> = {},
): Promise<Map<string, Privacy>> {
  // This command takes no literal paths, and would read a leading colon as magic.
  const input = paths.map((path) => `./${path}\0`).join('');
  const options = { input, accept: [1], env: { ...env, GIT_LITERAL_PATHSPECS: undefined } };
  const [filters, ignored] = await Promise.all([
    filtersOf(root, paths, { env }),
    runGit(root, ['check-ignore', '--no-index', '-z', '--stdin'], options),
  ]);
  const found = new Map<string, Privacy>();
  for (const [path, filter] of filters) if (mayEncrypt(filter)) found.set(path, 'encrypts');
  for (const path of splitNul(ignored)) found.set(path.slice(2), 'ignores');
  return found;
}

/** The same for any file, provided that it is in a work tree of this clone. */
export async function privacyInClone(
  { repository }: Pick<Checkout, 'repository'>,
  file: string,
): Promise<Privacy | undefined> {
  const path = realPath(file);
  if (findRepository(dirname(path))?.commonDir !== repository.commonDir) return undefined;
  return (await privacyOf(dirname(path), [basename(path)])).get(basename(path));
}

/** The filter that a path had by the attributes which a commit holds. */
export async function filterIn(root: string, commit: string, path: string): Promise<string | undefined> {
  return (await withScratchIndex(root, commit, (env) => filtersOf(root, [path], { isCached: true, env }))).get(path);
}

export function exposure(from: string, to: string, privacy: Privacy, otherwise: string): Problem {
  return new Problem(
    'forbidden',
    `Git ${privacy} ${from}, and would not do so for ${to}. Nothing was changed.`,
    `Give that path the same rule in ${privacy === 'ignores' ? '.gitignore' : '.gitattributes'} first. To make it public, ${otherwise}.`,
  );
}

/** Asks Git in a folder that holds only rules: those of the work tree, but for the `others`. Paths count from its top. */
function privacyUnder(
  { workTree, gitDir }: Repository,
  paths: readonly string[],
  others: RuleTexts,
): Promise<Map<string, Privacy>> {
  return inScratch((scratch) => {
    const folders = [...new Set([...paths, ...Object.keys(others)].flatMap(foldersAbove))];
    for (const folder of folders) mkdirSync(join(scratch, folder), { recursive: true });
    for (const [path, text] of Object.entries({ ...ruleTextsIn(workTree, folders), ...others }))
      writeFileSync(join(scratch, path), text);
    return privacyOf(scratch, paths, { env: { GIT_DIR: gitDir, GIT_WORK_TREE: scratch } });
  });
}

/** The files that some earlier rules kept private, and that are public now and not in Git as they are. */
export async function exposedSince(
  { repository, root }: Pick<Checkout, 'repository' | 'root'>,
  earlier: RuleTexts,
  paths: readonly string[],
): Promise<string[]> {
  const [prefix, { workTree }] = [prefixOf(repository, root), repository];
  // A rule file that somebody has edited here says what they want.
  const unmodified = await unmodifiedEntries(workTree, Object.keys(earlier));
  const lapsed = Object.entries(earlier).filter(([path]) => unmodified.has(path) || !existsSync(join(workTree, path)));
  const named = paths.map((path) => prefix + path);
  const before = [...(await privacyUnder(repository, named, Object.fromEntries(lapsed))).keys()];
  const [now, index] = await Promise.all([privacyOf(workTree, before), indexEntries(workTree, before)]);
  const exposed = before.filter((path) => !now.has(path));
  const tracked = exposed.filter((path) => index.has(path) && !/^"|[\r\n]/.test(path));
  const hashed = await runGit(workTree, ['hash-object', '--stdin-paths'], {
    input: tracked.map((path) => `${path}\n`).join(''),
  });
  const oids = String(hashed).split('\n');
  const inGit = new Set(tracked.filter((path, at) => index.get(path)?.oid === oids[at]));
  return exposed.filter((path) => !inGit.has(path)).map((path) => path.slice(prefix.length));
}

/** Throws if moving a file or folder would take anything in it out from under its rule. */
export async function requireKeptPrivate(
  { repository, root }: Pick<Checkout, 'repository' | 'root'>,
  { from, to }: { from: string; to: string },
): Promise<void> {
  const [prefix, { workTree }] = [prefixOf(repository, root), repository];
  // Also what is ignored or hidden, which goes along with its folder.
  const listed = splitNul(await runGit(root, ['ls-files', '-z', '--cached', '--others', '--', from]));
  const paths = listed.map((path) => path.replace(/\/$/, '')).filter((path) => existsSync(join(root, path)));
  const moved = new Map(
    paths.map((path) => [prefix + path, prefix + to + path.normalize('NFC').slice(from.normalize('NFC').length)]),
  );
  const before = await privacyOf(workTree, [...moved.keys()]);
  if (before.size === 0) return;
  // The rules inside a folder move with it.
  const moving = [...moved].filter(([, target]) => isGitRuleFile(target));
  const rules = Object.fromEntries(
    moving.map(([path, target]) => [target, readTextIfExists(join(workTree, path)) ?? '']),
  );
  const after = await privacyUnder(repository, [...moved.values()], rules);
  for (const [path, privacy] of before) {
    const target = moved.get(path) ?? '';
    if (after.get(target) !== 'ignores' && after.get(target) !== privacy)
      throw exposure(path.slice(prefix.length), target.slice(prefix.length), privacy, 'move it with your own tools');
  }
}
