import { join } from 'node:path';
import { foldersAbove } from '../tree/paths.ts';
import {
  type HeadMove,
  type Hold,
  lastHeadMove,
  rewritingCommand,
  runningCommands,
  unfinishedOperation,
} from './activity.ts';
import { headEntries, indexEntries, sameEntry, tipOf, unmodifiedEntries } from './entries.ts';
import { checkingOut, type LeftOut, readLeftOut } from './left-out.ts';
import { type FilterTrouble, lockedAmong } from './locked.ts';
import type { GitFacts, GitWitness } from './ports.ts';
import { runGit } from './program.ts';
import { currentBranch, headSignature } from './refs.ts';
import { prefixOf, type Repository, signatureOf } from './repository.ts';
import { type RuleTexts, ruleTextsIn } from './rule-texts.ts';
import { isSquashStaged, squashMessageOf } from './squash.ts';
import { readAsCheckedOut } from './stored.ts';
import { strayingOf } from './worktrees.ts';

/** No Git command gets from its start to the files in less, so bulk writes need not look more often. */
const lookLastsMs = 5;

/** Answers questions about the real repository. */
export class RepositoryWitness implements GitWitness {
  private unmerged = { signature: '', isFound: false };
  private squash = { signature: '', isFound: false };
  private listed: { signature: string; leftOut: LeftOut } | undefined;
  private idleUntil = 0;

  constructor(
    private readonly repository: Repository,
    private readonly root: string,
    private readonly facts: GitFacts,
  ) {}

  indexSignature(): string {
    return signatureOf(join(this.repository.gitDir, 'index'));
  }

  signature(): string {
    return `${headSignature(this.repository)},${this.indexSignature()}`;
  }

  branch(): string | undefined {
    return strayingOf(this.repository) ? undefined : currentBranch(this.repository);
  }

  async hasBranch(ref: string): Promise<boolean> {
    return (await tipOf(this.root, ref)) !== undefined;
  }

  async leftOut(): Promise<LeftOut> {
    const signature = this.indexSignature();
    if (signature !== this.listed?.signature) {
      const leftOut = await readLeftOut(this.root).catch(() => undefined);
      this.listed = leftOut && { signature, leftOut };
    }
    return this.listed?.leftOut ?? { files: [], submodules: [] };
  }

  checkingOut(paths: readonly string[]): string {
    return checkingOut(this.repository, this.root, paths);
  }

  lastHeadMove(): HeadMove {
    return lastHeadMove(this.repository);
  }

  /** Spares the next look, also another process's, at an index that gradline has just made of the `former`. */
  vouchForIndex(former: string): void {
    const signature = this.indexSignature();
    this.facts.setFact('own index', signature);
    if (this.listed?.signature === former) this.listed.signature = signature;
  }

  private async waitingSquash(): Promise<string | undefined> {
    const message = signatureOf(squashMessageOf(this.repository));
    const signature = message && message + this.signature();
    if (signature !== this.squash.signature)
      this.squash = { signature, isFound: await isSquashStaged(this.repository) };
    return this.squash.isFound ? 'a squash merge waits to be committed' : undefined;
  }

  readonly isStillIdle = (): boolean => {
    if (performance.now() < this.idleUntil) return true;
    if (strayingOf(this.repository) || rewritingCommand(runningCommands(this.repository))) return false;
    this.idleUntil = performance.now() + lookLastsMs;
    return true;
  };

  async busy({ toBranch = false } = {}): Promise<Hold | undefined> {
    const straying = strayingOf(this.repository);
    if (straying) return { kind: 'straying', cause: straying };
    const signature = this.indexSignature();
    if (signature === this.facts.fact('own index')) this.unmerged = { signature, isFound: false };
    else if (signature !== this.unmerged.signature) {
      // A failing `git` is reported where it commits; it is no reason to stop guarding.
      const output = await runGit(this.repository.workTree, ['ls-files', '--unmerged']).catch(() => '');
      this.unmerged = { signature, isFound: output.length > 0 };
    }
    const squash = await this.waitingSquash();
    const running = runningCommands(this.repository);
    const command = rewritingCommand(running);
    const unfinished = unfinishedOperation(this.repository);
    if (unfinished) return unfinished;
    if (squash) return { kind: 'operation', cause: squash };
    if (this.unmerged.isFound) return { kind: 'conflict', cause: 'the index has unmerged files' };
    if (command) return { kind: 'command', cause: `git ${command} is running` };
    return toBranch && running.includes('commit')
      ? { kind: 'message', cause: 'a `git commit` seems to be waiting in an editor or a hook' }
      : undefined;
  }

  async tracked(paths: readonly string[]): Promise<Set<string>> {
    const [head, index] = await Promise.all([headEntries(this.root, paths), indexEntries(this.root, paths)]);
    return new Set(paths.filter((path) => head.has(path) && index.get(path)?.isSkipped === false));
  }

  async staged(paths: readonly string[]): Promise<string[]> {
    const [head, index] = await Promise.all([headEntries(this.root, paths), indexEntries(this.root, paths)]);
    return paths.filter((path) => !sameEntry(head.get(path), index.get(path)));
  }

  async successorsOf(path: string, since: string, paths: readonly string[]): Promise<string[]> {
    return (await import('./log.ts')).successorsOf(this.root, path, since, paths);
  }

  async delivered(paths: readonly string[]): Promise<Set<string>> {
    const unmodified = await unmodifiedEntries(this.root, paths);
    return new Set(paths.filter((path) => unmodified.has(path)));
  }

  locked(paths: readonly string[]): Promise<Map<string, FilterTrouble>> {
    return lockedAmong({ repository: this.repository, root: this.root }, paths);
  }

  async requireKeptPrivate(move: { from: string; to: string }): Promise<void> {
    const { repository, root } = this;
    if (!repository.isAbsent) await (await import('./exposure.ts')).requireKeptPrivate({ repository, root }, move);
  }

  ruleTexts(folders: readonly string[]): RuleTexts {
    const above = foldersAbove(`${prefixOf(this.repository, this.root)}_`);
    return ruleTextsIn(this.repository.workTree, [...new Set([...above, ...folders])]);
  }

  async exposedSince(earlier: RuleTexts, paths: readonly string[]): Promise<string[]> {
    const { repository, root } = this;
    return (await import('./exposure.ts')).exposedSince({ repository, root }, earlier, paths);
  }

  async stored(path: string): Promise<Buffer[]> {
    const [index, head] = await Promise.all([indexEntries(this.root, [path]), headEntries(this.root, [path])]);
    const oids = new Set([index.get(path)?.oid, head.get(path)?.oid].filter((oid) => oid !== undefined));
    return Promise.all([...oids].map((oid) => readAsCheckedOut(this.repository, this.root, path, oid)));
  }

  async knows(path: string, text: Buffer): Promise<boolean> {
    const args = ['-c', 'core.safecrlf=false', 'hash-object', '--stdin', `--path=${path}`];
    const oid = await runGit(this.root, args, { input: text });
    // A partial clone would ask its remote for a blob that it lacks. Listing objects does not.
    const listing = ['rev-list', '--objects', '--missing=allow-any', '--ignore-missing', '--stdin'];
    return (await runGit(this.root, listing, { input: oid })).length > 0;
  }
}
