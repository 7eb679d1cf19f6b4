import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { Replacer } from '../../../watcher/tree/replace.ts';
import { until } from '../../support/processes.ts';
import { Space, taskText, tempFolder } from '../../support/space.ts';

async function withFiles(files, options = {}) {
  const space = await Space.create(options);
  for (const [path, text] of Object.entries(files)) space.write(path, text);
  return space;
}
const found = async (space, text, filters = {}) =>
  (await space.api.search({ text, ...filters })).items.map(({ path }) => path);
const findings = async (space) =>
  (await space.api.lint({})).items.map(({ path, line, code }) => `${path}:${line} ${code}`);

describe('search', () => {
  it('finds any script, and shows the text as it was written', async () => {
    const space = await withFiles({
      'raw/zh.md': `${'前面的话。'.repeat(30)}我们把任务状态迁进了SQLite里，账本必须是数据库。`,
      'raw/stop.md': '结账。本来如此。',
      'raw/ja.md': '東京タワーへ行きました。',
      'raw/ko.md': '원장은 데이터베이스입니다.',
      'raw/fr.md': 'Un Café à Zu\u0308rich, Straße, ＦＵＬＬ.',
      'raw/code.md': 'We use c++ AND a-b tests. 🚀',
      'raw/c.md': 'Plain c, then b and a.',
      'raw/apart.md': `${'한글 ガイド'.normalize('NFD')} ﾊﾟｿｺﾝ 𠮷野家`,
      'raw/long.md': `${'㍿ﷺ'.repeat(50)} last`,
    });
    const cases = {
      账本: 'zh',
      据: 'zh',
      sqlite: 'zh',
      了SQLite里: 'zh',
      タワー: 'ja',
      東京: 'ja',
      원장: 'ko',
      'cafe zurich': 'fr',
      CAFÉ: 'fr',
      strasse: 'fr',
      full: 'fr',
      'c++': 'code',
      'a-b': 'code',
      'AND tests': 'code',
      '"use c++"': 'code',
      '🚀': 'code',
      'tes*': 'code',
      한글: 'apart',
      ガイド: 'apart',
      パソコン: 'apart',
      𠮷野: 'apart',
      '株式会社 last': 'long',
    };
    for (const [text, name] of Object.entries(cases))
      expect(await found(space, text), text).toEqual([`raw/${name}.md`]);
    expect((await found(space, '账')).sort()).toEqual(['raw/stop.md', 'raw/zh.md']);
    for (const text of ['"', '"tests use"', 'NEAR(', '*', '-', "'; DROP TABLE docs", 'body:x', '\\'])
      expect(await found(space, text), text).toEqual([]);
    for (const [text, match] of [
      ['账本', '账本'],
      ['zurich', 'Zu\u0308rich'],
      ['c++', 'c++'],
    ]) {
      const [{ snippet, matches }] = (await space.api.search({ text })).items;
      expect(snippet.slice(...matches[0])).toBe(match);
    }
    expect(space.git('status', '--porcelain')).toBe('?? raw/');
  });

  it('ranks a title first, pages, and filters by layer, tag, path and status', async () => {
    const space = await withFiles({
      'raw/a.md': 'A mention of the ledger among many other words. #Topic/Sub',
      'compiled/Ledger.md': '---\nstatus: Seedling\ntags: topical\n---\nWhat it is.',
      'tasks/t.md': taskText('pending', '', 'Move the ledger.\n'),
    });
    space.remove('AGENTS.md');
    await space.sync();
    await space.operate('tasks/t.md', 'claim');
    const first = await space.api.search({ text: 'ledger', limit: 2 });
    expect([first.items[0].path, await found(space, 'ledger', { cursor: first.next })]).toEqual([
      'compiled/Ledger.md',
      ['raw/a.md'],
    ]);
    for (const [filter, path] of [
      [{ layer: 'raw' }, 'raw/a.md'],
      [{ tag: '#topic' }, 'raw/a.md'],
      [{ path: 'tasks/' }, 'tasks/t.md'],
      [{ path: '*/L*.md' }, 'compiled/Ledger.md'],
      [{ status: 'running' }, 'tasks/t.md'],
      [{ status: 'seedling' }, 'compiled/Ledger.md'],
    ]) {
      expect([await found(space, 'ledger', filter), await found(space, '', filter)]).toEqual([[path], [path]]);
    }
  });

  it('puts titles first for a word that most notes have, and pages through every note once', async () => {
    const notes = Array.from({ length: 1200 }, (_, at) => [
      `raw/${at}.md`,
      `Every note. ${at === 700 ? 'rare rare' : at % 100 ? '' : 'rare'}`,
    ]);
    const space = await withFiles(
      { ...Object.fromEntries(notes), 'raw/zz every.md': 'Nothing else.' },
      { mode: 'off' },
    );
    space.remove('AGENTS.md');
    const paths = [];
    for (let cursor = '0'; cursor; ) {
      const page = await space.api.search({ text: 'every', limit: 100, cursor });
      paths.push(...page.items.map(({ path }) => path));
      cursor = page.next;
    }
    expect([paths[0], paths.length, new Set(paths).size]).toEqual(['raw/zz every.md', 1201, 1201]);
    expect((await found(space, 'every rare'))[0]).toBe('raw/700.md');
  });

  it('is current on every save, with a watcher or without', async () => {
    const space = await withFiles({ 'raw/a.md': 'before' });
    const paths = async (text) => (await space.cli('search', text, '--json')).json.items.map(({ path }) => path);
    expect(await paths('before')).toEqual(['raw/a.md']);
    await space.start();
    space.write('raw/a.md', 'after');
    space.write('compiled/new/deep/b.md', 'after');
    await until(async () => (await paths('after')).length === 2);
    space.move('compiled/new', 'compiled/old');
    await until(async () => (await paths('after')).includes('compiled/old/deep/b.md'));
    space.write('compiled/old/deep/b.md', 'later');
    await until(async () => (await paths('later')).length === 1);
    expect(await paths('before')).toEqual([]);
  });
});

describe('links and lint', () => {
  it('name each fault with its file and line', async () => {
    const space = await withFiles({
      'raw/x/twin.md': '',
      'raw/y/twin.md': '',
      'compiled/a.md':
        '---\nreporter: @kim\n---\n[[Missing]] ![[gone.png]]\n[[twin]]\n[[b#Nope]] [[b#^nope]] [[b#Fine]] [[#Nope]]\n[[Bee]]\n[code](../src/app.js) ![[logo.png]] [all](../catalog/index.md)\n',
      'compiled/b.md': '---\naliases: Bee\n---\n# Fine\n[[missing]]\n',

      'src/app.js': '',
      'assets/logo.png': '',
    });
    expect(await findings(space)).toEqual(
      [
        '1 orphan',
        '2 invalid_yaml',
        '4 broken_link',
        '4 broken_link',
        '4 wanted_page',
        '5 ambiguous_link',
        '6 missing_block',
        '6 missing_heading',
        '6 missing_heading',
        '7 alias_link',
      ]
        .map((rest) => `compiled/a.md:${rest}`)
        .concat('compiled/b.md:5 broken_link'),
    );
    expect(await space.cli('lint')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('Obsidian will not follow it'),
    });
    expect((await space.cli('links', 'compiled/b.md', '--json')).json).toMatchObject({
      outgoing: [{ target: 'missing', path: null }],
      backlinks: [{ path: 'compiled/a.md', line: 6 }],
    });
  });

  it('find nothing in the template', async () => {
    const space = new Space(tempFolder());
    await space.cli('init');
    expect((await space.cli('lint')).status).toBe(0);
  });

  it('find a page whose source changed after it did, also in a clone and after a move', async () => {
    const space = await withFiles({
      'raw/one.md': 'One.\n',
      'raw/two.md': 'Two.\n',
      'compiled/a.md': '---\nsources: [raw/one.md]\n---\n[[b]]\n',
      'compiled/b.md': '[[a]]\n[[two]]\n',
    });
    await space.sync();
    await space.api.move({ from: 'raw/two.md', to: 'raw/second.md' });
    expect(await findings(space)).toEqual([]);
    for (const path of ['raw/one.md', 'raw/second.md']) space.append(path, 'Changed.\n');
    const stale = ['compiled/a.md:2 stale_source', 'compiled/b.md:2 stale_source'];
    expect(await findings(space)).toEqual(stale);
    await space.api.move({ from: 'raw/one.md', to: 'raw/first.md' });
    const clone = new Space(join(tempFolder(), 'clone'));
    space.git('clone', '.', clone.root);
    expect(await findings(clone)).toEqual(stale);
    clone.append('compiled/a.md', 'Updated.\n');
    expect(await findings(clone)).toEqual(stale.slice(1));
  });
});

describe('mv', () => {
  it('rewrites every kind of link to a file and the relative ones in it, in one commit', async () => {
    const before =
      '\ufeff---\r\nup: \'[[Old]]\'\r\nsources:\r\n  - raw/Old.md\r\n---\r\n[[Old#H|text]] ![[raw/Old]] [a](../raw/Old.md#h "t") [b](<../raw/Old.md>) `[[Old]]` [[Alias]]\r\n\r\n| [[old\\|x]] |\r\n|---|\r\n';
    const space = await withFiles({
      'raw/Old.md': '---\naliases: [Alias]\n---\n# H\n![i](img/i.png) [[./Peer]] [[Peer]] [c](../src/app.js) [[#H]]\n',
      'raw/Peer.md': '',
      'raw/img/i.png': '',
      'src/app.js': '',
      'compiled/a.md': before,
    });
    await space.sync();
    const head = space.git('rev-parse', 'HEAD');
    expect((await space.cli('mv', 'raw/Old.md', "raw/sub/It's 新.md", '--json')).json).toMatchObject({
      links: 10,
      skipped: [],
    });
    expect(space.read('compiled/a.md')).toBe(
      "\ufeff---\r\nup: '[[It''s 新]]'\r\nsources:\r\n  - raw/sub/It's 新.md\r\n---\r\n[[It's 新#H|text]] ![[raw/sub/It's 新]] [a](../raw/sub/It's%20新.md#h \"t\") [b](<../raw/sub/It's 新.md>) `[[Old]]` [[Alias]]\r\n\r\n| [[It's 新\\|x]] |\r\n|---|\r\n",
    );
    expect(space.read("raw/sub/It's 新.md")).toContain(
      '![i](../img/i.png) [[../Peer]] [[Peer]] [c](../../src/app.js) [[#H]]',
    );
    expect([space.git('log', '--format=%s', `${head}..`), space.git('status', '--porcelain')]).toEqual([
      "Move raw/Old.md to raw/sub/It's 新.md",
      '?? src/',
    ]);
  });

  it('moves a folder with its records, and keeps a link that the newcomer would capture', async () => {
    const space = await withFiles({
      'tasks/x/a.md': taskText('pending', '', '[b](b.md) [n](../../compiled/n.md)\n'),
      'tasks/x/b.md': taskText('pending', 'depends_on: ["[[tasks/x/a]]"]\n'),
      'raw/far/away/b.md': '',
      'compiled/n.md': '[[x/a]] [[away/b]]\n',
      'raw/m.md': '[[b]]\n',
    });
    await space.sync();
    await space.api.move({ from: 'tasks/x', to: 'raw' });
    await space.api.move({ from: 'raw/x/b.md', to: 'tasks/' });
    expect([space.read('compiled/n.md'), space.read('raw/m.md'), space.value('tasks/b.md', 'depends_on')]).toEqual([
      '[[x/a]] [[away/b]]\n',
      '[[raw/far/away/b]]\n',
      '["[[raw/x/a]]"]',
    ]);
    expect(space.read('raw/x/a.md')).toContain('[b](../../tasks/b.md) [n](../../compiled/n.md)');
    expect([(await space.records()).map(({ path }) => path), await space.refusals()]).toEqual([
      ['raw/x/a.md', 'tasks/b.md'],
      [],
    ]);
  });

  it('overwrites nothing, and stays inside the workspace', async () => {
    const space = await withFiles({ 'raw/a.md': 'A', 'raw/b.md': 'B' });
    for (const [from, to] of [
      ['raw/a.md', 'raw/b.md'],
      ['raw/a.md', '../out.md'],
      ['raw/a.md', '.git/a.md'],
      ['raw', 'raw/in'],
      ['raw/none.md', 'raw/c.md'],
      ['gradline.yaml', 'g.yaml'],
      ['raw/a.md', 'raw/a#b.md'],
      ['raw/a.md', 'raw/bare'],
      ['raw/a.md', 'nowhere/a.md'],
    ]) {
      await expect(space.api.move({ from, to })).rejects.toMatchObject({ isRefusal: true });
    }
    expect(space.git('ls-files', 'raw')).toBe('raw/a.md\nraw/b.md');
  });

  it('is finished by the next pass after a crash', async () => {
    const space = await withFiles({ 'raw/a.md': '', 'raw/b.md': '[[a]]', 'raw/c.md': '[[a]]' });
    await space.sync();
    const crash = vi.spyOn(Replacer.prototype, 'replace').mockImplementationOnce(() => {
      throw new Error('crash');
    });
    await expect(space.api.move({ from: 'raw/a.md', to: 'raw/z.md' })).rejects.toThrow('crash');
    crash.mockRestore();
    await space.cli('sync');
    expect([space.read('raw/b.md'), space.read('raw/c.md'), space.git('status', '--porcelain')]).toEqual([
      '[[z]]',
      '[[z]]',
      '',
    ]);
  });
});

describe('ingest', () => {
  const ingest = (space, name, content, rest = {}) =>
    space.api.ingest({ name, content: Buffer.from(content).toString('base64'), ...rest });
  const page = (head, word) =>
    Buffer.concat([
      Buffer.from(
        `<!DOCTYPE html><html><head>${head}<title>A: story</title><link rel="canonical" href="https://example.com/posts/1"><script>track()</script></head><body><nav><a href="/">Menu</a></nav><article><h2>Part</h2><p>`,
      ),
      Buffer.from(word),
      Buffer.from(
        ` ${'These are the words of the article, which go on for a while. '.repeat(8)}<a href="../about">About</a> <a href="javascript:x()">run</a> [[not a link]]</p><table><tr><th>k</th></tr><tr><td>v</td></tr></table></article><footer>Copyright</footer></body></html>`,
      ),
    ]);

  it.each([
    ['<meta charset="gbk">', [0xd5, 0xcb, 0xb1, 0xbe], '账本'],
    ['<meta http-equiv="Content-Type" content="text/html; charset=Shift_JIS">', [0x93, 0x8c, 0x8b, 0x9e], '東京'],
    [`<!--${' '.repeat(2000)}--><meta charset=big5>`, [0xb1, 0x62, 0xa5, 0xbb], '帳本'],
    ['<meta charset="iso-8859-1">', [0x93, 0xe9, 0x94], '“é”'],
    ['', '账本', '账本'],
  ])('takes the main content of page number %#', async (head, bytes, word) => {
    const space = await Space.create();
    const { path, hash } = await ingest(space, 'story.html', page(head, bytes));
    const text = space.read(path);
    expect(text.slice(0, text.indexOf('These are'))).toBe(
      `---\ntitle: "A: story"\nsource: "https://example.com/posts/1"\nsource_hash: "${hash}"\n---\n\n## Part\n\n${word} `,
    );
    expect(text).toMatch(/\[About\]\(https:\/\/example.com\/about\) run .*\| v \|/s);
    expect(text).not.toMatch(/Menu|Copyright|track|javascript/);
    expect([await findings(space), space.git('status', '--porcelain')]).toEqual([[], '']);
  });

  it.each([
    ['UTF-8 that is declared as GBK', '<meta charset="gb2312">', '账本里', undefined, 'utf-8'],
    ['GBK that is not declared', '', [0xd5, 0xcb, 0xb1, 0xbe, 0xc0, 0xef], undefined, 'gbk'],
    ['an encoding that no browser reads', '<meta charset="hz-gb-2312">', '账本里', undefined, 'utf-8'],
    ['a charset that does not exist', '', '账本里', 'klingon', 'utf-8'],
  ])('refuses %s, until it is told the encoding', async (_, head, bytes, wrong, charset) => {
    const space = await Space.create();
    await expect(ingest(space, 'a.html', page(head, bytes), { charset: wrong })).rejects.toMatchObject({
      code: 'unreadable',
      hint: expect.stringContaining('--charset'),
    });
    expect(space.read((await ingest(space, 'a.html', page(head, bytes), { charset })).path)).toContain('账本里');
  });

  it('reads a text by its byte order mark, and not by a tag in it', async () => {
    const space = await Space.create();
    const text = '<meta charset="gbk"> 账本';
    for (const bytes of [Buffer.from(text), Buffer.from(`\ufeff${text}`, 'utf16le')])
      expect(space.read((await ingest(space, 'a.txt', bytes)).path)).toContain(`\n\n${text}`);
  });

  it('keeps all of what a page marks as its main content, and guesses where it marks none', async () => {
    const space = await Space.create();
    const main =
      '<article>Question: 10<sup>6</sup> or <math alttext="x^2"><mi>x</mi></math>?</article><aside>Warning</aside><article id="comments">Answer</article><table><tr><td><p>one</p><p>two</p></td></tr></table><footer>Footnote</footer>';
    const marked = await ingest(space, 'a.html', `<nav>Menu</nav><main>${main}</main>`);
    expect(space.read(marked.path)).toMatch(/Question: 10\^6 or `x\^2`\?.*Warning.*Answer.*one two.*Footnote/s);
    const unmarked = await ingest(
      space,
      'b.html',
      `<div class="sidebar"><a href="/x">Advert</a></div><div><p>${'The story goes on, and on. '.repeat(20)}</p></div>`,
    );
    expect(space.read(unmarked.path)).toMatch(/^(?!.*Advert).*The story/s);
  });

  it('keeps Markdown and text as they are, copies the rest, and makes one file of the same content', async () => {
    const space = await Space.create();
    const inbox = new Space(tempFolder());
    const files = {
      'a.md': '---\nsource: a book # mine\n---\nWords.\n',
      'a.txt': 'Plain *text*.\n',
      'paper.pdf': '%PDF\0',
      'copy.pdf': '%PDF\0',
      'gbk.txt': Buffer.from([0xd5, 0xcb, 0xb1, 0xbe]),
    };
    for (const [name, content] of Object.entries(files)) inbox.write(name, content);
    const { status, json } = await space.cli('ingest', ...Object.keys(files).map((name) => inbox.path(name)), '--json');
    expect([status, json.items.map(({ path, created }) => `${path} ${created}`), json.problems]).toMatchObject([
      1,
      ['raw/a.md true', 'raw/a 2.md true', 'raw/paper.pdf true', 'raw/paper.pdf false'],
      [{ hint: expect.stringContaining('--charset') }],
    ]);
    expect(space.read('raw/a.md')).toMatch(/^---\nsource: a book # mine\nsource_hash: "sha256:\w{64}"\n---\nWords.\n$/);
    expect(space.read('raw/a 2.md')).toMatch(/source: a.txt\n.*\n---\n\nPlain \*text\*.\n$/);
    await space.api.move({ from: 'raw/a.md', to: 'raw/renamed.md' });
    expect(await ingest(space, 'other.md', files['a.md'])).toMatchObject({ path: 'raw/renamed.md', created: false });
    expect(space.read((await ingest(space, '../../x#y.txt', files['gbk.txt'], { charset: 'gbk' })).path)).toContain(
      '账本',
    );
    expect(space.has('raw/x y.md')).toBe(true);
  });
});

it('moves the links in properties, HTML, site tags, canvases and bases, and names the files that it leaves', async () => {
  const space = await Space.create();
  const files = (name, url) => ({
    'compiled/f.md': `---\nup: '[p.md](${url.replace("'", "''")}.md)'\n---\n<a href='${url.replace("'", '%27')}.md#top'>p.md</a> {{< ref "/compiled/${name}.md" >}}\n`,
    'compiled/t.md': `+++\nup = "[[${name}]]"\n+++\n`,
    'board.canvas': `{\n\t"nodes":[{"type":"file","file":"compiled/${name}.md"},{"type":"text","text":"\\"\\u8d26\\"\\n[[${name}|p]]"}]\n}`,
    'compiled/b.base': `filters: file.hasLink("${name.includes("'") ? 'p' : name}") && file.inFolder("compiled")\n`,
  });
  for (const [path, text] of Object.entries(files('p', 'p'))) space.write(path, text);
  space.write('compiled/p.md', '# Top\n');
  space.write('README.md', '[P](compiled/p.md)\n');
  space.write('raw/pdf.md', Buffer.from('4\xb5s [[p]]\n', 'latin1'));
  const contents = () => Object.fromEntries(Object.keys(files('', '')).map((path) => [path, space.read(path)]));
  expect((await space.api.move({ from: 'compiled/p.md', to: 'compiled/q r.md' })).skipped.sort()).toEqual([
    'README.md',
    'raw/pdf.md',
  ]);
  expect(contents()).toEqual(files('q r', 'q%20r'));
  await space.api.move({ from: 'compiled/q r.md', to: 'compiled/p.md' });
  expect((await space.api.move({ from: 'compiled/p.md', to: "compiled/it's.md" })).skipped).toContain(
    'compiled/b.base',
  );
  expect(contents()).toEqual(files("it's", "it's"));
  const broken = (await space.api.lint({})).items.filter(({ code }) => code === 'broken_link');
  expect(broken.map(({ path }) => path)).toEqual(['compiled/b.base', 'raw/pdf.md']);
});

it('finds a note with stray bytes, and says where they are', async () => {
  const space = await Space.create();
  space.write('raw/timing.md', Buffer.from('# Timing\n\nThe walrus\0 clock runs at 4\xb5s.\n', 'latin1'));
  await space.sync();
  expect((await space.api.search({ text: 'walrus' })).items).toMatchObject([
    { title: 'Timing', snippet: expect.stringContaining('clock runs') },
  ]);
  expect(space.read('catalog/index.md')).toContain('clock runs');
  expect((await space.api.lint({})).items).toMatchObject([{ code: 'wrong_encoding', line: 3 }]);
});
