import type { OutputOf } from '../../schemas/api/calls.ts';
import type { Command } from '../../schemas/api/command.ts';
import { chunksOf, pushTo } from '../../schemas/model/collections.ts';
import { allSettled } from '../../schemas/model/failures.ts';
import { faultOf } from '../../schemas/model/notice.ts';
import { asRefusal, Problem } from '../../schemas/model/problem.ts';
import { say } from '../../schemas/model/remedy.ts';
import type { Message } from '../state/outbox.ts';
import { progress } from '../system/report.ts';
import { byText } from '../tree/paths.ts';
import { applyVerdict } from './apply.ts';
import { batchSize, drive, noteAnswer, type Question, storedReadings, type World } from './driver.ts';
import { withCheckedArgs } from './evidence.ts';
import { gatedIn } from './gates.ts';
import { answerToRequest, type Case, type Verdict } from './plan/verdict.ts';
import type { View } from './plan/view.ts';
import type { Round } from './round.ts';

const unwritableRetryMs = 3000;
/** A record's file that is empty is nearly always between the two steps of a save, which a slow disk keeps apart. */
const emptyWaitMs = 1500;
const emptyPollMs = 20;

/** The planner's world in a pass: questions are really asked, and verdicts applied. */
class FileGuard implements World {
  /** Drafts that name other drafts, with the paths of those. */
  private readonly waiting = new Map<string, { file: Case; drafts: string[] }>();
  private readonly waitersOf = new Map<string, string[]>();
  private readonly graduated = new Set<string>();
  private readonly told = new Set<string>();
  private isLastCall = false;

  constructor(private readonly round: Round) {}

  async run(paths: readonly string[]): Promise<void> {
    const advance = progress(this.round.parts.report, 'guarding', paths.length);
    let done = 0;
    for (const chunk of chunksOf(paths, batchSize)) {
      await drive(await this.openWhole(chunk), this);
      done += chunk.length;
      advance(done);
    }
    this.isLastCall = true;
    const stuck = [...this.waiting.values()].filter(
      ({ drafts }) => !drafts.some((draft) => this.mayStillGraduate(draft)),
    );
    for (const { file } of stuck) file.isInCycle = this.leadsBackTo(file.path);
    for (const chunk of chunksOf(stuck, batchSize))
      await drive(
        chunk.map(({ file }) => file),
        this,
      );
  }

  private isEmptied({ path, bytes }: Case): boolean {
    return bytes?.length === 0 && this.round.state.bindings.idAt(path) !== undefined;
  }

  /** Leaves a file that has just been emptied for later. A pass that has no later, such as `sync`, waits for it. */
  private async openWhole(paths: readonly string[]): Promise<Case[]> {
    const { round } = this;
    const { clock } = round.parts;
    const whole: Case[] = [];
    for (let left = paths, waitedMs = 0; left.length > 0; waitedMs += emptyPollMs) {
      const cases = this.open(left);
      const mayWait = round.options.settleMs === 0 && waitedMs < emptyWaitMs;
      const isYoung = ({ changedAt }: Case): boolean =>
        mayWait ? Math.abs(clock.now() - changedAt) < emptyWaitMs : !round.hasSettled(changedAt, emptyWaitMs);
      left = cases.filter((file) => this.isEmptied(file) && isYoung(file)).map(({ path }) => path);
      whole.push(...cases.filter(({ path }) => !left.includes(path)));
      if (!mayWait) break;
      if (left.length > 0) await clock.sleep(emptyPollMs);
    }
    return whole;
  }

  /** Reads the files that have settled, and the others that could be the same record's. */
  private open(paths: readonly string[]): Case[] {
    const { observer, state } = this.round;
    return state.db.transaction(() =>
      paths.flatMap((path) => {
        const seen = observer.look(path);
        if (!seen) return [];
        if (!this.round.hasSettled(seen.changedAt)) {
          state.files.update(path, { isPending: 1 });
          return [];
        }
        const residents = state.mirror.recordsAt(path).map(({ id }) => id);
        for (const id of new Set([seen.document?.reading.stamp.id, state.bindings.idAt(path), ...residents])) {
          for (const other of id ? placesOf(id, this.round) : []) if (other !== path) observer.look(other);
        }
        return [seen];
      }),
    );
  }

  private mayStillGraduate(draft: string): boolean {
    const row = this.round.state.files.present(draft);
    return row?.isPending === 1 && !this.waiting.has(draft) && !this.round.hasSettled(row.changedAt);
  }

  private leadsBackTo(path: string): boolean {
    const reached = new Set(this.waiting.get(path)?.drafts);
    for (const draft of reached) for (const next of this.waiting.get(draft)?.drafts ?? []) reached.add(next);
    return reached.has(path);
  }

  get view(): View {
    return this.round.view;
  }

  get witness(): World['witness'] {
    return this.round.parts.witness;
  }

  async mayPlan(): Promise<boolean> {
    await this.round.send();
    return this.round.isGitIdle();
  }

  postpone({ path }: Case): void {
    this.round.state.files.update(path, { isPending: 1 });
    this.round.comeBackSoon();
  }

  async finish(file: Case, verdict: Verdict): Promise<Case[]> {
    const { round } = this;
    const { path } = file;
    if (verdict.waitsFor?.length && !this.isLastCall) {
      this.waiting.set(path, { file, drafts: verdict.waitsFor });
      for (const draft of verdict.waitsFor) pushTo(this.waitersOf, draft, path);
      return [];
    }
    // The audit comes before the write. So that a batch of files shares one commit, the file waits a turn for it.
    const nameOf = ({ key, command }: Message): string => key ?? JSON.stringify(command);
    const untold = verdict.tell?.filter((message) => !this.told.has(nameOf(message))) ?? [];
    for (const message of untold) this.told.add(nameOf(message));
    round.tell(untold.map((message) => this.placed(message, path)));
    if (untold.length > 0) return [file];
    round.hasRebound ||= verdict.binding !== undefined && round.state.bindings.idAt(path) !== verdict.binding.record.id;
    const applied = round.state.db.transaction(() => applyVerdict(round, file, verdict));
    if (applied.is !== 'done') {
      round.state.files.update(path, { isPending: 1 });
      round.comeBackSoon(applied.is === 'overtaken' ? round.options.settleMs : unwritableRetryMs);
      return [];
    }
    if (applied.isWritten) round.written.add(path);
    if (verdict.isInterim) return [applied.file];
    round.released.add(path);
    if (verdict.outcome && !(verdict.outcome === 'refreshed' && this.graduated.has(path)))
      round.counts[verdict.outcome]++;
    const record = verdict.binding?.record;
    if (!record) return [];
    if (applied.isWritten && verdict.outcome !== 'rejected') {
      const event = this.graduated.has(path) ? 'graduated' : answerToRequest(file) ? 'requested' : 'refreshed';
      const summary = [record.status, record.claim && `held by ${record.owner}`, record.archived && 'archived'].filter(
        Boolean,
      );
      round.parts.report({
        event,
        path,
        record: record.id,
        message: [record.id, ...summary, `revision ${record.rev}`].join(', '),
      });
    }
    return (this.waitersOf.get(path) ?? []).flatMap((waiter) => {
      const woken = this.waiting.get(waiter)?.file;
      this.waiting.delete(waiter);
      return woken ?? [];
    });
  }

  /** A ledger on a Git remote is not told of a move to a private path, and must not be told what was typed there. */
  private placed(message: Message, path: string): Message {
    const { command } = message;
    const { home = 'git' } = this.round.home ?? {};
    const hasMoved = command.kind === 'refuse' && this.round.state.mirror.record(command.id ?? '')?.path !== path;
    return hasMoved && home === 'git' ? { ...message, command: { ...command, path } } : message;
  }

  catchUp(files: Case[]): Promise<boolean> {
    return this.round.catchUp(Math.max(...files.map(({ changedAt }) => changedAt)));
  }

  async askGit(questions: Question<'ask_git'>[]): Promise<Case[]> {
    const { witness } = this.round.parts;
    const asked = (about: string): Case[] => questions.filter(([, plan]) => plan.about === about).map(([file]) => file);
    try {
      const paths = asked('isDelivered').map(({ path }) => path);
      const delivered = paths.length > 0 ? await witness.delivered(paths) : undefined;
      for (const file of asked('isDelivered')) file.isDelivered = delivered?.has(file.path);
      for (const file of asked('isKnownToGit'))
        file.isKnownToGit = file.bytes !== undefined && (await witness.knows(file.path, file.bytes));
      for (const file of [...asked('stored'), ...asked('isRequestDelivered')]) {
        file.stored = await storedReadings(witness, file, this.view);
        file.isRequestDelivered = file.stored.some(
          ({ request }) => request?.text === file.document?.reading.request?.text,
        );
      }
      return questions.map(([file]) => file);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      for (const [file] of questions) {
        const message = say`It waits until Git can say where this version came from. ${error.sentence}`;
        this.round.state.notices.set('file', file.path, faultOf('git_failed', message));
        this.postpone(file);
      }
      return [];
    }
  }

  private async throughGates(command: Command, file: Case, key = file.hash): Promise<Command | 'later'> {
    const { view, parts, options } = this.round;
    const [asked, candidate] = gatedIn(command, file, view) ?? [];
    if (!asked || !candidate) return command;
    const gates = await parts.gates.findings(asked, candidate, {
      key,
      ledger: parts.ledger,
      mayPostpone: options.settleMs > 0,
    });
    return gates === 'later' ? gates : { ...asked, gates };
  }

  async askLedger(questions: Question<'ask_ledger'>[]): Promise<Case[]> {
    const { round } = this;
    const { bindings, notices, mirror } = round.state;
    if (questions.length === 0) return [];
    const later = new Set<Case>();
    await round.withLedger(async (ledger) => {
      // A draft may take the path that a record has just left.
      await round.parts.journal.outbox.flush(ledger);
      const send = async ([file, { command, key }]: Question<'ask_ledger'>): Promise<
        OutputOf<'runCommands'> | 'later'
      > => {
        const ready = await this.throughGates(await withCheckedArgs(command, round.parts.checkArgs), file, key);
        return ready === 'later' ? ready : ledger.runCommands({ commands: [ready] }, { idempotencyKey: key });
      };
      const ask = async (question: Question<'ask_ledger'>): Promise<void> => {
        const [file, { command }] = question;
        const isGraduation = command.kind === 'graduate';
        // A draft that was refused before is tried without a trace, or every pass would add to the audit.
        const isRetry = isGraduation && notices.get('file', file.path) !== undefined;
        const trial = isRetry
          ? await ledger.runCommands({ commands: [command], dry_run: true }).catch(asRefusal)
          : undefined;
        if (isGraduation && !(trial instanceof Problem)) bindings.noteGraduating(file.path, file.hash);
        const answer = trial instanceof Problem ? trial : await send(question).catch(asRefusal);
        if (answer === 'later') return void later.add(file);
        if (isGraduation && !(answer instanceof Problem)) {
          if (!mirror.record(answer.items[0]?.id ?? '')) this.graduated.add(file.path);
          round.counts.graduated = this.graduated.size;
        }
        noteAnswer(question, answer);
      };
      await allSettled(questions.map(ask));
      await mirror.pull(ledger);
    });
    const files = questions.map(([file]) => file);
    for (const file of round.view.isOnline ? later : files) this.postpone(file);
    return round.view.isOnline ? files.filter((file) => !later.has(file)) : [];
  }
}

/** Everywhere that a record's file might be, as far as is known without a scan. */
export function placesOf(id: string, { state, view }: Round): string[] {
  const hinted = state.mirror.record(id)?.path;
  const binding = state.bindings.of(id);
  const isPlausible = hinted && (view.scope.typeOf(hinted) || (!binding && view.scope.isIgnored(hinted)));
  return [
    ...new Set([...(binding ? [binding.path] : []), ...state.files.stamped(id), ...(isPlausible ? [hinted] : [])]),
  ];
}

export async function guardFiles(round: Round, paths: Iterable<string>): Promise<void> {
  await new FileGuard(round).run([...new Set(paths)].sort(byText));
}
