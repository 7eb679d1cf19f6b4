import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { errorCode } from '../../../schemas/model/problem.ts';
import { type Held, keepAlive } from '../../runtime/leases.ts';
import type { Invocation } from './invocation.ts';
import { stopSignals } from './signals.ts';

/** How long a command that has lost its claim gets to stop by itself. */
const stopGraceMs = 5000;

export interface Ending {
  status: number;
  /** The command's name, and what became of it. */
  outcome: string;
  how: 'exited' | 'killed' | 'interrupted' | 'unstarted';
  /** The command ended the claim with an operation of its own. */
  hasEndedClaim: boolean;
}

/** Runs the wrapped command while renewing a claim, and stops it if that claim is lost. */
export async function supervise(run: Invocation, held: Held, env: Record<string, string>): Promise<Ending> {
  const [program = '', ...args] = run.wrapped;
  await run.close();
  // With --json, standard output is the result alone.
  const child = spawn(program, args, {
    cwd: run.cwd,
    env: { ...process.env, GRADLINE_ACTOR: run.actor, ...env },
    stdio: ['inherit', run.options.json ? 2 : 'inherit', 'inherit'],
  });
  let isInterrupted = false;
  const passOn = (signal: NodeJS.Signals): void => {
    isInterrupted = true;
    child.kill(signal);
  };
  for (const signal of stopSignals) process.on(signal, passOn);
  const hasEndedClaim = async (): Promise<boolean> => {
    const fence = held.claim?.fence ?? 0;
    const { items } = await run.call((client) => client.listEvents({ record: held.id, newest: true, limit: 200 }));
    const ending = items.findLast(
      ({ rev, after }) => rev !== null && rev > fence && (after?.claim as Held['claim'])?.fence !== fence,
    );
    return (
      ending !== undefined &&
      ending.actor === ending.before?.owner &&
      ending.via !== 'ledger' &&
      ending.op !== ledgerOps.takeover
    );
  };
  const stopBeating = keepAlive(run.call, held, async () => {
    if (await hasEndedClaim().catch(() => false)) return;
    child.kill();
    setTimeout(() => child.kill('SIGKILL'), stopGraceMs).unref();
  });
  const [status, outcome, how] = await new Promise<[number, string, Ending['how']]>((resolve) => {
    child.on('error', (error) =>
      resolve([errorCode(error) === 'ENOENT' ? 127 : 126, `could not be started (${errorCode(error)})`, 'unstarted']),
    );
    child.on('exit', (code, signal) =>
      resolve(
        signal
          ? [128 + constants.signals[signal], `was ended by ${signal}`, 'killed']
          : [code ?? 1, `exited with status ${code}`, 'exited'],
      ),
    );
  });
  for (const signal of stopSignals) process.off(signal, passOn);
  await stopBeating();
  return {
    status,
    outcome: `${program} ${outcome}`,
    how: isInterrupted && status !== 0 ? 'interrupted' : how,
    hasEndedClaim: await hasEndedClaim(),
  };
}
