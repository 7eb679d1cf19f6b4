// Files as people and their editors really save them.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  closeSync,
  openSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { openAnyTree } from '../../../watcher/place/open-tree.ts';
import { Replacer } from '../../../watcher/tree/replace.ts';
import { hasLinks, hasModes, takesAnyName } from '../../support/disk.ts';
import { needsPosix } from '../../support/posix.ts';
import { gradline, run, until } from '../../support/processes.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';

const path = 'tasks/a.md';
const stamp = (id, rev) => `ledger_id: ${id}\nledger_rev: ${rev}\n`;

it.each([
  ['a UTF-8 BOM', (text) => Buffer.from(`\ufeff${text}`)],
  ['CRLF', (text) => Buffer.from(text.replaceAll('\n', '\r\n'))],
  ['CR', (text) => Buffer.from(text.replaceAll('\n', '\r'))],
  ['no final newline', (text) => Buffer.from(text.trimEnd())],
  ['UTF-16 LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16 BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ['blank lines on top', (text) => Buffer.from(`\n \n${text}`)],
  ['a zero-width space on top', (text) => Buffer.from(`\u200b${text}`)],
])('treats a file with %s as the clean one, and keeps its form', async (_, form) => {
  const space = await Space.create();
  space.write(path, form(taskText('pending', '', '正文。\n')));
  await space.sync();
  const { id, title } = await space.api.operateOnFile({ id: path, op: 'claim' });
  expect([title, space.bytes(path)]).toEqual([
    'A task',
    form(taskText('running', `owner: bot\n${stamp(id, 2)}`, '正文。\n')),
  ]);
  expect(space.read('catalog/index.md')).toContain('A task');
});

it('takes other spellings of a value for that value, and does not rewrite them', async () => {
  const space = await Space.create();
  const lines = 'Status: "Pending" # soon\nPRIORITY: High\ndue: 2026年12月25日\n';
  space.write(path, `---\n${lines}---\n`);
  await space.sync();
  const [record] = await space.records();
  expect([record.fields, space.read(path)]).toMatchObject([
    { priority: 'high', due: '2026-12-25' },
    `---\n${lines}${stamp(record.id, 1)}---\n`,
  ]);
});

it('sees no edit when another tool reorders, requotes and reflows', async () => {
  const space = await Space.create();
  await space.task('tasks/b.md');
  await space.task('tasks/c.md');
  const { id } = await space.task(path, 'depends_on: [b, c] # both\ndue: 2026-12-25\n');
  const rewritten = `---\nledger_rev: '1'\ndepends_on:\n  - "b"\n  - 'c'\ndue: 2026-12-25T00:00:00.000Z\nledger_id: "${id}"\npriority: normal\nowner:\nstatus: 'pending'\n---\n`;
  space.write(path, rewritten);
  expect(await space.sync()).toMatchObject({ rejected: 0, refreshed: 0, notices: [] });
  expect(space.read(path)).toBe(rewritten);
});

it('keeps every other byte through a projection, invalid YAML included, and the mode', async () => {
  const space = await Space.create();
  const free = `# why\n\nzip: 007\nok: no\nborn: 2001-02-03\nbase: &b { x: 1 }\ncopy: *b\nlong: ${'word '.repeat(50)}end\nreporter: @kim\nalso: A: B\ndate: {{date}}\n`;
  space.write(path, taskText('pending', free));
  chmodSync(space.path(path), 0o750);
  await space.sync();
  const { id } = await space.api.operateOnFile({ id: path, op: 'claim' });
  expect([space.read(path), statSync(space.path(path)).mode & 0o777]).toEqual([
    taskText('running', `${free}owner: bot\n${stamp(id, 2)}`),
    hasModes ? 0o750 : expect.any(Number),
  ]);
});

it.each(['Pacific/Kiritimati', 'Pacific/Pago_Pago'])(
  'reads a date the same in %s, and refuses an ambiguous one',
  async (TZ) => {
    const space = await Space.create();
    for (const [name, due] of Object.entries({
      a: '2026/12/25',
      b: '2026年12月25日',
      c: '25 Dec 2026',
      d: '03/04/2026',
    }))
      space.write(`tasks/${name}.md`, taskText('pending', `due: ${due}\n`));
    const { json } = await gradline(space.root, ['sync', '--json'], { env: { TZ } });
    expect(json.notices).toMatchObject([
      { path: 'tasks/d.md', line: 4, message: expect.stringContaining('ambiguous') },
    ]);
    expect((await space.records()).map(({ fields }) => fields.due)).toEqual(Array(3).fill('2026-12-25'));
  },
);

it.each([
  ['status：done', /full-width colon/, 3],
  ['status:done', /no space/, 3],
  ['status: pending\nstatus: done', /repeated/, 4],
  ['<<<<<<< ours\nstatus: pending\n=======\nstatus: done\n>>>>>>> theirs', /conflict/, 3],
])(
  'says what is wrong with %j, neither writes nor commits that file, and goes on with the others',
  async (lines, cause, line) => {
    const space = await Space.create();
    const { id } = await space.task();
    space.edit(path, 'status: pending', lines);
    const text = space.read(path);
    space.write('tasks/b.md', taskText());
    expect(await space.sync()).toMatchObject({
      graduated: 1,
      notices: [{ path, line, code: 'unreadable', message: expect.stringMatching(cause) }],
    });
    expect((await space.api.operateOnFile({ id, op: 'claim' })).file_pending).toMatch(cause);
    expect([space.read(path), space.git('status', '--porcelain')]).toEqual([text, ` M ${path}`]);
    space.edit(path, lines, 'status: pending');
    expect(await space.sync()).toMatchObject({ refreshed: 1, notices: [] });
  },
);

it('names the encoding of a file that is not UTF-8, never rewrites it, and commits it', async () => {
  const space = await Space.create();
  const gbk = Buffer.concat([Buffer.from(taskText()), Buffer.from([0xd5, 0xcb, 0xb1, 0xbe])]);
  for (const name of [path, 'raw/a.md']) space.write(name, gbk);
  const notice = { code: 'unreadable', line: 6, message: expect.stringMatching(/not UTF-8.*GBK/) };
  expect((await space.sync()).notices).toMatchObject([notice, notice]);
  expect([space.bytes(path), space.git('status', '--porcelain')]).toEqual([gbk, '']);
});

it('handles any file name in ledger, catalog and Git', async () => {
  const space = await Space.create();
  const names = [
    'a b',
    'C# 100%',
    '[x] (y)',
    '😀',
    '，',
    '账本',
    'cafe\u0301',
    '-rf',
    ...(takesAnyName ? [':(glob)*', 'a"b\'c', 'new\nline'] : []),
  ];
  for (const name of names) space.write(`tasks/${name}.md`, '---\nstatus: pending\n---\n');
  space.write('raw/x.md', '');
  space.write('raw/x/y.md', '');
  space.write(path, taskText('pending', 'depends_on: "[[caf\u00e9]]"\n'));
  expect(await space.sync()).toMatchObject({ graduated: names.length + 1, notices: [] });
  const targets = [...space.read('catalog/index.md').matchAll(/\]\(\.\.\/(\S+?)\)/g)].map(([, target]) =>
    decodeURIComponent(target),
  );
  expect(targets).toEqual(expect.arrayContaining(names.map((name) => `tasks/${name}.md`)));
  for (const name of names) await space.api.operateOnFile({ id: `tasks/${name.normalize('NFC')}.md`, op: 'claim' });
  expect([space.git('status', '--porcelain'), space.git('fsck', '--strict', '--no-dangling')]).toEqual(['', '']);
});

const editors = {
  vim: (space, text) => {
    space.write('tasks/4913', '');
    space.remove('tasks/4913');
    space.write('tasks/.a.md.swp', 'swap');
    space.move(path, `${path}~`);
    space.write(path, text);
  },
  'VS Code': (space, text) => {
    truncateSync(space.path(path));
    space.append(path, text);
  },
  JetBrains: (space, text) => {
    space.write(`${path}___jb_tmp___`, text);
    space.move(path, `${path}___jb_old___`);
    space.move(`${path}___jb_tmp___`, path);
  },
  Emacs: (space, text) => {
    if (hasLinks) symlinkSync('someone@somewhere.1', space.path('tasks/.#a.md'));
    else space.write('tasks/.#a.md', 'someone@somewhere.1');
    space.write('tasks/#a.md#', text);
    space.move(path, `${path}~`);
    space.write(path, text);
  },
};

it.each(Object.keys(editors))('takes a save by %s for one save', async (editor) => {
  const space = await Space.create({
    config: (text) => text.replace('raw: raw', 'raw: tasks').replace('settle: 50ms', 'settle: 300ms'),
  });
  await space.task();
  const before = space.git('rev-parse', 'HEAD');
  const daemon = await space.start();
  editors[editor](space, `${space.read(path)}\nSaved.\n`);
  await until(() => space.git('show', `HEAD:${path}`).includes('Saved.'));
  await daemon.stop();
  expect([
    space.git('log', '--format=', '--name-status', `${before}..`),
    await space.refusals(),
    await space.notices(),
  ]).toEqual([`M\t${path}`, [], []]);
});

it('sees an edit that keeps the size and the time', async () => {
  const space = await Space.create();
  await space.task();
  const { atime, mtime } = statSync(space.path(path));
  space.edit(path, 'pending', 'running');
  utimesSync(space.path(path), atime, mtime);
  expect((await space.sync()).rejected).toBe(1);
});

it.runIf(hasLinks)('follows no link, reads no FIFO, and says so', async () => {
  const space = await Space.create();
  const outside = tempFolder();
  writeFileSync(join(outside, 'secret.md'), taskText());
  space.write(path, taskText());
  symlinkSync(join(outside, 'secret.md'), space.path('tasks/link.md'));
  symlinkSync(outside, space.path('tasks/folder'));
  needsPosix();
  execFileSync('mkfifo', [space.path('tasks/fifo.md')]);
  await space.api.graduate({ type: 'task', path: 'tasks/folder/secret.md', fields: { status: 'pending' } });
  expect((await space.sync()).graduated).toBe(1);
  expect(await space.notices()).toEqual([
    'tasks/fifo.md unreadable',
    'tasks/folder/secret.md missing_file',
    'tasks/link.md unreadable',
  ]);
  expect([new Space(outside).read('secret.md'), space.git('ls-files', 'tasks')]).toEqual([taskText(), path]);
});

it('goes on past a file that it may not read', async () => {
  const space = await Space.create();
  space.write(path, taskText());
  space.write('tasks/b.md', taskText());
  // Root may read anything, so the refusal is made here.
  const { tree } = await space.parts();
  const read = tree.read.bind(tree);
  tree.read = (name) => {
    if (name === path) throw Object.assign(new Error('denied'), { code: 'EACCES' });
    return read(name);
  };
  expect(await space.sync()).toMatchObject({
    graduated: 1,
    notices: [{ path, code: 'unreadable', message: expect.stringContaining('EACCES') }],
  });
  tree.read = read;
  expect(await space.sync()).toMatchObject({ graduated: 1, notices: [] });
});

describe('a writer that races a projection', () => {
  it('loses no appended line while the record changes again and again', async () => {
    const space = await Space.create({ config: (text) => text.replace('settle: 50ms', 'settle: 0ms') });
    const { id } = await space.task();
    const daemon = await space.start();
    const script = `let n = 0; const add = () => { fs.appendFileSync('${path}', 'line ' + n + '\\n'); if (++n < 600) setTimeout(add, n % 12); }; add();`;
    let isDone = false;
    const appending = run(process.execPath, ['-e', script], { cwd: space.root }).then(() => {
      isDone = true;
    });
    let { rev } = await space.operate(id, 'claim');
    while (!isDone)
      ({ rev } = await space.api.operateOnFile({ id, op: 'set', args: { priority: rev % 2 ? 'high' : 'low' } }));
    await appending;
    await space.close();
    await until(() => space.value(path, 'ledger_rev') === String(rev));
    await daemon.stop();
    expect(
      space
        .read(path)
        .match(/^line \d+$/gm)
        .sort(),
    ).toEqual(Array.from({ length: 600 }, (_, n) => `line ${n}`).sort());
    expect(await space.refusals()).toEqual([]);
  });

  const replaced = (flags) => {
    const space = new Space(tempFolder());
    const rescued = [];
    const replacer = new Replacer(openAnyTree(space.root), tempFolder(), (_, keptAt) => rescued.push(keptAt));
    space.write('a.md', 'old\n');
    const fd = openSync(space.path('a.md'), flags);
    expect(replacer.replace('a.md', Buffer.from('stale\n'), Buffer.from('new\n'))).toBe(false);
    expect(replacer.replace('a.md', Buffer.from('old\n'), Buffer.from('new\n'))).toBe(true);
    const finish = async (text) => {
      writeSync(fd, text);
      closeSync(fd);
      await replacer.close();
    };
    return { space, rescued, finish };
  };

  it.each([
    ['a', 'appended\n', 'new\nappended\n'],
    ['r+', 'rewritten\n', 'rewritten\n'],
  ])('has what it writes to the old file (mode %s) carried over', async (flags, text, result) => {
    const { space, finish } = replaced(flags);
    await finish(text);
    expect(space.read('a.md')).toBe(result);
  });

  it('has its version kept aside if the file has been saved again', async () => {
    const { space, rescued, finish } = replaced('r+');
    space.write('a.md', 'a third\n');
    await finish('rewritten\n');
    expect([space.read('a.md'), new Space('/').read(rescued[0])]).toEqual(['a third\n', 'rewritten\n']);
  });
});

describe('limits', () => {
  it('commits a file too large to parse, and leaves out one too large to commit', async () => {
    const space = await Space.create();
    space.write('raw/long.md', 'word '.repeat(2_200_000));
    space.write('raw/film.mp4', '');
    truncateSync(space.path('raw/film.mp4'), 51 * 1024 * 1024);
    space.write(path, taskText('pending', `note: ${'x'.repeat(300_000)}\n`));
    const { notices } = await space.sync();
    expect(notices.map(({ code, message }) => `${code} ${/limit of (\d+ .B)/.exec(message)[1]}`)).toEqual([
      'too_large 50 MB',
      'too_large 10 MB',
      'too_large 256 KB',
    ]);
    expect(space.git('status', '--porcelain')).toBe('?? raw/film.mp4');
  });

  it.each(['> ', '>', '- ', '1. ', '*a '])(
    'names the limit for 100,000 nested %j, and still lists the note',
    async (unit) => {
      const space = await Space.create();
      space.write('raw/deep.md', `${unit.repeat(100_000)}x${unit === '*a ' ? ' a*'.repeat(100_000) : ''}\n`);
      expect((await space.sync()).notices).toMatchObject([
        { path: 'raw/deep.md', code: 'too_large', message: expect.stringContaining('limit of 100') },
      ]);
      expect(space.read('catalog/index.md')).toContain('deep.md');
    },
  );
});
