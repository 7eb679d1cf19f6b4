import { once } from 'node:events';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { type CallName, type CallOptions, calls } from '../../../schemas/api/calls.ts';
import type { Client } from '../../../schemas/api/client.ts';
import { leadsOutside } from '../../../watcher/tree/paths.ts';
import { HeldClaims } from '../../mcp/claims.ts';
import { createMcpServer } from '../../mcp/server.ts';
import type { Calling } from '../../runtime/leases.ts';
import { Invocation } from '../kit/invocation.ts';

/** A client that gives the folder to every call which takes one. */
function typingIn(folder: string | undefined, client: Client): Client {
  const takers = Object.entries(calls).filter(([, call]) => folder !== undefined && 'folder' in call.input.shape);
  const methods = takers.map(([name]) => {
    const send = client[name as CallName] as (input: object, options?: CallOptions) => Promise<unknown>;
    return [name, (input: object, options?: CallOptions) => send({ folder, ...input }, options)];
  });
  return { ...client, ...Object.fromEntries(methods) };
}

export async function serveMcp(outer: Invocation): Promise<void> {
  // Whatever token or role it was started with, an agent is no more than a worker, and never passes for its user.
  const as = outer.options.as === 'reader' ? 'reader' : 'worker';
  const run = new Invocation({ ...outer.options, as, via: 'mcp', actor: outer.namedActor ?? `${outer.actor}/mcp` });
  // An agent beside the workspace names files as it sees them. Inside, paths count from the root.
  const folder = run.home.place && leadsOutside(run.folder) ? run.folder : undefined;
  const calling: Calling = (work) => run.call((client) => work(typingIn(folder, client))).then(run.dated);
  const claims = new HeldClaims(run.call, () => run.home.stateDir);
  const handle = serveStdio(() =>
    createMcpServer(calling, claims, folder && run.place.root, run.home.place !== undefined),
  );
  await once(process.stdin, 'end');
  await handle.close();
  await claims.close();
  await run.close();
}
