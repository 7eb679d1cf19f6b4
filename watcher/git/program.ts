import { spawn, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../../schemas/model/failures.ts';
import { Problem, toProblem } from '../../schemas/model/problem.ts';
import { systemFaultOf, throwIfShortage } from '../../schemas/model/system-faults.ts';
import { oneLine } from '../../schemas/model/text.ts';
import { endTree, hasGroups } from '../system/processes.ts';
import { howToGetGit } from '../system/user.ts';
import { findRepository, signatureOf } from './repository.ts';

const defaultTimeoutMs = 120_000;
const lastWordsMs = 200;
const keptCharacters = 10_000;

export interface GitOptions {
  input?: string | Buffer;
  env?: Record<string, string | undefined>;
  /** Exit statuses that are answers, not failures. */
  accept?: readonly number[];
  timeoutMs?: number;
}

export interface GitEnding {
  /** Null if it was killed. */
  status: number | null;
  isLate: boolean;
  output: Buffer;
  /** Its standard error. */
  words: string;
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

const noProgram = (): Problem => new Problem('git_failed', 'This needs Git, which is not on the PATH.', howToGetGit());

const noRepository = (cwd: string): Problem =>
  new Problem('git_failed', `This needs a Git repository, and ${cwd} is in none.`, 'Run `git init` there.');

function failure(args: readonly string[], cause: string): Problem {
  const command = args.find((arg, at) => !arg.startsWith('-') && args[at - 1] !== '-c');
  return new Problem(
    'git_failed',
    `git ${command} failed: ${oneLine(cause, 300)}`,
    'Check that Git is installed and that `git status` works here.',
  );
}

/** Runs the `git` program to its end, or to the time limit. Throws only if it cannot be started. */
export function tryGit(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<GitEnding> {
  const { input, env, timeoutMs = defaultTimeoutMs } = options;
  return new Promise((resolve, reject) => {
    // In a session of its own, so that Ctrl-C or a kill aimed at gradline cannot stop it while it holds a lock, and so
    // that ssh finds no terminal to ask on.
    const child = spawn('git', args, { cwd, env: environment(env), detached: hasGroups, windowsHide: true });
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      // With its helpers, which would go on holding the connection and these pipes.
      if (child.pid) endTree(child.pid);
      for (const stream of [child.stdout, child.stderr]) stream?.destroy();
    }, timeoutMs);
    const out: Buffer[] = [];
    let words = '';
    child.stdout?.on('data', (chunk: Buffer) => out.push(chunk));
    child.stderr?.setEncoding('utf8').on('data', (chunk: string) => {
      words = (words + chunk).slice(0, keptCharacters);
    });
    child.on('error', (error) => {
      clearTimeout(timer);
      if (systemFaultOf(error)?.isShortage) reject(toProblem(error));
      else reject(errorCode(error) === 'ENOENT' && existsSync(cwd) ? noProgram() : failure(args, error.message));
    });
    // A helper that stays, such as ssh's connection master, would keep this pipe open long after Git's last word.
    child.on('exit', () => setTimeout(() => child.stderr?.destroy(), lastWordsMs).unref());
    child.on('close', (status) => {
      clearTimeout(timer);
      resolve({ status: isLate ? null : status, isLate, output: Buffer.concat(out), words });
    });
    // If Git exits without reading, its status tells why.
    child.stdin?.on('error', () => undefined).end(input);
  });
}

/** Runs the `git` program and returns what it printed. */
export async function runGit(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
  const { status, output, words } = await tryGit(cwd, args, options);
  if (status === 0 || options.accept?.includes(status ?? -1)) return output;
  const hasOwnRepository = args.some((arg) => /^(init|clone|--git-dir=.*)$/.test(arg)) || options.env?.GIT_DIR;
  if (status === 128 && !hasOwnRepository && !findRepository(cwd)) throw noRepository(cwd);
  throw failure(args, words || (status === null ? 'it was stopped' : `it ended with status ${status}`));
}

/** The same for a short answer that cannot be awaited. Undefined if Git fails. */
export function askGit(cwd: string, args: readonly string[], accept: readonly number[] = []): Buffer | undefined {
  const { status, stdout, error } = spawnSync('git', args, {
    cwd,
    env: environment({}),
    timeout: 10_000,
    windowsHide: true,
  });
  // Going on with no answer would act under another name, on another ref, or past the filters.
  throwIfShortage(error);
  return status === 0 || accept.includes(status ?? -1) ? stdout : undefined;
}

/** On a Mac without it there is a stand-in, which fails. */
export const isGitInstalled = (cwd: string): boolean => askGit(cwd, ['--version']) !== undefined;

/** For where Git's silence would be taken for an answer. */
export function requireGit(cwd: string): void {
  if (!isGitInstalled(cwd)) throw noProgram();
  if (!findRepository(cwd)) throw noRepository(cwd);
}

/** Settings for one run of Git, as its first arguments. */
export const withSettings = (...settings: string[]): string[] => settings.flatMap((setting) => ['-c', setting]);

/** Has Git sync the objects that it writes. */
export const durably: string[] = withSettings('core.fsync=loose-object');

/** The records of output that was asked for with `-z`. */
export function splitNul(output: Buffer): string[] {
  return output.toString().split('\0').slice(0, -1);
}

export type GitConfig = ReadonlyMap<string, string>;

/** One command asks several times. */
const configLastsMs = 1000;
let lastConfig: { key: string; at: number; config: GitConfig } | undefined;

const listConfig = ['config', '--list', '-z'];

function settingsIn(listing: Buffer): GitConfig {
  return new Map(
    splitNul(listing).map((setting) => {
      const [name = '', ...value] = setting.split('\n');
      return [name, value.length > 0 ? value.join('\n') : 'true'];
    }),
  );
}

/** Git's settings for a folder, with names in lower case. Empty if Git does not run, which is not remembered. */
export function readGitConfig(cwd: string): GitConfig {
  const commonDir = findRepository(cwd)?.commonDir;
  const key = `${cwd} ${commonDir && signatureOf(join(commonDir, 'config'))}`;
  if (lastConfig?.key === key && performance.now() - lastConfig.at < configLastsMs) return lastConfig.config;
  const listing = askGit(cwd, listConfig);
  if (!listing) return new Map();
  lastConfig = { key, at: performance.now(), config: settingsIn(listing) };
  return lastConfig.config;
}

/** The same for writing objects, whose hash and line ends must not be guessed. It throws if Git does not run. */
export async function requireGitConfig(cwd: string): Promise<GitConfig> {
  const config = readGitConfig(cwd);
  return config.size > 0 ? config : settingsIn(await runGit(cwd, listConfig));
}

/** One that has left old objects on its remote, which Git fetches unasked when it needs them. */
export const isPartialClone = (config: GitConfig): boolean =>
  [...config.keys()].some((name) => /^(extensions\.partialclone|remote\..*\.promisor)$/.test(name));

/** Keeps Git from doing so. */
export const offline: GitOptions = { env: { GIT_ALLOW_PROTOCOL: '' } };

export const objectFormatOf = (config: GitConfig): string => config.get('extensions.objectformat') ?? 'sha1';

export function isEnabled(config: GitConfig, name: string, fallback = false): boolean {
  const value = config.get(name);
  return value === undefined ? fallback : !/^(false|no|off|0|)$/i.test(value);
}
