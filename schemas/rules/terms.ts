// What an operation asks of its caller, and the gates that it must pass.

import { hasRole } from '../model/caller.ts';
import type { GateFinding, Gates } from '../model/inputs.ts';
import { Problem } from '../model/problem.ts';
import type { LedgerRecord } from '../model/record.ts';
import type { Phrase } from '../model/remedy.ts';
import { asMaintainer, command, say, toRun } from '../model/remedy.ts';
import { own } from '../model/text.ts';
import type { Terms } from '../model/type.ts';
import type { Situation } from './decision.ts';
import { invalidValue, isBlank } from './fields.ts';
import { deferral, isGivenUp, whyNotReady } from './queue.ts';
import type { RecordType } from './record-type.ts';
import { typeIn } from './record-type.ts';
import { actionFor, argumentsFor } from './ways.ts';

/** Whether an operation has gates that only someone with the files can look at. */
export const needsFindings = (terms: Terms | undefined): boolean =>
  Boolean(terms?.needs?.includes('ticked') || terms?.checks?.length);

export function requireRights({ type, record, op, caller }: Situation, { role, by }: Terms): void {
  if (role && !hasRole(caller.role, role)) {
    throw new Problem(
      'forbidden',
      `${op} needs a ${role}, and this is a ${caller.role}.`,
      say`Ask a person to run ${asMaintainer(actionFor(type, record.id, op))}.`,
    );
  }
  if (by === 'other' && record.moved_by === caller.actor) {
    const detail = `${op} must come from someone other than ${caller.actor}, who made the last transition.`;
    throw new Problem('forbidden', detail, 'Ask someone else to run it.');
  }
}

export function requireArguments({ type, record, op, args }: Situation, terms: Terms): void {
  const missing = argumentsFor(terms)?.find((name) => isBlank(own(args, name)));
  if (missing === undefined) return;
  const detail = `${op} needs ${missing === 'evidence' ? 'evidence: a file, a commit, a record or a URL' : `a ${missing}`}.`;
  throw invalidValue(missing, detail, actionFor(type, record.id, op));
}

/** The ledger sees no file and runs no command, so it goes by the caller's findings, and refuses a caller who has none. */
export function requireGates(type: RecordType, record: LedgerRecord, op: string, gates: Gates | undefined): void {
  const { needs, checks = [] } = type.termsOf(op) ?? {};
  const judge = (finding: GateFinding | undefined, what: string): void => {
    if (finding?.passed) return;
    if (finding)
      throw new Problem('checks_failed', `${op} needs ${what}. ${finding.output}`, 'See to that, then ask again.');
    const detail = `${op} needs ${what}, which only a workspace can tell.`;
    throw new Problem(
      'checks_failed',
      detail,
      say`In a clone that has the files, ${toRun(actionFor(type, record.id, op))}.`,
    );
  };
  if (needs?.includes('ticked') && record.path !== null) judge(gates?.ticked, 'every box ticked');
  for (const name of checks) judge(own(gates?.checks ?? {}, name), `the check ${name} to pass`);
}

/** What would let a record that is not ready be claimed. */
function wayToReady({ type, record, types, blockers, openChildren, now }: Situation): Phrase {
  const { id } = record;
  const lost = blockers.find((other) => isGivenUp(typeIn(types, other.type), other));
  const field = type.references(record).find((one) => one.blocks && one.id === lost?.id)?.field;
  if (lost && field) {
    const args = type.fields.get(field)?.list ? { [`${field}-`]: lost.id } : { [field]: '' };
    return say`To go on without ${lost.id}, ${toRun({ op: 'set', id, args })}`;
  }
  const [first] = [...blockers, ...openChildren];
  if (first) return `Finish ${first.id} first`;
  return say`To start it now, ${toRun({ op: 'set', id, args: { [deferral(type, record, now)?.field ?? '']: '' } })}`;
}

export function requireReady(situation: Situation): void {
  const { type, record, now } = situation;
  const cause = whyNotReady(type, record, situation, now);
  if (cause !== undefined)
    throw new Problem(
      'blocked',
      `${record.id} ${cause}.`,
      say`${wayToReady(situation)}, or take other work with ${command('claim')}.`,
    );
}
