import { unlessThrown } from '../../schemas/model/failures.ts';
import { faultOf } from '../../schemas/model/notice.ts';
import { asProblem, Problem, toProblem } from '../../schemas/model/problem.ts';
import { command, type Phrase, say, worded } from '../../schemas/model/remedy.ts';
import { Commits, type Occasion } from '../commit/commits.ts';
import type { Mode } from '../guard/guard.ts';
import { Observer } from '../guard/observe.ts';
import type { Round } from '../guard/round.ts';
import type { Outcome } from '../state/replies.ts';
import { sayingIfLong } from '../system/clock.ts';
import { isCorruption } from '../system/database.ts';
import { carryOut, type Origin, warnUncommitted } from './carry-out.ts';
import { followBranch } from './parking.ts';
import type { LoopParts } from './parts.ts';
import { type GitSighting, runPass } from './pass.ts';

const slowCommit = (): string => 'Git is slow to commit; a hook or a filter may be holding it up';

/** A change that has begun, and will be rolled forward. `records` is the ledger's answer, if it has given one. */
export class Unfinished extends Problem {
  constructor(
    code: Problem['code'],
    readonly why: Phrase,
    readonly records: Outcome['records'],
  ) {
    super(code, worded(why), command('sync'));
  }
}

/** All that writes in one work tree: passes, commits and changes, one at a time. */
export class Loop<Parts extends LoopParts = LoopParts> {
  readonly commits: Commits;
  /** When the guard or the catalog has work that had to wait. */
  passDueAt: number | undefined;
  /** Called whenever a due time may have changed. */
  onProgress: (() => void) | undefined;
  private readonly git: GitSighting = { signature: undefined, isFollowed: false };

  constructor(readonly parts: Parts) {
    this.commits = new Commits(parts);
  }

  /** Runs `work`, and once more from empty caches if it finds one of them damaged. */
  async healing<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!isCorruption(error)) throw error;
      await this.parts.state.db.reset();
      await this.parts.indexing.reset();
      this.git.signature = undefined;
      return work();
    }
  }

  /** Runs `work` while nothing else, in any process, changes the files or the caches. */
  locked<T>(work: () => Promise<T>): Promise<T> {
    return this.parts.lock.hold(() => this.healing(work)).finally(() => this.onProgress?.());
  }

  /** The same for work that writes files or commits. A change that was interrupted is finished first. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    return this.locked(async () => {
      if (this.parts.readOnly) throw this.parts.readOnly;
      // One that the ledger refuses has ended, and one that has to wait has its notice.
      do await this.finishChange().catch(asProblem);
      while ((await followBranch(this.parts).catch(asProblem)) === true);
      return work();
    });
  }

  /** Carries out the change that the journal holds, and makes the pass that it is owed. Its commit comes with the next. */
  async finishChange(origin: Origin = 'found'): Promise<Outcome | undefined> {
    const { journal, state } = this.parts;
    const entry = journal.entry();
    let outcome: Outcome | undefined;
    try {
      if (entry) outcome = await this.observing((observer) => carryOut(this.parts, observer, entry, origin));
    } catch (error) {
      if (isCorruption(error) || !journal.entry()) throw error;
      const problem = toProblem(error);
      const message = say`A change is not finished, and goes on by itself as soon as it can. ${problem.sentence}`;
      unlessThrown(() => state.notices.setGeneral('change', faultOf('unfinished_change', message)));
      throw new Unfinished(problem.code, message, entry?.records ?? []);
    } finally {
      if (!journal.entry()) unlessThrown(() => state.notices.setGeneral('change', undefined));
    }
    await (outcome && origin === 'fresh' ? this.afterwards(() => this.passOwed()) : this.passOwed());
    return outcome;
  }

  private async passOwed(): Promise<void> {
    const { journal } = this.parts;
    // Those before it have had their pass.
    for (const [number, { reach, paths, commanded, commit }] of journal.owed().slice(-1)) {
      await this.pass(reach === 'files' ? { is: 'narrow', paths, commanded } : { is: 'change', paths });
      if (commit) this.commits.add(paths, { isUrgent: true });
      else journal.notePaid(number);
    }
  }

  /** Work that a finished change is owed. If the machine fails it, the journal keeps the debt, and the change stands. */
  async afterwards(work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (toProblem(error).code === 'internal') throw error;
      warnUncommitted(this.parts, error);
    }
  }

  /** Lets `work` take files in outside a pass. The next pass will not see those as changed again. */
  async observing<T>(work: (observer: Observer) => Promise<T>): Promise<T> {
    const { tree, state, config, clock, indexing } = this.parts;
    tree.forgetIgnoreRules();
    const observer = new Observer(tree, state, config.scope(), clock);
    try {
      return await work(observer);
    } finally {
      indexing.mark(observer.changed);
      this.commits.add(observer.changed);
      if (observer.changed.size > 0) this.passDueAt = 0;
    }
  }

  /** Brings the index up to date with the disk, and writes no file. Needs the lock. */
  async catchUp(): Promise<void> {
    const { config, indexing } = this.parts;
    await this.observing((observer) => observer.scan(['']));
    await indexing.update(config.scope(), true);
  }

  /** Needs `exclusively`. */
  async pass(mode: Mode): Promise<Round> {
    const round = await runPass(this.parts, this.commits, this.git, mode);
    // A narrow pass leaves all else that is due, and the index, to a routine one.
    if (mode.is !== 'narrow') this.passDueAt = round.dueAt;
    else this.passDueAt = this.parts.indexing.isBehind() ? 0 : (this.passDueAt ?? round.dueAt);
    return round;
  }

  /** Returns the number of files committed. Needs `exclusively`. */
  async commit(occasion: Occasion): Promise<number> {
    const { witness, state, tree } = this.parts;
    // The catalog that waits for this commit may tell of a file that has become private since.
    const { rules = tree.rulesSignature() } = this.git;
    if (rules !== tree.rulesSignature()) await this.pass({ is: 'routine', paths: [] });
    const wasCurrent = this.git.signature === witness.signature();
    const count = await sayingIfLong(this.parts, slowCommit, this.commits.run(occasion));
    if (count > 0 && wasCurrent) {
      this.git.signature = witness.signature();
      state.setFact('index', witness.indexSignature());
    }
    return count;
  }

  async close(): Promise<void> {
    const { lock, scribe, writer, indexing, state, journal } = this.parts;
    for (const part of [lock, scribe, writer, indexing, state.db, journal]) await part.close();
  }
}
