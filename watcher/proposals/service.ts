import type * as z from 'zod';
import type { CallContext, InputOf, Service } from '../../schemas/api/calls.ts';
import type { LedgerClient } from '../../schemas/api/client.ts';
import type { proposalCalls } from '../../schemas/api/proposal-calls.ts';
import {
  type CheckResult,
  type Proposal,
  proposalFieldsSchema,
  type StagedFile,
  type stagedOpSchema,
} from '../../schemas/builtin/proposal.ts';
import type { Command } from '../../schemas/model/command.ts';
import { asRefusal, Problem } from '../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../schemas/model/record.ts';
import { listOf, oneLine } from '../../schemas/model/text.ts';
import { typeNamed } from '../../schemas/rules/record-type.ts';
import { withEvidence } from '../evidence.ts';
import { earlierAnswer, replayed } from '../sync/replies.ts';
import type { Workspace } from '../workspace.ts';
import { checkCommands } from './check-commands.ts';
import { checkGuard } from './check-guard.ts';
import { checkLinks } from './check-links.ts';
import { type Landing, land } from './land.ts';
import { mergeStaged, rebased } from './merge.ts';
import { baseAt, Stage } from './stage.ts';

type StagedOp = z.infer<typeof stagedOpSchema>;
type Review = Omit<Landing, 'reason'> & { results: CheckResult[] };

/** How often the commands are run again because a staged file was saved while they ran. */
const maxRounds = 3;

const resultOf = (name: string, findings: readonly string[]): CheckResult => ({
  name,
  passed: findings.length === 0,
  output: findings.slice(0, 100).join('\n'),
});

const versionOf = ({ fields }: LedgerRecord): number => proposalFieldsSchema.parse(fields).version;

/** The part of the Workspace service that stages proposals against this work tree, checks them, and lands them. */
export class ProposalService implements Service<typeof proposalCalls> {
  constructor(private readonly workspace: Workspace) {}

  /** Operations with their records, links and evidence as the ledger knows them. */
  private async resolveOps(
    ops: readonly StagedOp[],
    stage: Stage,
    folder: string | undefined,
    context: CallContext,
  ): Promise<StagedOp[]> {
    const { workspace } = this;
    const { rules } = await workspace.ledgerAs(context.caller).getRules({});
    const resolved: StagedOp[] = [];
    for (const op of ops) {
      const path = stage.pathOf(op.id);
      const file = stage.result().find((staged) => staged.path === path);
      const record = await workspace.records.resolve({ ref: file?.from ?? op.id, folder }, context).catch(asRefusal);
      if (record instanceof Problem && !file) throw record;
      const args =
        record instanceof Problem
          ? op.args
          : await workspace.records.resolveArgs(typeNamed(rules, record.type), op.args, folder, record);
      resolved.push({
        ...op,
        id: record instanceof Problem ? path : record.id,
        args: await withEvidence(workspace.engine.place, args, folder),
      });
    }
    return resolved;
  }

  private async stageOn(
    files: StagedFile[],
    { base, folder = '' }: { base?: string; folder?: string },
  ): Promise<Stage> {
    const { engine } = this.workspace;
    engine.tree.forgetIgnoreRules();
    return new Stage(engine, await baseAt(engine, base), folder, files);
  }

  /** Sends a command once for each idempotency key, then checks the proposal if asked. */
  private async submit(
    input: { check: boolean },
    context: CallContext,
    build: () => Promise<Command>,
  ): Promise<Proposal> {
    const { engine } = this.workspace;
    const ledger = this.workspace.ledgerAs(context.caller);
    const send = async (): Promise<string> =>
      (await ledger.runCommands({ commands: [await build()] })).items[0]?.id ?? '';
    const id = await engine.exclusively(() => replayed(engine.memory, context, input, send));
    return input.check ? this.checkProposal({ id }, context) : ledger.getProposal({ id });
  }

  propose(input: InputOf<'propose'>, context: CallContext): Promise<Proposal> {
    const { goal, rationale, lanes, folder } = input;
    return this.submit(input, context, async () => {
      const stage = await this.stageOn([], input);
      for (const change of input.changes) await stage.take(change);
      return {
        kind: 'propose',
        goal,
        rationale,
        lanes,
        files: stage.result(),
        ops: await this.resolveOps(input.ops, stage, folder, context),
      };
    });
  }

  amendProposal(input: InputOf<'amendProposal'>, context: CallContext): Promise<Proposal> {
    const { workspace } = this;
    const { goal, rationale, lanes, folder, rebase } = input;
    return this.submit(input, context, async () => {
      const { record, files, ops } = await workspace.ledgerAs(context.caller).getStaging({ id: input.id });
      let stage = await this.stageOn(files, input);
      const unstage: string[] = [];
      for (const ref of input.unstage) {
        const named = await workspace.records.resolve({ ref, folder }, context).catch(asRefusal);
        const id = named instanceof Problem ? stage.pathOf(ref) : named.id;
        // A path means the file while one is staged there, and otherwise the operations on its record.
        if (stage.unstage(ref) && id !== stage.pathOf(ref)) continue;
        if (!ops.some((op) => op.id === id) && stage.result().length === files.length)
          throw new Problem(
            'not_found',
            `${record.id} stages nothing for ${ref}.`,
            `gradline proposal show ${record.id}`,
          );
        unstage.push(id);
      }
      if (rebase) stage = await this.stageOn(rebased(mergeStaged(workspace.engine, record.id, stage.result())), input);
      for (const change of input.changes) await stage.take(change);
      const args = {
        goal,
        rationale,
        lanes,
        rebase,
        unstage,
        files: stage.result(),
        ops: await this.resolveOps(input.ops, stage, folder, context),
      };
      return { kind: 'operate', id: record.id, op: 'amend', args, if_rev: record.rev };
    });
  }

  async showProposal({ id }: InputOf<'showProposal'>, { caller }: CallContext): Promise<Proposal> {
    const proposal = await this.workspace.ledgerAs(caller).getProposal({ id });
    this.workspace.engine.memory.setFact(`seen ${proposal.id} ${caller.actor}`, String(proposal.version));
    return proposal;
  }

  /** Merges, and runs the checks that are gradline's own. Needs the lock, and a current index. */
  private async review(ledger: LedgerClient, ref: string): Promise<Review> {
    const { engine } = this.workspace;
    const { record: proposal, files, ops } = await ledger.getStaging({ id: ref });
    if (proposal.status !== 'open')
      throw new Problem('illegal_transition', `${proposal.id} is ${proposal.status}.`, 'gradline proposal list');
    await engine.memory.mirror.pull(engine.ledger);
    const merged = mergeStaged(engine, proposal.id, files);
    const { schemas, guard, following } = await checkGuard(engine, ledger, { id: proposal.id, ops }, merged);
    const links = checkLinks(engine, (await engine.knowledge()).db, merged);
    return {
      proposal,
      ops,
      merged,
      following,
      results: [resultOf('schemas', schemas), resultOf('guard', guard), resultOf('links', links)],
    };
  }

  private reviewNow(ledger: LedgerClient, ref: string): Promise<Review> {
    const { engine } = this.workspace;
    return engine.exclusively(() => engine.catchUp().then(() => this.review(ledger, ref)));
  }

  /** The rules' commands can take minutes, so they run without the lock. */
  private async runCommands(ledger: LedgerClient, { merged }: Review): Promise<CheckResult[]> {
    return checkCommands(this.workspace.engine.place, (await ledger.getRules({})).rules.checks ?? {}, merged);
  }

  private async record(ledger: LedgerClient, proposal: LedgerRecord, results: CheckResult[]): Promise<LedgerRecord> {
    const args = { version: versionOf(proposal), results };
    return (
      (await ledger.runCommands({ commands: [{ kind: 'operate', id: proposal.id, op: 'check', args }] })).items[0] ??
      proposal
    );
  }

  async checkProposal({ id }: InputOf<'checkProposal'>, context: CallContext): Promise<Proposal> {
    const ledger = this.workspace.ledgerAs(context.caller);
    const { record } = await ledger.getStaging({ id });
    const review = await this.reviewNow(ledger, id).catch(asRefusal);
    if (!(review instanceof Problem))
      await this.record(ledger, review.proposal, [...review.results, ...(await this.runCommands(ledger, review))]);
    else if (['conflict', 'forbidden'].includes(review.code))
      await this.record(ledger, record, [resultOf('merge', [`${review.message} ${review.hint}`])]);
    else throw review;
    return this.showProposal({ id }, context);
  }

  /** Refuses at once, and on the record, a caller who may not give the verdict or has not seen this version. */
  private async requireMayAccept(
    ledger: LedgerClient,
    { id, if_version }: InputOf<'acceptProposal'>,
    actor: string,
  ): Promise<number> {
    const { engine, leavesFilesAlone } = this.workspace;
    const proposal = await ledger.getProposal({ id });
    const trial: Command = { kind: 'operate', id: proposal.id, op: 'accept', args: { applied: '' } };
    const answer = await ledger.runCommands({ commands: [trial], dry_run: true }).catch(asRefusal);
    const isAboutRights =
      answer instanceof Problem &&
      (proposal.status !== 'open' || proposal.maker === actor || answer.code === 'needs_approval');
    if (isAboutRights) await ledger.operate({ id: proposal.id, op: 'accept' });
    const seen = if_version ?? Number(engine.memory.fact(`seen ${proposal.id} ${actor}`) ?? proposal.version);
    if (seen !== proposal.version)
      throw new Problem(
        'stale_revision',
        `${proposal.id} was amended: it is at version ${proposal.version}, and you saw ${seen}.`,
        `gradline proposal show ${proposal.id}`,
      );
    if (leavesFilesAlone)
      throw new Problem(
        'forbidden',
        'In a linked worktree, commands leave the files alone.',
        'Accept it in the main work tree, or run `gradline start` here.',
      );
    return seen;
  }

  async acceptProposal(input: InputOf<'acceptProposal'>, context: CallContext): Promise<Proposal> {
    const { engine } = this.workspace;
    const { id, reason } = input;
    const ledger = this.workspace.ledgerAs(context.caller);
    const once = <T>(work: () => Promise<T>): Promise<T> =>
      engine.exclusively(() => replayed(engine.memory, context, input, work));
    const earlier = earlierAnswer<Proposal>(engine.memory, context, input);
    if (earlier) return earlier;
    const version = await this.requireMayAccept(ledger, input, context.caller.actor);
    for (let round = 1; ; round++) {
      const tried = await this.reviewNow(ledger, id);
      const commands = await this.runCommands(ledger, tried);
      const landed = await once(async () => {
        await engine.requireGitIdle();
        await engine.settle(['']);
        const review = await this.review(ledger, id);
        if ([tried, review].some(({ proposal }) => versionOf(proposal) !== version))
          throw new Problem(
            'stale_revision',
            `${review.proposal.id} was amended just now.`,
            `gradline proposal show ${review.proposal.id}`,
          );
        if (
          commands.length > 0 &&
          review.merged.some(({ after }, at) => after && !tried.merged[at]?.after?.equals(after))
        )
          throw new Problem(
            'stale_revision',
            'Its files keep changing while the checks run.',
            'Accept it when they are quiet.',
            { field: 'files' },
          );
        const results = [...review.results, ...commands];
        const proposal = await this.record(ledger, review.proposal, results);
        const failed = results.filter(({ passed }) => !passed);
        if (failed[0]) {
          const detail = `${proposal.id} fails ${listOf(
            failed.map(({ name }) => name),
            'and',
          )}, so nothing was changed: ${oneLine(failed[0].output, 500)}`;
          throw new Problem('checks_failed', detail, `gradline proposal show ${proposal.id}`);
        }
        await land(engine, ledger, { ...review, proposal, reason });
        return ledger.getProposal({ id });
      }).catch(asRefusal);
      if (!(landed instanceof Problem)) return landed;
      if (landed.subject.field !== 'files' || round === maxRounds) throw landed;
    }
  }
}
