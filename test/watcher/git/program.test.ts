import { mkdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { objectFormatOf, readGitConfig, requireGitConfig } from '../../../watcher/git/program.ts';
import { Space, tempFolder } from '../../support/space.ts';

it("neither guesses nor remembers Git's settings for a folder that is gone for a moment", async () => {
  const space = new Space(tempFolder());
  space.git('init', '-q', '--object-format=sha256');
  const folder = space.path('gradline');
  expect(readGitConfig(folder).size).toBe(0);
  await expect(requireGitConfig(folder)).rejects.toMatchObject({ code: 'git_failed' });
  mkdirSync(folder);
  expect([readGitConfig(folder), await requireGitConfig(folder)].map(objectFormatOf)).toEqual(['sha256', 'sha256']);
});
