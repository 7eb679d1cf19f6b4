import { posix } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { CallContext, InputOf, OutputOf, Service } from '../../../schemas/api/calls.ts';
import type { recordFileCalls } from '../../../schemas/api/record-file-calls.ts';
import { typeNamed } from '../../../schemas/builtin/registry.ts';
import { asRefusal, Problem, toProblem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { own } from '../../../schemas/model/text.ts';
import { splitListArgs } from '../../../schemas/rules/decide.ts';
import { admit, byGovernedKey } from '../../../schemas/rules/graduation.ts';
import type { RecordType } from '../../../schemas/rules/record-type.ts';
import { withEvidence } from '../../guard/evidence.ts';
import { sentence } from '../../guard/plan/explain.ts';
import { holderOf } from '../../guard/plan/identify.ts';
import { resolveValues } from '../../guard/plan/values.ts';
import type { Round } from '../../guard/round.ts';
import type { PassRequest } from '../../loop/engine.ts';
import { replayed } from '../../state/replies.ts';
import type { Workspace } from '../../workspace.ts';
import { fileNamed, recordOfFile } from './naming.ts';
import { bodyText, newFileText, newPath, nextKey } from './new-file.ts';

/** On top of two settling times: how long a command waits for its file. */
const patienceMs = 1000;

/** The part of the Workspace service that runs operations, and answers once the files show them. */
export class RecordFileService implements Service<typeof recordFileCalls> {
  constructor(private readonly workspace: Workspace) {}

  async resolve({ ref, folder }: InputOf<'resolve'>, { caller }: CallContext): Promise<LedgerRecord> {
    const { tree, place } = this.workspace.engine;
    const ledger = this.workspace.ledgerAs(caller);
    const path = fileNamed(tree, place.root, ref, folder);
    if (path) return recordOfFile(tree, ledger, path);
    const record = await ledger.getRecord({ id: ref }).catch(asRefusal);
    if (!(record instanceof Problem)) return record;
    // The file may be gone, and still be named from the caller's folder.
    const fromFolder =
      record.code === 'not_found'
        ? await ledger.getRecord({ id: posix.join(folder ?? '', ref) }).catch(asRefusal)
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
    const { values, unresolved } = resolveValues(
      type,
      splitListArgs(type, args),
      posix.join(folder ?? '', '_'),
      await this.workspace.currentView(),
      record,
    );
    if (unresolved) throw unresolved.problem;
    return values;
  }

  async operateOnFile(
    { folder, ...asked }: InputOf<'operateOnFile'>,
    context: CallContext,
  ): Promise<OutputOf<'operateOnFile'>> {
    const { tree, place } = this.workspace.engine;
    const ledger = this.workspace.ledgerAs(context.caller);
    const resolve = (): Promise<LedgerRecord> => this.resolve({ ref: asked.id, folder }, context);
    const record = await resolve().catch(async (error: unknown) => {
      // A file that was saved a moment ago may be about to graduate.
      const path = asRefusal(error).code === 'not_found' && fileNamed(tree, place.root, asked.id, folder);
      if (!path || this.workspace.leavesFilesAlone) throw error;
      await this.passUntilSettled({ paths: [path] });
      const notice = this.workspace.engine.state.notices.get('file', path);
      if (notice?.code === 'invalid_value')
        throw new Problem('invalid_value', `${path}: ${notice.message}`, 'Correct the file first.');
      return resolve();
    });
    const type =
      Object.keys(asked.args).length > 0 ? typeNamed((await ledger.getRules({})).rules, record.type) : undefined;
    const hasLinks =
      type && Object.keys(asked.args).some((name) => type.fields.get(type.governedKey(name) ?? '')?.type === 'ref');
    const args = hasLinks ? await this.resolveArgs(type, asked.args, folder, record) : asked.args;
    const changed = await ledger.operate(
      { ...asked, id: record.id, args: await withEvidence(place, args, folder) },
      { idempotencyKey: context.idempotencyKey },
    );
    return changed.rev === record.rev && asked.op === 'heartbeat'
      ? changed
      : { ...changed, ...(await this.project({ id: changed.id })) };
  }

  /** Narrow passes until the files concerned are dealt with, or patience runs out. */
  private async passUntilSettled(request: PassRequest): Promise<Round> {
    const { engine } = this.workspace;
    const deadline = Date.now() + 2 * engine.config.current().settleMs + patienceMs;
    for (;;) {
      const round = await engine.exclusively(() => engine.pass({ ...request, isNarrow: true }));
      if (round.dueAt === undefined || round.dueAt > deadline) return round;
      await delay(Math.max(1, round.dueAt - Date.now()));
    }
  }

  async project({ id, commit }: InputOf<'project'>): Promise<OutputOf<'project'>> {
    if (this.workspace.leavesFilesAlone) return {};
    const { engine } = this.workspace;
    const { files, notices, mirror } = engine.state;
    try {
      const round = await this.passUntilSettled({ paths: [], commanded: id });
      if ((commit || !this.workspace.watching) && engine.commits.commitsToBranch(engine.config.current())) {
        await engine.exclusively(() => engine.commit({ isNarrow: true }));
      }
      const record = mirror.record(id);
      if (!record?.path) return {};
      const path = holderOf(record, round.view);
      if (!path) return record.archived ? {} : { file_pending: `${record.path} is not in this work tree.` };
      const notice = notices.get('file', path);
      const isStuck = notice && ['unreadable', 'unwritable', 'too_large'].includes(notice.code);
      if (isStuck) return { file_pending: `${path}: ${notice.message}` };
      if (!files.present(path)?.isPending) return {};
      const next = this.workspace.watching ? 'The watcher will update it.' : '`gradline sync` will update it.';
      return { file_pending: `${path} has to wait: ${round.gitBusy ?? 'it is being edited'}. ${next}` };
    } catch (error) {
      // The ledger has the operation, so its caller must hear that, whatever became of the file.
      return { file_pending: `The file could not be updated. ${sentence(toProblem(error))}` };
    }
  }

  createFile(input: InputOf<'createFile'>, context: CallContext): Promise<OutputOf<'createFile'>> {
    const { engine } = this.workspace;
    const ledger = this.workspace.ledgerAs(context.caller);
    const create = async (): Promise<OutputOf<'createFile'>> => {
      const view = await this.workspace.currentView();
      const type = typeNamed(view.scope.rules, input.type);
      const given = byGovernedKey(type, await this.resolveArgs(type, input.fields, input.folder));
      if (type.stateKey && own(given, type.stateKey) === undefined) given[type.stateKey] = type.entry[0];
      const { key } = type.definition;
      if (key && own(given, key) === undefined) given[key] = nextKey(type, view.mirror.records());
      admit(type, given);
      const path = newPath(type, input.title, engine.tree, view);
      const command = { kind: 'graduate', type: type.name, path, title: input.title, fields: given } as const;
      const [trial] = (await ledger.runCommands({ commands: [command], dry_run: true })).items;
      const fields = Object.fromEntries(
        Object.entries(given).map(([name, raw]) => [name, own(trial?.fields ?? {}, name) ?? raw]),
      );

      // The file comes first. After a crash it graduates by itself, whereas a record would be left with no file.
      const bytes = Buffer.from(newFileText(type, input.title, fields, path, view) + bodyText(path, input.body));
      if (!engine.tree.replace(path, undefined, bytes))
        throw new Problem('already_exists', `${path} has just been created by something else.`, 'Try again.');
      const record = await ledger.graduate({ type: type.name, path, title: trial?.title, fields });
      await engine.pass({ paths: [path], isNarrow: true, isExplicit: true, commanded: record.id });
      return record;
    };
    return engine
      .exclusively(() => replayed(engine.state, context, input, create))
      .then(async (record) => ({ ...record, ...(await this.project({ id: record.id })) }));
  }
}
