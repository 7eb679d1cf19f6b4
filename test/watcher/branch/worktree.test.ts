import { existsSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { mend } from '../../../watcher/branch/mend.ts';
import { flawOf } from '../../../watcher/place/own-branch.ts';
import { findPlace, locate } from '../../../watcher/place/place.ts';
import { addWorktree, besideCode, cloneOf, codeRepository, initOn } from '../../support/beside-code.ts';
import { until } from '../../support/processes.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';

const mendFrom = async (folder) => mend(locate(folder).own);

describe('init --branch', () => {
  it('commits to a branch with none of the code, and leaves one file to the code', async () => {
    const { code } = codeRepository();
    const head = code.git('rev-parse', 'HEAD');
    const { stdout } = await code.cli('init', '--branch');
    expect(stdout).toMatch(/Commit \.gradline.*connect --git --as maintainer.* sync`/s);
    code.git('add', '-A');
    code.git('clean', '-xdf');
    expect([code.git('status', '--porcelain'), code.git('rev-parse', 'HEAD')]).toEqual(['A  .gradline', head]);
    expect(code.git('ls-tree', '--name-only', 'gradline')).toMatch(/^\.gitignore\nAGENTS.md\ncatalog\n.*tasks$/s);
    expect(() => code.git('merge-base', 'main', 'gradline')).toThrow();
    expect(code.git('worktree', 'list')).toMatch(/\[gradline\] locked/);
    expect((await code.cli('init', '--json')).json).toMatchObject({ outcome: 'found', root: code.path('gradline') });
    code.git('fsck', '--strict');
  });

  it('is what a plain init does in a clone that has the branch and no pointer', async () => {
    const { code } = codeRepository();
    await code.cli('init', '--branch');
    const clone = code.clone();
    expect((await clone.cli('init', '--json')).json).toMatchObject({ outcome: 'joined', root: clone.path('gradline') });
    expect(clone.git('status', '--porcelain')).toBe('?? .gradline');
  });

  it('works before the first commit, and under a name that a layer has too', async () => {
    const code = new Space(tempFolder());
    code.git('init');
    const space = new Space((await initOn(code, 'tasks')).root);
    await space.task();
    expect([space.git('ls-files', 'tasks/a.md'), code.git('status', '--porcelain')]).toEqual([
      'tasks/a.md',
      '?? .gradline',
    ]);
  });

  it.each([
    ['main', /branch of the code/],
    ['dev', /branch of the code/],
    ['pushed', /branch of the code/],
    ['src', /folder of the code/],
    ['build', /in the way/],
    ['../up', /cannot name a branch/],
    ['-f', /cannot name a branch/],
  ])('refuses the name %s, and changes nothing', async (name, cause) => {
    const { code } = codeRepository();
    code.git('branch', 'dev');
    code.git('push', 'origin', 'main:pushed');
    code.write('build/out', '');
    const state = () => [
      code.git('status', '--porcelain', '--ignored'),
      code.git('branch'),
      code.git('worktree', 'list'),
    ];
    const before = state();
    await expect(initOn(code, name)).rejects.toThrow(cause);
    expect([state(), locate(code.root)]).toEqual([before, undefined]);
  });

  it('is offered by a plain init, and then moves that workspace with its ledger', async () => {
    const { code } = codeRepository();
    code.write('docs/guide.md', '# Guide\n');
    code.write('.gitignore', 'diary.md\n');
    code.write('docs/diary.md', 'Dear diary\n');
    code.commitAll();
    expect((await code.cli('init', '--json')).json).toMatchObject({
      git: 'snapshot',
      hint: expect.stringContaining('init --branch'),
    });
    const { id } = await code.task();
    await code.close();
    const old = addWorktree(code);
    old.write('gradline.yaml', code.read('gradline.yaml'));
    expect((await code.cli('init', '--branch')).stdout).toMatch(
      /also left with the code: docs\/.*Git ignores docs\/diary.md/s,
    );
    const space = new Space(code.path('gradline'));
    expect([code.git('status', '--porcelain'), space.git('status', '--porcelain')]).toEqual(['?? .gradline', '']);
    expect([(await space.api.resolve({ ref: 'tasks/a.md' })).id, await space.notices()]).toEqual([id, []]);
    expect(findPlace(old.root).root).toBe(space.root);
  });

  it('moves no workspace whose files Git encrypts', async () => {
    const { code } = codeRepository();
    await code.cli('init');
    code.write('.gitattributes', 'raw/** filter=crypt\n');
    code.write('raw/secret.md', 'Secret\n');
    await expect(initOn(code)).rejects.toThrow('filter crypt');
    expect([code.has('gradline.yaml'), code.has('gradline')]).toEqual([true, false]);
  });
});

describe('a fresh clone', () => {
  it.each([[[]], [['--depth=1', '--single-branch']]])(
    'checks the branch out, once, after git clone %s',
    async (options) => {
      const { code, origin, space } = await besideCode();
      code.git('push', 'origin', 'gradline');
      const clone = cloneOf(origin, ...options);
      const done = await Promise.all([mendFrom(clone.path('src')), mendFrom(clone.root)]);
      expect(done.filter(Boolean)).toHaveLength(1);
      expect(findPlace(clone.path('src'))).toMatchObject({ root: clone.path('gradline'), id: space.place.id });
      expect([clone.git('status', '--porcelain'), clone.has('.git/FETCH_HEAD')]).toEqual(['', false]);
    },
  );

  it('begins no second workspace while the branch has not been pushed', async () => {
    const clone = cloneOf((await besideCode()).origin);
    await expect(mendFrom(clone.root)).rejects.toThrow('neither this clone nor its remotes');
    await expect(initOn(clone)).rejects.toThrow('neither this clone nor its remotes');
    expect(clone.has('gradline')).toBe(false);
  });

  it('takes nothing from the pointer but the name of a workspace', async () => {
    const { code } = await besideCode();
    code.git('push', 'origin', 'gradline', 'main:dev');
    const clone = cloneOf(new Space(code.git('remote', 'get-url', 'origin')));
    for (const name of ['../up', '/tmp/x', '--upload-pack=x', 'file:///x', '.git', 'a b', 'a\0b']) {
      clone.write('.gradline', `branch: ${name}\n`);
      expect(() => locate(clone.root), name).toThrow('does not name a branch');
    }
    for (const name of ['src', 'dev']) {
      clone.write('.gradline', `branch: ${name}\n`);
      await expect(mendFrom(clone.root)).rejects.toThrow(/in the way|branch of the code/);
    }
    clone.write('.gradline', Buffer.from('\ufeffbranch: "notes" # by PowerShell\r\n', 'utf16le'));
    expect(locate(clone.root).own.name).toBe('notes');
    clone.write('.gradline', '\ufeffbranch: gradline\r\n');
    symlinkSync(tempFolder(), clone.path('gradline'));
    await expect(mendFrom(clone.root)).rejects.toThrow('in the way');
  });

  it('that is bare keeps the workspace where no worktree takes it along', async () => {
    const { code, origin } = await besideCode();
    code.git('push', 'origin', 'gradline');
    const bare = cloneOf(origin, '--bare');
    const [one, two] = ['one', 'two'].map((name) => addWorktree(bare, name));
    await mendFrom(one.root);
    const space = new Space(findPlace(two.root).root);
    bare.git('worktree', 'remove', one.root);
    await space.task();
    expect(bare.git('ls-tree', 'gradline', 'tasks/a.md')).not.toBe('');
    await space.close();
    rmSync(space.place.repository.gitDir, { recursive: true });
    await mendFrom(space.root);
    expect([space.git('status', '--porcelain'), two.git('status', '--porcelain')]).toEqual(['', '']);
  });
});

describe('the worktree is repaired', () => {
  const prune = ({ code }) => code.remove('.git/worktrees');
  const moveTo = (move) => (all) => {
    const root = join(tempFolder(), 'elsewhere');
    // As `git worktree repair` leaves it.
    all.space.write('.git', `gitdir: ${all.code.path('.git/worktrees/gradline')}\n`);
    move(all.code, root);
    return new Space(root);
  };
  it.each([
    ['cleaned away', false, ({ code }) => void code.git('clean', '-xdff')],
    ['removed', false, ({ code }) => void code.git('worktree', 'remove', '-f', '-f', 'gradline')],
    [
      'emptied',
      false,
      ({ space }) => ['gradline.yaml', 'tasks', 'raw', 'compiled'].forEach((path) => void space.remove(path)),
    ],
    ['pruned', true, prune],
    ['unlinked', true, ({ space }) => space.remove('.git')],
    ['unlocked', true, ({ code }) => void code.git('worktree', 'unlock', 'gradline')],
    ['no longer excluded', true, ({ code }) => code.remove('.git/info/exclude')],
    ['switched to a new branch', true, ({ space }) => void space.git('switch', '-c', 'other')],
    ['switched to the code', true, ({ space }) => void space.git('switch', '-c', 'other', 'main')],
    ['moved with its clone', true, moveTo((code, root) => renameSync(code.root, root))],
    ['copied with its clone', true, moveTo((code, root) => code.copyTo(root))],
  ])('when it was %s', async (_name, keepsUnsaved, harm) => {
    const made = await besideCode();
    const { id } = await made.space.task();
    const { treeDir } = made.space.place;
    const head = made.code.git('rev-parse', 'main');
    await made.space.close();
    made.space.write('raw/unsaved.md', 'Not committed\n');
    const code = harm(made) ?? made.code;
    const space = new Space(code.path('gradline'));

    expect(await mendFrom(space.root)).toContain('Repaired');
    expect([flawOf(locate(code.root).own), space.place.treeDir]).toEqual([
      undefined,
      treeDir.replace(made.code.root, code.root),
    ]);
    expect((await space.sync()).notices).toEqual([]);
    expect([space.value('tasks/a.md', 'ledger_id'), await space.refusals()]).toEqual([id, []]);
    expect(code.git('ls-tree', 'gradline', 'raw/unsaved.md') !== '').toBe(keepsUnsaved);
    expect([code.git('rev-parse', 'main'), code.git('status', '--porcelain')]).toEqual([head, '']);
  });

  it('where Git has moved it', async () => {
    const { code } = await besideCode();
    const root = join(tempFolder(), 'notes');
    code.git('worktree', 'move', '-f', '-f', 'gradline', root);
    await mendFrom(code.root);
    expect([findPlace(code.root).root, code.has('gradline')]).toEqual([root, false]);
  });

  it('unless that would lose an edit, and nothing is committed to the other branch meanwhile', async () => {
    const { code, space } = await besideCode();
    const { api } = space;
    space.git('switch', '-c', 'other', 'main');
    space.append('src/a.js', 'let b;\n');
    space.write('tasks/b.md', taskText());
    await api.sync({ commit: true });
    expect([code.git('rev-parse', 'other'), existsSync(space.path('catalog'))]).toEqual([
      code.git('rev-parse', 'main'),
      false,
    ]);
    const { json } = await code.cli('status', '--json');
    expect(json).toMatchObject({ code: 'no_workspace', hint: expect.stringContaining('switch gradline') });
    expect(space.read('src/a.js')).toContain('let b');
  });

  it('under a running watcher, which goes on', async () => {
    const { code, space } = await besideCode();
    await space.task();
    await space.start();
    code.git('clean', '-xdff');
    expect((await code.cli('sync', '--json')).json.notices).toEqual([]);
    space.write('tasks/b.md', taskText());
    await until(() => code.git('show', 'gradline:tasks/b.md').includes('ledger_id'));
    expect([code.git('show', 'gradline:tasks/a.md'), await space.refusals()]).toEqual([
      expect.stringContaining('ledger_id'),
      [],
    ]);
  });
});
