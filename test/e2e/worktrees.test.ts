import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, it } from 'vitest';
import { addWorktree, besideCode } from '../support/beside-code.ts';
import { needsPosix } from '../support/posix.ts';
import { bin, gradline } from '../support/processes.ts';
import { Space, taskText } from '../support/space.ts';

const path = 'tasks/a.md';

/** One call of an MCP tool, as an agent in this folder makes it. */
async function callTool(folder, name, input) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [bin, 'mcp'], cwd: folder, env: process.env }),
  );
  const { content } = await client.callTool({ name, arguments: input });
  await client.close();
  return JSON.parse(content[0].text);
}

describe('a workspace on its own branch', () => {
  it.each([false, true])(
    "takes actor, evidence and checks from the caller's worktree (watcher: %s)",
    async (isWatched) => {
      needsPosix();
      const checks = 'checks:\n  here: { run: "test -f src/only-here && test -f gradline/compiled/new.md" }\n';
      const { code, space } = await besideCode((text) => text + checks);
      await space.cli('rules', 'apply', '--as', 'maintainer');
      const { id } = await space.task(path, '', 'ZEBRA\n');
      const tree = addWorktree(code);
      tree.write('src/only-here', 'Proof\n');
      tree.commitAll();
      code.write('only-in-main', '');
      if (isWatched) await space.start();
      const inSrc = (...args) => gradline(tree.path('src'), ['--json', ...args]);

      expect((await inSrc('claim', path)).json).toMatchObject({ owner: 'Tester@feature', file: space.path(path) });
      expect(space.value(path, 'status')).toBe('running');
      expect((await inSrc('complete', id, '--evidence', 'only-in-main')).status).toBe(1);
      await inSrc('complete', id, '--evidence', 'only-here', '--evidence', 'HEAD', '--evidence', path);
      const { evidence } = (await space.events({ record: id })).at(-1).args;
      expect(evidence.map(({ ref }) => ref)).toEqual(['src/only-here', tree.git('rev-parse', 'HEAD'), path]);

      const { json } = await inSrc(
        'propose',
        'Add a page',
        '--rationale',
        'Why',
        '--write',
        'compiled/new.md=only-here',
      );
      expect(json.checks).toBe('passed');
      const checked = (await code.cli('proposal', 'check', json.id, '--json')).json;
      expect(checked.checks).toBe('failed');
      const job = await inSrc(
        'job',
        'run',
        'nightly',
        '--goal-check',
        'test -f src/only-here',
        '--',
        'test',
        '-f',
        'only-here',
      );
      expect([job.status, tree.git('status', '--porcelain')]).toEqual([0, '']);
    },
  );

  it('is found by the hook, MCP and setup, and takes paths as they are seen from the code', async () => {
    const { code, space } = await besideCode();
    const { id } = await space.task(path, '', 'ZEBRA\n');
    const typed = `gradline/${path}`;
    const made = (await code.cli('new', 'task', 'B', `depends_on=${typed}`, '--json')).json;
    expect([made.fields.depends_on, made.path]).toEqual([[id], 'tasks/b.md']);
    expect((await code.cli('mv', 'gradline/tasks/b.md', 'tasks/c.md', '--json')).json.to).toBe('tasks/c.md');
    expect((await code.cli('search', 'ZEBRA', '--path', 'gradline/tasks', '--json')).json.items).toHaveLength(1);
    expect(await callTool(code.root, 'read_record', { id: typed })).toMatchObject({ id, text: 'ZEBRA\n' });

    const tree = addWorktree(code);
    const hook = async (tool_name, tool_input) => {
      const input = JSON.stringify({ cwd: tree.root, tool_name, tool_input });
      return (await gradline(tree.root, ['hook', 'claude'], { input })).json.hookSpecificOutput.permissionDecision;
    };
    expect(await hook('Edit', { file_path: space.path(path), old_string: 'pending', new_string: 'done' })).toBe('deny');
    expect(await hook('Bash', { command: 'git push --force' })).toBe('ask');
    expect((await tree.cli('setup', 'claude', '--json')).json.files).toContain(tree.path('.mcp.json'));
  });
});

describe("a workspace on the code's branch", () => {
  async function withWorktree(mode) {
    const code = await Space.create({ mode });
    await code.task();
    await code.sync({ commit: true });
    return { code, tree: addWorktree(code) };
  }

  it.each([
    ['snapshot', false],
    ['commit', false],
    ['snapshot', true],
  ])('keeps what a worktree makes, and blocks no merge (%s, watcher: %s)', async (mode, isWatched) => {
    const { code, tree } = await withWorktree(mode);
    if (isWatched) await code.start();
    tree.write('page.md', 'OKAPI\n');
    await tree.cli('new', 'task', 'Found', '--body', 'ZEBRA');
    await tree.cli('ingest', 'page.md');
    await tree.cli('job', 'start', 'nightly');
    await tree.cli('job', 'lesson', 'nightly', 'TAPIR');
    await callTool(tree.root, 'memory', { op: 'apply', batch: [{ op: 'add', text: 'LEMUR' }] });
    expect(
      code.git('grep', '-l', '-E', 'ZEBRA|OKAPI|LEMUR', `refs/gradline/${code.place.id}/main`).split('\n').length,
    ).toBeGreaterThanOrEqual(3);
    tree.append(path, 'By the agent.\n');
    tree.commitAll();
    code.git('worktree', 'remove', '--force', tree.root);
    code.git('merge', 'feature');
    for (const text of ['ZEBRA', 'OKAPI', 'TAPIR', 'LEMUR', 'By the agent'])
      expect(code.git('grep', '--untracked', '-l', text, '--', ':!page.md', ':!catalog'), text).not.toBe('');
    expect((await code.api.search({ text: 'ZEBRA' })).items).toMatchObject([{ path: 'tasks/found.md' }]);
  });

  it('is read in the main work tree, also from a branch that has no workspace, and no tracked file is touched', async () => {
    const { code, tree } = await withWorktree('snapshot');
    code.append(path, 'Newer.\n');
    const before = code.read(path);
    expect((await tree.cli('show', path)).stdout).toContain('Newer.');
    expect((await tree.cli('claim', '--', 'sh', '-c', 'cat "$GRADLINE_FILE"')).stdout).toContain('Newer.');
    expect([code.read(path), tree.git('status', '--porcelain')]).toEqual([before, '']);

    await code.task('tasks/late.md');
    tree.git('switch', '--orphan', 'bare');
    expect(await callTool(tree.root, 'claim_task', {})).toMatchObject({
      owner: 'Tester@feature/mcp',
      file: code.path('tasks/late.md'),
    });
  });

  it("turns to the worktree's own copy for a job whose STATE.md is only there", async () => {
    const { code, tree } = await withWorktree('snapshot');
    const { path: state } = await tree.api.operateOnJob({ name: 'nightly', op: 'start' });
    await tree.cli('job', 'lesson', 'nightly', 'TAPIR');
    expect([(await tree.cli('job', 'show', 'nightly', '--json')).json.lessons, code.has(state)]).toEqual([
      ['TAPIR'],
      false,
    ]);
  });

  it('takes in, once, the file of a record that graduated in a worktree which is gone', async () => {
    const { code, tree } = await withWorktree('snapshot');
    const { id } = await tree.task('tasks/own.md', '', 'ZEBRA\n');
    tree.write('tasks/draft.md', taskText('draft'));
    await tree.sync();
    await tree.close();
    expect([await code.api.resolve({ ref: id }), (await code.sync()).notices]).toMatchObject([
      { text: 'ZEBRA\n' },
      [{ code: 'missing_file' }],
    ]);
    code.git('worktree', 'remove', '--force', tree.root);
    expect([(await code.sync()).notices, code.value('tasks/own.md', 'ledger_id'), code.has('tasks/draft.md')]).toEqual([
      [],
      id,
      false,
    ]);
  });
});

describe('a claim on a record whose file has not arrived', () => {
  const arrive = (space, name) =>
    space.api.runCommands({
      commands: [
        { kind: 'graduate', type: 'task', path: `tasks/${name}.md`, title: name, fields: { status: 'pending' } },
      ],
    });

  it('says so and how to fetch it, at every door', async () => {
    const space = await Space.create();
    for (const name of 'abcd') await arrive(space, name);
    const told = /has not arrived.*git pull/;
    expect((await space.cli('claim')).stderr).toMatch(told);
    expect((await space.cli('claim', 'tasks/d.md', '--json')).json.file_pending).toMatch(told);
    expect((await space.cli('claim', '--', 'sh', '-c', 'echo RAN >&2')).stderr).toMatch(/has not arrived.*RAN/s);
    expect((await callTool(addWorktree(space).root, 'claim_task', {})).file_pending).toMatch(told);
  });

  it('names sync for a workspace on its own branch', async () => {
    const { code, space } = await besideCode();
    await arrive(space, 'a');
    expect((await code.cli('claim', '--json')).json.file_remedy.command).toEqual(['sync']);
  });
});
