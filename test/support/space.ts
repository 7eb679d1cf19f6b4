import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { allItems } from '../../schemas/api/client.ts';
import { Assembly } from '../../server/runtime/assembly.ts';
import { localClient } from '../../server/runtime/open.ts';
import { usesReftable } from '../../watcher/git/refs.ts';
import { initWorkspace } from '../../watcher/init/init.ts';
import { Loop } from '../../watcher/loop/loop.ts';
import { openParts } from '../../watcher/loop/open.ts';
import { placeAt } from '../../watcher/place/place.ts';
import { Daemon, gradline, until } from './processes.ts';

export function tempFolder() {
  const folder = realpathSync.native(mkdtempSync(join(process.env.TEST_DISK ?? tmpdir(), 'gradline-')));
  // Hooks run last in, first out, so whatever uses the folder has stopped by then.
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export const taskText = (status = 'pending', extra = '', body = 'Prose.\n') =>
  `---\ntitle: A task\nstatus: ${status}\n${extra}---\n${body}`;

/** Settings in which the direct edits of a task are requests. */
export const takingEdits = (text) => text.replace(/^ {4}fields:/m, '    on_edit: request\n$&');

/** A real folder with real Git, and both ways into it: the app in this process, and the built CLI. */
export class Space {
  readonly happenings = [];
  private opened: Assembly | undefined;

  constructor(readonly root: string) {
    onTestFinished(() => this.close());
  }

  /** A new workspace with short waits and no samples. */
  static async create({ mode = 'commit', config = (text) => text, root = join(tempFolder(), 'space') } = {}) {
    await initWorkspace(root);
    const space = new Space(root);
    for (const folder of ['tasks', 'raw', 'compiled']) space.remove(folder);
    space.edit('gradline.yaml', /^git: .*$/m, `settle: 50ms\ngit: { mode: ${mode}, quiet: 100ms, max_wait: 2s }`);
    space.write('gradline.yaml', config(space.read('gradline.yaml')));
    await space.sync();
    return space;
  }

  /** Another clone of a repository, by default of this one. It has no ledger. */
  clone(from = this.root, ...options) {
    const clone = new Space(join(tempFolder(), 'clone'));
    this.git('clone', ...options, from, clone.root);
    return clone;
  }

  get place() {
    return placeAt(this.root);
  }

  get assembly() {
    this.opened ??= new Assembly(this.place, (happening) => this.happenings.push(happening));
    return this.opened;
  }

  as(credentials) {
    return localClient(this.assembly.transport, this.place, credentials);
  }

  get api() {
    return this.as({ actor: 'bot' });
  }

  get maintainer() {
    return this.as({ actor: 'boss', role: 'maintainer' });
  }

  async close() {
    await this.opened?.close();
    this.opened = undefined;
  }

  sync(input = {}) {
    return this.api.sync(input);
  }

  async parts() {
    return (await this.assembly.open()).loop.parts;
  }

  /** A loop of its own, which reaches the ledger through this client. */
  async loopOn(ledger) {
    return new Loop(
      await openParts(
        this.place,
        () => ledger,
        () => undefined,
      ),
    );
  }

  /** What a watcher does by itself, as opposed to `sync`, once the files have settled. */
  async automatic() {
    const { loop } = await this.assembly.open();
    await until(async () => {
      const round = await loop.exclusively(() => loop.pass({ is: 'routine', paths: [''] }));
      // A note needs no guard, but one that was saved a moment ago is left for a later commit.
      const isQuiet = loop.parts.state.files.all().every(({ changedAt }) => Date.now() - changedAt > 100);
      return isQuiet && (round.dueAt === undefined || round.gitBusy);
    });
    return loop.exclusively(() => loop.commit({ is: 'due' }));
  }

  cli(...args) {
    return gradline(this.root, args);
  }

  async start(env = {}) {
    const daemon = new Daemon(this.root, [], env);
    onTestFinished(() => daemon.stop('SIGKILL'));
    return daemon.ready();
  }

  path(path) {
    return join(this.root, path);
  }

  /** A disk under FUSE keeps a file that was replaced while it was open, under a name of its own. */
  namesIn(folder) {
    return readdirSync(this.path(folder))
      .filter((name) => !name.startsWith('.fuse_hidden'))
      .sort();
  }

  has(path) {
    return existsSync(this.path(path));
  }

  bytes(path) {
    return readFileSync(this.path(path));
  }

  read(path) {
    return this.bytes(path).toString();
  }

  write(path, content) {
    mkdirSync(dirname(this.path(path)), { recursive: true });
    writeFileSync(this.path(path), content);
  }

  edit(path, from, to) {
    const text = this.read(path);
    const changed = text.replace(from, to);
    if (changed === text) throw new Error(`${from} is not in ${path}:\n${text}`);
    this.write(path, changed);
  }

  append(path, text) {
    writeFileSync(this.path(path), text, { flag: 'a' });
  }

  move(from, to) {
    mkdirSync(dirname(this.path(to)), { recursive: true });
    renameSync(this.path(from), this.path(to));
  }

  copyTo(folder) {
    execFileSync('cp', ['-a', this.root, folder]);
  }

  remove(path) {
    rmSync(this.path(path), { recursive: true, force: true });
  }

  /** A frontmatter value, as written. */
  value(path, key) {
    return new RegExp(`^${key}: *(.*?)\\r?$`, 'm').exec(this.read(path))?.[1];
  }

  git(...args) {
    return execFileSync('git', args, { cwd: this.root, encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 28 }).trimEnd();
  }

  commitAll(message = 'By the user') {
    this.git('add', '-A');
    this.git('commit', '-m', message);
  }

  /** Makes the last move of HEAD long ago, so that no amend is expected any more. */
  ageHead() {
    const past = new Date(Date.now() - 60_000);
    const { repository } = this.place;
    // Where processes cannot be seen, a message that is newer than HEAD means a commit under way.
    const message = join(repository.gitDir, 'COMMIT_EDITMSG');
    if (existsSync(message)) utimesSync(message, 1, 1);
    if (!usesReftable(repository)) return utimesSync(join(repository.gitDir, 'logs/HEAD'), past, past);
    const env = { ...process.env, GIT_COMMITTER_DATE: past.toISOString() };
    execFileSync('git', ['reset', '--soft', 'HEAD'], { cwd: this.root, env });
  }

  /** Writes a pending task and graduates it. */
  async task(path = 'tasks/a.md', extra = '', body = undefined) {
    this.write(path, taskText('pending', extra, body));
    await this.sync();
    const { text: _, ...record } = await this.api.resolve({ ref: path });
    return record;
  }

  /** An operation straight to the ledger, as from elsewhere: no file is touched. */
  operate(id, op, args = {}) {
    return this.api.operate({ id, op, args: op === 'claim' ? { lease: 'none', ...args } : args });
  }

  async records() {
    const records = [];
    for await (const record of allItems((cursor) => this.api.listRecords({ cursor }))) records.push(record);
    return records;
  }

  async events(input = {}) {
    return (await this.api.listEvents({ limit: 1000, ...input })).items;
  }

  refusals() {
    return this.events({ refused: true });
  }

  /** The standing notices as `path code`. */
  async notices() {
    return (await this.api.status({})).notices.map(({ path, code }) => `${path} ${code}`);
  }
}
