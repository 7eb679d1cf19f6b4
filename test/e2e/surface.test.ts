// test/surfaces lists what each release offered to programs. Those files are never edited.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { bin, projectRoot } from '../support/processes.ts';
import { surfaceOf } from '../support/surface.ts';

const folder = join(projectRoot, 'test/surfaces');

it('has every command, flag, route, member, tool and setting of every release, and asks for nothing more', async () => {
  const now = await surfaceOf(bin);
  for (const name of readdirSync(folder)) {
    const then = readFileSync(join(folder, name), 'utf8').trimEnd().split('\n');
    expect(
      then.filter((line) => !line.endsWith('!') && !now.includes(line)),
      `gone since ${name}`,
    ).toEqual([]);
    const isDemanded = (line) => line.endsWith('!') && !then.includes(line) && then.includes(line.replace(/ \S+$/, ''));
    expect(now.filter(isDemanded), `required since ${name}`).toEqual([]);
  }
});
