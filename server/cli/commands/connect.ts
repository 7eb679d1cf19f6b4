import type { OutputOf } from '../../../schemas/api/calls.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { asMaintainer, command, inShell, type Phrase, say } from '../../../schemas/model/remedy.ts';
import { countOf, listOf, quoted } from '../../../schemas/model/text.ts';
import { isEnabled, readGitConfig } from '../../../watcher/git/program.ts';
import { localClient, open } from '../../runtime/open.ts';
import { readInput } from '../kit/input.ts';
import type { Invocation } from '../kit/invocation.ts';
import { agrees, canAsk } from '../kit/prompts.ts';
import { localTime, safe } from '../kit/terminal.ts';
import { installGitSetup } from './git.ts';

interface ConnectOptions {
  git?: string | true;
  ref?: string;
  yes?: boolean;
  repair?: boolean;
  setAside?: boolean;
  ca?: string;
  allowHttp?: boolean;
  setupGit?: boolean;
}

type Line = Phrase | false | null | undefined;
type Connected = { result: object; lines: Line[] };

const maxNamed = 10;

const named = (items: readonly string[], total = items.length): string =>
  listOf([...items.slice(0, maxNamed), ...(total > maxNamed ? [`${total - maxNamed} more`] : [])], 'and');

async function toServer(run: Invocation, urls: string[], options: ConnectOptions): Promise<Connected> {
  const ca = options.ca && String(await readInput(run, options.ca));
  const token = process.env.GRADLINE_TOKEN?.trim() || undefined;
  const { connect } = await import('../../admin/connect.ts');
  // That token is the server's, and means nothing to this clone's own API.
  const { transport, close } = await open(run.home, { inProcess: true });
  const own = localClient(transport, run.home, { actor: run.actor, role: 'maintainer', via: 'cli' });
  const result = await connect(run.place, urls, { ...options, ca, token }, own).finally(close);
  const { url, role, actor, moved, kept, set_aside } = result;
  const lines = [
    `Connected to ${url} as ${actor ? `${actor}, ` : ''}a ${role}.`,
    moved &&
      say`The ledger has moved there with its history. Holders of leases need ${command('claim', 'ID', '--takeover')}.`,
    kept && `A copy of the one that was here is kept as ${kept}`,
    set_aside && `The events that only this clone had are in ${set_aside}`,
  ];
  return { result, lines };
}

/** What would be sent, and what would be lost. */
function consequences({ action, remote, ref, published, closes, lost }: OutputOf<'connectGit'>): string[] {
  const lines = [
    published && [
      `Everyone who can read ${remote} will see, in ${ref}, ${countOf(published.events, 'event')} about ${countOf(published.records, 'record')}, and all later ones:`,
      published.records > 0 && `  titles and paths: ${named(published.titles.map(quoted), published.records)}`,
      published.records > 0 && `  every value that they have had: ${named(['state', 'owner', ...published.fields])}`,
      `  who did what, when and why: ${named(published.actors)}`,
      `  refused values: ${countOf(published.refusals, 'event')}`,
      `  logged tool calls: ${published.tool_calls}; later ones stay in their clone`,
    ],
    closes && `Its present home, ${closes}, will take no more writes from any clone.`,
    action === 'repair' && 'Every clone will follow this history. Claims end, and jobs pause.',
    lost.length > 0 &&
      `The ledger will go on without ${countOf(lost.length, 'event')}, which will be kept in a file: ${named(lost)}.`,
  ];
  return lines.flat().filter((line) => typeof line === 'string');
}

async function toGit(
  run: Invocation,
  { git, ref, yes, repair, setAside }: ConnectOptions,
): Promise<Connected | undefined> {
  const asked = { remote: git === true ? undefined : git, ref, repair, set_aside: setAside };
  // So that Git has this shell's credentials, and not a watcher's.
  run.isInProcess = true;
  let result = await run.client.connectGit(asked);
  if (!result.done) {
    const shown = consequences(result);
    if (!run.options.json) process.stdout.write(`${safe(shown.join('\n'))}\n`);
    if (!yes && !canAsk(run)) {
      const flags = [ref && ['--ref', ref], repair && '--repair', setAside && '--set-aside'].flatMap(
        (flag) => flag || [],
      );
      const again = asMaintainer(command('connect', '--git', result.remote, ...flags, '--yes'));
      throw new Problem('bad_request', 'Nothing was changed, since this needs a yes.', again, {
        entries: run.options.json ? shown : [],
      });
    }
    if (!yes && !(await agrees(run, 'Go on?'))) return undefined;
    result = await run.client.connectGit({ ...asked, yes: true });
  }
  run.staleSince = undefined;
  const { action, remote, kept, file_pending } = result;
  const outcome = {
    publish: run.place.repository.ownBranch
      ? `The ledger is on ${remote} now. Every clone that has the workspace's branch joins by itself.`
      : `The ledger is on ${remote} now. Once gradline.yaml is committed and pushed with your files, every clone that has it joins by itself.`,
    join: `This clone uses the ledger on ${remote}.`,
    repair: `The ledger on ${remote} is repaired. Other clones follow it by themselves.`,
  };
  const lines = [
    outcome[action],
    file_pending && `gradline.yaml does not name the remote yet, so run this once more. ${file_pending}`,
    kept && say`The events that it goes on without are in ${kept}. ${command('sync')} lists the files that show them.`,
  ];
  return { result, lines };
}

function printConnected(run: Invocation, result: object, lines: Line[]): Promise<void> {
  return run.print(result, () => lines.flatMap((line) => (line ? run.words(line) : [])).join('\n'));
}

export async function connect(run: Invocation, urls: string[], options: ConnectOptions): Promise<void> {
  const isGit = options.git !== undefined;
  if (isGit === urls.length > 0 || (!isGit && (options.repair || options.ref)))
    throw new Problem(
      'bad_request',
      "Give either --git or a server's URL; --ref and --repair go with --git.",
      command('connect', '--help'),
    );
  const connected = await (isGit ? toGit(run, options) : toServer(run, urls, options));
  if (!connected) {
    run.exitStatus = 1;
    return run.warn('Nothing was changed.');
  }
  const { ownBranch } = run.place.repository;
  // `sync` merges that branch by itself, and the settings for pulling would be the code's too.
  if (ownBranch && !options.setupGit) {
    const lines = [...connected.lines, say`Next, push the branch ${ownBranch} with ${command('sync')}.`];
    return printConnected(run, { ...connected.result, git_setup: false, hint: inShell(command('sync')) }, lines);
  }
  const offer =
    'Every clone commits what the ledger says, so `git pull` goes best with the merge driver, pull.rebase and rebase.autoStash.';
  const settings = readGitConfig(run.place.root);
  const isSetUp = [`merge.gradline-${run.place.id}.driver`, 'pull.rebase', 'rebase.autostash'].every((name) =>
    isEnabled(settings, name),
  );
  const setsUp =
    isSetUp || options.setupGit === true || (!options.yes && (await agrees(run, `${offer} Set them in this clone?`)));
  if (setsUp && !isSetUp) await installGitSetup(run, { pull: true });
  const setup = command('setup', 'git', '--pull');
  const lines = [...connected.lines, setsUp ? 'Git is set up for pulling.' : say`${offer} To set them, run ${setup}.`];
  await printConnected(run, { ...connected.result, git_setup: setsUp, hint: setsUp ? null : inShell(setup) }, lines);
}

export async function disconnect(run: Invocation): Promise<void> {
  run.isInProcess = true;
  const result = await run.client.disconnect({});
  const { ledger, from, events, stale_since } = result;
  const lines = [
    `This clone has a ledger of its own, with ${countOf(events, 'event')}: ${ledger}`,
    stale_since && `It is as of ${localTime(stale_since)}, since it could not catch up.`,
    from && `The one at ${from} is left as it is for other clones. What you do here no longer reaches them.`,
  ];
  await run.print(result, () => safe(lines.filter(Boolean).join('\n')));
}
