import { asRefusal, Problem } from '../../model/problem.ts';
import type { LedgerRecord } from '../../model/record.ts';
import { command, say } from '../../model/remedy.ts';
import type { Reader } from '../../rules/builtin.ts';
import type { Situation } from '../../rules/decision.ts';
import { proposalArgs, type Sealed, sealedSchema, touchedBy } from './shapes.ts';

/** What a proposal stages, and the records that its operations name. */
export interface Facts {
  sealed?: Sealed;
  /** By each ref that was given, and by id. A ref that names none has the Problem that says so. */
  named: ReadonlyMap<string, LedgerRecord | Problem>;
  /** For each of `sealed.ops`, the revision that it was staged on, if the record has moved on since. */
  bases: readonly (LedgerRecord | undefined)[];
  /** When it is sent back: the records that it was made for. */
  tasks?: readonly LedgerRecord[];
}

/** The record with exactly this id. An operation on one that is yet to be made has a path instead. */
export function recordIn(named: Facts['named'], id: string): LedgerRecord | undefined {
  const found = named.get(id);
  return found instanceof Problem || found?.id !== id ? undefined : found;
}

export async function loadFacts(
  reader: Reader,
  proposal?: LedgerRecord,
  added: readonly { id: string }[] = [],
): Promise<Facts> {
  const text = proposal && (await reader.sealed(String(proposal.fields.seal)));
  const sealed = text === undefined ? undefined : sealedSchema.parse(JSON.parse(text));
  const named = new Map<string, LedgerRecord | Problem>();
  for (const { id } of [...(sealed?.ops ?? []), ...added]) {
    const found = await reader.lookUp(id).catch(asRefusal);
    named.set(id, found);
    if (!(found instanceof Problem)) named.set(found.id, found);
  }
  const bases = [];
  for (const { id, base_rev } of sealed?.ops ?? [])
    bases.push(
      base_rev === null || base_rev === recordIn(named, id)?.rev ? undefined : await reader.revision(id, base_rev),
    );
  return { sealed, named, bases };
}

/** Those that it operates on or whose files it changes. Failing that, the one that its maker holds, if that is only one. */
async function tasksOf(reader: Reader, { sealed, named }: Facts): Promise<LedgerRecord[]> {
  const found = [...named.values()];
  for (const path of touchedBy(sealed?.files ?? [])) found.push(await reader.lookUp(path).catch(asRefusal));
  const records = found.filter((one): one is LedgerRecord => !(one instanceof Problem));
  if (records.length > 0 || !sealed) return [...new Map(records.map((one) => [one.id, one])).values()];
  const held = (await reader.find({ owner: sealed.maker.actor })).filter(({ claim, path }) => claim && path);
  return held.length === 1 ? held : [];
}

export async function loadProposal(
  { record, op, args }: Pick<Situation, 'record' | 'op' | 'args'>,
  reader: Reader,
): Promise<Facts> {
  // These must work whatever has become of the content.
  if (op === 'fence' || op === 'drop') return loadFacts(reader);
  const facts = await loadFacts(reader, record, proposalArgs.amend.shape.ops.safeParse(args.ops).data);
  return op === 'return' ? { ...facts, tasks: await tasksOf(reader, facts) } : facts;
}

export function requireSealed({ id, status }: LedgerRecord, { sealed }: Facts): Sealed {
  if (sealed) return sealed;
  if (status !== 'open')
    throw new Problem('not_found', `${id} is ${status}, and what it staged is no longer kept.`, command('log', id));
  const detail = `What ${id} staged is not here: exports and Git remotes leave that out.`;
  throw new Problem('not_found', detail, say`Run ${command('proposal', 'drop', id)}, and propose it again.`);
}
