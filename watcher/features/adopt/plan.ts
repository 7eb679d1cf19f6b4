import type { Adoption, Remark } from '../../../schemas/api/adoption-calls.ts';
import type { CommandOf } from '../../../schemas/api/command.ts';
import { typesOf } from '../../../schemas/builtin/registry.ts';
import type { Comment } from '../../../schemas/model/inputs.ts';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { isReleased, type LedgerRecord, randomId, typeInId } from '../../../schemas/model/record.ts';
import { worded } from '../../../schemas/model/remedy.ts';
import { foldCase, own, quoted } from '../../../schemas/model/text.ts';
import type { Scalar } from '../../../schemas/model/type.ts';
import { edgesToDrop, waitingEdge } from '../../../schemas/rules/cycles.ts';
import { danglingMark, isDangling, itemsOf } from '../../../schemas/rules/fields.ts';
import { admit, newRecord, uniqueValues } from '../../../schemas/rules/graduation.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import type { Reading } from '../../formats/format.ts';
import { titleFor } from '../../guard/plan/identify.ts';
import { resolveReference } from '../../guard/plan/references.ts';
import { type View, viewOf } from '../../guard/plan/view.ts';
import { rehearsal } from '../../guard/without-ledger/census.ts';
import { TreeState } from '../../state/state.ts';
import { slicer } from '../../system/slices.ts';
import { naturally } from '../../tree/natural-order.ts';
import { byText } from '../../tree/paths.ts';
import { Scope } from '../../tree/scope.ts';
import type { Choice, Ground } from './choose-type.ts';
import { typeText } from './config-text.ts';
import { layouts } from './layouts.ts';
import { type Specimen, wordsUnder } from './specimens.ts';

interface Candidate {
  type: RecordType;
  reading: Reading;
  record: LedgerRecord & { path: string };
}

/** Sorts files into records to be, records already, drafts and misfits. */
class Sorter {
  readonly candidates: Candidate[] = [];
  readonly misfits: Remark[] = [];
  already = 0;
  drafts = 0;
  /** Who has each id, path and unique value. */
  private readonly holders = new Map<string, string>();
  private readonly released = new Set<string>();

  constructor(
    private readonly scope: Scope,
    private readonly archivedTag: string | undefined,
    records: readonly LedgerRecord[],
  ) {
    for (const record of records) {
      if (isReleased(record)) this.released.add(record.id);
      else this.hold(record, '');
    }
  }

  private claimsOf(record: LedgerRecord): string[] {
    const type = typesOf(this.scope.rules).get(record.type);
    const values = type
      ? uniqueValues(type, record).map(({ field, value }) => `the ${field} ${quoted(value)} of a ${record.type}`)
      : [];
    return [
      `the stamp ${record.id}`,
      ...(record.archived ? [] : [`the path ${record.path?.normalize('NFC')}`]),
      ...values,
    ];
  }

  /** An empty holder is the ledger. */
  private hold(record: LedgerRecord, holder: string): void {
    for (const claim of this.claimsOf(record)) this.holders.set(claim, holder);
  }

  take(specimen: Specimen): void {
    const sorted = this.sort(specimen);
    if (typeof sorted === 'string') this[sorted]++;
    else if ('message' in sorted) this.misfits.push(sorted);
    else {
      this.hold(sorted.record, specimen.path);
      this.candidates.push(sorted);
    }
  }

  private sort({ path, reading, fault }: Specimen): Candidate | Remark | 'already' | 'drafts' {
    const stamp = this.released.has(reading?.stamp.id ?? '') ? undefined : reading?.stamp.id;
    const type = typesOf(this.scope.rules).get(typeInId(stamp ?? '') ?? '') ?? this.scope.typeOf(path);
    const misfit = (message: string, line = 1): Remark => ({ path, line, message });
    const isKnown =
      stamp === undefined
        ? this.holders.get(`the path ${path.normalize('NFC')}`) === ''
        : this.holders.get(`the stamp ${stamp}`) === '';
    if (isKnown) return 'already';
    if (type?.builtin?.file && stamp) return misfit('A job is made again from its file by `gradline job start`.');
    if (!type || type.isBuiltin) return 'drafts';
    const trouble = fault ?? reading?.fault(type.governed.keys());
    if (trouble || !reading) return misfit(trouble?.message ?? '', trouble?.line);
    if (!type.crosses(reading.cell(type.definition.line.field)?.raw)) return 'drafts';
    if (stamp !== undefined && typeInId(stamp) !== type.name)
      return misfit(`${quoted(stamp)} is not the id of a ${type.name}. Delete the stamp.`, reading.stamp.line);
    const admitted = attempt(() =>
      admit(type, Object.fromEntries([...type.governed.keys()].map((key) => [key, reading.cell(key)?.raw])), {
        isAdopted: true,
      }),
    );
    if (admitted instanceof Problem)
      return misfit(worded(admitted.sentence), reading.cell(admitted.subject.field ?? '')?.line);
    const given = { ...admitted, id: stamp ?? randomId(type.name, Math.random), title: titleFor(path, reading), path };
    const record = {
      ...newRecord(rehearsal, type, given),
      path,
      rev: stamp && /^[1-9]\d{0,11}$/.test(reading.stamp.rev ?? '') ? Number(reading.stamp.rev) : 1,
      archived: wordsUnder(reading, 'tags').some((tag) => foldCase(tag) === this.archivedTag),
    };
    const taken = this.claimsOf(record).find((claim) => this.holders.has(claim));
    if (taken) return misfit(`${this.holders.get(taken) || 'A record'} already has ${taken}. Give this file its own.`);
    return { type, reading, record };
  }
}

/** Turns the spellings in references into ids. One that names nothing, or closes a cycle, is kept as it is spelt. */
async function resolveAll(candidates: readonly Candidate[], view: View): Promise<Remark[]> {
  const pause = slicer();
  const references: {
    from: Candidate;
    key: string;
    spelling: string;
    id: string | undefined;
    /** Who waits for whom because of it. */
    edge: [string, string] | undefined;
  }[] = [];
  for (const from of candidates) {
    for (const [key, { type, blocks, parent: isParent }] of from.type.fields) {
      for (const spelling of type === 'ref' ? itemsOf(own(from.record.fields, key)).map(String) : []) {
        const resolution = resolveReference(spelling, from.record.path, [], view);
        const id = 'id' in resolution ? resolution.id : undefined;
        references.push({
          from,
          key,
          spelling,
          id,
          edge: id ? waitingEdge(from.record.id, { id, blocks, isParent }) : undefined,
        });
      }
      if (type === 'ref') from.record.fields[key] = [];
    }
    await pause();
  }
  const isFamily = ({ from, key }: (typeof references)[number]): boolean => from.type.fields.get(key)?.parent === true;
  const closing = edgesToDrop(
    references.flatMap((one) => (one.edge && isFamily(one) ? [one.edge] : [])),
    references.flatMap((one) => (one.edge && !isFamily(one) ? [one.edge] : [])),
  );
  const remarks: Remark[] = [];
  for (const { from, key, spelling, id, edge } of references) {
    const { record, reading } = from;
    const isKept = id === undefined || (edge !== undefined && closing.has(edge));
    record.fields[key] = [...new Set([...itemsOf(record.fields[key]), isKept ? danglingMark + spelling : id])];
    const why = id === undefined ? 'names no one record' : 'would close a cycle';
    const message = `${quoted(spelling)} in ${key} ${why}, so it ${from.type.fields.get(key)?.parent ? 'is no parent' : 'blocks nothing'}.`;
    if (isKept) remarks.push({ path: record.path, line: reading.cell(key)?.line ?? 1, message });
  }
  return remarks;
}

/** The operations that give earlier records' dangling references the records that are adopted now. */
function mendingOf(records: readonly LedgerRecord[], adopted: ReadonlySet<string>, view: View): CommandOf<'operate'>[] {
  return records.flatMap(({ id, type, path, fields, archived }) => {
    const mended = (reference: Scalar): Scalar => {
      const resolution =
        isDangling(reference) && resolveReference(String(reference).slice(danglingMark.length), path ?? '', [], view);
      return resolution && 'id' in resolution && adopted.has(resolution.id) ? resolution.id : reference;
    };
    const keys = [...(typesOf(view.scope.rules).get(type)?.fields ?? [])].filter(
      ([key, field]) => field.type === 'ref' && itemsOf(own(fields, key)).some((one) => mended(one) !== one),
    );
    const args = Object.fromEntries(keys.map(([key]) => [key, itemsOf(own(fields, key)).map(mended)]));
    return archived || keys.length === 0 ? [] : [{ kind: 'operate' as const, id, op: 'set', args }];
  });
}

/** What adopting these files would come to. It needs no ledger, and writes nothing. */
export async function planAdoption(
  ground: Ground,
  choice: Choice,
  specimens: readonly Specimen[],
  commentsOf?: (path: string) => Comment[],
): Promise<{ report: Adoption; command: CommandOf<'adopt'>; mending: CommandOf<'operate'>[] }> {
  const scope = new Scope(ground.settings, choice.rules);
  const sorter = new Sorter(scope, choice.layout && layouts[choice.layout].archivedTag, ground.records);
  const pause = slicer();
  // Of two files with one id, the copy tends to have the longer name.
  for (const specimen of specimens.toSorted(
    (a, b) =>
      Number(!a.reading?.stamp.id) - Number(!b.reading?.stamp.id) ||
      (a.reading?.stamp.id ? a.path.length - b.path.length : 0),
  )) {
    sorter.take(specimen);
    await pause();
  }
  const { candidates, misfits, already, drafts } = sorter;
  const scratch = await TreeState.scratch();

  for (const record of [...ground.records, ...candidates.map((one) => one.record)]) scratch.mirror.put(record);
  const view = viewOf(scope, scratch.mirror, scratch);
  const mending = mendingOf(ground.records, new Set(candidates.map(({ record }) => record.id)), view);
  const remarks = await resolveAll(candidates, view).finally(() => scratch.db.close());
  const states = new Map<string, number>();
  for (const { record } of candidates) {
    const state = record.archived ? 'archived' : record.status;
    if (state !== null) states.set(state, (states.get(state) ?? 0) + 1);
  }
  const { written, replaced } = choice;
  const records = candidates.map(({ type, record }) => {
    const { id, rev, path, title, archived } = record;
    const comments = commentsOf?.(path) ?? [];
    return { id, rev, path, title, archived, fields: type.valuesOf(record), ...(comments.length > 0 && { comments }) };
  });
  const types = [...new Set([written?.name ?? [], candidates.map(({ type }) => type.name)].flat())];
  const definition = written ? `types:\n${typeText(written.name, written.definition)}` : null;
  return {
    mending,
    command: { kind: 'adopt', records: records.sort((a, b) => naturally(a.path, b.path)) },
    report: {
      applied: false,
      types,
      layout: (written && choice.layout) ?? null,
      definition,
      replaces: replaced?.files,
      adopted: records.length,
      already,
      drafts,
      states: Object.fromEntries(states),
      misfits: misfits.sort((a, b) => byText(a.path, b.path)),
      remarks,
    },
  };
}
