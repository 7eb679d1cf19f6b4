import assert from 'node:assert/strict';
import { Problem } from '../../schemas/model/problem.ts';
import { seeded } from '../support/random.ts';
import { agentsAt } from './agents.ts';
import { audit } from './audit.ts';
import { Books } from './books.ts';
import { Machine } from './machine.ts';
import { peopleAt } from './people.ts';
import { Remote } from './remote.ts';
import { takingEdits, template } from './template.ts';

const steps = 25;
const pausesMs = [0, 0, 100, 100, 1000, 1000, 1000, 3000, 30_000];
const racers = ['write', 'write', 'forge', 'remove', 'toggleBusy'];

/** One seeded run of people, agents, Git and power cuts against the real gradline. Throws if an invariant breaks. */
export class Simulation {
  readonly log = [];
  readonly tally = {};
  readonly clock = { ms: Date.UTC(2026, 0, 1) };
  readonly books = new Books(this);
  readonly machines;
  readonly random;
  readonly remote;
  readonly takesEdits;
  private readonly people = new Map();
  private serial = 0;

  /** With every fifth seed there are two laptops, and the ledger is on a Git remote. With every third, edits are requests. */
  constructor(seed) {
    this.random = seeded(seed);
    this.takesEdits = seed % 3 === 0;
    const onLanding = ({ text }) =>
      this.books.noting(() => assert(!this.books.isSecret(text), '8: pushed what Git ignores'));
    this.remote = seed % 5 === 0 ? new Remote(this.random, onLanding) : undefined;
    const { clock, random, remote } = this;
    const world = { clock, random, remote, ...(this.takesEdits ? takingEdits : template) };
    this.machines = (remote ? ['A', 'B'] : ['A']).map((name) => new Machine(name, world));
  }

  pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  next() {
    return ++this.serial;
  }

  count(name, more = 1) {
    this.tally[name] = (this.tally[name] ?? 0) + Number(more);
  }

  peopleAt(machine) {
    return this.people.get(machine);
  }

  private async restart(machine, isPowerCut) {
    const undone = await machine.restart({ isPowerCut });
    this.log.push(isPowerCut ? `  the power is cut, which undoes: ${undone}` : '  killed');
    this.count(isPowerCut ? 'power cuts' : 'kills');
    this.count('writes undone', undone.length);
  }

  /** Work of gradline's, which someone may race, and which may die at any step. The dead give no answer. */
  async attempt(machine, name, work) {
    const { books } = this;
    const { fuse, disk } = machine;
    let racer = this.random() < 0.2 ? this.pick(racers) : undefined;
    const race = (chance) => () => {
      if (!racer || fuse.isBlown || this.random() >= chance) return;
      this.log.push(`  racing ${racer} ${this.peopleAt(machine)[racer]()}`);
      racer = undefined;
    };
    disk.beforeWrite = race(0.5);
    machine.meanwhile = race(0.05);
    books.patientSince = name === 'sync' || machine.loop.parts.journal.entry() ? undefined : this.clock.ms;
    fuse.left = this.random() < 0.2 ? this.random() * 400 : Number.POSITIVE_INFINITY;
    const answer = await work().catch((error) => error);
    const hasDied = fuse.isBlown;
    racer = undefined;
    fuse.left = Number.POSITIVE_INFINITY;
    if (hasDied) await this.restart(machine, this.random() < 0.5);
    else if (answer instanceof Error && !(answer instanceof Problem && answer.code !== 'internal')) throw answer;
    books.checkKept(machine);
    return hasDied ? undefined : answer;
  }

  private deedsAt(machine) {
    const { remote } = this;
    return {
      ...this.peopleAt(machine),
      ...agentsAt(machine, this),
      cutPower: () => this.restart(machine, true),
      toggleLedger: () => {
        if (remote) remote.isAway = !remote.isAway && this.random() < 0.5;
        else machine.isOffline = !machine.isOffline && this.random() < 0.5;
      },
    };
  }

  /** Each run leaves most kinds of deed out, and so does the others often enough for them to meet. */
  private async act() {
    const deeds = new Map(this.machines.map((machine) => [machine, this.deedsAt(machine)]));
    const chosen = Object.keys(deeds.get(this.machines[0])).filter(() => this.random() < 0.3);
    const often = ['operate', 'operate', 'claimNext', 'finish', 'job', 'job', 'proposal', 'request', 'editDue'];
    const names = [
      ...chosen,
      ...often.filter((name) => chosen.includes(name)),
      'create',
      ...(this.remote ? ['pull', 'pull'] : []),
    ];
    for (let step = 0; step < steps; step++) {
      const machine = this.pick(this.machines);
      const { disk } = machine;
      const name = ['create', 'create', 'note'][step] ?? this.pick(names);
      const entry = this.log.push(`${machine.name} ${name}`) - 1;
      const before = new Map(disk.paths().map((path) => [path, disk.text(path)]));
      const doing = deeds.get(machine)[name]();
      if (!(doing instanceof Promise))
        for (const path of disk.touched)
          if (disk.text(path) !== before.get(path)) this.log[entry] += ` ${path}: ${JSON.stringify(disk.text(path))}`;
      await doing;
      this.books.checkKept(machine);
      this.clock.ms += this.pick(pausesMs);
      const awake = this.pick(this.machines);
      if (!awake.hasWatcher || this.random() >= 0.6) continue;
      this.log.push(`${awake.name} wakes`);
      await this.attempt(awake, 'pass', () => awake.wake({ rescans: this.random() < 0.2 }));
    }
  }

  /** Lets a watcher work until it has nothing left to do. */
  private async settle(machine) {
    const { loop } = machine;
    this.log.push(`${machine.name} settles`);
    machine.setWatcher(true);
    await machine.ledger.getHome({ fresh: true });
    for (let wakes = 0; wakes < 10; wakes++) {
      this.clock.ms += 31_000;
      const { writes } = this.books;
      await machine.wake({ rescans: true });
      this.books.checkKept(machine);
      if (loop.commits.isHolding) await loop.exclusively(() => loop.pass({ is: 'sync', acceptsDeletions: true }));
      else if ((loop.passDueAt ?? loop.commits.dueAt) === undefined && this.books.writes === writes) return;
    }
    assert.fail('6: the loop does not come to rest');
  }

  async run() {
    const { machines, remote, clock } = this;
    Date.now = () => clock.ms;
    try {
      for (const machine of machines) {
        machine.hasWatcher = this.random() < 0.8;
        await machine.install();
        this.books.watch(machine);
        this.people.set(machine, peopleAt(machine, this));
      }
      await this.act();
      if (remote) Object.assign(remote, { isAway: false, trouble: 0 }).deliver(1);
      for (const machine of machines) {
        machine.isOffline = false;
        machine.git.isBusy = false;
      }
      // What one laptop does at last may be news to the other.
      for (let seq = -1; seq !== (await machines[0].ledger.head()).seq; ) {
        ({ seq } = await machines[0].ledger.head());
        for (const machine of [...machines.slice(1), machines[0]]) await this.settle(machine);
        if (!remote) break;
      }
      await audit(this);
    } finally {
      for (const machine of machines) machine.close();
    }
  }
}
