// A Git remote in memory, behind a network that drops requests, delays pushes and loses answers.
import { Problem } from '../../schemas/model/problem.ts';
import { partsOf } from '../../server/ledger/git/batch.ts';
import { withFreshCopy } from '../../server/ledger/git/fresh-copy.ts';
import { GitStore } from '../../server/ledger/git/git-store.ts';
import { eachEvent } from '../../server/ledger/store/lookup.ts';
import { SqliteStore } from '../../server/ledger/store/sqlite/sqlite-store.ts';
import { GitRemote } from '../../watcher/git/remote.ts';
import { ledgerOn, workspaceId } from './ledger.ts';

/** The options with which the product would run `git push`. */
function pushOptions(commit, expected) {
  return Object.assign(new GitRemote('', 'origin'), { run: (_verb, options) => options }).push(commit, 'ref', expected);
}

const noAnswer = { words: 'the connection dropped', isAnswered: false, isLate: false };

export class Remote {
  tip = undefined;
  /** The share of exchanges that go wrong. */
  trouble = 0.15;
  isAway = false;
  readonly tally = { dropped: 0, unanswered: 0, late: 0, beaten: 0 };
  private readonly commits = new Map();
  private readonly underWay = [];

  constructor(
    private readonly random,
    private readonly onLanding = (_commit) => undefined,
  ) {}

  /** As Git decides: by the lease if the push has one, and otherwise any fast-forward goes. */
  private swap(commit, expected) {
    if (this.tip === commit) return true;
    const lease = pushOptions(commit, expected).find((option) => option.startsWith('--force-with-lease='));
    const isTaken = lease ? lease.endsWith(`:${this.tip ?? ''}`) : !this.tip || this.line(commit).includes(this.tip);
    if (!isTaken) return false;
    this.tip = commit;
    this.onLanding(this.commits.get(commit));
    return true;
  }

  /** Someone pushes an older tip by force, or a mirror deletes the ref. */
  rewind() {
    this.tip = this.random() < 0.3 ? undefined : this.commits.get(this.tip).parent;
  }

  /** Lets the pushes that were held up arrive: each with a chance, or all. */
  deliver(chance = 0.3) {
    for (const push of this.underWay.splice(0)) {
      if (this.random() >= chance) this.underWay.push(push);
      else if (this.tip === push.expected) this.tally.late += Number(this.swap(push.commit, push.expected));
    }
  }

  /** Gives the other clones some turns, and says what becomes of an exchange. */
  private async travel(mishaps) {
    for (let turns = Math.floor(this.random() * 4); turns > 0; turns--) await new Promise(setImmediate);
    this.deliver();
    if (this.isAway) return 'dropped';
    return this.random() < this.trouble ? mishaps[Math.floor(this.random() * mishaps.length)] : undefined;
  }

  private line(tip) {
    const line = [];
    for (let commit = tip; commit !== undefined; commit = this.commits.get(commit).parent) line.unshift(commit);
    return line;
  }

  private log() {
    const { commits, tally } = this;
    return {
      remote: 'origin',
      ref: 'refs/ledger',
      fetch: async () => {
        if (await this.travel(['dropped'])) throw new Problem('unavailable', 'Away.', 'Wait.');
        return this.tip;
      },
      entries: async (known, tip) => {
        const had = new Set(this.line(known));
        return this.line(tip).flatMap((commit) =>
          had.has(commit) ? [] : { commit, ...commits.get(commit), blob: { bytes: 1 } },
        );
      },
      async *read(entries) {
        for (const { commit } of entries) yield commits.get(commit).text;
      },
      write: async (parent, part) => {
        commits.set(`c${commits.size}`, { parent, ...part });
        return `c${commits.size - 1}`;
      },
      push: async (commit, expected) => {
        const mishap = await this.travel(['dropped', 'unanswered', 'delayed']);
        if (mishap === 'dropped') tally.dropped++;
        else if (mishap === 'delayed') this.underWay.push({ commit, expected });
        else if (mishap === 'unanswered') tally.unanswered += Number(this.swap(commit, expected));
        if (mishap) return noAnswer;
        if (this.swap(commit, expected)) return undefined;
        tally.beaten++;
        return { ...noAnswer, isAnswered: true };
      },
      admits: async () => true,
    };
  }

  private async found(log, clock, rules) {
    const store = await SqliteStore.open(':memory:', { create: true });
    const ledger = await ledgerOn(store, { clock, rules, random: this.random });
    await store.read(async (first) => {
      for await (const part of partsOf(await first.head(), { events: eachEvent(first), leases: [], keys: [] }))
        this.tip = await log.write(this.tip, part);
    });
    await ledger.close();
  }

  /** Makes one more clone's copy. The first founds the ledger. */
  async join(ledgerPath, clock, rules) {
    const log = this.log();
    if (this.tip === undefined) await this.found(log, clock, rules);
    const whole = { entries: await log.entries(undefined, this.tip), at: new Date(clock.ms).toISOString() };
    await withFreshCopy({ log, ledgerPath, workspace: workspaceId }, whole, (copy) => copy.install());
  }

  /** The real store of a clone that has joined. Its process can die around any exchange. */
  async open(ledgerPath, clock, fuse) {
    const log = this.log();
    const push = (...args) => log.push(...args).finally(() => fuse.step(10));
    return new GitStore({
      workspace: workspaceId,
      log: { ...log, ...fuse.wire({ ...log, push }, ['fetch', 'write', 'push'], 10) },
      copy: await SqliteStore.open(ledgerPath),
      clock: { now: () => clock.ms, sleep: async (ms) => Object.assign(clock, { ms: clock.ms + Math.ceil(ms) }) },
      random: this.random,
      requirePublic: async () => undefined,
    });
  }
}
