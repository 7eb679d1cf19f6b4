// Completions in the real shells, set up as the manual says, with a real Tab key.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { fromConda } from '../support/conda.mjs';
import { withGradlineOnPath } from '../support/on-path.ts';
import { projectRoot, until } from '../support/processes.ts';
import { Space, tempFolder } from '../support/space.ts';
import { fromDebian } from './debian.mjs';

const manual = readFileSync(join(projectRoot, 'docs/cli.md'), 'utf8').replaceAll('\\|', '|');

it.each([
  ['bash', () => 'bash --norc'],
  ['zsh', () => 'zsh -f'],
  ['fish', () => 'fish --no-config'],
  [
    'powershell',
    () => `DOTNET_ROOT=${fromConda('powershell')}/lib/dotnet ${fromConda('powershell')}/bin/pwsh -NoProfile`,
  ],
])('completes commands, options, values and files in %s', async (shell, commandOf) => {
  fromDebian('tmux', 'zsh', 'fish');
  const folder = new Space(tempFolder());
  folder.write('roadmap.md', '');
  const { PATH } = withGradlineOnPath();
  const tmux = (...args) => String(execFileSync('tmux', ['-S', folder.path('.tmux'), ...args], { cwd: folder.root }));
  const quiet = 'POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off';
  tmux('new-session', '-d', '-x', '200', `env HOME=${folder.root} PATH='${PATH}' ${quiet} ${commandOf()}`);
  onTestFinished(() => tmux('kill-server'));
  const shows = (pattern) => until(() => pattern.test(tmux('capture-pane', '-p')), `${pattern} in ${shell}`);
  const [, setUp] = new RegExp(`\`([^\`]*gradline completion ${shell}[^\`]*)\``).exec(manual);
  await shows(/[#>$%] *$/m);
  tmux('send-keys', `${setUp}; echo ready`, 'Enter');
  await shows(/^ready/m);
  for (const [keys, line] of [
    ['gradline histo', /gradline history/],
    [' --pa', /history +--patch/],
    [' --as ma', /--as maintainer/],
    [' roa', /maintainer +(\.\/)?roadmap\.md/],
  ]) {
    tmux('send-keys', keys, 'Tab');
    expect(await shows(line)).toBe(true);
  }
});
