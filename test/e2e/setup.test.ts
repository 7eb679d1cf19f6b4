// `setup` for editors and the login service. test/outside tries the same with the real programs.
import { existsSync, readFileSync, renameSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { unzipSync } from 'fflate';
import { DOMParser } from 'linkedom';
import { describe, expect, it, onTestFinished } from 'vitest';
import { limits } from '../../schemas/model/limits.ts';
import { appendToLog } from '../../watcher/system/log-file.ts';
import { managerOf } from '../../watcher/system/login-items.ts';
import { script } from '../support/clones.ts';
import { needsPosix } from '../support/posix.ts';
import { bin, gradline, isRunning, projectRoot, until } from '../support/processes.ts';
import { Space, taskText, tempFolder } from '../support/space.ts';

const awkward = '我的 100% & <notes>';

/** A user's own folders, with stand-ins for some programs. */
function user(programs = {}) {
  const home = new Space(tempFolder());
  for (const [name, text] of Object.entries(programs)) script(home.path(`bin/${name}`), text);
  const env = {
    XDG_CONFIG_HOME: home.root,
    XDG_STATE_HOME: home.root,
    PATH: [home.path('bin'), process.env.PATH].join(delimiter),
  };
  const linesOf = (name) => (home.has(name) ? home.read(name).trim().split('\n') : []);
  const pids = () => linesOf('pids').map(Number);
  onTestFinished(() =>
    Promise.all(
      pids()
        .filter(isRunning)
        .map((pid) => process.kill(pid, 'SIGKILL') && until(() => !isRunning(pid))),
    ),
  );
  return { home, pids, calls: () => linesOf('calls'), cli: (cwd, ...args) => gradline(cwd, args, { env }) };
}

it("writes Neovim's plugin once, removes it, and leaves a file of the user's alone", async () => {
  const { home, cli } = user();
  const setup = (...flags) => cli(home.root, 'setup', 'neovim', '--json', ...flags);
  const file = 'nvim/plugin/gradline.lua';
  expect((await setup()).json).toEqual({ installed: true, files: [home.path(file)] });
  const text = home.read(file);
  expect(text).toContain(`"${bin}", 'lsp'`);
  expect([(await setup()).status, home.read(file)]).toEqual([0, text]);
  expect([(await setup('--remove')).status, (await setup('--remove')).status, home.has(file)]).toEqual([0, 0, false]);
  home.write(file, '-- Mine\n');
  expect([(await setup()).json.code, (await setup('--remove')).json.code, home.read(file)]).toEqual([
    'already_exists',
    'already_exists',
    '-- Mine\n',
  ]);
});

it("hands VS Code the package's extension, and says where that is if there is no VS Code", async () => {
  needsPosix();
  const code =
    'cd "$XDG_CONFIG_HOME"; case $1 in --list*) cat have 2>/dev/null || :;; --install*) cp "$2" got; echo gradline.gradline >have;; *) rm have;; esac';
  const { home, cli } = user({ code });
  const setup = (...flags) => cli(home.root, 'setup', 'vscode', '--json', ...flags);
  expect((await setup()).json).toMatchObject({ installed: true, editor: 'code' });
  const files = unzipSync(home.bytes('got'));
  const { main } = JSON.parse(Buffer.from(files['extension/package.json']));
  expect([files[join('extension', main)].length > 0, JSON.parse(home.read('gradline/program.json'))[1]]).toEqual([
    true,
    bin,
  ]);
  expect([
    (await setup('--remove')).status,
    (await setup('--remove')).status,
    home.has('have'),
    home.has('gradline/program.json'),
  ]).toEqual([0, 0, false, false]);
  expect(existsSync(/choose (.*)\.$/.exec((await setup('--editor', 'no-such-editor')).json.hint)[1])).toBe(true);
});

describe.runIf(process.platform === 'linux')('the service', () => {
  const systemctl = `exec "${process.execPath}" "${join(projectRoot, 'test/support/systemctl.mjs')}" "$@"`;
  async function served(programs = { systemctl }) {
    const space = await Space.create({ root: join(tempFolder(), awkward) });
    await space.close();
    const { cli, ...rest } = user(programs);
    const json = async (...args) => (await cli(space.root, ...args, '--json')).json;
    return { space, cli, json, isServed: async () => (await json('status')).service.running, ...rest };
  }

  it('guards saves, is shown by status, is set up once, and is removed', async () => {
    const { space, cli, json, calls, pids, isServed } = await served();
    const {
      files: [file],
      log,
    } = await json('setup', 'service');
    await until(isServed);
    expect([await json('setup', 'service'), calls()]).toMatchObject([{ running: true }, ['daemon-reload', 'enable']]);
    space.write('tasks/a.md', taskText());
    await until(() => /Watching.*graduated tasks\/a\.md/s.test(readFileSync(log, 'utf8')));
    const { stdout } = await cli(space.root, 'status');
    expect(stdout).toMatch(/service +running\nlog +\S+\.log\ndashboard .* dashboard --as maintainer\n/);
    expect([(await json('dashboard')).code, (await json('start')).hint]).toEqual([
      'forbidden',
      expect.stringContaining('login service'),
    ]);
    const link = new URL((await json('dashboard', '--as', 'maintainer')).dashboard);
    const secret = link.hash.split('=')[1];
    expect(
      (await fetch(new URL('/sign-in', link), { method: 'POST', headers: { Authorization: `Bearer ${secret}` } }))
        .status,
    ).toBe(200);
    expect([stdout + readFileSync(log, 'utf8'), statSync(log).mode & 0o777]).toEqual([
      expect.not.stringContaining(secret),
      0o600,
    ]);

    for (const _ of [1, 2])
      expect(await json('setup', 'service', '--remove')).toEqual({ installed: false, files: [file] });
    await until(() => !isRunning(pids()[0]));
    expect([existsSync(file), await json('status'), calls().slice(2)]).toMatchObject([
      false,
      { service: null, running: false },
      ['disable'],
    ]);
    expect((await json('dashboard', '--as', 'maintainer')).hint).toContain('setup service');
  });

  it('waits for a watcher in a terminal, and follows a workspace that has moved', async () => {
    const { space, cli, json, isServed, pids } = await served();
    const watcher = await space.start();
    const {
      files: [file],
      log,
      running,
    } = await json('setup', 'service');
    await until(() => readFileSync(log, 'utf8').includes('takes over'));
    expect([running, await isServed()]).toEqual([false, false]);
    await watcher.stop();
    await until(isServed);

    const moved = `${space.root} 2`;
    renameSync(space.root, moved);
    await until(() => !isRunning(pids()[0]));
    // Started again, it makes no workspace where the old one was.
    expect([(await cli('/', 'start', space.root, '--service', log)).status, existsSync(space.root)]).toEqual([
      4,
      false,
    ]);
    expect(readFileSync(log, 'utf8')).toMatch(/was moved.*There is no workspace in/s);
    const {
      files: [next],
    } = (await cli(moved, 'setup', 'service', '--json')).json;
    expect([existsSync(file), existsSync(next)]).toEqual([false, true]);
    renameSync(moved, `${moved} 3`);
    expect([(await cli('/', '-C', moved, 'setup', 'service', '--remove')).status, existsSync(next)]).toEqual([
      0,
      false,
    ]);
  });

  it('says why it does not run where there is no systemd to ask', async () => {
    const { space, cli, isServed } = await served({ systemctl: 'echo "Failed to connect to bus" >&2; exit 1' });
    expect(await cli(space.root, 'setup', 'service')).toMatchObject({
      status: 4,
      stdout: expect.stringMatching(/not running, since systemctl says: Failed to connect to bus/),
    });
    expect(await isServed()).toBe(false);
  });
});

it('keeps paths as text in the files for launchd and for Windows', () => {
  const item = { description: awkward, words: ['node', awkward], env: { PATH: awkward } };
  const texts = (xml, name) =>
    [...new DOMParser().parseFromString(xml, 'text/xml').querySelectorAll(name)].map((one) => one.textContent);
  expect(texts(managerOf('try', 'darwin').content(item).toString(), 'string')).toEqual([
    'try',
    'node',
    awkward,
    awkward,
  ]);
  const task = new TextDecoder('utf-16le').decode(managerOf('try', 'win32').content(item));
  expect(texts(task, 'Arguments')).toEqual([expect.stringContaining(`& ('node') ('我的 100'+[char]37+' & <notes>');`)]);
});

it('bounds a log, and keeps its end', () => {
  const folder = new Space(tempFolder());
  for (let line = 0; line < 700; line++) appendToLog(folder.path('log'), `${line} ${'账'.repeat(2000)}`);
  expect(['log', 'log.1'].map((name) => folder.bytes(name).length <= limits.logBytes)).toEqual([true, true]);
  expect([folder.has('log.2'), folder.read('log').split('\n').at(-2).slice(0, 3)]).toEqual([false, '699']);
});
