import { join, posix } from 'node:path';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { readTextIfExists } from '../system/read.ts';

/** What some .gitignore and .gitattributes files say, by their path from the top of the work tree. */
export type RuleTexts = Record<string, string>;

export function ruleTextsIn(workTree: string, folders: readonly string[]): RuleTexts {
  const paths = folders.flatMap((folder) => ['.gitignore', '.gitattributes'].map((name) => posix.join(folder, name)));
  const texts = paths.map((path) => [path, unlessThrown(() => readTextIfExists(join(workTree, path)))]);
  return Object.fromEntries(texts.filter(([, text]) => text !== undefined));
}
