import { constants, existsSync, statSync } from 'node:fs';
import { chmod, cp, mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { CheckResult } from '../../../schemas/builtin/proposal/shapes.ts';
import { chunksOf } from '../../../schemas/model/collections.ts';
import { isWorkspacePath } from '../../../schemas/model/record.ts';
import type { Check } from '../../../schemas/model/type.ts';
import { runGit, splitNul } from '../../git/program.ts';
import { subjectEnv } from '../../guard/gates.ts';
import { codeFolderOf, codeTreeOf } from '../../place/caller.ts';
import { isMissing } from '../../system/read.ts';
import { neutralEnvironment, runShell } from '../../system/shell.ts';
import type { Workspace } from '../../workspace.ts';
import { contentsOf, type Merged } from './merge.ts';
import type { StagedGate } from './staged-gates.ts';

type Checked = Pick<Workspace, 'place' | 'scope'>;

const parallelCopies = 32;

/** Copies all that Git does not ignore from a work tree, but for the paths that are left out. */
async function copyWorkTree(workTree: string, copy: string, isLeftOut: (path: string) => boolean): Promise<void> {
  const listed = splitNul(await runGit(workTree, ['ls-files', '-z', '--cached', '--others', '--exclude-standard']));
  const paths = [...new Set(listed)].filter((path) => !isLeftOut(path));
  const options = { recursive: true, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE };
  const copyOne = (path: string): Promise<void> =>
    cp(join(workTree, path), join(copy, path), options).catch((error: unknown) =>
      isMissing(error) ? undefined : Promise.reject(error),
    );
  for (const chunk of chunksOf(paths, parallelCopies)) await Promise.all(chunk.map(copyOne));
}

/** Copies the code and the workspace, with the staged files in place. One on its own branch goes in a folder of that name. */
async function copyAll({ place, scope }: Checked, code: string, merged: readonly Merged[], top: string): Promise<void> {
  const { root, prefix, repository } = place;
  const contents = contentsOf(merged);
  const isStaged = (path: string): boolean => path.startsWith(prefix) && contents.has(path.slice(prefix.length));
  const beside = code === repository.workTree ? undefined : repository.ownBranch;
  const copy = join(top, beside ?? '');
  await mkdir(join(copy, prefix), { recursive: true });
  if (code !== repository.workTree) await copyWorkTree(code, top, (path) => !beside && isStaged(path));
  // A linked worktree whose branch has no workspace uses the main one's, but none of its code.
  const isOthers = (path: string): boolean =>
    code !== repository.workTree && !beside && !(path.startsWith(prefix) && scope.layerOf(path.slice(prefix.length)));
  await copyWorkTree(repository.workTree, copy, (path) => isStaged(path) || isOthers(path));
  for (const { from, path, after } of merged) {
    if (path === null || !after) continue;
    const target = join(copy, prefix, path);
    await mkdir(dirname(target), { recursive: true });
    await writeFile(target, after);
    const mode = from === null ? undefined : statSync(join(root, from), { throwIfNoEntry: false })?.mode;
    if (mode !== undefined) await chmod(target, mode);
  }
  // So that no command finds its way to a repository around the copy.
  await runGit(top, ['init', '--quiet']);
}

/** Runs the rules' commands one after another, in a copy that is thrown away. One that is the gate of staged operations runs for each. */
export async function checkCommands(
  workspace: Checked,
  checks: Record<string, Check>,
  { merged, gates }: { merged: readonly Merged[]; gates: readonly StagedGate[] },
  caller: string | undefined,
): Promise<CheckResult[]> {
  if (Object.keys(checks).length === 0) return [];
  const { place } = workspace;
  const home = codeFolderOf(place, caller);
  const scratch = await mkdtemp(join(tmpdir(), 'gradline-check-'));
  try {
    await copyAll(workspace, codeTreeOf(place, caller).workTree, merged, join(scratch, 'tree'));
    const cwd = join(scratch, 'tree', place.prefix);
    const beside =
      codeTreeOf(place, caller).workTree === place.repository.workTree ? undefined : place.repository.ownBranch;
    const root = join(scratch, 'tree', beside ?? '', place.prefix);
    const results: CheckResult[] = [];
    for (const [name, check] of Object.entries(checks)) {
      for (const path of check.link.filter(
        (one) => isWorkspacePath(one) && existsSync(join(home, one)) && !existsSync(join(cwd, one)),
      )) {
        await mkdir(dirname(join(cwd, path)), { recursive: true });
        await symlink(join(home, path), join(cwd, path), 'junction');
      }
      const env = { ...neutralEnvironment(), XDG_STATE_HOME: join(scratch, 'state') };
      const subjects = gates
        .filter(({ checks: named }) => named?.includes(name))
        .map(({ id, path }) => subjectEnv(id, join(root, path ?? '')));
      for (const subject of subjects.length > 0 ? subjects : [{}])
        results.push({
          name,
          ...(await runShell(check.run, { cwd, env: { ...env, ...subject }, timeout: check.timeout })),
        });
    }
    return results;
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}
