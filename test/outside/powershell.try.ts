// What gradline writes for PowerShell, in the real one. It is Linux's build, so hints are made for Windows by hand.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { windowsWord } from '../../schemas/model/text.ts';
import { fromConda } from '../support/conda.mjs';
import { bin, run } from '../support/processes.ts';
import { Space, tempFolder } from '../support/space.ts';

function powerShell(script, { env, ...options } = {}) {
  const home = fromConda('powershell');
  const own = {
    DOTNET_ROOT: join(home, 'lib/dotnet'),
    POWERSHELL_TELEMETRY_OPTOUT: '1',
    POWERSHELL_UPDATECHECK: 'Off',
  };
  return run(join(home, 'bin/pwsh'), ['-NoProfile', '-Command', script], { ...options, env: { ...own, ...env } });
}

it("takes a hint's words as text", async () => {
  const words = [
    'a b',
    '中文.md',
    "it's",
    '$x',
    '@a',
    'a,b',
    '1e3',
    '-x.md',
    '--to=a.b',
    '“q”',
    'a;b',
    '`',
    'C:\\a b\\',
    '{x}',
    '100%',
  ];
  const echo = new Space(tempFolder());
  echo.write('echo.cjs', 'console.log(JSON.stringify(process.argv.slice(2)))');
  const { json } = await powerShell(`node echo.cjs ${words.map(windowsWord).join(' ')}`, { cwd: echo.root });
  expect(json).toEqual(words);
});

it('runs the hook line that `setup claude` writes', async () => {
  const repository = new Space(tempFolder());
  repository.git('init');
  const space = await Space.create({ root: repository.path("Ann's 笔记 1") });
  await space.task();
  await space.cli('setup', 'claude');
  const [{ command }] = JSON.parse(repository.read('.claude/settings.json')).hooks.PreToolUse[0].hooks;
  const edit = { file_path: space.path('tasks/a.md'), old_string: 'pending', new_string: 'done' };
  const input = JSON.stringify({
    hook_event_name: 'PreToolUse',
    cwd: repository.root,
    tool_name: 'Edit',
    tool_input: edit,
  });
  const { json } = await powerShell(command, {
    cwd: tempFolder(),
    env: { CLAUDE_PROJECT_DIR: repository.root },
    input,
  });
  expect(json.hookSpecificOutput.permissionDecision).toBe('deny');
});

it("wraps a command through npm's script, as the manual writes it", async () => {
  const space = await Space.create();
  await space.task();
  space.write('gradline.ps1', `& node ${windowsWord(bin)} $args\nexit $LASTEXITCODE\n`);
  const { stdout } = await powerShell("./gradline.ps1 claim '--' node -p 6*7", { cwd: space.root });
  expect([stdout, space.value('tasks/a.md', 'status')]).toEqual([expect.stringContaining('42'), 'done']);
});
