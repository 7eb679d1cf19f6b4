import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

export const bin = fileURLToPath(new URL('../../dist/gradline.js', import.meta.url));

export const { values: options, positionals: chosen } = parseArgs({
  allowPositionals: true,
  options: {
    vault: { type: 'string' },
    tasks: { type: 'string' },
    set: { type: 'string', multiple: true },
    notes: { type: 'string', default: '10000' },
    idle: { type: 'string', default: '120' },
  },
});
export const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'gradline-bench-')));
const installersEnv = { ...process.env };
// Every Node process, the peers' too, would parse that file of certificates at its start.
delete process.env.NODE_EXTRA_CA_CERTS;
process.env.XDG_STATE_HOME = join(scratch, 'state');
process.env.GIT_CONFIG_GLOBAL = join(scratch, 'gitconfig');
writeFileSync(
  process.env.GIT_CONFIG_GLOBAL,
  '[user]\nname = Bench\nemail = bench@example.com\n[gc]\nautoDetach = false\n[init]\ndefaultBranch = main\n',
);

export function report(what, figure, target = undefined, isMet = undefined) {
  console.log(`${what.padEnd(48)}${figure.padEnd(44)}${target ? `${isMet ? 'met' : 'MISSED'}: ${target}` : ''}`);
}

export const ms = (samples, shares = [0.5, 0.95]) =>
  shares.map((share) => `p${share * 100} ${percentile(samples, share).toFixed(1)} ms`).join(', ');

export const git = (cwd, ...args) => execFileSync('git', args, { cwd, stdio: 'pipe', maxBuffer: 1 << 28 });

export async function msOf(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function percentile(samples, share) {
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1];
}

/** Installs a peer outside the project, once, and returns its folder. */
export function peer(name, version, ...more) {
  const folder = join(tmpdir(), `gradline-peer-${name}-${version}`);
  if (!existsSync(join(folder, 'node_modules', name))) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'package.json'), '{}');
    execFileSync('npm', ['install', `${name}@${version}`, ...more], {
      cwd: folder,
      env: installersEnv,
      stdio: ['ignore', 'ignore', 'inherit'],
      shell: process.platform === 'win32',
    });
  }
  return join(folder, 'node_modules', name);
}

const reportPeak =
  'data:text/javascript,process.on("exit",()=>console.error("\\npeak",process.resourceUsage().maxRSS))';

/** Runs a Node script to its end: seconds, and the most memory that it held. */
export async function timed(script, args, cwd, env = {}) {
  const start = performance.now();
  const child = spawn(process.execPath, ['--import', reportPeak, script, ...args], {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const [chunks, [status]] = await Promise.all([child.stderr.toArray(), once(child, 'close')]);
  const stderr = Buffer.concat(chunks).toString();
  if (status !== 0) throw new Error(`${script} ${args.join(' ')} failed: ${stderr}`);
  return { seconds: (performance.now() - start) / 1000, megabytes: Number(/peak (\d+)/.exec(stderr)?.[1]) / 1024 };
}

export const gradline = (cwd, ...args) => timed(bin, args, cwd);

export function setGitMode(root, mode) {
  const path = join(root, 'gradline.yaml');
  writeFileSync(path, readFileSync(path, 'utf8').replace(/mode: \w+/, `mode: ${mode}`));
}

function call({ url, token }, path, body = undefined) {
  const headers = { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' };
  return new Promise((resolve, reject) => {
    request(url + path, { method: body ? 'POST' : 'GET', headers }, async (response) => {
      const text = Buffer.concat(await response.toArray()).toString();
      if (response.statusCode < 300) resolve(JSON.parse(text));
      else reject(new Error(text));
    })
      .on('error', reject)
      .end(body && JSON.stringify(body));
  });
}

/** A running `gradline start` or `serve`. */
async function startDaemon(root, command) {
  const child = spawn(process.execPath, [bin, command, '--json', '--port', '0'], {
    cwd: root,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const lines = createInterface({ input: child.stdout });
  const next = (event, timeoutMs = 20_000) =>
    new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`No ${event} within ${timeoutMs} ms`)), timeoutMs);
      lines.on('line', function listen(line) {
        const happening = JSON.parse(line);
        if (happening.event !== event) return;
        clearTimeout(timer);
        lines.off('line', listen);
        resolve(happening);
      });
    });
  const { url, state_dir } = await next('ready', 600_000);
  const token = readFileSync(join(state_dir, 'worker.token'), 'utf8').trim();
  const proc = (name) => (process.platform === 'linux' ? readFileSync(`/proc/${child.pid}/${name}`, 'utf8') : '');
  return {
    next,
    url,
    token,
    get: (path) => call({ url, token }, path),
    post: (path, body) => call({ url, token }, path, body),
    /** Linux only; NaN elsewhere. */
    peakMegabytes: () => Number(/VmHWM:\s+(\d+)/.exec(proc('status'))?.[1]) / 1024,
    cpuSeconds: () => (Number(proc('stat').split(' ')[13]) + Number(proc('stat').split(' ')[14])) / 100,
    async stop() {
      child.kill('SIGINT');
      await once(child, 'close');
    },
  };
}

/** After a first index the watcher goes on merging for a moment, which is not what is being measured. */
async function untilIdle({ cpuSeconds }) {
  for (let before = -1; cpuSeconds() - before > 0.03; ) {
    before = cpuSeconds();
    await delay(300);
  }
}

export async function watching(root, work, command = 'start') {
  const daemon = await startDaemon(root, command);
  try {
    await untilIdle(daemon);
    return await work(daemon);
  } finally {
    await daemon.stop();
  }
}
