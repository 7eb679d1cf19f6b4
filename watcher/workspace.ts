import type { CallContext, InputOf, OutputOf, WorkspaceService } from '../schemas/api/calls.ts';
import type { LedgerClient } from '../schemas/api/client.ts';
import type { Caller } from '../schemas/model/caller.ts';
import type { Notice } from '../schemas/model/notice.ts';
import { Problem } from '../schemas/model/problem.ts';
import { RecordFileService } from './features/records/service.ts';
import { formatOf } from './formats/formats.ts';
import { type View, viewOf } from './guard/plan/view.ts';
import { reachLedger } from './guard/round.ts';
import type { Engine } from './loop/engine.ts';
import { ledgerLocation } from './place/address.ts';
import { replayed } from './state/replies.ts';
import type { Database } from './system/database.ts';

/** The watcher of this process, while there is one. */
export interface Watching {
  url: string;
  failure(): Notice | undefined;
}

/** The Workspace service: the calls that read or write this work tree's files. */
export class Workspace implements WorkspaceService {
  watching: Watching | undefined;
  readonly records = new RecordFileService(this);

  constructor(
    readonly engine: Engine,
    readonly ledgerAs: (caller: Caller) => LedgerClient,
  ) {}

  /** Branches in linked worktrees should carry only prose, unless `start` runs there. */
  get leavesFilesAlone(): boolean {
    return this.engine.place.repository.linkedAs !== undefined && !this.watching;
  }

  /** Reads the index. Where no watcher keeps it current, it first catches up with the disk; no file is written. */
  readIndex<T>(work: (db: Database) => T | Promise<T>, { isExact = false } = {}): Promise<T> {
    const { engine, watching } = this;
    const run = async (): Promise<T> => work((await engine.knowledge()).db);
    const caughtUp = (): Promise<T> => engine.exclusively(() => engine.catchUp().then(run));
    return watching && !isExact
      ? run().catch((error: unknown) => (error instanceof Problem ? Promise.reject(error) : caughtUp()))
      : caughtUp();
  }

  /** Changes files, and makes one commit of just that. */
  change<T>(
    input: unknown,
    context: CallContext,
    work: () => Promise<{ result: T; paths: string[]; subject?: string }>,
  ): Promise<T> {
    const { engine, leavesFilesAlone } = this;
    const run = async (): Promise<T> => {
      await engine.requireGitIdle();
      await (leavesFilesAlone ? engine.catchUp() : engine.settle(['']));
      const { result, paths, subject } = await work();
      if (!leavesFilesAlone) await engine.settle(paths, subject);
      return result;
    };
    return engine.exclusively(() => replayed(engine.state, context, input, run));
  }

  private notices(): Notice[] {
    return [this.watching?.failure() ?? [], this.engine.state.notices.all()].flat();
  }

  async currentView(): Promise<View> {
    const { state, ledger } = this.engine;
    await state.mirror.pull(ledger);
    return viewOf(this.engine.scope, state.mirror, state);
  }

  async status(): Promise<OutputOf<'status'>> {
    const { place, state, config } = this.engine;
    const notices = await this.engine.healing(async () => {
      await reachLedger(state, () => this.currentView());
      config.review();
      return this.notices();
    });
    return {
      root: place.root,
      state_dir: place.stateDir,
      ledger: ledgerLocation(place),
      running: this.watching !== undefined,
      url: this.watching?.url ?? null,
      git: config.current().gitMode,
      notices,
    };
  }

  sync(input: InputOf<'sync'>, context: CallContext): Promise<OutputOf<'sync'>> {
    const { engine } = this;
    const explicit = { isExplicit: true, acceptsDeletions: input.accept_deletions };
    return engine.exclusively(() =>
      replayed(engine.state, context, input, async () => {
        const { counts } = await engine.pass({ paths: [''], ...explicit });
        const committed = await engine.commit({ toBranch: input.commit, ...explicit });
        return { ...counts, committed, notices: this.notices() };
      }),
    );
  }

  check({ staged }: InputOf<'check'>): Promise<OutputOf<'check'>> {
    return this.engine.healing(() => this.inspect(staged));
  }

  private async inspect(staged: boolean | undefined): Promise<OutputOf<'check'>> {
    const { place, state, ledger, config } = this.engine;
    const [{ inspect, unlessAway }, { IndexTree }] = await Promise.all([
      import('./guard/check.ts'),
      import('./git/index-tree.ts'),
    ]);
    await state.mirror.pull(ledger).catch(state.mirror.rules ? unlessAway : undefined);
    const { scope } = this.engine;
    const wants = (path: string, isStaged: boolean): boolean =>
      formatOf(path) !== undefined && (isStaged || state.mirror.recordsAt(path).length > 0);
    const index = staged ? await IndexTree.load(place.repository, place.root, wants) : undefined;
    const found = await inspect({ tree: index ?? this.engine.tree, staged: index?.staged, scope, state, ledger });
    return { items: [config.fault() ?? [], found].flat(), next: null };
  }

  preview({ path, content }: InputOf<'preview'>): Promise<OutputOf<'preview'>> {
    return this.engine.healing(async () => ({
      objection: await (await import('./guard/preview.ts')).objectionTo(this.engine, path, Buffer.from(content)),
    }));
  }

  async history(input: InputOf<'history'>): Promise<OutputOf<'history'>> {
    return (await import('./features/history/versions.ts')).history(this.engine, input);
  }

  async revert(input: InputOf<'revert'>, context: CallContext): Promise<OutputOf<'revert'>> {
    const { revert } = await import('./features/history/versions.ts');
    const { engine } = this;
    return engine.exclusively(() =>
      replayed(engine.state, context, input, () => revert(engine, input, this.leavesFilesAlone)),
    );
  }
}
