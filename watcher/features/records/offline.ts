// While the ledger is away an operation fails, but a `do:` line can wait for it in the record's file.

import { join } from 'node:path';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import type { Caller } from '../../../schemas/model/caller.ts';
import { commentOp } from '../../../schemas/model/event.ts';
import { attempt, Problem } from '../../../schemas/model/problem.ts';
import { isReleased, type LedgerRecord } from '../../../schemas/model/record.ts';
import { command, say, worded } from '../../../schemas/model/remedy.ts';
import { needsToken } from '../../../schemas/rules/claims.ts';
import {
  deferral,
  dependenciesOf,
  isFor,
  isOpen,
  isSatisfied,
  parentsOf,
  queueRank,
} from '../../../schemas/rules/queue.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import { parseRequest, type RequestStep, requestLine } from '../../../schemas/rules/request.ts';
import { readContent } from '../../formats/content.ts';
import type { Reading } from '../../formats/format.ts';
import { readableDocument } from '../../formats/formats.ts';
import { unlessAway } from '../../guard/reach.ts';
import { byText } from '../../tree/paths.ts';
import type { Workspace } from '../../workspace.ts';
import { fileNamed } from './naming.ts';

interface Filed {
  record: LedgerRecord;
  type: RecordType;
  path: string;
  reading: Reading;
}

const readingOf = ({ tree }: Workspace, path: string): Reading | undefined =>
  readableDocument(path, readContent(tree, path))?.reading;

/** A live record with its file, if that is in this work tree. */
function filed(workspace: Workspace, record: LedgerRecord | undefined): Filed | undefined {
  if (!record?.path || record.archived) return undefined;
  const path = workspace.state.bindings.of(record.id)?.path ?? record.path;
  const reading = readingOf(workspace, path);
  return reading && { record, type: typeNamed(workspace.scope.rules, record.type), path, reading };
}

/** The record that a REF names, as far as the mirror knows. */
function recordNamed(workspace: Workspace, ref: string, folder: string | undefined): LedgerRecord | undefined {
  const { tree, place, state } = workspace;
  const path = fileNamed(tree, place.root, ref, folder);
  return path ? state.mirror.record(readingOf(workspace, path)?.stamp.id ?? '') : state.mirror.lookUp(ref);
}

/** A line has a worker's rights and brings no token. `actor` is the name that it would run under. */
function lineCanAsk({ record, type }: Filed, op: string, { actor, role }: Caller): boolean {
  const operation = type.operations.get(op);
  if (type.isBuiltin || !(operation || ['set', 'archive', commentOp].includes(op))) return false;
  const isMaintainers =
    type.termsOf(op)?.role === 'maintainer' || (role === 'maintainer' && type.regime(op).policy === 'approve');
  const isOutOfReach = record.claim && (record.claim.lease_ms !== null || record.owner !== actor);
  return !isMaintainers && !(isOutOfReach && needsToken(type, record, op));
}

function withLine(
  { place }: Workspace,
  away: Problem,
  { record, type, path, reading }: Filed,
  step: RequestStep,
): Problem {
  const request = reading.request && attempt(() => parseRequest(reading.request?.text ?? '', type));
  const waiting = request instanceof Problem ? [] : (request?.steps ?? []);
  const isThere = waiting.some((other) => requestLine([other]) === requestLine([step]));
  const steps = isThere ? waiting : [...waiting, step];
  // What needs an approval cannot stand in a list.
  if (steps.length > 1 && steps.some(({ op }) => type.regime(op).policy === 'approve')) return away;
  const line = { ...step, id: record.id, line: requestLine(steps), path };
  // A line applies to the revision that its file shows.
  const isStale = !request && reading.stamp.rev !== String(record.rev);
  // The caller may well be in the code's folder.
  const file = place.repository.ownBranch ? join(place.root, path) : path;
  const edit = isThere
    ? say`${file} has the line ${line}`
    : request
      ? say`Make the request in ${file} read ${line}`
      : say`Add the line ${line} to the frontmatter of ${file}${isStale ? say`, once ${command('sync')} has refreshed that file` : ''}`;
  const hint = say`${edit}. It waits there, and runs in your own name once the ledger is back. Do not commit it yourself.`;
  return new Problem(away.code, worded(away.sentence), hint, { record: record.id });
}

/** The problem, if it says that the ledger is away. On a Git remote the mirror can still learn what this clone has. */
async function absenceIn({ state, ledger }: Workspace, error: unknown): Promise<Problem | undefined> {
  if (!(error instanceof Problem) || error.code !== 'unavailable') return undefined;
  if ((await ledger.getHome({}).catch(unlessAway))?.home === 'git') await state.mirror.pull(ledger).catch(unlessAway);
  return error;
}

/** What an operation threw, with the line as its hint if the ledger is away and a line could ask for the same. */
export async function offeringLine(
  workspace: Workspace,
  error: unknown,
  asked: { id: string; folder?: string; op: string; args: Record<string, unknown> },
  caller: Caller,
): Promise<unknown> {
  const away = await absenceIn(workspace, error);
  if (!away) return error;
  const file = filed(workspace, recordNamed(workspace, asked.id, asked.folder));
  if (!file || !lineCanAsk(file, asked.op, { ...caller, actor: workspace.fileActor })) return error;
  // A claim that a line takes has no lease.
  const given = Object.entries(asked.args).filter(([name, value]) => value !== undefined && name !== 'lease');
  const args = Object.fromEntries(given.map(([name, value]) => [name, [value ?? ''].flat().map(String)]));
  return withLine(workspace, away, file, { op: asked.op, args });
}

/** The same for a claim of whatever is next: the line goes into the first file that was ready when last heard. */
export async function offeringClaim(
  workspace: Workspace,
  error: unknown,
  typeName: string | undefined,
): Promise<unknown> {
  const away = await absenceIn(workspace, error);
  if (!away) return error;
  const { mirror } = workspace.state;
  const typeOf = (record: LedgerRecord): RecordType => typeNamed(workspace.scope.rules, record.type);
  const isDone = (other: LedgerRecord | undefined): boolean =>
    !other || isReleased(other) || isSatisfied(typeOf(other), other);
  const live = mirror.records().filter(({ archived }) => !archived);
  const heldBack = new Set(live.flatMap((one) => (isOpen(typeOf(one), one) ? parentsOf(typeOf(one), one) : [])));
  const queue = live.flatMap((record) => {
    const rank = record.type === (typeName ?? record.type) && queueRank(typeOf(record), record);
    const isFree =
      rank &&
      dependenciesOf(typeOf(record), record).every((id) => isDone(mirror.record(id))) &&
      !heldBack.has(record.id) &&
      !deferral(typeOf(record), record, new Date()) &&
      isFor(workspace.fileActor, typeOf(record), record);
    return isFree ? [{ record, rank }] : [];
  });
  for (const { record } of queue.sort((a, b) => byText(a.rank, b.rank))) {
    const file = filed(workspace, record);
    if (file?.type.claimOp && !file.reading.request)
      return withLine(workspace, away, file, { op: file.type.claimOp, args: {} });
  }
  return error;
}
