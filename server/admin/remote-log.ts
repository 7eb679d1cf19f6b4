import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Problem } from '../../schemas/model/problem.ts';
import { asMaintainer, command, say } from '../../schemas/model/remedy.ts';
import { listOf } from '../../schemas/model/text.ts';
import { readObjects, tipOf } from '../../watcher/git/entries.ts';
import { requireGitConfig, runGit } from '../../watcher/git/program.ts';
import { GitRemote, remotesOf, remoteTimeoutMs, wordsOf } from '../../watcher/git/remote.ts';
import type { Checkout } from '../../watcher/git/repository.ts';
import type { GitAddress } from '../../watcher/place/address.ts';
import type { Log, LogEntry, LogPart, Patience, PushFailure } from '../ledger/git/log.ts';

const timeoutsMs: Record<Patience, number> = { short: 5000, usual: remoteTimeoutMs, long: 600_000 };
const [startFile, batchFile] = ['start.json', 'batch.json'];
const bytesAtOnce = 16_000_000;

/** A ledger's log in real Git. Its objects lie in the clone's own repository, so that the user's settings reach the remote. */
export class RemoteLog implements Log {
  readonly remote: string;
  readonly ref: string;
  /** Under another name than the remote's, so that `git push --mirror` cannot pass an old tip off as the log. */
  private readonly fetched: string;

  constructor(
    private readonly checkout: Checkout,
    { remote, ref }: GitAddress,
  ) {
    this.remote = remote;
    this.ref = ref;
    this.fetched = `refs/gradline/${checkout.id}/fetched`;
  }

  private reach(): GitRemote {
    const { root } = this.checkout;
    const known = remotesOf(root);
    if (known.includes(this.remote)) return new GitRemote(root, this.remote);
    const connect = asMaintainer(command('connect', '--git', known.length === 1 ? (known[0] ?? '') : 'REMOTE'));
    throw new Problem(
      'no_ledger',
      `The ledger is on the remote ${this.remote}, and this clone has ${known.length > 0 ? `only ${listOf(known, 'and')}` : 'no remote'}.`,
      say`Add it with \`git remote add ${this.remote} URL\`. If it has another name here, run ${connect}.`,
    );
  }

  async fetch(patience: Patience): Promise<string | undefined> {
    const { root, repository } = this.checkout;
    const remote = this.reach();
    if (patience === 'long' && !(await remote.has(this.ref))) return undefined;
    // Only a holder of the clone's lock fetches there, so a lock on that ref was left by a kill.
    rmSync(join(repository.commonDir, `${this.fetched}.lock`), { force: true });
    return (await remote.fetch(this.ref, this.fetched, timeoutsMs[patience])) ? tipOf(root, this.fetched) : undefined;
  }

  async entries(known: string | undefined, tip: string): Promise<LogEntry[]> {
    const lines = async (args: string[], input?: string): Promise<string[][]> =>
      (await runGit(this.checkout.root, args, { input }))
        .toString()
        .split('\n')
        .slice(0, -1)
        .map((line) => line.split(' '));
    const range = [tip, ...(known ? [`^${known}`] : []), '--'];
    const commits = await lines(['rev-list', '--first-parent', '--parents', '--reverse', '--ignore-missing', ...range]);
    const names = commits.map(([commit]) => `${commit}:${startFile}\n${commit}:${batchFile}\n`).join('');
    const objects = await lines(['cat-file', '--batch-check', '--buffer'], names);
    return commits.map(([commit = '', parent], at) => {
      const [start, batch] = [objects[2 * at], objects[2 * at + 1]].map(([oid = '', type, bytes] = []) =>
        type === 'blob' ? { oid, bytes: Number(bytes) } : undefined,
      );
      return { commit, parent, isStart: start !== undefined, blob: start ?? batch };
    });
  }

  async *read(entries: readonly LogEntry[]): AsyncGenerator<string> {
    for (let at = 0; at < entries.length; ) {
      const oids: string[] = [];
      for (let bytes = 0; at < entries.length && bytes < bytesAtOnce; at++) {
        oids.push(entries[at]?.blob?.oid ?? '');
        bytes += entries[at]?.blob?.bytes ?? 0;
      }
      const blobs = await readObjects(this.checkout.root, oids);
      for (const oid of oids) yield String(blobs.get(oid));
    }
  }

  async write(parent: string | undefined, { text, isStart, subject }: LogPart): Promise<string> {
    const { root, repository } = this.checkout;
    const { ObjectWriter } = await import('../../watcher/git/objects.ts');
    // Where the ref is a branch, hosts would otherwise start their CI for each batch.
    const message = `${subject} [skip ci]\n`;
    const writer = new ObjectWriter(repository, await requireGitConfig(root));
    return writer.commitFile(parent, isStart ? startFile : batchFile, Buffer.from(text), message);
  }

  async admits(commit: string, expected: string | undefined): Promise<boolean> {
    const { status, isLate } = await this.reach().push(commit, this.ref, expected, timeoutsMs.short, ['--dry-run']);
    // Git dies with 128 where it cannot begin, and exits with 1 for a ref that it cannot update.
    return isLate || status !== 128;
  }

  async push(commit: string, expected: string | undefined, patience: Patience): Promise<PushFailure | undefined> {
    const remote = this.reach();
    const ending = await remote.push(commit, this.ref, expected, timeoutsMs[patience]);
    const doubt = remote.mayPushElsewhere
      ? 'It may go to another repository than is fetched from; see `git remote -v`.'
      : '';
    // Only the repository that all clones read can order their writes, so then a fetch has to tell.
    if (ending.status === 0 && !doubt) return undefined;
    // Porcelain output, which is the same in every language.
    const verdict = /^!\t[^\t]*\t(\[(remote )?rejected\].*)$/m.exec(ending.output.toString())?.[1];
    return {
      words: wordsOf({ words: `${doubt} ${verdict ?? ''} ${ending.words}` }),
      isAnswered: verdict !== undefined,
      isLate: ending.isLate,
    };
  }
}
