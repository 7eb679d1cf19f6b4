// Sealed texts are removed in a transaction of their own, after a commit: no rollback would bring one back.
import { builtinTypes } from '../../schemas/builtin/registry.ts';
import { limits } from '../../schemas/model/limits.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';
import { eachRecord } from './store/lookup.ts';
import { isRecordText, type Snapshot, type Store, type Transaction } from './store/store.ts';

const dayMs = 86_400_000;
const sweptOn = 'swept on';

const dayOf = (now: Date): number => Math.floor(now.getTime() / dayMs);

export const sealsTexts = (record: LedgerRecord | null): boolean =>
  builtinTypes.get(record?.type ?? '')?.sealedFields !== undefined;

/** The names of the texts that records still need: while they wait for a verdict, and for a time after it. */
export async function* neededTexts(snapshot: Snapshot, now: Date): AsyncGenerator<string> {
  for (const { name: type, sealedFields, waitsIn } of builtinTypes.values()) {
    if (!sealedFields) continue;
    for await (const { status, updated_at, fields } of eachRecord(snapshot, { type })) {
      if (status === waitsIn || now.getTime() - Date.parse(updated_at) < limits.decidedProposalDays * dayMs)
        yield* sealedFields.flatMap((field) => fields[field] ?? []).map(String);
    }
  }
}

export async function isSweepDue(tx: Transaction, now: Date): Promise<boolean> {
  return (await tx.counter(sweptOn)) !== dayOf(now) && (await tx.sealedNames()).some(isRecordText);
}

/** Removes the texts that no record needs. A replica's are its own, so its remote is left alone. */
export function sweep(store: Store, now: Date): Promise<void> {
  return (store.replica?.copy ?? store).transaction(async (tx) => {
    const unneeded = new Set((await tx.sealedNames()).filter(isRecordText));
    for await (const name of neededTexts(tx, now)) unneeded.delete(name);
    for (const name of unneeded) await tx.putSealed(name, undefined);
    if (await isSweepDue(tx, now)) await tx.putCounter(sweptOn, dayOf(now));
  });
}
