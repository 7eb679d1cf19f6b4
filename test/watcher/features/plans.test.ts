import { describe, expect, it } from 'vitest';
import { gradline } from '../../support/processes.ts';
import { Space } from '../../support/space.ts';

const task = (title, fields = {}) => ({ type: 'task', title, fields });
const draft = (lines = '') => `---\nstatus: draft # for now\n${lines}---\nProse.\n`;
const byTitle = async (space) => Object.fromEntries((await space.records()).map((record) => [record.title, record]));

describe('a plan', () => {
  it('of thirty that name each other is made in one transaction and one commit', async () => {
    const space = await Space.create();
    const { id: old } = await space.task();
    const steps = Array.from({ length: 29 }, (_, n) =>
      task(`第 ${n} 步, of many`, { parent: 'Epic', depends_on: [n < 28 ? `第 ${n + 1} 步, of many` : 'tasks/a.md'] }),
    );
    const before = Number(space.git('rev-list', '--count', 'HEAD'));
    const { items } = await space.api.createPlan({ records: [...steps, task('Epic')] });
    expect(items.map(({ title }) => title)).toEqual([...steps.map(({ title }) => title), 'Epic']);
    expect([items[0].fields, items[28].fields]).toMatchObject([
      { parent: items[29].id, depends_on: [items[1].id] },
      { depends_on: [old] },
    ]);
    expect([space.value(items[0].path, 'parent'), space.value(items[0].path, 'ledger_id')]).toEqual([
      '"[[epic]]"',
      items[0].id,
    ]);
    expect([Number(space.git('rev-list', '--count', 'HEAD')) - before, space.git('status', '--porcelain')]).toEqual([
      1,
      '',
    ]);
    expect(await space.sync()).toMatchObject({ rejected: 0, refreshed: 0, notices: [] });
  });

  it('may name in a circle what does not wait in one', async () => {
    const space = await Space.create();
    const { items } = await space.api.createPlan({
      records: [task('A', { depends_on: 'B' }), task('B', { parent: 'C' }), task('C', { depends_on: 'A, B' })],
    });
    const [a, b, c] = items.map(({ id }) => id);
    expect(items.map(({ fields }) => fields)).toMatchObject([
      { depends_on: [b] },
      { parent: c },
      { depends_on: [a, b] },
    ]);
    expect([await space.sync(), await space.refusals()]).toMatchObject([{ refreshed: 0, notices: [] }, []]);
  });

  it.each([
    ['a bad value', task('B', { priority: 'hihg' }), /“B”: priority/],
    ['a name that means nothing', task('B', { depends_on: 'Nothing' }), /Nothing/],
    ['a cycle', task('B', { depends_on: 'A' }), /cycle/],
    ['a child that waits for its parent', task('B', { depends_on: 'Epic', parent: 'Epic' }), /cycle/],
    ['a title that stands twice', task('Epic'), /could be/],
  ])('with %s makes nothing', async (_, odd, message) => {
    const space = await Space.create();
    const records = [task('Epic'), task('A', { parent: 'Epic', depends_on: odd.title === 'B' ? 'B' : [] }), odd];
    await expect(space.api.createPlan({ records })).rejects.toThrow(message);
    expect([await space.records(), space.has('tasks')]).toEqual([[], false]);
  });

  it('takes drafts across the line together, and changes only their state and stamp', async () => {
    const space = await Space.create();
    space.write('tasks/p/2.md', draft('parent: "[[10]]"\n').replaceAll('\n', '\r\n'));
    space.write('tasks/p/10.md', draft('due: soon\n'));
    space.write('tasks/other.md', draft());
    space.write('tasks/p/other.md', 'A note on the plan.\n');
    expect(await space.cli('plan', 'tasks/p')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('tasks/p/10.md: due'),
    });
    expect([await space.records(), space.value('tasks/p/2.md', 'status')]).toEqual([[], 'draft # for now']);
    space.write('tasks/p/10.md', draft());
    expect((await gradline(space.path('tasks'), ['plan', 'p'])).status).toBe(0);
    const { 2: child, 10: parent, other } = await byTitle(space);
    expect([child.fields.parent, other]).toEqual([parent.id, undefined]);
    expect(space.read('tasks/p/2.md').replace(/ledger_.*\r\n/g, '')).toBe(
      draft('parent: "[[10]]"\n').replace('draft', 'pending').replaceAll('\n', '\r\n'),
    );
  });
});

it('sets all that match and shows that in their files, also from a do: line', async () => {
  const space = await Space.create();
  await space.api.createPlan({
    records: [task('Epic'), task('A', { labels: 'x' }), task('B', { labels: 'x' }), task('C')],
  });
  expect((await space.cli('set', '--where', 'labels=x', 'parent=Epic', 'labels+=z')).stdout).toContain(
    '2 records changed',
  );
  expect(['a', 'b', 'c'].map((name) => space.value(`tasks/${name}.md`, 'labels'))).toEqual([
    '[x, z]',
    '[x, z]',
    undefined,
  ]);
  expect(space.git('status', '--porcelain')).toBe('');
  space.edit('tasks/a.md', /^status.*/m, '$&\ndo: set labels-=x depends_on+=[[b]]; comment text="a; b"');
  await space.sync();
  const { A, B } = await byTitle(space);
  expect([A.fields, (await space.api.getBriefing({ id: A.id })).comments]).toMatchObject([
    { labels: ['z'], depends_on: [B.id] },
    [{ text: 'a; b' }],
  ]);
  expect(await space.cli('archive', B.id)).toMatchObject({
    status: 0,
    stderr: expect.stringContaining(`stuck what waits for it: ${A.id} “A”`),
  });
  expect((await space.cli('undo', B.id, '--json')).json.archived).toBe(false);
});

it('finds a cycle through a parent in the files alone', async () => {
  const space = await Space.create();
  space.write('tasks/top.md', '---\nstatus: pending\n---\n');
  space.write('tasks/child.md', '---\nstatus: pending\nparent: top\ndepends_on: top\n---\n');
  expect((await space.api.check({ files: true })).items).toMatchObject([
    { path: 'tasks/child.md', kind: 'dependency_cycle' },
  ]);
});

describe('coming and going', () => {
  const link = (depends_on_id, type) => ({ depends_on_id, type });
  const issues = [
    {
      id: 'bd-1',
      title: 'Epic',
      status: 'open',
      priority: 1,
      issue_type: 'epic',
      description: 'All of it.',
      design: 'Round.',
    },
    {
      id: 'bd-2',
      title: 'Child',
      status: 'open',
      priority: 2,
      issue_type: 'task',
      assignee: 'kim',
      labels: ['ui', '中文'],
      dependencies: [link('bd-1', 'parent-child')],
      comments: [{ author: 'lee', text: 'First\n\n### Not a heading', created_at: '2025-01-02T03:04:05.000Z' }],
    },
    {
      id: 'bd-3',
      title: 'Later',
      status: 'open',
      priority: 0,
      issue_type: 'bug',
      defer_until: '2999-01-01T00:00:00.000Z',
      dependencies: [link('bd-2', 'discovered-from')],
    },
  ];

  it('brings a plan from beads with all its effects, and takes it back', async () => {
    const space = await Space.create();
    const text = issues.map((issue) => JSON.stringify({ ...issue, estimated_minutes: 5 })).join('\n');
    expect(await space.maintainer.importBeads({ text })).toMatchObject({ adopted: 3, misfits: [], remarks: [] });
    await expect(space.api.claimNext({})).rejects.toMatchObject({ code: 'nothing_ready' });
    expect((await space.cli('show', 'bd-2', '--json')).json.comments).toEqual([
      { actor: 'lee', at: '2025-01-02T03:04:05.000Z', text: 'First\n\n### Not a heading' },
    ]);
    const { stdout, stderr } = await space.cli('export', '--format', 'beads');
    expect(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject(issues);
    expect(stderr).toContain('Of 3 records: the key estimated_minutes.');
    await space.api.operateOnFile({ id: 'bd-2', op: 'set', args: { assignee: 'bot' } });
    expect([
      space.value('issues/bd-2-child.md', 'assignee'),
      (await space.api.claimNext({ where: { labels: ['ui'] } })).key,
    ]).toEqual(['bot', 'bd-2']);
  });

  it("writes gradline's own tasks as beads issues, and says what has no place there", async () => {
    const space = await Space.create();
    const records = [
      task('A', { priority: 'urgent', due: '2027-01-01' }),
      { ...task('B', { depends_on: 'A' }), body: 'Text.' },
      task('C'),
      task('D'),
    ];
    const [a, b, c, d] = (await space.api.createPlan({ records })).items.map(({ id }) => id);
    await space.operate(a, 'claim');
    await space.maintainer.operate({ id: c, op: 'cancel' });
    await space.operate(d, 'archive');
    const { text, dropped } = await space.api.exportBeads({});
    expect(
      text
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      { id: a, status: 'in_progress', assignee: 'bot', priority: 0, due_at: expect.stringMatching(/^202.*Z$/) },
      {
        id: b,
        status: 'open',
        priority: 2,
        description: 'Text.',
        dependencies: [{ issue_id: b, ...link(a, 'blocks') }],
      },
      { id: c, status: 'closed' },
    ]);
    expect(dropped.join('\n')).toMatch(
      /1 record: all of it, since it is archived.*1 record: the state cancelled, written as closed/s,
    );
    expect(await (await Space.create()).maintainer.importBeads({ text })).toMatchObject({
      adopted: 3,
      bad_lines: [],
      remarks: [],
    });
  });

  it("adopts Backlog.md's parents, labels and comments, and keeps the parent where a dependency makes a cycle", async () => {
    const space = await Space.create();
    const file = (n, more = '', body = '') =>
      space.write(
        `backlog/tasks/task-${n} - T.md`,
        `---\nid: TASK-${n}\ntitle: T${n}\nstatus: To Do\nassignee: []\ncreated_date: '2026-01-01'\n${more}---\n${body}`,
      );
    const comments =
      '## Comments\n\n<!-- COMMENTS:BEGIN -->\nauthor: @kim\ncreated: 2026-07-09 22:13\n---\nOne.\n\nTwo.\n---\n\ncreated: 2026-07-10 01:00\n---\nThree.\n---\n<!-- COMMENTS:END -->\n';
    file(1, 'dependencies: []\n');
    file(2, 'dependencies: [task-1]\nparent_task_id: task-1\nlabels: [cli]\ntype: Bug\n', comments);
    const { remarks } = await space.maintainer.adopt({ dir: 'backlog', apply: true });
    expect(remarks).toMatchObject([{ message: expect.stringContaining('in dependencies would close a cycle') }]);
    expect((await space.api.getTree({})).items).toMatchObject([
      { title: 'T1', progress: { total: 1 } },
      { title: 'T2', depth: 1 },
    ]);
    expect((await space.cli('claim', '--where', 'labels=cli', '--json')).json.comments).toEqual([
      { actor: '@kim', at: '2026-07-09T22:13:00Z', text: 'One.\n\nTwo.' },
      { actor: 'boss', at: '2026-07-10T01:00:00Z', text: 'Three.' },
    ]);
    const row = JSON.parse((await space.api.exportBeads({})).text.split('\n')[1]);
    expect(row).toMatchObject({
      id: 'TASK-2',
      issue_type: 'bug',
      created_at: new Date('2026-01-01T00:00').toISOString(),
    });
  });
});
