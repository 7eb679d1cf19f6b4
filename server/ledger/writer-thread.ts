import { Worker } from 'node:worker_threads';
import { Problem } from '../../schemas/model/problem.ts';
import { packageFile } from '../../watcher/system/package-files.ts';
import type { Answer, Submission } from './group-commit.ts';

/** It ends after this long with nothing to do, and gives its memory back. */
const idleMs = 30_000;

export interface WriterSetup {
  path: string;
  key: string;
}

/** Commits to a SQLite ledger on a second thread, so that this one can read and answer requests meanwhile. */
export class WriterThread {
  state: 'starting' | 'ready' | 'ended' = 'starting';
  private readonly worker: Worker;
  private readonly exited: Promise<unknown>;
  /** One for each group under way, oldest first. With no text, its answers will never come. */
  private readonly waiting: ((text?: string) => void)[] = [];
  private readonly idle = setTimeout(
    () => (this.waiting.length > 0 ? this.idle.refresh() : this.close()),
    idleMs,
  ).unref();

  constructor(setup: WriterSetup) {
    this.worker = new Worker(packageFile('dist/writer-main.mjs'), { workerData: setup, execArgv: [] });
    this.worker.on('message', (text: string) => {
      if (text !== '') this.waiting.shift()?.(text);
      else if (this.state === 'starting') this.state = 'ready';
    });
    this.worker.on('error', (error) => process.env.GRADLINE_DEBUG && console.error(error));
    this.exited = new Promise((resolve) => this.worker.once('exit', resolve)).then(() => {
      this.state = 'ended';
      for (const settle of this.waiting.splice(0)) settle();
    });
  }

  /** As text, which crosses between threads quicker than objects do. */
  async commit(group: readonly Submission[]): Promise<Answer[]> {
    this.idle.refresh();
    this.worker.postMessage(JSON.stringify(group));
    const text = await new Promise<string | undefined>((settle) => this.waiting.push(settle));
    if (text !== undefined) return JSON.parse(text);
    const failure = new Problem(
      'unavailable',
      "The ledger's writer stopped before it answered.",
      '`gradline log` shows whether the operation got through.',
    );
    return group.map(() => ({ failure }));
  }

  /** What has been sent is committed first. */
  async close(): Promise<void> {
    clearTimeout(this.idle);
    this.state = 'ended';
    this.worker.postMessage('');
    await this.exited;
  }
}
