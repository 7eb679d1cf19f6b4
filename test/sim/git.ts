// A Git in memory, with one branch whose index always equals HEAD. Its commits survive a power cut.
import { mergeVersions } from '../../watcher/formats/three-way.ts';
import { exposure } from '../../watcher/git/exposure.ts';
import { alignedVersions } from '../../watcher/git/merge.ts';
import { GitIgnore } from '../../watcher/tree/gitignore.ts';
import { hashOf } from '../../watcher/tree/tree.ts';

const first = { files: new Map(), parents: [], number: 0 };
let count = 0;

function ancestorsOf(commit, found = new Set()) {
  if (!found.has(commit)) for (const parent of commit.parents) ancestorsOf(parent, found);
  return found.add(commit);
}

export class Git {
  readonly commits = [first];
  /** The texts on the snapshot ref. */
  readonly snapshots = [];
  tip = first;
  isBusy = false;
  /** Called with what gradline is about to commit, and the words that it gives for it. */
  beforeCommit = async (_changes, _message) => undefined;
  private moves = 0;
  private lastMove = { at: 0, by: 'gradline' };

  constructor(
    private readonly disk,
    private readonly clock,
    private readonly rules,
  ) {}

  get head() {
    return this.tip.files;
  }

  private moveTo(commit, by) {
    this.tip = commit;
    this.moves++;
    this.lastMove = { at: this.clock.ms, by };
  }

  commit(changes, by = 'commit', merged = []) {
    const files = new Map([...new Map([...this.head, ...changes])].filter(([, text]) => text !== undefined));
    this.commits.push({ files, parents: [this.tip, ...merged], number: ++count });
    this.moveTo(this.commits.at(-1), by);
  }

  checkOut(commit) {
    for (const path of this.head.keys())
      if (!commit.files.has(path) && path !== 'gradline.yaml') this.disk.remove(path);
    for (const [path, text] of commit.files) if (this.disk.text(path) !== text) this.disk.save(path, text);
    this.moveTo(commit, 'other');
  }

  /** With the merge driver, which a clone gets when it joins. */
  private merge(versions) {
    return mergeVersions(...(alignedVersions(versions, this.rules) ?? versions));
  }

  /** Merges line by line, and takes their side of a conflict. Like Git, it refuses to touch a file that is dirty. */
  pull({ tip: theirs }) {
    const ours = ancestorsOf(this.tip);
    if (ours.has(theirs)) return;
    const [base] = [...ancestorsOf(theirs)].filter((one) => ours.has(one)).sort((a, b) => b.number - a.number);
    const changes = new Map();
    for (const path of new Set([...base.files.keys(), ...theirs.files.keys()])) {
      const versions = [base, this.tip, theirs].map(({ files }) => files.get(path));
      const merged = versions.every(Boolean) && this.merge(versions.map((text) => Buffer.from(text)));
      if (versions[0] !== versions[2]) changes.set(path, merged ? String(merged) : versions[2]);
    }
    if ([...changes.keys()].some((path) => this.disk.text(path) !== this.head.get(path))) return;
    for (const [path, text] of changes) if (this.disk.text(path) !== text) this.disk.save(path, text);
    this.commit(changes, 'other', [theirs]);
  }

  readonly witness = {
    busy: async () => (this.isBusy ? { kind: 'operation', cause: 'a merge is under way' } : undefined),
    isStillIdle: () => !this.isBusy,
    indexSignature: () => String(this.moves),
    signature: () => String(this.moves),
    branch: () => 'refs/heads/main',
    lastHeadMove: () => this.lastMove,
    leftOut: async () => ({ files: [], submodules: [] }),
    tracked: async (paths) => new Set(paths.filter((path) => this.head.has(path))),
    staged: async () => [],
    successorsOf: async () => [],
    delivered: async (paths) =>
      new Set(paths.filter((path) => this.head.has(path) && this.head.get(path) === this.disk.text(path))),
    locked: async () => new Map(),
    requireKeptPrivate: async ({ from, to }) => {
      const rules = new GitIgnore(this.disk.root, []);
      if (this.disk.text(from) !== undefined && rules.ignores(from, false))
        throw exposure(from, to, 'ignores', 'move it yourself');
    },
    ruleTexts: () => ({}),
    stored: async (path) => (this.head.has(path) ? [Buffer.from(this.head.get(path))] : []),
    knows: async (path, text) => this.commits.some(({ files }) => files.get(path) === String(text)),
  };

  readonly scribe = {
    recover: async () => undefined,
    close: async () => undefined,
    /** As in a real commit, a file that was saved since the guard approved it is left out. */
    commit: async (ref, { files, paths, deletions, describe, headline }) => {
      const { disk, head } = this;
      const saved = files.filter(
        ({ path, hash }) => disk.text(path) !== undefined && hashOf(Buffer.from(disk.text(path))) === hash,
      );
      const unoffered = [...head.keys()].filter(
        (path) => (paths?.includes(path) ?? true) && !files.some((file) => file.path === path),
      );
      const changes = new Map([
        ...saved.map(({ path }) => [path, disk.text(path)]).filter(([path, text]) => head.get(path) !== text),
        ...deletions(unoffered).map((path) => [path, undefined]),
      ]);
      const result = { staged: [], withheld: new Map(), converted: [], isOvertaken: saved.length < files.length };
      if (changes.size === 0) return result;
      await this.beforeCommit(changes, JSON.stringify([headline, [...changes.keys()].map(describe)]));
      if (ref) this.commit(changes, 'gradline');
      else this.snapshots.push(...changes.values());
      return { ...result, commit: { ref, paths: [...changes.keys()] } };
    },
  };
}
