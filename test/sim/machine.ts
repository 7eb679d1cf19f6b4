// One laptop: a disk, a Git, and the real gradline on them, in a process that can die.
import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { calls } from '../../schemas/api/calls.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { SqliteStore } from '../../server/ledger/store/sqlite/sqlite-store.ts';
import { JobService } from '../../watcher/features/jobs/service.ts';
import { MemoryService } from '../../watcher/features/memory/service.ts';
import { NoteService } from '../../watcher/features/notes/service.ts';
import { ProposalService } from '../../watcher/features/proposals/service.ts';
import { RecordFileService } from '../../watcher/features/records/service.ts';
import { noHistory } from '../../watcher/git/without-git.ts';
import { Loop } from '../../watcher/loop/loop.ts';
import { openParts } from '../../watcher/loop/open.ts';
import { Schedule } from '../../watcher/loop/schedule.ts';
import { placeAt } from '../../watcher/place/place.ts';
import { Workspace } from '../../watcher/workspace.ts';
import { Fuse } from '../support/fuse.ts';
import { Databases } from './databases.ts';
import { Disk } from './disk.ts';
import { Git } from './git.ts';
import { directClient, ledgerOn, newFolder } from './ledger.ts';

const services = [RecordFileService, JobService, ProposalService, MemoryService, NoteService];

export class Machine {
  readonly fuse = new Fuse();
  readonly disk;
  readonly git;
  /** Called wherever gradline waits, so that the world can move on meanwhile. */
  meanwhile = () => undefined;
  isOffline = false;
  hasWatcher = true;
  ledger;
  loop;
  workspace;
  private schedule;
  private readonly databases;
  private place;

  constructor(
    readonly name,
    private readonly world,
  ) {
    this.disk = new Disk(newFolder(), world.clock, this.fuse);
    this.git = new Git(this.disk, world.clock, world.rules);
    this.databases = new Databases(this.disk, this.fuse, world.random);
  }

  async install() {
    const { config, remote, rules, clock } = this.world;
    const { disk } = this;
    disk.save('.git/HEAD', 'ref: refs/heads/main\n');
    disk.save('.gitignore', 'private/\n');
    disk.save('gradline.yaml', config);
    this.place = placeAt(disk.root);
    mkdirSync(this.place.treeDir, { recursive: true });
    await remote?.join(this.place.ledgerPath, clock, rules);
    await this.start();
    disk.syncAll();
    disk.touched.clear();
  }

  /** A new process, which knows only what the last one stored. */
  private async start() {
    const { place, fuse, git, world } = this;
    const { clock, remote } = world;
    const store = await (remote?.open(place.ledgerPath, clock, fuse) ??
      SqliteStore.open(place.ledgerPath, { create: this.ledger === undefined }));
    const ledger = await ledgerOn(store, world);
    const ledgerAs = (caller) =>
      directClient(ledger, caller, () => {
        fuse.step(2);
        this.meanwhile();
        if (this.isOffline) throw new Problem('unavailable', 'Away.', 'Wait.');
      });
    const sleep = async (ms) => {
      fuse.step();
      clock.ms += ms;
      this.meanwhile();
    };
    this.ledger = ledger;
    this.loop = new Loop({
      ...(await openParts(place, ledgerAs, () => undefined)),
      clock: { now: () => clock.ms, sleep },
      witness: git.witness,
      scribe: { ...git.scribe, ...fuse.wire(git.scribe, ['commit'], 10) },
      history: noHistory,
      actor: () => 'kim',
      ledger: ledgerAs({ actor: 'kim', role: 'worker', via: 'file' }),
    });
    this.workspace = new Workspace(this.loop);
    this.schedule = new Schedule(this.loop);
    this.setWatcher(this.hasWatcher);
  }

  setWatcher(hasWatcher) {
    this.hasWatcher = hasWatcher;
    this.workspace.watching = hasWatcher ? { failure: () => this.schedule.failure } : undefined;
  }

  /** Returns what a power cut has undone. */
  async restart({ isPowerCut }) {
    const { fuse, disk, databases } = this;
    fuse.left = -1;
    // What the process had begun runs into its death.
    for (let turns = 0; turns < 8; turns++) await new Promise(setImmediate);
    databases.closeAll();
    disk.closeAll();
    const undone = isPowerCut ? [...disk.cutPower(this.world.random), ...databases.cutPower()] : [];
    disk.touched.clear();
    fuse.left = Number.POSITIVE_INFINITY;
    await this.start();
    return undone;
  }

  /** One of the Workspace service's calls. */
  call(name, input, context) {
    const Service = services.find((one) => name in one.prototype);
    return (Service ? new Service(this.workspace) : this.workspace)[name](calls[name].input.parse(input), context);
  }

  /** What the watcher does: it hands the schedule the events that have come, and lets it work if it is due. */
  async wake({ rescans }) {
    const { schedule, disk } = this;
    const { clock } = this.world;
    for (const path of disk.touched) schedule.mark(path);
    disk.touched.clear();
    if (rescans) schedule.rescan();
    if ((await this.ledger.head()).seq !== this.workspace.state.mirror.position.seq) schedule.want(0);
    clock.ms += 5;
    if (schedule.dueAt <= clock.ms) await schedule.work();
    if (!this.fuse.isBlown) assert.equal(schedule.failure?.message, undefined);
  }

  close() {
    this.databases.closeAll();
    this.disk.close();
  }
}
