import { createHash } from 'node:crypto';
import { closeSync, openSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Client } from '../../../schemas/api/client.ts';
import type { Message, Position } from '../../../schemas/api/memory-calls.ts';
import { errorCode } from '../../../schemas/model/failures.ts';
import { limits } from '../../../schemas/model/limits.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { bytesAt } from '../../system/read.ts';
import { readLine } from './transcript-lines.ts';

const chunkBytes = 256 * 1024;
const batchCharacters = 500_000;
const markBytes = 4096;

export interface Added {
  files: number;
  /** Those that had nothing new. */
  unchanged: number;
  messages: number;
  /** Lines that are not a conversation's. */
  skipped: number;
  unreadable: string[];
}

/** The two ends of what has been read tell a file that has grown from one that was written anew. */
function positionAt(fd: number, offset: number): Position {
  const length = Math.min(offset, markBytes);
  return {
    offset,
    mark: createHash('sha256')
      .update(bytesAt(fd, 0, length))
      .update(bytesAt(fd, offset - length, length))
      .digest('hex'),
  };
}

/** The lines from an offset on, holding one at a time. A line over the limit has no text. */
function* linesFrom(
  fd: number,
  offset: number,
): Generator<{ text: string | undefined; end: number; isEnded: boolean }> {
  const mark = bytesAt(fd, 0, 2).toString('hex');
  const [encoding, lineEnd] =
    mark === 'fffe' ? ['utf-16le', [10, 0]] : mark === 'feff' ? ['utf-16be', [0, 10]] : ['utf-8', [10]];
  const [decoder, separator] = [new TextDecoder(encoding), Buffer.from(lineEnd)];
  let parts: Buffer[] = [];
  let size = 0;
  const finish = (): string | undefined => {
    const text = size > limits.parsedFileBytes ? undefined : decoder.decode(Buffer.concat(parts));
    [parts, size] = [[], 0];
    return text;
  };
  let at = offset;
  for (let chunk = bytesAt(fd, at, chunkBytes); chunk.length > 0; ) {
    let found = chunk.indexOf(separator);
    while (found > 0 && found % separator.length !== 0) found = chunk.indexOf(separator, found + 1);
    const length = found < 0 ? chunk.length : found + separator.length;
    size += length;
    at += length;
    if (size <= limits.parsedFileBytes) parts.push(chunk.subarray(0, length));
    chunk = chunk.subarray(length);
    if (found >= 0) yield { text: finish(), end: at, isEnded: true };
    if (chunk.length === 0) chunk = bytesAt(fd, at, chunkBytes);
  }
  if (size > 0) yield { text: finish(), end: at, isEnded: false };
}

async function addFile(client: Client, source: string, fd: number, added: Added): Promise<void> {
  const known = await client.transcriptPosition({ source });
  const isContinued = positionAt(fd, known.offset).mark === known.mark;
  const start = isContinued ? known.offset : 0;
  let [from, to, characters] = [start, start, 0];
  let batch: { messages: Message[]; title?: string } = { messages: [] };
  const send = async (): Promise<void> => {
    await client.addMessages({ source, from, to: positionAt(fd, to), ...batch });
    added.messages += batch.messages.length;
    [from, characters, batch] = [to, 0, { messages: [] }];
  };
  for (const { text, end, isEnded } of linesFrom(fd, start)) {
    const line = text === undefined ? 'bad' : text.trim() === '' ? { messages: [] } : readLine(text.trim());
    if (line === 'bad') added.skipped++;
    // The last line may be half written, and is read again next time.
    if (line === 'bad' && !isEnded) break;
    to = end;
    if (line === 'bad') continue;
    for (const message of line.messages) {
      batch.messages.push(message);
      characters += message.text.length + 100;
    }
    batch.title = line.title ?? batch.title;
    if (characters > batchCharacters) await send();
  }
  if (to === start && isContinued) added.unchanged++;
  else if (to > from || from === 0) await send();
}

function filesAt(path: string): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile()) return [path];
  if (!stats?.isDirectory())
    throw new Problem(
      'not_found',
      `${path} is not a file or a folder.`,
      'Claude Code keeps its conversations in ~/.claude/projects.',
    );
  return readdirSync(path, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() || (entry.isFile() && /\.(jsonl|ndjson)$/i.test(entry.name))
      ? filesAt(join(path, entry.name))
      : [],
  );
}

/** Indexes what is new in some files and folders. They are read here, so that no route reads outside the workspace. */
export async function addTranscripts(client: Client, paths: readonly string[]): Promise<Added> {
  const sources = new Set(paths.flatMap(filesAt).map((path) => realpathSync.native(path)));
  const added: Added = { files: sources.size, unchanged: 0, messages: 0, skipped: 0, unreadable: [] };
  for (const source of sources) {
    let fd: number;
    try {
      fd = openSync(source, 'r');
    } catch (error) {
      added.unreadable.push(`${source} (${errorCode(error)})`);
      continue;
    }
    await addFile(client, source, fd, added).finally(() => closeSync(fd));
  }
  return added;
}
