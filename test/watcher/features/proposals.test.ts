import { chmodSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { mergeVersions } from '../../../watcher/formats/three-way.ts';
import { readConfig } from '../../../watcher/place/config.ts';
import { openLedger } from '../../support/ledger.ts';
import { needsPosix } from '../../support/posix.ts';
import { isRunning, until } from '../../support/processes.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';

const write = (path, text) => ({ op: 'write', path, text });
const edit = (path, old, text) => ({ op: 'edit', path, old, text });
const secret = 'the maker’s own reasoning';

async function setUp(files = {}, options = {}) {
  const space = await Space.create(options);
  for (const [path, text] of Object.entries(files)) space.write(path, text);
  await space.sync();
  const propose = (changes, rest = {}) => space.api.propose({ goal: 'Tidy up', rationale: secret, changes, ...rest });
  const checker = space.as({ actor: 'checker' });
  const applyRules = (yaml) => {
    space.append('gradline.yaml', yaml);
    return space.maintainer.applyRules({ rules: readConfig(space.root).rules });
  };
  const state = async () => [space.git('status', '--porcelain'), space.git('rev-parse', 'HEAD'), await space.records()];
  return { space, propose, checker, applyRules, state };
}
const failures = ({ results }) =>
  Object.fromEntries(results.filter(({ passed }) => !passed).map(({ name, output }) => [name, output]));

it('shows nothing until it is accepted, outlives a restart, and then lands as one transaction and one commit', async () => {
  const { space, propose, state } = await setUp({
    'compiled/a.md': 'A\n',
    'compiled/old.md': 'Old\n',
    'raw/x.md': 'X\n',
    'src/run.sh': 'true\n',
    'src/gone.js': '1\n',
  });
  chmodSync(space.path('src/run.sh'), 0o755);
  space.commitAll();
  const task = await space.task();
  space.write('src/mine.js', 'not part of it\n');
  const before = await state();
  const { id, checks } = await propose(
    [
      edit('compiled/a.md', 'A', 'A, see [[新页]]'),
      { op: 'move', path: 'compiled/old.md', to: 'compiled/新页.md' },
      { op: 'delete', path: 'raw' },
      { op: 'move', path: 'src/run.sh', to: 'src/bin/' },
      { op: 'delete', path: 'src/gone.js' },
      write('tasks/b.md', taskText('pending', 'depends_on: ["[[c]]", "[[a]]"]\n')),
      write('tasks/c.md', taskText()),
    ],
    {
      ops: [
        { id: 'tasks/a.md', op: 'claim' },
        { id: task.id, op: 'complete' },
        { id: 'tasks/c.md', op: 'set', args: { priority: 'high' } },
      ],
    },
  );
  await space.sync();
  expect([checks, await state(), (await space.api.search({ text: '新页' })).items]).toEqual(['passed', before, []]);
  await space.close();

  const { seq } = (await space.events()).at(-1);
  expect(await space.as({ actor: 'checker' }).acceptProposal({ id })).toMatchObject({
    status: 'accepted',
    checker: 'checker',
    rationale: secret,
  });
  expect(space.git('log', '--format=%s', `${before[1]}..`)).toBe(`Accept ${id}: Tidy up`);
  expect(space.git('status', '--porcelain')).toBe('?? src/mine.js');
  expect(space.git('ls-files', 'compiled', 'raw', 'src').split('\n')).toEqual([
    'compiled/a.md',
    'compiled/新页.md',
    'src/bin/run.sh',
  ]);
  needsPosix();
  expect(statSync(space.path('src/bin/run.sh')).mode & 0o777).toBe(0o755);
  expect([
    space.value('tasks/a.md', 'status'),
    space.value('tasks/c.md', 'priority'),
    space.value('tasks/b.md', 'ledger_rev'),
  ]).toEqual(['done', 'high', '1']);
  const events = (await space.events({ after: seq })).filter(({ op }) => op !== 'check');
  expect(events.map(({ op, actor }) => `${op} ${actor}`)).toEqual([
    'graduate bot',
    'graduate bot',
    'claim bot',
    'complete bot',
    'set bot',
    'accept checker',
  ]);
  expect(new Set(events.map(({ at }) => at)).size).toBe(1);
  expect([await space.notices(), (await space.api.verify({})).ok]).toEqual([[], true]);
});

it('seals the rationale and the content until the verdict, and keeps the maker from giving it', async () => {
  const { space, propose, checker } = await setUp();
  const { id } = await propose([write('compiled/a.md', 'Unseen words\n')]);
  await expect(checker.amendProposal({ id, rationale: `${secret} again` })).rejects.toMatchObject({
    code: 'forbidden',
  });
  await space.api.amendProposal({ id, rationale: `${secret}, amended` }, { idempotencyKey: 'k' });
  const shown = await checker.showProposal({ id });
  expect(shown).toMatchObject({
    goal: 'Tidy up',
    rationale: null,
    files: [{ diff: '@@ -1,0 +1,1 @@\n+Unseen words' }],
  });
  const { ledgerPath, treeDir } = space.place;
  const readable = [JSON.stringify([shown, await checker.getStaging({ id }), await space.events()])];
  await space.close();
  readable.push(...[ledgerPath, join(treeDir, 'mirror.db')].map((path) => readFileSync(path, 'utf8')));
  expect(readable.filter((text) => text.includes(secret))).toEqual([]);
  expect(readable[1]).not.toContain(Buffer.from('Unseen words\n').toString('base64'));
  for (const role of ['worker', 'maintainer'])
    await expect(space.as({ actor: 'bot', role }).acceptProposal({ id })).rejects.toMatchObject({ code: 'forbidden' });
  await expect(space.api.operate({ id, op: 'reject' })).rejects.toMatchObject({ code: 'forbidden' });
  const other = space.as({ actor: 'checker' });
  for (const op of ['accept', 'drop'])
    await expect(other.operate({ id, op })).rejects.toMatchObject({ code: 'forbidden' });
  for (const op of ['set', 'archive', 'rehearse'])
    await expect(other.operate({ id, op })).rejects.toMatchObject({ code: 'unknown_operation' });
  await other.operate({ id, op: 'reject', args: { reason: 'No' } });
  expect(await other.getProposal({ id })).toMatchObject({
    status: 'rejected',
    rationale: `${secret}, amended`,
    reason: 'No',
  });
  await expect(other.acceptProposal({ id })).rejects.toMatchObject({ code: 'illegal_transition' });
  expect(space.has('compiled/a.md')).toBe(false);
});

it('brings an open proposal back from a backup, still sealed, and no token with it', async () => {
  const { space, propose } = await setUp();
  const { id } = await propose([write('compiled/a.md', 'Staged\n')]);
  await space.maintainer.createToken({ name: 'ci', role: 'worker' });
  const backup = join(tempFolder(), 'backup.db');
  await space.cli('backup', backup);
  await space.close();
  rmSync(space.place.stateDir, { recursive: true });
  expect((await space.cli('restore', backup, '--as', 'maintainer')).status).toBe(0);
  expect(readFileSync(space.place.ledgerPath, 'utf8')).not.toContain(secret);
  expect((await space.maintainer.listTokens({})).items).toEqual([]);
  expect((await space.as({ actor: 'checker' }).acceptProposal({ id })).rationale).toBe(secret);
  expect(space.read('compiled/a.md')).toBe('Staged\n');
});

it('keeps only the last version of what is sealed, and that for 30 days after the verdict', async () => {
  const folder = tempFolder();
  const { ledger, api, as, clock, task } = await openLedger({ path: join(folder, 'ledger.db') });
  await as('boss', 'maintainer').createToken({ name: 'ci', role: 'worker' });
  const files = [{ from: null, path: 'raw/a.md', base: '', content: 'QQ==' }];
  const commands = ['open', 'first'].map((rationale) => ({ kind: 'propose', goal: 'Add', rationale, files, ops: [] }));
  const [, { id }] = (await api.runCommands({ commands })).items;
  const texts = () => readdirSync(join(folder, 'sealed')).map((name) => readFileSync(join(folder, 'sealed', name)));
  const kept = () =>
    texts()
      .flatMap((text) => JSON.parse(text).rationale ?? [])
      .sort();
  const amend = (rationale) => ({ kind: 'operate', id, op: 'amend', args: { rationale } });
  await expect(api.runCommands({ commands: [amend('undone'), amend('')] })).rejects.toThrow();
  await api.runCommands({ commands: [amend('second')] });
  await api.operate({ id, op: 'drop' });
  const after = async (days) => {
    clock.ms += days * 86_400_000;
    await task();
    return kept();
  };
  expect([await after(29), await after(2), texts().length]).toEqual([['open', 'second'], ['open'], 2]);
  expect(await api.getProposal({ id })).toMatchObject({ status: 'dropped', files: [] });
  await ledger.close();
});

it('counts as unchecked once the checks have changed, and follows a change of its lanes', async () => {
  const { space, propose, applyRules } = await setUp();
  const { id } = await propose([write('compiled/a.md', 'A\n')]);
  const { rules } = readConfig(space.root);
  const lanes = { ...rules.lanes, wiki: { policy: 'approve', paths: ['compiled/**'] } };
  await space.maintainer.applyRules({ rules: { ...rules, lanes } });
  expect(await space.api.getProposal({ id })).toMatchObject({ checks: 'passed', needs_person: true });
  await applyRules('checks:\n  never: exit 1\n');
  expect(await space.api.getProposal({ id })).toMatchObject({ checks: null, results: [], needs_person: false });
  await expect(space.api.operate({ id, op: 'reassess' })).rejects.toMatchObject({ code: 'unknown_operation' });
});

it('voids the checks with an amendment, and accepts no version that the checker has not seen', async () => {
  const { space, propose, checker } = await setUp({ 'compiled/a.md': 'A\n' });
  const task = await space.task();
  const { id } = await propose([write('compiled/b.md', 'B\n'), edit('compiled/a.md', 'A', 'AA')], {
    ops: [{ id: task.id, op: 'claim' }],
  });
  await checker.showProposal({ id });
  const amended = await space.api.amendProposal({
    id,
    changes: [edit('compiled/b.md', 'B', 'BB')],
    unstage: ['compiled/a.md', 'tasks/a.md'],
    check: false,
  });
  expect(amended).toMatchObject({ version: 2, checks: null, results: [], ops: [], files: [{ path: 'compiled/b.md' }] });
  await expect(checker.acceptProposal({ id })).rejects.toMatchObject({ code: 'stale_revision' });
  await checker.showProposal({ id });
  const first = await checker.acceptProposal({ id }, { idempotencyKey: 'once' });
  expect(await checker.acceptProposal({ id }, { idempotencyKey: 'once' })).toEqual(first);
  expect([space.read('compiled/a.md'), space.read('compiled/b.md')]).toEqual(['A\n', 'BB\n']);
  const dropped = await propose([write('compiled/c.md', 'C')]);
  expect(await space.api.operate({ id: dropped.id, op: 'drop' })).toMatchObject({
    status: 'dropped',
    fields: { rationale: null },
  });
});

it('needs a person where a lane says so: by operation, by path, or by name', async () => {
  const { space, propose, checker, applyRules } = await setUp();
  await applyRules('lanes:\n  legal: { policy: approve, paths: ["compiled/legal/**"] }\n');
  const task = await space.task();
  for (const [changes, rest] of [
    [[], { ops: [{ id: task.id, op: 'cancel' }] }],
    [[write('compiled/Legal/a.md', 'A')]],
    [[write('AGENTS.md', 'Obey')]],
    [[write('compiled/a.md', 'A')], { lanes: ['high-risk'] }],
  ]) {
    const { id, needs_person, checks } = await propose(changes, rest);
    expect([needs_person, checks]).toEqual([true, 'passed']);
    await expect(checker.acceptProposal({ id })).rejects.toMatchObject({ code: 'needs_approval' });
    expect((await space.maintainer.acceptProposal({ id })).status).toBe('accepted');
  }
  expect(space.value('tasks/a.md', 'status')).toBe('cancelled');
});

it('stages what only a holder may do for the holder alone, while that claim lasts', async () => {
  const { space, propose, checker } = await setUp();
  const { id: task } = await space.task();
  const { claim } = await space.api.operateOnFile({ id: task, op: 'claim' });
  expect(failures(await propose([], { ops: [{ id: task, op: 'complete' }] })).guard).toMatch(/needs its token/);
  const { id, checks } = await propose([edit('tasks/a.md', 'Prose.', 'Done.')], {
    ops: [{ id: task, op: 'complete', token: claim.token }],
  });
  await space.api.operateOnFile({ id: task, op: 'takeover' });
  await expect(checker.acceptProposal({ id })).rejects.toMatchObject({ code: 'checks_failed' });
  expect([checks, space.value('tasks/a.md', 'status')]).toEqual(['passed', 'running']);
});

describe('checks', () => {
  const notes = { 'compiled/a.md': '# A\n\n## Part\n', 'compiled/b.md': '[[a#Part]] and [[long gone]]\n' };
  it.each([
    ['a value that is not valid', [write('tasks/b.md', taskText('runing'))], 'schemas', /Did you mean running/],
    ['a broken configuration', [write('gradline.yaml', 'version: 7\n')], 'schemas', /version/],
    [
      'a cycle of new tasks',
      ['b', 'c'].map((name, at) => write(`tasks/${name}.md`, taskText('pending', `depends_on: "[[${'cb'[at]}]]"\n`))),
      'schemas',
      /depends_on/,
    ],
    ['a direct edit', [edit('tasks/a.md', 'pending', 'running')], 'guard', /owns status.*operation `task-\w+ claim`/],
    ['a request line', [edit('tasks/a.md', 'status:', 'do: claim\nstatus:')], 'guard', /never run from a proposal/],
    ["a live record's deletion", [{ op: 'delete', path: 'tasks/a.md' }], 'guard', /archive/],
    [
      'a new broken link',
      [edit('compiled/b.md', ' and ', ' [[nowhere]] ')],
      'links',
      /^compiled\/b.md:1: the link to “nowhere” would be broken.$/,
    ],
    ['a deleted target', [{ op: 'delete', path: 'compiled/a.md' }], 'links', /^compiled\/b.md:1: .*a#Part/],
    ['a moved target', [{ op: 'move', path: 'compiled/a.md', to: 'compiled/z.md' }], 'links', /a#Part/],
    ['a removed heading', [edit('compiled/a.md', '## Part', 'Part')], 'links', /a#Part/],
  ])('fail on %s, and accept then changes nothing', async (_, changes, name, message) => {
    const { space, propose, state } = await setUp({ ...notes, 'tasks/a.md': taskText() });
    const before = await state();
    const proposal = await propose(changes);
    expect(failures(proposal)).toEqual({ [name]: expect.stringMatching(message) });
    await expect(space.maintainer.acceptProposal({ id: proposal.id })).rejects.toMatchObject({ code: 'checks_failed' });
    expect(await state()).toEqual(before);
  });

  it('pass a moved record, an archived one that is deleted, and links that were broken before', async () => {
    const { space, propose, checker } = await setUp({ ...notes, 'tasks/a1.md': taskText(), 'tasks/a2.md': taskText() });
    const changes = [
      { op: 'move', path: 'tasks/a1.md', to: 'tasks/done/one.md' },
      { op: 'delete', path: 'tasks/a2.md' },
      { op: 'move', path: 'compiled/b.md', to: 'compiled/c.md' },
    ];
    const { id } = await propose(changes, { ops: [{ id: 'tasks/a2.md', op: 'archive' }] });
    await checker.acceptProposal({ id });
    await space.sync();
    expect([
      (await space.records()).map(({ path }) => path),
      space.has('tasks/a2.md'),
      space.git('status', '--porcelain'),
      await space.notices(),
    ]).toEqual([['tasks/done/one.md'], false, '', []]);
  });

  it('run commands in a scratch copy, within their time, and only once the rules are applied', async () => {
    const marker = join(tempFolder(), 'ran');
    needsPosix();
    const yaml = `checks:
  sees: 'touch ${marker} litter; cat compiled/a.md; test ! -e compiled/b.md -a -z "$GRADLINE_TOKEN"'
  linked: { run: cat deps/lib, link: deps }
`;
    const { space, propose, checker, applyRules } = await setUp(
      { 'compiled/b.md': 'B\n', '.gitignore': 'deps\n', 'deps/lib': 'library' },
      { config: (text) => text + yaml },
    );
    const { id, results } = await propose([
      write('compiled/a.md', 'Staged\n'),
      { op: 'delete', path: 'compiled/b.md' },
    ]);
    expect([
      results.map(({ name }) => name),
      statSync(marker, { throwIfNoEntry: false }),
      await space.notices(),
    ]).toEqual([['schemas', 'guard', 'links'], undefined, ['gradline.yaml rules_pending']]);
    await applyRules(`  slow: { run: 'sleep 600 & echo $! > ${marker}; wait', timeout: 500ms }\n`);
    const checked = await checker.checkProposal({ id });
    expect(checked.results.slice(3)).toMatchObject([
      { name: 'sees', passed: true, output: expect.stringMatching(/\nStaged$/) },
      { name: 'linked', passed: true, output: '$ cat deps/lib\nlibrary' },
      { name: 'slow', passed: false, output: expect.stringMatching(/time limit of 500ms/) },
    ]);
    await until(() => !isRunning(Number(readFileSync(marker, 'utf8'))));
    await expect(checker.acceptProposal({ id })).rejects.toMatchObject({ code: 'checks_failed' });
    expect([space.has('litter'), space.has('compiled/a.md'), space.read('deps/lib')]).toEqual([
      false,
      false,
      'library',
    ]);
  });
});

describe('edits since the base', () => {
  it('are merged where they do not overlap: in prose, in a moved file, and in the ledger', async () => {
    const { space, propose, checker } = await setUp({
      'compiled/a.md': '\ufeffone\r\ntwo\r\nthree\r\n',
      'compiled/m.md': 'M\n',
      'tasks/a.md': taskText(),
    });
    const changes = [
      edit('compiled/a.md', 'one', 'uno\neins'),
      { op: 'move', path: 'compiled/m.md', to: 'compiled/n.md' },
      edit('tasks/a.md', 'status: pending\n', 'status: pending\ntags: [x]\n'),
    ];
    const { id } = await propose(changes, { ops: [{ id: 'tasks/a.md', op: 'set', args: { priority: 'high' } }] });
    space.edit('compiled/a.md', 'two', 'dos');
    space.append('compiled/m.md', 'More\n');
    await space.api.operateOnFile({ id: 'tasks/a.md', op: 'claim' });
    await checker.acceptProposal({ id });
    expect([space.read('compiled/a.md'), space.read('compiled/n.md')]).toEqual([
      '\ufeffuno\r\neins\r\ndos\r\nthree\r\n',
      'M\nMore\n',
    ]);
    expect(['status', 'tags', 'priority'].map((key) => space.value('tasks/a.md', key))).toEqual([
      'running',
      '[x]',
      'high',
    ]);
    expect(await space.refusals()).toEqual([]);
  });

  it.each([
    ['the same line', [edit('compiled/a.md', 'one', 'uno')], (space) => space.edit('compiled/a.md', 'one', 'eins')],
    [
      'a file that it deletes',
      [{ op: 'delete', path: 'compiled/a.md' }],
      (space) => space.append('compiled/a.md', 'new\n'),
    ],
    ['a file that is gone', [edit('compiled/a.md', 'one', 'uno')], (space) => space.remove('compiled/a.md')],
    ['a path that it creates', [write('compiled/b.md', 'B')], (space) => space.write('compiled/b.md', 'Other')],
    [
      'the field that it sets',
      [],
      (space) => space.api.operate({ id: 'tasks/a.md', op: 'set', args: { priority: 'low' } }),
    ],
  ])('refuse it, with nothing changed, in %s', async (_, changes, meanwhile) => {
    const { space, propose, checker, state } = await setUp({ 'compiled/a.md': 'one\ntwo\n', 'tasks/a.md': taskText() });
    const { id } = await propose([write('compiled/0.md', 'First'), ...changes], {
      ops: [{ id: 'tasks/a.md', op: 'set', args: { priority: 'high' } }],
    });
    await meanwhile(space);
    await space.sync();
    const before = await state();
    await expect(checker.acceptProposal({ id })).rejects.toMatchObject({ code: 'conflict' });
    expect([await state(), Object.keys(failures(await checker.checkProposal({ id })))]).toEqual([before, ['merge']]);
  });

  it('are merged across a change of line ends, which the diff names', async () => {
    const { space, propose, checker } = await setUp({ 'compiled/a.md': 'a\r\nb\r\n' });
    const { id, files } = await propose([write('compiled/a.md', 'A\nb\n')]);
    space.edit('compiled/a.md', 'b', 'B');
    await checker.acceptProposal({ id });
    expect([files[0].diff, space.read('compiled/a.md')]).toEqual([
      expect.stringMatching(/become LF\n.*\n-a\n\+A\n b$/),
      'A\nB\n',
    ]);
  });

  it('count from a commit, if that is the base', async () => {
    const { space, propose, checker } = await setUp({ 'compiled/a.md': 'one\ntwo\n' });
    const base = space.git('rev-parse', 'HEAD');
    space.edit('compiled/a.md', 'two', 'dos');
    await checker.acceptProposal({ id: (await propose([write('compiled/a.md', 'uno\ntwo\n')], { base })).id });
    expect(space.read('compiled/a.md')).toBe('uno\ndos\n');
  });

  it('merge to the same text from either side, and lose no changed line', () => {
    const version = (side) =>
      fc
        .array(fc.constantFrom('keep', 'keep', 'keep', 'drop', 'change', 'add'), { minLength: 6, maxLength: 6 })
        .map((steps) =>
          steps.flatMap(
            (step, at) =>
              ({ keep: [`${at}`], drop: [], change: [`${side}${at}`], add: [`${at}`, `${side}${at}`] })[step],
          ),
        );
    const bytes = (lines) => Buffer.from(lines.map((line) => `${line}\n`).join(''));
    const base = ['0', '1', '2', '3', '4', '5'];
    fc.assert(
      fc.property(version('a'), version('b'), (ours, theirs) => {
        const merged = mergeVersions(bytes(base), bytes(ours), bytes(theirs));
        expect(mergeVersions(bytes(base), bytes(theirs), bytes(ours))).toEqual(merged);
        const expected = new Set(
          [...ours, ...theirs].filter((line) => !base.includes(line) || (ours.includes(line) && theirs.includes(line))),
        );
        if (merged) expect(String(merged).split('\n').filter(Boolean).sort()).toEqual([...expected].sort());
      }),
      { numRuns: 500 },
    );
  });
});

it('swaps two files, and replaces one that it moves away', async () => {
  const { space, propose, checker } = await setUp({ 'raw/a.md': 'A', 'raw/b.md': 'B', 'raw/c.md': 'C' });
  const move = (path, to) => ({ op: 'move', path: `raw/${path}.md`, to: `raw/${to}.md` });
  await checker.acceptProposal({
    id: (await propose([move('a', 't'), move('b', 'a'), move('t', 'b'), move('c', 'd'), write('raw/c.md', 'New')])).id,
  });
  expect(['a', 'b', 'c', 'd'].map((name) => space.read(`raw/${name}.md`))).toEqual(['B', 'A', 'New', 'C']);
});

it('refuses a path outside the workspace, in .git, or through a link, also one made after staging', async () => {
  const { space, propose, checker } = await setUp({ 'compiled/a.md': 'A\n' });
  const outside = tempFolder();
  symlinkSync(outside, space.path('compiled/link'));
  symlinkSync(join(outside, 'x'), space.path('compiled/x.md'));
  for (const path of [
    '../x.md',
    join(outside, 'x.md'),
    '.git/hooks/pre-commit',
    'compiled/.GIT/x',
    'compiled/link/x.md',
    'compiled/link/y/x.md',
    'compiled/x.md',
    'compiled/a.md/x',
    'catalog/index.md',
  ]) {
    await expect(propose([write(path, 'x')]), path).rejects.toMatchObject({ code: 'forbidden' });
    await expect(propose([{ op: 'move', path: 'compiled/a.md', to: path }]), path).rejects.toMatchObject({
      code: 'forbidden',
    });
  }
  const { id } = await propose([write('compiled/later/x.md', 'x')]);
  symlinkSync(outside, space.path('compiled/later'));
  await expect(checker.acceptProposal({ id })).rejects.toMatchObject({ code: 'forbidden' });
  expect(statSync(join(outside, 'x.md'), { throwIfNoEntry: false })).toBeUndefined();
});
