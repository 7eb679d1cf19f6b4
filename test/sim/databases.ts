// SQLite does its own writing, so a power cut is modelled by what it promises: with `synchronous = FULL` every commit
// lasts, and with less the database goes back to some earlier one.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Database } from '../../watcher/system/database.ts';
import { diskOf } from './disk.ts';

const full = 2;
const owners = new WeakMap();

export class Databases {
  private readonly open = new Set();
  /** What is on the disk for sure, of those that have changed since. */
  private readonly lasting = new Map();

  constructor(
    disk,
    private readonly fuse,
    private readonly random,
  ) {
    owners.set(disk, this);
  }

  opened(db) {
    this.open.add(db);
    // One that starts again from nothing owes nothing to the last.
    if (!existsSync(db.path)) this.lasting.delete(db.path);
  }

  private isSynced({ connection }) {
    connection.isSynced ??= connection.pragma('synchronous', { simple: true }) >= full;
    return connection.isSynced;
  }

  beforeWrite(db) {
    const isSynced = this.isSynced(db);
    this.fuse.step(isSynced ? 3 : 0.5);
    if (isSynced || db.connection.inTransaction) return;
    if (!this.lasting.has(db.path) || this.random() < 0.05) this.lasting.set(db.path, db.connection.serialize());
  }

  /** The process has died, and what it had not committed is gone. */
  closeAll() {
    for (const db of this.open) db.close();
    this.open.clear();
  }

  /** Returns those that went back. */
  cutPower() {
    const lost = [...this.lasting].filter(([path]) => this.random() < 0.7 && existsSync(dirname(path)));
    for (const [path, image] of lost) {
      for (const suffix of ['-wal', '-shm', '-journal']) rmSync(path + suffix, { force: true });
      writeFileSync(path, image);
    }
    this.lasting.clear();
    return lost.map(([path]) => path.slice(dirname(path).length + 1));
  }
}

const { connect, run } = Database.prototype;
Object.assign(Database.prototype, {
  connect(image) {
    this.owner = owners.get(diskOf(this.path));
    this.owner?.opened(this);
    return connect.call(this, image);
  },
  run(sql, ...params) {
    if (!/^(BEGIN$|ROLLBACK|SAVEPOINT|RELEASE|ATTACH)/.test(sql)) this.owner?.beforeWrite(this);
    return run.call(this, sql, ...params);
  },
});
