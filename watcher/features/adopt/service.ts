import { isAbsolute, posix } from 'node:path';
import type { Adoption, adoptionCalls } from '../../../schemas/api/adoption-calls.ts';
import type { CallContext, InputOf, OutputOf, Service } from '../../../schemas/api/calls.ts';
import type { Command } from '../../../schemas/api/command.ts';
import { type Caller, requireRole } from '../../../schemas/model/caller.ts';
import { configFileName } from '../../../schemas/model/config.ts';
import { sameJson } from '../../../schemas/model/json.ts';
import { asRefusal, Problem } from '../../../schemas/model/problem.ts';
import { isWorkspacePath, ownKeys } from '../../../schemas/model/record.ts';
import { foldCase, quoted } from '../../../schemas/model/text.ts';
import type { Written } from '../../formats/format.ts';
import { readableDocument } from '../../formats/formats.ts';
import { parseConfig, readConfig } from '../../place/config.ts';
import { replayed } from '../../state/replies.ts';
import { decode } from '../../system/encoding.ts';
import { slicer } from '../../system/slices.ts';
import { toWorkspacePath } from '../../tree/paths.ts';
import type { Workspace } from '../../workspace.ts';
import { fileNameOf, fileTextOf, readIssues } from './beads.ts';
import { changeRules } from './change-rules.ts';
import { type Choice, chooseType, type Ground } from './choose-type.ts';
import { withType } from './config-text.ts';
import { planAdoption } from './plan.ts';
import { readSpecimens, type Specimen, wordsUnder } from './specimens.ts';

/** The part of the Workspace service that takes existing files and fields across the line, and back. */
export class AdoptionService implements Service<typeof adoptionCalls> {
  constructor(private readonly workspace: Workspace) {}

  /** A preview works in a clone that has no ledger yet. */
  private async ground(mayLackLedger: boolean): Promise<Ground> {
    const { state, ledger, place } = this.workspace.engine;
    const { settings, rules: declared } = readConfig(place.root);
    try {
      await state.mirror.pull(ledger);
    } catch (error) {
      if (!mayLackLedger || !(error instanceof Problem && error.code === 'no_ledger')) throw error;
      return { settings, declared, inForce: declared, records: [] };
    }
    return { settings, declared, inForce: state.mirror.rules ?? declared, records: state.mirror.records() };
  }

  private specimensIn(dir: string): Promise<Specimen[]> {
    const { tree, scope, report } = this.workspace.engine;
    tree.forgetIgnoreRules();
    return readSpecimens(tree, dir, (path) => scope.isIgnored(path) || scope.layerOf(path) === 'catalog', report);
  }

  private configWith({ name, definition }: NonNullable<Choice['written']>): {
    before: Buffer | undefined;
    after: Buffer;
  } {
    const before = this.workspace.engine.tree.read(configFileName);
    const decoded = decode(before ?? Buffer.alloc(0));
    const text = 'text' in decoded ? withType(decoded.text, name, definition) : '';
    if ('text' in decoded && sameJson(parseConfig(text).rules.types[name], definition))
      return { before, after: decoded.encode(text) };
    throw new Problem(
      'invalid_config',
      `The type cannot be added to ${configFileName} safely.`,
      'Paste it in from the preview, then adopt again.',
    );
  }

  /** The type goes into the file first: there it does nothing, and a second run finds it. Needs the lock. */
  private async adoptNow(
    dir: string,
    asked: Pick<InputOf<'adopt'>, 'type' | 'layout' | 'apply'>,
    caller: Caller,
  ): Promise<Adoption> {
    const { engine } = this.workspace;
    const ground = await this.ground(!asked.apply);
    const specimens = await this.specimensIn(dir);
    const choice = chooseType(ground, specimens, dir, asked);
    const { report, command, mending } = await planAdoption(ground, choice, specimens);
    if (!asked.apply) return report;
    const config = choice.written && this.configWith(choice.written);
    if (config && !engine.tree.replace(configFileName, config.before, config.after))
      throw new Problem('stale_revision', `${configFileName} was saved just now.`, 'Adopt again.');
    // The guard would take an unstamped file at an archived record's path for a new one.
    for (const { id, rev, path } of command.records.filter(({ archived }) => archived)) {
      const bytes = engine.tree.read(path);
      const stamped = readableDocument(path, bytes)?.patched(
        new Map<string, Written>([
          [ownKeys.id, id],
          [ownKeys.rev, rev],
        ]),
      );
      if (!stamped || !engine.tree.replace(path, bytes, stamped))
        throw new Problem('stale_revision', `${path} was saved just now.`, 'Adopt again.');
    }
    const commands: Command[] = [{ kind: 'apply_rules', rules: choice.rules }, command];
    const ledger = this.workspace.ledgerAs(caller);
    const wasOutdated = engine.config.isOutdated;
    await ledger.runCommands({ commands });
    if (!wasOutdated) engine.config.noteKnown((await ledger.getRules({})).version);
    // One that would close a cycle is refused, and stays as it is.
    await Promise.all(mending.map((mend) => ledger.runCommands({ commands: [mend] }).catch(asRefusal)));
    await engine.settle(['', configFileName], report.adopted > 0 ? `Adopt ${dir || 'the workspace'}` : undefined);
    return { ...report, applied: true };
  }

  private folderNamed(typed: string, folder = ''): string {
    const { tree, place } = this.workspace.engine;
    const paths = (
      isAbsolute(typed) ? [toWorkspacePath(place.root, typed)] : [posix.join(folder, typed), posix.normalize(typed)]
    ).map((path) => path.replace(/^\.\/?$|\/$/, ''));
    const dir = paths.find((path) => tree.isFolder(path)) ?? paths[0] ?? '';
    if (dir === '' || (isWorkspacePath(dir) && !tree.excludes(dir, true))) return dir;
    throw new Problem(
      'forbidden',
      `${quoted(typed)} is outside the workspace, hidden or ignored.`,
      'Name a folder that gradline watches.',
    );
  }

  async adopt(input: InputOf<'adopt'>, context: CallContext): Promise<Adoption> {
    const { engine } = this.workspace;
    const dir = this.folderNamed(input.dir, input.folder);
    if (!engine.tree.isFolder(dir))
      throw new Problem(
        'not_found',
        `There is no folder ${quoted(input.dir)}.`,
        'Give its path from the root, or from the current folder.',
      );
    if (!input.apply) return engine.healing(() => this.adoptNow(dir, input, context.caller));
    requireRole(context.caller.role, 'maintainer', 'Adopting files');
    return engine.exclusively(() =>
      replayed(engine.state, context, input, () =>
        engine.requireGitIdle().then(() => this.adoptNow(dir, input, context.caller)),
      ),
    );
  }

  importBeads(input: InputOf<'importBeads'>, context: CallContext): Promise<OutputOf<'importBeads'>> {
    const { engine } = this.workspace;
    const dir = this.folderNamed(input.dir);
    const { issues, skipped, bad } = readIssues(input.text);
    if (issues.length === 0)
      throw new Problem(
        'invalid_value',
        `There is no issue in it.${bad[0] ? ` Line ${bad[0].line}: ${bad[0].message}` : ''}`,
        'Give the issues.jsonl that `bd export` writes.',
      );
    const run = async (): Promise<OutputOf<'importBeads'>> => {
      await engine.requireGitIdle();
      const { records } = await this.ground(false);
      const filed = (await this.specimensIn(dir)).flatMap(({ reading }) => wordsUnder(reading, 'id'));
      const known = new Set(
        [...records.flatMap(({ type, key }) => (type === input.type && key) || []), ...filed].map(foldCase),
      );
      const fresh = issues.filter(({ id }) => !known.has(foldCase(id)));
      const pause = slicer();
      for (const issue of fresh) {
        const pathOf = (count: number): string =>
          posix.join(dir, `${fileNameOf(issue)}${count > 1 ? `-${count}` : ''}.md`);
        for (let count = 1; !engine.tree.replace(pathOf(count), undefined, Buffer.from(fileTextOf(issue))); count++);
        await pause();
      }
      return {
        ...(await this.adoptNow(dir, { type: input.type, layout: 'beads', apply: true }, context.caller)),
        written: fresh.length,
        skipped,
        bad_lines: bad,
      };
    };
    return engine.exclusively(() => replayed(engine.state, context, input, run));
  }

  changeRules(input: InputOf<'changeRules'>, context: CallContext): Promise<OutputOf<'changeRules'>> {
    return changeRules(this.workspace, input, context);
  }
}
