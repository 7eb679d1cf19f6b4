// The hook runs before every tool call, and loading the program is most of what that costs. So where a watcher runs, this
// hands it the call. It imports no schema and decides nothing: whatever is unusual is left to the program.
import { readdirSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { unlessThrown } from '../../schemas/model/failures.ts';
import { findRepository } from '../../watcher/git/repository.ts';
import { readTextIfExists } from '../../watcher/system/read.ts';

const patienceMs = 2000;

interface Watcher {
  stateDir: string;
  url: string;
  instance: string;
}

const foldersIn = (folder: string): string[] =>
  unlessThrown(() => readdirSync(folder).map((name) => join(folder, name))) ?? [];

/** Those that have announced themselves in the clone around a folder. */
function watchersAround(folder: string): Watcher[] {
  const commonDir = findRepository(folder)?.commonDir;
  const announcedIn = (stateDir: string, treeDir: string): Watcher[] => {
    const { url, instance, pid } = JSON.parse(readTextIfExists(join(treeDir, 'running.json')) ?? '{}');
    return pid > 0 && process.kill(pid, 0) ? [{ stateDir, url, instance }] : [];
  };
  return (commonDir ? foldersIn(join(commonDir, 'gradline')) : []).flatMap((stateDir) =>
    foldersIn(join(stateDir, 'trees')).flatMap((treeDir) => unlessThrown(() => announcedIn(stateDir, treeDir)) ?? []),
  );
}

/** Node's own may have been told to go through a proxy. */
const agent = new Agent({ keepAlive: true });

function call(url: string, headers = {}, body?: object): Promise<{ instance?: unknown; output?: unknown }> {
  return new Promise<string>((done, fail) => {
    const sent = request(url, { method: body ? 'POST' : 'GET', headers, agent, timeout: patienceMs }, (response) => {
      const chunks: Buffer[] = [];
      response.on('data', (chunk) => chunks.push(chunk)).on('error', fail);
      response.on('end', () => done(String(Buffer.concat(chunks))));
    });
    sent.on('timeout', () => sent.destroy()).on('error', fail);
    sent.end(body && JSON.stringify(body));
  }).then(JSON.parse);
}

async function ask({ stateDir, url, instance }: Watcher, actor: string, body: object): Promise<unknown> {
  // First without the token, since some other program may have the port by now.
  if ((await call(`${url}/v1/health`)).instance !== instance) return undefined;
  const headers = {
    Authorization: `Bearer ${process.env.GRADLINE_TOKEN || readTextIfExists(join(stateDir, 'worker.token'))?.trim()}`,
    'Content-Type': 'application/json',
    'Gradline-Actor': encodeURIComponent(actor),
    'Gradline-Role': 'worker',
  };
  return (await call(`${url}/v1/workspace/tool-calls`, headers, body)).output;
}

/** Returns what the hook is to print, or else the input that it has taken from the program, if any. */
export async function relay(args: string[]): Promise<{ output?: string; input?: string }> {
  const options = { C: { type: 'string' }, 'allow-low': { type: 'boolean' } } as const;
  const { values, positionals } = unlessThrown(() => parseArgs({ args, options, allowPositionals: true })) ?? {};
  if (!values || positionals?.join(' ') !== 'hook claude' || process.env.GRADLINE_STATE_DIR) return {};
  const folder = values.C ? resolve(process.env.CLAUDE_PROJECT_DIR ?? '', values.C) : process.cwd();
  const watchers = unlessThrown(() => watchersAround(folder)) ?? [];
  if (watchers.length === 0) return {};
  const input = String(Buffer.concat(await process.stdin.toArray()));
  const [actor, body] = [process.env.GRADLINE_ACTOR || 'claude', { input, folder, allow_low: values['allow-low'] }];
  for (const watcher of watchers) {
    const output = await ask(watcher, actor, body).catch(() => undefined);
    if (typeof output === 'string') return { output };
  }
  return { input };
}
