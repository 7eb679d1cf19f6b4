import { asProblem, Problem } from '../../../schemas/model/problem.ts';
import type { Head, Transaction } from '../store/store.ts';
import { parseBatch, partsOf } from './batch.ts';
import { dropContact } from './contact.ts';
import { crowded, unconfirmed, unpushed } from './faults.ts';
import type { Follower, FollowerParts } from './follower.ts';
import type { LogEntry } from './log.ts';
import { keepUnpublished, Rehearsal } from './rehearsal.ts';
import { take } from './take.ts';

/** How long a write keeps deciding again while other clones get there first. */
const patienceMs = 60_000;
const firstBackOffMs = 50;
const maxBackOffMs = 2000;
/** A rival's push may hold the ref's lock, and not have moved it yet. */
const secondLookMs = 250;

export interface PublisherParts extends FollowerParts {
  random: () => number;
  requirePublic: Transaction['requirePublic'];
}

type Work<T> = (tx: Transaction) => Promise<T>;
type Decided<T> = Awaited<ReturnType<Rehearsal['results']>> & { value: T; head: Head };

/** Thrown to roll a rehearsal back. */
class Curtain extends Error {}

/** Turns transactions into commits of the log. No database transaction is open across the network. */
export class Publisher {
  constructor(
    private readonly parts: PublisherParts,
    private readonly follower: Follower,
  ) {}

  /** Runs `work` on the copy, and keeps nothing. */
  async rehearse<T>(work: Work<T>): Promise<Decided<T>> {
    const { copy, requirePublic } = this.parts;
    let decided: Decided<T> | undefined;
    try {
      return await copy.transaction(
        async () => {
          const tx = new Rehearsal(copy.db, requirePublic);
          const head = await tx.head();
          dropContact(copy.db);
          decided = { value: await work(tx), head, ...(await tx.results(head.seq)) };
          throw new Curtain();
        },
        { isTrial: true },
      );
    } catch (error) {
      if (error instanceof Curtain && decided) return decided;
      throw error;
    }
  }

  /**
   * Decides, pushes, and applies; if another clone was first, catches up and decides again. A copy that `isCurrent` does
   * not fetch first, since the push fails unless the ref is where the copy thinks. Needs the clone's lock.
   */
  async write<T>(work: Work<T>, isCurrent: boolean): Promise<T> {
    const { follower } = this;
    const { copy, clock, log, random } = this.parts;
    const deadline = clock.now() + patienceMs;
    if (!isCurrent) await follower.catchUp('usual');
    for (let losses = 0, hasLooked = !isCurrent; ; hasLooked = true) {
      const decided = await this.rehearse(work).catch(asProblem);
      if (decided instanceof Problem || decided.events.length + decided.leases.length === 0) {
        // With no push to prove it, "nothing is ready", "no such record" or "it has moved" may be old news.
        if (!hasLooked && (await follower.catchUp('usual')).length > 0) continue;
        if (decided instanceof Problem) throw decided;
        await copy.transaction((tx) => keepUnpublished(tx, decided.unpublished));
        return decided.value;
      }
      if (await this.publish(decided)) return decided.value;
      if (clock.now() >= deadline) throw crowded(log, patienceMs / 1000);
      if (losses++ === 0) continue;
      await clock.sleep(random() * Math.min(maxBackOffMs, firstBackOffMs * 2 ** losses));
      await follower.catchUp('usual');
    }
  }

  /** Says whether the log has the write. If not, the ref has moved past its parent, so it never will. */
  private async publish(decided: Decided<unknown>): Promise<boolean> {
    const { follower } = this;
    const { copy, clock, log } = this.parts;
    const { tip } = await follower.contact();
    const texts: string[] = [];
    const entries: LogEntry[] = [];
    let commit = tip;
    for await (const part of partsOf(decided.head, decided)) {
      // What other clones could not read must never be published.
      parseBatch(part.text);
      const parent = commit;
      commit = await log.write(parent, part);
      texts.push(part.text);
      entries.push({ commit, parent, isStart: false, blob: { oid: '', bytes: 0 } });
    }
    follower.unsent.put(commit, decided.unpublished);

    for (let isLastTry = false; ; isLastTry = true) {
      const at = follower.now;
      const failure = await log.push(commit, tip, 'usual');
      if (!failure) {
        const { remote, ref } = log;
        const read = async function* (): AsyncGenerator<string> {
          yield* texts;
        };
        const fault = await take(copy, { log: { remote, ref, read }, entries, at, unsent: follower.unsent });
        if (fault) throw fault;
        follower.unsent.clear();
        return true;
      }
      const news = await follower.catchUp(failure.isLate ? 'short' : 'usual').catch(asProblem);
      if (news instanceof Problem)
        throw news.code === 'unavailable' && !failure.isAnswered ? unconfirmed(news.message) : news;
      if (news.length > 0) return news.some((entry) => entry.commit === commit) && this.holds(decided);
      if (isLastTry || failure.isLate) {
        const problem = await unpushed(log, commit, tip, failure);
        await follower.note({ refusal: problem.toJSON(), refused_at: follower.now });
        throw problem;
      }
      await clock.sleep(secondLookMs);
    }
  }

  /** A repair may have followed the write, and dropped it. */
  private async holds({ events }: Decided<unknown>): Promise<boolean> {
    const last = events.at(-1);
    if (!last) return true;
    const [kept] = await this.parts.copy.read((snapshot) => snapshot.events({ after: last.seq - 1, limit: 1 }));
    return kept?.hash === last.hash;
  }
}
