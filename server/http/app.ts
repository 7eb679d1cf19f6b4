import { type Context, Hono, type MiddlewareHandler } from 'hono';
import { type Call, type CallTable, headerNames } from '../../schemas/api/call.ts';
import { type CallContext, callTables, type InputOf, publicCalls, type Services } from '../../schemas/api/calls.ts';
import { ledgerCalls } from '../../schemas/api/ledger-calls.ts';
import { type Caller, requireRole } from '../../schemas/model/caller.ts';
import { Problem, toProblem } from '../../schemas/model/problem.ts';
import { quoted } from '../../schemas/model/text.ts';
import { mayReadNotes } from '../../schemas/rules/view.ts';
import { version } from '../../watcher/system/package-files.ts';
import { serveEvents } from './events.ts';
import { authenticate, type Gate, idempotencyKeyOf, sameSiteOnly, workTreeOf } from './guards.ts';
import { limitBody, readInput } from './input.ts';
import { json } from './json.ts';

export interface AppParts extends Partial<Omit<Services, 'ledger'>>, Gate {
  /** A server learns it when a ledger is moved in. */
  workspaceId: string | (() => Promise<string>);
  /** Tells this process from an earlier one on the same port. */
  instance: string;
  allowedHosts?: readonly string[];
  /** Aborted when the server begins to shut down: waits and streams end, and it is no longer ready. */
  closing?: AbortSignal;
  /** Throws unless the database answers. */
  probe?: () => Promise<unknown>;
  /** When a ledger that cannot catch up with its remote last did. */
  staleSince?: () => string | undefined;
  /** Runs a query that the ledger alone could not, with a work tree's notes beside it. */
  queryWithNotes?: (input: InputOf<'query'>, context: CallContext) => Promise<unknown>;
  /** Adds middleware and routes that are not calls. */
  extend?: (app: Hono) => void;
}

type Handlers = Record<string, (input: unknown, context: CallContext) => Promise<unknown>>;

function problemResponse(error: unknown): Response {
  const problem = toProblem(error);
  if (problem.cause && process.env.GRADLINE_DEBUG) console.error(problem.cause);
  return json(problem, problem.status, 'application/problem+json');
}

/** The HTTP API: for each call in the tables, authenticate, authorise, validate, call. */
export function createApp(parts: AppParts): Hono {
  const app = new Hono();

  function admit(call: Call): MiddlewareHandler {
    return async (c, next) => {
      const caller = await authenticate(c, parts);
      c.set('caller', caller);
      requireRole(caller.role, call.role ?? 'reader');
      await next();
    };
  }

  async function serve(c: Context, name: string, call: Call, service: () => Promise<unknown>): Promise<Response> {
    const caller = c.get('caller') as Caller;
    const input = await readInput(c, call);
    const idempotencyKey = call.method === 'POST' ? idempotencyKeyOf(c) : undefined;
    const context: CallContext = { caller, idempotencyKey, workTree: workTreeOf(c) };
    const answer = async (): Promise<unknown> => ((await service()) as Handlers)[name]?.(input, context);
    // The ledger is asked first, since a type or a field may have the name of a table of notes.
    const withNotes = (error: unknown): Promise<unknown> => {
      const query = input as InputOf<'query'>;
      const isOpen = error instanceof Problem && (error.code === 'invalid_value' || !error.isRefusal);
      return call === ledgerCalls.query && isOpen && parts.queryWithNotes && mayReadNotes(query.sql)
        ? parts.queryWithNotes(query, context)
        : Promise.reject(error);
    };
    const response =
      call === ledgerCalls.listEvents
        ? await serveEvents(c, parts, input as InputOf<'listEvents'>, context)
        : json(await answer().catch(withNotes), call.creates ? 201 : 200);
    const staleSince = parts.staleSince?.();
    if (staleSince) response.headers.set(headerNames.staleSince, staleSince);
    return response;
  }

  const mounted: CallTable = { ...publicCalls };
  const mount = (table: CallTable, service: () => Promise<unknown>): void => {
    Object.assign(mounted, table);
    for (const [name, call] of Object.entries(table))
      app.on(
        call.method,
        call.path,
        admit(call),
        (c, next) => limitBody(call)(c, next),
        (c) => serve(c, name, call, service),
      );
  };

  // A probe comes by address, and learns nothing.
  app.get(publicCalls.ready.path, async () => {
    if (parts.closing?.aborted) throw new Problem('unavailable', 'The server is shutting down.', 'Use another.');
    await parts
      .probe?.()
      .catch(() =>
        Promise.reject(
          new Problem('unavailable', 'The database does not answer, or takes no writes.', "See the server's log."),
        ),
      );
    return json({ status: 'ready' });
  });
  app.use(sameSiteOnly(parts.allowedHosts));
  parts.extend?.(app);
  app.get(publicCalls.health.path, async () => {
    const workspace = typeof parts.workspaceId === 'string' ? parts.workspaceId : await parts.workspaceId();
    return json({ status: 'ok', version, workspace, instance: parts.instance });
  });
  app.get(publicCalls.openapi.path, async () => {
    const { describeApi } = await import('../../schemas/api/openapi.ts');
    return json(describeApi(mounted, version));
  });
  for (const [name, table] of Object.entries(callTables)) {
    const service = parts[name as keyof Services];
    if (service) mount(table, service);
  }
  app.notFound((c) =>
    problemResponse(
      new Problem(
        'not_found',
        `There is no ${c.req.method} ${quoted(c.req.path)}.`,
        'GET /v1/openapi.json lists the calls.',
      ),
    ),
  );
  app.onError(problemResponse);
  return app;
}
