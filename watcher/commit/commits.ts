import { toMs } from '../../schemas/model/duration.ts';
import { toProblem } from '../../schemas/model/problem.ts';
import { lastHeadMove, runningCommands } from '../git/activity.ts';
import type { Approved, Committer, Offer } from '../git/committer.ts';
import { type GitConfig, readGitConfig } from '../git/program.ts';
import { Publisher } from '../git/publish.ts';
import { currentBranch } from '../git/repository.ts';
import { snapshotRef } from '../git/snapshot-ref.ts';
import type { RepositoryWitness } from '../git/witness.ts';
import { sentence } from '../guard/plan/explain.ts';
import type { Place } from '../place/place.ts';
import type { LiveConfig } from '../state/live-config.ts';
import type { TreeState } from '../state/state.ts';
import type { Report } from '../system/report.ts';
import type { Scope } from '../tree/scope.ts';
import { hashOf, type Tree } from '../tree/tree.ts';
import { offerOf } from './offer.ts';

/** After the user moves HEAD, an `--amend` may follow, and must not land on a commit of ours. */
const amendWindowMs = 30_000;
const longHoldMs = 30_000;
const busyRetryMs = 250;
const maxRestMs = 500;
const failureRetryMs = 3000;

export interface CommitRequest {
  /** Asked for by name: nothing is deferred. */
  isExplicit?: boolean;
  /** To the branch, whatever the mode. */
  toBranch?: boolean;
  acceptsDeletions?: boolean;
  /** Only what gradline itself wrote. */
  isNarrow?: boolean;
  subject?: string;
  /** Paths to take along as they are on disk, also from outside the layers. */
  also?: readonly string[];
}

export interface CommitsParts {
  place: Place;
  tree: Tree;
  state: TreeState;
  witness: RepositoryWitness;
  report: Report;
}

/** Decides when to commit, and to which ref. */
export class Commits {
  readonly publisher: Publisher;
  private committer: Committer | undefined;
  private readonly waiting = new Set<string>();
  /** What gradline wrote. Git will not switch or merge over a dirty file, so these go promptly. */
  private readonly projected = new Set<string>();
  private isAllWaiting = false;
  private isUrgent = false;
  private firstAt: number | undefined;
  private lastAt = 0;
  private notBefore = 0;
  /** Under a stream of operations, commits take no more than a third of the time. */
  private restUntil = 0;
  private heldSince: number | undefined;

  constructor(private readonly parts: CommitsParts) {
    this.publisher = new Publisher(parts.place.repository, parts.place.treeDir);
  }

  add(paths: Iterable<string>, { isProjected = false, isUrgent = false } = {}): void {
    for (const path of paths) {
      this.waiting.add(path);
      if (isProjected) this.projected.add(path);
      if (isUrgent) this.notBefore = 0;
      this.isUrgent ||= isUrgent;
      this.lastAt = Date.now();
      this.firstAt ??= this.lastAt;
    }
  }

  isWaiting(paths: readonly string[]): boolean {
    return paths.some((path) => this.waiting.has(path));
  }

  /** Compare everything next time: the branch or the settings have changed, or this is the first pass. */
  addAll(): void {
    this.isAllWaiting = true;
    this.firstAt ??= Date.now();
    this.notBefore = 0;
  }

  /** Whether projections reach the branch, so that refreshing a file does not leave it dirty. */
  commitsToBranch({ gitMode }: LiveConfig): boolean {
    return gitMode === 'commit' && currentBranch(this.parts.place.repository) !== undefined;
  }

  dueAt(config: LiveConfig): number | undefined {
    if (this.firstAt === undefined) return undefined;
    const { quiet, max_wait } = config.settings.git;
    const natural =
      this.isUrgent && this.commitsToBranch(config)
        ? 0
        : Math.min(this.lastAt + toMs(quiet), this.firstAt + toMs(max_wait));
    return Math.max(natural, this.notBefore, this.restUntil);
  }

  /** Notes that Git is in the way, or no longer is. A hold that lasts gets a notice. */
  noteHold(cause: string | undefined, isExplicit = false): void {
    const { notices } = this.parts.state;
    this.heldSince = cause === undefined ? undefined : (this.heldSince ?? Date.now());
    if (this.heldSince === undefined) {
      if (notices.get('git')?.code === 'git_busy') notices.setGeneral('git', undefined);
    } else if (isExplicit || Date.now() - this.heldSince >= longHoldMs) {
      const remedy = cause?.includes('index.lock')
        ? 'If no Git command is running, `gradline doctor` says what to remove.'
        : 'Finish or abort it.';
      notices.setGeneral('git', {
        code: 'git_busy',
        message: `Commits and updates of files wait for Git: ${cause}. ${remedy}`,
      });
    }
  }

  /** Commits what may be committed now, and returns how many files that was. Call it under the work tree's lock. */
  async run(config: LiveConfig, scope: Scope, request: CommitRequest): Promise<number> {
    const { place, state } = this.parts;
    const branch = config.gitMode === 'commit' || request.toBranch ? currentBranch(place.repository) : undefined;
    if (config.gitMode === 'off' && !request.toBranch) {
      state.notices.setGeneral('git', undefined);
      state.clearDeeds();
      this.finishWith(undefined);
      return 0;
    }
    try {
      const startedAt = Date.now();
      await this.publisher.recover();
      const paths = await this.choosePaths(branch !== undefined, request);
      if (paths === 'none') return 0;
      const count = await this.commit(branch ?? snapshotRef(place), paths, config, scope, { ...request, startedAt });
      this.restUntil = Date.now() + Math.min(2 * (Date.now() - startedAt), maxRestMs);
      return count;
    } catch (error) {
      const problem = toProblem(error);
      if (problem.code === 'internal') throw error;
      state.notices.setGeneral('git', {
        code: 'git_failed',
        message: `Nothing is being committed; the files are safe on disk. ${sentence(problem)}`,
      });
      this.notBefore = Date.now() + failureRetryMs;
      return 0;
    }
  }

  /** The paths to consider now; undefined for all. */
  private async choosePaths(
    isBranch: boolean,
    { isExplicit, isNarrow }: CommitRequest,
  ): Promise<string[] | undefined | 'none'> {
    const { place, witness } = this.parts;
    const hold = await witness.busy({ toBranch: isBranch });
    this.noteHold(hold, isExplicit);
    if (hold) {
      this.notBefore = Date.now() + busyRetryMs;
      return 'none';
    }
    const move = lastHeadMove(place.repository);
    const age = Date.now() - move.at;
    const mayBeAmended = isBranch && !isExplicit && move.by !== 'gradline' && Math.abs(age) < amendWindowMs;
    if (!mayBeAmended && !isNarrow) return this.isAllWaiting ? undefined : [...this.waiting];
    if (mayBeAmended) this.notBefore = move.at + amendWindowMs;
    // After a checkout or a merge a dirty file is likelier to hurt than an amend is to follow.
    return this.isUrgent && !(mayBeAmended && move.by === 'commit') ? [...this.projected] : 'none';
  }

  private async loadCommitter(): Promise<Committer> {
    const { Committer } = await import('../git/committer.ts');
    this.committer ??= new Committer({ ...this.parts.place, tree: this.parts.tree, publisher: this.publisher });
    return this.committer;
  }

  /**
   * Keeps versions of files that are about to be overwritten: on the branch, or on the snapshot ref while the branch
   * must wait. Returns those that Git does not have afterwards.
   */
  async keep(files: ReadonlyMap<string, Buffer>, config: LiveConfig, isExplicit: boolean): Promise<string[]> {
    const { place, witness } = this.parts;
    let left = [...files.keys()];
    try {
      const delivered = await witness.delivered(left);
      left = left.filter((path) => !delivered.has(path));
      const move = lastHeadMove(place.repository);
      const isBranchFree =
        (isExplicit || move.by === 'gradline' || Date.now() - move.at > amendWindowMs) &&
        !runningCommands(place.repository).includes('commit');
      const branch = config.gitMode === 'commit' && isBranchFree ? currentBranch(place.repository) : undefined;
      for (const ref of config.gitMode === 'off' ? [] : [branch ?? [], snapshotRef(place)].flat()) {
        if (left.length === 0) break;
        const approved = left.map(
          (path): Approved => ({
            path,
            hash: hashOf(files.get(path) ?? Buffer.alloc(0)),
            blob: null,
            isExecutable: false,
          }),
        );
        const describe: Offer['describe'] = (path) => ({
          notes: [`Keep an edit to ${path}, which is generated`],
          isGenerated: false,
        });
        const { staged, isOvertaken } = await (await this.loadCommitter()).commit(
          ref,
          { paths: left, files: approved, deletions: () => [], describe },
          readGitConfig(place.root),
        );
        if (!isOvertaken) left = staged;
      }
    } catch (error) {
      if (toProblem(error).code === 'internal') throw error;
    }
    return left;
  }

  private finishWith(paths: readonly string[] | undefined): void {
    for (const path of paths ?? [...this.waiting]) {
      this.waiting.delete(path);
      this.projected.delete(path);
    }
    this.isAllWaiting &&= paths !== undefined;
    this.isUrgent = false;
    if (this.waiting.size === 0 && !this.isAllWaiting) this.firstAt = undefined;
  }

  private async commit(
    ref: string,
    paths: string[] | undefined,
    config: LiveConfig,
    scope: Scope,
    request: CommitRequest & { startedAt: number },
  ): Promise<number> {
    const { place, state, witness, report } = this.parts;

    const offer = offerOf(this.parts, paths, scope, request.isExplicit ? 0 : config.settleMs, request);
    const gitConfig: GitConfig = readGitConfig(place.root);
    const { commit, staged, converted, isOvertaken } = await (await this.loadCommitter()).commit(ref, offer, gitConfig);

    state.db.transaction(() => {
      for (const { path, hash, blob } of converted)
        if (state.files.present(path)?.hash === hash) state.files.update(path, { blob });
      for (const path of commit?.paths ?? []) state.clearDeeds(path);
      for (const { path } of state.notices.from('staged'))
        if (!staged.includes(path) && (!paths || paths.includes(path))) state.notices.set('staged', path, undefined);
      const message = 'You have staged another version, so this one is not committed. Commit or unstage yours.';
      for (const path of staged) state.notices.set('staged', path, { path, line: 1, code: 'not_committed', message });
      state.notices.setGeneral('git', undefined);
    });
    if (commit) {
      if (ref.startsWith('refs/heads/')) witness.vouchForIndex();
      report({
        event: 'committed',
        commit: commit.oid,
        ref,
        ms: Date.now() - request.startedAt,
        message: commit.subject,
      });
    }
    if (isOvertaken) this.notBefore = Date.now() + busyRetryMs;
    else {
      this.finishWith(paths);
      this.add(offer.early);
    }
    return commit?.paths.length ?? 0;
  }
}
