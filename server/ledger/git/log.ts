/** One commit of the log. */
export interface LogEntry {
  commit: string;
  parent: string | undefined;
  /** Its batch begins a whole history, which replaces all before it. */
  isStart: boolean;
  /** Undefined if it holds no batch. */
  blob: { oid: string; bytes: number } | undefined;
}

/** One batch to be written. */
export interface LogPart {
  text: string;
  isStart: boolean;
  subject: string;
}

/** A push that did not say that it landed. `isAnswered`: the remote itself said no, so it cannot land later. */
export interface PushFailure {
  words: string;
  isAnswered: boolean;
  isLate: boolean;
}

/** How long a remote gets: a read gives up soon, and a whole history may take minutes once the remote has answered. */
export type Patience = 'short' | 'usual' | 'long';

/** A ref on a remote, as a chain of batches that can only be added to. The simulation has its own. */
export interface Log {
  readonly remote: string;
  readonly ref: string;
  /** Its tip, whose history is here afterwards; undefined if there is no such ref. Throws if the remote does not say. */
  fetch(patience: Patience): Promise<string | undefined>;
  /** The commits up to `tip` that are not among those up to `known`, oldest first. */
  entries(known: string | undefined, tip: string): Promise<LogEntry[]>;
  /** Their batches, in order. */
  read(entries: readonly LogEntry[]): AsyncIterable<string>;
  /** Makes a commit here, and sends nothing. */
  write(parent: string | undefined, part: LogPart): Promise<string>;
  /** Moves the ref, provided that it is still at `expected`. */
  push(commit: string, expected: string | undefined, patience: Patience): Promise<PushFailure | undefined>;
  /** Whether the remote lets this clone as far as sending that push. */
  admits(commit: string, expected: string | undefined): Promise<boolean>;
}
