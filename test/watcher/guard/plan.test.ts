// The planner, called directly. Each case gives what the ledger and the work tree know, one file, and the whole plan.

import { describe, expect, it, onTestFinished } from 'vitest';
import { Problem } from '../../../schemas/model/problem.ts';
import { frontmatter } from '../../../watcher/formats/frontmatter.ts';
import { Observer } from '../../../watcher/guard/observe.ts';
import { planFile } from '../../../watcher/guard/plan/plan.ts';
import { viewOf } from '../../../watcher/guard/plan/view.ts';
import { parseConfig } from '../../../watcher/place/config.ts';
import { TreeState } from '../../../watcher/state/state.ts';
import { Scope } from '../../../watcher/tree/scope.ts';
import { openLedger, template, templateText } from '../../support/ledger.ts';
import { MemoryTree } from '../../support/memory-tree.ts';
import { takingEdits } from '../../support/space.ts';

const home = 'tasks/a.md';
const md = (...lines) => `---\n${['title: A', ...lines].join('\n')}\n---\nProse.\n`;
/** The file of the record `ID`, as written over one of its revisions. */
const at = (rev, ...lines) => md(...lines, 'ledger_id: ID', `ledger_rev: ${rev}`);
const pending = at(1, 'status: pending');
const running = at(2, 'status: running', 'owner: bot');
const claim = ['claim', { lease: 'none' }];
const keyed = parseConfig(templateText.replace('    owner: owner', '$&\n    key: code')).rules;

/**
 * `history` is the operations on the record `ID` since it graduated at `home`; with null there is no such record.
 * `other` graduates a second record, `OTHER`. `was` is the file as the guard last left it; with null this work tree has
 * never seen it. `lost` is what the ledger had before it was restored. `told` is what the planner has asked and been told.
 * `inGit` is the file as Git has it.
 */
async function plan(given) {
  const { history = [], other, fields, lost, rules = template.rules, path = home, text, files = {} } = given;
  const { was = history && pending, notices = [], graduating, view = {} } = given;
  const told = { isCaughtUp: true, ...given.told };
  const clock = { ms: 0 };
  const state = await TreeState.scratch();
  onTestFinished(() => state.db.close());
  const ids = {};
  for (const ops of lost ? [lost, history] : [history]) {
    let draws = 0;
    const { api, ledger } = await openLedger({ rules, random: () => (draws++ % 31) / 32 });
    const graduate = async (where, title, more) =>
      (await api.graduate({ type: 'task', path: where, title, fields: { status: 'pending', ...more } })).id;
    if (other) ids.OTHER = await graduate(other, 'Other');
    if (ops) ids.ID = await graduate(home, 'A', fields ?? (other && { depends_on: [ids.OTHER] }));
    for (const [op, args] of ops ?? []) await api.operate({ id: ids.ID, op, args });
    await state.mirror.pull(api);
    await ledger.close();
  }
  const filled = (content) =>
    typeof content === 'string' ? content.replace(/\b(ID|OTHER)\b/g, (name) => ids[name]) : content;
  if (was) state.bindings.bind({ id: ids.ID, path: home, title: 'A' }, Buffer.from(filled(was)));
  if (given.isCaughtUp) state.mirror.caughtUp(state.mirror.record(ids.ID));
  if (given.inGit) told.stored = [frontmatter.read(filled(given.inGit))];
  const disk = new MemoryTree(clock);
  for (const [name, content] of Object.entries({ ...files, [path]: text })) disk.save(name, filled(content));
  const scope = new Scope(template.settings, rules);
  const observer = new Observer(disk, state, scope, { now: () => clock.ms });
  await observer.scan(['']);
  const file = { ...observer.look(path), ...told };
  if (graduating) state.bindings.noteGraduating(graduating, file.hash);
  const seen = { ...viewOf(scope, state.mirror, state), ...view, commanded: ids[view.commanded] };
  // An earlier plan's notice stands, as after a pass.
  for (const name of notices) {
    const { finding, shown } = planFile(observer.look(name), seen);
    state.notices.set('file', name, finding, { shown });
  }
  for (const [name, content] of Object.entries(given.thenSaved ?? {})) disk.save(name, filled(content));
  await observer.scan(['']);
  const result = planFile({ ...observer.look(path), ...told }, seen);
  const named = (value) =>
    JSON.parse(Object.entries(ids).reduce((json, [name, id]) => json.replaceAll(id, name), JSON.stringify(value)));
  return { summary: named(summaryOf(result)), message: named(result.finding?.message ?? '') };
}

/** All that a plan has anyone do, without its wording. */
function summaryOf(result) {
  if (result.step === 'wait' || result.step === 'catch_up') return result.step;
  if (result.step === 'ask_git') return { askGit: result.about };
  if (result.step === 'ask_ledger') return { askLedger: result.command };
  const patch = [...(result.patch ?? [])].map(([key, value]) => [key, key === 'ledger_notice' && value ? '…' : value]);
  const members = {
    record: result.binding?.record.id,
    write: patch.length > 0 && Object.fromEntries(patch),
    notice: (result.finding ?? result.standing)?.code,
    refuse: result.tell?.find(({ command }) => command.kind === 'refuse')?.command.typed,
    locate: result.tell?.find(({ command }) => command.kind === 'locate')?.command,
    waitsFor: result.waitsFor?.length && result.waitsFor,
    outcome: result.outcome,
    isHeld: result.isHeld,
    isLeftStale: result.isLeftStale,
    isInterim: result.isInterim,
  };
  return Object.fromEntries(Object.entries(members).filter(([, value]) => value));
}

const untouched = { record: 'ID' };
const refreshed = (write) => ({ record: 'ID', write, outcome: 'refreshed' });
const refused = (refuse, write) => ({
  record: 'ID',
  write: { ...write, ledger_notice: '…' },
  notice: 'direct_edit',
  refuse,
  outcome: 'rejected',
});
const explained = (notice, more) => ({ write: { ledger_notice: '…' }, notice, outcome: 'rejected', ...more });
const requestRefused = (write) => ({
  ...explained('refused_request'),
  record: 'ID',
  write: { ...write, ledger_notice: '…', do: null },
});
const graduates = (path, more, distinct_from = []) => ({
  askLedger: {
    kind: 'graduate',
    type: 'task',
    path,
    title: 'A',
    fields: {
      status: 'pending',
      ...Object.fromEntries(Object.keys(template.rules.types.task.fields).map((name) => [name, null])),
      ...more,
    },
    distinct_from,
  },
});
const stamp = { ledger_id: 'ID', ledger_rev: 1 };
const toRunning = { status: 'running', owner: 'bot', ledger_rev: 2 };
const typedHere = { isDelivered: false, isRequestDelivered: false, stored: [] };
const outdated = new Problem('stale_revision', 'It has changed.', 'Look.');
const foreign = at(3, 'status: done');
const leftUnknown = { record: 'ID', notice: 'unknown_revision', isLeftStale: true };

const editing = {
  rules: parseConfig(takingEdits(templateText)).rules,
  text: at(1, 'status: running'),
  view: { takesEdits: true, actor: () => 'kim' },
};
const ownEdit = { stored: [], isKnownToGit: false };
const putBack = refused({ status: 'running' }, { status: 'pending' });

const cases = {
  'edits as requests': [
    ['Git is asked whether it has the edit', editing, { askGit: 'stored' }],
    ['and whether it has the file anywhere', { ...editing, told: { stored: [] } }, { askGit: 'isKnownToGit' }],
    ['if so it is put back', { ...editing, told: { ...ownEdit, isKnownToGit: true } }, putBack, /came with a commit/],
    [
      'if not it is sent, pinned to its revision',
      { ...editing, told: ownEdit },
      { askLedger: { kind: 'request', id: 'ID', if_rev: 1, steps: [{ op: 'claim', args: {} }], edited: ['status'] } },
    ],
    [
      'it waits while the ledger is away',
      { ...editing, told: ownEdit, view: { ...editing.view, isOnline: false } },
      'wait',
    ],
    [
      "the ledger's refusal is its notice",
      { ...editing, told: { answers: { request: outdated } } },
      putBack,
      /asks for claim. It has changed/,
    ],
    ['where nobody saved it, as in a commit, it is no request', { ...editing, view: {} }, putBack, /^The ledger owns/],
    [
      'on an outdated revision it is not sent',
      { ...editing, history: [['set', { priority: 'low' }]] },
      refused({ status: 'running' }, { status: 'pending', priority: 'low', ledger_rev: 2 }),
      /made on revision 1/,
    ],
  ],
  'a file that came before its event': [
    [
      'an unknown revision is not judged until the ledger is asked',
      { text: running, told: { isCaughtUp: false } },
      'catch_up',
    ],
    [
      'nor is an unknown record',
      { path: 'tasks/b.md', text: pending.replace('ID', 'task-00000000'), told: { isCaughtUp: false } },
      'catch_up',
    ],
    ['a known revision needs no question', { text: pending, told: { isCaughtUp: false } }, untouched],
  ],
  'crossing the line': [
    ['a note is nobody’s business', { history: null, path: 'raw/a.md', text: md('status: done') }, {}],
    ['a draft stays as it is', { history: null, text: md('status: draft') }, {}],
    ['a file in an entry state is sent to the ledger', { history: null, text: md('status: pending') }, graduates(home)],
    [
      'it waits while the ledger is away',
      { history: null, text: md('status: pending'), view: { isOnline: false } },
      'wait',
    ],
    [
      'a misspelt state makes no record, and the notice names the nearest and the entry states',
      { history: null, text: md('status: runing') },
      explained('invalid_value'),
      /Did you mean running\?.*Only pending enters/,
    ],
    [
      'a state that is no entry makes no record',
      { history: null, text: md('status: done') },
      explained('invalid_value'),
      /Only pending enters/,
    ],
    [
      'the ledger’s own refusal is shown like any other',
      {
        history: null,
        text: md('status: pending'),
        told: { answers: { graduate: new Problem('already_exists', 'Taken.', 'Change it.') } },
      },
      explained('invalid_value'),
      /Taken\./,
    ],
    [
      'a notice that its reader deleted is not written again for the same text',
      { history: null, text: md('status: done'), notices: [home] },
      { notice: 'invalid_value' },
    ],
    [
      'but it is for other text',
      {
        history: null,
        text: md('status: done'),
        notices: [home],
        thenSaved: { [home]: md('status: done', 'tags: x') },
      },
      { write: { ledger_notice: '…' }, notice: 'invalid_value' },
    ],
    [
      'a draft that is put right loses its notice',
      { history: null, text: md('status: draft', 'ledger_notice: Not graduated.') },
      { write: { ledger_notice: null } },
    ],
    [
      'where commits do not reach the branch, no notice is written into what Git delivered',
      { history: null, text: md('status: done'), view: { sparesDelivered: true }, told: { isDelivered: true } },
      { notice: 'invalid_value', outcome: 'rejected' },
    ],
    ['a file that has just graduated is stamped', { text: md('status: pending'), was: null }, refreshed(stamp)],
  ],
  'edits of a record’s file': [
    ['new prose needs nothing', { text: `${pending}More.\n` }, untouched],
    ['another spelling of the same value is no edit', { text: at(1, 'Status: "Pending" # soon') }, untouched],
    [
      'another legal status is put back, audited, and the notice says how to ask',
      { text: at(1, 'status: running') },
      refused({ status: 'running' }, { status: 'pending' }),
      /`do: claim`/,
    ],
    [
      'a status that takes several operations is offered as one line',
      { text: at(1, 'status: done') },
      refused({ status: 'done' }, { status: 'pending' }),
      /add the line `do: claim; complete`\.$/,
    ],
    [
      'unless one of them waits for an approval',
      { history: [claim, ['complete']], text: at(3, 'status: running') },
      refused({ status: 'running' }, { status: 'done' }),
      /`do: reopen`, and after that `do: claim`/,
    ],
    [
      'so is one that is not legal',
      { text: at(1, 'status: runing') },
      refused({ status: 'runing' }, { status: 'pending' }),
    ],
    ['a governed key that is deleted comes back', { text: at(1) }, refused({ status: null }, { status: 'pending' })],
    [
      'one that is added goes again, with no default in its place',
      { text: at(1, 'status: pending', 'priority: high') },
      refused({ priority: 'high' }, { priority: null }),
    ],
    [
      'with the whole frontmatter gone, Git is asked whether it brought that',
      { text: 'Prose.\n' },
      { askGit: 'isDelivered' },
    ],
    [
      'if not, it is a direct edit',
      { text: '---\ntitle: A\n---\n', told: typedHere },
      refused({ status: null }, { status: 'pending', ...stamp }),
    ],
    [
      'if so, it is only the draft from before graduation',
      { text: md('status: draft'), told: { isDelivered: true } },
      refreshed({ status: 'pending', ...stamp }),
    ],
    [
      'the notice of a refusal stays in the file',
      { text: at(1, 'status: pending', 'ledger_notice: No.') },
      { record: 'ID', notice: 'direct_edit' },
    ],
    [
      'until the next revision',
      { history: [claim], text: at(1, 'status: pending', 'ledger_notice: No.') },
      refreshed({ ...toRunning, ledger_notice: null }),
    ],
  ],
  'old buffers and lost stamps': [
    [
      'an old buffer is refreshed, and not refused',
      { history: [claim], text: `${pending}More.\n` },
      refreshed(toRunning),
    ],
    [
      'an edit in an old buffer is refused, and the rest refreshed',
      { history: [claim], text: at(1, 'status: pending', 'priority: low') },
      refused({ priority: 'low' }, { ...toRunning, priority: null }),
    ],
    [
      'a value typed just as the ledger has it now is no edit',
      { history: [['set', { priority: 'high' }]], text: at(1, 'status: pending', 'priority: high') },
      refreshed({ ledger_rev: 2 }),
    ],
    [
      'two agents’ changes of different fields both show',
      {
        history: [
          ['set', { priority: 'high' }],
          ['set', { due: '2026-12-25' }],
        ],
        text: pending,
      },
      refreshed({ priority: 'high', due: '2026-12-25', ledger_rev: 3 }),
    ],
    [
      'with no stamp and the values of an earlier revision, it is stamped again',
      { history: [claim], text: md('status: pending') },
      refreshed({ ...toRunning, ledger_id: 'ID' }),
    ],
    [
      'with no stamp and values that it never had, it is refused',
      { text: md('status: done') },
      refused({ status: 'done' }, { status: 'pending', ...stamp }),
    ],
    [
      'with no stamp at another path, its key finds the record',
      { rules: keyed, fields: { code: 'K-1' }, path: 'tasks/b.md', text: md('status: pending', 'code: K-1') },
      { ...refreshed(stamp), locate: { kind: 'locate', id: 'ID', path: 'tasks/b.md', title: 'A' } },
    ],
    [
      'an old version that Git delivered is left where commits do not reach the branch',
      {
        history: [claim],
        isCaughtUp: true,
        text: pending,
        view: { sparesDelivered: true },
        told: { isDelivered: true },
      },
      { record: 'ID', notice: 'stale_file', isLeftStale: true },
    ],
    [
      'unless the record has changed since the file was last dealt with',
      { history: [claim], text: pending, view: { sparesDelivered: true } },
      refreshed(toRunning),
    ],
  ],
  'do: lines': [
    [
      'Git is asked whether it delivered the line',
      { text: at(1, 'status: pending', 'do: claim') },
      { askGit: 'isRequestDelivered' },
    ],
    [
      'one that was typed here is sent, for the revision that it was typed on',
      { text: at(1, 'status: pending', 'do: claim'), told: typedHere },
      { askLedger: { kind: 'operate', id: 'ID', op: 'claim', args: {}, if_rev: 1 } },
    ],
    [
      'it waits in its file while the ledger is away',
      { text: at(1, 'status: pending', 'do: claim'), told: typedHere, view: { isOnline: false } },
      'wait',
    ],
    [
      'once it has run, the file shows the result and loses the line',
      {
        history: [claim],
        text: at(1, 'status: pending', 'do: claim'),
        told: { ...typedHere, answers: { operate: 'accepted' } },
      },
      { record: 'ID', write: { ...toRunning, do: null } },
    ],
    [
      'saved a second time from the old buffer, it is refused as a repeat',
      {
        history: [claim],
        was: running,
        text: at(1, 'status: pending', 'do: claim'),
        told: { ...typedHere, answers: { operate: outdated } },
      },
      requestRefused(toRunning),
      /refused as a repeat/,
    ],
    [
      'so is a list',
      {
        history: [claim, ['complete']],
        was: at(3, 'status: done'),
        text: at(1, 'status: pending', 'do: claim; complete'),
        told: { ...typedHere, answers: { request: outdated } },
      },
      requestRefused({ status: 'done', ledger_rev: 3 }),
      /refused as a repeat/,
    ],
    [
      'one that waited while someone else did the same is told who',
      {
        history: [claim],
        text: at(1, 'status: pending', 'do: claim'),
        told: { ...typedHere, answers: { operate: outdated } },
      },
      requestRefused(toRunning),
      /“claim” was refused\. Meanwhile bot ran claim, and it is now running, held by bot\./,
    ],
    [
      'also if a pull has since put the newer stamp around it',
      {
        history: [claim],
        text: running.replace('owner', 'do: claim\nowner'),
        told: { ...typedHere, answers: { operate: new Problem('illegal_transition', 'It is running.', 'Wait.') } },
      },
      requestRefused({}),
      /Meanwhile bot ran claim/,
    ],
    [
      'a list is sent as one command',
      { text: at(1, 'status: pending', 'do: claim; fail reason="a; b"'), told: typedHere },
      {
        askLedger: {
          kind: 'request',
          id: 'ID',
          if_rev: 1,
          steps: [
            { op: 'claim', args: {} },
            { op: 'fail', args: { reason: 'a; b' } },
          ],
        },
      },
    ],
    [
      'another request on an outdated revision is refused in the ledger’s words',
      {
        history: [claim],
        text: at(1, 'status: pending', 'do: cancel'),
        told: { ...typedHere, answers: { operate: outdated } },
      },
      requestRefused(toRunning),
      /It has changed\./,
    ],
    [
      'one that Git delivered is not run',
      { text: at(1, 'status: pending', 'do: claim'), told: { isRequestDelivered: true } },
      requestRefused({}),
      /came with a commit/,
    ],
    [
      'one with an open quote stays, and keeps its file out of Git',
      { text: at(1, 'status: pending', 'do: fail reason="no disk'), told: typedHere },
      { ...explained('refused_request'), record: 'ID', isHeld: true },
      /never closed/,
    ],
    [
      'curly quotes are quotes',
      { history: [claim], text: running.replace('owner', 'do: fail reason=“no disk”\nowner'), told: typedHere },
      { askLedger: { kind: 'operate', id: 'ID', op: 'fail', args: { reason: 'no disk' }, if_rev: 2 } },
    ],
    [
      'in a file with no stamp, the stamp comes first, so that a crash cannot run it twice',
      { text: md('status: pending', 'do: claim'), told: typedHere },
      { write: stamp, isInterim: true },
    ],
    [
      'in a draft it is not run, and keeps the file out of Git',
      { history: null, text: md('status: draft', 'do: claim') },
      explained('refused_request', { isHeld: true }),
    ],
  ],
  'one file, one record': [
    [
      'an unstamped file that was renamed after it was sent to graduate keeps that record',
      { was: null, graduating: home, path: 'tasks/b.md', text: md('status: pending') },
      { ...refreshed(stamp), locate: { kind: 'locate', id: 'ID', path: 'tasks/b.md', title: 'A' } },
    ],
    [
      'a new file at an archived record’s path is a new record',
      { history: [['archive']], text: md('status: pending') },
      graduates(home),
    ],
    [
      'a file that is moved out of its type’s folder stays the record’s, and the ledger is told',
      { path: 'raw/a.md', text: pending },
      { record: 'ID', locate: { kind: 'locate', id: 'ID', path: 'raw/a.md', title: 'A' } },
    ],
    [
      'and stays governed there',
      { path: 'raw/a.md', was: null, text: at(1, 'status: done') },
      refused({ status: 'done' }, { status: 'pending' }),
    ],
    [
      'another path in a work tree that never saw the move is no news',
      { was: null, path: 'tasks/b.md', text: pending },
      untouched,
    ],
    [
      'a new title is told',
      { text: pending.replace('title: A', 'title: B') },
      { record: 'ID', locate: { kind: 'locate', id: 'ID', path: home, title: 'B' } },
    ],
    [
      'a copy is told how to become a new record',
      { files: { [home]: pending }, path: 'tasks/0.md', text: pending },
      explained('duplicate_id'),
      /copy of tasks\/a\.md.*delete its ledger_id/,
    ],
    ['and the original keeps the record', { files: { 'tasks/0.md': pending }, text: pending }, untouched],
    [
      'even when it then loses its stamp',
      {
        files: { 'tasks/0.md': pending },
        text: pending,
        notices: ['tasks/0.md'],
        thenSaved: { [home]: md('status: pending') },
      },
      refreshed(stamp),
    ],
    [
      'a copy outside the layers is left alone',
      { files: { [home]: pending }, path: 'elsewhere/a.md', text: pending },
      {},
    ],
    [
      'an unstamped file with the key of a record that has its file is a copy',
      {
        rules: keyed,
        fields: { code: 'K-1' },
        files: { [home]: at(1, 'status: pending', 'code: K-1') },
        path: 'tasks/b.md',
        text: md('status: pending', 'code: k-1'),
      },
      explained('duplicate_id'),
      /its own code/,
    ],
  ],
  'stamps that the ledger does not know': [
    [
      'an unknown revision waits while the ledger is away',
      { text: at(2, 'status: running'), view: { isOnline: false } },
      'wait',
    ],
    [
      'a revision that was raised here is a direct edit',
      { text: at(2, 'status: done'), inGit: pending },
      refused({ status: 'done', ledger_rev: '2' }, { status: 'pending', ledger_rev: 1 }),
    ],
    ['Git is asked whether it brought the revision', { text: foreign }, { askGit: 'stored' }],
    [
      'if so the file is left, and the notice offers both ways to resolve it',
      { text: foreign, inGit: foreign },
      leftUnknown,
      /resolve tasks\/a\.md --take file --as maintainer.*--take ledger --as maintainer/,
    ],
    ['also with new prose on top', { text: `${foreign}More.\n`, inGit: foreign }, leftUnknown],
    [
      'a value typed on top keeps it out of Git',
      { text: at(3, 'status: failed'), inGit: foreign },
      { ...leftUnknown, isHeld: true },
    ],
    [
      'an operation on the record does not undo it',
      { history: [claim], text: foreign, inGit: foreign, view: { commanded: 'ID' } },
      leftUnknown,
    ],
    [
      'a forged status that Git brought under a known revision is a direct edit',
      { text: at(1, 'status: done'), inGit: at(1, 'status: done') },
      refused({ status: 'done' }, { status: 'pending' }),
    ],
    [
      'so is a revision that is no number',
      { text: at('soon', 'status: pending'), inGit: at('soon', 'status: pending') },
      refused({ ledger_rev: 'soon' }, { ledger_rev: 1 }),
    ],
    ['a revision that the ledger has lost is left, with a notice', { lost: [claim], text: running }, leftUnknown],
    [
      'also where its number has been given again',
      { lost: [claim], history: [['set', { priority: 'low' }]], text: running },
      leftUnknown,
    ],
    [
      'an operation on that record settles it, and nobody is blamed',
      { lost: [claim], history: [['set', { priority: 'low' }]], text: running, view: { commanded: 'ID' } },
      refreshed({ status: 'pending', owner: null, priority: 'low' }),
    ],
    [
      'an unknown id at a record’s own path is a direct edit',
      { text: pending.replace('ID', 'task-00000000') },
      refused({ ledger_id: 'task-00000000' }, { ledger_id: 'ID' }),
    ],
    [
      'elsewhere the file is left, with a notice',
      { files: { [home]: pending }, path: 'tasks/b.md', text: pending.replace('ID', 'task-00000000') },
      { notice: 'unknown_record' },
    ],
    [
      'but not before the ledger has been asked',
      { history: null, text: pending.replace('ID', 'task-00000000'), view: { isOnline: false } },
      'wait',
    ],
  ],
  references: [
    [
      'a wikilink is sent as its record',
      { history: null, other: 'tasks/Other task.md', text: md('status: pending', 'depends_on: ["[[Other task]]"]') },
      graduates(home, { depends_on: ['OTHER'] }),
    ],
    [
      'one to a draft waits for that to graduate',
      {
        history: null,
        files: { 'tasks/b.md': md('status: pending') },
        text: md('status: pending', 'depends_on: ["[[b]]"]'),
      },
      explained('invalid_value', { waitsFor: ['tasks/b.md'] }),
    ],
    [
      'unless both graduate in one transaction',
      {
        history: null,
        files: { 'tasks/b.md': md('status: pending') },
        text: md('status: pending', 'depends_on: ["[[b]]"]'),
        view: { coming: new Set(['tasks/b.md']) },
      },
      graduates(home, { depends_on: ['tasks/b.md'] }),
    ],
    [
      'a cycle is refused',
      {
        history: null,
        files: { 'tasks/b.md': md('status: pending') },
        text: md('status: pending', 'depends_on: ["[[b]]"]'),
        told: { isInCycle: true },
      },
      explained('invalid_value', { waitsFor: ['tasks/b.md'] }),
      /makes a cycle/,
    ],
    [
      'an unchanged spelling is no edit, even beside a new namesake',
      {
        other: 'tasks/x/b.md',
        files: { 'tasks/b.md': md('status: draft') },
        text: at(1, 'status: pending', 'depends_on: ["[[b]]"]'),
      },
      untouched,
    ],
    [
      'a deleted dependency comes back as a link',
      { other: 'tasks/b.md', text: pending },
      refused({ depends_on: null }, { depends_on: ['[[b]]'] }),
    ],
  ],
  'files that cannot be read': [
    [
      'a record’s file with a repeated key is not written, and not committed',
      { text: at(1, 'status: pending', 'status: done') },
      { record: 'ID', notice: 'unreadable', isHeld: true, isLeftStale: true },
    ],
    [
      'a draft with one is still committed',
      { history: null, text: md('status: draft', 'status: draft') },
      { notice: 'unreadable', isLeftStale: true },
    ],
    [
      'also if the fault is in a key that is named conflict',
      {
        history: null,
        rules: parseConfig(templateText.replace('    fields:', '$&\n      conflict: { type: string }')).rules,
        text: md('status: draft', 'conflict: a', 'conflict: b'),
      },
      { notice: 'unreadable', isLeftStale: true },
    ],
    [
      'a draft with conflict markers is not',
      { history: null, text: md('<<<<<<< ours', 'status: draft', '=======', 'status: pending', '>>>>>>> theirs') },
      { notice: 'unreadable', isHeld: true, isLeftStale: true },
    ],
    [
      'bytes that are not UTF-8 get a notice, and are committed as they are',
      { history: null, text: Buffer.from('---\nstatus: pending\n---\n\xd5\xcb\xb1\xbe', 'latin1') },
      { notice: 'unreadable' },
    ],
    [
      'a bad line in a free key hides no edit',
      { text: at(1, 'status: done', 'reporter: @kim') },
      refused({ status: 'done' }, { status: 'pending' }),
    ],
  ],
};

describe.each(Object.entries(cases))('%s', (_, rows) => {
  it.each(rows.map(([name, given, expected, says = /^/]) => [name, given, expected, says]))(
    '%s',
    async (_name, given, expected, says) => {
      const { summary, message } = await plan(given);
      expect(summary).toEqual(expected);
      expect(message).toMatch(says);
    },
  );
});
