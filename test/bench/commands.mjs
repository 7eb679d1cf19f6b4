// Short commands, as whole processes, beside Backlog.md's on the same files.
import { execFile, execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { bin, git, gradline, msOf, options, peer, percentile, report, scratch, watching } from './tools.mjs';
import { makeBacklog } from './vaults.mjs';

const runs = 15;

function taskFolder(name) {
  const root = join(scratch, name);
  if (options.tasks)
    cpSync(resolve(process.env.INIT_CWD ?? '.', options.tasks), join(root, 'backlog'), { recursive: true });
  else makeBacklog(root, 700);
  writeFileSync(
    join(root, 'backlog/config.yml'),
    'project_name: Bench\ntask_prefix: back\nstatuses: [To Do, In Progress, Done]\nremote_operations: false\n',
  );
  for (const args of [
    ['init', '-q'],
    ['add', '-A'],
    ['commit', '-qm', 'Tasks'],
  ])
    git(root, ...args);
  return root;
}

/** Each command's median. They take turns, so that a slow spell of the machine meets all alike. */
export async function medians(commands) {
  const samples = Object.fromEntries(Object.keys(commands).map((name) => [name, []]));
  for (let n = 0; n < runs; n++) {
    for (const [name, [cwd, argsOf, input]] of Object.entries(commands)) {
      samples[name].push(
        await msOf(() =>
          execFileSync(process.execPath, argsOf(n), { cwd, input, stdio: ['pipe', 'ignore', 'inherit'] }),
        ),
      );
      // As between a person's or an agent's commands.
      await delay(300);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, all]) => [name, percentile(all, 0.5)]));
}

function compare(what, ours, peerName, theirs, times = undefined) {
  const figure = `${ours.toFixed(0)} ms; ${peerName} ${theirs.toFixed(0)} ms: ${(theirs / ours).toFixed(1)} times`;
  report(what, figure, times && `${times} times`, theirs >= times * ours);
}

export async function commands() {
  const [ours, theirs] = [taskFolder('ours'), taskFolder('theirs')];
  const backlog = join(peer('backlog.md', '1.52.0'), 'cli.js');
  await gradline(ours, 'adopt', 'backlog', '--apply', '--as', 'maintainer');
  const [{ key, path }] = JSON.parse(
    execFileSync(process.execPath, [bin, 'list', '--ready', '--json'], { cwd: ours }),
  ).items;
  const priority = (n) => ['high', 'low'][n % 2];
  const edit = [theirs, (n) => [backlog, 'task', 'edit', key, '--priority', priority(n), '--plain']];
  const set = [ours, (n) => [bin, 'set', key, `priority=${priority(n)}`]];
  const hook = (tool_name, tool_input) => [
    ours,
    () => [bin, '-C', './', 'hook', 'claude'],
    JSON.stringify({ hook_event_name: 'PreToolUse', cwd: ours, tool_name, tool_input }),
  ];
  const hooks = async (where) => {
    const { bare, ...calls } = await medians({
      bare: [ours, () => ['-e', '']],
      'reads a file': hook('Read', { file_path: join(ours, path) }),
      'runs git status': hook('Bash', { command: 'git status --short' }),
      'runs npm test, which is logged': hook('Bash', { command: 'npm test' }),
      'edits code, which is logged': hook('Write', { file_path: join(ours, 'src/a.ts'), content: 'export {};' }),
      "edits a task's prose": hook('Write', {
        file_path: join(ours, path),
        content: `${readFileSync(join(ours, path), 'utf8')}\nMore.\n`,
      }),
    });
    report(`the hook, ${where}, for an agent that`, `bare Node ${bare.toFixed(0)} ms`);
    for (const [what, taken] of Object.entries(calls))
      report(
        `  ${what}`,
        `${taken.toFixed(0)} ms`,
        `2 times at most (${(taken / bare).toFixed(1)})`,
        taken <= 2 * bare,
      );
  };
  const alone = await medians({ edit, set });
  compare('set, with no watcher, commit included', alone.set, 'task edit', alone.edit, 4);
  await hooks('with no watcher');
  await watching(ours, async () => {
    const edits = await medians({ edit, set });
    compare('set, with a watcher', edits.set, 'task edit', edits.edit, 12);
    const { peer: listing, ...reads } = await medians({
      peer: [theirs, () => [backlog, 'task', 'list', '--plain']],
      list: [ours, () => [bin, 'list']],
      search: [ours, () => [bin, 'search', 'importer']],
    });
    for (const [what, taken] of Object.entries(reads)) compare(what, taken, 'task list', listing);
    await hooks('with a watcher');
  });
}

/** Twenty agents at once, with no watcher. Each claims and completes three tasks, or lists as often. */
export async function agents() {
  const [root, count, rounds] = [join(scratch, 'agents'), 20, 3];
  await gradline(scratch, 'init', root);
  for (let n = 0; n < 700; n++) writeFileSync(join(root, `tasks/${n}.md`), `---\nstatus: pending\n---\nTask ${n}\n`);
  await gradline(root, 'sync');
  let failures = 0;
  const together = async (turn) => {
    const samples = [];
    const agent = async (_, at) => {
      const run = async (...args) => {
        const start = performance.now();
        const words = [bin, ...args, '--json', '--actor', `agent-${at}`];
        const { stdout } = await promisify(execFile)(process.execPath, words, { cwd: root }).catch((error) => error);
        samples.push(performance.now() - start);
        const answer = JSON.parse(stdout);
        if (answer.code || answer.file_pending) failures++;
        return answer;
      };
      for (let round = 0; round < rounds; round++) await turn(run);
    };
    await Promise.all(Array.from({ length: count }, agent));
    return percentile(samples, 0.95);
  };
  const listing = await together(async (run) => [await run('list'), await run('list')]);
  const working = await together(async (run) => run('complete', (await run('claim')).id));
  if (String(git(root, 'status', '--porcelain')) !== '') throw new Error('The agents left files uncommitted.');
  report('commands that failed', String(failures), 'none', failures === 0);
  report(
    'claim and complete, p95',
    `${working.toFixed(0)} ms; list ${listing.toFixed(0)} ms`,
    `2 times at most (${(working / listing).toFixed(1)})`,
    working <= 2 * listing,
  );
}
