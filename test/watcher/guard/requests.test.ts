import { statSync } from 'node:fs';
// Lists in a `do:` line, and the line that stands in for an operation while the ledger is away.

import { describe, expect, it } from 'vitest';
import { Problem } from '../../../schemas/model/problem.ts';
import { inToolTerms } from '../../../server/mcp/remedies.ts';
import { Team } from '../../support/clones.ts';
import { until } from '../../support/processes.ts';
import { Space } from '../../support/space.ts';

const path = 'tasks/a.md';
const request = (space, line) => space.edit(path, /^status:.*$/m, `$&\n${line}`);
const opsIn = (events) => events.map(({ op, outcome }) => `${op} ${outcome}`);

describe('a list', () => {
  it('is what the notice for a typed status offers, and runs once', async () => {
    const space = await Space.create();
    const { id } = await space.task();
    space.edit(path, 'pending', 'done');
    request(space, /`(.*)`/.exec((await space.sync()).notices[0].message)[1]);
    const [buffer, savedAt] = [space.read(path), statSync(space.path(path)).mtime];
    expect([await space.api.check({}), await space.sync()]).toMatchObject([{ items: [] }, { notices: [] }]);
    expect(space.read(path)).toMatch(/status: done\nledger_id: .*\nledger_rev: 3\n---/);
    // On a disk with coarse times, the same bytes within one tick are the same save, and get its answer.
    await until(() => {
      space.write(path, buffer);
      return statSync(space.path(path)).mtime > savedAt;
    });
    expect((await space.sync()).notices).toMatchObject([{ kind: 'repeated_request' }]);
    expect((await space.events({ record: id })).filter(({ rev }) => rev > 1)).toMatchObject([
      { op: 'claim', actor: 'Tester', via: 'file' },
      { op: 'complete' },
    ]);
  });

  it.each([
    ['claim; fail', /At step 2, fail needs a reason\. None of the list ran\. Correct the list/],
    ['claim; complete evidence=nowhere.txt', /does not exist/],
    ['set priority=high; cancel', /cancel needs a maintainer's approval.*none of it ran/],
  ])('runs none of %s, and keeps all that was asked', async (list, cause) => {
    const space = await Space.create();
    const { id } = await space.task();
    const content = space.read(path).replace('status:', `do: ${list}\nstatus:`);
    if (!list.includes('evidence')) expect((await space.api.preview({ path, content })).objection).toMatch(cause);
    space.write(path, content);
    expect((await space.sync()).notices).toMatchObject([
      { kind: 'refused_request', message: expect.stringMatching(cause) },
    ]);
    const events = await space.events({ record: id });
    expect([
      events.length,
      events[1].before.rev,
      events[1].after.steps.length,
      space.value(path, 'ledger_rev'),
    ]).toEqual([2, 1, 2, '1']);
    expect((await space.api.listRecords({ type: 'approval' })).items).toEqual([]);
  });

  it('holds a leased claim that it takes, and checks the evidence of any step', async () => {
    const space = await Space.create();
    await space.task();
    request(space, 'do: claim lease=5m；complete evidence=AGENTS.md; # kept');
    await space.sync();
    expect((await space.events()).at(-1).args.evidence).toMatchObject([{ kind: 'path', verified: true }]);
    expect(space.read(path)).toContain('status: done\n# kept\n');
  });

  it('can be staged in a proposal', async () => {
    const space = await Space.create();
    const { id } = await space.task();
    const { json } = await space.cli(
      'propose',
      'Finish',
      '--rationale',
      'Done',
      '--do',
      `${path} claim; complete`,
      '--json',
    );
    await space.maintainer.acceptProposal({ id: json.id });
    expect(opsIn(await space.events({ record: id }))).toEqual([
      'graduate applied',
      'claim applied',
      'complete applied',
    ]);
  });
});

describe.each([
  ['no call gets through', () => true],
  ['only writes fail', (name) => ['operate', 'claimNext', 'runCommands'].includes(name)],
])('while the ledger is away and %s', (_, fails) => {
  /** Returns the function that brings it back. */
  async function cutOff(space) {
    const ledger = await space.assembly.ledger.at({});
    const names = ['operate', 'claimNext', 'runCommands', 'getRecord', 'getRules', 'listEvents'].filter(fails);
    for (const name of names) ledger[name] = () => Promise.reject(new Problem('unavailable', 'Away.', 'Wait.'));
    return () => names.map((name) => delete ledger[name]);
  }
  const lineIn = ({ hint }) => /`(do: .*)`/.exec(hint)?.[1];

  it('gives the line that would wait, which then runs', async () => {
    const space = await Space.create();
    const { id } = await space.task();
    const bringBack = await cutOff(space);
    const ask = (ref, op, args = {}) => space.api.operateOnFile({ id: ref, op, args }).catch((error) => error);
    const away = await ask(id.slice(0, 9), 'claim', { lease: 'none' });
    expect(away).toMatchObject({
      code: 'unavailable',
      exitStatus: 4,
      message: 'Away. Wait.',
      remedy: { op: 'claim', id, path, line: 'do: claim' },
    });
    expect(away.hint).toContain(`\`do: claim\` to the frontmatter of ${path}`);
    expect(inToolTerms(away)).toMatchObject({ hint: away.hint, remedy: { line: 'do: claim', tool: undefined } });
    request(space, lineIn(away));
    expect((await space.sync()).notices).toMatchObject([{ code: 'ledger_away' }]);
    space.edit(path, 'do: claim', lineIn(await ask(path, 'fail', { reason: 'no; disk' })));
    bringBack();
    expect((await space.sync()).notices).toEqual([]);
    expect((await space.events()).at(-1)).toMatchObject({ op: 'fail', reason: 'no; disk' });
  });

  it('names the next ready file for a claim, and no line where none would do', async () => {
    const space = await Space.create();
    const { id } = await space.task();
    await space.task('tasks/blocked.md', 'priority: urgent\ndepends_on: [a]\n');
    await space.task('tasks/low.md', 'priority: low\n');
    await space.task('tasks/next.md');
    const { claim } = await space.api.operateOnFile({ id, op: 'claim' });
    await cutOff(space);
    await expect(space.api.claimNextFile({})).rejects.toMatchObject({
      remedy: { line: 'do: claim', path: 'tasks/next.md' },
    });
    for (const [api, op] of [
      [space.api, 'heartbeat'],
      [space.api, 'complete'],
      [space.maintainer, 'cancel'],
      [space.api, 'nonsense'],
    ])
      await expect(api.operateOnFile({ id, op, token: claim.token })).rejects.toMatchObject({ hint: 'Wait.' });
  });
});

it('tells a line that waited for a Git remote who was there first', async () => {
  const team = await Team.create();
  const laptop = team.clone();
  await laptop.sync();
  await team.whileAway(async () => {
    const { status, json } = await laptop.cli('claim', '--json');
    expect([status, json.code, json.remedy.path]).toEqual([4, 'unavailable', path]);
    request(laptop, json.remedy.line);
    expect((await laptop.sync()).notices).toMatchObject([{ code: 'ledger_away' }]);
  });
  await team.first.operate(team.id, 'claim');
  expect((await laptop.sync()).notices).toMatchObject([
    {
      kind: 'refused_request',
      message: expect.stringMatching(/“claim” was refused\. Meanwhile bot ran claim, and it is now running/),
    },
  ]);
});
