import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { errorCode } from '../../../schemas/model/failures.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { oneLine } from '../../../schemas/model/text.ts';
import { decode } from '../../../watcher/system/encoding.ts';
import type { Invocation } from './invocation.ts';

/** A file that was named on the command line; `-` is standard input. */
export async function readInput(run: Invocation, file: string): Promise<Buffer> {
  if (file === '-' && process.stdin.isTTY)
    throw new Problem('bad_request', 'Nothing is piped in.', 'Pipe it in, or name a file.');
  try {
    return file === '-' ? await buffer(process.stdin) : readFileSync(resolve(run.cwd, file));
  } catch (error) {
    throw new Problem('not_found', `${file} cannot be read (${errorCode(error)}).`, 'Give the path of a file.');
  }
}

/** A JSON list, as a shell or a model really hands one over: in any encoding, in a code fence, or as one lone item. */
export async function readJsonList(run: Invocation, file: string, example: string): Promise<unknown[]> {
  const decoded = decode(await readInput(run, file));
  const hint = `Give JSON such as ${example}`;
  if (!('text' in decoded)) throw new Problem('bad_request', decoded.message, hint);
  try {
    return [JSON.parse(decoded.text.replace(/^\s*```\w*\s|\s```\s*$/g, ''))].flat();
  } catch (error) {
    throw new Problem('bad_request', `The input is not JSON: ${oneLine((error as Error).message, 200)}.`, hint);
  }
}
