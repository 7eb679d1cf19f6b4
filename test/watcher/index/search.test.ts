import fc from 'fast-check';
import { encode } from 'gpt-tokenizer';
import { describe, expect, it } from 'vitest';
import { tokensIn } from '../../../schemas/model/tokens.ts';
import { passagesOf } from '../../../watcher/markdown/passages.ts';
import { sectionsOf } from '../../../watcher/markdown/sections.ts';
import { Space } from '../../support/space.ts';

const filler = (count) => Array.from({ length: count }, (_, n) => `Remark ${n} is about nothing much.`).join('\n\n');
const tides = `---\ntags: [sea]\n---\n# Tides\n\n${filler(30)}\n\n## Causes\n\nThe moon pulls the oceans, and so the tides rise. ^pull\n\n### Spring tides\n\nThey follow a full moon.\n\n## Uses\n\nMills ran on them.\n`;

async function vault(more = {}) {
  const space = await Space.create();
  const notes = {
    'compiled/Tides.md': tides,
    'raw/scattered.md': `# Odds\n\nAn ocean liner.\n\n${filler(30)}\n\nA moon rocket.\n\n${filler(30)}\n\nPulling teeth.\n`,
    'raw/ledger.md': '# 账本\n\n我们把账本迁进了SQLite里，因为文件保护不了事实。\n',
    'raw/general.md': '# Generals\n\nThe hopper studies flying.\n',
    ...more,
  };
  space.remove('AGENTS.md');
  for (const [path, text] of Object.entries(notes)) space.write(path, text);
  await space.sync();
  return space;
}
const pathsOf = (hits) => hits.map(({ path }) => path);

describe('a question', () => {
  it('finds by stems the note whose words stand together, and shows that passage', async () => {
    const { api } = await vault();
    const { items, nearest } = await api.search({ text: 'Why is the ocean pulled by the moon?' });
    expect([items, pathsOf(nearest)]).toEqual([[], ['compiled/Tides.md', 'raw/scattered.md']]);
    const [{ heading, line, snippet, matches }] = nearest;
    expect([heading, tides.split('\n')[line - 1]]).toEqual(['Causes', expect.stringContaining('The moon pulls')]);
    expect(matches.slice(0, 3).map((span) => snippet.slice(...span))).toEqual(['moon', 'pulls', 'oceans']);

    const near = async (text, filters = {}) => pathsOf((await api.search({ text, ...filters })).nearest);
    expect(await near('为什么要迁移账本')).toEqual(['raw/ledger.md']);
    expect([await near('study'), await near('flies'), await near('hope'), await near('what is the')]).toEqual([
      ['raw/general.md'],
      ['raw/general.md'],
      [],
      [],
    ]);
    expect(await near('moon walrus', { layer: 'raw' })).toEqual(['raw/scattered.md']);
  });

  it('only fills the first page, and repeats no item', async () => {
    const { api } = await vault();
    const pages = await Promise.all(
      [{ limit: 5 }, { limit: 1 }, { cursor: '1' }].map((page) => api.search({ text: 'moon oceans', ...page })),
    );
    expect(pages.map(({ items, nearest }) => [pathsOf(items), pathsOf(nearest)])).toEqual([
      [['compiled/Tides.md'], ['raw/scattered.md']],
      [['compiled/Tides.md'], []],
      [[], []],
    ]);
  });

  it('never shows a stamp, and is one list for people', async () => {
    const space = await vault();
    await space.task();
    const [hit] = (await space.api.search({ text: 'pending' })).items;
    expect([hit.snippet, (await space.api.search({ text: 'ledger_rev', path: 'tasks' })).nearest]).toEqual([
      'status: pending',
      [],
    ]);
    expect((await space.cli('search', 'moon', 'oceans')).stdout).toMatch(
      /^Tides › Causes {2}compiled\/Tides.md:68\n.*\nOdds /,
    );
  });
});

describe('context', () => {
  it('gives whole lines to cite, the compiled page before its source, and nothing twice', async () => {
    const sentence = 'Walruses dig clams out of the sea bed with their whiskers and lips.';
    const space = await vault({
      'raw/walrus.md': `# Walrus\n\n${sentence}\n\n## Numbers\n\nA walrus eats 4,000 clams in a day.\n`,
      'compiled/Diet.md': `# Diet\n\n${sentence} [[walrus]]\n`,
    });
    const { items, tokens } = await space.api.context({ text: 'How does a walrus find clams?' });
    expect(items.map(({ path, heading }) => `${path}#${heading}`)).toEqual([
      'compiled/Diet.md#Diet',
      'raw/walrus.md#Numbers',
    ]);
    for (const { path, line, end_line, text } of items)
      expect(
        space
          .read(path)
          .split('\n')
          .slice(line - 1, end_line)
          .join('\n'),
      ).toBe(text);
    expect(tokens).toBeLessThan(2000);
    space.edit('raw/walrus.md', sentence, 'Walruses find clams by touch.');
    expect((await space.api.context({ text: 'How does a walrus find clams?' })).items).toMatchObject([
      { path: 'raw/walrus.md' },
      { path: 'raw/walrus.md' },
      { path: 'compiled/Diet.md', stale: true },
    ]);
    for (const budget of [1, 60, 200]) {
      const within = await space.api.context({ text: 'remark about the moon', tokens: budget });
      expect(encode(within.items.map(({ text }) => text).join('\n')).length).toBeLessThanOrEqual(within.tokens);
      expect([within.tokens <= budget, within.items.length > 0]).toEqual([true, budget > 1]);
    }
  });

  it('cuts any text into passages that are small enough, and lose no word', () => {
    const piece = fc.constantFrom(
      'word ',
      'End. ',
      '\n',
      '\n\n',
      '\r\n',
      '账本。',
      '😀',
      'x'.repeat(300),
      '\n# H\nText ',
    );
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 200, size: 'max' }), (pieces) => {
        const text = pieces.join('');
        const passages = passagesOf(text, 0, 100).map(({ start, end }) => text.slice(start, end));
        expect(passages.join('').replace(/\s/g, '')).toBe(text.replace(/\s/g, ''));
        expect(passages.filter((one) => tokensIn(one) > 110 || !one.isWellFormed())).toEqual([]);
      }),
    );
  });

  it('takes underlined headings too, and none from code', () => {
    const text = 'One\n===\n\n```\n# No\n```\n\n## **Two** [[a|b]] ##\n\n- item\n---\n# Three\n';
    expect(sectionsOf(text, 0).map(({ text: words, start, end }) => [words, text.slice(start, end).length])).toEqual([
      ['One', text.indexOf('# Three')],
      ['Two b', text.indexOf('# Three') - text.indexOf('## ')],
      ['Three', 8],
    ]);
  });
});

it('reads a page, a section, a block or lines, now or at a commit', async () => {
  const space = await vault();
  const commit = space.git('rev-parse', 'HEAD');
  await space.api.move({ from: 'compiled/Tides.md', to: 'compiled/Sea.md' });
  space.edit('compiled/Sea.md', 'Mills ran', 'Turbines run');
  const read = (input) => space.api.readNote({ path: 'sea', ...input }).catch((problem) => problem);
  expect(await read({ heading: 'uses' })).toEqual({
    path: 'compiled/Sea.md',
    text: '## Uses\n\nTurbines run on them.\n',
    line: 74,
    end_line: 76,
  });
  expect(
    await Promise.all(
      [
        { path: '[[Sea#Causes#Spring tides]]' },
        { path: 'Sea#^pull' },
        { lines: '4' },
        { heading: 'Uses', at: commit },
        { at: commit },
      ].map(read),
    ),
  ).toMatchObject(
    [
      '### Spring tides\n\nThey follow a full moon.\n\n',
      'The moon pulls the oceans, and so the tides rise. ^pull\n',
      '# Tides\n',
      '## Uses\n\nMills ran on them.\n',
      tides,
    ].map((text) => ({ text })),
  );
  space.write('.env', 'SECRET');
  space.write('raw/a.png', Buffer.from([0x89, 0, 1]));
  expect(
    await Promise.all(
      [{ heading: 'Cause' }, { lines: '99-' }, { path: '.env' }, { path: '../x' }, { path: 'a.png' }].map(read),
    ),
  ).toMatchObject([
    { code: 'not_found', message: expect.stringContaining('Causes') },
    { code: 'invalid_value' },
    { code: 'not_found' },
    { code: 'not_found' },
    { code: 'unreadable' },
  ]);
  expect((await space.cli('read', 'Sea', '--lines', '74-76')).stdout).toBe('## Uses\n\nTurbines run on them.\n');
});
