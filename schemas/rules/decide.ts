import { hasRole } from '../model/caller.ts';
import { ledgerOps } from '../model/event.ts';
import { Problem } from '../model/problem.ts';
import type { LedgerRecord } from '../model/record.ts';
import { asMaintainer, command, type Phrase, say } from '../model/remedy.ts';
import { listOf, own, quoted } from '../model/text.ts';
import type { Operation, Values } from '../model/type.ts';
import { expiryOf, leaseMsFor, requireHolder, requireLiveToken } from './claims.ts';
import { type Decision, revise, type Situation } from './decision.ts';
import { invalidValue, isBlank, splitList } from './fields.ts';
import { byGovernedKey, keyOf, parseField } from './graduation.ts';
import { suggestion } from './nearest.ts';
import { commonOps, type RecordType } from './record-type.ts';
import { actionFor, operationsOpen, stepToward, unlessHeld } from './ways.ts';

/** `k=v` arguments as values: a list is typed `a,b`. */
export function splitListArgs(type: RecordType, args: Record<string, unknown>): Record<string, unknown> {
  const split = ([key, raw]: [string, unknown]): [string, unknown] => {
    const isList = type.governed.get(type.governedKey(key) ?? '')?.list;
    return [key, isList && typeof raw === 'string' ? splitList(raw) : raw];
  };
  return Object.fromEntries(Object.entries(args).map(split));
}

function assign(
  { type, record, caller }: Situation,
  given: Record<string, unknown>,
): Pick<LedgerRecord, 'fields' | 'key'> {
  if (Object.keys(given).length === 0) return { fields: record.fields, key: record.key };
  const fields: Values = { ...record.fields };
  for (const [name, raw] of Object.entries(byGovernedKey(type, splitListArgs(type, given)))) {
    const field = type.fields.get(name);
    if (!field) {
      const hint = operationsOpen({ type, record, actor: caller.actor });
      throw invalidValue(name, `${name} cannot be set to ${quoted(raw)}: only an operation changes it.`, hint);
    }
    if (field.fixed)
      throw invalidValue(name, `${name} is fixed at graduation.`, 'Archive the record and make a new one.');
    fields[name] = parseField(type, name, raw);
  }
  return { fields, key: keyOf(type, fields) };
}

/** What to do instead of an operation that the record's state does not allow. */
function wayRound({ type, record, caller }: Situation, op: string): Phrase {
  const isRival = type.operations.get(op)?.claim === 'take' && record.claim !== null;
  if (isRival && record.owner === caller.actor && record.claim?.lease_ms)
    return say`It is yours. If you have lost its token, run ${{ op: ledgerOps.takeover, id: record.id }}.`;
  const advisee = { type, record, actor: caller.actor };
  const step = isRival ? undefined : stepToward(advisee, op);
  if (step) return unlessHeld(advisee, step, actionFor(type, record.id, step));
  return command('list', type.name, ...(type.claimOp ? ['--ready'] : []));
}

function requireState(situation: Situation, operation: Operation): void {
  const { record, op } = situation;
  if (record.status !== null && operation.from.includes(record.status)) return;
  const holder = record.claim ? ` (held by ${record.owner})` : '';
  const detail = `${record.id} is ${record.status}${holder}, and ${op} needs ${listOf(operation.from)}.`;
  throw new Problem('illegal_transition', detail, wayRound(situation, op));
}

function requireUnblocked({ record, blockers }: Situation): void {
  const [first] = blockers;
  if (!first) return;
  const names = blockers.slice(0, 5).map(({ id, status, archived }) => `${id} (${archived ? 'archived' : status})`);
  const hint = say`Finish ${first.id} first, or take other work with ${command('claim')}.`;
  throw new Problem('blocked', `${record.id} waits for ${listOf(names, 'and')}.`, hint);
}

function grant({ type, record, op, args, caller, now, nextRev }: Situation): Pick<LedgerRecord, 'owner' | 'claim'> {
  const leaseMs = leaseMsFor(type, record, op, args.lease, caller);
  return { owner: caller.actor, claim: { fence: nextRev, lease_ms: leaseMs, expires_at: expiryOf(leaseMs, now) } };
}

function requireRights(situation: Situation, operation: Operation): void {
  const { type, record, op, args, caller, token } = situation;
  if (operation.role && !hasRole(caller.role, operation.role)) {
    throw new Problem(
      'forbidden',
      `${op} needs a ${operation.role}, and this is a ${caller.role}.`,
      say`Ask a person to run ${asMaintainer(actionFor(type, record.id, op))}.`,
    );
  }
  if (operation.by === 'other' && record.moved_by === caller.actor) {
    const detail = `${op} must come from someone other than ${caller.actor}, who made the last transition.`;
    throw new Problem('forbidden', detail, 'Ask someone else to run it.');
  }
  const isForcedRelease = caller.role === 'maintainer' && op === type.forcedRelease;
  if (operation.claim && !isForcedRelease) requireHolder(record, caller, token, type);
  for (const name of operation.requires ?? []) {
    if (isBlank(own(args, name))) throw invalidValue(name, `${op} needs a ${name}.`, actionFor(type, record.id, op));
  }
}

function transition(situation: Situation, operation: Operation): Partial<LedgerRecord> {
  const { type, record, args, caller } = situation;
  requireState(situation, operation);
  if (caller.via !== 'ledger') requireRights(situation, operation);
  const given = Object.entries(args).filter(([name]) => type.governedKey(name) !== undefined);
  const { fields, key } = assign(situation, Object.fromEntries(given));
  const moved = { fields, key, status: operation.to, moved_by: caller.actor };
  if (operation.claim === 'take') {
    requireUnblocked(situation);
    return Object.assign(moved, grant(situation), { attempts: record.attempts + 1 });
  }
  // Attempts count the leases that lapsed in a row, so anyone's own decision starts them afresh.
  const attempts = caller.via === 'ledger' ? record.attempts : 0;
  if (operation.claim !== 'end' && type.isHeldIn(operation.to)) return moved;
  const { keep_owner, satisfied } = type.definition;
  const isKept = keep_owner && (!record.claim || satisfied.includes(operation.to));
  return Object.assign(moved, { attempts, owner: isKept ? record.owner : null, claim: null });
}

function requireClaim(situation: Situation): NonNullable<LedgerRecord['claim']> {
  const { type, record, op } = situation;
  if (record.claim) return record.claim;
  const claimOp = type.claimOp ?? 'claim';
  // Whoever thinks that they hold finished work has lost it, and should not reopen it.
  const isFree = type.operationsFrom(record.status).includes(claimOp);
  const hint = isFree ? actionFor(type, record.id, claimOp) : command('log', record.id);
  throw new Problem('not_holder', `Nobody holds ${record.id}, and ${op} needs a claim.`, hint);
}

function change(situation: Situation): Partial<LedgerRecord> {
  const { type, record, op, args, caller, token } = situation;
  const operation = type.operations.get(op);
  if (operation) return transition(situation, operation);
  switch (op) {
    case 'set':
      if (Object.keys(args).length > 0) return assign(situation, args);
      throw invalidValue('', 'set needs a field and a value.', command('set', record.id, 'FIELD=VALUE'));
    case 'archive':
      if (caller.role !== 'maintainer') requireHolder(record, caller, token, type);
      return { archived: true, owner: null, claim: null };
    case ledgerOps.takeover:
      requireClaim(situation);
      if (caller.actor !== record.owner) requireHolder(record, caller, 'absent', type);
      return grant(situation);
    default: {
      const ops = [...type.operations.keys(), ...commonOps];
      const detail = `A ${type.name} has no operation ${quoted(op)}.${suggestion(op, ops)}`;
      throw new Problem('unknown_operation', detail, `Use ${listOf(ops)}.`);
    }
  }
}

/** Throws unless the record is live, and at the revision that the operation was meant for. */
export function requireCurrent({ record, op, ifRev }: Situation): void {
  if (ifRev !== undefined && ifRev !== record.rev) {
    const detail = `${record.id} has changed: it is at revision ${record.rev}, and ${op} was meant for ${ifRev}.`;
    throw new Problem('stale_revision', detail, 'Look at it as it is now, then ask again.');
  }
  if (record.archived) {
    throw new Problem('illegal_transition', `${record.id} is archived.`, 'Make a new record in its place.');
  }
}

/** Decides an operation by its type's table. Throws the Problem that refuses it. References are checked by the caller. */
export function decide(situation: Situation): Decision {
  const { type, record, op, caller, token, now } = situation;
  requireCurrent(situation);
  requireLiveToken(record, token);
  if (op !== 'heartbeat') return revise(situation, change(situation));
  const claim = requireClaim(situation);
  requireHolder(record, caller, token, type);
  return { op, before: record, record: { ...record, claim: { ...claim, expires_at: expiryOf(claim.lease_ms, now) } } };
}

/** As `decide`, for a built-in type that offers only some operations. */
export function decideAmong(offered: readonly string[], hint: Phrase, situation: Situation): Decision {
  const { type, op } = situation;
  if (offered.includes(op)) return decide(situation);
  requireCurrent(situation);
  throw new Problem('unknown_operation', `An ${type.name} has no operation ${quoted(op)}.`, hint);
}
