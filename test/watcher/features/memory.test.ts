import { appendFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { draftMemory } from '../../../watcher/features/memory/batch.ts';
import { addTranscripts } from '../../../watcher/features/memory/transcript-files.ts';
import { hasModes } from '../../support/disk.ts';
import { gradline, onlyWaits } from '../../support/processes.ts';
import { Space, tempFolder } from '../../support/space.ts';

const path = 'memory/MEMORY.md';
const add = (text, section = undefined) => ({ op: 'add', text, section });
const remove = (old) => ({ op: 'remove', old });
const replace = (old, text) => ({ op: 'replace', old, text });

describe('a batch', () => {
  const memory =
    '# Memory\n\nBy hand, 3/4/2026.\n\n* Use pnpm\n* Use pnpm workspaces\n  - nested\n\n## 人\n\n1. 小王喜欢简短\n\n```\n- not an entry\n```\n';
  const policy = { budget: 200, tags: ['build'], dated: false };
  const draft = (ops, text = memory, changes = {}) =>
    draftMemory(text, ops, '# Rules\n\n- Never push\n  to main.\n', { ...policy, ...changes });

  it.each([
    [[remove('use PNPM')], memory.replace('* Use pnpm\n', '')],
    [[remove('nested')], memory.replace('  - nested\n', '')],
    [[replace('workspaces', 'PyCharm 2024.1.2')], memory.replace('Use pnpm workspaces', 'PyCharm 2024.1.2')],
    [[replace('简短', '- 小王要\n# 细节')], memory.replace('小王喜欢简短', '小王要 # 细节')],
    [[add('2026-12-25: #build/ci is slow')], memory.replace('简短\n', '简短\n2. 2026-12-25: #build/ci is slow\n')],
    [[add('A', '# memory'), add('B', 'New')], `${memory.replace('nested\n', 'nested\n* A\n')}\n## New\n\n- B\n`],
    [[add('v2024.13.1 of `2026/1/2`, May 2026'), remove('v2024')], memory],
  ])('changes only its own entries: %j', (ops, expected) => {
    expect(draft(ops)).toBe(expected);
    expect(draft(ops, memory.replaceAll('\n', '\r\n'))).toBe(expected.replaceAll('\n', '\r\n'));
  });

  it.each([
    [[add('use  pnpm.')], 'already_exists', /already has/],
    [[add('New'), add('new')], 'already_exists', /already has/],
    [[add('Never push to main')], 'already_exists', /AGENTS.md/],
    [[remove('workspaces')], 'invalid_value', /entries below it/],
    [[remove('not an entry')], 'not_found', /Item 1/],
    [[add('Fine'), remove('pnp')], 'ambiguous_ref', /Item 2.*2 entries/],
    [[add('Due 2026/12/25')], 'invalid_value', /YYYY-MM-DD/],
    [[add('Due 25 Dec 2026')], 'invalid_value', /YYYY-MM-DD/],
    [[add('在2026年12月25日')], 'invalid_value', /YYYY-MM-DD/],
    [[add('Due 2026-02-30')], 'invalid_value', /YYYY-MM-DD/],
    [[add('Slow #biuld')], 'invalid_value', /Did you mean build/],
    [[add('x'.repeat(100))], 'over_budget', /over its budget of 200/],
  ])('is refused: %j', (ops, code, message) => {
    expect(() => draft(ops)).toThrow(expect.objectContaining({ code, message: expect.stringMatching(message) }));
  });

  it('is judged on its end result, and may shrink a file that is over budget', () => {
    expect(draft([add('x'.repeat(100)), remove('nested'), remove('workspaces')])).toContain('xxx');
    expect(draft([remove('简短')], memory, { budget: 10 })).not.toContain('简短');
    expect(() => draft([add('Undated')], memory, { dated: true })).toThrow(/no date/);
    expect(draft([add('b'), remove('a')], '- a')).toBe('- b');
  });
});

it('keeps the encoding, lists the entries to merge, and changes nothing when it refuses', async () => {
  const space = await Space.create({ config: (text) => `${text}memory: { budget: 40 }\n` });
  const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
  space.write(path, utf16('- 短\r\n- a longer entry\r\n'));
  const apply = (input) => gradline(space.root, ['memory', 'apply'], { input });
  const refused = await apply(JSON.stringify([add('ok'), add('x'.repeat(30))]));
  expect([refused.status, refused.stderr]).toEqual([
    1,
    expect.stringMatching(/over its budget of 40.\n {2}- a longer entry\n {2}- 短\nhint/),
  ]);
  expect((await apply(utf16('```json\n{"op": "add", "text": "新"}\n```'))).status).toBe(0);
  expect([space.bytes(path), space.git('status', '--porcelain')]).toEqual([
    utf16('- 短\r\n- a longer entry\r\n- 新\r\n'),
    '',
  ]);
  expect((await apply('[{op: add}]')).status).toBe(2);
});

it('loses nothing with 8 processes applying batches while a person appends', async () => {
  const space = await Space.create();
  space.write(path, '# Memory\n\n- first\n');
  const expected = ['- first'];
  const worker = async (_, n) => {
    for (const round of [1, 2]) {
      const ops = [add(`kept ${n}/${round}`), round === 1 ? add(`passing ${n}`) : remove(`passing ${n}`)];
      expect(await gradline(space.root, ['memory', 'apply'], { input: JSON.stringify(ops) })).toMatchObject({
        status: 0,
        stderr: onlyWaits,
      });
      space.append(path, `- typed ${n}/${round}\n`);
      expected.push(`- kept ${n}/${round}`, `- typed ${n}/${round}`);
    }
  };
  await Promise.all(Array.from({ length: 8 }, worker));
  expect(space.read(path).match(/^- .*/gm).sort()).toEqual(expected.sort());
});

describe('transcripts', () => {
  const lines = (...objects) =>
    objects.map((one) => `${typeof one === 'string' ? one : JSON.stringify(one)}\n`).join('');
  const said = (role, content) => ({ type: role, timestamp: '2026-12-25T10:00:00Z', message: { role, content } });

  it('are indexed incrementally, searched in any language, and kept out of Git and the ledger', async () => {
    const space = await Space.create();
    const folder = tempFolder();
    mkdirSync(join(folder, 'deep'));
    const [claude, plain] = [join(folder, 'deep/one.jsonl'), join(folder, 'two.jsonl')];
    writeFileSync(
      claude,
      lines(
        { type: 'summary', summary: 'Moving the ledger' },
        said('user', '把账本迁进了SQLite里, key sk-secret'),
        '{"broken',
        said('assistant', [
          { type: 'text', text: 'Running it' },
          { type: 'tool_use', name: 'Bash', input: { command: 'make migrate' } },
        ]),
        said('user', [
          {
            type: 'tool_result',
            content: [
              { type: 'text', text: 'migrate: done' },
              { type: 'image', source: { data: 'AAAA' } },
            ],
          },
        ]),
        { type: 'file-history-snapshot' },
        '42',
      ),
    );
    writeFileSync(plain, `${lines({ role: 'user', content: 'About SQLite' })}{"role": "assistant", "con`);
    const add = () => addTranscripts(space.api, [folder]);
    const found = async (text) => (await space.api.searchTranscripts({ text })).items;
    expect(await add()).toMatchObject({ files: 2, messages: 4, skipped: 3 });
    expect([(await found('sqlite')).length, await found('AAAA'), await found('" AND (')]).toEqual([2, [], []]);
    const [hit] = await found('账本');
    expect(hit).toMatchObject({
      title: 'Moving the ledger',
      source: claude,
      n: 1,
      messages: 3,
      snippet: expect.stringContaining('把账本'),
    });
    const { conversation } = hit;
    expect((await space.api.scrollTranscript({ conversation, n: 3, around: 1 })).items).toMatchObject([
      { n: 2, role: 'assistant', text: 'Running it\n[Bash] make migrate' },
      { n: 3, role: 'tool', text: 'migrate: done', at: '2026-12-25T10:00:00.000Z' },
    ]);
    const page = (await space.cli('transcript', 'read', 'one', '--limit', '2', '--json')).json;
    expect([
      page.items.length,
      (await space.api.readTranscript({ conversation, cursor: page.next })).items[0].n,
    ]).toEqual([2, 3]);

    appendFileSync(plain, 'tent": "finished later"}');
    expect(await add()).toMatchObject({ unchanged: 1, messages: 1, skipped: 0 });
    writeFileSync(claude, lines(...Array(40).fill(said('user', 'written anew'))));
    expect(await add()).toMatchObject({ unchanged: 1, messages: 40 });
    expect([await found('账本'), (await found('anew'))[0].hits]).toEqual([[], 40]);

    await expect(space.as({ role: 'reader' }).searchTranscripts({ text: 'anew' })).rejects.toMatchObject({
      code: 'forbidden',
    });
    await space.sync();
    await space.close();
    const { ledgerPath, stateDir } = space.place;
    expect([
      readFileSync(ledgerPath).includes('anew'),
      space.git('status', '--porcelain', '--ignored'),
      statSync(join(stateDir, 'transcripts.db')).mode & 0o777,
    ]).toEqual([false, '', hasModes ? 0o600 : expect.any(Number)]);
  });

  it.each([
    ['a BOM and CRLF', (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
    ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['UTF-16 BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ])('are read with %s, across chunks, and past a line over the limit', async (_, encode) => {
    const space = await Space.create();
    const file = join(tempFolder(), 'a.jsonl');
    writeFileSync(
      file,
      encode(
        lines(
          said('user', `\u0a00\u4e00\u0a00 ${'word '.repeat(150_000)}`),
          said('user', 'x'.repeat(11 << 20)),
          said('user', '最后'),
        ),
      ),
    );
    expect(await addTranscripts(space.api, [file])).toMatchObject({ messages: 2, skipped: 1 });
    expect((await space.api.searchTranscripts({ text: '最后' })).items).toMatchObject([{ n: 2 }]);
  });
});
