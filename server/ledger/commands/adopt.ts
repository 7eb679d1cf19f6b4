import type { CommandOf } from '../../../schemas/api/command.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { requireRole } from '../../../schemas/model/caller.ts';
import { pushTo } from '../../../schemas/model/collections.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { type LedgerRecord, typeInId } from '../../../schemas/model/record.ts';
import { closingEdges, waitingEdge } from '../../../schemas/rules/cycles.ts';
import { invalidValue } from '../../../schemas/rules/fields.ts';
import { admit, newRecord } from '../../../schemas/rules/graduation.ts';
import { parentsOf } from '../../../schemas/rules/queue.ts';
import { ownerSeparator } from '../../../schemas/rules/record-type.ts';
import { findRecords } from '../store/lookup.ts';
import { comment } from './comment.ts';
import type { Execution } from './execute.ts';
import { requireNoCycle, requireUnique } from './integrity.ts';

async function adoptOne(
  { session, caller }: Execution,
  file: CommandOf<'adopt'>['records'][number],
): Promise<LedgerRecord> {
  const { id, rev, path, title, archived } = file;
  const type = typeNamed(session.rules, typeInId(id) ?? id);
  if (type.isBuiltin) throw invalidValue('id', `A ${type.name} cannot be adopted.`, 'Leave it out.');
  const before = (await session.tx.record(id)) ?? null;
  const isAtPath = (await findRecords(session.tx, { type: type.name, path, archived: false })).some(
    (other) => other.path === path,
  );
  if (before?.rev !== file.over || (isAtPath && !before))
    throw new Problem('already_exists', 'Its record has just been made or changed.', 'Try again.');
  if (before?.archived)
    throw new Problem('illegal_transition', `${id} is archived.`, 'Make a new record in its place.');
  const admitted = admit(type, file.fields, { isAdopted: true });
  const fresh = newRecord({ caller, now: session.now }, type, { ...admitted, id, title, path });
  // Past the file's number too: some ledger has used that, and a claim token may derive from it.
  const kept = before && {
    rev: Math.max(session.nextRev(before), rev + 1),
    created_at: before.created_at,
    origin: before.origin,
  };
  const record = { ...fresh, rev, archived, ...kept };
  // Work that is under way stays its one owner's. Unless that claim goes on, nobody has a token, so it has no lease.
  if (!archived && type.isHeldIn(record.status) && record.owner?.includes(ownerSeparator) === false)
    record.claim = (before?.owner === record.owner && before.claim) || {
      fence: record.rev,
      lease_ms: null,
      expires_at: null,
    };
  await requireUnique(session, type, record);
  const ending = before?.claim && before.claim !== record.claim ? ` That ended the claim of ${before.owner}.` : '';
  const reason = before && `Taken from ${path}, which showed revision ${rev}.${ending}`;
  await session.write(caller, { op: ledgerOps.adopt, reason }, before, record);
  for (const { at, actor, text } of file.comments ?? [])
    await comment({ session, caller }, record, { text, author: actor, written_at: at });
  return record;
}

/** Makes records under the ids given, or revises them. References are judged once all are there, so their order does not matter. */
export async function adopt(execution: Execution, { records }: CommandOf<'adopt'>): Promise<void> {
  const { session, caller } = execution;
  requireRole(caller.role, 'maintainer', 'Adopting files');
  const adopted = new Map<string, LedgerRecord>();
  for (const file of records) {
    const record = await adoptOne(execution, file).catch(asRefusal);
    if (record instanceof Problem) throw new Problem(record.code, `${file.path}: ${record.message}`, record.wayOut);
    adopted.set(record.id, record);
  }
  const blockers = new Map<string, string[]>();
  for (const record of adopted.values()) {
    const references = typeNamed(session.rules, record.type).references(record);
    for (const { field, id } of references)
      if (!adopted.has(id) && !(await session.tx.record(id)))
        throw invalidValue(field, `${record.path}: ${field} names ${id}, which is no record.`, 'Give whole ids.');
    for (const reference of references) {
      const edge = waitingEdge(record.id, reference);
      if (edge) pushTo(blockers, ...edge);
    }
  }
  const [cycle] = closingEdges(blockers);
  if (cycle) throw invalidValue('', `${cycle.join(' and ')} wait for each other.`, 'Drop one of the dependencies.');
  // Records that were there before may already wait for these.
  for (const { id, over } of records) {
    const record = adopted.get(id);
    const parents = record ? parentsOf(typeNamed(session.rules, record.type), record) : [];
    if (record && (over !== undefined || parents.some((parent) => !adopted.has(parent))))
      await requireNoCycle(session, record);
  }
}
