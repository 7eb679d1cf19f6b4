// The real VS Code, as code-server in Chromium, with the .vsix that `gradline setup vscode` installs.
// PICTURE=docs/editor.png renews the manual's picture.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, inject, it, onTestFinished } from 'vitest';
import { fromConda } from '../support/conda.mjs';
import { gradline, run, until } from '../support/processes.ts';
import { freePort } from '../support/programs.ts';
import { Space, tempFolder } from '../support/space.ts';

const programs = join(fromConda('code-server'), 'bin');
const settings = {
  'files.autoSave': 'off',
  'workbench.startupEditor': 'none',
  'workbench.activityBar.location': 'hidden',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'editor.minimap.enabled': false,
  'editor.fontSize': 15,
  'breadcrumbs.enabled': false,
  'git.enabled': false,
  'chat.disableAIFeatures': true,
  'extensions.autoCheckUpdates': false,
};

async function visit(env, space, path) {
  const port = await freePort();
  const flags = [
    '--auth=none',
    `--bind-addr=127.0.0.1:${port}`,
    '--disable-telemetry',
    '--disable-update-check',
    '--disable-workspace-trust',
  ];
  const server = spawn(join(programs, 'code-server'), flags, {
    env: { ...process.env, ...env },
    stdio: 'ignore',
    detached: true,
  });
  onTestFinished(() => process.kill(-server.pid, 'SIGKILL') && once(server, 'close'));
  const origin = `http://127.0.0.1:${port}`;
  await until(() => fetch(`${origin}/healthz`), 'code-server', 120_000);
  const browser = await chromium.launch({
    executablePath: inject('chromium'),
    args: ['--disable-background-networking'],
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 900, height: 400 } });
  page.setDefaultTimeout(60_000);
  await page.route(
    (url) => url.origin !== origin,
    (route) => route.abort(),
  );
  await page.goto(`${origin}/?${new URLSearchParams({ folder: space.root })}`);
  for (const name of path.split('/')) await page.getByRole('treeitem', { name }).click();
  await page.locator('.editor-instance .view-lines').waitFor();
  await page.keyboard.press('Control+B');
  return page;
}

it('installs once, runs operations with unsaved text kept, and is removed', async () => {
  const home = new Space(tempFolder());
  home.write('code-server/User/settings.json', JSON.stringify(settings));
  const env = {
    XDG_DATA_HOME: home.root,
    EXTENSIONS_GALLERY: '{}',
    PATH: [programs, process.env.PATH].join(delimiter),
  };
  const setup = async (...flags) => {
    const { status, stderr } = await gradline(home.root, ['setup', 'vscode', '--editor', 'code-server', ...flags], {
      env,
    });
    expect(status, stderr).toBe(0);
    return (await run('code-server', ['--list-extensions'], { env })).stdout.match(/gradline\.\S+/g);
  };
  expect([await setup(), await setup()]).toEqual([['gradline.gradline'], ['gradline.gradline']]);

  const [space, path] = [await Space.create({ root: join(tempFolder(), 'notes') }), 'tasks/importer.md'];
  space.write('compiled/CSV 格式.md', 'How the files are laid out.\n');
  space.write(
    path,
    '---\ntitle: Ship the importer\npriority: high\nstatus: pending\n---\n\nRead the exports as [[CSV 格式]] describes them.\n',
  );
  await space.sync();
  const [{ id }] = await space.records();
  await space.start();
  const page = await visit(env, space, path);
  const { keyboard } = page;
  const lines = page.locator('.editor-instance .view-lines');
  const shows = (words) =>
    until(async () => (await lines.innerText()).replaceAll('\u00a0', ' ').includes(words), words, 60_000);
  const lens = (title) => page.locator('.codelens-decoration a', { hasText: title });
  // VS Code drops a request for actions when one of its own overtakes it.
  const offers = (title) =>
    until(() =>
      keyboard
        .press('Control+.')
        .then(() => page.locator('.action-widget').getByText(title).waitFor({ timeout: 5000 }))
        .then(() => true),
    );
  await lens('Claim').waitFor();

  await lines.getByText('pending').dblclick();
  await keyboard.type('runing');
  await page.locator('.squiggly-error').waitFor();
  await keyboard.press('Escape');
  await offers('Did you mean running?');
  if (process.env.PICTURE) await page.screenshot({ path: process.env.PICTURE });
  await keyboard.press('Enter');
  await shows('owner: Tester');
  await lines.getByText('runing').dblclick();
  await keyboard.insertText('running');
  await keyboard.press('Escape');
  await keyboard.press('Control+End');
  await keyboard.type('Unsaved [[CS');
  await page.locator('.suggest-widget').getByText('CSV 格式').first().waitFor();
  await keyboard.press('Enter');
  await shows('Unsaved [[CSV 格式]]');

  // VS Code keeps the lenses of the last revision until the typing stops.
  await lens('Complete').waitFor();
  await lens('Block…').click();
  await page.locator('.quick-input-widget input').fill('No samples');
  await keyboard.press('Enter');
  await shows('status: blocked');
  await keyboard.press('Control+S');
  await until(() => /status: blocked.*ledger_rev: 3.*Unsaved \[\[CSV 格式\]\]$/s.test(space.read(path)));
  await space.cli('do', id, 'unblock');
  await shows('status: pending');
  await lens('Claim').waitFor();

  await lines.getByText('CSV').first().click();
  await keyboard.press('F2');
  await page.locator('.rename-box input').fill('Formats');
  await keyboard.press('Enter');
  await until(() => space.has('compiled/Formats.md') && space.read(path).match(/\[\[Formats\]\]/g).length === 2);
  expect([await page.locator('.notification-list-item .codicon-error').count(), await space.refusals()]).toEqual([
    0,
    [],
  ]);
  expect([await setup('--remove'), await setup('--remove')]).toEqual([null, null]);
});
