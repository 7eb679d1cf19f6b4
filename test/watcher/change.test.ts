// Every call that writes, against every hazard.
import { spawn } from 'node:child_process';
import { once as nextOf } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Problem } from '../../schemas/model/problem.ts';
import { slotOf } from '../../watcher/state/replies.ts';
import { Fuse } from '../support/fuse.ts';
import { bin } from '../support/processes.ts';
import { Space, taskText, tempFolder } from '../support/space.ts';
import { Sqlite } from '../support/sqlite.mjs';

const stateFile = 'reports/nightly/STATE.md';
const once = { idempotencyKey: 'once' };

/** The run is an operation of its own, which follows the opening and which a kill may keep from happening. */
const isStamped = ([path, text]) => [path, text.includes('ledger_id')];

/** `edits` is a file that is there before the call, and that the call writes or has rewritten. */
const writingCalls = [
  { name: 'new', call: (api, key) => api.createFile({ type: 'task', title: 'Late', body: 'Typed.' }, key) },
  {
    name: 'a plan',
    call: (api, key) =>
      api.createPlan(
        {
          records: [
            { type: 'task', title: 'Late', fields: { parent: 'Top' } },
            { type: 'task', title: 'Top' },
          ],
        },
        key,
      ),
  },
  {
    name: 'a draft',
    call: (api, key) => api.createDraft({ type: 'task', title: 'Idea', fields: { status: 'draft' } }, key),
  },
  {
    name: 'opening a job',
    whatCounts: isStamped,
    call: (api, key) => api.operateOnJob({ name: 'nightly', op: 'start' }, key),
  },
  {
    name: 'opening a job from its file',
    whatCounts: isStamped,
    edits: stateFile,
    prepare: (space) =>
      space.write(stateFile, '# STATE: nightly\n\n## Current Run\n\n- **Status**: idle\n\n## Notes\n'),
    call: (api, key) => api.operateOnJob({ name: 'nightly', op: 'start' }, key),
  },
  {
    name: 'a lesson',
    edits: stateFile,
    prepare: (space) => space.api.operateOnJob({ name: 'nightly', op: 'start' }),
    call: (api, key) => api.operateOnJob({ name: 'nightly', op: 'lesson', args: { text: 'Zebra' } }, key),
  },
  {
    name: 'memory',
    edits: 'memory/MEMORY.md',
    prepare: (space) => space.write('memory/MEMORY.md', '# Memory\n\n- first\n\nProse.\n'),
    call: (api, key) => api.applyMemory({ ops: [{ op: 'add', text: 'second' }] }, key),
  },
  {
    name: 'accepting a proposal',
    edits: 'tasks/a.md',
    prepare: async (space) => {
      await space.task();
      await space.api.propose({
        goal: 'Tidy',
        rationale: 'Because',
        changes: [{ op: 'write', path: 'compiled/new.md', text: 'New\n' }],
        ops: [{ id: 'tasks/a.md', op: 'set', args: { priority: 'high' } }],
      });
    },
    call: async (api, key) =>
      api.acceptProposal({ id: (await api.listRecords({ type: 'proposal' })).items[0].id }, key),
  },
  {
    name: 'mv',
    edits: 'compiled/b.md',
    prepare: (space) => ['raw/a.md', 'compiled/b.md', 'compiled/c.md'].map((path) => space.write(path, '[[a]]\n')),
    call: (api, key) => api.move({ from: 'raw/a.md', to: 'raw/z.md' }, key),
  },
  {
    name: 'mv --merge',
    edits: 'compiled/b.md',
    prepare: (space) => ['raw/a.md', 'compiled/b.md', 'compiled/c.md'].map((path) => space.write(path, '[[a]]\n')),
    call: (api, key) => api.move({ from: 'raw/a.md', to: 'compiled/c.md', merge: true }, key),
  },
  {
    name: 'saving prose',
    edits: 'tasks/a.md',
    prepare: (space) => space.task('tasks/a.md', '', 'First.\n\nProse.\n'),
    call: (api, key) =>
      api.saveProse(
        { path: 'tasks/a.md', is_whole: false, base: 'First.\n\nProse.\n', text: 'Typed.\n\nProse.\n' },
        key,
      ),
  },
  {
    name: 'dismissing a notice',
    edits: 'tasks/a.md',
    prepare: async (space) => {
      await space.task();
      space.edit('tasks/a.md', 'status:', 'ledger_notice: Old\nstatus:');
    },
    call: (api, key) => api.dismissNotice({ path: 'tasks/a.md', message: 'Old' }, key),
  },
  { name: 'ingest', call: (api, key) => api.ingest({ name: 'a.txt', content: btoa('Clipped.\n') }, key) },
  {
    name: 'revert',
    edits: 'raw/a.md',
    prepare: async (space) => {
      space.write('raw/a.md', 'First.\n');
      await space.sync();
      space.git('tag', 'first');
      space.write('raw/a.md', 'Second.\n');
    },
    call: (api, key) => api.revert({ path: 'raw/a.md', commit: 'first' }, key),
  },
  {
    name: 'adopt',
    edits: 'bugs/one.md',
    prepare: (space) => {
      space.write('bugs/one.md', taskText('open'));
      space.write('bugs/two.md', taskText('closed'));
      space.commitAll();
    },
    call: (api, key) => api.adopt({ dir: 'bugs', type: 'bug', apply: true }, key),
  },
  {
    name: 'import',
    edits: 'gradline.yaml',
    call: (api, key) => api.importBeads({ text: '{"id":"bd-1","title":"One","status":"open"}\n' }, key),
  },
  ...['file', 'ledger'].map((take) => ({
    name: `resolving for the ${take}`,
    edits: 'tasks/a.md',
    prepare: async (space) => {
      await space.task();
      space.edit('tasks/a.md', /pending(.*)ledger_rev: 1/s, 'done$1ledger_rev: 3');
      space.commitAll();
    },
    call: (api, key) => api.resolveFiles({ paths: ['tasks/a.md'], take }, key),
  })),
  {
    name: 'applying rules',
    edits: 'tasks/a.md',
    prepare: async (space) => {
      await space.task('tasks/a.md', 'size: 3\n');
      space.edit('gradline.yaml', /^ +fields:.*\n/m, '$&      size: { type: integer }\n');
    },
    call: (api, key) => api.changeRules({ apply: true }, key),
  },
];

const comparable = (value) =>
  JSON.parse(JSON.stringify(value).replace(/(?<=[a-z]-)[0-9a-z]{8}\b|\d{4}-\d\d-\d\dT[\d:.]+Z/g, '…'));

/** All that a user can see of a workspace, but for ids and times. */
async function picture(space) {
  const paths = space.git('ls-files', '--cached', '--others', '--deleted').split('\n');
  const events = (await space.events()).filter(({ op }) => op !== 'check');
  return comparable({
    files: paths.sort().map((path) => [path, space.has(path) && space.read(path)]),
    dirty: space.git('status', '--porcelain'),
    commits: space.git('log', '--format=%s').split('\n'),
    events: events.map(({ op, actor, outcome }) => `${op} ${actor} ${outcome}`),
  });
}

/** Stops the loop's clock a day ago, so that only what is saved from now on counts as just saved, and no wait is real. */
async function stopClock(space, whileAsleep = async () => undefined) {
  const clock = { ms: Date.now() - 86_400_000, sleptMs: 0 };
  (await space.parts()).clock = {
    now: () => clock.ms,
    sleep: async (ms) => {
      Object.assign(clock, { ms: clock.ms + ms, sleptMs: clock.sleptMs + ms });
      await whileAsleep();
    },
  };
  return clock;
}

/** Lets the process die before any step that lasts. */
async function wireFuse(space) {
  const fuse = new Fuse();
  const parts = await space.parts();
  const { ledgerAs, writer, scribe, journal } = parts;
  Object.assign(writer, fuse.wire(writer, ['replace', 'move', 'remove']));
  Object.assign(scribe, fuse.wire(scribe, ['commit']));
  Object.assign(journal, fuse.wire(journal, ['begin', 'noteAccepted', 'end', 'notePaid']));
  parts.ledgerAs = (caller) => fuse.wire(ledgerAs(caller), ['runCommands']);
  return fuse;
}

describe.each(writingCalls)('$name', ({ prepare, edits, call, whatCounts = (file) => file }) => {
  async function prepared() {
    const space = await Space.create();
    await prepare?.(space);
    await space.sync();
    return space;
  }

  it('writes nothing while a merge is under way, says so within its bound, and goes on when that ends', async () => {
    const space = await prepared();
    const before = await picture(space);
    space.write('.git/MERGE_HEAD', space.git('rev-parse', 'HEAD'));
    const clock = await stopClock(space);
    await expect(call(space.maintainer)).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('a merge is under way'),
    });
    expect([await picture(space), clock.sleptMs]).toEqual([before, 1100]);
    expect(space.happenings).toContainEqual({ event: 'waiting', message: 'a merge is under way' });

    await stopClock(space, async () => space.remove('.git/MERGE_HEAD'));
    await call(space.maintainer);
    const after = await picture(space);
    expect([after.dirty, after.commits.length > before.commits.length]).toEqual(['', true]);
  });

  it('leaves files that were just saved alone: it waits for its own, within its bound', async () => {
    const space = await prepared();
    let isTyping = true;
    const type = async () => {
      if (!isTyping) return;
      space.append('tasks/typing.md', 'More.\n');
      if (edits) space.append(edits, '\n# More\n');
    };
    space.write('tasks/typing.md', taskText());
    const clock = await stopClock(space, type);
    await type();
    const events = (await picture(space)).events;
    if (edits) {
      const typed = space.read(edits);
      await expect(call(space.maintainer)).rejects.toMatchObject({
        code: 'unavailable',
        message: expect.stringContaining(`${edits} is being edited`),
      });
      expect([space.read(edits).replaceAll('\n# More\n', ''), clock.sleptMs, (await picture(space)).events]).toEqual([
        typed.replaceAll('\n# More\n', ''),
        1100,
        events,
      ]);
    } else await call(space.maintainer);
    expect(space.value('tasks/typing.md', 'ledger_id')).toBeUndefined();
    if (!edits) return;

    isTyping = false;
    space.append(edits, '\n# Last\n');
    const saved = space.read(edits);
    await call(space.maintainer);
    expect([clock.sleptMs, space.read(edits) === saved]).toEqual([1150, false]);
    // What was typed is in the file, or where the file was taken back, in its history.
    expect(space.git('log', '-p', '--', edits)).toContain('+# Last');
  });

  it('happens once under a repeated key, also when the caches have been lost in between', async () => {
    const space = await prepared();
    const answer = await call(space.maintainer, once);
    await space.sync();
    const after = await picture(space);
    expect(await call(space.maintainer, once)).toEqual(answer);
    await space.close();
    for (const name of ['mirror.db', 'index.db', 'words.db'])
      writeFileSync(join(space.place.treeDir, name), 'x'.repeat(999));
    expect(await call(space.maintainer, once)).toEqual(answer);
    expect(await picture(space)).toEqual(after);
  });

  it('happens all or not at all with a kill at each step, and once when it is then asked for again', async () => {
    const origin = await prepared();
    const none = await picture(origin);
    await origin.close();
    const endings = [];
    let all = null;
    for (let steps = Number.POSITIVE_INFINITY, step = -1; step < steps; step++) {
      const space = new Space(join(tempFolder(), 'copy'));
      origin.copyTo(space.root);
      await stopClock(space);
      const fuse = await wireFuse(space);
      fuse.left = step < 0 ? 1000 : step;
      await call(space.maintainer, once).catch((error) => expect(fuse.left, error.message).toBeLessThan(0));
      if (step < 0) steps = 1000 - fuse.left;
      await space.close();
      await space.sync();
      const found = await picture(space);
      await call(space.maintainer, once);
      await space.sync();
      const { commits, ...rest } = await picture(space);
      all ??= rest;
      expect(rest, `step ${step}`).toEqual(all);
      expect([found.dirty, await space.notices()], `step ${step}`).toEqual(['', []]);
      const isNone = JSON.stringify(found) === JSON.stringify(none);
      if (!isNone) expect(found.files.map(whatCounts), `step ${step}`).toEqual(all.files.map(whatCounts));
      endings.push(isNone ? 'none' : 'all');
      await space.close();
    }
    expect(endings.join(' ')).toMatch(/^all (none )+(all ?){3,}$/);
  });
});

it('lifts no hold on a mass deletion that is not its own, and is not held for its own', async () => {
  const space = await Space.create();
  const notes = (folder) => Array.from({ length: 5 }, (_, n) => `${folder}/${n}.md`);
  for (const path of notes('raw')) space.write(path, `${path}\n`);
  await space.sync();
  const accept = async (changes) =>
    space.maintainer.acceptProposal({ id: (await space.api.propose({ goal: 'Tidy', rationale: 'Why', changes })).id });
  space.remove('raw');
  expect((await space.sync()).notices).toMatchObject([{ code: 'mass_deletion' }]);
  await accept([{ op: 'write', path: 'compiled/new.md', text: 'New\n' }]);
  expect([await space.sync(), space.git('ls-files', 'raw').split('\n').length]).toMatchObject([
    { committed: 0, notices: [{ code: 'mass_deletion' }] },
    5,
  ]);

  space.git('restore', 'raw');
  await space.sync();
  expect(space.git('log', '--format=%s', '--', 'compiled/new.md')).toMatch(/^Accept /);
  await accept([{ op: 'delete', path: 'raw' }]);
  expect([space.git('ls-files', 'raw'), space.git('status', '--porcelain'), (await space.sync()).notices]).toEqual([
    '',
    '',
    [],
  ]);
});

it('finishes a change whose answer from the ledger was lost, and holds the next until then', async () => {
  const space = await Space.create();
  const parts = await space.parts();
  const { ledgerAs } = parts;
  const away = () => Promise.reject(new Problem('unavailable', 'Away.', 'Wait.'));
  parts.ledgerAs = (caller) => ({
    runCommands: (...args) =>
      ledgerAs(caller)
        .runCommands(...args)
        .then(away),
  });
  const unfinished = { code: 'unavailable', message: expect.stringContaining('not finished') };
  await expect(space.api.createFile({ type: 'task', title: 'Late', body: 'Typed.' })).rejects.toMatchObject(unfinished);
  await expect(space.api.applyMemory({ ops: [{ op: 'add', text: 'Next' }] })).rejects.toMatchObject({
    message: expect.stringContaining('not begun'),
    hint: expect.stringMatching(/Away.*send this one again/),
  });
  expect([space.has('tasks/late.md'), space.has('memory'), await space.notices()]).toEqual([
    false,
    false,
    ['. unwritable'],
  ]);
  parts.ledgerAs = ledgerAs;
  expect(await space.sync()).toMatchObject({ notices: [] });
  expect(space.read('tasks/late.md')).toMatch(/ledger_rev: 1.*Typed/s);
  expect(await space.records()).toMatchObject([{ rev: 1 }]);
});

it('drops a change that makes the ledger fail, and guards on beside one whose file cannot be written', async () => {
  const space = await Space.create();
  const parts = await space.parts();
  const { ledgerAs, writer } = parts;
  parts.ledgerAs = () => ({ runCommands: () => Promise.reject(new Problem('internal', 'A fault.', 'Report it.')) });
  await expect(space.api.createFile({ type: 'task', title: 'Never' })).rejects.toMatchObject({ message: 'A fault.' });
  parts.ledgerAs = ledgerAs;

  const replace = writer.replace.bind(writer);
  writer.replace = (path, ...rest) => {
    if (path === 'tasks/late.md') throw new Error('Something unforeseen');
    return replace(path, ...rest);
  };
  // The record exists, so a caller who heard of a failure would make a second one.
  expect((await space.api.createFile({ type: 'task', title: 'Late' })).file_pending).toMatch(
    /not finished.*unforeseen/,
  );
  await space.task();
  writer.replace = replace;
  expect([(await space.sync()).notices, space.git('ls-files', 'tasks')]).toEqual([[], 'tasks/a.md\ntasks/late.md']);
  expect((await space.records()).map(({ title }) => title)).toEqual(['Late', 'A task']);
});

it('keeps the text of an interrupted change aside, if the ledger no longer takes it', async () => {
  const space = await Space.create();
  const parts = await space.parts();
  const failWith = (code) => () => ({ runCommands: () => Promise.reject(new Problem(code, 'No.', 'Wait.')) });
  parts.ledgerAs = failWith('unavailable');
  await expect(space.api.createFile({ type: 'task', title: 'Late', body: 'Typed.' })).rejects.toThrow('not finished');
  parts.ledgerAs = failWith('unauthorized');
  const { notices } = await space.sync();
  expect(notices).toMatchObject([{ path: 'tasks/late.md', code: 'rescued_text' }]);
  expect(readFileSync(/\S+late\.md/.exec(notices[0].message)[0], 'utf8')).toContain('Typed.');
});

describe('a file that is edited after a change has written it and died', () => {
  async function dieAfterWriting(space, call) {
    const { writer } = await space.parts();
    const { replace } = writer;
    writer.replace = (...args) => {
      replace.apply(writer, args);
      throw new Error('Killed');
    };
    const answer = await call().catch((error) => ({ file_pending: error.message }));
    expect(answer.file_pending).toContain('not finished');
    writer.replace = replace;
  }
  const keptAside = (notices) =>
    notices
      .filter(({ code }) => code === 'rescued_text')
      .map(({ message }) => readFileSync(/is in (.*); delete/.exec(message)[1], 'utf8'));

  it.each([
    ['is added to', 'Typed.\nMore.', []],
    ['is reworded', 'Reworded.', [expect.stringContaining('Typed.')]],
  ])('keeps the edit, if it is new and %s', async (_, body, aside) => {
    const space = await Space.create();
    await dieAfterWriting(space, () => space.api.createFile({ type: 'task', title: 'Late', body: 'Typed.' }));
    space.edit('tasks/late.md', 'Typed.', body);
    expect(keptAside((await space.sync()).notices)).toEqual(aside);
    const [record, ...others] = await space.records();
    expect([space.value('tasks/late.md', 'ledger_id'), others]).toEqual([record.id, []]);
    expect(space.git('show', 'HEAD:tasks/late.md')).toContain(body);
  });

  it('keeps an edit of the very line that a proposal changed', async () => {
    const space = await Space.create();
    space.write('compiled/a.md', 'Old.\n\nProse.\n');
    await space.sync();
    const changes = [{ op: 'edit', path: 'compiled/a.md', old: 'Old.', text: 'Proposed.' }];
    await space.api.propose({ goal: 'Tidy', rationale: 'Because', changes });
    const [{ id }] = (await space.api.listRecords({ type: 'proposal' })).items;
    await dieAfterWriting(space, () => space.maintainer.acceptProposal({ id }));
    space.edit('compiled/a.md', 'Proposed.', 'Proposed, and improved.');
    expect(keptAside((await space.sync()).notices)).toEqual(['Proposed.\n\nProse.\n']);
    expect(space.read('compiled/a.md')).toBe('Proposed, and improved.\n\nProse.\n');
  });
});

it('rewrites no link for a move whose new name is taken at the last moment', async () => {
  const space = await Space.create();
  for (const path of ['raw/a.md', 'raw/b.md']) space.write(path, '[[a]]\n');
  const { journal } = await space.parts();
  const begin = journal.begin.bind(journal);
  journal.begin = (entry) => {
    begin(entry);
    space.write('raw/z.md', 'Mine.\n');
  };
  await expect(space.api.move({ from: 'raw/a.md', to: 'raw/z.md' })).rejects.toMatchObject({ code: 'already_exists' });
  expect(['a', 'b', 'z'].map((name) => space.read(`raw/${name}.md`))).toEqual(['[[a]]\n', '[[a]]\n', 'Mine.\n']);
});

it.each([
  ['mv', (space) => space.api.move({ from: 'raw/a.md', to: 'raw/z.md' })],
  [
    'a proposal',
    async (space) => {
      const changes = [{ op: 'move', path: 'raw/a.md', to: 'raw/z.md' }];
      await space.api.propose({ goal: 'Tidy', rationale: 'Because', changes });
      const [{ id }] = (await space.api.listRecords({ type: 'proposal' })).items;
      return space.maintainer.acceptProposal({ id });
    },
  ],
])('leaves a file in its place that was made private while its move by %s was interrupted', async (_, call) => {
  const space = await Space.create();
  space.write('raw/a.md', 'Public.\n');
  await space.sync();
  const { writer, journal } = await space.parts();
  const { move } = writer;
  // A process that is killed takes nothing out of the journal.
  journal.drop = () => undefined;
  writer.move = () => {
    throw new Error('Killed');
  };
  await call(space).catch(() => undefined);
  expect(journal.entry().moves).toHaveLength(1);
  writer.move = move;
  space.write('.gitignore', '/raw/a.md\n');
  space.append('raw/a.md', 'Secret.\n');
  await space.sync();
  expect(space.git('log', '--all', '--oneline', '-SSecret')).toBe('');
  expect([space.read('raw/a.md'), journal.entry()]).toEqual(['Public.\nSecret.\n', undefined]);
});

it('commits nothing that Git ignores, and lists no such note in the catalog', async () => {
  const space = await Space.create();
  space.write('.gitignore', 'memory/\nreports/\ntasks/\n');
  await space.sync();
  await space.api.applyMemory({ ops: [{ op: 'add', text: 'Private words' }] });
  const { loop } = await space.assembly.open();
  await loop.exclusively(() => loop.pass({ is: 'routine', paths: [] }));
  expect(space.read('catalog/index.md')).not.toContain('MEMORY');
  await space.api.createFile({ type: 'task', title: 'Late' });
  for (const [op, args] of [['start'], ['lesson', { text: 'Zebra' }]])
    await space.api.operateOnJob({ name: 'nightly', op, args });
  await space.sync();
  expect([
    space.value('tasks/late.md', 'ledger_rev'),
    space.git('log', '--all', '--', 'memory', 'reports', 'tasks'),
  ]).toEqual(['1', '']);
});

it('refreshes a stale file that Git delivered before it hands its type back', async () => {
  const space = await Space.create({ mode: 'snapshot' });
  await space.task();
  space.edit('gradline.yaml', /^types:.*/ms, '');
  space.commitAll();
  await space.api.operateOnFile({ id: 'tasks/a.md', op: 'set', args: { priority: 'high' } });
  space.git('stash');
  await space.maintainer.changeRules({ apply: true });
  expect(space.read('tasks/a.md')).toBe(taskText('pending', 'priority: high\n'));
});

it('journals no change that could not be read back', async () => {
  const space = await Space.create();
  const { workspace } = await space.assembly.open();
  const plan = async () => ({ result: null, commands: [{ kind: 'graduate', type: 'task', path: '../a.md' }] });
  const context = { caller: { actor: 'bot', role: 'worker', via: 'http' } };
  await expect(workspace.change({ context, input: '', reach: 'files', plan })).rejects.toMatchObject({
    code: 'invalid_value',
  });
  expect(await space.task()).toMatchObject({ rev: 1 });
});

it('says that a change was interrupted, until its remedy has been run', async () => {
  const space = await Space.create();
  for (const path of ['raw/a.md', 'raw/b.md']) space.write(path, '[[a]]\n');
  await space.sync();
  const { journal, writer } = await space.parts();
  writer.replace = () => {
    throw new Error('crash');
  };
  await space.api.move({ from: 'raw/a.md', to: 'raw/z.md' }).catch(() => undefined);
  // As after a kill, which gets no chance to store one.
  (await space.parts()).state.notices.forget('change', '');
  expect(journal.entry()).toBeDefined();
  await space.close();
  const [{ kind, remedy }] = (await space.api.status({})).notices;
  expect([kind, (await space.cli(...remedy.command)).status]).toEqual(['unfinished_change', 0]);
  expect([space.read('raw/b.md'), await space.notices()]).toEqual(['[[z]]\n', []]);
});

it('keeps a refusal for the ledger through the loss of the caches', async () => {
  const space = await Space.create();
  await space.task();
  await space.close();
  space.edit('tasks/a.md', 'pending', 'typed offline');
  const away = new Proxy({}, { get: () => () => Promise.reject(new Problem('unavailable', 'Away.', 'Wait.')) });
  const loop = await space.loopOn(away);
  await loop.exclusively(() => loop.pass({ is: 'sync' }));
  await loop.close();
  expect(space.value('tasks/a.md', 'status')).toBe('pending');
  writeFileSync(join(space.place.treeDir, 'mirror.db'), 'x'.repeat(999));
  await space.sync();
  expect(await space.refusals()).toMatchObject([{ after: { status: 'typed offline' } }]);
});

it('puts a damaged journal aside, says so, and goes on', async () => {
  const space = await Space.create();
  await space.close();
  writeFileSync(join(space.place.treeDir, 'journal.db'), 'x'.repeat(999));
  await space.api.createFile({ type: 'task', title: 'Late' });
  const [{ message }] = (await space.sync()).notices;
  const [keptAt] = /\S+damaged-\d+/.exec(message);
  expect(readFileSync(keptAt, 'utf8')).toBe('x'.repeat(999));
  rmSync(keptAt);
  expect((await space.sync()).notices).toEqual([]);
});

it('takes over the outbox, the replies, the notices and the interrupted move that release 0.1.0 left', async () => {
  const space = await Space.create();
  space.write('raw/a.md', 'A\n');
  space.write('raw/b.md', '[[a]]\n');
  const record = await space.task();
  await space.close();
  const input = { type: 'task', title: 'A task', fields: {} };
  const { key, request } = slotOf({ caller: { actor: 'bot' }, ...once }, input);
  const refusal = { kind: 'refuse', id: record.id, op: 'edit', typed: { status: 'typed' }, reason: 'No.' };
  const db = new Sqlite(join(space.place.treeDir, 'mirror.db'));
  db.exec(`PRAGMA user_version = 1; CREATE TABLE outbox (key TEXT UNIQUE, command TEXT);
    CREATE TABLE replies (key TEXT PRIMARY KEY, request TEXT, answer TEXT, at INTEGER);
    DROP TABLE notices;
    CREATE TABLE notices (source TEXT, subject TEXT, path TEXT, line INTEGER, code TEXT, message TEXT, shown TEXT, PRIMARY KEY (source, subject));
    INSERT INTO notices VALUES ('backup', '', '.', 1, 'backup_failed', 'No backup.', NULL)`);
  db.prepare('INSERT INTO outbox VALUES (?, ?)').run('edit', JSON.stringify(refusal));
  db.prepare('INSERT INTO replies VALUES (?, ?, ?, ?)').run(key, request, JSON.stringify(record), Date.now());
  db.close();
  const changeset = {
    moves: [{ from: 'raw/a.md', to: 'raw/z.md' }],
    writes: [{ path: 'raw/b.md', before: btoa('[[a]]\n'), after: btoa('[[z]]\n') }],
  };
  writeFileSync(join(space.place.treeDir, 'changeset.json'), JSON.stringify(changeset));

  expect((await space.api.status({})).notices).toEqual([
    expect.objectContaining({ kind: 'unfinished_change' }),
    { path: '.', line: 1, code: 'backup_failed', kind: 'backup_failed', message: 'No backup.' },
  ]);
  expect(await space.api.createFile(input, once)).toEqual(record);
  await space.sync();
  expect([space.read('raw/z.md'), space.read('raw/b.md'), space.git('status', '--porcelain')]).toEqual([
    'A\n',
    '[[z]]\n',
    '',
  ]);
  expect([await space.refusals(), (await space.records()).length]).toMatchObject([[{ after: { status: 'typed' } }], 1]);
});

it.each([false, true])('tells the terminal what it waits for (watcher: %s)', async (isWatched) => {
  const space = await Space.create({ config: (text) => text.replace('settle: 50ms', 'settle: 1m') });
  if (isWatched) await space.start();
  space.write('.git/MERGE_HEAD', space.git('rev-parse', 'HEAD'));
  const child = spawn(process.execPath, [bin, 'new', 'task', 'Late'], { cwd: space.root });
  onTestFinished(() => child.kill('SIGKILL'));
  const [[said], closed] = [await nextOf(child.stderr, 'data'), nextOf(child, 'close')];
  expect(String(said)).toBe('waiting: a merge is under way\n');
  space.remove('.git/MERGE_HEAD');
  expect([(await closed)[0], space.value('tasks/late.md', 'ledger_rev')]).toEqual([0, '1']);
});
