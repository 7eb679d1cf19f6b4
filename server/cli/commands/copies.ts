import { once } from 'node:events';
import { existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { requireRole } from '../../../schemas/model/caller.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { type Action, asMaintainer, command, type Phrase, say } from '../../../schemas/model/remedy.ts';
import { countOf } from '../../../schemas/model/text.ts';
import { ledgerLocation, readAddress } from '../../../watcher/place/address.ts';
import { tempPathIn } from '../../../watcher/system/durable.ts';
import { renameOver } from '../../../watcher/system/held.ts';
import { exportLines } from '../../admin/export.ts';
import { requireSafeCopy } from '../../admin/privacy.ts';
import { isSqliteFile, restore, startOf } from '../../admin/restore.ts';
import { sameToken } from '../../ledger/commands/secret.ts';
import type { PostgresStore } from '../../ledger/store/postgres/postgres-store.ts';
import { backUpFile } from '../../ledger/store/sqlite/copy.ts';
import { applicationId } from '../../ledger/store/sqlite/migrations.ts';
import { localTokens } from '../../ledger/tokens.ts';
import type { Invocation } from '../kit/invocation.ts';
import { fetchPage } from '../kit/pages.ts';
import { safe } from '../kit/terminal.ts';

/** Where a copy goes. It may replace an earlier copy of its kind, and nothing else. */
function targetFor(run: Invocation, file: string, isEarlierCopy: (path: string) => boolean): string {
  const path = resolve(run.cwd, file);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!existsSync(dirname(path)))
    throw new Problem('not_found', `There is no folder ${dirname(path)}.`, 'Make it first.');
  const isLedger = (): boolean =>
    existsSync(run.home.ledgerPath) && realpathSync(path) === realpathSync(run.home.ledgerPath);
  if (!stats || (stats.isFile() && !isLedger() && (stats.size === 0 || isEarlierCopy(path)))) return path;
  throw new Problem(
    'already_exists',
    `${path} exists, and is not an earlier copy of a ledger.`,
    'Choose another name.',
  );
}

function requireNoServer({ home }: Invocation, hint: Phrase): void {
  if (readAddress(home.stateDir).remote)
    throw new Problem('bad_request', `The ledger is not here: it is at ${ledgerLocation(home)}.`, hint);
}

/** Gives `work` the PostgreSQL database of the state folder, if its ledger is in one. */
async function withDatabase<T>({ home }: Invocation, work: (database?: PostgresStore) => Promise<T>): Promise<T> {
  const { database: url } = readAddress(home.stateDir);
  const database =
    url === undefined ? undefined : await (await import('../../runtime/local.ts')).openPostgresStore(url);
  return work(database).finally(() => database?.close());
}

async function requireOutOfGit(run: Invocation, path: string): Promise<void> {
  const { place } = run.home;
  const filed = async (): Promise<string[]> => {
    const pages = [false, true].map((archived) =>
      fetchPage({ all: true }, (page) => run.reader.listRecords({ ...page, archived })),
    );
    return (await Promise.all(pages)).flatMap(({ items }) => items.flatMap((record) => record.path ?? []));
  };
  if (place) await requireSafeCopy(place, path, filed);
}

export async function backup(run: Invocation, file: string): Promise<void> {
  requireNoServer(run, say`Use ${command('export', 'FILE')}, which works with any ledger.`);
  await run.reader.getRules({});
  const path = targetFor(
    run,
    file,
    (old) => isSqliteFile(old) && startOf(old).length >= 72 && startOf(old).readUInt32BE(68) === applicationId,
  );
  await requireOutOfGit(run, path);
  await withDatabase(run, (database) => database?.backUp(path) ?? backUpFile(run.home.ledgerPath, path));
  await run.print({ path, bytes: statSync(path).size }, () => safe(`Backed up to ${path}`));
}

export async function exportLedger(
  run: Invocation,
  file: string | undefined,
  { format }: { format?: string },
): Promise<void> {
  await run.reader.getRules({});
  const beads = format === 'beads' ? await run.reader.exportBeads({}) : undefined;
  const lines = beads ? [beads.text] : exportLines(run.reader);
  if (beads && !(file !== undefined && run.options.json))
    run.warn(['beads has no place for this:', ...beads.dropped].join('\n  '));
  if (file === undefined) {
    for await (const text of lines) {
      if (!process.stdout.write(text) && !(await once(process.stdout, 'drain').catch(() => undefined))) return;
    }
    return;
  }
  // An issues.jsonl that is there may be beads' own, and the only copy.
  const path = targetFor(run, file, (old) => !beads && startOf(old).includes('{"kind":"ledger"'));
  await requireOutOfGit(run, path);
  const temp = tempPathIn(dirname(path));
  try {
    await writeFile(temp, lines, { mode: 0o600, flush: true });
    renameOver(temp, path);
  } finally {
    rmSync(temp, { force: true });
  }
  await run.print({ path, bytes: statSync(path).size, issues: beads?.issues, dropped: beads?.dropped }, () =>
    safe(`Exported to ${path}`),
  );
}

/** Works on the ledger's store, not through its API: the ledger may be missing, or too damaged to serve. */
export async function restoreLedger(run: Invocation, file: string): Promise<void> {
  const token = process.env.GRADLINE_TOKEN;
  const granted = token && !sameToken(token, localTokens(run.home.stateDir).maintainer) ? 'worker' : 'maintainer';
  const asked = run.options.as ?? (token ? granted : 'worker');
  const caller = { actor: run.actor, role: asked === 'maintainer' ? granted : asked, via: 'cli' } as const;
  requireRole(caller.role, 'maintainer', 'Restoring');
  requireNoServer(run, 'Restore it on the server.');
  if (readAddress(run.home.stateDir).git) {
    const step = (...words: string[]): Action => asMaintainer(command(...words));
    throw new Problem(
      'bad_request',
      `The ledger is on the Git remote ${ledgerLocation(run.home)}, and this clone has only a copy.`,
      say`If the copy is damaged, ${step('connect', '--git')} fetches another. To take every clone back, run ${step('disconnect')}, restore, and run ${step('connect', '--git', '--repair')}.`,
    );
  }
  const result = await withDatabase(run, (database) => restore(run.home, resolve(run.cwd, file), caller, database));
  run.hasActed = true;
  const lines = [
    `Restored ${countOf(result.records, 'record')} and ${countOf(result.events, 'event')}. Claims have ended.`,
    result.replaced && `The ledger that was here is kept as ${result.replaced}`,
  ];
  const next = say`Run ${command('sync')} to see which files show later revisions.`;
  await run.print(result, () => run.words(say`${lines.filter(Boolean).join('\n')}\n${next}`));
}
