import { posix } from 'node:path';
import type { OutputOf } from '../../../../schemas/api/calls.ts';
import { Problem } from '../../../../schemas/model/problem.ts';
import { isWorkspacePath } from '../../../../schemas/model/record.ts';
import { listOf } from '../../../../schemas/model/text.ts';
import type { Change } from '../../../change.ts';
import { readText } from '../../../formats/content.ts';
import { filtersOf, mayEncrypt } from '../../../git/filters.ts';
import { sourceKeys } from '../../../markdown/sources.ts';
import { folderOf, isMarkdown } from '../../../tree/paths.ts';
import { spelledIn } from '../../../tree/spelling.ts';
import { hashOf, sameBytes } from '../../../tree/tree.ts';
import type { Workspace } from '../../../workspace.ts';
import { keptUnlessCommitted } from '../../history/versions.ts';
import { planArrivals } from '../../relink/plan.ts';
import { becomesNote, convert, isPage, isPdf, type Original, safeStem, sourceHashOf, withKeys } from './convert.ts';
import { earlierVersion, keyIn, withOwnKeys } from './earlier.ts';

/** The folder that was asked for: from the root if that is in the raw layer, and otherwise from the raw folder. */
function folderFor({ scope, tree }: Workspace, to: string | undefined): string {
  const [raw = 'raw'] = scope.settings.layers.raw;
  const asked = posix.normalize((to ?? '').replaceAll('\\', '/') || '.').replace(/\/$/, '');
  const isFromRoot =
    !isWorkspacePath(asked) ||
    scope.layerOf(`${asked}/a.md`) === 'raw' ||
    (tree.isFolder(asked.split('/')[0] ?? '') && !tree.isFolder(`${raw}/${asked.split('/')[0]}`));
  return asked === '.' ? raw : isFromRoot ? asked : posix.join(raw, asked);
}

/** The first path without an ending, under which all these endings are free. */
function freeBase({ tree }: Workspace, folder: string, stem: string, endings: readonly string[]): string {
  for (let count = 1; ; count++) {
    const base = posix.join(folder, `${stem}${count > 1 ? ` ${count}` : ''}`);
    if (!endings.some((ending) => tree.exists(spelledIn(tree, base + ending)))) return base;
  }
}

async function requireFit(
  { scope, tree, place }: Workspace,
  original: Original,
  paths: readonly string[],
): Promise<void> {
  const outside = paths.find(
    (path) => !isWorkspacePath(path) || scope.layerOf(path) !== 'raw' || tree.excludes(path, false),
  );
  if (outside)
    throw new Problem(
      'forbidden',
      `${outside} would be ignored, or outside the raw layer.`,
      `Name a folder in ${listOf(scope.settings.layers.raw)}, rename the file, or change the ignore rules.`,
    );
  if (place.repository.isAbsent) return;
  const filters = await filtersOf(tree.root, paths);
  // The text of a file that is encrypted must not land beside it in the clear.
  const isPrivate = original.private || paths.some((path) => isPdf(path) && mayEncrypt(filters.get(path)));
  const clear = paths.find((path) => isPrivate && !mayEncrypt(filters.get(path)));
  if (clear)
    throw new Problem(
      'forbidden',
      `Git ignores or encrypts ${original.name}, and would commit ${clear} in the clear.`,
      'To make it public, copy it out of the repository and ingest the copy. Otherwise have Git encrypt that path too.',
    );
}

/** The file that has this very content already, or its note. */
async function copyOf(workspace: Workspace, { bytes }: Original): Promise<string | undefined> {
  const { db } = await workspace.index();
  // Git may have changed the line ends of either.
  const ends = bytes.includes(0) ? [] : ['\n', '\r\n'];
  return [bytes, ...ends.map((end) => Buffer.from(bytes.toString('latin1').replace(/\r?\n/g, end), 'latin1'))]
    .flatMap((form) => [
      ...db.column<string>('SELECT path FROM docs WHERE sourceHash = ? ORDER BY path', sourceHashOf(form)),
      ...workspace.state.files.withContent(hashOf(form)),
    ])
    .find((path) => workspace.scope.layerOf(path) === 'raw');
}

/** The note of a copy, as it is to be with what the caller says now. Undefined if it has to be converted again. */
function corrected(text: string, { name, source, charset }: Original): string | undefined {
  const differs = (key: string, given: string | undefined): boolean =>
    given !== undefined && given !== keyIn(text, key);
  // A page's links are made whole from its address.
  if (differs(sourceKeys.charset, charset) || (isPage(name) && differs(sourceKeys.source, source))) return undefined;
  return differs(sourceKeys.source, source) ? withKeys(text, { [sourceKeys.source]: source ?? '' }, name) : text;
}

/** The files that an original becomes, by their paths, with the one that stands for it first. */
async function filesFor(
  workspace: Workspace,
  original: Original,
): Promise<{ files: Map<string, Buffer>; remark?: string }> {
  const { tree } = workspace;
  const { name: given, ext } = posix.parse(original.name);
  const [stem, folder] = [safeStem(given), spelledIn(tree, folderFor(workspace, original.to))];
  const copy = await copyOf(workspace, original);
  if (!becomesNote(original.name)) {
    const ending = ext
      .replace(/[^.\p{L}\p{N}]/gu, '')
      .slice(0, 20)
      .replace(/\.$/, '');
    return { files: new Map([[copy ?? freeBase(workspace, folder, stem, [ending]) + ending, original.bytes]]) };
  }
  const isNote = copy !== undefined && isMarkdown(copy);
  const known = isNote ? (readText(tree, copy) ?? '') : '';
  const same = isNote ? corrected(known, original) : undefined;
  if (copy && same !== undefined) {
    const [pdf, bytes] = [copy.replace(/\.md$/, '.pdf'), same === known ? tree.read(copy) : Buffer.from(same)];
    const beside = isPdf(original.name) && tree.stat(pdf) && tree.read(pdf);
    return { files: new Map([...(beside ? [[pdf, beside] as const] : []), [copy, bytes ?? Buffer.from(same)]]) };
  }
  const { db } = await workspace.index();
  const isBare = copy?.endsWith('.pdf') && !tree.exists(copy.replace(/\.pdf$/, '.md'));
  const earlier =
    isNote || isBare
      ? copy
      : earlierVersion(db, tree, original, posix.join(folder, stem), await convert(original, stem));
  const endings = ['.md', ...(isPdf(original.name) ? ['.pdf'] : isPage(original.name) ? ['.html'] : [])];
  const base = earlier?.replace(/\.\w+$/, '') ?? freeBase(workspace, folder, stem, endings);
  const note = earlier && isMarkdown(earlier) ? earlier : `${base}.md`;
  const old = readText(tree, note) ?? '';
  const source = original.source ?? (keyIn(old, sourceKeys.source) || undefined);
  const { text, files, remark } = await convert({ ...original, source }, posix.basename(base));
  const beside = [...files].map(([path, bytes]) => [posix.join(folderOf(note), path), bytes] as const);
  const own = [note, Buffer.from(withOwnKeys(text, old))] as const;
  return { files: new Map(isPdf(original.name) ? [...beside, own] : [own, ...beside]), remark };
}

/** Puts a file into the raw layer, or brings its earlier version there up to date. */
export async function planIngest(workspace: Workspace, given: Original): Promise<Change<OutputOf<'ingest'>>> {
  const { tree } = workspace;
  const original = { ...given, name: posix.basename(given.name.replaceAll('\\', '/')) };
  const { files, remark } = await filesFor(workspace, original);
  const [path = '', second] = files.keys();
  const deed = `Ingest ${path} from ${original.source ?? original.name}`;
  const writes = [...files]
    .map(([at, after]) => ({
      path: at,
      before: tree.stat(at) && tree.read(at),
      after,
      deed: at === path ? deed : undefined,
    }))
    .filter(({ before, after }) => !sameBytes(before, after));
  const paths = writes.map((write) => write.path);
  if (paths.length > 0) await requireFit(workspace, original, [...files.keys()]);
  const kept = await Promise.all(writes.map((write) => keptUnlessCommitted(workspace, write.path, write.before)));
  const created = !tree.exists(path);
  const about = { note: isPdf(path) ? second : undefined, remark, kept_at: kept.findLast(Boolean) ?? undefined };
  const result = {
    path,
    hash: sourceHashOf(original.bytes),
    created,
    updated: !created && writes.length > 0,
    ...about,
  };
  const relinked = await planArrivals(workspace, paths);
  // Rewritten links do not bring a page up to date with its sources.
  return {
    result,
    writes: [...writes, ...relinked],
    headline: relinked.length > 0 ? { subject: deed, relinked: relinked.map((write) => write.path) } : undefined,
  };
}
