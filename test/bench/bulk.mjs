// Work that must grow no faster than its input.
import { appendFileSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { git, gradline, msOf, report, scratch } from './tools.mjs';
import { makeBacklog, notesIn } from './vaults.mjs';

const figure = ({ seconds, megabytes }) => `${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB`;
const prose = (n) => `The importer reads row ${n} and reports what it cannot take.\n`.repeat(10);
const numbers = (count) => Array.from({ length: count }, (_, at) => at + 1);

/** Each fills a new workspace, and returns the command that graduates and commits it all, and the folder of the files. */
const ways = {
  sync(root, count) {
    for (const n of numbers(count))
      writeFileSync(join(root, `tasks/task-${n}.md`), `---\ntitle: Task ${n}\nstatus: pending\n---\n${prose(n)}`);
    return [['sync'], 'tasks'];
  },
  adopt(root, count) {
    makeBacklog(root, count);
    return [['adopt', 'backlog', '--apply', '--as', 'maintainer'], 'backlog'];
  },
  import(_, count) {
    const issue = (n) => ({ id: `bd-${n}`, title: `Task ${n}`, status: 'open', priority: 2, description: prose(n) });
    const file = join(scratch, 'issues.jsonl');
    writeFileSync(file, `${numbers(count).map(issue).map(JSON.stringify).join('\n')}\n`);
    return [['import', file, '--as', 'maintainer'], 'issues'];
  },
};

/** The least that any tool must do: write each file anew, safely, and commit them. Returns the seconds. */
async function plainScript(from) {
  const root = join(scratch, 'plain');
  mkdirSync(root);
  git(root, 'init', '-q');
  const paths = notesIn(from).map((path, at) => {
    writeFileSync(join(root, `${at}.md`), readFileSync(join(from, path)));
    return join(root, `${at}.md`);
  });
  const taken = await msOf(() => {
    for (const path of paths) {
      writeFileSync(`${path}.tmp`, `${readFileSync(path)}\n`, { flush: true });
      renameSync(`${path}.tmp`, path);
    }
    git(root, 'add', '-A');
    git(root, '-c', 'gc.auto=0', 'commit', '-qm', 'Tasks');
  });
  rmSync(root, { recursive: true });
  return taken / 1000;
}

async function graduate(fill, count) {
  const root = join(scratch, 'bulk');
  await gradline(scratch, 'init', root);
  await gradline(root, 'sync');
  const [args, folder] = fill(root, count);
  const run = await gradline(root, ...args);
  if (String(git(root, 'status', '--porcelain')) !== '') throw new Error(`${args[0]} left files uncommitted.`);
  const plain = await plainScript(join(root, folder));
  rmSync(root, { recursive: true });
  return { ...run, plain };
}

export async function graduation() {
  for (const [name, fill] of Object.entries(ways)) {
    const [some, many] = [await graduate(fill, 2000), await graduate(fill, 10_000)];
    const [times, growth] = [some.seconds / some.plain, many.seconds / some.seconds];
    const beside = `${figure(some)}; a plain script ${some.plain.toFixed(1)} s`;
    report(`${name}, 2,000 files, commit included`, beside, `3 times at most (${times.toFixed(1)})`, times <= 3);
    report('  10,000 files', figure(many), `6 times that at most (${growth.toFixed(1)})`, growth <= 6);
  }
}

export async function transcripts() {
  const root = join(scratch, 'talk');
  await gradline(scratch, 'init', root);
  mkdirSync(join(root, '.talk'));
  const line = (n) =>
    `${JSON.stringify({ type: 'user', message: { role: 'user', content: Array.from({ length: 150 }, (_, at) => `word${(n * 31 + at * at) % 50_000} 账本`).join(' ') } })}\n`;
  let first = null;
  for (const megabytes of [50, 200]) {
    const file = join(root, `.talk/${megabytes}.jsonl`);
    for (let n = 0, size = 0; size < megabytes * 2 ** 20; n++) {
      appendFileSync(file, line(n));
      size += Buffer.byteLength(line(n));
    }
    const run = await gradline(root, 'transcript', 'add', file);
    const growth = first && run.megabytes / first.megabytes;
    report(
      `transcript add, one file of ${megabytes} MB`,
      figure(run),
      growth && `bounded memory (${growth.toFixed(2)})`,
      growth < 1.5,
    );
    first ??= run;
  }
}
