import assert from 'node:assert/strict';
import { asProblem, asRefusal, Problem } from '../../schemas/model/problem.ts';
import { change } from '../../watcher/change.ts';
import { Loop } from '../../watcher/loop/loop.ts';
import { Schedule } from '../../watcher/loop/schedule.ts';
import { Journal } from '../../watcher/state/journal.ts';
import { TreeState } from '../../watcher/state/state.ts';
import { Pulse } from '../../watcher/system/pulse.ts';
import { Scope } from '../../watcher/tree/scope.ts';
import { openLedger, template } from '../support/ledger.ts';
import { seeded } from '../support/random.ts';
import { Remote } from './remote.ts';
import { Crash, Disk, directClient, Fuse, Git, noIndex } from './world.ts';

const steps = 40;
const settleMs = 300;
const settings = { ...template.settings, git: { mode: 'commit', quiet: '500ms', max_wait: '3s' } };
const takingEdits = { ...template.rules, types: { task: { ...template.rules.types.task, on_edit: 'request' } } };
const bot = { actor: 'bot', role: 'worker', via: 'http' };
const ownLine = /^(status|owner|priority|due|do|ledger_\w+):.*\n/gm;

const field = (text, key) => new RegExp(`^${key}: (.*)$`, 'm').exec(text)?.[1];
const withLine = (text, key, value) =>
  text.replace(new RegExp(`^${key}:.*\n`, 'm'), '').replace(/^title:.*\n/m, `$&${key}: ${value}\n`);
const shows = (text, { status, owner, fields }) =>
  field(text, 'status') === status &&
  (field(text, 'owner') ?? null) === owner &&
  (field(text, 'priority') ?? 'normal') === fields.priority &&
  (field(text, 'due') ?? null) === fields.due;

/** One seeded run of people, Git and operations against the watcher's loop. Throws if an invariant breaks. */
export class Simulation {
  readonly log = [];
  /** The events that came from edits. */
  edits = [];
  private readonly clock = { ms: Date.UTC(2026, 0, 1) };
  private readonly fuse = new Fuse();
  private readonly disk = new Disk(this.clock);
  private readonly git = new Git(this.disk, this.clock);
  private readonly buffers = [];
  private readonly acknowledged = [];
  /** Forged values that gradline took out of a file, and the dates that `do:` lines asked for. */
  private readonly removed = new Set();
  private readonly requested = new Set();
  /** Requests that were taken out of a file with no notice in their place. */
  private readonly answered = new Set();
  /** Titles that may fairly become a second record: an unstamped file that has moved cannot be told from a new one. */
  private readonly ambiguous = new Set();
  /** The records that `change` said it had made, by title. */
  private readonly made = new Map();
  /** Each legal value that someone typed, as `revision key value`, and the dates that only Git ever brought. */
  private readonly typed = new Set();
  private readonly pulled = new Set();
  private readonly rules;
  private readonly random;
  private readonly remote;
  private serial = 0;
  private isOffline = false;
  private ledger;
  private api;
  private state;
  private journal;
  private parts;
  private loop;
  private schedule;

  /** With every fourth seed the ledger is on a Git remote, and the operations come from another clone. With every third, edits are requests. */
  constructor(seed) {
    this.random = seeded(seed);
    this.rules = seed % 3 === 0 ? takingEdits : template.rules;
    this.remote = seed % 4 === 0 ? Object.assign(new Remote(this.random), { rules: this.rules }) : undefined;
  }

  private pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  private onFile(act) {
    const path = this.pick([...this.disk.files.keys()]);
    if (path) act(path, this.disk.text(path));
    return path;
  }

  private type(path, text, key, value) {
    this.typed.add(`${field(text, 'ledger_rev') ?? 1} ${key} ${value}`);
    this.disk.save(path, withLine(text, key, value));
  }

  /** A text that someone takes out of Git's reach is their own from then on. */
  private takeUp(text) {
    this.pulled.delete(field(text, 'due'));
    return text;
  }

  private readonly people = {
    create: () =>
      this.disk.save(
        `tasks/${++this.serial}.md`,
        `---\ntitle: T${this.serial}\nstatus: ${this.pick(['pending', 'pending', 'draft', 'runing'])}\nnote: 007 # kept\n---\nProse.\n`,
      ),
    cross: () =>
      this.onFile(
        (path, text) => field(text, 'ledger_id') || this.disk.save(path, withLine(text, 'status', 'pending')),
      ),
    write: () => this.onFile((path, text) => this.disk.save(path, `${text}Line ${++this.serial}.\n`)),
    forge: () =>
      this.onFile((path, text) =>
        this.disk.save(path, withLine(text, this.pick(['status', 'priority', 'owner']), `forged${++this.serial}`)),
      ),
    forgeLegal: () => this.onFile((path, text) => this.type(path, text, 'status', this.pick(['done', 'running']))),
    editDue: () => this.onFile((path, text) => this.type(path, text, 'due', `${4000 + ++this.serial}-01-01`)),
    pullEdit: () =>
      this.onFile((path, text) => {
        if (!field(text, 'ledger_id') || text !== this.git.head.get(path)) return;
        const day = `${5000 + ++this.serial}-01-01`;
        this.pulled.add(day);
        this.disk.save(path, withLine(text, 'due', day));
        this.git.commit(new Map([[path, this.disk.text(path)]]), 'other');
      }),
    forgeRev: () =>
      this.onFile((path, text) => field(text, 'ledger_rev') && this.disk.save(path, withLine(text, 'ledger_rev', 900))),
    dropStamp: () => this.onFile((path, text) => this.disk.save(path, text.replace(/^ledger_.*\n/gm, ''))),
    request: () =>
      this.onFile((path, text) => {
        const day = `${3000 + ++this.serial}-01-01`;
        this.requested.add(day);
        this.disk.save(
          path,
          withLine(text, 'do', this.pick(['claim', 'complete', `set due=${day}`, `set due=${day}`])),
        );
        this.buffers.push([path, this.takeUp(this.disk.text(path))]);
      }),
    open: () => this.onFile((path, text) => this.buffers.push([path, this.takeUp(text)])),
    saveBuffer: () => this.buffers.length > 0 && this.disk.save(...this.pick(this.buffers)),
    rename: () =>
      this.onFile((path, text) => {
        this.ambiguous.add(field(this.takeUp(text), 'title'));
        this.disk.rename(path, `${this.pick(['tasks', 'tasks/deep', 'raw'])}/${++this.serial}.md`);
      }),
    copy: () =>
      this.onFile((_, text) => {
        this.ambiguous.add(field(text, 'title'));
        this.disk.save(`tasks/${++this.serial}.md`, this.takeUp(text));
      }),
    remove: () => this.onFile((path) => this.disk.remove(path)),
    checkOut: () => this.git.checkOut(this.pick(this.git.commits)),
    userCommits: () =>
      this.git.commit(
        new Map([...this.git.head.keys(), ...this.disk.files.keys()].map((path) => [path, this.disk.text(path)])),
      ),
    toggleBusy: () => Object.assign(this.git, { isBusy: !this.git.isBusy && this.random() < 0.5 }),
    toggleLedger: () => this.setAway(!(this.remote?.isAway ?? this.isOffline) && this.random() < 0.5),
    /** As `new` does. Its caller asks again with the same key until there is an answer. */
    makeRecord: async () => {
      const [title, path] = [`T${++this.serial}`, `tasks/${this.serial}.md`];
      const plan = async () => ({
        result: null,
        commands: [{ kind: 'graduate', type: 'task', path, title, fields: { status: 'pending' } }],
        writes: [{ path, before: undefined, after: Buffer.from(`---\ntitle: ${title}\nstatus: pending\n---\n`) }],
      });
      const request = { context: { caller: bot, idempotencyKey: title }, input: title, reach: 'files', plan };
      const ask = async () => {
        const answer = await change(this.loop, request, false).catch(asProblem);
        // A process that has died gives no answer.
        if (this.fuse.left < 0) return;
        if (answer instanceof Problem) return assert.equal(answer.code, 'unavailable');
        this.made.set(title, answer.records[0].id);
      };
      await this.risky(ask);
      if (!this.made.has(title)) await ask();
      return path;
    },
    dropEvents: () => this.disk.touched.clear(),
    operate: async () => {
      const record = this.pick((await this.api.listRecords({})).items);
      const [op, args] = this.pick([
        ['claim', { lease: 'none' }],
        ['claim', { lease: '2s' }],
        ['complete'],
        ['release'],
        ['set', { priority: this.pick(['high', 'low']) }],
        ['set', { priority: 'normal' }],
        ['archive'],
      ]);
      const result = record && (await this.api.operate({ id: record.id, op, args }).catch(asRefusal));
      if (result?.archived) this.ambiguous.add(result.title);
      if (result?.rev) this.acknowledged.push(`${result.id} ${result.rev} ${op}`);
    },
  };

  private setAway(isAway) {
    if (this.remote) this.remote.isAway = isAway;
    else this.isOffline = isAway;
  }

  private async openLedgers() {
    const { remote, clock, random, fuse } = this;
    if (!remote) {
      ({ ledger: this.ledger } = await openLedger({ rules: this.rules, random, clock }));
      return directClient(this.ledger, bot);
    }
    this.ledger = await remote.clone(clock, { fuse });
    const other = directClient(await remote.clone(clock, { isSteady: true }), bot);
    const fresh = ([name, call]) => [name, (...args) => other.getHome({ fresh: true }).then(() => call(...args))];
    return Object.fromEntries(Object.entries(other).map(fresh));
  }

  private async setUp() {
    this.api = await this.openLedgers();
    this.state = await TreeState.open(':memory:', () => undefined);
    this.journal = Journal.open(':memory:');
    const { fuse, disk, git, clock } = this;
    const scope = new Scope(settings, this.rules);
    for (const { db } of [this.state, this.journal]) Object.assign(db, fuse.wire(db, ['run']));
    const flakyAs = (caller) => {
      const calls = Object.entries(directClient(this.ledger, caller)).map(([name, call]) => [
        name,
        async (...args) => {
          if (this.isOffline) throw new Problem('unavailable', 'Away.', 'Wait.');
          return call(...args);
        },
      ]);
      return fuse.wire(
        Object.fromEntries(calls),
        calls.map(([name]) => name),
      );
    };
    this.parts = {
      clock: { now: () => clock.ms, sleep: async (ms) => Object.assign(clock, { ms: clock.ms + ms }) },
      tree: fuse.wire(disk, [
        'list',
        'stat',
        'read',
        'exists',
        'isFolder',
        'namesIn',
        'excludes',
        'otherRepositories',
        'foldersEntered',
        'forgetIgnoreRules',
        'rulesSignature',
        'mayBeFiltered',
      ]),
      writer: fuse.wire(disk, ['replace', 'requireWritable', 'keepAside', 'stillKeeps', 'sweep', 'sync']),
      witness: {
        ...fuse.wire(git, [
          'busy',
          'isStillIdle',
          'indexSignature',
          'signature',
          'tracked',
          'delivered',
          'stored',
          'knows',
        ]),
        branch: git.branch,
        leftOut: async () => ({ files: [], submodules: [] }),
        lastHeadMove: git.lastHeadMove,
        locked: git.locked,
        ruleTexts: git.ruleTexts,
      },
      scribe: { recover: async () => undefined, ...fuse.wire(this, ['commit']) },
      state: this.state,
      journal: this.journal,
      config: {
        current: () => ({ settings, settleMs, gitMode: 'commit' }),
        scope: () => scope,
        isKnown: true,
        forget() {},
        review() {},
      },
      indexing: noIndex,
      lock: { hold: (work) => work() },
      ledger: flakyAs({ actor: 'kim', role: 'worker', via: 'file' }),
      ledgerAs: flakyAs,
      actor: () => 'kim',
      checkArgs: async (args) => args,
      report: () => undefined,
      waits: new Set(),
      pulse: new Pulse(),
    };
    this.startProcess();
    this.disk.afterReplace = (path, before, after) => {
      this.log.push(`  wrote ${path}: ${JSON.stringify(after)}`);
      assert(!this.git.isBusy, 'wrote while Git was busy');
      if (before === undefined) return;
      const day = /^do: set due=(.*)$/m.exec(before)?.[1];
      if (day && !after.includes(`due=${day}`)) this.answered.add(day);
      assert.equal(after.replace(ownLine, ''), before.replace(ownLine, ''), 'changed bytes that are not its own');
      // What Git brought is kept by Git.
      if (before === this.git.head.get(path)) return;
      for (const [line, value] of before.matchAll(/^\w+: (forged\d+|4\d+-01-01)$/gm))
        if (!after.includes(`${line}\n`)) this.removed.add(value);
    };
  }

  /** It knows only what the last one stored. */
  private startProcess() {
    this.loop = new Loop(this.parts);
    this.schedule = new Schedule(this.loop);
  }

  /** What the watcher does: it hands the schedule the events that have come, and lets it work if it is due. */
  private async wake() {
    const { schedule, clock } = this;
    for (const path of this.disk.touched) schedule.mark(path);
    this.disk.touched.clear();
    if (this.random() < 0.2) schedule.rescan();
    if ((await this.api.listEvents({ limit: 1 })).head.seq !== this.state.mirror.position.seq) schedule.want(0);
    clock.ms += 5;
    if (schedule.dueAt <= clock.ms) await schedule.work();
    if (this.fuse.left >= 0) assert.equal(schedule.failure?.message, undefined);
  }

  private async commit(ref, offer) {
    assert(!this.git.isBusy, 'committed while Git was busy');
    const { changes, isOvertaken } = this.git.changesIn(offer);
    for (const [path, text] of changes) {
      const id = this.state.bindings.idAt(path);
      if (!id || text === undefined) continue;
      const { items } = await this.api.listEvents({ record: id });
      // A revision that the ledger never made is left as the user committed it.
      const isAsCommitted =
        field(text, 'ledger_rev') === '900' &&
        ['status', 'owner', 'priority', 'due'].every(
          (key) => field(text, key) === field(this.git.head.get(path) ?? '', key),
        );
      assert(
        isAsCommitted || items.some(({ rev, after }) => rev && shows(text, after)),
        `committed values that ${id} never had, in ${path}: ${text}`,
      );
      assert.equal(field(text, 'do'), undefined, `committed a request in ${path}`);
    }
    if (changes.size > 0) this.git.commit(changes, 'gradline');
    const commit = changes.size > 0 ? { ref, paths: [...changes.keys()] } : undefined;
    return { commit, staged: [], withheld: new Map(), converted: [], isOvertaken };
  }

  /** Work that may be raced by a save, and may die at any step. */
  private async risky(work) {
    const racer = this.random() < 0.15 ? this.pick(['write', 'forge', 'remove']) : undefined;
    this.disk.beforeReplace = () => {
      this.disk.beforeReplace = () => undefined;
      if (racer) this.log.push(`  racing ${racer} ${this.people[racer]()}`);
    };
    this.fuse.left = this.random() < 0.3 ? Math.floor(this.random() ** 2 * 250) : Number.POSITIVE_INFINITY;
    await work().catch((error) => assert(error instanceof Crash, error));
    if (this.fuse.left < 0) {
      this.log.push('  crashed');
      for (const { db } of [this.state, this.journal]) if (db.connection.inTransaction) db.connection.exec('ROLLBACK');
      this.startProcess();
    }
    this.fuse.left = Number.POSITIVE_INFINITY;
    this.disk.beforeReplace = () => undefined;
  }

  private async settle() {
    this.git.isBusy = false;
    this.setAway(false);
    const { loop, schedule, remote } = this;
    if (remote) remote.trouble = 0;
    remote?.deliver(1);
    await this.ledger.getHome({ fresh: true });
    for (let wakes = 0; wakes < 10; wakes++) {
      this.clock.ms += 10_000;
      const before = this.log.length;
      schedule.rescan();
      await this.wake();
      if (loop.commits.isHolding) await loop.exclusively(() => loop.pass({ is: 'sync', acceptsDeletions: true }));
      else if ((loop.passDueAt ?? loop.commits.dueAt) === undefined && this.log.length === before) return;
    }
    assert.fail('the loop does not settle');
  }

  /** What came from an edit was typed by someone, on the very revision that it changed. */
  private checkEdits(revisions) {
    this.edits = revisions.filter(({ args }) => args?.ledger_edit);
    assert(this.rules === takingEdits || this.edits.length === 0, 'an edit was sent, although the rules refuse it');
    for (const { op, before, after, args, actor } of this.edits) {
      assert.equal(actor, 'kim');
      assert(!this.pulled.has(args.due), `sent ${args.due}, which Git delivered`);
      // The steps of one edit follow each other.
      const bases = [0, 1, 2]
        .map((back) => before.rev - back)
        .filter((rev, back) => back === 0 || this.edits.some((one) => one.record === after.id && one.rev === rev + 1));
      const wanted =
        op === 'set' ? [`due ${args.due}`] : [`status ${after.status}`, ...(op === 'claim' ? ['status done'] : [])];
      const isTyped = bases.some((rev) => wanted.some((value) => this.typed.has(`${rev} ${value}`)));
      assert(isTyped || !/^(due 4|status)/.test(wanted[0]), `nobody typed ${wanted[0]} on revision ${before.rev}`);
    }
  }

  private async checkEnd() {
    const before = await this.api.listEvents({ limit: 1000 });
    const round = await this.loop.exclusively(() => this.loop.pass({ is: 'sync' }));
    assert.deepEqual(
      [[...round.written], (await this.api.listEvents({})).head],
      [[], before.head],
      'a pass over an unchanged workspace wrote',
    );
    assert.deepEqual([this.journal.entry(), this.journal.owed()], [undefined, []], 'a change is left unfinished');
    assert.deepEqual((await this.api.verify({})).problems, []);

    const revisions = before.items.filter(({ rev }) => rev > 1);
    const direct = revisions.filter(({ via }) => via === 'http').map(({ record, rev, op }) => `${record} ${rev} ${op}`);
    assert.deepEqual(direct, this.acknowledged, 'the ledger differs from what was acknowledged');
    this.checkEdits(revisions);
    for (const { op, after } of revisions.filter(({ via, args }) => via === 'file' && !args?.ledger_edit)) {
      assert(
        op === 'set' ? this.requested.has(after.fields.due) : ['claim', 'complete'].includes(op),
        `nobody asked for ${op}`,
      );
    }
    const days = revisions
      .filter(({ via, op, args }) => via === 'file' && op === 'set' && args.due)
      .map(({ record, before, args }) => `${record} ${args.due} ${before.rev}`);
    assert.equal(new Set(days).size, days.length, 'a request ran twice');
    for (const day of this.answered) assert(days.join().includes(day), `the request for ${day} vanished`);
    assert.doesNotMatch(JSON.stringify(before.items.filter(({ outcome }) => outcome === 'applied')), /forged/);
    const kept = JSON.stringify(before.items.map(({ after }) => after));
    for (const value of this.removed) assert(kept.includes(`"${value}"`), `${value} was taken out and not kept`);

    const noticed = (path) => this.state.notices.all().some((notice) => notice.path === path);
    const records = [
      ...(await this.api.listRecords({})).items,
      ...(await this.api.listRecords({ archived: true })).items,
    ];
    const texts = [...this.disk.files.keys()].map((path) => [path, this.disk.text(path)]);
    for (const record of records) {
      const originals = texts.filter(
        ([path, text]) =>
          field(text, 'ledger_id') === record.id && this.state.notices.get('file', path)?.code !== 'duplicate_id',
      );
      assert(originals.length <= 1, `${record.id} has two files`);
      for (const [path, text] of originals) {
        if (field(text, 'ledger_rev') === '900' && this.state.notices.get('file', path)?.code === 'unknown_revision')
          continue;
        assert(
          shows(text, record) && field(text, 'ledger_rev') === String(record.rev) && !field(text, 'do'),
          `${path} does not show ${JSON.stringify(record)}: ${text}`,
        );
      }
      assert(
        originals.length === 1 || record.archived || this.state.notices.get('missing', record.id),
        `${record.id} has no file and no notice`,
      );
    }
    for (const [path, text] of texts) {
      assert(
        !path.startsWith('tasks/') || field(text, 'status') === 'draft' || field(text, 'ledger_id') || noticed(path),
        `${path} neither graduated nor says why`,
      );
    }
    for (const [title, id] of this.made)
      assert(
        records.some((record) => record.id === id),
        `${title} was made and is gone`,
      );
    const titles = records.map(({ title }) => title).filter((title) => !this.ambiguous.has(title));
    assert.equal(new Set(titles).size, titles.length, 'one file became two records');
  }

  async run() {
    await this.setUp();
    try {
      const names = [
        ...Object.keys(this.people),
        'create',
        'operate',
        'operate',
        'operate',
        'write',
        'request',
        'editDue',
      ];
      for (let step = 0; step < steps; step++) {
        const name = step < 2 ? 'create' : this.pick(names);
        const path = await this.people[name]();
        this.log.push(
          `${name} ${typeof path === 'string' ? path : ''} ${JSON.stringify(Object.fromEntries([...this.disk.touched].map((one) => [one, this.disk.text(one) ?? null])))}`,
        );
        this.clock.ms += this.pick([0, 100, 100, 1000, 1000, 1000, 1000, 30_000]);
        if (this.random() < 0.6) {
          this.log.push('pass');
          await this.risky(() => this.wake());
        }
      }
      await this.settle();
      await this.checkEnd();
    } finally {
      this.state.db.close();
      this.journal.close();
      await (this.remote ?? this.ledger).close();
    }
  }
}
