import { resolve } from 'node:path';
import type { InputOf } from '../../../schemas/api/calls.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import type { Log } from '../../http/observe.ts';
import type { ServeOptions } from '../../runtime/serve.ts';
import type { Invocation } from '../kit/invocation.ts';
import { printPage } from '../kit/pages.ts';
import { untilStopped } from '../kit/signals.ts';
import { localTime, safe, table } from '../kit/terminal.ts';

export async function serve(run: Invocation, options: ServeOptions): Promise<void> {
  const { home } = run;
  const log: Log = (level, event, facts) =>
    void process.stdout.write(`${JSON.stringify({ time: new Date().toISOString(), level, event, ...facts })}\n`);
  const stopped = untilStopped();
  const [tlsCert, tlsKey] = [options.tlsCert, options.tlsKey].map((file) => file && resolve(run.cwd, file));
  const { url, dashboard, ledger, workspace, stop } = await (await import('../../runtime/serve.ts')).serve(
    home,
    { ...options, tlsCert, tlsKey },
    log,
  );
  log('info', 'ready', { url, dashboard, state_dir: home.stateDir, ledger, workspace: workspace || null });
  if (!run.options.json && workspace === '')
    run.warn(
      say`It holds no ledger yet. In the workspace, run ${command('connect', url)} with the token of ${resolve(home.stateDir, 'owner.token')} in GRADLINE_TOKEN.`,
    );
  await stopped;
  log('info', 'stopping');
  await stop();
  log('info', 'stopped');
}

export async function createToken(
  run: Invocation,
  name: string,
  options: Omit<InputOf<'createToken'>, 'name'>,
): Promise<void> {
  const made = await run.client.createToken({ name, ...options });
  await run.print(made, () => made.token);
}

export async function listTokens(run: Invocation): Promise<void> {
  const page = await run.client.listTokens({});
  const rows = page.items.map(({ name, role, created_at, created_by, expires_at }) => [
    name,
    role,
    localTime(created_at),
    expires_at ? localTime(expires_at) : 'never',
    created_by,
  ]);
  await printPage(run, page, 'No token has been issued.', () =>
    table(['NAME', 'ROLE', 'ISSUED', 'EXPIRES', 'BY'], rows),
  );
}

export async function revokeToken(run: Invocation, name: string): Promise<void> {
  const revoked = await run.client.revokeToken({ name });
  await run.print(revoked, () => safe(`${revoked.name} is revoked.`));
}
