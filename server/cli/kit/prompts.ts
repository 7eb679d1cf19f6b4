import { Problem } from '../../../schemas/model/problem.ts';
import type { Invocation } from './invocation.ts';
import { safe } from './terminal.ts';

/** At a terminal, a worker who is refused for want of rights is offered them. */
export async function offersMaintainer(run: Invocation, error: unknown): Promise<boolean> {
  const { as } = run.options;
  const needsMore =
    error instanceof Problem &&
    (error.code === 'needs_approval' || (error.code === 'forbidden' && error.remedy?.role === 'maintainer'));
  return (
    needsMore && !as && !process.env.GRADLINE_TOKEN && agrees(run, `${safe(error.message)} Run it as a maintainer?`)
  );
}

export const canAsk = (run: Invocation): boolean => !run.options.json && process.stdin.isTTY && process.stderr.isTTY;

/** Asks a person at a terminal. With nobody there, the answer is no. */
export async function agrees(run: Invocation, question: string): Promise<boolean> {
  if (!canAsk(run)) return false;
  const { createInterface } = await import('node:readline/promises');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
  const answer = await Promise.race([terminal.question(`${question} [y/N] `).catch(() => ''), closed]);
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
