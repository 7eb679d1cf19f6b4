// A disk, a Git and a process that can die, all in memory, around the real loop and the real ledger.
import { ledgerCalls } from '../../schemas/api/ledger-calls.ts';
import { hashOf } from '../../watcher/tree/tree.ts';

export class Crash extends Error {}

/** Counts the steps of a process down to its death, after which it can do nothing more. */
export class Fuse {
  left = Number.POSITIVE_INFINITY;

  constructor(private readonly options = { diesAfter: true }) {}

  step() {
    if (--this.left < 0) throw new Crash();
  }

  /** The same methods, with a chance to die before each, and by default after it. */
  wire(target, names) {
    const wired =
      (method) =>
      (...args) => {
        this.step();
        const result = method.apply(target, args);
        if (!this.options.diesAfter) return result;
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
  readonly kept = [];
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

  exists(path) {
    return this.files.has(path);
  }

  namesIn(folder) {
    const prefix = folder && `${folder}/`;
    const paths = this.list(folder).filter(([path]) => path.startsWith(prefix));
    return [...new Set(paths.map(([path]) => path.slice(prefix.length).split('/')[0]))];
  }

  isFolder(path) {
    return !this.exists(path) && this.list(path).length > 0;
  }

  /** A kept version is a file outside the workspace, which people leave alone. */
  keepAside(path, bytes) {
    return `${this.kept.push([path, bytes.toString()])}`;
  }

  excludes = () => false;
  rulesSignature = () => '';
  mayBeFiltered = () => false;
  otherRepositories = () => [];
  foldersEntered = () => [];
  stillKeeps = () => true;
  forgetIgnoreRules() {}
  requireWritable() {}
  sweep() {}
  sync() {}
}

/** One branch whose index always equals HEAD. */
export class Git {
  readonly commits = [new Map()];
  head = this.commits[0];
  isBusy = false;
  private moves = 0;

  private lastMove = { at: 0, by: 'gradline' };

  constructor(
    private readonly disk,
    private readonly clock,
  ) {}

  private moved(by) {
    this.moves++;
    this.lastMove = { at: this.clock.ms, by };
  }

  commit(changes, by = 'commit') {
    this.head = new Map([...this.head, ...changes].filter(([, text]) => text !== undefined));
    this.commits.push(this.head);
    this.moved(by);
  }

  checkOut(commit) {
    for (const path of this.head.keys()) if (!commit.has(path)) this.disk.remove(path);
    for (const [path, text] of commit) if (this.disk.text(path) !== text) this.disk.save(path, text);
    this.head = commit;
    this.moved('other');
  }

  /** What an offer would change. As in a real commit, a file that was saved since the guard approved it is left out. */
  changesIn({ files, paths, deletions }) {
    const isIntact = ({ path, hash }) => this.disk.files.has(path) && hashOf(this.disk.read(path)) === hash;
    const saved = files.filter(isIntact).map(({ path }) => [path, this.disk.text(path)]);
    const unoffered = [...this.head.keys()].filter(
      (path) => (paths?.includes(path) ?? true) && !files.some((file) => file.path === path),
    );
    return {
      changes: new Map([
        ...saved.filter(([path, text]) => this.head.get(path) !== text),
        ...deletions(unoffered).map((path) => [path, undefined]),
      ]),
      isOvertaken: saved.length < files.length,
    };
  }

  async busy() {
    return this.isBusy ? { kind: 'operation', cause: 'a merge is under way' } : undefined;
  }

  locked = async () => new Map();
  ruleTexts = () => ({});
  successorsOf = async () => [];
  isStillIdle = () => !this.isBusy;
  branch = () => 'refs/heads/main';
  lastHeadMove = () => this.lastMove;
  signature = () => this.indexSignature();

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

  async knows(path, text) {
    return this.head.get(path) === text.toString();
  }
}

/** The ledger's calls with no HTTP in between, which would only slow the simulation. */
export function directClient(ledger, caller) {
  const call = (name) => async (input, options) =>
    ledger[name](ledgerCalls[name].input.parse(input), { caller, ...options });
  return Object.fromEntries(Object.keys(ledgerCalls).map((name) => [name, call(name)]));
}

/** The notes' index plays no part in the guard's invariants. */
export const noIndex = {
  mark() {},
  isBehind: () => false,
  update: async () => undefined,
  writeCatalog: async () => [],
};
