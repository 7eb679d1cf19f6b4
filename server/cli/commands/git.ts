import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { findRoot } from '../../../watcher/place/place.ts';
import { type Act, define } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { fetchPage, type PageOptions, paged, printPage } from '../kit/pages.ts';
import { localTime, safe, table } from '../kit/terminal.ts';

async function history(run: Invocation, path: string, options: PageOptions): Promise<void> {
  const page = await fetchPage(options, (input) => run.reader.history({ ...input, path, folder: run.folder }));
  const rows = page.items.map(({ commit, at, author, subject }) => [
    commit.slice(0, 10),
    localTime(at),
    author,
    subject,
  ]);
  await printPage(run, page, 'It has not been committed yet.', () => table(['COMMIT', 'AT', 'AUTHOR', 'WHAT'], rows));
}

async function revert(run: Invocation, path: string, commit: string): Promise<void> {
  const result = await run.client.revert({ path, commit, folder: run.folder });
  const kept = result.kept_at ? ` What it held is kept as ${result.kept_at}` : '';
  await run.print(result, () =>
    safe(`${result.path} ${result.changed ? 'now' : 'already'} has its text of ${result.commit.slice(0, 10)}.${kept}`),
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
  const done = remove
    ? 'The pre-commit hook and the merge driver are out of:'
    : 'A commit now runs `check --staged`, and record files merge by revision. See:';
  await run.print({ installed: !remove, files }, () => safe([done, ...files.map((file) => `  ${file}`)].join('\n')));
}

async function mergeDriver(run: Invocation, ...names: [string, string, string]): Promise<void> {
  const [{ mergeRecordFile }, { readConfig }] = await Promise.all([
    import('../../../watcher/git/merge.ts'),
    import('../../../watcher/place/config.ts'),
  ]);
  // In the middle of a merge gradline.yaml may be in conflict itself. The merge is then an ordinary one.
  const config = attempt(() => readConfig(findRoot(run.cwd) ?? run.cwd));
  const files = { base: resolve(names[0]), ours: resolve(names[1]), theirs: resolve(names[2]) };
  if (!(await mergeRecordFile('.', files, config instanceof Problem ? { types: {} } : config.rules)))
    run.exitStatus = 1;
}

export function addGitCommands(program: Command, act: Act): void {
  program.commandsGroup('Work with Git:');
  paged(define(program, 'history <path>', 'list the commits that changed a file')).action(act(history));
  define(program, 'revert <path> <commit>', "take a file's text back to a commit; governed values stay").action(
    act(revert),
  );
  const setup = define(program, 'setup', 'connect gradline to other tools');
  define(setup, 'git', 'add a pre-commit hook and a merge driver to this clone')
    .option('--pull', 'also set pull.rebase and rebase.autoStash, for clones that share a ledger')
    .option('--remove', 'take them out again')
    .action(act(setUp));
  program.command('merge-driver', { hidden: true }).arguments('<base> <ours> <theirs>').action(act(mergeDriver));
}
