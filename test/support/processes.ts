import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { isAlive } from '../../watcher/system/processes.ts';
import { needsPosix } from './posix.ts';

export const projectRoot = fileURLToPath(new URL('../..', import.meta.url));
export const bin = fileURLToPath(new URL('../../dist/gradline.js', import.meta.url));

/** Waits for a condition, and returns what made it true. */
export async function until(condition, what = String(condition), timeoutMs = 30_000) {
  const deadline = Date.now() + timeoutMs;
  for (let error = null; ; await delay(10)) {
    try {
      const value = await condition();
      if (value) return value;
    } catch (thrown) {
      error = thrown;
    }
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`, { cause: error });
  }
}

export async function run(command, args, { input = '', env = {}, onStderr = undefined, ...options } = {}) {
  const child = spawn(command, args, { ...options, env: { ...process.env, ...env } });
  const [out, err] = [[], []];
  child.stdout.on('data', (chunk) => out.push(chunk));
  child.stderr.on('data', (chunk) => err.push(chunk));
  child.stderr.on('data', (chunk) => onStderr?.(String(chunk)));
  child.stdin.on('error', () => undefined).end(input);
  const [status] = await once(child, 'close');
  const stdout = Buffer.concat(out).toString();
  return {
    status,
    stdout,
    stderr: Buffer.concat(err).toString(),
    get json() {
      return JSON.parse(stdout);
    },
  };
}

/** All that a command which has nothing to say may print there: on a busy machine it says what it waits for. */
export const onlyWaits = expect.stringMatching(/^(waiting: .*\n)*$/);

/** The built CLI, as a process of its own. */
export const gradline = (cwd, args, options = {}) => run(process.execPath, [bin, ...args], { cwd, ...options });

/** `gradline start` or `serve`, as a process of its own. */
export class Daemon {
  readonly happenings = [];
  readonly child: ChildProcess;
  readonly exited;
  stderr = '';
  url = '';

  constructor(cwd, args = [], env = {}, command = 'start', program = bin) {
    this.child = spawn(process.execPath, [program, command, '--json', '--port', '0', ...args], {
      cwd,
      env: { ...process.env, ...env },
    });
    this.exited = once(this.child, 'close');
    createInterface({ input: this.child.stdout }).on(
      'line',
      (line) => line.endsWith('}') && this.happenings.push(JSON.parse(line)),
    );
    this.child.stderr.on('data', (chunk) => {
      this.stderr += chunk;
    });
  }

  async ready() {
    const isReady = ({ event }) => event === 'ready';
    await until(() => this.happenings.some(isReady) || this.child.exitCode !== null, 'the ready line', 120_000);
    if (this.child.exitCode !== null)
      throw new Error(`start failed: ${JSON.stringify(this.happenings)} ${this.stderr}`);
    this.url = this.happenings.find(isReady).url;
    return this;
  }

  async stop(signal = 'SIGINT') {
    this.child.kill(signal);
    return (await this.exited)[0];
  }
}

/** Options under which a command kills itself at the step that `env` names. It then has no exit status. */
export function crashing(env) {
  needsPosix();
  return { env: { ...env, NODE_OPTIONS: `--import ${new URL('crash-at.mjs', import.meta.url)}` } };
}

/** An orphan that has ended stays in the process table until something reaps it. */
export function isRunning(pid) {
  return isAlive(pid) && !(existsSync(`/proc/${pid}/stat`) && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')));
}
