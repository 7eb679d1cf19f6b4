import { once } from 'node:events';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { HeldClaims } from '../../mcp/claims.ts';
import { createMcpServer } from '../../mcp/server.ts';
import { Invocation } from '../kit/invocation.ts';

export async function serveMcp(outer: Invocation): Promise<void> {
  // Whatever token or role it was started with, an agent is no more than a worker, and never passes for its user.
  const as = outer.options.as === 'reader' ? 'reader' : 'worker';
  const run = new Invocation({ ...outer.options, as, via: 'mcp', actor: outer.namedActor ?? `${outer.actor}/mcp` });
  const claims = new HeldClaims(run.call);
  const handle = serveStdio(() => createMcpServer((work) => run.call(work).then(run.dated), claims));
  await once(process.stdin, 'end');
  await handle.close();
  await claims.close();
}
