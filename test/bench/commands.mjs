// Short commands, as whole processes, beside Backlog.md's on the same files.
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { bin, git, gradline, msOf, options, peer, percentile, report, scratch, watching } from './tools.mjs';
import { makeBacklog } from './vaults.mjs';

const runs = 15;
/** How many times faster than Backlog.md a command must be while a watcher runs. */
const floorTimes = 7;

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
async function medians(commands) {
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
  const alone = await medians({ bare: [ours, () => ['-e', '']], edit, set });
  report('bare Node', `${alone.bare.toFixed(0)} ms`);
  compare('set, with no watcher, commit included', alone.set, 'task edit', alone.edit);
  await watching(ours, async () => {
    const edits = await medians({ edit, set });
    compare('set, with a watcher', edits.set, 'task edit', edits.edit, floorTimes);
    const tool_input = { file_path: join(ours, path), content: `${readFileSync(join(ours, path), 'utf8')}\nMore.\n` };
    const call = JSON.stringify({ hook_event_name: 'PreToolUse', cwd: ours, tool_name: 'Write', tool_input });
    const { peer: listing, ...reads } = await medians({
      peer: [theirs, () => [backlog, 'task', 'list', '--plain']],
      list: [ours, () => [bin, 'list']],
      search: [ours, () => [bin, 'search', 'importer']],
      'hook claude, on a write to a task': [ours, () => [bin, 'hook', 'claude'], call],
    });
    for (const [what, taken] of Object.entries(reads)) compare(what, taken, 'task list', listing, floorTimes);
  });
}
