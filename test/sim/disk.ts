// A real folder with simulated times, which knows what has not been synced, and so what a power cut may undo.
import real from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';

const disks = new Set();
const isBelow = (folder, path) => path.startsWith(folder + sep);
const isTemp = (path) => path.endsWith('.tmp');
const fuseWeight = 12;

/** The disk of a path, or of an open file. */
export function diskOf(target) {
  for (const disk of disks)
    if (typeof target === 'number' ? disk.open.has(target) : isBelow(disk.folder, String(target))) return disk;
  return undefined;
}

export class Disk {
  readonly root;
  readonly open = new Map();
  /** The paths in the work tree that have had an event since the last pass. */
  readonly touched = new Set();
  /** Called when gradline has prepared a file, and has yet to put it in place. */
  beforeWrite = () => undefined;
  /** Called with each change that gradline makes in the work tree. */
  afterWrite = (_path, _before, _after) => undefined;
  /** Called with each change that someone else makes there. */
  afterSave = (_path, _before, _after) => undefined;
  /** By their whole paths. Databases are not among them; see databases.ts. */
  private readonly files = new Map();
  /** Changes of names whose folders have not been synced, oldest first. */
  private unsynced = [];
  private serial = 0;

  constructor(
    readonly folder,
    private readonly clock,
    private readonly fuse,
  ) {
    this.root = join(folder, 'notes');
    disks.add(this);
  }

  /** Undefined outside the work tree. */
  private inTree(whole) {
    const isInside = isBelow(this.root, whole) && !isBelow(join(this.root, '.git'), whole);
    return isInside ? whole.slice(this.root.length + 1).replaceAll(sep, '/') : undefined;
  }

  paths() {
    return [...this.files.keys()].flatMap((whole) => this.inTree(whole) ?? []).sort();
  }

  text(path) {
    return this.files.get(join(this.root, path))?.text;
  }

  /** What gradline has kept aside, by where. */
  rescued() {
    const kept = [...this.files].filter(([whole]) => dirname(whole).endsWith(`${sep}rescued`) && !isTemp(whole));
    return new Map(kept.map(([whole, { text }]) => [whole, text]));
  }

  /** When someone other than gradline saved it, if theirs is the last write. */
  savedAt(path) {
    return this.files.get(join(this.root, path))?.savedAt;
  }

  private newFile(text, isSynced) {
    return { text, isSynced, ino: ++this.serial, at: ++this.clock.ms };
  }

  private put(whole, file) {
    if (file) this.files.set(whole, file);
    else this.files.delete(whole);
  }

  private materialise(whole, file) {
    this.put(whole, file);
    real.rmSync(whole, { force: true });
    if (!file) return;
    real.mkdirSync(dirname(whole), { recursive: true });
    real.writeFileSync(whole, file.text);
  }

  /** Editors and Git sync what they write. As in a file system's journal, all that led up to it goes along. */
  save(path, text) {
    const whole = join(this.root, path);
    const before = this.text(path);
    const last = this.unsynced.findLastIndex(
      ({ names, made }) => names.some(([name]) => name === whole) || (made && isBelow(made, whole)),
    );
    this.unsynced.splice(0, last + 1);
    this.materialise(whole, text === undefined ? text : { ...this.newFile(text, true), savedAt: this.clock.ms });
    this.touched.add(path);
    this.afterSave(path, before, text);
  }

  remove(path) {
    this.save(path, undefined);
  }

  /** gradline gives names to files, or takes them away, all at once. */
  private rename(...changes) {
    const names = changes.map(([whole, after]) => [whole, this.files.get(whole), after]);
    for (const [whole, after] of changes) this.put(whole, after);
    const lasting = names.filter(([whole]) => !isTemp(whole));
    if (lasting.length > 0)
      this.unsynced.push({ names: lasting, folders: new Set(lasting.map(([one]) => dirname(one))) });
    for (const [whole, before, after] of lasting) {
      const path = this.inTree(whole);
      if (path) this.touched.add(path);
      if (path) this.afterWrite(path, before, after);
    }
  }

  private withTimes(stats, file) {
    return file && stats ? Object.assign(stats, { ino: file.ino, mtimeMs: file.at, ctimeMs: file.at }) : stats;
  }

  private step(name, ...args) {
    this.fuse.step(fuseWeight);
    return real[name](...args);
  }

  readonly calls = {
    statSync: (whole, options) => this.withTimes(real.statSync(whole, options), this.files.get(whole)),
    lstatSync: (whole, options) => this.withTimes(real.lstatSync(whole, options), this.files.get(whole)),
    fstatSync: (fd) => this.withTimes(real.fstatSync(fd), this.open.get(fd).file),
    openSync: (whole, ...rest) => {
      const fd = real.openSync(whole, ...rest);
      this.open.set(fd, { whole, file: this.files.get(whole) });
      return fd;
    },
    closeSync: (fd) => {
      this.open.delete(fd);
      real.closeSync(fd);
    },
    fsyncSync: (fd) => {
      this.fuse.step(fuseWeight);
      const { whole, file } = this.open.get(fd);
      if (file) file.isSynced = true;
      this.unsynced = this.unsynced.filter(({ folders }) => !(folders.delete(whole) && folders.size === 0));
    },
    writeFileSync: (whole, data, options) => {
      this.step('writeFileSync', whole, data, { ...options, flush: false });
      this.rename([whole, this.newFile(String(data), options?.flush === true)]);
      if (isTemp(whole)) this.beforeWrite();
    },
    appendFileSync: (whole, data, options) =>
      this.calls.writeFileSync(whole, this.files.get(whole).text + data, options),
    renameSync: (from, to) => {
      this.step('renameSync', from, to);
      if (this.files.has(from)) this.rename([to, this.files.get(from)], [from, undefined]);
    },
    linkSync: (from, to) => {
      this.step('linkSync', from, to);
      if (this.files.has(from)) this.rename([to, this.files.get(from)]);
    },
    rmSync: (whole, options) => {
      const inside = options?.recursive ? [...this.files.keys()].filter((one) => isBelow(whole, one)) : [];
      this.step('rmSync', whole, options);
      for (const gone of [whole, ...inside]) if (this.files.has(gone)) this.rename([gone, undefined]);
    },
    mkdirSync: (whole, options) => {
      const missing = [];
      for (let one = whole; !real.existsSync(one); one = dirname(one)) missing.unshift(one);
      const first = missing.length > 0 ? this.step('mkdirSync', whole, options) : real.mkdirSync(whole, options);
      for (const made of missing) this.unsynced.push({ names: [], made, folders: new Set([dirname(made)]) });
      return first;
    },
  };

  /** As the system does by itself within half a minute. */
  syncAll() {
    this.unsynced = [];
    for (const file of this.files.values()) file.isSynced = true;
  }

  /** The process has died. */
  closeAll() {
    for (const fd of [...this.open.keys()]) this.calls.closeSync(fd);
  }

  /** Each change of names that was not synced is kept or lost, whatever became of the others. Unsynced text is torn. */
  cutPower(random) {
    const lost = this.unsynced.filter(() => random() < 0.6);
    const left = new Map();
    for (const change of this.unsynced)
      for (const [whole, before, after] of change.names)
        if (!lost.includes(change)) left.set(whole, after);
        else if (!left.has(whole)) left.set(whole, before);
    for (const [whole, file] of left) this.materialise(whole, file);
    for (const { made } of lost.filter((change) => change.made)) {
      real.rmSync(made, { recursive: true, force: true });
      for (const whole of [...this.files.keys()]) if (isBelow(made, whole)) this.files.delete(whole);
    }
    for (const [whole, file] of [...this.files].filter(([, { isSynced }]) => !isSynced)) {
      const kept = file.text.slice(0, Math.floor(random() ** 2 * (file.text.length + 1)));
      this.materialise(whole, { ...file, text: random() < 0.5 ? kept : kept.padEnd(file.text.length, '\0') });
    }
    this.syncAll();
    return lost.map(({ names, made }) => this.inTree(made ?? names[0][0]) ?? basename(made ?? names[0][0]));
  }

  close() {
    this.closeAll();
    disks.delete(this);
    real.rmSync(this.folder, { recursive: true, force: true });
  }
}
