import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { type LedgerRecord, ownKeys } from '../../../schemas/model/record.ts';
import { isBlank } from '../../../schemas/rules/fields.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import type { Reading } from '../../formats/format.ts';
import type { Revision } from '../../state/mirror.ts';
import type { FileValues } from './values.ts';
import type { View } from './view.ts';

/** How a file's governed values stand to the ledger's history. */
export type Standing =
  /** `rev` is the revision that it was saved over; `edits` are the keys that were typed over since. */
  | { is: 'based'; rev: number; edits: string[] }
  /** It has no stamp and matches no revision. */
  | { is: 'adrift'; edits: string[] }
  /** It shows a revision that the ledger has lost. */
  | { is: 'lost'; rev: number }
  /** It shows a revision that this ledger never made. Unless Git brought it, now or as noticed before, it is `based` with these `edits`. */
  | { is: 'foreign'; rev: number; edits: string[]; isNoticed: boolean };

const revIn = ({ stamp }: Reading): number => (/^\d{1,15}$/.test(stamp.rev ?? '') ? Number(stamp.rev) : -1);

export const aboutRevision = (rev: number): string => `revision ${rev}`;

/** Whether the stamp names a revision of this record that the mirror lacks. Another clone may just have made it. */
export function showsUnknownRevision({ id }: LedgerRecord, reading: Reading, { mirror }: View): boolean {
  const rev = revIn(reading);
  return reading.stamp.id === id && reading.stamp.rev !== undefined && mirror.revisions(id, rev, rev).length === 0;
}

/**
 * A file that equals its own `ledger_rev` is merely stale, and any other difference is a direct edit. A value that
 * equals the ledger's present one is never an edit, since there is nothing to put back.
 */
export function findStanding(
  type: RecordType,
  record: LedgerRecord,
  reading: Reading,
  values: FileValues,
  view: View,
): Standing {
  const { mirror } = view;
  const { stamp } = reading;
  const outdated = values.differences(type, record);
  const differences = (revision: Revision): string[] =>
    values.differences(typeNamed(revision.rules, record.type), revision.record);
  const wrongId = stamp.id !== undefined && stamp.id !== record.id ? [ownKeys.id] : [];
  /** The newest revision whose values the file has. */
  const matching = (): number | undefined =>
    outdated.length === 0
      ? record.rev
      : mirror.revisions(record.id).find((revision) => differences(revision).length === 0)?.record.rev;

  // A buffer from before graduation, or a tool that drops unknown keys: only the values can say what it was based on.
  if (stamp.rev === undefined || stamp.id !== record.id) {
    const rev = matching();
    return rev === undefined
      ? { is: 'adrift', edits: [...outdated, ...wrongId] }
      : { is: 'based', rev, edits: wrongId };
  }
  const rev = revIn(reading);
  const [base] = mirror.revisions(record.id, rev, rev);
  // A key that has graduated since was free in that revision. If the file has there what no later revision had,
  // someone typed it.
  const isNewlyGoverned = (key: string): boolean =>
    base !== undefined &&
    !typeNamed(base.rules, record.type).governed.has(key) &&
    !isBlank(values.raw(key)) &&
    mirror
      .revisions(record.id, rev + 1)
      .every((later) => !typeNamed(later.rules, record.type).governed.has(key) || differences(later).includes(key));
  const typed = base && differences(base);
  const edits = typed && outdated.filter((key) => typed.includes(key) || isNewlyGoverned(key));
  if (edits?.length === 0) return { is: 'based', rev, edits };

  // `resolve` has since taken these very values.
  const tookThem = (later: Revision): boolean => later.op === ledgerOps.adopt && differences(later).length === 0;
  if (!base && mirror.revisions(record.id, rev + 1).some(tookThem)) return { is: 'based', rev, edits: [] };

  // A ledger that has gone back may give a number twice. So where the number is known, only the values can tell a
  // lost revision from an edit. Where it is not, it is lost if this mirror once had it, or a restore skipped it.
  const lost = mirror.lostRevisions(record.id, rev);
  const isAsLost = lost.some((gone) => values.differences(type, gone).length === 0);
  const isLost = base ? isAsLost : lost.length > 0 || mirror.isInGap(record, rev);
  if (isLost && view.commanded !== record.id) return { is: 'lost', rev };
  // An operation on the record settles it. Nobody typed a lost revision, but where its values are known to no one
  // except the file, the audit trail gets them.
  if (isLost) return { is: 'based', rev: Math.min(rev, record.rev - 1), edits: isAsLost ? [] : outdated };
  // A number that was never given may have been raised by hand. The values are edits too, unless some revision had them.
  const typedOver = edits ?? [...(matching() === undefined ? outdated : []), ownKeys.rev];
  // Once a file was found foreign it stays so, also when this ledger comes to use the same number.
  const notice = view.notices.get('file', values.path);
  const isNoticed = notice?.code === 'unknown_revision' && notice.about === aboutRevision(rev);
  return rev > 0 && (!base || isNoticed)
    ? { is: 'foreign', rev, edits: typedOver, isNoticed }
    : { is: 'based', rev, edits: typedOver };
}
