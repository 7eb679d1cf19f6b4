// What sync services, plugins and other task tools do to records' files.
import { describe, expect, it } from 'vitest';
import { Space, taskText } from '../../support/space.ts';

const path = 'tasks/a.md';
const kinds = async (space) => (await space.sync()).notices.map((notice) => `${notice.path} ${notice.kind}`);

describe('a conflict copy', () => {
  it('gives the record back when the real name returns, whichever service named it', async () => {
    const space = await Space.create();
    const copies = {
      a: ['a.sync-conflict-20260101-000000-AAAAAAA', 'conflict_copy'],
      b: ["b (Kim's conflicted copy 2026-01-01)", 'conflict_copy'],
      c: ['c (conflicted copy 2026-01-01 120000)', 'conflict_copy'],
      d: ['d (小明 的冲突副本 2026-01-01)', 'conflict_copy'],
      e: ['e 2', 'duplicate_id'],
      f: ['f-DESKTOP-4K2J9', 'duplicate_id'],
      'g/h': ['g 2/h', 'duplicate_id'],
    };
    const files = Object.entries(copies).map(([name, [copy, kind]]) => [`tasks/${name}.md`, `tasks/${copy}.md`, kind]);
    for (const [real] of files) space.write(real, taskText());
    await space.sync();
    for (const [real, copy] of files) space.move(real, copy);
    await space.sync();
    // The other device had not seen the first one's stamp.
    for (const [real, copy] of files)
      space.write(real, real === path ? taskText() : `${space.read(copy)}From the phone.\n`);
    expect(await kinds(space)).toEqual(files.map(([, copy, kind]) => `${copy} ${kind}`));
    expect((await space.records()).map((record) => record.path).sort()).toEqual(files.map(([real]) => real));
    for (const [, copy] of files) space.remove(copy);
    expect([await kinds(space), await space.refusals()]).toEqual([[], []]);
  });

  it('does not graduate, and is named also where it is a note', async () => {
    const space = await Space.create();
    await space.task();
    const certain = [
      'raw/n.sync-conflict-20260101-000000-AAAAAAA.md',
      'tasks/z (Conflicted copy phone 202601011200).md',
    ];
    for (const name of [...certain, 'tasks/a 2.md', 'tasks/Merge (conflict notes).md']) space.write(name, taskText());
    space.write('tasks/a 3.md', taskText().replace('A task', 'Another'));
    expect(await kinds(space)).toEqual([
      `${certain[0]} conflict_copy`,
      'tasks/a 2.md duplicate_id',
      `${certain[1]} conflict_copy`,
    ]);
    expect([(await space.records()).length, space.read(certain[1])]).toEqual([3, taskText()]);
  });
});

it.each([
  ['another block', '---\nmodified: 2026-01-02\n---\n'],
  ["a template's block", '---\nstatus: pending\n---\n\n'],
  ['a heading', '# Title\n'],
  ['a slip of a key', 'x'],
])("writes no second status when %s is put above a record's frontmatter", async (_, above) => {
  const space = await Space.create();
  const { id } = await space.task();
  const text = space.read(path);
  space.write(path, above + text);
  await space.operate(id, 'claim');
  expect([await kinds(space), space.read(path)]).toEqual([[`${path} misplaced_frontmatter`], above + text]);
  space.write(path, text);
  expect([await kinds(space), space.value(path, 'status')]).toEqual([[], 'running']);
});

it('says why a draft with its status in another form or place does not graduate, and leaves examples alone', async () => {
  const space = await Space.create();
  const files = {
    below: `<!-- lint off -->\n${taskText()}`,
    fences: `---\n${taskText()}`,
    json: '{\n  "status": "pending"\n}\nProse.\n',
    logseq: 'title:: A\nstatus:: pending\n\n- Prose.\n',
    toml: '+++\nstatus = "pending"\n+++\n',
    readme: `# Tasks\n\n\`\`\`\n${taskText()}status:: done\n\`\`\`\n`,
    quoting: taskText('pending', '', '---\nstatus: done\nledger_id: task-00000000\n---\n'),
    dots: '---yaml\nstatus: pending\n...\nProse.\n',
  };
  for (const [name, text] of Object.entries(files)) space.write(`tasks/${name}.md`, text);
  expect(await kinds(space)).toEqual([
    'tasks/below.md misplaced_frontmatter',
    'tasks/fences.md misplaced_frontmatter',
    ...['json', 'logseq', 'toml'].map((name) => `tasks/${name}.md foreign_frontmatter`),
  ]);
  expect([(await space.records()).length, space.read('tasks/toml.md')]).toEqual([2, files.toml]);
});

it('neither deletes from Git nor restores what iCloud has evicted', async () => {
  const space = await Space.create();
  space.write('raw/a.md', 'Words.\n');
  await space.task();
  await space.sync();
  for (const folder of ['raw', 'tasks']) space.move(`${folder}/a.md`, `${folder}/.a.md.icloud`);
  await space.sync();
  expect([space.git('show', 'HEAD:raw/a.md'), space.has(path), await space.refusals()]).toEqual(['Words.', false, []]);
});

describe('a task that is put away', () => {
  const text = (id, title, dependencies = '') =>
    `---\nid: ${id}\ntitle: ${title}\nstatus: To Do\nassignee: []\ndependencies: [${dependencies}]\n---\n`;
  const [one, two] = ['backlog/tasks/task-1 - One.md', 'backlog/tasks/task-2 - Two.md'];
  const archived = one.replace('tasks', 'archive/tasks');
  async function project() {
    const space = await Space.create();
    space.write(one, text('TASK-1', 'One'));
    space.write(two, text('TASK-2', 'Two', 'TASK-1'));
    await space.maintainer.adopt({ dir: 'backlog', apply: true });
    const ready = async () => (await space.api.listRecords({ ready: true })).items.map(({ title }) => title);
    return { space, ready };
  }

  it.each([
    ['archived', archived, undefined],
    ['edited, which drops its stamp, and archived', archived, text('TASK-1', 'Renamed')],
    ['demoted', 'backlog/drafts/draft-1 - One.md', text('DRAFT-1', 'One')],
  ])('is handed out no more and blocks nothing, once Backlog.md has %s it', async (_, to, rewritten) => {
    const { space, ready } = await project();
    space.move(one, to);
    if (rewritten) space.write(to, rewritten);
    space.write(two, text('TASK-2', 'Two'));
    expect([await kinds(space), await ready(), space.has(one), await space.refusals()]).toEqual([
      [],
      ['Two'],
      false,
      [],
    ]);
    space.write('backlog/tasks/task-1 - Again.md', text('TASK-1', 'Again'));
    expect([await kinds(space), await ready()]).toEqual([[], ['Two', 'Again']]);
  });

  it('is passed over by a claim that comes before any pass', async () => {
    const { space } = await project();
    await space.api.createFile({ type: 'task', title: 'Three' });
    space.move(one, archived);
    expect((await space.api.claimNextFile({})).title).toBe('Three');
  });

  it.each([
    ['demoted', 'backlog/drafts/draft-1 - One.md', text('DRAFT-1', 'One')],
    ['renamed and archived', 'backlog/archive/tasks/task-1 - Other.md', text('TASK-1', 'Other')],
  ])('is not listed as ready when it was %s and committed before any pass', async (_, to, rewritten) => {
    const { space } = await project();
    await space.api.createFile({ type: 'task', title: 'Three' });
    space.move(one, to);
    space.write(to, rewritten);
    space.commitAll();
    const { items } = (await space.cli('list', '--ready', '--json')).json;
    expect(items.map(({ title }) => title)).not.toContain('One');
    expect((await space.api.claimNextFile({})).id).toBe(items[0].id);
  });

  it('is not taken for an older draft of its title', async () => {
    const { space, ready } = await project();
    space.write('backlog/drafts/draft-1 - One.md', text('DRAFT-1', 'One'));
    space.commitAll();
    space.remove(one);
    space.commitAll();
    expect([await kinds(space), await ready()]).toEqual([[`${one} missing_file`], ['One']]);
  });

  it("stays its holder's until the claim ends, while a live dependency stays guarded", async () => {
    const { space, ready } = await project();
    space.edit(two, '[TASK-1]', '[]');
    expect((await space.sync()).rejected).toBe(1);
    await space.operate('TASK-1', 'claim');
    space.move(one, archived);
    expect(await kinds(space)).toContain(`${archived} not_archived`);
    await space.operate('TASK-1', 'release');
    expect([await kinds(space), await ready()]).toEqual([[`${two} direct_edit`], []]);
  });

  it('gets a notice where its type does not say that this ends it', async () => {
    const space = await Space.create();
    const tagged = await space.task('tasks/b.md', 'tags: [archived]\n');
    const moved = await space.task();
    space.move(path, 'tasks/Archive/a.md');
    expect(await kinds(space)).toEqual(['tasks/Archive/a.md not_archived', 'tasks/b.md not_archived']);
    for (const { id } of [tagged, moved]) await space.operate(id, 'archive');
    expect(await kinds(space)).toEqual([]);
  });
});
