import { isAbsolute, posix } from 'node:path';
import type { LedgerClient } from '../schemas/api/client.ts';
import { asRefusal, Problem } from '../schemas/model/problem.ts';
import type { LedgerRecord } from '../schemas/model/record.ts';
import { oneLine, own, quoted, shellWord } from '../schemas/model/text.ts';
import { itemsOf } from '../schemas/rules/fields.ts';
import { admit, byGovernedKey } from '../schemas/rules/graduation.ts';
import type { RecordType } from '../schemas/rules/record-type.ts';
import { ownerSeparator } from '../schemas/rules/record-type.ts';
import { readContent } from './formats/content.ts';
import type { Written } from './formats/format.ts';
import { formatOf, readableDocument } from './formats/formats.ts';
import { spellReference } from './sync/references.ts';
import { asWritten } from './sync/values.ts';
import type { View } from './sync/view.ts';
import { samePath, toWorkspacePath } from './tree/paths.ts';
import type { Tree } from './tree/tree.ts';

/** The file that a REF names, from the caller's folder or from the root. */
export function fileNamed(tree: Tree, root: string, ref: string, folder = ''): string | undefined {
  const spelled = process.platform === 'win32' ? ref.replaceAll('\\', '/') : ref;
  const paths = isAbsolute(ref)
    ? [toWorkspacePath(root, ref)]
    : [posix.join(folder, spelled), posix.normalize(spelled)];
  return paths.flatMap((path) => [path, path.normalize('NFC'), path.normalize('NFD')]).find((path) => tree.stat(path));
}

function stampOf(tree: Tree, path: string): string | undefined {
  return readableDocument(path, readContent(tree, path))?.reading.stamp.id;
}

/** The record of a file: by its stamp, else by its path. Reads that file and at most one other. */
export async function recordOfFile(tree: Tree, ledger: LedgerClient, path: string): Promise<LedgerRecord> {
  const id = stampOf(tree, path);
  const stamped = id === undefined ? undefined : await ledger.getRecord({ id }).catch(asRefusal);
  if (stamped && !(stamped instanceof Problem) && stamped.id === id) {
    if (!stamped.path || samePath(stamped.path, path) || stampOf(tree, stamped.path) !== id) return stamped;
    throw new Problem(
      'ambiguous_ref',
      `${path} is a copy of ${stamped.path}, which keeps the record ${id}.`,
      'Name the original, or the id.',
    );
  }
  const record = await ledger.getRecord({ id: path }).catch(asRefusal);
  if (!(record instanceof Problem) && !record.archived) return record;
  throw new Problem(
    'not_found',
    `${path} has not graduated, so it has no record.`,
    'If it should have, `gradline sync` graduates it or says why not.',
  );
}

export function slugOf(title: string): string {
  const words = title
    .normalize('NFC')
    .toLowerCase()
    .replace(/['’]/g, '')
    .match(/[\p{L}\p{N}\p{M}]+/gu) ?? ['untitled'];
  const slug = [...words.join('-')].slice(0, 60).join('').replace(/-$/, '');
  // Windows keeps these names for devices.
  return /^(con|prn|aux|nul|com\d|lpt\d)$/.test(slug) ? `${slug}-1` : slug;
}

/** The key after the highest, where a type's keys are numbered like `BACK-24`. */
export function nextKey(type: RecordType, records: readonly LedgerRecord[]): string | undefined {
  const numbered = records.flatMap((record) => {
    const [, prefix, number] = (record.type === type.name && /^(\p{L}+-)(\d{1,9})(\.|$)/u.exec(record.key ?? '')) || [];
    return number === undefined ? [] : [{ prefix, number: Number(number), width: number.length }];
  });
  const last = numbered.sort((a, b) => a.number - b.number).at(-1);
  return last && last.prefix + String(last.number + 1).padStart(last.width, '0');
}

/** A path that the type takes in and that no file or record has had. */
export function newPath(type: RecordType, title: string, tree: Tree, view: View): string {
  const glob = (type.definition.files[0] ?? '')
    .replace(/^\.\//, '')
    .replace(/\*\*$/, '*.md')
    .replaceAll('**/', '')
    .replace(/\{([^,}]*)[^}]*\}/g, '$1');
  for (let count = 1; ; count++) {
    const path = glob
      .replaceAll('*', count === 1 ? slugOf(title) : `${slugOf(title)}-${count}`)
      .replace(/(?<!\.md|\.markdown|\.ya?ml)$/, '.md');
    if (view.scope.typeOf(path) !== type || (count > 1 && !glob.includes('*'))) {
      const detail = `No name for a new ${type.name} follows from its files, ${quoted(type.definition.files[0])}.`;
      throw new Problem(
        'invalid_value',
        detail,
        `Write the file yourself, then run \`gradline sync\`; ${shellWord(path)} does not fit.`,
      );
    }
    if (!tree.stat(path) && view.mirror.recordsAt(path).length === 0) return path;
  }
}

/** The text of a new file: its title and the values that were given, and no defaults. References must be ids. */
export function newFileText(
  type: RecordType,
  title: string,
  given: Record<string, unknown>,
  path: string,
  view: View,
): string {
  const values = byGovernedKey(type, given);
  const { status, owner, fields } = admit(type, values);
  const patch = new Map<string, Written>([['title', oneLine(title)]]);
  if (type.stateKey) patch.set(type.stateKey, status);
  if (type.definition.owner)
    patch.set(type.definition.owner, owner && type.definition.owner_list ? owner.split(ownerSeparator) : owner);
  for (const [name, field] of type.fields) {
    if (own(values, name) === undefined) continue;
    const links =
      field.type === 'ref' ? itemsOf(own(fields, name)).map((id) => spellReference(String(id), path, view)) : undefined;
    patch.set(name, links ? asWritten(field, links) : (own(fields, name) ?? null));
  }
  return formatOf(path)?.splice('', patch) ?? '';
}
