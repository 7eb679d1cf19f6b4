// Git as people configure it.
import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { diagnose } from '../../../server/admin/doctor.ts';
import { Publisher } from '../../../watcher/git/publish.ts';
import { besideCode } from '../../support/beside-code.ts';
import { hashesOf, script, Team } from '../../support/clones.ts';
import { formatVariables, hasReftable } from '../../support/formats.ts';
import { needsPosix } from '../../support/posix.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';

const dirty = (space) => space.git('status', '--porcelain');
const kinds = ({ notices }) => notices.map(({ path, kind }) => `${path} ${kind}`);
const setVariables = (variables) => Object.entries(variables).map(([name, value]) => vi.stubEnv(name, value));

/** Runs the Git command that a message gives. */
const follow = (space, message) =>
  execFileSync('sh', ['-c', /`(git [^`]*)`/.exec(message)[1]], { cwd: space.root, encoding: 'utf8', stdio: 'pipe' });

async function withNotes(options = {}) {
  const space = await Space.create(options);
  space.write('raw/a.md', 'A source.\n');
  space.write('compiled/b.md', 'From [[a]].\n');
  await space.sync({ commit: true });
  await space.sync();
  return space;
}

afterEach(() => vi.unstubAllEnvs());

it.for([
  ['sha256', 'files'],
  ['sha1', 'reftable'],
  ['sha256', 'reftable'],
])('in %s and %s, commits, history, evidence, trailers and a shared ledger work', async ([hash, refs], { skip }) => {
  skip(refs === 'reftable' && !hasReftable);
  setVariables(formatVariables(hash, refs));
  const { first, ...team } = await Team.create({ config: (text) => text.replace('git: {', '$& trailers: true,') });
  expect([first.git('rev-parse', '--show-object-format'), first.has('.git/reftable')]).toEqual([
    hash,
    refs !== 'files',
  ]);
  const original = first.git('rev-parse', 'HEAD');
  first.append('tasks/a.md', 'More.\n');
  await first.sync();
  expect(await first.api.revert({ path: 'tasks/a.md', commit: original })).toMatchObject({ kept_at: null });

  first.write('raw/staged.md', 'Staged.\n');
  first.git('add', 'raw');
  expect(kinds(await first.sync())).toEqual([]);
  first.git('commit', '-m', 'Ship', '-m', `Gradline: ${team.id} claim; complete evidence=HEAD`);
  const shipped = first.git('rev-parse', 'HEAD');
  await first.sync();
  expect(JSON.stringify(await first.events())).toContain(`"ref":"${shipped}"`);
  // No ref here holds the log's last commit.
  first.git('gc', '--prune=now');
  await first.maintainer.operate({ id: team.id, op: 'reopen', args: {} });
  await first.sync();
  first.git('push');

  const second = first.clone(team.remote);
  await second.api.operateOnFile({ id: team.id, op: 'claim' });
  expect([dirty(first), dirty(second), second.git('fsck', '--strict', '--no-dangling')]).toEqual(['', '', '']);
  expect(await hashesOf(first, second)).toEqual([expect.any(String)]);
});

describe('commits', () => {
  it('have the author and committer that Git would give them', async () => {
    const space = await Space.create();
    const signed = async (format = '%an <%ae>, %cn <%ce>') => {
      space.append('AGENTS.md', 'More.\n');
      await space.sync();
      return space.git('log', '-1', `--format=${format}`);
    };
    expect(await signed()).toBe('Tester <tester@example.com>, gradline <tester@example.com>');
    space.append('.git/config', '[author]\nname = 安\nemail = an@x.org\n[committer]\nname = Cy\nemail = cy@x.org\n');
    expect(await signed()).toBe('安 <an@x.org>, Cy <cy@x.org>');
    setVariables({ GIT_AUTHOR_NAME: 'Bo', GIT_COMMITTER_EMAIL: 'ci@x.org', GIT_AUTHOR_DATE: '2020-01-02 03:04 +0530' });
    expect(await signed('%an <%ae> %aI, %cn <%ce>')).toBe('Bo <an@x.org> 2020-01-02T03:04:00+05:30, Cy <ci@x.org>');
  });

  it('are read whatever the settings for `git log` are', async () => {
    const space = await Space.create();
    space.append('.git/config', '[i18n]\nlogOutputEncoding = GBK\n[log]\nshowRoot = false\n');
    space.write('raw/笔记.md', 'A note.\n');
    await space.sync();
    expect((await space.api.history({ path: 'raw/笔记.md' })).items).toMatchObject([{ subject: 'Add raw/笔记.md' }]);
  });

  it("leave all of Git's own files to the group in a shared repository", async () => {
    setVariables({ GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'core.sharedRepository', GIT_CONFIG_VALUE_0: 'group' });
    const { code } = await besideCode();
    const closed = '( -type d ! -perm -2070 -o -type f ! -perm -040 -o -perm -200 ! -perm -020 ) -print'.split(' ');
    const folders = ['objects', 'refs', 'info', 'worktrees'].map((name) => code.path(`.git/${name}`));
    expect(String(execFileSync('find', [...folders, '-name', 'COMMIT_EDITMSG', '-o', ...closed]))).toBe('');
  });

  it('go on after a squash that was given up, whatever is staged later', async () => {
    const space = await Space.create();
    space.git('switch', '-c', 'side');
    space.write('code.txt', 'code');
    space.commitAll();
    space.git('switch', 'main');
    space.git('merge', '--squash', 'side');
    space.git('restore', '--staged', '--worktree', '.');
    await space.task();
    space.write('other.txt', 'code');
    space.git('add', 'other.txt');
    space.write('raw/a.md', 'A note.\n');
    expect([kinds(await space.sync()), dirty(space)]).toEqual([[], 'A  other.txt']);
  });

  it.each(['putIndex', 'moveRef'])('go on after a kill at %s, when `git gc` has taken the commit', async (step) => {
    const space = await Space.create();
    space.write('raw/a.md', 'A note.\n');
    const frozen = new Space(join(tempFolder(), 'frozen'));
    const original = Publisher.prototype[step];
    vi.spyOn(Publisher.prototype, step).mockImplementationOnce(function (...args) {
      space.copyTo(frozen.root);
      return original.apply(this, args);
    });
    await space.sync();
    vi.restoreAllMocks();
    frozen.git('gc', '--prune=now');
    frozen.append('raw/a.md', 'More.\n');
    expect([kinds(await frozen.sync()), dirty(frozen), frozen.git('fsck', '--no-dangling')]).toEqual([[], '', '']);
  });

  it.each(['skip-worktree', 'assume-unchanged'])(
    'leave out a file marked %s, and say how to undo that',
    async (mark) => {
      const space = await withNotes();
      space.git('update-index', `--${mark}`, 'raw/a.md', 'compiled/b.md');
      space.append('raw/a.md', '\nMine.\n');
      space.remove('compiled/b.md');
      const synced = await space.sync();
      expect([kinds(synced), synced.committed]).toEqual([['. files_left_out', 'raw/a.md not_committed'], 0]);
      for (const { message } of synced.notices) follow(space, message);
      expect([await space.sync(), dirty(space)]).toMatchObject([{ committed: 1, notices: [] }, '']);
    },
  );
});

it.each(['blob:none', 'tree:0'])(
  'a partial clone (%s) lints without its remote, and says what needs it',
  async (filter) => {
    const origin = await withNotes();
    origin.git('config', 'uploadpack.allowFilter', 'true');
    for (const [from, to] of ['ab', 'bc']) {
      origin.move(`raw/${from}.md`, `raw/${to}.md`);
      origin.append(`raw/${to}.md`, 'More.\n');
      await origin.sync();
    }
    const clone = origin.clone(`file://${origin.root}`, `--filter=${filter}`);
    clone.git('remote', 'set-url', 'origin', tempFolder());
    clone.write('raw/new.md', 'New.\n');
    clone.write('compiled/page.md', '---\nsources: ["[[c]]"]\n---\nFrom [[c]].\n');
    await clone.sync();
    expect([dirty(clone), JSON.stringify(await clone.api.lint({}))]).toEqual([
      '',
      expect.stringContaining('broken_link'),
    ]);
    await expect(clone.api.history({ path: 'raw/c.md' })).rejects.toMatchObject({
      hint: expect.stringContaining('partial'),
    });
  },
);

it('a workspace that its repository has come to ignore is guarded, and not committed', async () => {
  const code = new Space(tempFolder());
  code.git('init');
  const space = await Space.create({ root: code.path('docs/notes') });
  code.write('.gitignore', 'docs/\n');
  space.write('tasks/a.md', taskText());
  const synced = await space.sync();
  expect(synced).toMatchObject({ graduated: 1, committed: 0, notices: [{ code: 'git_failed' }] });
  expect(follow(space, synced.notices[0].message)).toContain('.gitignore:1:docs/');
  code.write('.gitignore', '/*\n!/docs/\n');
  expect(await space.sync()).toMatchObject({ committed: 2, notices: [] });
});

describe('a sparse checkout', () => {
  it.each([
    ['commit', ['--sparse-index', 'compiled', 'catalog']],
    ['commit', ['--no-cone', '/*', '!/catalog/']],
    ['snapshot', ['compiled', 'catalog']],
  ])('in %s mode with %s drops nothing that it leaves out', async (mode, patterns) => {
    const space = await withNotes({ mode });
    const ref = mode === 'commit' ? 'HEAD' : `refs/gradline/${space.place.id}/main`;
    const before = space.git('rev-parse', ref);
    space.git('sparse-checkout', 'set', ...patterns);
    space.write('compiled/c.md', 'New.\n');
    const synced = await space.sync();
    expect([kinds(synced), space.git('diff', '--name-status', before, ref)]).toEqual([
      ['. files_left_out'],
      'A\tcompiled/c.md',
    ]);
    follow(space, synced.notices[0].message);
    expect(kinds(await space.sync())).toEqual([]);
    expect(space.git('show', `${ref}:catalog/index.md`)).toMatch(/compiled\/c\.md.*raw\/a\.md/s);
  });

  it('gets no new file in the place of one that it leaves out, and no move that may break their links', async () => {
    const space = await withNotes();
    space.write('tasks/late.md', taskText('draft'));
    await space.sync();
    space.git('sparse-checkout', 'set', 'raw', 'catalog');
    await expect(space.api.createFile({ type: 'task', title: 'Late' })).rejects.toMatchObject({ code: 'conflict' });
    const move = () => space.api.move({ from: 'raw/a.md', to: 'raw/z.md' });
    follow(space, (await move().catch((problem) => problem)).hint);
    await move();
    expect(space.read('compiled/b.md')).toBe('From [[z]].\n');
  });
});

describe('a folder that is not read', () => {
  it('has a notice if it is another repository, until it is ignored', async () => {
    const space = await Space.create();
    for (const folder of ['compiled/shared', 'vendor/library']) space.git('init', folder);
    expect(kinds(await space.sync())).toEqual(['compiled/shared nested_repository']);
    space.edit('gradline.yaml', 'ignore: []', 'ignore: [compiled/shared]');
    expect(kinds(await space.sync())).toEqual([]);
  });

  it('stays a submodule when it is not checked out, and a note is saved in it', async () => {
    const space = await Space.create();
    space.git('update-index', '--add', '--cacheinfo', `160000,${space.git('rev-parse', 'HEAD')},raw/shared`);
    space.git('commit', '-m', 'A submodule');
    space.write('raw/shared/a.md', 'A note.\n');
    expect([kinds(await space.sync()), space.git('ls-files', 'raw')]).toEqual([
      ['raw/shared nested_repository'],
      'raw/shared',
    ]);
  });

  it("has a notice in each way in which Git can ignore a type's files", async () => {
    const space = await Space.create();
    space.git('config', 'core.excludesFile', space.path('.personal'));
    space.git('config', 'core.ignoreCase', 'true');
    mkdirSync(space.path('tasks'));
    const rules = [
      ...['tasks/*', '/tasks/**', '**/tasks/*.md', 'Tasks/'].map((rule) => ['.gitignore', rule]),
      ['tasks/.gitignore', '*'],
      ['.git/info/exclude', 'tasks'],
      ['.personal', 'tasks/'],
    ];
    for (const [file, rule] of rules) {
      space.write(file, `${rule}\n`);
      const synced = await space.sync();
      expect(kinds(synced), rule).toEqual(['tasks ignored_folder']);
      expect(follow(space, synced.notices[0].message)).toContain(`${file}:1:${rule}`);
      space.remove(file);
    }
    expect(kinds(await space.sync())).toEqual([]);
    space.remove('tasks');
    symlinkSync(tempFolder(), space.path('tasks'));
    expect(kinds(await space.sync())).toEqual(['tasks ignored_folder']);
  });
});

describe('a change that was interrupted', () => {
  /** A move that dies on main, after which another branch is checked out. */
  async function interrupted(part, step) {
    const space = await withNotes();
    space.git('branch', 'other');
    const parts = await space.parts();
    const commit = parts.scribe.commit;
    parts[part][step] = (...args) => {
      if (space.has('raw/z.md')) throw new Error('crash');
      return commit(...args);
    };
    await expect(space.api.move({ from: 'raw/a.md', to: 'raw/z.md' })).rejects.toThrow();
    await space.close();
    space.git('switch', 'other');
    return space;
  }
  const notesOn = (space, branch) => [
    space.git('ls-tree', '--name-only', branch, 'raw/'),
    space.git('show', `${branch}:compiled/b.md`),
  ];

  it.each([
    ['writer', 'replace'],
    ['scribe', 'commit'],
  ])('in %s.%s waits for its own branch, and holds up no other', async (part, step) => {
    const space = await interrupted(part, step);
    await space.api.createFile({ type: 'task', title: 'Late' });
    const synced = await space.sync();
    expect(kinds(synced)).toEqual(['. change_on_other_branch']);
    follow(space, synced.notices[0].message);
    expect([kinds(await space.sync()), dirty(space)]).toEqual([['tasks/late.md missing_file'], '']);
    expect([notesOn(space, 'main'), notesOn(space, 'other')]).toEqual([
      ['raw/z.md', 'From [[z]].'],
      ['raw/a.md', 'From [[a]].'],
    ]);
  });

  it('is finished where it is, once its branch is gone', async () => {
    const space = await interrupted('writer', 'replace');
    await space.sync();
    space.git('branch', '-D', 'main');
    expect([kinds(await space.sync()), notesOn(space, 'other')]).toEqual([[], ['raw/z.md', 'From [[z]].']]);
  });
});

it('doctor names a Git that is too old', async () => {
  const space = await Space.create();
  const folder = tempFolder();
  script(join(folder, 'git'), `[ "$1" = --version ] && echo git version 2.9.5 || PATH='${process.env.PATH}' git "$@"`);
  needsPosix();
  vi.stubEnv('PATH', folder + delimiter + process.env.PATH);
  expect((await diagnose(space.place, space.api)).filter(({ check }) => check === 'git')).toMatchObject([
    { level: 'problem', message: expect.stringMatching(/2\.9\.5.*2\.29/) },
  ]);
});
