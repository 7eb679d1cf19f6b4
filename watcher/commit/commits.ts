import { toMs } from '../../schemas/model/duration.ts';
import { faultOf, sameFault } from '../../schemas/model/notice.ts';
import { toProblem } from '../../schemas/model/problem.ts';
import { say } from '../../schemas/model/remedy.ts';
import { shellWord } from '../../schemas/model/text.ts';
import { type Hold, noticeOfHold } from '../git/activity.ts';
import type { Offer } from '../git/committer.ts';
import type { GitScribe } from '../git/ports.ts';
import type { GuardParts } from '../guard/round.ts';
import type { ConfigSource } from '../state/live-config.ts';
import { hashOf } from '../tree/tree.ts';
import { isLiveRecordAt, offerOf, type Wish } from './offer.ts';

/** After the user moves HEAD, an `--amend` may follow, and must not land on a commit of ours. */
const amendWindowMs = 30_000;
const longHoldMs = 30_000;
const busyRetryMs = 250;
const maxRestMs = 500;
const failureRetryMs = 3000;

/** Why a commit is tried. The first two are automatic, and give way to a possible amend. */
export type Occasion =
  | { is: 'due' }
  /** An operation has been written into its file: only what gradline itself wrote. */
  | { is: 'projection' }
  /** Only what changes are owed. */
  | { is: 'change' }
  | { is: 'sync'; toBranch?: boolean; acceptsDeletions?: boolean };

export interface CommitParts extends GuardParts {
  scribe: GitScribe;
  config: Pick<ConfigSource, 'current' | 'scope'>;
}

function whyNotCommitted(path: string, isOverlooked = false): string {
  if (!isOverlooked) return 'You have staged another version, so this one is not committed. Commit or unstage yours.';
  const unmark = (mark: string): string => `git update-index --no-${mark} -- ${shellWord(path)}`;
  return `Git has been told to overlook this file, so its changes are not committed. If they should be, run \`${unmark('skip-worktree')}; ${unmark('assume-unchanged')}\`.`;
}

/** Decides when to commit, and to which ref. */
export class Commits {
  private readonly waiting = new Set<string>();
  /** What gradline wrote. Git will not switch or merge over a dirty file, so these go promptly. */
  private readonly projected = new Set<string>();
  /** Deletions that are left out for as long as the path is a live record's. */
  private readonly spared = new Set<string>();
  private isAllWaiting = false;
  private isUrgent = false;
  /** Most of the workspace is gone, or a rule that kept some of it private is, so nothing may be committed or generated. */
  isHolding = false;
  private firstAt: number | undefined;
  private lastAt = 0;
  private notBefore = 0;
  /** Under a stream of operations, commits take no more than a third of the time. */
  private restUntil = 0;
  private heldSince: number | undefined;

  constructor(private readonly parts: CommitParts) {}

  private get now(): number {
    return this.parts.clock.now();
  }

  add(paths: Iterable<string>, { isProjected = false, isUrgent = false } = {}): void {
    for (const path of paths) {
      this.waiting.add(path);
      if (isProjected) this.projected.add(path);
      if (isUrgent) this.notBefore = 0;
      this.isUrgent ||= isUrgent;
      this.lastAt = this.now;
      this.firstAt ??= this.lastAt;
    }
  }

  /** Queues the spared deletions whose records have since found another file, or been archived. */
  reviewSpared(): void {
    const freed = [...this.spared].filter((path) => !isLiveRecordAt(this.parts.state, path));
    for (const path of freed) this.spared.delete(path);
    this.add(freed);
  }

  /** Compare everything next time: the branch or the settings have changed, or this is the first pass. */
  addAll(): void {
    this.isAllWaiting = true;
    this.firstAt ??= this.now;
    this.notBefore = 0;
  }

  /** The branch that commits reach, so that refreshing a file does not leave it dirty. */
  get branch(): string | undefined {
    return this.parts.config.current().gitMode === 'commit' ? this.parts.witness.branch() : undefined;
  }

  get dueAt(): number | undefined {
    if (this.firstAt === undefined || this.isHolding) return undefined;
    const { quiet, max_wait } = this.parts.config.current().settings.git;
    const natural =
      this.isUrgent && this.branch ? 0 : Math.min(this.lastAt + toMs(quiet), this.firstAt + toMs(max_wait));
    return Math.max(natural, this.notBefore, this.restUntil);
  }

  /** Notes that Git is in the way, or no longer is. A hold gets a notice once it lasts, or if somebody has asked. */
  noteHold(hold: Hold | undefined, isAsked: boolean): void {
    const { notices } = this.parts.state;
    this.heldSince = hold && (this.heldSince ?? this.now);
    if (!hold) {
      if (notices.get('git')?.code === 'git_busy') notices.setGeneral('git', undefined);
    } else if (isAsked || this.now - (this.heldSince ?? 0) >= longHoldMs) {
      notices.setGeneral('git', noticeOfHold(hold));
    }
  }

  /** Commits what may be committed now, and returns how many files that was. Call it under the work tree's lock. */
  async run(occasion: Occasion): Promise<number> {
    const { state, journal, config, scribe, witness } = this.parts;
    const toBranch = occasion.is === 'sync' && occasion.toBranch;
    if (this.isHolding) return 0;
    if (config.current().gitMode === 'off' && !toBranch) {
      state.notices.setGeneral('git', undefined);
      state.clearDeeds();
      for (const [number] of journal.owed()) journal.notePaid(number);
      this.finishWith(undefined);
      return 0;
    }
    try {
      const startedAt = this.now;
      await scribe.recover();
      const count = await this.commitOn(occasion, toBranch ? witness.branch() : this.branch);
      if (count > 0) this.restUntil = this.now + Math.min(2 * (this.now - startedAt), maxRestMs);
      return count;
    } catch (error) {
      const problem = toProblem(error);
      if (problem.code === 'internal') throw error;
      const message = say`Nothing is being committed; the files are safe on disk. ${problem.sentence}`;
      state.notices.setGeneral('git', faultOf('git_failed', message, { about: problem.code }));
      this.notBefore = this.now + failureRetryMs;
      return 0;
    }
  }

  /** The user's last move of HEAD, while an amend may follow it. */
  private get amendable(): { at: number; by: string } | undefined {
    const move = this.parts.witness.lastHeadMove();
    return move.by !== 'gradline' && Math.abs(this.now - move.at) < amendWindowMs ? move : undefined;
  }

  private async commitOn(occasion: Occasion, branch: string | undefined): Promise<number> {
    const { witness, journal, config, state } = this.parts;
    const isAsked = occasion.is === 'sync' || occasion.is === 'change';
    const hold = await witness.busy({ toBranch: branch !== undefined });
    this.noteHold(hold, isAsked);
    if (hold) {
      this.notBefore = this.now + busyRetryMs;
      return 0;
    }
    const settleMs = isAsked ? 0 : config.current().settleMs;
    const commitProjected = async (): Promise<number> =>
      (this.isUrgent && (await this.commit(branch, { paths: [...this.projected], settleMs }))) || 0;
    const move = branch && !isAsked ? this.amendable : undefined;
    if (move) {
      this.notBefore = move.at + amendWindowMs;
      // After a checkout or a merge a dirty file is likelier to hurt than an amend is to follow.
      return move.by === 'commit' ? 0 : commitProjected();
    }
    let count = 0;
    for (const [number, { reach, paths, commit }] of journal.owed()) {
      const catalog = (): Iterable<string> => state.files.hashesIn(config.current().settings.layers.catalog).keys();
      const own = new Set(reach === 'workspace' ? [...paths, ...this.projected, ...catalog()] : paths);
      const target = commit?.toSnapshot ? undefined : branch;
      const committed = await this.commit(target, { ...commit, paths: [...own], settleMs });
      if (committed === undefined) return count;
      // The branch gets them in its turn.
      if (target !== branch) this.add(own);
      journal.notePaid(number);
      count += committed;
    }
    if (occasion.is === 'change') return count;
    if (occasion.is === 'projection') return count + (await commitProjected());
    const paths = this.isAllWaiting ? undefined : [...this.waiting];
    const acceptsDeletions = occasion.is === 'sync' && occasion.acceptsDeletions;
    return count + ((await this.commit(branch, { paths, settleMs, acceptsDeletions })) ?? 0);
  }

  /**
   * Keeps versions of files that are about to be overwritten: on the branch, or on the snapshot ref while the branch
   * must wait. Returns those that Git does not have afterwards.
   */
  async keep(files: ReadonlyMap<string, Buffer>, isAsked: boolean): Promise<string[]> {
    const { witness, scribe, config, tree } = this.parts;
    let left = [...files.keys()];
    if (left.some((path) => tree.excludes(path, false))) return left;
    try {
      const delivered = await witness.delivered(left);
      left = left.filter((path) => !delivered.has(path));
      if (config.current().gitMode === 'off') return left;
      const isBranchFree = (isAsked || !this.amendable) && !(await witness.busy({ toBranch: true }));
      for (const branch of new Set([isBranchFree ? this.branch : undefined, undefined])) {
        if (left.length === 0) break;
        const offer: Offer = {
          paths: left,
          files: left.map((path) => ({
            path,
            hash: hashOf(files.get(path) ?? Buffer.alloc(0)),
            blob: null,
            isExecutable: false,
          })),
          deletions: () => [],
          describe: (path) => ({ notes: [`Keep an edit to ${path}, which is generated`], isGenerated: false }),
        };
        const { staged, withheld, isOvertaken } = await scribe.commit(branch, offer);
        if (!isOvertaken) left = [...staged, ...withheld.keys()];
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
    this.isUrgent &&= this.projected.size > 0;
    if (this.waiting.size === 0 && !this.isAllWaiting) this.firstAt = undefined;
  }

  /** Returns how many files it committed, or undefined if Git or an editor got there first. */
  private async commit(branch: string | undefined, wish: Wish): Promise<number | undefined> {
    const { tree, state, journal, scribe, config, report } = this.parts;
    const { paths } = wish;
    const startedAt = this.now;
    const carried = new Set(branch ? journal.parked().flatMap(([, parked]) => parked.carried) : []);
    // A file may have become private since the guard released it.
    tree.forgetIgnoreRules();
    const offer = offerOf(this.parts, config.scope(), { ...wish, carried });
    const { commit, staged, overlooked, withheld, converted, isOvertaken } = await scribe.commit(branch, offer);

    state.db.transaction(() => {
      for (const { path, hash, blob } of converted)
        if (state.files.present(path)?.hash === hash) state.files.update(path, { blob });
      for (const path of commit?.paths ?? []) state.clearDeeds(path);
      const faults = new Map([
        ...staged.map(
          (path) => [path, faultOf('not_committed', whyNotCommitted(path, overlooked?.includes(path)))] as const,
        ),
        ...[...withheld].filter(([path, fault]) => !sameFault(fault, state.notices.get('file', path))),
      ]);
      for (const { path } of state.notices.from('staged'))
        if (!faults.has(path) && (!paths || paths.includes(path))) state.notices.set('staged', path, undefined);
      for (const [path, fault] of faults) state.notices.set('staged', path, fault);
      state.notices.setGeneral('git', undefined);
    });
    if (commit)
      report({
        event: 'committed',
        commit: commit.oid,
        ref: commit.ref,
        ms: this.now - startedAt,
        message: commit.subject,
      });
    if (isOvertaken) {
      this.notBefore = this.now + busyRetryMs;
      return undefined;
    }
    this.finishWith(paths);
    this.add(offer.early);
    for (const path of offer.spared) this.spared.add(path);
    return commit?.paths.length ?? 0;
  }
}
