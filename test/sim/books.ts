// What was typed, asked and acknowledged, and the invariants that are held against it as things happen.
// A message starts with the number of its invariant in docs/guarantees.md.
import assert from 'node:assert/strict';
import { directClient } from './ledger.ts';
import { settleMs } from './template.ts';
import { field, isCatalog, isJob, piecesIn, shows } from './texts.ts';

const ownLine = /^(status|owner|priority|due|do|ledger_\w+):.*\r?\n|^(- )?Added \d+\.?\r?\n|(?<=\[\[)[^\]]*/gm;
const governed = ['status', 'owner', 'priority', 'due'];

export class Books {
  /** Operations on tasks that were answered, and those whose caller never heard. */
  readonly acknowledged = [];
  readonly doubtful = [];
  readonly steps = { acknowledged: 0, doubtful: 0 };
  readonly effects = new Set();
  /** The records that `new` said it had made, by title. */
  readonly made = new Map();
  /** The pieces of each proposal, by its goal. */
  readonly proposed = new Map();
  /** The machine on which each proposal was said to be staged. */
  readonly staged = new Map();
  /** Pieces whose call was refused, those that it said it would write later, and all that gradline has written. */
  readonly refused = new Set();
  readonly owed = new Set();
  readonly written = new Set();
  /** Forged values that gradline took out of a file, and the dates that `do:` lines asked for. */
  readonly removed = new Set();
  readonly requested = new Set();
  /** Requests that were taken out of a file with no notice in their place. */
  readonly answered = new Set();
  /** Titles that may fairly become a second record: an unstamped file that has moved cannot be told from a new one. */
  readonly ambiguous = new Set();
  readonly archived = new Set();
  /** Each legal value that someone typed, as `revision key value`, and the dates that only Git ever brought. */
  readonly typed = new Set();
  readonly pulled = new Set();
  /** gradline's catch blocks would swallow an assertion, so the first to fail inside it is kept here. */
  breach = undefined;
  /** When the work under way began. A save after that is a race; `sync` and recovery wait for no save. */
  patientSince = undefined;
  writes = 0;
  private readonly disclosed = new Set();
  /** For each machine, the pieces that must be on its disk, and those that people have deleted there. */
  private readonly kept = new Map();
  private readonly erased = new Map();

  constructor(private readonly sim) {}

  /** Reads that nothing disturbs. */
  ledgerOf({ ledger }) {
    return directClient(ledger, { actor: 'auditor', role: 'maintainer', via: 'http' });
  }

  /** Whoever copies a private file elsewhere has published it themselves. */
  disclose(text) {
    for (const piece of piecesIn(text)) this.disclosed.add(piece);
  }

  isSecret(text) {
    return piecesIn(text).some((piece) => piece.startsWith('Secret') && !this.disclosed.has(piece));
  }

  wasRescued(piece) {
    return this.sim.machines.some(({ disk }) => piecesIn([...disk.rescued().values()].join()).includes(piece));
  }

  /** gradline has said that it is written. */
  promise(machine, piece) {
    if (!this.erased.get(machine).has(piece)) this.kept.get(machine).add(piece);
  }

  watch(machine) {
    const { disk, git } = machine;
    const [kept, erased] = [new Set(), new Set()];
    this.kept.set(machine, kept);
    this.erased.set(machine, erased);
    const ownPieces = (path, text) => piecesIn(text).filter((piece) => piece.startsWith('Margin') === isCatalog(path));
    disk.afterSave = (path, before, after) => {
      for (const piece of ownPieces(path, before).filter((one) => !piecesIn(after).includes(one))) {
        kept.delete(piece);
        erased.add(piece);
      }
      for (const piece of ownPieces(path, after)) kept.add(piece);
    };
    disk.afterWrite = (path, before, after) => this.noting(() => this.checkWrite(machine, path, before, after?.text));
    git.beforeCommit = async (changes, message) => {
      const versions = machine.ledger.store.replica?.copy ?? machine.ledger.store;
      const events = await versions.read((snapshot) => snapshot.events({ after: 0, limit: 1000 }));
      this.noting(() => this.checkCommit(machine, changes, message, events));
    };
  }

  noting(check) {
    try {
      check();
    } catch (error) {
      this.breach ??= error;
    }
  }

  private checkWrite({ git, name }, path, { text: before, savedAt } = {}, after) {
    const { sim } = this;
    this.writes++;
    sim.log.push(`  ${name} wrote ${path}${isCatalog(path) ? '' : `: ${JSON.stringify(after)}`}`);
    assert(!git.isBusy, `7: wrote ${path} while Git was busy`);
    const isHasty = savedAt <= this.patientSince && sim.clock.ms < savedAt + settleMs;
    assert(!isHasty, `3: wrote ${path} while it was being edited`);
    if (isCatalog(path)) return;
    const added = piecesIn(after).filter((piece) => piece.startsWith('Added'));
    for (const piece of added) this.written.add(piece);
    assert.equal(new Set(added).size, added.length, `2: one call was carried out twice in ${path}`);
    if (before === undefined || after === undefined) return;
    assert(!before.includes('\r\n') || !/(?<!\r)\n/.test(after), `4: changed the line ends of ${path}`);
    if (isJob(path) || path.startsWith('memory/')) return;
    assert.equal(
      after.replace(ownLine, ''),
      before.replace(ownLine, ''),
      `4: changed bytes of ${path} that are not its own`,
    );
    const day = /^do: set due=(.*)$/m.exec(before)?.[1];
    if (day && !after.includes(`due=${day}`)) this.answered.add(day);
    // What Git brought is kept by Git.
    if (before === git.head.get(path)) return;
    for (const [line, value] of before.matchAll(/^\w+: (forged\d+|4\d+-01-01)$/gm))
      if (!after.includes(line)) this.removed.add(value);
  }

  private checkCommit({ git, workspace, name }, changes, message, events) {
    // No watcher sees a file go that Git ignores, so its deletion may be left to `sync`.
    if ([...changes.keys()].some((path) => !workspace.tree.excludes(path, false))) this.writes++;
    this.sim.log.push(
      `  ${name} committed ${[...changes].map(([path, text]) => (text === undefined ? `-${path}` : path))}`,
    );
    assert(!git.isBusy, '7: committed while Git was busy');
    assert(!this.isSecret([message, ...changes.values()].join()), '8: committed what Git ignores');
    for (const [path, text] of changes) {
      const id = workspace.state.bindings.idAt(path);
      if (!id || text === undefined) continue;
      assert(!isJob(path) || !text.includes('Status**: forged'), `1: committed a forged status in ${path}`);
      if (isJob(path)) continue;
      // A revision that the ledger never made is left as the user committed it, also under a new name.
      const isAsCommitted =
        field(text, 'ledger_rev') === '900' &&
        [...git.head.values()].some((old) =>
          [...governed, 'ledger_id', 'ledger_rev'].every((key) => field(text, key) === field(old, key)),
        );
      assert(
        isAsCommitted || events.some(({ record, rev, after }) => record === id && rev && shows(text, after)),
        `1: committed values that ${id} never had, in ${path}: ${text}`,
      );
      assert.equal(field(text, 'do'), undefined, `1: committed a request in ${path}`);
    }
  }

  /** After any work of gradline's, any crash and any power cut. */
  checkKept(machine) {
    if (this.breach) throw this.breach;
    const { disk, git } = machine;
    const texts = [
      ...disk
        .paths()
        .filter((path) => !isCatalog(path))
        .map((path) => disk.text(path)),
      ...disk.rescued().values(),
    ];
    const present = new Set(piecesIn(texts.join()));
    const margins = () =>
      [
        disk
          .paths()
          .filter(isCatalog)
          .map((path) => disk.text(path)),
        git.snapshots,
        git.commits.map(({ files }) => [...files.values()]),
      ].join();
    for (const piece of this.kept.get(machine)) {
      if (present.has(piece) || (piece.startsWith('Margin') && piecesIn(margins()).includes(piece))) continue;
      assert.fail(
        piece.startsWith('Added') ? `2: ${piece} was acknowledged and is gone` : `3: ${piece} was typed and is lost`,
      );
    }
  }
}
