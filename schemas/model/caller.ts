import * as z from 'zod';
import { Problem } from './problem.ts';
import { say } from './remedy.ts';

/** From the fewest rights to the most. */
export const roleSchema = z.enum(['reader', 'worker', 'maintainer']);
export type Role = z.infer<typeof roleSchema>;

export function hasRole(role: Role, needed: Role): boolean {
  return roleSchema.options.indexOf(role) >= roleSchema.options.indexOf(needed);
}

export const actorSchema = z
  .string()
  .trim()
  .regex(/^\P{Cc}{1,200}$/u, 'expected a name of 1 to 200 characters on one line');

/** The door that a call came through. `ledger` is the ledger acting by itself, as when a lease expires. */
export const viaSchema = z.enum(['http', 'cli', 'file', 'mcp', 'hook', 'dashboard', 'ledger']);
export type Via = z.infer<typeof viaSchema>;

export interface Caller {
  actor: string;
  role: Role;
  via: Via;
  /** The issued token that the call came with. It goes along where the call is passed on, and is never stored. */
  token?: string;
}

/** What a token allows. One with a name acts under that name alone. */
export interface Grant {
  role: Role;
  name: string | null;
}

export const lesserRole = (a: Role, b: Role): Role => (hasRole(a, b) ? b : a);

/** Throws `forbidden` unless the role is enough. `what` begins the message. */
export function requireRole(role: Role, needed: Role, what = 'This'): void {
  if (hasRole(role, needed)) return;
  const hint = say`Run it with ${{ role: needed }}, or send a ${needed}'s token.`;
  throw new Problem('forbidden', `${what} needs a ${needed}, and the caller is a ${role}.`, hint);
}
