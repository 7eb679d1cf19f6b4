import { posix } from 'node:path';
import type { Change } from '../../../schemas/api/proposal-calls.ts';
import type { StagedFile } from '../../../schemas/builtin/proposal/shapes.ts';
import { formatBytes, limits } from '../../../schemas/model/limits.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { isWorkspacePath } from '../../../schemas/model/record.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { quoted } from '../../../schemas/model/text.ts';
import { lineEndOf } from '../../formats/lines.ts';
import { commitNamed, treeEntries } from '../../git/entries.ts';
import { readAsCheckedOut } from '../../git/stored.ts';
import { decode } from '../../system/encoding.ts';
import { requirePortableNames } from '../../tree/new-names.ts';
import { byText, isWithin, meaningsOf, typedPath } from '../../tree/paths.ts';
import { spelledIn } from '../../tree/spelling.ts';
import type { Workspace } from '../../workspace.ts';

/** Throws unless a proposal may touch this path. Asked when it is staged, and again when it is accepted. */
export function requireStageable({ tree, scope }: Workspace, path: string): void {
  const refuse = (why: string): Problem =>
    new Problem('forbidden', `${quoted(path)} ${why}.`, 'Stage only ordinary files of the workspace.');
  if (!isWorkspacePath(path) || path.includes('\\')) throw refuse('is outside the workspace, or in .git');
  if (tree.realFolderAbove(path) === undefined) throw refuse('leads through a symbolic link or a file');
  const oddity = tree.stat(path)?.oddity;
  if (oddity) throw refuse(`is ${oddity}`);
  if (tree.excludes(path, false) || scope.isIgnored(path)) throw refuse('is hidden or ignored');
  if (scope.layerOf(path) === 'catalog') throw refuse('is generated');
}

/** The files that changes are made on. */
export interface Base {
  under(folder: string): string[];
  read(path: string): Promise<Buffer | undefined>;
}

/** A commit's files, or with none the files as they are. */
export async function baseAt({ tree, place }: Workspace, ref: string | undefined): Promise<Base> {
  if (ref === undefined)
    return {
      under: (folder) => [...tree.list(folder, () => false)].map(([path]) => path),
      read: async (path) => {
        const size = tree.stat(path)?.size;
        if (size === undefined || size <= limits.batchRequestBytes)
          return size === undefined ? undefined : tree.read(path);
        throw new Problem(
          'too_large',
          `${path} is over a proposal's limit of ${formatBytes(limits.batchRequestBytes)}.`,
          'Change it directly.',
        );
      },
    };
  const commit = await commitNamed(place.root, ref);
  if (!commit) throw new Problem('not_found', `There is no commit ${quoted(ref)}.`, 'git log --oneline');
  const entries = new Map(
    [...(await treeEntries(place.root, commit))].filter(([, { mode }]) => mode.startsWith('100')),
  );
  return {
    under: (folder) => [...entries.keys()].filter((path) => isWithin(folder, path)),
    read: async (path) => {
      const entry = entries.get(path);
      return entry && readAsCheckedOut(place.repository, place.root, path, entry.oid);
    },
  };
}

function edited(path: string, bytes: Buffer, old: string, text: string): Buffer {
  const decoded = decode(bytes);
  if (!('text' in decoded)) throw new Problem('unreadable', `${path}: ${decoded.message}`, 'Stage the whole file.');
  const asInFile = (typed: string): string => typed.replace(/\r\n?|\n/g, lineEndOf(decoded.text));
  const parts = decoded.text.split(decoded.text.includes(old) ? old : asInFile(old));
  if (parts.length === 2) return decoded.encode(parts.join(asInFile(text)));
  throw new Problem(
    'invalid_value',
    `${quoted(old)} stands ${parts.length - 1} times in ${path}.`,
    'Give a text that stands there once.',
  );
}

/** The files of a proposal while changes are made to them. */
export class Stage {
  constructor(
    private readonly workspace: Workspace,
    private readonly base: Base,
    private readonly folder: string,
    private files: StagedFile[] = [],
  ) {}

  /** From the current folder, unless only the root has such a file or folder. */
  pathOf(typed: string): string {
    const { tree, place } = this.workspace;
    const isKnown = (path: string): boolean => tree.exists(path) || this.files.some((file) => file.path === path);
    return (
      meaningsOf(tree, place.root, this.folder, typed).find(isKnown) ??
      spelledIn(tree, typedPath(place.root, this.folder, typed))
    );
  }

  /** The file that the changes so far leave at a path. */
  private async at(path: string): Promise<StagedFile | undefined> {
    requireStageable(this.workspace, path);
    const staged = this.files.find((file) => file.path === path);
    if (staged || this.files.some(({ from }) => from === path)) return staged;
    const bytes = await this.base.read(path);
    if (bytes) this.files.push({ from: path, path, base: bytes.toString('base64') });
    return bytes && this.files.at(-1);
  }

  /** The file at a path, or those in the folder there. */
  private async allAt(path: string): Promise<StagedFile[]> {
    requireStageable(this.workspace, path);
    for (const name of this.base.under(path)) await this.at(name);
    const found = this.files.filter((file) => file.path !== null && isWithin(path, file.path));
    if (found.length > 0) return found;
    throw new Problem(
      'not_found',
      `There is no ${quoted(path)} to change.`,
      'Give its path from the root, or from the current folder.',
    );
  }

  private async requireFree(path: string): Promise<void> {
    const isTaken = (await this.at(path)) !== undefined || this.workspace.tree.isFolder(path);
    const isClashing = this.files.some(
      (file) => file.path !== null && (isWithin(path, file.path) || isWithin(file.path, path)),
    );
    if (isTaken || isClashing)
      throw new Problem('already_exists', `${path} is taken by another file or a folder.`, 'Choose another name.');
  }

  async take(change: Change): Promise<void> {
    await this.apply(change);
    const arrivals = this.files.flatMap(({ from, path }) =>
      path === null ? [] : { from: from ?? undefined, to: path },
    );
    requirePortableNames(this.workspace.tree, arrivals);
  }

  private async apply(change: Change): Promise<void> {
    const path = this.pathOf(change.path);
    if (change.op === 'delete')
      for (const file of await this.allAt(path)) Object.assign(file, { path: null, content: undefined });
    else if (change.op === 'move') {
      const named = this.pathOf(change.to);
      if (named === path && !change.to.endsWith('/'))
        throw new Problem(
          'already_exists',
          `On macOS and Windows, ${change.to} is the same as ${path}.`,
          say`To change only its case, use ${command('mv', path, change.to)}.`,
        );
      const to =
        change.to.endsWith('/') || this.workspace.tree.isFolder(named)
          ? posix.join(named, posix.basename(path))
          : named;
      for (const file of await this.allAt(path)) {
        const target = to + file.path?.slice(path.length);
        await this.requireFree(target);
        file.path = target;
      }
    } else if (change.op === 'edit') {
      const file = await this.at(path);
      if (!file)
        throw new Problem('not_found', `There is no file ${quoted(path)} to edit.`, 'Stage a write to make one.');
      file.content = edited(path, Buffer.from(file.content ?? file.base, 'base64'), change.old, change.text).toString(
        'base64',
      );
    } else {
      if (change.path.endsWith('/'))
        throw new Problem('invalid_value', `${quoted(change.path)} names a folder.`, 'Give the name of the file too.');
      const content = Buffer.from(change.text, change.encoding).toString('base64');
      const file = await this.at(path);
      if (file) file.content = content;
      else {
        await this.requireFree(path);
        this.files.push({ from: null, path, base: '', content });
      }
    }
  }

  /** Says whether anything was staged at or below that path. */
  unstage(typed: string): boolean {
    const folder = this.pathOf(typed);
    const { length } = this.files;
    this.files = this.files.filter(
      ({ from, path }) => ![from, path].some((name) => name !== null && isWithin(folder, name)),
    );
    return this.files.length < length;
  }

  /** Each path stands in one file at most, so that applying them needs no order and can be repeated. */
  result(): StagedFile[] {
    const files = this.files.map((file) => ({ ...file }));
    for (let file = files[0], at = 0; file; file = files[++at]) {
      const { path } = file;
      const leaving = path === null || path === file.from ? undefined : files.find(({ from }) => from === path);
      if (!leaving) continue;
      // One file leaves a path and another takes it: that is a change of content there.
      const left = { path: leaving.path, content: leaving.content ?? leaving.base };
      Object.assign(leaving, { path, content: file.content ?? file.base });
      Object.assign(file, left);
      at = -1;
    }
    return files
      .map((file) =>
        file.path === null || (file.from !== null && file.content === file.base)
          ? { ...file, content: undefined }
          : file,
      )
      .filter(({ from, path, content }) => from !== path || content !== undefined)
      .sort((a, b) => byText(a.path ?? a.from ?? '', b.path ?? b.from ?? ''));
  }
}
