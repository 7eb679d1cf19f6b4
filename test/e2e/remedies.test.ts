// A remedy is data, and each door words it. Here it is followed as it is shown. MCP and the dashboard have their own tests.
import { describe, expect, it } from 'vitest';
import { Problem, problemSchema } from '../../schemas/model/problem.ts';
import { gradline, run } from '../support/processes.ts';
import { Space, taskText, tempFolder } from '../support/space.ts';

const path = 'tasks/a.md';
const request = (space, text) => space.edit(path, /^status:.*$/m, `$&\ndo: ${text}`);
const noticesOf = async (space) => (await space.sync()).notices;
const inBackticks = (text) => /`([^`]+)`/.exec(text)[1];

describe.each([
  ['with a watcher', (space) => space.start()],
  ['without one', () => undefined],
])('%s', (_, prepare) => {
  it('gives a refusal its remedy as data, and again when the call is repeated', async () => {
    const space = await Space.create();
    const { id } = await space.task();
    await prepare(space);
    expect((await space.cli('complete', id, '--json')).json).toMatchObject({
      hint: `gradline claim ${id}`,
      remedy: { op: 'claim', id },
    });
    const complete = () => space.api.operate({ id, op: 'complete' }, { idempotencyKey: 'k' }).catch((error) => error);
    expect([(await complete()).remedy, (await complete()).remedy]).toMatchObject([{ op: 'claim' }, { op: 'claim' }]);
    await space.cli('claim', id, '--actor', 'other');
    const { remedy } = (await space.cli('complete', id, '--json')).json;
    expect(remedy).toMatchObject({ op: 'release', id, role: 'maintainer' });
  });
});

it('reads a problem that has no remedy, or one of a later form', () => {
  const json = { ...new Problem('blocked', 'It waits.', 'gradline claim').toJSON() };
  for (const remedy of [undefined, { parts: 1 }]) {
    const problem = Problem.fromJson(problemSchema.parse({ ...json, remedy }));
    expect([problem.hint, problem.remedy]).toEqual(['gradline claim', undefined]);
  }
});

it('words a notice as a line in the file, and as a command that works from elsewhere in a terminal', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  space.edit(path, 'status: pending', 'status:  running');
  const elsewhere = tempFolder();
  const { stdout } = await gradline(elsewhere, ['-C', space.root, 'check']);
  const [notice] = await noticesOf(space);
  expect(notice).toMatchObject({ kind: 'direct_edit', column: 10, remedy: { op: 'claim', id } });
  expect(notice.message).toContain('add the line `do: claim`');
  expect((await run('sh', ['-c', inBackticks(stdout)], { cwd: elsewhere })).stdout).toContain('running');

  request(space, 'fail');
  expect((await noticesOf(space))[0].remedy).toMatchObject({ op: 'fail', id, needs: ['reason'] });
  request(space, inBackticks(space.value(path, 'ledger_notice')).slice('do: '.length));
  expect([await noticesOf(space), space.value(path, 'status')]).toEqual([[], 'failed']);
});

it('offers a line in a file also where the operation stands inside a sentence', async () => {
  const space = await Space.create();
  await space.task();
  request(space, 'set status=done');
  expect((await noticesOf(space))[0].message).toContain('From pending, add the line `do: claim`');
});

it('keeps the remedy of a file that was restored', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  space.remove(path);
  expect(await noticesOf(space)).toMatchObject([
    { code: 'direct_edit', kind: 'deleted_file', remedy: { op: 'archive', id } },
  ]);
});

it('leaves text of a user alone that looks like a command', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const { stderr } = await gradline(tempFolder(), ['-C', space.root, 'set', id, 'priority=`gradline x`']);
  expect(stderr).toContain('“`gradline x`”');
});

it('tells the kinds of an unreadable file apart, and holds only a real conflict out of Git', async () => {
  const space = await Space.create({
    config: (text) => text.replace(/^( +)priority:/m, '$1conflict: { type: string }\n$&'),
  });
  space.write('tasks/a.md', taskText('draft', 'conflict: a\nconflict: b\n'));
  space.write('tasks/b.md', taskText('draft', '', '<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n'));
  space.write('tasks/c.md', Buffer.from([0xb2, 0xe2, 0xca, 0xd4]));
  expect(await noticesOf(space)).toMatchObject(
    ['repeated_key', 'conflict_markers', 'wrong_encoding'].map((kind) => ({ code: 'unreadable', kind })),
  );
  expect(space.git('ls-files', 'tasks/a.md', 'tasks/b.md').trim()).toBe('tasks/a.md');
});

describe('the objection to an edit', () => {
  it('is none where a fault only moves to other lines', async () => {
    const space = await Space.create();
    space.write(path, taskText('draft', 'status: draft\n'));
    await space.sync();
    const content = space.read(path).replace('---\n', '---\ntopic: x\n');
    expect(await space.api.preview({ path, content })).toEqual({ objection: null });
  });

  it('has a command in which a value stays text', async () => {
    const space = await Space.create({
      config: (text) => text.replace(/^( +)priority:/m, '$1note: { type: string }\n$&'),
    });
    await space.task();
    const content = space.read(path).replace('status:', 'note: a $(echo b)\nstatus:');
    const { objection } = await space.api.preview({ path, content });
    expect(objection).toContain('would not be kept');
    const words = await run('sh', ['-c', inBackticks(objection).replace('gradline', "printf '%s\\n'")]);
    await space.cli(...words.stdout.trim().split('\n'));
    expect((await space.records())[0].fields.note).toBe('a $(echo b)');
  });
});

it('has a proposal stage the operation that an edit stands for', async () => {
  const space = await Space.create();
  const { id } = await space.task();
  const changes = [{ op: 'edit', path, old: 'pending', text: 'running' }];
  const proposal = await space.api.propose({ goal: 'Start it', rationale: 'It is due', changes });
  const { results } = await space.api.checkProposal({ id: proposal.id });
  expect(results.find(({ name }) => name === 'guard').output).toContain(`stage the operation \`${id} claim\``);
});
