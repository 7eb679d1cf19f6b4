import * as z from 'zod';
import { commentOp } from '../../model/event.ts';
import { sameJson } from '../../model/json.ts';
import { attempt, Problem } from '../../model/problem.ts';
import { asMaintainer, command, type Phrase, say } from '../../model/remedy.ts';
import { listOf, quoted } from '../../model/text.ts';
import { argsParser } from '../../rules/args.ts';
import type { OwnCommand } from '../../rules/builtin.ts';
import { type Context, type Decision, revise, type Situation, unchanged } from '../../rules/decision.ts';
import { invalidValue } from '../../rules/fields.ts';
import { newRecord } from '../../rules/graduation.ts';
import { lanesOf } from '../../rules/lanes.ts';
import { typeIn } from '../../rules/record-type.ts';
import { type Facts, loadFacts, recordIn, requireSealed } from './facts.ts';
import {
  type ProposalFields,
  proposalArgs,
  proposalFieldsSchema,
  proposalType,
  proposeSchema,
  type Sealed,
  sealedSchema,
} from './shapes.ts';
import { followUps, lanesFor, needsPerson, pin } from './staged.ts';

const parseArgs = argsParser(command('proposal', '--help'));

/** What an operation makes of a proposal. */
type Revision = Partial<ProposalFields> & Pick<Decision, 'sealed' | 'earlier'> & { status?: string; title?: string };

/** A version to seal, with the fields that follow from it. */
function stage(
  context: Context,
  staged: Omit<Sealed, 'maker'>,
  facts: Facts,
): Partial<ProposalFields> & Pick<Decision, 'sealed'> {
  if (staged.files.length + staged.ops.length === 0)
    throw invalidValue('changes', 'The proposal would change nothing.', 'Stage a file or an operation, or drop it.');
  const known = [...lanesOf(context.rules).keys()];
  const unknown = staged.lanes.find((lane) => !known.includes(lane));
  if (unknown !== undefined)
    throw invalidValue('lanes', `There is no lane ${quoted(unknown)}.`, `Use ${listOf(known)}.`);
  // Through the schema, which leaves out the maker's token.
  const sealed = sealedSchema.parse({ ...staged, maker: context.caller });
  const needs_person = needsPerson(context.rules, lanesFor(context, sealed, facts));
  return { needs_person, checks: null, results: null, sealed: { seal: JSON.stringify(sealed) } };
}

const schema = proposeSchema.extend({ kind: z.literal('propose') });

export const propose: OwnCommand<typeof schema, Facts & { id: string }> = {
  schema,
  load: async ({ ops }, reader) => ({
    ...(await loadFacts(reader, undefined, ops)),
    id: await reader.newId(proposalType),
  }),
  reduce({ goal, rationale, files, lanes, ...asked }, facts, context) {
    const ops = asked.ops.map((op) => pin(context, op, files, facts));
    const { sealed, ...staged } = stage(context, { rationale, files, ops, lanes }, facts);
    const undecided = { checker: null, rationale: null, reason: null, applied: null };
    const fields = { maker: context.caller.actor, version: 1, ...undecided, ...staged };
    const given = { id: facts.id, status: 'open', fields, title: goal };
    return {
      op: 'propose',
      before: null,
      record: newRecord(context, typeIn(context.types, proposalType), given),
      sealed,
    };
  },
};

function amend(situation: Situation, facts: Facts): Revision {
  const { record, args, caller } = situation;
  const { maker, version } = proposalFieldsSchema.parse(record.fields);
  if (caller.actor !== maker)
    throw new Problem('forbidden', `Only its maker, ${maker}, may amend ${record.id}.`, 'Reject it with a reason.');
  const old = requireSealed(record, facts);
  const { goal, rationale = old.rationale, files = old.files, ...asked } = parseArgs(proposalArgs.amend, args);
  const kept = old.ops
    .filter(({ id }) => !asked.unstage.includes(id))
    .map((op) => (asked.rebase ? { ...op, base_rev: recordIn(facts.named, op.id)?.rev ?? op.base_rev } : op));
  const ops = [...kept, ...(asked.ops ?? []).map((op) => pin(situation, op, files, facts))];
  const lanes = [...new Set([...old.lanes, ...asked.lanes])];
  const staged = stage(situation, { rationale, files, ops, lanes }, facts);
  return { ...staged, title: goal, version: version + 1, checker: null, reason: null };
}

/** It stays open and its rationale sealed. Whoever takes up one of its tasks finds the reason among the comments. */
function sendBack({ record, args, caller, types }: Situation, { tasks = [] }: Facts): Revision {
  const { reason } = parseArgs(proposalArgs.return, args);
  const text = `${record.id}, ${quoted(record.title)}, was sent back: ${reason}`;
  const earlier = tasks
    .filter(({ type }) => types.get(type)?.isBuiltin === false && !types.get(type)?.operations.has(commentOp))
    .map(({ id }) => ({ id, op: commentOp, args: { text }, caller }));
  return { checker: caller.actor, reason, earlier };
}

/** Throws unless the caller may give the verdict. The lanes are those of the rules in force now. */
function requireChecker(situation: Situation, sealed: Sealed, facts: Facts): void {
  const { op, caller, rules } = situation;
  const { id } = situation.record;
  if (caller.actor === sealed.maker.actor) {
    const hint = say`Ask someone else to ${op} it, or withdraw it with ${command('proposal', 'drop', id)}. Agents that share a name each need their own --actor.`;
    throw new Problem('forbidden', `${caller.actor} made ${id}, and so cannot be its checker.`, hint);
  }
  const strict = lanesFor(situation, sealed, facts).filter((lane) => needsPerson(rules, [lane]));
  if (caller.role === 'maintainer' || strict.length === 0) return;
  const detail = `${id} is in the lane ${listOf(strict, 'and')}, so a person must be its checker.`;
  const hint = say`Go on with other work. A person runs ${asMaintainer(command('proposal', op, id))}.`;
  throw new Problem('needs_approval', detail, hint, { record: id });
}

function change(situation: Situation, facts: Facts): Revision {
  const { record, op, args, caller, isDryRun } = situation;
  const { id } = record;
  const { maker, version, checks } = proposalFieldsSchema.parse(record.fields);
  const hint = (verb: string): Phrase => command('proposal', verb, id);
  if (op === 'amend') return amend(situation, facts);
  // Nothing but a new revision, so that an accept which is still on its way comes too late.
  if (op === 'fence') return {};
  if (op === 'drop') {
    if (caller.actor !== maker && caller.role !== 'maintainer')
      throw new Problem('forbidden', `Only its maker, ${maker}, or a maintainer may drop ${id}.`, hint('reject'));
    return { status: 'dropped', reason: parseArgs(proposalArgs.drop, args).reason ?? null };
  }
  const sealed = requireSealed(record, facts);
  if (op === 'rehearse' && isDryRun)
    return { earlier: followUps(situation, facts, parseArgs(proposalArgs.rehearse, args).following) };
  if (op === 'check') {
    const { results, ...checked } = parseArgs(proposalArgs.check, args);
    if (checked.version !== version)
      throw new Problem('stale_revision', `${id} was amended while it was being checked.`, hint('check'));
    const isPassed = results.every(({ passed }) => passed);
    return { checks: isPassed ? 'passed' : 'failed', sealed: { results: JSON.stringify(results) } };
  }
  if (op !== 'accept' && op !== 'reject' && op !== 'return')
    throw new Problem('unknown_operation', `A proposal has no operation ${quoted(op)}.`, command('proposal', '--help'));
  requireChecker(situation, sealed, facts);
  if (op === 'return') return sendBack(situation, facts);
  const verdict = { checker: caller.actor, rationale: sealed.rationale };
  if (op === 'reject')
    return { ...verdict, status: 'rejected', reason: parseArgs(proposalArgs.reject, args).reason ?? null };
  if (args.applied === undefined) {
    const detail = 'Only a workspace can accept a proposal, since it has to write the files.';
    throw new Problem('forbidden', detail, hint('accept'));
  }
  if (checks !== 'passed')
    throw new Problem('checks_failed', `This version of ${id} has not passed its checks.`, hint('check'));
  const { applied, following, reason = null } = parseArgs(proposalArgs.accept, args);
  return { ...verdict, status: 'accepted', reason, applied, earlier: followUps(situation, facts, following) };
}

/** Under new rules, other checks have not been run, and other lanes may need another checker. */
function reassess(situation: Situation, facts: Facts): Decision {
  const { record, rules, args } = situation;
  const { sealed } = facts;
  const isVoid = parseArgs(proposalArgs.reassess, args).changed.includes('checks');
  // An operation may be on a type that has just been dropped.
  const lanes = sealed && attempt(() => lanesFor(situation, sealed, facts));
  const fields = {
    ...record.fields,
    ...(isVoid && { checks: null, results: null }),
    ...(Array.isArray(lanes) && { needs_person: needsPerson(rules, lanes) }),
  };
  if (sameJson(fields, record.fields)) return unchanged(record);
  return { ...revise(situation, { fields }), reason: 'The rules have changed.' };
}

export function reduceProposal(situation: Situation, facts: Facts): Decision {
  const { record, op, ifRev, caller } = situation;
  const { id } = record;
  if (record.status !== 'open') {
    if (op === 'fence') return unchanged(record);
    const detail = `${id} is ${record.status}, and ${op} needs open.`;
    throw new Problem('illegal_transition', detail, command('proposal', 'list'));
  }
  if (op === 'reassess' && caller.via === 'ledger') return reassess(situation, facts);
  if (ifRev !== undefined && ifRev !== record.rev)
    throw new Problem('stale_revision', `${id} has changed in the meantime.`, command('proposal', 'show', id));
  const { status = 'open', title = record.title, sealed, earlier, ...fields } = change(situation, facts);
  const moved_by = status === 'open' ? record.moved_by : caller.actor;
  const changes = { status, title, fields: { ...record.fields, ...fields }, moved_by };
  return { ...revise(situation, changes), reason: fields.reason, sealed, earlier };
}
