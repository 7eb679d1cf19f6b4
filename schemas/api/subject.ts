import { typeNamed } from '../builtin/registry.ts';
import type { LedgerRecord } from '../model/record.ts';
import type { RecordType } from '../rules/record-type.ts';
import type { InputOf } from './calls.ts';
import type { Client } from './client.ts';

/** The record that an operation is about to be run on, with its type. If it cannot be had, the operation says why. */
export function subjectOf(
  client: Client,
  named: InputOf<'resolve'>,
): Promise<{ record: LedgerRecord; type: RecordType } | undefined> {
  return Promise.all([client.resolve(named), client.getRules({})])
    .then(([record, { rules }]) => ({ record, type: typeNamed(rules, record.type) }))
    .catch(() => undefined);
}
