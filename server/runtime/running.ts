import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { createClient } from '../../schemas/api/client.ts';
import { errorCode } from '../../schemas/model/problem.ts';
import type { Place } from '../../watcher/place/place.ts';
import { writeDurably } from '../../watcher/system/durable.ts';
import { readTextIfExists } from '../../watcher/system/read.ts';
import { httpTransport } from '../http/transport.ts';

const runningSchema = z.object({ url: z.string(), pid: z.int().positive(), instance: z.string(), root: z.string() });
export type Running = z.infer<typeof runningSchema>;

const healthTimeoutMs = 5000;
const fileIn = (treeDir: string): string => join(treeDir, 'running.json');

/** Tells commands in this work tree where `start` listens. Returns the function that takes it back. */
export function announce({ treeDir }: Place, running: Running): () => void {
  writeDurably(fileIn(treeDir), JSON.stringify(running));
  return () => rmSync(fileIn(treeDir), { force: true });
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'EPERM';
  }
}

/** The `start` of this work tree, if it runs. The file may be left from a killed one, or copied with the folder. */
export async function findRunning({ treeDir, root }: Pick<Place, 'treeDir' | 'root'>): Promise<Running | undefined> {
  try {
    const running = runningSchema.parse(JSON.parse(readTextIfExists(fileIn(treeDir)) ?? ''));
    if (running.root !== root || !isAlive(running.pid)) return undefined;
    // Asked without a token, since some other program may have the port by now.
    const health = await createClient(httpTransport(running.url), {}).health(
      {},
      { signal: AbortSignal.timeout(healthTimeoutMs) },
    );
    return health.instance === running.instance ? running : undefined;
  } catch {
    return undefined;
  }
}
