import { posix } from 'node:path';
import type { Adoption, adoptionCalls } from '../../../schemas/api/adoption-calls.ts';
import type { CallContext, InputOf, OutputOf, Service } from '../../../schemas/api/calls.ts';
import { requireRole } from '../../../schemas/model/caller.ts';
import { configFileName } from '../../../schemas/model/config.ts';
import { sameJson } from '../../../schemas/model/json.ts';
import { asProblem, Problem } from '../../../schemas/model/problem.ts';
import { isWorkspacePath, ownKeys } from '../../../schemas/model/record.ts';
import { foldCase, quoted } from '../../../schemas/model/text.ts';
import type { Change, Write } from '../../change.ts';
import type { Written } from '../../formats/format.ts';
import { readableDocument } from '../../formats/formats.ts';
import { parseConfig, readConfig } from '../../place/config.ts';
import { decode } from '../../system/encoding.ts';
import { overlay } from '../../tree/overlay.ts';
import { typedPath } from '../../tree/paths.ts';
import type { Tree } from '../../tree/tree.ts';
import type { Workspace } from '../../workspace.ts';
import { fileNameOf, fileTextOf, readIssues } from './beads.ts';
import { changeRules } from './change-rules.ts';
import { type Choice, chooseType, type Ground } from './choose-type.ts';
import { withType } from './config-text.ts';
import { planAdoption } from './plan.ts';
import { resolveFiles } from './resolve.ts';
import { readSpecimens, type Specimen, wordsUnder } from './specimens.ts';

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

  private specimensIn(dir: string, tree: Tree): Promise<Specimen[]> {
    const { scope, report } = this.workspace;
    this.workspace.tree.forgetIgnoreRules();
    return readSpecimens(tree, dir, (path) => scope.isIgnored(path) || scope.layerOf(path) === 'catalog', report);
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

  /** Adopts a folder as it would be with the `arriving` files. Unless it is to be applied, there is only the result. */
  private async plan(
    dir: string,
    asked: Pick<InputOf<'adopt'>, 'type' | 'layout' | 'apply'>,
    arriving: ReadonlyMap<string, Buffer> = new Map(),
  ): Promise<Change<Adoption>> {
    const { state } = this.workspace;
    const tree = overlay(this.workspace.tree, arriving);
    const ground = await this.ground(!asked.apply);
    const specimens = await this.specimensIn(dir, tree);
    const choice = chooseType(ground, specimens, dir, asked);
    const { report, command, mending } = await planAdoption(ground, choice, specimens);
    const isStamped = (): boolean =>
      specimens.some(({ reading }) => reading?.stamp.id) || state.files.all().some(({ stamp }) => stamp);
    if (ground.records.length === 0 && isStamped()) report.warning = secondLedger;
    if (!asked.apply) return { result: report };
    const writes = new Map(
      [...arriving].map(([path, after]): [string, Write] => [path, { path, before: undefined, after }]),
    );
    // The guard would take an unstamped file at an archived record's path for a new one.
    for (const { id, rev, path } of command.records.filter(({ archived }) => archived)) {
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

  private async apply<Result>(
    input: unknown,
    context: CallContext,
    plan: () => Promise<Change<Result>>,
  ): Promise<Result> {
    const { workspace } = this;
    const { config, state } = workspace;
    requireRole(context.caller.role, 'maintainer', 'Adopting files');
    await workspace.healing(() => workspace.currentView());
    const wasOutdated = config.isOutdated;
    const { result } = await workspace.change({ context, input, reach: 'workspace', plan });
    // The file has the new type, so whatever else it says is an edit of these very rules.
    if (!wasOutdated) config.noteKnown(state.mirror.rulesVersion);
    config.review();
    return result;
  }

  private folderNamed(typed: string, folder = ''): string {
    const { tree, place } = this.workspace;
    const paths = [folder, ''].map((base) => typedPath(place.root, base, typed).replace(/^\.$/, ''));
    const dir = paths.find((path) => tree.isFolder(path)) ?? paths[0] ?? '';
    if (dir === '' || (isWorkspacePath(dir) && !tree.excludes(dir, true))) return dir;
    throw new Problem(
      'forbidden',
      `${quoted(typed)} is outside the workspace, hidden or ignored.`,
      'Name a folder that gradline watches.',
    );
  }

  async adopt(input: InputOf<'adopt'>, context: CallContext): Promise<Adoption> {
    const { workspace } = this;
    const dir = this.folderNamed(input.dir, input.folder);
    if (!workspace.tree.isFolder(dir))
      throw new Problem(
        'not_found',
        `There is no folder ${quoted(input.dir)}.`,
        'Give its path from the root, or from the current folder.',
      );
    const plan = (): Promise<Change<Adoption>> => this.plan(dir, input);
    return input.apply ? this.apply(input, context, plan) : (await workspace.healing(plan)).result;
  }

  importBeads(input: InputOf<'importBeads'>, context: CallContext): Promise<OutputOf<'importBeads'>> {
    const { workspace } = this;
    const dir = this.folderNamed(input.dir);
    const { issues, skipped, bad } = readIssues(input.text);
    if (issues.length === 0)
      throw new Problem(
        'invalid_value',
        `There is no issue in it.${bad[0] ? ` Line ${bad[0].line}: ${bad[0].message}` : ''}`,
        'Give the issues.jsonl that `bd export` writes.',
      );
    return this.apply(input, context, async () => {
      const { records } = await this.ground(false);
      const filed = (await this.specimensIn(dir, workspace.tree)).flatMap(({ reading }) => wordsUnder(reading, 'id'));
      const known = new Set(
        [...records.flatMap(({ type, key }) => (type === input.type && key) || []), ...filed].map(foldCase),
      );
      const arriving = new Map<string, Buffer>();
      for (const issue of issues.filter(({ id }) => !known.has(foldCase(id)))) {
        let path = posix.join(dir, `${fileNameOf(issue)}.md`);
        for (let count = 2; arriving.has(path) || workspace.tree.exists(path); count++)
          path = posix.join(dir, `${fileNameOf(issue)}-${count}.md`);
        arriving.set(path, Buffer.from(fileTextOf(issue)));
      }
      const change = await this.plan(dir, { type: input.type, layout: 'beads', apply: true }, arriving);
      return { ...change, result: { ...change.result, written: arriving.size, skipped, bad_lines: bad } };
    });
  }

  resolveFiles(input: InputOf<'resolveFiles'>, context: CallContext): Promise<OutputOf<'resolveFiles'>> {
    return resolveFiles(this.workspace, input, context);
  }

  changeRules(input: InputOf<'changeRules'>, context: CallContext): Promise<OutputOf<'changeRules'>> {
    return changeRules(this.workspace, input, context);
  }
}
