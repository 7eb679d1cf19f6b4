import { symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { hasBrowser, nextDownload, visit } from '../../support/browser.ts';
import { eventually, open, phone, restart, served, signIn, titled } from '../../support/dashboard.ts';
import { until } from '../../support/processes.ts';
import { Space, tempFolder } from '../../support/space.ts';

describe.skipIf(!hasBrowser)('the dashboard', () => {
  it('signs in by its link, shows a save without a reload, and is honest while disconnected', async () => {
    const { space, daemon, address, page, go, region } = await open({ 'compiled/a.md': 'First words\n' });
    expect(page.url()).toBe(`${daemon.url}/#/`);
    await go('records/task');
    await page.getByText('No task yet').waitFor();
    space.write('tasks/a.md', titled('迁移账本'));
    expect(await region('pending').getByRole('link', { name: '迁移账本' }).getAttribute('lang')).toBe('zh-Hans');
    await go('notes/compiled/a.md');
    await page.getByText('First words').waitFor();
    space.write('compiled/a.md', 'Second words\n');
    await page.getByText('Second words').waitFor();

    await daemon.stop();
    await page.getByRole('alert').getByText('Disconnected since').waitFor();
    await space.cli('claim', '--actor', 'bot-7');
    await restart(space, address);
    await go('records/task');
    await region('running')
      .getByText(/bot-7.*30 min left/)
      .waitFor();
    await page.getByText('Disconnected since').waitFor({ state: 'detached' });
    await (await visit(address)).getByText('That link or token is not known').waitFor();
  });

  it('runs the remedy of a refusal and of a notice by a button', async () => {
    const { space, page, go, region, button } = await open({ 'tasks/a.md': titled('First') });
    await go('records/task');
    await page.getByRole('article').dragTo(region('done'));
    await button('claim').click();
    await until(() => space.value('tasks/a.md', 'status') === 'running');
    await go('');
    space.edit('tasks/a.md', 'status:', 'priority: low\nstatus:');
    await button('set priority=low').click();
    await page.getByText('Nothing needs you').waitFor();
    expect(space.value('tasks/a.md', 'priority')).toBe('low');
  });

  it('runs an operation by drag or by keyboard, and says why a move is not allowed', async () => {
    const { space, page, go, region, button, card } = await open({
      'tasks/a.md': titled('First'),
      'tasks/b.md': titled('Second', 'depends_on: "[[a]]"\n'),
    });
    await go('records/task');
    await card('Second').getByText('waits for First').waitFor();
    await card('First').dragTo(region('done'));
    await page.getByText('It takes claim, then complete.').waitFor();
    await card('Second').dragTo(region('running'));
    await page.getByRole('alert').getByText('Second waits for First (pending)').waitFor();
    await card('First').dragTo(region('running'));
    await until(() => space.value('tasks/a.md', 'status') === 'running');
    await region('running').getByRole('link', { name: 'First' }).press('m');
    await button('complete → done').click();
    await page.getByRole('dialog').waitFor({ state: 'hidden' });
    await region('done').getByRole('link', { name: 'First' }).press('ArrowLeft');
    await page.keyboard.press('Shift+ArrowRight');
    await region('running').getByRole('link', { name: 'Second' }).press('m');
    await button('fail → failed').click();
    await page.getByLabel('reason').fill('No disk');
    await page.keyboard.press('Enter');
    await until(() => space.value('tasks/b.md', 'status') === 'failed');
    expect((await space.events()).at(-1)).toMatchObject({
      op: 'fail',
      actor: 'Tester',
      via: 'dashboard',
      reason: 'No disk',
    });

    await button('New task').click();
    await page.getByLabel('title').fill('x'.repeat(1001));
    await button('Create').click();
    await page.getByRole('dialog').getByRole('alert').waitFor();
    await page.getByLabel('title').fill('Third');
    await page.getByRole('combobox', { name: 'depends_on' }).fill('First');
    await page.keyboard.press('Enter');
    await button('Create').click();
    await card('Third').getByRole('link', { name: 'Third' }).click();
    await page.getByRole('region', { name: 'depends on' }).getByText('First').waitFor();
    expect([
      space.value('tasks/third.md', 'depends_on'),
      await page.locator('.machine .current').textContent(),
    ]).toEqual(['["[[a]]"]', 'pending']);
  });

  it('has an action for each thing in the inbox, on a phone too', async () => {
    const { space, page, go, button } = await open({ 'tasks/a.md': titled('Doomed') }, phone);
    const bot = (...args) => space.cli('--actor', 'bot', ...args);
    expect((await bot('do', 'tasks/a.md', 'cancel')).status).toBe(3);
    await button('Approve').click();
    await until(() => space.value('tasks/a.md', 'status') === 'cancelled');

    await space.api.propose({
      goal: 'Add a page',
      rationale: 'Sealed words',
      changes: [{ op: 'write', path: 'compiled/new.md', text: 'Proposed line\n' }],
    });
    await page.getByText('links passed').waitFor();
    expect(await page.locator('main').innerText()).toMatch(/^(?!.*Sealed words).*\+Proposed line/s);
    await button('Accept').click();
    await page.getByText('Sealed words').waitFor();
    expect(space.read('compiled/new.md')).toBe('Proposed line\n');

    await bot('job', 'start', 'mail');
    await space.api.reserveKey({ name: 'mail', key: 'issue-1', lease: '50ms' });
    await button('It happened').click();
    await until(async () => (await space.api.getJob({ name: 'mail' })).keys_done === 1);
    space.edit('tasks/a.md', 'cancelled', 'runing');
    await page
      .getByRole('region', { name: 'Needs you' })
      .getByText(/runing/)
      .waitFor();
    await page
      .getByRole('region', { name: 'Refused lately' })
      .getByText(/runing/)
      .waitFor();
    expect(await page.evaluate(() => document.querySelector('main').scrollWidth <= innerWidth)).toBe(true);
    await go('jobs');
    await button('Stop').click();
    await until(async () => (await space.api.getJob({ name: 'mail' })).stop_requested);
  });

  it('searches as one types, follows links, and keeps a hostile title and note as text', async () => {
    const hostile = '<img src=x onerror=alert(1)>';
    const { page, go, region } = await open({
      'tasks/a.md': titled(hostile),
      'compiled/账本.md': '# 账本\n\nSee [[clip#Part|the clip]] and [[missing]].\n\n![[dot.svg|40]]\n',
      'raw/dot.svg':
        '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(2)"><script>alert(3)</script></svg>',
      'raw/page.html': '<script>alert(4)</script>',
      'raw/clip.md': `## Part\n\n<script>alert(5)</script>\n\n${hostile} [a](javascript:alert(6)) [b](data:text/html,x) [c](page.html) ![d](http://127.0.0.1:9/pixel.png)\n`,
    });
    await go('records/task');
    await region('pending').getByRole('link', { name: hostile }).click();
    await page.getByRole('heading', { name: hostile }).waitFor();
    await page.keyboard.press('/');
    await page.getByLabel('Search the notes').pressSequentially('missi');
    // The hits for the first letters are in another order, and would move between the press and the release.
    await eventually(() => page.locator('.hits a').allInnerTexts()).toEqual(['账本']);
    await page.locator('.hits').getByRole('link', { name: '账本' }).click();
    await page.getByRole('heading', { name: '账本' }).waitFor();
    await until(() => page.evaluate(() => document.querySelector('.prose img')?.naturalWidth === 9));
    expect([await page.locator('.prose .broken').textContent(), await page.locator('.graph a').count()]).toEqual([
      'missing',
      2,
    ]);
    await page.getByRole('link', { name: 'the clip' }).click();
    await page.getByRole('region', { name: 'Backlinks' }).getByText('账本').waitFor();
    expect(await page.locator('.prose').innerText()).toContain(`<script>alert(5)</script>\n\n${hostile} a b c d`);
    expect(
      await page.locator('.prose :is(script, img, a)').evaluateAll((all) => all.map((one) => one.getAttribute('href'))),
    ).toEqual(['http://127.0.0.1:9/pixel.png']);
    const [download] = await Promise.all([
      nextDownload(page),
      page.getByRole('button', { name: 'c', exact: true }).click(),
    ]);
    expect(download).toBe('page.html');
  });

  it("offers the ledger's part on a server, and draws few of 10,000 records", async () => {
    const space = await Space.create();
    const commands = Array.from({ length: 10_000 }, (_, n) => ({
      kind: 'graduate',
      type: 'task',
      title: `Task ${n}`,
      fields: { status: 'pending' },
    }));
    await space.api.runCommands({ commands });
    const { url, workerToken } = await served(space);
    const page = await visit(`${url}/#/records/task`);
    await signIn(page, workerToken);
    await page.getByRole('heading', { name: 'task 10,000' }).waitFor();
    await page
      .locator('.cards')
      .first()
      .evaluate((cards) => cards.scrollTo(0, cards.scrollHeight));
    await page.getByRole('link', { name: 'Task 9999' }).waitFor();
    expect([
      (await page.getByRole('article').count()) < 50,
      await page.getByRole('link', { name: 'Notes' }).count(),
    ]).toEqual([true, 0]);
    await page.getByRole('link', { name: 'Table' }).click();
    await page.getByLabel('Filter').fill('task 4242');
    await page.getByRole('link', { name: 'Task 4242' }).waitFor();
    await page.getByRole('link', { name: 'SQL' }).click();
    await page.getByRole('cell', { name: '10000' }).waitFor();
    await page.getByLabel('Query').fill('DELETE FROM records');
    await page.keyboard.press('Control+Enter');
    await page.getByText('Only one SELECT').waitFor();
  });
});

it('reads no file that is outside the workspace, ignored or in no layer', async () => {
  const space = await Space.create({ config: (text) => text.replace('ignore: []', 'ignore: [private]') });
  const outside = new Space(tempFolder());
  outside.write('secret.md', 'secret');
  const hidden = ['raw/private/a.md', 'raw/ignored.md', 'raw/.hidden/a.md', '.env', 'src/code.md'];
  for (const path of [...hidden, 'raw/open.md']) space.write(path, 'secret');
  space.write('.gitignore', 'ignored.md\n');
  symlinkSync(outside.root, space.path('raw/folder'));
  symlinkSync(outside.path('secret.md'), space.path('raw/link.md'));
  for (const path of [
    ...hidden,
    'raw/folder/secret.md',
    'raw/link.md',
    outside.path('secret.md'),
    'raw/../.env',
    '../space/raw/open.md',
    '.git/config',
  ])
    for (const call of ['page', 'attachment'])
      await expect(space.api[call]({ path }), path).rejects.toMatchObject({ isRefusal: true });
  expect((await space.api.page({ path: 'raw/open.md' })).body).toEqual([{ tag: 'p', props: {}, children: ['secret'] }]);
});
