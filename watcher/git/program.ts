import { spawn, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { errorCode, Problem } from '../../schemas/model/problem.ts';
import { oneLine } from '../../schemas/model/text.ts';
import { findRepository, signatureOf } from './repository.ts';

const timeoutMs = 120_000;

export interface GitOptions {
  input?: string | Buffer;
  env?: Record<string, string | undefined>;
  /** Exit statuses that are answers, not failures. */
  accept?: readonly number[];
}

/** Inside a Git hook these point at the caller's repository and index, which need not be ours. */
const inherited = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|NAMESPACE|OBJECT_DIRECTORY|\w+_PATHSPECS)$/;

function environment(extra: GitOptions['env']): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !inherited.test(name));
  return {
    ...Object.fromEntries(kept),
    GIT_OPTIONAL_LOCKS: '0',
    GIT_LITERAL_PATHSPECS: '1',
    GIT_TERMINAL_PROMPT: '0',
    ...extra,
  };
}

function failure(args: readonly string[], cause: string): Problem {
  const command = args.find((arg, at) => !arg.startsWith('-') && args[at - 1] !== '-c');
  return new Problem(
    'git_failed',
    `git ${command} failed: ${oneLine(cause, 300)}`,
    'Check that Git is installed and that `git status` works here.',
  );
}

/** Runs the `git` program and returns what it printed. */
export function runGit(
  cwd: string,
  args: readonly string[],
  { input, env, accept = [] }: GitOptions = {},
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    // In a process group of its own, so that Ctrl-C or a kill aimed at gradline cannot stop it while it holds a lock.
    const detached = process.platform !== 'win32';
    const child = spawn('git', args, { cwd, env: environment(env), detached, windowsHide: true });
    const timer = setTimeout(() => child.kill(), timeoutMs);
    const out: Buffer[] = [];
    const err: Buffer[] = [];
    child.stdout?.on('data', (chunk: Buffer) => out.push(chunk));
    child.stderr?.on('data', (chunk: Buffer) => err.push(chunk));
    child.on('error', (error) => {
      clearTimeout(timer);
      reject(failure(args, errorCode(error) === 'ENOENT' ? 'the git program was not found' : error.message));
    });
    child.on('close', (status, signal) => {
      clearTimeout(timer);
      if (status === 0 || accept.includes(status ?? -1)) resolve(Buffer.concat(out));
      else reject(failure(args, Buffer.concat(err).toString() || `it ended with ${signal ?? `status ${status}`}`));
    });
    // If Git exits without reading, its status tells why.
    child.stdin?.on('error', () => undefined).end(input);
  });
}

/** The records of output that was asked for with `-z`. */
export function splitNul(output: Buffer): string[] {
  return output.toString().split('\0').slice(0, -1);
}

export type GitConfig = ReadonlyMap<string, string>;

/** One command asks several times. */
const configLastsMs = 1000;
let lastConfig: { key: string; at: number; config: GitConfig } | undefined;

/** Git's settings for a folder, with names in lower case. Empty if Git does not run. */
export function readGitConfig(cwd: string): GitConfig {
  const commonDir = findRepository(cwd)?.commonDir;
  const key = `${cwd} ${commonDir && signatureOf(join(commonDir, 'config'))}`;
  if (lastConfig?.key === key && performance.now() - lastConfig.at < configLastsMs) return lastConfig.config;
  const { stdout } = spawnSync('git', ['config', '--list', '-z'], {
    cwd,
    env: environment({}),
    timeout: 10_000,
    windowsHide: true,
  });
  const config = new Map(
    splitNul(stdout ?? Buffer.alloc(0)).map((setting) => {
      const [name = '', ...value] = setting.split('\n');
      return [name, value.length > 0 ? value.join('\n') : 'true'];
    }),
  );
  lastConfig = { key, at: performance.now(), config };
  return config;
}

export function isEnabled(config: GitConfig, name: string, fallback = false): boolean {
  const value = config.get(name);
  return value === undefined ? fallback : !/^(false|no|off|0|)$/i.test(value);
}
