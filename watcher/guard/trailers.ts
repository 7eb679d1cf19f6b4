// Hands the commit trailers that reach the default branch to the ledger, which knows those that it has answered.

import type { LedgerClient } from '../../schemas/api/client.ts';
import type { CommandOf } from '../../schemas/api/command.ts';
import { typeNamed } from '../../schemas/builtin/registry.ts';
import type { Role } from '../../schemas/model/caller.ts';
import { faultOf } from '../../schemas/model/notice.ts';
import { asProblem, asRefusal, attempt, Problem, toProblem } from '../../schemas/model/problem.ts';
import { isReleased } from '../../schemas/model/record.ts';
import { command, say, worded } from '../../schemas/model/remedy.ts';
import { oneLine, quoted } from '../../schemas/model/text.ts';
import { parseRequest, spellRequest, splitRef } from '../../schemas/rules/request.ts';
import { readText } from '../formats/content.ts';
import type { BranchMark } from '../git/ports.ts';
import type { Trailer } from '../git/trailers.ts';
import type { TreeState } from '../state/state.ts';
import { withCheckedArgs } from './evidence.ts';
import { gatedTerms } from './gates.ts';
import { resolveSteps } from './plan/values.ts';
import type { GuardParts, Round } from './round.ts';

type Request = CommandOf<'request'> & Required<Pick<CommandOf<'request'>, 'trailer'>>;

export const lookEveryMs = 1000;
const maxCharacters = 1000;
const lastDateMs = Date.UTC(9999, 0);

/** How far this work tree has looked. It only saves work: without it, the ledger is asked about older commits again. */
const markIn = (state: TreeState): (BranchMark & { at: number }) | undefined =>
  JSON.parse(state.fact('default branch') || 'null') ?? undefined;

/** Whether the default branch has moved since the last look for trailers. */
export function hasBranchMoved({ state, history }: Pick<GuardParts, 'state' | 'history'>): boolean {
  const mark = markIn(state);
  return mark !== undefined && history.hasMoved(mark);
}

/** One that is wrong goes to the ledger too, so that it is audited, and never runs later. */
async function requestFor({ view, state, parts }: Round, found: Trailer, isNew: boolean): Promise<Request> {
  const [ref, asked] = splitRef(oneLine(found.text));
  const record = state.mirror.lookUp(ref);
  const type = record && !isReleased(record) ? typeNamed(view.scope.rules, record.type) : undefined;
  const request = attempt(() => {
    if (asked !== '' && asked.length <= maxCharacters) return parseRequest(asked, type);
    const cause = asked === '' ? 'It names no operation.' : `It is longer than ${maxCharacters} characters.`;
    throw new Problem('bad_request', cause, 'Write it like `Gradline: ID claim; complete`.');
  });
  const trailer = {
    text: oneLine(request instanceof Problem ? asked : spellRequest(request.steps), maxCharacters),
    commit: found.id,
    author: oneLine(found.author, 150) || 'someone',
    written_at: new Date(Math.min(Math.max(found.writtenMs || 0, 0), lastDateMs)).toISOString(),
    is_new: isNew,
  };
  const typed = request instanceof Problem ? [] : request.steps;
  const bare: Request = { kind: 'request', id: oneLine(ref, maxCharacters) || '""', steps: typed, trailer };
  const steps =
    request instanceof Problem
      ? request
      : record && type
        ? resolveSteps(type, request, record.path ?? '', view, record)
        : typed;
  const checked =
    steps instanceof Problem
      ? steps
      : await withCheckedArgs({ ...bare, steps }, (args) => parts.checkArgs(args, found.id)).catch(toProblem);
  if (checked instanceof Problem)
    return { ...bare, trailer: { ...trailer, objection: oneLine(worded(checked.sentence), maxCharacters) } };
  return { ...bare, ...(checked.kind === 'request' && { steps: checked.steps }) };
}

/**
 * The role in which to pass trailers on, if this clone may write at all. A server knows a clone by its token, and only a
 * maintainer's may ask in an author's name. The request has a worker's rights either way.
 */
async function senderRole({ home, parts }: Round): Promise<Role | undefined> {
  if (home?.home !== 'server') return 'worker';
  for (const role of ['maintainer', 'worker'] as const) {
    const me = await parts.ledgerAs({ actor: 'gradline', role, via: 'file' }).whoami({}).catch(asRefusal);
    if (!(me instanceof Problem)) return role;
  }
  return undefined;
}

function noteRefusal({ state }: Round, { id, trailer }: Request, problem: Problem): void {
  const record = state.mirror.lookUp(id);
  const outcome = problem.code === 'needs_approval' ? 'has not run yet' : 'was refused, and will not be tried again';
  const message = say`The trailer ${quoted(`${id} ${trailer.text}`)} in commit ${trailer.commit.slice(0, 7)} by ${trailer.author} ${outcome}. ${problem.hint ? problem.sentence : problem.message} The next ${command('sync')} clears this notice.`;
  const about = `${trailer.commit} ${id} ${trailer.text}`;
  const path = record && (state.bindings.of(record.id)?.path ?? record.path);
  state.notices.set('trailer', about, faultOf('refused_trailer', message, { about }), { path: path ?? '.' });
}

/** A gate that cannot be looked at here and now is thrown, and the trailer waits. */
async function throughGates(
  { parts, state, view, options }: Round,
  request: Request,
  ledger: LedgerClient,
): Promise<Request | 'later'> {
  const [record, rules] = [state.mirror.lookUp(request.id), view.scope.rules];
  if (!record || gatedTerms(request, { record, rules }).length === 0) return request;
  const path = state.bindings.of(record.id)?.path ?? record.path ?? '';
  const { commit, text: key } = request.trailer;
  const candidate = { record, rules, file: { path, text: readText(parts.tree, path) } };
  const gates = await parts.gates.findings(request, candidate, {
    key,
    commit,
    ledger,
    mayPostpone: options.settleMs > 0,
  });
  return gates === 'later' ? gates : { ...request, gates };
}

/** Returns the ledger's refusal, if that is its answer. */
async function send(round: Round, asked: Request, role: Role): Promise<{ refusal?: Problem } | 'later'> {
  const { parts, state } = round;
  const ledger = parts.ledgerAs({ actor: asked.trailer.author, role, via: 'file' });
  const request = await throughGates(round, asked, ledger);
  if (request === 'later') return request;
  const ask = (dry_run: boolean): Promise<Problem | { items: unknown[] }> =>
    ledger.runCommands({ commands: [request], dry_run }).catch(asRefusal);
  // Most of old history has its answers, and finding that out need not be a write.
  const trial = request.trailer.is_new ? undefined : await ask(true);
  if (!(trial instanceof Problem) && trial?.items[0] === null) return {};
  const answer = await ask(false);
  await state.mirror.pull(ledger);
  return answer instanceof Problem ? { refusal: answer } : {};
}

/** A refusal stands until one `sync` has listed it. */
function sweepNotices({ notices }: TreeState): void {
  for (const { subject, shown, path, ...fault } of notices.from('trailer'))
    notices.set('trailer', subject, shown ? undefined : fault, { path, shown: 'sync' });
}

/** Where it has to wait, the mark stays, and the same commits are read again. */
async function sendAll(round: Round, isSync: boolean): Promise<void> {
  const { state, parts, view } = round;
  const earlier = markIn(state);
  const now = parts.clock.now();
  // gradline's own commits move the branch too, and may follow each other closely.
  const isTooSoon = !isSync && earlier && Math.abs(now - earlier.at) < lookEveryMs;
  if (!view.isOnline || isTooSoon || (earlier && !parts.history.hasMoved(earlier))) return;
  const { trailers, mark } = await parts.history.trailersSince(earlier, view.scope.settings.ledger?.remote);
  // A commit may come before the events that it builds on.
  const role = trailers.length > 0 && (await round.catchUp(now)) && (await round.withLedger(() => senderRole(round)));
  // One by one, since one may complete what the next depends on.
  for (const trailer of trailers) {
    if (!role) break;
    const request = await requestFor(round, trailer, earlier !== undefined);
    const mayGraduate = !state.mirror.lookUp(request.id) && state.files.present(request.id)?.isPending;
    if (mayGraduate) return;
    const answer = await round.withLedger(() => send(round, request, role));
    if (answer === undefined) break;
    if (answer === 'later') return round.comeBackSoon();
    if (answer.refusal?.subject.call)
      throw new Problem('unavailable', 'The server does not take them.', 'Upgrade it, or turn git.trailers off.');
    if (answer.refusal) noteRefusal(round, request, answer.refusal);
  }
  if (view.isOnline) state.setFact('default branch', JSON.stringify({ ...mark, at: now }));
  else round.comeBackSoon();
}

/** A crash at any point repeats nothing, since the ledger remembers. */
export async function answerTrailers(round: Round, isSync: boolean): Promise<void> {
  const { state, view } = round;
  const isOn = view.scope.settings.git.trailers;
  if (!isOn && state.fact('default branch')) state.setFact('default branch', '');
  const outcome = isOn && (await sendAll(round, isSync).catch(asProblem));
  const failure =
    outcome instanceof Problem ? faultOf('git_failed', say`Commit trailers wait. ${outcome.sentence}`) : undefined;
  state.notices.setGeneral('history', failure);
  if (isSync) sweepNotices(state);
}
