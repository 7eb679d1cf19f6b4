// What can be said against a tree's files from the files alone.

import { type Fault, type FaultKind, faultOf, type Notice } from '../../../schemas/model/notice.ts';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { ownKeys, typeInId } from '../../../schemas/model/record.ts';
import type { Phrase } from '../../../schemas/model/remedy.ts';
import { own, quoted } from '../../../schemas/model/text.ts';
import type { Values } from '../../../schemas/model/type.ts';
import { closingEdges, waitingEdge } from '../../../schemas/rules/cycles.ts';
import { itemsOf } from '../../../schemas/rules/fields.ts';
import { admit, uniqueValues } from '../../../schemas/rules/graduation.ts';
import { parseRequest } from '../../../schemas/rules/request.ts';
import * as explain from '../plan/explain.ts';
import { resolveReference } from '../plan/references.ts';
import { draftValues } from '../plan/values.ts';
import type { View } from '../plan/view.ts';
import type { Census, Member } from './census.ts';

const faultAt = ({ reading }: Member, key: string, message: Phrase, kind: FaultKind = 'invalid_value'): Fault =>
  faultOf(kind, message, { ...reading.cell(key), about: key });

/** Judges each file against those before it. */
class Validity {
  /** The file that has each stamp and each unique value. */
  private readonly holders = new Map<string, string>();
  /** By record, the records that it waits for, each with the file and the field that say so. */
  readonly blockers = new Map<string, Map<string, [Member, string]>>();

  constructor(private readonly view: View) {}

  /** The file that had it first, if this is the second. */
  private rivalFor(what: string, { path }: Member): string | undefined {
    const rival = this.holders.get(what);
    if (!rival) this.holders.set(what, path);
    return rival;
  }

  private inStamp(member: Member): Fault | undefined {
    const {
      type,
      reading: { stamp },
    } = member;
    if (stamp.id === undefined) return undefined;
    const original = this.rivalFor(stamp.id, member);
    if (original) return explain.duplicate({ id: stamp.id }, original, stamp, type);
    const key =
      typeInId(stamp.id) !== type.name
        ? ownKeys.id
        : /^[1-9]\d{0,14}$/.test(stamp.rev ?? '1')
          ? undefined
          : ownKeys.rev;
    return key && faultAt(member, key, `${key} is not as gradline writes it. Take that line back from Git.`);
  }

  private inReferences(member: Member, id: string, fields: Values): Fault | undefined {
    const { path, type, reading } = member;
    for (const [key, field] of type.fields) {
      for (const spelling of field.type === 'ref' ? itemsOf(own(fields, key)).map(String) : []) {
        const found = resolveReference(spelling, path, [], this.view);
        const target =
          'id' in found ? found.id : 'choices' in found ? this.view.mirror.lookUp(spelling)?.id : undefined;
        const [waiter, awaited] =
          (target && waitingEdge(id, { id: target, blocks: field.blocks, isParent: field.parent })) || [];
        if (waiter && awaited)
          this.blockers.set(waiter, (this.blockers.get(waiter) ?? new Map()).set(awaited, [member, key]));
        // A record knows which of several namesakes it means.
        if (target || ('choices' in found && found.choices.length > 0 && reading.stamp.id)) continue;
        const cause = 'draft' in found ? 'is not a record yet' : 'is not the file of one record';
        const way = reading.stamp.id
          ? `Bring that file in, or change ${key} with an operation`
          : 'Correct the name, or let that file graduate';
        return faultAt(member, key, `${key} names ${quoted(spelling)}, which ${cause}. ${way}.`);
      }
    }
    return undefined;
  }

  faultIn(member: Member): Fault | undefined {
    const { type, reading, record } = member;
    if (type.isBuiltin && !record) return undefined;
    const fault = reading.fault([type.definition.line.field, ...type.governed.keys()]) ?? this.inStamp(member);
    if (fault || !record || type.isBuiltin) return fault;
    const admitted = attempt(() =>
      admit(type, draftValues(type, reading), { isAdopted: reading.stamp.id !== undefined }),
    );
    if (admitted instanceof Problem) return faultAt(member, admitted.subject.field ?? '', admitted.sentence);
    for (const { field, value } of uniqueValues(type, { ...record, ...admitted })) {
      const rival = this.rivalFor(JSON.stringify([type.name, field, value]), member);
      if (rival)
        return faultAt(
          member,
          field,
          `${field} must be unique, and ${rival} has ${quoted(value)} too. Choose another value.`,
        );
    }
    const { request } = reading;
    const parsed = request && attempt(() => parseRequest(request.text, type));
    if (request && parsed instanceof Problem) return explain.unparsedRequest(request, parsed);
    return this.inReferences(member, record.id, admitted.fields);
  }
}

/** Files that cannot be read, invalid values, stamps that stand twice, and dependencies that do not exist. */
export function findInvalid({ seen, members, view }: Census): Notice[] {
  const { scope } = view;
  const validity = new Validity(view);
  const unread = seen.flatMap(({ path, fault }) =>
    fault && (fault.code !== 'too_large' || scope.typeOf(path)) ? [{ path, ...fault }] : [],
  );
  // Outside the layers a stamp may be a fixture or an export.
  const inside = members.filter(({ path }) => scope.layerOf(path));
  const invalid = inside.flatMap((member) => {
    const fault = validity.faultIn(member);
    return fault ? [{ path: member.path, ...fault }] : [];
  });
  const graph = new Map([...validity.blockers].map(([id, targets]) => [id, [...targets.keys()]]));
  const cycles = closingEdges(graph).flatMap(([id, target]) => {
    const [member, key = ''] = validity.blockers.get(id)?.get(target) ?? [];
    return member ? [{ path: member.path, ...faultAt(member, key, explain.cycleIn(key), 'dependency_cycle') }] : [];
  });
  return [...unread, ...invalid, ...cycles];
}
