import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { CallName, OutputOf } from '../../../schemas/api/calls.ts';
import { calls } from '../../../schemas/api/calls.ts';
import type { Client, Transport } from '../../../schemas/api/client.ts';
import { outlasting, type Patience } from '../../../schemas/api/outlast.ts';
import { actorSchema, type Role, type Via } from '../../../schemas/model/caller.ts';
import { unlessThrown } from '../../../schemas/model/failures.ts';
import { Problem, toProblem } from '../../../schemas/model/problem.ts';
import { command, type Phrase, say } from '../../../schemas/model/remedy.ts';
import { gitUser } from '../../../watcher/git/identity.ts';
import { readGitConfig } from '../../../watcher/git/program.ts';
import type { Repository } from '../../../watcher/git/repository.ts';
import { readAddress } from '../../../watcher/place/address.ts';
import { codeTreeOf, visitorAt } from '../../../watcher/place/caller.ts';
import { flawOf } from '../../../watcher/place/own-branch.ts';
import { findHome, findPlace, type Home, isStillThere, locate, type Place } from '../../../watcher/place/place.ts';
import { realPath, storedPath } from '../../../watcher/system/read.ts';
import { toWorkspacePath } from '../../../watcher/tree/paths.ts';
import { tokenPrefix } from '../../ledger/tokens.ts';
import { localClient, open } from '../../runtime/open.ts';
import { redialing } from '../../runtime/redial.ts';
import { ClaimTokens } from './claim-tokens.ts';
import { wayPastSandbox } from './sandbox.ts';
import { forTerminal, localTime, paint, reportProgress } from './terminal.ts';

export interface GlobalOptions {
  C?: string;
  json?: boolean;
  actor?: string;
  as?: Role;
  /** The door that the calls count as coming through; by default the CLI. */
  via?: Via;
  /** Standard input, where that has been read already. */
  input?: string;
}

/** A POST that a reader may make only asks, and an editor's word on its buffer makes no event. */
const isWrite = (name: CallName | undefined): boolean =>
  name !== undefined && calls[name].method === 'POST' && calls[name].role !== 'reader' && name !== 'noteUnsaved';

/** The writes of this long share one run of the event hooks. */
const hooksPauseMs = 500;

const issuedToken = (): string | undefined =>
  [process.env.GRADLINE_TOKEN].find((token) => token?.startsWith(tokenPrefix));

export function validActor(name: string): string {
  const actor = actorSchema.safeParse(name);
  if (actor.success) return actor.data;
  throw new Problem(
    'bad_request',
    'The actor is not a name of 1 to 200 characters on one line.',
    'Correct --actor or GRADLINE_ACTOR.',
  );
}

/** One run of the CLI: who calls, from where, and how the answer is to be printed. */
export class Invocation {
  exitStatus = 0;
  /** Something has been changed, so no later trouble may make the command look as if it had failed. */
  hasActed = false;
  /** Set before the first call, it passes a running watcher by. */
  isInProcess = false;
  /** When the ledger last caught up with its remote, if the last answer says that it cannot now. */
  staleSince: string | undefined;
  /** How the wrapped command ended, once it has run. A result or a problem in JSON has it as `command`. */
  commandEnding: { status: number; how: string } | undefined;
  private patience: Patience | undefined;
  private foundHome: Home | undefined;
  private obstacle: Problem | undefined;
  private readonly connection = redialing(() =>
    open(this.home, { inProcess: this.isInProcess, report: reportProgress }),
  );
  private foundGitName: string | undefined;
  private hooksTimer: NodeJS.Timeout | undefined;

  constructor(
    readonly options: GlobalOptions,
    /** The command after `--`, for those that wrap one. */
    readonly wrapped: readonly string[] = [],
  ) {}

  /** Where the command counts as having been run. */
  get cwd(): string {
    return resolve(this.options.C ?? '.');
  }

  get home(): Home {
    if (this.obstacle) throw this.obstacle;
    if (this.foundHome?.place && !isStillThere(this.foundHome.place)) {
      // The current folder has moved with it, and this makes Node ask for its name again.
      unlessThrown(() => process.chdir('.'));
      this.foundHome = findHome(this.cwd);
    }
    this.foundHome ??= findHome(this.cwd);
    return this.foundHome;
  }

  get place(): Place {
    return this.home.place ?? findPlace(this.cwd);
  }

  /** Checks out or repairs a workspace on its own branch. What stops that is thrown only if the workspace is needed. */
  async prepare(): Promise<void> {
    try {
      const own = locate(this.cwd)?.own;
      this.obstacle = undefined;
      if (!own || (own.id && !flawOf(own))) return;
      const done = await (await import('../../../watcher/branch/mend.ts')).mend(own);
      this.foundHome = undefined;
      if (done) this.warn(done);
    } catch (error) {
      this.obstacle = toProblem(error);
    }
  }

  /** The work tree that the command was run in, which need not be the workspace's. */
  private get workTree(): Repository | undefined {
    const { place } = this.home;
    return place && (visitorAt(place, realPath(this.cwd)) ?? place.repository);
  }

  /** The work tree with the caller's code. */
  get codeTree(): Repository {
    return codeTreeOf(this.place, this.workTree?.workTree);
  }

  /** The current folder as a path from the workspace's root. It may lead outside. */
  get folder(): string {
    return toWorkspacePath(this.place.root, storedPath(this.cwd));
  }

  private get gitName(): string {
    this.foundGitName ??= gitUser(readGitConfig(this.workTree?.workTree ?? this.cwd)).name;
    return this.foundGitName;
  }

  get namedActor(): string | undefined {
    return this.options.actor ?? (process.env.GRADLINE_ACTOR || undefined);
  }

  get actor(): string {
    const linkedAs = this.workTree?.linkedAs;
    return validActor(this.namedActor ?? (linkedAs ? `${this.gitName}@${linkedAs}` : this.gitName));
  }

  /** A person at the keyboard sends no heartbeats, and gets no lease. An agent or a wrapped command gets the usual. */
  get defaultLease(): 'none' | undefined {
    if (this.actor !== this.gitName || this.wrapped.length > 0) return undefined;
    // An issued token acts under its own name, whatever Git's is. A server's clone may be anyone's, such as a CI job's.
    if (issuedToken()) return undefined;
    return process.stdin.isTTY || !readAddress(this.home.stateDir).remote ? 'none' : undefined;
  }

  get claimTokens(): ClaimTokens {
    const { treeDir, repository } = this.place;
    const linkedAs = this.workTree?.linkedAs;
    const folder = linkedAs && !repository.linkedAs ? join(treeDir, 'from', linkedAs) : treeDir;
    return new ClaimTokens(folder, this.actor, (phrase) => this.warn(phrase), issuedToken());
  }

  private tellHooksSoon(): void {
    this.hooksTimer ??= setTimeout(() => this.tellHooks().catch(() => undefined), hooksPauseMs).unref();
  }

  async tellHooks(options?: { isRetry: boolean }): Promise<void> {
    clearTimeout(this.hooksTimer);
    this.hooksTimer = undefined;
    const place = this.foundHome?.place;
    if (place && existsSync(join(place.stateDir, 'hooks')))
      await (await import('./hook-runner.ts')).startHookRunner(place, options);
  }

  clientOn(transport: Transport, actor: string | undefined): Client {
    const { as: role, via = 'cli' } = this.options;
    const noting: Transport = async (request, name) => {
      const answer = await transport(request, name);
      // A refusal may have filed a request, which is an event too.
      if (isWrite(name)) this.tellHooksSoon();
      if (answer.status >= 300) return answer;
      this.staleSince = answer.staleSince;
      this.hasActed ||= isWrite(name);
      return answer;
    };
    const token = process.env.GRADLINE_TOKEN || undefined;
    return localClient(noting, this.home, { actor, role, via, token, workTree: this.workTree?.workTree });
  }

  /** For a process that lives long, while watchers come and go: each call chooses its way in afresh. */
  readonly call = async <T>(work: (client: Client) => Promise<T>): Promise<T> => {
    await this.prepare();
    const connection = redialing(() => open(this.home));
    return work(this.clientOn(connection.transport, this.actor)).finally(() => connection.close());
  };

  /** From now on and for this long, calls wait for a watcher or a server that is away. */
  outlast(forMs: number): void {
    if (wayPastSandbox(this.home)) return;
    const onAbsence = ({ message }: Problem): void => reportProgress({ event: 'waiting', message });
    this.patience = { until: Date.now() + forMs, onAbsence };
  }

  private clientAs(actor: string | undefined): Client {
    const client = this.clientOn(this.connection.transport, actor);
    return this.patience ? outlasting(client, this.patience) : client;
  }

  /** For calls that act in someone's name. */
  get client(): Client {
    return this.clientAs(this.actor);
  }

  /** For calls that only read, which need no name and so no question to Git. */
  get reader(): Client {
    return this.clientAs(undefined);
  }

  /** A message for people, made safe, whose commands work as pasted. */
  words(phrase: Phrase): string {
    return forTerminal(phrase, this.options.C);
  }

  /** A result that may be stale says since when. */
  readonly dated = <Result>(result: Result): Result =>
    this.staleSince ? { ...result, stale_since: this.staleSince } : result;

  asJson(result: unknown): string {
    return JSON.stringify(this.commandEnding ? { ...(result as object), command: this.commandEnding } : result);
  }

  /** Prints the result: as JSON, or as `forPeople` puts it, which must have made users' text safe. */
  async print(result: unknown, forPeople: () => string | Promise<string>): Promise<void> {
    const text = this.options.json ? this.asJson(this.dated(result)) : await forPeople();
    if (text !== '') process.stdout.write(`${text}\n`);
    if (this.staleSince && !this.options.json)
      this.warn(
        say`The ledger is as of ${localTime(this.staleSince)}, since it cannot catch up. ${command('status')} says why.`,
      );
  }

  warn(phrase: Phrase): void {
    process.stderr.write(`${paint('yellow', 'note:', process.stderr)} ${this.words(phrase)}\n`);
  }

  /** Says why a record's file lags behind it, if it does. */
  warnIfPending({ file_pending, file_remedy }: OutputOf<'project'>): void {
    if (file_pending && !this.options.json) this.warn(file_remedy?.parts ?? file_pending);
  }

  /** For a flag that does nothing here. Scripts may pass it, so it is not refused. */
  noteIgnored(flag: string, why: Phrase): void {
    this.warn(say`${flag} has no effect ${why}.`);
  }

  async close(): Promise<void> {
    await this.connection.close();
    if (this.hooksTimer) await this.tellHooks();
  }
}
