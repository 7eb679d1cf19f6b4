import type { CallContext, InputOf, OutputOf, Service } from '../../../schemas/api/calls.ts';
import { allItems, type LedgerClient } from '../../../schemas/api/client.ts';
import type { Command } from '../../../schemas/api/command.ts';
import type { Effect, jobCalls } from '../../../schemas/api/job-calls.ts';
import { effectType } from '../../../schemas/builtin/effect/definition.ts';
import { parseArgs } from '../../../schemas/builtin/job/args.ts';
import { type Job, jobPathOf, jobStateOf, jobType, lineSchema } from '../../../schemas/builtin/job/state.ts';
import { Problem } from '../../../schemas/model/problem.ts';
import type { LedgerRecord } from '../../../schemas/model/record.ts';
import { quoted, shellWord } from '../../../schemas/model/text.ts';
import { readContent } from '../../formats/content.ts';
import { newStateText, StateFile } from '../../formats/state-file.ts';
import { changeIn, withEvidence } from '../../guard/evidence.ts';
import { replayed } from '../../state/replies.ts';
import { type Decoded, decode } from '../../system/encoding.ts';
import type { Workspace } from '../../workspace.ts';
import { faultsIn, importOf, obstacleIn } from './job-file.ts';

function toEffect({ id, fields, status, claim }: LedgerRecord): Effect {
  return { id, key: String(fields.name), status: status as Effect['status'], claim };
}

/** The part of the Workspace service that joins a job's record, its keys and its STATE.md. */
export class JobService implements Service<typeof jobCalls> {
  constructor(private readonly workspace: Workspace) {}

  /** Throws if the file is there and cannot be read. */
  private fileAt(path: string): (Decoded & { bytes: Buffer }) | undefined {
    const bytes = readContent(this.workspace.engine.tree, path);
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
    throw new Problem(
      'not_found',
      `The job ${quoted(name)} has not been started yet.`,
      `gradline job start ${shellWord(name)}`,
    );
  }

  /** The job, which on first use graduates from its file, or gets a new one. */
  private async open(ledger: LedgerClient, name: string): Promise<LedgerRecord> {
    const { engine } = this.workspace;
    const path = jobPathOf(name);
    const graduate = async (): Promise<LedgerRecord> => {
      const fresh = newStateText(name);
      if (!engine.tree.exists(path) && !(await this.find(ledger, name)))
        engine.tree.replace(path, undefined, Buffer.from(fresh));
      const text = this.fileAt(path)?.text ?? fresh;
      const obstacle = obstacleIn(text);
      if (obstacle)
        throw new Problem(
          'invalid_value',
          `${path}, line ${obstacle.line}: ${obstacle.message}`,
          'Correct that line. The file was not changed.',
        );
      const file = importOf(text, { isNew: text === fresh, language: engine.scope.settings.jobs.language });
      await ledger.runCommands({ commands: [{ kind: 'open_job', name, file }] });
      const job = await this.require(ledger, name);
      // Stamped at once, so that whatever the file lacks is filled in and not taken for an edit.
      await engine.pass({ paths: [path], isNarrow: true, isExplicit: true, commanded: job.id });
      return job;
    };
    return (await this.find(ledger, name)) ?? engine.exclusively(graduate);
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
    try {
      return new StateFile((path && this.fileAt(path)?.text) ?? '').lessons();
    } catch {
      return []; // An unreadable file has its notice, and must not hide an operation that went through.
    }
  }

  private async present(ledger: LedgerClient, record: LedgerRecord): Promise<Job> {
    const { id, key, rev, path, status, owner, claim } = record;
    const { counters, receipt_lines: _lines, yielded_by: _yielder, ...state } = jobStateOf(record);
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

  async getJob({ name }: InputOf<'getJob'>, { caller }: CallContext): Promise<Job> {
    const ledger = this.workspace.ledgerAs(caller);
    return this.present(ledger, await this.require(ledger, name));
  }

  async validateJob({ name }: InputOf<'validateJob'>): Promise<OutputOf<'validateJob'>> {
    const path = jobPathOf(name);
    const file = this.fileAt(path);
    if (!file) throw new Problem('not_found', `There is no ${path}.`, `gradline job start ${shellWord(name)}`);
    const edits = (await this.workspace.check({})).items.filter(
      (notice) => notice.path === path && notice.code !== 'unreadable',
    );
    return { items: [...faultsIn(file.text, path), ...edits], next: null };
  }

  private async addLesson({ path }: LedgerRecord, args: Record<string, unknown>, context: CallContext): Promise<void> {
    const { engine, leavesFilesAlone } = this.workspace;
    const lesson = parseArgs(lineSchema, args.text);
    const write = async (): Promise<boolean> => {
      await engine.requireGitIdle();
      const file = path ? this.fileAt(path) : undefined;
      if (!path || !file)
        throw new Problem('not_found', `${path} is not in this work tree.`, 'Bring the file back first.');
      const state = new StateFile(file.text);
      if (!state.lessons().includes(lesson)) state.addLesson(lesson);
      if (!engine.tree.replace(path, file.bytes, file.encode(String(state)))) return write();
      if (!leavesFilesAlone) await engine.pass({ paths: [path], isNarrow: true, isExplicit: true });
      return true;
    };
    await engine.exclusively(() => replayed(engine.state, context, [path, lesson], write));
  }

  async operateOnJob({ name, op, args, token, folder }: InputOf<'operateOnJob'>, context: CallContext): Promise<Job> {
    const { workspace } = this;
    const ledger = workspace.ledgerAs(context.caller);
    const job = await (op === 'start' ? this.open(ledger, name) : this.require(ledger, name));
    if (op === 'lesson') {
      await this.addLesson(job, args, context);
      return this.present(ledger, job);
    }
    const checked = await withEvidence(workspace.engine.place, args, folder);
    // Whatever a run leaves in doubt is an unresolved risk, stated or not.
    const doubts = op === 'finish' && args.unresolved !== undefined ? await this.inDoubt(ledger, job.id) : [];
    const risks = doubts.length > 0 && {
      unresolved: [args.unresolved, `keys in doubt: ${doubts.length}, such as ${quoted(doubts[0])}`].flat(),
    };
    const changed = await ledger.operate(
      { id: job.id, op, args: { ...checked, ...risks }, token },
      { idempotencyKey: context.idempotencyKey },
    );
    const projection = op === 'heartbeat' ? {} : await workspace.records.project({ id: job.id });
    return { ...(await this.present(ledger, changed)), ...projection };
  }

  private async onKey(command: Command, { caller, idempotencyKey }: CallContext): Promise<LedgerRecord> {
    const [effect] = (await this.workspace.ledgerAs(caller).runCommands({ commands: [command] }, { idempotencyKey }))
      .items;
    if (!effect) throw new Error(`${command.kind} gave no record`);
    return effect;
  }

  async reserveKey(input: InputOf<'reserveKey'>, context: CallContext): Promise<Effect> {
    // The keys in an older file count from the very first call.
    await this.open(this.workspace.ledgerAs(context.caller), input.name);
    return toEffect(await this.onKey({ kind: 'reserve', ...input }, context));
  }

  async settleKey(input: InputOf<'settleKey'>, context: CallContext): Promise<Effect> {
    const effect = await this.onKey({ kind: 'settle', ...input }, context);
    await this.workspace.records.project({ id: String(effect.fields.job) });
    return toEffect(effect);
  }

  async checkReceipts(_input: unknown, { caller }: CallContext): Promise<OutputOf<'checkReceipts'>> {
    const ledger = this.workspace.ledgerAs(caller);
    const items: OutputOf<'checkReceipts'>['items'] = [];
    for await (const job of allItems((cursor) => ledger.listRecords({ type: jobType, cursor }))) {
      for (const evidence of jobStateOf(job).receipt?.evidence ?? []) {
        const change = await changeIn(this.workspace.engine.place, evidence);
        if (change) items.push({ job: job.key ?? '', ref: evidence.ref, change });
      }
    }
    return { items, next: null };
  }
}
