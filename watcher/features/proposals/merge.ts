import { type StagedFile, touchedBy } from '../../../schemas/builtin/proposal/shapes.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { stampKeys } from '../../../schemas/model/record.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { listOf } from '../../../schemas/model/text.ts';
import { readableDocument } from '../../formats/formats.ts';
import { mergeVersions } from '../../formats/three-way.ts';
import type { Contents } from '../../tree/overlay.ts';
import type { Workspace } from '../../workspace.ts';
import { planArrivals } from '../relink/plan.ts';
import { requireStageable } from './stage.ts';

/** A staged file against the tree as it is now. Undefined is no file. */
export interface Merged extends Pick<StagedFile, 'from' | 'path'> {
  before: Buffer | undefined;
  after: Buffer | undefined;
}

/** Gives both versions the governed lines that the file has now, unless the proposal itself changed those. */
function aligned(
  { state, scope }: Workspace,
  path: string,
  present: Buffer,
  base: Buffer,
  staged: Buffer,
): [Buffer, Buffer] {
  const [now, was, next] = [present, base, staged].map((bytes) => readableDocument(path, bytes));
  const record = state.mirror.record(now?.reading.stamp.id ?? '');
  if (!now || !was || !next || !record) return [base, staged];
  const keys = [...typeNamed(scope.rules, record.type).governed.keys(), ...stampKeys];
  if ([now, was, next].some(({ reading }) => reading.fault(keys))) return [base, staged];
  const kept = keys.filter(
    (key) => JSON.stringify(was.reading.cell(key)?.raw) === JSON.stringify(next.reading.cell(key)?.raw),
  );
  return [was.withKeysOf(now, kept), next.withKeysOf(now, kept)];
}

/** The merged file, or what stands in the way. */
function mergeOne(workspace: Workspace, { from, path, base, content = base }: StagedFile): Merged | string {
  const read = (name: string | null): Buffer | undefined =>
    name !== null && workspace.tree.stat(name) ? workspace.tree.read(name) : undefined;
  const [was, staged, before] = [Buffer.from(base, 'base64'), Buffer.from(content, 'base64'), read(from)];
  if (path === null)
    return !before || before.equals(was)
      ? { from, path, before, after: undefined }
      : `${from} was changed, and the proposal deletes it`;
  if (from === null && read(path)?.equals(staged)) return { from: path, path, before: staged, after: staged };
  if (path !== from && workspace.tree.exists(path)) return `${path} has been created`;
  if (from === null) return { from, path, before, after: staged };
  if (!before) return `${from} is gone`;
  const [alignedBase, alignedStaged] = before.equals(was)
    ? [was, staged]
    : aligned(workspace, from, before, was, staged);
  const after = mergeVersions(alignedBase, before, alignedStaged);
  return after ? { from, path, before, after } : `${from} was changed in the same lines`;
}

/** The staged files with the edits made since their base. Throws `conflict` where the two overlap. */
export function mergeStaged(workspace: Workspace, id: string, files: readonly StagedFile[]): Merged[] {
  workspace.tree.forgetIgnoreRules();
  for (const path of touchedBy(files)) requireStageable(workspace, path);
  const results = files.map((file) => mergeOne(workspace, file));
  const conflicts = results.filter((result) => typeof result === 'string');
  if (conflicts.length === 0) return results.filter((result) => typeof result !== 'string');
  const hint = say`Its maker can stage that again: ${command('proposal', 'amend', id, '--unstage', 'PATH', '--write', 'PATH=FILE')}.`;
  throw new Problem(
    'conflict',
    `Since ${id} was staged, ${listOf(conflicts.slice(0, 10), 'and')}. Nothing was changed.`,
    hint,
  );
}

/**
 * Adds the rewrites that keep the new files from capturing links, and names the files that change only for that. The lines
 * that the maker wrote stay as they are. The index must be current.
 */
export async function withLinksKept(
  workspace: Workspace,
  staged: readonly Merged[],
): Promise<{ merged: Merged[]; relinked: string[] }> {
  const contents = contentsOf(staged);
  const paths = [...contents.keys()];
  const writes = await planArrivals(
    workspace,
    paths.filter((path) => contents.get(path)),
    paths.filter((path) => !contents.get(path)),
  );
  const kept = staged.map((file) => {
    const { path, before, after } = file;
    const rewritten = writes.find((write) => write.path === path)?.after;
    return before && after && rewritten ? { ...file, after: mergeVersions(before, after, rewritten) ?? after } : file;
  });
  const others = writes.filter(({ path }) => !contents.has(path));
  return {
    merged: [...kept, ...others.map(({ path, before, after }) => ({ from: path, path, before, after }))],
    relinked: others.map(({ path }) => path),
  };
}

/** The same changes, counted from the files as they are now. */
export function rebased(merged: readonly Merged[]): StagedFile[] {
  return merged
    .filter(({ before, after }) => before ?? after)
    .map(({ from, path, before, after }) => ({
      from,
      path,
      base: before?.toString('base64') ?? '',
      content: after?.toString('base64'),
    }));
}

export function contentsOf(merged: readonly Merged[]): Contents {
  const contents = new Map<string, Buffer | undefined>(touchedBy(merged).map((path) => [path, undefined]));
  for (const { path, after } of merged) if (path !== null) contents.set(path, after);
  return contents;
}
