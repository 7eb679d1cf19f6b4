import { typeNamed } from '../builtin/registry.ts';
import type { LedgerRecord } from '../model/record.ts';
import type { RecordType } from '../rules/record-type.ts';
import type { InputOf, OutputOf } from './calls.ts';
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

/** Makes a file, and its record unless the fields say that it is a draft. */
export async function createFileOrDraft(
  client: Client,
  input: Parameters<Client['createFile']>[0],
): Promise<OutputOf<'createFile' | 'createDraft'>> {
  const given = Object.entries(input.fields ?? {});
  const type = given.length > 0 ? typeNamed((await client.getRules({})).rules, input.type) : undefined;
  const isDraft = given.some(
    ([key, raw]) => type?.governedKey(key) === type?.definition.line.field && type?.marksDraft(raw),
  );
  return isDraft ? client.createDraft(input) : client.createFile(input);
}
