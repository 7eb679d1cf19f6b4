import type { Command } from '../../schemas/api/command.ts';
import type { Caller } from '../../schemas/model/caller.ts';
import { canonicalJson } from '../../schemas/model/json.ts';
import { limits } from '../../schemas/model/limits.ts';
import { asRefusal, idempotencyMismatch, Problem, type ProblemJson } from '../../schemas/model/problem.ts';
import { requestApproval } from './commands/approvals.ts';
import { type Execution, execute, type Outcome } from './commands/execute.ts';
import { expireLeases, NeedsApproval } from './commands/operate.ts';
import { Secret } from './commands/secret.ts';
import { movedAway, requireFounded, Session } from './commands/session.ts';
import type { Store } from './store/store.ts';
import { isSweepDue, sealsTexts, sweep } from './sweep.ts';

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

/** A `problem` is a refusal, which is kept for an idempotency key. After a `failure` nothing is known to be kept. */
export type Answer = { outcomes: Outcome[] } | { problem: ProblemJson } | { failure: unknown };

/** Thrown to roll a dry run back. */
class Rehearsal extends Error {}

/** Runs a group of submissions in one transaction, each under a savepoint. */
export class GroupCommitter {
  private prunedAt = 0;
  private owesSweep = false;

  constructor(private readonly parts: WriterParts) {}

  async commit(group: readonly Submission[]): Promise<Answer[]> {
    const isTrial = group.every(({ dryRun }) => dryRun);
    const answers = await this.decide(group, isTrial);
    if (isTrial) return answers;
    this.owesSweep ||= answers.some(
      (one) => 'outcomes' in one && one.outcomes.some(({ record }) => sealsTexts(record)),
    );
    // The answers stand whatever becomes of this, and the next commit tries again.
    if (this.owesSweep && answers.some((one) => !('failure' in one)))
      this.owesSweep = await sweep(this.parts.store, this.parts.now()).then(
        () => false,
        () => true,
      );
    return answers;
  }

  private async decide(group: readonly Submission[], isTrial: boolean): Promise<Answer[]> {
    try {
      return await this.parts.store.transaction(
        async (tx) => {
          const session = await Session.begin(tx, this.parts.now(), this.parts.random);
          const { movedTo } = requireFounded(session.head);
          if (movedTo !== null) throw movedAway(movedTo);
          await this.prune(session);
          await expireLeases(session);
          const answers: Answer[] = [];
          for (const submission of group) answers.push(await this.answerOnce(session, submission));
          return answers;
        },
        { isTrial },
      );
    } catch (error) {
      // A commit that got no answer may have gone through, and must not be repeated. Otherwise nothing was kept, and
      // alone each fails for its own reason, and none for a neighbour's.
      if (group.length === 1 || error instanceof Problem) return group.map(() => ({ failure: error }));
      const answers: Answer[] = [];
      for (const submission of group) answers.push(...(await this.commit([submission])));
      return answers;
    }
  }

  private async prune({ tx, now }: Session): Promise<void> {
    if (now.getTime() - this.prunedAt < dayMs / 24) return;
    this.prunedAt = now.getTime();
    await tx.dropRepliesBefore(new Date(now.getTime() - limits.idempotencyDays * dayMs).toISOString());
    this.owesSweep ||= await isSweepDue(tx, now);
  }

  private async answerOnce(session: Session, submission: Submission): Promise<Answer> {
    const { caller, commands, idempotencyKey, dryRun = false } = submission;
    if (idempotencyKey === undefined) return this.answer(session, submission);
    // Signed, because anyone may read this table: the commands may hold a claim token, and the key replays one.
    // Replicas share no secret, and must know each other's keys.
    const signer = this.parts.store.replica ? new Secret(session.head.ledger) : this.parts.secret;
    const key = signer.sign(JSON.stringify([caller.actor, idempotencyKey]));
    // A retry has other findings, or none, and is the same request.
    const asked = commands.map((command) => ('gates' in command ? { ...command, gates: undefined } : command));
    const fingerprint = signer.sign(canonicalJson([asked, dryRun]));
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
      const problem = isFiled ? await requestApproval(session, execution.caller, error) : asRefusal(error);
      const { attempt } = execution;
      // Finding nothing to do, as a cron job does while its last run goes on, is no refusal worth keeping.
      if (attempt && !dryRun && problem.exitStatus !== 5) {
        await session.append(execution.caller, {
          ...attempt,
          outcome: 'refused',
          code: problem.code,
          reason: problem.message,
        });
      }
      return { problem: problem.toJSON() };
    }
    return { outcomes };
  }
}
