import type { Command } from '../../../schemas/api/command.ts';
import { builtinCommands } from '../../../schemas/builtin/registry.ts';
import { type Caller, requireRole } from '../../../schemas/model/caller.ts';
import { closingOp, ledgerOps } from '../../../schemas/model/event.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import type { Procedure } from '../../../schemas/rules/builtin.ts';
import { lookUp } from '../store/lookup.ts';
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
}

const procedures = new Map<string, Procedure>(builtinCommands.map((one) => [one.schema.shape.kind.value, one]));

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
      const { op, args, if_rev: ifRev, token: givenToken } = command;
      const token = secret?.checkClaimToken(record, givenToken);
      return operate(execution, record, { op, args, ifRev, token, givenToken });
    }
    case 'request':
      return (await import('./request.ts')).request(execution, command);
    case 'claim_next': {
      const { record, op } = await nextReady(session, command.type);
      return operate(execution, record, { op, args: command.lease === undefined ? {} : { lease: command.lease } });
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
