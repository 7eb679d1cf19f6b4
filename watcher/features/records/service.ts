import type { CallContext, InputOf, OutputOf, Service } from '../../../schemas/api/calls.ts';
import type { Briefing } from '../../../schemas/api/plan-calls.ts';
import type { ProjectedRecord, recordFileCalls } from '../../../schemas/api/record-file-calls.ts';
import { typeNamed, typesOf } from '../../../schemas/builtin/registry.ts';
import { unlessThrown } from '../../../schemas/model/failures.ts';
import { asProblem, asRefusal, Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import type { Phrase } from '../../../schemas/model/remedy.ts';
import { listOf, own } from '../../../schemas/model/text.ts';
import { splitListArgs } from '../../../schemas/rules/assign.ts';
import { invalidValue } from '../../../schemas/rules/fields.ts';
import { admit, byGovernedKey } from '../../../schemas/rules/graduation.ts';
import { isGivenUp } from '../../../schemas/rules/queue.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import { needsFindings } from '../../../schemas/rules/terms.ts';
import { type Change, type ChangeRequest, firstRecord } from '../../change.ts';
import { withEvidence } from '../../guard/evidence.ts';
import { hasShelves } from '../../guard/plan/put-away.ts';
import { resolveValues } from '../../guard/plan/values.ts';
import type { View } from '../../guard/plan/view.ts';
import { readAddress } from '../../place/address.ts';
import { fileFor } from '../../place/caller.ts';
import type { Outcome } from '../../state/replies.ts';
import { leadsOutside, linkNameOf, typedFrom, typedPath } from '../../tree/paths.ts';
import { Spellings } from '../../tree/spelling.ts';
import { pending, type Workspace } from '../../workspace.ts';
import { fileNamed, recordOfFile } from './naming.ts';
import { bodyText, newFileText, newPath, nextKey, slugOf, typeToMake } from './new-file.ts';
import { offeringClaim, offeringLine } from './offline.ts';
import { fileOf, textFor, whereabouts } from './whereabouts.ts';

/** The part of the Workspace service that runs operations, and answers once the files show them. */
export class RecordFileService implements Service<typeof recordFileCalls> {
  constructor(private readonly workspace: Workspace) {}

  async resolve(input: InputOf<'resolve'>, context: CallContext): Promise<OutputOf<'resolve'>> {
    const record = await this.recordNamed(input, context);
    return { ...record, ...textFor(this.workspace, record, context.workTree) };
  }

  async recordNamed({ ref, folder }: InputOf<'resolve'>, { caller }: CallContext): Promise<LedgerRecord> {
    const { tree, place } = this.workspace;
    const ledger = this.workspace.ledgerAs(caller);
    const path = fileNamed(tree, place.root, ref, folder);
    if (path) return recordOfFile(tree, ledger, path);
    const record = await ledger.getRecord({ id: ref }).catch(asRefusal);
    if (!(record instanceof Problem)) return record;
    // The file may be gone, and still be named from the caller's folder.
    const fromFolder =
      record.code === 'not_found'
        ? await ledger.getRecord({ id: typedPath(place.root, folder ?? '', ref) || ref }).catch(asRefusal)
        : record;
    if (fromFolder instanceof Problem) throw record;
    return fromFolder;
  }

  /** Arguments with the links and paths in them turned into ids. */
  async resolveArgs(
    type: RecordType,
    args: Record<string, unknown>,
    folder: string | undefined,
    record?: LedgerRecord,
  ): Promise<Record<string, unknown>> {
    const { tree, place } = this.workspace;
    // Links know only the workspace, so a path that was typed outside it is first made one from the root.
    const fromRoot = (value: unknown): unknown =>
      Array.isArray(value)
        ? value.map(fromRoot)
        : (typeof value === 'string' && fileNamed(tree, place.root, value, folder)) || value;
    const given = Object.entries(splitListArgs(type, args)).map(([name, value]) => {
      const isLink = type.fieldBehind(name)?.type === 'ref';
      return [name, isLink && leadsOutside(folder ?? '') ? fromRoot(value) : value];
    });
    const { values, unresolved } = resolveValues(
      type,
      Object.fromEntries(given),
      typedFrom(folder),
      await this.workspace.currentView(),
      record,
    );
    if (unresolved) throw unresolved.problem;
    return values;
  }

  operateOnFile(input: InputOf<'operateOnFile'>, context: CallContext): Promise<OutputOf<'operateOnFile'>> {
    return this.operate(input, context).catch(async (error: unknown) => {
      throw await offeringLine(this.workspace, error, input, context.caller);
    });
  }

  /** With no watcher, nobody has seen that another tool put a task away. So the files that are gone are looked for. */
  async listReady(input: InputOf<'listReady'>, context: CallContext): Promise<OutputOf<'listReady'>> {
    const { workspace } = this;
    const { state, tree } = workspace;
    const isGone = ({ id, type, path }: LedgerRecord): boolean => {
      const definition = own(workspace.scope.rules.types, type);
      const place = state.bindings.of(id)?.path ?? path;
      return definition !== undefined && hasShelves(definition) && place !== null && !tree.exists(place);
    };
    for (const tried = new Set<string>(); ; ) {
      const page = await workspace.ledgerAs(context.caller).listRecords({ ...input, ready: true });
      const gone = workspace.watching ? [] : page.items.filter((one) => !tried.has(one.id) && isGone(one));
      const [id, ...others] = gone.map((one) => one.id);
      if (id === undefined) return page;
      for (const one of gone) tried.add(one.id);
      await workspace.project({ id, gone: others }, context);
    }
  }

  async claimNextFile(input: InputOf<'claimNextFile'>, context: CallContext): Promise<OutputOf<'claimNextFile'>> {
    const { caller, idempotencyKey } = context;
    const { watching, scope } = this.workspace;
    const mayBePutAway = !watching && Object.values(scope.rules.types).some(hasShelves);
    const record = await Promise.resolve(mayBePutAway && this.listReady({ type: input.type, limit: 1 }, context))
      .then(() => this.workspace.ledgerAs(caller).claimNext(input, { idempotencyKey }))
      .catch(async (error: unknown) => {
        throw input.where ? error : await offeringClaim(this.workspace, error, input.type);
      });
    return this.answer(record, context);
  }

  /** A record as an operation has left it. Whoever has just taken it is told all that they need. */
  private async answer(record: LedgerRecord, context: CallContext): Promise<ProjectedRecord> {
    const { workspace } = this;
    const shown = await this.shown(record, context);
    // The operation stands, whatever else can be found out.
    const brief = (): Promise<Briefing | undefined> =>
      workspace
        .ledgerAs(context.caller)
        .getBriefing({ id: record.id })
        .catch(() => undefined);
    if (record.claim?.token)
      return {
        ...record,
        ...(await brief()),
        ...unlessThrown(() => textFor(workspace, record, context.workTree)),
        ...shown,
      };
    const type = unlessThrown(() => typeNamed(workspace.scope.rules, record.type));
    return { ...record, ...shown, stuck: type && isGivenUp(type, record) ? (await brief())?.stuck : undefined };
  }

  private async operate(
    { folder, ...asked }: InputOf<'operateOnFile'>,
    context: CallContext,
  ): Promise<OutputOf<'operateOnFile'>> {
    const { tree, place } = this.workspace;
    const ledger = this.workspace.ledgerAs(context.caller);
    const resolve = (): Promise<LedgerRecord> => this.recordNamed({ ref: asked.id, folder }, context);
    const record = await resolve().catch(async (error: unknown) => {
      // A file that was saved a moment ago may be about to graduate.
      const path = asRefusal(error).code === 'not_found' && fileNamed(tree, place.root, asked.id, folder);
      if (!path || this.workspace.leavesFilesAlone) throw error;
      await this.workspace.guardNow([path]);
      const notice = this.workspace.state.notices.get('file', path);
      if (notice?.code === 'invalid_value')
        throw new Problem('invalid_value', `${path}: ${notice.message}`, 'Correct the file first.');
      return resolve();
    });
    const { idempotencyKey, workTree } = context;
    if (asked.op === 'heartbeat') {
      const renewed = await ledger.operate({ ...asked, id: record.id }, { idempotencyKey });
      return renewed.rev === record.rev ? renewed : this.answer(renewed, context);
    }
    const { rules } = await ledger.getRules({});
    const type = typesOf(rules).get(record.type);
    const hasLinks = type && Object.keys(asked.args).some((name) => type.fieldBehind(name)?.type === 'ref');
    const args = hasLinks ? await this.resolveArgs(type, asked.args, folder, record) : asked.args;
    const input = { ...asked, id: record.id, args: await withEvidence(place, args, { folder, workTree }) };
    const gates = needsFindings(type?.termsOf(asked.op))
      ? await (await import('../../guard/gates.ts')).findingsFor(
          { kind: 'operate', ...input },
          { record, rules, file: fileOf(this.workspace, record, workTree) },
          { place, ledger, workTree },
        )
      : undefined;
    return this.answer(await ledger.operate({ ...input, gates }, { idempotencyKey }), context);
  }

  async setWhereInFiles(
    { folder, ...input }: InputOf<'setWhereInFiles'>,
    context: CallContext,
  ): Promise<OutputOf<'setWhereInFiles'>> {
    const { workspace } = this;
    const types = [...typesOf((await workspace.currentView()).scope.rules).values()];
    const type = types.find(
      (one) =>
        !one.isBuiltin &&
        one.name === (input.type ?? one.name) &&
        Object.keys(input.args).every((name) => one.assignmentBy(name)),
    );
    const args = type ? await this.resolveArgs(type, input.args, folder) : input.args;
    const page = await workspace
      .ledgerAs(context.caller)
      .setWhere({ ...input, args }, { idempotencyKey: context.idempotencyKey });
    const paths = page.items.flatMap(({ id, path }) => workspace.state.bindings.of(id)?.path ?? path ?? []);
    const [first] = page.items;
    if (first) await workspace.project({ id: first.id, paths }, context);
    return page;
  }

  async takeInSaves(_input: unknown, context: CallContext): Promise<OutputOf<'takeInSaves'>> {
    await this.workspace.takeInSaves(context);
    return {};
  }

  async createPlan(input: InputOf<'createPlan'>, context: CallContext): Promise<OutputOf<'createPlan'>> {
    return (await import('./plan.ts')).createPlan(this.workspace, input, context);
  }

  /** Makes a record's file show it, and says where that is. */
  private async shown(record: LedgerRecord, context: CallContext, commit?: boolean): Promise<OutputOf<'project'>> {
    const { workspace } = this;
    const projected = await workspace.project({ id: record.id, rev: record.rev, commit }, context);
    // The ledger has the operation, so its caller must hear that, whatever can be said of the file.
    const known = unlessThrown(() => whereabouts(workspace, record, context.workTree));
    return { ...projected, ...known };
  }

  async project({ id, commit }: InputOf<'project'>, context: CallContext): Promise<OutputOf<'project'>> {
    const record = await this.workspace.ledgerAs(context.caller).getRecord({ id }).catch(asProblem);
    return record instanceof Problem
      ? this.workspace.project({ id, commit }, context)
      : this.shown(record, context, commit);
  }

  /** The type and the values of a file that is to be made. */
  private async wanted(
    input: InputOf<'createFile'>,
  ): Promise<{ view: View; type: RecordType; given: Record<string, unknown> }> {
    const view = await this.workspace.currentView();
    const type = typeToMake(view, input.type);
    return { view, type, given: byGovernedKey(type, await this.resolveArgs(type, input.fields, input.folder)) };
  }

  /** Writes a new file. Only where it could capture links to another of its name is the index needed, to keep them. */
  private async arrive<Result>(
    request: Omit<ChangeRequest<Result>, 'reach'> & { input: { title: string } },
  ): Promise<Outcome<Result>> {
    const { workspace } = this;
    if (workspace.state.files.named(linkNameOf(slugOf(request.input.title))).length === 0)
      return workspace.change({ ...request, reach: 'files' });
    const { planArrivals } = await import('../relink/plan.ts');
    const relinking = async (): Promise<Change<Result>> => {
      const { writes = [], ...change } = await request.plan();
      const more = await planArrivals(
        workspace,
        writes.map(({ path }) => path),
      );
      const headline =
        more.length > 0 ? { subject: `Add ${writes[0]?.path}`, relinked: more.map(({ path }) => path) } : undefined;
      return { ...change, headline, writes: [...writes, ...more] };
    };
    return workspace.change({ ...request, reach: 'workspace', plan: relinking });
  }

  async createDraft(input: InputOf<'createDraft'>, context: CallContext): Promise<OutputOf<'createDraft'>> {
    const { workspace } = this;
    const plan = async (): Promise<Change<OutputOf<'createDraft'>>> => {
      const { view, type, given } = await this.wanted(input);
      const { field, unless } = type.definition.line;
      if (!type.marksDraft(own(given, field)))
        throw invalidValue(
          field,
          `That ${field} marks no draft.`,
          unless.length > 0 ? `Use ${listOf(unless)}.` : 'Write the file yourself, and leave that key out.',
        );
      const path = newPath(
        type,
        input.title,
        own(given, type.definition.key ?? ''),
        new Spellings(workspace.tree),
        view,
      );
      const after = Buffer.from(newFileText(type, input.title, given, path, view) + bodyText(path, input.body));
      const result = { path, ...fileFor(workspace.place, context.workTree, path) };
      return { result, writes: [{ path, before: undefined, after }] };
    };
    return (await this.arrive({ context, input, plan })).result;
  }

  async createFile(input: InputOf<'createFile'>, context: CallContext): Promise<OutputOf<'createFile'>> {
    const { workspace } = this;
    // The copy of a ledger on a Git remote may not know yet that another clone has taken the name.
    const mayLag = readAddress(workspace.place.stateDir).git !== undefined;
    const plan = async (): Promise<Change<LedgerRecord | undefined>> => {
      const { view, type, given } = await this.wanted(input);
      if (type.stateKey && own(given, type.stateKey) === undefined) given[type.stateKey] = type.entry[0];
      const { key } = type.definition;
      if (key && own(given, key) === undefined) given[key] = nextKey(type, workspace.tree, view);
      admit(type, given);
      const path = newPath(type, input.title, key && own(given, key), new Spellings(workspace.tree), view);
      const graduation = { kind: 'graduate', type: type.name, path, title: input.title, fields: given } as const;
      // The file names records as the ledger will know them.
      const [trial] = (await workspace.ledgerAs(context.caller).runCommands({ commands: [graduation], dry_run: true }))
        .items;
      const fields = Object.fromEntries(
        Object.entries(given).map(([name, raw]) => [name, own(trial?.fields ?? {}, name) ?? raw]),
      );
      const after = Buffer.from(newFileText(type, input.title, fields, path, view) + bodyText(path, input.body));
      return {
        result: undefined,
        commands: [{ ...graduation, fields, ...(mayLag && { is_new: true }) }],
        writes: [{ path, before: undefined, after }],
      };
    };
    let unwritten: OutputOf<'project'> | undefined;
    const onFilePending = (why: Phrase): void => {
      unwritten = pending(why);
    };
    const create = (): Promise<Outcome<LedgerRecord | undefined>> =>
      this.arrive({ context, input, plan, onFilePending });
    const { records, result } = await create().catch((error: unknown) =>
      mayLag && asProblem(error).code === 'already_exists' ? create() : Promise.reject(error),
    );
    // Release 0.1.0 remembered the record as the result.
    const record = result ?? firstRecord(records);
    return { ...record, ...(unwritten ?? (await this.shown(record, context))) };
  }
}
