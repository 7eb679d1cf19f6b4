// Git commands of several steps, while the watcher has files to write and to commit all the time.
import { setTimeout as delay } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { script } from '../../support/clones.ts';
import { run, until } from '../../support/processes.ts';
import { Space } from '../../support/space.ts';

const rounds = import.meta.env.MODE === 'long' ? 100 : 8;

async function pulling() {
  const space = await Space.create();
  const { id } = await space.task();
  space.write('mine.txt', 'committed\n');
  space.commitAll();
  const upstream = space.clone();
  space.git('remote', 'add', '--fetch', 'origin', upstream.root);
  space.git('branch', '--set-upstream-to', 'origin/main');
  space.ageHead();
  space.write('mine.txt', 'not yet committed\n');
  return { space, id, upstream };
}

it.each(['pull --rebase --autostash', 'pull --no-rebase'])(
  'loses nothing under git %s, which at worst is run again',
  { timeout: 120_000 + rounds * 5000 },
  async (words) => {
    const { space, id, upstream } = await pulling();
    await space.start();
    let isDone = false;
    const operate = async () => {
      for (let day = 1; !isDone; day++) {
        const due = new Date(Date.UTC(2030, 0, day)).toISOString().slice(0, 10);
        await space.operate(id, 'set', { due });
        await until(() => isDone || space.value('tasks/a.md', 'due') === due);
      }
    };
    const pull = async () => {
      for (let round = 0; round < rounds; round++) {
        upstream.write(`theirs-${round}.txt`, 'code\n');
        upstream.commitAll();
        // Each round meets the watcher at another point between two of its commits.
        await delay((round * 37) % 250);
        await until(async () => (await run('git', words.split(' '), { cwd: space.root })).status === 0, words);
        const head = space.git('rev-parse', 'HEAD');
        await until(() => space.git('rev-parse', 'HEAD') !== head);
      }
    };
    await Promise.all([
      operate(),
      pull().finally(() => {
        isDone = true;
      }),
    ]);
    await space.sync();
    expect([
      space.git('ls-files', 'theirs-*').split('\n').length,
      space.git('status', '--porcelain'),
      space.read('mine.txt'),
      space.git('stash', 'list'),
      space.value('tasks/a.md', 'due'),
      await space.refusals(),
    ]).toEqual([rounds, ' M mine.txt', 'not yet committed\n', '', (await space.api.getRecord({ id })).fields.due, []]);
  },
);

it('writes no file between the fetch of a pull and its merge', async () => {
  const { space, id, upstream } = await pulling();
  const { witness } = await space.parts();
  upstream.write('theirs.txt', 'code\n');
  upstream.commitAll();
  await space.operate(id, 'claim');
  // This hook runs when the fetch has its answer. It holds the pull there, as if its steps came close together.
  const hold = 'until [ -e .git/go ]; do touch .git/FETCH_HEAD .git/in; sleep 0.02; done';
  script(space.path('.git/hooks/reference-transaction'), hold);
  const pull = run('git', ['pull', '--ff-only'], { cwd: space.root });
  await until(() => space.has('.git/in'));
  await until(async () => (await witness.busy())?.cause === 'git pull is running' && !witness.isStillIdle());
  space.write('.git/go', '');
  expect([(await pull).status, await space.sync()]).toMatchObject([0, { refreshed: 1, notices: [] }]);
});
