import type { CallContext, InputOf } from '../../../schemas/api/calls.ts';
import type { LedgerClient } from '../../../schemas/api/client.ts';
import type { Command } from '../../../schemas/api/command.ts';
import type { Proposal } from '../../../schemas/builtin/proposal/shapes.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { listOf, oneLine } from '../../../schemas/model/text.ts';
import type { Change } from '../../change.ts';
import type { Workspace } from '../../workspace.ts';
import { planLanding } from './land.ts';
import { Reviewer, versionOf } from './reviewer.ts';

/** How often the commands are run again because a staged file was saved while they ran. */
const maxRounds = 3;

/** Refuses at once, and on the record, a caller who may not give the verdict or has not seen this version. */
async function requireMayAccept(
  workspace: Workspace,
  ledger: LedgerClient,
  { id, if_version }: InputOf<'acceptProposal'>,
  actor: string,
): Promise<number> {
  const proposal = await ledger.getProposal({ id });
  const trial: Command = { kind: 'operate', id: proposal.id, op: 'accept', args: { applied: '' } };
  const answer = await ledger.runCommands({ commands: [trial], dry_run: true }).catch(asRefusal);
  const isAboutRights =
    answer instanceof Problem &&
    (proposal.status !== 'open' || proposal.maker === actor || answer.code === 'needs_approval');
  if (isAboutRights) await ledger.operate({ id: proposal.id, op: 'accept' });
  const seen = if_version ?? Number(workspace.state.fact(`seen ${proposal.id} ${actor}`) ?? proposal.version);
  if (seen !== proposal.version)
    throw new Problem(
      'stale_revision',
      `${proposal.id} was amended: it is at version ${proposal.version}, and you saw ${seen}.`,
      command('proposal', 'show', proposal.id),
    );
  if (workspace.leavesFilesAlone)
    throw new Problem(
      'forbidden',
      'In a linked worktree, commands leave the files alone.',
      say`Accept it in the main work tree, or run ${command('start')} here.`,
    );
  return seen;
}

/** Checks a proposal once more, and lands it. */
export async function accept(
  workspace: Workspace,
  input: InputOf<'acceptProposal'>,
  context: CallContext,
): Promise<Proposal> {
  const { id, reason } = input;
  const ledger = workspace.ledgerAs(context.caller);
  const reviewer = new Reviewer(workspace, ledger, context.workTree);
  if (await workspace.hasAnswered(context, input)) return ledger.getProposal({ id });
  const version = await requireMayAccept(workspace, ledger, input, context.caller.actor);
  for (let round = 1; ; round++) {
    const tried = await reviewer.reviewNow(id);
    const commands = await reviewer.runCommands(tried);
    const plan = async (): Promise<Change<null>> => {
      const review = await reviewer.review(id);
      if ([tried, review].some(({ proposal }) => versionOf(proposal) !== version))
        throw new Problem(
          'stale_revision',
          `${review.proposal.id} was amended just now.`,
          command('proposal', 'show', review.proposal.id),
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
      const proposal = await reviewer.record(review.proposal, results);
      const failed = results.filter(({ passed }) => !passed);
      if (failed[0]) {
        const detail = `${proposal.id} fails ${listOf(
          failed.map(({ name }) => name),
          'and',
        )}, so nothing was changed: ${oneLine(failed[0].output, 500)}`;
        throw new Problem('checks_failed', detail, command('proposal', 'show', proposal.id));
      }
      return planLanding(workspace, { ...review, proposal, reason });
    };
    const landed = await workspace.change({ context, input, reach: 'workspace', plan }).catch(asRefusal);
    if (!(landed instanceof Problem)) return ledger.getProposal({ id });
    if (landed.subject.field !== 'files' || round === maxRounds) throw landed;
  }
}
