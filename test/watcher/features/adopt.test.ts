import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { withType } from '../../../watcher/features/adopt/config-text.ts';
import { parseConfig } from '../../../watcher/place/config.ts';
import { template, templateText } from '../../support/ledger.ts';
import { crashing, gradline } from '../../support/processes.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';

const note = (keys, body = 'Prose.\n') => `---\n${keys.trim()}\n---\n${body}`;
const backlogTask = (id, status, dependencies = '[]', assignee = '[]') =>
  note(
    `id: ${id}\ntitle: Task ${id}\nstatus: ${status}\nassignee: ${assignee}\ncreated_date: '2026-01-01'\ndependencies: ${dependencies}`,
  );
const backlog = {
  'backlog/tasks/readme.md': '# Tasks\n',
  'backlog/tasks/back-1 - One.md': backlogTask('BACK-1', 'To Do', '[task-2, task-404]'),
  'backlog/completed/back-2 - Two.md': backlogTask('back-2', '"Done"', '[]', "\n  - '@codex'\n  - '@claude'"),
  'backlog/tasks/back-3 - Three.md': backlogTask('BACK-3', 'To do', '\n  - task-4'),
  'backlog/tasks/back-4 - Four.md': backlogTask('BACK-4', 'In Progress', '[]', '@kim').replaceAll('\n', '\r\n'),
  'backlog/tasks/back-5 - Five.md': backlogTask('BACK-5', "Won't Do", '[BACK-6]'),
  'backlog/tasks/back-6 - Six.md': backlogTask('BACK-6', 'Done', '[BACK-5]'),
  'backlog/drafts/draft-1.md': backlogTask('DRAFT-1', 'To Do'),
  'backlog/archive/tasks/back-2 - Old.md': backlogTask('BACK-2', 'To Do'),
};

async function holding(files, options = {}) {
  const space = await Space.create(options);
  for (const [path, text] of Object.entries(files)) space.write(path, text);
  space.commitAll();
  const adopt = (dir, input = {}) => space.maintainer.adopt({ dir, apply: true, ...input });
  const ready = async () => (await space.api.listRecords({ ready: true })).items.map(({ key, title }) => key ?? title);
  const unstamped = () =>
    Object.fromEntries(
      Object.keys(files).map((path) => [path, space.read(path).replace(/^ledger_(id|rev): .*\r?\n/gm, '')]),
    );
  const run = (id, op, args = {}, actor = 'bot') =>
    space.as({ actor }).operateOnFile({ id, op, args: op === 'claim' ? { lease: 'none' } : args });
  return { space, adopt, ready, unstamped, run };
}

describe('Backlog.md', () => {
  it('is previewed, then adopted as it is, with nothing added but the stamp', async () => {
    const { space, adopt, ready, unstamped } = await holding(backlog);
    const preview = await space.as({ role: 'reader' }).adopt({ dir: 'backlog' });
    expect(preview).toMatchObject({
      layout: 'backlog',
      adopted: 6,
      states: { 'To Do': 2, Done: 2, 'In Progress': 1, "Won't Do": 1 },
      misfits: [],
    });
    expect(preview.remarks.map(({ message }) => message)).toEqual([
      expect.stringMatching(/task-404.*names no one record/),
      expect.stringMatching(/close a cycle/),
    ]);
    expect([space.git('status', '--porcelain'), await space.records()]).toEqual(['', []]);
    await expect(space.api.adopt({ dir: 'backlog', apply: true })).rejects.toMatchObject({ code: 'forbidden' });
    await adopt('backlog');
    expect([unstamped(), await ready(), await space.notices(), await space.refusals()]).toEqual([
      backlog,
      ['BACK-1'],
      [],
      [],
    ]);
    expect(await adopt('backlog')).toMatchObject({ adopted: 0, already: 6, definition: null });
    expect([await space.sync(), space.git('status', '--porcelain')]).toMatchObject([{ refreshed: 0, rejected: 0 }, '']);
  });

  it('has working claims, completion and dependencies, in its own spelling', async () => {
    const { space, adopt, ready, run } = await holding(backlog);
    await adopt('backlog');
    await expect(run('BACK-4', 'complete')).rejects.toMatchObject({ code: 'not_holder' });
    await run('back-4', 'complete', {}, '@kim');
    expect(await ready()).toEqual(['BACK-1', 'BACK-3']);
    const one = 'backlog/tasks/back-1 - One.md';
    await run('BACK-1', 'claim');
    await run('BACK-1', 'set', { priority: 'high' });
    expect(['status', 'assignee', 'dependencies'].map((key) => space.value(one, key))).toEqual([
      'In Progress',
      '[bot]',
      '[task-2, task-404]',
    ]);
    expect(await run('BACK-1', 'complete')).toMatchObject({ status: 'Done', owner: 'bot', claim: null });
    // A reference that dangled does not come alive, and so is no edit, when its id is used later.
    space.write('backlog/tasks/back-404.md', backlogTask('BACK-404', 'To Do', '[task-3]', '[ann]'));
    expect(await space.sync()).toMatchObject({ graduated: 1, rejected: 0, notices: [] });
    expect([await ready(), (await space.api.getRecord({ id: 'BACK-404' })).owner]).toEqual([['BACK-3'], 'ann']);
    space.edit(one, 'status: Done', 'status: To Do');
    expect(await space.sync()).toMatchObject({ rejected: 1 });
  });

  it('can be adopted a folder at a time, which mends the references between them', async () => {
    const { adopt, space } = await holding(backlog);
    expect([(await adopt('backlog/tasks')).adopted, await adopt('backlog/completed')]).toMatchObject([
      5,
      { adopted: 1, types: ['task'] },
    ]);
    const [one, two] = await Promise.all(['BACK-1', 'BACK-2'].map((id) => space.api.getRecord({ id })));
    expect([one.fields.dependencies, space.value(one.path, 'dependencies'), await space.notices()]).toEqual([
      [two.id, '?task-404'],
      '[task-2, task-404]',
      [],
    ]);
    expect((await space.api.createFile({ type: 'task', title: 'Next' })).key).toBe('BACK-7');
  });

  it('leaves no state of its own without a way on and a way back', async () => {
    const files = {
      ...backlog,
      'backlog/tasks/7.md': backlogTask('BACK-7', 'In Review', '[]', '[@a]'),
      'backlog/tasks/8.md': backlogTask('BACK-8', 'Blocked'),
    };
    const { adopt, space, run } = await holding(files);
    await adopt('backlog');
    expect([
      (await space.api.getRecord({ id: 'BACK-7' })).owner,
      (await run('BACK-7', 'done')).status,
      (await run('BACK-8', 'reopen')).status,
    ]).toEqual(['@a', 'Done', 'To Do']);
  });

  it.each([
    ['backlog/config.yml', ['Nowe', 'W toku', 'Test', 'Gotowe'], 'W toku'],
    ['backlog.config.yml', ['Nowe', 'Gotowe'], 'Nowe'],
  ])('has the statuses of %s, %j, and no others', async (config, statuses, held) => {
    const { space, adopt, ready, run } = await holding({
      [config]: `project_name: "P"\r\ndefault_status: "Nowe"\r\nstatuses: ${JSON.stringify(statuses)}\r\n`,
      'backlog/tasks/task-1 - One.md': backlogTask('TASK-1', 'Nowe'),
      'backlog/tasks/task-2 - Two.md': backlogTask('TASK-2', 'Nowe', '[TASK-1]'),
    });
    expect(await adopt('backlog')).toMatchObject({ replaces: ['tasks/**/*.md'] });
    expect((await space.api.getRules({})).rules.types.task.states).toEqual(statuses);
    expect([(await run('TASK-1', 'claim')).status, await ready()]).toEqual([held, []]);
    await expect(run('TASK-1', 'claim', {}, 'rival')).rejects.toThrow(/held by bot/);
    expect([(await run('TASK-1', 'complete')).status, await ready()]).toEqual(['Gotowe', ['TASK-2']]);
    // Backlog.md has made one that no pass has seen.
    space.write('backlog/tasks/task-3 - Three.md', backlogTask('TASK-3', 'Nowe'));
    expect(await space.api.createFile({ type: 'task', title: 'Next one' })).toMatchObject({
      key: 'TASK-4',
      status: 'Nowe',
      path: 'backlog/tasks/task-4 - next-one.md',
    });
  });

  it('is adopted before it has a task', async () => {
    const { space, adopt } = await holding({ 'backlog/config.yml': 'default_status: To Do\ntask_prefix: "ops"\n' });
    await adopt('.');
    expect((await space.api.createFile({ type: 'task', title: 'A' })).path).toBe('backlog/tasks/ops-1 - a.md');
  });

  it('is finished by a second run, wherever the first was killed', async () => {
    const { space: origin } = await holding(backlog);
    await origin.close();
    const args = ['adopt', 'backlog', '--apply', '--as', 'maintainer'];
    for (const step of [1, 2, 3, 5, 9]) {
      const space = new Space(join(tempFolder(), 'copy'));
      origin.copyTo(space.root);
      expect((await gradline(space.root, args, crashing({ CRASH_AT: String(step) }))).status).toBeNull();
      expect((await space.cli(...args)).status).toBe(0);
      expect(
        [(await space.records()).length, await space.notices(), space.git('status', '--porcelain')],
        `step ${step}`,
      ).toEqual([6, [], '']);
    }
  });
});

it.each([
  ['High', 'low', ['High', 'medium', 'low']],
  ['中', '高', ['高', '中', '低']],
])('takes the priority %s for one of a scale, which also has %s', async (seen, unseen, values) => {
  const { space, adopt, run } = await holding({ 'todo/a.md': note(`status: todo\npriority: ${seen}`) });
  await adopt('todo');
  expect(Object.values(parse(space.read('gradline.yaml')).types).at(-1).fields.priority.values).toEqual(values);
  await run('todo/a.md', 'set', { priority: unseen });
  expect(space.value('todo/a.md', 'priority')).toBe(unseen);
});

it('adopts TaskNotes, and keeps what a dependency says beside its link', async () => {
  const task = (status, more = '') => note(`status: ${status}\ndateCreated: 2026-01-01T10:00:00Z\n${more}`);
  const files = {
    'TaskNotes/Tasks/订购.md': task('open', 'priority: none'),
    'TaskNotes/Tasks/Install.md': task('open', 'blockedBy:\n  - uid: "[[订购]]"\n    reltype: FINISHTOSTART'),
    'TaskNotes/Tasks/Test.md': task('open', 'priority: high\nblockedBy: [{uid: "[[Install]]"}]'),
    'TaskNotes/Tasks/Pay it.md': task('none'),
    'TaskNotes/Tasks/Linked.md': task('open', 'blockedBy: [{uid: "[Pay it](Pay%20it.md)"}]'),
    'TaskNotes/Tasks/Old.md': task('open', 'tags: [task, archived]'),
  };
  const { space, adopt, ready, unstamped, run } = await holding(files);
  expect(await adopt('.')).toMatchObject({ layout: 'tasknotes', states: { open: 4, none: 1, archived: 1 } });
  expect([unstamped(), await ready()]).toEqual([files, ['订购']]);
  await run('TaskNotes/Tasks/订购.md', 'claim');
  expect(space.value('TaskNotes/Tasks/订购.md', 'status')).toBe('in-progress');
  await run('TaskNotes/Tasks/订购.md', 'complete');
  expect(await ready()).toEqual(['Install']);
  await run('TaskNotes/Tasks/Install.md', 'set', { blockedBy: '[[订购]], [[Old]]' });
  await run('TaskNotes/Tasks/Test.md', 'set', { blockedBy: '[[订购]]' });
  expect(space.read('TaskNotes/Tasks/Install.md')).toContain(
    '  - uid: "[[订购]]"\n    reltype: FINISHTOSTART\n  - {uid: "[[Old]]"}\n',
  );
  expect([space.value('TaskNotes/Tasks/Test.md', 'blockedBy'), await ready(), await space.notices()]).toEqual([
    '[{uid: "[[订购]]"}]',
    ['Test'],
    [],
  ]);
});

it("takes TaskNotes' statuses and their key from its settings", async () => {
  const customStatuses = ['later', 'next', 'busy', 'over'].map((value, order) => ({
    value,
    order,
    isCompleted: order === 3,
  }));
  const settings = { customStatuses, defaultTaskStatus: 'next', fieldMapping: { status: 'task_status' } };
  const { adopt, run } = await holding({
    '.obsidian/plugins/tasknotes/data.json': JSON.stringify(settings),
    'T/a.md': note('task_status: next\ndateCreated: 2026-01-01'),
  });
  await adopt('T');
  expect([(await run('T/a.md', 'claim')).status, (await run('T/a.md', 'complete')).status]).toEqual(['busy', 'over']);
});

it.each([
  ['false', 'true'],
  ['No', 'yes'],
  ['"false"', '"true"'],
])('keeps a status of %s a checkbox, which becomes %s', async (off, on) => {
  const { space, adopt, run } = await holding({ 'T/a.md': note(`status: ${off}`) });
  await adopt('T');
  await run('T/a.md', 'claim');
  expect(space.value('T/a.md', 'status')).toBe(off);
  await run('T/a.md', 'complete');
  expect(space.value('T/a.md', 'status')).toBe(on);
});

it('writes states and values that are booleans or numbers bare', async () => {
  const type =
    'todo: { files: todo/*.md, line: { field: done }, states: [false, true], fields: { size: { type: enum, values: [1, 2] } } }';
  const space = await Space.create({ config: (text) => `${text}  ${type}\n` });
  const { path } = await space.api.createFile({ type: 'todo', title: 'A' });
  await space.api.operateOnFile({ id: path, op: 'set', args: { size: '2' } });
  expect([space.value(path, 'done'), space.value(path, 'size')]).toEqual(['false', '2']);
});

it.each([
  [['adopt', 'notes', '--apply'], /has a status/],
  [['adopt', 'T', '--apply', '--type', 'job'], /collide/],
  [['adopt', 'T', '--apply', '--type', '1'], /starts with a letter/],
  [['adopt', 'T', '--apply', '--actor', ''], /actor is not a name/],
  [['import', 'T/a.md'], /no issue in it/],
  [['import', 'rows.jsonl', '--dir', 'T/a.md'], /no folder/],
  [['init', 'copied'], /have graduated/],
])('leaves nothing behind when %j is refused', async (args, cause) => {
  const space = new Space(tempFolder());
  space.write('T/a.md', note('status: open'));
  space.write('notes/a.md', 'Prose.');
  space.write('copied/a.md', note('status: done\nledger_id: task-7k3m9x2q'));
  space.write('rows.jsonl', '{"id":"p-1"}');
  const before = readdirSync(space.root, { recursive: true });
  expect((await space.cli(...args, '--as', 'maintainer')).stderr).toMatch(cause);
  expect(readdirSync(space.root, { recursive: true })).toEqual(before);
});

it('governs plain YAML files like frontmatter, and lists what does not fit', async () => {
  const files = {
    'jobs/a.yaml': '# By hand\nname: First\nState: running\nnotes: |\n  two\n  lines\n',
    'jobs/b.yaml': '---\nState: pending\nneeds: [a]\n...\n',
    'jobs/c.yml': '\ufeffState: done\r\nx: 007',
    'jobs/d.yaml': 'State: running\n',
    'jobs/e.yaml': 'State: Running\n',
    'jobs/typo.yaml': 'State: runing\n',
    'jobs/two.yaml': 'State: done\n---\nState: done\n',
    'jobs/archive/z.yaml': 'State: pending\n',
  };
  const { space, adopt, ready, run } = await holding(files);
  const { adopted, misfits } = await adopt('jobs', { type: 'batch' });
  expect([adopted, misfits]).toMatchObject([
    5,
    [
      { path: 'jobs/two.yaml', line: 2 },
      { path: 'jobs/typo.yaml', message: expect.stringContaining('Did you mean running?') },
    ],
  ]);
  expect(space.read('jobs/b.yaml')).toMatch(
    /^---\nState: pending\nneeds: \[a\]\nledger_id: batch-\w+\nledger_rev: 1\n\.\.\.\n$/,
  );
  expect(space.read('jobs/c.yml')).toMatch(/^\ufeffState: done\r\nx: 007\r\nledger_id: batch-\w+\r\nledger_rev: 1$/);
  expect(await ready()).toEqual([]);
  await run('jobs/a.yaml', 'complete');
  space.append('jobs/a.yaml', 'do: reopen\n');
  space.edit('jobs/b.yaml', 'pending', 'done');
  expect(await space.sync()).toMatchObject({ rejected: 1 });
  expect([parse(space.read('jobs/a.yaml')), space.value('jobs/b.yaml', 'State')]).toMatchObject([
    { State: 'pending', notes: 'two\nlines\n' },
    'pending',
  ]);
  const { path } = await space.api.createFile({ type: 'batch', title: 'New one', fields: { needs: 'jobs/d.yaml' } });
  expect([path, parse(space.read(path)).needs, space.git('status', '--porcelain')]).toEqual([
    'jobs/new-one.yaml',
    ['d'],
    '',
  ]);
});

it('rebuilds the records from their stamps in a clone with no ledger', async () => {
  const origin = await Space.create();
  await origin.task('tasks/a.md');
  await origin.task('tasks/b.md', 'depends_on: ["[[a]]"]\npriority: high\n');
  await origin.api.operateOnFile({ id: 'tasks/a.md', op: 'claim' });
  origin.move('tasks/b.md', 'compiled/b.md');
  await origin.sync();
  const clone = new Space(join(tempFolder(), 'clone'));
  origin.git('clone', '-q', '.', clone.root);
  expect([
    (await clone.cli('adopt', '.', '--json')).json.adopted,
    (await clone.cli('list', '--json')).json.code,
  ]).toEqual([2, 'no_ledger']);
  expect((await clone.cli('adopt', '.', '--apply', '--as', 'maintainer')).status).toBe(0);
  const facts = async (space) =>
    (await space.records())
      .map(({ id, rev, path, status, owner, fields }) => ({ id, rev, path, status, owner, fields }))
      .sort((a, b) => a.path.localeCompare(b.path));
  expect([await facts(clone), await clone.notices(), clone.git('diff', 'origin/main')]).toEqual([
    await facts(origin),
    [],
    '',
  ]);
  expect(await clone.api.operateOnFile({ id: 'tasks/a.md', op: 'complete' })).toMatchObject({ rev: 3 });
});

it('previews and adopts in a folder that is no workspace yet', async () => {
  const space = new Space(tempFolder());
  for (const [name, status] of [
    ['a', '待办'],
    ['b', '进行中'],
    ['c', '已完成'],
  ])
    space.write(`tasks/${name}.md`, note(`状态: ${status}`));
  expect([(await space.cli('adopt', 'tasks')).stdout, space.has('gradline.yaml')]).toEqual([
    expect.stringContaining('Would adopt 3 files'),
    false,
  ]);
  await space.cli('adopt', 'tasks', '--apply', '--as', 'maintainer');
  expect((await space.cli('claim', '--json')).json).toMatchObject({ path: 'tasks/a.md', status: '进行中' });
});

it('imports beads, and twice is once', async () => {
  const space = await Space.create();
  const blocks = (depends_on_id, type = 'blocks') => ({ depends_on_id, type });
  const rows = [
    {
      _type: 'issue',
      id: 'bd-1',
      title: 'Ship: "it" #1\n---',
      status: 'open',
      priority: 1,
      dependencies: [blocks('bd-2'), blocks('bd-5', 'parent-child')],
      comments: [{ author: 'kim', text: '看起来不错' }],
    },
    { id: 'bd-2', title: '../../Build', status: 'in_progress', assignee: 'kim', priority: 0, description: 'How' },
    { id: 'bd-3', title: 'Later', status: 'deferred' },
    { id: 'bd-4', title: 'Next', status: 'open', priority: 0, dependencies: [blocks('bd-6'), blocks('bd-gone')] },
    { id: 'bd-5', title: 'Epic', status: 'open', priority: 3 },
    { id: 'bd-6', title: 'Past', status: 'closed' },
    { id: 'bd-7', title: 'Odd', status: 'hooked' },
    { id: 'bd-gone', title: 'Deleted', status: 'tombstone' },
    { _type: 'memory', key: 'k', value: 'v' },
  ];
  space.write('.beads/issues.jsonl', `\ufeff${rows.map((row) => JSON.stringify(row)).join('\r\n')}\r\n{"cut`);
  const run = async () => (await space.cli('import', '.beads/issues.jsonl', '--as', 'maintainer', '--json')).json;
  expect((await space.cli('import', '.beads/issues.jsonl', '--json')).json.code).toBe('forbidden');
  expect(await run()).toMatchObject({ written: 7, adopted: 7, skipped: 2, misfits: [], bad_lines: [{ line: 10 }] });
  const ready = async () => (await space.api.listRecords({ ready: true })).items.map(({ key }) => key);
  expect(await ready()).toEqual(['bd-4']);
  expect(space.read('issues/bd-1-ship-it-1.md')).toMatch(
    /title: "Ship: \\"it\\" #1 ---".*## Comments\n\n### kim\n\n看起来不错/s,
  );
  await space.as({ actor: 'kim' }).operateOnFile({ id: 'bd-2', op: 'complete' });
  const head = space.git('rev-parse', 'HEAD');
  expect([await run(), await ready(), space.git('rev-parse', 'HEAD'), await space.notices()]).toMatchObject([
    { written: 0, adopted: 0 },
    ['bd-4', 'bd-1'],
    head,
    [],
  ]);
});

it('settles rows of one id by their dates, and loses nothing of an export without a word', async () => {
  const space = await Space.create();
  const row = (id, status, month, more = {}) =>
    JSON.stringify({ id, title: 'T', status, updated_at: `2026-0${month}-01T00:00:00Z`, ...more });
  const extra = { owner: 'a@example.com', estimated_minutes: 30, spec_id: 'a: b', do: 'claim', 'a: b': [1] };
  const links = { dependencies: [{ depends_on_id: 'p-1', type: 'discovered-from', created_by: 'kim' }] };
  const rows = [
    row('p-1', 'closed', 3),
    row('p-1', 'open', 1),
    row('p-2', 'tombstone', 3),
    row('p-2', 'open', 1),
    row('p-3', 'open', 1, { ...extra, ...links }).replace(/}$/, ',"metadata":{"n":[12345678901234567891]}}'),
  ];
  expect(await space.maintainer.importBeads({ text: rows.join('\n') })).toMatchObject({
    states: { closed: 1, open: 1 },
    unused_lines: [{ line: 2 }, { line: 4, message: expect.stringContaining('line 3 deletes it') }],
    not_kept: ['dependencies.created_by'],
  });
  expect(parse(space.read('issues/p-3-t.md').split('---')[1], { intAsBigInt: true })).toMatchObject({
    owner: 'a@example.com',
    estimated_minutes: 30n,
    spec_id: 'a: b',
    beads_do: 'claim',
    'a: b': [1n],
    updated_at: '2026-01-01T00:00:00Z',
    link_types: [{ id: 'p-1', type: 'discovered-from' }],
    metadata: { n: [12345678901234567891n] },
  });
  const later = `[\n${row('p-1', 'tombstone', 4)},\n${row('p-3', 'closed', 4)}\n]`;
  expect((await space.maintainer.importBeads({ text: later })).unused_lines.map(({ message }) => message)).toEqual([
    expect.stringMatching(/p-1 was deleted/),
    expect.stringMatching(/p-3 was changed/),
  ]);
});

describe('rules for a type that has records', () => {
  async function setUp() {
    const space = await Space.create({ config: (text) => text.replace(/ {6}parent: .*\n/, '') });
    await space.task('tasks/a.md', 'estimate: 3 # days\npriority: low\n');
    await space.task('tasks/b.md', 'parent: "[[a]]"\n');
    await space.api.operateOnFile({ id: 'tasks/a.md', op: 'claim', args: { lease: 'none' } });
    const change = (from, to) => space.edit('gradline.yaml', from, to);
    const apply = (map = undefined) => space.maintainer.changeRules({ apply: true, map });
    return { space, change, apply };
  }

  it('graduate another field from the files, once every value fits', async () => {
    const { space, change, apply } = await setUp();
    change('      due:', '      estimate: { type: integer }\n      parent: { type: ref }\n      due:');
    space.edit('tasks/b.md', 'parent:', 'estimate: soon\nparent:');
    expect(await space.api.changeRules({})).toMatchObject({
      breaks: [expect.stringMatching(/^tasks\/b.md: estimate cannot be “soon”/)],
    });
    const before = await space.records();
    await expect(apply()).rejects.toMatchObject({ code: 'rules_conflict' });
    expect([await space.records(), (await space.api.getRules({})).version]).toEqual([before, 1]);
    const old = space.read('tasks/a.md');
    expect(await apply([{ key: 'estimate', from: 'soon', to: '1' }])).toMatchObject({ revised: 2 });
    expect((await space.api.query({ sql: 'SELECT estimate, parent FROM task ORDER BY path' })).rows).toEqual([
      { estimate: 3, parent: null },
      { estimate: 1, parent: before[0].id },
    ]);
    expect([space.read('tasks/a.md'), space.value('tasks/b.md', 'estimate')]).toEqual([
      old.replace('ledger_rev: 2', 'ledger_rev: 3'),
      '1',
    ]);
    const events = (await space.events()).filter(({ outcome }) => outcome === 'applied').slice(-3);
    expect([events.map(({ op }) => op), new Set(events.map(({ at }) => at)).size]).toEqual([
      ['rules', 'migrate', 'migrate'],
      1,
    ]);
    // An old buffer is merely stale; a value typed into one is refused, and kept in the audit trail.
    space.write('tasks/a.md', old);
    expect(await space.sync()).toMatchObject({ refreshed: 1, rejected: 0 });
    space.write('tasks/a.md', old.replace('estimate: 3', 'estimate: 9'));
    await space.sync();
    expect((await space.refusals()).at(-1).after).toEqual({ estimate: '9' });
  });

  it('rename a state and a value, change a default, and survive an export', async () => {
    const { space, change, apply } = await setUp();
    change(/running/g, 'doing');
    change('normal, low], default: normal', 'normal, someday], default: high');
    expect((await space.cli('rules', 'diff')).stdout).toMatch(
      /tasks\/a.md: status is “running”, which would not be a state/,
    );
    const { status } = await space.cli(
      'rules',
      'apply',
      '--as',
      'maintainer',
      '--map',
      'task.status:running=doing',
      '--map',
      'priority:low=someday',
    );
    expect([
      status,
      space.value('tasks/a.md', 'status'),
      space.value('tasks/a.md', 'priority'),
      space.value('tasks/b.md', 'priority'),
    ]).toEqual([0, 'doing', 'someday', 'normal']);
    await expect(apply([{ key: 'stauts', from: 'a', to: 'b' }])).rejects.toMatchObject({ code: 'invalid_value' });
    await space.api.operateOnFile({ id: 'tasks/a.md', op: 'complete' });
    const file = join(tempFolder(), 'export.jsonl');
    await space.cli('export', file);
    expect([(await space.cli('restore', file, '--as', 'maintainer')).status, await space.notices()]).toEqual([0, []]);
  });

  it('are not taken from a work tree that lacks a file, or whose gradline.yaml is behind', async () => {
    const { space, change, apply } = await setUp();
    const original = space.read('gradline.yaml');
    await space.api.graduate({ type: 'task', path: 'tasks/elsewhere.md', fields: { status: 'pending' } });
    change('      due:', '      estimate: { type: integer }\n      due:');
    await expect(apply()).rejects.toMatchObject({
      subject: { entries: [expect.stringContaining('tasks/elsewhere.md: It is not in this work tree')] },
    });
    await space.maintainer.applyRules({ rules: parseConfig(original.replace('30m', '1h')).rules });
    space.write('gradline.yaml', original);
    expect((await space.sync()).notices[0].message).toContain('changed elsewhere');
    await expect(apply()).rejects.toMatchObject({ code: 'rules_conflict' });
    expect((await space.maintainer.changeRules({ apply: true, force: true })).version).toBe(3);
  });

  it('hand a field back, then the whole type, and take it again', async () => {
    const { space, change, apply } = await setUp();
    change(/ {6}priority: .*\n/, '');
    change('[priority, due]', '[due]');
    await apply();
    space.edit('tasks/a.md', 'priority: low', 'priority: whatever');
    expect(await space.sync()).toMatchObject({ rejected: 0, notices: [] });
    const config = space.read('gradline.yaml');
    change(/^types:.*/ms, 'types: {}\n');
    await expect(apply()).rejects.toMatchObject({ subject: { entries: [expect.stringContaining('bot holds it')] } });
    await space.api.operateOnFile({ id: 'tasks/a.md', op: 'complete' });
    await apply();
    expect([
      space.read('tasks/a.md'),
      await space.records(),
      await space.notices(),
      space.git('status', '--porcelain'),
    ]).toEqual([taskText('done', 'estimate: 3 # days\npriority: whatever\n'), [], [], '']);
    expect([(await space.api.verify({})).ok, (await space.cli('list', '--archived')).status]).toEqual([true, 0]);
    space.write('gradline.yaml', config);
    expect(await space.maintainer.adopt({ dir: 'tasks', apply: true })).toMatchObject({
      adopted: 2,
      states: { done: 1, pending: 1 },
    });
    expect(await space.notices()).toEqual([]);
  });
});

describe('gradline.yaml', () => {
  const { task } = template.rules.types;
  it.each([
    ['no types', 'version: 1\nid: a'],
    ['empty types', 'version: 1\nid: a\ntypes: {} # none yet\n# The end\nignore: []\n'],
    ['a bare key', 'version: 1\r\nid: a\r\ntypes:\r\nignore: []\r\n'],
    ['other types', `${templateText}\n# Lanes\nlanes: {}\n`],
  ])('with %s takes a type, and keeps its other lines', (_, text) => {
    const changed = withType(text, '任务', task);
    expect(parseConfig(changed).rules.types.任务).toEqual(task);
    for (const line of text.replace(' {}', '').split('\n')) expect(changed).toContain(line);
    expect(withType(changed, '任务', task)).toBe(changed);
  });

  it('names a JSON Schema that takes the template and refuses a mistake', async () => {
    const space = await Space.create();
    const [, path] = /^# yaml-language-server: \$schema=(.*)/.exec(space.read('gradline.yaml'));
    const json = JSON.parse(readFileSync(resolve(space.root, path), 'utf8'));
    const fits = (text) => z.fromJSONSchema(json).safeParse(parse(text)).success;
    expect([
      fits(templateText),
      fits(templateText.replace('mode: commit', 'mode: comit')),
      fits(`${templateText}nonsense: 1\n`),
    ]).toEqual([true, false, false]);
    expect([json.properties.types.description, (await space.cli('rules', 'schema', '--json')).json]).toEqual([
      expect.stringContaining('rules apply'),
      json,
    ]);
  });
});
