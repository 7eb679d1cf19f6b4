import type { Adoption, adoptionCalls } from '../../../schemas/api/adoption-calls.ts';
import type { CallContext, InputOf, OutputOf, Service } from '../../../schemas/api/calls.ts';
import { requireRole } from '../../../schemas/model/caller.ts';
import { configFileName } from '../../../schemas/model/config.ts';
import { sameJson } from '../../../schemas/model/json.ts';
import { asProblem, Problem } from '../../../schemas/model/problem.ts';
import { ownKeys } from '../../../schemas/model/record.ts';
import type { Change, Write } from '../../change.ts';
import type { Written } from '../../formats/format.ts';
import { readableDocument } from '../../formats/formats.ts';
import { parseConfig, readConfig } from '../../place/config.ts';
import { decode } from '../../system/encoding.ts';
import { overlay } from '../../tree/overlay.ts';
import type { Workspace } from '../../workspace.ts';
import { changeRules } from './change-rules.ts';
import type { Choice, Ground } from './choose-type.ts';
import { withType } from './config-text.ts';
import { type Rehearsal, rehearseAdoption, rehearseImport, type Site } from './rehearse.ts';
import { resolveFiles } from './resolve.ts';

const secondLedger =
  'These files were stamped by a ledger that is not here. Adopting is for one that is lost: if another clone still has it, this makes a second ledger, and the two will disagree. To share that one, run `gradline connect --git --as maintainer` there and push, and pull here.';

/** The part of the Workspace service that takes existing files and fields across the line, and back. */
export class AdoptionService implements Service<typeof adoptionCalls> {
  constructor(private readonly workspace: Workspace) {}

  /** A preview works in a clone that has no ledger yet. */
  private async ground(mayLackLedger: boolean): Promise<Ground> {
    const { state, ledger, place } = this.workspace;
    const { settings, rules: declared } = readConfig(place.root);
    const failure = await state.mirror.pull(ledger).then(() => undefined, asProblem);
    if (mayLackLedger && failure?.code === 'no_ledger') return { settings, declared, inForce: declared, records: [] };
    if (failure) throw failure;
    return { settings, declared, inForce: state.mirror.rules ?? declared, records: state.mirror.records() };
  }

  private async site(mayLackLedger: boolean): Promise<Site> {
    const ground = await this.ground(mayLackLedger);
    const { tree, scope, report } = this.workspace;
    tree.forgetIgnoreRules();
    return { tree, ground, report, skips: (path) => scope.isIgnored(path) || scope.layerOf(path) === 'catalog' };
  }

  private configWith({ name, definition }: NonNullable<Choice['written']>): Write {
    const before = this.workspace.tree.read(configFileName);
    const decoded = decode(before ?? Buffer.alloc(0));
    const text = 'text' in decoded ? withType(decoded.text, name, definition) : '';
    if ('text' in decoded && sameJson(parseConfig(text).rules.types[name], definition))
      return { path: configFileName, before, after: decoded.encode(text) };
    throw new Problem(
      'invalid_config',
      `The type cannot be added to ${configFileName} safely.`,
      'Paste it in from the preview, then adopt again.',
    );
  }

  private warned<Result extends Adoption>(
    { ground }: Site,
    { report, specimens }: Rehearsal & { report: Result },
  ): Result {
    const isStamped = (): boolean =>
      specimens.some(({ reading }) => reading?.stamp.id) || this.workspace.state.files.all().some(({ stamp }) => stamp);
    return ground.records.length === 0 && isStamped() ? { ...report, warning: secondLedger } : report;
  }

  private async plan<Result extends Adoption>(
    rehearse: (site: Site) => Promise<Rehearsal & { report: Result }>,
  ): Promise<Change<Result>> {
    const site = await this.site(false);
    const rehearsal = await rehearse(site);
    const { dir, choice, command, mending, arriving } = rehearsal;
    const report = this.warned<Result>(site, rehearsal);
    const tree = overlay(site.tree, arriving);
    const writes = new Map(
      [...arriving].map(([path, after]): [string, Write] => [path, { path, before: undefined, after }]),
    );
    // The guard would take an unstamped file at an archived record's path for a new one, and write a new file once more.
    for (const { id, rev, path } of command.records.filter(({ archived, path }) => archived || arriving.has(path))) {
      const bytes = tree.read(path);
      const stamp = new Map<string, Written>([
        [ownKeys.id, id],
        [ownKeys.rev, rev],
      ]);
      const after = readableDocument(path, bytes)?.patched(stamp);
      if (!after) throw new Problem('stale_revision', `${path} was saved just now.`, 'Adopt again.');
      writes.set(path, { path, before: arriving.has(path) ? undefined : bytes, after });
    }
    return {
      result: { ...report, applied: true },
      commands: [{ kind: 'apply_rules', rules: choice.rules }, command],
      // One that would close a cycle is refused, and stays as it is.
      optional: mending,
      writes: [...(choice.written ? [this.configWith(choice.written)] : []), ...writes.values()],
      shows: command.records.map(({ path }) => path),
      headline: report.adopted > 0 ? { subject: `Adopt ${dir || 'the workspace'}` } : undefined,
    };
  }

  private async apply<Result extends Adoption>(
    input: unknown,
    context: CallContext,
    rehearse: (site: Site) => Promise<Rehearsal & { report: Result }>,
  ): Promise<Result> {
    const { workspace } = this;
    const { config, state } = workspace;
    requireRole(context.caller.role, 'maintainer', 'Adopting files');
    await workspace.healing(() => workspace.currentView());
    const wasOutdated = config.isOutdated;
    const plan = (): Promise<Change<Result>> => this.plan<Result>(rehearse);
    const { result } = await workspace.change({ context, input, reach: 'workspace', plan });
    // The file has the new type, so whatever else it says is an edit of these very rules.
    if (!wasOutdated) config.noteKnown(state.mirror.rulesVersion);
    config.review();
    return result;
  }

  adopt(input: InputOf<'adopt'>, context: CallContext): Promise<Adoption> {
    if (input.apply) return this.apply(input, context, (site) => rehearseAdoption(site, input));
    return this.workspace.healing(async () => {
      const site = await this.site(true);
      return this.warned(site, await rehearseAdoption(site, input));
    });
  }

  importBeads(input: InputOf<'importBeads'>, context: CallContext): Promise<OutputOf<'importBeads'>> {
    return this.apply<OutputOf<'importBeads'>>(input, context, (site) => rehearseImport(site, input));
  }

  async exportBeads(_input: unknown, context: CallContext): Promise<OutputOf<'exportBeads'>> {
    const { exportBeads } = await import('./to-beads.ts');
    return this.workspace.healing(() => exportBeads(this.workspace, context));
  }

  resolveFiles(input: InputOf<'resolveFiles'>, context: CallContext): Promise<OutputOf<'resolveFiles'>> {
    return resolveFiles(this.workspace, input, context);
  }

  changeRules(input: InputOf<'changeRules'>, context: CallContext): Promise<OutputOf<'changeRules'>> {
    return changeRules(this.workspace, input, context);
  }
}
