import { realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { toProblem } from '../../../schemas/model/problem.ts';
import { findRoot, locate } from '../../../watcher/place/place.ts';
import { editedFile, hookInputSchema, judgeToolCall } from '../../hooks/claude.ts';
import { Invocation } from '../kit/invocation.ts';
import { programWords, safe } from '../kit/terminal.ts';

/** Fails open, with status 0: a hook that breaks must not stop the agent, and the watcher still enforces. */
export async function hookClaude(outer: Invocation, { allowLow: allowsLow = false }): Promise<void> {
  let run: Invocation | undefined;
  try {
    const input = hookInputSchema.parse(JSON.parse(await text(process.stdin)));
    const cwd = realpathSync.native(resolve(outer.cwd, input.cwd ?? '.'));
    const file = editedFile(input, cwd);
    const folder = (file && findRoot(dirname(file))) ?? [cwd, outer.cwd].find((one) => locate(one));
    if (!folder || input.hook_event_name !== 'PreToolUse') return;
    run = new Invocation({
      ...outer.options,
      C: folder,
      actor: outer.namedActor ?? 'claude',
      as: 'worker',
      via: 'hook',
    });
    await run.prepare();
    const decision = await judgeToolCall(run.client, run.place, input, { cwd, allowsLow });
    if (decision)
      process.stdout.write(`${JSON.stringify({ hookSpecificOutput: { hookEventName: 'PreToolUse', ...decision } })}\n`);
  } catch (error) {
    outer.warn(`The hook let this call pass unjudged. ${toProblem(error).message}`);
  } finally {
    await run?.close();
  }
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
    lines.push('Codex reads that file only in a project that you have marked as trusted.');
  await run.print({ installed: !remove, files }, () => safe(lines.join('\n')));
}
