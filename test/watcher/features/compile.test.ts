// The loop of a knowledge base: sources come in and change, pages follow them, and the worklist says what is next.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { initWorkspace } from '../../../watcher/init/init.ts';
import { extract } from '../../../watcher/markdown/pipeline.ts';
import { pdfOf } from '../../support/pdf.ts';
import { Space, tempFolder } from '../../support/space.ts';

async function vault(notes, options = {}) {
  const space = await Space.create(options);
  for (const [path, text] of Object.entries(notes)) space.write(path, text);
  await space.sync();
  return space;
}
const ingest = (space, name, content, more = {}) =>
  space.api.ingest({ name, content: Buffer.from(content).toString('base64'), ...more });
const work = async (space, filters = {}) =>
  (await space.api.worklist(filters)).items.map(({ path, code }) => `${path} ${code}`);
const png = Buffer.from('\x89PNG\r\n\x1a\n', 'latin1');

describe('the worklist', () => {
  it('puts the most useful first, counts all, and takes filters and pages', async () => {
    const space = await vault({
      'raw/unread.md': 'Words. ![[figure.png]]\n',
      'raw/figure.png': png,
      'raw/read.md': '---\nsource: https://www.example.com/read/?utm_source=x\n---\nWords.\n',
      'compiled/Ledger.md': 'From <http://example.com/read#top>. [[Rare]] [[Popular]]\n',
      'compiled/old/ledger.md': '[[Popular]]\n',
      'compiled/Tide.md': '[[Legder]] [[2026-01-02]]\n',
      'compiled/2026-01-01.md': 'A day.\n',
    });
    const { items, counts } = await space.api.worklist({});
    expect(counts).toEqual({ uncompiled: 1, broken_link: 5, wanted_page: 4, same_title: 1 });
    expect([items[0], items[1], items[6], items.at(-1)]).toMatchObject([
      { path: 'raw/unread.md', code: 'uncompiled' },
      { path: 'compiled/Tide.md', message: expect.stringContaining('The nearest is compiled/Ledger.md') },
      { code: 'wanted_page', wanted_by: 2 },
      {
        path: 'compiled/old/ledger.md',
        remedy: { command: ['mv', 'compiled/old/ledger.md', 'compiled/Ledger.md', '--merge'] },
      },
    ]);
    expect(items.filter(({ nearest }) => nearest)).toHaveLength(1);
    expect(await work(space, { path: 'compiled/old', code: 'broken_link' })).toEqual([
      'compiled/old/ledger.md broken_link',
    ]);
    expect(await space.api.worklist({ limit: 4, cursor: '8' })).toEqual({ counts, items: items.slice(8), next: null });
    expect(space.read('catalog/index.md')).toMatch(/### Compiled\n\n- \[read\]/);
    const { stdout, status } = await space.cli(
      'lint',
      '--path',
      '*/T*',
      '--layer',
      'compiled',
      '--code',
      'broken_link',
    );
    expect([status, stdout.split('\n')[0]]).toEqual([1, '2 broken_link']);
  });

  it.each(['commit', 'snapshot'])(
    'has a page behind each new version of a source, until that one is reviewed (%s)',
    async (mode) => {
      const space = await vault({}, { mode });
      const clip = (name, size) =>
        ingest(space, `${name} ${size}.txt`, `The ${name} is ${size} metres long.\n`, {
          source: `https://example.com/${name}`,
        });
      const [bridge, tunnel] = [await clip('bridge', 300), await clip('tunnel', 100)];
      space.edit(bridge.path, 'title:', 'tags: [mine]\ntitle:');
      space.write(
        'compiled/Crossing.md',
        '---\nsources: ["[[bridge 300]]", https://example.com/tunnel]\n---\n300 m.\n',
      );
      expect([await clip('bridge', 450), await clip('tunnel', 200)]).toMatchObject(
        [bridge, tunnel].map(({ path }) => ({ path, created: false, updated: true })),
      );
      expect(space.read(bridge.path)).toMatch(/tags: \[mine\].*450/s);
      const stale = async () => (await space.api.worklist({ code: 'stale_source' })).items;
      expect(await stale()).toMatchObject([
        {
          source: bridge.path,
          patch: expect.stringMatching(/-The bridge is 300.*\n\+The bridge is 450/),
          message: expect.stringContaining('450 metres'),
        },
        { source: tunnel.path },
      ]);
      expect((await space.cli(...(await stale())[0].remedy.command)).stdout).toContain(`still behind ${tunnel.path}`);
      space.append('compiled/Crossing.md', 'More.\n');
      expect(await stale()).toMatchObject([
        { source: tunnel.path, patch: expect.stringContaining('+The tunnel is 200') },
      ]);
      await space.api.review({ path: 'Crossing', source: 'tunnel 100' });
      expect([await work(space), space.value('compiled/Crossing.md', 'sources_to_review')]).toEqual([[], undefined]);
    },
  );
});

describe('ingest', () => {
  it('takes no other file for a new version merely by its name, or by a source that several share', async () => {
    const space = await vault({}, { mode: 'off' });
    const paths = [];
    for (const [name, text, more] of [
      ['notes.txt', 'The bridge is 300 metres long.'],
      ['notes.txt', 'Buy milk and eggs.'],
      ['one.txt', 'A first chapter.', { source: 'a book' }],
      ['two.txt', 'Another part of it.', { source: 'a book' }],
    ])
      paths.push((await ingest(space, name, text, more)).path);
    expect(paths).toEqual(['raw/notes.md', 'raw/notes 2.md', 'raw/one.md', 'raw/two.md']);
    expect(await ingest(space, 'notes.txt', 'The bridge is 450 metres long.')).toMatchObject({
      path: 'raw/notes.md',
      updated: true,
      kept_at: expect.any(String),
    });
  });

  it.each([[[]], [['--source', 'https://example.com/docs']]])(
    'keeps the namesakes in a folder apart (%j)',
    async (flags) => {
      const space = await vault({}, { mode: 'off' });
      const inbox = new Space(tempFolder());
      const names = ['README.md', 'README.txt', 'a/README.md', 'b/README.md'];
      const notes = ['README.md', 'README 2.md', 'a/README.md', 'b/README.md'].map((name) => `raw/${name}`);
      for (const version of ['first', 'second']) {
        for (const name of names)
          inbox.write(name, `Run the tests before you send a change. The ${version} of ${name}\n`);
        const { json } = await space.cli('ingest', inbox.root, ...flags, '--json');
        expect(json.items.map(({ path }) => path)).toEqual(notes);
      }
    },
  );

  it('knows a new version without being told its address again, and that of a PDF with an empty page', async () => {
    const space = await vault({}, { mode: 'off' });
    const source = 'https://example.com/tides';
    const pdf = (times) => pdfOf([[`The tide comes into the harbour ${times} a day.`], []]);
    await ingest(space, 'tides.pdf', pdf('once'), { source });
    expect(await ingest(space, 'tides.pdf', pdf('twice'))).toMatchObject({ note: 'raw/tides.md', updated: true });
    expect(space.value('raw/tides.md', 'source')).toContain(source);
    await ingest(space, 'waves.pdf', pdfOf([['They break.']]));
    const { items } = await space.api.context({ text: 'waves' });
    expect(items.map(({ heading }) => heading)).toEqual(['Page 1']);
    await expect(space.api.readNote({ path: 'tides.pdf' })).rejects.toMatchObject({
      remedy: { command: ['read', 'raw/tides.md'] },
    });
  });

  it('corrects a note when it is given another charset or source', async () => {
    const space = await vault({});
    const gbk = Buffer.from([0xd5, 0xcb, 0xb1, 0xbe]);
    const { path } = await ingest(space, 'a.txt', gbk, { charset: 'big5', source: 'a letter' });
    expect(await ingest(space, 'a.txt', gbk, { charset: 'gbk' })).toMatchObject({ path, updated: true });
    space.append(path, '\nMy remark.\n');
    expect(await ingest(space, 'a.txt', gbk, { charset: 'gbk' })).toMatchObject({ updated: false });
    await ingest(space, 'a.txt', gbk, { source: 'a card' });
    expect([space.read(path), readdirSync(space.path('raw'))]).toEqual([
      expect.stringMatching(/source: a card.*账本\nMy remark/s),
      ['a.md'],
    ]);
  });

  it('takes a folder, with the text of its PDFs and the pictures of its pages, and says what has no text', async () => {
    const space = await vault({});
    const inbox = new Space(tempFolder());
    const files = {
      'papers/tides.pdf': pdfOf([['# Tides rise', 'twice a day.'], [], ['账本在这里']]),
      'papers/scan.pdf': pdfOf([[]]),
      'papers/locked.pdf': pdfOf([['Secret']], { isLocked: true }),
      '网页.html':
        '<main><p>Words.</p><img alt="A" src="./%E7%BD%91%E9%A1%B5_files/640"><img src="../outside.png"></main>',
      '网页_files/640': png,
      'app.html': '<div id="root"></div><script>draw()</script>',
      '.DS_Store': '',
    };
    for (const [name, content] of Object.entries({ ...files, '../outside.png': Buffer.concat([png, png]) }))
      inbox.write(`in/${name}`, content);
    const { status, json } = await space.cli('ingest', inbox.path('in'), '--to', 'new', '--json');
    expect([status, json.items]).toMatchObject([
      0,
      [
        { path: 'raw/new/app.md', remark: expect.stringContaining('no text') },
        { path: 'raw/new/papers/locked.pdf', remark: expect.stringContaining('password') },
        { path: 'raw/new/papers/scan.pdf', remark: expect.stringContaining('scan') },
        { path: 'raw/new/papers/tides.pdf', note: 'raw/new/papers/tides.md', remark: 'There is no text on page 2.' },
        { path: 'raw/new/网页.md' },
      ],
    ]);
    expect(space.read('raw/new/papers/tides.md')).toMatch(
      /## Page 1\n\n\\# Tides rise\ntwice a day.\n\n## Page 3\n\n账本在这里\n$/,
    );
    expect((await space.api.search({ text: '账本' })).items).toMatchObject([{ heading: 'Page 3' }]);
    expect([space.read('raw/new/app.html'), readdirSync(space.path('raw/new/网页_files')).length]).toEqual([
      files['app.html'],
      1,
    ]);
    space.write('compiled/Tide.md', '[[tides.pdf]]\n');
    expect(await work(space)).toEqual(
      ['app', 'papers/locked', 'papers/scan', '网页'].map((name) => `raw/new/${name}.md uncompiled`),
    );
    expect(await ingest(space, 'again.pdf', files['papers/tides.pdf'])).toMatchObject({
      path: 'raw/new/papers/tides.pdf',
      created: false,
      updated: false,
    });
    for (const to of ['compiled', '../out'])
      await expect(ingest(space, 'x.txt', 'X', { to })).rejects.toMatchObject({ code: 'forbidden' });
  });

  it('and new let no note capture the links to another', async () => {
    const space = await vault({
      'compiled/deep/Bridge.md': 'A page.\n',
      'compiled/deep/Plan.md': 'A page.\n',
      'compiled/a.md': '[[Bridge]] [[plan|it]]\n',
      'raw/b.md': '[[Bridge]]\n',
      'tasks/c.md': '[[Plan]]\n',
    });
    await ingest(space, 'Bridge.txt', 'A source.');
    await space.api.createFile({ type: 'task', title: 'Plan' });
    const targets = await Promise.all(
      ['compiled/a.md', 'raw/b.md', 'tasks/c.md'].map((path) => space.api.links({ path })),
    );
    expect(targets.flatMap(({ outgoing }) => outgoing.map(({ path }) => path))).toEqual(
      ['Bridge', 'Plan', 'Bridge', 'Plan'].map((name) => `compiled/deep/${name}.md`),
    );
  });
});

it('folds one page into another, with its links, its names and every word', async () => {
  const space = await vault({
    'compiled/Moon.md': '---\ntags: [sky]\nrating: 5 # mine\n---\n# Moon\n\nIt shines.[^1]\n\n[^1]: Ours.\n'.replaceAll(
      '\n',
      '\r\n',
    ),
    'compiled/old/Luna.md':
      '---\naliases: [Selene]\ntags: [myth]\nrating: 3\nby: { name: Kim }\n---\n# The goddess\n\nSee [a](../a.md).[^1]\n\n### Cult\n\n[^1]: Theirs.\n',
    'compiled/a.md': '[[Luna#Cult]] [l](old/Luna.md)\n',
  });
  const [from, to] = ['compiled/old/Luna.md', 'compiled/Moon.md'];
  const { remedy } = await space.api.move({ from, to }).catch((problem) => problem);
  expect((await space.cli(...remedy.command)).stdout).toMatch(/^Merged/);
  expect(space.read(to).split('\r\n')).toEqual([
    ...[
      '---',
      'tags: [sky, myth]',
      'rating: 5 # mine',
      'aliases: [Selene, Luna, The goddess]',
      'by: { name: Kim }',
      '---',
    ],
    ...['# Moon', '', 'It shines.[^1]', '', '[^1]: Ours.', '', '## The goddess', '', '```yaml', 'rating: 3', '```', ''],
    ...['See [a](./a.md).[^1-Luna]', '', '### Cult', '', '[^1-Luna]: Theirs.', ''],
  ]);
  expect([
    space.read('compiled/a.md'),
    space.has(from),
    (await space.api.lint({})).items,
    space.git('status', '--porcelain'),
  ]).toEqual(['[[Moon#Cult]] [l](Moon.md)\n', false, [], '']);
  await space.task();
  await expect(space.api.move({ from: 'tasks/a.md', to, merge: true })).rejects.toMatchObject({
    code: 'invalid_value',
  });
});

it('lets a proposal capture no link, and takes only its own edits for bringing a page up to date', async () => {
  const space = await vault({
    'raw/Bridge.md': '# Span\n',
    'raw/Old.md': 'Old.\n',
    'compiled/other.md': '[[Bridge#Span]] [[Old]]\n',
    'compiled/edited.md': '[[Bridge]]\n\nOne.\n',
  });
  space.append('raw/Bridge.md', 'More.\n');
  await space.sync();
  const changes = [
    { op: 'write', path: 'compiled/Bridge.md', text: 'From [[raw/Bridge]].\n' },
    { op: 'edit', path: 'compiled/edited.md', old: 'One.', text: 'See [[Bridge]].' },
    { op: 'move', path: 'raw/Old.md', to: 'compiled/Old.md' },
  ];
  const { id } = await space.api.propose({ goal: 'Compile', rationale: 'It is due', changes });
  expect(await space.cli('proposal', 'accept', id, '--actor', 'checker')).toMatchObject({ status: 0 });
  expect([space.read('compiled/other.md'), space.read('compiled/edited.md'), await work(space)]).toEqual([
    '[[raw/Bridge#Span]] [[Old]]\n',
    '[[raw/Bridge]]\n\nSee [[Bridge]].\n',
    ['compiled/other.md stale_source'],
  ]);
});

it('keeps what the reference links of a merged page mean, and what it is behind', async () => {
  const space = await vault({
    'raw/a.md': '---\nsource: https://example.com/a\n---\nOne.\n',
    'compiled/Cafe\u0301.md': '[[a]] [it][1], [1] and `x[1]`.\n\n[1]: https://two.example\n',
    'compiled/toml.md': '+++\ntitle = "T"\n+++\n[[a]]\n',
  });
  space.append('raw/a.md', 'Two.\n');
  await space.sync();
  space.write('compiled/Bar.md', '[1]: https://one.example\n\n```\ncode');
  const merge = () => space.api.move({ from: 'compiled/Caf\u00e9.md', to: 'compiled/Bar.md', merge: true });
  await expect(merge()).rejects.toThrow('inside a block of code');
  space.append('compiled/Bar.md', '\n```');
  await merge();
  expect(space.read('compiled/Bar.md')).toMatch(
    /\[it\]\[(1-Caf.*?)\], \[1\]\[\1\] and `x\[1\]`.\n\n\[\1\]: https:..two/,
  );
  const review = (path) => space.api.review({ path, source: 'https://www.example.com/a/' });
  expect(await review('Bar')).toMatchObject({ source: 'raw/a.md', left: [] });
  await expect(review('toml')).rejects.toThrow('not YAML');
});

it('says what each commit changed, and when a text came and went, across a rename', async () => {
  const space = await vault({ 'raw/a.md': 'One.\nTwo.\nThree.\n' });
  for (const change of [
    () => space.append('raw/a.md', 'A 账本\nwalrus.\n'),
    () => space.move('raw/a.md', 'raw/b.md'),
    () => space.edit('raw/b.md', 'walrus', 'seal'),
  ]) {
    change();
    await space.sync();
  }
  const history = (input) => space.api.history({ path: 'raw/b.md', ...input });
  expect((await history({ find: '账本 WALRUS' })).items).toMatchObject([
    { path: 'raw/b.md', found: -1 },
    { path: 'raw/a.md', found: 1 },
  ]);
  const first = await history({ find: 'walrus', patch: true, limit: 1 });
  expect([first.items[0].patch, (await history({ find: 'walrus', cursor: first.next })).items.length]).toEqual([
    '@@ -3,3 +3,3 @@\n Three.\n A 账本\n-walrus.\n+seal.\n',
    1,
  ]);
});

it('joins notes, links, tags and boxes with records in SQL, and follows every save', async () => {
  const space = await vault({
    'compiled/Film.md': '---\nrating: 7\nby: "[[Kim]]"\nseen: 2026-01-02\n---\n#Art [[Film]]\n[[a]]\n',
  });
  await space.task('tasks/a.md', '', '## Steps\n\n- [x] One\n  1. [/] Two\n\n```\n- [ ] No\n```\n');
  const rows = async (sql, client = space.api) => (await client.query({ sql })).rows.map(Object.values);
  expect(
    await rows(
      "SELECT path, frontmatter, tag FROM notes JOIN note_tags USING (path) WHERE frontmatter ->> 'rating' > 6",
    ),
  ).toEqual([['compiled/Film.md', '{"rating":7,"by":"[[Kim]]","seen":"2026-01-02"}', 'art']]);
  expect(
    await rows('SELECT status, text, checked, heading FROM checkboxes JOIN records USING (path) ORDER BY line'),
  ).toEqual([
    ['pending', 'One', 1, 'Steps'],
    ['pending', 'Two', 0, 'Steps'],
  ]);
  space.write('compiled/Kim.md', 'A person.\n');
  expect(await rows("SELECT target, line FROM note_links WHERE source = 'compiled/Film.md' ORDER BY line")).toEqual([
    ['compiled/Kim.md', 3],
    ['compiled/Film.md', 6],
    ['tasks/a.md', 7],
  ]);
  await expect(rows('DELETE FROM notes')).rejects.toMatchObject({ code: 'forbidden' });
  const { api: alone } = space.clone();
  expect(await rows("SELECT count(*) FROM notes WHERE layer = 'compiled'", alone)).toEqual([[1]]);
  await expect(rows('SELECT 1 FROM notes JOIN records USING (path)', alone)).rejects.toMatchObject({
    code: 'no_ledger',
  });
});

it("keeps an Obsidian vault's templates searchable, and its graph free of the catalog", async () => {
  const space = new Space(join(tempFolder(), 'vault'));
  space.write('.obsidian/templates.json', '{"folder": "Meta/Forms"}');
  space.write('Meta/Forms/Book.md', '---\ncreated: {{date}}\ntags: [form]\n---\nWalrus [[{{title}}]] [[Sea]]\n');
  space.write('Sea.md', 'Salt water.\n');
  await initWorkspace(space.root);
  await space.sync();
  const catalog = space.read('catalog/index.md');
  expect([catalog.split('\n').slice(-2), extract(catalog).links]).toEqual([
    ['- Sea `Sea.md`: Salt water. (0 backlinks)', ''],
    [],
  ]);
  expect([(await space.api.lint({})).items, (await space.api.search({ text: 'walrus' })).items]).toMatchObject([
    [],
    [{ layer: 'templates' }],
  ]);
  expect([space.git('ls-files', 'Meta'), JSON.stringify((await space.api.page({})).body)]).toEqual([
    'Meta/Forms/Book.md',
    expect.stringContaining('"dataPath":"Sea.md"'),
  ]);
});

it.each([
  '[![Build](https://a.example/b.svg)](https://a.example) [Docs](https://a.example/d)',
  '**A heading in bold**',
  '<p align="center"><img src="a.png"></p>',
  'title: Stray\ntags: keys',
  '<% tp.date.now() %> {{title}}',
  '[TOC]',
  "import Tabs from '@theme/Tabs';",
  '##Squeezed',
])('takes %j for no summary', (lead) => {
  expect(extract(`${lead}\n\nThe ==real== words.\n`).summary).toBe('The real words.');
});
