import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { addWorktree } from '../../support/beside-code.ts';
import { needsPosix } from '../../support/posix.ts';
import { bin, isRunning, until } from '../../support/processes.ts';
import { Space, tempFolder } from '../../support/space.ts';

const path = 'tasks/a.md';

/** A task whose completion needs its box ticked, and the file `ok` in the caller's work tree. */
async function gated({ check = 'test -f ok || { seq 100; echo it broke; exit 1; }', applies = true } = {}) {
  const runs = join(tempFolder(), 'runs');
  needsPosix();
  const config = (text) =>
    `checks: { test: 'echo $GRADLINE_RECORD >> ${runs}; ${check}' }\n${text}`
      .replace('to: done, claim: end', '$&, needs: [ticked], checks: [test]')
      .replace('max_wait: 2s', '$&, trailers: true');
  const space = await Space.create({ config });
  if (applies) await space.maintainer.changeRules({ apply: true });
  const { id } = await space.task(path, '', '```\n- [ ] An example\n```\n- [x] One\n- [ ] 第二步\n');
  const tick = () => space.edit(path, '[ ] 第', '[x] 第');
  const status = async () => (await space.api.getRecord({ id })).status;
  const runCount = () => (existsSync(runs) ? readFileSync(runs, 'utf8').split(id).length - 1 : 0);
  return { space, id, tick, status, runCount };
}

it('names the unticked line, shows the end of a failed check, and runs none in vain', async () => {
  const { space, id, tick, runCount } = await gated();
  const complete = (options) => space.api.operateOnFile({ id, op: 'complete' }, options);
  await expect(complete()).rejects.toMatchObject({ code: 'illegal_transition' });
  await space.operate(id, 'claim');
  await space.sync();
  const line = space.read(path).split('\n').indexOf('- [ ] 第二步') + 1;
  await expect(complete()).rejects.toThrow(`${path}:${line}: “第二步” is not.`);
  expect(runCount()).toBe(0);
  tick();
  await expect(complete()).rejects.toThrow(
    /check test to pass. It ended:\n83\n.*100\nit broke\nIt exited with status 1/s,
  );
  space.write('ok', '');
  const first = await complete({ idempotencyKey: 'k' });
  expect([first.status, (await complete({ idempotencyKey: 'k' })).rev, runCount()]).toEqual(['done', first.rev, 2]);
});

it('runs no check that `rules apply` has not put in force, and stays shut', async () => {
  const { space, id, tick, runCount } = await gated({ applies: false, check: 'true' });
  expect((await space.cli('work', '--until-empty', '--json', '--', 'true')).json.hint).toContain('rules apply');
  await space.operate(id, 'claim');
  tick();
  await expect(space.api.operateOnFile({ id, op: 'complete' })).rejects.toMatchObject({
    remedy: { command: ['rules', 'apply'] },
  });
  expect(runCount()).toBe(0);
});

it("runs the check on the caller's own worktree", async () => {
  const { space, id, tick } = await gated();
  tick();
  await space.sync();
  const tree = addWorktree(space);
  space.write('ok', '');
  await tree.cli('claim', id);
  expect(await tree.cli('complete', id)).toMatchObject({ status: 1, stderr: expect.stringContaining('it broke') });
  tree.write('ok', '');
  expect((await tree.cli('complete', id)).status).toBe(0);
});

it('holds for a do: line, which `check` foresees without running anything', async () => {
  const { space, tick, status, runCount } = await gated();
  const ask = () => space.edit(path, /^status:.*/m, '$&\ndo: claim; complete');
  ask();
  expect((await space.api.check({})).items).toMatchObject([{ message: expect.stringContaining('第二步') }]);
  await space.sync();
  expect([await status(), space.value(path, 'ledger_notice')]).toEqual(['pending', expect.stringContaining('第二步')]);
  tick();
  ask();
  expect([(await space.api.check({})).items, runCount()]).toEqual([[], 0]);
  await space.sync();
  expect([await status(), space.value(path, 'ledger_notice')]).toEqual([
    'pending',
    expect.stringContaining('it broke'),
  ]);
  space.write('ok', '');
  ask();
  await space.sync();
  expect([await status(), runCount()]).toEqual(['done', 2]);
});

it('lets the watcher go on while the check of a do: line runs', async () => {
  const go = join(tempFolder(), 'go');
  const { space, tick, status, runCount } = await gated({ check: `until test -f ${go}; do sleep 0.05; done` });
  tick();
  await space.start();
  space.edit(path, /^status:.*/m, '$&\ndo: claim; complete');
  await until(() => runCount() === 1);
  expect((await space.cli('new', 'task', 'Meanwhile')).status).toBe(0);
  expect([await status(), space.git('show', `HEAD:${path}`).includes('do:')]).toEqual(['pending', false]);
  writeFileSync(go, '');
  await until(() => space.value(path, 'status') === 'done');
  expect([runCount(), space.value(path, 'do')]).toEqual([1, undefined]);
});

it('holds for a trailer, which waits until its commit is checked out', async () => {
  const { space, id, tick, status, runCount } = await gated();
  const ask = (words = '') =>
    space.git('commit', '--allow-empty', '-am', `Work\n\nGradline: ${id} claim; complete${words}`);
  ask();
  await space.sync();
  expect([await status(), (await space.refusals()).at(-1).reason]).toEqual([
    'pending',
    expect.stringContaining('第二步'),
  ]);
  tick();
  space.write('ok', '');
  space.git('add', 'ok');
  ask(' evidence=HEAD');
  space.git('switch', '-c', 'older', 'HEAD~');
  expect((await space.sync()).notices).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining('is not checked out here') }),
  );
  expect([await status(), runCount()]).toEqual(['pending', 0]);
  space.git('switch', 'main');
  await space.sync();
  expect([await status(), runCount()]).toEqual(['done', 1]);
});

it('holds for a proposal, which can be sent back to its maker and its task', async () => {
  const { space, id, status } = await gated({ check: 'true' });
  await space.operate(id, 'claim');
  await space.sync();
  const made = await space.api.propose({ goal: 'Finish', rationale: 'Secret', ops: [{ id, op: 'complete' }] });
  expect(made).toMatchObject({
    checks: 'failed',
    results: expect.arrayContaining([{ name: 'guard', passed: false, output: expect.stringContaining('第二步') }]),
  });
  await expect(space.maintainer.acceptProposal({ id: made.id })).rejects.toMatchObject({ code: 'checks_failed' });

  const sendBack = (client) => client.operate({ id: made.id, op: 'return', args: { reason: 'Tick the box' } });
  await expect(sendBack(space.api)).rejects.toMatchObject({ code: 'forbidden' });
  await sendBack(space.maintainer);
  expect(await space.api.showProposal({ id: made.id })).toMatchObject({
    status: 'open',
    reason: 'Tick the box',
    rationale: null,
  });
  expect((await space.api.getBriefing({ id })).comments).toMatchObject([
    { actor: 'boss', text: expect.stringContaining('Tick the box') },
  ]);
  expect((await space.api.prime({})).text).toMatch(/Sent back to you.*\n.*Tick the box/);
  expect((await space.api.getReport({})).needs_you).toEqual([]);

  const changes = [{ op: 'edit', path, old: '[ ] 第', text: '[x] 第' }];
  expect(await space.api.amendProposal({ id: made.id, changes })).toMatchObject({ checks: 'passed', reason: null });
  await space.maintainer.acceptProposal({ id: made.id });
  expect(await status()).toBe('done');
});

it('fails a wrapped command that succeeds without passing it', async () => {
  const { space, id, status } = await gated();
  expect((await space.cli('claim', '--', 'true')).status).toBe(1);
  expect([await status(), (await space.api.getBriefing({ id })).reason]).toEqual([
    'failed',
    expect.stringContaining('第二步'),
  ]);
});

it("tells a proposal's check which record it is the gate of", async () => {
  const { space, id, tick } = await gated({ check: '! grep -q TODO "$GRADLINE_FILE"' });
  tick();
  space.append(path, 'TODO\n');
  await space.operate(id, 'claim');
  await space.sync();
  const made = await space.api.propose({ goal: 'Finish', rationale: 'Why', ops: [{ id, op: 'complete' }] });
  const amended = await space.api.amendProposal({
    id: made.id,
    changes: [{ op: 'edit', path, old: 'TODO', text: 'Done' }],
  });
  expect([made.checks, amended.checks]).toEqual(['failed', 'passed']);
});

it('ends a check when its command is interrupted', async () => {
  const note = join(tempFolder(), 'pid');
  const { space, id, tick } = await gated({ check: `echo $$ > ${note}; exec sleep 100` });
  tick();
  await space.cli('claim', id);
  const child = spawn(process.execPath, [bin, 'complete', id], { cwd: space.root });
  const pid = await until(() => Number(readFileSync(note, 'utf8')));
  child.kill('SIGINT');
  expect((await once(child, 'exit'))[1]).toBe('SIGINT');
  await until(() => !isRunning(pid));
});
