import { resolve } from 'node:path';
import type { InputOf } from '../../../schemas/api/calls.ts';
import { command, inShell, say } from '../../../schemas/model/remedy.ts';
import { isEnabled, readGitConfig } from '../../../watcher/git/program.ts';
import type { Log } from '../../http/observe.ts';
import type { ServeOptions } from '../../runtime/serve.ts';
import { readInput } from '../kit/input.ts';
import type { Invocation } from '../kit/invocation.ts';
import { printPage } from '../kit/pages.ts';
import { localTime } from '../kit/present.ts';
import { agrees } from '../kit/prompts.ts';
import { untilStopped } from '../kit/signals.ts';
import { safe, table } from '../kit/terminal.ts';
import { installGitSetup } from './git.ts';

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

export async function connect(
  run: Invocation,
  urls: string[],
  options: { ca?: string; allowHttp?: boolean; setupGit?: boolean },
): Promise<void> {
  const ca = options.ca && String(await readInput(run, options.ca));
  const connected = await (await import('../../admin/connect.ts')).connect(run.place, urls, {
    ...options,
    ca,
    token: process.env.GRADLINE_TOKEN?.trim() || undefined,
  });
  const { url, role, actor, moved, kept } = connected;
  const offer =
    'Every clone commits what the ledger says, so `git pull` needs the merge driver, pull.rebase and rebase.autoStash.';
  const settings = readGitConfig(run.place.root);
  const isSetUp = [`merge.gradline-${run.place.id}.driver`, 'pull.rebase', 'rebase.autostash'].every((name) =>
    isEnabled(settings, name),
  );
  const setsUp = isSetUp || options.setupGit === true || (await agrees(run, `${offer} Set them in this clone?`));
  if (setsUp && !isSetUp) await installGitSetup(run, { pull: true });
  const setup = command('setup', 'git', '--pull');
  const lines = [
    `Connected to ${url} as ${actor ? `${actor}, ` : ''}a ${role}.`,
    moved &&
      say`The ledger has moved there with its history. Holders of leases need ${command('claim', 'ID', '--takeover')}.`,
    kept && `A copy of the one that was here is kept as ${kept}`,
    setsUp ? 'Git is set up for pulling.' : say`${offer} To set them, run ${setup}.`,
  ];
  await run.print({ ...connected, git_setup: setsUp, hint: setsUp ? null : inShell(setup) }, () =>
    lines.flatMap((line) => (line ? run.words(line) : [])).join('\n'),
  );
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
