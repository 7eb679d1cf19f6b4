import { typesOf } from '../../../schemas/builtin/registry.ts';
import { type LedgerRecord, typeInId } from '../../../schemas/model/record.ts';
import { newRecord } from '../../../schemas/rules/graduation.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import type { Reading } from '../../formats/format.ts';
import type { Scope } from '../../tree/scope.ts';
import type { Tree } from '../../tree/tree.ts';
import { onScratch } from '../dry-run.ts';
import { titleFor } from '../plan/identify.ts';
import type { Seen } from '../plan/verdict.ts';
import { type View, viewOf } from '../plan/view.ts';

/** A file of a type, or with the stamp of one. */
export interface Member {
  path: string;
  reading: Reading;
  type: RecordType;
  /** Its names, as references find it. Undefined for a draft that has not crossed the line. */
  record: LedgerRecord | undefined;
}

/** A tree's files standing in for the ledger: the view's mirror knows each of them as a record. */
export interface Census {
  seen: Seen[];
  members: Member[];
  view: View;
  /** Makes a record known by further names. */
  learn(record: LedgerRecord): void;
}

/** Who made a record and when is the ledger's to say. */
export const rehearsal = { caller: { actor: '', role: 'reader', via: 'file' }, now: new Date(0) } as const;

function memberOf({ path, document }: Seen, scope: Scope): Member[] {
  const reading = document?.reading;
  const type = typesOf(scope.rules).get(typeInId(reading?.stamp.id ?? '') ?? '') ?? scope.typeOf(path);
  if (!reading || !type) return [];
  const { line, key } = type.definition;
  const id = reading.stamp.id ?? (type.crosses(reading.cell(line.field)?.raw) ? `unstamped ${path}` : undefined);
  const keyText = key && reading.cell(key)?.raw;
  const fields = key && typeof keyText === 'string' ? { [key]: keyText.trim() } : {};
  const given = { status: null, fields, title: titleFor(path, reading), path };
  return [{ path, reading, type, record: id === undefined ? undefined : newRecord(rehearsal, type, { id, ...given }) }];
}

/** `also` is read even if it is ignored. */
export function withCensus<T>(
  tree: Tree,
  scope: Scope,
  also: readonly string[],
  work: (census: Census) => Promise<T>,
): Promise<T> {
  return onScratch(tree, scope, async (scratch, observer) => {
    await observer.scan(['']);
    const paths = [...new Set([...scratch.files.pending(), ...also])];
    const seen = paths.flatMap((path) => observer.look(path) ?? []);
    // Of two files with one stamp, the copy tends to have the longer name.
    const members = seen.flatMap((file) => memberOf(file, scope)).sort((a, b) => a.path.length - b.path.length);
    const learn = (record: LedgerRecord): void => scratch.mirror.put(record);
    for (const { record } of members.toReversed()) if (record) learn(record);
    return work({ seen, members, view: viewOf(scope, scratch.mirror, scratch), learn });
  });
}
