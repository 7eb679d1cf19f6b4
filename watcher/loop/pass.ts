import { configFileName } from '../../schemas/model/config.ts';
import { faultOf } from '../../schemas/model/notice.ts';
import { asProblem } from '../../schemas/model/problem.ts';
import { command, say } from '../../schemas/model/remedy.ts';
import { countOf } from '../../schemas/model/text.ts';
import type { Commits } from '../commit/commits.ts';
import { stepMs } from '../git/activity.ts';
import { beginRound, guard, type Mode } from '../guard/guard.ts';
import { holdsForLapsedRules } from '../guard/lapsed-rules.ts';
import { noteLeftOut } from '../guard/left-out.ts';
import type { Round } from '../guard/round.ts';
import { answerTrailers } from '../guard/trailers.ts';
import { noteTwins } from '../guard/twins.ts';
import { noteUnseenFolders } from '../guard/unseen-folders.ts';
import { Wait } from '../system/clock.ts';
import { isGitRuleFile } from '../tree/paths.ts';
import type { LoopParts } from './parts.ts';

/** An editor's `git status` takes index.lock for a moment, and a pull is soon over. Neither is a reason for `sync` to give up. */
const gitPatienceMs = stepMs + 200;

/** What passes know of Git from one to the next. */
export interface GitSighting {
  /** HEAD and the index, as the last pass over every file found them or gradline's own commit left them. */
  signature: string | undefined;
  /** Git's rules of what is ignored and filtered, likewise. */
  rules?: string;
  /** The catalog has yet to catch up with what Git brought. Left dirty, it would block the next switch or merge. */
  isFollowed: boolean;
}

interface Pass extends LoopParts {
  mode: Mode;
  commits: Commits;
  git: GitSighting;
  round: Round;
  /** The files and folders to look at. */
  paths: Set<string>;
}

type Step = (pass: Pass) => void | Promise<void>;

/** Whoever moves HEAD or the index may have changed any file, and which of them Git has. */
function followGit({ witness, git, paths, commits }: Pass): void {
  const signature = witness.signature();
  if (signature === git.signature) return;
  Object.assign(git, { signature, isFollowed: true });
  paths.add('');
  commits.addAll();
}

/** Any file may have become private, or stopped being, and a filter may have been set up. */
function followGitRules({ tree, git, paths, commits, state }: Pass): void {
  const rules = tree.rulesSignature();
  if (rules === git.rules && ![...paths].some(isGitRuleFile)) return;
  git.rules = rules;
  paths.add('');
  commits.addAll();
  for (const { path, kind } of state.notices.from('file'))
    if (kind === 'filter_failed') state.files.update(path, { isPending: 1 });
}

/** New settings or rules can make any file another thing. */
function followScope({ state, round, paths }: Pass): void {
  const { settings, rules } = round.view.scope;
  const scope = JSON.stringify([settings, rules]);
  if (state.fact('scope') === scope) return;
  state.files.distrustAll();
  state.setFact('scope', scope);
  paths.add('');
}

async function outwaitGit(pass: Pass): Promise<void> {
  const wait = new Wait(pass, gitPatienceMs);
  let hold = await pass.witness.busy();
  while ((hold?.kind === 'lock' || hold?.kind === 'command') && (await wait.until(pass.clock.now() + 20, hold.cause)))
    hold = await pass.witness.busy();
}

async function observe({ tree, round, paths }: Pass): Promise<void> {
  round.isFull = paths.has('');
  // A rule can begin with no event, or before its event has come.
  tree.forgetIgnoreRules();
  await round.observer.scan([...paths].sort());
}

async function guardFiles({ round, mode, commits, indexing }: Pass): Promise<void> {
  const wasHolding = commits.isHolding;
  const haveFilesVanished = await guard(round, mode);
  commits.isHolding = (await holdsForLapsedRules(round, haveFilesVanished)) || haveFilesVanished;
  const { changed } = round.observer;
  if (mode.is === 'sync' || commits.isHolding !== wasHolding || changed.has(configFileName)) commits.addAll();
  commits.add([...changed, ...round.released]);
  commits.reviewSpared();
  commits.add(round.written, { isProjected: true, isUrgent: true });
  indexing.mark(changed);
}

/** Keeps true the notices that are about no one file. */
async function reviewNotices({ mode, round, config, state, journal, writer }: Pass): Promise<void> {
  const { notices } = state;
  config.review();
  // Whoever restores a local ledger knows it. The clones of a shared one have to be told, until the next `sync`.
  const seq = Number(state.fact('rewound') ?? 0);
  if (seq > 1 && round.home?.home !== 'local') {
    const message = say`The ledger has gone back, as after a restore or a repair: it no longer has event ${seq}. Files that show lost revisions are left as they are. ${command('sync')} lists them, and clears this notice.`;
    notices.setGeneral('rewind', faultOf('ledger_rewound', message, { about: String(seq) }));
  } else if (mode.is === 'sync') notices.setGeneral('rewind', undefined);
  if (seq > 0) state.setFact('rewound', '0');
  noteTwins(round);
  if (!round.isFull) return;
  await noteUnseenFolders(round);
  await noteLeftOut(round);
  writer.sweep();
  journal.rescues.review(notices, (keptAt) => writer.stillKeeps(keptAt));
}

async function updateCatalog({ mode, round, config, commits, indexing, git, writer, report }: Pass): Promise<void> {
  if (commits.isHolding || !config.isKnown) return;
  await indexing.update(round.view.scope, round.isFull);
  const written = await indexing.writeCatalog(round, async (edited) => {
    for (const path of await commits.keep(edited, mode.is === 'sync')) {
      const keptAt = writer.keepAside(path, edited.get(path) ?? Buffer.alloc(0));
      report({ event: 'catalog', path, message: `what it held is kept as ${keptAt}` });
    }
  });
  const others = written.length > 1 ? `, with ${countOf(written.length - 1, 'other file')}` : '';
  for (const path of written.slice(-1)) report({ event: 'catalog', path, message: `regenerated${others}` });
  commits.add(written, { isProjected: true, isUrgent: git.isFollowed });
  git.isFollowed &&= round.dueAt !== undefined;
}

/** Last, so that no save waits for Git's history, and a trailer may name a draft that has just graduated. */
async function followTrailers(pass: Pass): Promise<void> {
  const { hash } = pass.state.mirror.position;
  await answerTrailers(pass.round, pass.mode.is === 'sync');
  if (pass.state.mirror.position.hash === hash) return;
  await guardFiles(pass);
  await updateCatalog(pass);
}

const whole = [followGit, followGitRules, followScope, observe, guardFiles, reviewNotices, updateCatalog];
const steps: Record<Mode['is'], Step[]> = {
  narrow: [observe, guardFiles, reviewNotices],
  routine: [...whole, followTrailers],
  change: whole,
  sync: [outwaitGit, ...whole, followTrailers],
};

/** Takes what has changed through the guard and the index, and queues it for Git. Needs the work tree's lock. */
export async function runPass(parts: LoopParts, commits: Commits, git: GitSighting, mode: Mode): Promise<Round> {
  const { config, scribe, indexing, pulse } = parts;
  const paths = new Set(mode.is === 'sync' ? [''] : mode.paths);
  // A failure here is reported by the next commit, which tries again.
  await scribe.recover().catch(asProblem);
  if (paths.has(configFileName)) config.forget();
  const { hash } = parts.state.mirror.position;
  const round = await beginRound(parts, () => config.scope(), {
    settleMs: mode.is === 'sync' ? 0 : config.current().settleMs,
    sparesDelivered: (mode.is === 'routine' || mode.is === 'narrow') && !commits.branch,
    commanded: mode.is === 'narrow' ? mode.commanded : undefined,
  });
  const wasBehind = indexing.isBehind();
  for (const step of steps[mode.is]) await step({ ...parts, mode, commits, git, round, paths });
  parts.writer.sync();
  commits.noteHold(round.gitBusy, mode.is === 'sync');
  if (wasBehind || round.observer.changed.size > 0 || hash !== parts.state.mirror.position.hash) pulse.beat();
  return round;
}
