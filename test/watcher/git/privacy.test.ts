import { utimesSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { Space, taskText } from '../../support/space.ts';

const rot13 = 'tr A-Za-z N-ZA-Mn-za-m';
const secret = '---\ntitle: SECRET title\ntype: SECRET kind\n---\nSECRET words. #SECRET-tag [[SECRET page]] [[open]]\n';

function setUpFilter(space, clean = rot13, smudge = rot13) {
  space.git('config', 'filter.crypt.clean', clean);
  space.git('config', 'filter.crypt.smudge', smudge);
}

async function encrypting(pattern, options = {}) {
  const space = await Space.create(options);
  setUpFilter(space);
  space.write('.gitattributes', `${pattern} filter=crypt\n.gitattributes !filter\n`);
  space.commitAll();
  space.ageHead();
  return space;
}

/** In every object, also one that no ref reaches. */
const leaks = (space) => space.git('cat-file', '--batch', '--batch-all-objects').match(/secret.{0,20}/gi) ?? [];
const kinds = async (space) => (await space.sync()).notices.map(({ path, kind }) => `${path} ${kind}`);

describe('the catalog', () => {
  it.each(['commit', 'snapshot'])('has only the name of what Git encrypts (%s)', async (mode) => {
    const space = await encrypting('**/locked/**', { mode });
    space.write('compiled/open.md', 'Open words.\n');
    for (const layer of ['raw', 'compiled', 'reports']) space.write(`${layer}/locked/n.md`, secret);
    await space.sync();
    expect(leaks(space)).toEqual([]);
    expect(space.read('catalog/index.md')).toMatch(
      /- \[n]\(..\/compiled\/locked\/n.md\)\n.*Open words. \(0 backlinks\)/s,
    );
    expect((await space.api.search({ text: 'secret' })).items).toHaveLength(3);
    space.write('.gitattributes', '');
    await space.sync();
    expect(space.read('catalog/index.md')).toMatch(/3 backlinks.*SECRET words.*secret-tag.*wanted by 3/s);
  });

  it('has all of it where it is encrypted itself', async () => {
    const space = await encrypting('*.md');
    space.write('compiled/n.md', secret);
    await space.sync();
    expect([leaks(space), space.read('catalog/index.md')]).toEqual([[], expect.stringContaining('SECRET words')]);
  });

  it.each([
    ['.git/info/exclude', 'n.md\n'],
    ['.git/info/attributes', 'n.md filter=crypt\n'],
  ])('heeds a rule in %s that begins between a pass and its commit', async (file, rule) => {
    const space = await encrypting('other');
    const { loop } = await space.assembly.open();
    space.write('compiled/n.md', secret);
    await loop.exclusively(() => loop.pass({ is: 'sync' }));
    space.write(file, rule);
    await loop.exclusively(() => loop.commit({ is: 'sync' }));
    expect(leaks(space)).toEqual([]);
  });

  it("lacks a record's file that Git ignores, and is not kept in Git where it is ignored itself", async () => {
    const space = await Space.create();
    await space.task();
    space.write('.gitignore', 'tasks/secret*\n');
    space.move('tasks/a.md', 'tasks/secret.md');
    space.edit('tasks/secret.md', 'Prose.', 'SECRET #SECRET-tag [[SECRET page]]');
    (await space.parts()).state.files.distrustAll();
    await space.api.operateOnFile({ id: 'tasks/secret.md', op: 'claim' });
    await space.sync();
    space.append('.gitignore', 'catalog/\n');
    space.append('catalog/index.md', 'SECRET edit\n');
    await space.sync();
    expect(leaks(space)).toEqual([]);
  });
});

it('forgets an ignored draft together with its notice, also if it dies in between', async () => {
  const space = await Space.create();
  space.write('tasks/a.md', taskText('runing'));
  expect(await kinds(space)).toEqual(['tasks/a.md invalid_value']);
  space.write('.gitignore', '/tasks/a.md\n');
  const { notices } = (await space.parts()).state;
  const set = notices.set.bind(notices);
  notices.set = (source, ...rest) => {
    if (source !== 'file') return set(source, ...rest);
    notices.set = set;
    throw new Error('Killed');
  };
  await expect(space.sync()).rejects.toThrow();
  space.edit('tasks/a.md', 'status: runing', 'status: pending');
  expect([await kinds(space), await space.records()]).toEqual([[], []]);
});

describe.each([
  ['.gitignore', '/tasks/*.md\n'],
  ['tasks/.gitignore', '*.md\n'],
  ['.git/info/exclude', '/tasks/*.md\n'],
])('a rule in %s that a running process has not been told of', (file, rule) => {
  it("keeps a record's file out of an operation's commit", async () => {
    const space = await Space.create();
    const { id } = await space.task();
    await space.close();
    await space.api.operateOnFile({ id, op: 'claim', args: { lease: 'none' } });
    space.write(file, rule);
    space.edit('tasks/a.md', 'Prose.', 'SECRET');
    await space.api.operateOnFile({ id, op: 'complete' });
    expect([leaks(space), space.value('tasks/a.md', 'status')]).toEqual([[], 'done']);
  });

  it('keeps a draft from graduating', async () => {
    const space = await Space.create();
    await space.task();
    const { workspace } = await space.assembly.open();
    space.write(file, rule);
    space.write('tasks/b.md', taskText());
    await workspace.takeInSaves({});
    expect((await space.records()).map(({ path }) => path)).toEqual(['tasks/a.md']);
  });

  it('keeps out a file that the last pass had released', async () => {
    const space = await Space.create();
    await space.task();
    const { loop } = await space.assembly.open();
    space.append('tasks/a.md', '\nSECRET\n');
    await loop.exclusively(() => loop.pass({ is: 'sync' }));
    space.write(file, rule);
    await loop.exclusively(() => loop.commit({ is: 'sync' }));
    expect(leaks(space)).toEqual([]);
  });
});

it("keeps a private file's values and sources out of commit messages", async () => {
  const space = await encrypting('tasks/** filter=crypt\nraw/**');
  await space.task();
  await space.as({ actor: 'secret-agent' }).operateOnFile({ id: 'tasks/a.md', op: 'claim' });
  await space.api.ingest({ name: 'page.md', content: btoa('Words.'), source: 'https://example.com/secret' });
  const changes = [{ op: 'write', path: 'raw/b.md', text: 'SECRET\n' }];
  const { id } = await space.api.propose({ goal: 'A secret goal', rationale: 'Why not.', changes });
  await space.maintainer.acceptProposal({ id });
  expect([leaks(space), space.git('ls-files', 'raw')]).toEqual([[], 'raw/b.md\nraw/page.md']);
});

describe('a filter', () => {
  it.each([
    ['is not set up', (space) => space.git('config', '--remove-section', 'filter.crypt')],
    ['fails', (space) => setUpFilter(space, 'false')],
  ])('that %s keeps its files out of commits, and no others', async (_, spoil) => {
    const space = await encrypting('raw/**');
    space.write('raw/old.md', secret);
    await space.sync();
    spoil(space);
    space.move('raw/old.md', 'raw/new.md');
    space.write('compiled/open.md', 'Open.\n');
    expect(await kinds(space)).toEqual(['raw/new.md filter_failed']);
    expect([leaks(space), space.git('ls-files', 'raw', 'compiled')]).toEqual([[], 'compiled/open.md\nraw/old.md']);
    setUpFilter(space);
    expect([await kinds(space), leaks(space), space.git('ls-files', 'raw')]).toEqual([[], [], 'raw/new.md']);
  });

  it('that is locked leaves ciphertext, which is neither judged nor written to', async () => {
    const space = await encrypting('tasks/**');
    await space.task('tasks/a.md', '', 'SECRET\n');
    const checkOutAgain = () => {
      space.remove('tasks/a.md');
      space.git('checkout', 'tasks/a.md');
    };
    space.git('config', '--remove-section', 'filter.crypt');
    checkOutAgain();
    expect(await kinds(space)).toEqual(['tasks/a.md filter_failed']);
    await expect(space.api.createFile({ type: 'task', title: 'B' })).rejects.toMatchObject({ code: 'forbidden' });
    expect(await space.api.check({ base: 'HEAD' })).toMatchObject({
      items: [],
      warning: expect.stringContaining('Unlock'),
    });
    expect([space.git('status', '--porcelain'), await space.refusals(), (await space.api.check({})).items]).toEqual([
      '',
      [],
      [],
    ]);
    setUpFilter(space);
    expect([await kinds(space), await space.refusals()]).toEqual([['tasks/a.md filter_failed'], []]);
    checkOutAgain();
    expect([await kinds(space), leaks(space)]).toEqual([[], []]);
  });
});

it.each([
  ['.gitignore', 'n.md\n', ['switch', 'old'], ['switch', 'main']],
  ['compiled/.gitignore', 'n.md\n', ['switch', 'old'], ['switch', 'main']],
  ['.gitattributes', 'n.md filter=crypt\n', ['stash', '-u'], ['stash', 'pop']],
])('commits nothing while Git has taken %s away', async (file, rule, leave, comeBack) => {
  const space = await Space.create();
  setUpFilter(space);
  space.git('branch', 'old');
  space.write(file, rule);
  if (leave[0] === 'switch') space.commitAll();
  space.write('compiled/n.md', secret);
  // Git itself rewrites a file that is as new as its index.
  utimesSync(space.path('compiled/n.md'), 1e9, 1e9);
  await space.sync();
  space.git(...leave);
  expect([await kinds(space), leaks(space)]).toEqual([['. lapsed_rule'], []]);
  space.git(...comeBack);
  expect([await kinds(space), leaks(space)]).toEqual([[], []]);
  space.write(file, '# Public now.\n');
  expect([await kinds(space), space.git('show', 'HEAD:catalog/index.md')]).toEqual([
    [],
    expect.stringContaining('SECRET'),
  ]);
});

it('commits nothing that was ignored before `git clean` and `recover`', async () => {
  const space = await Space.create({ mode: 'snapshot' });
  space.write('.gitignore', 'n.md\n');
  space.write('compiled/n.md', secret);
  await space.sync();
  space.git('clean', '-fd');
  await space.cli('recover');
  expect([await kinds(space), leaks(space)]).toEqual([['. lapsed_rule'], []]);
  space.write('.gitignore', 'n.md\n');
  expect([await kinds(space), leaks(space)]).toEqual([[], []]);
});

describe('text is not carried out from under its rule', () => {
  const forbidden = { code: 'forbidden' };

  it('by a move', async () => {
    const space = await encrypting('raw/locked/**');
    space.write('.gitignore', '/raw/mixed/diary.md\n');
    for (const path of ['locked/a', 'mixed/diary', 'own/a', 'own/diary']) space.write(`raw/${path}.md`, secret);
    space.write('raw/own/.gitattributes', 'a.md filter=crypt\n');
    space.write('raw/own/.gitignore', 'diary.md\n');
    for (const from of ['raw/locked/a.md', 'raw/locked', 'raw/mixed', 'raw/own/a.md'])
      await expect(space.api.move({ from, to: 'compiled/' })).rejects.toMatchObject(forbidden);
    const changes = [{ op: 'move', path: 'raw/locked/a.md', to: 'raw/a.md' }];
    const { id } = await space.api.propose({ goal: 'Move', rationale: 'Why not.', changes });
    await expect(space.maintainer.acceptProposal({ id })).rejects.toMatchObject(forbidden);
    await space.api.move({ from: 'raw/locked/a.md', to: 'raw/locked/b.md' });
    await space.api.move({ from: 'raw/own', to: 'compiled/own' });
    expect([leaks(space), space.has('compiled/own/diary.md')]).toEqual([[], true]);
  });

  it('by the copy that a sync service or an editor makes', async () => {
    const space = await encrypting('raw/a.md');
    space.write('.gitignore', 'diary/\n');
    const copies = ['a 2.md', 'a.md.bak', 'a.sync-conflict-20260101-120000-ABCDEFG.md', 'diary 2/b.md'];
    for (const name of ['a.md', 'diary/b.md', ...copies]) space.write(`raw/${name}`, secret);
    expect(await kinds(space)).toEqual(expect.arrayContaining(copies.map((name) => `raw/${name} not_committed`)));
    for (const name of copies) space.remove(`raw/${name}`);
    expect([await kinds(space), leaks(space)]).toEqual([[], []]);
  });

  it('by import', async () => {
    const space = await encrypting('locked/**');
    space.write('.gitignore', '.beads/\n');
    space.write('.beads/issues.jsonl', '{"id":"bd-1","title":"One","description":"SECRET","status":"open"}\n');
    const run = (...args) => space.cli('import', '.beads/issues.jsonl', '--as', 'maintainer', '--json', ...args);
    expect((await run()).json).toMatchObject(forbidden);
    expect([(await run('--dir', 'locked')).json.written, leaks(space)]).toEqual([1, []]);
  });

  it('by revert, ingest or a copy of the ledger', async () => {
    const space = await encrypting('tasks/** filter=crypt\nraw/locked/**');
    await space.task();
    space.write('raw/locked/a.md', secret);
    await space.sync();
    const commit = space.git('rev-parse', 'HEAD');
    for (const args of [
      ['ingest', 'tasks/a.md'],
      ['export', 'raw/ledger.jsonl'],
      ['backup', 'raw/ledger.db'],
    ])
      expect((await space.cli(...args, '--json')).json).toMatchObject(forbidden);
    expect((await space.cli('export', 'raw/locked/ledger.jsonl')).status).toBe(0);
    space.write('raw/locked/a.md', 'Harmless.\n');
    space.write('.gitattributes', 'tasks/** filter=crypt\nledger.jsonl filter=crypt\n');
    await expect(space.api.revert({ path: 'raw/locked/a.md', commit })).rejects.toMatchObject(forbidden);
    expect(leaks(space)).toEqual([]);
  });
});

describe('what Git stores is read as text', () => {
  it.each([
    ['a filter', 'filter=crypt', 'utf8'],
    ['another encoding', 'working-tree-encoding=UTF-16LE-BOM', 'utf16le'],
  ])('by the checks, under %s', async (_, attribute, encoding) => {
    const space = await Space.create();
    await space.task();
    const before = space.git('rev-parse', 'HEAD');
    const text = (encoding === 'utf8' ? '' : '\ufeff') + space.read('tasks/a.md');
    setUpFilter(space);
    space.write('.gitattributes', `tasks/** ${attribute}\n`);
    const stage = (content) => {
      space.write('tasks/a.md', Buffer.from(content, encoding));
      space.git('add', '-A');
    };
    const codes = async (input) => (await space.api.check(input)).items.map(({ code }) => code);
    stage(`${text}More.\n`);
    expect(await codes({ staged: true })).toEqual([]);
    space.commitAll();
    stage(text.replace('pending', 'done'));
    expect(await Promise.all([{ staged: true }, { base: 'HEAD' }, { base: before }].map(codes))).toEqual(
      Array(3).fill(['direct_edit']),
    );
  });

  it('by the merge driver, which stores ciphertext again', async () => {
    const space = await encrypting('tasks/**');
    await space.task();
    await space.cli('setup', 'git');
    space.git('switch', '-c', 'other');
    space.append('tasks/a.md', 'SECRET theirs.\n');
    await space.api.operateOnFile({ id: 'tasks/a.md', op: 'claim' });
    await space.sync();
    space.git('switch', 'main');
    space.append('tasks/a.md', 'SECRET ours.\n');
    space.commitAll();
    space.git('merge', 'other');
    expect([space.read('tasks/a.md'), leaks(space)]).toEqual([
      expect.stringMatching(/running.*ours.\nSECRET theirs/s),
      [],
    ]);
  });
});
