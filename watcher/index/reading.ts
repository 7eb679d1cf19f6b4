import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Settings } from '../../schemas/model/config.ts';
import type { Database } from '../system/database.ts';
import { packageFile } from '../system/package-files.ts';
import type { DiskTree } from '../tree/disk.ts';
import { type Digest, digestNote, type Unread } from './digest.ts';
import { bufferedCharacters, WordBuffer, type Wording } from './full-text.ts';

/** From this many notes on, starting a second thread pays. */
const bulkNotes = 100;
const taskNotes = 50;
/** The thread must not run dry while this one is busy, nor be left with much when this one is done. */
const tasksAhead = 5;

export interface ReaderSetup {
  root: string;
  keys: Settings['keys'];
  wordsPath: string;
}

export interface ReaderTask {
  notes: Unread[];
  /** Of the notes that the main thread has read itself. */
  wordings: Required<Wording>[];
  isLast: boolean;
}

/** Reads notes, stores their words, and yields the rest of what they hold, in any order. */
export async function* readNotes(
  notes: readonly Unread[],
  tree: DiskTree,
  keys: Settings['keys'],
  fullText: Database,
): AsyncGenerator<Digest[]> {
  const digestHere = (note: Unread): [Digest, Required<Wording>] => digestNote(note, (path) => tree.read(path), keys);
  if (notes.length >= bulkNotes) {
    yield* readInTwoThreads(notes, digestHere, { root: tree.root, keys, wordsPath: fullText.connection.name });
    return;
  }
  const words = new WordBuffer(fullText);
  for (const note of notes) {
    const [digest, wording] = digestHere(note);
    words.add(wording);
    yield [digest];
  }
  words.flush();
}

/** The second thread is kept supplied, and this one reads a note itself whenever it has nothing to store. */
async function* readInTwoThreads(
  notes: readonly Unread[],
  digestHere: (note: Unread) => [Digest, Required<Wording>],
  setup: ReaderSetup,
): AsyncGenerator<Digest[]> {
  const worker = new Worker(packageFile('dist/reader-thread.mjs'), { workerData: setup, execArgv: [] });
  const arrived: Digest[][] = [];
  let failure: unknown;
  let ahead = 0;
  let next = 0;
  let wordings: Required<Wording>[] = [];
  let characters = 0;
  let isLast = false;
  worker.on('message', (digests: Digest[]) => {
    ahead--;
    arrived.push(digests);
  });
  worker.on('error', (error) => {
    failure = error;
  });
  try {
    while (!isLast || ahead > 0 || arrived.length > 0) {
      if (failure) throw failure;
      while (!isLast && ahead < tasksAhead && arrived.length < tasksAhead) {
        // Shares shrink towards the end, so that both threads finish together.
        const share = notes.slice(
          next,
          next + Math.min(taskNotes, Math.ceil((notes.length - next) / (4 * tasksAhead))),
        );
        next += share.length;
        isLast = next === notes.length;
        worker.postMessage({ notes: share, wordings, isLast } satisfies ReaderTask);
        [wordings, characters] = [[], 0];
        ahead++;
      }
      const [digests, note] = [arrived.shift(), notes[next]];
      if (digests) yield digests;
      else if (note && characters < bufferedCharacters / 2) {
        next++;
        const [digest, wording] = digestHere(note);
        wordings.push(wording);
        characters += wording.texts[2].length;
        yield [digest];
      } else await once(worker, 'message');
    }
  } finally {
    await worker.terminate();
  }
}
