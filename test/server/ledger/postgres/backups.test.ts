import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { listBackups } from '../../../../server/admin/backups.ts';
import { restore } from '../../../../server/admin/restore.ts';
import { PostgresStore } from '../../../../server/ledger/store/postgres/postgres-store.ts';
import { backUpFile } from '../../../../server/ledger/store/sqlite/copy.ts';
import { openLedger } from '../../../support/ledger.ts';
import { needsPosix } from '../../../support/posix.ts';
import { hasPooler, hasPostgres, newDatabase, pooled, sqlOn } from '../../../support/postgres.ts';
import { Daemon, onlyWaits } from '../../../support/processes.ts';
import { Space, tempFolder } from '../../../support/space.ts';
import { sqlIn } from '../../../support/stores.ts';

const maintainer = { actor: 'ann', role: 'maintainer', via: 'cli' };
const homeIn = (stateDir) => ({ stateDir, ledgerPath: join(stateDir, 'ledger.db') });

function dump(file) {
  const schema = sqlIn(file, 'SELECT type, name, sql FROM sqlite_schema ORDER BY name');
  const tables = schema.filter(({ type }) => type === 'table');
  return { schema, rows: tables.map(({ name }) => [name, sqlIn(file, `SELECT * FROM ${name} ORDER BY 1, 2`)]) };
}

it.skipIf(!hasPostgres)('takes every table of a SQLite ledger into PostgreSQL and back, and all or none', async () => {
  const folder = tempFolder();
  const [file, before, after] = ['ledger', 'before', 'after'].map((name) => join(folder, `${name}.db`));
  const { api, task, ledger, store } = await openLedger({ path: file });
  onTestFinished(() => ledger.close());
  await task({ depends_on: [(await task()).id] });
  await api.graduate({ type: 'product', path: 'compiled/entities/账本.md', title: `"\\'😀`, fields: { sku: 'A-1' } });
  await api.claimNext({}, { idempotencyKey: 'once' });
  await api.runCommands({
    commands: Array.from({ length: 600 }, (_, n) => ({
      kind: 'graduate',
      type: 'task',
      path: `tasks/n${n}.md`,
      fields: { status: 'pending' },
    })),
  });
  await backUpFile(file, before);
  const url = await newDatabase();
  const database = await PostgresStore.open(url);
  onTestFinished(() => database.close());
  expect(await database.replaceWith(store.db, new Map(), after)).toBe(false);
  await database.backUp(after);
  expect(dump(after)).toEqual(dump(before));

  // PostgreSQL cannot hold this, and finds that out when it has already emptied its tables.
  store.db.run('INSERT INTO ledger_counters VALUES (?, 1)', 'a\0');
  await expect(database.replaceWith(store.db, new Map(), join(folder, 'kept.db'))).rejects.toMatchObject({
    code: 'unavailable',
  });
  await database.backUp(after);
  expect(dump(after)).toEqual(dump(before));
  await expect(sqlOn(url, 'TRUNCATE gradline.events CASCADE')).rejects.toThrow(/allows no truncate/);
});

it.skipIf(!hasPostgres)(
  'restores over a ledger that was tampered with, keeps that, and shows no reader half of it',
  async () => {
    const [url, folder] = [await newDatabase(), tempFolder()];
    const { api, as, task, ledger, store } = await openLedger({ store: await PostgresStore.open(url) });
    onTestFinished(() => ledger.close());
    await task();
    await store.backUp(join(folder, 'sound.db'));
    await sqlOn(url, "ALTER TABLE gradline.records DISABLE TRIGGER USER; UPDATE gradline.records SET owner = 'eve'");
    const { token } = await as('ann', 'maintainer').createToken({ name: 'later', role: 'worker' });
    let restored = null;
    const counts = new Set();
    const reading = [
      () => api.listRecords({}).then(({ items }) => items),
      () => api.query({ sql: 'SELECT id FROM task' }).then(({ rows }) => rows),
    ].map(async (read) => {
      while (!restored) counts.add((await read()).length);
    });
    restored = await restore(homeIn(folder), join(folder, 'sound.db'), maintainer, store).catch((error) => error);
    await Promise.all(reading);
    expect([restored, [...counts], await api.verify({}), await ledger.grantOf(token)]).toMatchObject([
      { epoch: 2, records: 1 },
      [1],
      { ok: true },
      { name: 'later' },
    ]);
    expect(sqlIn(restored.replaced, 'SELECT owner FROM task')).toEqual([{ owner: 'eve' }]);
  },
);

it.skipIf(!hasPooler)('backs up and restores behind PgBouncer with the usual commands, proposals and all', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const url = `${pooled(await newDatabase())}?sslmode=disable`;
  const daemon = new Daemon(space.root, ['--database', url], {}, 'serve');
  onTestFinished(() => daemon.stop('SIGKILL'));
  await daemon.ready();
  const changes = [{ op: 'write', path: 'raw/a.md', text: 'Sealed' }];
  const proposal = await space.api.propose({ goal: 'Later', rationale: 'Why', changes });
  const { token } = await space.maintainer.createToken({ name: 'bo', role: 'worker' });
  const file = join(tempFolder(), 'copy.db');
  expect(await space.cli('backup', file)).toMatchObject({ status: 0, stderr: onlyWaits });
  expect(sqlIn(file, "SELECT name FROM ledger_sealed WHERE name IN ('tokens', 'claim.secret')")).toEqual([]);
  await space.operate(id, 'claim');
  const { events } = await space.api.verify({});

  await sqlOn(url, "DELETE FROM gradline.ledger_sealed WHERE text LIKE '%raw/a.md%'");
  const { json } = await space.cli('restore', file, '--as', 'maintainer', '--json');
  expect([json.epoch, sqlIn(json.replaced, 'SELECT count(*) AS n FROM events')]).toEqual([2, [{ n: events }]]);
  const served = await fetch(`${daemon.url}/v1/records/${id}`, { headers: { Authorization: `Bearer ${token}` } });
  expect((await served.json()).status).toBe('pending');
  expect([(await space.cli('proposal', 'accept', proposal.id)).status, space.read('raw/a.md')]).toEqual([0, 'Sealed']);

  needsPosix();
  expect(await daemon.stop('SIGTERM')).toBe(0);
  const [automatic] = listBackups(space.place.backupDir);
  const { hash } = await space.api.verify({});
  const elsewhere = homeIn(tempFolder());
  await restore(elsewhere, automatic, maintainer);
  expect(sqlIn(elsewhere.ledgerPath, `SELECT 1 FROM events WHERE hash = '${hash}'`)).toHaveLength(1);
});
