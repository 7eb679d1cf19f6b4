import { resolve } from 'node:path';
import { type Command, CommanderError } from 'commander';
import { Problem, toProblem } from '../../schemas/model/problem.ts';
import { say } from '../../schemas/model/remedy.ts';
import { writeHintsFor } from '../../schemas/model/text.ts';
import { userShell } from '../../watcher/system/user.ts';
import { decideApproval } from './commands/agents.ts';
import { noteIdleFlags } from './kit/idle-flags.ts';
import { type GlobalOptions, Invocation } from './kit/invocation.ts';
import { offersMaintainer } from './kit/prompts.ts';
import { blamingSandbox } from './kit/sandbox.ts';
import { paint } from './kit/terminal.ts';
import { createProgram } from './program.ts';

/** These find their workspace in a way of their own, or must leave it alone. */
const unprepared = ['init', 'start', 'lsp', 'hook', 'advise', 'merge-driver', 'completion'];

/** The words that name the command which was called, as far as it exists. */
function commandWords(command: Command, words: readonly string[]): string[] {
  const named = command.commands.find((one) => one.name() === words[0]);
  return named ? [named.name(), ...commandWords(named, words.slice(1))] : [];
}

function fail(run: Invocation, program: Command, error: unknown): number {
  const isWrongCall = error instanceof CommanderError;
  const detail =
    isWrongCall &&
    (error.code === 'commander.help'
      ? 'Name a command.'
      : error.message.replace(/^error: (.)/, (_, first) => first.toUpperCase()));
  const problem = detail
    ? new Problem('bad_request', detail, { command: [...commandWords(program, program.args), '--help'] })
    : blamingSandbox(toProblem(error), () => run.home);
  const entries =
    problem.code !== 'ambiguous_ref' ? (problem.subject.entries ?? []).map((entry) => `  - ${entry}`) : [];
  if (process.env.GRADLINE_DEBUG) console.error(error);
  if (run.options.json) process.stdout.write(`${run.asJson(problem.toJSON())}\n`);
  else
    process.stderr.write(
      `${run.words([problem.message, ...entries].join('\n'))}\n${paint('dim', 'hint:', process.stderr)} ${run.words(problem.wayOut)}\n`,
    );
  return problem.exitStatus;
}

/** What has been done stands, and must not be repeated because its answer was lost. A read is nothing without it. */
function withoutOutput(run: Invocation, error: Error): number {
  const outcome = run.hasActed ? 'This was done, but its output' : 'The output';
  run.warn(say`${outcome} could not be written. ${toProblem(error).sentence}`);
  return run.hasActed ? run.exitStatus : toProblem(error).exitStatus;
}

/**
 * Claude Code runs these wherever its agent has gone, under Bash or PowerShell. No way of naming its project's folder
 * means the same in both, so a relative `-C` counts from there.
 */
function inProject(command: string | undefined, options: GlobalOptions): GlobalOptions {
  const project = command === 'hook' || command === 'prime' ? process.env.CLAUDE_PROJECT_DIR : undefined;
  return project && options.C ? { ...options, C: resolve(project, options.C) } : options;
}

interface Streams extends Pick<GlobalOptions, 'input'> {
  /** Why standard output failed, if it has. */
  lostOutput?: () => Error | undefined;
}

/** Runs one command line, and returns its exit status. */
export async function main(args: readonly string[], { lostOutput, input }: Streams = {}): Promise<number> {
  writeHintsFor(userShell());
  const runs: Invocation[] = [];
  const begin = (overrides: GlobalOptions = {}): Invocation => {
    const run = new Invocation(
      { ...inProject(program.args[0], program.opts<GlobalOptions>()), input, ...overrides },
      args.includes('--') ? args.slice(args.indexOf('--') + 1) : [],
    );
    runs.push(run);
    return run;
  };
  const program = createProgram((handler) => async (...given) => {
    const run = begin();
    noteIdleFlags(run, given.at(-1) as Command);
    if (!unprepared.includes(program.args[0] ?? '')) await run.prepare();
    await handler(run, ...given).catch(async (error: unknown) => {
      if (!(await offersMaintainer(run, error))) throw error;
      const approval = error instanceof Problem ? error.subject.approval : undefined;
      const raised = begin({ as: 'maintainer' });
      await (approval ? decideApproval(raised, approval, 'approve') : handler(raised, ...given));
    });
  });
  try {
    await program.parseAsync(args.length > 0 ? args : ['--help'], { from: 'user' });
    // A stream tells of a failed write a moment later.
    await new Promise(setImmediate);
    const [run, lost] = [runs.at(-1), lostOutput?.()];
    return run && lost ? withoutOutput(run, lost) : (run?.exitStatus ?? 0);
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return 0;
    // A wrong call may stop the parser before it has seen --json.
    return fail(runs.at(-1) ?? begin({ json: args.includes('--json') }), program, error);
  } finally {
    // Tidying up changes nothing about how the command went.
    for (const run of runs) await run.close().catch((error: unknown) => run.warn(toProblem(error).sentence));
  }
}
