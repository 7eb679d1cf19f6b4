// The planner decides, for one file, what is to be written into it, told to the ledger and said to its author. It first
// asks what the file is (identify.ts). A draft is judged here; a record's own file in plan-record.ts.
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { type Fault, type FaultKind, faultOf, sameFault } from '../../../schemas/model/notice.ts';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { ownKeys, stampKeys } from '../../../schemas/model/record.ts';
import { say } from '../../../schemas/model/remedy.ts';
import { oneLine, own } from '../../../schemas/model/text.ts';
import { admit } from '../../../schemas/rules/graduation.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import type { Document } from '../../formats/formats.ts';
import type { Basis } from '../../state/notices.ts';
import { likelyOriginalsOf } from '../../tree/conflict-copies.ts';
import { hashOf } from '../../tree/tree.ts';
import * as explain from './explain.ts';
import { identify, titleFor } from './identify.ts';
import { planRecord } from './plan-record.ts';
import { meaningOf } from './references.ts';
import { draftValues, resolveValues, spellingsIn } from './values.ts';
import { askFirst, type Case, type Plan, type Verdict } from './verdict.ts';
import type { View } from './view.ts';

/** Explains a finding in a file that is no record's, by a `ledger_notice` line where that does no harm. */
function showFinding(file: Case, document: Document, fault: Fault, view: View): Plan {
  const finding = { ...fault, message: oneLine(fault.message, 1000) };
  const { notice, request } = document.reading;
  // A `do:` line that reached a commit would be refused in every clone, so its file waits.
  const verdict: Verdict = { step: 'finish', finding, isHeld: request !== undefined };
  const bare = attempt(() => document.patched(new Map([[ownKeys.notice, null]])));
  if (bare instanceof Problem) return verdict;
  // Names this finding in this text, whether or not the line is in it.
  const shown = hashOf(Buffer.concat([bare, Buffer.from(finding.message)]));
  const earlier = view.notices.get('file', file.path);
  const outcome = sameFault(finding, earlier) ? undefined : 'rejected';
  // Its reader deleted the line and changed nothing else. Writing it again would be a fight with them.
  const wasDismissed = notice === undefined && earlier?.shown === shown;
  if (notice === finding.message || wasDismissed) return { ...verdict, shown, outcome };
  if (view.sparesDelivered && file.isDelivered === undefined) return { step: 'ask_git', about: 'isDelivered' };
  // The line would not be committed, and would leave a work tree dirty that Git has just made clean.
  if (view.sparesDelivered && file.isDelivered) return { ...verdict, outcome };
  return { ...verdict, shown, outcome, patch: new Map([[ownKeys.notice, finding.message]]) };
}

const withAlso = (plan: Plan, more: Partial<Verdict>): Plan => (plan.step === 'finish' ? { ...plan, ...more } : plan);

function planDraft(file: Case, document: Document, type: RecordType, distinctFrom: string[], view: View): Plan {
  const { reading } = document;
  const lineField = type.definition.line.field;
  const refuse = (problem: Problem, kind: FaultKind = 'invalid_value', text = problem.sentence): Plan => {
    const key = problem.subject.field ?? lineField;
    const cell = reading.cell(key);
    const place = { ...cell, about: JSON.stringify({ [key]: cell?.raw ?? null }) };
    return showFinding(file, document, faultOf(kind, say`Not graduated. ${text}`, place), view);
  };
  if (!type.crosses(reading.cell(lineField)?.raw)) {
    if (!reading.request)
      return { step: 'finish', patch: new Map(reading.notice === undefined ? [] : [[ownKeys.notice, null]]) };
    return showFinding(file, document, explain.requestInDraft(reading.request, type), view);
  }

  // An owner that stays behind is then refused like any other direct edit.
  const typed = draftValues(type, reading);
  const admitted = attempt(() => admit(type, typed));
  if (admitted instanceof Problem) return refuse(admitted);
  const basisOf = ({ subject: { field: key = '' } }: Problem): Basis => {
    const field = type.fields.get(key);
    const names = field?.unique ? undefined : spellingsIn(key, field, own(typed, key));
    return names ? { names, meaning: meaningOf(names, file.path, view) } : 'others';
  };
  const { values: fields, unresolved } = resolveValues(type, typed, file.path, view);
  if (unresolved) {
    const { problem, drafts } = unresolved;
    const cycle = explain.cycleIn(problem.subject.field ?? '');
    const plan = file.isInCycle ? refuse(problem, 'dependency_cycle', cycle) : refuse(problem);
    // The refusal is provisional. The caller holds it back while one of those drafts may still graduate.
    return withAlso(plan, { waitsFor: drafts, basis: basisOf(problem) });
  }
  const answer = file.answers?.graduate;
  if (answer instanceof Problem) return withAlso(refuse(answer), { basis: basisOf(answer) });
  // Accepted and still a draft: the mirror has yet to hear of its record, or this is a dry run.
  if (answer || !view.isOnline) return { step: 'wait' };
  const title = titleFor(file.path, reading);
  return {
    step: 'ask_ledger',
    command: { kind: 'graduate', type: type.name, path: file.path, title, fields, distinct_from: distinctFrom },
  };
}

/** Decides what is to become of one file. Pure: the same case and view always give the same plan. */
export function planFile(file: Case, view: View): Plan {
  const { path, document } = file;
  // Bytes that are no text are committed as they are. A file that could not be read at all is not.
  if (!document) return { step: 'finish', finding: file.fault, isHeld: file.bytes === undefined };
  const { reading } = document;
  const identity = identify(path, file.hash, reading, view);
  // A conflict copy never graduates. Nor is it written to, which would send it round the devices again.
  if (file.fault && identity.is !== 'record')
    return { step: 'finish', finding: file.fault, isHeld: reading.request !== undefined };
  if (identity.is === 'note') return { step: 'finish' };
  if (identity.is === 'released') {
    const patch = new Map(stampKeys.map((key) => [key, null]));
    if (reading.fault([])) return { step: 'finish' };
    // Where a type takes the file in again, it is a draft like any other.
    return { step: 'finish', patch, deeds: [`Hand back ${path}`], isInterim: true };
  }
  // Outside the layers a stamp may be a fixture or an export. Only a record's own file is governed there.
  const isOutside = !view.scope.layerOf(path);
  if (identity.is === 'stranger') {
    if (isOutside) return { step: 'finish' };
    const finding = explain.unknownRecord(identity.id, path, reading.stamp.line);
    return askFirst(file, view) ?? { step: 'finish', finding, isHeld: reading.request !== undefined };
  }

  const type = identity.is === 'draft' ? identity.type : typeNamed(view.scope.rules, identity.record.type);
  // Such a file is left alone until a command opens its record.
  if (identity.is === 'draft' && type.builtin?.file) return { step: 'finish' };
  const fault = reading.fault(
    [type.definition.line.field, ...type.governed.keys()],
    'record' in identity ? identity.record.id : undefined,
  );
  if (fault) {
    // What cannot be read may hide a forged value or a request, so it is kept out of Git as well.
    const isHeld = identity.is !== 'draft' || reading.request !== undefined || fault.kind === 'conflict_markers';
    // It stays the record's file, or the record would count as deleted. Its title cannot be trusted.
    const binding =
      identity.is === 'record'
        ? { record: identity.record, title: view.bindings.of(identity.record.id)?.title ?? identity.record.title }
        : undefined;
    return { step: 'finish', finding: fault, isHeld, binding, isLeftStale: true };
  }
  if (identity.is === 'draft') return planDraft(file, document, type, identity.distinctFrom, view);
  if (identity.is === 'record') return planRecord(file, document, type, identity.record, view);
  if (isOutside) return { step: 'finish' };
  const { record, original } = identity;
  const isKnownByTitle =
    reading.stamp.id === undefined || (reading.title !== undefined && likelyOriginalsOf(path).includes(original));
  const duplicate = explain.duplicate(record, original, reading.stamp, type, isKnownByTitle);
  return withAlso(showFinding(file, document, duplicate, view), { basis: 'others' });
}
