import * as z from 'zod';
import { roleSchema, viaSchema } from '../../model/caller.ts';
import { graduateCommandSchema, locateCommandSchema, operateSchema, titleSchema } from '../../model/inputs.ts';
import type { LedgerRecord } from '../../model/record.ts';
import { pathSchema } from '../../model/record.ts';

export const proposalType = 'proposal';

export const proposalFieldsSchema = z.object({
  maker: z.string(),
  version: z.int().describe('Raised by each amendment'),
  needs_person: z.boolean().describe('Only a maintainer may give the verdict'),
  checks: z.enum(['passed', 'failed']).nullable().describe('Null until this version has been checked'),
  checker: z.string().nullable(),
  rationale: z.string().nullable().describe('Null until the verdict'),
  reason: z.string().nullable(),
  seal: z.string().describe('The name under which its content is sealed'),
  results: z.string().nullable().describe('That of its check results, which can quote the content'),
  applied: z.string().nullable(),
});
export type ProposalFields = z.infer<typeof proposalFieldsSchema>;

/** One file. A new one has no `from`, and a deleted one no `path`. Bytes are in base64. */
const stagedFileSchema = z.strictObject({
  from: pathSchema.nullable(),
  path: pathSchema.nullable(),
  base: z.string().describe('What `from` held'),
  content: z.string().optional().describe('Absent if it is as `base`'),
});
export type StagedFile = z.infer<typeof stagedFileSchema>;

export const stagedOpSchema = operateSchema.omit({ if_rev: true, gates: true });

const pinnedOpSchema = stagedOpSchema.omit({ token: true }).extend({
  base_rev: z.int().nullable().describe('Null for a record that the proposal itself makes'),
  fence: z.int().nullable().describe('The claim that the maker was shown to hold'),
});
export type PinnedOp = z.infer<typeof pinnedOpSchema>;

export const checkResultSchema = z.strictObject({ name: z.string(), passed: z.boolean(), output: z.string() });
export type CheckResult = z.infer<typeof checkResultSchema>;

export const stagingSchema = z.object({ files: z.array(stagedFileSchema), ops: z.array(pinnedOpSchema) });

export const sealedSchema = stagingSchema.extend({
  maker: z.object({ actor: z.string(), role: roleSchema, via: viaSchema }),
  rationale: z.string(),
  lanes: z.array(z.string()).describe('Those that the maker named'),
});
export type Sealed = z.infer<typeof sealedSchema>;

export const goalSchema = titleSchema.trim().min(1);
export const rationaleSchema = z.string().trim().min(1).max(100_000);

export const proposeSchema = z.strictObject({
  goal: goalSchema,
  rationale: rationaleSchema,
  files: z.array(stagedFileSchema),
  ops: z.array(stagedOpSchema),
  lanes: z.array(z.string()).default([]),
});

/** What the staged files ask of the ledger, in the order in which it can be done. */
const followingSchema = z.array(z.union([graduateCommandSchema, locateCommandSchema])).default([]);
const reason = z.string().max(10_000).optional();

/** The arguments of a proposal's operations. */
export const proposalArgs = {
  amend: proposeSchema.partial().extend({
    lanes: z.array(z.string()).default([]),
    unstage: z.array(z.string()).default([]).describe('Records whose operations are taken out'),
    rebase: z.boolean().optional(),
  }),
  rehearse: z.strictObject({ following: followingSchema }),
  check: z.strictObject({ version: z.int(), results: z.array(checkResultSchema) }),
  accept: z.strictObject({ applied: z.string(), following: followingSchema, reason }),
  fence: z.strictObject({}),
  reassess: z.strictObject({ changed: z.array(z.string()) }),
  reject: z.strictObject({ reason }),
  return: z.strictObject({ reason: z.string('say what is to be changed').trim().min(1).max(10_000) }),
  drop: z.strictObject({ reason }),
};

/** A proposal as a checker may see it. */
export const proposalSchema = proposalFieldsSchema
  .omit({ seal: true, applied: true })
  .extend({
    id: z.string(),
    rev: z.int(),
    goal: z.string(),
    status: z.string(),
    lanes: z.array(z.string()),
    files: z.array(z.object({ from: z.string().nullable(), path: z.string().nullable(), diff: z.string() })),
    ops: z.array(pinnedOpSchema.omit({ fence: true })),
    results: z.array(checkResultSchema),
    created_at: z.string(),
    updated_at: z.string(),
  })
  .meta({ id: 'Proposal' });
export type Proposal = z.infer<typeof proposalSchema>;

/** An open proposal has a reason only from when it is sent back until it is amended. */
export const isSentBack = ({ type, status, fields }: LedgerRecord): boolean =>
  type === proposalType && status === 'open' && fields.reason !== null;

/** The paths that staged files leave or take. */
export function touchedBy(files: readonly { from: string | null; path: string | null }[]): string[] {
  return [...new Set(files.flatMap(({ from, path }) => [from ?? [], path ?? []].flat()))];
}

/** What a proposal does to a file, and the name or the two names that it has. */
export function changeTo({ from, path }: Pick<StagedFile, 'from' | 'path'>): [kind: string, names: string[]] {
  const kind = from === null ? 'new' : path === null ? 'delete' : from === path ? 'change' : 'move';
  return [kind, touchedBy([{ from, path }])];
}
