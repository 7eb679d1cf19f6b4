import { Problem } from '../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';
import type { Outcome } from './commands/execute.ts';
import { type Answer, GroupCommitter, type Submission, type WriterParts } from './group-commit.ts';

const maxGroupSize = 256;

interface Waiting {
  submission: Submission;
  resolve: (answer: Answer) => void;
}

/** The one way into the ledger. Whatever arrives while a commit is being synced shares the next one. */
export class Writer {
  private readonly committer: GroupCommitter;
  private readonly queue: Waiting[] = [];
  private draining: Promise<void> | undefined;

  constructor(
    private readonly parts: WriterParts,
    private readonly onCommit: () => void,
  ) {
    this.committer = new GroupCommitter(parts);
  }

  /** Resolves after COMMIT, with one result for each command. An empty list only expires the leases that are due. */
  async submit(submission: Submission): Promise<(LedgerRecord | null)[]> {
    return (await this.outcomesOf(submission)).map(({ record, isGranted }) =>
      record?.claim && isGranted && !submission.dryRun
        ? { ...record, claim: { ...record.claim, token: this.parts.secret.claimToken(record.id, record.claim.fence) } }
        : record,
    );
  }

  async outcomesOf(submission: Submission): Promise<Outcome[]> {
    const answer = await new Promise<Answer>((resolve) => {
      this.queue.push({ submission, resolve });
      this.draining ??= this.drain();
    });
    if ('outcomes' in answer) return answer.outcomes;
    throw 'problem' in answer ? Problem.fromJson(answer.problem) : answer.failure;
  }

  private async drain(): Promise<void> {
    while (this.queue.length > 0) {
      // Requests that have already arrived are read first, and join this group.
      await new Promise(setImmediate);
      const group = this.queue.splice(0, maxGroupSize);
      const answers = await this.committer.commit(group.map(({ submission }) => submission));
      for (const [at, answer] of answers.entries()) group[at]?.resolve(answer);
      if (answers.some((answer) => !('failure' in answer))) this.onCommit();
    }
    this.draining = undefined;
  }

  async close(): Promise<void> {
    await this.draining;
  }
}
