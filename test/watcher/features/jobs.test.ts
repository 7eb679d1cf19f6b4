import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { jobSchema } from '../../../schemas/builtin/job/state.ts';
import { projectRoot, until } from '../../support/processes.ts';
import { Space, tempFolder } from '../../support/space.ts';

const name = 'digest';
const path = 'reports/digest/STATE.md';
const older = `# STATE: digest

## Current Run
- **Last run**: 2026-06-29 08:00
- **Status**: idle
- **Current batch**: none
- **Owner**: mine to say

## Notes
\`\`\`
## Progress
\`\`\`

## Progress
| Metric   | Value | Note |
|----------|-------|------|
| Articles | 1,200 | all  |
| Last id  | x-9   |      |

## Lessons Learned
- The feed repeats
  its last item.

## Idempotency Keys
${Array.from({ length: 60 }, (_, n) => `- 2026-06-29: article: uuid-${n}\n`).join('')}`;

/** A job in this process, with its run's token kept as a caller would. */
async function withJob(text = undefined, startArgs = {}) {
  const space = await Space.create();
  if (text) space.write(path, text);
  let token = '';
  const op = async (which, args = {}) => {
    const job = await space.api.operateOnJob({
      name,
      op: which,
      args,
      token: ['start', 'stop', 'resume', 'configure'].includes(which) ? undefined : token,
    });
    token = job.claim?.token ?? token;
    return job;
  };
  const once = async (key, counters = {}) => {
    const { claim, status } = await space.api.reserveKey({ name, key, counters });
    return claim?.token ? space.api.settleKey({ name, key, token: claim.token }).then(() => 'ran') : status;
  };
  return { space, op, once, job: await op('start', startArgs) };
}

describe('an existing STATE.md', () => {
  it('is left alone until its job starts', async () => {
    const space = await Space.create();
    space.write(path, older.replace('idle', 'runing'));
    expect([(await space.sync()).notices, space.read(path), space.git('status', '--porcelain')]).toEqual([
      [],
      older.replace('idle', 'runing'),
      '',
    ]);
    expect((await space.cli('job', 'validate', name, '--json')).json.items).toMatchObject([
      { line: 5, message: expect.stringContaining('Did you mean running') },
    ]);
    await expect(space.api.operateOnJob({ name, op: 'start' })).rejects.toThrow(/line 5/);
  });

  it.each([
    ['as it is', (text) => text],
    ['with no-break spaces after the bullets of its keys', (text) => text.replaceAll('- 2026-06', '-\u00a02026-06')],
    ['with a BOM and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
    ['with no final newline', (text) => text.trimEnd()],
  ])('graduates whole, and only what changes is rewritten (%s)', async (_, form) => {
    const { space, op, once, job } = await withJob(form(older));
    expect(job).toMatchObject({
      status: 'running',
      counters: { Articles: '1,200', 'Last id': 'x-9' },
      keys_done: 60,
      lessons: ['The feed repeats\n  its last item.'],
    });
    expect([await once('article: uuid-3'), await once('article: UUID-3')]).toEqual(['done', 'ran']);
    const { rev } = await op('step', { counters: { articles: 2, errors: 1 } });
    const expected = older
      .replace('digest\n', `digest\n<!-- ledger_id: ${job.id} -->\n<!-- ledger_rev: ${rev} -->\n`)
      .replace('2026-06-29 08:00', job.last_run)
      .replace('idle', 'running')
      .replace('1,200', '1202')
      .replace('|      |\n', '|      |\n| errors | 1 |\n');
    expect(space.read(path)).toBe(form(`${expected}- ${job.last_run.slice(0, 10)}: article: UUID-3\n`));
    expect([await space.refusals(), await space.records(), (await space.api.validateJob({ name })).items]).toEqual([
      [],
      [],
      [],
    ]);
    await op('configure', { keys_shown: 2 });
    expect(space.read(path).match(/article: .*/g)).toHaveLength(2);
  });
});

describe('the guard', () => {
  it.each([
    ['the status', /idle/, 'failed'],
    ['a counter', /\| n \| 1 \|/, '| n | 99 |'],
    ['a key', /- \S+ k1\n/, ''],
    ['a whole section', /## Progress.*?(?=## Lessons)/s, ''],
    ['the receipt', /Unresolved: slow/, 'Unresolved: none'],
  ])('puts back an edit of %s, and keeps a lesson saved with it', async (_, from, to) => {
    const { space, op, once } = await withJob();
    await once('k1', { n: 1 });
    await op('finish', { unresolved: 'slow' });
    const withLesson = space.read(path).replace('Learned\n', 'Learned\n- Mine.\n');
    space.write(path, withLesson.replace(from, to));
    expect(await space.sync()).toMatchObject({ rejected: 1, notices: [{ code: 'direct_edit' }] });
    expect(space.read(path).replace(/<!-- ledger_notice.*\n/, '')).toBe(withLesson);
    expect(await space.refusals()).toHaveLength(1);
  });

  it('refreshes an old buffer, and shows the latest 50 keys of a new job', async () => {
    const { space, once } = await withJob();
    const old = space.read(path);
    for (let n = 1; n <= 52; n++) await once(`k${n}`);
    space.write(path, `${old}\n## Mine\nText.\n`);
    expect(await space.sync()).toMatchObject({ rejected: 0, refreshed: 1 });
    expect([
      space
        .read(path)
        .match(/(?<=: k)\d+/g)
        .map(Number),
      await once('k1'),
    ]).toEqual([Array.from({ length: 50 }, (_, n) => n + 3), 'done']);
  });
});

describe('a run', () => {
  it('is alone, is told to checkpoint and then refused, and hands on what it knows', async () => {
    const { space, op } = await withJob(undefined, { checkpoint_every: 2, until: 'n>=5' });
    await expect(op('start')).rejects.toMatchObject({ code: 'job_running', exitStatus: 5 });
    expect([(await op('step')).needs_checkpoint, (await op('step')).needs_checkpoint]).toEqual([false, true]);
    await expect(op('step')).rejects.toMatchObject({ code: 'needs_checkpoint' });
    await op('checkpoint', { goal: 'All', done: ['a'], remaining: ['b'] });
    await op('step', { counters: { n: 3 } });
    await op('lesson', { text: 'Go slowly.' });
    space.write('out.txt', 'x');
    await expect(op('finish')).rejects.toThrow(/must state its unresolved/);
    await expect(op('finish', { unresolved: 'none' })).rejects.toMatchObject({ code: 'goal_not_met' });
    await expect(op('finish', { status: 'partial', unresolved: 'b', evidence: ['none.txt'] })).rejects.toThrow(
      /does not exist/,
    );
    await op('finish', { status: 'partial', unresolved: 'b is left', evidence: ['out.txt'], counters: { n: 4 } });
    expect(space.read(path)).toMatch(
      /## Change Receipt\n- Status: partial\n- Evidence: out.txt \(sha256 \w{12}\)\n- Unresolved: b is left\n- Decisions: none\n- Cost\/scope: .*steps: 3.*\n$/,
    );
    expect(await op('start')).toMatchObject({
      runs: 2,
      counters: { n: 4 },
      checkpoint: { remaining: ['b'] },
      receipt: { unresolved: ['b is left'], evidence: [{ ref: 'out.txt' }] },
      lessons: ['Go slowly.'],
    });
    space.write('out.txt', 'y');
    expect(await space.cli('verify')).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('out.txt, evidence in the last receipt of digest, has changed'),
    });
    expect(await op('fail', { reason: 'no disk' })).toMatchObject({
      status: 'failed',
      reason: 'no disk',
      receipt: { status: 'failed' },
    });
  });

  it.each([
    ['a stop', {}, {}],
    ['its steps', { steps: 1 }, {}],
    ['its tokens', { tokens: 100 }, { tokens: 120 }],
    ['its cost', { cost: 0.5 }, { cost: 0.5 }],
    ['its time', { time: '1ms' }, {}],
  ])('yields for %s, and stays paused until it is resumed', async (what, budgets, usage) => {
    const { op } = await withJob(undefined, { budgets });
    if (what === 'a stop') await op('stop');
    expect(await op('step', { counters: { n: 1 }, ...usage })).toMatchObject({
      should_yield: true,
      status: 'paused',
      counters: { n: 1 },
    });
    for (const next of ['step', 'start'])
      await expect(op(next)).rejects.toMatchObject({ code: 'job_stopped', exitStatus: 5 });
    await op('resume');
    expect((await op('start')).run).toMatchObject({ number: 1, resumed: true, used: { steps: 1 } });
  });

  it('is seen to be dead, can be resumed, and its late writes are refused', async () => {
    const { space, op, job } = await withJob(undefined, { lease: '1ms' });
    expect(
      await until(async () => (await space.api.getJob({ name })).is_dead && space.api.getJob({ name })),
    ).toMatchObject({ status: 'failed', receipt: { status: 'failed' } });
    expect((await op('start')).run.resumed).toBe(true);
    const { token } = job.claim;
    await expect(space.api.operateOnJob({ name, op: 'step', token })).rejects.toMatchObject({ code: 'not_holder' });
    await expect(space.api.reserveKey({ name, key: 'k', token })).rejects.toMatchObject({ code: 'not_holder' });
  });

  it('writes its receipt in Chinese to match the file', async () => {
    const { space, op } = await withJob(older.replace('mine to say', '小明'));
    await op('finish', { unresolved: '无' });
    expect(space.read(path)).toMatch(
      /## 变更收据\n- 状态\(Status\): done\n- 证明\(Evidence\): 无\n- 未决风险\(Unresolved\): 无\n- 关键决策\(Decisions\): 无\n- 成本\/范围: .*\n$/,
    );
  });

  it('waits for a maintainer after a restore', async () => {
    const { space, op, once } = await withJob(older);
    await once('k');
    const file = join(tempFolder(), 'copy.jsonl');
    await space.cli('export', file);
    expect((await space.cli('restore', file, '--as', 'maintainer')).status).toBe(0);
    await expect(once('new')).rejects.toMatchObject({ code: 'job_stopped' });
    await expect(op('resume')).rejects.toMatchObject({ code: 'forbidden' });
    expect([(await space.maintainer.operateOnJob({ name, op: 'resume' })).status, await once('k')]).toEqual([
      'idle',
      'done',
    ]);
  });
});

it('publishes the schema that it follows', () => {
  expect(JSON.parse(readFileSync(join(projectRoot, 'docs/job-state.schema.json'), 'utf8'))).toEqual(
    z.toJSONSchema(jobSchema),
  );
});
