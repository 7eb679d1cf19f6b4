// The real release 0.1.0 against this one: its command line, its library, its hooks, its MCP calls, and what it leaves behind.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { connectMcp } from '../../support/mcp.ts';
import { withGradlineOnPath } from '../../support/on-path.ts';
import { bin, crashing, Daemon, gradline, run, until } from '../../support/processes.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';
import { surfaceOf } from '../../support/surface.ts';
import { builtRelease } from './built.mjs';

const release = builtRelease('0.1.0');
const program = join(release, 'dist/gradline.js');

/** A workspace that the old program has made, with a task in it, and a way to run that program there. */
async function oldSpace() {
  const space = new Space(tempFolder());
  const old = async (line, options = {}) => {
    const words = Array.isArray(line) ? line : line.split(' ');
    const ending = await run(process.execPath, [program, '--json', ...words], { cwd: space.root, ...options });
    expect(ending.status, `${line}: ${ending.stdout}${ending.stderr}`).toBe(options.status ?? 0);
    return ending.json;
  };
  await old('init');
  space.write('tasks/a.md', taskText());
  await old('sync');
  return { space, old };
}

async function doesADaysWork({ space, old }) {
  const { id } = await old('new task Second priority=high');
  expect(await old('claim --actor bot-1')).toMatchObject({ id, status: 'running', owner: 'bot-1' });
  expect(await old(`complete ${id} --actor bot-2`, { status: 1 })).toMatchObject({ code: 'not_holder' });
  for (const line of [`heartbeat ${id}`, `complete ${id} --evidence raw/standup-notes.md`])
    await old(`${line} --actor bot-1`);
  const { approval } = await old('do tasks/a.md cancel', { status: 3 });
  await old(`approval approve ${approval} --as maintainer`);
  const proposal = await old('propose Tidy --rationale Because --actor bot-1 --write compiled/b.md=AGENTS.md');
  await old(`proposal accept ${proposal.id} --actor lee`);
  for (const line of ['start digest', 'step digest letters=2', 'lesson digest Wait', 'finish digest --unresolved none'])
    await old(`job ${line}`);
  await old('memory apply', { input: '[{"op": "add", "text": "Use pnpm"}]' });
  await old('mv compiled/b.md compiled/c.md');
  for (const line of [
    'sync',
    'status',
    'check',
    'log',
    'rules diff',
    'links compiled/c.md',
    'history compiled/c.md',
    'job show digest',
  ])
    await old(line);
  expect((await old('list')).items.map(({ status }) => status)).toEqual(['cancelled', 'done']);
  expect((await old('search stand-up')).items[0].path).toBe('raw/standup-notes.md');
  expect((await old(['query', 'SELECT count(*) AS n FROM task'])).rows).toEqual([{ n: 2 }]);
  expect([space.value('tasks/second.md', 'status'), space.git('status', '--porcelain')]).toEqual(['done', '']);
}

it('has its surface on record', async () => {
  await expect(`${(await surfaceOf(program)).join('\n')}\n`).toMatchFileSnapshot('../../surfaces/0.1.0.txt');
});

it("works as a thin client of this release's watcher", async () => {
  const made = await oldSpace();
  const { happenings } = await made.space.start();
  await doesADaysWork(made);
  expect(happenings.filter(({ event }) => event === 'committed').length).toBeGreaterThan(3);
});

it("works as a clone of this release's server", async () => {
  const made = await oldSpace();
  const env = { GRADLINE_STATE_DIR: tempFolder() };
  const server = await new Daemon(tempFolder(), [], env, 'serve').ready();
  onTestFinished(() => server.stop());
  const words = ['token', 'create', 'ann', '--role', 'maintainer', '--as', 'maintainer', '--json'];
  const { token } = (await gradline(tempFolder(), words, { env })).json;
  await made.old(`connect ${server.url}`, { env: { GRADLINE_TOKEN: token } });
  const { id } = await made.old('claim');
  await made.old(`complete ${id}`);
  made.space.edit('tasks/a.md', 'done', 'pending');
  expect(await made.old('sync')).toMatchObject({ rejected: 1 });
  expect((await made.old('log --refused')).items).toHaveLength(1);
  expect((await made.space.cli('show', id, '--json')).json).toMatchObject({ status: 'done', rev: 3 });
});

it('works as a library', async () => {
  const { space } = await oldSpace();
  const { url } = await space.start();
  const { createClient, Problem } = await import(join(release, 'dist/library/index.js'));
  const token = readFileSync(join(space.place.stateDir, 'worker.token'), 'utf8').trim();
  const client = createClient({ url, token, actor: 'bot-1' });
  const { id, claim } = await client.claimNext({ type: 'task' });
  await expect(client.operate({ id, op: 'retry' })).rejects.toBeInstanceOf(Problem);
  expect(await client.operateOnFile({ id, op: 'complete', token: claim.token })).toMatchObject({ status: 'done' });
  space.edit('tasks/a.md', 'done', 'runing');
  await until(async () => (await client.status({})).notices.some(({ code }) => code === 'direct_edit'));
  expect((await client.listEvents({ record: id })).items.at(-1)).toMatchObject({ outcome: 'refused' });
});

it('has installed hooks that run this release', async () => {
  const { space, old } = await oldSpace();
  const before = tempFolder();
  await run('ln', ['-s', program, join(before, 'gradline')]);
  for (const tool of ['claude', 'git']) await old(`setup ${tool}`, { env: { PATH: `${before}:${process.env.PATH}` } });
  // An upgrade in place: the same name and the same path now lead to this release.
  const env = { ...withGradlineOnPath(), CLAUDE_PROJECT_DIR: space.root };
  const sh = (line, input) => run('sh', ['-c', line], { cwd: space.root, env, input });
  const [{ command }] = JSON.parse(space.read('.claude/settings.json')).hooks.PreToolUse[0].hooks;
  const tool_input = { file_path: space.path('tasks/a.md'), old_string: 'pending', new_string: 'done' };
  const judged = await sh(command, JSON.stringify({ cwd: space.root, tool_name: 'Edit', tool_input }));
  expect(judged.json.hookSpecificOutput.permissionDecision).toBe('deny');
  for (const file of ['.git/hooks/pre-commit', '.git/config'])
    space.write(file, space.read(file).replaceAll(program, bin));

  expect(
    (await sh('git switch -c other && echo Theirs >> tasks/a.md && git commit -am Theirs && git switch main')).status,
  ).toBe(0);
  expect(
    (await sh('gradline claim && echo Ours >> tasks/a.md && git commit -am Ours && git merge --no-edit other')).status,
  ).toBe(0);
  expect(space.read('tasks/a.md')).toMatch(/status: running.*Ours.*Theirs/s);
  space.edit('tasks/a.md', 'running', 'done');
  expect(await sh('git commit -am Forged')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('direct_edit'),
  });
});

/** The members that an answer has, at every depth. */
const membersOf = (value, at = '') =>
  typeof value === 'object' && value
    ? Object.entries(value).flatMap(([key, one]) =>
        Array.isArray(value) ? membersOf(one, at) : [`${at}.${key}`, ...membersOf(one, `${at}.${key}`)],
      )
    : [];

it('gets all that it got from each MCP tool', async () => {
  const session = async (server) => {
    const { space } = await oldSpace();
    const { call, client } = await connectMcp(space.root, ['--actor', 'bot-1'], server);
    const id = 'tasks/a.md';
    const calls = [
      ['describe_workspace', {}],
      ['create_record', { type: 'task', title: 'Second' }],
      ['claim_task', { id }],
      ['run_operation', { id, op: 'set', args: { priority: 'high' } }],
      ['complete_task', { id }],
      ['claim_task', {}],
      ['report_failure', { id: 'tasks/second.md', reason: 'No disk' }],
      ['read_record', { id }],
      ['query_ledger', { sql: 'SELECT title FROM task' }],
      ['search_workspace', { query: 'stand-up' }],
      ['check_notes', {}],
      ['run_job', { name: 'digest', op: 'start' }],
      ['job_key', { name: 'digest', key: 'one', op: 'reserve' }],
      ['read_job', { name: 'digest' }],
      [
        'proposal',
        {
          op: 'propose',
          goal: 'Add',
          rationale: 'Because',
          changes: [{ op: 'write', path: 'compiled/b.md', text: 'B' }],
        },
      ],
      ['memory', { op: 'apply', batch: [{ op: 'add', text: 'Use pnpm' }] }],
    ];
    if (server) expect(new Set(calls.map(([name]) => name)).size).toBe((await client.listTools()).tools.length);
    const members = [];
    for (const [name, input] of calls) {
      const answer = await call(name, input);
      expect(answer.isError, `${name}: ${JSON.stringify(answer)}`).toBeUndefined();
      members.push(...membersOf(answer, name));
    }
    return members;
  };
  const [then, now] = [await session(program), await session(undefined)];
  expect(then.filter((member) => !now.includes(member))).toEqual([]);
});

it('leaves a state that this release takes over whole, wherever that is killed', async () => {
  const { space, old } = await oldSpace();
  space.write('raw/b.md', '[[standup-notes]]\n');
  const { id } = await old('claim --actor bot-1');
  // The old program dies in the middle of a move.
  const dying =
    'data:text/javascript,import fs from "fs";const{renameSync:r}=fs;fs.renameSync=(a,b)=>{r(a,b);if(/moved/.test(b))process.kill(process.pid,9)}';
  await run(process.execPath, ['--import', dying, program, 'mv', 'raw/standup-notes.md', 'raw/moved.md'], {
    cwd: space.root,
  });
  expect([space.has('raw/moved.md'), space.read('raw/b.md')]).toEqual([true, '[[standup-notes]]\n']);
  const upgrade = async (env) => {
    const copy = new Space(tempFolder());
    cpSync(space.root, copy.root, { recursive: true });
    const { status } = await gradline(copy.root, ['sync'], crashing(env));
    expect((await copy.cli('sync', '--json')).json.notices).toEqual([]);
    expect([copy.read('raw/b.md'), copy.git('status', '--porcelain')]).toEqual(['[[moved]]\n', '']);
    expect((await copy.cli('complete', id, '--actor', 'bot-1', '--json')).json).toMatchObject({ status: 'done' });
    expect((await copy.cli('verify')).status).toBe(0);
    return status;
  };
  let step = 1;
  while ((await upgrade({ CRASH_AT: String(step) })) !== 0) step++;
  expect(step).toBeGreaterThan(5);
});
