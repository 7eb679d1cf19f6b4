import { renameSync } from 'node:fs';
import { expect, it } from 'vitest';
import { catchUp, Team } from '../../support/clones.ts';

const [before, after] = ['tasks/a.md', 'tasks/spec.md'];

/** Ann has renamed the task's file and added so much that Git sees no rename. Bob has not pulled that. */
async function renamedByAnn() {
  const team = await Team.create();
  const [ann, bob] = [team.first, team.clone()];
  await bob.cli('setup', 'git', '--pull');
  await bob.sync();
  renameSync(ann.path(before), ann.path(after));
  ann.append(after, 'A step that Ann has added.\n'.repeat(20));
  await ann.sync();
  ann.git('push');
  await catchUp(bob);
  return { id: team.id, ann, bob };
}

it('names the file that this clone has', async () => {
  const { id, bob } = await renamedByAnn();
  expect((await bob.cli('claim', id, '--json')).json).toMatchObject({ path: after, file: bob.path(before) });
});

it('agrees in both clones on which is the copy, when a pull leaves both names', async () => {
  const { id, ann, bob } = await renamedByAnn();
  bob.append(before, 'By Bob.\n');
  await bob.sync();
  expect(() => bob.git('pull')).toThrow();
  expect((await bob.cli('show', before)).stderr).toContain(`is a copy of ${after}`);
  bob.git('add', before);
  bob.git('rebase', '--continue');
  const exchange = async () => {
    await bob.sync();
    bob.git('push');
    ann.git('pull', '--rebase');
    await ann.sync();
    return [await ann.notices(), await bob.notices()];
  };
  expect(await exchange()).toEqual([[`${before} duplicate_id`], [`${before} duplicate_id`]]);

  bob.append(after, 'By Bob.\n');
  bob.remove(before);
  expect(await exchange()).toEqual([[], []]);
  expect([(await ann.api.getRecord({ id })).path, ann.has(before)]).toEqual([after, false]);
  expect(ann.read('catalog/index.md')).toContain('spec');
});

it('gets past a pull that stops at the deleted file of an archived record', async () => {
  const team = await Team.create();
  const [ann, bob] = [team.first, team.clone()];
  await bob.cli('setup', 'git', '--pull');
  await bob.sync();
  ann.remove(before);
  expect((await ann.sync()).notices).toMatchObject([{ kind: 'deleted_file' }]);
  await ann.cli('archive', team.id);
  ann.remove(before);
  await ann.sync();
  ann.git('push');
  await bob.sync();
  expect(() => bob.git('pull')).toThrow();
  expect((await bob.cli('status', '--json')).json.notices).toMatchObject([
    { code: 'git_busy', message: expect.stringContaining('a rebase') },
  ]);
  expect((await bob.cli('show', before)).stdout).toContain('archived');

  bob.git('rm', before);
  bob.git('rebase', '--continue');
  expect((await bob.cli('status', '--json')).json.notices).toEqual([]);
  expect([(await bob.sync()).notices, bob.has(before), bob.git('status', '--porcelain')]).toEqual([[], false, '']);
});
