import type { Caller } from '../../schemas/model/caller.ts';
import type { Command } from '../../schemas/model/command.ts';
import { canonicalJson } from '../../schemas/model/json.ts';
import { limits } from '../../schemas/model/limits.ts';
import { asRefusal, idempotencyMismatch, Problem, type ProblemJson } from '../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';
import { requestApproval } from './approvals.ts';
import { type Execution, execute, type Outcome } from './execute.ts';
import { expireLeases, NeedsApproval } from './operate.ts';
import type { Secret } from './secret.ts';
import { requireFounded, Session } from './session.ts';
import type { Store } from './store/store.ts';

const maxGroupSize = 256;
const dayMs = 86_400_000;

/** Commands that are applied all or none. */
export interface Submission {
  caller: Caller;
  commands: readonly Command[];
  dryRun?: boolean;
  idempotencyKey?: string;
}

export interface WriterParts {
  store: Store;
  secret: Secret;
  now: () => Date;
  random: () => number;
}

type Answer = { outcomes: Outcome[] } | { problem: ProblemJson };

interface Waiting {
  submission: Submission;
  resolve: (answer: Answer) => void;
  reject: (error: unknown) => void;
}

/** Thrown to roll a dry run back. */
class Rehearsal extends Error {}

/** The one way into the ledger. Whatever arrives while a commit is being synced shares the next one. */
export class Writer {
  private readonly queue: Waiting[] = [];
  private draining: Promise<void> | undefined;
  private prunedAt = 0;

  constructor(
    private readonly parts: WriterParts,
    private readonly onCommit: () => void,
  ) {}

  /** Resolves after COMMIT, with one result for each command. An empty list only expires the leases that are due. */
  async submit(submission: Submission): Promise<(LedgerRecord | null)[]> {
    return (await this.outcomesOf(submission)).map(({ record, isGranted }) =>
      record?.claim && isGranted && !submission.dryRun
        ? { ...record, claim: { ...record.claim, token: this.parts.secret.claimToken(record.id, record.claim.fence) } }
        : record,
    );
  }

  async outcomesOf(submission: Submission): Promise<Outcome[]> {
    const answer = await new Promise<Answer>((resolve, reject) => {
      this.queue.push({ submission, resolve, reject });
      this.draining ??= this.drain();
    });
    if ('problem' in answer) throw Problem.fromJson(answer.problem);
    return answer.outcomes;
  }

  async idle(): Promise<void> {
    await this.draining;
  }

  private async drain(): Promise<void> {
    do {
      await new Promise(setImmediate);
      await this.commitGroup(this.queue.splice(0, maxGroupSize));
    } while (this.queue.length > 0);
    this.draining = undefined;
  }

  private async commitGroup(group: Waiting[]): Promise<void> {
    try {
      const replies = await this.parts.store.transaction(async (tx) => {
        const session = await Session.begin(tx, this.parts.now(), this.parts.random);
        requireFounded(session.head);
        await this.pruneReplies(session);
        await expireLeases(session);
        const pending: (() => void)[] = [];
        for (const { submission, resolve } of group) {
          const answer = await this.answerOnce(session, submission);
          pending.push(() => resolve(answer));
        }
        return pending;
      });
      for (const reply of replies) reply();
      this.onCommit();
    } catch (error) {
      // A commit that got no answer may have gone through, and must not be repeated. Otherwise nothing was kept, and
      // alone each fails for its own reason, and none for a neighbour's.
      if (group.length === 1 || error instanceof Problem) for (const { reject } of group) reject(error);
      else for (const waiting of group) await this.commitGroup([waiting]);
    }
  }

  private async pruneReplies({ tx, now }: Session): Promise<void> {
    if (now.getTime() - this.prunedAt < dayMs / 24) return;
    this.prunedAt = now.getTime();
    await tx.dropRepliesBefore(new Date(now.getTime() - limits.idempotencyDays * dayMs).toISOString());
  }

  private async answerOnce(session: Session, submission: Submission): Promise<Answer> {
    const { caller, commands, idempotencyKey, dryRun = false } = submission;
    if (idempotencyKey === undefined) return this.answer(session, submission);
    // Signed, because anyone may read this table: the commands may hold a claim token, and the key replays one.
    const key = this.parts.secret.sign(JSON.stringify([caller.actor, idempotencyKey]));
    const fingerprint = this.parts.secret.sign(canonicalJson([commands, dryRun]));
    const earlier = await session.tx.reply(key);
    if (earlier) {
      return earlier.fingerprint === fingerprint
        ? JSON.parse(earlier.answer)
        : { problem: idempotencyMismatch().toJSON() };
    }
    const answer = await this.answer(session, submission);
    await session.tx.putReply(key, { fingerprint, answer: JSON.stringify(answer) }, session.at);
    return answer;
  }

  private async answer(session: Session, { caller, commands, dryRun }: Submission): Promise<Answer> {
    const execution: Execution = {
      session,
      caller,
      secret: this.parts.secret,

      isDryRun: dryRun,
    };
    const outcomes: Outcome[] = [];
    try {
      await session.atomically(async () => {
        for (const command of commands) outcomes.push(await execute(execution, command));
        if (dryRun) throw new Rehearsal();
      });
    } catch (error) {
      if (error instanceof Rehearsal) return { outcomes };
      const isFiled = error instanceof NeedsApproval && commands.length === 1 && !dryRun;
      const problem = isFiled ? await requestApproval(session, caller, error) : asRefusal(error);
      const { attempt } = execution;
      // Finding nothing to do, as a cron job does while its last run goes on, is no refusal worth keeping.
      if (attempt && !dryRun && problem.exitStatus !== 5) {
        await session.append(caller, { ...attempt, outcome: 'refused', code: problem.code, reason: problem.message });
      }
      return { problem: problem.toJSON() };
    }
    return { outcomes };
  }
}
