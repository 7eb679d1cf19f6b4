import { expect, it } from 'vitest';
import { parseConfig } from '../../../watcher/place/config.ts';
import { Space, tempFolder } from '../../support/space.ts';

/** Twelve tasks that move through their states, in a plain repository. */
function folderWrittenBy(authors) {
  const space = new Space(tempFolder());
  space.git('init', '-q');
  let commits = 0;
  const commit = (message = 'Work') => {
    space.git('add', '-A');
    space.git('commit', '-qm', message, `--author=${authors[commits++ % authors.length]} <a@example.com>`);
  };
  const move = (numbers, status) => {
    for (const n of numbers)
      space.write(
        `work/${n}.md`,
        `---\ntitle: Task ${n}\nstatus: ${status}\ncolour: ${n % 2 ? 'red' : 'green'}\n---\n${`Task ${n} is long.\n`.repeat(20)}`,
      );
    commit();
  };
  move([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], 'pending');
  move([1, 2, 3, 4, 5, 6, 7, 8], 'running');
  move([1, 2], 'review');
  move([1, 2, 3], 'done');
  move([3], 'running');
  move([9], 'runing');
  space.move('work/3.md', 'work/三.md');
  space.write('scripts/report.sh', 'grep -l "^status: running" work/*.md\n');
  space.write('scripts/other.js', 'response.status === 200\n');
  commit();
  return space;
}

it('ranks the field that has become a fact, with its evidence and a type that adopts it', async () => {
  const space = folderWrittenBy(['Ann', 'bot']);
  const { needs_ledger, items, type } = (await space.cli('advise', '--json')).json;
  expect([needs_ledger, space.git('status', '--porcelain', '--ignored'), space.has('.git/gradline')]).toEqual([
    true,
    '',
    false,
  ]);
  expect(items).toMatchObject([
    {
      folder: 'work',
      field: 'status',
      near_misses: [{ value: 'runing', meant: 'running', paths: ['work/9.md'] }],
      changes: 15,
      undone: 1,
      readers: ['scripts/report.sh'],
    },
  ]);
  expect(items[0].writers.sort()).toEqual(['Ann', 'bot']);
  const { states, operations } = parseConfig(`version: 1\nid: a\n${type}`).rules.types.task;
  expect([states, operations]).toMatchObject([
    ['pending', 'running', 'review', 'done'],
    { review: { from: ['running'] }, done: { from: ['review'] }, running: { from: ['done'] } },
  ]);
  await space.cli('init');
  space.edit('gradline.yaml', /^types:.*/ms, type);
  expect((await space.cli('adopt', 'work', '--apply', '--as', 'maintainer', '--json')).json).toMatchObject({
    adopted: 11,
    definition: null,
    misfits: [{ path: 'work/9.md', line: 3 }],
  });
  expect((await space.cli('do', 'work/4.md', 'review', '--json')).json.status).toBe('review');
});

it('says that a single writer needs no ledger', async () => {
  expect((await folderWrittenBy(['Ann']).cli('advise', '--json')).json).toMatchObject({
    needs_ledger: false,
    type: null,
    summary: expect.stringContaining('single writer'),
  });
});

it('finds nothing in plain notes with no history', async () => {
  const space = new Space(tempFolder());
  for (let n = 0; n < 12; n++)
    space.write(
      `books/${n}.md`,
      `---\nrating: ${n % 3}\nstate: ${n ? 'published' : 'unpublished'}\nread: 2026-01-0${1 + (n % 2)}\n---\n`,
    );
  expect((await space.cli('advise', '--json')).json).toMatchObject({ needs_ledger: false, items: [] });
});
