import type { CallContext, InputOf, OutputOf } from '../schemas/api/calls.ts';
import type { LedgerClient } from '../schemas/api/client.ts';
import type { Caller } from '../schemas/model/caller.ts';
import type { Notice } from '../schemas/model/notice.ts';
import { faultOf } from '../schemas/model/notice.ts';
import { asProblem, Problem, toProblem } from '../schemas/model/problem.ts';
import { command, type Phrase, remedyOf, say, toRun, worded } from '../schemas/model/remedy.ts';
import { type ChangeRequest, change, type Manner, patienceMs } from './change.ts';
import type { GitWitness } from './git/ports.ts';
import type { Mode } from './guard/guard.ts';
import { holderOf } from './guard/plan/identify.ts';
import { type View, viewOf } from './guard/plan/view.ts';
import type { Round } from './guard/round.ts';
import type { NoteIndex } from './index/note-index.ts';
import type { Loop } from './loop/loop.ts';
import type { DiskParts } from './loop/open.ts';
import { visitorAt } from './place/caller.ts';
import { hookNotices } from './place/event-hooks.ts';
import type { Place } from './place/place.ts';
import type { ConfigSource } from './state/live-config.ts';
import { type Outcome, slotOf } from './state/replies.ts';
import type { TreeState } from './state/state.ts';
import { longWaitMs, Wait } from './system/clock.ts';
import type { Pulse } from './system/pulse.ts';
import type { Report } from './system/report.ts';
import type { DiskTree } from './tree/disk.ts';
import { folderBefore } from './tree/globs.ts';
import type { Scope } from './tree/scope.ts';

/** The watcher of this process, while there is one. */
export interface Watching {
  url: string;
  /** The link that signs in to the dashboard. */
  dashboard: string;
  isService: boolean;
  failure(): Notice | undefined;
}

/** What else a projection sees to. `rev` is the revision that a command has just made. */
interface Extras {
  gone?: readonly string[];
  paths?: readonly string[];
  rev?: number;
}

const queuePollMs = 50;

export const pending = (why: Phrase): OutputOf<'project'> => ({
  file_pending: worded(why),
  file_remedy: remedyOf(why),
});

/** One work tree as its features have it: all that they can read, and `change`. The loop and the writer stay inside. */
export class Workspace {
  watching: Watching | undefined;
  /** A lookout in this process keeps the index and the mirror current, as a watcher would. */
  hasLookout = false;
  readonly place: Place;
  readonly tree: DiskTree;
  readonly state: TreeState;
  readonly config: ConfigSource;
  readonly witness: GitWitness;
  /** In the name of whoever saves files here. */
  readonly ledger: LedgerClient;
  readonly ledgerAs: (caller: Caller) => LedgerClient;
  readonly report: Report;
  readonly pulse: Pulse;

  constructor(
    private readonly loop: Loop<DiskParts>,
    /** Why the watcher in another process does not answer, if it does not. */
    readonly silence?: Problem,
  ) {
    const { parts } = loop;
    this.place = parts.place;
    this.tree = parts.tree;
    this.state = parts.state;
    this.config = parts.config;
    this.witness = parts.witness;
    this.ledger = parts.ledger;
    this.ledgerAs = parts.ledgerAs;
    this.report = parts.report;
    this.pulse = parts.pulse;
  }

  get scope(): Scope {
    return this.config.scope();
  }

  /** Branches in linked worktrees should carry only prose, unless `start` runs there. */
  get leavesFilesAlone(): boolean {
    return this.place.repository.linkedAs !== undefined && !this.watching;
  }

  /** How a call may treat the files. One from a linked worktree must leave the code's branch ready to merge its own. */
  private mannerFor({ workTree }: Pick<CallContext, 'workTree'>): Manner {
    if (this.leavesFilesAlone) return 'linked';
    return !this.place.repository.ownBranch && visitorAt(this.place, workTree)?.linkedAs ? 'visiting' : 'at home';
  }

  /** What calls are waiting for right now. */
  get waiting(): string[] {
    return [...new Set([...this.loop.parts.waits].map(({ cause }) => cause))];
  }

  /** The name under which a `do:` line runs. */
  get fileActor(): string {
    return this.loop.parts.actor();
  }

  notices(): Notice[] {
    // A process that is killed leaves no notice, so the journal has to speak for it.
    const isUnexplained = this.loop.parts.journal.entry() && !this.state.notices.get('change');
    const message = say`A change is under way, or was interrupted. To finish it, ${toRun(command('sync'))}.`;
    const unfinished = isUnexplained ? { path: '.', ...faultOf('unfinished_change', message) } : [];
    const silent = this.silence && faultOf('watcher_silent', say`Saves are not guarded. ${this.silence.sentence}`);
    return [
      this.watching?.failure() ?? [],
      silent ? { path: '.', ...silent } : [],
      unfinished,
      hookNotices(this.place.stateDir),
      this.state.notices.all(),
    ].flat();
  }

  async currentView(): Promise<View> {
    await this.state.mirror.pull(this.ledger);
    return viewOf(this.scope, this.state.mirror, this.state);
  }

  /** Runs a read, and once more from empty caches if it finds one of them damaged. */
  healing<T>(work: () => Promise<T>): Promise<T> {
    return this.loop.healing(work);
  }

  /** The index as it stands. In the plan of a change that reaches the workspace, it is current. */
  index(): Promise<NoteIndex> {
    return this.loop.parts.indexing.index();
  }

  /** Reads the index. Where nothing keeps it current, it first catches up with the disk; no file is written. */
  readIndex<T>(work: (index: NoteIndex) => T | Promise<T>, { isExact = false } = {}): Promise<T> {
    const run = async (): Promise<T> => work(await this.index());
    const caughtUp = (): Promise<T> => this.loop.locked(() => this.loop.catchUp().then(run));
    return (this.watching || this.hasLookout) && !isExact
      ? run().catch((error: unknown) => (error instanceof Problem ? Promise.reject(error) : caughtUp()))
      : caughtUp();
  }

  change<Result>(request: ChangeRequest<Result>): Promise<Outcome<Result>> {
    return change(this.loop, request, this.mannerFor(request.context));
  }

  /** Whether a change was made under this call's key. For a call that has much to do before it can plan one. */
  async hasAnswered(context: CallContext, input: unknown): Promise<boolean> {
    const { journal, clock } = this.loop.parts;
    const slot = slotOf(context, input);
    return (
      slot !== undefined && this.loop.exclusively(async () => journal.replies.earlier(slot, clock.now()) !== undefined)
    );
  }

  /** Keeps a version of a file outside the work tree, and says where. */
  keepAside(path: string, bytes: Buffer): string {
    return this.loop.parts.writer.keepAside(path, bytes);
  }

  /** A pass does no harm twice, so its key needs no journal. */
  async sync(input: InputOf<'sync'>, context: CallContext): Promise<OutputOf<'sync'>> {
    const { loop } = this;
    const { journal, clock } = loop.parts;
    const { commit: toBranch, accept_deletions: acceptsDeletions, keep_both: keepsBoth = false } = input;
    const slot = slotOf(context, input);
    // The pass says why, if this fails.
    const home = await this.ledger.getHome({ fresh: true }).catch(asProblem);
    const total = { graduated: 0, rejected: 0, refreshed: 0, committed: 0 };
    let hasPassed = false;
    const pass = async (): Promise<void> => {
      const { counts } = await loop.pass({ is: 'sync', acceptsDeletions });
      for (const name of ['graduated', 'rejected', 'refreshed'] as const) total[name] += counts[name];
      total.committed += await loop.commit({ is: 'sync', toBranch, acceptsDeletions });
      hasPassed = true;
    };
    const name = this.place.repository.ownBranch;
    const isShared = name && !(home instanceof Problem) && home.home !== 'local';
    const exchanged =
      isShared && !(await this.hasAnswered(context, input))
        ? await (await import('./branch/exchange.ts')).exchange(loop, { name, keepsBoth, pass }, home)
        : undefined;
    return loop.exclusively(async () => {
      const earlier = journal.replies.earlier<OutputOf<'sync'>>(slot, clock.now());
      if (earlier) return earlier.result;
      if (!hasPassed) await pass();
      this.state.notices.setGeneral('branch', exchanged?.fault);
      const result = { ...total, branch: exchanged?.outcome, notices: this.notices() };
      journal.replies.keep(slot, { result, records: [], skipped: [] }, clock.now());
      return result;
    });
  }

  /** Forgets the index, and reads every file again. */
  reindex(): Promise<void> {
    const { loop } = this;
    return loop.exclusively(async () => {
      await loop.parts.indexing.reset();
      this.state.files.distrustAll();
      if (this.leavesFilesAlone) return loop.catchUp();
      await loop.pass({ is: 'sync' });
      await loop.commit({ is: 'sync' });
    });
  }

  /** Guards these files and this record's ahead of their turn: until they are dealt with, or patience runs out. */
  async guardNow(
    paths: readonly string[],
    { commits, ...wanted }: Omit<Extract<Mode, { is: 'narrow' }>, 'is' | 'paths'> & { commits?: boolean } = {},
  ): Promise<Round> {
    const { loop } = this;
    const wait = new Wait(loop.parts, patienceMs(this.config.current().settleMs));
    const guard = async (servesQueue: boolean | undefined): Promise<Round> => {
      const round = await loop.pass({ is: 'narrow', paths, ...wanted, servesQueue });
      if (commits && loop.commits.branch) await loop.commit({ is: 'projection' });
      return round;
    };
    for (let { servesQueue } = wanted; ; servesQueue = false) {
      const round = await loop.exclusively(() => guard(servesQueue));
      // Nobody waits for the file of another's command.
      if (servesQueue && round.dueAt !== undefined) continue;
      const cause = round.gitBusy?.cause ?? (round.view.isOnline ? 'the file is being edited' : 'the ledger is away');
      if (round.dueAt === undefined || !(await wait.until(round.dueAt, cause))) return round;
    }
  }

  /** Lets the drafts graduate that have been saved since the last look. From a linked worktree, only those that Git lacks. */
  async takeInSaves(context: Pick<CallContext, 'workTree'>): Promise<void> {
    const { loop } = this;
    const manner = this.mannerFor(context);
    if (manner === 'linked') return;
    const isGuest = manner === 'visiting' && !this.watching;
    const globs = Object.values(this.scope.rules.types).flatMap(({ files }) =>
      files.filter((glob) => !glob.startsWith('!')),
    );
    const folders = new Set(globs.map(folderBefore));
    await loop.exclusively(() => loop.observing((observer) => observer.scan(folders)));
    const { files } = this.state;
    const saved = files.pending().filter((path) => this.scope.typeOf(path) && !files.present(path)?.stamp);
    const spared = isGuest && saved.length > 0 ? await this.witness.tracked(saved) : undefined;
    const paths = saved.filter((path) => !spared?.has(path));
    if (paths.length > 0) await this.guardNow(paths, { commits: !this.watching && !isGuest });
  }

  /** Without a watcher, a call from a linked worktree rewrites no file that Git tracks, and moves no branch. */
  private async sparesFileOf(id: string): Promise<boolean> {
    await this.state.mirror.pull(this.ledger);
    const path = this.state.bindings.of(id)?.path ?? this.state.mirror.record(id)?.path;
    return !path || (await this.witness.tracked([path])).has(path);
  }

  /**
   * While other commands have the lock, one of them may write and commit this revision with its own. Says whether one has,
   * or else whether there was a queue.
   */
  private async queueFor(id: string, rev: number): Promise<'served' | 'queued' | 'alone'> {
    const { lock, clock } = this.loop.parts;
    const { mirror, bindings, files, notices } = this.state;
    const isServed = (path = bindings.of(id)?.path ?? ''): boolean =>
      (mirror.record(id)?.rev ?? 0) >= rev &&
      !mirror.isBehind(id) &&
      files.present(path)?.isPending === 0 &&
      !notices.get('file', path) &&
      this.state.deeds(path).length === 0;
    let waitedMs = 0;
    // After that the lock's own wait takes over, which says what it is for.
    for (; waitedMs < longWaitMs && (await lock.isTaken()); waitedMs += queuePollMs) {
      await clock.sleep(queuePollMs);
      if (isServed()) return 'served';
    }
    return waitedMs > 0 ? 'queued' : 'alone';
  }

  /** Answers once a record's file shows it, or says why it does not yet. `paths` and the files of the `gone` are seen to as well. */
  async project(
    { id, commit, gone, rev, paths = [] }: InputOf<'project'> & Extras,
    context: Pick<CallContext, 'workTree'> = {},
  ): Promise<OutputOf<'project'>> {
    const manner = this.mannerFor(context);
    if (manner === 'linked') return {};
    const { files, notices, mirror } = this.state;
    const isGuest = manner === 'visiting' && !this.watching;
    try {
      if (isGuest && (await this.sparesFileOf(id))) return {};
      const commits = (commit || manner === 'visiting' || !this.watching) && !isGuest;
      const mayShare = rev !== undefined && commits && !this.watching && this.loop.commits.branch;
      const turn = mayShare ? await this.queueFor(id, rev) : 'alone';
      if (turn === 'served') return {};
      const round = await this.guardNow(paths, { commanded: id, gone, commits, servesQueue: turn === 'queued' });
      const record = mirror.record(id);
      if (!record?.path) return {};
      const path = holderOf(record, round.view);
      if (!path) return record.archived ? {} : { file_pending: `${record.path} is not in this work tree.` };
      const notice = notices.get('file', path);
      const stuck = ['unreadable', 'unwritable', 'too_large', 'unknown_revision', 'unsaved_in_editor'];
      if (notice && [notice.code, notice.kind].some((name) => stuck.includes(name)))
        return pending(say`${path}: ${notice.remedy?.parts ?? notice.message}`);
      if (!files.present(path)?.isPending) return {};
      const next = this.watching ? 'The watcher will update it.' : say`${command('sync')} will update it.`;
      return pending(say`${path} has to wait: ${round.gitBusy?.cause ?? 'it is being edited'}. ${next}`);
    } catch (error) {
      // The ledger has the operation, so its caller must hear that, whatever became of the file.
      return pending(say`The file could not be updated. ${toProblem(error).sentence}`);
    }
  }
}
