// One run of a command on a record that has just been claimed.

import { existsSync } from 'node:fs';
import { join, relative, resolve, sep } from 'node:path';
import type { ProjectedRecord } from '../../../schemas/api/record-file-calls.ts';
import { approvalType } from '../../../schemas/builtin/approval/shapes.ts';
import { typeNamed, typesOf } from '../../../schemas/builtin/registry.ts';
import { limits } from '../../../schemas/model/limits.ts';
import { asRefusal, Problem, toProblem } from '../../../schemas/model/problem.ts';
import type { Action } from '../../../schemas/model/remedy.ts';
import { command } from '../../../schemas/model/remedy.ts';
import { listOf, quoted } from '../../../schemas/model/text.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import { openTaskWorktree, requireCommit, unmergedCommit } from '../../../watcher/git/task-worktrees.ts';
import { checkNamed } from '../../../watcher/guard/gates.ts';
import { writeDurably } from '../../../watcher/system/durable.ts';
import { realPath } from '../../../watcher/system/read.ts';
import { attend, sharedClaimEnv } from '../../runtime/holders.ts';
import type { Held } from '../../runtime/leases.ts';
import type { AttemptOptions, WrapOptions } from '../kit/define.ts';
import { Invocation } from '../kit/invocation.ts';
import type { Ending } from '../kit/supervise.ts';
import { requireOutput, supervise } from '../kit/supervise.ts';
import { printChanged } from './operation.ts';

type Options = WrapOptions & AttemptOptions & { forWork?: boolean };

/** What an attempt tells `work` once its command is about to run. */
export interface Begun {
  id: string;
  title: string;
  log: string;
}

export const logFolder = (stateDir: string): string => join(stateDir, 'logs');
export const logOf = (stateDir: string, { id, claim }: Held): string =>
  join(logFolder(stateDir), `${id}-${claim?.fence}.log`);

/** A type whose work must be reviewed may have no `complete`. */
const successIn = ({ operations }: RecordType): string =>
  operations.has('submit') && !operations.has('complete') ? 'submit' : 'complete';

/** Throws for what would stop every attempt, before anything is claimed. */
export async function requireFit(run: Invocation, options: Options): Promise<void> {
  const { worktree, finish, type: named, forWork } = options;
  requireOutput(run, options);
  if (worktree) await requireCommit(run.codeTree);
  if (finish === undefined && !forWork) return;
  const [{ rules }, { role }] = await Promise.all([run.reader.getRules({}), run.client.whoami({})]);
  const types = [...typesOf(rules).values()].filter((one) => one.claimOp && one.name === (named ?? one.name));
  const mayEndWith = (type: RecordType, op: string): boolean => {
    const operation = type.operations.get(op);
    const needsPerson = operation?.role === 'maintainer' || type.regime(op).policy === 'approve';
    return operation?.claim === 'end' && (role === 'maintainer' || !needsPerson);
  };
  for (const type of types)
    for (const name of type.termsOf(finish ?? successIn(type))?.checks ?? []) checkNamed(name, rules, run.place);
  const [first] = types;
  if (!first || types.some((type) => mayEndWith(type, finish ?? successIn(type)))) return;
  const ends = new Set(types.flatMap((type) => [...type.operations.keys()].filter((op) => mayEndWith(type, op))));
  const detail = `${quoted(finish ?? successIn(first))} is no operation with which a ${role} can end a claim unaided.`;
  throw new Problem('unknown_operation', detail, `Give --finish one that is: ${listOf([...ends])}.`);
}

/** The same call from the record's own worktree, whose code its evidence and checks are then about. */
async function inWorktree(run: Invocation, id: string): Promise<Invocation> {
  const { codeTree, wrapped } = run;
  const top = await openTaskWorktree(codeTree, id);
  const same = join(top, relative(codeTree.workTree, realPath(run.cwd)));
  const folder = same.startsWith(top + sep) && existsSync(same) ? same : top;
  const [program = '', ...args] = wrapped;
  // A script that is not committed is not in the worktree.
  const isLeftBehind = /[/\\]/.test(program) && !existsSync(resolve(folder, program));
  return new Invocation({ ...run.options, C: folder, actor: run.actor }, [
    isLeftBehind ? resolve(run.cwd, program) : program,
    ...args,
  ]);
}

/** `work` holds the other end of this process's channel, and however it ends, its attempts end too. */
function untilWorkEnds(): AbortSignal {
  const stopper = new AbortController();
  process.once('disconnect', () => stopper.abort()).channel?.unref();
  if (!process.connected) stopper.abort();
  return stopper.signal;
}

class Attempt {
  constructor(
    private readonly outer: Invocation,
    private readonly run: Invocation,
    private readonly record: ProjectedRecord,
    private readonly success: string,
  ) {}

  /** Neither an interruption nor a command that never ran says anything about the work. */
  private verdictOn({ how, status }: Ending): string {
    return how === 'unstarted' || how === 'interrupted' ? 'release' : status === 0 ? this.success : 'fail';
  }

  private end(op: string, args: Record<string, unknown>): Promise<ProjectedRecord> {
    const { id, claim } = this.record;
    return this.run.client.operateOnFile({ id, op, args, token: claim?.token });
  }

  /** A gate that stays shut fails the record although its command did not, and tells the next attempt why. */
  private async succeed(): Promise<ProjectedRecord> {
    const { outer, run } = this;
    const { id, type } = this.record;
    const [{ rules }, requests] = await Promise.all([
      run.client.getRules({}),
      run.client.listRecords({ type: approvalType, status: 'pending', limit: limits.pageItems }),
    ]);
    const plea = requests.items.find(
      ({ fields, owner }) =>
        fields.target === id && owner === this.record.owner && typeNamed(rules, type).abandons(String(fields.op)),
    );
    // A command that has asked to give its record up, and then ends well, has not done the work.
    if (plea) return this.end('release', { reason: `Its ${plea.fields.op} awaits approval, as ${plea.id}.` });
    const evidence = run === outer ? undefined : await unmergedCommit(outer.codeTree.workTree, run.cwd);
    const ended = await this.end(this.success, { evidence }).catch(asRefusal);
    if (!(ended instanceof Problem)) return ended;
    if (['checks_failed', 'invalid_value'].includes(ended.code)) await this.end('fail', { reason: ended.message });
    // It has been given children meanwhile, and is ready again when they are finished.
    else if (ended.code === 'blocked') return this.end('release', { reason: ended.message });
    throw ended;
  }

  readonly conclude = async (ending: Ending, hasEndedClaim: boolean): Promise<void> => {
    const { run, outer, record } = this;
    const op = this.verdictOn(ending);
    const reason = [ending.outcome, op === 'fail' && ending.tail].filter(Boolean).join('\n');
    const ended = await (hasEndedClaim
      ? run.client.getRecord({ id: record.id })
      : op === this.success
        ? this.succeed()
        : this.end(op, { reason }));
    outer.claimTokens.update(ended);
    if (op !== this.success) run.warn(ending.outcome);
    await printChanged(run, ended);
  };

  readonly byHand = (ending: Ending): Action => {
    const {
      record: { id },
      run: { actor },
    } = this;
    const op = this.verdictOn(ending);
    const words =
      op === 'fail'
        ? [op, id, '--reason', ending.outcome]
        : op === 'release' || op === 'complete'
          ? [op, id]
          : ['do', id, op];
    return command(...words, '--actor', actor);
  };
}

async function successOf(run: Invocation, { type }: ProjectedRecord): Promise<string> {
  const inForce = await run.reader.getRules({}).catch(() => undefined);
  return inForce ? successIn(typeNamed(inForce.rules, type)) : 'complete';
}

/** Runs a command under a claim, and ends the claim by how that went. */
export async function workOn(outer: Invocation, record: ProjectedRecord, options: Options): Promise<void> {
  const { id, title, path, file, claim, file_pending, file_remedy } = record;
  const { root, stateDir } = outer.place;
  if (file_pending) outer.warn(file_remedy?.parts ?? file_pending);
  const leave = await attend(stateDir, record);
  const output = options.forWork ? logOf(stateDir, record) : options.output && resolve(outer.cwd, options.output);
  const prepare = async (): Promise<Invocation> => {
    if (options.forWork && output) writeDurably(output, '');
    return options.worktree ? inWorktree(outer, id) : outer;
  };
  const run = await prepare().catch(async (error: unknown) => {
    await outer.client.operateOnFile({
      id,
      op: 'release',
      args: { reason: toProblem(error).message },
      token: claim?.token,
    });
    await leave(true);
    throw error;
  });
  const { conclude, byHand } = new Attempt(outer, run, record, options.finish ?? (await successOf(outer, record)));
  const signal = options.forWork ? untilWorkEnds() : undefined;
  if (output && signal?.aborted === false) process.send?.({ id, title, log: output } satisfies Begun, () => undefined);
  const env = { ...sharedClaimEnv(record), GRADLINE_FILE: file ?? (path ? join(root, path) : '') };
  try {
    await outer.close();
    await supervise(
      run,
      { ...options, output },
      { held: record, env, keepsTail: true, timeout: options.timeout, signal, conclude, byHand },
    );
  } finally {
    Object.assign(outer, { exitStatus: run.exitStatus, commandEnding: run.commandEnding });
    await leave(true);
    if (run !== outer) await run.close();
  }
}
