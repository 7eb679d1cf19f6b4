import { expect, it } from 'vitest';
import { withGradlineOnPath } from '../support/on-path.ts';
import { gradline, run } from '../support/processes.ts';
import { tempFolder } from '../support/space.ts';

it.each([
  ['gradline co', ['comment', 'complete', 'context', 'connect', 'completion']],
  ['gradline job st', ['start', 'step', 'stop']],
  ['gradline help prop', ['propose', 'proposal']],
  ['gradline -C "My notes" --json rules ', ['diff', 'apply', 'schema', 'help']],
  ['gradline claim tasks/a.md --w', ['--where', '--worktree', '--wait']],
  ['gradline claim --a', ['--actor', '--as']],
  ['gradline rules apply --as ', ['reader', 'worker', 'maintainer']],
  ['gradline export --format b', ['beads']],
  ['gradline completion ', ['bash', 'zsh', 'fish', 'powershell']],
  // The shell offers files.
  ['gradline show ', []],
  ['gradline -C ', []],
  ['gradline claim -- ls --', []],
  // Hidden ones stay hidden.
  ['gradline claim --for', []],
])('completes `%s`, outside a workspace', async (line, expected) => {
  const { stdout, status } = await gradline(tempFolder(), ['completion', 'bash', `--line=${line}`]);
  expect([status, (stdout.match(/^\S+/gm) ?? []).sort()]).toEqual([0, expected.sort()]);
});

it('completes in Bash, up to the cursor', async () => {
  const script = `source <(gradline completion bash)
    COMP_LINE='gradline proposal ac --json' COMP_POINT=20 _gradline
    echo "\${COMPREPLY[@]}"; complete -p gradline`;
  expect((await run('bash', ['-c', script], { env: withGradlineOnPath() })).stdout).toBe(
    'accept\ncomplete -o default -F _gradline gradline\n',
  );
});
