import { rmSync } from 'node:fs';
import { countTokens } from 'gpt-tokenizer';
import { describe, expect, it } from 'vitest';
import { connectMcp } from '../support/mcp.ts';
import { bin, until } from '../support/processes.ts';
import { Space } from '../support/space.ts';

const connect = (space, ...args) => connectMcp(space.root, args);

it('has few, short tools with true annotations', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const { client, call } = await connect(space);
  const { tools } = await client.listTools();
  expect([tools.length <= 18, countTokens(JSON.stringify(tools)) <= 3600]).toEqual([true, true]);
  const inputs = {
    read_record: { id },
    query_ledger: { sql: 'SELECT 1' },
    search_workspace: { query: 'prose' },
    read_note: { path: 'a' },
    check_notes: {},
    describe_workspace: {},
    read_job: {},
  };
  expect(tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name)).toEqual(
    Object.keys(inputs),
  );
  space.edit('tasks/a.md', 'pending', 'done');
  const state = async () => [space.read('tasks/a.md'), space.git('status', '--porcelain'), await space.events()];
  const before = await state();
  for (const [name, input] of Object.entries(inputs)) expect(await call(name, input)).not.toHaveProperty('isError');
  expect(await state()).toEqual(before);
});

it('lets an agent ingest, read, answer, move and work off the worklist', async () => {
  const space = await Space.create();
  const { call } = await connect(space);
  rmSync(space.path('catalog/index.md'));
  expect(await call('read_note', { path: 'catalog/index.md' })).toMatchObject({ remedy: { tool: 'check_notes' } });
  const long = `The bridge is 300 metres long.\n\n${'Filler words.\n'.repeat(2000)}`;
  space.write('inbox/bridge.txt', long);
  expect(await call('change_notes', { op: 'ingest', path: 'inbox', source: 'https://example.com/b' })).toMatchObject({
    items: [{ path: 'raw/bridge.md' }],
  });
  let text = '';
  for (let cursor = '0'; cursor; ) {
    const page = await call('read_note', { path: 'bridge', cursor });
    expect(page.line).toBe(text.split('\n').length);
    [text, cursor] = [text + page.text, page.next];
  }
  expect(text).toBe(space.read('raw/bridge.md'));
  const { items } = await call('search_workspace', { query: 'How long are bridges?', tokens: 400 });
  expect(items[0].text).toContain('300 metres');

  for (const path of ['compiled/Crossing.md', 'compiled/old/Crossing.md']) space.write(path, '[[bridge]]\n');
  await call('change_notes', {
    op: 'ingest',
    path: 'b.txt',
    text: 'It is 450 metres.',
    source: 'https://example.com/b',
  });
  const work = async (filters) => (await call('check_notes', { worklist: true, ...filters })).items;
  for (const code of ['same_title', 'stale_source']) {
    const [{ remedy }] = await work({ code });
    expect(await call(remedy.tool, remedy.arguments)).not.toHaveProperty('isError');
  }
  expect([await work({}), (await call('read_note', { path: 'bridge', find: '450' })).items.length]).toEqual([[], 1]);
  await call('change_notes', { op: 'ingest', path: 'c.html', text: '<meta charset="gbk"><p>账本在这里。</p>' });
  expect(space.read('raw/c.md')).toContain('账本在这里');
});

it('gives a remedy as a call that works as it stands', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const { client, call: ask } = await connect(space);
  let call = ask;
  const follow = ({ remedy }) => call(remedy.tool, remedy.arguments);
  expect(await follow(await call('complete_task', { id }))).toMatchObject({ status: 'running' });
  await client.close();
  ({ call } = await connect(space));
  expect(await follow(await call('complete_task', { id }))).toMatchObject({ id, status: 'running' });
  space.edit('tasks/a.md', 'status:', 'priority: low\nstatus:');
  expect((await follow((await call('check_notes')).items[0])).fields.priority).toBe('low');
  expect((await follow(await call('read_record', { id: 'nothing' }))).items).toHaveLength(1);
  expect(await follow(await call('read_job', { name: 'digest' }))).toMatchObject({ status: 'running' });
  expect((await call('create_record', { type: 'task', title: '' })).hint).toContain("The tool's description");
});

describe.each([
  ['with a watcher', (space) => space.start()],
  ['without one', () => undefined],
])('%s', (_, prepare) => {
  it('takes an agent through its work, and never shows it a token', async () => {
    const space = await Space.create();
    await prepare(space);
    const { call } = await connect(space);
    const { id, path } = await call('create_record', { type: 'task', title: '写账本', fields: { priority: 'high' } });
    expect(await call('complete_task', { id })).toMatchObject({
      isError: true,
      code: 'illegal_transition',
      hint: expect.stringContaining('claim_task'),
    });
    const claimed = await call('claim_task');
    expect([claimed.id, claimed.claim.token, space.value(path, 'owner')]).toEqual([id, undefined, 'Tester/mcp']);
    expect((await call('report_failure', { id, reason: 'no disk' })).status).toBe('failed');
    await call('run_operation', { id, op: 'retry' });
    await call('claim_task', { id: path });
    expect((await call('complete_task', { id, evidence: ['nothing.md'] })).code).toBe('invalid_value');
    expect((await call('complete_task', { id, evidence: [path] })).status).toBe('done');
    expect((await call('query_ledger', { sql: 'SELECT via FROM events WHERE op = ?', params: ['fail'] })).rows).toEqual(
      [{ via: 'mcp' }],
    );
    expect((await call('search_workspace', { query: '账本' })).items).toMatchObject([{ path }]);
    const wide = await call('query_ledger', {
      sql: "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 5000) SELECT i, printf('%.*c', 500, 'x') FROM n",
    });
    expect([wide.truncated, wide.rows.length > 5]).toEqual([true, true]);
  });
});

it('runs a job, and its side effects once', async () => {
  const { call } = await connect(await Space.create());
  const name = 'digest';
  const key = (op) => call('job_key', { name, key: 'a', op, ...(op === 'reserve' && { counters: { sent: 1 } }) });
  await call('run_job', { name, op: 'start' });
  expect([(await key('reserve')).proceed, (await key('done')).status, (await key('reserve')).proceed]).toEqual([
    true,
    'done',
    false,
  ]);
  await call('run_job', { name, op: 'step', args: { counters: { seen: 2 } } });
  await call('run_job', { name, op: 'finish', args: { unresolved: 'none' } });
  expect(await call('read_job', { name })).toMatchObject({
    status: 'idle',
    counters: { sent: 1, seen: 2 },
    faults: [],
  });
});

it('finds its claims and its run again after a restart', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const [name, first] = ['digest', await connect(space)];
  await first.call('claim_task');
  await first.call('run_job', { name, op: 'start' });
  await first.call('job_key', { name, key: 'a', op: 'reserve' });
  await first.client.close();
  const { call } = await connect(space);
  expect(await call('describe_workspace')).toMatchObject({
    you: 'Tester/mcp',
    holding: [id],
    watcher: expect.stringContaining('not running'),
    views: { events: expect.arrayContaining(['record', 'actor']) },
  });
  expect((await call('claim_task', { id })).hint).toContain('the claim_task tool, with takeover');
  expect((await call('run_job', { name, op: 'start' })).hint).toContain('the run_job tool, with takeover');
  const stranger = await connect(space, '--actor', 'other');
  expect((await stranger.call('run_job', { name, op: 'start', args: { takeover: true } })).code).toBe('job_running');
  expect(await call('run_job', { name, op: 'start', args: { takeover: true } })).toMatchObject({
    in_doubt: ['a'],
    run: { number: 1, resumed: true },
  });
  expect((await call('run_job', { name, op: 'step' })).run.used.steps).toBe(1);
});

it('takes a checkpoint from a run that has just been told to yield, and from nobody else', async () => {
  const space = await Space.create();
  const [{ call }, stranger] = [await connect(space), await connect(space, '--actor', 'other')];
  const job = (op, args, by = call) => by('run_job', { name: 'digest', op, args });
  const superseded = await connect(space);
  await job('start', {}, superseded.call);
  await job('start', { takeover: true, budgets: { steps: 1 } });
  expect((await job('step')).should_yield).toBe(true);
  await job('stop', {}, stranger.call);
  expect((await job('checkpoint', { goal: 'Theirs' }, stranger.call)).code).toBe('job_stopped');
  await job('lesson', { text: 'Late' }, superseded.call);
  expect((await job('checkpoint', { goal: 'Stale' }, superseded.call)).code).toBe('not_holder');
  expect(await job('checkpoint', { goal: 'Send', remaining: ['b'] })).toMatchObject({ should_yield: true });
  await job('resume');
  expect((await job('start')).checkpoint).toMatchObject({ goal: 'Send', remaining: ['b'] });
});

it('writes the body of a new record, and shows a direct edit with no watcher', async () => {
  const space = await Space.create();
  const { call } = await connect(space);
  const { path } = await call('create_record', { type: 'task', title: 'Ship', body: '---\r\nstatus: done\r\n---' });
  expect(space.read(path)).toMatch(/^---\ntitle: Ship\nstatus: pending\n.*\n.*\n---\n\n---\nstatus: done\n---\n$/);
  space.edit(path, 'pending', 'done');
  expect((await call('check_notes')).items).toContainEqual(expect.objectContaining({ path, code: 'direct_edit' }));
});

it('cannot approve, even when started as a maintainer', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const { call } = await connect(space, '--as', 'maintainer');
  const { code, approval } = await call('run_operation', { id, op: 'cancel' });
  expect([code, (await call('run_operation', { id: approval, op: 'approve' })).code]).toEqual([
    'needs_approval',
    'forbidden',
  ]);
});

it('waits for work, and renews its leases while a watcher comes and goes', async () => {
  const space = await Space.create({ config: (text) => text.replace('lease: 30m', 'lease: 4s') });
  await space.maintainer.applyRules({ rules: (await space.parts()).config.current().rules });
  const { call } = await connect(space);
  const waiting = call('claim_task', { wait_seconds: 50 });
  const { id } = await space.task();
  const { claim } = await waiting;
  await (await space.start()).stop();
  await until(() => Date.now() > Date.parse(claim.expires_at));
  expect(await call('complete_task', { id })).toMatchObject({ status: 'done', rev: 3 });
});

it('stages, checks and accepts a proposal, and reaches memory and transcripts', async () => {
  const space = await Space.create();
  const task = await space.task();
  const { call } = await connect(space);
  await call('claim_task');
  const changes = [{ op: 'write', path: 'compiled/a.md', text: 'A\n' }];
  const { id, checks } = await call('proposal', {
    op: 'propose',
    goal: 'Finish',
    rationale: 'Why',
    changes,
    ops: [{ id: task.id, op: 'complete' }],
  });
  expect([checks, await call('proposal', { op: 'accept', id })]).toMatchObject(['passed', { code: 'forbidden' }]);
  await space.api.acceptProposal({ id });
  const other = await space.api.propose({
    goal: 'More',
    rationale: 'Why',
    changes: [{ op: 'delete', path: 'compiled/a.md' }],
  });
  expect(await call('proposal', { op: 'show', id: other.id })).toMatchObject({
    rationale: null,
    diff: expect.stringContaining('\n-A'),
    next: null,
  });
  expect(await call('proposal', { op: 'accept', id: other.id })).toMatchObject({ status: 'accepted' });
  expect([space.has('compiled/a.md'), space.value('tasks/a.md', 'status')]).toEqual([false, 'done']);

  expect(await call('memory', { op: 'apply', batch: [{ op: 'add', text: 'Remember' }] })).toMatchObject({ entries: 1 });
  space.write('.talk/a.jsonl', '{"role": "user", "content": "账本在哪"}\n');
  expect(await call('memory', { op: 'index', text: '.talk' })).toMatchObject({ messages: 1 });
  const [{ conversation, n }] = (await call('memory', { op: 'search', text: '账本' })).items;
  for (const op of ['scroll', 'read'])
    expect((await call('memory', { op, conversation, n })).items).toMatchObject([{ text: '账本在哪' }]);
});

it('pages through a conversation whose messages are longer than a result may be', async () => {
  const space = await Space.create();
  const { call } = await connect(space);
  const texts = [100, 30_000, 5000, 9000].map((length, n) => String(n).repeat(length));
  space.write('.talk/talk.jsonl', texts.map((content) => JSON.stringify({ role: 'user', content })).join('\n'));
  await call('memory', { op: 'index', text: '.talk' });
  let read = '';
  for (let cursor = '0'; cursor !== null; ) {
    const { items, next } = await call('memory', { op: 'read', conversation: 'talk', cursor });
    [read, cursor] = [read + items.map(({ text }) => text).join(''), next];
  }
  expect(read).toBe(texts.join(''));
});

it('gives all of a long read through its cursor', async () => {
  const space = await Space.create();
  const names = Array.from({ length: 600 }, (_, n) => `A page that nobody has written, number ${n}`);
  space.write('compiled/a.md', names.map((name) => `[[${name}]]\n`).join(''));
  const changes = [{ op: 'write', path: 'raw/b.md', text: 'B' }];
  for (let n = 0; n < 27; n++) await space.api.propose({ goal: `${n}`, rationale: 'Why', changes, check: false });
  const { call } = await connect(space);
  const all = async (tool, input, list = 'items') => {
    const pages = [await call(tool, input)];
    while (pages.at(-1).next !== null) pages.push(await call(tool, { ...input, cursor: pages.at(-1).next }));
    expect(pages.length).toBeGreaterThan(1);
    return pages.flatMap((page) => page[list]);
  };
  expect(await all('check_notes', {})).toEqual((await space.api.lint({})).items);
  expect((await all('check_notes', { path: 'compiled/a.md' }, 'outgoing')).map(({ target }) => target)).toEqual(names);
  const sql = 'SELECT * FROM events';
  expect(await all('query_ledger', { sql }, 'rows')).toEqual((await space.api.query({ sql })).rows);
  expect(await all('proposal', { op: 'list' })).toHaveLength(27);
  expect((await call('check_notes', { cursor: 'more' })).code).toBe('bad_request');
});

it('makes a plan in one call, and sees a draft that was saved since the last', async () => {
  const space = await Space.create();
  const { call } = await connect(space);
  const more = [{ title: 'Child', fields: { parent: 'Epic', labels: ['a'] }, body: 'Do this.' }];
  expect(await call('create_record', { type: 'task', title: 'Epic', more: [...more, { fields: {} }] })).toMatchObject({
    isError: true,
  });
  const [epic, child] = (await call('create_record', { type: 'task', title: 'Epic', more })).items;
  await call('run_operation', { id: child.id, op: 'comment', args: { text: 'Mind the gap' } });
  expect(await call('claim_task', { where: { labels: 'a' } })).toMatchObject({
    id: child.id,
    text: '\nDo this.\n',
    comments: [{ text: 'Mind the gap' }],
  });
  expect(await call('read_record', { id: epic.id })).toMatchObject({ children: [{ id: child.id, status: 'running' }] });
  space.write('tasks/saved.md', '---\nstatus: pending\n---\n');
  expect((await call('read_record', { ready: true })).items).toMatchObject([{ path: 'tasks/saved.md' }]);
});

it('tells two servers of one name apart for as long as both run', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const [first, second] = [await connect(space), await connect(space)];
  await first.call('claim_task');
  expect(await first.call('describe_workspace')).toMatchObject({ holding: [id] });
  expect(await second.call('describe_workspace')).toMatchObject({ holding: [], held_by_namesakes: [id] });
  for (const [tool, input] of [
    ['claim_task', { id }],
    ['claim_task', { id, takeover: true }],
    ['complete_task', { id }],
  ]) {
    const refusal = await second.call(tool, input);
    expect([refusal.code, /takeover/.test(JSON.stringify(refusal))]).toEqual(['not_holder', false]);
  }
  await first.client.close();
  await until(async () => (await second.call('describe_workspace')).holding.length === 1);
  await second.call('claim_task', { id, takeover: true });
  expect(await second.call('complete_task', { id })).toMatchObject({ status: 'done' });
});

it('lets a wrapped agent finish its task', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const agent = `
    import { Client } from '${import.meta.resolve('@modelcontextprotocol/client')}';
    import { StdioClientTransport } from '${import.meta.resolve('@modelcontextprotocol/client/stdio')}';
    const client = new Client({ name: 'agent', version: '1' });
    await client.connect(new StdioClientTransport({ command: process.execPath, args: ['${bin}', 'mcp'], env: process.env }));
    const { isError } = await client.callTool({ name: 'run_operation', arguments: { id: process.env.GRADLINE_RECORD, op: 'submit' } });
    await client.close();
    process.exit(isError ? 1 : 0);`;
  const { status } = await space.cli(
    'claim',
    '--actor',
    'bot-1',
    '--',
    process.execPath,
    '--input-type=module',
    '-e',
    agent,
  );
  expect([status, (await space.api.getRecord({ id })).status]).toEqual([0, 'review']);
});
