import { typeNamed } from '../builtin/registry.ts';
import type { Where } from '../model/inputs.ts';
import { asRefusal, Problem } from '../model/problem.ts';
import type { LedgerRecord } from '../model/record.ts';
import type { RecordType } from '../rules/record-type.ts';
import type { InputOf, OutputOf } from './calls.ts';
import type { Client } from './client.ts';
import type { Briefing } from './plan-calls.ts';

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

/** A server of release 0.1.0 has none. */
export async function briefingFor(client: Client, id: string): Promise<Briefing | undefined> {
  const briefing = await client.getBriefing({ id }).catch(asRefusal);
  return briefing instanceof Problem ? undefined : briefing;
}

/** `k=v` conditions, from a command line or a tool. */
export const whereOf = (given: Record<string, string | string[]> | undefined): Where | undefined =>
  given && Object.fromEntries(Object.entries(given).map(([key, values]) => [key, [values].flat()]));
