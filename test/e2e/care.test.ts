// Backups, restoring, verifying, and what happens when the machine fails.
import { chmodSync, closeSync, openSync, readFileSync, renameSync, statSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { findBackups, listBackups, outdated } from '../../server/admin/backups.ts';
import { needsPosix } from '../support/posix.ts';
import { bin, run, until } from '../support/processes.ts';
import { Space, taskText, tempFolder } from '../support/space.ts';
import { Sqlite } from '../support/sqlite.mjs';

const path = 'tasks/a.md';
const restore = (space, file) => space.cli('restore', file, '--as', 'maintainer', '--json');

function scribble(file, from = 0) {
  const fd = openSync(file, 'r+');
  writeSync(fd, Buffer.alloc(statSync(file).size - from, 0x55), 0, undefined, from);
  closeSync(fd);
}

describe.each([
  ['backup', 'copy.db'],
  ['export', 'copy.jsonl'],
])('restoring from `%s`', (command, name) => {
  it('keeps what it replaces, ends claims, reuses no revision, and leaves files that are ahead', async () => {
    const space = await Space.create();
    const [ahead, held] = [await space.task(), await space.task('tasks/b.md', 'depends_on: []\n')];
    const { token } = (await space.api.operateOnFile({ id: held.id, op: 'claim' })).claim;
    await space.start();
    const file = join(tempFolder(), name);
    expect((await space.cli(command, file)).status).toBe(0);
    const events = await space.events();
    await space.cli('claim', ahead.id);
    const text = space.read(path);

    expect((await space.cli('restore', file, '--json')).json.code).toBe('forbidden');
    const { json } = await restore(space, file);
    expect(json).toMatchObject({ epoch: 2, records: 2 });
    expect((await space.events()).slice(0, events.length + 1)).toEqual([
      ...events,
      expect.objectContaining({ op: 'restore', role: 'maintainer' }),
    ]);
    await until(
      async () =>
        (await space.notices()).includes(`${path} unknown_revision`) &&
        space.value('tasks/b.md', 'status') === 'pending',
    );
    expect([space.read(path), space.value('tasks/b.md', 'ledger_rev')]).toEqual([text, '10000']);
    await expect(space.api.operate({ id: held.id, op: 'complete', token })).rejects.toMatchObject({
      code: 'not_holder',
    });

    expect((await space.cli('claim', ahead.id, '--actor', 'again', '--json')).json.rev).toBe(10_000);
    expect([
      space.value(path, 'owner'),
      space.value(path, 'ledger_notice'),
      (await space.cli('verify')).status,
    ]).toEqual(['again', undefined, 0]);
    expect((await restore(space, json.replaced)).json.epoch).toBe(3);
    expect((await space.api.getRecord({ id: ahead.id })).rev).toBe(20_000);
  });

  it('brings a fresh clone its ledger', async () => {
    const space = await Space.create();
    const record = await space.task();
    const file = join(tempFolder(), name);
    await space.cli(command, file);
    const clone = new Space(join(tempFolder(), 'clone'));
    space.git('clone', '.', clone.root);
    expect((await restore(clone, file)).json.replaced).toBeNull();
    expect([await clone.records(), (await clone.sync()).notices]).toEqual([[record], []]);
  });
});

it('refuses a copy that is cut short, altered, foreign or no ledger at all, and changes nothing', async () => {
  const [space, other] = [await Space.create(), await Space.create()];
  const record = await space.task();
  const lines = (await space.cli('export')).stdout;
  expect(
    lines
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line).kind),
  ).toEqual(['ledger', 'event', 'event', 'record', 'end']);
  const file = join(tempFolder(), 'copy');
  for (const [content, cause] of [
    [lines.replace(/.*\n$/, ''), /cut short/],
    [lines.replace('"Tester"', '"Mallory"'), /Line 3.*hash/],
    [(await other.cli('export')).stdout, /belongs to the workspace/],
    ['Dear diary', /Line 1/],
    [`SQLite format 3\0${'x'.repeat(5000)}`, /damaged/],
  ]) {
    writeFileSync(file, content);
    const { status, json } = await restore(space, file);
    expect([status, json.detail]).toEqual([1, expect.stringMatching(cause)]);
  }
  expect([await space.records(), (await space.events()).length]).toEqual([[record], 2]);
  writeFileSync(file, Buffer.from(`\ufeff${lines.replaceAll('\n', '\r\n')}`, 'utf16le'));
  expect((await restore(space, file)).status).toBe(0);
  for (const target of [path, space.place.ledgerPath])
    expect((await space.cli('backup', target, '--json')).json.code).toBe('already_exists');
});

it('backs up while operations go on', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const file = join(tempFolder(), 'copy.db');
  let status = null;
  space.cli('backup', file).then((result) => ({ status } = result));
  while (status === null) await space.operate(id, 'set', { priority: 'low' });
  expect([status, (await restore(space, file)).status]).toEqual([0, 0]);
});

it.each([
  [
    "DROP TRIGGER events_no_update; UPDATE events SET actor = 'someone' WHERE seq = 2",
    /Event 2 does not match its hash/,
  ],
  ['DROP TRIGGER events_no_delete; DELETE FROM events WHERE seq = 3', /missing between 2 and 4/],
  ['DROP TRIGGER events_no_delete; DELETE FROM events WHERE seq = 4', /not what its events make/],
  [
    "DROP TRIGGER records_checked_update; UPDATE records SET status = 'pending', live_status = 'pending'",
    /not what its events make/,
  ],
  ['DROP TRIGGER records_no_delete; DELETE FROM records', /no record/],
  [
    "INSERT INTO ledger_rules VALUES (9, '{}'); DROP TRIGGER events_no_update; UPDATE events SET rules = 9",
    /rules in force/,
  ],
])('verify finds: %s', async (sql, symptom) => {
  const space = await Space.create();
  const { id } = await space.task();
  for (const op of ['claim', 'complete']) await space.operate(id, op);
  expect(await space.api.verify({})).toMatchObject({ ok: true, events: 4, records: 1 });
  new Sqlite(space.place.ledgerPath).exec(`PRAGMA foreign_keys = OFF; ${sql}`).close();
  expect(await space.cli('verify')).toMatchObject({ status: 1, stdout: expect.stringMatching(symptom) });
});

it('rotates backups: the newest few, then one an hour, then one a day', () => {
  const names = Array.from(
    { length: 40 * 24 * 6 },
    (_, n) => `${new Date(Date.UTC(2026, 11, 25, 23, 50) - n * 600_000).toISOString().replace(/[-:.]/g, '')}-x.db`,
  );
  const gone = new Set(outdated(names));
  const kept = names.filter((name) => !gone.has(name)).map((name) => name.slice(4, 13));
  expect([kept.length, kept[0], kept[5], kept.at(-1)]).toEqual([29, '1225T2350', '1225T2250', '1212T2350']);
});

it("keeps a copy's backups apart from the original's, which follow it when it moves", async () => {
  const original = await Space.create();
  const { id } = await original.task();
  await original.close();
  const { own } = findBackups(original.place);
  const copy = new Space(join(tempFolder(), 'copy'));
  original.copyTo(copy.root);
  for (let round = 0; round < 4; round++)
    for (const op of ['claim', 'release']) await copy.operate(id, op).then(() => copy.assembly.backUp(0));

  const moved = new Space(`${original.root}-moved`);
  renameSync(original.root, moved.root);
  const others = [{ path: findBackups(copy.place).own[0], of: copy.place.stateDir }];
  expect([own.length, findBackups(moved.place)]).toMatchObject([1, { own, others }]);
});

describe('damage', () => {
  it.each([
    ['overwritten', (file) => scribble(file)],
    ['damaged inside', (file) => scribble(file, 16_384)],
    ['emptied', (file) => writeFileSync(file, '')],
  ])('never replaces a ledger that is %s, and an automatic backup brings it back', async (_, damage) => {
    const space = await Space.create();
    const record = await space.task();
    await space.close();
    damage(space.place.ledgerPath);
    const bytes = readFileSync(space.place.ledgerPath);
    const { status, json } = await space.cli('list', '--json');
    expect([status, json.code]).toEqual([4, 'corrupt_ledger']);
    await space.cli('sync');
    expect((await space.cli('doctor')).stdout).toMatch(/problem +ledger.*backups +\S+\.db/s);
    const { replaced } = (await restore(space, listBackups(space.place.backupDir)[0])).json;
    expect([readFileSync(replaced).equals(bytes), await space.records()]).toEqual([true, [record]]);
  });

  it.each([0, 8192])('rebuilds its caches when they are damaged from byte %i', async (from) => {
    const space = await Space.create();
    await space.task();
    await space.close();
    const catalog = space.read('catalog/index.md');
    for (const name of ['mirror.db', 'index.db', 'words.db']) scribble(join(space.place.treeDir, name), from);
    space.remove('catalog/index.md');
    space.edit(path, 'pending', 'done');
    expect((await space.cli('sync', '--json')).json).toMatchObject({ graduated: 0, rejected: 1 });
    expect(space.read('catalog/index.md')).toBe(catalog);
  });
});

describe('a machine that fails', () => {
  it('with a read-only file: the operation stands, and the file follows once it can', async () => {
    const space = await Space.create();
    await space.task();
    await space.start();
    chmodSync(space.path(path), 0o444);
    expect(await space.cli('claim', path)).toMatchObject({ status: 0, stderr: expect.stringContaining('read-only') });
    expect([space.value(path, 'status'), await space.notices()]).toEqual(['pending', [`${path} unwritable`]]);
    chmodSync(space.path(path), 0o644);
    await until(async () => space.value(path, 'status') === 'running' && (await space.notices()).length === 0);
  });

  it('with no room to write: it says so, loses nothing, and goes on when there is room', async () => {
    const space = await Space.create();
    const { id } = await space.task(path, '', 'Prose. '.repeat(300_000));
    await space.close();
    const text = space.read(path);
    needsPosix();
    const cramped = (blocks, ...args) =>
      run('sh', ['-c', `ulimit -f ${blocks}; exec "$@"`, 'sh', process.execPath, bin, ...args, '--json'], {
        cwd: space.root,
      });
    const refused = await cramped(1, 'claim', id);
    expect([refused.status, refused.json.detail]).toEqual([4, expect.stringMatching(/disk.*full/)]);
    expect((await cramped(1000, 'claim', id)).json).toMatchObject({
      rev: 2,
      file_pending: expect.stringMatching(/disk.*full.*ulimit -f/),
    });
    expect(space.read(path)).toBe(text);
    expect(await space.sync()).toMatchObject({ refreshed: 1, notices: [] });
  });

  it('with a failing git: guard and catalog go on, and the commit follows by itself', async () => {
    const space = await Space.create();
    await space.task();
    const tools = new Space(tempFolder());
    needsPosix();
    const real = (await run('sh', ['-c', 'command -v git'])).stdout.trim();
    writeFileSync(
      tools.path('git'),
      `#!/bin/sh\n[ -e ${tools.path('broken')} ] && { echo 'out of order' >&2; exit 128; }\nexec ${real} "$@"\n`,
      { mode: 0o755 },
    );
    await space.start({ PATH: `${tools.root}:${process.env.PATH}` });
    tools.write('broken', '');
    space.write('tasks/b.md', taskText().replace('A task', 'Second'));
    space.edit(path, 'pending', 'done');
    await until(async () =>
      (await space.api.status({})).notices.some(({ message }) => message.includes('out of order')),
    );
    await until(
      () =>
        space.value(path, 'status') === 'pending' &&
        space.value('tasks/b.md', 'ledger_id') &&
        space.read('catalog/index.md').includes('Second'),
    );
    tools.remove('broken');
    await until(
      async () =>
        space.git('--no-optional-locks', 'status', '--porcelain') === '' &&
        !(await space.notices()).includes('. git_failed'),
    );
  });
});

it('doctor names stale locks, a synced folder and Git settings, each with its remedy', async () => {
  const space = await Space.create({ root: join(tempFolder(), 'Dropbox', 'notes') });
  space.write('.git/refs/heads/main.lock', '');
  space.git('config', 'commit.gpgsign', 'true');
  const { status, json } = await space.cli('doctor', '--json');
  expect([
    status,
    json.items.filter(({ level }) => level !== 'ok').map(({ check, remedy }) => `${check}: ${remedy}`),
  ]).toEqual([
    1,
    [/^storage: .*GRADLINE_STATE_DIR/, /^locks: .*rm .*main\.lock/, /^git: .*snapshot/, /^git: gradline setup git/].map(
      (pattern) => expect.stringMatching(pattern),
    ),
  ]);
  expect(json.items.find(({ check }) => check === 'watches').level).toBe('ok');
  expect((await (await Space.create()).cli('doctor')).status).toBe(0);
});
