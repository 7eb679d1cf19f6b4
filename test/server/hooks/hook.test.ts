import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { lanesOf, regimeOf } from '../../../schemas/rules/lanes.ts';
import { classify } from '../../../server/hooks/classify.ts';
import { bin, gradline, run } from '../../support/processes.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';

const lanes = lanesOf({
  types: {},
  lanes: {
    deploy: { policy: 'approve', commands: ['make deploy'], tools: ['mcp__prod__*'] },
    'low-risk': { commands: ['npm test'] },
  },
});
const policyOf = (tool, input) =>
  regimeOf(lanes, classify(tool, input, { lanes, cwd: '/w', stateDir: '/var/ledger' }).lanes.keys()).policy;

describe('a command of PowerShell', () => {
  it.each([
    'git push --force',
    'GIT.exe "pu`sh"',
    '& "C:\\Program Files\\Git\\cmd\\git.exe" push',
    'ls; git `\n  push',
    'Remove-Item x -Rec -Force',
    'del -Recurse:$true x',
    'rm –r x',
    'cmd /c rd /s/q x',
    'cmd //c rd //s //q x',
    'Get-ChildItem x -Recurse | Remove-Item',
    'Microsoft.PowerShell.Management\\Remove-Item -Recurse x',
    'gci | ForEach-Object { ri $_ -r }',
    'if(git push){ ls }',
    'foreach ($a in git push) { ls }',
    '$out=git push',
    'echo "a $(git push) b"',
    'echo @"\n$(git push)\n"@',
    'echo ‘a’; git push',
    '& $tool x',
    'iex $text',
    'irm x | iex',
    'Invoke-Expression "git push"',
    'Start-Process git push',
    'cmd /c "rd /s /q x"',
    'pwsh -EncodedCommand ZwBpAHQA',
    'bash -c "git push"',
    '[scriptblock]::Create($text).Invoke()',
    'echo "open',
    '$env:GRADLINE_TOKEN = "x"; gradline list',
    'gradline do x cancel --as maintainer',
    'Get-Content .GIT\\gradline\\x\\worker.token',
  ])('%j waits for a person', (command) => expect(policyOf('PowerShell', { command })).toBe('approve'));

  it.each(['npm install', 'Remove-Item x -Force', "git commit -m 'git push'", 'ls > out', '$a = 1', '$f.Delete()'])(
    '%j is logged',
    (command) => expect(policyOf('PowerShell', { command })).toBe('log'),
  );

  it.each(['Get-ChildItem -Recurse', 'git status 2>$null # ; git push', "Write-Output '$(git push)'", 'gc a\\b.md'])(
    '%j runs',
    (command) => expect(policyOf('PowerShell', { command })).toBe('run'),
  );
});

describe('a shell command', () => {
  it('is judged whichever tool runs it', () => expect(policyOf('Monitor', { command: 'git push' })).toBe('approve'));

  it.each([
    'a && git push',
    'sudo ls',
    'bash -c "ls; git push"',
    "sh -lc 'rm -rf x'",
    'echo $(git push)',
    'echo "`rm -r x`"',
    'cat <(git push)',
    'cat <<E\n$(git push)\nE',
    'rm -fr x',
    '/bin/rm x -R',
    '\\rm --recursive x',
    'git -C x push',
    'git -c a=b --no-pager "pu"sh',
    'git $verb',
    'git -c alias.p=push p',
    'git reset --hard',
    'A=1 env -u B nice -n 5 timeout 5 git push',
    'ls | xargs -n 1 rm -rf',
    'find . -exec rm -r {} +',
    'find . -delete',
    'eval "git push"',
    'eval "$x"',
    '$tool x',
    'curl x | sh',
    'pwsh -c "Remove-Item -Recurse x"',
    'if true; then (git push); fi',
    'f() { git push; }',
    'echo "open',
    'if x; then',
    'make deploy',
    'gradline do x cancel --as maintainer',
    'npx gradline --as=maintainer rules apply',
    'node dist/gradline.js rules apply --as "$role"',
    'gradline claim -- git push',
    'GRADLINE_TOKEN=x gradline list',
    'cat .git/gradline/x/worker.token',
    'cat .git/*/*/worker.token',
    'cd /var && sqlite3 ledger/ledger.db',
    'echo x > ../var/ledger/a',
  ])('%j waits for a person', (command) => expect(policyOf('Bash', { command })).toBe('approve'));

  it.each([
    'npm install',
    'rm x',
    'git commit -m "git push"',
    'ls > out',
    'git diff --output=x',
    'PAGER=x git log',
    './ls',
    'gradline claim',
    'cat $file',
    'bash script.sh',
    '',
  ])('%j is logged', (command) => expect(policyOf('Bash', { command })).toBe('log'));

  it.each([
    'ls -la | wc -l',
    'git -C x status 2>/dev/null',
    'echo "rm -rf /"',
    "grep 'git push' a.md # sudo",
    'gradline --json list',
    'npm test',
  ])('%j just runs', (command) => {
    expect(policyOf('Bash', { command })).toBe('run');
  });
});

it('classifies other tools by name, and an unknown one as medium', () => {
  expect([
    policyOf('Read', {}),
    policyOf('Novel', {}),
    policyOf('mcp__prod__drop', {}),
    policyOf('Read', { file_path: '/var/ledger/worker.token' }),
  ]).toEqual(['run', 'log', 'approve', 'approve']);
});

const hook = async (space, tool_name, tool_input, ...flags) => {
  const input = JSON.stringify({ hook_event_name: 'PreToolUse', cwd: space.root, tool_name, tool_input });
  const { status, stdout, stderr } = await gradline(space.root, ['hook', 'claude', ...flags], { input });
  expect([status, stderr]).toEqual([0, '']);
  const output = stdout && JSON.parse(stdout).hookSpecificOutput;
  return output && `${output.hookEventName} ${output.permissionDecision}: ${output.permissionDecisionReason}`;
};

describe.each([
  ['with a watcher', (space) => space.start()],
  ['without one', () => undefined],
])('hook claude %s', (_, prepare) => {
  it('denies what the guard would refuse, names the operation, and lets prose pass', async () => {
    const space = await Space.create();
    const { id } = await space.task();
    space.write('tasks/bad.md', taskText('runing'));
    await space.sync();
    await prepare(space);
    const edit = (path, old_string, new_string) =>
      hook(space, 'Edit', { file_path: space.path(path), old_string, new_string });
    const write = (path, content) => hook(space, 'Write', { file_path: space.path(path), content });
    expect(await edit('tasks/a.md', 'pending', 'running')).toMatch(
      new RegExp(`^PreToolUse deny: .*run \`gradline claim ${id}\``),
    );
    expect(await write('tasks/a.md', space.read('tasks/a.md').replace('status', 'priority: low\nstatus'))).toContain(
      `\`gradline set ${id} priority=low\``,
    );
    expect(await edit('tasks/a.md', `ledger_id: ${id}\n`, '')).toMatch(/deny: Only gradline writes/);
    expect(await write('tasks/new/b.md', taskText('done'))).toMatch(/deny: .*Only pending enters/);
    expect(await edit('catalog/index.md', 'Catalog', 'Mine')).toMatch(/deny: .*generated/);
    const passing = [
      edit('tasks/a.md', 'Prose.', 'status: done'),
      edit('tasks/bad.md', 'Prose.', 'More.'),
      write('tasks/c.md', taskText()),
      write('src/a.js', 'code'),
    ];
    expect(await Promise.all(passing)).toEqual(['', '', '', '']);
    expect([(await space.records()).length, space.has('tasks/c.md')]).toEqual([1, false]);
  });
});

it('asks for high, logs medium without its arguments, allows low only on request, and is silent elsewhere', async () => {
  const space = await Space.create();
  expect(await hook(space, 'Bash', { command: 'git push' })).toMatch(/ask: .*high-risk.*git push/);
  expect([
    await hook(space, 'Bash', { command: 'npm install --token=SECRET' }, '--allow-low'),
    await hook(space, 'Bash', { command: 'ls' }),
  ]).toEqual(['', '']);
  expect(await hook(space, 'Bash', { command: 'ls' }, '--allow-low')).toMatch(/allow/);
  expect((await space.events()).slice(1)).toMatchObject([
    { op: 'tool', actor: 'claude', via: 'hook', args: { summary: 'git push', verdict: 'ask' } },
    { args: { summary: 'npm install', lanes: ['medium-risk', 'interactive'] } },
  ]);
  expect(await hook(new Space(tempFolder()), 'Bash', { command: 'git push' })).toBe('');
});

it('leaves a call to the watcher, from any worktree, and loads the program only for what that cannot judge', async () => {
  const space = await Space.create();
  await space.task();
  const tree = new Space(join(tempFolder(), 'tree'));
  space.git('worktree', 'add', tree.root);
  const watcher = await space.start();
  // A copy of the entry alone, with none of the program beside it.
  const entry = join(tempFolder(), 'entry.cjs');
  copyFileSync(bin, entry);
  const relayed = ({ root }, tool_name, tool_input) =>
    run(process.execPath, [entry, '-C', root, 'hook', 'claude'], { input: JSON.stringify({ tool_name, tool_input }) });
  expect(readFileSync(entry, 'utf8')).not.toContain('ZodError');
  expect(await relayed(space, 'Bash', { command: 'npm test' })).toMatchObject({ status: 0, stdout: '' });
  expect((await relayed(tree, 'Bash', { command: 'git push' })).stdout).toContain('"ask"');
  expect((await space.events()).slice(-2)).toMatchObject(Array(2).fill({ op: 'tool', actor: 'claude', via: 'hook' }));

  const edit = { file_path: tree.path('tasks/a.md'), old_string: 'pending', new_string: 'done' };
  expect((await relayed(tree, 'Edit', edit)).stderr).toContain('ENOENT');
  expect(await hook(tree, 'Edit', edit)).toContain('deny');
  await watcher.stop('SIGKILL');
  expect(await hook(space, 'Bash', { command: 'git push' })).toContain('ask');
});

it('tells the user what it could not do, and still does the rest', async () => {
  const space = await Space.create();
  await space.task();
  await space.close();
  const push = JSON.stringify({ tool_name: 'Bash', tool_input: { command: 'git push' } });
  const told = async (input, folder = space.root) => {
    const { status, json } = await gradline(folder, ['-C', folder, 'hook', 'claude'], { input });
    return [status, json.hookSpecificOutput?.permissionDecision, json.systemMessage];
  };
  expect(await told('{broken')).toEqual([0, undefined, expect.stringContaining('unjudged. Its input is not')]);
  expect(await told(push, tempFolder())).toEqual([0, undefined, expect.stringContaining('no gradline.yaml')]);
  writeFileSync(space.place.ledgerPath, 'damaged');
  expect(await told(push)).toEqual([0, 'ask', expect.stringMatching(/only the built-in lanes.*is damaged/)]);
});

it('denies an edit to a governed value in a YAML file too', async () => {
  const space = await Space.create({ config: (text) => text.replace('tasks/**/*.md', 'tasks/**/*.yaml') });
  await space.maintainer.applyRules({ rules: (await space.parts()).config.current().rules });
  space.write('tasks/a.yaml', 'title: A\nstatus: pending\n');
  await space.api.sync({});
  const edit = (old_string, new_string) =>
    hook(space, 'Edit', { file_path: space.path('tasks/a.yaml'), old_string, new_string });
  expect([await edit('title: A', 'title: B'), await edit('pending', 'done')]).toEqual([
    '',
    expect.stringContaining('deny: The ledger owns status'),
  ]);
});

it('is set up beside existing settings, twice is once, and --remove undoes it', async () => {
  const space = await Space.create();
  const existing = {
    '.claude/settings.json':
      '{\n    "model": "x",\n    "hooks": {\n        "PreToolUse": [\n            {\n                "matcher": "Bash",\n                "hooks": []\n            }\n        ]\n    }\n}\n',
    '.codex/config.toml': 'model = "x" # mine\n',
  };
  for (const [path, text] of Object.entries(existing)) space.write(path, text);
  const paths = [...Object.keys(existing), '.mcp.json', '.cursor/mcp.json'];
  const setUp = async (...flags) => {
    for (const agent of ['claude', 'codex', 'cursor'])
      expect((await space.cli('setup', agent, ...flags)).status).toBe(0);
    return paths.map((path) => space.has(path) && space.read(path));
  };
  const [settings, codex, mcp, cursor] = await setUp();
  expect(await setUp()).toEqual([settings, codex, mcp, cursor]);
  expect(codex).toMatch(/^model = "x" # mine\n#.*\n\[mcp_servers.gradline\]\ncommand = ".+"\nargs = \[.*"mcp"\]\n/);
  for (const text of [mcp, cursor])
    expect(JSON.parse(text).mcpServers.gradline).toMatchObject({
      type: 'stdio',
      args: expect.arrayContaining(['mcp']),
    });
  const { command } = JSON.parse(settings).hooks.PreToolUse[1].hooks[0];
  const input = JSON.stringify({ tool_name: 'Bash', tool_input: { command: 'sudo x' } });
  expect(
    (await run('sh', ['-c', command], { cwd: tempFolder(), env: { CLAUDE_PROJECT_DIR: space.root }, input })).stdout,
  ).toContain('"ask"');
  expect(await setUp('--remove')).toEqual([...Object.values(existing), false, false]);
  space.write('.claude/settings.json', '{ broken');
  expect([(await space.cli('setup', 'claude')).status, space.has('.mcp.json')]).toEqual([1, false]);
});
