// Beside real Git.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readdirSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { diagnose } from '../../../server/admin/doctor.ts';
import * as activity from '../../../watcher/git/activity.ts';
import { Publisher } from '../../../watcher/git/publish.ts';
import { script } from '../../support/clones.ts';
import { gradline, onlyWaits, run, until } from '../../support/processes.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';

const path = 'tasks/a.md';
const dirty = (space) => space.git('--no-optional-locks', 'status', '--porcelain');
const snapshot = (space) => `refs/gradline/${space.place.id}/main`;

/** A task that is pending one commit back and running now. */
async function withClaim(options = {}) {
  const space = await Space.create(options);
  const { id } = await space.task();
  await space.sync({ commit: true });
  await space.operate(id, 'claim');
  await space.sync({ commit: true });
  return { space, id };
}

describe("the user's own work", () => {
  it('stays staged or unstaged as it was, and out of the commit', async () => {
    const space = await Space.create();
    space.write('src/app.js', 'code');
    space.write('raw/staged.md', 'Staged.\n');
    space.write('raw/both.md', 'Staged.\n');
    space.git('add', 'src', 'raw');
    space.write('raw/both.md', 'Saved.\n');
    space.write('src/other.js', 'code');
    space.write('raw/note.md', 'A note.\n');
    expect((await space.sync()).notices).toMatchObject([{ path: 'raw/both.md', code: 'not_committed' }]);
    expect(dirty(space).split('\n')).toEqual([
      'AM raw/both.md',
      'A  raw/staged.md',
      'A  src/app.js',
      '?? src/other.js',
    ]);
    expect(space.git('log', '-1', '--format=%s|%an|%cn')).toBe('Add raw/note.md|Tester|gradline');
    space.git('commit', '-m', 'Mine');
    expect(await space.sync()).toMatchObject({ committed: 1, notices: [] });
  });

  it('is what .gitignore says it is', async () => {
    const space = await Space.create();
    space.write('.gitignore', '*.private.md\nraw/big/\n');
    space.write('raw/.gitignore', '!keep.private.md\n');
    for (const name of ['a.private.md', 'keep.private.md', 'big/b.md', '.trash/c.md', 'nested/d.md'])
      space.write(`raw/${name}`, 'Text.\n');
    space.git('init', '-q', 'raw/nested');
    await space.sync();
    expect(space.git('ls-files', 'raw')).toBe('raw/keep.private.md');
    expect(space.read('catalog/index.md').match(/raw\/[^)]*/g)).toEqual(['raw/keep.private.md']);
  });

  it('is never reverted by a commit at the same moment, and reverts none', async () => {
    const space = await Space.create();
    let isDone = false;
    const script =
      'for n in $(seq 40); do echo $n > code-$n.txt; until git add code-$n.txt && git commit -qm "user $n"; do :; done; done';
    const user = run('sh', ['-c', script], { cwd: space.root }).then(() => {
      isDone = true;
    });
    // With no sight of the user's process, only the lock and the order of steps keep the two apart.

    const blind = vi.spyOn(activity, 'runningCommands').mockReturnValue([]);
    for (let n = 0; !isDone; n++) {
      space.write(`raw/${n}.md`, `Note ${n}\n`);
      await space.sync();
    }
    await user;
    blind.mockRestore();
    await space.sync();
    expect(space.git('log', '--format=%s').match(/^user/gm)).toHaveLength(40);
    expect([
      space.git('log', '--diff-filter=D', '--format=%s'),
      dirty(space),
      space.git('fsck', '--strict', '--no-dangling'),
    ]).toEqual(['', '', '']);
  });

  it('commits no catalog ahead of a note that may be in the middle of a save', async () => {
    const space = await Space.create();
    const { loop } = await space.assembly.open();
    const clock = { ms: Date.now() };
    loop.parts.clock = { now: () => clock.ms };
    const commit = () => loop.exclusively(() => loop.commit({ is: 'due' }));
    space.write('raw/a.md', 'A note.\n');
    await loop.exclusively(() => loop.pass({ is: 'routine', paths: [''] }));
    expect([space.read('catalog/index.md').includes('A note.'), await commit()]).toEqual([true, 0]);
    clock.ms += 100;
    expect(await commit()).toBe(2);
  });

  it.each([
    ['the file is back', 'tasks/b.md', ({ space, text }) => space.write('tasks/b.md', text)],
    ['it is archived', '', ({ space, id }) => space.maintainer.operate({ id, op: 'archive' })],
  ])("keeps a renamed record's old path while it has no file, and drops it once %s", async (_, left, act) => {
    const { space, id } = await withClaim();
    space.move(path, 'tasks/b.md');
    const { loop } = await space.assembly.open();
    await until(async () => {
      await loop.exclusively(() => loop.pass({ is: 'routine', paths: [''] }));
      return !loop.parts.state.files.row(path);
    });
    const text = space.read('tasks/b.md');
    space.remove('tasks/b.md');
    await space.automatic();
    expect(space.git('ls-files', 'tasks')).toBe(path);
    await act({ space, id, text });
    await loop.exclusively(() => loop.pass({ is: 'routine', paths: [''] }));
    expect(loop.commits.dueAt).toBeDefined();
    await space.automatic();
    expect([space.git('ls-files', 'tasks'), dirty(space)]).toEqual([left, '']);
  });

  it('holds nothing up when there was nothing to commit', async () => {
    const space = await Space.create();
    expect(() => space.git('commit', '-am', 'Mine')).toThrow();
    space.write('raw/a.md', 'A note.\n');
    expect(await space.sync()).toMatchObject({ committed: 2, notices: [] });
  });

  it('makes automatic commits wait while it is in an editor, and for a possible amend', async () => {
    const space = await Space.create();
    space.write('code.txt', 'code');
    space.git('add', 'code.txt');
    const gate = join(tempFolder(), 'gate');
    const editor = `touch ${gate}.open; until [ -e ${gate} ]; do sleep 0.02; done; echo Mine >`;
    const user = spawn('git', ['commit'], {
      cwd: space.root,
      env: { ...process.env, GIT_EDITOR: editor },
      stdio: 'ignore',
    });
    await until(() => existsSync(`${gate}.open`));
    space.write('raw/a.md', 'A note.\n');
    const whileEditing = await space.automatic();
    writeFileSync(gate, '');
    expect([whileEditing, (await once(user, 'close'))[0], await space.automatic()]).toEqual([0, 0, 0]);
    space.ageHead();
    expect(await space.automatic()).toBe(2);
  });
});

describe('while Git is in the middle of something', () => {
  const diverge = (space) => {
    space.write('code.txt', 'base');
    space.commitAll();
    space.git('switch', '-c', 'other');
    space.write('code.txt', 'theirs');
    space.commitAll();
    space.git('switch', 'main');
    space.write('code.txt', 'ours');
    space.commitAll();
  };
  const conflict =
    (...args) =>
    (space) =>
      expect(() => space.git(...args)).toThrow();

  it.each([
    ['index.lock', (space) => space.write('.git/index.lock', ''), (space) => space.remove('.git/index.lock')],
    ['a merge', conflict('merge', 'other'), (space) => space.git('merge', '--abort')],
    [
      'a squash',
      (space) => space.git('merge', '--squash', '-Xtheirs', 'other'),
      (space) => space.git('commit', '-m', 'Squashed'),
    ],
    ['a rebase', conflict('rebase', 'other'), (space) => space.git('rebase', '--abort')],
    ['a cherry-pick', conflict('cherry-pick', 'other'), (space) => space.git('cherry-pick', '--abort')],
    ['a revert', conflict('revert', 'other'), (space) => space.git('revert', '--abort')],
    ['a bisect', (space) => space.git('bisect', 'start'), (space) => space.git('bisect', 'reset')],
    ['unmerged', conflict('cherry-pick', '--no-commit', 'other'), (space) => space.git('reset', '--merge')],
  ])('(%s) it neither commits nor writes, says so, and the ledger goes on', async (name, begin, end) => {
    const space = await Space.create();
    const { id } = await space.task();
    diverge(space);
    begin(space);
    const before = [space.git('for-each-ref'), space.read(path), space.read('catalog/index.md')];
    space.write('raw/a.md', 'A note.\n');
    await space.operate(id, 'claim');
    expect((await space.sync()).notices).toMatchObject([{ code: 'git_busy', message: expect.stringContaining(name) }]);
    expect([space.git('for-each-ref'), space.read(path), space.read('catalog/index.md')]).toEqual(before);
    end(space);
    expect(await space.sync()).toMatchObject({ refreshed: 1, committed: 3, notices: [] });
  });
});

describe('when Git brings older files', () => {
  it.each([
    ['reset', (space) => space.git('reset', '--hard', 'HEAD~1')],
    ['checkout', (space) => space.git('switch', '-c', 'old', 'HEAD~1')],
  ])('commit mode refreshes and commits them after a %s, with no refusal', async (_, bring) => {
    const { space, id } = await withClaim();
    await space.start();
    bring(space);
    await until(() => space.git('show', `HEAD:${path}`).includes('running') && dirty(space) === '');
    expect([await space.refusals(), (await space.api.getRecord({ id })).rev]).toEqual([[], 2]);
  });

  it('takes the draft from before graduation for an old file, not an edit', async () => {
    const space = await Space.create();
    space.write(path, taskText('draft'));
    await space.sync();
    await space.task();
    space.git('reset', '--hard', 'HEAD~1');
    expect(await space.sync()).toMatchObject({ graduated: 0, rejected: 0, refreshed: 1 });
  });

  it.each(['snapshot', 'off'])('%s mode leaves a stash stashed, until a save or an event', async (mode) => {
    const { space, id } = await withClaim({ mode });
    await space.api.operateOnFile({ id, op: 'complete' });
    space.git('stash');
    await space.automatic();
    expect([dirty(space), await space.notices()]).toEqual(['', [`${path} stale_file`]]);
    space.append(path, 'A save.\n');
    await space.automatic();
    expect([space.value(path, 'status'), await space.notices()]).toEqual(['done', []]);
    space.git('stash');
    await space.operate(id, 'set', { priority: 'low' });
    await space.automatic();
    expect([space.value(path, 'priority'), await space.refusals()]).toEqual(['low', []]);
  });

  it('refuses a forged status that a merge brings', async () => {
    const { space } = await withClaim();
    space.git('switch', '-c', 'forged');
    space.edit(path, 'running', 'done');
    space.commitAll();
    space.git('switch', 'main');
    space.git('merge', 'forged');
    expect(await space.sync()).toMatchObject({ rejected: 1, committed: 1 });
    expect(space.git('show', `HEAD:${path}`)).toContain('status: running');
  });
});

describe('modes', () => {
  it('snapshot commits to its own ref, and touches HEAD and the index only with --commit', async () => {
    const space = await Space.create({ mode: 'snapshot' });
    await space.task();
    expect([space.git('for-each-ref', '--format=%(refname)'), space.has('.git/index')]).toEqual([
      snapshot(space),
      false,
    ]);
    expect(space.git('show', `${snapshot(space)}:${path}`)).toContain('ledger_id');
    await space.sync({ commit: true });
    expect(dirty(space)).toBe('');
  });

  it('off commits nothing', async () => {
    const space = await Space.create({ mode: 'off' });
    await space.task();
    expect([space.git('for-each-ref'), space.git('count-objects')]).toEqual(['', '0 objects, 0 kilobytes']);
  });

  it('guards on a detached HEAD, and commits to the snapshot ref', async () => {
    const { space } = await withClaim();
    space.git('switch', '--detach', 'HEAD~1');
    const head = space.git('rev-parse', 'HEAD');
    await space.automatic();
    expect(dirty(space)).toBe('');
    space.edit(path, 'pending', 'done');
    expect((await space.sync()).rejected).toBe(1);
    expect([space.git('rev-parse', 'HEAD'), space.git('show', `${snapshot(space)}:${path}`)]).toEqual([
      head,
      space.read(path).trimEnd(),
    ]);
  });
});

describe('repositories', () => {
  const rot13 = 'tr A-Za-z N-ZA-Mn-za-m';

  it.each([
    ['index v4', (space) => space.git('update-index', '--index-version', '4'), /\r/],
    ['a split index', (space) => space.git('update-index', '--split-index'), /\r/],
    ['packed refs and objects', (space) => space.git('gc', '-q'), /\r/],
    ['autocrlf', (space) => space.git('config', 'core.autocrlf', 'true'), /^[^\r]*$/],
    ['eol attributes', (space) => space.write('.git/info/attributes', 'tasks/*.md text eol=crlf\n'), /^[^\r]*$/],
    [
      'a clean filter',
      (space) => {
        for (const way of ['clean', 'smudge']) space.git('config', `filter.rot.${way}`, rot13);
        space.write('.git/info/attributes', 'tasks/*.md filter=rot\n');
      },
      /fgnghf: ehaavat/,
    ],
  ])('with %s are left clean and sound', async (_, arrange, stored) => {
    const space = await Space.create();
    arrange(space);
    await space.close();
    space.write(path, taskText().replaceAll('\n', '\r\n'));
    await space.sync();
    await space.api.operateOnFile({ id: path, op: 'claim' });
    expect(space.git('cat-file', 'blob', `HEAD:${path}`)).toMatch(stored);
    expect([dirty(space), space.git('fsck', '--strict', '--no-dangling'), (await space.sync()).committed]).toEqual([
      '',
      '',
      0,
    ]);
  });

  it('work with no user.name and no commit yet', async () => {
    const root = tempFolder();
    const env = { GIT_CONFIG_GLOBAL: join(tempFolder(), 'none') };
    for (const args of [['init'], ['new', 'task', 'First'], ['sync']])
      expect(await gradline(root, args, { env })).toMatchObject({ status: 0, stderr: onlyWaits });
    const space = new Space(root);
    expect([dirty(space), space.git('fsck', '--strict', '--no-dangling')]).toEqual(['', '']);
  });

  it('keep the ledger through git clean -xdf', async () => {
    const { space, id } = await withClaim();
    space.git('clean', '-xdff');
    expect((await space.cli('show', id, '--json')).json.status).toBe('running');
  });

  it('are packed as commits add up', async () => {
    const space = await Space.create();
    for (let round = 0; round < 7; round++) {
      for (let n = 0; n < (round === 0 ? 250 : 80); n++) space.write(`raw/${n}.md`, `Note ${n}, version ${round}\n`);
      await space.sync();
    }
    await space.close();
    const counts = Object.fromEntries(
      space
        .git('count-objects', '-v')
        .split('\n')
        .map((line) => line.split(': ')),
    );
    expect([
      Number(counts.count) < 300,
      Number(counts['in-pack']) > 500,
      space.git('fsck', '--strict', '--no-dangling'),
    ]).toEqual([true, true, '']);
  });
});

describe('a commit that is killed half way', () => {
  it.each(['putIndex', 'moveRef', 'unlock'])('at %s is finished by the next process', async (step) => {
    const space = await Space.create();
    space.write('raw/a.md', 'A note.\n');
    const frozen = new Space(join(tempFolder(), 'frozen'));
    const original = Publisher.prototype[step];
    const spy = vi.spyOn(Publisher.prototype, step).mockImplementationOnce(function (...args) {
      space.copyTo(frozen.root);
      return original.apply(this, args);
    });
    await space.sync();
    spy.mockRestore();
    expect(frozen.has('.git/index.lock')).toBe(true);
    expect((await frozen.sync()).notices).toEqual([]);
    expect([
      dirty(frozen),
      frozen.git('rev-list', '--count', 'HEAD'),
      readdirSync(frozen.path('.git')).filter((name) => /^index./.test(name)),
    ]).toEqual(['', '2', []]);
  });
});

describe('five linked worktrees', () => {
  it('claim, write, complete, rebase and merge while the watcher runs in the main one', async () => {
    const space = await Space.create();
    const names = ['a', 'b', 'c', 'd', 'e'];
    for (const name of names) space.write(`tasks/${name}.md`, taskText());
    await space.sync();
    const trees = names.map((name) => new Space(join(tempFolder(), name)));
    for (const tree of trees) space.git('worktree', 'add', tree.root);
    await space.start();
    const claimed = await Promise.all(trees.map(async (tree) => (await tree.cli('claim', '--json')).json));
    for (const [at, tree] of trees.entries()) {
      tree.append(claimed[at].path, `Work by ${names[at]}.\n`);
      tree.commitAll();
      expect((await tree.cli('complete', claimed[at].id)).status).toBe(0);
      tree.git('rebase', 'main');
      space.git('merge', '--ff-only', names[at]);
    }
    for (const [at, { path: file }] of claimed.entries())
      expect(space.git('show', `HEAD:${file}`)).toMatch(new RegExp(`status: done.*Work by ${names[at]}`, 's'));
    expect([await space.refusals(), trees.map(dirty).join('')]).toEqual([[], '']);
  });
});

describe('setup git', () => {
  async function withBranches() {
    const { space, id } = await withClaim();
    await space.cli('setup', 'git');
    space.git('switch', '-c', 'other', 'HEAD~1');
    await space.operate(id, 'complete');
    space.append(path, 'Theirs.\n');
    await space.sync();
    space.git('switch', 'main');
    space.edit(path, 'title: A task', 'title: Retitled');
    space.append(path, 'Ours.\n');
    space.commitAll();
    return { space, id };
  }

  it("merges two revisions cleanly: the newest, with both sides' prose", async () => {
    const { space, id } = await withBranches();
    space.git('merge', 'other');
    expect(space.read(path)).toBe(
      `---\ntitle: Retitled\nstatus: done\nledger_id: ${id}\nledger_rev: 3\n---\nProse.\nOurs.\nTheirs.\n`,
    );
  });

  it('falls back to an ordinary merge, and lets commits through, where gradline is missing', async () => {
    const { space } = await withBranches();
    for (const file of ['.git/config', '.git/hooks/pre-commit'])
      space.edit(file, /gradline\.js|(?<=command -v )gradline/g, 'gone');
    expect(() => space.git('merge', 'other')).toThrow();
    expect(space.read(path)).toMatch(/<<<<<<< ours.*running.*=======.*done.*>>>>>>> theirs/s);
    space.commitAll();
  });

  it('merges a key that each side has added in another place into one', async () => {
    const space = await Space.create();
    const { id } = await space.task(path, 'note: one\ntags: [two]\nmood: three\n');
    await space.cli('setup', 'git');
    space.git('branch', 'other');
    await space.operate(id, 'set', { due: '2027-03-01' });
    await space.sync();
    const shown = space.read(path);
    space.git('switch', 'other');
    space.write(path, shown.replace(/(status:.*)(due:[^\n]*\n)/s, '$2$1'));
    space.git('commit', '--no-verify', '-am', 'The same revision, in another order');
    space.git('switch', 'main');
    space.git('merge', '--no-edit', 'other');
    expect([space.read(path).match(/^due:.*/gm), (await space.sync()).notices]).toEqual([['due: 2027-03-01'], []]);
  });

  it('stops a commit of a direct edit, judging what is staged and not what is on disk', async () => {
    const { space } = await withClaim();
    await space.cli('setup', 'git');
    const honest = space.read(path);
    space.edit(path, 'running', 'done');
    expect(() => space.git('commit', '-am', 'Forged')).toThrow(/direct_edit/);
    space.git('add', path);
    space.write(path, `${honest}Prose.\n`);
    expect(() => space.git('commit', '-m', 'Forged')).toThrow(/direct_edit/);
    space.git('add', path);
    space.edit(path, 'running', 'done');
    space.git('commit', '-m', 'Honest');
  });

  it.each([
    ['a shell hook', '#!/bin/sh -e\ntouch ran\nexit 0\n'],
    ['a hook in another language', "#!/usr/bin/env node\nrequire('fs').writeFileSync('ran', '');\n"],
    ['an ES module', "#!/usr/bin/env node\nimport fs from 'node:fs';\nfs.writeFileSync('ran', '');\n"],
    [
      'a hook that goes by its name',
      "#!/usr/bin/env node\nif (require('path').basename(process.argv[1]) === 'pre-commit') require('fs').writeFileSync('ran', '');\n",
    ],
    ['no hook', undefined],
  ])('adds to %s, twice is once, and --remove undoes it', async (_, hook) => {
    const space = await Space.create();
    mkdirSync(space.path('.git/hooks'), { recursive: true });
    if (hook) space.write('.git/hooks/pre-commit', hook);
    if (hook?.includes('import')) space.write('package.json', '{ "type": "module" }');
    if (hook) chmodSync(space.path('.git/hooks/pre-commit'), 0o755);
    const state = () => [
      readdirSync(space.path('.git/hooks')),
      ...['hooks/pre-commit', 'config', 'info/attributes'].map(
        (name) => space.has(`.git/${name}`) && space.read(`.git/${name}`),
      ),
    ];
    const before = state();
    await space.cli('setup', 'git');
    const once = state();
    await space.cli('setup', 'git');
    expect(state()).toEqual(once);
    space.git('commit', '--allow-empty', '-m', 'Mine');
    expect(space.has('ran')).toBe(hook !== undefined);
    await space.cli('setup', 'git', '--remove');
    expect(state()).toEqual(before);
  });

  it('keeps a hook running that is a link to a dispatcher beside it', async () => {
    const space = await Space.create();
    script(space.path('.git/hooks/all'), 'for one in "$(dirname "$0")/$(basename "$0").d"/*; do "$one"; done');
    script(space.path('.git/hooks/pre-commit.d/mine'), 'touch ran');
    symlinkSync('all', space.path('.git/hooks/pre-commit'));
    await space.cli('setup', 'git');
    space.git('commit', '--allow-empty', '-m', 'Mine');
    await space.cli('setup', 'git', '--remove');
    expect([space.has('ran'), space.has('.git/hooks-before-gradline')]).toEqual([true, false]);
    expect(readlinkSync(space.path('.git/hooks/pre-commit'))).toBe('all');
  });

  it('keeps the hook that release 0.1.0 moved aside, and gives it back', async () => {
    const space = await Space.create();
    const [hook, { id }] = [space.path('.git/hooks/pre-commit'), space.place];
    const chain = '[ ! -x "$0.before-gradline" ] || exec "$0.before-gradline" "$@"';
    script(hook, `# >>> gradline ${id}\n:\n# <<< gradline ${id}\n${chain}`);
    script(`${hook}.before-gradline`, 'touch ran');
    await space.cli('setup', 'git');
    space.git('commit', '--allow-empty', '-m', 'Mine');
    await space.cli('setup', 'git', '--remove');
    expect([space.has('ran'), space.read('.git/hooks/pre-commit')]).toEqual([true, '#!/bin/sh\ntouch ran\n']);
  });

  it('says when a hook manager drops the check, or hooks are off', async () => {
    const space = await Space.create();
    const advice = async () =>
      (await diagnose(space.place, space.api)).flatMap(({ message }) => (message.includes('hook') ? message : []));
    const install = () => {
      space.write('.husky/_/pre-commit', '#!/bin/sh\nsh -e .husky/pre-commit\n');
      chmodSync(space.path('.husky/_/pre-commit'), 0o755);
    };
    space.git('config', 'core.hooksPath', '/dev/null');
    expect((await space.cli('setup', 'git', '--json')).json.warning).toContain('turns hooks off');
    space.git('config', 'core.hooksPath', '.husky/_');
    install();
    const { warning } = (await space.cli('setup', 'git', '--json')).json;
    install();
    expect(await advice()).toEqual([expect.stringMatching(/does not run.*husky/)]);
    space.write('.husky/pre-commit', /`(gradline check.*?)`/.exec(warning)[1]);
    expect(await advice()).toEqual([]);
  });
});

describe.each(['commit', 'snapshot'])('history and revert in %s mode', (mode) => {
  it('take prose back across a rename, keep the governed values, and lose nothing', async () => {
    const space = await Space.create({ mode });
    space.write(path, taskText('draft', '', 'The first words, and enough of them for Git to follow a rename.\n'));
    await space.sync();
    space.edit(path, 'draft', 'pending');
    await space.sync();
    space.move(path, 'tasks/b.md');
    await space.sync();
    const { id } = await space.api.operateOnFile({ id: 'tasks/b.md', op: 'claim' });
    space.edit('tasks/b.md', 'first', 'unsaved');
    const { items } = (await space.cli('history', 'tasks/b.md', '--json')).json;
    expect(items.at(-1)).toMatchObject({ path, subject: `Add ${path}` });

    expect((await space.cli('revert', 'tasks/b.md', items.at(-1).commit, '--json')).json).toMatchObject({
      changed: true,
      kept_at: null,
    });
    expect(space.read('tasks/b.md')).toMatch(
      new RegExp(`status: running\nowner: bot\nledger_id: ${id}\nledger_rev: 2\n---\nThe first words`),
    );
    const [reverted, previous] = (await space.api.history({ path: 'tasks/b.md' })).items;
    expect([reverted.subject, space.git('show', `${previous.commit}:tasks/b.md`), await space.refusals()]).toEqual([
      expect.stringMatching(/^Revert/),
      expect.stringContaining('unsaved'),
      [],
    ]);
    await expect(space.api.revert({ path: 'tasks/b.md', commit: '--output=x' })).rejects.toMatchObject({
      code: 'not_found',
    });
  });
});
