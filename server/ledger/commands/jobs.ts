import type { CommandOf } from '../../../schemas/api/command.ts';
import { effectType } from '../../../schemas/builtin/effect/definition.ts';
import { countersSchema, parseArgs } from '../../../schemas/builtin/job/args.ts';
import { counted } from '../../../schemas/builtin/job/counters.ts';
import { freshJob, jobPathOf, jobStateOf, jobType, keyInBullet } from '../../../schemas/builtin/job/state.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { quoted, shellWord } from '../../../schemas/model/text.ts';
import type { Values } from '../../../schemas/model/type.ts';
import { expiryOf, leaseMsFor, requireHolder, requireLiveToken } from '../../../schemas/rules/claims.ts';
import { findRecords } from '../store/lookup.ts';
import type { Execution, Outcome } from './execute.ts';
import { newRecord } from './graduate.ts';
import { operate } from './operate.ts';
import { ledgerItself, type Session } from './session.ts';

async function findJob({ tx }: Session, name: string): Promise<LedgerRecord | undefined> {
  return (await findRecords(tx, { type: jobType, key: name }))[0];
}

async function requireJob(session: Session, name: string): Promise<LedgerRecord> {
  const job = await findJob(session, name);
  if (job) return job;
  throw new Problem('not_found', `There is no job ${quoted(name)}.`, `gradline job start ${shellWord(name)}`);
}

const refOf = (job: LedgerRecord, key: string): string => `${job.id} ${key}`.normalize('NFC');

async function findEffect({ tx }: Session, job: LedgerRecord, key: string): Promise<LedgerRecord | undefined> {
  return (await findRecords(tx, { type: effectType, unique: { field: 'ref', value: refOf(job, key) } }))[0];
}

function newEffect(
  { session, caller }: Execution,
  job: LedgerRecord,
  key: string,
  status: string,
): Promise<LedgerRecord> {
  const fields = { job: job.id, name: key, ref: refOf(job, key), counters: '{}', ordinal: null, bullet: null };
  return newRecord(session, caller, typeNamed(session.rules, effectType), { status, fields, title: key, path: null });
}

/** Makes a job from what its file says, keys and all, unless it exists. */
export async function openJob(execution: Execution, { name, file }: CommandOf<'open_job'>): Promise<LedgerRecord> {
  const { session, caller } = execution;
  const existing = await findJob(session, name);
  if (existing) return existing;
  const { status, keys, ...rest } = file;
  const fields = { name, state: JSON.stringify({ ...freshJob, ...rest, keys_done: keys.length }) };
  const job = await newRecord(session, caller, typeNamed(session.rules, jobType), {
    status,
    fields,
    title: `STATE: ${name}`,
    path: jobPathOf(name),
  });
  for (const [at, bullet] of keys.entries()) {
    // A key that the file has twice keeps both its bullets; the first is the one that is looked up.
    const key = keyInBullet(bullet);
    const effect = await newEffect(execution, job, key, 'done');
    const ref = (await findEffect(session, job, key)) ? `${refOf(job, key)}\n${at}` : refOf(job, key);
    await session.write(caller, { op: ledgerOps.graduate }, null, {
      ...effect,
      fields: { ...effect.fields, ref, ordinal: at + 1, bullet },
    });
  }
  await session.write(caller, { op: ledgerOps.graduate }, null, job);
  return job;
}

/** Grants a key to this caller if it is new or its last try failed. Otherwise it only says how the key stands. */
export async function reserve(
  execution: Execution,
  { name, key, counters, lease, token }: CommandOf<'reserve'>,
): Promise<Outcome> {
  const { session, caller, secret } = execution;
  const job = await requireJob(session, name);
  const known = await findEffect(session, job, key);
  if (known && known.status !== 'failed') return { record: known };
  execution.attempt = { op: 'reserve', record: job.id, args: { key } };
  const state = jobStateOf(job);
  if (job.status === 'paused')
    throw new Problem(
      'job_stopped',
      `The job ${shellWord(name)} is paused: ${state.reason}.`,
      `gradline job resume ${shellWord(name)}`,
    );
  requireLiveToken(job, secret.checkClaimToken(job, token));
  // Tried now, so that a side effect which has happened can always be settled.
  const amounts = parseArgs(countersSchema, counters);
  counted(state, amounts);
  const base = known
    ? session.revised(known, { moved_by: caller.actor })
    : await newEffect(execution, job, key, 'reserved');
  const leaseMs = leaseMsFor(
    typeNamed(session.rules, effectType),
    base,
    'reserve',
    lease === 'none' ? undefined : lease,
    caller,
  );
  const claim = { fence: base.rev, lease_ms: leaseMs, expires_at: expiryOf(leaseMs, session.now) };
  const effect = {
    ...base,
    status: 'reserved',
    owner: caller.actor,
    claim,
    fields: { ...base.fields, counters: JSON.stringify(amounts) },
  };
  await session.write(caller, { op: 'reserve' }, known ?? null, effect);
  return { record: effect, isGranted: true };
}

/** Records whether a side effect happened. One in doubt may be settled by anyone, also by its late holder. */
export async function settle(
  execution: Execution,
  { name, key, done, token }: CommandOf<'settle'>,
): Promise<LedgerRecord> {
  const { session, caller, secret } = execution;
  const job = await requireJob(session, name);
  const known = await findEffect(session, job, key);
  if (!known)
    throw new Problem(
      'not_found',
      `The job ${shellWord(name)} has no key ${quoted(key)}.`,
      `gradline job show ${shellWord(name)}`,
    );
  const [op, status] = done ? ['settle', 'done'] : ['retry', 'failed'];
  if (known.status === status) return known;
  execution.attempt = { op, record: known.id, before: known };
  if (known.status === 'done')
    throw new Problem('illegal_transition', `The key ${quoted(key)} is done.`, 'Use a new key for a new side effect.');
  if (known.claim) {
    const check = secret.checkClaimToken(known, token);
    requireLiveToken(known, check);
    if (check !== 'valid' && known.owner === caller.actor)
      throw new Problem(
        'not_holder',
        `The side effect ${quoted(key)} is still under way.`,
        `Wait: it is settled or in doubt by ${known.claim.expires_at}.`,
      );
    requireHolder(known, caller, check);
  }
  const shown: Values = done
    ? { ordinal: jobStateOf(job).keys_done + 1, bullet: `${session.at.slice(0, 10)}: ${key}` }
    : {};
  const effect = session.revised(known, {
    status,
    moved_by: caller.actor,
    owner: null,
    claim: null,
    fields: { ...known.fields, ...shown },
  });
  await session.write(caller, { op }, known, effect);
  if (done)
    await operate(session, { ...ledgerItself, actor: caller.actor }, job, {
      op: 'effect',
      args: { key, counters: JSON.parse(String(known.fields.counters)) },
    });
  return effect;
}
