// A disk, a Git and a process that can die, all in memory, around the real guard and the real ledger.
import { ledgerCalls } from '../../schemas/api/ledger-calls.ts';
import { hashOf } from '../../watcher/tree/tree.ts';

export class Crash extends Error {}

/** Counts the steps of a process down to its death, after which it can do nothing more. */
export class Fuse {
  left = Number.POSITIVE_INFINITY;

  step() {
    if (--this.left < 0) throw new Crash();
  }

  /** The same methods, with a chance to die before and after each. */
  wire(target, names) {
    const wired =
      (method) =>
      (...args) => {
        this.step();
        const result = method.apply(target, args);
        if (result instanceof Promise) return result.finally(() => this.step());
        this.step();
        return result;
      };
    return Object.fromEntries(names.map((name) => [name, wired(target[name])]));
  }
}

export class Disk {
  readonly files = new Map();
  /** The paths that have had an event since the last pass. */
  readonly touched = new Set();
  /** Called with each write that gradline is about to make. */
  beforeReplace = (_path) => undefined;
  afterReplace = (_path, _before, _after) => undefined;
  private writes = 0;

  constructor(private readonly clock) {}

  text(path) {
    return this.files.get(path)?.bytes.toString();
  }

  save(path, content) {
    this.files.set(path, { bytes: Buffer.from(content), at: ++this.clock.ms, serial: ++this.writes });
    this.touched.add(path);
  }

  remove(path) {
    this.files.delete(path);
    this.touched.add(path);
  }

  rename(from, to) {
    this.files.set(to, this.files.get(from));
    this.touched.add(to);
    this.remove(from);
  }

  list(under) {
    const paths = [...this.files.keys()].filter(
      (path) => under === '' || path === under || path.startsWith(`${under}/`),
    );
    return paths.map((path) => [path, this.stat(path)]);
  }

  stat(path) {
    const file = this.files.get(path);
    return file && { signature: String(file.serial), size: file.bytes.length, modifiedMs: file.at, changedMs: file.at };
  }

  read(path) {
    return this.files.get(path)?.bytes;
  }

  replace(path, expected, next) {
    this.beforeReplace(path);
    if (this.text(path) !== expected?.toString()) return false;
    this.save(path, next);
    this.afterReplace(path, expected?.toString(), next.toString());
    return true;
  }
}

/** One branch whose index always equals HEAD. */
export class Git {
  readonly commits = [new Map()];
  head = this.commits[0];
  isBusy = false;
  private moves = 0;

  constructor(private readonly disk) {}

  commit(changes) {
    this.head = new Map([...this.head, ...changes].filter(([, text]) => text !== undefined));
    this.commits.push(this.head);
    this.moves++;
  }

  checkOut(commit) {
    for (const path of this.head.keys()) if (!commit.has(path)) this.disk.remove(path);
    for (const [path, text] of commit) if (this.disk.text(path) !== text) this.disk.save(path, text);
    this.head = commit;
    this.moves++;
  }

  /** What the guard has approved and Git does not have yet. */
  approved(files) {
    const rows = files
      .all()
      .filter(
        ({ path, isHeld, hash }) => !isHeld && this.disk.files.has(path) && hashOf(this.disk.read(path)) === hash,
      );
    return new Map(
      rows.map(({ path }) => [path, this.disk.text(path)]).filter(([path, text]) => this.head.get(path) !== text),
    );
  }

  async busy() {
    return this.isBusy ? 'a merge is under way' : undefined;
  }

  indexSignature() {
    return String(this.moves);
  }

  async tracked(paths) {
    return new Set(paths.filter((path) => this.head.has(path)));
  }

  async delivered(paths) {
    return new Set(paths.filter((path) => this.head.has(path) && this.head.get(path) === this.disk.text(path)));
  }

  async stored(path) {
    return this.head.has(path) ? [Buffer.from(this.head.get(path))] : [];
  }
}

/** The ledger's calls with no HTTP in between, which would only slow the simulation. */
export function directClient(ledger, caller) {
  const call = (name) => async (input, options) =>
    ledger[name](ledgerCalls[name].input.parse(input), { caller, ...options });
  return Object.fromEntries(Object.keys(ledgerCalls).map((name) => [name, call(name)]));
}
