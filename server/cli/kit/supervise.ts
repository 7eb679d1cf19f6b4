import type { ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import { resolve } from 'node:path';
import spawn from 'cross-spawn';
import { isAbsence } from '../../../schemas/api/outlast.ts';
import { toMs } from '../../../schemas/model/duration.ts';
import { errorCode, unlessThrown } from '../../../schemas/model/failures.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { type Action, say } from '../../../schemas/model/remedy.ts';
import { Family } from '../../../watcher/system/family.ts';
import { Tap, tailOfFile } from '../../../watcher/system/output-tail.ts';
import { hasGroups, stopSignals } from '../../../watcher/system/processes.ts';
import { withOpenFile } from '../../../watcher/system/read.ts';
import { markOf } from '../../runtime/holders.ts';
import { fateOf, type Held, keepAlive, untilEnded } from '../../runtime/leases.ts';
import type { WrapOptions } from './define.ts';
import type { Invocation } from './invocation.ts';

/** How long a command that has lost its claim gets to stop by itself. */
export const stopGraceMs = 5000;
/** The outcome waits this long for a ledger that is away, or a whole lease if that is longer. */
const leastPatienceMs = 60_000;

/** As `timeout` has it. */
const lateStatus = 124;

export interface Ending {
  status: number;
  /** The command's name, and what became of it. */
  outcome: string;
  how: 'exited' | 'killed' | 'interrupted' | 'unstarted';
  /** The end of its output, if that was asked for and did not go to a terminal. */
  tail?: string;
}

interface Supervision {
  held: Held;
  env?: Record<string, string>;
  keepsTail?: boolean;
  /** After this long the command is stopped, and counts as killed. */
  timeout?: string;
  /** Stops the command, which then counts as interrupted. */
  signal?: AbortSignal;
  /** Tells the ledger how it went, unless the command has ended the claim with an operation of its own. */
  conclude(ending: Ending, hasEndedClaim: boolean): Promise<void>;
  /** What does the same later, if the ledger stays away. */
  byHand(ending: Ending): Action;
}

/** For use before anything is claimed. */
export function requireOutput(run: Invocation, { output }: WrapOptions): void {
  if (output === undefined) return;
  try {
    withOpenFile(resolve(run.cwd, output), 'a', () => undefined);
  } catch (error) {
    const detail = `--output cannot write to ${resolve(run.cwd, output)} (${errorCode(error)}).`;
    throw new Problem('bad_request', detail, 'Name a file in a folder that exists, and that you may write to.');
  }
}

function launch(run: Invocation, { output }: WrapOptions, env: Record<string, string>, tap?: Tap): ChildProcess {
  const [program = '', ...args] = run.wrapped;
  const writingTo = (...outputs: number[]): ChildProcess =>
    spawn(program, args, {
      cwd: run.cwd,
      env: { ...process.env, GRADLINE_ACTOR: run.actor, ...env },
      stdio: ['inherit', ...outputs],
      windowsHide: output !== undefined,
    });
  if (output !== undefined) return withOpenFile(resolve(run.cwd, output), 'a', (fd) => writingTo(fd, fd));
  // With --json, standard output is the result alone.
  return writingTo(...[run.options.json ? 2 : 1, 2].map((fd) => tap?.through(fd) ?? fd));
}

function endOf(child: ChildProcess, program: string): Promise<Ending> {
  return new Promise((done) => {
    const end = (status: number, what: string, how: Ending['how']): void =>
      done({ status, outcome: `${program} ${what}`, how });
    child.on('error', (error) =>
      end(errorCode(error) === 'ENOENT' ? 127 : 126, `could not be started (${errorCode(error)})`, 'unstarted'),
    );
    child.on('exit', (code, signal) =>
      signal
        ? end(128 + constants.signals[signal], `was ended by ${signal}`, 'killed')
        : end(code ?? 1, `exited with status ${code}`, 'exited'),
    );
  });
}

/** Listens first, since a signal that came just after the start would leave the command running alone. */
function startListening(listener: (signal: NodeJS.Signals) => void, start: () => Family): [Family, () => void] {
  const stopListening = (): void => {
    for (const signal of stopSignals) process.off(signal, listener);
  };
  for (const signal of stopSignals) process.on(signal, listener);
  try {
    return [start(), stopListening];
  } catch (error) {
    stopListening();
    throw error;
  }
}

/** Renews the claim until the command ends. If either is cut off, all that the command started is stopped. */
async function watchOver(
  run: Invocation,
  { held, timeout, signal: order }: Supervision,
  start: () => Family,
): Promise<Ending & { family: Family }> {
  let isInterrupted = false;
  const passOn = (signal: NodeJS.Signals): void => {
    isInterrupted = true;
    // A terminal has sent its Ctrl-C to all of them already. Windows would end the head alone, and lose sight of the rest.
    if (signal === 'SIGINT' && process.stdin.isTTY && hasGroups) family.head.kill(signal);
    else family.signal(signal);
  };
  const [family, stopListening] = startListening(passOn, start);
  const over = new AbortController();
  let stopping: Promise<void> | undefined;
  const stopIfLost = async (): Promise<void> => {
    const fate = await run.call((client) => fateOf(client, held)).catch(() => 'lost');
    if (fate !== 'ended' && !over.signal.aborted) stopping ??= family.stop(stopGraceMs);
  };
  const stop = (): void => {
    stopping ??= family.stop(stopGraceMs);
  };
  if (order?.aborted) stop();
  order?.addEventListener('abort', stop);
  let isLate = false;
  const stopAsLate = (): void => {
    isLate = stopping === undefined;
    stop();
  };
  const deadline = timeout === undefined ? undefined : setTimeout(stopAsLate, toMs(timeout));
  const stopBeating = keepAlive(run.call, held, stopIfLost);
  // Where it cannot follow, the heartbeats still find out.
  const following = untilEnded(run.call, held, over.signal).then(stopIfLost, () => undefined);
  const ending = await endOf(family.head, run.wrapped[0] ?? '');
  over.abort();
  clearTimeout(deadline);
  order?.removeEventListener('abort', stop);
  const isCutOff = stopping !== undefined || (isInterrupted && ending.status !== 0);
  if (isCutOff || ending.how === 'killed') await (stopping ?? family.stop(stopGraceMs));
  stopListening();
  await Promise.all([stopBeating(), following]);
  if (isLate)
    return {
      family,
      status: ending.status || lateStatus,
      how: 'killed',
      outcome: `${run.wrapped[0]} was stopped at its time limit of ${timeout}`,
    };
  return { ...ending, family, how: isCutOff ? 'interrupted' : ending.how };
}

/** Runs the wrapped command under a claim, and sees to it that the ledger hears how that went. */
export async function supervise(run: Invocation, options: WrapOptions, supervision: Supervision): Promise<void> {
  const { held, env, keepsTail, conclude, byHand } = supervision;
  await run.close();
  const { output } = options;
  const tap = keepsTail && output === undefined ? unlessThrown(() => new Tap()) : undefined;
  const tail = keepsTail && output !== undefined ? tailOfFile(resolve(run.cwd, output)) : tap?.tail;
  const start = (): Family =>
    new Family((mark) => launch(run, options, { ...env, ...mark }, tap), markOf(run.home.stateDir, held));
  const { family, ...ended } = await watchOver(run, supervision, start);
  const ending = { ...ended, tail: await tail?.() };
  const { status, how, outcome } = ending;
  run.commandEnding = { status, how };
  run.exitStatus = options.ownStatus ? Number(status !== 0) : status;
  run.outlast(how === 'interrupted' ? 0 : Math.max(leastPatienceMs, held.claim?.lease_ms ?? 0));
  // The gates of the operation that ends it may take minutes.
  const stopBeating = keepAlive(run.call, held, () => undefined);
  try {
    const fate = await fateOf(run.client, held);
    if (fate === 'lost') await family.stop(stopGraceMs);
    await conclude(ending, fate === 'ended');
  } catch (error) {
    if (!isAbsence(error)) throw error;
    const detail = `${outcome}, and the ledger may not have heard that. ${error.message}`;
    throw new Problem(error.code, detail, say`When it is back, run ${byHand(ending)}.`, { record: held.id });
  } finally {
    await stopBeating();
  }
}
