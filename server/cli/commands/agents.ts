import type { Command } from 'commander';
import { briefingFor } from '../../../schemas/api/subject.ts';
import { approvalFieldsSchema, approvalType } from '../../../schemas/builtin/approval/shapes.ts';
import { isSentBack, proposalType } from '../../../schemas/builtin/proposal/shapes.ts';
import { asProblem, Problem } from '../../../schemas/model/problem.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { countOf, quoted } from '../../../schemas/model/text.ts';
import { type Act, attempting, define, lazily, wholeNumber } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { fetchPage, type PageOptions, paged, printPage } from '../kit/pages.ts';
import { recordLine } from '../kit/present.ts';
import { localTime, safe, table } from '../kit/terminal.ts';
import { warnOfStuck } from './operation.ts';

async function listApprovals(run: Invocation, options: PageOptions & { status: string }): Promise<void> {
  const page = await fetchPage(options, (input) =>
    run.reader.listRecords({ ...input, type: approvalType, status: options.status }),
  );
  const rows = page.items.map(({ id, title, fields, claim }) => {
    const { requester, target_rev, args } = approvalFieldsSchema.parse(fields);
    return [
      id,
      requester,
      claim?.expires_at ? localTime(claim.expires_at) : '',
      String(target_rev),
      args === '{}' ? '' : args,
      title,
    ];
  });
  const proposals = run.options.json
    ? []
    : (await run.reader.listRecords({ type: proposalType, status: 'open' })).items.filter(
        (proposal) => proposal.fields.needs_person && !isSentBack(proposal),
      );
  if (proposals.length > 0)
    run.warn(
      say`A person is also needed for ${countOf(proposals.length, 'proposal')}: see ${command('proposal', 'list')}.`,
    );
  await printPage(run, page, `None is ${options.status}.`, () =>
    table(['ID', 'FROM', 'EXPIRES', 'AT REV', 'ARGUMENTS', 'WHAT'], rows),
  );
}

export async function decideApproval(
  run: Invocation,
  ref: string,
  op: 'approve' | 'deny',
  reason?: string,
): Promise<void> {
  const { id, type } = await run.client.getRecord({ id: ref });
  if (type !== approvalType)
    throw new Problem(
      'not_found',
      `${quoted(ref)} is a ${type}, not a request for approval.`,
      command('approval', 'list'),
    );
  const approval = await run.client.operate({ id, op, args: { reason } });
  const { target } = approvalFieldsSchema.parse(approval.fields);
  // The decision stands, whatever becomes of the file.
  const projected = await run.client
    .project({ id: target })
    .catch((error: unknown) => ({ file_pending: `The file could not be updated. ${asProblem(error).message}` }));
  await run.print(
    approval,
    async () =>
      `${safe(approval.id)} is ${approval.status}.\n${recordLine(await run.client.getRecord({ id: target }))}`,
  );
  run.warnIfPending(projected);
  if (op === 'approve') warnOfStuck(run, target, (await briefingFor(run.client, target))?.stuck);
}

export function addAgentCommands(program: Command, act: Act): void {
  const toDoor = lazily(act, () => import('./agent-doors.ts'));
  const allowLow = ['--allow-low', 'let low-risk calls skip the permission prompt'] as const;
  program.commandsGroup('Work with agents:');
  define(program, 'prime', 'print what an agent needs at the start: the rules, its claims, and what is next')
    .option('--tokens <n>', 'within about this many tokens; by default 1500', wholeNumber(1))
    .action(lazily(act, () => import('./oversight.ts'))('prime'));
  attempting(define(program, 'work', 'keep commands busy on the queue, each under a claim'))
    .usage('[options] -- command...')
    .argument('[command...]', 'it is given GRADLINE_RECORD and GRADLINE_FILE')
    .option('--jobs <n>', 'how many at a time; by default 1', wholeNumber(1, 64))
    .option('--until-empty', 'stop when nothing is ready and none is running')
    .option('--retries <n>', 'send a record that has failed back to the queue, this often', wholeNumber(0))
    .option('--max-failures <n>', 'stop after this many failures in a row', wholeNumber(1))
    .action(lazily(act, () => import('./work.ts'))('work'));
  const approval = define(program, 'approval', 'see and decide the high-risk operations that workers have asked for');
  paged(define(approval, 'list', 'list the requests'))
    .option('--status <state>', 'pending, approved, denied or expired', 'pending')
    .action(act(listApprovals));
  const verdict = (op: 'approve' | 'deny', summary: string): Command =>
    define(approval, `${op} <id>`, `${summary} (maintainer)`)
      .option('--reason <text>', 'for the audit trail')
      .action(act((run, ref: string, { reason }: { reason?: string }) => decideApproval(run, ref, op, reason)));
  verdict('approve', 'run the operation as it was asked for');
  verdict('deny', 'refuse it');
  define(program, 'mcp', 'serve the Model Context Protocol on standard input and output').action(
    lazily(act, () => import('./mcp.ts'))('serveMcp'),
  );
  const hook = define(program, 'hook', "judge an agent's tool call, or see to the rules' event hooks");
  define(hook, 'claude', "Claude Code's PreToolUse hook: its JSON on standard input")
    .option(...allowLow)
    .action(toDoor('hookClaude'));
  const toHooks = lazily(act, () => import('./event-hooks.ts'));
  define(hook, 'events', 'deliver the events that are due to their hooks, as every write does by itself')
    .option('--retry', 'give one that keeps failing another try now')
    .action(toHooks('deliver'));
  define(hook, 'skip <name>', 'go on without the event on which a hook keeps failing (maintainer)').action(
    toHooks('skip'),
  );

  const setup = program.commands.find((one) => one.name() === 'setup') ?? program;
  const setUp = (agent: string, what: string): Command =>
    define(setup, agent, `add ${what}`).option('--remove', 'take it out again').action(toDoor('setUp'));
  setUp('claude', 'the MCP server and its hooks to Claude Code').option(...allowLow);
  setUp('codex', 'the MCP server to Codex');
  setUp('cursor', 'the MCP server to Cursor');
}
