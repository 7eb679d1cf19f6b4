import { execSync } from 'node:child_process';
import { chmodSync, readFileSync, renameSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { mend } from '../../../watcher/branch/mend.ts';
import { locate } from '../../../watcher/place/place.ts';
import { besideCode, cloneOf } from '../../support/beside-code.ts';
import { Space } from '../../support/space.ts';

const path = 'tasks/a.md';
const note = 'raw/note.md';
const lines = 'One.\n\nTwo.\n\nThree.\n\nFour.\n';

function hook(repository, name, script) {
  repository.write(name, `#!/bin/sh\n${script}\n`);
  chmodSync(repository.path(name), 0o755);
}

async function twoClones() {
  const { code, origin, space: ann } = await besideCode();
  ann.write(note, lines);
  const { id } = await ann.task(path, '', lines);
  await ann.maintainer.connectGit({ yes: true });
  await ann.sync();
  const { own } = locate(cloneOf(origin).root);
  await mend(own);
  return { code, origin, id, ann, bob: new Space(own.root) };
}

/** Syncs each in turn until all have one commit, a clean work tree and no notice. */
async function expectInStep(...spaces) {
  await spaces[0].sync();
  for (const space of spaces.toReversed()) expect((await space.sync()).notices).toEqual([]);
  expect(new Set(spaces.map((space) => space.git('rev-parse', 'HEAD'))).size).toBe(1);
  expect(spaces.map((space) => space.git('status', '--porcelain')).join('')).toBe('');
}

describe('sync of a workspace on its own branch', () => {
  it('pushes nothing until the ledger is connected, and then a fresh clone needs no step', async () => {
    const { code, origin, space } = await besideCode();
    await space.task(path, '', 'ZEBRA\n');
    code.git('remote', 'set-url', 'origin', '../origin.git');
    for (const name of ['pre-push', 'post-merge', 'post-checkout'])
      hook(code, `.git/hooks/${name}`, `touch ${code.path('hooked')}`);
    expect(origin.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
    expect((await code.cli('connect', '--git', '--as', 'maintainer', '--yes')).stdout).toMatch(/push the branch.*sync/);
    expect((await code.cli('sync')).stdout).toContain('pushed to origin');

    const clone = cloneOf(origin, '--depth=1', '--single-branch');
    expect((await clone.cli('claim', '--', 'sh', '-c', 'grep ZEBRA "$GRADLINE_FILE"')).status).toBe(0);
    expect((await clone.cli('sync', '--json')).json).toMatchObject({ branch: { sent: true }, notices: [] });
    expect((await space.sync()).branch).toMatchObject({ received: true, sent: false });
    expect([space.value(path, 'status'), code.has('hooked'), code.has('.git/FETCH_HEAD')]).toEqual([
      'done',
      false,
      false,
    ]);
    expect([code.git('status', '--porcelain'), origin.git('rev-list', '--count', 'main')]).toEqual(['', '2']);
  });

  it('merges an encrypted file as text, and pushes only ciphertext', async () => {
    const { origin, ann, bob } = await twoClones();
    for (const space of [ann, bob]) {
      space.git('config', 'filter.crypt.clean', 'base64');
      space.git('config', 'filter.crypt.smudge', 'base64 -d');
    }
    ann.write('compiled/.gitattributes', 'a.md filter=crypt\n');
    ann.write('compiled/a.md', `SECRET ${lines}`);
    await expectInStep(ann, bob);
    ann.edit('compiled/a.md', 'One', 'Ann');
    bob.edit('compiled/a.md', 'Four', 'Bob');
    await expectInStep(ann, bob);
    expect(ann.read('compiled/a.md')).toMatch(/^SECRET Ann.*Bob/s);
    expect(origin.git('cat-file', '--batch', '--batch-all-objects')).not.toContain('SECRET');
  });

  it('converges when both have committed projections, prose, memory, a rename and a deletion', async () => {
    const { id, ann, bob } = await twoClones();
    const old = await ann.task('tasks/old.md');
    await bob.sync();
    await ann.api.operateOnFile({ id, op: 'claim', args: { lease: 'none' } });
    await bob.api.operateOnFile({ id, op: 'complete' });
    await bob.api.operateOnFile({ id: old.id, op: 'archive' });
    bob.remove('tasks/old.md');
    await ann.api.operateOnFile({ id, op: 'set', args: { priority: 'high' } });
    await ann.api.move({ from: note, to: 'raw/moved.md' });
    bob.edit(note, 'Two.', 'Two, by Bob.');
    for (const [name, space] of Object.entries({ Ann: ann, Bob: bob })) {
      space.append(path, `By ${name}.\n`);
      await space.api.applyMemory({ ops: [{ op: 'add', text: `${name} was here` }] });
      await space.api.createFile({ type: 'task', title: name });
    }
    await expectInStep(ann, bob);
    expect(ann.read(path)).toMatch(/status: done.*ledger_rev: 4.*By Bob.\nBy Ann.\n$/s);
    expect([ann.read('raw/moved.md').includes('by Bob'), ann.has(note), ann.has('tasks/old.md')]).toEqual([
      true,
      false,
      false,
    ]);
    expect(ann.read('memory/MEMORY.md')).toMatch(/Bob was here.*Ann was here/s);
    expect(await ann.refusals()).toEqual([]);
    ann.git('fsck', '--strict');
  });

  it.each(['edits', 'renames'])(
    "follows a record's file that is renamed and rewritten, while the other clone %s it",
    async (deed) => {
      const { id, ann, bob } = await twoClones();
      await bob.sync();
      renameSync(ann.path(path), ann.path('tasks/spec.md'));
      ann.append('tasks/spec.md', 'A step that Ann has added.\n'.repeat(20));
      bob.edit(path, 'One.', 'One, by Bob.');
      if (deed === 'renames') renameSync(bob.path(path), bob.path('tasks/other.md'));
      await expectInStep(ann, bob);
      expect(bob.git('grep', '-l', id, '--', 'tasks')).toBe('tasks/spec.md');
      expect(bob.read('tasks/spec.md')).toMatch(/One, by Bob.*Ann has added/s);
      expect((await ann.api.getRecord({ id })).path).toBe('tasks/spec.md');
    },
  );

  it('takes no new record for a deleted one, however alike their files are', async () => {
    const { id, ann, bob } = await twoClones();
    await bob.sync();
    await ann.api.operateOnFile({ id, op: 'archive' });
    ann.remove(path);
    await ann.task('tasks/b.md', '', lines);
    bob.edit(path, 'Two.', 'Two, by Bob.');
    await expectInStep(ann, bob);
    expect([ann.read(path).includes('by Bob'), ann.read('tasks/b.md').includes('by Bob')]).toEqual([true, false]);
  });

  it('merges nothing while the same lines conflict, and keeps both when asked', async () => {
    const { origin, ann, bob } = await twoClones();
    for (const [name, space] of Object.entries({ Ann: ann, Bob: bob })) {
      space.edit(path, 'Two.', `Two, by ${name}.`);
      space.write('raw/picture.png', `\0${name}`);
    }
    await ann.sync();
    const published = origin.git('rev-parse', 'gradline');
    const { notices } = await bob.sync();
    expect(notices).toMatchObject([{ kind: 'branch_conflict', remedy: { command: ['sync', '--keep-both'] } }]);
    expect(notices[0].message).toContain(`raw/picture.png and ${path}`);
    expect([bob.git('status', '--porcelain'), origin.git('rev-parse', 'gradline')]).toEqual(['', published]);
    expect(bob.read(path)).toContain('One.\n\nTwo, by Bob.\n\nThree.');
    expect(execSync(/`(git .*?)`/.exec(notices[0].message)[1], { encoding: 'utf8' })).toContain('-Two, by Ann.');

    const [rescued] = (await bob.sync({ keep_both: true })).notices;
    expect(readFileSync(/is in (\S+);/.exec(rescued.message)[1], 'utf8')).toBe('\0Bob');
    await ann.sync();
    expect([ann.read(path), bob.read('raw/picture.png')]).toEqual([
      expect.stringContaining('Two, by Bob.\nTwo, by Ann.\n'),
      '\0Ann',
    ]);
  });

  it('tries again after losing a race, and says so when the remote refuses or is away', async () => {
    const { code, origin, ann, bob } = await twoClones();
    bob.write('raw/bob.md', 'By Bob\n');
    bob.commitAll();
    bob.git('push', 'origin', 'gradline:refs/heads/waiting');
    // Bob's commit lands just as Ann's push arrives.
    const overtake = 'env -u GIT_QUARANTINE_PATH git update-ref refs/heads/gradline refs/heads/waiting';
    hook(origin, 'hooks/pre-receive', `rm "$0"; ${overtake}`);
    ann.write('raw/ann.md', 'By Ann\n');
    expect(await ann.sync()).toMatchObject({ branch: { received: true, sent: true }, notices: [] });
    expect(origin.git('ls-tree', '--name-only', 'gradline:raw')).toMatch(/ann.md\nbob.md/);

    hook(origin, 'hooks/pre-receive', 'echo The branch is protected; exit 1');
    ann.append(note, 'Refused.\n');
    expect((await ann.sync()).notices).toMatchObject([
      { kind: 'branch_not_synced', message: expect.stringContaining('is protected') },
    ]);
    origin.remove('hooks/pre-receive');
    renameSync(origin.root, `${origin.root}.away`);
    ann.append(note, 'Offline.\n');
    expect((await ann.sync()).notices.map(({ kind }) => kind)).toContain('branch_not_synced');
    expect(code.git('show', `gradline:${note}`)).toContain('Offline.');
    renameSync(`${origin.root}.away`, origin.root);
    await expectInStep(ann, bob);
  });

  it('overwrites no text that is not committed, and never a branch with another history', async () => {
    const { code, origin, ann, bob } = await twoClones();
    ann.append(path, 'By Ann.\n');
    await ann.sync();
    bob.edit(path, 'status:', 'do: "unclosed\nstatus:');
    expect((await bob.sync()).notices.map(({ kind }) => kind)).toContain('branch_not_synced');
    expect(bob.read(path)).toContain('do: "unclosed');

    code.git('push', '--force', 'origin', 'main:gradline');
    expect((await ann.sync()).notices).toMatchObject([{ message: expect.stringContaining('shares no history') }]);
    expect([origin.git('rev-parse', 'gradline'), ann.has('src')]).toEqual([code.git('rev-parse', 'main'), false]);
  });
});
