import type { CommandOf } from '../../../schemas/api/command.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import type { Caller } from '../../../schemas/model/caller.ts';
import { ledgerOps } from '../../../schemas/model/event.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { say } from '../../../schemas/model/remedy.ts';
import { foldCase, own, quoted } from '../../../schemas/model/text.ts';
import { sameValue } from '../../../schemas/rules/fields.ts';
import { admit, keyOf, newRecord } from '../../../schemas/rules/graduation.ts';
import { parentsOf } from '../../../schemas/rules/queue.ts';
import { findRecords, revisionsOf } from '../store/lookup.ts';
import { requireNoCycle, requireSoundFamily, requireUnique, resolveReferences } from './integrity.ts';
import type { Session } from './session.ts';

/** The live record that this file already became: in another clone, before a crash, or before it was renamed. */
async function findEarlier(
  { tx }: Session,
  command: CommandOf<'graduate'>,
  key: string | null,
): Promise<LedgerRecord | undefined> {
  const { type, path, distinct_from = [] } = command;
  if (!path) return undefined;
  const atPath = (await findRecords(tx, { type, path, archived: false })).filter(
    (record) => !distinct_from.includes(record.id) && (key === null || record.key?.toLowerCase() === key.toLowerCase()),
  );
  return atPath.findLast((record) => record.path?.normalize('NFC') === path.normalize('NFC')) ?? atPath.at(-1);
}

export async function graduate(
  session: Session,
  caller: Caller,
  command: CommandOf<'graduate'>,
): Promise<LedgerRecord> {
  const type = typeNamed(session.rules, command.type);
  if (type.isBuiltin)
    throw new Problem(
      'forbidden',
      `Only the ledger makes a record of the type ${type.name}.`,
      'Run the operation that needs one.',
    );
  const admitted = admit(type, command.fields);
  const { status, owner } = admitted;
  const fields = await resolveReferences(session, type, admitted.fields);
  const key = keyOf(type, fields);

  const earlier = await findEarlier(session, command, key);
  if (earlier && command.is_new) {
    const detail = `${command.path} has just become the path of ${earlier.id}, which was made elsewhere.`;
    throw new Problem('already_exists', detail, 'Try again, which takes another name.', { record: earlier.id });
  }
  if (earlier) {
    const revisions = await revisionsOf(session.tx, earlier.id);
    const titles = [earlier, ...revisions.map(({ record }) => record)].map(({ title }) => foldCase(title));
    // Two people may well think of the same name for a file. Its key, where it has one, has already told.
    if (key === null && command.title && earlier.title && !titles.includes(foldCase(command.title))) {
      const detail = `${command.path} is the path of ${earlier.id}, ${quoted(earlier.title)}, which was made elsewhere.`;
      const hint = 'Give this file another name. If it is that very record, give it that title.';
      throw new Problem('already_exists', detail, hint, { record: earlier.id });
    }
    const isSame = ({ record }: { record: LedgerRecord }): boolean =>
      record.status === status &&
      [...type.fields].every(([name, field]) => sameValue(field, own(record.fields, name), own(fields, name)));
    if (revisions.some(isSame)) return earlier;
    const detail = `${command.path} has graduated already, as ${earlier.id}, with other values.`;
    const hint = say`Change it with ${{ command: ['set', earlier.id, '…'] }}, or use another path.`;
    throw new Problem('already_exists', detail, hint, { record: earlier.id });
  }

  const id = await session.newId(type.name);
  const { title, path } = command;
  const record = newRecord({ caller, now: session.now }, type, { id, status, owner, fields, title, path });
  await requireUnique(session, type, record);
  // Nothing names it yet, so only its parent can wait for it.
  if (parentsOf(type, record).length > 0) await requireNoCycle(session, record);
  await requireSoundFamily(session, type, null, record);
  await session.write(caller, { op: ledgerOps.graduate }, null, record);
  return record;
}
