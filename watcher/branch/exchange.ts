// What `sync` does for a workspace on its own branch: fetch, merge and push. No lock is held across the network.

import { setTimeout as delay } from 'node:timers/promises';
import type { BranchExchange } from '../../schemas/api/workspace-calls.ts';
import type { HomeState } from '../../schemas/model/home.ts';
import { type Fault, faultOf } from '../../schemas/model/notice.ts';
import { asProblem, Problem } from '../../schemas/model/problem.ts';
import { command, type Phrase, say } from '../../schemas/model/remedy.ts';
import { listOf, shellWord } from '../../schemas/model/text.ts';
import { wayOutOf } from '../git/activity.ts';
import { tipOf } from '../git/entries.ts';
import { readGitConfig } from '../git/program.ts';
import { GitRemote, remotesOf, wordsOf } from '../git/remote.ts';
import { readAsCheckedOut } from '../git/stored.ts';
import type { Loop } from '../loop/loop.ts';
import type { DiskParts } from '../loop/open.ts';
import { readAddress } from '../place/address.ts';
import { branchGit, branchRef, mergeBase, trackingRef } from './git.ts';
import { mergeCommits } from './merge.ts';

/** How long a push is tried again while other clones keep getting there first. */
const racePatienceMs = 60_000;
const firstPauseMs = 50;
const maxPauseMs = 2000;
const maxNamedFiles = 5;

export interface Exchanging {
  name: string;
  keepsBoth: boolean;
  /** Guards and commits every file. It is called under the lock. */
  pass(): Promise<void>;
}

export interface Exchanged {
  outcome: BranchExchange;
  /** Why the branch is not in step, if it is not. */
  fault: Fault | undefined;
}

/** One `sync` of the branch. */
class Exchange {
  private readonly root: string;
  private readonly ref: string;
  private readonly outcome: BranchExchange;

  constructor(
    private readonly loop: Loop<DiskParts>,
    private readonly asked: Exchanging,
  ) {
    this.root = loop.parts.place.root;
    this.ref = branchRef(asked.name);
    const upstream = readGitConfig(this.root).get(`branch.${asked.name}.remote`);
    // A clone may know the ledger's remote by another name than the setting does.
    const ledger = readAddress(loop.parts.place.stateDir).git ?? loop.parts.config.current().settings.ledger;
    const remote = ledger?.remote ?? upstream ?? 'origin';
    this.outcome = { name: asked.name, remote, received: false, sent: false };
  }

  private get remote(): GitRemote {
    const { remote } = this.outcome;
    if (remotesOf(this.root).includes(remote)) return new GitRemote(this.root, remote);
    const hint = `Add it with \`git remote add ${shellWord(remote)} URL\`.`;
    throw new Problem('unavailable', `This clone has no remote named ${remote}.`, hint);
  }

  private get tracking(): string {
    return trackingRef(this.outcome.remote, this.asked.name);
  }

  private async fetch(): Promise<string | undefined> {
    return (await this.remote.fetch(this.ref, this.tracking)) ? tipOf(this.root, this.tracking) : undefined;
  }

  /** The branch's tip, provided that it may be moved now. */
  private async ownTip(): Promise<string> {
    const { witness } = this.loop.parts;
    const hold = await witness.busy({ toBranch: true });
    if (hold) throw new Problem('unavailable', `In ${this.root}, ${hold.cause}.`, wayOutOf(hold));
    const tip = witness.branch() === this.ref ? await tipOf(this.root, this.ref) : undefined;
    if (tip) return tip;
    const hint = `Run \`git -C ${shellWord(this.root)} switch ${this.asked.name}\`.`;
    throw new Problem('unavailable', `${this.root} has a detached HEAD.`, hint);
  }

  /** Git changes nothing if that would overwrite text which is not committed. */
  private async advance(commit: string): Promise<void> {
    const careful = ['--ff-only', '--no-autostash', '--no-overwrite-ignore', '--no-verify-signatures', '--quiet'];
    const args = ['-c', `branch.${this.asked.name}.mergeOptions=`, 'merge', ...careful, commit];
    const failure = await branchGit(this.root, args).catch(asProblem);
    if (failure instanceof Problem) {
      const cause = failure.message.replace(/ Please (commit|move) .*/, '');
      throw new Problem('conflict', cause, 'Deal with the notice of each such file, or commit it yourself.');
    }
    this.outcome.received = true;
  }

  private async merge(theirs: string): Promise<void> {
    const { root, asked, outcome } = this;
    const { place, config, writer, state, journal } = this.loop.parts;
    const ours = await this.ownTip();
    const base = await mergeBase(root, ours, theirs);
    const theirName = `${outcome.remote}/${asked.name}`;
    if (base === theirs) return;
    if (base === ours) return this.advance(theirs);
    if (!base)
      throw new Problem(
        'conflict',
        `${theirName} shares no history with it, so that is another workspace.`,
        'To use that one, clone the repository afresh, and copy your notes into its workspace.',
      );
    const merging = { ...place, scope: config.scope(), commits: { base, ours, theirs }, keepsBoth: asked.keepsBoth };
    const { tree, conflicts } = await mergeCommits(merging);
    if (conflicts.size > 0 && !asked.keepsBoth) {
      const paths = [...conflicts.keys()];
      const rest = paths.length - maxNamedFiles;
      const named = listOf([...paths.slice(0, maxNamedFiles), ...(rest > 0 ? [`${rest} more`] : [])], 'and');
      throw new Problem(
        'conflict',
        `The same lines of ${named} were changed here and in ${theirName}.`,
        say`Keep both versions with ${command('sync', '--keep-both')}, and edit them afterwards. Or take theirs for those lines, which \`git -C ${shellWord(root)} diff ${shellWord(theirName)}\` shows.`,
        { entries: paths },
      );
    }
    const message = `Merge ${theirName}`;
    const commit = await branchGit(root, [
      'commit-tree',
      '--no-gpg-sign',
      '-p',
      ours,
      '-p',
      theirs,
      '-m',
      message,
      tree,
    ]);
    await this.advance(commit);
    for (const [path, entry] of conflicts) {
      if (!entry?.mode.startsWith('100')) continue;
      const keptAt = writer.keepAside(path, await readAsCheckedOut(place.repository, root, path, entry.oid));
      const cause = `It could not be merged, and is as ${theirName} has it. Your version`;
      journal.rescues.add(state.notices, { path, keptAt, cause });
    }
  }

  /** Takes in what the remote has, and returns the commit to push. */
  private async takeIn(theirs: string | undefined): Promise<string> {
    const { loop, asked, root } = this;
    // A clone that is merely behind catches up first, and so makes no commits of its own for what it was about to get.
    // Not so if it has just renamed a file, since Git would bring the old name back.
    const ours = await tipOf(root, this.ref);
    const isBehind = theirs && ours && ours !== theirs && (await mergeBase(root, ours, theirs)) === ours;
    if (isBehind && !(await branchGit(root, ['ls-files', '--deleted']))) await this.merge(theirs).catch(asProblem);
    await asked.pass();
    if (loop.commits.isHolding) throw new Problem('conflict', 'Its commits are on hold.', command('status'));
    const before = await this.ownTip();
    if (theirs) await this.merge(theirs);
    if ((await this.ownTip()) !== before) await asked.pass();
    return this.ownTip();
  }

  private async exchange(): Promise<void> {
    const { loop, ref, outcome } = this;
    const deadline = Date.now() + racePatienceMs;
    let theirs = await this.fetch();
    for (let pauseMs = firstPauseMs; ; pauseMs = Math.min(2 * pauseMs, maxPauseMs)) {
      const expected = theirs;
      const ours = await loop.exclusively(() => this.takeIn(expected));
      if (ours === expected) return;
      // It descends from what is expected there, so the push is a fast-forward or nothing.
      const ending = await this.remote.push(ours, ref, expected);
      if (ending.isLate) throw this.remote.away(ending);
      if (ending.status !== 0) await delay(pauseMs * Math.random());
      theirs = ending.status === 0 ? ours : await this.fetch();
      outcome.sent = theirs === ours;
      if (outcome.sent) return this.track(ours);
      const said = wordsOf({ words: `${ending.words} ${/^!.*\t(.*)$/m.exec(String(ending.output))?.[1] ?? ''}` });
      if (theirs === expected)
        throw new Problem(
          'git_failed',
          `${outcome.remote} refused it: ${said}.`,
          'Ask for the right to push that branch.',
        );
      if (Date.now() > deadline) throw new Problem('unavailable', 'Other clones keep pushing first.', command('sync'));
    }
  }

  /** So that plain Git in the workspace's folder knows where the branch stands. */
  private async track(tip: string): Promise<void> {
    const { root, asked } = this;
    await branchGit(root, ['update-ref', this.tracking, tip]);
    if (readGitConfig(root).has(`branch.${asked.name}.remote`)) return;
    await branchGit(root, ['config', `branch.${asked.name}.merge`, this.ref]);
    await branchGit(root, ['config', `branch.${asked.name}.remote`, this.outcome.remote]);
  }

  /** `away` is why the ledger's remote could not be used a moment ago, which is not waited for twice. */
  async run(away: Problem | undefined): Promise<Exchanged> {
    const { outcome } = this;
    const failure = away ?? (await this.exchange().catch(asProblem));
    if (!(failure instanceof Problem)) return { outcome, fault: undefined };
    const cause: Phrase = away ? 'It waits for the ledger.' : failure.sentence;
    const message = say`The branch ${outcome.name} is not in step with ${outcome.remote}; your text is safe here. ${cause}`;
    const kind = failure.subject.entries ? 'branch_conflict' : 'branch_not_synced';
    return { outcome, fault: faultOf(kind, message, { about: failure.code }) };
  }
}

export function exchange(loop: Loop<DiskParts>, asked: Exchanging, { problem }: HomeState): Promise<Exchanged> {
  return new Exchange(loop, asked).run(problem ? Problem.fromJson(problem) : undefined);
}
