import type { Command } from 'commander';
import { approvalFieldsSchema, approvalType } from '../../../schemas/builtin/approval/shapes.ts';
import { proposalType } from '../../../schemas/builtin/proposal/shapes.ts';
import { asProblem, Problem } from '../../../schemas/model/problem.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { countOf, quoted } from '../../../schemas/model/text.ts';
import { type Act, define, lazily } from '../kit/define.ts';
import type { Invocation } from '../kit/invocation.ts';
import { fetchPage, type PageOptions, paged, printPage } from '../kit/pages.ts';
import { recordLine } from '../kit/present.ts';
import { localTime, safe, table } from '../kit/terminal.ts';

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
        ({ fields }) => fields.needs_person,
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
}

export function addAgentCommands(program: Command, act: Act): void {
  const toDoor = lazily(act, () => import('./agent-doors.ts'));
  const allowLow = ['--allow-low', 'let low-risk calls skip the permission prompt'] as const;
  program.commandsGroup('Work with agents:');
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
  const hook = define(program, 'hook', "judge an agent's tool call");
  define(hook, 'claude', "Claude Code's PreToolUse hook: its JSON on standard input")
    .option(...allowLow)
    .action(toDoor('hookClaude'));

  const setup = program.commands.find((one) => one.name() === 'setup') ?? program;
  const setUp = (agent: string, what: string): Command =>
    define(setup, agent, `add ${what}`).option('--remove', 'take it out again').action(toDoor('setUp'));
  setUp('claude', 'the MCP server and the hook to Claude Code').option(...allowLow);
  setUp('codex', 'the MCP server to Codex');
  setUp('cursor', 'the MCP server to Cursor');
}
