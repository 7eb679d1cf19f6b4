import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import type { OutputOf } from '../../../schemas/api/calls.ts';
import type { Client, Transport } from '../../../schemas/api/client.ts';
import { actorSchema, type Role, type Via } from '../../../schemas/model/caller.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import { command, type Phrase, say } from '../../../schemas/model/remedy.ts';
import { gitUser } from '../../../watcher/git/identity.ts';
import { readGitConfig } from '../../../watcher/git/program.ts';
import { findHome, findPlace, type Home, type Place } from '../../../watcher/place/place.ts';
import { toWorkspacePath } from '../../../watcher/tree/paths.ts';
import { tokenPrefix } from '../../ledger/tokens.ts';
import { type Connection, localClient, open } from '../../runtime/open.ts';
import { ClaimTokens } from './claim-tokens.ts';
import { forTerminal, localTime, paint, reportProgress } from './terminal.ts';

export interface GlobalOptions {
  C?: string;
  json?: boolean;
  actor?: string;
  as?: Role;
  /** The door that the calls count as coming through; by default the CLI. */
  via?: Via;
}

/** One run of the CLI: who calls, from where, and how the answer is to be printed. */
export class Invocation {
  exitStatus = 0;
  /** Set before the first call, it passes a running watcher by. */
  isInProcess = false;
  /** When the ledger last caught up with its remote, if the last answer says that it cannot now. */
  staleSince: string | undefined;
  private foundHome: Home | undefined;
  private connection: Promise<Connection> | undefined;
  private foundGitName: string | undefined;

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
    this.foundHome ??= findHome(this.cwd);
    return this.foundHome;
  }

  get place(): Place {
    return this.home.place ?? findPlace(this.cwd);
  }

  /** The current folder as a path from the workspace's root. */
  get folder(): string {
    return toWorkspacePath(this.place.root, realpathSync.native(this.cwd));
  }

  private get gitName(): string {
    this.foundGitName ??= gitUser(readGitConfig(this.home.place?.root ?? this.cwd)).name;
    return this.foundGitName;
  }

  get namedActor(): string | undefined {
    return this.options.actor ?? (process.env.GRADLINE_ACTOR || undefined);
  }

  get actor(): string {
    const linkedAs = this.home.place?.repository.linkedAs;

    const actor = actorSchema.safeParse(this.namedActor ?? (linkedAs ? `${this.gitName}@${linkedAs}` : this.gitName));
    if (actor.success) return actor.data;
    throw new Problem(
      'bad_request',
      'The actor is not a name of 1 to 200 characters on one line.',
      'Correct --actor or GRADLINE_ACTOR.',
    );
  }

  /** A person at the keyboard sends no heartbeats, and gets no lease. An agent or a wrapped command gets the usual. */
  get defaultLease(): 'none' | undefined {
    // An issued token acts under its own name, whatever Git's is.
    const isPerson = this.actor === this.gitName && !process.env.GRADLINE_TOKEN?.startsWith(tokenPrefix);
    return isPerson && this.wrapped.length === 0 ? 'none' : undefined;
  }

  get claimTokens(): ClaimTokens {
    return new ClaimTokens(this.place.treeDir, this.actor);
  }

  private clientOn(transport: Transport, actor: string | undefined): Client {
    const { as: role, via = 'cli' } = this.options;
    const noting: Transport = async (request) => {
      const answer = await transport(request);
      if (answer.status < 300) this.staleSince = answer.staleSince;
      return answer;
    };
    return localClient(noting, this.home, { actor, role, via, token: process.env.GRADLINE_TOKEN || undefined });
  }

  /** For a process that lives long, while watchers come and go: each call chooses its way in afresh. */
  readonly call = async <T>(work: (client: Client) => Promise<T>): Promise<T> => {
    const connection = await open(this.home);
    return work(this.clientOn(connection.transport, this.actor)).finally(() => connection.close());
  };

  /** Connects on first use, and again after `close`. */
  private readonly transport: Transport = async (request) => {
    this.connection ??= open(this.home, { inProcess: this.isInProcess, report: reportProgress });
    return (await this.connection).transport(request);
  };

  /** For calls that act in someone's name. */
  get client(): Client {
    return this.clientOn(this.transport, this.actor);
  }

  /** For calls that only read, which need no name and so no question to Git. */
  get reader(): Client {
    return this.clientOn(this.transport, undefined);
  }

  /** A message for people, made safe, whose commands work as pasted. */
  words(phrase: Phrase): string {
    return forTerminal(phrase, this.options.C);
  }

  /** A result that may be stale says since when. */
  readonly dated = <Result>(result: Result): Result =>
    this.staleSince ? { ...result, stale_since: this.staleSince } : result;

  /** Prints the result: as JSON, or as `forPeople` puts it, which must have made users' text safe. */
  async print(result: unknown, forPeople: () => string | Promise<string>): Promise<void> {
    const text = this.options.json ? JSON.stringify(this.dated(result)) : await forPeople();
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

  async close(): Promise<void> {
    const closing = this.connection;
    this.connection = undefined;
    await (await closing?.catch(() => undefined))?.close();
  }
}
