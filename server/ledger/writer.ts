import { Problem } from '../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';
import type { Outcome } from './commands/execute.ts';
import { type Answer, GroupCommitter, type Submission, type WriterParts } from './group-commit.ts';
import type { WriterThread } from './writer-thread.ts';

const maxGroupSize = 256;
/** After this many groups of this size, callers are waiting for each other, and a second thread pays. */
const crowdedGroups = 8;
const crowdedSize = 8;

interface Waiting {
  submission: Submission;
  resolve: (answer: Answer) => void;
}

/** The one way into the ledger. Whatever arrives while a commit is being synced shares the next one. */
export class Writer {
  private readonly committer: GroupCommitter;
  private readonly queue: Waiting[] = [];
  private draining: Promise<void> | undefined;
  private thread: WriterThread | undefined;
  private crowded = 0;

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
    const answer = await this.answerTo(submission);
    if ('outcomes' in answer) return answer.outcomes;
    throw 'problem' in answer ? Problem.fromJson(answer.problem) : answer.failure;
  }

  answerTo(submission: Submission): Promise<Answer> {
    return new Promise((resolve) => {
      this.queue.push({ submission, resolve });
      // The thread should not sit idle while this one reads all that has arrived.
      if (this.thread?.state === 'ready' && this.queue.length >= crowdedSize) void this.commitGroup();
      else this.draining ??= this.drain();
    });
  }

  private async drain(): Promise<void> {
    do {
      await new Promise(setImmediate);
      if (this.queue.length > 0) await this.commitGroup();
    } while (this.queue.length > 0);
    this.draining = undefined;
  }

  private async commitGroup(): Promise<void> {
    const group = this.queue.splice(0, maxGroupSize);
    const submissions = group.map(({ submission }) => submission);
    const reply = (answers: Answer[]): void => {
      for (const [at, answer] of answers.entries()) group[at]?.resolve(answer);
      if (answers.some((answer) => !('failure' in answer))) this.onCommit();
    };
    // The thread keeps the order, so the next group need not wait for this one.
    if (this.thread?.state === 'ready') return void this.thread.commit(submissions).then(reply);
    this.noteSize(group.length);
    reply(await this.committer.commit(submissions));
  }

  private noteSize(size: number): void {
    if (size < crowdedSize || this.thread?.state === 'starting' || ++this.crowded < crowdedGroups) return;
    this.crowded = 0;
    try {
      this.thread = this.parts.startThread?.();
    } catch {
      // Out of threads, or in the middle of an upgrade. This one goes on committing.
    }
  }

  async close(): Promise<void> {
    await this.draining;
    await this.thread?.close();
  }
}
