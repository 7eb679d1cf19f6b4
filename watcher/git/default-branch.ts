import { join } from 'node:path';
import { limits } from '../../schemas/model/limits.ts';
import { readLog } from './log.ts';
import type { BranchMark, GitHistory } from './ports.ts';
import { readGitConfig, runGit } from './program.ts';
import { refsSignature } from './refs.ts';
import { remotesOf } from './remote.ts';
import { type Checkout, signatureOf } from './repository.ts';
import { type Trailer, trailerKey, trailersIn } from './trailers.ts';

const linesOf = (output: Buffer): string[] => String(output).split('\n').filter(Boolean);

/** The branch that the remote's HEAD names, or else init.defaultBranch, main or master: as it is here, and as it was fetched. */
export class DefaultBranch implements GitHistory {
  constructor(private readonly checkout: Checkout) {}

  private signatureOf(refs: readonly string[]): string {
    const { repository } = this.checkout;
    return `${signatureOf(join(repository.commonDir, 'config'))},${refsSignature(repository, refs)}`;
  }

  hasMoved({ refs, signature }: BranchMark): boolean {
    return this.signatureOf(refs) !== signature;
  }

  private async mark(preferred: string | undefined): Promise<BranchMark> {
    const { root } = this.checkout;
    const remotes = remotesOf(root);
    const remote = [preferred, 'origin', ...remotes].find((name) => name && remotes.includes(name));
    const folders = ['refs/heads/', ...(remote ? [`refs/remotes/${remote}/`] : [])];
    const [, tracking] = folders;
    const named =
      tracking && linesOf(await runGit(root, ['symbolic-ref', '--quiet', `${tracking}HEAD`], { accept: [1, 128] }))[0];
    const usual = [readGitConfig(root).get('init.defaultbranch') ?? 'main', 'main', 'master'];
    const names = [...(named ? [named.slice(tracking.length)] : []), ...usual];
    const refs = [...new Set([...names, 'HEAD'].flatMap((name) => folders.map((folder) => folder + name)))];
    // Taken first, so that a move in between is seen the next time.
    const signature = this.signatureOf(refs);
    const rows = linesOf(await runGit(root, ['for-each-ref', '--format=%(refname) %(objectname)', ...refs]));
    const tipOf = new Map(rows.map((row) => [row.slice(0, row.indexOf(' ')), row.slice(row.indexOf(' ') + 1)]));
    const tips = names
      .map((name) => folders.flatMap((folder) => tipOf.get(folder + name) ?? []))
      .find((found) => found.length > 0);
    return { refs, signature, tips: tips ?? [] };
  }

  async trailersSince(
    earlier: BranchMark | undefined,
    remote: string | undefined,
  ): Promise<{ trailers: Trailer[]; mark: BranchMark }> {
    const { root } = this.checkout;
    const mark = await this.mark(remote);
    const fresh = mark.tips.filter((tip) => !earlier?.tips.includes(tip));
    if (fresh.length === 0) return { trailers: [], mark };
    const beyondLimit = ['rev-list', `--skip=${limits.firstScanCommits}`, '--max-count=1', ...fresh, '--'];
    const seen = earlier?.tips ?? linesOf(await runGit(root, beyondLimit));
    const range = ['--ignore-missing', ...fresh, ...seen.map((tip) => `^${tip}`), '--'];
    const options = ['--date-order', '--reverse', '--regexp-ignore-case', `--grep=${trailerKey}`];
    const commits = await readLog(root, ['%H', '%an', '%at', '%B'], [...options, ...range]);
    const trailers = commits.flatMap(({ parts: [id = '', author = '', seconds, message = ''] }) =>
      trailersIn({ id, author, writtenMs: Number(seconds) * 1000, message }),
    );
    return { trailers, mark };
  }
}
