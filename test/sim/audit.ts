// The invariants that are checked at the end of a run, when all has come to rest.
import assert from 'node:assert/strict';
import { jobStateOf } from '../../schemas/builtin/job/state.ts';
import { field, isCatalog, isJob, shows } from './texts.ts';

/** What came from an edit was typed by someone, on the very revision that it changed. */
function checkEdits({ books, takesEdits }, edits) {
  assert(takesEdits || edits.length === 0, '1: an edit was sent, although the rules refuse it');
  for (const { op, before, after, args, actor } of edits) {
    assert.equal(actor, 'kim');
    assert(!books.pulled.has(args.due), `1: sent ${args.due}, which Git delivered`);
    // The steps of one edit follow each other.
    const bases = [0, 1, 2]
      .map((back) => before.rev - back)
      .filter((rev, back) => back === 0 || edits.some((one) => one.record === after.id && one.rev === rev + 1));
    const wanted =
      op === 'set' ? [`due ${args.due}`] : [`status ${after.status}`, ...(op === 'claim' ? ['status done'] : [])];
    const isTyped = bases.some((rev) => wanted.some((value) => books.typed.has(`${rev} ${value}`)));
    assert(isTyped || !/^(due 4|status)/.test(wanted[0]), `1: nobody typed ${wanted[0]} on revision ${before.rev}`);
  }
}

function checkRequests({ books }, revisions) {
  for (const { op, after } of revisions.filter(({ args }) => !args?.ledger_edit))
    assert(
      op === 'set' ? books.requested.has(after.fields.due) : ['claim', 'complete'].includes(op),
      `1: nobody asked for ${op}`,
    );
  const days = revisions
    .filter(({ op, args }) => op === 'set' && args.due)
    .map(({ record, before, args }) => `${record} ${args.due} ${before.rev}`);
  assert.equal(new Set(days).size, days.length, '1: a request ran twice');
  for (const day of books.answered) assert(days.join().includes(day), `3: the request for ${day} vanished`);
}

/** The ledger has all that it acknowledged, and besides that only what went unanswered. */
function checkOperations({ books }, revisions) {
  const left = new Set(revisions);
  for (const { id, rev, op, fence } of books.acknowledged) {
    const event = revisions.find((one) => one.record === id && one.rev === rev && one.op === op);
    assert(left.delete(event), `2: ${op} on ${id} was acknowledged and is not in the ledger`);
    assert(!fence || event.before.claim?.fence === fence, `1: the token of a claim that had ended was taken for ${id}`);
  }
  const doubtful = books.doubtful.toSorted((a, b) => Number(!a.id) - Number(!b.id));
  for (const { record, op } of left) {
    const at = doubtful.findIndex((one) => one.op === op && (one.id ?? record) === record);
    assert(doubtful.splice(at, at < 0 ? 0 : 1).length > 0, `1: nobody asked for ${op} on ${record}`);
  }
}

function checkChanges({ books }, records) {
  for (const [title, id] of books.made)
    assert(
      records.some((record) => record.id === id),
      `2: ${title} was made and is gone`,
    );
  for (const piece of books.owed)
    assert(books.written.has(piece) || books.wasRescued(piece), `2: ${piece} was never written`);
  for (const piece of books.refused)
    assert(!books.written.has(piece), `2: ${piece} was refused, and written all the same`);
  for (const [goal, pieces] of books.proposed) {
    const isAccepted = records.some(({ title, status }) => title === goal && status === 'accepted');
    // An interrupted change that the ledger then refuses has its text kept aside, outside the workspace.
    for (const piece of pieces)
      assert.equal(
        books.written.has(piece) || (isAccepted && books.wasRescued(piece)),
        isAccepted,
        `2: ${goal} has landed in part: ${piece}`,
      );
  }
  const archived = records.filter(({ id }) => books.archived.has(id)).map(({ title }) => title);
  const titles = records.map(({ title }) => title).filter((title) => /^[TP]\d/.test(title));
  const twice = titles.filter(
    (title, at) => titles.indexOf(title) < at && !books.ambiguous.has(title) && !archived.includes(title),
  );
  assert.deepEqual(twice, [], '2: one file or one call became two records');
  const { acknowledged, doubtful } = books.steps;
  const job = records.find(({ type }) => type === 'job');
  const counted = new Map(job && jobStateOf(job).counters).get('letters') ?? 0;
  assert(
    counted >= acknowledged && counted <= acknowledged + doubtful,
    `2: ${counted} steps were counted, of ${acknowledged}`,
  );
}

/** Every record is shown by its file, every file is committed, and what is not has a notice. */
function checkFiles({ disk, git, workspace }, records) {
  const { notices } = workspace.state;
  const noticed = (path) => workspace.notices().some((notice) => notice.path === path);
  // Where Git ignores files, only those that a record has are looked at.
  const isSeen = (path) => !workspace.tree.excludes(path, false) || workspace.state.bindings.idAt(path);
  const texts = disk
    .paths()
    .filter((path) => path.endsWith('.md') && isSeen(path))
    .map((path) => [path, disk.text(path)]);
  for (const record of records.filter(({ type }) => type === 'task')) {
    const originals = texts.filter(
      ([path, text]) => field(text, 'ledger_id') === record.id && notices.get('file', path)?.code !== 'duplicate_id',
    );
    assert(originals.length <= 1, `5: ${record.id} has two files`);
    for (const [path, text] of originals) {
      if (field(text, 'ledger_rev') === '900' && notices.get('file', path)?.code === 'unknown_revision') continue;
      const isCurrent = shows(text, record) && field(text, 'ledger_rev') === String(record.rev) && !field(text, 'do');
      assert(isCurrent, `1: ${path} does not show ${JSON.stringify(record)}: ${text}`);
    }
    assert(
      originals.length === 1 || record.archived || notices.get('missing', record.id),
      `5: ${record.id} has no file and no notice`,
    );
  }
  for (const [path, text] of texts.filter(([one]) => !noticed(one) && !workspace.tree.excludes(one, false))) {
    const isWaiting = path.startsWith('tasks/') && field(text, 'status') !== 'draft' && !field(text, 'ledger_id');
    assert(!isWaiting, `5: ${path} neither graduated nor says why`);
    assert(!isJob(path) || !text.includes('Status**: forged'), `1: ${path} shows a forged status`);
    assert.equal(git.head.get(path), text, `5: ${path} is neither committed nor says why`);
  }
  for (const keptAt of disk.rescued().keys()) assert(notices.get('rescue', keptAt), `5: nothing tells of ${keptAt}`);
}

async function checkRest({ books, random }, machine) {
  const { writes } = books;
  const { seq } = await machine.ledger.head();
  const catalog = () =>
    machine.disk
      .paths()
      .filter(isCatalog)
      .map((path) => machine.disk.text(path));
  const before = catalog();
  const name = random() < 0.3 ? 'reindex' : 'sync';
  await machine.call(name, {}, { caller: { actor: 'kim', role: 'worker', via: 'http' } });
  assert.deepEqual(catalog(), before, '6: the catalog is not what a new index makes');
  assert.deepEqual(
    [books.writes, (await machine.ledger.head()).seq],
    [writes, seq],
    `6: ${name} wrote in an unchanged workspace`,
  );
  const { journal } = machine.loop.parts;
  assert.deepEqual([journal.entry(), journal.owed()], [undefined, []], '2: a change is left unfinished');
}

export async function audit(sim) {
  const { books, machines } = sim;
  for (const machine of machines) await checkRest(sim, machine);
  const api = books.ledgerOf(machines[0]);
  assert.deepEqual((await api.verify({})).problems, []);
  const events = (await api.listEvents({ limit: 1000 })).items;
  const records = [...new Map(events.filter(({ rev }) => rev).map(({ after }) => [after.id, after])).values()];
  const revisions = events.filter(({ rev, after }) => rev > 1 && after.type === 'task');
  const fromFiles = revisions.filter(({ via }) => via === 'file');
  const edits = fromFiles.filter(({ args }) => args?.ledger_edit);
  checkOperations(
    sim,
    revisions.filter(({ via }) => via === 'http'),
  );
  checkRequests(sim, fromFiles);
  checkEdits(sim, edits);
  checkChanges(sim, records);
  assert.doesNotMatch(JSON.stringify(records), /forged/, '1: the ledger took a forged value');
  const kept = JSON.stringify(events.map(({ after }) => after));
  for (const value of books.removed) assert(kept.includes(`"${value}"`), `3: ${value} was taken out and not kept`);
  for (const machine of machines) checkFiles(machine, records);
  for (const [id, machine] of books.staged)
    await assert.doesNotReject(books.ledgerOf(machine).getStaging({ id }), `2: what ${id} staged is gone`);
  sim.count('edits sent', edits.length);
  sim.count('proposals accepted', records.filter(({ status }) => status === 'accepted').length);
  sim.count('side effects', books.effects.size);
}
