import type { CommandOf } from '../../../schemas/api/command.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { requireRole } from '../../../schemas/model/caller.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { type LedgerRecord, typeInId } from '../../../schemas/model/record.ts';
import { closingEdges } from '../../../schemas/rules/cycles.ts';
import { invalidValue } from '../../../schemas/rules/fields.ts';
import { admit, newRecord } from '../../../schemas/rules/graduation.ts';
import { ownerSeparator } from '../../../schemas/rules/record-type.ts';
import { findRecords } from '../store/lookup.ts';
import type { Execution } from './execute.ts';
import { requireUnique } from './integrity.ts';

async function adoptOne(
  { session, caller }: Execution,
  file: CommandOf<'adopt'>['records'][number],
): Promise<LedgerRecord> {
  const { id, rev, path, title, archived } = file;
  const type = typeNamed(session.rules, typeInId(id) ?? id);
  if (type.isBuiltin) throw invalidValue('id', `A ${type.name} cannot be adopted.`, 'Leave it out.');
  const isAtPath = (await findRecords(session.tx, { type: type.name, path, archived: false })).some(
    (other) => other.path === path,
  );
  if (isAtPath || (await session.tx.record(id)))
    throw new Problem('already_exists', 'It has just become a record.', 'Adopt again.');
  const admitted = admit(type, file.fields, { isAdopted: true });
  // Work that is under way stays its one owner's. Nobody has a token for it, so it has no lease.
  const isHeld = !archived && type.isHeldIn(admitted.status) && admitted.owner?.includes(ownerSeparator) === false;
  const claim = isHeld ? { fence: rev, lease_ms: null, expires_at: null } : null;
  const record = {
    ...newRecord({ caller, now: session.now }, type, { ...admitted, id, title, path }),
    rev,
    archived,
    claim,
  };
  await requireUnique(session, type, record);
  await session.write(caller, { op: ledgerOps.adopt }, null, record);
  return record;
}

/** Makes records under the ids given. References are judged once all are there, so their order does not matter. */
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
    blockers.set(
      record.id,
      references.filter(({ blocks }) => blocks).map(({ id }) => id),
    );
  }
  const [cycle] = closingEdges(blockers);
  if (cycle) throw invalidValue('', `${cycle.join(' and ')} wait for each other.`, 'Drop one of the dependencies.');
}
