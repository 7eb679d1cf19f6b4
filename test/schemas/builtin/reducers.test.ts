import { describe, expect, it } from 'vitest';
import { approvalRequest } from '../../../schemas/builtin/approval/request.ts';
import { openJob, reserve, settle } from '../../../schemas/builtin/job/commands.ts';
import { jobStateOf } from '../../../schemas/builtin/job/state.ts';
import { propose } from '../../../schemas/builtin/proposal/reducer.ts';
import { typesOf } from '../../../schemas/builtin/registry.ts';
import { attempt } from '../../../schemas/model/problem.ts';
import { newRecord } from '../../../schemas/rules/graduation.ts';
import { template } from '../../support/ledger.ts';

const { rules } = template;
const types = typesOf(rules);
const bot = { actor: 'bot', role: 'worker', via: 'http' };
const peer = { ...bot, actor: 'peer' };
const person = { actor: 'ann', role: 'maintainer', via: 'cli' };
const ledger = { actor: 'gradline', role: 'maintainer', via: 'ledger' };
const context = {
  caller: bot,
  now: new Date('2026-01-02T03:04:05Z'),
  rules,
  types,
  isDryRun: false,
  revised: (record, changes) => ({ ...record, ...changes, rev: record.rev + 1 }),
  checkToken: (_record, token) => token ?? 'absent',
};

/** The decision, or the Problem that refuses it. */
function reduce(record, op, { facts, ...given } = {}) {
  const type = types.get(record.type);
  const situation = { ...context, type, record, op, args: {}, token: 'absent', nextRev: record.rev + 1, blockers: [] };
  return attempt(() => type.builtin.reduce({ ...situation, ...given }, facts));
}

const task = newRecord(context, types.get('task'), { id: 'task-1', status: 'pending', fields: {}, title: 'T' });
const file = { status: 'idle', keys: [], counters: [], language: 'en' };
const idle = openJob.reduce({ name: 'sync', file }, { id: 'job-1', keyIds: [] }, context).record;

describe('a job', () => {
  const running = reduce(idle, 'start').record;
  const paused = reduce(idle, 'stop').record;

  it.each([
    ['starts with a claim', idle, 'start', {}, { record: { status: 'running', owner: 'bot', claim: { fence: 2 } } }],
    ['has one run at a time', running, 'start', { caller: peer }, { code: 'job_running' }],
    ['steps only with its token', running, 'step', {}, { code: 'not_holder' }],
    ['is renewed without a revision', running, 'heartbeat', { token: 'valid' }, { record: { rev: running.rev } }],
    ['tells a late holder that it is paused', paused, 'step', { token: 'invalid' }, { code: 'job_stopped' }],
    ['is held by the ledger', idle, 'hold', { caller: ledger }, { record: { status: 'paused' } }],
    ['is held by nobody else', idle, 'hold', { caller: person }, { code: 'unknown_operation' }],
    ['checks the revision', idle, 'start', { ifRev: 7 }, { code: 'stale_revision' }],
  ])('%s', (_name, record, op, given, expected) => expect(reduce(record, op, given)).toMatchObject(expected));

  it('opens after its keys, and keeps both bullets of a key that stands twice', () => {
    const command = { name: 'sync', file: { ...file, keys: ['2026-01-01: a', 'a'] } };
    const { record, earlier } = openJob.reduce(command, { id: 'job-1', keyIds: ['e-1', 'e-2'] }, context);
    expect(jobStateOf(record).keys_done).toBe(2);
    expect(earlier.map((made) => made.record.fields.ref)).toEqual(['job-1 a', 'job-1 a\n1']);
  });
});

describe('an effect', () => {
  const key = { name: 'sync', key: 'a' };
  const reserved = reserve.reduce({ ...key, counters: { sent: 2 } }, { job: idle, id: 'effect-1' }, context).record;
  const doubted = reduce(reserved, 'lapse', { caller: ledger }).record;
  const raising = { id: 'job-1', op: 'effect', args: { key: 'a', counters: { sent: 2 } } };

  it.each([
    ['raises the counters of its job', reserved, { done: true, token: 'valid' }, { op: 'settle', later: [raising] }],
    ['is settled by its holder alone', reserved, { done: true }, { code: 'not_holder' }],
    ['is settled by anyone once in doubt', doubted, { done: false }, { op: 'retry', record: { status: 'failed' } }],
    ['stays done', { ...doubted, status: 'done' }, { done: false }, { code: 'illegal_transition' }],
  ])('%s', (_name, known, given, expected) =>
    expect(attempt(() => settle.reduce({ ...key, ...given }, { job: idle, known }, context))).toMatchObject(expected),
  );

  it('takes no field from an argument, and is not settled by an operation', () => {
    expect(reduce(reserved, 'lapse', { token: 'valid', args: { ordinal: 3 } }).record.fields).toEqual(reserved.fields);
    expect(reduce(reserved, 'settle', { token: 'valid' })).toMatchObject({ code: 'unknown_operation' });
  });
});

describe('an approval', () => {
  const held = { record: task, op: 'cancel', args: { reason: 'old' }, approvalMs: 1000 };
  const pending = approvalRequest.reduce(held, { id: 'approval-1', pending: [] }, context).record;
  const asked = { id: 'task-1', op: 'cancel', args: held.args, caller: bot, approvedBy: { approved_by: 'ann' } };

  it.each([
    ["runs the operation in its requester's name", 'approve', {}, { record: { status: 'approved' }, later: [asked] }],
    ['needs a maintainer', 'approve', { caller: peer }, { code: 'forbidden' }],
    ['is for one revision', 'approve', { facts: { ...task, rev: 2 } }, { code: 'stale_revision' }],
    ['is denied at any revision', 'deny', { facts: { ...task, rev: 2 } }, { record: { status: 'denied' } }],
    ['cannot be set', 'set', {}, { code: 'unknown_operation' }],
  ])('%s', (_name, op, given, expected) =>
    expect(reduce(pending, op, { caller: person, facts: task, ...given })).toMatchObject(expected),
  );
});

describe('a proposal', () => {
  const named = new Map([[task.id, task]]);
  const command = { goal: 'G', rationale: 'R', files: [], lanes: [], ops: [{ id: task.id, op: 'claim', args: {} }] };
  const made = propose.reduce(
    command,
    { id: 'proposal-1', named },
    { ...context, caller: { ...bot, token: 'secret' } },
  );
  const facts = { sealed: JSON.parse(made.sealed.seal), named, bases: [] };
  const open = { ...made.record, fields: { ...made.record.fields, seal: 'name' } };
  const checked = { ...open, fields: { ...open.fields, checks: 'passed' } };
  const overtaken = { ...facts, named: new Map([[task.id, { ...task, rev: 2, status: 'done' }]]), bases: [task] };
  const args = { applied: 'a' };

  it('seals who made it, without their token', () => expect(facts.sealed.maker).toEqual(bot));

  it.each([
    ['runs its operations as its maker', checked, 'accept', { args }, { earlier: [{ op: 'claim', caller: bot }] }],
    ['is not accepted by its maker', checked, 'accept', { args, caller: bot }, { code: 'forbidden' }],
    ['is not accepted unchecked', open, 'accept', { args }, { code: 'checks_failed' }],
    ['yields to a later change', checked, 'accept', { args, facts: overtaken }, { code: 'conflict' }],
    ['is rehearsed in a dry run', open, 'rehearse', { isDryRun: true }, { earlier: [{ op: 'claim' }] }],
    ['is rehearsed nowhere else', open, 'rehearse', {}, { code: 'unknown_operation' }],
    ['is fenced by a new revision', open, 'fence', {}, { record: { rev: 2, status: 'open' } }],
    ['needs no fence once closed', { ...open, status: 'dropped' }, 'fence', {}, { record: { rev: 1 } }],
    ['cannot be rejected without its content', open, 'reject', { facts: { named } }, { code: 'not_found' }],
  ])('%s', (_name, record, op, given, expected) =>
    expect(reduce(record, op, { caller: peer, facts, ...given })).toMatchObject(expected),
  );
});
