import * as z from 'zod';
import type { Change } from '../../schemas/api/proposal-calls.ts';
import { type Proposal, proposalType, stagedOpSchema } from '../../schemas/builtin/proposal/shapes.ts';
import { argsSchema } from '../../schemas/model/inputs.ts';
import { argsParser } from '../../schemas/rules/args.ts';
import type { HeldClaims } from './claims.ts';
import { inPages, pageCharacters } from './results.ts';
import { type AddTool, adds } from './tool.ts';

const parseArgs = argsParser("The tool's description gives the form of its arguments.");

/** The maker knows the diff already, and a model's context is dear. */
const brief = (proposal: Proposal): object => ({
  ...proposal,
  files: proposal.files.map(({ from, path }) => ({ from, path })),
});

/** A checker must be able to read all of it, so a long diff comes in pages. */
function withDiffFrom(proposal: Proposal, cursor: number): object {
  const diff = proposal.files
    .map(({ from, path, diff: hunks }) => `--- ${from ?? '/dev/null'}\n+++ ${path ?? '/dev/null'}\n${hunks}`)
    .join('\n');
  const end = cursor + pageCharacters;
  return { ...(cursor === 0 && brief(proposal)), diff: diff.slice(cursor, end), next: end < diff.length ? end : null };
}

export function addProposalTool(tool: AddTool, claims: HeldClaims): void {
  tool(
    'proposal',
    "Stage changes that nobody sees until someone else checks and accepts them, all or none. propose needs goal and rationale, which stays sealed until the verdict. Before you accept, reject or return (for changes) another's, show it. changes: {op: write, path, text} | {op: edit, path, old, text} | {op: move, path, to} | {op: delete, path}. ops: {id, op, args}.",
    { ...adds, destructiveHint: true },
    {
      op: z.enum(['propose', 'amend', 'drop', 'list', 'show', 'check', 'accept', 'reject', 'return']),
      id: z.string().optional(),
      goal: z.string().optional(),
      rationale: z.string().optional(),
      changes: z.array(argsSchema).optional(),
      ops: z.array(argsSchema).optional(),
      unstage: z.array(z.string()).optional(),
      reason: z.string().optional(),
      cursor: z.union([z.number(), z.string()]).optional(),
    },
    async (client, { op, id: ref, goal, rationale, unstage, reason, ...input }) => {
      const cursor = input.cursor?.toString();
      if (op === 'list')
        return inPages(cursor, (own) =>
          client.listRecords({ type: proposalType, status: 'open', limit: 25, cursor: own }),
        );
      const ops = [];
      for (const asked of parseArgs(stagedOpSchema.array(), input.ops ?? [])) {
        const record = await client.resolve({ ref: asked.id }).catch(() => undefined);
        ops.push({ ...asked, token: record?.claim ? claims.tokenFor(record.id) : undefined });
      }
      const changes = input.changes as Change[] | undefined;
      if (op === 'propose')
        return brief(await client.propose({ goal: goal ?? '', rationale: rationale ?? '', changes, ops }));
      const { id } = parseArgs(z.object({ id: z.string('give the id of the proposal').min(1) }), { id: ref });
      if (op === 'show')
        return inPages(cursor, async (own) => withDiffFrom(await client.showProposal({ id }), Number(own ?? 0)));
      if (op === 'amend') return brief(await client.amendProposal({ id, goal, rationale, changes, ops, unstage }));
      if (op === 'check') return brief(await client.checkProposal({ id }));
      if (op === 'accept') return brief(await client.acceptProposal({ id, reason }));
      await client.operate({ id: (await client.getProposal({ id })).id, op, args: { reason } });
      return brief(await client.getProposal({ id }));
    },
  );
}
