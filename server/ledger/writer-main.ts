// The thread of a WriterThread. It is one more writer of the file, as another process would be.

import { parentPort, workerData } from 'node:worker_threads';
import { toProblem } from '../../schemas/model/problem.ts';
import { Secret } from './commands/secret.ts';
import type { Answer, Submission } from './group-commit.ts';
import { SqliteStore } from './store/sqlite/sqlite-store.ts';
import { Writer } from './writer.ts';
import type { WriterSetup } from './writer-thread.ts';

const { path, key }: WriterSetup = workerData;
const store = await SqliteStore.open(path);
const writer = new Writer(
  { store, secret: new Secret(key), now: () => new Date(), random: Math.random },
  () => undefined,
);

async function answer(submission: Submission): Promise<Answer> {
  const given = await writer.answerTo(submission);
  return 'failure' in given ? { problem: toProblem(given.failure).toJSON() } : given;
}

let answered: Promise<unknown> = Promise.resolve();
parentPort?.on('message', (text: string) => {
  if (text === '') {
    void answered.then(() => store.close()).then(() => parentPort?.close());
    return;
  }
  const answers = Promise.all((JSON.parse(text) as Submission[]).map(answer));
  answered = answered.then(async () => parentPort?.postMessage(JSON.stringify(await answers)));
});
parentPort?.postMessage('');
