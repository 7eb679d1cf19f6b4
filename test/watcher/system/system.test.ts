// What lies below Git and differs by platform. These also run under Wine.
import { execFileSync } from 'node:child_process';
import { closeSync, mkdirSync, openSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { windowsWord } from '../../../schemas/model/text.ts';
import { openAnyTree } from '../../../watcher/place/open-tree.ts';
import { createDurably, writeDurably } from '../../../watcher/system/durable.ts';
import { canReplaceOpenFile } from '../../../watcher/system/held.ts';
import { ProcessLock } from '../../../watcher/system/lock.ts';
import { makePrivateFolder } from '../../../watcher/system/private.ts';
import { isAlive } from '../../../watcher/system/processes.ts';
import { runShell } from '../../../watcher/system/shell.ts';
import { Replacer } from '../../../watcher/tree/replace.ts';
import { gradline, isRunning, until } from '../../support/processes.ts';
import { Space, tempFolder } from '../../support/space.ts';

const bytes = (text) => Buffer.from(text);

function folderWithWriter() {
  const space = new Space(tempFolder());
  const writer = new Replacer(openAnyTree(space.root), tempFolder(), () => undefined);
  onTestFinished(() => writer.close());
  return { space, writer };
}

describe('a file', () => {
  it('is made, replaced, moved and removed', () => {
    const { space, writer } = folderWithWriter();
    expect(writer.replace('a/中文.md', undefined, bytes('one'))).toBe(true);
    expect(writer.replace('a/中文.md', undefined, bytes('other'))).toBe(false);
    expect(writer.replace('a/中文.md', bytes('other'), bytes('two'))).toBe(false);
    expect(writer.replace('a/中文.md', bytes('one'), bytes('two'))).toBe(true);
    writer.move('a/中文.md', 'b/Plan.md');
    expect(writer.remove('b/plan.md', bytes('two'))).toBe(false);
    expect(space.read('b/Plan.md')).toBe('two');
    expect([writer.remove('b/Plan.md', bytes('two')), space.has('b/Plan.md')]).toEqual([true, false]);
  });

  it("of gradline's own is made once and replaced whole", () => {
    const space = new Space(tempFolder());
    expect(['one', 'two'].map((text) => createDurably(space.path('a'), text))).toEqual([true, false]);
    writeDurably(space.path('a'), 'three');
    expect(space.read('a')).toBe('three');
  });

  it.skipIf(canReplaceOpenFile)('that another program holds is left as it is, until that lets go', () => {
    const { space, writer } = folderWithWriter();
    space.write('a.md', 'one');
    const held = openSync(space.path('a.md'), 'r');
    expect(() => writer.replace('a.md', bytes('one'), bytes('two'))).toThrow('Another program holds a.md open');
    closeSync(held);
    expect([writer.replace('a.md', bytes('one'), bytes('two')), space.read('a.md')]).toEqual([true, 'two']);
  });
});

// Wine's icacls does nothing.
it.skipIf(process.env.WINEPREFIX)('makes a folder for secrets that other users cannot enter', () => {
  const folder = join(tempFolder(), 'a', 'state');
  makePrivateFolder(folder);
  if (process.platform === 'win32') expect(String(execFileSync('icacls', [folder]))).toMatch(/^(?!.*\(I\)).*\(F\)/s);
  else expect(statSync(folder).mode & 0o777).toBe(0o700);
});

it('gives a lock to one at a time, and names its holder', async () => {
  const path = new Space(tempFolder()).path('lock');
  const [first, second] = [new ProcessLock(path), new ProcessLock(path)];
  expect([await first.acquire(0), await second.acquire(0), second.holder]).toEqual([true, false, process.pid]);
  await first.close();
  expect([await second.acquire(0), isAlive(process.pid)]).toEqual([true, true]);
  await second.close();
});

describe('a command', () => {
  /** A program as npm installs it. */
  function install(space, script) {
    space.write('bin/tool.cjs', script);
    space.write('bin/tool.cmd', `@"${process.execPath}" "%~dp0tool.cjs" %*\r\n`);
    writeDurably(space.path('bin/tool'), `#!/bin/sh\nexec '${process.execPath}' "$0.cjs" "$@"\n`, 0o755);
    return { PATH: space.path('bin') + delimiter + process.env.PATH };
  }

  it('is found on the PATH, and gets its arguments as text', async () => {
    const space = new Space(tempFolder());
    const env = install(space, "require('fs').writeFileSync('args', JSON.stringify(process.argv.slice(2)))");
    mkdirSync(space.path('w'));
    await gradline(space.path('w'), ['init']);
    const { id } = (await gradline(space.path('w'), ['new', 'task', 'A', '--json'])).json;
    const args = ['a b', '中文', 'x & y', '$HOME', "it's"];
    const claimed = await gradline(space.path('w'), ['claim', id, '--', 'tool', ...args], { env });
    expect(claimed).toMatchObject({ status: 0 });
    expect(JSON.parse(space.read('w/args'))).toEqual(args);
  });

  // Wine's taskkill does not know the switch for a whole tree.
  it.skipIf(process.env.WINEPREFIX)('is stopped with all that it has started', async () => {
    const space = new Space(tempFolder());
    const waiting = "require('fs').writeFileSync('pid', String(process.pid)); setTimeout(() => {}, 60000)";
    const env = install(space, `require('child_process').spawn(process.execPath, ['-e', ${JSON.stringify(waiting)}])`);
    const stopping = new AbortController();
    const ran = runShell('tool', {
      cwd: space.root,
      env: { ...process.env, ...env },
      timeout: '1m',
      signal: stopping.signal,
    });
    const pid = await until(() => Number(space.read('pid')));
    stopping.abort();
    await until(() => !isRunning(pid));
    expect((await ran).passed).toBe(false);
  });
});

it.each([
  ['tasks/中文.md', 'tasks/中文.md'],
  ['C:\\Users\\ann', 'C:\\Users\\ann'],
  ["it's @a,b", '"it\'s @a,b"'],
  ['$x’s 100%', "'$x’’s 100%'"],
])('writes %s for a shell of Windows as %s', (word, typed) => expect(windowsWord(word)).toBe(typed));
