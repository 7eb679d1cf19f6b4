/** What the guard needs to know from Git. */
export interface GitWitness {
  /** Why files must not be written now, if Git is in the middle of something. */
  busy(): Promise<string | undefined>;
  /** Asked in the instant before a write. A file that changes just as `git pull` has stashed leaves its rebase stuck. */
  isStillIdle?: () => boolean;
  /** Changes whenever Git's index does. */
  indexSignature(): string;
  /** Those that both HEAD and the index hold, and that Git expects on disk. */
  tracked(paths: readonly string[]): Promise<Set<string>>;
  /** Those that are on disk just as the index has them, so that Git may have put them there. */
  delivered(paths: readonly string[]): Promise<Set<string>>;
  /** What the index and HEAD hold at this path. */
  stored(path: string): Promise<Buffer[]>;
}

/** What is remembered about the repository between processes. */
export interface GitFacts {
  fact(name: 'own index' | 'loose'): string | undefined;
  setFact(name: 'own index' | 'loose', value: string): unknown;
}
