import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { Team } from '../../support/clones.ts';
import { bin, run } from '../../support/processes.ts';
import { Space } from '../../support/space.ts';

export const path = 'tasks/a.md';
const [note, code] = ['raw/kept.md', 'src/kept.js'];

/** Gives a workspace a note, some code and a task, all committed. */
export async function furnish(space) {
  space.write(note, 'A note.\n');
  space.write(code, 'let a;\n');
  const record = await space.task();
  space.commitAll();
  return record;
}

export async function workspace(options = {}) {
  const space = await Space.create(options);
  return { space, id: (await furnish(space)).id };
}

export async function sharedWorkspace(options = {}) {
  const team = await Team.create({ before: furnish, ...options });
  return { team, space: team.first, id: team.id };
}

/** Types into a note, the code, a new file and the file at fault. Returns the check that all of it is still there. */
export function leaveText(space, atFault = undefined) {
  const isText = /\.md$/.test(atFault) && space.has(atFault) && !atFault.startsWith('catalog/');
  const paths = [...new Set([note, code, 'raw/new.md', ...(isText ? [atFault] : [])])];
  const typedIn = (one) => `\nTyped into ${one}.\n`;
  for (const one of paths)
    space.write(one, Buffer.concat([space.has(one) ? space.bytes(one) : Buffer.of(), Buffer.from(typedIn(one))]));
  return () => {
    // A way out may move a file.
    const files = readdirSync(space.root, { recursive: true, withFileTypes: true }).filter(
      (entry) => entry.isFile() && !/[/\\]\.git($|[/\\])/.test(entry.parentPath.slice(space.root.length)),
    );
    const texts = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8'));
    expect(paths.filter((one) => !texts.some((text) => text.includes(typedIn(one))))).toEqual([]);
  };
}

/** Pastes a line into a shell. */
export async function paste(space, line) {
  const script = `gradline() { "$NODE" "$BIN" "$@"; }\n${line}`;
  const { status, stderr } = await run('sh', ['-c', script], {
    cwd: space.root,
    env: { NODE: process.execPath, BIN: bin },
  });
  expect(`${line}: ${status === 0 ? 'done' : stderr}`).toBe(`${line}: done`);
}

export function quotedIn(words, pattern) {
  const all = [...words.matchAll(/`([^`]+)`/g)].map(([, quoted]) => quoted);
  expect(all, words).toContainEqual(expect.stringMatching(pattern));
  return all.find((quoted) => pattern.test(quoted)).replaceAll('"…"', 'Words');
}

export const addLine = (space, line, file = path) => space.edit(file, /^status:.*$/m, `$&\n${line}`);

/**
 * Takes the steps in turn. A pattern picks a command or a `do:` line that the words quote. A pair is a sentence that they
 * must have, and what a person would do on reading it.
 */
export async function follow(steps, scene) {
  const { space, words } = scene;
  for (const step of steps) {
    if (Array.isArray(step)) {
      expect(words).toMatch(step[0]);
      await step[1](scene, step[0].exec(words));
      continue;
    }
    const line = quotedIn(words, step);
    if (line.startsWith('do: ')) addLine(space, line, scene.path);
    else await paste(space, line);
  }
}
