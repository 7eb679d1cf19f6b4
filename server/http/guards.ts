import type { Context, MiddlewareHandler } from 'hono';
import { headerNames } from '../../schemas/api/call.ts';
import {
  actorSchema,
  type Caller,
  type Grant,
  hasRole,
  lesserRole,
  roleSchema,
  viaSchema,
} from '../../schemas/model/caller.ts';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { isLoopback } from '../../schemas/model/hosts.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { listOf, quoted } from '../../schemas/model/text.ts';
import { sameToken } from '../ledger/commands/secret.ts';
import type { LedgerDoor } from '../ledger/ledger.ts';
import { type LocalTokens, tokenPrefix } from '../ledger/tokens.ts';

declare module 'hono' {
  interface ContextVariableMap {
    caller: Caller | undefined;
  }
}

/** Keeps web pages out: one on another site sends its Origin, and one behind DNS rebinding sends its own Host. */
export function sameSiteOnly(allowedHosts: readonly string[] = []): MiddlewareHandler {
  const nameOf = (host: string): string => host.toLowerCase().replace(/:\d+$/, '');
  const names = allowedHosts.map(nameOf);
  return (c, next) => {
    const host = c.req.header('Host') ?? new URL(c.req.url).host;
    if (!isLoopback(nameOf(host)) && !names.includes(nameOf(host))) {
      const hint =
        names.length > 0
          ? 'Use a name that it was given with --allow-host.'
          : 'Use 127.0.0.1 or localhost, or give `serve` the name with --allow-host.';
      throw new Problem('forbidden', `This server does not answer as ${quoted(host)}.`, hint);
    }
    const origin = c.req.header('Origin');
    // A proxy may pass its own Host on, while the page has the public name.
    const from = origin?.toLowerCase().replace(/^https?:\/\//, '');
    if (
      from !== undefined &&
      from !== host.toLowerCase() &&
      !(origin?.startsWith('https:') && names.includes(nameOf(from)))
    )
      throw new Problem('forbidden', `Pages from ${quoted(origin)} may not call this API.`, 'Call it from a program.');
    return next();
  };
}

function badHeader(name: string, expected: string): Problem {
  return new Problem('bad_request', `The ${name} header is not valid.`, `Send ${expected}.`);
}

function actorOf(c: Context, fallback: string): string {
  const header = c.req.header(headerNames.actor);
  if (!header) return fallback;
  try {
    return actorSchema.parse(
      decodeURIComponent(header.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`)),
    );
  } catch {
    throw badHeader(headerNames.actor, 'a percent-encoded name of up to 200 characters on one line');
  }
}

/** What decides who a token is. */
export interface Gate {
  tokens: LocalTokens;
  /** Throws a Problem while there is no ledger. */
  ledger: () => Promise<LedgerDoor>;
  /** In a connected clone, what its own token allows. The local tokens can do no more. */
  ceiling?: () => Grant | undefined;
}

/** Who is calling. A call may lower its token's role, never raise it. */
export async function authenticate(c: Context, { tokens, ledger, ceiling }: Gate): Promise<Caller> {
  const token = /^Bearer +(\S+)$/i.exec(c.req.header('Authorization') ?? '')?.[1] ?? '';
  const local = (['worker', 'maintainer'] as const).find((role) => sameToken(token, tokens[role]));
  const limit = local && ceiling?.();
  const grant = local
    ? { role: lesserRole(local, limit?.role ?? local), name: limit?.name }
    : token.startsWith(tokenPrefix)
      ? await (await ledger()).grantOf(token)
      : undefined;
  if (!grant) {
    throw new Problem(
      'unauthorized',
      token ? 'That token is not known here; it may have expired or been revoked.' : 'This call needs a token.',
      say`Send \`Authorization: Bearer TOKEN\`. worker.token is in the state folder that ${command('status')} names.`,
    );
  }
  const granted = grant.role;
  const role = roleSchema.safeParse(c.req.header(headerNames.role) ?? granted).data;
  if (!role) throw badHeader(headerNames.role, listOf(roleSchema.options));
  if (!hasRole(granted, role)) {
    throw new Problem(
      'forbidden',
      `A ${granted}'s token cannot act as a ${role}.`,
      'Put a token with that role in GRADLINE_TOKEN.',
    );
  }
  const via = viaSchema.safeParse(c.req.header(headerNames.via) ?? 'http').data;
  if (!via || via === 'ledger') throw badHeader(headerNames.via, 'no such header');
  return {
    actor: grant.name ?? actorOf(c, granted === 'maintainer' ? 'owner' : 'worker'),
    role,
    via,
    token: local ? undefined : token,
  };
}

export function idempotencyKeyOf(c: Context): string | undefined {
  const key = c.req.header(headerNames.idempotencyKey);
  if (key !== undefined && (key === '' || key.length > 255))
    throw badHeader(headerNames.idempotencyKey, '1 to 255 characters');
  return key;
}

export function workTreeOf(c: Context): string | undefined {
  const header = c.req.header(headerNames.workTree);
  const path = header && unlessThrown(() => decodeURIComponent(header));
  if (header && (!path || path.includes('\0'))) throw badHeader(headerNames.workTree, 'a percent-encoded path');
  return path;
}
