import type { LedgerClient } from '../../../schemas/api/client.ts';
import { type CheckResult, proposalFieldsSchema } from '../../../schemas/builtin/proposal/shapes.ts';
import { sameJson } from '../../../schemas/model/json.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { asMaintainer, command, say, worded } from '../../../schemas/model/remedy.ts';
import { quoted } from '../../../schemas/model/text.ts';
import type { Check } from '../../../schemas/model/type.ts';
import { isTrusted } from '../../place/trust.ts';
import type { Workspace } from '../../workspace.ts';
import { checkCommands } from './check-commands.ts';
import { checkGuard } from './check-guard.ts';
import { checkLinks } from './check-links.ts';
import type { Landing } from './land.ts';
import { mergeStaged, withLinksKept } from './merge.ts';
import { stagedGates } from './staged-gates.ts';

export type Review = Omit<Landing, 'reason'> & { results: CheckResult[] };

export const resultOf = (name: string, findings: readonly string[]): CheckResult => ({
  name,
  passed: findings.length === 0,
  output: findings.slice(0, 100).join('\n'),
});

export const versionOf = ({ fields }: LedgerRecord): number => proposalFieldsSchema.parse(fields).version;

/** Runs a proposal's checks against this work tree, in one caller's name. */
export class Reviewer {
  constructor(
    private readonly workspace: Workspace,
    private readonly ledger: LedgerClient,
    /** The caller's, whose code the rules' commands are run on. */
    private readonly workTree: string | undefined,
  ) {}

  /** Merges, and runs the checks that are gradline's own. Needs the lock, and a current index. */
  async review(ref: string): Promise<Review> {
    const { workspace, ledger } = this;
    const { record: proposal, files, ops } = await ledger.getStaging({ id: ref });
    if (proposal.status !== 'open')
      throw new Problem('illegal_transition', `${proposal.id} is ${proposal.status}.`, command('proposal', 'list'));
    await workspace.state.mirror.pull(workspace.ledger);
    const staged = mergeStaged(workspace, proposal.id, files);
    const { schemas, guard, following } = await checkGuard(workspace, ledger, { id: proposal.id, ops }, staged);
    const { merged, relinked } = await withLinksKept(workspace, staged);
    const links = checkLinks(workspace, (await workspace.index()).db, merged);
    return {
      proposal,
      ops,
      merged,
      relinked,
      following,
      results: [resultOf('schemas', schemas), resultOf('guard', guard), resultOf('links', links)],
    };
  }

  reviewNow(ref: string): Promise<Review> {
    return this.workspace.readIndex(() => this.review(ref), { isExact: true });
  }

  /** The rules' commands can take minutes, so they run without the lock, and again if they have been changed meanwhile. */
  async runCommands(review: Review): Promise<CheckResult[]> {
    const inForce = async (): Promise<Record<string, Check>> => (await this.ledger.getRules({})).rules.checks ?? {};
    const checks = await inForce();
    const results = await this.runTrusted(checks, review);
    return sameJson(checks, await inForce()) ? results : this.runCommands(review);
  }

  private async runTrusted(checks: Record<string, Check>, { merged, ops }: Review): Promise<CheckResult[]> {
    const { workspace } = this;
    const foreign = Object.entries(checks).filter(([, check]) => !isTrusted(workspace.place.stateDir, check));
    if (foreign.length === 0)
      return checkCommands(workspace, checks, { merged, gates: stagedGates(workspace, ops, merged) }, this.workTree);
    const wayOut = say`If gradline.yaml has it and you trust it, run ${asMaintainer(command('rules', 'apply'))}.`;
    return foreign.map(([name, { run }]) =>
      resultOf(name, [`${quoted(run)} was not run, since it came from another clone.`, worded(wayOut)]),
    );
  }

  async record(proposal: LedgerRecord, results: CheckResult[]): Promise<LedgerRecord> {
    const { ledger } = this;
    const args = { version: versionOf(proposal), results };
    return (
      (await ledger.runCommands({ commands: [{ kind: 'operate', id: proposal.id, op: 'check', args }] })).items[0] ??
      proposal
    );
  }
}
