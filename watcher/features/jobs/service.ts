import type { CallContext, InputOf, OutputOf, Service } from '../../../schemas/api/calls.ts';
import { allItems, type LedgerClient } from '../../../schemas/api/client.ts';
import type { Command } from '../../../schemas/api/command.ts';
import type { Effect, jobCalls } from '../../../schemas/api/job-calls.ts';
import { effectType } from '../../../schemas/builtin/effect/definition.ts';
import { parseArgs } from '../../../schemas/builtin/job/args.ts';
import { type Job, jobPathOf, jobStateOf, jobType, lineSchema } from '../../../schemas/builtin/job/state.ts';
import { unlessThrown } from '../../../schemas/model/failures.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { command } from '../../../schemas/model/remedy.ts';
import { quoted } from '../../../schemas/model/text.ts';
import { type Change, firstRecord } from '../../change.ts';
import { readContent } from '../../formats/content.ts';
import { newStateText, StateFile } from '../../formats/state-file.ts';
import { changeIn, withEvidence } from '../../guard/evidence.ts';
import { fileFor, hasCopyOf } from '../../place/caller.ts';
import { type Decoded, decode } from '../../system/encoding.ts';
import type { Workspace } from '../../workspace.ts';
import { StatusService } from '../status/service.ts';
import { faultsIn, importOf, obstacleIn } from './job-file.ts';

function toEffect({ id, fields, status, claim }: LedgerRecord): Effect {
  return { id, key: String(fields.name), status: status as Effect['status'], claim };
}

/** The part of the Workspace service that joins a job's record, its keys and its STATE.md. */
export class JobService implements Service<typeof jobCalls> {
  constructor(private readonly workspace: Workspace) {}

  /** Throws if the file is there and cannot be read. */
  private fileAt(path: string): (Decoded & { bytes: Buffer }) | undefined {
    const bytes = readContent(this.workspace.tree, path);
    const decoded = Buffer.isBuffer(bytes) ? decode(bytes) : bytes;
    if (decoded && 'code' in decoded)
      throw new Problem('unreadable', `${path}: ${decoded.message}`, 'Correct the file first.');
    return decoded && Buffer.isBuffer(bytes) ? { ...decoded, bytes } : undefined;
  }

  private async find(ledger: LedgerClient, name: string): Promise<LedgerRecord | undefined> {
    return (await ledger.listRecords({ type: jobType, key: name })).items[0];
  }

  private async require(ledger: LedgerClient, name: string): Promise<LedgerRecord> {
    const job = await this.find(ledger, name);
    if (job) return job;
    throw new Problem('not_found', `The job ${quoted(name)} has not been started yet.`, command('job', 'start', name));
  }

  /** A caller from a linked worktree turns to its own copy of the workspace when it hears that something is not found. */
  private requireFileHere(name: string, { workTree }: CallContext): void {
    const { tree, place } = this.workspace;
    const path = jobPathOf(name);
    if (tree.exists(path) || !hasCopyOf(place, workTree, path)) return;
    throw new Problem('not_found', `${path} is only in the caller's worktree.`, 'Run the job with gradline there.');
  }

  /** The job, which on first use graduates from its file, or gets a new one. */
  private async open({ caller, workTree }: CallContext, name: string): Promise<LedgerRecord> {
    const { workspace } = this;
    const ledger = workspace.ledgerAs(caller);
    const path = jobPathOf(name);
    const plan = async (): Promise<Change<null>> => {
      if (await this.find(ledger, name)) return { result: null };
      const fresh = newStateText(name);
      const older = this.fileAt(path);
      const text = older?.text ?? fresh;
      const obstacle = obstacleIn(text);
      if (obstacle)
        throw new Problem(
          'invalid_value',
          `${path}, line ${obstacle.line}: ${obstacle.message}`,
          'Correct that line. The file was not changed.',
        );
      const file = importOf(text, { isNew: text === fresh, language: workspace.scope.settings.jobs.language });
      return {
        result: null,
        commands: [{ kind: 'open_job', name, file }],
        // An older file is stamped at once, so that whatever it lacks is filled in and not taken for an edit.
        writes: [{ path, before: older?.bytes, after: older?.bytes ?? Buffer.from(fresh) }],
      };
    };
    const known = await this.find(ledger, name);
    // The caller's key is for the operation that follows. A job opens once by its nature.
    if (!known) await workspace.change({ context: { caller, workTree }, input: name, reach: 'files', plan });
    return known ?? this.require(ledger, name);
  }

  private async inDoubt(ledger: LedgerClient, id: string): Promise<string[]> {
    const keys: string[] = [];
    for await (const { fields } of allItems((cursor) =>
      ledger.listRecords({ type: effectType, status: 'doubt', limit: 1000, cursor }),
    )) {
      if (fields.job === id) keys.push(String(fields.name));
    }
    return keys;
  }

  private lessonsOf({ path }: LedgerRecord): string[] {
    // An unreadable file has its notice, and must not hide an operation that went through.
    const file = path === null ? undefined : unlessThrown(() => this.fileAt(path));
    return new StateFile(file?.text ?? '').lessons();
  }

  private async present(ledger: LedgerClient, record: LedgerRecord): Promise<Job> {
    const { id, key, rev, path, status, owner, claim } = record;
    const {
      counters,
      receipt_lines: _lines,
      yielded_by: _yielder,
      yielded_fence: _fence,
      ...state
    } = jobStateOf(record);
    const { run } = state;
    return {
      name: key ?? '',
      id,
      rev,
      path,
      status: status as Job['status'],
      owner,
      claim,
      counters: Object.fromEntries(counters),
      should_yield: status === 'paused',
      needs_checkpoint: run !== null && run.steps_since_checkpoint >= run.checkpoint_every,
      in_doubt: await this.inDoubt(ledger, id),
      lessons: this.lessonsOf(record),
      ...state,
    };
  }

  async listJobs(page: InputOf<'listJobs'>, { caller }: CallContext): Promise<OutputOf<'listJobs'>> {
    const ledger = this.workspace.ledgerAs(caller);
    const { items, next } = await ledger.listRecords({ ...page, type: jobType });
    return { items: await Promise.all(items.map((record) => this.present(ledger, record))), next };
  }

  async getJob({ name }: InputOf<'getJob'>, context: CallContext): Promise<Job> {
    this.requireFileHere(name, context);
    const ledger = this.workspace.ledgerAs(context.caller);
    const job = await this.present(ledger, await this.require(ledger, name));
    return { ...job, ...fileFor(this.workspace.place, context.workTree, job.path) };
  }

  async validateJob({ name }: InputOf<'validateJob'>): Promise<OutputOf<'validateJob'>> {
    const path = jobPathOf(name);
    const file = this.fileAt(path);
    if (!file) throw new Problem('not_found', `There is no ${path}.`, command('job', 'start', name));
    const edits = (await new StatusService(this.workspace).check({})).items.filter(
      (notice) => notice.path === path && notice.code !== 'unreadable',
    );
    return { items: [...faultsIn(file.text, path), ...edits], next: null };
  }

  private async addLesson({ path }: LedgerRecord, args: Record<string, unknown>, context: CallContext): Promise<void> {
    const lesson = parseArgs(lineSchema, args.text);
    const plan = async (): Promise<Change<null>> => {
      const file = path ? this.fileAt(path) : undefined;
      if (!path || !file)
        throw new Problem('not_found', `${path} is not in this work tree.`, 'Bring the file back first.');
      const state = new StateFile(file.text);
      if (state.lessons().includes(lesson)) return { result: null };
      state.addLesson(lesson);
      const deed = `Add a lesson to ${path} (by ${context.caller.actor})`;
      return { result: null, writes: [{ path, before: file.bytes, after: file.encode(String(state)), deed }] };
    };
    await this.workspace.change({ context, input: [path, lesson], reach: 'files', plan });
  }

  async operateOnJob({ name, op, args, token, folder }: InputOf<'operateOnJob'>, context: CallContext): Promise<Job> {
    const { workspace } = this;
    const ledger = workspace.ledgerAs(context.caller);
    this.requireFileHere(name, context);
    const job = await (op === 'start' ? this.open(context, name) : this.require(ledger, name));
    if (op === 'lesson') {
      await this.addLesson(job, args, context);
      return this.present(ledger, job);
    }
    const checked = await withEvidence(workspace.place, args, { folder, workTree: context.workTree });
    // Whatever a run leaves in doubt is an unresolved risk, stated or not.
    const doubts = op === 'finish' && args.unresolved !== undefined ? await this.inDoubt(ledger, job.id) : [];
    const risks = doubts.length > 0 && {
      unresolved: [args.unresolved, `keys in doubt: ${doubts.length}, such as ${quoted(doubts[0])}`].flat(),
    };
    const changed = await ledger.operate(
      { id: job.id, op, args: { ...checked, ...risks }, token },
      { idempotencyKey: context.idempotencyKey },
    );
    const projection = op === 'heartbeat' ? {} : await workspace.project({ id: job.id }, context);
    return {
      ...(await this.present(ledger, changed)),
      ...projection,
      ...fileFor(workspace.place, context.workTree, changed.path),
    };
  }

  private async onKey(command: Command, { caller, idempotencyKey }: CallContext): Promise<LedgerRecord> {
    return firstRecord(
      (await this.workspace.ledgerAs(caller).runCommands({ commands: [command] }, { idempotencyKey })).items,
    );
  }

  async reserveKey(input: InputOf<'reserveKey'>, context: CallContext): Promise<Effect> {
    this.requireFileHere(input.name, context);
    // The keys in an older file count from the very first call.
    await this.open(context, input.name);
    return toEffect(await this.onKey({ kind: 'reserve', ...input }, context));
  }

  async settleKey(input: InputOf<'settleKey'>, context: CallContext): Promise<Effect> {
    const effect = await this.onKey({ kind: 'settle', ...input }, context);
    await this.workspace.project({ id: String(effect.fields.job) }, context);
    return toEffect(effect);
  }

  async checkReceipts(_input: unknown, { caller, workTree }: CallContext): Promise<OutputOf<'checkReceipts'>> {
    const ledger = this.workspace.ledgerAs(caller);
    const items: OutputOf<'checkReceipts'>['items'] = [];
    for await (const job of allItems((cursor) => ledger.listRecords({ type: jobType, cursor }))) {
      for (const evidence of jobStateOf(job).receipt?.evidence ?? []) {
        const change = await changeIn(this.workspace.place, evidence, workTree);
        if (change) items.push({ job: job.key ?? '', ref: evidence.ref, change });
      }
    }
    return { items, next: null };
  }
}
