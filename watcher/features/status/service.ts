import type { CallContext, InputOf, OutputOf, WorkspaceService } from '../../../schemas/api/calls.ts';
import type { Notice } from '../../../schemas/model/notice.ts';
import { asProblem, Problem } from '../../../schemas/model/problem.ts';
import { command, say } from '../../../schemas/model/remedy.ts';
import { formatOf } from '../../formats/formats.ts';
import { noticeOfHold, unfinishedOperation } from '../../git/activity.ts';
import { followLedger, reachLedger, unlessAway } from '../../guard/reach.ts';
import { ledgerLocation } from '../../place/address.ts';
import { notedService } from '../../place/service.ts';
import type { Workspace } from '../../workspace.ts';
import { takeInLeftBehind } from './left-behind.ts';

/** The calls about a work tree as a whole: how it stands, and what the guard makes of it. */
export class StatusService implements WorkspaceService {
  constructor(private readonly workspace: Workspace) {}

  /** Whoever is stuck in a pull asks here first, and no pass may have run since it stopped. */
  private notices(): Notice[] {
    const notices = this.workspace.notices();
    const hold = unfinishedOperation(this.workspace.place.repository);
    const isNews = hold?.kind === 'operation' && !notices.some(({ code }) => code === 'git_busy');
    return isNews ? [{ path: '.', ...noticeOfHold(hold) }, ...notices] : notices;
  }

  status(): Promise<OutputOf<'status'>> {
    const { workspace } = this;
    const { place, state, config, watching } = workspace;
    return workspace.healing(async () => {
      // A watcher that is stuck may have the mirror locked, and this is the call that has to say so.
      if (!workspace.silence) {
        await reachLedger(state, () => followLedger(state, workspace.ledger));
        config.review();
      }
      const home = await workspace.ledger.getHome({}).catch(() => undefined);
      const noted = notedService(place);
      return {
        root: place.root,
        state_dir: place.stateDir,
        ledger: ledgerLocation(place),
        home: home?.home ?? null,
        synced_at: home?.synced_at ?? null,
        running: watching !== undefined,
        url: watching?.url ?? null,
        service:
          noted?.root === place.root
            ? { file: noted.file, log: noted.log, running: watching?.isService ?? false }
            : null,
        git: config.current().gitMode,
        branch: place.repository.ownBranch ?? null,
        waiting: workspace.waiting,
        notices: this.notices(),
      };
    });
  }

  async dashboardLink(): Promise<OutputOf<'dashboardLink'>> {
    const { watching, silence } = this.workspace;
    if (watching) return { dashboard: watching.dashboard };
    const hint = say`Run ${command('start')}, or keep one running with ${command('setup', 'service')}.`;
    throw silence ?? new Problem('unavailable', 'The watcher serves the dashboard, and none is running.', hint);
  }

  async waits(): Promise<OutputOf<'waits'>> {
    return { items: this.workspace.waiting, next: null };
  }

  async sync(input: InputOf<'sync'>, context: CallContext): Promise<OutputOf<'sync'>> {
    // Whatever stops this stops the pass too, which says why; and the next `sync` tries again.
    await takeInLeftBehind(this.workspace, context).catch(asProblem);
    return this.workspace.sync(input, context);
  }

  async check({ staged, files, base }: InputOf<'check'>): Promise<OutputOf<'check'>> {
    const { workspace } = this;
    const { place, tree, state, ledger, config } = workspace;
    if (files || base !== undefined)
      return (await import('../../guard/without-ledger/check-files.ts')).checkFiles(place.root, { base, staged });
    const [{ inspect }, { readIndexTree }] = await Promise.all([
      import('../../guard/check.ts'),
      import('../../git/index-tree.ts'),
    ]);
    return workspace.healing(async () => {
      await state.mirror.pull(ledger).catch(state.mirror.rules ? unlessAway : undefined);
      const wants = (path: string, isStaged: boolean): boolean =>
        formatOf(path) !== undefined && (isStaged || state.mirror.recordsAt(path).length > 0);
      const index = staged ? await readIndexTree(place, wants) : undefined;
      const found = await inspect(workspace, index?.tree ?? tree, index?.staged);
      return { items: [config.fault() ?? [], found].flat(), next: null };
    });
  }

  async preview({ path, content }: InputOf<'preview'>): Promise<OutputOf<'preview'>> {
    const { workspace } = this;
    const { objectionTo } = await import('../../guard/preview.ts');
    return { objection: await workspace.healing(() => objectionTo(workspace, path, Buffer.from(content))) };
  }

  async history(input: InputOf<'history'>): Promise<OutputOf<'history'>> {
    return (await import('../history/versions.ts')).history(this.workspace, input);
  }

  async revert(input: InputOf<'revert'>, context: CallContext): Promise<OutputOf<'revert'>> {
    return (await import('../history/versions.ts')).revert(this.workspace, input, context);
  }
}
