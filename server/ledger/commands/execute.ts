import type { Command, CommandOf } from '../../../schemas/api/command.ts';
import { builtinCommands, builtinTypes } from '../../../schemas/builtin/registry.ts';
import { type Caller, requireRole } from '../../../schemas/model/caller.ts';
import { closingOp, hooksOp, ledgerOps } from '../../../schemas/model/event.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import type { Procedure } from '../../../schemas/rules/builtin.ts';
import { lookUp } from '../store/lookup.ts';
import { firstThatFit, matching } from '../store/select.ts';
import { graduate } from './graduate.ts';
import { operate, runProcedure } from './operate.ts';
import { nextReady } from './ready.ts';
import { applyRules } from './rule-change.ts';
import type { Secret } from './secret.ts';
import type { Entry, Session } from './session.ts';

export interface Execution {
  session: Session;
  /** A commit trailer puts its author here. */
  caller: Caller;
  /** Absent where the ledger acts by itself, with no token to check and nothing to seal. */
  secret?: Secret;
  isDryRun?: boolean;
  /** What is being tried, for the audit if it is refused. Unset while there is nothing worth auditing. */
  attempt?: Entry;
}

export interface Outcome {
  record: LedgerRecord | null;
  /** The caller has just been given the record's claim, and so gets its token. */
  isGranted?: boolean;
  /** How many records a change of rules revised. */
  count?: number;
  /** The records that a command changed, if it may change several. */
  ids?: string[];
}

const procedures = new Map<string, Procedure>(builtinCommands.map((one) => [one.schema.shape.kind.value, one]));

async function setWhere(execution: Execution, { type, where, args }: CommandOf<'set_where'>): Promise<string[]> {
  const { tx, rules } = execution.session;
  const filter = { type, archived: false, exceptTypes: [...builtinTypes.keys()], limit: Number.MAX_SAFE_INTEGER };
  const found = await firstThatFit(tx, filter, await matching(tx, rules, type, where));
  for (const { record } of found) {
    const changed = await operate(execution, record, { op: 'set', args }).catch(asRefusal);
    if (changed instanceof Problem)
      throw new Problem(changed.code, `${record.id}: ${changed.message} Nothing was changed.`, changed.wayOut, {
        ...changed.subject,
        record: record.id,
      });
  }
  return found.map(({ record }) => record.id);
}

/** Runs one command inside the open transaction. Throws the Problem that refuses it. */
export async function execute(execution: Execution, command: Command): Promise<Outcome> {
  const { session, caller, secret } = execution;
  execution.attempt = undefined;
  switch (command.kind) {
    case 'graduate': {
      const { type, path, title, fields } = command;
      // First, since the audit of a refusal would hold the file's values too.
      if (path) await session.tx.requirePublic(path);
      execution.attempt = { op: ledgerOps.graduate, after: { type, path, title, fields } };
      return { record: await graduate(session, caller, command) };
    }
    case 'operate': {
      const record = await lookUp(session.tx, command.id);
      const { op, args, if_rev: ifRev, token: givenToken, gates } = command;
      const token = secret?.checkClaimToken(record, givenToken);
      return operate(execution, record, { op, args, ifRev, token, givenToken, gates });
    }
    case 'request':
      return (await import('./request.ts')).request(execution, command);
    case 'claim_next': {
      const { record, op } = await nextReady(session, command, caller.actor);
      return operate(execution, record, {
        op,
        args: command.lease === undefined ? {} : { lease: command.lease },
        isFromQueue: true,
      });
    }
    case 'set_where':
      return { record: null, ids: await setWhere(execution, command) };
    case 'take_hooks': {
      requireRole(caller.role, 'maintainer', 'Running event hooks');
      const { machine, nonce } = command;
      await session.append(caller, { op: hooksOp, args: { machine, nonce }, reason: `Event hooks run on ${machine}.` });
      return { record: null };
    }
    case 'locate': {
      const record = await lookUp(session.tx, command.id);
      const { path, title } = command;
      if (record.path === null)
        throw new Problem(
          'forbidden',
          `${record.id} has no file.`,
          'Only a record that graduated from a file can be located.',
        );
      if (record.path === path && record.title === title) return { record };
      const moved = { ...record, path, title };
      await session.write(caller, { op: ledgerOps.locate }, record, moved);
      return { record: moved };
    }
    case 'refuse': {
      const record = command.id === undefined ? null : await lookUp(session.tx, command.id);
      const { op, path, typed, reason } = command;
      if (path) await session.tx.requirePublic(path);
      const code = op === 'do' ? 'refused_request' : 'direct_edit';
      await session.append(caller, {
        op,
        record: record?.id,
        outcome: 'refused',
        code,
        before: record,
        after: typed,
        reason,
      });
      return { record };
    }
    case 'log_tool': {
      const { kind: _kind, ...args } = command;
      const reason = `${args.tool} ${args.summary} (${args.lanes.join(', ')}: ${args.verdict})`;
      await session.append(caller, {
        op: ledgerOps.tool,
        outcome: args.verdict === 'deny' ? 'refused' : 'applied',
        args,
        reason,
      });
      return { record: null };
    }
    case 'close':
      requireRole(caller.role, 'maintainer', 'Moving the ledger');
      await session.append(caller, { op: closingOp, reason: command.to });
      return { record: null };
    case 'apply_rules':
      execution.attempt = { op: ledgerOps.rules, after: command.rules };
      return { record: null, count: await applyRules(session, caller, command) };
    case 'adopt':
      execution.attempt = { op: ledgerOps.adopt };
      await (await import('./adopt.ts')).adopt(execution, command);
      return { record: null };
    default: {
      const procedure = procedures.get(command.kind);
      if (!procedure) throw new Error(`No type declares the command ${command.kind}`);
      return runProcedure(execution, procedure, command);
    }
  }
}
