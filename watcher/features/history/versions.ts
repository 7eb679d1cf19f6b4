import type { CallContext, InputOf, OutputOf } from '../../../schemas/api/calls.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { isWorkspacePath, ownKeys } from '../../../schemas/model/record.ts';
import { command } from '../../../schemas/model/remedy.ts';
import { quoted, shellWord } from '../../../schemas/model/text.ts';
import type { Change } from '../../change.ts';
import { readableDocument } from '../../formats/formats.ts';
import { commitNamed, tipOf, treeEntries } from '../../git/entries.ts';
import { exposure, filterIn } from '../../git/exposure.ts';
import { filtersOf, mayEncrypt } from '../../git/filters.ts';
import { fileLog } from '../../git/log.ts';
import { objectFormatOf, readGitConfig } from '../../git/program.ts';
import { snapshotRef } from '../../git/snapshot-ref.ts';
import { readAsCheckedOut } from '../../git/stored.ts';
import { typedPath } from '../../tree/paths.ts';
import { hashOf } from '../../tree/tree.ts';
import type { Workspace } from '../../workspace.ts';
import { fileNamed } from '../records/naming.ts';

/** The file that an argument names. It may have been deleted. */
async function pathNamed({ tree, place, ledger }: Workspace, ref: string, folder = ''): Promise<string> {
  const present = fileNamed(tree, place.root, ref, folder);
  if (present) return present;
  for (const path of [folder, ''].map((base) => typedPath(place.root, base, ref)).filter(isWorkspacePath)) {
    if ((await fileLog(place, path, { count: 1 })).length > 0) return path;
  }
  const path = (await ledger.getRecord({ id: ref }).catch(() => undefined))?.path;
  if (path) return path;
  throw new Problem(
    'not_found',
    `Neither the workspace nor its history has a file ${quoted(ref)}.`,
    'Give its path from the root, or from the current folder.',
  );
}

export async function history(
  workspace: Workspace,
  { path, folder, cursor, limit }: InputOf<'history'>,
): Promise<OutputOf<'history'>> {
  const end = Number(cursor ?? 0) + limit;
  const versions = await fileLog(workspace.place, await pathNamed(workspace, path, folder), { count: end + 1 });
  return { items: versions.slice(end - limit, end), next: versions.length > end ? String(end) : null };
}

/** A file as a commit has it, under its present name or an earlier one. */
async function contentAt({ place }: Workspace, path: string, commit: string): Promise<Buffer | undefined> {
  const names = [...new Set([path, ...(await fileLog(place, path)).map((version) => version.path)])].filter(
    isWorkspacePath,
  );
  const entries = await treeEntries(place.root, commit, names);
  const name = names.find((one) => entries.get(one)?.mode.startsWith('100'));
  if (name === undefined) return undefined;
  const [filters, then] = await Promise.all([filtersOf(place.root, [path, name]), filterIn(place.root, commit, name)]);
  const filter = then ?? filters.get(name);
  const shown = `${name} in ${commit.slice(0, 7)}`;
  if (mayEncrypt(filter) && filters.get(path) !== filter)
    throw exposure(shown, path, 'encrypts', 'take the rule out again afterwards');
  // The blob is read by the rule that it was stored under.
  const storedAs = filters.get(name) === filter ? name : path;
  return readAsCheckedOut(place.repository, place.root, storedAs, entries.get(name)?.oid ?? '');
}

export async function versionAt(
  workspace: Workspace,
  input: InputOf<'revert'>,
): Promise<{ path: string; commit: string; bytes: Buffer }> {
  const path = await pathNamed(workspace, input.path, input.folder);
  const hint = command('history', path);
  const commit = await commitNamed(workspace.place.root, input.commit);
  if (!commit) throw new Problem('not_found', `There is no commit ${quoted(input.commit)}.`, hint);
  const bytes = await contentAt(workspace, path, commit);
  if (!bytes) throw new Problem('not_found', `${commit.slice(0, 7)} does not have ${path}.`, hint);
  return { path, commit, bytes };
}

async function isCommitted({ place, state }: Workspace, path: string, bytes: Buffer): Promise<boolean> {
  const oids = [hashOf(bytes, objectFormatOf(readGitConfig(place.root))), state.files.present(path)?.blob];
  for (const ref of ['HEAD', snapshotRef(place)]) {
    const entry = (await treeEntries(place.root, await tipOf(place.root, ref), [path])).get(path);
    if (entry && oids.includes(entry.oid)) return true;
  }
  return false;
}

async function planRevert(workspace: Workspace, input: InputOf<'revert'>): Promise<Change<OutputOf<'revert'>>> {
  const { place, tree, state, scope } = workspace;
  const path = await pathNamed(workspace, input.path, input.folder);
  const hint = command('history', path);
  if (tree.excludes(path, false) || !(scope.layerOf(path) || state.bindings.idAt(path))) {
    const shown = `git -C ${shellWord(place.root)} cat-file --filters ${shellWord(`${input.commit}:${place.prefix}${path}`)}`;
    throw new Problem('forbidden', `${path} is not one of the workspace's files.`, `\`${shown}\` prints that version.`);
  }
  const { commit, bytes: old } = await versionAt(workspace, input);
  const present = tree.stat(path) && tree.read(path);
  const [before, now] = [readableDocument(path, old), readableDocument(path, present)];
  const record = await workspace.ledger.getRecord({ id: now?.reading.stamp.id ?? path }).catch(() => undefined);
  const keys = record
    ? [
        ...typeNamed((await workspace.ledger.getRules({})).rules, record.type).governed.keys(),
        ...Object.values(ownKeys),
      ]
    : [];
  const fault = record && before?.reading.fault(keys);
  if (fault) throw new Problem('unreadable', `That version cannot be used. Line ${fault.line}: ${fault.message}`, hint);
  const next = record && before && now && !now.reading.fault(keys) ? before.withKeysOf(now, keys) : old;
  if (present?.equals(next)) return { result: { path, commit, changed: false, kept_at: null } };

  const keptAt = present && !(await isCommitted(workspace, path, present)) ? workspace.keepAside(path, present) : null;
  return {
    result: { path, commit, changed: true, kept_at: keptAt },
    writes: [{ path, before: present, after: next, deed: `Revert ${path} to ${commit.slice(0, 7)}` }],
  };
}

/** Takes a file's text back to a commit. Its governed values stay, and so does what is replaced. */
export async function revert(
  workspace: Workspace,
  input: InputOf<'revert'>,
  context: CallContext,
): Promise<OutputOf<'revert'>> {
  return (await workspace.change({ context, input, reach: 'workspace', plan: () => planRevert(workspace, input) }))
    .result;
}
