import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { Space, tempFolder } from '../../support/space.ts';

const endless = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)';

it('reads records, events and views, with parameters, as JSON, a table or CSV', async () => {
  const space = await Space.create();
  const { id } = await space.task('tasks/a.md', 'priority: high\n');
  expect(
    (
      await space.cli(
        'query',
        'SELECT id, priority, rev, rev FROM task WHERE rev = ? AND status = ?',
        '1',
        'pending',
        '--json',
      )
    ).json,
  ).toEqual({
    columns: ['id', 'priority', 'rev', 'rev:4'],
    rows: [{ id, priority: 'high', rev: 1, 'rev:4': 1 }],
    truncated: false,
  });
  expect(
    (
      await space.cli(
        'query',
        '/* c */ SELECT op, 9007199254740993 AS big FROM events WHERE seq = :seq',
        '--param',
        'seq=2',
      )
    ).stdout,
  ).toBe('op        big\ngraduate  9007199254740993\n');
  const cells = "'=1+1' AS \"=h\", ' @a' AS b, '-x' AS c, -5 AS d, 'a,\"b\"' AS e, 'x;=y' AS f, NULL AS g";
  expect((await space.cli('query', `SELECT ${cells}`, '--csv')).stdout).toBe(
    '\'=h,b,c,d,e,f,g\n\'=1+1,\' @a,\'-x,-5,"a,""b""","x;=y",\n',
  );
});

it('lets nothing but a read through, and has no token to give', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const { token } = (await space.api.operate({ id, op: 'claim' }, { idempotencyKey: 'replay-me' })).claim;
  const file = join(tempFolder(), 'out.db');
  const attempts = [
    'DELETE FROM ledger_replies',
    'WITH x AS (SELECT 1) DELETE FROM ledger_replies RETURNING *',
    'SELECT 1; DELETE FROM ledger_replies',
    `ATTACH '${file}' AS other`,
    `/* select */ VACUUM INTO '${file}'`,
    'PRAGMA journal_mode = DELETE',
    'EXPLAIN PRAGMA query_only = OFF',
    "SELECT load_extension('x')",
  ];
  await Promise.all(
    attempts.map((sql) => expect(space.api.query({ sql }), sql).rejects.toMatchObject({ isRefusal: true })),
  );
  const tables = (await space.api.query({ sql: "SELECT name FROM sqlite_schema WHERE type = 'table'" })).rows;
  const everything = JSON.stringify(
    await Promise.all(tables.map(({ name }) => space.api.query({ sql: `SELECT * FROM ${name}` }))),
  );
  const secrets = ['owner.token', 'worker.token', 'claim.secret'].map((name) =>
    readFileSync(join(space.place.stateDir, name), 'utf8').trim(),
  );
  expect([
    existsSync(file),
    everything.includes('fingerprint'),
    [token, 'replay-me', ...secrets].filter((secret) => everything.includes(secret)),
  ]).toEqual([false, true, []]);
});

it('kills a runaway query while other requests go on', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  let problem = null;
  space.api.query({ sql: `${endless} SELECT count(*) FROM n` }).catch((error) => {
    problem = error;
  });
  let served = 0;
  for (; problem === null; served++) await space.operate(id, 'set', { priority: 'low' });
  expect([problem.code, served > 10]).toEqual(['query_timeout', true]);
});

it('bounds rows, bytes and memory', async () => {
  const { api } = await Space.create();
  expect(await api.query({ sql: `${endless} SELECT i FROM n` })).toMatchObject({
    rows: { length: 10_000 },
    truncated: true,
  });
  expect(await api.query({ sql: `${endless} SELECT printf('%.*c', 1000000, 'x') AS x FROM n` })).toMatchObject({
    rows: { length: 16 },
    truncated: true,
  });
  // On a slow machine the time limit may come first.
  await expect(api.query({ sql: `${endless} SELECT zeroblob(5000000) || i FROM n ORDER BY 1` })).rejects.toThrow(
    /limit of (256 MB|2 s)/,
  );
});
