import type { HeadMove, Hold } from './activity.ts';
import type { CommitResult, Offer } from './committer.ts';
import type { LeftOut } from './left-out.ts';
import type { FilterTrouble } from './locked.ts';
import type { RuleTexts } from './rule-texts.ts';
import type { Trailer } from './trailers.ts';

/** What the guard and the loop ask of Git. */
export interface GitWitness {
  /** Why files must not be written now. With `toBranch`, a commit of the user's that is under way is in the way too. */
  busy(options?: { toBranch?: boolean }): Promise<Hold | undefined>;
  /** Asked in the instant before a write. A file that changes just as `git pull` has stashed leaves its rebase stuck. */
  isStillIdle: () => boolean;
  /** Changes whenever Git's index does. */
  indexSignature(): string;
  /** Changes whenever HEAD or the index does. */
  signature(): string;
  /** The full name of the branch that is checked out; undefined on a detached HEAD. */
  branch(): string | undefined;
  hasBranch(ref: string): Promise<boolean>;
  lastHeadMove(): HeadMove;
  leftOut(): Promise<LeftOut>;
  /** The command that puts files on disk which Git has left out. */
  checkingOut(paths: readonly string[]): string;
  /** Those that both HEAD and the index hold, and that Git expects on disk. */
  tracked(paths: readonly string[]): Promise<Set<string>>;
  /** Those of which the index holds another version than HEAD. */
  staged(paths: readonly string[]): Promise<string[]>;
  /** Those of some tracked files that came with or after the commit which, since that time, has deleted this one. */
  successorsOf(path: string, since: string, paths: readonly string[]): Promise<string[]>;
  /** Those that are on disk just as the index has them, so that Git may have put them there. */
  delivered(paths: readonly string[]): Promise<Set<string>>;
  /** Those that this clone cannot take through their filter. */
  locked(paths: readonly string[]): Promise<Map<string, FilterTrouble>>;
  /** Throws if a move would take a file out from under the rule that keeps it private. */
  requireKeptPrivate(move: { from: string; to: string }): Promise<void>;
  /** The ignore rules and attributes at the workspace's root, above it, and in these folders of the work tree. Runs no program. */
  ruleTexts(folders: readonly string[]): RuleTexts;
  /** Those that such rules of an earlier time kept private, and that a commit would now make public. */
  exposedSince(earlier: RuleTexts, paths: readonly string[]): Promise<string[]>;
  /** What the index and HEAD hold at this path. */
  stored(path: string): Promise<Buffer[]>;
  /** Whether the repository has the blob that this text would be at this path. */
  knows(path: string, text: Buffer): Promise<boolean>;
}

/** Where the default branch stood. */
export interface BranchMark {
  tips: string[];
  /** The refs that decide that, and what their files looked like. */
  refs: string[];
  signature: string;
}

/** What the guard asks about the default branch. */
export interface GitHistory {
  /** Runs no program. */
  hasMoved(mark: BranchMark): boolean;
  /** Those of the commits that have reached it since a mark, oldest first; with no mark, of its recent history. */
  trailersSince(
    mark: BranchMark | undefined,
    remote: string | undefined,
  ): Promise<{ trailers: Trailer[]; mark: BranchMark }>;
}

/** What writes to the repository. */
export interface GitScribe {
  /** Finishes or undoes a commit that a crash interrupted. */
  recover(): Promise<void>;
  /** To this branch, or with none to the snapshot ref. */
  commit(branch: string | undefined, offer: Offer): Promise<CommitResult>;
  close(): Promise<void>;
}

/** What is remembered about the repository between processes. */
export interface GitFacts {
  fact(name: 'own index' | 'loose'): string | undefined;
  setFact(name: 'own index' | 'loose', value: string): unknown;
}
