// Looks at what the ledger cannot: whether a record's boxes are ticked, and whether its checks pass.

import { resolve } from 'node:path';
import type { LedgerClient } from '../../schemas/api/client.ts';
import type { Command, CommandOf } from '../../schemas/api/command.ts';
import { typesOf } from '../../schemas/builtin/registry.ts';
import type { GateFinding, Gates } from '../../schemas/model/inputs.ts';
import { asRefusal, Problem } from '../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';
import { isReleased } from '../../schemas/model/record.ts';
import { asMaintainer, command, say } from '../../schemas/model/remedy.ts';
import { oneLine, own, quoted } from '../../schemas/model/text.ts';
import type { Check, Rules, Terms } from '../../schemas/model/type.ts';
import { needsFindings } from '../../schemas/rules/terms.ts';
import { closedBlock } from '../formats/block.ts';
import { tryGit } from '../git/program.ts';
import { checkboxesOf } from '../markdown/checkboxes.ts';
import { codeFolderOf } from '../place/caller.ts';
import type { Place } from '../place/place.ts';
import { isTrusted } from '../place/trust.ts';
import { textIn } from '../system/encoding.ts';
import { lastLines, neutralEnvironment, runShell } from '../system/shell.ts';
import { isMarkdown } from '../tree/paths.ts';
import type { Seen } from './plan/verdict.ts';
import type { View } from './plan/view.ts';

export type Operating = CommandOf<'operate' | 'request'>;

/** What an operation is asked of. `file` is the one whose text counts; it has no `text` if it cannot be read. */
export interface Candidate {
  record: LedgerRecord;
  rules: Rules;
  file: { path: string; text: string | undefined };
}

const passed: GateFinding = { passed: true, output: '' };
const failed = (output: string): GateFinding => ({ passed: false, output });

/** The terms of those of a command's operations that need findings. */
export function gatedTerms(asked: Operating, { record, rules }: Omit<Candidate, 'file'>): Terms[] {
  const type = isReleased(record) ? undefined : typesOf(rules).get(record.type);
  const steps = asked.kind === 'operate' ? [asked] : asked.steps;
  return steps.flatMap(({ op }) => type?.termsOf(op) ?? []).filter(needsFindings);
}

/** What a file asks of its record, if that has a gate. */
export function gatedIn(
  asked: Command,
  { path, bytes }: Pick<Seen, 'path' | 'bytes'>,
  { mirror, scope }: View,
): [Operating, Candidate] | undefined {
  if (asked.kind !== 'operate' && asked.kind !== 'request') return undefined;
  const [record, rules] = [mirror.record(asked.id), scope.rules];
  if (!record || gatedTerms(asked, { record, rules }).length === 0) return undefined;
  return [asked, { record, rules, file: { path, text: bytes && textIn(bytes) } }];
}

export function boxesIn({ path, text }: Candidate['file']): GateFinding {
  if (text === undefined)
    return failed(`${oneLine(path, 1000)} cannot be read here, and may not have been pulled yet.`);
  const open = isMarkdown(path)
    ? checkboxesOf(text, closedBlock(text)?.bodyStart ?? 0).filter(({ checked }) => !checked)
    : [];
  const [first] = open;
  const more = open.length > 1 ? `, nor ${open.length > 2 ? 'are' : 'is'} ${open.length - 1} more` : '';
  return first ? failed(`${oneLine(path, 1000)}:${first.line}: ${quoted(first.text)} is not${more}.`) : passed;
}

/** The findings with no check run: each is said to have come out as `outcome`. */
export function withoutRunning(asked: Operating, candidate: Candidate, outcome = passed): Gates | undefined {
  const terms = gatedTerms(asked, candidate);
  if (terms.length === 0) return undefined;
  const ticked =
    terms.some(({ needs }) => needs?.includes('ticked')) && candidate.record.path ? boxesIn(candidate.file) : undefined;
  return {
    ticked,
    checks: Object.fromEntries(terms.flatMap(({ checks = [] }) => checks).map((name) => [name, outcome])),
  };
}

export interface Site {
  place: Place;
  /** In the name of whoever asks. */
  ledger: LedgerClient;
  workTree?: string;
  /** The commit that asks. Nothing is judged, and none of its code is run, until it is checked out here. */
  commit?: string;
  signal?: AbortSignal;
}

/** What a check is told of the record whose gate it is. */
export const subjectEnv = (id: string, file: string): NodeJS.ProcessEnv => ({
  GRADLINE_RECORD: id,
  GRADLINE_FILE: file,
});

/** Throws for one that may not be run on this machine. */
export function checkNamed(name: string, { checks = {} }: Rules, { stateDir }: Place): Check {
  const check = own(checks, name);
  if (check && isTrusted(stateDir, check)) return check;
  const detail = `The check ${name} was not run, since it ${check ? 'came from another clone' : 'is not in force yet'}.`;
  throw new Problem(
    'checks_failed',
    detail,
    say`If gradline.yaml has it and you trust it, run ${asMaintainer(command('rules', 'apply'))}.`,
  );
}

async function requireCheckedOut(commit: string, cwd: string): Promise<void> {
  if ((await tryGit(cwd, ['merge-base', '--is-ancestor', commit, 'HEAD'])).status === 0) return;
  const detail = `Commit ${commit.slice(0, 7)} asks for an operation with a gate, and is not checked out here.`;
  throw new Problem('checks_failed', detail, 'Bring it in with `git pull`, on the default branch.');
}

/** Checks can take minutes, so none is run for an operation that would be refused anyway, or has had its answer. */
export async function findingsFor(asked: Operating, candidate: Candidate, site: Site): Promise<Gates | undefined> {
  const { place, ledger, workTree, commit, signal } = site;
  const hoped = withoutRunning(asked, candidate);
  if (!hoped) return undefined;
  const cwd = codeFolderOf(place, workTree);
  const trialOf = (gates: Gates): Promise<Problem | { items: unknown[] }> =>
    ledger.runCommands({ commands: [{ ...asked, gates }], dry_run: true }).catch(asRefusal);
  // A commit that is yet to be pulled may be the one that ticks the boxes.
  const trial = await trialOf(commit ? { ...hoped, ticked: passed } : hoped);
  const isSettled = trial instanceof Problem ? trial.code !== 'needs_approval' : trial.items[0] === null;
  if (commit && !isSettled) await requireCheckedOut(commit, cwd);
  let obstacle = isSettled ? 'the operation was not in order' : hoped.ticked?.passed === false && 'a box is not ticked';
  const checks: Record<string, GateFinding> = {};
  for (const name of Object.keys(hoped.checks ?? {})) {
    if (obstacle) checks[name] = failed(`It was not run, since ${obstacle}.`);
    else {
      const { run, timeout } = checkNamed(name, candidate.rules, place);
      const env = {
        ...neutralEnvironment(),
        ...subjectEnv(candidate.record.id, resolve(place.root, candidate.file.path)),
      };
      const result = await runShell(run, { cwd, env, timeout, signal });
      checks[name] = result.passed ? passed : failed(`It ended:\n${lastLines(result.output)}`);
      if (!result.passed) obstacle = `${name} failed`;
    }
  }
  return { ...hoped, checks };
}

/** One asking: a save with a `do:` line, or a trailer. */
export interface Asking extends Pick<Site, 'ledger' | 'commit'> {
  key: string;
  /** Whether the pass can come back for the answer. */
  mayPostpone: boolean;
}

/** Passes a pass's requests through their gates. Under a watcher the checks run beside it, so that no save waits for one. */
export class Gatekeeper {
  isWatching = false;
  private readonly runs = new Map<
    string,
    { key: string; stopper: AbortController; ending: Promise<Gates | undefined>; isOver: boolean }
  >();

  constructor(private readonly place: Place) {}

  async findings(
    asked: Operating,
    candidate: Candidate,
    { key, mayPostpone, ...site }: Asking,
  ): Promise<Gates | undefined | 'later'> {
    const slot = `${candidate.record.id} ${site.commit ?? ''}`;
    let run = this.runs.get(slot);
    if (run?.key !== key) {
      run?.stopper.abort();
      const stopper = new AbortController();
      const ending = findingsFor(asked, candidate, { ...site, place: this.place, signal: stopper.signal });
      const begun = { key, stopper, ending, isOver: false };
      void Promise.allSettled([ending]).then(() => Object.assign(begun, { isOver: true }));
      run = begun;
      this.runs.set(slot, run);
    }
    const runsChecks = gatedTerms(asked, candidate).some(({ checks }) => checks?.length);
    if (runsChecks && this.isWatching && mayPostpone && !run.isOver) return 'later';
    this.runs.delete(slot);
    return run.ending;
  }

  /** What a check that is cut off would say is never used, and its request is still there for the next watcher. */
  stop(): void {
    for (const { stopper } of this.runs.values()) stopper.abort();
    this.runs.clear();
  }
}
