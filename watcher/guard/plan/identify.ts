import { isReleased, type LedgerRecord } from '../../../schemas/model/record.ts';
import { foldCase, oneLine } from '../../../schemas/model/text.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import type { Reading } from '../../formats/format.ts';
import { conflictOriginalOf, likelyOriginalsOf } from '../../tree/conflict-copies.ts';
import { linkNameOf, samePath, stemOf, yamlEnding } from '../../tree/paths.ts';
import type { View } from './view.ts';

/** What a file is to the ledger. */
export type Identity =
  | { is: 'note' }
  /** Its type was handed back to the files, and it still has the stamp. */
  | { is: 'released' }
  | { is: 'draft'; type: RecordType; distinctFrom: string[] }
  | { is: 'record'; record: LedgerRecord }
  | { is: 'copy'; record: LedgerRecord; original: string }
  /** It has the stamp of a record that the mirror does not know. */
  | { is: 'stranger'; id: string };

export function titleFor(path: string, reading: Reading): string {
  return oneLine(reading.title ?? stemOf(path).replace(yamlEnding, ''), 300).toWellFormed();
}

function boundPath(id: string, view: View): string | undefined {
  const binding = view.bindings.of(id);
  return binding?.isCurrent && view.files.present(binding.path) ? binding.path : undefined;
}

const recordsOnceAt = (path: string, { mirror }: View): string[] =>
  mirror.namesakes(linkNameOf(path)).flatMap((named) => (samePath(named.path, path) ? named.id : []));

/** A sync service renames a file to its conflict copy first. The record goes back as soon as the real name does. */
function realNameOf(holder: string, { id }: LedgerRecord, view: View): string {
  const stampAt = (path: string): string | null | undefined => view.files.present(path)?.stamp;
  const certain = conflictOriginalOf(holder);
  if (certain === undefined)
    return (
      likelyOriginalsOf(holder).find((path) => stampAt(path) === id && recordsOnceAt(path, view).includes(id)) ?? holder
    );
  return stampAt(certain) === id || (stampAt(certain) === null && recordsOnceAt(certain, view).includes(id))
    ? certain
    : holder;
}

/** Of the files that bear a record's stamp, the one that is not a copy. */
function stampedHolder(record: LedgerRecord, view: View): string | undefined {
  const stamped = view.files.stamped(record.id);
  const bound = boundPath(record.id, view);
  if (bound && stamped.includes(bound)) {
    // A merge may leave both names of a renamed file. If each clone kept its own, each would call the other's a copy.
    const named = view.isOnline ? [bound, ...stamped].find((path) => samePath(path, record.path)) : undefined;
    return realNameOf(named ?? bound, record, view);
  }
  // A known copy does not take over merely because the original has lost its stamp.
  const heirs = stamped.filter((path) => !bound || view.notices.get('file', path)?.code !== 'duplicate_id');
  const heir = heirs.find((path) => samePath(path, record.path)) ?? heirs[0];
  return heir && realNameOf(heir, record, view);
}

/** The file of this work tree that is the record's, if there is one. */
export function holderOf(record: LedgerRecord, view: View): string | undefined {
  const stamped = stampedHolder(record, view);
  const bound = boundPath(record.id, view);
  // A file that has lost its stamp still holds a live record. An archived one lets its path go to a new file.
  if (stamped || !bound || record.archived) return stamped;
  // Unless another record's own file has been moved over it.
  const usurper = view.mirror.record(view.files.present(bound)?.stamp ?? '');
  return usurper && stampedHolder(usurper, view) === bound ? undefined : bound;
}

function isFreeFor(path: string, record: LedgerRecord, view: View): boolean {
  return !record.archived && (holderOf(record, view) ?? path) === path;
}

/** The record whose own path this is: here, or failing that in the ledger. */
function recordAtOwnPath(path: string, view: View): LedgerRecord | undefined {
  const bound = view.mirror.record(view.bindings.idAt(path) ?? '');
  if (bound && isFreeFor(path, bound, view)) return bound;
  const type = view.scope.typeOf(path)?.name;
  const resident = view.mirror
    .recordsAt(path)
    .find((record) => record.type === type && samePath(record.path, path) && isFreeFor(path, record, view));
  const hasReturned = (record: LedgerRecord): boolean => !record.archived && stampedHolder(record, view) === path;
  return (
    resident ??
    recordsOnceAt(path, view)
      .flatMap((id) => view.mirror.record(id) ?? [])
      .find(hasReturned)
  );
}

function identifyStamped(path: string, id: string, view: View): Identity {
  const record = view.mirror.record(id);
  if (record && isReleased(record)) return { is: 'released' };
  const original = record && holderOf(record, view);
  if (record && (original ?? path) === path) return { is: 'record', record };
  // A foreign stamp at a record's own path was typed or pasted over that record's.
  const resident = recordAtOwnPath(path, view);
  if (resident) return { is: 'record', record: resident };
  return record && original ? { is: 'copy', record, original } : { is: 'stranger', id };
}

function identifyUnstamped(path: string, hash: string, reading: Reading, view: View): Identity {
  const { mirror } = view;
  const type = view.scope.typeOf(path);
  const rawKey = type?.definition.key === undefined ? undefined : reading.cell(type.definition.key)?.raw;
  const key = typeof rawKey === 'string' ? rawKey.trim() : undefined;
  const keyed = key
    ? mirror.recordsWithKey(key).find((record) => record.type === type?.name && !record.archived)
    : undefined;
  if (keyed && isFreeFor(path, keyed, view)) return { is: 'record', record: keyed };
  const hasOtherKey = (record: LedgerRecord): boolean =>
    Boolean(key) && foldCase(record.key ?? '') !== foldCase(key ?? '');
  const crosses = type?.crosses(reading.cell(type.definition.line.field)?.raw);
  const title = titleFor(path, reading);
  // A record that has never had a file here, nor this title, was made in another clone under the same file name.
  const isNamesake = (record: LedgerRecord): boolean =>
    Boolean(crosses && !key && record.title && !view.bindings.of(record.id)) &&
    [record.path, record.origin].some((one) => samePath(one, path)) &&
    !mirror.namesakes(foldCase(title)).some((named) => named.id === record.id && named.path === '');
  const resident = recordAtOwnPath(path, view);
  if (type && resident && isNamesake(resident)) return { is: 'draft', type, distinctFrom: [] };
  // Another key in the very file that held the record is an edit. In one never seen here, it makes another record.
  if (resident && (view.bindings.idAt(path) === resident.id || !hasOtherKey(resident)))
    return { is: 'record', record: resident };
  if (!type) return { is: 'note' };
  if (!crosses) return { is: 'draft', type, distinctFrom: [] };

  // It is about to graduate. It may have done so already: before a rename, or just before a crash.
  const formerPaths = [path, ...view.bindings.graduatingFrom(hash).filter((former) => !view.files.present(former))];
  const earlier = formerPaths
    .flatMap((former) => mirror.recordsAt(former))
    .filter((record) => record.type === type.name);
  const free = earlier.find((record) => !hasOtherKey(record) && !isNamesake(record) && isFreeFor(path, record, view));
  if (free) return { is: 'record', record: free };
  // Those records have their files. With the same key, or the same first path and title, this is an old buffer
  // saved beside the file that has moved. Otherwise it only reuses the path, which the ledger must be told.
  // Or it is a conflict copy of a file that was stamped on one device while it was edited on another.
  const beside = reading.title === undefined ? [] : likelyOriginalsOf(path).flatMap((other) => mirror.recordsAt(other));
  const twin = keyed ?? [...earlier, ...beside].find((record) => !hasOtherKey(record) && record.title === title);
  const original = twin && holderOf(twin, view);
  return twin && original
    ? { is: 'copy', record: twin, original }
    : { is: 'draft', type, distinctFrom: earlier.map(({ id }) => id) };
}

/** The stamp decides; without one, the key, and then the path. */
export function identify(path: string, hash: string, reading: Reading, view: View): Identity {
  const { id } = reading.stamp;
  return id === undefined ? identifyUnstamped(path, hash, reading, view) : identifyStamped(path, id, view);
}
