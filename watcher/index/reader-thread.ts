// The second thread of a long pass. It reads its share of the notes, and stores the words of all.
import { join } from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import { errorCode } from '../../schemas/model/problem.ts';
import { Database } from '../system/database.ts';
import { readRegularFile } from '../system/read.ts';
import { type Digest, digestNote } from './digest.ts';
import { setMerging, WordBuffer } from './full-text.ts';
import type { ReaderSetup, ReaderTask } from './reading.ts';

const { root, keys, wordsPath }: ReaderSetup = workerData;
const db = new Database(wordsPath);
db.connection.exec('PRAGMA synchronous = NORMAL; PRAGMA cache_size = -2000');
setMerging(db, 'late');
const words = new WordBuffer(db);

function perform({ notes, wordings, isLast }: ReaderTask): Digest[] {
  for (const wording of wordings) words.add(wording);
  const digests = notes.map((note) => {
    const [digest, wording] = digestNote(note, (path) => readRegularFile(join(root, path)), keys);
    words.add(wording);
    return digest;
  });
  if (isLast) {
    words.flush();
    setMerging(db, 'soon');
  }
  return digests;
}

parentPort?.on('message', (task: ReaderTask) => {
  try {
    parentPort?.postMessage(perform(task));
  } catch (error) {
    // SQLite's own kind of error would reach the other thread as a plain object.
    throw Object.assign(new Error((error as Error).message), { code: errorCode(error) });
  }
});
