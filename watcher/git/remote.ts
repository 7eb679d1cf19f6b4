import { Problem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { oneLine, shellWord } from '../../schemas/model/text.ts';
import { type GitEnding, readGitConfig, tryGit, withSettings } from './program.ts';
import { refPatience } from './refs.ts';
import { findRepository } from './repository.ts';
import { cloneFolder } from './worktrees.ts';

/** How long one exchange with a remote may take, unless its caller says otherwise. */
export const remoteTimeoutMs = 20_000;

/** Stored credentials are used, and nobody is asked for any: there may be no one to ask. */
const unprompted = { GIT_ASKPASS: '', SSH_ASKPASS_REQUIRE: 'never', GCM_INTERACTIVE: 'never' };

/** The names of a clone's remotes. */
export function remotesOf(root: string): string[] {
  return [...readGitConfig(root).keys()].flatMap((name) => /^remote\.(.+)\.url$/.exec(name)?.[1] ?? []);
}

/** What Git said, on one line, without its general advice and without the credentials that a URL may hold. */
export function wordsOf({ words }: Pick<GitEnding, 'words'>): string {
  const said = words.replace(/^hint:.*$/gm, '').replace(/(?<=\/\/)[^\s/@]*@/g, '');
  return oneLine(said, 500).replace(/\.$/, '') || 'Git gave no reason';
}

/** One remote of a clone, reached with the user's own settings and credentials. */
export class GitRemote {
  constructor(
    private readonly root: string,
    /** It must be among `remotesOf`, or Git takes it for a path. */
    readonly name: string,
  ) {}

  private run(verb: string, options: string[], refs: string[], timeoutMs: number): Promise<GitEnding> {
    const settings = ['credential.interactive=false', `remote.${this.name}.mirror=false`, 'maintenance.auto=false'];
    const args = [...withSettings(...settings, ...refPatience), verb, ...options, '--', this.name, ...refs];
    const { ownBranch, commonDir = '' } = findRepository(this.root) ?? {};
    return tryGit(ownBranch ? cloneFolder({ root: this.root, commonDir }) : this.root, args, {
      env: unprompted,
      timeoutMs,
    });
  }

  /** Whether pushes may go to another repository than fetches come from. Often it is the same one, under another URL. */
  get mayPushElsewhere(): boolean {
    const names = [...readGitConfig(this.root).keys()];
    return names.some((name) => name === `remote.${this.name}.pushurl` || /^url\..*\.pushinsteadof$/s.test(name));
  }

  /** Why an exchange got no answer. */
  away(ending: GitEnding, timeoutMs = remoteTimeoutMs): Problem {
    const cause = ending.isLate ? `did not answer in ${timeoutMs / 1000} s` : `cannot be reached: ${wordsOf(ending)}`;
    return new Problem(
      'unavailable',
      `The remote ${this.name} ${cause}.`,
      say`When \`git ls-remote ${shellWord(this.name)}\` works without asking for a password, run ${command('sync')}.`,
    );
  }

  /** Throws `unavailable` if it does not say. */
  async has(ref: string, timeoutMs = remoteTimeoutMs): Promise<boolean> {
    const ending = await this.run('ls-remote', [], [ref], timeoutMs);
    if (ending.status !== 0) throw this.away(ending, timeoutMs);
    return ending.output.includes(`\t${ref}\n`);
  }

  /** Fetches one ref to a local name, and touches no other, nor FETCH_HEAD. False if the remote has no such ref. */
  async fetch(ref: string, into: string, timeoutMs = remoteTimeoutMs): Promise<boolean> {
    const alone = ['--no-write-fetch-head', '--no-tags', '--no-prune', '--no-recurse-submodules', '--refmap='];
    const ending = await this.run('fetch', ['--quiet', '--no-filter', ...alone], [`+${ref}:${into}`], timeoutMs);
    if (ending.status === 0) return true;
    // Git's words differ by version and language, so the remote is asked whether that is the reason.
    if (ending.isLate || (await this.has(ref, timeoutMs))) throw this.away(ending, timeoutMs);
    return false;
  }

  /**
   * Moves a ref to a commit, provided that it is at `expected`, or with none that it does not exist. A plain push would
   * also succeed on a ref that was rewound or deleted. No hook of the clone runs, and nothing else is sent.
   */
  push(
    commit: string,
    ref: string,
    expected: string | undefined,
    timeoutMs = remoteTimeoutMs,
    more: string[] = [],
  ): Promise<GitEnding> {
    const alone = ['--no-verify', '--no-follow-tags', '--no-signed', '--recurse-submodules=no'];
    const options = ['--porcelain', `--force-with-lease=${ref}:${expected ?? ''}`, ...alone, ...more];
    return this.run('push', options, [`${commit}:${ref}`], timeoutMs);
  }
}
