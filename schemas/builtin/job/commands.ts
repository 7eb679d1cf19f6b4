// The commands that name a job, and make or change its keys.

import * as z from 'zod';
import { ledgerOps } from '../../model/event.ts';
import { argsSchema } from '../../model/inputs.ts';
import { Problem } from '../../model/problem.ts';
import type { LedgerRecord } from '../../model/record.ts';
import { command } from '../../model/remedy.ts';
import { quoted, shellWord } from '../../model/text.ts';
import type { Values } from '../../model/type.ts';
import type { OwnCommand, Reader } from '../../rules/builtin.ts';
import { expiryOf, leaseMsFor, requireHolder, requireLiveToken } from '../../rules/claims.ts';
import { type Context, type Decision, unchanged } from '../../rules/decision.ts';
import { newRecord } from '../../rules/graduation.ts';
import { typeIn } from '../../rules/record-type.ts';
import { effectType } from '../effect/definition.ts';
import { countersSchema, parseArgs } from './args.ts';
import { counted } from './counters.ts';
import {
  freshJob,
  jobImportSchema,
  jobPathOf,
  jobStateOf,
  jobType,
  lineSchema as key,
  keyInBullet,
  jobNameSchema as name,
} from './state.ts';

const text = z.string().optional();
const openSchema = z
  .strictObject({ kind: z.literal('open_job'), name, file: jobImportSchema })
  .describe('Makes a job, unless it exists');
const reserveSchema = z.strictObject({
  kind: z.literal('reserve'),
  name,
  key,
  counters: argsSchema.optional(),
  lease: text,
  token: text,
});
const settleSchema = z.strictObject({ kind: z.literal('settle'), name, key, done: z.boolean(), token: text });

const refOf = (job: LedgerRecord, key: string): string => `${job.id} ${key}`.normalize('NFC');

async function findKey(
  reader: Reader,
  name: string,
  key: string,
): Promise<{ job: LedgerRecord; known?: LedgerRecord }> {
  const [job] = await reader.find({ type: jobType, key: name });
  if (!job) throw new Problem('not_found', `There is no job ${quoted(name)}.`, command('job', 'start', name));
  const [known] = await reader.find({ type: effectType, unique: { field: 'ref', value: refOf(job, key) } });
  return { job, known };
}

function newEffect(context: Context, id: string, job: LedgerRecord, key: string, given: Values = {}): LedgerRecord {
  const fields = {
    job: job.id,
    name: key,
    ref: refOf(job, key),
    counters: '{}',
    ordinal: null,
    bullet: null,
    ...given,
  };
  return newRecord(context, typeIn(context.types, effectType), { id, status: 'done', fields, title: key });
}

/** Makes a job from what its file says, keys and all, unless it exists. */
export const openJob: OwnCommand<typeof openSchema, { known: LedgerRecord } | { id: string; keyIds: string[] }> = {
  schema: openSchema,
  async load({ name, file }, reader) {
    const [known] = await reader.find({ type: jobType, key: name });
    if (known) return { known };
    const id = await reader.newId(jobType);
    const keyIds = new Set<string>();
    while (keyIds.size < file.keys.length) keyIds.add(await reader.newId(effectType));
    return { id, keyIds: [...keyIds] };
  },
  reduce({ name, file: { status, keys, ...rest } }, facts, context) {
    if ('known' in facts) return unchanged(facts.known);
    const made = (record: LedgerRecord): Decision => ({ op: ledgerOps.graduate, before: null, record });
    const fields = { name, state: JSON.stringify({ ...freshJob, ...rest, keys_done: keys.length }) };
    const given = { id: facts.id, status, fields, title: `STATE: ${name}`, path: jobPathOf(name) };
    const job = newRecord(context, typeIn(context.types, jobType), given);
    const refs = new Set<string>();
    const earlier = facts.keyIds.map((id, at) => {
      const bullet = keys[at] ?? '';
      const key = keyInBullet(bullet);
      // A key that the file has twice keeps both its bullets; the first is the one that is looked up.
      const ref = refs.has(refOf(job, key)) ? `${refOf(job, key)}\n${at}` : refOf(job, key);
      refs.add(ref);
      return made(newEffect(context, id, job, key, { ref, ordinal: at + 1, bullet }));
    });
    return { ...made(job), earlier };
  },
};

/** Grants a key to this caller if it is new or its last try failed. Otherwise it only says how the key stands. */
export const reserve: OwnCommand<typeof reserveSchema, { job: LedgerRecord; known?: LedgerRecord; id: string }> = {
  schema: reserveSchema,
  async load({ name, key }, reader) {
    const { job, known } = await findKey(reader, name, key);
    return { job, known, id: known?.id ?? (await reader.newId(effectType)) };
  },
  attempt: ({ key }, { job }) => ({ op: 'reserve', record: job.id, args: { key } }),
  reduce({ name, key, counters, lease, token }, { job, known, id }, context) {
    if (known && known.status !== 'failed') return unchanged(known);
    const { caller, now, types } = context;
    const state = jobStateOf(job);
    if (job.status === 'paused') {
      const detail = `The job ${shellWord(name)} is paused: ${state.reason}.`;
      throw new Problem('job_stopped', detail, command('job', 'resume', name));
    }
    requireLiveToken(job, context.checkToken(job, token));
    // Tried now, so that a side effect which has happened can always be settled.
    const amounts = parseArgs(countersSchema, counters);
    counted(state, amounts);
    const base = known ? context.revised(known, { moved_by: caller.actor }) : newEffect(context, id, job, key);
    const asked = lease === 'none' ? undefined : lease;
    const leaseMs = leaseMsFor(typeIn(types, effectType), base, 'reserve', asked, caller);
    const claim = { fence: base.rev, lease_ms: leaseMs, expires_at: expiryOf(leaseMs, now) };
    const fields = { ...base.fields, counters: JSON.stringify(amounts) };
    const record = { ...base, status: 'reserved', owner: caller.actor, claim, fields };
    return { op: 'reserve', before: known ?? null, record };
  },
};

/** Records whether a side effect happened. One in doubt may be settled by anyone, also by its late holder. */
export const settle: OwnCommand<typeof settleSchema, { job: LedgerRecord; known: LedgerRecord }> = {
  schema: settleSchema,
  async load({ name, key }, reader) {
    const { job, known } = await findKey(reader, name, key);
    if (known) return { job, known };
    const detail = `The job ${shellWord(name)} has no key ${quoted(key)}.`;
    throw new Problem('not_found', detail, command('job', 'show', name));
  },
  attempt: ({ done }, { known }) => ({ op: done ? 'settle' : 'retry', record: known.id, before: known }),
  reduce({ key, done, token }, { job, known }, { caller, now, revised, checkToken }) {
    const status = done ? 'done' : 'failed';
    if (known.status === status) return unchanged(known);
    if (known.status === 'done')
      throw new Problem(
        'illegal_transition',
        `The key ${quoted(key)} is done.`,
        'Use a new key for a new side effect.',
      );
    if (known.claim) {
      const check = checkToken(known, token);
      requireLiveToken(known, check);
      if (check !== 'valid' && known.owner === caller.actor) {
        const hint = `Wait: it is settled or in doubt by ${known.claim.expires_at}.`;
        throw new Problem('not_holder', `The side effect ${quoted(key)} is still under way.`, hint);
      }
      requireHolder(known, caller, check);
    }
    const record = revised(known, { status, moved_by: caller.actor, owner: null, claim: null });
    if (!done) return { op: 'retry', before: known, record };
    const shown = { ordinal: jobStateOf(job).keys_done + 1, bullet: `${now.toISOString().slice(0, 10)}: ${key}` };
    const args = { key, counters: JSON.parse(String(known.fields.counters)) };
    return {
      op: 'settle',
      before: known,
      record: { ...record, fields: { ...known.fields, ...shown } },
      later: [{ id: job.id, op: 'effect', args, caller: { actor: caller.actor, role: 'maintainer', via: 'ledger' } }],
    };
  },
};
