// Keeps commands busy on the queue. Each attempt is a `claim` of its own, in a process that outlives this one just long
// enough to stop its command and release its record.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import * as z from 'zod';
import type { Client } from '../../../schemas/api/client.ts';
import { outlasting } from '../../../schemas/api/outlast.ts';
import { briefingFor } from '../../../schemas/api/subject.ts';
import { isClaimable } from '../../../schemas/api/waiting.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { unlessThrown } from '../../../schemas/model/failures.ts';
import { asRefusal, Problem, problemSchema } from '../../../schemas/model/problem.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { countOf, oneLine } from '../../../schemas/model/text.ts';
import { queueRank } from '../../../schemas/rules/queue.ts';
import { taskWorktrees } from '../../../watcher/git/task-worktrees.ts';
import type { AttemptOptions } from '../kit/define.ts';
import { parseWhere } from '../kit/define.ts';
import { Invocation } from '../kit/invocation.ts';
import { untilStopped } from '../kit/signals.ts';
import { localTime, paint, reportProgress, safe } from '../kit/terminal.ts';
import type { Begun } from './attempt.ts';
import { logFolder, logOf, requireFit } from './attempt.ts';
import { dropOldLogs, recoverAttempts, tidyWorktrees } from './work-leftovers.ts';

export interface WorkOptions extends AttemptOptions {
  jobs?: number;
  untilEmpty?: boolean;
  retries?: number;
  maxFailures?: number;
}

/** A start date comes with no event, and so does the end of another process. */
const lookEveryMs = 2000;

/** How one attempt went. `status` is its record's afterwards. */
interface Outcome extends Begun {
  status: string | null;
  failure?: string;
}

const answerSchema = z.object({ command: z.object({ how: z.string() }).optional() });

class Crew {
  readonly outcomes: Outcome[] = [];
  private readonly attempts = new Map<ChildProcess, Promise<void>>();
  private readonly retried = new Map<string, number>();
  /** What has failed straight back into the queue, by the revision at which it is passed over. */
  private readonly passedOver = new Map<string, number>();
  private readonly stopper = new AbortController();
  private readonly client: Client;
  private failuresInARow = 0;
  /** What has made it stop, if that was no order. */
  private trouble: unknown;

  constructor(
    private readonly run: Invocation,
    private readonly options: WorkOptions,
  ) {
    const onAbsence = ({ message }: Problem): void => reportProgress({ event: 'waiting', message });
    this.client = outlasting(run.client, { until: Number.POSITIVE_INFINITY, signal: this.stopper.signal, onAbsence });
  }

  /** Every attempt stops its command, and releases its record. */
  stop(): void {
    this.stopper.abort();
    for (const child of this.attempts.keys()) if (child.connected) child.disconnect();
  }

  /** Nothing more is begun, and what runs may finish. */
  private giveUp(trouble: unknown): void {
    if (!this.stopper.signal.aborted) this.trouble ??= trouble;
  }

  private tell(what: string, { id, title }: Begun, more = ''): void {
    const time = paint('dim', localTime(new Date().toISOString()).slice(11));
    if (!this.run.options.json) process.stdout.write(`${time} ${safe(oneLine(`${what} ${id} ${title}${more}`))}\n`);
  }

  private get words(): string[] {
    const {
      run,
      options: { type, lease, timeout, finish, where = [], worktree },
    } = this;
    const valued = [
      ...Object.entries({ actor: run.actor, as: run.options.as, type, lease, timeout, finish }),
      ...where.map((pair) => ['where', pair]),
      ...[...this.passedOver.keys()].map((id) => ['except', id]),
    ];
    const flags = valued.flatMap(([name, value]) => (value === undefined ? [] : [`--${name}=${value}`]));
    return [
      '-C',
      run.cwd,
      'claim',
      '--json',
      '--for-work',
      ...flags,
      ...(worktree ? ['--worktree'] : []),
      '--',
      ...run.wrapped,
    ];
  }

  /** Resolves once the attempt has its record, or has ended with none. */
  private async begin(): Promise<void> {
    // In a group of its own, so that what kills this process's group leaves it to tidy up.
    const child = spawn(process.execPath, [process.argv[1] ?? '', ...this.words], {
      stdio: ['ignore', 'pipe', 'ignore', 'ipc'],
      detached: true,
      windowsHide: true,
    });
    let begun: Begun | undefined;
    const claimed = new Promise<void>((resolve) =>
      child.once('message', (message: Begun) => {
        begun = message;
        this.tell('started', begun, `; log ${begun.log}`);
        resolve();
      }),
    );
    const ending = Promise.all([child.stdout ? text(child.stdout) : '', once(child, 'exit')])
      .then(([printed]) =>
        this.review(
          begun,
          unlessThrown(() => JSON.parse(printed)),
        ),
      )
      .catch((error: unknown) => this.giveUp(error))
      .finally(() => this.attempts.delete(child));
    this.attempts.set(child, ending);
    await Promise.race([claimed, ending]);
  }

  private async review(begun: Begun | undefined, answer: unknown): Promise<void> {
    const problem = problemSchema.transform(Problem.fromJson).safeParse(answer).data;
    if (!begun) {
      if (problem?.code === 'nothing_ready') return;
      throw (
        problem ??
        new Problem(
          'internal',
          'An attempt ended before it had begun.',
          say`${command('claim', '--', ...this.run.wrapped)} says why.`,
        )
      );
    }
    const { id, log } = begun;
    const isStopping = this.stopper.signal.aborted;
    if (answer === undefined) await recoverAttempts(this.run.client, this.run.place.stateDir);
    const client = isStopping ? this.run.client : this.client;
    const [record, { rules }, briefing] = await Promise.all([
      client.getRecord({ id }),
      client.getRules({}),
      briefingFor(client, id),
    ]);
    const type = typeNamed(rules, record.type);
    const how = answerSchema.safeParse(answer).data?.command?.how;
    const isBack = queueRank(type, record) !== null && briefing?.not_ready === undefined;
    const hasFailed = !isStopping && (isBack || record.status === type.operations.get('fail')?.to);
    const failure = hasFailed ? (briefing?.reason ?? problem?.message ?? 'It was handed back.') : undefined;
    this.outcomes.push({ ...begun, status: record.status, failure });
    this.tell(record.status ?? 'ended', begun, failure ? `: ${oneLine(failure, 200)}` : '');
    if (how === 'unstarted')
      throw new Problem('bad_request', `${briefing?.reason}.`, 'Name a program that can be run, after `--`.');
    // Its outcome was refused, as every other would be.
    if (problem && record.claim && log === logOf(this.run.place.stateDir, record)) throw problem;
    this.failuresInARow = failure ? this.failuresInARow + 1 : 0;
    if (!failure) return;
    const { jobs = 1, retries = 0, maxFailures = Math.max(3, jobs + 1) * (retries + 1) } = this.options;
    if (this.failuresInARow >= maxFailures) {
      const detail = `Work has stopped, since ${countOf(this.failuresInARow, 'attempt')} in a row failed. The last: ${oneLine(failure, 300)}`;
      throw new Problem(
        'checks_failed',
        detail,
        say`Its output is in ${log}. Put that right, and ${command('report')} lists what to retry.`,
      );
    }
    const tries = this.retried.get(id) ?? 0;
    this.retried.set(id, tries + 1);
    if (isBack && tries >= retries && (how === 'exited' || how === 'killed')) this.passedOver.set(id, record.rev);
    else if (tries < retries && type.operationsFrom(record.status).includes('retry'))
      await client.operateOnFile({ id, op: 'retry' }).catch(asRefusal);
  }

  /** Returns false when there is nothing more to wait for. */
  private async step(): Promise<boolean> {
    const {
      client,
      attempts,
      options: { jobs = 1, type, where, untilEmpty },
    } = this;
    // Until an attempt that has ended is reviewed, nobody knows whether its record is to be passed over.
    await Promise.all([...attempts].flatMap(([child, ending]) => (child.exitCode === null ? [] : [ending])));
    if (attempts.size >= jobs) return Promise.race(attempts.values()).then(() => true);
    // Both before the look, since what ends after it may have made more ready.
    const wasIdle = attempts.size === 0 && !(await recoverAttempts(client, this.run.place.stateDir));
    for (const [id, rev] of this.passedOver)
      if ((await client.getRecord({ id })).rev !== rev) this.passedOver.delete(id);
    const { head } = await client.listEvents({ newest: true, limit: 1 });
    if (await isClaimable(client, { type, where: parseWhere(where), except: [...this.passedOver.keys()] })) {
      if (this.trouble === undefined && !this.stopper.signal.aborted) await this.begin();
      return true;
    }
    if (wasIdle && untilEmpty) return false;
    const over = new AbortController();
    const signal = AbortSignal.any([over.signal, this.stopper.signal]);
    const news = this.run.client.listEvents({ after: head.seq, limit: 1, wait_ms: lookEveryMs }, { signal });
    await Promise.race([
      news.catch(() => delay(lookEveryMs, undefined, { signal }).catch(() => undefined)),
      ...attempts.values(),
    ]);
    over.abort();
    return true;
  }

  async work(): Promise<void> {
    const isOn = (): boolean => this.trouble === undefined && !this.stopper.signal.aborted;
    while (isOn() && (await this.step().catch((error: unknown) => this.giveUp(error))));
    await Promise.all(this.attempts.values());
    if (this.trouble !== undefined) throw this.trouble;
  }
}

export async function work(outer: Invocation, operands: string[], options: WorkOptions): Promise<void> {
  if (outer.wrapped.length === 0 || operands.length > outer.wrapped.length)
    throw new Problem('bad_request', 'work needs a command, after `--`.', command('work', '--help'));
  // Under a name of its own, so that whoever starts it can accept what it hands in.
  const run = new Invocation({ ...outer.options, actor: outer.namedActor ?? `${outer.actor}/work` }, outer.wrapped);
  const crew = new Crew(run, options);
  void untilStopped().then(() => crew.stop());
  try {
    await requireFit(run, { ...options, forWork: true });
    dropOldLogs(logFolder(run.place.stateDir));
    if (options.worktree) await tidyWorktrees(run);
    await crew.work();
    const worktrees = options.worktree
      ? await tidyWorktrees(run).catch(() => [...taskWorktrees(run.codeTree).values()])
      : [];
    const { outcomes: attempts } = crew;
    const failed = attempts.filter(({ failure }) => failure).length;
    const kept =
      worktrees.length > 0
        ? ` ${dirname(worktrees[0] ?? '')} keeps ${countOf(worktrees.length, 'worktree')} with open or unmerged work.`
        : '';
    await run.print({ attempts, worktrees }, () =>
      run.words(
        say`${countOf(attempts.length, 'attempt')}, of which ${failed} failed.${kept} ${command('report')} says how things stand.`,
      ),
    );
  } finally {
    await run.close();
  }
}
