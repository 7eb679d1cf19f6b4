import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { LedgerClient } from '../../schemas/api/client.ts';
import { configFileName } from '../../schemas/model/config.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { countOf } from '../../schemas/model/text.ts';
import { type CommitRequest, Commits } from '../commit/commits.ts';
import { Packer } from '../git/pack.ts';
import { currentBranch, signatureOf } from '../git/repository.ts';
import { RepositoryWitness } from '../git/witness.ts';
import { withEvidence } from '../guard/evidence.ts';
import { Guard, type GuardRequest } from '../guard/guard.ts';
import { noteIgnoredTypes } from '../guard/ignored-types.ts';
import { Observer } from '../guard/observe.ts';
import type { Round } from '../guard/round.ts';
import type { Knowledge } from '../index/knowledge.ts';
import { readAddress } from '../place/address.ts';
import { openTree } from '../place/open-tree.ts';
import type { Place } from '../place/place.ts';
import { ConfigSource } from '../state/live-config.ts';
import { Pulse } from '../state/pulse.ts';
import { TreeState } from '../state/state.ts';
import { isCorruption } from '../system/database.ts';
import { ProcessLock } from '../system/lock.ts';
import type { Report } from '../system/report.ts';
import type { DiskTree } from '../tree/disk.ts';
import { keepAside, Replacer } from '../tree/replace.ts';
import type { Scope } from '../tree/scope.ts';
import { Changesets } from './changeset.ts';

export interface PassRequest extends Pick<GuardRequest, 'paths' | 'isNarrow' | 'commanded' | 'acceptsDeletions'> {
  /** Asked for by name, as by `sync`: nothing settles and nothing is deferred. */
  isExplicit?: boolean;
}

/** One work tree's machinery: a pass takes what changed through the guard and the index, and on to Git. */
export class Engine {
  readonly tree: DiskTree;
  readonly config: ConfigSource;
  readonly commits: Commits;
  readonly witness: RepositoryWitness;
  readonly changesets: Changesets;
  /** When the guard or the catalog has work that had to wait. */
  passDueAt: number | undefined;
  /** Called whenever a due time may have changed. */
  onProgress: (() => void) | undefined;
  private readonly lock: ProcessLock;
  private readonly replacer: Replacer;
  private readonly guard: Guard;
  private loadedKnowledge: Promise<Knowledge> | undefined;
  private readonly unindexed = new Set<string>();
  private gitState: string | undefined;
  private isHolding = false;
  /** The catalog has yet to catch up with what Git brought. Left dirty, it would block the next switch or merge. */
  private isFollowingGit = false;
  /** A pass has taken in the files of the changeset whose commit is owed. */
  private isOwedReady = false;
  private readonly packer: Packer;

  private constructor(
    readonly place: Place,
    readonly state: TreeState,
    readonly ledger: LedgerClient,
    readonly report: Report,
    /** Beats when a file or a notice has changed. */
    readonly pulse: Pulse,
  ) {
    this.lock = new ProcessLock(join(place.treeDir, 'write.lock'));
    const onRescue = (path: string, keptAt: string): void => {
      const message = `Two programs saved this file at the same moment. The other version is in ${keptAt}; delete that when you have what you need.`;
      state.notices.set('rescue', keptAt, { path, line: 1, code: 'rescued_text', message });
    };
    this.replacer = new Replacer(place.root, place.treeDir, onRescue);
    this.tree = openTree(place, this.replacer);
    this.changesets = new Changesets({
      tree: this.tree,
      stateDir: place.treeDir,
      ask: async (question) => (await ledger.runCommands({ commands: [question] })).items[0]?.fields.applied,
      rescue: (path, bytes) => onRescue(path, keepAside(place.treeDir, path, bytes)),
    });
    this.config = new ConfigSource(place.root, state);
    this.witness = new RepositoryWitness(place.repository, place.root, state);
    const parts = { tree: this.tree, state, witness: this.witness, report };
    this.guard = new Guard({ ...parts, ledger, now: Date.now, checkArgs: (args) => withEvidence(place, args) });
    this.commits = new Commits({ ...parts, place });
    this.packer = new Packer(place.repository, state);
  }

  static async open(place: Place, ledger: LedgerClient, report: Report): Promise<Engine> {
    mkdirSync(place.treeDir, { recursive: true, mode: 0o700 });
    const pulse = new Pulse();
    const state = await TreeState.open(join(place.treeDir, 'mirror.db'), (notice) => {
      report(notice);
      pulse.beat();
    });
    return new Engine(place, state, ledger, report, pulse);
  }

  get scope(): Scope {
    const { settings, rules } = this.config.current();
    return this.guard.scope(settings, rules);
  }

  /** Loaded on first use: a command that changes one record needs no Markdown parser. */
  knowledge(): Promise<Knowledge> {
    this.loadedKnowledge ??= import('../index/knowledge.ts').then(({ Knowledge }) =>
      Knowledge.open(this.place.treeDir, this),
    );
    return this.loadedKnowledge;
  }

  /** Runs `work` while no other pass, in any process, does. `pass` and `commit` need this. */
  async exclusively<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await this.lock.hold(() => this.healing(work));
    } finally {
      this.onProgress?.();
    }
  }

  /** Runs `work`, and once more from empty caches if it finds one of them damaged. */
  async healing<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!isCorruption(error)) throw error;
      await this.state.db.reset();
      await (await this.knowledge()).reset();
      this.gitState = undefined;
      return work();
    }
  }

  private readGitState(): string {
    const { repository } = this.place;
    const files = ['HEAD', 'index', 'logs/HEAD'].map((name) => join(repository.gitDir, name));
    return [...files, join(repository.commonDir, currentBranch(repository) ?? 'HEAD')].map(signatureOf).join();
  }

  /** Whether someone else has moved HEAD or the index since the last full pass. */
  get hasGitMoved(): boolean {
    return this.gitState !== this.readGitState();
  }

  async pass(request: PassRequest): Promise<Round> {
    const { commits } = this;
    const paths = [...request.paths];
    // A failure here is reported by the commit step, which tries again.
    await commits.publisher.recover().catch(asProblem);
    // A changeset's files must be stamped, projected and catalogued before its one commit, whoever comes by first.
    const isFinishing = (await this.changesets.recover()) || (!this.isOwedReady && this.changesets.owed !== undefined);
    const { isNarrow, isExplicit } = isFinishing ? { isNarrow: false, isExplicit: true } : request;
    if (isFinishing) paths.push('');
    const isAfterGit = !isNarrow && this.hasGitMoved;
    this.isFollowingGit ||= isAfterGit;
    if (isAfterGit) this.gitState = this.readGitState();
    if (isAfterGit || paths.some((path) => /(^|\/)\.gitignore$/.test(path))) paths.push('');
    if (paths.includes('')) this.tidyUp();
    if (paths.includes(configFileName)) this.config.forget();
    if (isExplicit) await this.outwaitLock();

    const config = this.config.current();
    const { round, isFull, isHolding } = await this.guard.run(config.settings, config.rules, {
      ...request,
      paths,
      isNarrow,
      settleMs: isExplicit ? 0 : config.settleMs,
      sparesDelivered: !isExplicit && !commits.commitsToBranch(config),
      isThorough: isExplicit,
      acceptsDeletions: isFinishing || request.acceptsDeletions,
    });
    this.config.review();
    if (isFull) noteIgnoredTypes(this.tree, round.view.scope, this.state.notices);
    this.noteRewind(isExplicit);
    if (
      isFull &&
      (isAfterGit || isExplicit || this.isHolding !== isHolding || round.observer.changed.has(configFileName))
    )
      commits.addAll();
    this.isHolding = isHolding;
    const hasUnindexed = this.unindexed.size > 0;
    for (const path of round.observer.changed) this.unindexed.add(path);
    if (!isNarrow && !isHolding && this.config.isKnown) await this.updateCatalog(round, { isFull, isExplicit });

    if (hasUnindexed || round.observer.changed.size > 0) this.pulse.beat();
    commits.noteHold(round.gitBusy, isExplicit);
    commits.add([...round.observer.changed, ...round.released]);
    commits.add(round.written, { isProjected: true, isUrgent: true });
    if (isFinishing) {
      this.isOwedReady = !round.gitBusy;
      commits.add(this.changesets.owed?.paths ?? [], { isUrgent: true });
    }
    this.passDueAt = isNarrow ? (this.passDueAt ?? round.dueAt) : round.dueAt;
    if (isNarrow && this.unindexed.size > 0) this.passDueAt = 0;
    return round;
  }

  /** Whoever restores a local ledger knows it. A server's clones have to be told, until the next `sync`. */
  private noteRewind(isExplicit: boolean | undefined): void {
    const { state, place } = this;
    const seq = Number(state.fact('rewound') ?? 0);
    if (seq > 1 && readAddress(place.stateDir).remote) {
      const message = `The server's ledger has gone back, as after a restore: it no longer has event ${seq}. Files that show lost revisions are left as they are. \`gradline sync\` lists them, and clears this notice.`;
      state.notices.setGeneral('rewind', { code: 'ledger_rewound', message });
    } else if (isExplicit) state.notices.setGeneral('rewind', undefined);
    if (seq > 0) state.setFact('rewound', '0');
  }

  private tidyUp(): void {
    this.tree.forgetIgnoreRules();
    this.replacer.sweep();
    const { notices } = this.state;
    for (const { subject } of notices.from('rescue'))
      if (!existsSync(subject)) notices.set('rescue', subject, undefined);
  }

  /** An editor's `git status` takes index.lock for a moment, which is no reason for `sync` to give up. */
  private async outwaitLock(): Promise<void> {
    const lock = join(this.place.repository.gitDir, 'index.lock');
    for (let tries = 0; tries < 25 && existsSync(lock); tries++) await delay(20);
  }

  private async updateIndex(scope: Scope, isFull: boolean): Promise<Knowledge> {
    const knowledge = await this.knowledge();
    const changed = [...this.unindexed];
    await knowledge.index(scope, isFull ? undefined : changed);
    for (const path of changed) this.unindexed.delete(path);
    return knowledge;
  }

  private async updateCatalog(round: Round, { isFull = false, isExplicit = false }): Promise<void> {
    const knowledge = await this.updateIndex(round.view.scope, isFull);
    const written = await knowledge.writeCatalog(round, async (edited) => {
      for (const path of await this.commits.keep(edited, this.config.current(), isExplicit)) {
        const keptAt = keepAside(this.place.treeDir, path, edited.get(path) ?? Buffer.alloc(0));
        this.report({ event: 'catalog', path, message: `what it held is kept as ${keptAt}` });
      }
    });
    const [path] = written.slice(-1);
    if (path)
      this.report({
        event: 'catalog',
        path,
        message: written.length > 1 ? `regenerated, with ${countOf(written.length - 1, 'other file')}` : 'regenerated',
      });
    this.commits.add(written, { isProjected: true, isUrgent: this.isFollowingGit });
    this.isFollowingGit &&= round.dueAt !== undefined;
  }

  /** Brings the index up to date with the disk, and writes no file. Needs the lock. */
  async catchUp(): Promise<void> {
    const { scope } = this;
    this.tree.forgetIgnoreRules();
    const observer = new Observer(this.tree, this.state, scope, Date.now);
    await observer.scan(['']);
    await this.updateIndex(scope, true);
    // A watcher in this process will not see these as changed again.
    if (observer.changed.size === 0) return;
    this.commits.add(observer.changed);
    this.passDueAt = 0;
  }

  /** A pass over these paths and a commit, with no waiting. Needs the lock. */
  async settle(paths: readonly string[], subject?: string): Promise<void> {
    await this.pass({ paths, isExplicit: true });
    await this.commit({ isExplicit: true, subject });
  }

  async requireGitIdle(): Promise<void> {
    await this.outwaitLock();
    const busy = await this.witness.busy();
    if (busy)
      throw new Problem('unavailable', `No file is written while ${busy}.`, 'Finish or abort it, then try again.');
  }

  get commitDueAt(): number | undefined {
    return this.isHolding ? undefined : this.commits.dueAt(this.config.current());
  }

  /** Returns the number of files committed. */
  async commit(request: CommitRequest): Promise<number> {
    if (this.isHolding) return 0;
    const wasCurrent = !this.hasGitMoved;
    const { owed } = this.changesets;
    if (owed && !this.isOwedReady) return 0;
    const whole = owed
      ? { ...request, isExplicit: true, isNarrow: false, subject: owed.subject, also: owed.paths }
      : request;
    const count = await this.commits.run(this.config.current(), this.scope, whole);
    if (owed && !this.commits.isWaiting(owed.paths)) this.changesets.close();
    this.isOwedReady &&= this.changesets.owed !== undefined;
    if (count > 0 && wasCurrent) {
      this.gitState = this.readGitState();
      this.state.setFact('index', this.witness.indexSignature());
    }
    if (count > 0) this.packer.noteCommit(count);
    return count;
  }

  async close(): Promise<void> {
    await this.lock.close();
    await this.packer.close();
    await this.replacer.close();
    (await this.loadedKnowledge)?.close();
    this.state.db.close();
  }
}
