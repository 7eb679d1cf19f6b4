import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { allSettled } from '../../schemas/model/failures.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { Crash, Fuse } from '../support/fuse.ts';
import { seeded } from '../support/random.ts';
import { directClient, ledgerOn, newFolder } from './ledger.ts';
import { Remote } from './remote.ts';
import { template } from './template.ts';

const minutes = 60_000;
const steps = 10;
const skews = [0, 10 * minutes, -4 * minutes];

/** One seeded run of agents in three clones, whose clocks differ, through a bad network. Throws if an invariant breaks. */
export class Clones {
  readonly log = [];
  readonly remote;
  private readonly time = { ms: Date.UTC(2026, 0, 1) };
  private readonly acknowledged = [];
  /** Until when, by the true time, each holder was told that its claim lasts. */
  private readonly promised = new Map();
  private readonly cutShort = [];
  private readonly random;
  private serial = 0;

  constructor(seed) {
    this.random = seeded(seed);
    this.remote = new Remote(this.random, (commit) => this.watchLeases(commit));
  }

  get tally() {
    return this.remote.tally;
  }

  private pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  /** Holds what is published against the true time, which no clone knows. */
  private watchLeases({ text }) {
    for (const { via, before } of JSON.parse(text).events)
      if (via === 'ledger' && this.time.ms < this.promised.get(`${before?.id} ${before?.claim?.fence}`))
        this.cutShort.push(before.id);
  }

  /** Asks under one key until it gets an answer or gives up. It may die in between. */
  private async ask({ api, fuse, actor, skew }, command) {
    const idempotencyKey = `key ${++this.serial}`;
    for (let tries = this.pick([1, 5]); tries > 0; tries--) {
      fuse.left = this.random() < 0.2 ? Math.floor(this.random() * 80) : Number.POSITIVE_INFINITY;
      const answer = await api.runCommands({ commands: [command] }, { idempotencyKey }).catch((error) => error);
      fuse.left = Number.POSITIVE_INFINITY;
      this.log.push(`${actor} ${JSON.stringify(command)}: ${answer.message ?? JSON.stringify(answer)}`);
      if (answer instanceof Problem && answer.isRefusal) return undefined;
      if (answer instanceof Error) {
        assert(answer instanceof Crash || answer.code === 'unavailable', answer);
        continue;
      }
      const [record] = answer.items;
      this.acknowledged.push(`${record.id} ${record.rev} ${record.status} ${record.owner}`);
      if (command.kind === 'claim_next' || command.op === 'heartbeat')
        this.promised.set(`${record.id} ${record.claim.fence}`, Date.parse(record.claim.expires_at) - skew);
      return record;
    }
    return undefined;
  }

  private async act(agent) {
    for (let step = 0; step < steps; step++) {
      const { held } = agent;
      const what = this.pick(
        held ? ['heartbeat', 'complete', 'complete', 'idle'] : ['claim', 'claim', 'draft', 'note'],
      );
      const fields = { status: 'pending' };
      if (what === 'idle') this.time.ms += this.pick([1, 12, 25]) * minutes;
      else if (what === 'claim') agent.held = await this.ask(agent, { kind: 'claim_next' });
      else if (what === 'draft')
        await this.ask(agent, { kind: 'graduate', type: 'task', path: `${this.pick([1, 2, 3, 4])}.md`, fields });
      else if (what === 'note')
        await this.ask(agent, { kind: 'graduate', type: 'task', title: `T${++this.serial}`, fields });
      else {
        const record = await this.ask(agent, { kind: 'operate', id: held.id, op: what, token: held.claim.token });
        if (!record?.claim) agent.held = undefined;
      }
    }
  }

  private async checkEnd(agents) {
    this.remote.trouble = 0;
    this.remote.deliver(1);
    const ends = new Set();
    for (const { api } of agents) {
      assert.equal((await api.getHome({ fresh: true })).problem, null);
      const { problems, hash } = await api.verify({});
      const { items } = await api.listRecords({});
      assert.deepEqual(problems, []);
      ends.add(JSON.stringify([hash, items.map(({ claim }) => claim?.expires_at)]));
    }
    assert.equal(ends.size, 1, 'the clones differ');
    const events = (await agents[0].api.listEvents({ limit: 1000 })).items.filter(({ rev }) => rev !== null);
    const kept = events.map(({ after }) => `${after.id} ${after.rev} ${after.status} ${after.owner}`);
    for (const line of this.acknowledged) assert(kept.includes(line), `${line} was acknowledged and is not there`);
    const once = (op, nameOf, fault) => {
      const names = events.filter((event) => event.op === op).map(({ after }) => nameOf(after));
      assert.equal(new Set(names).size, names.length, fault);
    };
    once('complete', ({ id }) => id, 'a task was completed twice');
    once('graduate', ({ path, title }) => path ?? title, 'one draft or one key made two records');
    assert.deepEqual(this.cutShort, [], 'a live claim was ended');
  }

  /** A ref that went back is a maintainer's to repair, so no write may paper over it. */
  private async checkRewind(agents) {
    const { remote } = this;
    remote.rewind();
    const { tip } = remote;
    const commands = [{ kind: 'graduate', type: 'task', title: 'Late', fields: { status: 'pending' } }];
    for (const { api } of agents) await api.runCommands({ commands }).catch(asProblem);
    assert.equal(remote.tip, tip, 'a clone pushed to a ref that had gone back');
  }

  async run() {
    const { time, remote, random } = this;
    const agents = [];
    try {
      for (const [at, skew] of skews.entries()) {
        const clock = {
          get ms() {
            return time.ms + skew;
          },
          set ms(ms) {
            time.ms = ms - skew;
          },
        };
        const [fuse, actor, folder] = [new Fuse(), `bot-${at}`, newFolder()];
        await remote.join(join(folder, 'ledger.db'), clock, template.rules);
        const ledger = await ledgerOn(await remote.open(join(folder, 'ledger.db'), clock, fuse), { clock, random });
        const api = directClient(ledger, { actor, role: 'worker', via: 'http' });
        agents.push({ api, fuse, actor, skew, ledger, folder });
      }
      await allSettled(agents.map((agent) => this.act(agent)));
      await this.checkEnd(agents);
      await this.checkRewind(agents);
    } finally {
      for (const { ledger, folder } of agents) {
        await ledger.close();
        rmSync(folder, { recursive: true, force: true });
      }
    }
  }
}
