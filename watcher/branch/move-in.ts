// Takes a workspace from the code's branch to its own. It keeps its id, and so its ledger.

import { readdirSync, readFileSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isScalar, parseDocument } from 'yaml';
import { configFileName } from '../../schemas/model/config.ts';
import { Problem } from '../../schemas/model/problem.ts';
import { countOf, listOf } from '../../schemas/model/text.ts';
import { indexEntries } from '../git/entries.ts';
import { filtersOf } from '../git/filters.ts';
import { runGit, splitNul } from '../git/program.ts';
import { schemaComment } from '../init/editor-schema.ts';
import { readConfig } from '../place/config.ts';
import { openTree } from '../place/open-tree.ts';
import type { Place } from '../place/place.ts';
import { findStamps } from '../place/stamps.ts';
import { writeDurably } from '../system/durable.ts';
import { packageFile } from '../system/package-files.ts';
import { readRegularFile } from '../system/read.ts';
import { folderOf, isHiddenName, isLitterName } from '../tree/paths.ts';
import { Scope } from '../tree/scope.ts';

interface Held {
  path: string;
  bytes: Buffer;
  /** Of no use without gradline, unlike the notes that the code may have had before. */
  isGradlines: boolean;
}

function filesOf(place: Place): Held[] {
  const { settings, rules } = readConfig(place.root);
  const [scope, tree] = [new Scope(settings, rules), openTree(place)];
  const stamped = new Set([...findStamps(tree, scope)].map(({ path }) => path));
  const template = readFileSync(packageFile('workspace-template/AGENTS.md'));
  return [...tree.list('', scope.isIgnored)].flatMap(([path, { oddity }]) => {
    const layer = scope.layerOf(path);
    const bytes = layer && !oddity ? tree.read(path) : undefined;
    if (!bytes) return [];
    const isGradlines = layer === 'catalog' || layer === 'records' || stamped.has(path) || bytes.equals(template);
    return [{ path, bytes, isGradlines }];
  });
}

/** The code's .gitattributes stay behind, so what they encrypt would be committed in the clear. */
export async function requireUnfiltered(former: Place): Promise<void> {
  const [filtered] = await filtersOf(
    former.root,
    filesOf(former).map(({ path }) => path),
  );
  if (!filtered) return;
  throw new Problem(
    'forbidden',
    `Git passes ${filtered[0]} through the filter ${filtered[1]}, which would not follow it to another branch.`,
    'Move such files out of the workspace first, or leave it where it is. Nothing was changed.',
  );
}

/** The settings in `commit` mode, with no other byte changed but the path to the editor's schema. */
function settingsFor(text: string, { repository }: Place, root: string): string {
  const mode = parseDocument(text).getIn(['git', 'mode'], true);
  const [start, end] = (isScalar(mode) && mode.range) || [];
  const committing = start === undefined ? text : `${text.slice(0, start)}commit${text.slice(end)}`;
  return committing.replace(/^# yaml-language-server: \$schema=.*gradline\.schema\.json/, () =>
    schemaComment(root, repository),
  );
}

export function copyWorkspace(former: Place, root: string): void {
  for (const { path, bytes } of filesOf(former)) {
    const content = path === configFileName ? settingsFor(bytes.toString(), former, root) : bytes;
    writeDurably(join(root, path), content, 0o666);
  }
}

/** The files and folders of the layers that Git ignores, which are not copied. */
async function ignoredIn({ root }: Place): Promise<string[]> {
  const { settings, rules } = readConfig(root);
  const scope = new Scope(settings, rules);
  const listed = await runGit(root, ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
  const isOwn = (path: string): boolean => !path.split('/').some((name) => isHiddenName(name) || isLitterName(name));
  return splitNul(listed).filter((path) => isOwn(path) && scope.layerOf(path) !== undefined);
}

/** Once the branch has them, takes gradline's own files out of the code's work tree. Returns what is left to the user. */
export async function retire(former: Place, root: string): Promise<string[]> {
  const files = filesOf(former).filter(({ path }) => path !== configFileName);
  const [tracked, ignored] = await Promise.all([indexEntries(former.root), ignoredIn(former)]);
  // One that was saved since it was copied stays.
  const moved = files.filter(
    ({ path, bytes, isGradlines }) => isGradlines && readRegularFile(join(root, path))?.equals(bytes),
  );
  const gone = [configFileName, ...moved.map(({ path }) => path)];
  for (const path of gone) {
    rmSync(join(former.root, path));
    for (
      let folder = folderOf(path);
      folder && readdirSync(join(former.root, folder)).length === 0;
      folder = folderOf(folder)
    )
      rmdirSync(join(former.root, folder));
  }
  const left = new Set(files.filter((file) => !moved.includes(file)).map(({ path }) => path.replace(/\/.*/s, '/')));
  const deleted = gone.filter((path) => tracked.has(path)).length;
  return [
    deleted > 0 && `The code's branch had ${countOf(deleted, 'file')} of it. Commit their deletion.`,
    left.size > 0 && `Copied, and also left with the code: ${listOf([...left], 'and')}. Delete what it does not need.`,
    ignored.length > 0 &&
      `Git ignores ${ignored[0]}${ignored.length > 1 ? ` and ${ignored.length - 1} more` : ''}, which stayed with the code. The code's rules do not apply on the branch: put them in ${join(root, '.gitignore')} before such files go there.`,
  ].filter((remark) => remark !== false);
}
