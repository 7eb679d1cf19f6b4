import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { codeRepository } from '../support/beside-code.ts';
import { needsPosix } from '../support/posix.ts';
import { bin, isRunning, projectRoot, run, until } from '../support/processes.ts';
import { Space, tempFolder } from '../support/space.ts';

const task = (title, fields = {}) => ({ type: 'task', title, fields });

async function withTasks(count, config = undefined) {
  const space = await Space.create({ config });
  await space.api.createPlan({ records: Array.from({ length: count }, (_, n) => task(`T${n}`)) });
  return { space, states: async () => (await space.records()).map(({ status }) => status) };
}

function background(command, args, options) {
  const child = spawn(command, args, { stdio: 'ignore', ...options });
  onTestFinished(() => child.kill('SIGKILL'));
  return { child, exited: once(child, 'exit') };
}

/** Two attempts that hang, with the process ids of their commands and of the processes that supervise them. */
async function hanging() {
  const [{ space, states }, folder] = [await withTasks(3), tempFolder()];
  const script = `trap '' INT; echo $PPID > ${folder}/.$$; mv ${folder}/.$$ ${folder}/$$; exec sleep 100`;
  needsPosix();
  const working = background(process.execPath, [bin, 'work', '--jobs', '2', '--', 'sh', '-c', script], {
    cwd: space.root,
  });
  const commands = await until(
    () => readdirSync(folder).filter((name) => /^\d/.test(name)).length === 2 && readdirSync(folder).map(Number),
  );
  return {
    space,
    states,
    ...working,
    commands,
    supervisors: commands.map((pid) => Number(readFileSync(join(folder, String(pid))))),
  };
}

it.each(['SIGINT', 'SIGKILL'])('stops every command and releases every claim on %s', async (signal) => {
  const { states, child, exited, commands, supervisors } = await hanging();
  expect(await states()).toEqual(['running', 'running', 'pending']);
  child.kill(signal);
  expect((await exited)[0]).toBe(signal === 'SIGINT' ? 0 : null);
  if (signal === 'SIGKILL') await until(() => !supervisors.some(isRunning));
  expect([await states(), commands.filter(isRunning)]).toEqual([['pending', 'pending', 'pending'], []]);
});

it('takes up the tasks of attempts that died with it, without waiting for their leases', async () => {
  const { space, states, child, commands, supervisors } = await hanging();
  for (const pid of [...supervisors, child.pid]) process.kill(pid, 'SIGSTOP');
  for (const pid of [...supervisors, child.pid]) process.kill(pid, 'SIGKILL');
  expect((await space.cli('work', '--until-empty', '--', 'true')).status).toBe(0);
  expect([await states(), commands.filter(isRunning)]).toEqual([['done', 'done', 'done'], []]);
});

it('passes over what fails back into the queue, and does not finish what its agent wants cancelled', async () => {
  const { space, states } = await withTasks(3, (text) => text.replace('to: failed', 'to: pending'));
  const script = `case $GRADLINE_FILE in *t0.md) exit 1;; *t1.md) "${process.execPath}" ${bin} do $GRADLINE_RECORD cancel; exit 0;; esac`;
  const { status, json } = await space.cli('work', '--until-empty', '--json', '--', 'sh', '-c', script);
  expect([status, json.attempts.length, await states()]).toEqual([0, 3, ['pending', 'pending', 'done']]);
  expect(await space.api.getReport({})).toMatchObject({
    stuck: [{ title: 'T0', why: 'sh exited with status 1' }],
    needs_you: [{ type: 'approval' }],
  });
});

it('does not begin where it could never finish', async () => {
  const { space, states } = await withTasks(1, (text) =>
    text.replace('to: done, claim: end', '$&, lanes: [high-risk]'),
  );
  expect([await space.cli('work', '--until-empty', '--', 'true'), await states()]).toMatchObject([
    { status: 1, stderr: expect.stringContaining('submit') },
    ['pending'],
  ]);
});

it("keeps the end of a wrapped command's output, and leaves its pipes working as they did", async () => {
  const { space } = await withTasks(3);
  needsPosix();
  const sh = (script) =>
    run('bash', ['-c', `gradline() { "${process.execPath}" ${bin} "$@"; }; ${script}`], { cwd: space.root });
  const { stdout } = await sh(
    `gradline claim -- sh -ec 'echo one; echo two > /dev/stderr; echo three; exit 1' 2>&1 | cat`,
  );
  expect([stdout, (await space.cli('show', 'tasks/t0.md', '--json')).json.reason]).toEqual([
    expect.stringMatching(/^one\ntwo\nthree\n/),
    'sh exited with status 1\none\ntwo\nthree',
  ]);
  expect((await sh('gradline claim -- yes | head -1')).stdout).toBe('y\n');
  await sh(`gradline claim -- sh -c '(until test -f go; do sleep 0.05; done; echo late) &' > log 2>&1`);
  space.write('go', '');
  await until(() => space.read('log').endsWith('late\n'));
});

it('stops when everything fails, keeps a log of each attempt, and tells the next one why', async () => {
  const { space, states } = await withTasks(5);
  const { status, stderr } = await space.cli('work', '--', 'sh', '-c', 'seq 100; echo "no API key" >&2; exit 7');
  expect([status, await states()]).toEqual([1, ['failed', 'failed', 'failed', 'pending', 'pending']]);
  expect(readFileSync(/output is in (\S+\.log)/.exec(stderr)[1], 'utf8')).toMatch(/^1\n.*no API key\n$/s);
  await space.cli('do', 'tasks/t0.md', 'retry');
  expect((await space.cli('claim', '--json')).json.reason).toMatch(/^sh exited with status 7\n82\n.*no API key$/s);
});

it('says at once what no attempt could get past, and leaves the queue as it was', async () => {
  const { space, states } = await withTasks(2);
  for (const words of [
    ['--', 'no-such-program'],
    ['--finish', 'sumbit', '--', 'true'],
    ['--where', 'lables=a', '--', 'true'],
    [],
  ])
    expect((await space.cli('work', '--until-empty', ...words)).stderr).toMatch(
      /could not be started|sumbit|lables|needs a command/,
    );
  expect(await states()).toEqual(['pending', 'pending']);
});

it('keeps every worktree that holds work, and removes the others', async () => {
  const { space } = await withTasks(3);
  const script = 'case $GRADLINE_FILE in *t0.md) echo a > a; git add a; git commit -qm A;; *t1.md) echo b > b;; esac';
  space.git('config', 'status.showUntrackedFiles', 'no');
  const work = async () =>
    (
      await space.cli('work', '--worktree', '--until-empty', '--json', '--', 'sh', '-c', script)
    ).json.worktrees.toSorted();
  const [committed, untracked] = (await space.records()).map(({ id }) => id);
  const folderOf = (id) => join(`${space.root}.worktrees`, id);
  expect(await work()).toEqual([committed, untracked].map(folderOf).sort());
  expect((await space.api.getBriefing({ id: committed })).finished.evidence).toMatchObject([
    { ref: space.git('rev-parse', `work/${committed}`) },
  ]);
  space.git('merge', '--no-edit', `work/${committed}`);
  expect([await work(), space.git('branch', '--list', '--format=%(refname:short)', 'work/*')]).toEqual([
    [folderOf(untracked)],
    `work/${untracked}`,
  ]);
});

/** On its first attempt at a task it does what the task's text says. Otherwise it commits a file. */
const agent = `#!/bin/sh
first() { mkdir "$MARKS/$GRADLINE_RECORD" 2>/dev/null; }
case $(tail -n 1 "$GRADLINE_FILE") in
  fail) first && { echo "the build broke"; exit 1; }; gradline show "$GRADLINE_RECORD" | grep -q "the build broke" || exit 2 ;;
  hang) first && exec sleep 1000 ;;
  linger) first && { touch "$MARKS/lingering"; exec sleep 1000; } ;;
  block) first && exec gradline do "$GRADLINE_RECORD" block reason="needs a key" ;;
  sloppy) first || gradline prime | grep -q "Add tests" || exit 3 ;;
esac
echo done >> "$GRADLINE_RECORD.txt" && git add . && git commit -qm "Do $GRADLINE_RECORD"
`;

it("carries the manual's plan of thirty to the end, through failures, a returned review and a kill", {
  timeout: 900_000,
}, async () => {
  const [{ code }, programs, marks] = [codeRepository(), tempFolder(), tempFolder()];
  needsPosix();
  symlinkSync(bin, join(programs, 'gradline'));
  const env = { PATH: [programs, dirname(process.execPath), process.env.PATH].join(delimiter), MARKS: marks };
  const sh = async (script, more = {}) => {
    const { status, stdout, stderr } = await run('bash', ['-ec', script], { cwd: code.root, env: { ...env, ...more } });
    expect(status, stdout + stderr).toBe(0);
    return stdout;
  };
  const manual = readFileSync(join(projectRoot, 'docs/work.md'), 'utf8');
  const [setUp, working, accepting] = [...manual.matchAll(/^```sh\n(.*?)^```/gms)].map(([, text]) =>
    text.replace('30m', '20s'),
  );
  const habits = { 1: 'fail', 4: 'linger', 6: 'block', 8: 'sloppy', 9: 'hang', 20: 'fail' };
  const steps = Array.from({ length: 27 }, (_, n) => ({
    ...task(`Step ${n}`, { parent: `Part ${n % 3}`, depends_on: n >= 18 ? [`Step ${n - 18}`] : [] }),
    body: habits[n] ?? 'plain',
  }));
  code.write('plan.json', JSON.stringify([...[0, 1, 2].map((n) => task(`Part ${n}`)), ...steps]));
  writeFileSync(code.path('agent.sh'), agent, { mode: 0o755 });
  await sh(setUp);
  code.commitAll();
  const report = async () => JSON.parse(await sh('gradline report --json'));

  const killed = background('bash', ['-c', `exec ${working}`], { cwd: code.root, env: { ...process.env, ...env } });
  await until(() => existsSync(join(marks, 'lingering')), 'the agent that lingers', 120_000);
  killed.child.kill('SIGKILL');
  await sh(working);
  const first = await report();
  expect(first).toMatchObject({ done: [], at_work: [], next: [], stuck: [{ title: 'Step 6', why: 'needs a key' }] });
  expect(first.needs_you).toHaveLength(17);
  await sh(`gradline do ${first.stuck[0].id} unblock`);
  await sh(`gradline do ${first.needs_you.find(({ title }) => title === 'Step 8').id} return reason="Add tests"`);

  for (let now = await report(); now.needs_you.length + now.next.length > 0; now = await report()) {
    for (const { id } of now.needs_you) await sh(accepting, { ID: id });
    await sh(working);
  }
  const { done, since: _, ...rest } = await report();
  expect([done.length, rest]).toEqual([30, { needs_you: [], stuck: [], at_work: [], next: [] }]);
  for (const { id, finished } of done) {
    expect(finished).toMatchObject({
      by: expect.stringMatching(/\/work$/),
      accepted_by: expect.any(String),
      evidence: [{ kind: 'commit' }],
    });
    expect(code.has(`${id}.txt`)).toBe(true);
  }
  const counts =
    "SELECT op, count(*) AS n FROM events WHERE outcome = 'applied' AND op IN ('accept', 'submit') GROUP BY op ORDER BY op";
  expect(JSON.parse(await sh(`gradline query "${counts}" --json`)).rows).toEqual([
    { op: 'accept', n: 30 },
    { op: 'submit', n: 31 },
  ]);
  expect([
    existsSync(`${code.root}.worktrees`),
    code.git('status', '--porcelain'),
    await sh('gradline verify'),
  ]).toEqual([false, '', expect.stringContaining('The chain holds')]);
});
