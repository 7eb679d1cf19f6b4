import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { openDocument } from '../../../watcher/formats/formats.ts';
import { frontmatter } from '../../../watcher/formats/frontmatter.ts';

const framed = (yaml) => `---\n${yaml}---\nBody\n`;
const splice = (text, patch) => frontmatter.splice(text, new Map(Object.entries(patch)));
const raw = (yaml, key = 'k') => frontmatter.read(framed(yaml)).cell(key)?.raw;

describe('reading', () => {
  it.each([
    ['k: 007\n', '007'],
    ['K: "v" # c\n', 'v'],
    ['"k": v\n', 'v'],
    ['k:\n', null],
    ['k:\n- a\n- b\n', ['a', 'b']],
    ['k:\n  - a\n\n  # c\n  - "b"\n', ['a', 'b']],
    ['k: [\n  a,\n]\nz: 1\n', ['a']],
    ['k: [[Other, task#x]]\n', '[[Other, task#x]]'],
    ['k: [[[A]], [[B|b]]]\n', ['[[A]]', '[[B|b]]']],
    ['k:\n  - [[A]]\n', ['[[A]]']],
    ['a: &x v\nk: *x\n', 'v'],
    ['k: >-\n  a\n  b\n', 'a b'],
    ['a: @kim\nb: A: B\nc: {{date}}\nd: "open\nk: v\n', 'v'],
    ['k: v\njust words\n', 'v'],
    ['  a: 1\n  k: v\n', 'v'],
    ['a:\n  k: nested\n', undefined],
  ])('%j', (yaml, value) => expect(raw(yaml)).toEqual(value));

  it.each([
    ['k：v\n', 2, /full-width/],
    ['a: 1\nk:v\n', 3, /no space/],
    ['k: a\nK: b\n', 3, /repeated/],
    ['<<<<<<< HEAD\nk: a\n=======\nk: b\n>>>>>>> x\n', 2, /conflict/],
    ['{"k": "v"}\n', 2, /one `key: value`/],
    [`k:\n  ${'['.repeat(101)}\n`, 2, /limit of 100/],
    [`a: &a x\nk:\n${'  - *a\n'.repeat(101)}`, 3, /100 aliases/],
    [`a: ${'x'.repeat(256 * 1024)}\n`, 1, /256 KB/],
  ])('finds fault number %#', (yaml, line, cause) => {
    expect(frontmatter.read(framed(yaml)).fault(['k'])).toMatchObject({ line, message: expect.stringMatching(cause) });
  });

  it('takes conflict markers in a code fence for an example, and two rules for prose', () => {
    expect(
      frontmatter.read(`${framed('k: v\n')}\`\`\`\n<<<<<<< a\n=======\n>>>>>>> b\n\`\`\`\n`).fault(['k']),
    ).toBeUndefined();
    expect(splice('---\nJust prose\n---\n', { k: 'v' })).toBe('---\nk: v\n---\n---\nJust prose\n---\n');
    expect(frontmatter.read('---\nk: v\n\nBody\n').fault(['k']).message).toMatch(/never closed/);
  });
});

describe('splicing', () => {
  it.each([
    ['k: "a"   # c\n', 'b', 'k: "b"   # c\n'],
    ["K:   'a'\n", "it's", "K:   'it''s'\n"],
    ['k: &x a\nz: *x\n', 'b', 'k: &x b\nz: *x\n'],
    ['k:\nz: 1\n', 'b', 'k: b\nz: 1\n'],
    ['k: # c\n', 'b', 'k: b # c\n'],
    ['k: [a]\n', 'b', 'k: [b]\n'],
    ['k: |\n  a\n  b\nz: 1\n', 'c', 'k: c\nz: 1\n'],
    ["k: ['a',b]\n", ['a', 'c'], "k: ['a', c]\n"],
    ['k:\n  - "a" # one\n  - b # two\nz: 1\n', ['a', 'c'], 'k:\n  - "a" # one\n  - c\n# two\nz: 1\n'],
    ['k: a # why\nz: 1\n', null, '# why\nz: 1\n'],
    ['k: "a # b"\nz: 1\n', null, 'z: 1\n'],
    ['a: 1\nledger_id: x\n', 'no', 'a: 1\nk: "no"\nledger_id: x\n'],
    ['k: @kim\n', 'a: b\n---', 'k: "a: b\\n---"\n'],
  ])('%j with %j', (yaml, value, result) => expect(splice(framed(yaml), { k: value })).toBe(framed(result)));

  const text = fc
    .string({
      unit: fc.oneof(
        fc.constantFrom(...'a 0:#"\'[]{},-&*!|>%@`\\\n\t\r中😀\u2028\u0085'),
        fc.string({ unit: 'grapheme', minLength: 1, maxLength: 1 }),
      ),
      minLength: 1,
    })
    .map((value) => value.trim())
    .filter((value) => value !== '');
  const word = fc.oneof(text, fc.constantFrom('no', 'null', '007', '1e3', '~', '1:30', '[[A]]', '---'));
  const value = fc.oneof(word, fc.integer(), fc.boolean(), fc.array(word, { minLength: 1, maxLength: 4 }));
  const neighbours = fc.shuffledSubarray([
    '# a comment\n',
    '\n',
    'a: &anchor   007\n',
    "b: 'no'   # trailing\n",
    'c: |\n  k: inside\n\n  # not a comment\n',
    'd:\n- 2026-01-01\n-   x\n',
    'e: {x: 1,   y: [2]}\n',
    `f: ${'long '.repeat(40)}end\n`,
    '标题: 账本 😀\n',
  ]);
  const old = fc.constantFrom(
    '',
    'k: old\n',
    'k:\n',
    'k: "old"\n',
    "k: 'old'\n",
    'k: [old, older]\n',
    'k:\n  - old\n  - older\n',
    'k: >\n  old\n',
  );
  const forms = {
    plain: (source) => Buffer.from(source),
    crlf: (source) => Buffer.from(source.replaceAll('\n', '\r\n')),
    bom: (source) => Buffer.from(`\ufeff${source}`),
    utf16: (source) => Buffer.from(`\ufeff${source}`, 'utf16le'),
    utf16be: (source) => Buffer.from(`\ufeff${source}`, 'utf16le').swap16(),
  };

  it('writes a value that any YAML reader gets back, and leaves every other byte', () => {
    fc.assert(
      fc.property(
        neighbours,
        fc.nat(),
        old,
        value,
        fc.constantFrom(...Object.values(forms)),
        (lines, at, entry, next, form) => {
          const split = entry === '' ? lines.length : at % (lines.length + 1);
          const [before, after] = [
            `\n---\n${lines.slice(0, split).join('')}`,
            `${lines.slice(split).join('')}---\nk: body`,
          ];
          const result = splice(before + entry + after, { k: next });
          expect([result.slice(0, before.length), result.slice(-after.length)]).toEqual([before, after]);
          const quotesKept = typeof next !== 'string' || !/^\d{4}-/.test(next);
          for (const version of ['1.1', '1.2']) {
            const read = parse(result.slice('\n---\n'.length, -'---\nk: body'.length), { version }).k;
            if (quotesKept) expect([read].flat()).toEqual([next].flat());
          }
          expect(openDocument('a.md', form(before + entry + after)).patched(new Map([['k', next]]))).toEqual(
            form(result),
          );
        },
      ),
      { numRuns: 1500 },
    );
  });
});

describe('fuzzing', () => {
  const exercise = (bytes) => {
    const document = openDocument('a.md', bytes);
    if ('code' in document) return expect(document.message).toMatch(/UTF-8/);
    if (document.reading.fault(['k', 'z'])) return expect(document.reading.fault(['k', 'z']).line).toBeGreaterThan(0);
    const patched = attempt(() =>
      document.patched(
        new Map([
          ['k', ['x', 'y']],
          ['z', null],
          ['do', null],
          ['ledger_rev', 2],
        ]),
      ),
    );
    if (patched instanceof Problem) return expect(patched.code).toBe('unreadable');
    return expect(openDocument('a.md', patched).reading.stamp.rev).toBe('2');
  };

  it('reads and splices any text, or says why not', () => {
    const piece = fc.constantFrom(
      ...[
        '---\n',
        'k:',
        'z:',
        'do: ',
        ' ',
        '  ',
        '\n',
        '\r',
        '\t',
        '- ',
        'a',
        '[',
        ']',
        '[[',
        ']]',
        '{',
        '}',
        '"',
        "'",
        '#',
        '&a ',
        '*a',
        '|',
        '>',
        '!!x ',
        '? ',
        ':',
        '：',
        ',',
        '...\n',
        '\ufeff',
      ],
    );
    fc.assert(
      fc.property(
        fc.array(piece, { maxLength: 30 }),
        (parts) => void exercise(Buffer.from(`---\n${parts.join('')}\n---\n`)),
      ),
      { numRuns: 5000 },
    );
    fc.assert(
      fc.property(fc.uint8Array(), (bytes) => void exercise(Buffer.from(bytes))),
      { numRuns: 500 },
    );
  });

  it.each(['[', '[[a', '- ', ' ', 'a', '"', '\n', 'a: b\n', '\n  - a', '*a ', ': ', '#', '\n  a:'])(
    'gets through 60 KB of %j',
    (unit) => {
      const filler = unit.repeat(60_000 / unit.length);
      for (const source of [
        `---\nk: ${filler}x\n---\n`,
        `---\nk:${filler}\n---\n`,
        `---\n${filler}\n---\n`,
        `---\n${filler}`,
        `# ${filler}x`,
      ])
        exercise(Buffer.from(source));
    },
  );
});
