import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { toProblem } from '../../../schemas/model/problem.ts';
import { say } from '../../../schemas/model/remedy.ts';
import { hookOutput, type Judgement, judgeToolCall, readToolCall } from '../../hooks/claude.ts';
import { Invocation } from '../kit/invocation.ts';
import { programWords, safe } from '../kit/terminal.ts';

async function judge(outer: Invocation, allowsLow: boolean): Promise<Judgement> {
  const call = readToolCall(outer.options.input ?? (await text(process.stdin)), outer.cwd);
  // A hook that names its folder expects a workspace there. One that names none may be set for every project.
  const folder = call?.folder ?? outer.options.C;
  if (!call || !folder) return {};
  const actor = outer.namedActor ?? 'claude';
  const run = new Invocation({ ...outer.options, C: folder, actor, as: 'worker', via: 'hook' });
  await run.prepare();
  return judgeToolCall(run.client, run.place, call, allowsLow).finally(() => run.close());
}

/**
 * Fails open, with status 0: a hook that breaks must not stop the agent, and the watcher still enforces. With that
 * status Claude Code shows nobody the standard error, but it shows the user a `systemMessage`.
 */
export async function hookClaude(outer: Invocation, { allowLow: allowsLow = false }): Promise<void> {
  const { decision, lapse } = await judge(outer, allowsLow).catch(
    (error: unknown): Judgement => ({ lapse: { what: 'let this call pass unjudged', problem: toProblem(error) } }),
  );
  const told = lapse && outer.words(say`gradline's hook ${lapse.what}. ${lapse.problem.sentence}`);
  process.stdout.write(hookOutput(decision, told));
}

export async function setUp(run: Invocation, { remove = false, allowLow = false }, called: Command): Promise<void> {
  const agent = called.name() as 'claude' | 'codex' | 'cursor';
  const { setUpAgent } = await import('../../hooks/setup.ts');
  const program = programWords();
  const files = setUpAgent(agent, {
    place: { ...run.place, repository: run.codeTree },
    program: remove ? undefined : program,
    allowsLow: allowLow,
  });
  const lines = [remove ? 'gradline is out of:' : 'gradline is set up in:', ...files.map((file) => `  ${file}`)];
  if (!remove && program.length > 1)
    lines.push('They name this checkout by its path. To share them, put gradline on the PATH and run this again.');
  if (!remove && agent === 'codex')
    lines.push(
      `Its sandbox may now write to ${run.place.stateDir}, and the rest of .git stays read-only.`,
      "That path is this machine's, so keep the file out of Git. Its writable_roots replace those of your own Codex settings.",
      'Codex reads the file when it starts, and only in a project that you have marked as trusted.',
    );
  await run.print({ installed: !remove, files }, () => safe(lines.join('\n')));
}
