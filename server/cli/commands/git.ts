import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { inShell, say } from '../../../schemas/model/remedy.ts';
import { countOf } from '../../../schemas/model/text.ts';
import { findRoot } from '../../../watcher/place/place.ts';
import { type Act, define } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { fetchPage, type PageOptions, paged, printPage } from '../kit/pages.ts';
import { localTime, paint, safe, safeLines, table } from '../kit/terminal.ts';

async function history(
  run: Invocation,
  path: string,
  options: PageOptions & { patch?: boolean; find?: string },
): Promise<void> {
  const { patch, find } = options;
  const page = await fetchPage(options, (input) =>
    run.reader.history({ ...input, path, patch, find, folder: run.folder }),
  );
  const rows = page.items.map(({ commit, at, author, subject, found }) => [
    commit.slice(0, 10),
    localTime(at),
    author,
    found
      ? `${found > 0 ? 'Added' : 'Removed'}${Math.abs(found) > 1 ? ` ${Math.abs(found)} times` : ''}: ${subject}`
      : subject,
  ]);
  const withPatches = (): string =>
    page.items
      .map((version, at) => `${paint('bold', safe(rows[at]?.join('  ') ?? ''))}\n${safeLines(version.patch ?? '')}`)
      .join('\n')
      .trimEnd();
  const none = find ? 'No commit added or removed that.' : 'No commit in this clone has it yet.';
  await printPage(run, page, none, () => (patch ? withPatches() : table(['COMMIT', 'AT', 'AUTHOR', 'WHAT'], rows)));
}

async function revert(run: Invocation, path: string, commit: string): Promise<void> {
  const result = await run.client.revert({ path, commit, folder: run.folder });
  const kept = result.kept_at ? ` What it held is kept as ${result.kept_at}` : '';
  await run.print(result, () =>
    safe(`${result.path} ${result.changed ? 'now' : 'already'} has its text of ${result.commit.slice(0, 10)}.${kept}`),
  );
}

async function recover(run: Invocation): Promise<void> {
  const result = await (await import('../../../watcher/init/recover.ts')).recover(run.cwd);
  const { root, from, paths } = result;
  const source = from === 'index' ? "Git's index" : from;
  await run.print(result, () =>
    safe(
      paths.length > 0
        ? `Brought ${countOf(paths.length, 'file')} back to ${root} from ${source}.`
        : `No file that ${source} has is missing.`,
    ),
  );
}

export async function installGitSetup(run: Invocation, { remove = false, pull = false }): Promise<string[]> {
  const [{ setUpGit }, { readConfig }] = await Promise.all([
    import('../../../watcher/git/setup.ts'),
    import('../../../watcher/place/config.ts'),
  ]);
  const rules = remove ? { types: {} } : readConfig(run.place.root).rules;
  return setUpGit(run.place, rules, remove ? undefined : realpathSync(process.argv[1] ?? ''), pull);
}

async function setUp(run: Invocation, { remove = false, pull = false }): Promise<void> {
  const files = await installGitSetup(run, { remove, pull });
  const trouble = remove ? undefined : await (await import('../../../watcher/git/hook.ts')).hookTrouble(run.place);
  const done = remove
    ? 'The pre-commit hook and the merge driver are out of:'
    : trouble
      ? 'Record files now merge by revision. See:'
      : 'A commit now runs `check --staged`, and record files merge by revision. See:';
  const warning = trouble && say`${trouble.message} ${trouble.remedy}`;
  const pulling =
    pull && !remove ? ['Every `git pull` in this clone now rebases, and stashes your changes meanwhile.'] : [];
  await run.print({ installed: !remove, files, warning: warning && inShell(warning) }, () =>
    safe([done, ...files.map((file) => `  ${file}`), ...pulling].join('\n')),
  );
  if (warning && !run.options.json) run.warn(warning);
}

async function mergeDriver(
  run: Invocation,
  base: string,
  ours: string,
  theirs: string,
  path: string | undefined,
): Promise<void> {
  const [{ mergeRecordFile, throughFilter }, { readConfig }] = await Promise.all([
    import('../../../watcher/git/merge.ts'),
    import('../../../watcher/place/config.ts'),
  ]);
  // In the middle of a merge gradline.yaml may be in conflict itself. The merge is then an ordinary one.
  const config = attempt(() => readConfig(findRoot(run.cwd) ?? run.cwd));
  const files = { base: resolve(base), ours: resolve(ours), theirs: resolve(theirs) };
  const merge = (): Promise<boolean> =>
    mergeRecordFile('.', files, config instanceof Problem ? { types: {} } : config.rules);
  // A driver that an earlier release set up names no path.
  if (!(await (path === undefined ? merge() : throughFilter(process.cwd(), path, files, merge)))) run.exitStatus = 1;
}

export function addGitCommands(program: Command, act: Act): void {
  program.commandsGroup('Work with Git:');
  paged(define(program, 'history <path>', 'list the commits that changed a file'))
    .option('--patch', 'show what each changed')
    .option('--find <text>', 'only those that added or removed this text')
    .action(act(history));
  define(program, 'revert <path> <commit>', "take a file's text back to a commit; governed values stay").action(
    act(revert),
  );
  define(program, 'recover', "bring back the workspace's files that are missing; none is overwritten").action(
    act(recover),
  );
  const setup = define(program, 'setup', 'connect gradline to other tools');
  define(setup, 'git', 'add a pre-commit hook and a merge driver to this clone')
    .option('--pull', 'also set pull.rebase and rebase.autoStash, for clones that share a ledger')
    .option('--remove', 'take them out again')
    .action(act(setUp));
  program.command('merge-driver', { hidden: true }).arguments('<base> <ours> <theirs> [path]').action(act(mergeDriver));
}
