// Each folder of test/fixtures is what one release stored. They are never edited, and every later version must open them.
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createClient } from '../../schemas/index.ts';
import { withGradlineOnPath } from '../support/on-path.ts';
import { hasPostgres, newDatabase, sqlOn } from '../support/postgres.ts';
import { crashing, Daemon, gradline, projectRoot, run } from '../support/processes.ts';
import { Space, tempFolder } from '../support/space.ts';

const fixtures = join(projectRoot, 'test/fixtures');

describe.each(readdirSync(fixtures))('what %s stored', (release) => {
  const stored = (name) => join(fixtures, release, name);
  const has = (name) => existsSync(stored(name));
  const lines = readFileSync(stored('export.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const ofKind = (wanted) => lines.filter(({ kind }) => kind === wanted).map(({ kind: _, ...rest }) => rest);
  const workspace = () => {
    const space = new Space(tempFolder());
    cpSync(stored('workspace'), space.root, { recursive: true });
    space.git('init', '-q');
    space.commitAll();
    return space;
  };

  it('opens whole, and work goes on in it', async () => {
    const space = workspace();
    cpSync(stored('state'), space.place.stateDir, { recursive: true });
    expect(await space.events()).toMatchObject(ofKind('event'));
    for (const record of ofKind('record')) expect(await space.api.getRecord({ id: record.id })).toMatchObject(record);
    expect(await space.sync()).toMatchObject({ graduated: 0, rejected: 0, refreshed: 0, notices: [] });
    const [proposal] = (await space.api.listRecords({ type: 'proposal', status: 'open' })).items;
    expect(await space.maintainer.acceptProposal({ id: proposal.id })).toMatchObject({ rationale: 'It was missing' });
    await space.as({ actor: 'bot-1' }).operateOnFile({ id: 'tasks/second.md', op: 'complete' });
    expect([
      await space.api.claimNext({}),
      await space.api.getJob({ name: 'digest' }),
      await space.api.verify({}),
    ]).toMatchObject([{ title: '第三个' }, { keys_done: 1 }, { ok: true }]);
  });

  it.each(['export.jsonl', 'state/ledger.db', 'backup.db'].filter(has))('is restored from %s', async (name) => {
    const space = workspace();
    const copy = join(tempFolder(), 'copy');
    cpSync(stored(name), copy);
    expect((await space.cli('restore', copy, '--as', 'maintainer', '--json')).json).toMatchObject({
      events: ofKind('event').length,
      records: ofKind('record').length,
    });
  });

  // Sharing is what raises the ledger's format.
  it('loses nothing when its migration is killed, at any step', async () => {
    const connect = ['connect', '--git', '--yes', '--as', 'maintainer'];
    const migrate = async (env) => {
      const [space, remote] = [workspace(), tempFolder()];
      cpSync(stored('state'), space.place.stateDir, { recursive: true });
      space.git('init', '-q', '--bare', remote);
      space.git('remote', 'add', 'origin', remote);
      const { status } = await gradline(space.root, connect, crashing(env));
      expect((await space.events()).slice(0, ofKind('event').length)).toMatchObject(ofKind('event'));
      await space.close();
      expect(await space.cli(...connect), JSON.stringify(env)).toMatchObject({ status: 0 });
      expect([
        await space.api.verify({}),
        await space.api.getHome({}),
        await space.api.operate({ id: 'tasks/第三个.md', op: 'set', args: { priority: 'low' } }),
      ]).toMatchObject([{ ok: true }, { home: 'git', problem: null }, { title: '第三个' }]);
      const [{ id }] = (await space.api.listRecords({ type: 'proposal', status: 'open' })).items;
      expect((await space.api.getStaging({ id })).files).toHaveLength(1);
      await space.close();
      return status;
    };
    let step = 1;
    while ((await migrate({ CRASH_AT: String(step) })) !== 0) step++;
    expect(step).toBeGreaterThan(5);
  });

  if (has('remote.bundle'))
    it.each(['a new clone', 'the clone that shared it'])('goes on from its Git remote, in %s', async (which) => {
      const remote = new Space(tempFolder());
      remote.git('clone', '--mirror', stored('remote.bundle'), '.');
      const clone = remote.clone();
      if (which !== 'a new clone') cpSync(stored('clone-state'), clone.place.stateDir, { recursive: true });
      expect(await clone.events()).toMatchObject([...ofKind('event'), { op: 'comment' }]);
      const { id } = await clone.api.claimNext({});
      const { api } = remote.clone();
      expect([await api.getRecord({ id }), await api.verify({})]).toMatchObject([{ status: 'running' }, { ok: true }]);
    });

  if (has('postgres.sql'))
    it.skipIf(!hasPostgres)('is served from its dump of PostgreSQL, with its token', async () => {
      const database = await newDatabase();
      // The lines that begin with a backslash are for psql.
      await sqlOn(database, readFileSync(stored('postgres.sql'), 'utf8').replace(/^\\\w.*/gm, ''));
      const server = new Daemon(tempFolder(), ['--database', database], { GRADLINE_STATE_DIR: tempFolder() }, 'serve');
      onTestFinished(() => server.stop());
      const token = readFileSync(stored('postgres-token.txt'), 'utf8');
      const api = createClient({ url: (await server.ready()).url, token });
      expect((await api.listEvents({ limit: ofKind('event').length })).items).toMatchObject(ofKind('event'));
      expect([await api.claimNext({}), await api.verify({})]).toMatchObject([
        { title: '第三个', owner: 'ci' },
        { ok: true },
      ]);
    });

  if (has('hooks'))
    it('has hooks that still stop a direct edit', async () => {
      const space = workspace();
      cpSync(stored('state'), space.place.stateDir, { recursive: true });
      const options = { cwd: space.root, env: { ...withGradlineOnPath(), CLAUDE_PROJECT_DIR: space.root } };
      const [{ command }] = JSON.parse(readFileSync(stored('hooks/.claude/settings.json'), 'utf8')).hooks.PreToolUse[0]
        .hooks;
      const tool_input = { file_path: space.path('tasks/second.md'), old_string: 'running', new_string: 'done' };
      const judged = await run('sh', ['-c', command], {
        ...options,
        input: JSON.stringify({ tool_name: 'Edit', tool_input }),
      });
      expect(judged.json.hookSpecificOutput.permissionDecision).toBe('deny');
      space.edit('tasks/second.md', 'running', 'done');
      space.git('add', '-A');
      expect((await run('sh', [stored('hooks/pre-commit')], options)).status).toBe(1);
    });
});
