import type { CommandOf } from '../../../schemas/api/command.ts';
import {
  type ProposalFields,
  proposalArgs,
  proposalFieldsSchema,
  proposalType,
  type Sealed,
} from '../../../schemas/builtin/proposal/shapes.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { listOf, quoted } from '../../../schemas/model/text.ts';
import { argsParser } from '../../../schemas/rules/args.ts';
import { invalidValue } from '../../../schemas/rules/fields.ts';
import { lanesOf } from '../../../schemas/rules/lanes.ts';
import type { Execution } from './execute.ts';
import { newRecord } from './graduate.ts';
import { lanesFor, needsPerson, seal, unseal } from './sealed.ts';
import { pin, runStaged } from './staged-ops.ts';

const parseArgs = argsParser('gradline proposal --help');

/** Seals a version, and gives the fields that follow from it. */
async function stage(execution: Execution, sealed: Sealed): Promise<Partial<ProposalFields>> {
  const { tx, rules } = execution.session;
  if (sealed.files.length + sealed.ops.length === 0)
    throw invalidValue('changes', 'The proposal would change nothing.', 'Stage a file or an operation, or drop it.');
  const known = [...lanesOf(rules).keys()];
  const unknown = sealed.lanes.find((lane) => !known.includes(lane));
  if (unknown !== undefined)
    throw invalidValue('lanes', `There is no lane ${quoted(unknown)}.`, `Use ${listOf(known)}.`);
  const needs_person = needsPerson(rules, await lanesFor(tx, rules, sealed));
  return { needs_person, checks: null, results: null, seal: await seal(execution, sealed) };
}

export async function propose(
  execution: Execution,
  { goal, rationale, files, lanes, ...asked }: CommandOf<'propose'>,
): Promise<LedgerRecord> {
  const { session, caller } = execution;
  const ops = [];
  for (const op of asked.ops) ops.push(await pin(execution, op, files));
  const staged = await stage(execution, { maker: caller, rationale, files, ops, lanes });
  const fields = {
    maker: caller.actor,
    version: 1,
    checker: null,
    rationale: null,
    reason: null,
    applied: null,
    ...staged,
  };
  const given = { status: 'open', fields, title: goal, path: null };
  const record = await newRecord(session, caller, typeNamed(session.rules, proposalType), given);
  await session.write(caller, { op: 'propose' }, null, record);
  return record;
}

/** What an operation makes of a proposal. */
type Revision = Partial<ProposalFields> & { status?: string; title?: string };

async function amend(execution: Execution, proposal: LedgerRecord, args: unknown): Promise<Revision> {
  const { session, caller } = execution;
  const { maker, version } = proposalFieldsSchema.parse(proposal.fields);
  if (caller.actor !== maker)
    throw new Problem('forbidden', `Only its maker, ${maker}, may amend ${proposal.id}.`, 'Reject it with a reason.');
  const old = await unseal(session.tx, proposal);
  const {
    goal = proposal.title,
    rationale = old.rationale,
    files = old.files,
    ...asked
  } = parseArgs(proposalArgs.amend, args);
  const ops = [];
  for (const op of old.ops.filter(({ id }) => !asked.unstage.includes(id))) {
    const rev = asked.rebase ? (await session.tx.record(op.id))?.rev : undefined;
    ops.push({ ...op, base_rev: rev ?? op.base_rev });
  }
  for (const op of asked.ops ?? []) ops.push(await pin(execution, op, files));
  const lanes = [...new Set([...old.lanes, ...asked.lanes])];
  const staged = await stage(execution, { maker: caller, rationale, files, ops, lanes });
  return { ...staged, title: goal, version: version + 1 };
}

/** Throws unless the caller may give the verdict. The lanes are those of the rules in force now. */
async function requireChecker(
  { session, caller }: Execution,
  { id }: LedgerRecord,
  sealed: Sealed,
  op: string,
): Promise<void> {
  if (caller.actor === sealed.maker.actor) {
    const hint = `Ask someone else to ${op} it, or withdraw it with \`gradline proposal drop ${id}\`. Agents that share a name each need their own --actor.`;
    throw new Problem('forbidden', `${caller.actor} made ${id}, and so cannot be its checker.`, hint);
  }
  const lanes = await lanesFor(session.tx, session.rules, sealed);
  if (caller.role === 'maintainer' || !needsPerson(session.rules, lanes)) return;
  const strict = lanes.filter((lane) => needsPerson(session.rules, [lane]));
  const detail = `${id} is in the lane ${listOf(strict, 'and')}, so a person must be its checker.`;
  throw new Problem(
    'needs_approval',
    detail,
    `Go on with other work. A person runs \`gradline proposal ${op} ${id} --as maintainer\`.`,
    { record: id },
  );
}

async function revise(
  execution: Execution,
  proposal: LedgerRecord,
  op: string,
  args: Record<string, unknown>,
): Promise<Revision> {
  const { session, caller, isDryRun } = execution;
  const { id } = proposal;
  const fields = proposalFieldsSchema.parse(proposal.fields);
  if (op === 'amend') return amend(execution, proposal, args);
  // Nothing but a new revision, so that an accept which is still on its way comes too late.
  if (op === 'fence') return {};
  if (op === 'drop') {
    if (caller.actor !== fields.maker && caller.role !== 'maintainer')
      throw new Problem(
        'forbidden',
        `Only its maker, ${fields.maker}, or a maintainer may drop ${id}.`,
        `gradline proposal reject ${id}`,
      );
    return { status: 'dropped', reason: parseArgs(proposalArgs.drop, args).reason ?? null };
  }
  const sealed = await unseal(session.tx, proposal);
  if (op === 'rehearse' && isDryRun) {
    await runStaged(execution, proposal, sealed, parseArgs(proposalArgs.rehearse, args).following);
    return {};
  }
  if (op === 'check') {
    const { version, results } = parseArgs(proposalArgs.check, args);
    if (version !== fields.version)
      throw new Problem(
        'stale_revision',
        `${id} was amended while it was being checked.`,
        `gradline proposal check ${id}`,
      );
    return {
      checks: results.every(({ passed }) => passed) ? 'passed' : 'failed',
      results: await seal(execution, results),
    };
  }
  const verdict = { checker: caller.actor, rationale: sealed.rationale };
  if (op === 'reject') {
    await requireChecker(execution, proposal, sealed, op);
    return { ...verdict, status: 'rejected', reason: parseArgs(proposalArgs.reject, args).reason ?? null };
  }
  if (op !== 'accept')
    throw new Problem('unknown_operation', `A proposal has no operation ${quoted(op)}.`, 'gradline proposal --help');
  await requireChecker(execution, proposal, sealed, op);
  if (args.applied === undefined)
    throw new Problem(
      'forbidden',
      'Only a workspace can accept a proposal, since it has to write the files.',
      `gradline proposal accept ${id}`,
    );
  if (fields.checks !== 'passed')
    throw new Problem(
      'checks_failed',
      `This version of ${id} has not passed its checks.`,
      `gradline proposal check ${id}`,
    );
  const { applied, following, reason = null } = parseArgs(proposalArgs.accept, args);
  await runStaged(execution, proposal, sealed, following);
  return { ...verdict, status: 'accepted', reason, applied };
}

/** Runs one of a proposal's operations. Their arguments stay out of the audit trail, which anyone may read. */
export async function operateOnProposal(
  execution: Execution,
  proposal: LedgerRecord,
  { op, args, if_rev }: CommandOf<'operate'>,
): Promise<LedgerRecord> {
  const { session, caller } = execution;
  const { id } = proposal;
  if (op === 'fence' && proposal.status !== 'open') return proposal;
  execution.attempt = { op, record: id, before: proposal };
  if (proposal.status !== 'open')
    throw new Problem(
      'illegal_transition',
      `${id} is ${proposal.status}, and ${op} needs open.`,
      'gradline proposal list',
    );
  if (if_rev !== undefined && if_rev !== proposal.rev)
    throw new Problem('stale_revision', `${id} has changed in the meantime.`, `gradline proposal show ${id}`);
  const { status = 'open', title = proposal.title, ...fields } = await revise(execution, proposal, op, args);
  const next = session.revised(proposal, {
    status,
    title,
    fields: { ...proposal.fields, ...fields },
    moved_by: status === 'open' ? proposal.moved_by : caller.actor,
  });
  await session.write(caller, { op, reason: fields.reason }, proposal, next);
  return next;
}
