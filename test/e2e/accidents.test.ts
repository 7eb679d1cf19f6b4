// The accidents that gradline exists to prevent.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, it } from 'vitest';
import { onlyWaits, projectRoot, run } from '../support/processes.ts';
import { Space, taskText } from '../support/space.ts';
import { Sqlite } from '../support/sqlite.mjs';

const path = 'tasks/a.md';

/** One process that runs the CLI over and over, which spares 200 start-ups. */
function setEach(space, pairs) {
  const program = readdirSync(join(projectRoot, 'dist')).find((name) => name.startsWith('program-'));
  const url = pathToFileURL(join(projectRoot, 'dist', program));
  const script = `import cli from '${url}'; for (const pair of ${JSON.stringify(pairs)}) if (await cli.main(['set', '${path}', pair])) process.exit(1);`;
  return run(process.execPath, ['--input-type=module', '-e', script], { cwd: space.root });
}

describe.each([
  ['with a watcher', (space) => space.start()],
  ['without one', () => undefined],
])('%s', (_, prepare) => {
  it('loses no change when two processes each set another field of one task 200 times', async () => {
    const space = await Space.create();
    const { id } = await space.task();
    await prepare(space);
    const priorities = Array.from({ length: 200 }, (_, n) => ['urgent', 'high', 'low'][n % 3]);
    const days = Array.from({ length: 200 }, (_, n) => new Date(Date.UTC(2027, 0, 1 + n)).toISOString().slice(0, 10));
    const results = await Promise.all([
      setEach(
        space,
        priorities.map((value) => `priority=${value}`),
      ),
      setEach(
        space,
        days.map((day) => `due=${day}`),
      ),
    ]);
    expect(results).toMatchObject([
      { status: 0, stderr: onlyWaits },
      { status: 0, stderr: onlyWaits },
    ]);

    const sets = (await space.events({ record: id })).slice(1);
    const history = (field) =>
      sets
        .filter(({ before, after }) => before.fields[field] !== after.fields[field])
        .map(({ after }) => after.fields[field]);
    expect([history('priority'), history('due')]).toEqual([priorities, days]);
    expect(['priority', 'due', 'ledger_rev'].map((key) => space.value(path, key))).toEqual([
      priorities.at(-1),
      days.at(-1),
      '401',
    ]);
  });

  it('gives a task that 16 processes claim to exactly one', async () => {
    const space = await Space.create();
    const { id } = await space.task();
    await prepare(space);
    const results = await Promise.all(
      Array.from({ length: 16 }, (_, n) => space.cli('claim', id, '--actor', `bot-${n}`, '--json')),
    );
    const [winner, ...losers] = results.sort((a, b) => a.status - b.status);
    expect(losers.map(({ status, json }) => [status, json.code])).toEqual(Array(15).fill([1, 'illegal_transition']));
    expect([winner.status, space.value(path, 'owner')]).toEqual([0, winner.json.owner]);
  });
});

it('lets `runing` in nowhere: not by file, CLI, HTTP or SQL', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const { url } = await space.start();

  space.write('tasks/b.md', taskText('runing'));
  space.edit(path, 'status: pending', 'status: runing');
  expect((await space.cli('sync', '--json')).json.notices.map(({ code }) => code)).toEqual([
    'direct_edit',
    'invalid_value',
  ]);

  for (const args of [
    ['new', 'task', 'C', 'status=runing'],
    ['set', id, 'status=runing'],
    ['do', id, 'claim', 'status=runing'],
    ['list', '--status', 'runing'],
  ]) {
    const { status, json } = await space.cli(...args, '--json');
    expect([status, json.code]).toEqual([1, 'invalid_value']);
  }

  const token = readFileSync(join(space.place.stateDir, 'owner.token'), 'utf8').trim();
  const post = (route, body) =>
    fetch(url + route, {
      method: 'POST',
      headers: { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' },
      body: JSON.stringify(body),
    });
  expect((await post('/v1/records', { type: 'task', path: 'tasks/d.md', fields: { status: 'runing' } })).status).toBe(
    422,
  );
  expect((await post(`/v1/records/${id}/ops/set`, { args: { status: 'runing' } })).status).toBe(422);

  const db = new Sqlite(space.place.ledgerPath);
  db.pragma('foreign_keys = OFF');
  expect(() => db.exec("UPDATE records SET status = 'runing'")).toThrow(/not a state/);
  expect(db.prepare('SELECT id, status FROM records').all()).toEqual([{ id, status: 'pending' }]);
  db.close();
});
