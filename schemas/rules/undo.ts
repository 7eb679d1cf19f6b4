// Undoing is a new revision with the values of the one before. It needs what getting there by operations would.

import { ledgerOps } from '../model/event.ts';
import { Problem } from '../model/problem.ts';
import type { LedgerRecord } from '../model/record.ts';
import { command, say, toRun } from '../model/remedy.ts';
import { own } from '../model/text.ts';
import { expiryOf, requireHolder } from './claims.ts';
import type { Decision, Situation } from './decision.ts';
import { revise } from './decision.ts';
import { keyOf, parseField } from './graduation.ts';
import { requireReady, requireRights } from './terms.ts';
import { actionFor } from './ways.ts';

/** The operations that would take a record back, or undefined if none lead there. */
function wayBack({ type, record }: Situation, earlier: LedgerRecord): string[] | undefined {
  if (earlier.archived !== record.archived) return [record.archived ? 'unarchive' : 'archive'];
  return type.route(record.status, earlier.status === null ? [] : [earlier.status]) ?? (record.status ? undefined : []);
}

/** A claim that comes back is a new one: its token is not, and its lease begins afresh. */
function claimAfter({ record, nextRev, now }: Situation, { claim }: LedgerRecord): LedgerRecord['claim'] {
  if (!claim) return null;
  if (claim.fence === record.claim?.fence) return record.claim;
  return { fence: nextRev, lease_ms: claim.lease_ms, expires_at: expiryOf(claim.lease_ms, now) };
}

export function undo(situation: Situation): Decision {
  const { type, record, last, caller, token } = situation;
  const { id } = record;
  const earlier = last?.before;
  if (!last || !earlier) {
    const hint = say`To be rid of it, ${toRun(actionFor(type, id, 'archive'))}.`;
    throw new Problem('illegal_transition', `${id} has not been changed since it was made.`, hint);
  }
  if (([ledgerOps.migrate, ledgerOps.takeover] as string[]).includes(last.op))
    throw new Problem(
      'illegal_transition',
      `The last change of ${id}, ${last.op}, cannot be undone.`,
      command('log', id),
    );
  const judgedAs = wayBack(situation, earlier);
  const terms = (judgedAs ?? []).flatMap((op) => type.termsOf(op) ?? []);
  // No gate can be passed on the way back, so only a maintainer may say that it still stands as it did.
  const isGuarded = !judgedAs || terms.some(({ needs, checks, by }) => needs?.length || checks?.length || by);
  for (const { role } of [...terms, ...(isGuarded ? [{ role: 'maintainer' } as const] : [])])
    requireRights(situation, { role });
  const claim = claimAfter(situation, earlier);
  if (record.claim && claim !== record.claim && caller.role !== 'maintainer')
    requireHolder(record, caller, token, type);
  if (claim && !record.claim) requireReady(situation);
  const { status, owner, archived, attempts, moved_by } = earlier;
  // The rules may have changed since.
  if (status !== null && !type.definition.states.includes(status))
    throw new Problem(
      'illegal_transition',
      `${id} was ${status} before, which is no state any more.`,
      command('log', id),
    );
  const fields = Object.fromEntries(
    [...type.fields.keys()].map((name) => [name, parseField(type, name, own(earlier.fields, name))]),
  );
  const back = { status, owner, fields, key: keyOf(type, fields), archived, attempts, moved_by, claim };
  return { ...revise(situation, back), judgedAs, reason: `Undoes ${last.op} by ${last.actor}.` };
}
