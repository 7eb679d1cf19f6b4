// For each kind of notice: how it comes about, and how its words are followed.
import { chmodSync, mkdirSync, rmSync, statSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { mend } from '../../../watcher/branch/mend.ts';
import { Schedule } from '../../../watcher/loop/schedule.ts';
import { Watcher } from '../../../watcher/loop/watcher.ts';
import { locate } from '../../../watcher/place/place.ts';
import { besideCode, cloneOf } from '../../support/beside-code.ts';
import { script } from '../../support/clones.ts';
import { needsPosix } from '../../support/posix.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';
import { addLine, furnish, paste, path, quotedIn, sharedWorkspace, workspace } from './following.ts';

const other = 'tasks/b.md';
const MB = 1024 * 1024;

const writing =
  (text, file = other) =>
  ({ space }) =>
    space.write(file, text);
const editing =
  (from, to, file = other) =>
  ({ space }) =>
    space.edit(file, from, to);
const asking =
  (request) =>
  ({ space }) =>
    addLine(space, `do: ${request}`);
const ignoring = ({ space, path: file }) => space.edit('gradline.yaml', 'ignore: []', `ignore: [${file}]`);
const hasStatus =
  (status) =>
  async ({ space }) =>
    expect(space.value(path, 'status')).toBe(status);
const standing = async ({ space }) => (await space.api.status({})).notices;
const withRule = (text) => text.replace('due: { type: date }', '$&\n      size: { type: string }');
/** At a terminal these ask first, and `--yes` is the answer. */
const confirming = (pattern) => [/./, ({ space, words }) => paste(space, `${quotedIn(words, pattern)} --yes`)];

const failure = (code, syscall) => Object.assign(new Error(code), { code, syscall });

async function watcherOn(space) {
  const watcher = new Watcher((await space.assembly.open()).loop);
  onTestFinished(() => watcher.stop());
  return watcher.start().then(() => watcher);
}

async function claimedBy(actor, { space, id }, lease = 'none') {
  await space.cli('claim', id, '--actor', actor, '--lease', lease);
}

async function interruptedNew(space) {
  vi.spyOn((await space.parts()).writer, 'replace').mockImplementationOnce(() => {
    throw new Error('crash');
  });
  await space.api.createFile({ type: 'task', title: 'Late' }).catch(() => undefined);
}

async function forkedFile({ space, id }) {
  await space.api.operateOnFile({ id, op: 'set', args: { priority: 'low' } });
  space.edit(path, /status: pending(.*)ledger_rev: 2/s, 'status: done$1ledger_rev: 5');
  space.commitAll();
}

async function twoBranches() {
  const { origin, space } = await besideCode();
  await furnish(space);
  await space.maintainer.connectGit({ yes: true });
  await space.sync();
  const { own } = locate(cloneOf(origin).root);
  await mend(own);
  return { origin, space, theirs: new Space(own.root) };
}

export const noticeCases = {
  invalid_value: {
    raise: writing(taskText('runing')),
    follow: [[/Only pending enters/, editing('status: runing', 'status: pending')]],
  },
  dependency_cycle: {
    raise({ space }) {
      space.write(other, taskText('pending', 'depends_on: ["[[c]]"]\n'));
      space.write('tasks/c.md', taskText('pending', 'depends_on: ["[[b]]"]\n'));
    },
    follow: [[/Drop one of the dependencies/, ({ space, path: file }) => space.edit(file, /^depends_on.*\n/m, '')]],
  },
  missing_part: {
    async raise({ space }) {
      await space.api.operateOnJob({ name: 'nightly', op: 'start' });
      space.edit('reports/nightly/STATE.md', /^## Lessons.*$/m, '');
    },
    look: async ({ space }) => (await space.api.validateJob({ name: 'nightly' })).items,
    follow: [
      [
        /It lacks .*(## Lessons[^`.”]*).*Add it/,
        ({ space, path: file }, [, part]) => space.append(file, `\n${part}\n`),
      ],
    ],
  },
  direct_edit: [
    { raise: editing('pending', 'done', path), follow: [/^do: claim; complete/], after: hasStatus('done') },
    { when: 'it is a field', raise: ({ space }) => addLine(space, 'priority: low'), follow: [/^do: set/] },
    {
      when: 'someone else holds it',
      async raise(scene) {
        await claimedBy('other', scene);
        scene.space.edit(path, 'running', 'done');
      },
      follow: [[/^(?!.*do: complete).*other holds it/, () => undefined], /release/],
      after: hasStatus('pending'),
    },
    ...[
      ['none', /^do: complete/],
      ['30m', /^gradline complete/],
    ].map(([lease, way]) => ({
      when: `it is one's own, with the lease ${lease}`,
      async raise(scene) {
        await claimedBy('Tester', scene, lease);
        scene.space.edit(path, 'running', 'done');
      },
      follow: [way],
      after: hasStatus('done'),
    })),
  ],
  deleted_file: [
    { raise: ({ space }) => space.remove(path), follow: [/^do: archive/] },
    {
      when: 'it is to stay',
      raise: ({ space }) => space.remove(path),
      follow: [[/delete its ledger_notice line/, editing(/^ledger_notice.*\n/m, '', path)]],
      after: hasStatus('pending'),
    },
    {
      when: 'someone else holds it',
      async raise(scene) {
        await claimedBy('other', scene);
        scene.space.remove(path);
      },
      follow: [/archive/],
    },
  ],
  missing_file: {
    raise: ({ space }) => space.git('rm', path) && space.git('commit', '-m', 'Drop it'),
    follow: [/archive/],
  },
  stale_file: {
    scene: () => workspace({ mode: 'snapshot' }),
    async raise({ space, id }) {
      await space.api.operateOnFile({ id, op: 'claim' });
      space.git('checkout', path);
      await space.automatic();
    },
    look: standing,
    follow: [/sync/],
    after: hasStatus('running'),
  },
  unsaved_in_editor: {
    async raise({ space, id }) {
      await space.api.noteUnsaved({ path, pid: process.pid, has_changes: true });
      await space.api.operateOnFile({ id, op: 'claim' });
    },
    follow: [
      [
        /Save the file or close it/,
        ({ space }) => space.api.noteUnsaved({ path, pid: process.pid, has_changes: false }),
      ],
    ],
    after: hasStatus('running'),
  },
  duplicate_id: [
    {
      raise: ({ space }) => space.write(other, space.read(path)),
      follow: [[/delete its ledger_id and ledger_rev lines/, editing(/^ledger_(id|rev).*\n/gm, '')]],
      after: async ({ space }) => expect(await space.records()).toHaveLength(2),
    },
    {
      when: 'it is the same record',
      raise: ({ space }) => space.write(other, space.read(path)),
      follow: [
        [/carry over what that file lacks/, ({ space }) => space.append(path, space.read(other).split('---\n').at(-1))],
        [/then remove this file/, ({ space }) => space.remove(other)],
      ],
      after: async ({ space }) => expect([(await space.records()).length, space.has(other)]).toEqual([1, false]),
    },
  ],
  conflict_copy: {
    raise: ({ space }) => space.write('tasks/a.sync-conflict-20260101-000000-AAAAAAA.md', space.read(path)),
    follow: [
      [/Carry over what that file lacks/, ({ space, path: copy }) => space.write(path, space.read(copy))],
      [/then delete this one/, ({ space, path: copy }) => space.remove(copy)],
    ],
  },
  same_name: {
    raise: ({ space }) => {
      space.write('raw/Plan.md', 'One.\n');
      space.write('raw/plan.md', 'Two.\n');
    },
    follow: [/mv/],
  },
  not_archived: { raise: ({ space }) => addLine(space, 'tags: [archived]'), follow: [/archive/] },
  unknown_record: ['file', 'ledger'].map((take) => ({
    when: `the ${take} is taken`,
    raise: writing(taskText('pending', 'ledger_id: task-00000000\nledger_rev: 3\n')),
    follow: [new RegExp(`--take ${take}`)],
  })),
  unknown_revision: [
    { raise: forkedFile, follow: [/--take file/], after: hasStatus('done') },
    { when: 'the ledger is taken', raise: forkedFile, follow: [/--take ledger/], after: hasStatus('pending') },
  ],

  refused_request: [
    { raise: asking('complete'), follow: [/^do: claim/], after: hasStatus('running') },
    {
      when: 'someone else holds it',
      async raise(scene) {
        await claimedBy('other', scene);
        asking('complete')(scene);
      },
      follow: [/release/],
    },
  ],
  unparsed_request: {
    raise: asking('fail reason="open'),
    follow: [[/quote/, editing('fail reason="open', 'set priority="low"', path)]],
  },
  request_in_commit: {
    raise(scene) {
      asking('claim')(scene);
      scene.space.commitAll();
    },
    follow: [[/add the line again/, asking('claim')]],
    after: hasStatus('running'),
  },
  request_in_draft: {
    raise: writing(taskText('draft', 'do: claim\n')),
    follow: [[/set status to pending/, editing('status: draft', 'status: pending')]],
  },
  repeated_request: {
    async raise(scene) {
      asking('claim')(scene);
      const buffer = scene.space.read(path);
      await scene.space.sync();
      scene.space.write(path, `${buffer}More.\n`);
    },
    follow: [[/delete this line/, editing(/^ledger_notice.*\n/m, '', path)]],
    after: hasStatus('running'),
  },
  awaits_approval: { raise: asking('cancel'), follow: [/approve/], after: hasStatus('cancelled') },
  not_approved: {
    async raise(scene) {
      await asking('cancel')(scene);
      const { space } = scene;
      const [{ remedy }] = (await space.sync()).notices;
      await space.maintainer.operate({ id: remedy.id, op: 'deny' });
    },
    follow: [[/delete this line/, editing(/^ledger_notice:.*\n/m, '', path)]],
  },
  refused_trailer: {
    scene: () => workspace({ config: (text) => text.replace('max_wait: 2s', '$&, trailers: true') }),
    raise: ({ space, id }) => space.git('commit', '--allow-empty', '-m', 'Work', '-m', `Gradline: ${id} complete`),
    follow: [/claim/, /sync/],
  },

  unreadable: {
    async raise({ space }) {
      space.write(other, taskText());
      needsPosix();
      chmodSync(space.path(other), 0o200);
      // The superuser may read anything.
      const { tree } = await space.parts();
      const read = tree.read.bind(tree);
      vi.spyOn(tree, 'read').mockImplementation((file) => {
        if (file !== other || statSync(space.path(file)).mode & 0o400) return read(file);
        throw failure('EACCES', 'open');
      });
    },
    isText: false,
    follow: [[/Check its permissions/, ({ space }) => chmodSync(space.path(other), 0o644)]],
  },
  conflict_markers: {
    raise: writing(taskText('pending', '', '<<<<<<< ours\nOne\n=======\nTwo\n>>>>>>> theirs\n')),
    follow: [[/Resolve the conflict/, editing(/^[<=>]{7}.*\n/gm, '')]],
  },
  wrong_encoding: {
    raise: writing(Buffer.concat([Buffer.from(taskText()), Buffer.from([0xb2, 0xe2, 0xca, 0xd4])])),
    follow: [
      [/Save it as UTF-8/, ({ space }) => space.write(other, new TextDecoder('gbk').decode(space.bytes(other)))],
    ],
  },
  unclosed_frontmatter: {
    raise: writing('---\nstatus: pending\n'),
    follow: [[/End it with a line of `---`/, editing('pending\n', '$&---\n')]],
  },
  misplaced_frontmatter: {
    raise: writing(`---\ncreated: today\n---\n${taskText()}`),
    follow: [[/Join the two into one block/, editing('---\n---\n', '')]],
  },
  foreign_frontmatter: {
    raise: writing('+++\nstatus = "pending"\n+++\n'),
    follow: [[/move it there/, editing(/^.*\+\+\+/s, '---\nstatus: pending\n---')]],
  },
  invalid_yaml: { raise: writing('---\nstatus：pending\n---\n'), follow: [[/`status: /, editing('：', ': ')]] },
  repeated_key: {
    raise: writing(taskText('pending', 'status: done\n')),
    follow: [[/Keep one/, editing('status: done\n', '')]],
  },
  wrong_file_type: {
    raise: ({ space }) => symlinkSync('a.md', space.path(other)),
    isText: false,
    follow: [[/list it under ignore/, ignoring]],
  },
  unsafe_to_update: {
    // Its stamp would take it over the limit.
    raise: writing(taskText('pending', `long: ${'x'.repeat(MB / 4 - 50)}\n`)),
    follow: [[/Move some into the body/, editing(/(long: .*\n)(---\n)/, '$2$1')]],
  },
  too_large: {
    raise: writing(taskText('pending', '', `${'Words. '.repeat(1.5 * MB)}\n`)),
    follow: [[/Split it/, editing(/Words.*/, 'Words.')]],
  },
  large_frontmatter: {
    raise: writing(taskText('pending', `long: ${'x'.repeat(MB / 2)}\n`)),
    follow: [[/Move some into the body/, editing(/(long: .*\n)(---\n)/, '$2$1')]],
  },
  deep_nesting: {
    raise: writing(`${'> '.repeat(200)}Deep.\n`, 'raw/deep.md'),
    follow: [[/nest/, editing(/(> )+/, '> ', 'raw/deep.md')]],
  },
  too_large_to_commit: {
    raise({ space }) {
      space.write('raw/film.mp4', '');
      truncateSync(space.path('raw/film.mp4'), 51 * MB);
    },
    follow: [[/list it under ignore/, ignoring]],
  },

  unwritable: {
    async raise({ space, id }) {
      chmodSync(space.path(path), 0o444);
      await space.operate(id, 'claim');
    },
    isText: false,
    follow: [[/Make it writable/, ({ space }) => chmodSync(space.path(path), 0o644)]],
    after: hasStatus('running'),
  },
  unfinished_change: {
    async raise({ space }) {
      await interruptedNew(space);
      // As after a kill, which gets no chance to store one.
      (await space.parts()).state.notices.forget('change', '');
    },
    look: standing,
    follow: [/sync/],
    after: ({ space }) => expect(space.has('tasks/late.md')).toBe(true),
  },
  watcher_failed: {
    async raise(scene) {
      const { loop } = await scene.space.assembly.open();
      scene.schedule = new Schedule(loop);
      scene.disk = vi.spyOn(loop.parts.tree, 'list').mockImplementation(() => {
        throw failure('EIO', 'scandir');
      });
    },
    look: ({ schedule }) => schedule.work().then(() => [schedule.failure ?? []].flat()),
    follow: [[/Check the disk/, ({ disk }) => disk.mockRestore()]],
  },
  watcher_silent: {
    raise: async ({ space }) => {
      needsPosix();
      (await space.start()).child.kill('SIGSTOP');
    },
    look: async ({ space }) => (await space.cli('status', '--json')).json.notices,
    follow: [/^kill -CONT/],
  },
  hook_failed: [
    { when: 'it is put right', follow: [[/Put that right/, ({ space }) => space.write('ok', '')], /^gradline sync/] },
    { when: 'the event is given up', follow: [/hook skip/] },
  ].map((way) => ({
    ...way,
    async raise({ space, id }) {
      needsPosix();
      space.append('gradline.yaml', 'on: { tell: { op: comment, run: test -f ok } }\n');
      await space.maintainer.changeRules({ apply: true });
      await space.operate(id, 'comment', { text: 'Hello' });
      await space.cli('hook', 'events');
    },
    look: standing,
  })),
  watch_failed: {
    async raise(scene) {
      scene.watcher = await watcherOn(scene.space);
      scene.watcher.git[0].emit('error', failure('ENOSPC', 'watch'));
    },
    look: standing,
    follow: [
      [/Raise the limit.*start the watcher again/, ({ space, watcher }) => watcher.stop().then(() => watcherOn(space))],
    ],
  },
  rescued_text: {
    async raise({ space }) {
      await space.close();
      writeFileSync(join(space.place.treeDir, 'journal.db'), 'Damaged. '.repeat(1000));
    },
    follow: [[/is in (\S+); delete that/, (_, [, keptAt]) => rmSync(keptAt)]],
  },
  catalog_blocked: {
    raise: writing('My own page.\n', 'catalog/index.md'),
    follow: [[/Move it away/, ({ space }) => space.move('catalog/index.md', 'raw/mine.md')]],
  },
  mass_deletion: [/recover/, /--accept-deletions/].map((way) => ({
    when: `${way.source} is run`,
    async raise({ space }) {
      for (let n = 0; n < 9; n++) space.write(`raw/many/${n}.md`, `Note ${n}.\n`);
      await space.sync();
      space.remove('raw/many');
    },
    follow: [way],
  })),

  invalid_config: {
    raise: editing('lease: 30m', 'lease: soon', 'gradline.yaml'),
    follow: [[/Correct that line/, editing('lease: soon', 'lease: 30m', 'gradline.yaml')]],
  },
  rules_pending: {
    raise: ({ space }) => space.write('gradline.yaml', withRule(space.read('gradline.yaml'))),
    follow: [/rules diff/, /rules apply/],
  },
  outdated_rules: {
    async raise({ space }) {
      space.git('switch', '-c', 'newer');
      space.write('gradline.yaml', withRule(space.read('gradline.yaml')));
      await space.cli('rules', 'apply', '--as', 'maintainer');
      await space.sync();
      space.git('switch', 'main');
      space.remove(space.place.treeDir.slice(space.root.length));
      await space.close();
    },
    follow: [[/merge the newer one/, ({ space }) => space.git('merge', '--no-edit', 'newer')]],
  },
  ignored_folder: {
    raise: ({ space }) => space.append('.gitignore', '\ntasks/\n'),
    follow: [/check-ignore/, [/Take out the rule/, editing('tasks/\n', '', '.gitignore')]],
  },

  no_ledger: {
    async scene() {
      const { team } = await sharedWorkspace({ isConnected: false });
      return { first: team.first, space: team.clone() };
    },
    follow: [
      [
        /In the clone that has the ledger/,
        ({ first, words }) => paste(first, `${quotedIn(words, /connect --git/)} --yes`),
      ],
      [/and push/, ({ first }) => first.git('push')],
      [/then pull here/, ({ space }) => space.git('pull', '--ff-only')],
    ],
  },
  ledger_away: {
    scene: sharedWorkspace,
    raise: ({ space }) => space.git('remote', 'set-url', 'origin', join(tempFolder(), 'gone.git')),
    follow: [
      [/When `git ls-remote origin` works/, ({ space, team }) => space.git('remote', 'set-url', 'origin', team.remote)],
      /sync/,
    ],
  },
  ledger_rewound: {
    scene: sharedWorkspace,
    raise: ({ team }) => team.git('update-ref', '-d', team.ref),
    follow: [confirming(/--repair/)],
  },
  events_set_aside: {
    async scene() {
      const scene = await sharedWorkspace();
      const { space, id } = scene;
      await space.maintainer.disconnect({});
      await space.api.operate({ id, op: 'complete' }).catch(() => undefined);
      await space.maintainer.connectGit({ set_aside: true, yes: true });
      return scene;
    },
    follow: [[/See (\S+), repeat .* delete that file/, (_, [, keptAt]) => rmSync(keptAt)]],
  },
  backup_failed: {
    async raise({ space }) {
      const { backupDir } = space.place;
      rmSync(backupDir, { recursive: true, force: true });
      mkdirSync(dirname(backupDir), { recursive: true });
      writeFileSync(backupDir, '');
    },
    look: (scene) => scene.space.assembly.backUp(0).then(() => standing(scene)),
    follow: [[/'(\S+backups)'.*Move it away/, (_, [, folder]) => rmSync(folder)]],
  },

  git_busy: [
    {
      raise({ space }) {
        space.git('switch', '-c', 'side');
        space.git('commit', '--allow-empty', '-m', 'Aside');
        space.git('switch', 'main');
        space.git('merge', '--no-ff', '--no-commit', 'side');
        space.write('raw/waits.md', 'Waits.\n');
      },
      follow: [[/Finish or abort it/, ({ space }) => space.git('merge', '--abort')]],
    },
    {
      when: 'a stash comes back with a conflict',
      raise({ space }) {
        space.write('raw/both.md', 'First.\n');
        space.commitAll();
        space.write('raw/both.md', 'Mine.\n');
        space.git('stash');
        space.write('raw/both.md', 'Theirs.\n');
        space.commitAll();
        expect(() => space.git('stash', 'pop')).toThrow();
      },
      follow: [
        [
          /Settle the conflict in each, and run `git add`/,
          ({ space }) => {
            space.write('raw/both.md', 'Ours.\n');
            space.git('add', 'raw/both.md');
          },
        ],
      ],
    },
    {
      when: 'a lock is left behind',
      raise({ space }) {
        space.write('.git/index.lock', '');
        space.write('raw/waits.md', 'Waits.\n');
      },
      follow: [
        [
          /doctor` says what to remove/,
          async ({ space }) => rmSync(/\S*index\.lock/.exec((await space.cli('doctor')).stdout)[0]),
        ],
      ],
    },
  ],
  lapsed_rule: [
    [/Go back/, ({ space }) => space.git('switch', 'main')],
    [/save .gitignore with any change/, ({ space }) => space.append('.gitignore', '\n')],
  ].map((way) => ({
    when: `told to ${way[0].source}`,
    async raise({ space }) {
      space.git('branch', 'old');
      space.write('.gitignore', 'diary.md\n');
      space.commitAll();
      space.write('raw/diary.md', 'Private.\n');
      await space.sync();
      space.git('switch', 'old');
    },
    follow: [way],
  })),
  filter_failed: {
    raise({ space }) {
      space.write('.git/info/attributes', '*.txt filter=broken\n');
      space.git('config', 'filter.broken.clean', 'false');
      space.git('config', 'filter.broken.required', 'true');
      space.write('raw/plain.txt', 'Plain.\n');
    },
    follow: [[/Mend the filter/, ({ space }) => space.git('config', 'filter.broken.clean', 'cat')], /sync/],
  },
  git_failed: {
    raise({ space }) {
      script(space.path('.git/hooks/reference-transaction'), 'echo "Frozen for the release" >&2; exit 1');
      space.write('raw/waits.md', 'Waits.\n');
    },
    follow: [[/git update-ref failed: Frozen/, ({ space }) => space.remove('.git/hooks/reference-transaction')]],
  },
  nested_repository: {
    raise: ({ space }) => space.git('init', 'raw/shared'),
    follow: [[/list this one under `ignore`/, ignoring]],
  },
  files_left_out: {
    async raise({ space }) {
      space.write('compiled/far.md', 'Far.\n');
      await space.sync();
      space.git('sparse-checkout', 'set', 'raw', 'src', 'tasks', 'catalog');
    },
    follow: [/^git /],
  },
  change_on_other_branch: {
    async raise({ space }) {
      space.git('branch', 'other');
      await interruptedNew(space);
      await space.close();
      space.git('switch', 'other');
    },
    follow: [/^git .*switch/],
    after: ({ space }) => expect(space.has('tasks/late.md')).toBe(true),
  },
  not_committed: {
    raise({ space }) {
      space.write('raw/two.md', 'Staged.\n');
      space.git('add', 'raw/two.md');
      space.append('raw/two.md', 'Saved.\n');
    },
    follow: [[/Commit or unstage yours/, ({ space }) => space.git('restore', '--staged', 'raw/two.md')]],
  },
  branch_conflict: {
    scene: twoBranches,
    async raise({ space, theirs }) {
      theirs.write('raw/kept.md', 'Theirs.\n');
      await theirs.sync();
      space.write('raw/kept.md', 'Ours.\n');
    },
    follow: [/--keep-both/],
    after: ({ space }) => expect(space.read('raw/kept.md')).toMatch(/Ours.*Theirs/s),
  },
  branch_not_synced: {
    scene: twoBranches,
    raise({ space, origin }) {
      script(origin.path('hooks/update'), '[ "$1" != refs/heads/gradline ]');
      space.write('raw/kept.md', 'Ours.\n');
    },
    follow: [[/Ask for the right to push/, ({ origin }) => origin.remove('hooks/update')]],
  },
};
