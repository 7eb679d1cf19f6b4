import * as z from 'zod';
import { valueSchema } from './type.ts';

/** The keys that gradline itself reads and writes in a file. */
export const ownKeys = { id: 'ledger_id', rev: 'ledger_rev', notice: 'ledger_notice', request: 'do' } as const;

/** Those that gradline writes. */
export const stampKeys: readonly string[] = [ownKeys.id, ownKeys.rev, ownKeys.notice];

/** A relative path with forward slashes that stays inside the workspace and out of `.git`. */
export function isWorkspacePath(path: string): boolean {
  if (path.length > 1024 || path.includes('\0') || !path.isWellFormed() || /^([a-z]:[/\\]|\\)/i.test(path))
    return false;
  return path.split(/[/\\]/).every((part) => !['', '.', '..', '.git'].includes(part.toLowerCase()));
}

export const pathSchema = z.string().refine(isWorkspacePath, 'expected a path from the root of the workspace');

export const wholePathSchema = z
  .string()
  .optional()
  .describe('The whole path of the file, for a caller in another work tree');

export const claimSchema = z.object({
  fence: z.int().describe('The revision that granted the claim'),
  lease_ms: z.int().nullable(),
  expires_at: z.string().nullable(),
  token: z.string().optional().describe('Given once, to whoever takes the claim'),
  renew_at: z.string().optional().describe('Where renewals are dear: when one is due. Work must stop at `expires_at`'),
  overdue: z.boolean().optional().describe('Its lease has run out, and no write has ended it yet'),
});

export const recordSchema = z
  .object({
    id: z.string(),
    type: z.string(),
    rev: z.int(),
    path: z.string().nullable(),
    title: z.string(),
    status: z.string().nullable(),
    owner: z.string().nullable(),
    fields: z.record(z.string(), valueSchema),
    created_at: z.string(),
    updated_at: z.string(),
    key: z.string().nullable().describe("The value of the type's `key`"),
    origin: z.string().nullable().describe('The path at graduation'),
    archived: z.boolean(),
    claim: claimSchema.nullable(),
    attempts: z.int(),
    moved_by: z.string().describe('Who made the last transition'),
  })
  .meta({ id: 'Record' });
export type LedgerRecord = z.infer<typeof recordSchema>;

/** Crockford's base 32, which has no look-alike letters. */
const idAlphabet = '0123456789abcdefghjkmnpqrstvwxyz';

export function randomId(type: string, random: () => number): string {
  const letters = Array.from({ length: 8 }, () => idAlphabet[Math.floor(random() * idAlphabet.length)]);
  return `${type}-${letters.join('')}`;
}

/** The type in a well-formed id. */
export function typeInId(id: string): string | undefined {
  return /^(.+)-[0-9a-z]{8}$/.exec(id)?.[1];
}

/** Its type was handed back to the files. It stays for the audit trail alone, and no rules apply to it. */
export function isReleased({ archived, path, origin }: LedgerRecord): boolean {
  return archived && path === null && origin !== null;
}
